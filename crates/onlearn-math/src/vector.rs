//! Products and sums of vectors, dense and sparse.

use crate::simd::{arch, dispatch};
use pulp::Simd;

/// The numbers in the widest register of any level.
pub const WIDEST: usize = 8;

/// `x · y`, for slices of one length.
#[inline]
pub fn dot(x: &[f64], y: &[f64]) -> f64 {
    dispatch!(arch(), |simd| dot_with(simd, x, y))
}

/// `y += alpha x`, for slices of one length.
#[inline]
pub fn axpy(alpha: f64, x: &[f64], y: &mut [f64]) {
    dispatch!(arch(), |simd| axpy_with(simd, alpha, x, y))
}

/// `Σ values[j] table[stride indices[j]]`.
#[inline]
pub fn sparse_dot(indices: &[u32], values: &[f64], table: &[f64], stride: usize) -> f64 {
    sparse_sum(indices, values, |index, value| value * table[index * stride])
}

/// `Σ values[j]² table[stride indices[j]]`.
#[inline]
pub fn sparse_quadratic(indices: &[u32], values: &[f64], table: &[f64], stride: usize) -> f64 {
    sparse_sum(indices, values, |index, value| value * table[index * stride] * value)
}

/// Four running sums, so that no addition waits for the one before.
#[inline(always)]
fn sparse_sum(indices: &[u32], values: &[f64], term: impl Fn(usize, f64) -> f64) -> f64 {
    let ((index_fours, last_indices), (value_fours, last_values)) = (indices.as_chunks::<4>(), values.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (indices, values) in index_fours.iter().zip(value_fours) {
        for lane in 0..4 {
            sums[lane] += term(indices[lane] as usize, values[lane]);
        }
    }
    for (&index, &value) in last_indices.iter().zip(last_values) {
        sums[0] += term(index as usize, value);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// `out[c] = Σ values[j] table[stride indices[j] + c]`: a weighted sum of some rows of a table.
///
/// Whole registers are read, so the table must reach `out.len()`, rounded up to [`WIDEST`], past each row's start.
#[inline]
pub fn combine_rows(indices: &[u32], values: &[f64], table: &[f64], stride: usize, out: &mut [f64]) {
    dispatch!(arch(), |simd| combine_rows_with(simd, indices, values, table, stride, out))
}

/// Whether the indices strictly ascend, and every value is nonzero with a finite square.
#[inline]
pub fn is_ascending_and_usable(indices: &[u32], values: &[f64]) -> bool {
    dispatch!(arch(), |_simd| is_ascending_and_usable_inline(indices, values))
}

/// Takes windows of a fixed size, of which the last overlaps the others, since a remainder would go one by one.
#[inline(always)]
fn is_ascending_and_usable_inline(indices: &[u32], values: &[f64]) -> bool {
    let is_usable = |value: f64| (value != 0.0) & (value * value < f64::INFINITY);
    let Some(last) = indices.len().checked_sub(WIDEST + 1) else {
        return indices.is_sorted_by(|index, next| index < next) && values.iter().all(|&value| is_usable(value));
    };
    let (mut ascend, mut usable, mut start) = ([u32::MAX; WIDEST], [u64::MAX; WIDEST], 0);
    loop {
        let (indices, values) = (&indices[start..][..=WIDEST], &values[start..][..=WIDEST]);
        for lane in 0..WIDEST {
            ascend[lane] &= u32::from(indices[lane] < indices[lane + 1]).wrapping_neg();
            usable[lane] &= u64::from(is_usable(values[lane + 1])).wrapping_neg();
        }
        if start == last {
            break;
        }
        start = last.min(start + WIDEST);
    }
    is_usable(values[0]) && ascend == [u32::MAX; WIDEST] && usable == [u64::MAX; WIDEST]
}

#[inline(always)]
pub(crate) fn dot_with<S: Simd>(simd: S, x: &[f64], y: &[f64]) -> f64 {
    assert_eq!(x.len(), y.len());
    let ((x, x_tail), (y, y_tail)) = (S::as_simd_f64s(x), S::as_simd_f64s(y));
    let ((x_fours, x), (y_fours, y)) = (x.as_chunks::<4>(), y.as_chunks::<4>());
    let mut sum = simd.mul_f64s(simd.partial_load_f64s(x_tail), simd.partial_load_f64s(y_tail));
    if !x_fours.is_empty() {
        let mut sums = [simd.splat_f64s(0.0); 4];
        for (x, y) in x_fours.iter().zip(y_fours) {
            for lane in 0..4 {
                sums[lane] = simd.mul_add_e_f64s(x[lane], y[lane], sums[lane]);
            }
        }
        sum = simd.add_f64s(sum, simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3])));
    }
    for (&x, &y) in x.iter().zip(y) {
        sum = simd.mul_add_e_f64s(x, y, sum);
    }
    simd.reduce_sum_f64s(sum)
}

#[inline(always)]
pub(crate) fn axpy_with<S: Simd>(simd: S, alpha: f64, x: &[f64], y: &mut [f64]) {
    assert_eq!(x.len(), y.len());
    let ((x, x_tail), (y, y_tail)) = (S::as_simd_f64s(x), S::as_mut_simd_f64s(y));
    let alpha = simd.splat_f64s(alpha);
    for (&x, y) in x.iter().zip(y) {
        *y = simd.mul_add_e_f64s(alpha, x, *y);
    }
    if !x_tail.is_empty() {
        let sum = simd.mul_add_e_f64s(alpha, simd.partial_load_f64s(x_tail), simd.partial_load_f64s(y_tail));
        simd.partial_store_f64s(y_tail, sum);
    }
}

