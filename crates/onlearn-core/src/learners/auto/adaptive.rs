//! Logistic or least-squares regression with a variance for each feature, so that rare features take long steps.

use super::common::{are_moderate, carry_over};
use crate::Shard;
use crate::state::require;
use crate::{Learner, Loss, Result, Row, Rows, Shape, StateReader, StateWriter, Status, Task, Weights};
use onlearn_math::sparse_dot;

/// Classes whose probability is off by less than this are left alone.
const NEGLIGIBLE: f64 = 1e-3;

/// A diagonal Kalman filter, for rows whose values are of moderate size. The classes share the variances.
pub struct Adaptive {
    task: Task,
    prior: f64,
    weights: Vec<Vec<f64>>,
    variances: Vec<f64>,
    errors: Vec<f64>,
}

impl Adaptive {
    pub fn new(shape: &Shape, prior: f64) -> Self {
        let weights = vec![Vec::new(); shape.outputs()];
        Self { task: shape.task, prior, weights, variances: Vec::new(), errors: Vec::new() }
    }

    fn grow(&mut self, dimension: usize) {
        if dimension > self.variances.len() {
            self.variances.resize(dimension, self.prior);
            self.weights.iter_mut().for_each(|weights| weights.resize(dimension, 0.0));
        }
    }

    fn update(&mut self, row: Row<'_>, scores: &[f64]) {
        self.errors.clear();
        self.errors.extend_from_slice(scores);
        let probability = Loss::residuals(self.task, &mut self.errors, row.target);
        let curvature = row.weight * Loss::curvature(self.task, probability, 0.2);
        if self.task != Task::Regression && curvature < NEGLIGIBLE * NEGLIGIBLE {
            return;
        }
        let variance: f64 = row.entries().map(|(index, value)| self.variances[index] * value * value).sum();
        let gain = row.weight / (1.0 + curvature * variance);
        for (weights, &error) in self.weights.iter_mut().zip(&self.errors) {
            if self.task != Task::Multiclass || error.abs() > NEGLIGIBLE {
                row.entries().for_each(|(index, value)| weights[index] += gain * error * self.variances[index] * value);
            }
        }
        // What a row tells of one weight is blurred by the variance of the others, and is spread over the classes.
        let told = curvature / (1.0 + curvature * variance) / (self.weights.len() as f64 / 2.0).max(1.0);
        for (index, value) in row.entries() {
            let variance = &mut self.variances[index];
            *variance /= 1.0 + told * *variance * value * value;
        }
    }

    fn score(&self, row: Row<'_>, scores: &mut [f64]) {
        let known = row.indices.partition_point(|&index| (index as usize) < self.variances.len());
        for (score, weights) in scores.iter_mut().zip(&self.weights) {
            *score = sparse_dot(&row.indices[..known], &row.values[..known], weights, 1);
        }
    }
}

impl Learner for Adaptive {
    fn learn(&mut self, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        for (row, scores) in rows.iter().zip(scores.chunks_exact_mut(self.weights.len())) {
            self.score(row, scores);
            self.grow(row.dimension());
            self.update(row, scores);
        }
        Ok(())
    }

    fn predict(&self, rows: Rows<'_>, scores: &mut [f64]) {
        rows.iter().zip(scores.chunks_exact_mut(self.weights.len())).for_each(|(row, scores)| self.score(row, scores));
    }

    fn add_class(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.task, Task::Multiclass) == Task::Binary {
            self.weights = [-0.5, 0.5].map(|half| self.weights[0].iter().map(|weight| half * weight).collect()).into();
        }
        self.weights.push(vec![0.0; self.variances.len()]);
        Ok(())
    }

    fn status(&self) -> Status {
        Status { memory: 8 * self.variances.len() * (self.weights.len() + 1), ..Status::default() }
    }

    fn save(&self, out: &mut StateWriter) {
        out.put("weights", &(&self.weights, &self.variances));
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        let (weights, variances): (Vec<Vec<f64>>, Vec<f64>) = state.take("weights")?;
        let valid = weights.len() == self.weights.len()
            && weights.iter().all(|weights| weights.len() == variances.len() && are_moderate(weights))
            && variances.iter().all(|variance| (0.0..=self.prior).contains(variance));
        require(valid, "an adaptive member is out of shape")?;
        (self.weights, self.variances) = (weights, variances);
        Ok(())
    }

    /// Each weight becomes the mean of both sides', by their precisions.
    fn merge(&mut self, shard: Shard<'_>) -> Result<()> {
        let ((theirs, base), alignment) = (shard.downcast::<Self>()?, shard.alignment);
        let dimension = (0..theirs.variances.len()).map(|index| alignment.index(index) + 1).max().unwrap_or(0);
        self.grow(dimension);
        let (mut offered, mut constants) =
            (vec![0.0; self.weights.len()], vec![alignment.target.shift(); self.weights.len()]);
        // The constant comes last, since it takes up the others' shifts.
        for their_index in (0..theirs.variances.len()).rev() {
            let (index, weights) =
                (alignment.index(their_index), theirs.weights.iter().map(|weights| weights[their_index]));
            // Binary log-odds are the difference of two classes' scores.
            let gain =
                if theirs.task == Task::Binary { 0.5 } else { 1.0 } * if self.task == Task::Binary { 2.0 } else { 1.0 };
            carry_over(&weights.collect::<Vec<_>>(), [theirs.task, self.task], alignment, 0.0, &mut offered);
            let before = base.and_then(|base| base.variances.get(their_index)).unwrap_or(&self.prior);
            let told = (1.0 / theirs.variances[their_index].max(1e-30) - 1.0 / before.max(1e-30)).max(0.0);
            let (unit, share) = (alignment.unit(index), 1.0 - 1.0 / (1.0 + told * self.variances[index]));
            for ((weights, offered), constant) in self.weights.iter_mut().zip(&offered).zip(&mut constants) {
                let mut weight = (gain * offered * alignment.target.factor / unit.factor).clamp(-1e9, 1e9);
                *constant = (*constant - weight * unit.shift()).clamp(-1e9, 1e9);
                weight += if index == 0 { *constant } else { 0.0 };
                weights[index] += if weight.is_nan() { 0.0 } else { share * (weight - weights[index]) };
            }
            self.variances[index] *= 1.0 - share;
        }
        Ok(())
    }

    fn weights(&self) -> Option<Weights> {
        let weights = self.weights.iter().map(|weights| (0..).zip(weights.iter().copied()).collect()).collect();
        Some(Weights { weights, intercepts: vec![0.0; self.weights.len()] })
    }
}
