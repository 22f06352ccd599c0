//! Converts eight fields at a time, with one in each 64-bit lane.

use super::stretch::{Fields, MARGIN, Split};
use super::x86::LONGEST_VALUE_BITS;
use bytemuck::cast;
use std::arch::x86_64::*;
use std::ops::Range;

const LANES: [i32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
const POWERS: [[f64; 8]; 2] =
    [[1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7], [1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15]];

/// Returns the number of fields.
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,bmi1,bmi2,popcnt")]
pub(super) fn convert(fields: &mut Fields, bytes: &[u8], stretch: Range<usize>, split: Split) -> usize {
    let equal = |block: &[u8; 64], byte: u8| _mm512_cmpeq_epi8_mask(cast(*block), _mm512_set1_epi8(byte as i8));
    let list = |found: u64, at: u32, out: &mut [u32; 64]| {
        let mut positions = _mm512_add_epi32(cast(LANES), _mm512_set1_epi32(at as i32));
        for quarter in 0..4 {
            let packed: [u32; 16] = cast(_mm512_maskz_compress_epi32((found >> (16 * quarter)) as u16, positions));
            out[(found & ((1 << (16 * quarter)) - 1)).count_ones() as usize..][..16].copy_from_slice(&packed);
            positions = _mm512_add_epi32(positions, _mm512_set1_epi32(16));
        }
    };
    let count = fields.find_ends(bytes, stretch, split, equal, list);
    fields.for_each_group(count, |bounds, indices, values| {
        // SAFETY: `find_ends` has checked that there are 16 bytes on both sides of the stretch, where the bounds lie.
        (*indices, *values) = unsafe { eight_fields(bytes, bounds, split == Split::Pairs) };
    });
    count
}

/// Field `i` lies between the bytes at `bounds[i]` and `bounds[i + 1]`. Lengths and places are counted in bits.
///
/// # Safety
/// `bytes` must hold the 16 bytes after each bound but the last, and the 16 before each but the first.
#[inline]
#[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq")]
unsafe fn eight_fields(bytes: &[u8], bounds: &[u32; 9], paired: bool) -> ([u32; 8], [f64; 8]) {
    let (all, zeros) = (_mm512_set1_epi64, _mm512_set1_epi8(b'0' as i8));
    let byte_is = |word, byte: u8| _mm512_cmpeq_epi64_mask(_mm512_and_si512(word, all(0xff)), all(byte.into()));
    let before: __m256i = cast(*bounds.first_chunk::<8>().expect("eight of nine"));
    let after: __m256i = cast(*bounds.last_chunk::<8>().expect("eight of nine"));
    let ((first, second), (high, low)) = (
        // SAFETY: the caller's promise.
        unsafe { sixteen_bytes(bytes, |lane| bounds[lane] as usize + 1) },
        // SAFETY: the caller's promise.
        unsafe { sixteen_bytes(bytes, |lane| bounds[lane + 1] as usize - MARGIN) },
    );
    let mut taken = u8::MAX;
    let mut length =
        _mm512_slli_epi64::<3>(_mm512_sub_epi64(_mm512_cvtepi32_epi64(_mm256_sub_epi32(after, before)), all(1)));

    let (mut indices, mut value_start) = (all(0), first);
    if paired {
        let digits = _mm512_xor_si512(first, zeros);
        let colon = _mm512_sub_epi64(all(63), _mm512_lzcnt_epi64(lowest_bit(not_digits(digits))));
        taken &= _mm512_cmpgt_epi64_mask(colon, all(0)) & byte_is(_mm512_srlv_epi64(first, colon), b':');
        indices = eight_digits(_mm512_sllv_epi64(digits, _mm512_sub_epi64(all(64), colon)));
        let skipped = _mm512_add_epi64(colon, all(8));
        value_start = _mm512_or_si512(
            _mm512_srlv_epi64(first, skipped),
            _mm512_sllv_epi64(second, _mm512_sub_epi64(all(64), skipped)),
        );
        length = _mm512_sub_epi64(length, skipped);
    }
    let negative = byte_is(value_start, b'-');
    length = _mm512_mask_sub_epi64(length, negative, length, all(8));

    // The value is the last `length` bits of `high` and `low`. What comes before it becomes leading zeros.
    let last_bits = |word, bits| _mm512_andnot_si512(_mm512_srlv_epi64(all(-1), bits), _mm512_xor_si512(word, zeros));
    let (high, low) =
        (last_bits(high, _mm512_max_epi64(_mm512_sub_epi64(length, all(64)), all(0))), last_bits(low, length));

    // The bytes up to the point move one place on, over it.
    let point =
        |word| lowest_bit(_mm512_movm_epi8(_mm512_cmpeq_epi8_mask(word, _mm512_set1_epi8((b'.' ^ b'0') as i8))));
    let (high_point, low_point) = (point(high), point(low));
    let in_low = _mm512_test_epi64_mask(low_point, low_point);
    let has_point = in_low | _mm512_test_epi64_mask(high_point, high_point);
    let low_moved = _mm512_maskz_sub_epi64(in_low, _mm512_slli_epi64::<8>(low_point), all(1));
    let high_moved = _mm512_maskz_sub_epi64(has_point, _mm512_maskz_slli_epi64::<8>(!in_low, high_point), all(1));
    let select = _mm512_ternarylogic_epi64::<0xca>;
    let low = select(low_moved, _mm512_or_si512(_mm512_slli_epi64::<8>(low), _mm512_srli_epi64::<56>(high)), low);
    let high = select(high_moved, _mm512_slli_epi64::<8>(high), high);

    let others = not_digits(_mm512_max_epu8(high, low));
    taken &= _mm512_testn_epi64_mask(others, others)
        & _mm512_cmpgt_epi64_mask(length, _mm512_maskz_mov_epi64(has_point, all(8)))
        & _mm512_cmple_epi64_mask(length, all(LONGEST_VALUE_BITS));
    // With no point this comes to 16, which the lookup takes as 0.
    let places =
        _mm512_srli_epi64::<3>(_mm512_add_epi64(_mm512_lzcnt_epi64(low_moved), _mm512_lzcnt_epi64(high_moved)));
    let mantissa = _mm512_add_epi64(_mm512_mul_epu32(eight_digits(high), all(100_000_000)), eight_digits(low));
    let size =
        _mm512_div_pd(_mm512_cvtepi64_pd(mantissa), _mm512_permutex2var_pd(cast(POWERS[0]), places, cast(POWERS[1])));
    let values = _mm512_mask_xor_pd(size, negative, size, _mm512_set1_pd(-0.0));
    (cast(_mm512_cvtepi64_epi32(indices)), cast(_mm512_mask_mov_pd(_mm512_set1_pd(f64::NAN), taken, values)))
}

/// The first and the second eight bytes at each lane's position. Gathers are slower than this on most processors.
///
/// # Safety
/// `bytes` must hold 16 bytes at each position.
#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn sixteen_bytes(bytes: &[u8], position: impl Fn(usize) -> usize) -> (__m512i, __m512i) {
    // SAFETY: the caller's promise, and the load needs no alignment.
    let load = |lane: usize| unsafe { _mm_loadu_si128(bytes.as_ptr().add(position(lane)).cast()) };
    let (mut even, mut odd) = (_mm512_castsi128_si512(load(0)), _mm512_castsi128_si512(load(1)));
    (even, odd) = (_mm512_inserti32x4::<1>(even, load(2)), _mm512_inserti32x4::<1>(odd, load(3)));
    (even, odd) = (_mm512_inserti32x4::<2>(even, load(4)), _mm512_inserti32x4::<2>(odd, load(5)));
    (even, odd) = (_mm512_inserti32x4::<3>(even, load(6)), _mm512_inserti32x4::<3>(odd, load(7)));
    (_mm512_unpacklo_epi64(even, odd), _mm512_unpackhi_epi64(even, odd))
}

/// All ones in each byte that is over 9.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn not_digits(digits: __m512i) -> __m512i {
    _mm512_movm_epi8(_mm512_cmpgt_epu8_mask(digits, _mm512_set1_epi8(9)))
}

#[inline]
#[target_feature(enable = "avx512f")]
fn lowest_bit(word: __m512i) -> __m512i {
    _mm512_and_si512(word, _mm512_sub_epi64(_mm512_setzero_si512(), word))
}

/// The number in each lane, whose lowest byte is its first digit.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn eight_digits(digits: __m512i) -> __m512i {
    let pairs = _mm512_maddubs_epi16(digits, _mm512_set1_epi16(0x010a));
    let quads = _mm512_madd_epi16(pairs, _mm512_set1_epi32(0x0001_0064));
    _mm512_add_epi64(_mm512_mul_epu32(quads, _mm512_set1_epi64(10_000)), _mm512_srli_epi64::<32>(quads))
}
