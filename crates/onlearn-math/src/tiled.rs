//! Products, triangular solves and Cholesky's factor, a tile of registers at a time.
//!
//! A general library copies both operands before it multiplies, which with a few dozen columns takes a third of the
//! time. Here the left operand is read in place, a number at a time, and the right one as whole registers, padding
//! included.

use crate::simd::{arch, dispatch, prefetch};
use crate::vector::{WIDEST, axpy_with, dot_with};
use crate::{Matrix, View};
use pulp::{Arch, Simd};
use std::ops::Range;

/// The rows of the output that are made together.
const STRIP: usize = WIDEST;
/// The right operand is gone through in pieces with sides of at most this, which stay in the second-level cache.
const PIECE: usize = 512;
/// How many steps ahead the left operand is fetched.
const LOOK_AHEAD: usize = 16;

/// The entries of a product that are wanted. A triangle comes with all of the 8 × 8 tiles on the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    All,
    Lower,
    Upper,
}

/// `out += scale · left · right`, on a part of `out`.
pub fn add_tiles(out: &mut Matrix, part: Part, scale: f64, left: View<'_>, right: &Matrix) {
    add_tiles_at(arch(), out, part, scale, left, right);
}

/// `out = symmetric · right`. Only [`Part::Lower`] of `symmetric` is read.
pub fn multiply_symmetric(out: &mut Matrix, symmetric: &Matrix, right: &Matrix) {
    multiply_symmetric_at(arch(), out, symmetric, right);
}

/// `block = lower⁻¹ · block`.
pub fn substitute(lower: View<'_>, block: &mut Matrix) {
    substitute_at(arch(), lower, block);
}

fn pieces(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(size).map(move |from| from..len.min(from + size))
}

fn add_tiles_at(arch: Arch, out: &mut Matrix, part: Part, scale: f64, left: View<'_>, right: &Matrix) {
    assert_eq!((out.rows(), out.cols(), left.cols()), (left.rows(), right.cols(), right.rows()));
    let stride = out.stride();
    for (depth, cols) in
        pieces(right.rows(), PIECE).flat_map(|k| pieces(right.cols(), PIECE).map(move |j| (k.clone(), j)))
    {
        for rows in pieces(out.rows(), STRIP) {
            let from = if part == Part::Upper { cols.start.max(rows.start) } else { cols.start };
            let to = if part == Part::Lower { cols.end.min(rows.end) } else { cols.end };
            if from < to {
                let out = Lines { data: &mut out.padded_mut()[rows.start * stride + from..], stride };
                let right =
                    Lines { data: &right.padded()[depth.start * right.stride() + from..], stride: right.stride() };
                add_strip(arch, out, to - from, scale, left.part(rows, depth.clone()), right);
            }
        }
    }
}

fn multiply_symmetric_at(arch: Arch, out: &mut Matrix, symmetric: &Matrix, right: &Matrix) {
    assert_eq!((symmetric.rows(), symmetric.cols()), (right.rows(), right.rows()));
    out.reset(right.rows(), right.cols());
    if right.cols() == 1 {
        let x: Vec<f64> = (0..right.rows()).map(|i| right[(i, 0)]).collect();
        let product = dispatch!(arch, |simd| multiply_vector(simd, symmetric, &x));
        return product.iter().enumerate().for_each(|(i, &entry)| out[(i, 0)] = entry);
    }
    let (whole, stride) = (symmetric.view(), out.stride());
    for piece in pieces(right.rows(), PIECE) {
        for rows in pieces(right.rows(), STRIP) {
            let diagonal = rows.start.clamp(piece.start, piece.end);
            for (left, depth) in [(whole, piece.start..diagonal), (whole.transpose(), diagonal..piece.end)] {
                let out = Lines { data: &mut out.padded_mut()[rows.start * stride..], stride };
                let lines = Lines { data: &right.padded()[depth.start * right.stride()..], stride: right.stride() };
                add_strip(arch, out, right.cols(), 1.0, left.part(rows.clone(), depth), lines);
            }
        }
    }
}

