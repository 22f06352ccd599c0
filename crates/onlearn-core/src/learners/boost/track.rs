//! The forest in use for one horizon, and the fit of the next.

use super::fit::Fit;
use super::forest::{Forest, Path};
use super::tuner::{MOST_STAGES, Plan, Tuner};
use crate::base::job::Job;
use crate::{Loss, Shape, Task};
use serde::{Deserialize, Serialize};

/// The rows of the first fit.
const FIRST_FIT: u64 = 16;

#[derive(Serialize, Deserialize)]
pub struct Track {
    forest: Option<Forest>,
    /// The rows of the stream that the forest knows.
    pub fitted_at: u64,
    tuner: Tuner,
    job: Option<Job<Fit>>,
    /// The rows since the last fit began, and those among them that it could not have foreseen.
    waiting: u64,
    surprises: u64,
}

#[derive(Default)]
pub struct Scratch {
    path: Path,
    residuals: Vec<f64>,
    pulls: Vec<(f32, f32)>,
}

impl Track {
    pub fn new(leaves: Option<usize>) -> Self {
        Self { forest: None, fitted_at: 0, tuner: Tuner::new(leaves), job: None, waiting: 0, surprises: 0 }
    }

    /// A copy that only predicts.
    pub fn snapshot(&self) -> Self {
        Self { forest: self.forest.clone(), tuner: self.tuner.clone(), job: None, ..*self }
    }

    /// The number of trees in use, and the most leaves of each.
    pub fn size(&self) -> Option<(usize, usize)> {
        let stages = &self.forest.as_ref()?.stages;
        Some((stages[..self.tuner.best(stages.len())].last().copied().unwrap_or(0), self.tuner.leaves()))
    }

    /// Returns whether there is a forest. A row that is to be learned goes down the unused stages too.
    pub fn score(&self, attributes: &[f32], will_learn: bool, scratch: &mut Scratch, scores: &mut [f64]) -> bool {
        let Some(forest) = &self.forest else { return false };
        let best = self.tuner.best(forest.stages.len());
        forest.descend(attributes, if will_learn { forest.stages.len() } else { best }, &mut scratch.path);
        forest.scores(&scratch.path, best, scores);
        true
    }

    /// Credits the stages with the label of the row that was last scored. Returns its loss over that of the priors.
    pub fn judge(&mut self, task: Task, target: f64, weight: f64, scratch: &Scratch) -> f64 {
        let Some(forest) = &self.forest else { return 0.0 };
        let (target, unit) = (forest.scaled_target(&scratch.path, task, target), forest.prior_loss.max(1e-12));
        let (mut losses, best) = ([0.0; MOST_STAGES + 1], self.tuner.best(forest.stages.len()));
        for (loss, scores) in losses.iter_mut().zip(scratch.path.scores.chunks(forest.priors.len())) {
            *loss = Loss::of_likelihood(task, scores, target) / unit;
        }
        self.tuner.observe(losses[..=forest.stages.len()].iter().map(|loss| weight * loss.min(1e4)));
        losses[best]
    }

    /// Moves the leaves that the row that was last scored reached.
    pub fn learn(&mut self, task: Task, target: f64, weight: f64, scratch: &mut Scratch) {
        let (Some(forest), Scratch { path, residuals, pulls }) = (&mut self.forest, scratch) else { return };
        let (target, outputs) = (forest.scaled_target(path, task, target), forest.priors.len());
        residuals.clear();
        residuals.extend_from_slice(&path.scores[self.tuner.best(forest.stages.len()) * outputs..][..outputs]);
        Loss::residuals(task, residuals, target);
        let curvature = |residual: f64| Loss::curvature(task, residual.abs(), 0.0);
        pulls.clear();
        pulls.extend(
            residuals.iter().map(|&residual| ((weight * residual) as f32, (weight * curvature(residual)) as f32)),
        );
        forest.learn(path, pulls);
    }

    /// Counts a row, and does its share of any fit. Returns whether a new one is due on so many `stored` rows.
    pub fn advance(&mut self, is_surprise: bool, stored: usize) -> bool {
        self.waiting = self.waiting.saturating_add(1);
        self.surprises = self.surprises.saturating_add(is_surprise.into());
        if let Some(forest) = self.job.as_mut().and_then(Job::advance) {
            self.adopt(forest);
        }
        let stored = stored as u64;
        let is_due =
            self.waiting as f64 >= knob!("GROWTH", 0.25) * stored as f64 || self.surprises >= (stored / 32).max(32);
        self.job.is_none() && stored >= FIRST_FIT && is_due
    }

    fn adopt(&mut self, forest: Forest) {
        if let Some(job) = self.job.take() {
            self.tuner.adopt(job.work().plan);
            (self.forest, self.fitted_at) = (Some(forest), job.work().rows);
        }
    }

    pub fn plan(&self, has_fixed_leaves: bool, rows: usize) -> Plan {
        self.tuner.next(has_fixed_leaves, rows)
    }

    pub fn start(&mut self, fit: Fit) {
        (self.job, self.waiting, self.surprises) = (Some(Job::new(fit)), 0, 0);
    }

    /// Ends any fit now.
    pub fn finish(&mut self) {
        if let Some(forest) = self.job.as_mut().map(Job::finish) {
            self.adopt(forest);
        }
    }

    /// Has the next fit begin at once.
    pub fn hasten(&mut self) {
        self.waiting = u64::MAX;
    }

    pub fn add_class(&mut self, was_binary: bool) {
        if self.job.take().is_some() {
            self.hasten();
        }
        let prior = -libm::log(self.fitted_at as f64 + 1.0);
        self.forest.iter_mut().for_each(|forest| forest.add_class(was_binary, prior));
    }

    pub fn memory(&self) -> usize {
        self.forest.as_ref().map_or(0, Forest::memory)
    }

    pub fn is_valid(&self, shape: &Shape) -> bool {
        self.forest.as_ref().is_none_or(|forest| forest.is_valid(shape.outputs()) && forest.stages.len() <= MOST_STAGES)
            && self.tuner.is_valid()
            && self.job.as_ref().is_none_or(|job| job.work().is_valid(shape))
    }
}
