//! Matrix products and factorisations, on one thread. Nothing here is generic, so it is compiled once.

use crate::{Matrix, View, ViewMut};
use faer::linalg::{matmul::matmul, triangular_solve};
use faer::{Accum, Par, Side};

/// A slice as a matrix of one row.
#[inline]
pub fn as_row(values: &[f64]) -> View<'_> {
    View::from_row_major_slice(values, 1, values.len())
}

#[inline]
pub fn as_row_mut(values: &mut [f64]) -> ViewMut<'_> {
    let len = values.len();
    ViewMut::from_row_major_slice_mut(values, 1, len)
}

/// `left · right`, as a new matrix.
pub fn product(left: View<'_>, right: View<'_>) -> Matrix {
    let mut out = Matrix::zeros(left.nrows(), right.ncols());
    multiply(out.view_mut(), left, right);
    out
}

/// `out = left · right`.
pub fn multiply(out: ViewMut<'_>, left: View<'_>, right: View<'_>) {
    matmul(out.transpose_mut(), Accum::Replace, right.transpose(), left.transpose(), 1.0, Par::Seq);
}

/// `out += scale · left · right`.
pub fn add_product(out: ViewMut<'_>, scale: f64, left: View<'_>, right: View<'_>) {
    matmul(out.transpose_mut(), Accum::Add, right.transpose(), left.transpose(), scale, Par::Seq);
}

/// `columns = lower⁻¹ · columns`.
pub fn solve_lower(lower: View<'_>, columns: ViewMut<'_>) {
    triangular_solve::solve_lower_triangular_in_place(lower, columns, Par::Seq);
}

/// `columns = lower'⁻¹ · columns`.
pub fn solve_lower_transposed(lower: View<'_>, columns: ViewMut<'_>) {
    triangular_solve::solve_upper_triangular_in_place(lower.transpose(), columns, Par::Seq);
}

/// The lower Cholesky factor of a matrix given by its lower triangle; `None` unless it is positive definite.
pub fn cholesky(matrix: &Matrix) -> Option<Matrix> {
    use faer::dyn_stack::{MemBuffer, MemStack};
    use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
    let side = matrix.rows();
    let mut upper = Matrix::copy_of(matrix.view().transpose());
    let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(side, Par::Seq, Default::default()));
    let (lower, stack) = (upper.view_mut().transpose_mut(), MemStack::new(&mut scratch));
    cholesky_in_place(lower, Default::default(), Par::Seq, stack, Default::default()).ok()?;
    Some(Matrix::from_fn(side, side, |i, j| if j <= i { upper[(j, i)] } else { 0.0 }))
}

/// The inverse of a matrix given by its lower triangle; `None` unless it is positive definite.
pub fn inverse(matrix: &Matrix) -> Option<Matrix> {
    let side = matrix.rows();
    let mut half = Matrix::diagonal(side, 1.0);
    solve_lower(cholesky(matrix)?.view(), half.view_mut());
    let mut inverse = product(half.view().transpose(), half.view());
    inverse.mirror();
    inverse.is_finite().then_some(inverse)
}

/// The eigenvalues, largest first, of a matrix given by its lower triangle, and an eigenvector in each row.
pub fn eigen(matrix: &Matrix) -> Option<(Vec<f64>, Matrix)> {
    let side = matrix.rows();
    // Entries near 1 keep the squares inside the decomposition from overflowing.
    let largest = (0..side).map(|i| matrix[(i, i)].abs()).fold(f64::MIN_POSITIVE, f64::max);
    let scaled = Matrix::from_fn(side, side, |i, j| if j <= i { matrix[(i, j)] / largest } else { 0.0 });
    let found = scaled.is_finite().then(|| scaled.view().self_adjoint_eigen(Side::Lower).ok())??;
    let values = (0..side).rev().map(|i| found.S()[i] * largest).collect();
    let vectors = Matrix::from_fn(side, side, |i, j| found.U()[(j, side - 1 - i)]);
    vectors.is_finite().then_some((values, vectors))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rng;
    use crate::vector::tests::assert_close;

    #[test]
    fn factorisations_multiply_back() {
        let mut rng = Rng::new(1, 0);
        for side in [1, 2, 9, 70] {
            let root = Matrix::from_fn(side, 3 * side, |_, _| rng.normal());
            let matrix = product(root.view(), root.view().transpose());
            let (lower, (values, vectors)) = (cholesky(&matrix).unwrap(), eigen(&matrix).unwrap());
            let scaled = Matrix::from_fn(side, side, |i, j| values[i] * vectors[(i, j)]);
            assert!(values.is_sorted_by(|a, b| a >= b));
            for (found, expected) in [
                (product(lower.view(), lower.view().transpose()), &matrix),
                (product(vectors.view().transpose(), scaled.view()), &matrix),
                (product(inverse(&matrix).unwrap().view(), matrix.view()), &Matrix::diagonal(side, 1.0)),
            ] {
                (0..side).for_each(|i| assert_close(found.row(i), expected.row(i), "faer"));
            }
        }
        assert!(cholesky(&Matrix::diagonal(3, -1.0)).is_none());
    }
}
