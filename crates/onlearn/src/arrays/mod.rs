//! Learning and predicting on arrays in memory.

mod labels;
mod matrix;

pub use labels::Labels;
pub use matrix::{Floats, Indices, Matrix};

use crate::Model;
use crate::model::State;
use crate::trained::{Outcome, Trained};
use onlearn_core::{Batch, Error, Ranges, Result, Scale, Shape, Task};
use onlearn_io::{LOOK_AHEAD_ROWS, Schema};
use std::cell::Cell;

/// What a model predicts for a row.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Prediction {
    /// A position in [`Model::classes`].
    Class(usize),
    /// The value, in regression.
    Value(f64),
}

impl Prediction {
    fn of(task: Task, outcome: &Outcome<'_>) -> Self {
        if task == Task::Regression {
            Self::Value(outcome.prediction)
        } else {
            Self::Class(outcome.prediction as usize)
        }
    }
}

impl Model {
    /// Predicts each row and then learns from it, and returns what it predicted before each label.
    ///
    /// The first call settles the task and the classes, unless `labels` declares them. A later class is added, and
    /// makes a model that was guessed to be binary a multiclass one. If any row is bad, none is learned.
    pub fn learn(&mut self, features: Matrix<'_>, labels: Labels<'_>) -> Result<Vec<Prediction>> {
        features.check_sizes()?;
        with_scratch(|batch| {
            if self.state.is_some() {
                return self.learn_checked(&features, &labels, batch);
            }
            self.start(&features, &labels, batch)?;
            self.learn_checked(&features, &labels, batch)
                .inspect_err(|_| self.state.take_if(|state| state.trained.rows == 0).map_or((), drop))
        })
    }

    /// Starts a new model as [`Model::learn`] on these rows would, and learns nothing, so that they can follow in parts.
    #[doc(hidden)]
    pub fn begin(&mut self, features: Matrix<'_>, labels: Labels<'_>) -> Result<()> {
        features.check_sizes()?;
        if self.state.is_some() { Ok(()) } else { with_scratch(|batch| self.start(&features, &labels, batch)) }
    }

    /// The prediction for each row.
    pub fn predict(&self, features: Matrix<'_>) -> Result<Vec<Prediction>> {
        let task = self.learned()?.trained.task();
        self.collect(&features, |outcome, all| all.push(Prediction::of(task, outcome)))
    }

    /// The scores, row after row: one for each class in a multiclass task, else one. A binary score from 0 up is positive.
    pub fn scores(&self, features: Matrix<'_>) -> Result<Vec<f64>> {
        self.collect(&features, |outcome, all| all.extend_from_slice(outcome.scores))
    }

    /// The calibrated probability of each of [`Model::classes`], row after row.
    pub fn probabilities(&self, features: Matrix<'_>) -> Result<Vec<f64>> {
        crate::evaluate::require_classes(self.learned()?.trained.task())?;
        let is_sole = self.classes().len() == 1;
        self.collect(&features, |outcome, all| {
            all.extend_from_slice(if is_sole { &[1.0] } else { outcome.probabilities })
        })
    }

    fn collect<T>(&self, features: &Matrix<'_>, mut each: impl FnMut(&Outcome<'_>, &mut Vec<T>)) -> Result<Vec<T>> {
        let State { schema, trained } = self.learned()?;
        features.check_sizes()?;
        let mut all = Vec::with_capacity(features.rows());
        with_scratch(|batch| {
            for rows in features.runs() {
                self.runtime.control.check()?;
                batch.clear();
                features.append(rows, schema, batch)?;
                trained.predict(batch.rows(), |_, outcome| each(outcome, &mut all));
            }
            Ok(all)
        })
    }

    /// Builds the learner from what a file's look-ahead would show.
    fn start(&mut self, features: &Matrix<'_>, labels: &Labels<'_>, batch: &mut Batch) -> Result<()> {
        if features.rows() == 0 {
            return Err(Error::data("there are no rows"));
        }
        let mut schema = labels.first_schema(self.settings().forced_task(), &self.runtime.control)?;
        let classes = schema.classes().len();
        let mut shape = Shape::new(schema.task(), classes, 0);
        shape.ranges = (self.settings().recipe.scale == Some(Scale::MinMax)).then(Ranges::default);
        let surveyed = if shape.ranges.is_some() { features.rows() } else { LOOK_AHEAD_ROWS };
        let targets = labels.targets(&mut schema, features.rows())?;
        for rows in features.runs().take_while(|rows| rows.start < surveyed) {
            batch.clear();
            features.append_learning(rows.clone(), &mut schema, batch)?;
            labels.attach(&targets, rows.start, batch);
            let early = batch.rows().slice(0..LOOK_AHEAD_ROWS.saturating_sub(rows.start).min(rows.len()));
            shape.dimension = shape.dimension.max(early.dimension());
            shape.ranges.iter_mut().for_each(|ranges| ranges.observe(batch.rows()));
        }
        let trained = Trained::new(self.settings(), shape, classes, &self.runtime)?;
        self.state = Some(State { schema, trained });
        Ok(())
    }

    fn learn_checked(
        &mut self,
        features: &Matrix<'_>,
        labels: &Labels<'_>,
        batch: &mut Batch,
    ) -> Result<Vec<Prediction>> {
        let Some(State { schema, trained }) = &mut self.state else { unreachable!("the model was started") };
        let control = &self.runtime.control;
        // A single run is checked as it is converted, before any of it is learned.
        if features.runs().len() > 1 {
            check_values(features, schema, batch)?;
        }
        let mut predictions = Vec::with_capacity(features.rows());
        let mut targets = None;
        batch.clear();
        for rows in features.runs() {
            control.check()?;
            let is_last = rows.end == features.rows();
            features.append_learning(rows, schema, batch)?;
            if !trained.settings.algorithm.is_online() && !is_last {
                continue;
            }
            let targets = match &targets {
                Some(targets) => targets,
                None => targets.insert(labels.targets(schema, features.rows())?),
            };
            labels.attach(targets, predictions.len(), batch);
            let task = trained.task();
            let learned = trained.learn(batch.rows(), |_, outcome| predictions.push(Prediction::of(task, outcome)));
            schema.set_task(trained.task());
            learned?;
            batch.clear();
        }
        Ok(predictions)
    }
}

fn check_values(features: &Matrix<'_>, schema: &Schema, batch: &mut Batch) -> Result<()> {
    features.runs().try_for_each(|rows| {
        batch.clear();
        features.append(rows, schema, batch)
    })
}

/// Lends this thread's batch, so that a call on one row allocates none.
fn with_scratch<T>(work: impl FnOnce(&mut Batch) -> T) -> T {
    const MOST_KEPT: usize = 1 << 18;
    thread_local!(static SCRATCH: Cell<Batch> = Cell::default());
    let mut batch = SCRATCH.take();
    let result = work(&mut batch);
    if batch.values.capacity() <= MOST_KEPT {
        SCRATCH.set(batch);
    }
    result
}