/// A tile would leave most of each register idle. Here each stored entry serves its row and its column.
#[inline(always)]
fn multiply_vector<S: Simd>(simd: S, symmetric: &Matrix, x: &[f64]) -> Vec<f64> {
    let mut product = vec![0.0; x.len()];
    for i in 0..x.len() {
        let (row, left, end) = (symmetric.row(i), i - i % STRIP, x.len().min((i + 1).next_multiple_of(STRIP)));
        product[i] += dot_with(simd, &row[..end], &x[..end]);
        axpy_with(simd, x[i], &row[..left], &mut product[..left]);
    }
    product
}

fn substitute_at(arch: Arch, lower: View<'_>, block: &mut Matrix) {
    assert_eq!((lower.rows(), lower.cols()), (block.rows(), block.rows()));
    let (cols, stride) = (block.cols().next_multiple_of(WIDEST), block.stride());
    for piece in pieces(block.rows(), PIECE) {
        for rows in pieces(block.rows(), STRIP).skip(piece.start / STRIP) {
            let (solved, rest) = block.padded_mut().split_at_mut(rows.start * stride);
            let left = lower.part(rows.clone(), piece.start..piece.end.min(rows.start));
            let right = Lines { data: &solved[piece.start * stride..], stride };
            add_strip(arch, Lines { data: &mut *rest, stride }, cols, -1.0, left, right);
            if rows.start < piece.end {
                let triangle = lower.part(rows.clone(), rows);
                dispatch!(arch, |simd| finish_strip(simd, triangle, rest, cols, stride));
            }
        }
    }
}

/// Turns the upper triangle into the `U` for which it is `U'U`, with zeros below. `None` unless it is positive definite.
pub(crate) fn factorise(matrix: &mut Matrix) -> Option<()> {
    let (side, stride) = (matrix.rows(), matrix.stride());
    (0..side).for_each(|i| matrix.row_mut(i)[..i].fill(0.0));
    for rows in pieces(side, STRIP) {
        let (top, (done, rest)) = (rows.start, matrix.padded_mut().split_at_mut(rows.start * stride));
        let left = View::of_rows(&*done, top, side, stride).part(0..top, rows.clone()).transpose();
        let right = Lines { data: done.get(top..).unwrap_or_default(), stride };
        add_strip(arch(), Lines { data: &mut rest[top..], stride }, side - top, -1.0, left, right);
        for i in rows {
            let (above, row) = rest[..(i + 1 - top) * stride].split_at_mut((i - top) * stride);
            above.chunks_exact(stride).for_each(|above| crate::axpy(-above[i], &above[i..side], &mut row[i..side]));
            let pivot = Some(row[i]).filter(|pivot| pivot.is_finite() && *pivot > 0.0)?.sqrt();
            row[top..i].fill(0.0);
            crate::scale(pivot.recip(), &mut row[i..side]);
        }
    }
    Some(())
}

/// Solves for a strip's own triangle, a register of each row at a time.
#[inline(always)]
fn finish_strip<S: Simd>(simd: S, triangle: View<'_>, strip: &mut [f64], cols: usize, stride: usize) {
    let (rows, mut factors) = (triangle.rows(), [[0.0; STRIP]; STRIP]);
    for (i, factors) in factors.iter_mut().enumerate().take(rows) {
        (0..i).for_each(|j| factors[j] = -triangle[(i, j)]);
        factors[i] = 1.0 / triangle[(i, i)];
    }
    let (registers, _) = S::as_mut_simd_f64s(strip);
    for column in 0..cols / S::F64_LANES {
        let mut solved = [simd.splat_f64s(0.0); STRIP];
        for i in 0..STRIP {
            if i < rows {
                let cell = &mut registers[i * (stride / S::F64_LANES) + column];
                let mut sum = *cell;
                for j in 0..STRIP {
                    if j < i {
                        sum = simd.mul_add_e_f64s(simd.splat_f64s(factors[i][j]), solved[j], sum);
                    }
                }
                solved[i] = simd.mul_f64s(simd.splat_f64s(factors[i][i]), sum);
                *cell = solved[i];
            }
        }
    }
}

