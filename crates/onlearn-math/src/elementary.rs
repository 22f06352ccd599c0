//! Elementary functions over slices. Each is a loop without branches, which the compiler vectorises at every level.

use crate::simd;
use pulp::{Arch, Simd, WithSimd};
use std::f64::consts::{FRAC_2_PI, LOG2_E};

/// Adding this rounds to a whole number, which is then in the low bits of the sum.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// Exponents below this give 0 in place of 1e-100 or less, so that products of results are never subnormal and slow.
const LOWEST_EXPONENT: f64 = -230.0;
/// Up to here, the multiple of π/2 to take off an angle has exact products with the first two of [`HALF_PI`].
const LARGEST_ANGLE: f64 = 1e6;
/// Constants split into parts that end in zero bits.
const LN_2: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
const HALF_PI: [f64; 3] = [1.570_796_326_734_125_6, 6.077_100_506_303_966e-11, 2.022_266_248_795_950_6e-21];

const INVERSE_FACTORIALS: [f64; 18] = {
    let (mut inverses, mut factorial, mut n) = ([1.0; 18], 1.0, 1);
    while n < 18 {
        factorial *= n as f64;
        inverses[n] = 1.0 / factorial;
        n += 1;
    }
    inverses
};

/// `x = exp(−rate · x)`, for `rate · x ≥ 0`.
pub fn decay(values: &mut [f64], rate: f64) {
    decay_at(simd::arch(), values, rate);
}

/// Replaces each angle by `scale` times its cosine, and writes `scale` times its sine. An infinite angle gives zeros.
pub fn cos_sin(angles: &mut [f64], sines: &mut [f64], scale: f64) {
    cos_sin_at(simd::arch(), angles, sines, scale);
}

/// `eˣ` to five digits, with `x` held within ±30. A loop that calls it vectorises.
#[inline(always)]
pub fn exp_f32(x: f32) -> f32 {
    const ROUNDER: f32 = (3u32 << 22) as f32;
    let x = if x > 30.0 { 30.0 } else { x };
    let x = if x > -30.0 { x } else { -30.0 };
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let series =
        INVERSE_FACTORIALS[..5].iter().rfold(INVERSE_FACTORIALS[5] as f32, |sum, &term| sum * rest + term as f32);
    f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23))
}

/// `x = factor · x`.
pub fn scale(factor: f64, values: &mut [f64]) {
    simd::vectorised(
        #[inline(always)]
        || {
            for value in values {
                *value *= factor;
            }
        },
    );
}

/// Turns the products of a point with others into squared distances, given the squared norms.
/// Returns whether any [`has_cancelled`].
pub fn squared_distances(products: &mut [f64], norm: f64, norms: &[f64]) -> bool {
    simd::vectorised(
        #[inline(always)]
        || {
            let mut cancelled = 0u64;
            for (value, other) in products.iter_mut().zip(norms) {
                *value = (norm + other) - 2.0 * *value;
                cancelled |= u64::from(has_cancelled(*value, norm + other));
            }
            cancelled != 0
        },
    )
}

/// Whether a squared distance that came from squared norms with that sum has lost four digits or more, or overflowed.
#[inline(always)]
pub fn has_cancelled(distance: f64, norms: f64) -> bool {
    let sound = distance > 1e-4 * norms;
    !sound
}

/// Without the instruction, a fused operation is a slow call.
#[inline(always)]
fn mul_add<S: Simd>(a: f64, b: f64, c: f64) -> f64 {
    if S::F64_LANES == 1 { a * b + c } else { a.mul_add(b, c) }
}

/// The sum of `x^i / (first + step · i)!` for `i` below `terms`.
#[inline(always)]
fn series<S: Simd>(x: f64, first: usize, step: usize, terms: usize) -> f64 {
    let mut sum = INVERSE_FACTORIALS[first + step * (terms - 1)];
    for i in 1..terms {
        sum = mul_add::<S>(sum, x, INVERSE_FACTORIALS[first + step * (terms - 1 - i)]);
    }
    sum
}

