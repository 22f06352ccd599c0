//! A growing symmetric matrix under the recursion `s = Mx`, `M −= β s s'`.
//!
//! A sparse `x` reads whole rows, and a dense one the lower triangle. The upper triangle is kept up only while sparse
//! ones come. A large matrix is bound by memory, so its downdates wait and are applied [`DELAY`] at a time; until then
//! products are corrected for them. When that happens depends on the calls alone, and waiting downdates are saved, so
//! results never depend on where a run was split.

use crate::aligned::Aligned;
use crate::simd::{arch, dispatch};
use crate::vector::{WIDEST, axpy_with, combine_rows_with, dot_with, sparse_dot};
use pulp::Simd;
use serde::{Deserialize, Serialize};

/// The downdates that are applied in one sweep.
const DELAY: usize = 8;
/// The largest side at which the matrix sits in the first-level cache, where nothing is gained by waiting.
const SMALL: usize = 56;

/// See the module's description. Every buffer is zero past `side`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Packed")]
pub struct Symmetric {
    side: usize,
    stride: usize,
    cells: Aligned,
    /// The matrix is `cells − Σ u u'` over the first `waiting` rows `u` of this.
    downdates: Aligned,
    waiting: usize,
    /// Whether a whole row has been read since downdates were last applied.
    rows_were_read: bool,
    /// Whether the cells to the right of the 8 × 8 blocks on the diagonal have missed a downdate.
    upper_is_stale: bool,
    product: Aligned,
    operand: Aligned,
}

impl Symmetric {
    /// The matrix whose lower triangle is `entry(row, column)`.
    pub fn from_fn(side: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let mut matrix = Self::default();
        matrix.grow(side, 0.0);
        for row in 0..side {
            for column in 0..=row {
                let value = entry(row, column);
                matrix.cells[row * matrix.stride + column] = value;
                matrix.cells[column * matrix.stride + row] = value;
            }
        }
        matrix
    }

    #[inline]
    pub fn side(&self) -> usize {
        self.side
    }

    /// The bytes held.
    pub fn memory(&self) -> usize {
        8 * (self.stride + DELAY + 2) * self.stride
    }

    /// The bytes that would be held after growing to `side`.
    pub fn memory_at(&self, side: usize) -> f64 {
        let stride = self.stride_for(side) as f64;
        8.0 * (stride + DELAY as f64 + 2.0) * stride
    }

    /// Leaves room to grow, and is an odd number of cache lines so that rows do not compete for cache sets.
    fn stride_for(&self, side: usize) -> usize {
        if side <= self.stride {
            return self.stride;
        }
        (side.max(self.stride + self.stride / 8).div_ceil(WIDEST) | 1) * WIDEST
    }

    /// Adds coordinates up to `side`, with `diagonal` on the diagonal and zeros elsewhere.
    pub fn grow(&mut self, side: usize, diagonal: f64) {
        let stride = self.stride_for(side);
        if stride != self.stride {
            let widened = |old: &[f64], used: usize, rows: usize| {
                let mut new = Aligned::zeros(rows * stride);
                for row in 0..used {
                    new[row * stride..][..self.side].copy_from_slice(&old[row * self.stride..][..self.side]);
                }
                new
            };
            self.cells = widened(&self.cells, self.side, stride);
            self.downdates = widened(&self.downdates, self.waiting, DELAY);
            (self.product, self.operand, self.stride) = (Aligned::zeros(stride), Aligned::zeros(stride), stride);
        }
        for at in self.side..side {
            self.cells[at * stride + at] = diagonal;
        }
        self.side = self.side.max(side);
    }

    pub fn get(&self, row: usize, column: usize) -> f64 {
        let waiting = self.downdates.chunks_exact(self.stride).take(self.waiting);
        waiting.fold(self.cells[row.max(column) * self.stride + row.min(column)], |value, u| value - u[row] * u[column])
    }