/// Rows that begin `stride` apart.
#[derive(Clone, Copy)]
struct Lines<T> {
    data: T,
    stride: usize,
}

/// `out += scale · left · right` for at most [`STRIP`] rows, over `cols` columns rounded up to whole cache lines.
fn add_strip(arch: Arch, mut out: Lines<&mut [f64]>, cols: usize, scale: f64, left: View<'_>, right: Lines<&[f64]>) {
    if left.rows() > 0 && left.cols() > 0 {
        dispatch!(arch, |simd| add_strip_with(simd, &mut out, cols.next_multiple_of(WIDEST), scale, left, right));
    }
}

#[inline(always)]
fn add_strip_with<S: Simd>(
    simd: S,
    out: &mut Lines<&mut [f64]>,
    cols: usize,
    scale: f64,
    left: View<'_>,
    right: Lines<&[f64]>,
) {
    // A tile's sums fill three quarters of the registers.
    let height = if S::REGISTER_COUNT >= 32 { 8 } else { 4 };
    let mut from = 0;
    while from < cols {
        // Two tiles of two registers are quicker than one of three and one of one.
        let width = match (cols - from) / S::F64_LANES {
            1 => 1,
            2 | 4 => 2,
            _ => 3,
        };
        let mut top = 0;
        while top < left.rows() {
            let out = Lines { data: &mut out.data[top * out.stride + from..], stride: out.stride };
            let left = left.part(top..left.rows().min(top + height), 0..left.cols());
            let right = Lines { data: &right.data[from..], stride: right.stride };
            match (height, width) {
                (8, 1) => add_tile::<S, 8, 1>(simd, out, scale, left, right),
                (8, 2) => add_tile::<S, 8, 2>(simd, out, scale, left, right),
                (8, _) => add_tile::<S, 8, 3>(simd, out, scale, left, right),
                (_, 1) => add_tile::<S, 4, 1>(simd, out, scale, left, right),
                (_, 2) => add_tile::<S, 4, 2>(simd, out, scale, left, right),
                (_, _) => add_tile::<S, 4, 3>(simd, out, scale, left, right),
            }
            top += height;
        }
        from += width * S::F64_LANES;
    }
}

