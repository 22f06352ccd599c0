//! What a learner that restarts has known before.
//!
//! PROS-N-KONS forgets its weights whenever its dictionary grows. A stream makes up for that in a few rows, but a model
//! that is saved just then would be useless for good. So the frozen horizon has the mean of the weights at the end of
//! each epoch, by the square of the epoch's length. A longer dictionary extends the coordinates, so all of them still hold.

use super::context::negate;
use super::newton::FullNewton;
use crate::Rows;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Epochs {
    /// For each output, over the epochs that have ended.
    mean: Vec<Vec<f64>>,
    /// The sum of their squared lengths.
    mass: f64,
    /// Those learned in the present epoch.
    rows: u64,
}

impl Epochs {
    pub fn new(outputs: usize) -> Self {
        Self { mean: vec![Vec::new(); outputs], mass: 0.0, rows: 0 }
    }

    pub fn count(&mut self, rows: Rows<'_>) {
        self.rows = self.rows.saturating_add(rows.weights().iter().filter(|&&weight| weight > 0.0).count() as u64);
    }

    /// One weight of the mean, with the present epoch as if it ended now.
    pub fn weight(&self, present: &FullNewton, output: usize, at: usize) -> f64 {
        let (past, mass) = (self.mean[output].get(at).copied().unwrap_or(0.0), (self.rows as f64).powi(2));
        past + (present.weights(output)[at] - past) * (mass / (self.mass + mass).max(1.0))
    }

    pub fn end(&mut self, present: &FullNewton) {
        let mean = |output| (0..present.len()).map(|at| self.weight(present, output, at)).collect();
        self.mean = (0..self.mean.len()).map(mean).collect();
        (self.mass, self.rows) = (self.mass + (self.rows as f64).powi(2), 0);
    }

    pub fn add_class(&mut self) {
        if let [binary] = &mut self.mean[..] {
            let positive = binary.clone();
            negate(binary);
            self.mean.push(positive);
        }
        self.mean.push(Vec::new());
    }

    pub fn fits(&self, outputs: usize) -> bool {
        self.mean.len() == outputs
            && (0.0..=f64::MAX).contains(&self.mass)
            && self.mean.iter().flatten().all(|weight| weight.is_finite())
    }
}