    /// Computes `Mx` for [`Self::product`], and returns `x'Mx`. `x` has `side` numbers.
    pub fn multiply(&mut self, x: &[f64]) -> f64 {
        self.operand[..self.side].copy_from_slice(x);
        dispatch!(arch(), |simd| self.multiply_operand(simd))
    }

    /// [`Self::multiply`] for an `x` given by its nonzeros, whose indices are distinct and below `side`.
    #[inline]
    pub fn multiply_sparse(&mut self, indices: &[u32], values: &[f64]) -> f64 {
        dispatch!(arch(), |simd| self.multiply_sparse_with(simd, indices, values))
    }

    /// `x'Mx`, which leaves the last product as it is. `x` has `side` numbers.
    pub fn quadratic(&self, x: &[f64]) -> f64 {
        dispatch!(arch(), |simd| self.quadratic_with(simd, x))
    }

    #[inline(always)]
    fn quadratic_with<S: Simd>(&self, simd: S, x: &[f64]) -> f64 {
        let mut total = simd.splat_f64s(0.0);
        if self.side <= SMALL {
            // Rows this short would be all overhead, so the columns go a block at a time. No downdate waits.
            let mut padded = [0.0; SMALL];
            padded[..self.side].copy_from_slice(x);
            for (first, own) in (0..self.side).step_by(WIDEST).zip(padded.as_chunks::<WIDEST>().0) {
                let (own, mut sums) = (S::as_simd_f64s(own).0, [[simd.splat_f64s(0.0); WIDEST]; 2]);
                for (top, pair) in (0..self.side).step_by(2).zip(padded.as_chunks::<2>().0).skip(first / 2) {
                    // The cells below the diagonal block stand for their mirror images too.
                    let times = if top < first + WIDEST { 1.0 } else { 2.0 };
                    for at in 0..2 {
                        let row = S::as_simd_f64s(&self.cells[(top + at) * self.stride + first..][..WIDEST]).0;
                        for (sum, &cell) in sums[at].iter_mut().zip(row) {
                            *sum = simd.mul_add_e_f64s(cell, simd.splat_f64s(times * pair[at]), *sum);
                        }
                    }
                }
                for (at, &value) in own.iter().enumerate() {
                    total = simd.mul_add_e_f64s(simd.add_f64s(sums[0][at], sums[1][at]), value, total);
                }
            }
            return simd.reduce_sum_f64s(total);
        }
        for (first, block) in (0..).step_by(WIDEST).zip(x.chunks(WIDEST)) {
            let own: [f64; WIDEST] = std::array::from_fn(|at| block.get(at).copied().unwrap_or(0.0));
            let rows: [&[S::f64s]; WIDEST] = std::array::from_fn(|at| {
                S::as_simd_f64s(&self.cells[(first + at) * self.stride..][..first + WIDEST]).0
            });
            let (left, mut sums) = (S::as_simd_f64s(&x[..first]).0, [simd.splat_f64s(0.0); WIDEST]);
            for (column, &value) in left.iter().enumerate() {
                for at in 0..WIDEST {
                    sums[at] = simd.mul_add_e_f64s(rows[at][column], value, sums[at]);
                }
            }
            for at in 0..WIDEST {
                // The cells left of the diagonal block stand for their mirror images too.
                let mut sum = simd.add_f64s(sums[at], sums[at]);
                for (&cell, &value) in rows[at][left.len()..].iter().zip(S::as_simd_f64s(&own).0) {
                    sum = simd.mul_add_e_f64s(cell, value, sum);
                }
                total = simd.mul_add_e_f64s(sum, simd.splat_f64s(own[at]), total);
            }
        }
        let mut total = simd.reduce_sum_f64s(total);
        for at in 0..self.waiting {
            total -= dot_with(simd, &self.downdates[at * self.stride..][..self.side], x).powi(2);
        }
        total
    }

    /// The last product.
    #[inline]
    pub fn product(&self) -> &[f64] {
        &self.product[..self.side]
    }

