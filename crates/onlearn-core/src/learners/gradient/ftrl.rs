//! FTRL-Proximal. A feature's variance is its learning rate `η = 1 / ((β + √n) / α + λ₂)`, and what is stored as its
//! weight is `−η z`: the weight that it would have without the L1 penalty.

use super::diagonal::{Diagonal, Rule};
use crate::{Loss, Params, Row, Task};

const LARGEST_RESIDUAL: f64 = 1e12;

#[derive(Clone)]
pub struct Ftrl {
    alpha: f64,
    beta: f64,
    l1: f64,
    l2: f64,
    residuals: Vec<f64>,
}

impl Ftrl {
    pub fn new(params: &Params) -> Self {
        let [alpha, beta, l1, l2] = ["alpha", "beta", "l1", "l2"].map(|name| params.number(name));
        Self { alpha, beta, l1, l2, residuals: Vec::new() }
    }

    pub fn first_rate(&self) -> f64 {
        1.0 / (self.beta / self.alpha + self.l2)
    }

    #[inline]
    fn shrunk(&self, stored: f64, rate: f64) -> f64 {
        stored - crate::data::affine::clipped(stored, self.l1 * rate)
    }
}

impl Rule for Ftrl {
    fn score(&self, model: &Diagonal, row: Row<'_>, scores: &mut [f64]) {
        for (score, weights) in scores.iter_mut().zip(&model.weights) {
            let known = row.entries().take_while(|&(index, _)| index < weights.len());
            *score = known.map(|(index, value)| value * self.shrunk(weights[index], model.variances[index])).sum();
        }
    }

    fn update(&mut self, model: &mut Diagonal, row: Row<'_>, scores: &[f64]) {
        self.residuals.clear();
        self.residuals.extend_from_slice(scores);
        Loss::residuals(model.task, &mut self.residuals, row.target);
        self.residuals
            .iter_mut()
            .for_each(|residual| *residual = row.weight * residual.clamp(-LARGEST_RESIDUAL, LARGEST_RESIDUAL));
        // Two classes as a multiclass task have each residual twice.
        let squares = self.residuals.iter().map(|residual| residual * residual).sum::<f64>()
            * if model.task == Task::Multiclass { 0.5 } else { 1.0 };
        for (index, value) in row.entries() {
            let rate = model.variances[index].max(1e-100);
            let root = (self.alpha * (1.0 / rate - self.l2) - self.beta).max(0.0);
            let next =
                rate.min(1.0 / ((self.beta + (root * root + squares * value * value).sqrt()) / self.alpha + self.l2));
            for (weights, residual) in model.weights.iter_mut().zip(&self.residuals) {
                let (stored, weight) = (weights[index], self.shrunk(weights[index], rate));
                weights[index] = weight + (stored - weight) * (next / rate) + next * residual * value;
            }
            model.variances[index] = next;
        }
    }

    fn weight(&self, stored: f64, rate: f64) -> Option<f64> {
        Some(self.shrunk(stored, rate))
    }
}
