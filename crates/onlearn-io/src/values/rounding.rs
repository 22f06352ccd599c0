//! The float nearest to a decimal, from one product of 64-bit integers (after Eisel and Lemire).

/// Every number within these powers of ten is a usable float.
const LOWEST_POWER: i32 = -128;
const POWERS: usize = 256;

/// For each power of ten, its leading 64 bits, cut off, and the power of two by which they fall short of it.
static LEADING: [(u64, i32); POWERS] = {
    const ONE: (u128, i32) = (1 << 123, -123);
    /// Leaves four bits free above the leading one.
    const fn normalised((bits, shift): (u128, i32)) -> (u128, i32) {
        let excess = 4 - bits.leading_zeros() as i32;
        (if excess > 0 { bits >> excess } else { bits << -excess }, shift + excess)
    }
    let (mut table, mut up, mut down, mut step) = ([(0, 0); POWERS], ONE, ONE, 0);
    while step < POWERS / 2 {
        down = normalised(((down.0 << 4) / 10, down.1 - 4));
        table[POWERS / 2 + step] = ((up.0 >> 60) as u64, up.1 + 60);
        table[POWERS / 2 - 1 - step] = ((down.0 >> 60) as u64, down.1 + 60);
        (up, step) = (normalised((up.0 * 10, up.1)), step + 1);
    }
    table
};

/// `digits × 10^power`, unless that is too close to halfway between two floats to tell, as 1 in 400 are.
#[inline(always)]
pub(super) fn nearest_float(digits: u64, power: i32) -> Option<f64> {
    let (leading, shift) = *LEADING.get((power - LOWEST_POWER) as usize)?;
    if digits == 0 {
        return Some(0.0);
    }
    let zeros = digits.leading_zeros();
    // Both cuts lose under a unit, so the true product is less than three above this.
    let product = ((u128::from(digits << zeros) * u128::from(leading)) >> 64) as u64;
    let dropped = 10 + (product >> 63) as u32;
    let half = 1 << (dropped - 1);
    if (product.wrapping_add(2) & (2 * half - 1)).wrapping_sub(half) <= 2 {
        return None;
    }
    let mantissa = ((product >> (dropped - 1)) + 1) >> 1;
    let exponent = shift + 64 + dropped as i32 - zeros as i32 + 52 + 1023;
    // The mantissa's leading bit adds one to the exponent, and a carry out of it another.
    Some(f64::from_bits((((exponent - 1) as u64) << 52) + mantissa))
}

#[cfg(test)]
mod tests {
    use super::*;
    use onlearn_math::Rng;

    #[test]
    fn it_rounds_as_the_standard_library_does_and_seldom_gives_up() {
        let (mut rng, mut taken) = (Rng::new(1, 0), 0);
        for case in 0..400_000 {
            let (digits, power) = (rng.next_u64() >> (case % 64), rng.below(POWERS) as i32 + LOWEST_POWER);
            if let Some(value) = nearest_float(digits, power) {
                assert_eq!(Ok(value), format!("{digits}e{power}").parse(), "{digits}e{power}");
                assert!(onlearn_core::limits::is_usable(value));
                taken += 1;
            }
        }
        assert!(taken > 397_000, "{taken}");
    }

    #[test]
    fn ties_are_left_to_the_exact_parser() {
        for (digits, power) in [((1 << 53) + 1, 0), ((1 << 53) + 3, 0), (10 * ((1 << 53) + 1), -1), (1, 23)] {
            assert_eq!(nearest_float(digits, power), None, "{digits}e{power}");
        }
        assert_eq!(
            [(u64::MAX, 0), (5, -1)].map(|(digits, power)| nearest_float(digits, power)),
            [Some(2f64.powi(64)), Some(0.5)]
        );
    }
}
