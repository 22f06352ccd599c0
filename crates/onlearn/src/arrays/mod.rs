//! Learning and predicting on arrays in memory.

mod ahead;
#[doc(hidden)]
pub mod bindings;
mod features;
mod labels;
mod matrix;

pub use labels::Labels;
pub use matrix::{Floats, Indices, Matrix};

pub(crate) use features::{Encoder, Scratch};

use crate::model::State;
use crate::trained::Trained;
use crate::{Detail, Model};
use ahead::Ahead;
use features::with_scratch;
use onlearn_core::{Build, Error, ErrorKind, Ranges, Result, Scale, Shape, Task};
use onlearn_io::{LOOK_AHEAD_ROWS, ReadOptions};

/// The listener hears of progress, and the stop flag is looked at, after this many rows.
const ROWS_A_STEP: usize = 256;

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
    fn of(is_value: bool, prediction: f64) -> Self {
        if is_value { Self::Value(prediction) } else { Self::Class(prediction as usize) }
    }
}

impl Model {
    /// Predicts each row and then learns from it, and returns what it predicted before each label.
    ///
    /// The first call settles the task and the classes, unless `labels` declares them. A later class is added, and
    /// makes a model that was guessed to be binary a multiclass one. If any row is bad, none is learned.
    pub fn learn(&mut self, features: Matrix<'_>, labels: Labels<'_>) -> Result<Vec<Prediction>> {
        let (control, mut all) = (self.runtime.control.clone(), Vec::with_capacity(features.rows()));
        let encoder = Encoder { features: features.into(), options: &ReadOptions::default(), control: &control };
        self.learn_each(&encoder, &labels, &mut |one| all.push(one))?;
        let are_values = self.task() == Some(Task::Regression);
        Ok(all.into_iter().map(|one| Prediction::of(are_values, one)).collect())
    }

    /// Starts a new model as [`Model::learn`] on these rows would, and learns nothing, so that they can follow in parts.
    #[doc(hidden)]
    pub fn begin(&mut self, features: Matrix<'_>, labels: Labels<'_>) -> Result<()> {
        if self.state.is_none() {
            let (options, control) = (&ReadOptions::default(), &self.runtime.control);
            self.state = Some(self.start(&Encoder { features: features.into(), options, control }, &labels)?);
        }
        Ok(())
    }

    /// The prediction for each row.
    pub fn predict(&self, features: Matrix<'_>) -> Result<Vec<Prediction>> {
        let are_values = self.task() == Some(Task::Regression);
        Ok(self.collect(features, Detail::Label)?.into_iter().map(|one| Prediction::of(are_values, one)).collect())
    }

    /// The scores, row after row: one for each class in a multiclass task, else one. A binary score from 0 up is positive.
    pub fn scores(&self, features: Matrix<'_>) -> Result<Vec<f64>> {
        self.collect(features, Detail::Scores)
    }

    /// The calibrated probability of each of [`Model::classes`], row after row.
    pub fn probabilities(&self, features: Matrix<'_>) -> Result<Vec<f64>> {
        self.collect(features, Detail::Probabilities)
    }

    fn collect(&self, features: Matrix<'_>, detail: Detail) -> Result<Vec<f64>> {
        let mut all = Vec::with_capacity(features.rows());
        let (options, control) = (&ReadOptions::default(), &self.runtime.control);
        self.answer_each(&Encoder { features: features.into(), options, control }, detail, &mut |row| {
            all.extend_from_slice(row)
        })?;
        Ok(all)
    }

    /// `each` gets a row's scores or probabilities, or its prediction as a class's position or a value.
    fn answer_each(&self, encoder: &Encoder<'_>, detail: Detail, each: &mut dyn FnMut(&[f64])) -> Result<()> {
        let State { schema, trained } = self.learned()?;
        if detail == Detail::Probabilities {
            crate::evaluate::require_classes(trained.task())?;
        }
        encoder.features.check_sizes()?;
        with_scratch(|scratch| {
            for run in encoder.features.runs() {
                scratch.batch.clear();
                encoder.append(run.clone(), schema, scratch)?;
                for (number, step) in scratch.batch.rows().chunks(ROWS_A_STEP).enumerate() {
                    encoder.carry_on(run.start + number * ROWS_A_STEP)?;
                    trained.predict(step, detail, |_, outcome| match detail {
                        Detail::Label => each(&[outcome.prediction]),
                        Detail::Scores => each(outcome.scores),
                        Detail::Probabilities if trained.known_classes == 1 => each(&[1.0]),
                        Detail::Probabilities => each(outcome.probabilities),
                    });
                }
            }
            Ok(())
        })
    }