#[inline(always)]
pub(crate) fn combine_rows_with<S: Simd>(
    simd: S,
    indices: &[u32],
    values: &[f64],
    table: &[f64],
    stride: usize,
    out: &mut [f64],
) {
    for (block, out) in out.chunks_mut(4 * S::F64_LANES).enumerate() {
        let table = table.get(block * 4 * S::F64_LANES..).unwrap_or_default();
        match out.len().div_ceil(S::F64_LANES) {
            1 => combine_block::<S, 1>(simd, indices, values, table, stride, out),
            2 => combine_block::<S, 2>(simd, indices, values, table, stride, out),
            3 => combine_block::<S, 3>(simd, indices, values, table, stride, out),
            _ => combine_block::<S, 4>(simd, indices, values, table, stride, out),
        }
    }
}

/// Keeps the sums of `N` registers' worth of columns in registers over all the rows.
#[inline(always)]
fn combine_block<S: Simd, const N: usize>(
    simd: S,
    indices: &[u32],
    values: &[f64],
    table: &[f64],
    stride: usize,
    out: &mut [f64],
) {
    let mut sums = [simd.splat_f64s(0.0); N];
    for (&index, &value) in indices.iter().zip(values) {
        let (row, _) = S::as_simd_f64s(&table[index as usize * stride..][..N * S::F64_LANES]);
        for at in 0..N {
            sums[at] = simd.mul_add_e_f64s(simd.splat_f64s(value), row[at], sums[at]);
        }
    }
    let (whole, tail) = S::as_mut_simd_f64s(out);
    for (at, sum) in sums.into_iter().enumerate() {
        match whole.get_mut(at) {
            Some(out) => *out = sum,
            None => simd.partial_store_f64s(tail, sum),
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::{Rng, simd::levels};

    pub fn normals(rng: &mut Rng, len: usize) -> Vec<f64> {
        (0..len).map(|_| rng.normal()).collect()
    }

    #[track_caller]
    pub fn assert_close(found: &[f64], expected: &[f64], level: &str) {
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(expected) {
            assert!((found - expected).abs() <= 1e-11 * (1.0 + expected.abs()), "{level}: {found} is not {expected}");
        }
    }

    #[test]
    fn dot_and_axpy_equal_plain_loops_at_every_level_and_length() {
        let mut rng = Rng::new(1, 0);
        for len in 0..80 {
            let (x, y) = (normals(&mut rng, len), normals(&mut rng, len));
            let product: f64 = x.iter().zip(&y).map(|(x, y)| x * y).sum();
            let sum: Vec<f64> = x.iter().zip(&y).map(|(x, y)| y - 0.3 * x).collect();
            for (level, arch) in levels() {
                assert_close(&[dispatch!(arch, |simd| dot_with(simd, &x, &y))], &[product], level);
                let mut found = y.clone();
                dispatch!(arch, |simd| axpy_with(simd, -0.3, &x, &mut found));
                assert_close(&found, &sum, level);
            }
        }
    }

    #[test]
    fn one_fault_anywhere_in_a_row_is_found_at_every_level() {
        for (len, (level, arch)) in (0..30).flat_map(|len| levels().into_iter().map(move |level| (len, level))) {
            let is_sound = |indices: &[u32], values: &[f64]| {
                dispatch!(arch, |_simd| is_ascending_and_usable_inline(indices, values))
            };
            let (indices, values): (Vec<u32>, Vec<f64>) = (0..len as u32).map(|at| (at << 27, -1e154)).unzip();
            assert!(is_sound(&indices, &values), "{level}");
            for at in 0..len {
                for bad in [0.0, -0.0, f64::NAN, f64::INFINITY, 2e154] {
                    let values = [&values[..at], &[bad], &values[at + 1..]].concat();
                    assert!(!is_sound(&indices, &values), "{level}: {bad} at {at} of {len}");
                }
                let repeated = [&indices[..at], &[indices[at.saturating_sub(1)]], &indices[at + 1..]].concat();
                assert_eq!(is_sound(&repeated, &values), at == 0, "{level}: {at} of {len}");
            }
        }
    }

    #[test]
    fn combined_rows_equal_a_sparse_dot_for_each_column() {
        let mut rng = Rng::new(2, 0);
        for width in 1..70 {
            let (stride, indices) = (width + 3, &[0, 2, 3, 5, 7, 8, 9][..width % 8]);
            let (table, values) = (normals(&mut rng, 10 * stride + WIDEST), normals(&mut rng, indices.len()));
            let plain = |c: usize| indices.iter().zip(&values).map(|(&i, x)| x * table[i as usize * stride + c]).sum();
            let expected: Vec<f64> = (0..width).map(plain).collect();
            assert_close(&[sparse_dot(indices, &values, &table, stride)], &expected[..1], "sparse");
            let squares: Vec<f64> = values.iter().map(|x| x * x).collect();
            let quadratic = sparse_dot(indices, &squares, &table, stride);
            assert_close(&[sparse_quadratic(indices, &values, &table, stride)], &[quadratic], "quadratic");
            for (level, arch) in levels() {
                let mut found = vec![f64::NAN; width];
                dispatch!(arch, |simd| combine_rows_with(simd, indices, &values, &table, stride, &mut found));
                assert_close(&found, &expected, level);
            }
        }
    }
}
