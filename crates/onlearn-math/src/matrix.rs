//! A dense matrix that can grow a row or a column at a time.

use crate::aligned::Aligned;
use crate::vector::WIDEST as LINE;
use crate::{View, ViewMut};
use serde::{Deserialize, Serialize};
use std::ops::{Index, IndexMut, Range};

/// A row-major matrix. Each row starts on a cache line, and may be followed by room for more columns.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Stored", into = "Stored")]
pub struct Matrix {
    rows: usize,
    cols: usize,
    stride: usize,
    data: Aligned,
}

impl Matrix {
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self::with_room(rows, cols, rows, stride_for(cols))
    }

    pub fn from_fn(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> f64) -> Self {
        let mut matrix = Self::zeros(rows, cols);
        for i in 0..rows {
            matrix.row_mut(i).iter_mut().enumerate().for_each(|(j, value)| *value = entry(i, j));
        }
        matrix
    }

    pub fn diagonal(side: usize, value: f64) -> Self {
        let mut matrix = Self::zeros(side, side);
        (0..side).for_each(|i| matrix[(i, i)] = value);
        matrix
    }

    pub fn copy_of(view: View<'_>) -> Self {
        Self::from_fn(view.rows(), view.cols(), |i, j| view[(i, j)])
    }

    fn with_room(rows: usize, cols: usize, row_room: usize, stride: usize) -> Self {
        Self { rows, cols, stride, data: Aligned::zeros(row_room * stride) }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn cols(&self) -> usize {
        self.cols
    }

    #[inline]
    pub fn row(&self, i: usize) -> &[f64] {
        debug_assert!(i < self.rows);
        &self.data[i * self.stride..][..self.cols]
    }

    #[inline]
    pub fn row_mut(&mut self, i: usize) -> &mut [f64] {
        debug_assert!(i < self.rows);
        &mut self.data[i * self.stride..][..self.cols]
    }

    /// The distance from one row to the next in [`Self::padded`].
    #[inline]
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// All the rows with the room after each, whose content means nothing.
    #[inline]
    pub fn padded(&self) -> &[f64] {
        &self.data[..self.rows * self.stride]
    }

    #[inline]
    pub fn padded_mut(&mut self) -> &mut [f64] {
        &mut self.data[..self.rows * self.stride]
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        View::of_rows(self.padded(), self.rows, self.cols, self.stride)
    }

    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        let (rows, cols, stride) = (self.rows, self.cols, self.stride);
        ViewMut::of_rows(self.padded_mut(), rows, cols, stride)
    }

    /// Takes a new shape and keeps the buffer. The caller overwrites every entry.
    pub fn reshape(&mut self, rows: usize, cols: usize) {
        let stride = stride_for(cols);
        if rows * stride > self.data.len() {
            *self = Self::with_room(rows, cols, rows, stride);
        }
        (self.rows, self.cols, self.stride) = (rows, cols, stride);
    }

    /// Becomes a zero matrix, and keeps the buffer.
    pub fn reset(&mut self, rows: usize, cols: usize) {
        self.reshape(rows, cols);
        self.padded_mut().fill(0.0);
    }

    /// Keeps the entries that still fit, and makes the new ones zero. Room grows by an eighth, so that growing a
    /// side at a time costs no more than the entries that are added, and little memory lies idle.
    pub fn resize(&mut self, rows: usize, cols: usize) {
        let (kept_rows, kept_cols) = (rows.min(self.rows), cols.min(self.cols));
        if cols > self.stride || rows * self.stride > self.data.len() {
            let stride = if cols > self.stride { stride_for(cols + cols / 8) } else { self.stride };
            let mut grown = Self::with_room(rows, cols, if rows > self.rows { rows + rows / 8 } else { rows }, stride);
            (0..kept_rows).for_each(|i| grown.row_mut(i)[..kept_cols].copy_from_slice(&self.row(i)[..kept_cols]));
            *self = grown;
            return;
        }
        (self.rows, self.cols) = (rows, cols);
        if cols > kept_cols {
            (0..kept_rows).for_each(|i| self.row_mut(i)[kept_cols..].fill(0.0));
        }
        (kept_rows..rows).for_each(|i| self.row_mut(i).fill(0.0));
    }

    pub fn push_row(&mut self, row: &[f64]) {
        self.resize(self.rows + 1, self.cols);
        self.row_mut(self.rows - 1).copy_from_slice(row);
    }

    /// Puts `count` columns of zeros before column `at`.
    pub fn insert_cols(&mut self, at: usize, count: usize) {
        let old = self.cols;
        self.resize(self.rows, old + count);
        for i in 0..self.rows {
            let row = self.row_mut(i);
            row.copy_within(at..old, at + count);
            row[at..at + count].fill(0.0);
        }
    }

    /// Puts `count` rows of zeros before row `at`.
    pub fn insert_rows(&mut self, at: usize, count: usize) {
        let (old, stride) = (self.rows, self.stride);
        self.resize(old + count, self.cols);
        let data = self.padded_mut();
        data.copy_within(at * stride..old * stride, (at + count) * stride);
        data[at * stride..(at + count) * stride].fill(0.0);
    }

    /// Becomes the transpose of a part of `other`, with zeros in the room after each row.
    pub fn transpose_from(&mut self, other: &Self, rows: Range<usize>, cols: Range<usize>) {
        // Stale padding could be subnormal, which would slow every operation on its register.
        match rows.len() % LINE {
            0 => self.reshape(cols.len(), rows.len()),
            _ => self.reset(cols.len(), rows.len()),
        }
        let stride = self.stride;
        transpose(other, rows, cols, self.padded_mut(), stride);
    }

    /// Writes the transpose of `other` over the columns from `first` on, which are the last.
    pub fn paste_transposed(&mut self, first: usize, other: &Self) {
        assert_eq!((self.rows, self.cols), (other.cols, first + other.rows));
        let stride = self.stride;
        if self.rows > 0 {
            transpose(other, 0..other.rows, 0..other.cols, &mut self.padded_mut()[first..], stride);
        }
    }

    /// Copies the lower triangle over the upper one.
    pub fn mirror(&mut self) {
        let (side, stride) = (self.rows, self.stride);
        let data = self.padded_mut();
        for top in (0..side).step_by(LINE) {
            for i in top..side {
                for j in top..i.min(top + LINE) {
                    data[j * stride + i] = data[i * stride + j];
                }
            }
        }
    }

    /// The lower triangle, row after row.
    pub fn triangle(&self) -> Vec<f64> {
        (0..self.rows).flat_map(|i| &self.row(i)[..=i]).copied().collect()
    }

    /// The lower triangular matrix with those entries, if they are finite and as many as `side` needs.
    pub fn from_triangle(side: usize, entries: &[f64]) -> Option<Self> {
        let sound = side.checked_mul(side + 1)? / 2 == entries.len() && entries.iter().all(|entry| entry.is_finite());
        sound.then(|| Self::from_fn(side, side, |i, j| if j <= i { entries[i * (i + 1) / 2 + j] } else { 0.0 }))
    }

    pub fn is_finite(&self) -> bool {
        (0..self.rows).all(|i| self.row(i).iter().fold(true, |finite, value| finite & value.is_finite()))
    }

    /// The bytes that the entries take.
    pub fn memory(&self) -> usize {
        self.rows * self.cols * size_of::<f64>()
    }
}

