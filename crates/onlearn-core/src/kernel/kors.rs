//! KORS: online sampling of rows by their ridge leverage scores.
//!
//! A kept row has a weight `s`, and leverage is measured against `S K S + gamma I`. That matrix is `K + gamma S⁻²`
//! scaled on both sides, so the sample is a [`Basis`] in which each member has the noise `gamma / s²`.

use super::basis::{Basis, Joining, Projection};
use super::points::Similarities;
use crate::{Result, StateReader, StateWriter};
use onlearn_math::Rng;

#[derive(Clone)]
pub struct Kors {
    gamma: f64,
    /// `beta (1 + epsilon)`.
    oversampling: f64,
    coins: Rng,
    sample: Basis,
    projection: Projection,
}

/// What came of offering a row.
pub struct Offer {
    pub probability: f64,
    /// If the coin says to keep the row, its noise in the sample.
    pub kept: Option<f64>,
}

impl Kors {
    pub fn new(gamma: f64, beta: f64, epsilon: f64, coins: Rng) -> Self {
        let oversampling = beta * (1.0 + epsilon);
        Self { gamma, oversampling, coins, sample: Basis::default(), projection: Projection::default() }
    }

    pub fn len(&self) -> usize {
        self.sample.len()
    }

    /// Prepares for offers of a block's rows.
    pub fn begin(&mut self, block: &Similarities) {
        self.sample.project(block, 0, &mut self.projection);
    }

    /// Offers the image of row `at`, times the root of `strength`.
    pub fn offer(&mut self, at: usize, strength: f64) -> Offer {
        let novelty = (strength * self.projection.residuals[at]).max(0.0);
        let probability = (self.oversampling / (1.0 + self.gamma / novelty)).min(1.0);
        let kept = self.coins.uniform() < probability;
        Offer { probability, kept: kept.then(|| self.gamma * probability / strength) }
    }

    pub fn keep(&mut self, joining: Joining, block: &Similarities) {
        self.sample.append(joining, block, &mut self.projection);
    }

    pub fn memory(&self) -> usize {
        self.sample.memory()
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.put(&self.coins);
        self.sample.save(out);
    }

    pub fn load(&mut self, state: &mut StateReader<'_>, points: usize) -> Result<()> {
        (self.coins, self.sample) = (state.take()?, Basis::load(state, points)?);
        Ok(())
    }
}
