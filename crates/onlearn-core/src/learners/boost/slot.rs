//! The forest in use for one horizon, and the fit of the next.

use super::fit::Fit;
use super::forest::{Forest, Path};
use super::tuner::{MOST_STAGES, Tuner};
use crate::base::job::{Job, Work};
use crate::{Loss, Shape, Task};
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

/// The rows of the first fit.
const FIRST_FIT: u64 = 16;
const FEW_ROWS: u64 = 4096;
/// The closing fit leaves out at most one in so many of the stored rows.
const CLOSING_LAG: u64 = 32;
/// A fit to fewer rows is too short to be worth a stale forest.
const FEWEST_TO_SPREAD: usize = 8192;
/// So many rows take about as long as a slice of a fit.
const LONGEST_PERIOD: usize = 24;
/// Leaves that save more than this share of the loss by learning are following a drift, and not only more rows.
const DRIFT_SAVING: f64 = 0.07;
const MEASURED_EVERY: u64 = 4;

#[derive(Serialize, Deserialize)]
pub struct ForestSlot {
    forest: Option<Forest>,
    /// The rows of the stream that the forest knows.
    pub fitted_at: u64,
    /// The rows for which it has been in use.
    pub age: u64,
    pub tuner: Tuner,
    job: Option<Job<Fit>>,
    /// The work of the last one.
    slices: u32,
    /// The recent loss with leaves that learn, and what it would have been with the leaves as they were grown.
    losses: [f64; 2],
    /// A fit to nearly all the rows. It is run only if a prediction needs it.
    closing: Option<Closing>,
    /// The rows since the last fit began, and those among them that it could not have foreseen.
    waiting: u64,
    surprises: u64,
}

#[derive(Serialize, Deserialize)]
struct Closing {
    fit: Fit,
    #[serde(with = "if_grown")]
    forest: OnceLock<Forest>,
}

mod if_grown {
    use super::{Deserialize, Forest, OnceLock, Serialize};

    pub fn serialize<S: serde::Serializer>(forest: &OnceLock<Forest>, out: S) -> Result<S::Ok, S::Error> {
        forest.get().serialize(out)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(input: D) -> Result<OnceLock<Forest>, D::Error> {
        Ok(Option::<Forest>::deserialize(input)?.map_or_else(OnceLock::new, OnceLock::from))
    }
}

#[derive(Default)]
pub struct Scratch {
    pub path: Path,
    residuals: Vec<f64>,
    pulls: Vec<(f32, f32)>,
}

impl ForestSlot {
    pub fn new(leaves: Option<usize>) -> Self {
        Self {
            forest: None,
            fitted_at: 0,
            age: 0,
            tuner: Tuner::new(leaves),
            job: None,
            slices: 0,
            losses: [0.0; 2],
            closing: None,
            waiting: 0,
            surprises: 0,
        }
    }

    /// A copy that only predicts.
    pub fn snapshot(&self) -> Self {
        Self { forest: self.forest.clone(), tuner: self.tuner.clone(), job: None, closing: None, ..*self }
    }

    pub fn follows_trend(&self) -> bool {
        self.forest.as_ref().is_some_and(|forest| forest.offset.is_some_and(|offset| offset.is_trend()))
    }

    /// The most leaves of each tree in use.
    pub fn leaves(&self) -> Option<usize> {
        self.forest.as_ref().map(|_| self.tuner.leaves())
    }

    /// Returns whether there is a forest. A row that is to be learned goes down the unused stages too.
    pub fn score(&self, attributes: &[f32], will_learn: bool, scratch: &mut Scratch, scores: &mut [f64]) -> bool {
        let Some(forest) = &self.forest else { return false };
        let best = self.tuner.best(forest.stages.len());
        forest.descend(attributes, if will_learn { forest.stages.len() } else { best }, &mut scratch.path);
        forest.scores(&scratch.path, best, scores);
        true
    }

    /// The forest of the closing fit, which is run now if it has not been.
    pub fn closing_forest(&self) -> Option<&Forest> {
        self.closing.as_ref().map(|closing| closing.forest.get_or_init(|| closing.fit.run_twice()))
    }

    /// As [`Self::score`], by that forest.
    pub fn score_closing(&self, attributes: &[f32], scratch: &mut Scratch, scores: &mut [f64]) -> bool {
        let Some(forest) = self.closing_forest() else { return false };
        forest.descend(attributes, forest.stages.len(), &mut scratch.path);
        forest.scores(&scratch.path, forest.stages.len(), scores);
        true
    }

    /// Whether a new closing fit is due after so many rows.
    pub fn is_closing_due(&self, rows: u64, stored: usize) -> bool {
        let last = self.closing.as_ref().map_or(0, |closing| closing.fit.rows);
        self.forest.is_some() && rows.saturating_sub(last) > stored as u64 / CLOSING_LAG
    }

    pub fn close_with(&mut self, fit: Fit) {
        self.closing = Some(Closing { fit, forest: OnceLock::new() });
    }

    pub fn fits(&self) -> impl Iterator<Item = &Fit> {
        self.job.iter().map(Job::work).chain(self.closing.iter().map(|closing| &closing.fit))
    }

    /// The same of a slot that has just been loaded.
    pub fn fits_mut(&mut self) -> impl Iterator<Item = &mut Fit> {
        self.job.iter_mut().filter_map(Job::work_mut).chain(self.closing.iter_mut().map(|closing| &mut closing.fit))
    }