/// Writes a cache line of `out` at a time.
fn transpose(from: &Matrix, rows: Range<usize>, cols: Range<usize>, out: &mut [f64], stride: usize) {
    let whole = rows.len() / LINE * LINE;
    for top in (0..whole).step_by(LINE) {
        let lines: [&[f64]; LINE] = std::array::from_fn(|i| &from.row(rows.start + top + i)[cols.clone()]);
        let done = transpose_squares(lines, &mut out[top.min(cols.len() * stride)..], stride);
        for j in done..cols.len() {
            out[j * stride + top..][..LINE].copy_from_slice(&lines.map(|line| line[j]));
        }
    }
    for i in whole..rows.len() {
        from.row(rows.start + i)[cols.clone()].iter().enumerate().for_each(|(j, &value)| out[j * stride + i] = value);
    }
}

/// Transposes whole 8 × 8 squares in registers, where the processor can. Returns the number of columns done.
#[inline]
fn transpose_squares(lines: [&[f64]; LINE], out: &mut [f64], stride: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    if let pulp::Arch::V4(simd) = crate::simd::arch() {
        use std::arch::x86_64::__m512d;
        let done = lines[0].len() / LINE * LINE;
        simd.vectorize(
            #[inline(always)]
            || {
                let [low, high] = [[0u64, 8, 1, 9, 2, 10, 3, 11], [4, 12, 5, 13, 6, 14, 7, 15]].map(bytemuck::cast);
                for first in (0..done).step_by(LINE) {
                    let mut square: [__m512d; LINE] = bytemuck::Zeroable::zeroed();
                    for (register, line) in square.iter_mut().zip(lines) {
                        *register = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&line[first..first + LINE]));
                    }
                    // Three perfect shuffles of 64 entries swap the two halves of each one's six-bit place.
                    for _ in 0..3 {
                        let old = square;
                        for i in 0..LINE / 2 {
                            square[2 * i] = simd.avx512f._mm512_permutex2var_pd(old[i], low, old[i + LINE / 2]);
                            square[2 * i + 1] = simd.avx512f._mm512_permutex2var_pd(old[i], high, old[i + LINE / 2]);
                        }
                    }
                    for (j, register) in square.into_iter().enumerate() {
                        out[(first + j) * stride..][..LINE]
                            .copy_from_slice(&bytemuck::cast::<_, [f64; LINE]>(register));
                    }
                }
            },
        );
        return done;
    }
    let _ = (lines, out, stride);
    0
}

