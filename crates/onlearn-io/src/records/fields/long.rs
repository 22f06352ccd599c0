//! A second sweep, for the numbers that have many digits or an exponent. It takes four at a time, with AVX2.

use super::avx2::{
    all, are_digits, each_byte, eight_digits, indices_and_outlines, is_zero, remove_point, sixteen_bytes, to_float,
};
use super::stretch::{Fields, Split};
use bytemuck::cast;
use std::arch::x86_64::*;

/// The bytes before a field's end that are read.
const WINDOW: usize = 32;
/// The first sweep takes every shorter number that has no exponent.
const SHORTEST: usize = 16;
/// The first 15 of so many digits are exact in a float.
const MOST_DIGITS: i64 = 23;
/// The groups whose digits are read before any is rounded. One loop would be too long a chain to overlap with itself.
const GROUPS_AT_ONCE: usize = 8;

const POWERS: usize = 256;
/// The powers of ten from `-POWERS / 2`, each as the sum of two floats, to about 106 bits.
static TENS: [[f64; 2]; POWERS] = {
    /// `bits × 2^shift`, with four bits free above the leading one.
    const fn normalised((bits, shift): (u128, i32)) -> (u128, i32) {
        let excess = 4 - bits.leading_zeros() as i32;
        (if excess > 0 { bits >> excess } else { bits << -excess }, shift + excess)
    }
    const fn halves((bits, shift): (u128, i32)) -> [f64; 2] {
        let (low, unit) = (bits % (1 << (124 - f64::MANTISSA_DIGITS)), f64::from_bits(((1023 + shift) as u64) << 52));
        [(bits - low) as f64 * unit, low as f64 * unit]
    }
    let (mut table, mut up, mut down, mut step) = ([[0.0; 2]; POWERS], normalised((1, 0)), normalised((1, 0)), 0);
    while step < POWERS / 2 {
        down = normalised(((down.0 << 4) / 10, down.1 - 4));
        (table[POWERS / 2 + step], table[POWERS / 2 - 1 - step]) = (halves(up), halves(down));
        (up, step) = (normalised((up.0 * 10, up.1)), step + 1);
    }
    table
};

/// Four numbers, each `(high × 1e8 + low) × 10^power` with the sign of `sign`. `low` is NaN where there is no number.
#[derive(Clone, Copy)]
struct Decimals {
    high: __m256d,
    low: __m256d,
    power: [i64; 4],
    sign: __m256i,
}

/// Converts what it can of the fields that are NaN, among the `count` that a first sweep has just found in `bytes`.
#[target_feature(enable = "avx2,bmi1,bmi2,fma")]
pub(super) fn convert(fields: &mut Fields, bytes: &[u8], count: usize, split: Split) {
    let listed = list(fields, bytes, count);
    let Fields { ends, indices, values, long, .. } = fields;
    let Some(&last) = long[..listed].last() else { return };
    long[listed..][..3].fill(last);
    assert!(ends[last as usize] as usize + 1 + 16 <= bytes.len());
    let mut decimals =
        [Decimals { high: cast(all(0)), low: cast(all(0)), power: [0; 4], sign: all(0) }; GROUPS_AT_ONCE];
    for groups in long[..listed + 3].as_chunks::<4>().0.chunks(GROUPS_AT_ONCE) {
        for (group, decimals) in groups.iter().zip(&mut decimals) {
            let (mut before, mut after) = ([0; 4], [0; 4]);
            for lane in 0..4 {
                [before[lane], after[lane]] =
                    *ends[group[lane] as usize..].first_chunk().expect("a field has two bounds");
            }
            // SAFETY: the fields ascend, and the last has 16 bytes after its start.
            let (four, outlines) =
                unsafe { indices_and_outlines::<{ 8 * 31 }>(bytes, before, after, split == Split::Pairs) };
            for lane in 0..4 {
                indices[group[lane] as usize] = four[lane];
            }
            // SAFETY: `list` has read each field's last bytes, and has left out those that end within `WINDOW`.
            *decimals = unsafe { read(bytes, after, outlines) };
        }
        for (group, decimals) in groups.iter().zip(&decimals) {
            let four: [f64; 4] = cast(rounded(decimals));
            for lane in 0..4 {
                values[group[lane] as usize] = four[lane];
            }
        }
    }
}

/// Puts in `long` the fields that are worth a try, and returns how many they are.
#[inline]
#[target_feature(enable = "avx2,bmi1,bmi2")]
fn list(Fields { ends, values, long, .. }: &mut Fields, bytes: &[u8], count: usize) -> usize {
    long.resize(long.len().max(count + 4), 0);
    let (long, mut listed) = (&mut long[..], 0);
    for (first, block) in (0..count).step_by(64).zip(values.as_chunks::<64>().0) {
        let mut left = 0;
        for (at, &four) in block.as_chunks::<4>().0.iter().enumerate() {
            left |= (_mm256_movemask_pd(_mm256_cmp_pd::<_CMP_UNORD_Q>(cast(four), cast(four))) as u64) << (4 * at);
        }
        left &= u64::MAX >> (first + 64).saturating_sub(count);
        let bounds: &[u32; 65] = ends[first..].first_chunk().expect("there is room after the fields");
        while left != 0 {
            let at = left.trailing_zeros() as usize;
            let (before, end) = (bounds[at] as usize, bounds[at + 1] as usize);
            let may_have_exponent = matches!(bytes[end - 3], b'+' | b'-');
            if ((end - before > SHORTEST) | may_have_exponent) & (end >= WINDOW) {
                (long[listed], listed) = ((first + at) as u32, listed + 1);
            }
            left &= left - 1;
        }
    }
    listed
}