    /// `M −= beta s s'`, where `s` is the last product and `beta ≥ 0`.
    #[inline]
    pub fn downdate(&mut self, beta: f64) {
        dispatch!(arch(), |simd| self.downdate_with(simd, beta))
    }

    /// `M += u u'`.
    pub fn add_outer(&mut self, u: &[f64]) {
        for (row, &entry) in self.cells.chunks_exact_mut(self.stride.max(1)).zip(u) {
            crate::axpy(entry, u, &mut row[..self.side]);
        }
    }

    /// `M = factor M + shift I`.
    pub fn scale_and_shift(&mut self, factor: f64, shift: f64) {
        dispatch!(arch(), |simd| self.apply_waiting(simd));
        for (at, row) in self.cells.chunks_exact_mut(self.stride.max(1)).take(self.side).enumerate() {
            row[..self.side].iter_mut().for_each(|cell| *cell *= factor);
            row[at] += shift;
        }
    }

    #[inline(always)]
    fn padded_side(&self) -> usize {
        self.side.next_multiple_of(WIDEST)
    }

    #[inline(always)]
    fn multiply_sparse_with<S: Simd>(&mut self, simd: S, indices: &[u32], values: &[f64]) -> f64 {
        let width = self.padded_side();
        if self.side > SMALL && 2 * indices.len() > self.side {
            self.operand[..width].fill(0.0);
            let (operand, first) = (&mut *self.operand, indices[0]);
            if indices.iter().zip(first..).fold(true, |gapless, (&index, next)| gapless & (index == next)) {
                operand[first as usize..][..values.len()].copy_from_slice(values);
            } else {
                indices.iter().zip(values).for_each(|(&index, &value)| operand[index as usize] = value);
            }
            return self.multiply_operand(simd);
        }
        if self.upper_is_stale {
            self.mirror();
        }
        self.rows_were_read = true;
        let product = &mut self.product[..width];
        combine_rows_with(simd, indices, values, &self.cells, self.stride, product);
        for at in 0..self.waiting {
            let u = &self.downdates[at * self.stride..][..width];
            axpy_with(simd, -sparse_dot(indices, values, u, 1), u, product);
        }
        sparse_dot(indices, values, product, 1)
    }

    #[cold]
    fn mirror(&mut self) {
        for row in 0..self.side {
            for column in 0..row {
                self.cells[column * self.stride + row] = self.cells[row * self.stride + column];
            }
        }
        self.upper_is_stale = false;
    }

    /// Reads only the lower triangle: each cell serves its row and its column.
    #[inline(always)]
    fn multiply_operand<S: Simd>(&mut self, simd: S) -> f64 {
        let (width, stride) = (self.padded_side(), self.stride);
        let (cells, x, product) = (&*self.cells, &self.operand[..width], &mut self.product[..width]);
        for first in (0..width).step_by(WIDEST) {
            let (x_left, _) = S::as_simd_f64s(&x[..first]);
            let (left, rest) = product.split_at_mut(first);
            let left = &mut S::as_mut_simd_f64s(left).0[..x_left.len()];
            let mut rows = [x_left; WIDEST];
            let mut weights = [simd.splat_f64s(0.0); WIDEST];
            let mut sums = weights;
            for at in 0..WIDEST {
                rows[at] = &S::as_simd_f64s(&cells[(first + at) * stride..][..first]).0[..x_left.len()];
                weights[at] = simd.splat_f64s(x[first + at]);
            }
            for column in 0..x_left.len() {
                let mut total = left[column];
                for at in 0..WIDEST {
                    sums[at] = simd.mul_add_e_f64s(rows[at][column], x_left[column], sums[at]);
                    total = simd.mul_add_e_f64s(rows[at][column], weights[at], total);
                }
                left[column] = total;
            }
            let (x_block, _) = S::as_simd_f64s(&x[first..][..WIDEST]);
            for at in 0..WIDEST {
                let (block, _) = S::as_simd_f64s(&cells[(first + at) * stride + first..][..WIDEST]);
                for (&cell, &x) in block.iter().zip(x_block) {
                    sums[at] = simd.mul_add_e_f64s(cell, x, sums[at]);
                }
                rest[at] = simd.reduce_sum_f64s(sums[at]);
            }
        }
        for at in 0..self.waiting {
            let u = &self.downdates[at * stride..][..width];
            axpy_with(simd, -dot_with(simd, u, x), u, product);
        }
        dot_with(simd, x, product)
    }

