//! Products, triangular solves and inverses of any views. Wide operands are copied for the tiled kernels.

use crate::simd::{arch, dispatch};
use crate::tiled::{Part, add_tiles, factorise, substitute};
use crate::vector::{axpy_with, dot_with};
use crate::{Matrix, View, ViewMut};

/// With fewer rows or columns than this, most of a tile would be idle.
const THIN: usize = 4;

/// `left · right`, as a new matrix.
pub fn product(left: View<'_>, right: View<'_>) -> Matrix {
    let mut out = Matrix::zeros(left.rows(), right.cols());
    add_tiles(&mut out, Part::All, 1.0, left, &Matrix::copy_of(right));
    out
}

/// `out += scale · left · right`.
pub fn add_product(mut out: ViewMut<'_>, scale: f64, left: View<'_>, right: View<'_>) {
    assert_eq!((out.rows(), out.cols(), left.cols()), (left.rows(), right.cols(), right.rows()));
    if left.cols() == 0 || out.rows() == 0 || out.cols() == 0 {
        return;
    }
    let columns = right.transpose();
    if left.has_whole_rows() && columns.has_whole_rows() && out.rows().min(out.cols()) < THIN {
        dispatch!(arch(), |simd| for i in 0..out.rows() {
            for j in 0..out.cols() {
                out[(i, j)] += scale * dot_with(simd, left.row(i), columns.row(j));
            }
        });
    } else if out.rows() < THIN && right.has_whole_rows() && out.col_stride == 1 {
        dispatch!(arch(), |simd| for i in 0..left.rows() {
            let sum = &mut out.data[i * out.row_stride..][..right.cols()];
            for k in 0..left.cols() {
                axpy_with(simd, scale * left[(i, k)], right.row(k), sum);
            }
        });
    } else {
        let product = product(left, right);
        for i in 0..out.rows() {
            product.row(i).iter().enumerate().for_each(|(j, entry)| out[(i, j)] += scale * entry);
        }
    }
}

/// `columns = lower⁻¹ · columns`.
pub fn solve_lower(lower: View<'_>, columns: ViewMut<'_>) {
    if columns.cols() >= THIN {
        return in_a_block(columns, |i| i, |block| substitute(lower, block));
    }
    one_by_one(columns, |x| {
        dispatch!(arch(), |simd| for i in 0..x.len() {
            x[i] = (x[i] - dot_with(simd, &lower.row(i)[..i], &x[..i])) / lower[(i, i)];
        })
    });
}

/// `columns = lower'⁻¹ · columns`.
pub fn solve_lower_transposed(lower: View<'_>, columns: ViewMut<'_>) {
    let side = lower.rows();
    if columns.cols() >= THIN {
        // Counted from its last row and column, an upper triangle is a lower one.
        let mut reversed = Matrix::zeros(side, side);
        for i in 0..side {
            let entries = lower.row(side - 1 - i)[..side - i].iter().rev();
            reversed.row_mut(i)[i..].iter_mut().zip(entries).for_each(|(to, &from)| *to = from);
        }
        return in_a_block(columns, |i| side - 1 - i, |block| substitute(reversed.view().transpose(), block));
    }
    one_by_one(columns, |x| {
        dispatch!(arch(), |simd| for i in (0..side).rev() {
            x[i] /= lower[(i, i)];
            axpy_with(simd, -x[i], &lower.row(i)[..i], &mut x[..i]);
        })
    });
}

/// Works on a copy whose row `i` is row `source(i)` of `columns`.
fn in_a_block(mut columns: ViewMut<'_>, source: impl Fn(usize) -> usize, work: impl FnOnce(&mut Matrix)) {
    let mut block = Matrix::from_fn(columns.rows(), columns.cols(), |i, j| columns[(source(i), j)]);
    work(&mut block);
    for i in 0..block.rows() {
        block.row(i).iter().enumerate().for_each(|(j, &entry)| columns[(source(i), j)] = entry);
    }
}

fn one_by_one(mut columns: ViewMut<'_>, work: impl Fn(&mut [f64])) {
    for j in 0..columns.cols() {
        let mut column: Vec<f64> = (0..columns.rows()).map(|i| columns[(i, j)]).collect();
        work(&mut column);
        column.iter().enumerate().for_each(|(i, &entry)| columns[(i, j)] = entry);
    }
}

