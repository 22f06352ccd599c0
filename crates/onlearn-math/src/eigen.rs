//! The eigenvectors of a symmetric matrix: Householder reflections make it tridiagonal, and shifted QR steps diagonal.

use crate::simd::vectorised;
use crate::{Matrix, axpy, dot};

/// Two steps for each eigenvalue are usual.
const MOST_STEPS_A_VALUE: usize = 30;

/// The eigenvalues, largest first, of a matrix given by its lower triangle, and an eigenvector in each row.
pub fn eigen(matrix: &Matrix) -> Option<(Vec<f64>, Matrix)> {
    let side = matrix.rows();
    // Entries near 1 keep the squares below from overflowing.
    let largest = matrix.triangle().iter().fold(f64::MIN_POSITIVE, |most, entry| most.max(entry.abs()));
    let scaled = Matrix::from_fn(side, side, |i, j| matrix[(i.max(j), i.min(j))] / largest);
    let mut form = scaled.is_finite().then(|| Tridiagonal::of(scaled))?;
    form.diagonalise()?;
    let mut order: Vec<usize> = (0..side).collect();
    order.sort_unstable_by(|&a, &b| form.diagonal[b].total_cmp(&form.diagonal[a]).then(a.cmp(&b)));
    let vectors = Matrix::from_fn(side, side, |i, j| form.basis[(order[i], j)]);
    vectors.is_finite().then(|| (order.iter().map(|&at| form.diagonal[at] * largest).collect(), vectors))
}

/// The matrix is `basis' T basis`.
struct Tridiagonal {
    diagonal: Vec<f64>,
    /// Entry `i` couples `i` with `i + 1`.
    couplings: Vec<f64>,
    basis: Matrix,
}

impl Tridiagonal {
    fn of(mut matrix: Matrix) -> Self {
        let side = matrix.rows();
        let mut couplings = vec![0.0; side];
        // Row `k` keeps, right of its diagonal, the `v` of the reflection `I − vv'` that cleared it.
        for (k, coupling) in couplings.iter_mut().enumerate().take(side.saturating_sub(1)) {
            let v = &mut matrix.row_mut(k)[k + 1..];
            let norm = dot(v, v).sqrt().copysign(v[0]);
            if norm.abs() < 1e-100 {
                v.fill(0.0);
                continue;
            }
            *coupling = -norm;
            v[0] += norm;
            crate::scale((norm * v[0]).sqrt().recip(), v);
            let v = v.to_vec();
            let mut w: Vec<f64> = (k + 1..side).map(|i| dot(&matrix.row(i)[k + 1..], &v)).collect();
            axpy(-0.5 * dot(&w, &v), &v, &mut w);
            for (at, i) in (k + 1..side).enumerate() {
                let row = &mut matrix.row_mut(i)[k + 1..];
                axpy(-v[at], &w, row);
                axpy(-w[at], &v, row);
            }
        }
        let mut basis = Matrix::diagonal(side, 1.0);
        for k in (0..side.saturating_sub(1)).rev() {
            let v = &matrix.row(k)[k + 1..];
            for i in k + 1..side {
                let row = &mut basis.row_mut(i)[k + 1..];
                axpy(-dot(row, v), v, row);
            }
        }
        Self { diagonal: (0..side).map(|i| matrix[(i, i)]).collect(), couplings, basis }
    }

    fn diagonalise(&mut self) -> Option<()> {
        let size = self.diagonal.iter().chain(&self.couplings).fold(0.0, |most, entry| entry.abs().max(most));
        let (mut end, mut steps_left) = (self.diagonal.len(), MOST_STEPS_A_VALUE * self.diagonal.len());
        while end > 1 {
            let coupled = self.couplings[..end - 1].iter().rev().take_while(|entry| entry.abs() > f64::EPSILON * size);
            match coupled.count() {
                0 => end -= 1,
                count => {
                    steps_left = steps_left.checked_sub(1)?;
                    self.step(end - 1 - count, end - 1);
                }
            }
        }
        Some(())
    }

    /// One implicit QR step with Wilkinson's shift. Each rotation moves the bulge that the one before made a row down.
    fn step(&mut self, first: usize, last: usize) {
        let Self { diagonal, couplings, basis } = self;
        let length = |x: f64, y: f64| (x * x + y * y).sqrt();
        let (gap, coupling) = (0.5 * (diagonal[last - 1] - diagonal[last]), couplings[last - 1]);
        let shift = diagonal[last] - coupling * coupling / (gap + length(gap, coupling).copysign(gap));
        let (mut kept, mut bulge) = (diagonal[first] - shift, couplings[first]);
        for k in first..last {
            let radius = length(kept, bulge);
            let (cos, sin) = if radius > 0.0 { (kept / radius, bulge / radius) } else { (1.0, 0.0) };
            if k > first {
                couplings[k - 1] = radius;
            }
            let (difference, coupling) = (diagonal[k + 1] - diagonal[k], couplings[k]);
            let moved = sin * (sin * difference + 2.0 * cos * coupling);
            diagonal[k] += moved;
            diagonal[k + 1] -= moved;
            couplings[k] = cos * sin * difference + (cos * cos - sin * sin) * coupling;
            (kept, bulge) = (couplings[k], sin * couplings[k + 1]);
            if k + 1 < last {
                couplings[k + 1] *= cos;
            }
            let stride = basis.stride();
            let (upper, lower) = basis.padded_mut()[k * stride..][..2 * stride].split_at_mut(stride);
            vectorised(
                #[inline(always)]
                || upper.iter_mut().zip(lower).for_each(|(a, b)| (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a)),
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vector::tests::assert_close;
    use crate::{Rng, product};

    #[test]
    fn the_vectors_are_orthonormal_and_multiply_back() {
        let mut rng = Rng::new(1, 0);
        for side in [0, 1, 2, 3, 9, 70] {
            let mut gram = |rank| {
                let root = Matrix::from_fn(side, rank, |_, _| rng.normal());
                product(root.view(), root.view().transpose())
            };
            let patterns: [fn(usize, usize) -> f64; 4] = [
                |i, j| f64::from(i == j),
                |i, j| f64::from(i.abs_diff(j) == 1),
                |i, j| (-((i.abs_diff(j) as f64) / 9.0).powi(2)).exp(),
                |i, j| 0.001f64.powi((i + j) as i32),
            ];
            let patterned = patterns.map(|entry| Matrix::from_fn(side, side, entry));
            for matrix in [gram(0), gram(2), gram(3 * side)].into_iter().chain(patterned) {
                let (values, vectors) = eigen(&matrix).unwrap();
                assert!(values.is_sorted_by(|a, b| a >= b));
                let scaled = Matrix::from_fn(side, side, |i, j| values[i] * vectors[(i, j)]);
                for (right, expected) in [(&scaled, &matrix), (&vectors, &Matrix::diagonal(side, 1.0))] {
                    let found = product(vectors.view().transpose(), right.view());
                    (0..side).for_each(|i| assert_close(found.row(i), expected.row(i), "the level in use"));
                }
            }
        }
        assert!(eigen(&Matrix::diagonal(3, f64::INFINITY)).is_none());
    }
}
