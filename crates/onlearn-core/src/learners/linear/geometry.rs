//! How each form of covariance measures a direction and moves along it.
//!
//! A move that floating point cannot hold is dropped whole, so the weights and `Σ` stay finite on any stream.

use super::form::Form;
use super::model::{Model, WIDEST_SPREAD};
use crate::Row;
use onlearn_math::dot;

/// The longest move. Sums of 2⁶⁴ of them are finite.
pub const LONGEST_MOVE: f64 = 1e200;
/// One update leaves at least this share of a matrix's variance along `z`. What is left is a difference, so a smaller
/// share would be rounding error, and a feature near 1e9 would never learn again after its first row.
const LEAST_KEPT: f64 = 1e-12;

/// The direction `z`: `sign x` in one output, and `−x` in its rival if it has one.
#[derive(Clone, Copy, Debug)]
pub struct Direction {
    pub output: usize,
    pub sign: f64,
    pub rival: Option<usize>,
}

impl Direction {
    pub fn along(output: usize, sign: f64) -> Self {
        Self { output, sign, rival: None }
    }

    /// Calls `visit` with each output that `z` touches, and the sign of `x` there.
    #[inline]
    fn each(self, mut visit: impl FnMut(usize, f64)) {
        visit(self.output, self.sign);
        if let Some(rival) = self.rival {
            visit(rival, -1.0);
        }
    }
}

/// `v = z'Σz`, and a bound on `‖Σz‖²`. Both are NaN where rounding has left nothing of them.
#[derive(Clone, Copy, Debug)]
pub struct Measure {
    pub variance: f64,
    squared_reach: f64,
}

impl Measure {
    /// Whether `alpha Σz` is a move that may be made.
    #[inline]
    pub fn allows(&self, alpha: f64) -> bool {
        alpha.abs() * self.squared_reach.sqrt() <= LONGEST_MOVE
    }
}

impl Model {
    /// Measures `z`, whose squared norm is `norm`. A matrix keeps `Σz` for the move that follows.
    #[inline]
    pub fn measure(&mut self, row: Row<'_>, z: Direction, norm: f64) -> Measure {
        let (variance, squared_reach) = match self.form {
            Form::Identity => (norm, norm),
            Form::Diagonal => {
                let mut variance = 0.0;
                z.each(|output, _| variance += self.table.variance(output, row));
                (variance, variance * self.policy.prior)
            }
            Form::Full | Form::Shared => self.multiply(row, z).unwrap_or_else(|| self.repair(row, z, norm)),
        };
        Measure { variance: self.spread * variance, squared_reach: self.spread * self.spread * squared_reach }
    }

    /// `z'Σz` and `‖Σz‖²` in stored units, unless they show that `Σ` is no longer positive definite.
    #[inline]
    fn multiply(&mut self, row: Row<'_>, z: Direction) -> Option<(f64, f64)> {
        let variance = match z.rival {
            Some(rival) if self.form == Form::Full => {
                let outputs = self.table.outputs();
                self.indices.clear();
                self.values.clear();
                for (feature, x) in row.entries() {
                    self.indices.extend([z.output, rival].map(|output| (feature * outputs + output) as u32));
                    self.values.extend([x, -x]);
                }
                self.matrix.multiply_sparse(&self.indices, &self.values)
            }
            _ => self.matrix.multiply_sparse(row.indices, row.values),
        };
        let s = self.matrix.product();
        let (squared_reach, trace_bound) = (dot(s, s), self.policy.prior * s.len() as f64);
        (variance > 0.0 && squared_reach <= 2.0 * trace_bound * variance).then_some((variance, squared_reach))
    }

