//! A second-order learner on a basis: recursive least squares, or its form for the squared hinge loss.
//!
//! The classes share one covariance, and a row that is classified with a margin costs no update.

use super::basis::{Basis, Work};
use super::logarithm::Logarithm;
use super::setting::Setting;
use crate::Affine;
use crate::base::sampling::is_sampled;
use crate::contract::loss::signed_target;
use crate::limits::are_moderate;
use crate::{Row, Rows, Task, Weights};
use onlearn_math::{Matrix, Symmetric, as_row_mut, axpy, dot, solve_lower, solve_lower_transposed};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Newton {
    pub basis: Basis,
    pub setting: Setting,
    /// The scale on which a numeric target is learned.
    pub target: Affine,
    /// With one, that scale is of the target's logarithm.
    pub logarithm: Option<Logarithm>,
    pub weights: Vec<Vec<f64>>,
    pub covariance: Symmetric,
    pub growth: Option<Growth>,
    pub near_misses: u64,
}

/// What it takes to add centres, while there is room for more.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Growth {
    /// The Cholesky factor of the centres' kernel matrix.
    pub root: Matrix,
    pub ridge: f64,
    pub most: usize,
}

/// Added to the centres' kernel matrix, which repeated rows make singular.
pub const JITTER: f64 = 1e-5;
/// A row becomes a centre if the others leave this much of it unexplained.
const NOVELTY: f64 = 1e-4;
/// Rows that nearly have their margin are many and teach a kernel little, so it takes one in `2^NEAR_MISS_BITS`.
const NEARLY: f64 = 0.7;
const NEAR_MISS_BITS: u32 = 2;

impl Newton {
    /// Scores row `at`, and leaves its features in `work`. A numeric score is in the target's own units.
    #[inline]
    pub fn score(&self, rows: Rows<'_>, at: usize, work: &mut Work, scores: &mut [f64]) {
        self.basis.expand(rows, at, work);
        for (score, weights) in scores.iter_mut().zip(&self.weights) {
            *score = self.target.undo(dot(weights, &work.features));
        }
        if let Some(logarithm) = self.logarithm {
            scores[0] = logarithm.undo(scores[0]);
        }
    }

    /// How far a score is from what was wanted, on the scale on which the member learns.
    #[inline]
    pub fn error(&self) -> impl Fn(f64, f64) -> f64 + use<> {
        let (logarithm, factor) = (self.logarithm, self.target.factor);
        move |wanted, score| factor * logarithm.map_or(wanted - score, |it| it.of(wanted) - it.of(score) + it.bias)
    }

    /// Adds the part of the row's kernel function that the centres do not span, with the prior's variance.
    fn grow(&mut self, work: &mut Work) {
        let Some(growth) = &mut self.growth else { return };
        let (linear, centres) = (self.basis.linear_len(), self.basis.centres());
        let mut direction = [&vec![0.0; linear], &work.features[linear..], &[-1.0]].concat();
        let spanned = &mut direction[linear..][..centres];
        solve_lower(growth.root.view(), as_row_mut(spanned).transpose());
        let novelty = 1.0 + JITTER - dot(spanned, spanned);
        if novelty > NOVELTY {
            growth.root.resize(centres + 1, centres + 1);
            growth.root.row_mut(centres)[..centres].copy_from_slice(spanned);
            growth.root[(centres, centres)] = novelty.sqrt();
            let before = growth.root.view().part(0..centres, 0..centres);
            solve_lower_transposed(before, as_row_mut(spanned).transpose());
            direction.iter_mut().for_each(|entry| *entry /= (growth.ridge * novelty).sqrt());
            self.covariance.grow(direction.len(), 0.0);
            self.covariance.add_outer(&direction);
            self.weights.iter_mut().for_each(|weights| weights.push(0.0));
            self.basis.add_centre(work);
        }
        self.growth.take_if(|growth| self.basis.centres() >= growth.most);
    }

