//! Logistic or least-squares regression with a variance for each feature, so that rare features take long steps.

use super::{are_moderate, sigmoid};
use crate::state::require;
use crate::{Learner, Result, Row, Rows, Shape, StateReader, StateWriter, Status, Task, Weights};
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

    /// Sets `errors` to each output's target less its expectation, and returns the curvature of the loss.
    fn measure(&mut self, scores: &[f64], target: f64) -> f64 {
        self.errors.clear();
        let right = match self.task {
            Task::Regression => {
                self.errors.push(target - scores[0]);
                return 1.0;
            }
            Task::Binary => {
                self.errors.push(target - sigmoid(scores[0]));
                1.0 - self.errors[0].abs()
            }
            _ => {
                let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                self.errors.extend(scores.iter().map(|score| libm::exp(score - top)));
                let share = -1.0 / self.errors.iter().sum::<f64>();
                self.errors.iter_mut().for_each(|error| *error *= share);
                self.errors[target as usize] += 1.0;
                1.0 - self.errors[target as usize]
            }
        };
        (1.0 - right) * right.max(0.2)
    }

    fn update(&mut self, row: Row<'_>, scores: &[f64]) {
        let curvature = row.weight * self.measure(scores, row.target);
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
        // What a row tells of one weight is blurred by the doubt about the others, and is spread over the classes.
        let told = curvature / (1.0 + 1.0 * curvature * variance) / (self.weights.len() as f64 / 2.0).max(1.0);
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
            if row.dimension() > self.variances.len() {
                self.variances.resize(row.dimension(), self.prior);
                self.weights.iter_mut().for_each(|weights| weights.resize(row.dimension(), 0.0));
            }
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
        out.put(&(&self.weights, &self.variances));
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        let (weights, variances): (Vec<Vec<f64>>, Vec<f64>) = state.take()?;
        let sound = weights.len() == self.weights.len()
            && weights.iter().all(|weights| weights.len() == variances.len() && are_moderate(weights))
            && variances.iter().all(|variance| (0.0..=self.prior).contains(variance));
        require(sound, "an adaptive member is out of shape")?;
        (self.weights, self.variances) = (weights, variances);
        Ok(())
    }

    fn weights(&self) -> Option<Weights> {
        Some(Weights { weights: self.weights.clone(), intercepts: vec![0.0; self.weights.len()] })
    }
}