    /// Credits the stages with the label of the row that was last scored. Returns its loss over that of the priors.
    pub fn record_loss(&mut self, task: Task, target: f64, weight: f64, scratch: &Scratch) -> f64 {
        let Some(forest) = &self.forest else { return 0.0 };
        let (target, unit) = (forest.scaled_target(&scratch.path, task, target), forest.prior_loss.max(1e-12));
        let (mut losses, best) = ([0.0; MOST_STAGES + 1], self.tuner.best(forest.stages.len()));
        for (loss, scores) in losses.iter_mut().zip(scratch.path.scores.chunks(forest.priors.len())) {
            *loss = forest.objective.value(task, scores, target) / unit;
        }
        self.tuner.observe(losses[..=forest.stages.len()].iter().map(|loss| weight * loss.min(1e4)));
        losses[best]
    }

    /// Moves the leaves that the row that was last scored reached.
    pub fn learn(&mut self, task: Task, target: f64, weight: f64, scratch: &mut Scratch) {
        let (Some(forest), Scratch { path, residuals, pulls }) = (&mut self.forest, scratch) else { return };
        let (target, outputs) = (forest.scaled_target(path, task, target), forest.priors.len());
        let best = self.tuner.best(forest.stages.len());
        let scores = &path.scores[best * outputs..][..outputs];
        if self.age.is_multiple_of(MEASURED_EVERY) {
            forest.first_scores(path, best, residuals);
            for (total, scores) in self.losses.iter_mut().zip([scores, &residuals[..]]) {
                *total +=
                    weight * (forest.objective.value(task, scores, target) / forest.prior_loss.max(1e-12)).min(1e4);
            }
        }
        residuals.clear();
        residuals.extend_from_slice(scores);
        Loss::residuals(task, residuals, target);
        let curvature = |residual: f64| Loss::curvature(task, residual.abs(), 0.0);
        pulls.clear();
        pulls.extend(
            residuals.iter().map(|&residual| ((weight * residual) as f32, (weight * curvature(residual)) as f32)),
        );
        forest.learn(path, pulls);
    }

    /// Whether the leaves have been seen to gain little by learning, so that a forest of all the rows can take their place.
    pub fn is_steady(&self) -> bool {
        self.losses[0] > (1.0 - DRIFT_SAVING) * self.losses[1]
    }

    /// Counts a row, and does its share of any fit. Returns whether a new one is due on so many `stored` rows.
    pub fn advance(&mut self, is_surprise: bool, stored: usize) -> bool {
        (self.age, self.waiting) = (self.age.saturating_add(1), self.waiting.saturating_add(1));
        self.surprises = self.surprises.saturating_add(is_surprise.into());
        if let Some(forest) = self.job.as_mut().and_then(Job::advance) {
            self.adopt(forest);
        }
        let (is_urgent, stored) = (self.is_fit_urgent(stored), stored as u64);
        self.job.take_if(|job| is_urgent && job.is_spread());
        // Small fits are cheap, and the tuner needs many to find its way.
        let wait = stored / if stored < FEW_ROWS { 4 } else { 2 };
        self.job.is_none() && stored >= FIRST_FIT && (self.waiting >= wait || is_urgent)
    }

    fn is_fit_urgent(&self, stored: usize) -> bool {
        self.waiting == u64::MAX || self.surprises >= (stored as u64 / 32).max(32)
    }

    fn adopt(&mut self, forest: Forest) {
        if let Some(job) = self.job.take() {
            self.tuner.adopt(job.work().plan);
            (self.slices, self.losses) = (job.slices(), self.losses.map(|loss| 0.5 * loss));
            (self.forest, self.fitted_at, self.age) = (Some(forest), job.work().rows, 0);
        }
    }

    /// Unless the fit is urgent, it may take about `lag` of as many rows as are `stored`.
    pub fn start(&mut self, fit: Fit, stored: usize, lag: f64) {
        let period = match self.is_fit_urgent(stored) || stored < FEWEST_TO_SPREAD {
            true => 1,
            // The rows have grown by half since the last fit.
            false => ((lag * stored as f64 / (1.5 * f64::from(self.slices))) as usize).min(LONGEST_PERIOD),
        };
        (self.job, self.waiting, self.surprises) = (Some(Job::spread(fit, period as u8)), 0, 0);
    }

    /// Ends any fit now.
    pub fn finish(&mut self) {
        self.closing = None;
        if let Some(forest) = self.job.as_ref().map(|job| job.work().run_at_once()) {
            self.adopt(forest);
        }
    }

    /// Has the next fit begin at once.
    pub fn schedule_fit(&mut self) {
        self.waiting = u64::MAX;
    }

    pub fn add_class(&mut self, was_binary: bool) {
        self.closing = None;
        if self.job.take().is_some() {
            self.schedule_fit();
        }
        let prior = -libm::log(self.fitted_at as f64 + 1.0);
        self.forest.iter_mut().for_each(|forest| forest.add_class(was_binary, prior));
    }

    pub fn memory(&self) -> usize {
        self.forest.as_ref().map_or(0, Forest::memory) * (1 + usize::from(self.closing.is_some()))
    }

    pub fn is_valid(&self, shape: &Shape, loss: Loss) -> bool {
        let mut forests = self.forest.iter().chain(self.closing.iter().filter_map(|closing| closing.forest.get()));
        forests.all(|forest| forest.is_valid(shape.outputs()) && forest.stages.len() <= MOST_STAGES)
            && self.tuner.is_valid()
            && self.fits().all(|fit| fit.is_valid(shape, loss))
    }
}