/// `out += scale · left · right` on at most `ROWS` rows and exactly `WIDTH` registers.
#[inline(always)]
fn add_tile<S: Simd, const ROWS: usize, const WIDTH: usize>(
    simd: S,
    out: Lines<&mut [f64]>,
    scale: f64,
    left: View<'_>,
    right: Lines<&[f64]>,
) {
    let (rows, depth) = (left.rows(), left.cols());
    assert!(rows > 0 && depth > 0 && (depth - 1) * right.stride + WIDTH * S::F64_LANES <= right.data.len());
    assert!((rows - 1) * left.row_stride + (depth - 1) * left.col_stride < left.data.len());
    // A short tile repeats its last row, and throws the repeats away.
    let mut starts = [left.data.as_ptr(); ROWS];
    for (row, start) in starts.iter_mut().enumerate() {
        *start = start.wrapping_add(row.min(rows - 1) * left.row_stride);
    }
    for row in 0..rows {
        for at in (0..WIDTH * S::F64_LANES).step_by(WIDEST) {
            prefetch(out.data.as_ptr().wrapping_add(row * out.stride + at));
        }
    }
    // The processor foresees reads along a row, but not reads down a column.
    let ahead = if left.col_stride == 1 { 0 } else { LOOK_AHEAD * left.col_stride };
    let mut sums = [[simd.splat_f64s(0.0); WIDTH]; ROWS];
    for k in 0..depth {
        // SAFETY: the first assertion keeps these `WIDTH` registers inside `right.data`, and any bits are valid ones.
        let line = unsafe { right.data.as_ptr().add(k * right.stride).cast::<[S::f64s; WIDTH]>().read_unaligned() };
        // The large operand outgrows the second-level cache. Fetching it early saves about a tenth of the time.
        prefetch(starts[0].wrapping_add(k * left.col_stride + ahead));
        for row in 0..ROWS {
            // SAFETY: `starts[row]` begins a row of `left`, and the second assertion keeps all its columns in bounds.
            let factor = simd.splat_f64s(unsafe { *starts[row].add(k * left.col_stride) });
            for at in 0..WIDTH {
                sums[row][at] = simd.mul_add_e_f64s(factor, line[at], sums[row][at]);
            }
        }
    }
    for (row, sums) in sums.iter().enumerate() {
        if row < rows {
            let (line, _) = S::as_mut_simd_f64s(&mut out.data[row * out.stride..][..WIDTH * S::F64_LANES]);
            for at in 0..WIDTH {
                line[at] = simd.mul_add_e_f64s(simd.splat_f64s(scale), sums[at], line[at]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vector::tests::assert_close;
    use crate::{Rng, simd::levels};

    const SHAPES: [(usize, usize); 9] =
        [(0, 3), (21, 1), (1, 1), (5, 0), (7, 9), (16, 64), (29, 33), (70, 45), (PIECE + 11, 3)];

    fn random(rng: &mut Rng, rows: usize, cols: usize) -> Matrix {
        let mut matrix = Matrix::zeros(rows, cols);
        matrix.padded_mut().fill(f64::NAN);
        (0..rows).for_each(|i| matrix.row_mut(i).fill_with(|| rng.normal()));
        matrix
    }

    fn plain(left: View<'_>, right: &Matrix) -> Matrix {
        let entry = |i, j| (0..right.rows()).map(|k| left[(i, k)] * right[(k, j)]).sum();
        Matrix::from_fn(left.rows(), right.cols(), entry)
    }

    fn assert_same(found: &Matrix, expected: &Matrix, level: &str) {
        assert_eq!(found.rows(), expected.rows());
        (0..found.rows()).for_each(|i| assert_close(found.row(i), expected.row(i), level));
    }

    #[test]
    fn each_part_of_a_product_equals_plain_loops_at_every_level() {
        let mut rng = Rng::new(1, 0);
        for (side, depth) in SHAPES.into_iter().chain([(9, PIECE + 5)]) {
            let (left, right) = (random(&mut rng, depth, side), random(&mut rng, depth, side));
            let product = plain(left.view().transpose(), &right);
            for ((level, arch), part) in
                levels().into_iter().flat_map(|at| [Part::All, Part::Lower, Part::Upper].map(|part| (at, part)))
            {
                let mut out = Matrix::from_fn(side, side, |_, _| 1.0);
                add_tiles_at(arch, &mut out, part, -2.0, left.view().transpose(), &right);
                let expected = Matrix::from_fn(side, side, |i, j| match (part, (i / STRIP).cmp(&(j / STRIP)) as i8) {
                    (Part::Lower, -1) | (Part::Upper, 1) => 1.0,
                    _ => 1.0 - 2.0 * product[(i, j)],
                });
                assert_same(&out, &expected, level);
            }
        }
    }

    #[test]
    fn a_symmetric_product_reads_only_the_lower_tiles_at_every_level() {
        let mut rng = Rng::new(2, 0);
        for (side, cols) in SHAPES {
            let (mut whole, right) = (random(&mut rng, side, side), random(&mut rng, side, cols));
            whole.mirror();
            let lower =
                Matrix::from_fn(side, side, |i, j| if j / STRIP > i / STRIP { f64::NAN } else { whole[(i, j)] });
            for (level, arch) in levels() {
                let mut out = Matrix::default();
                multiply_symmetric_at(arch, &mut out, &lower, &right);
                assert_same(&out, &plain(whole.view(), &right), level);
            }
        }
    }

    #[test]
    fn substitution_undoes_a_product_at_every_level() {
        let mut rng = Rng::new(3, 0);
        for (side, cols) in SHAPES {
            let entry = |i, j| if i == j { 2.0 } else { f64::from(u8::from(j < i)) * rng.normal() / side as f64 };
            let (lower, answer) = (Matrix::from_fn(side, side, entry), random(&mut rng, side, cols));
            for (level, arch) in levels() {
                let mut block = plain(lower.view(), &answer);
                substitute_at(arch, lower.view(), &mut block);
                assert_same(&block, &answer, level);
            }
        }
    }
}
