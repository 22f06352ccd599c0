//! The weights, feature by feature, so that all that a nonzero needs is in one place.

use crate::{Result, Row, state::require};
use onlearn_math::{WIDEST, axpy, combine_rows, dot, sparse_dot, sparse_quadratic};
use serde::{Deserialize, Serialize};

/// What stands for a score that overflowed.
const HUGE_SCORE: f64 = 1e300;

/// For each feature, a weight for each output and then, under a diagonal covariance, a variance for each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    dimension: usize,
    outputs: usize,
    stride: usize,
    /// The weights are this times what is stored, so that scaling them all is one multiplication.
    scale: f64,
    /// Ends in [`WIDEST`] spare zeros, which wide loads may read.
    cells: Vec<f64>,
}

impl Table {
    pub fn new(outputs: usize, variances: bool) -> Self {
        let stride = if variances { 2 * outputs } else { outputs };
        Self { dimension: 0, outputs, stride, scale: 1.0, cells: vec![0.0; WIDEST] }
    }

    #[inline]
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    #[inline]
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    pub fn has_variances(&self) -> bool {
        self.stride != self.outputs
    }

    pub fn memory(&self) -> usize {
        8 * self.cells.len()
    }

    pub fn grow(&mut self, dimension: usize, variance: f64) {
        let old = self.dimension;
        self.dimension = dimension.max(old);
        self.cells.resize(self.dimension * self.stride + WIDEST, 0.0);
        if self.has_variances() {
            (old..dimension).for_each(|feature| self.variances_mut(feature).fill(variance));
        }
    }

    pub fn weight(&self, feature: usize, output: usize) -> f64 {
        self.scale * self.cells[feature * self.stride + output]
    }

    pub fn set_weight(&mut self, feature: usize, output: usize, weight: f64) {
        self.cells[feature * self.stride + output] = weight / self.scale;
    }

    pub fn variances(&self, feature: usize) -> &[f64] {
        &self.cells[feature * self.stride..][self.outputs..self.stride]
    }

    pub fn variances_mut(&mut self, feature: usize) -> &mut [f64] {
        &mut self.cells[feature * self.stride..][self.outputs..self.stride]
    }

    /// Features that were never seen have weight 0.
    #[inline]
    pub fn score(&self, mut row: Row<'_>, scores: &mut [f64]) {
        if row.dimension() > self.dimension {
            let known = row.indices.partition_point(|&index| (index as usize) < self.dimension);
            (row.indices, row.values) = (&row.indices[..known], &row.values[..known]);
        }
        match (self.outputs, row.dense_start()) {
            (1, Some(first)) if self.stride == 1 => scores[0] = dot(row.values, &self.cells[first..row.dimension()]),
            (1, _) => scores[0] = sparse_dot(row.indices, row.values, &self.cells, self.stride),
            _ => combine_rows(row.indices, row.values, &self.cells, self.stride, scores),
        }
        for score in scores {
            *score *= self.scale;
            if !score.is_finite() {
                *score = if score.is_nan() { 0.0 } else { HUGE_SCORE.copysign(*score) };
            }
        }
    }

    /// Adds `alpha x` to one output's weights.
    #[inline]
    pub fn add_row(&mut self, output: usize, alpha: f64, row: Row<'_>) {
        let (alpha, stride, cells) = (alpha / self.scale, self.stride, &mut self.cells[output..]);
        match row.dense_start() {
            Some(first) if stride == 1 => axpy(alpha, row.values, &mut cells[first..row.dimension()]),
            _ => row.entries().for_each(|(feature, x)| cells[feature * stride] += alpha * x),
        }
    }

    /// Adds `alpha s` to all the weights of a table without variances.
    #[inline]
    pub fn add_all(&mut self, alpha: f64, s: &[f64]) {
        axpy(alpha / self.scale, s, &mut self.cells[..s.len()]);
    }

    /// Adds `alphas[output] s` to each output's weights.
    #[inline]
    pub fn add_outer(&mut self, first_output: usize, alphas: &[f64], s: &[f64]) {
        let unscale = 1.0 / self.scale;
        for (cells, s) in self.cells.chunks_exact_mut(self.stride).zip(s) {
            let s = s * unscale;
            cells[first_output..].iter_mut().zip(alphas).for_each(|(cell, alpha)| *cell += alpha * s);
        }
    }

    /// `x'Σx` under one output's variances.
    #[inline]
    pub fn variance(&self, output: usize, row: Row<'_>) -> f64 {
        sparse_quadratic(row.indices, row.values, &self.cells[self.outputs + output..], self.stride)
    }

    /// For one output, `w += alpha Σx` and then `Σ⁻¹ += kappa x²`. With `KEEP_SUM`, `w` then shrinks as Σ did.
    #[inline]
    pub fn add_diagonal<const KEEP_SUM: bool>(&mut self, output: usize, alpha: f64, kappa: f64, row: Row<'_>) {
        let (alpha, stride, outputs) = (alpha / self.scale, self.stride, self.outputs);
        let update = |x: f64, weight: f64, variance: f64| {
            let (s, divisor) = (variance * x, 1.0 + kappa * (variance * x * x));
            [if KEEP_SUM { (weight + alpha * s) / divisor } else { weight + alpha * s }, variance / divisor]
        };
        if outputs == 1 {
            let (pairs, _) = self.cells.as_chunks_mut::<2>();
            row.entries().for_each(|(feature, x)| pairs[feature] = update(x, pairs[feature][0], pairs[feature][1]));
        } else {
            for (feature, x) in row.entries() {
                let cells = &mut self.cells[feature * stride + output..][..=outputs];
                [cells[0], cells[outputs]] = update(x, cells[0], cells[outputs]);
            }
        }
    }

    /// Multiplies every weight. Returns whether they were all rewritten, as they are when the scale strays far from 1.
    pub fn multiply(&mut self, factor: f64) -> bool {
        self.scale *= factor;
        if (1e-9..=1e9).contains(&self.scale.abs()) {
            return false;
        }
        let scale = std::mem::replace(&mut self.scale, 1.0);
        for cells in self.cells.chunks_exact_mut(self.stride) {
            cells[..self.outputs].iter_mut().for_each(|cell| *cell *= scale);
        }
        true
    }

    pub fn squared_norm(&self) -> f64 {
        let weights = self.cells.chunks_exact(self.stride).flat_map(|cells| &cells[..self.outputs]);
        weights.map(|cell| (cell * self.scale).powi(2)).sum()
    }

    pub fn validate(&self) -> Result<()> {
        let framed = self.outputs > 0
            && (self.stride == self.outputs || Some(self.stride) == self.outputs.checked_mul(2))
            && self
                .dimension
                .checked_mul(self.stride)
                .is_some_and(|len| Some(len) == self.cells.len().checked_sub(WIDEST));
        require(framed, "the table of weights has the wrong size")?;
        let sound = (1e-9..=1e9).contains(&self.scale.abs())
            && self.cells.iter().all(|cell| (cell * self.scale).is_finite())
            && (0..self.dimension).all(|feature| self.variances(feature).iter().all(|&variance| variance >= 0.0));
        require(sound, "a weight or a variance is out of range")
    }
}