    /// Large features that are nearly collinear cancel a variance down to the rounding error, which may be negative.
    /// Lifting the diagonal by that error lets learning go on.
    #[cold]
    fn repair(&mut self, row: Row<'_>, z: Direction, norm: f64) -> (f64, f64) {
        if !(1e-280..1e305).contains(&(norm * self.policy.prior)) {
            return (f64::NAN, f64::NAN);
        }
        self.matrix.scale_and_shift(1.0, 4.0 * f64::EPSILON * self.policy.prior);
        self.multiply(row, z).unwrap_or((f64::NAN, f64::NAN))
    }

    /// `w += alpha Σz`, then `Σ⁻¹ += kappa z z'`, for the direction that was measured last.
    #[inline]
    pub fn step(&mut self, row: Row<'_>, z: Direction, measure: Measure, alpha: f64, kappa: f64) {
        let (alpha, stored_kappa) = (alpha * self.spread, kappa * self.spread);
        match self.form {
            Form::Identity => z.each(|output, sign| self.table.add_row(output, sign * alpha, row)),
            Form::Diagonal => {
                z.each(|output, sign| self.table.add_diagonal::<false>(output, sign * alpha, stored_kappa, row));
            }
            Form::Shared if self.table.outputs() > 1 => {
                z.each(|output, sign| self.table.add_outer(output, &[sign * alpha], self.matrix.product()));
            }
            Form::Full | Form::Shared => self.table.add_all(z.sign * alpha, self.matrix.product()),
        }
        self.shrink_matrix(measure, kappa);
    }

    /// Under a shared matrix, adds `alphas[output] Σx` to each output, then `Σ⁻¹ += kappa x x'`.
    /// Returns whether the move could be made.
    pub fn step_all(&mut self, alphas: impl Iterator<Item = f64>, measure: Measure, kappa: f64) -> bool {
        self.values.clear();
        self.values.extend(alphas);
        if !measure.allows(self.values.iter().map(|alpha| alpha.abs()).sum()) {
            return false;
        }
        self.values.iter_mut().for_each(|alpha| *alpha *= self.spread);
        self.table.add_outer(0, &self.values, self.matrix.product());
        self.shrink_matrix(measure, kappa);
        true
    }

    /// For weights `w = Σθ`: `θ += z` and `Σ⁻¹ += kappa z z'`. Working out what that does to `w` spares keeping `θ`,
    /// and a product with `Σ` on every row. Returns whether the move could be made.
    pub fn step_sum(&mut self, row: Row<'_>, z: Direction, measure: Measure, kappa: f64, scores: &[f64]) -> bool {
        let shrink = 1.0 / (1.0 + kappa * measure.variance);
        match (self.form, z.rival) {
            (Form::Diagonal, _) if measure.allows(1.0) => {
                z.each(|output, sign| self.table.add_diagonal::<true>(output, sign, kappa, row));
                true
            }
            (Form::Diagonal, _) => false,
            (Form::Shared, Some(rival)) => {
                let sign = |output| f64::from(i8::from(output == z.output) - i8::from(output == rival));
                let alphas = scores.iter().enumerate().map(|(output, score)| (sign(output) - kappa * score) * shrink);
                self.step_all(alphas, measure, kappa)
            }
            _ => {
                let margin = z.sign * scores[z.output] - z.rival.map_or(0.0, |rival| scores[rival]);
                let alpha = (1.0 - kappa * margin) * shrink;
                measure.allows(alpha).then(|| self.step(row, z, measure, alpha, kappa)).is_some()
            }
        }
    }

    #[inline]
    fn shrink_matrix(&mut self, measure: Measure, kappa: f64) {
        if self.form.has_matrix() && kappa > 0.0 {
            let beta = self.spread / (kappa.recip().max(LEAST_KEPT * measure.variance) + measure.variance);
            if beta.is_finite() {
                self.matrix.downdate(beta);
            }
        }
    }

    /// `Σ *= factor`, for a factor of at least 1.
    #[inline]
    pub fn inflate(&mut self, factor: f64) {
        self.spread = (self.spread * factor).min(WIDEST_SPREAD);
    }
}