fn decay_at(arch: Arch, values: &mut [f64], rate: f64) {
    struct Decay<'a>(&'a mut [f64], f64);
    impl WithSimd for Decay<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) {
            for value in self.0 {
                let x = -self.1 * *value;
                let rounded = mul_add::<S>(x, LOG2_E, ROUNDER);
                let halvings = ROUNDER - rounded;
                let rest = mul_add::<S>(halvings, LN_2[1], mul_add::<S>(halvings, LN_2[0], x));
                let bits = series::<S>(rest, 0, 1, 14).to_bits().wrapping_add(rounded.to_bits() << 52);
                *value = if x >= LOWEST_EXPONENT { f64::from_bits(bits) } else { 0.0 };
            }
        }
    }
    arch.dispatch(Decay(values, rate));
}

fn cos_sin_at(arch: Arch, angles: &mut [f64], sines: &mut [f64], scale: f64) {
    struct CosSin<'a>(&'a mut [f64], &'a mut [f64], f64);
    impl WithSimd for CosSin<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) {
            let Self(angles, sines, scale) = self;
            let small = angles.iter().fold(true, |small, angle| small & (angle.abs() <= LARGEST_ANGLE));
            if !small {
                for (angle, sine) in angles.iter_mut().zip(sines) {
                    let (sin, cos) = if angle.is_finite() { libm::sincos(*angle) } else { (0.0, 0.0) };
                    (*angle, *sine) = (scale * cos, scale * sin);
                }
                return;
            }
            for (angle, sine) in angles.iter_mut().zip(sines) {
                let rounded = mul_add::<S>(*angle, FRAC_2_PI, ROUNDER);
                let (quarters, back) = (rounded.to_bits(), ROUNDER - rounded);
                let rest = mul_add::<S>(back, HALF_PI[1], mul_add::<S>(back, HALF_PI[0], *angle));
                let rest = mul_add::<S>(back, HALF_PI[2], rest);
                let (cos, sin) = (series::<S>(-rest * rest, 0, 2, 9), rest * series::<S>(-rest * rest, 1, 2, 9));
                let (cos, sin) = if quarters & 1 == 0 { (cos, sin) } else { (-sin, cos) };
                let scale = f64::from_bits(scale.to_bits() ^ ((quarters & 2) << 62));
                (*angle, *sine) = (scale * cos, scale * sin);
            }
        }
    }
    arch.dispatch(CosSin(angles, sines, scale));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_exponential_has_five_digits() {
        for x in (-3000..=3000).map(|step| step as f32 / 100.0) {
            assert!((exp_f32(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
        }
        assert_eq!([exp_f32(1e30), exp_f32(-1e30)], [exp_f32(30.0), exp_f32(-30.0)]);
    }
    use crate::Rng;

    #[test]
    fn decay_agrees_with_libm_at_every_level() {
        let mut rng = Rng::new(1, 0);
        let inputs: Vec<f64> = (0..5003).map(|i| 460.0 * rng.uniform().powi(1 + i % 9)).collect();
        for (name, arch) in simd::levels() {
            let mut values = inputs.clone();
            decay_at(arch, &mut values, 0.5);
            for (x, value) in inputs.iter().zip(values) {
                assert!((value / libm::exp(-0.5 * x) - 1.0).abs() < 5e-16, "{name}: {x} gives {value}");
            }
            let mut edges = [0.0, 231.0, 1e300, f64::INFINITY, f64::NAN];
            decay_at(arch, &mut edges, 1.0);
            assert_eq!(edges, [1.0, 0.0, 0.0, 0.0, 0.0], "{name}");
        }
    }

    #[test]
    fn cos_sin_agrees_with_libm_at_every_level() {
        let mut rng = Rng::new(2, 0);
        for (name, arch) in simd::levels() {
            for range in [1e-8, 1.0, 30.0, LARGEST_ANGLE, 1e18] {
                let angles: Vec<f64> = (0..1003).map(|_| range * (2.0 * rng.uniform() - 1.0)).collect();
                let (mut cosines, mut sines) = (angles.clone(), vec![0.0; angles.len()]);
                cos_sin_at(arch, &mut cosines, &mut sines, 2.0);
                for ((&angle, cos), sin) in angles.iter().zip(cosines).zip(sines) {
                    let error = (cos / 2.0 - libm::cos(angle)).abs().max((sin / 2.0 - libm::sin(angle)).abs());
                    assert!(error < 4e-16, "{name}: {angle} is off by {error}");
                }
            }
            let (mut cosines, mut sines) = ([f64::INFINITY, f64::NAN], [1.0; 2]);
            cos_sin_at(arch, &mut cosines, &mut sines, 1.0);
            assert_eq!((cosines, sines), ([0.0; 2], [0.0; 2]), "{name}");
        }
    }
}