    fn learn_each(&mut self, encoder: &Encoder<'_>, labels: &Labels<'_>, each: &mut dyn FnMut(f64)) -> Result<()> {
        let (features, is_new) = (encoder.features, self.state.is_none());
        features.check_sizes()?;
        // A single run is checked as it is converted, before any of it is learned. More are checked beforehand, unless
        // that would take nearly as long as learning them, and the model is easily put back.
        let is_long = features.runs().len() > 1;
        let is_undone_on_error = is_long
            && self.settings().algorithm.capabilities().takes_stages
            && self.settings().algorithm.is_built_in()
            && bindings::memory(self) < features.size() / 4;
        let way_back = (is_undone_on_error && !is_new).then(|| self.to_bytes()).transpose()?;
        let state = match &mut self.state {
            Some(state) => state,
            None => self.state.insert(self.start(encoder, labels)?),
        };
        let notices = |state: &State| state.trained.learner.status().notices;
        // Asking for a learner's notices costs more than learning one row.
        let told = (features.rows() > 1).then(|| if is_new { 0 } else { notices(state).len() });
        let learned = with_scratch(|scratch| {
            if is_long && !is_undone_on_error {
                state.check(encoder, scratch)?;
            }
            if !is_long || self.runtime.threads == 1 || !state.trained.settings.algorithm.is_online() {
                return state.learn(encoder, labels, None, scratch, each);
            }
            std::thread::scope(|scope| {
                let ahead = Ahead::start(scope, features, &state.schema);
                state.learn(encoder, labels, ahead, scratch, each)
            })
        });
        if let Some(told) = told {
            notices(state).iter().skip(told).for_each(|notice| encoder.control.notice(notice));
        }
        let Err(error) = learned else { return Ok(()) };
        let is_fault = error.kind() != ErrorKind::Interrupted;
        if (is_undone_on_error && is_fault) || (is_new && state.trained.rows == 0) {
            self.state = way_back.map(|bytes| crate::model_file::decode(&bytes, &self.runtime)).transpose()?;
        }
        Err(error)
    }

    /// Builds the learner from what a file's look-ahead would show.
    fn start(&self, encoder: &Encoder<'_>, labels: &Labels<'_>) -> Result<State> {
        let (features, scratch) = (encoder.features, &mut Scratch::default());
        let mut schema = encoder.first_schema(labels, self.settings().forced_task())?;
        let classes = schema.classes().len();
        let mut shape = Shape::new(schema.task(), classes, 0);
        shape.ranges = (self.settings().recipe.scale == Some(Scale::MinMax)).then(Ranges::default);
        if shape.ranges.is_some() && features.rows() == 1 {
            return Err(Error::usage("--scale minmax takes its ranges from the first batch, which has one row"));
        }
        let surveyed = if shape.ranges.is_some() { features.rows() } else { LOOK_AHEAD_ROWS };
        labels.targets(&mut schema, features.rows(), &mut scratch.targets)?;
        for rows in features.runs().take_while(|rows| rows.start < surveyed) {
            scratch.batch.clear();
            encoder.append_learning(rows.clone(), &mut schema, scratch)?;
            labels.attach(&scratch.targets, rows.start, &mut scratch.batch);
            let early = scratch.batch.rows().slice(0..LOOK_AHEAD_ROWS.saturating_sub(rows.start).min(rows.len()));
            shape.dimension = shape.dimension.max(early.dimension());
            shape.ranges.iter_mut().for_each(|ranges| ranges.observe(scratch.batch.rows()));
        }
        Ok(State { trained: Trained::new(self.settings(), shape, classes, &self.runtime)?, schema })
    }
}

impl State {
    fn check(&mut self, encoder: &Encoder<'_>, scratch: &mut Scratch) -> Result<()> {
        if encoder.features.is_plainly_sound() {
            return Ok(());
        }
        encoder.features.runs().try_for_each(|run| {
            scratch.batch.clear();
            encoder.carry_on(0)?;
            encoder.append_learning(run, &mut self.schema, scratch)
        })
    }

    fn learn(
        &mut self,
        encoder: &Encoder<'_>,
        labels: &Labels<'_>,
        ahead: Option<Ahead>,
        scratch: &mut Scratch,
        each: &mut dyn FnMut(f64),
    ) -> Result<()> {
        let (features, rows) = (encoder.features, encoder.features.rows());
        let (is_online, mut done) = (self.trained.settings.algorithm.is_online(), 0);
        scratch.batch.clear();
        for run in features.runs() {
            let is_last = run.end == rows;
            match ahead.as_ref().filter(|_| run.start > 0) {
                Some(ahead) => ahead.next(&mut scratch.batch)?,
                None => encoder.append_learning(run, &mut self.schema, scratch)?,
            }
            if !is_online && !is_last {
                continue;
            }
            if done == 0 {
                labels.targets(&mut self.schema, rows, &mut scratch.targets)?;
            }
            labels.attach(&scratch.targets, done, &mut scratch.batch);
            for step in scratch.batch.rows().chunks(if is_online { ROWS_A_STEP } else { rows }) {
                encoder.carry_on(done)?;
                let learned = self.trained.learn(step, Detail::Label, |_, outcome| each(outcome.prediction));
                self.schema.set_task(self.trained.task());
                learned?;
                done += step.len();
            }
            scratch.batch.clear();
        }
        Ok(())
    }
}