/// An odd number of cache lines, so that the entries of a column spread over the cache's sets.
fn stride_for(cols: usize) -> usize {
    let lines = cols.div_ceil(LINE);
    LINE * if lines < 8 { lines } else { lines | 1 }
}

impl Clone for Matrix {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.rows, self.cols);
        (0..self.rows).for_each(|i| copy.row_mut(i).copy_from_slice(self.row(i)));
        copy
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = f64;

    #[inline]
    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.row(i)[j]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    #[inline]
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.row_mut(i)[j]
    }
}

/// Each row carries its length, so a file cannot declare a size that it does not hold.
#[derive(Serialize, Deserialize)]
struct Stored {
    cols: u32,
    rows: Vec<Vec<f64>>,
}

impl From<Matrix> for Stored {
    fn from(matrix: Matrix) -> Self {
        Self { cols: matrix.cols as u32, rows: (0..matrix.rows).map(|i| matrix.row(i).to_vec()).collect() }
    }
}

impl TryFrom<Stored> for Matrix {
    type Error = &'static str;

    fn try_from(Stored { cols, rows }: Stored) -> Result<Self, Self::Error> {
        let sound = |row: &Vec<f64>| row.len() == cols as usize && row.iter().all(|value| value.is_finite());
        if !rows.iter().all(sound) {
            return Err("a matrix is ragged or not finite");
        }
        Ok(Self::from_fn(rows.len(), cols as usize, |i, j| rows[i][j]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rng;

    fn entries(matrix: &Matrix) -> Vec<Vec<f64>> {
        (0..matrix.rows()).map(|i| matrix.row(i).to_vec()).collect()
    }

    #[test]
    fn resizing_and_inserting_do_what_they_do_to_nested_vectors() {
        let (mut rng, mut matrix, mut plain) = (Rng::new(1, 0), Matrix::default(), Vec::<Vec<f64>>::new());
        for _ in 0..500 {
            let (rows, cols, count) = (rng.below(40), rng.below(90), rng.below(10));
            let (row, col) = (rng.below(rows + 1), rng.below(cols + 1));
            matrix.resize(rows, cols);
            matrix.insert_rows(row, count);
            matrix.insert_cols(col, count);
            plain.resize(rows, Vec::new());
            plain.splice(row..row, vec![Vec::new(); count]);
            for entries in &mut plain {
                entries.resize(cols, 0.0);
                entries.splice(col..col, vec![0.0; count]);
            }
            assert_eq!(entries(&matrix), plain);
            matrix.padded_mut().fill_with(|| rng.uniform());
            plain = entries(&matrix);
        }
    }

    #[test]
    fn a_part_transposed_and_pasted_back_is_itself() {
        for (rows, cols) in [(1, 0), (1, 1), (8, 8), (19, 27), (64, 9)] {
            let matrix = Matrix::from_fn(rows + 2, cols + 3, |i, j| (100 * i + j) as f64);
            let (mut transposed, mut back) = (Matrix::default(), Matrix::zeros(rows, cols + 1));
            transposed.transpose_from(&matrix, 2..rows + 2, 3..cols + 3);
            assert_eq!(entries(&transposed), entries(&Matrix::from_fn(cols, rows, |i, j| matrix[(j + 2, i + 3)])));
            back.paste_transposed(1, &transposed);
            let expected = Matrix::from_fn(rows, cols + 1, |i, j| if j == 0 { 0.0 } else { matrix[(i + 2, j + 2)] });
            assert_eq!(entries(&back), entries(&expected));
        }
    }

    #[test]
    fn stored_forms_that_do_not_add_up_are_refused() {
        assert_eq!(Matrix::from_triangle(2, &[1.0, 2.0, 3.0]).unwrap().triangle(), [1.0, 2.0, 3.0]);
        assert!(
            Matrix::from_triangle(3, &[1.0, 2.0, 3.0]).is_none() && Matrix::from_triangle(1, &[f64::NAN]).is_none()
        );
        assert!(Matrix::try_from(Stored { cols: u32::MAX, rows: vec![vec![1.0]] }).is_err());
    }
}