    #[inline(always)]
    fn downdate_with<S: Simd>(&mut self, simd: S, beta: f64) {
        // Splitting beta evenly between the two factors keeps the triangles equal to the last bit.
        let (width, root) = (self.padded_side(), simd.splat_f64s(beta.sqrt()));
        let (u, _) = S::as_mut_simd_f64s(&mut self.downdates[self.waiting * self.stride..][..width]);
        for (u, &s) in u.iter_mut().zip(S::as_simd_f64s(&self.product).0) {
            *u = simd.mul_f64s(root, s);
        }
        self.waiting += 1;
        if self.side <= SMALL || self.waiting == DELAY {
            self.apply_waiting(simd);
        }
    }

    #[inline(always)]
    fn apply_waiting<S: Simd>(&mut self, simd: S) {
        self.upper_is_stale |= !std::mem::take(&mut self.rows_were_read) && self.side > SMALL;
        match std::mem::take(&mut self.waiting) {
            DELAY if S::REGISTER_COUNT >= 32 => self.apply::<S, DELAY, 2>(simd, 0),
            DELAY => self.apply::<S, DELAY, 1>(simd, 0),
            waiting => {
                for first in 0..waiting {
                    self.apply::<S, 1, 4>(simd, first);
                }
            }
        }
    }

    /// Subtracts the `N` downdates from `first` on, from `ROWS` rows at a time.
    #[inline(always)]
    fn apply<S: Simd, const N: usize, const ROWS: usize>(&mut self, simd: S, first: usize) {
        let (width, stride) = (self.padded_side(), self.stride);
        let (mut cells, downdates) = (&mut *self.cells, &self.downdates[first * stride..]);
        for top in (0..self.side).step_by(ROWS) {
            let end = if self.upper_is_stale { (top + 1).next_multiple_of(WIDEST) } else { width };
            let registers = end / S::F64_LANES;
            let mut rows: [&mut [S::f64s]; ROWS] = std::array::from_fn(|_| Default::default());
            for row in &mut rows {
                let (head, rest) = cells.split_at_mut(stride);
                (*row, cells) = (&mut S::as_mut_simd_f64s(head).0[..registers], rest);
            }
            let mut columns: [&[S::f64s]; N] = [&[]; N];
            let mut weights = [[simd.splat_f64s(0.0); ROWS]; N];
            for at in 0..N {
                let u = &downdates[at * stride..][..width];
                columns[at] = &S::as_simd_f64s(u).0[..registers];
                for (weight, &u) in weights[at].iter_mut().zip(&u[top..][..ROWS]) {
                    *weight = simd.splat_f64s(-u);
                }
            }
            for column in 0..registers {
                let mut values = [simd.splat_f64s(0.0); ROWS];
                for row in 0..ROWS {
                    values[row] = rows[row][column];
                }
                for at in 0..N {
                    for row in 0..ROWS {
                        values[row] = simd.mul_add_e_f64s(weights[at][row], columns[at][column], values[row]);
                    }
                }
                for row in 0..ROWS {
                    rows[row][column] = values[row];
                }
            }
        }
    }
}

/// The saved form: the rows of the lower triangle, and the downdates that wait.
#[derive(Serialize, Deserialize)]
struct Packed<Row = Vec<f64>> {
    triangle: Vec<Row>,
    downdates: Vec<Row>,
}

