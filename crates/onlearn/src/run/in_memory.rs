//! A training run over a matrix, a frame or records.

use super::feed::InMemory;
use super::training::{Answers, End, Run};
use crate::TrainOptions;
use crate::model::{ColumnsVersion, OnSpike, State};
use crate::{Answer, Dataset, Features, Labels, Model, ReadOptions};
use onlearn_core::options::{OUTPUT, PREDICTIONS, TUNE};
use onlearn_core::{Error, ErrorKind, Result};

impl Model {
    /// As [`Model::learn`], with the delay, the answers, the shuffle and the passes of `options`. It copies the rows.
    /// Returns what was said before each label, in the order of the rows. Labels that still wait are learned at the end.
    pub fn learn_with<'a>(
        &mut self,
        features: impl Into<Features<'a>>,
        labels: Labels<'_>,
        options: &TrainOptions,
    ) -> Result<Vec<Answer>> {
        self.run_or_forget(features.into(), &labels, options, false)
    }

    /// The same for a whole table, which is learned anew if it is sorted, as by [`Model::fit`].
    pub fn fit_with<'a>(
        &mut self,
        features: impl Into<Features<'a>>,
        labels: Labels<'_>,
        options: &TrainOptions,
    ) -> Result<Vec<Answer>> {
        self.run_or_forget(features.into(), &labels, options, true)
    }

    fn run_or_forget(
        &mut self,
        features: Features<'_>,
        labels: &Labels<'_>,
        options: &TrainOptions,
        is_table: bool,
    ) -> Result<Vec<Answer>> {
        let (control, is_new) = (self.runtime.control.clone(), self.state.is_none());
        self.columns_version = ColumnsVersion::new();
        let answers = self.run_on(features.or_control(&control), labels, options, is_table);
        if is_new && answers.is_err() {
            self.state = None;
        }
        answers
    }

    fn run_on(
        &mut self,
        features: Features<'_>,
        labels: &Labels<'_>,
        options: &TrainOptions,
        is_table: bool,
    ) -> Result<Vec<Answer>> {
        if options.tune || options.output.is_some() || options.predictions.is_some() {
            return Err(Error::usage(format!("{TUNE}, {OUTPUT} and {PREDICTIONS} are for training on files")));
        }
        let mut read = ReadOptions(features.options.clone());
        let lag = self.lag(options.delay, &mut read.0)?;
        options.check(self.settings(), lag.as_ref())?;
        options.set_order(self.settings(), &mut read.0)?;
        self.ask_for_copies(&mut read.0, &options.answers);
        let (features, runtime) = (features.options(&read), self.runtime.clone().control(features.listener().clone()));
        let order = (is_table && lag.is_none() && options.shuffle.is_none()).then(|| self.order_watch(false)).flatten();
        let on_spike = if is_table { self.on_spike(options) } else { OnSpike::Warn };
        let state = match &mut self.state {
            Some(state) => state,
            None => {
                let mut state = self.start(&features, labels)?;
                if lag.is_some() {
                    let has_declared = labels.declares_classes() || !read.0.classes.is_empty();
                    let trained = self.start_late(&state.schema, state.trained.shape, has_declared)?;
                    state = State::new(state.schema, trained, &read.0, runtime.max_memory);
                }
                self.state.insert(state)
            }
        };
        let data = Dataset::of_arrays_onto(&features, labels, state.schema.clone(), &runtime)?;
        state.trained.admit_with(data.batch(), &data.schema, crate::input::place, on_spike, &runtime.control)?;
        if options.shuffle.is_some() && lag.is_none() {
            state.trained.know_classes(data.classes().len())?;
        }
        let mut run = Run::new(options, lag, &read.0.id, Answers::Kept, &runtime);
        (run.is_admitted, run.order) = (true, order);
        let end =
            run.repeat(|run| run.pass_over(&mut state.trained, &mut InMemory::new(&data, options.shuffle, run.pass)));
        state.schema = run.adopt(&state.trained, data.schema)?;
        state.schema.set_task(state.trained.task());
        if end? == End::Interrupted {
            return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
        }
        run.review(&state.trained);
        self.kept.iter_mut().for_each(|kept| kept.close_with(&run));
        if let Some(order) = run.order.take() {
            self.reorder_arrays(order, (&features, labels), options.pass_count())?;
        }
        if is_table && run.lag.is_none() {
            self.conclude()?;
        }
        let mut answers: Vec<Answer> = run.answers.into_iter().map(|(_, answer)| answer).collect();
        if !run.class_order.is_sorted() {
            answers.iter_mut().for_each(|answer| answer.reorder(&run.class_order));
        }
        Ok(answers)
    }
}