/// The lower Cholesky factor of a matrix given by its lower triangle; `None` unless it is positive definite.
pub fn cholesky(matrix: &Matrix) -> Option<Matrix> {
    let (side, mut upper, mut lower) = (matrix.rows(), Matrix::default(), Matrix::default());
    upper.transpose_from(matrix, 0..side, 0..side);
    factorise(&mut upper)?;
    lower.transpose_from(&upper, 0..side, 0..side);
    Some(lower)
}

/// The inverse of a matrix given by its lower triangle; `None` unless it is positive definite.
pub fn inverse(matrix: &Matrix) -> Option<Matrix> {
    let side = matrix.rows();
    let mut half = Matrix::diagonal(side, 1.0);
    substitute(cholesky(matrix)?.view(), &mut half);
    let mut inverse = Matrix::zeros(side, side);
    add_tiles(&mut inverse, Part::Lower, 1.0, half.view().transpose(), &half);
    inverse.mirror();
    inverse.is_finite().then_some(inverse)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Rng;
    use crate::vector::tests::assert_close;

    fn assert_same(found: &Matrix, expected: &Matrix) {
        assert_eq!(found.rows(), expected.rows());
        (0..found.rows()).for_each(|i| assert_close(found.row(i), expected.row(i), "the level in use"));
    }

    #[test]
    fn products_of_every_shape_and_layout_equal_plain_loops() {
        let (mut rng, sizes) = (Rng::new(2, 0), [0, 1, 3, 19]);
        for (case, layouts) in (0..64).flat_map(|case| (0..8).map(move |layouts| (case, layouts))) {
            let (rows, depth, cols) = (sizes[case % 4], sizes[case / 4 % 4], sizes[case / 16]);
            let is_turned = |operand: usize| layouts >> operand & 1 == 1;
            let [left, right, mut out] = [(0, rows, depth), (1, depth, cols), (2, rows, cols)].map(|(at, i, j)| {
                let (i, j) = if is_turned(at) { (j, i) } else { (i, j) };
                Matrix::from_fn(i, j, |_, _| rng.normal())
            });
            fn seen(matrix: &Matrix, is_turned: bool) -> View<'_> {
                if is_turned { matrix.view().transpose() } else { matrix.view() }
            }
            let (left, right) = (seen(&left, is_turned(0)), seen(&right, is_turned(1)));
            let sum = |i, j| (0..depth).map(|k| left[(i, k)] * right[(k, j)]).sum::<f64>();
            let expected = Matrix::from_fn(rows, cols, |i, j| seen(&out, is_turned(2))[(i, j)] - 2.0 * sum(i, j));
            add_product(if is_turned(2) { out.view_mut().transpose() } else { out.view_mut() }, -2.0, left, right);
            assert_same(&Matrix::copy_of(seen(&out, is_turned(2))), &expected);
        }
    }

    #[test]
    fn factors_and_solutions_multiply_back() {
        let mut rng = Rng::new(1, 0);
        for side in [0, 1, 2, 9, 70] {
            let root = Matrix::from_fn(side, 3 * side, |_, _| rng.normal());
            let matrix = product(root.view(), root.view().transpose());
            let triangle = Matrix::from_fn(side, side, |i, j| if j <= i { matrix[(i, j)] } else { f64::NAN });
            let lower = cholesky(&triangle).unwrap();
            assert_same(&product(lower.view(), lower.view().transpose()), &matrix);
            assert_same(&product(inverse(&triangle).unwrap().view(), matrix.view()), &Matrix::diagonal(side, 1.0));
            for cols in [1, 3, 11] {
                let answer = Matrix::from_fn(side, cols, |_, _| rng.normal());
                let mut found = product(matrix.view(), answer.view());
                solve_lower(lower.view(), found.view_mut());
                solve_lower_transposed(lower.view(), found.view_mut());
                assert_same(&found, &answer);
            }
        }
        assert!(cholesky(&Matrix::diagonal(3, f64::NAN)).is_none());
        assert!(cholesky(&Matrix::diagonal(3, -1.0)).is_none());
    }
}