impl Serialize for Symmetric {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let triangle = (0..self.side).map(|row| &self.cells[row * self.stride..][..=row]).collect();
        let downdates = (0..self.waiting).map(|at| &self.downdates[at * self.stride..][..self.side]).collect();
        Packed { triangle, downdates }.serialize(out)
    }
}

impl TryFrom<Packed> for Symmetric {
    type Error = &'static str;

    fn try_from(Packed { triangle, downdates }: Packed) -> Result<Self, Self::Error> {
        let side = triangle.len();
        let sound = triangle.iter().enumerate().all(|(at, row)| row.len() == at + 1)
            && downdates.len() < if side > SMALL { DELAY } else { 1 }
            && downdates.iter().all(|u| u.len() == side)
            && triangle.iter().chain(&downdates).flatten().all(|value| value.is_finite());
        if !sound {
            return Err("a symmetric matrix is malformed");
        }
        let mut matrix = Self::from_fn(side, |row, column| triangle[row][column]);
        for (at, u) in downdates.iter().enumerate() {
            matrix.downdates[at * matrix.stride..][..side].copy_from_slice(u);
        }
        matrix.waiting = downdates.len();
        Ok(matrix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vector::tests::{assert_close, normals};
    use crate::{Rng, simd::levels};

    #[test]
    fn the_recursion_equals_plain_loops_at_every_level_while_the_matrix_grows() {
        const LAST: usize = 110;
        // A long run of dense rows, some with a gap, leaves the upper triangle stale for the sparse ones after it.
        let keeps = |side: usize, index: u32| match side {
            70..95 => side.is_multiple_of(2) || index != 5,
            _ => (index as usize).is_multiple_of(1 + side % 3),
        };
        for (level, arch) in levels() {
            let (mut rng, mut matrix) = (Rng::new(3, 0), Symmetric::default());
            let mut plain: Vec<Vec<f64>> =
                (0..LAST).map(|i| (0..LAST).map(|j| if i == j { 2.0 } else { 0.0 }).collect()).collect();
            for side in 1..=LAST {
                matrix.grow(side, 2.0);
                let indices: Vec<u32> = (0..side as u32).filter(|&index| keeps(side, index)).collect();
                let values = normals(&mut rng, indices.len());
                let s: Vec<f64> = plain[..side].iter().map(|row| sparse_dot(&indices, &values, row, 1)).collect();
                let v = dispatch!(arch, |simd| matrix.multiply_sparse_with(simd, &indices, &values));
                let mut x = vec![0.0; side];
                indices.iter().zip(&values).for_each(|(&index, &value)| x[index as usize] = value);
                assert_close(&[dispatch!(arch, |simd| matrix.quadratic_with(simd, &x))], &[v], level);
                assert_close(matrix.product(), &s, level);
                assert_close(&[v], &[sparse_dot(&indices, &values, &s, 1)], level);
                dispatch!(arch, |simd| matrix.downdate_with(simd, 1.0 / (1.0 + v)));
                for (i, row) in plain[..side].iter_mut().enumerate() {
                    row.iter_mut().zip(&s).for_each(|(cell, s_j)| *cell -= s[i] * s_j / (1.0 + v));
                    assert_close(&(0..side).map(|j| matrix.get(i, j)).collect::<Vec<_>>(), &row[..side], level);
                    assert!((0..side).all(|j| matrix.get(i, j) == matrix.get(j, i)));
                }
            }
        }
    }

    #[test]
    fn scaling_covers_the_downdates_that_wait() {
        let mut matrix = Symmetric::from_fn(SMALL + 1, |i, j| f64::from(u8::from(i == j)));
        assert_eq!(matrix.multiply(&[1.0; SMALL + 1]), (SMALL + 1) as f64);
        matrix.downdate(1.0 / 64.0);
        matrix.scale_and_shift(64.0, 0.5);
        assert_eq!((matrix.get(3, 3), matrix.get(3, 4)), (63.5, -1.0));
    }
}