    /// Learns from the row that was last scored. While centres are being added, rows are too few to pass any over.
    #[inline]
    pub fn learn(&mut self, task: Task, row: Row<'_>, work: &mut Work, scores: &[f64]) {
        let (is_hinged, error) = (task != Task::Regression && self.growth.is_none(), self.error());
        let margin = if is_hinged { margin(task, scores, row.target) } else { 0.0 };
        if margin >= 1.0 {
            return;
        }
        if margin >= NEARLY && self.basis.kernel.is_some() {
            self.near_misses = self.near_misses.wrapping_add(1);
            if !is_sampled(self.near_misses, NEAR_MISS_BITS) {
                return;
            }
        }
        self.grow(work);
        self.step(work, row.weight, |output| {
            if task == Task::Regression {
                return error(row.target, scores[0]);
            }
            let sign = signed_target(task, row.target, output);
            if is_hinged && sign * scores[output] >= 1.0 { 0.0 } else { sign - scores[output] }
        });
    }

    /// The same for row `at` with its tags, each of which is a target of 1 or -1.
    pub fn learn_tags(&mut self, rows: Rows<'_>, at: usize, work: &mut Work, scores: &[f64]) {
        self.grow(work);
        self.step(work, rows.weights()[at], |tag| rows.sign_of(at, tag) - scores[tag]);
    }

    /// Moves each output toward a value that is `error(output)` away, at the row that was last scored.
    #[inline]
    pub fn step(&mut self, work: &mut Work, weight: f64, error: impl Fn(usize) -> f64) {
        let (indices, values) = work.sparse_features();
        let variance = self.covariance.multiply_sparse(indices, values);
        // Rounding can leave a spent direction with no variance. The bound on the product holds in any sound state.
        let product = self.covariance.product();
        if variance > 0.0 && dot(product, product) < 1e40 {
            let gain = weight / (1.0 + weight * variance);
            for (output, weights) in self.weights.iter_mut().enumerate() {
                let error = error(output).clamp(-1e6, 1e6);
                if error != 0.0 {
                    axpy(gain * error, product, weights);
                }
            }
            self.covariance.downdate(gain);
        }
    }

    /// One class among several scores −1 everywhere until it is seen, which is what other rows would have taught it.
    pub fn blank_weights(&self, task: Task) -> Vec<f64> {
        let mut weights = vec![0.0; self.basis.len()];
        weights[0] = if matches!(task, Task::Multiclass | Task::Multilabel) { -1.0 } else { 0.0 };
        weights
    }

    pub fn add_class(&mut self, was_binary: bool) {
        if was_binary {
            self.weights.insert(0, self.weights[0].iter().map(|weight| -weight).collect());
        }
        self.weights.push(self.blank_weights(Task::Multiclass));
    }

    /// The weights on the features for the target on `scale`, if there is no kernel.
    pub fn linear_weights(&self, scale: Affine) -> Option<Weights> {
        let mut model = Weights::default();
        for own in self.basis.kernel.is_none().then_some(&self.weights)? {
            let (mut weights, mut intercept) = (BTreeMap::new(), scale.apply(self.target.undo(own[0])));
            for ((feature, axis), weight) in self.basis.scaler.axes().zip(&own[1..]) {
                let weight = weight * axis.scale.factor * (scale.factor / self.target.factor);
                weights.insert(feature, weight);
                intercept -= weight * axis.scale.offset;
            }
            model.weights.push(weights);
            model.intercepts.push(intercept);
        }
        Some(model)
    }

    /// A copy that only scores.
    pub fn snapshot(&self) -> Self {
        Self {
            basis: self.basis.clone(),
            weights: self.weights.clone(),
            covariance: Symmetric::default(),
            growth: None,
            ..*self
        }
    }

    pub fn memory(&self) -> usize {
        self.basis.memory() + self.covariance.memory() + 8 * self.weights.len() * self.basis.len()
    }

    pub fn is_valid(&self, outputs: usize, features: usize) -> bool {
        let can_grow = |growth: &Growth| {
            let (centres, sides) = (self.basis.centres(), (growth.root.rows(), growth.root.cols()));
            centres > 0 && sides == (centres, centres) && growth.ridge > 1e-9 && growth.most <= 1 << 10
        };
        self.growth.as_ref().is_none_or(can_grow)
            && self.covariance.side() == self.basis.len()
            && self.can_score(outputs, features)
    }

    pub fn can_score(&self, outputs: usize, features: usize) -> bool {
        self.basis.is_valid()
            && self.basis.scaler.axes().all(|(feature, _)| feature as usize <= features)
            && self.setting.is_valid()
            && self.target.is_valid()
            && self.logarithm.is_none_or(Logarithm::is_valid)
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
