//! How good predictions were, in memory that does not grow with the rows. Every labelled row counts once.

mod auc;
mod classification;
mod curve;
mod regression;

pub(crate) use classification::Classification;
pub(crate) use curve::{Curve, CurvePoint, RECENT_ROWS};
pub(crate) use regression::Regression;

use crate::trained::Outcome;
use onlearn_core::Task;

#[derive(Clone, Debug, Default)]
pub(crate) struct Metrics {
    pub unlabelled_rows: u64,
    /// Of mistakes, or of squared errors.
    pub curve: Curve,
    pub classification: Classification,
    pub regression: Regression,
}

impl Metrics {
    #[inline]
    pub fn record(&mut self, task: Task, outcome: &Outcome<'_>, target: f64) {
        if target.is_nan() {
            self.unlabelled_rows += 1;
        } else if task == Task::Regression {
            self.regression.record(outcome.prediction, target);
            self.curve.record((outcome.prediction - target).powi(2));
        } else {
            self.classification.record(task, outcome, target as usize);
            self.curve.record(f64::from(u8::from(outcome.prediction != target)));
        }
    }

    pub fn rows(&self) -> u64 {
        self.curve.rows() + self.unlabelled_rows
    }
}