/// Lengths are in bits. An exponent is taken as C and Python print it: `e`, a sign and two digits.
///
/// # Safety
/// `bytes` must hold the [`WINDOW`] bytes before each end.
#[inline]
#[target_feature(enable = "avx2,fma")]
unsafe fn read(bytes: &[u8], ends: [u32; 4], outlines: __m256i) -> Decimals {
    // SAFETY: the caller's promise.
    let window = |back: usize| unsafe { sixteen_bytes(bytes, |lane| ends[lane] as usize - back) };
    let ((first, second), (third, fourth)) = (window(WINDOW), window(WINDOW / 2));

    let tail = _mm256_or_si256(_mm256_srli_epi64::<32>(fourth), all((b'e' ^ b'E').into()));
    let tail = _mm256_xor_si256(tail, all(u32::from_le_bytes(*b"e+00").into()));
    let mark_and_sign = _mm256_and_si256(tail, all(0xffff));
    let is_minus = _mm256_cmpeq_epi64(mark_and_sign, all(i64::from(b'-' ^ b'+') << 8));
    let has_exponent = _mm256_and_si256(_mm256_or_si256(is_zero(mark_and_sign), is_minus), are_digits(tail));
    let size = _mm256_maddubs_epi16(_mm256_srli_epi64::<16>(tail), all(0x010a));
    let exponent = _mm256_and_si256(_mm256_sub_epi64(_mm256_xor_si256(size, is_minus), is_minus), has_exponent);

    // The digits move up over the exponent, and what comes before them becomes leading zeros.
    let cut = _mm256_and_si256(has_exponent, all(32));
    let length = _mm256_subs_epu16(_mm256_and_si256(outlines, all(0xff)), cut);
    let digits = |earlier, word, bits_after: i64| {
        let carried = _mm256_srlv_epi64(earlier, _mm256_sub_epi64(all(64), cut));
        let moved = _mm256_or_si256(_mm256_sllv_epi64(word, cut), carried);
        let before = _mm256_srlv_epi64(all(-1), _mm256_subs_epu16(length, all(bits_after)));
        _mm256_andnot_si256(before, _mm256_xor_si256(moved, each_byte(b'0')))
    };
    let mut words = [digits(first, second, 128), digits(second, third, 64), digits(third, fourth, 0)];
    let (up_to_point, no_point) = remove_point(&mut words);
    let [high, middle, low] = words;
    let has_digits = _mm256_cmpgt_epi64(length, _mm256_andnot_si256(no_point, all(8)));
    let fits = _mm256_andnot_si256(_mm256_cmpgt_epi64(length, all(8 * MOST_DIGITS)), has_digits);
    let is_number = _mm256_and_si256(fits, are_digits(_mm256_max_epu8(high, _mm256_max_epu8(middle, low))));
    let places = _mm256_andnot_si256(no_point, _mm256_sub_epi64(all(24), up_to_point));
    Decimals {
        high: to_float(_mm256_add_epi64(_mm256_mul_epu32(eight_digits(high), all(100_000_000)), eight_digits(middle))),
        low: _mm256_or_pd(to_float(eight_digits(low)), cast(is_zero(is_number))),
        power: cast(_mm256_sub_epi64(exponent, places)),
        sign: _mm256_and_si256(outlines, all(i64::MIN)),
    }
}

/// The nearest floats, from products of twice their precision. NaN where even that is too close to halfway to tell.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn rounded(&Decimals { high, low, power, sign }: &Decimals) -> __m256d {
    const DOUBT: f64 = 1.0 / (1u64 << 30) as f64;
    let ten = |lane: usize| cast(TENS[(power[lane] + POWERS as i64 / 2) as usize % POWERS]);
    let (even, odd) = (_mm256_set_m128d(ten(2), ten(0)), _mm256_set_m128d(ten(3), ten(1)));
    let (scale, scale_rest) = (_mm256_unpacklo_pd(even, odd), _mm256_unpackhi_pd(even, odd));
    let digits = _mm256_fmadd_pd(high, _mm256_set1_pd(1e8), low);
    let digits_rest = _mm256_add_pd(_mm256_fmsub_pd(high, _mm256_set1_pd(1e8), digits), low);
    let product = _mm256_mul_pd(digits, scale);
    let rest = _mm256_fmadd_pd(digits, scale_rest, _mm256_fmsub_pd(digits, scale, product));
    let rest = _mm256_fmadd_pd(digits_rest, scale, rest);
    let with_rest = |share: f64| _mm256_fmadd_pd(rest, _mm256_set1_pd(share), product);
    let is_in_doubt = _mm256_cmp_pd::<_CMP_NEQ_UQ>(with_rest(1.0 - DOUBT), with_rest(1.0 + DOUBT));
    _mm256_or_pd(with_rest(1.0 + DOUBT), _mm256_or_pd(is_in_doubt, cast(sign)))
}
