//! A second-order learner on a basis: recursive least squares, or its form for the squared hinge loss.
//!
//! The classes share one covariance, and a row that is classified with a margin costs no update.

use super::basis::{Basis, Work};
use super::search::Setting;
use super::{are_moderate, signed_target};
use crate::features::Affine;
use crate::{Row, Rows, Task, Weights};
use onlearn_math::{Symmetric, axpy, dot};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Newton {
    pub basis: Basis,
    pub setting: Setting,
    /// The scale on which a numeric target is learned.
    pub target: Affine,
    pub weights: Vec<Vec<f64>>,
    pub covariance: Symmetric,
}

impl Newton {
    /// Scores row `at`, and leaves its features in `work`. A numeric score is in the target's own units.
    #[inline]
    pub fn score(&self, rows: Rows<'_>, at: usize, work: &mut Work, scores: &mut [f64]) {
        self.basis.expand(rows, at, work);
        for (score, weights) in scores.iter_mut().zip(&self.weights) {
            *score = self.target.undo(dot(weights, &work.features));
        }
    }

    /// Learns from the row that was last scored.
    #[inline]
    pub fn learn(&mut self, task: Task, row: Row<'_>, work: &mut Work, scores: &[f64]) {
        let error = |output: usize| match task {
            Task::Regression => ((row.target - scores[0]) * self.target.factor).clamp(-1e6, 1e6),
            _ => {
                let sign = signed_target(task, row.target, output);
                sign * (1.0 - sign * scores[output]).max(0.0)
            }
        };
        if task != Task::Regression && margin(task, scores, row.target) >= if task == Task::Binary { 1.0 } else { 1.0 }
        {
            return;
        }
        let (indices, values) = work.sparse_features();
        let variance = self.covariance.multiply_sparse(indices, values);
        // Rounding can leave a spent direction with no variance. The bound on the product holds in any sound state.
        let product = self.covariance.product();
        if variance > 0.0 && dot(product, product) < 1e40 {
            let gain = row.weight / (1.0 + row.weight * variance);
            for (output, weights) in self.weights.iter_mut().enumerate().filter(|(output, _)| error(*output) != 0.0) {
                axpy(gain * error(output), product, weights);
            }
            self.covariance.downdate(gain);
        }
    }

    /// The new class scores −1 everywhere, which is what the rows so far would have taught it.
    pub fn add_class(&mut self, was_binary: bool) {
        if was_binary {
            self.weights.insert(0, self.weights[0].iter().map(|weight| -weight).collect());
        }
        let mut weights = vec![0.0; self.basis.len()];
        weights[0] = -1.0;
        self.weights.push(weights);
    }

    /// The weights on the features, if there is no kernel.
    pub fn linear_weights(&self) -> Option<Weights> {
        let mut model = Weights::default();
        for own in self.basis.kernel.is_none().then_some(&self.weights)? {
            let (mut weights, mut intercept) = (Vec::new(), self.target.undo(own[0]));
            for ((feature, axis), weight) in self.basis.frame.axes().zip(&own[1..]) {
                let weight = weight * axis.scale.factor / self.target.factor;
                weights.resize(feature as usize, 0.0);
                weights.push(weight);
                intercept -= weight * axis.scale.offset;
            }
            model.weights.push(weights);
            model.intercepts.push(intercept);
        }
        Some(model)
    }

    pub fn memory(&self) -> usize {
        self.basis.memory() + self.covariance.memory() + 8 * self.weights.len() * self.basis.len()
    }

    pub fn is_sound(&self, outputs: usize, features: usize) -> bool {
        self.basis.is_sound()
            && self.basis.frame.axes().all(|(feature, _)| feature as usize <= features)
            && self.setting.is_sound()
            && self.target.is_sound()
            && self.covariance.side() == self.basis.len()
            && self.weights.len() == outputs
            && self.weights.iter().all(|weights| weights.len() == self.basis.len() && are_moderate(weights))
    }
}

/// How surely the scores name `class`, on a scale where the targets have a margin of 1.
#[inline]
pub fn margin(task: Task, scores: &[f64], class: f64) -> f64 {
    if task == Task::Binary {
        return signed_target(task, class, 0) * scores[0];
    }
    let others = scores.iter().enumerate().filter(|&(output, _)| output != class as usize);
    (scores[class as usize] - others.fold(f64::NEG_INFINITY, |best, (_, &score)| best.max(score))) / 2.0
}
