//! A borrowed part of a matrix, which may be transposed.

use std::ops::{Deref, Index, IndexMut, Range};

/// Entry `(i, j)` is `data[i row_stride + j col_stride]`.
#[derive(Clone, Copy, Debug)]
pub struct Strided<T> {
    pub(crate) data: T,
    rows: usize,
    cols: usize,
    pub(crate) row_stride: usize,
    pub(crate) col_stride: usize,
}

pub type View<'a> = Strided<&'a [f64]>;
pub type ViewMut<'a> = Strided<&'a mut [f64]>;

impl<T: Deref<Target = [f64]>> Strided<T> {
    /// Rows that begin `stride` apart.
    #[inline]
    pub fn of_rows(data: T, rows: usize, cols: usize, stride: usize) -> Self {
        assert!(rows == 0 || (rows - 1) * stride + cols <= data.len());
        Self { data, rows, cols, row_stride: stride, col_stride: 1 }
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
    pub fn transpose(self) -> Self {
        Self { rows: self.cols, cols: self.rows, row_stride: self.col_stride, col_stride: self.row_stride, ..self }
    }

    #[inline]
    fn position(&self, (i, j): (usize, usize)) -> usize {
        debug_assert!(i < self.rows && j < self.cols);
        i * self.row_stride + j * self.col_stride
    }
}

impl<'a> View<'a> {
    #[inline]
    pub fn part(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && cols.end <= self.cols);
        let first = rows.start * self.row_stride + cols.start * self.col_stride;
        Self { data: self.data.get(first..).unwrap_or_default(), rows: rows.len(), cols: cols.len(), ..self }
    }

    #[inline]
    pub fn first_rows(self, count: usize) -> Self {
        self.part(0..count, 0..self.cols)
    }

    /// Whether the entries of a row lie side by side.
    #[inline]
    pub(crate) fn has_whole_rows(self) -> bool {
        self.col_stride == 1
    }

    #[inline]
    pub(crate) fn row(self, i: usize) -> &'a [f64] {
        assert!(self.has_whole_rows());
        &self.data[i * self.row_stride..][..self.cols]
    }
}

impl<T: Deref<Target = [f64]>> Index<(usize, usize)> for Strided<T> {
    type Output = f64;

    #[inline]
    fn index(&self, at: (usize, usize)) -> &f64 {
        &self.data[self.position(at)]
    }
}

impl IndexMut<(usize, usize)> for ViewMut<'_> {
    #[inline]
    fn index_mut(&mut self, at: (usize, usize)) -> &mut f64 {
        &mut self.data[self.position(at)]
    }
}

/// A slice as a matrix of one row.
#[inline]
pub fn as_row(values: &[f64]) -> View<'_> {
    View::of_rows(values, 1, values.len(), values.len())
}

#[inline]
pub fn as_row_mut(values: &mut [f64]) -> ViewMut<'_> {
    let len = values.len();
    ViewMut::of_rows(values, 1, len, len)
}
