//! Learning and predicting on matrices, frames and records in memory.

use super::outline::Outline;
use crate::answer::Answerer;
use crate::input::{Layout, Prefetcher, Scratch, place, with_scratch};
use crate::metrics::{Metrics, Outcome};
use crate::model::{Alerts, ColumnsVersion, DriftWatch, FEWEST, Replay, State, Trained, horizon};
use crate::{Answer, AnswerColumn, Features, Labels, Model, PredictOptions, Prediction, ReadOptions};
use onlearn_core::Task;
use onlearn_core::options::{LABEL_TIME, SCALE_MINMAX};
use onlearn_core::{Build, Error, ErrorKind, Ranges, Result, Rows, Scale};
use onlearn_io::LOOK_AHEAD_ROWS;

/// The listener hears of progress, and the stop flag is looked at, after this many rows.
pub(super) const ROWS_A_STEP: usize = 256;

/// For rows that are a whole table, and no part of a stream.
struct Table<'a> {
    outline: &'a mut Outline,
    refuses_spikes: bool,
}

impl Model {
    /// Predicts each row and then learns from it, and returns what it predicted before each label.
    ///
    /// The first call settles the task and the classes, unless `labels` declares them. A later class is added, and
    /// makes a model that was guessed to be binary a multiclass one. If any row is bad, none is learned.
    pub fn learn<'a>(&mut self, features: impl Into<Features<'a>>, labels: Labels<'_>) -> Result<Vec<Prediction>> {
        let control = self.runtime.control.clone();
        self.learn_all(&features.into().or_control(&control), &labels, None)
    }

    /// Starts a new model as [`Model::learn`] on these rows would, and learns nothing, so that they can follow in parts.
    pub fn begin<'a>(&mut self, features: impl Into<Features<'a>>, labels: Labels<'_>) -> Result<()> {
        if self.state.is_none() {
            self.state = Some(self.start(&features.into().or_control(&self.runtime.control), &labels)?);
        }
        Ok(())
    }

    /// The prediction for each row, which may come long after the last label unless it is [`Features::fresh`].
    pub fn predict<'a>(&self, features: impl Into<Features<'a>>) -> Result<Vec<Prediction>> {
        self.predict_all(features.into())
    }

    // Not generic, so that it is compiled once, beside what it calls.
    fn predict_all(&self, features: Features<'_>) -> Result<Vec<Prediction>> {
        let (task, mut all) = (self.learned()?.trained.task(), Vec::with_capacity(features.rows()));
        self.answer(features, false, |outcome| all.push(Prediction::of(task, outcome.prediction)))?;
        Ok(all)
    }

    /// The scores, row after row: one for each tag, or class of a multiclass task, else one. A binary score from 0 up is positive.
    pub fn scores<'a>(&self, features: impl Into<Features<'a>>) -> Result<Vec<f64>> {
        let mut all = Vec::new();
        self.answer(features.into(), false, |outcome| all.extend_from_slice(outcome.scores))?;
        Ok(all)
    }

    /// The calibrated probability of each of [`Model::classes`], row after row.
    pub fn probabilities<'a>(&self, features: impl Into<Features<'a>>) -> Result<Vec<f64>> {
        PredictOptions::default().proba(true).check(self.task())?;
        let (has_one_class, mut all) = (self.learned()?.trained.has_sole_class(), Vec::new());
        self.answer(features.into(), true, |outcome| {
            all.extend_from_slice(if has_one_class { &[1.0] } else { outcome.probabilities })
        })?;
        Ok(all)
    }

    /// What `options` ask about each row: its ids, probabilities, likeliest classes, interval and reasons.
    pub fn answers<'a>(&self, features: impl Into<Features<'a>>, options: &PredictOptions) -> Result<Vec<Answer>> {
        let (State { schema, trained }, features) = (self.ready()?, features.into().or_control(&self.runtime.control));
        let mut read = ReadOptions(features.options.clone());
        self.ask_for_copies(&mut read.0, options);
        let (features, references) = (features.options(&read).fresh(features.fresh || options.fresh), self.cached());
        let answerer = Answerer { options, ids: &read.0.copied_ids, references: Some(&references) };
        answerer.check(trained, horizon(features.fresh), features.listener())?;
        let alerts = &mut Alerts::default();
        let (copied, mut answers) = (features.copied(schema)?, Vec::with_capacity(features.rows()));
        self.each_step(&features, options.rows_a_step().min(ROWS_A_STEP), |rows| {
            let copied = copied.get(answers.len()..).unwrap_or_default();
            answerer.predict((trained, schema), rows, copied, alerts, |answer| answers.push(std::mem::take(answer)))
        })?;
        Ok(answers)
    }

    /// The same answers as the columns that a CSV file of them would have, each after its name.
    pub fn answer_columns<'a>(
        &self,
        features: impl Into<Features<'a>>,
        options: &PredictOptions,
    ) -> Result<Vec<(String, AnswerColumn)>> {
        let (state, features) = (self.ready()?, features.into());
        let (answers, mut read) = (self.answers(features, options)?, features.options.clone());
        self.ask_for_copies(&mut read, options);
        crate::answer::tabulated(&answers, options, (&state.trained, &state.schema), &read.copied_ids)
    }

    fn answer(
        &self,
        features: Features<'_>,
        wants_probabilities: bool,
        mut each: impl FnMut(&Outcome<'_>),
    ) -> Result<()> {
        let (trained, mut alerts) = (&self.ready()?.trained, Alerts::default());
        self.each_step(&features.or_control(&self.runtime.control), ROWS_A_STEP, |rows| {
            trained.predict(rows, wants_probabilities, |_, outcome| each(&alerts.follow(trained, outcome)));
            Ok(())
        })
    }

    /// Converts rows that are to be predicted, and warns of columns that have left the training data.
    #[inline]
    pub(super) fn each_step(
        &self,
        features: &Features<'_>,
        size: usize,
        mut each: impl FnMut(Rows<'_>) -> Result<()>,
    ) -> Result<()> {
        let state @ State { schema, trained } = self.learned()?;
        features.check_sizes()?;
        // Looking for drift takes as long as a linear learner does for thousands of rows of a matrix.
        let is_fast =
            || matches!(features.layout, Layout::Matrix(_)) && trained.settings.algorithm.capabilities().takes_stages;
        let is_watched = features.rows() >= FEWEST && (features.rows() >= 100_000 || !is_fast());
        let mut drift = is_watched.then(DriftWatch::default);
        features.check_keys(schema, trained.rows)?;
        let (events, mut replay) = (features.events(schema)?, Replay::default());
        // Rows that are out of order can be replayed only all together.
        let whole = (!events.is_sorted_by_key(|event| event.time)).then(|| 0..features.rows());
        with_scratch(|scratch| {
            for run in whole.clone().into_iter().chain(features.runs().filter(|_| whole.is_none())) {
                scratch.batch.clear();
                features.append(run.clone(), schema, scratch)?;
                let rows = scratch.batch.rows().with_columns(schema).at_horizon(horizon(features.fresh));
                drift.iter_mut().for_each(|drift| drift.observe(rows));
                let rows = replay.complete(trained, rows, events.get(run.clone()).unwrap_or_default());
                for (number, step) in rows.chunks(size).enumerate() {
                    features.report_progress(run.start + number * size)?;
                    each(step)?;
                }
            }
            drift.iter_mut().for_each(|drift| drift.warn(state, features.listener()));
            Ok(())
        })
    }

    pub(super) fn learn_all(
        &mut self,
        features: &Features<'_>,
        labels: &Labels<'_>,
        outline: Option<&mut Outline>,
    ) -> Result<Vec<Prediction>> {
        let is_new = self.state.is_none();
        let table = outline.map(|outline| Table { outline, refuses_spikes: self.refuses_spikes() });
        let is_new_table = is_new && table.is_some();
        if features.options.label_time.is_some() {
            return Err(Error::usage(format!("{LABEL_TIME} needs Model::learn_with")));
        }
        features.check_sizes()?;
        if features.rows() > 1
            && !matches!(features.layout, Layout::Matrix(_))
            && self
                .state_for(features, labels)?
                .goes_back_in_time(features)
                .inspect_err(|_| _ = self.state.take_if(|_| is_new))?
        {
            let answers = self.learn_with(*features, *labels, &crate::TrainOptions::default());
            self.state.take_if(|_| is_new && answers.is_err());
            return answers.map(|all| all.into_iter().filter_map(|answer| answer.prediction).collect());
        }
        // A single run is checked as it is converted, before any of it is learned. More are checked beforehand, unless
        // that would take nearly as long as learning them, and the model is easily put back.
        let is_long = features.runs().len() > 1;
        let is_undone_on_error = is_long
            && self.settings().algorithm.capabilities().takes_stages
            && self.settings().algorithm.is_built_in()
            && self.memory() < features.size() / 4;
        let snapshot = (is_undone_on_error && !is_new).then(|| self.to_bytes()).transpose()?;
        let threads = self.runtime.threads;
        self.state_for(features, labels)?;
        let state = self.state.as_mut().expect("it has just been made");
        let metrics = self.kept.as_mut().map(|kept| kept.open(&state.trained));
        let notices = |state: &State| state.trained.learner.status().notices;
        // Asking for a learner's notices costs more than learning one row.
        let told = (features.rows() > 1).then(|| if is_new { 0 } else { notices(state).len() });
        let learned = with_scratch(|scratch| {
            if is_long && !is_undone_on_error {
                state.check(features, scratch)?;
            }
            if !is_long || threads == 1 || !state.trained.settings.algorithm.is_online() {
                return state.learn(features, labels, None, table, scratch, metrics);
            }
            std::thread::scope(|scope| {
                let prefetcher = Prefetcher::start(scope, *features, &state.schema);
                state.learn(features, labels, prefetcher, table, scratch, metrics)
            })
        });
        if let Some(told) = told {
            notices(state).iter().skip(told).for_each(|notice| features.listener().notice(notice));
        }
        let Err(error) = learned else { return learned };
        let is_fault = error.kind() != ErrorKind::Interrupted;
        if ((is_undone_on_error || is_new_table) && is_fault) || (is_new && state.trained.rows == 0) {
            self.kept.iter_mut().for_each(|kept| **kept = Default::default());
            self.state = snapshot.map(|bytes| crate::model::file::decode(&bytes, None, &self.runtime)).transpose()?;
        }
        Err(error)
    }

    /// The state that learns these rows. It is made if need be, and has no rows waiting from a run.
    pub(super) fn state_for(&mut self, features: &Features<'_>, labels: &Labels<'_>) -> Result<&mut State> {
        self.columns_version = ColumnsVersion::new();
        if self.state.is_none() {
            self.state = Some(self.start(features, labels)?);
        }
        let state = self.state.as_mut().expect("it has just been made");
        if state.trained.waiting.lag.is_some() {
            state.learn_waiting()?;
        }
        Ok(state)
    }

    /// Builds the learner from what a file's look-ahead would show.
    pub(crate) fn start(&self, features: &Features<'_>, labels: &Labels<'_>) -> Result<State> {
        let (scratch, mut options) = (&mut Scratch::default(), crate::ReadOptions(features.options.clone()));
        options.0.has_arrival_times = features.arrival.is_some();
        self.settings().add_preferences(&mut options.0);
        let features = features.options(&options);
        let mut schema = features.first_schema(labels, self.settings().forced_task())?;
        let (classes, mut shape) = (schema.classes().len(), schema.shape(0));
        shape.ranges = (self.settings().recipe.scale == Some(Scale::MinMax)).then(Ranges::default);
        if shape.ranges.is_some() && features.rows() == 1 {
            return Err(Error::usage(format!(
                "{SCALE_MINMAX} takes its ranges from the first batch, which has one row"
            )));
        }
        let surveyed = if shape.ranges.is_some() { features.rows() } else { LOOK_AHEAD_ROWS };
        labels.targets(&mut schema, features.rows(), &mut scratch.targets)?;
        for rows in features.runs().take_while(|rows| rows.start < surveyed) {
            scratch.batch.clear();
            features.append_learning(rows.clone(), &mut schema, scratch)?;
            labels.attach(&scratch.targets, rows.start, &schema, &mut scratch.batch);
            let early = scratch.batch.rows().slice(0..LOOK_AHEAD_ROWS.saturating_sub(rows.start).min(rows.len()));
            shape.dimension = shape.dimension.max(early.dimension());
            shape.ranges.iter_mut().for_each(|ranges| ranges.observe(scratch.batch.rows()));
        }
        let mut trained = Trained::new(self.settings(), shape, classes, &self.runtime)?;
        trained.ids.clone_from(&options.0.id);
        trained.settle_decision(schema.classes())?;
        if trained.task() == Task::Multilabel {
            trained.know_classes(schema.classes().len())?;
        }
        trained.waiting.queue = self.unstarted.clone();
        Ok(State::new(schema, trained, &options.0, self.runtime.max_memory))
    }
}

impl State {
    /// Whether the rows have times, and are not in their order.
    fn goes_back_in_time(&self, features: &Features<'_>) -> Result<bool> {
        if self.schema.time_column().is_none() && features.options.time.is_none() {
            return Ok(false);
        }
        let read = ReadOptions(onlearn_io::ReadOptions { in_time_order: true, ..features.options.clone() });
        Ok(!features.options(&read).copied(&self.schema)?.iter().filter_map(|copied| copied.time).is_sorted())
    }

    fn check(&mut self, features: &Features<'_>, scratch: &mut Scratch) -> Result<()> {
        if features.is_certainly_valid() {
            return Ok(());
        }
        features.runs().try_for_each(|run| {
            scratch.batch.clear();
            features.report_progress(0)?;
            features.append_learning(run, &mut self.schema, scratch)
        })
    }

    fn learn(
        &mut self,
        features: &Features<'_>,
        labels: &Labels<'_>,
        mut prefetcher: Option<Prefetcher>,
        mut table: Option<Table<'_>>,
        scratch: &mut Scratch,
        mut metrics: Option<&mut Metrics>,
    ) -> Result<Vec<Prediction>> {
        let (rows, mut predictions) = (features.rows(), Vec::with_capacity(features.rows()));
        let (is_online, mut done) = (self.trained.settings.algorithm.is_online(), 0);
        let mut events = Vec::new();
        scratch.batch.clear();
        for run in features.runs() {
            let is_last = run.end == rows;
            match prefetcher.as_mut().filter(|_| run.start > 0) {
                Some(prefetcher) => prefetcher.next(&mut scratch.batch)?,
                None => features.append_learning(run, &mut self.schema, scratch)?,
            }
            if !is_online && !is_last {
                continue;
            }
            if done == 0 {
                labels.targets(&mut self.schema, rows, &mut scratch.targets)?;
                self.trained.check_targets(&scratch.targets, place)?;
                events = features.events(&self.schema)?;
            }
            labels.attach(&scratch.targets, done, &self.schema, &mut scratch.batch);
            table.iter_mut().for_each(|table| table.outline.observe(scratch.batch.rows(), self.trained.task()));
            let refuses_spikes = table.as_ref().is_some_and(|table| table.refuses_spikes);
            let learned = self.trained.rows;
            let place = |at| if rows > 1 { place(done + at) } else { format!("row {} of the stream", learned + 1) };
            self.trained.admit(&scratch.batch, &self.schema, place, refuses_spikes, features.listener())?;
            for step in scratch.batch.rows().chunks(if is_online { ROWS_A_STEP } else { rows }) {
                features.report_progress(done)?;
                let task = self.trained.task();
                let events = events.get(done..).unwrap_or_default();
                let wants_probabilities = metrics.is_some() && self.trained.has_cheap_probabilities();
                let record = |at: usize, outcome: &Outcome<'_>| {
                    predictions.push(Prediction::of(task, outcome.prediction));
                    metrics.iter_mut().for_each(|all| {
                        all.record(task, outcome, (step.targets()[at], step.listed(at)), events.get(at))
                    });
                };
                let learned =
                    self.trained.learn_events(step.with_columns(&self.schema), events, wants_probabilities, record);
                self.schema.set_task(self.trained.task());
                learned?;
                done += step.len();
            }
            scratch.batch.clear();
        }
        Ok(predictions)
    }
}
