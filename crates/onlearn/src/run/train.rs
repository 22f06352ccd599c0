//! Training from files: deciding how the data is read, and what a run's end means.

use super::feed::InMemory;
use super::rescue::rescue;
use super::summary::Pass;
use super::training::{Answers, End, Run};
use crate::base::files::{self, Output};
use crate::base::transcript::Transcript;
use crate::input::{no_labels, one_class, settle_task};
use crate::metrics::Progress;
use crate::model::{ColumnsVersion, State, Trained, file};
use crate::options::Lag;
use crate::{Dataset, Model, OutputFormat, Runtime, Source, Summary, TrainOptions};
use onlearn_core::limits::MAX_CLASSES;
use onlearn_core::options::TARGET;
use onlearn_core::options::{ID, SCALE_MINMAX, SCALE_STANDARD, TUNE};
use onlearn_core::{Error, ErrorKind, Ranges, Result, Scale, Shape, Task};
use onlearn_io::{Purpose, Schema};

impl Model {
    /// Makes one test-then-train pass over a file, in memory that does not grow with the rows.
    /// A model that has learned before goes on from where it was.
    pub fn train(&mut self, source: impl Into<Source>) -> Result<Summary> {
        self.train_with(source, &TrainOptions::default())
    }

    /// Trains with a shuffle, several passes, tuning, late labels, checkpoints or a file of predictions.
    ///
    /// After an error a new model has still learned nothing, and any other holds the rows before the fault. A pipe
    /// cannot be read again, so its rows are then saved beside the output, and the error says where.
    pub fn train_with(&mut self, source: impl Into<Source>, options: &TrainOptions) -> Result<Summary> {
        let mut source = source.into();
        let lag = self.lag(options.delay, &mut source.options)?;
        options.check(self.settings(), lag.as_ref())?;
        options.set_order(self.settings(), &mut source.options)?;
        options.check_files(source.is_rereadable())?;
        options.output.iter().chain(&options.predictions).try_for_each(|path| source.check_output(path))?;
        let is_new = self.state.is_none();
        if is_new {
            source.options.task = source.options.task.or(self.settings().forced_task());
            self.settings().add_preferences(&mut source.options);
            if self.settings().recipe.scale == Some(Scale::MinMax) && !source.is_rereadable() {
                return Err(Error::usage(format!(
                    "{SCALE_MINMAX} needs the whole file's range, so not a pipe; use {SCALE_STANDARD}"
                )));
            }
        } else if options.tune {
            return Err(Error::usage(format!("{TUNE} is for a new model; a resumed one keeps its parameters")));
        }
        self.columns_version = ColumnsVersion::new();
        if self.output_format(&source, options).is_some() {
            self.ask_for_copies(&mut source.options, &options.answers);
        }
        let (transcript, control) = Transcript::of(&self.runtime.control);
        let outer = std::mem::replace(&mut self.runtime.control, control);
        let rows_before = self.rows();
        let mut summary = self.train_checked(&source, options, lag, transcript);
        if let Some(output) = options.output.as_ref().filter(|_| !source.is_rereadable() && self.rows() > rows_before) {
            summary = summary.map_err(|error| rescue(error, output, self.rows(), &|path| self.save(path)));
        }
        self.runtime.control = outer;
        if is_new && summary.is_err() {
            self.state = None;
        }
        summary
    }

    /// Of the predictions, unless they are plain lines or not written.
    fn output_format(&self, source: &Source, options: &TrainOptions) -> Option<OutputFormat> {
        let remembers_ids = self.state.as_ref().is_some_and(|state| !state.trained.ids.is_empty());
        options.answers.format_for(options.predictions.as_deref()?, !source.options.id.is_empty(), remembers_ids)
    }

    fn new_run<'a>(&self, source: &Source, options: &'a TrainOptions, lag: Option<Lag>) -> Result<Run<'a>> {
        let destination = match &options.predictions {
            Some(path) => {
                Answers::Pending(Output::create(path, source.is_rereadable())?, self.output_format(source, options))
            }
            None => Answers::Dropped,
        };
        let is_table = lag.is_none() && options.shuffle.is_none();
        let mut run = Run::new(options, lag, &source.options.id, destination, &self.runtime);
        run.order = is_table.then(|| self.order_watch(!source.is_rereadable())).flatten();
        run.on_spike = self.on_spike(options);
        Ok(run)
    }

    /// A learner whose labels come late. Unless they are declared, it knows nothing of the classes that were read ahead.
    pub(super) fn start_late(&self, schema: &Schema, shape: Shape, has_declared_classes: bool) -> Result<Trained> {
        if schema.task() == Task::Regression && shape.ranges.is_some() {
            return Err(Error::usage(format!(
                "{SCALE_MINMAX} would see targets before they are due; use {SCALE_STANDARD}"
            )));
        }
        // A decision and a row's costs go by the classes' numbers, which must then be the reader's.
        let needs_numbers = shape.has_costs || !self.decision().is_default();
        if has_declared_classes || needs_numbers || !schema.task().has_classes() {
            return Trained::new(self.settings(), shape, schema.classes().len(), &self.runtime);
        }
        let task = if schema.task_is_guessed() { Task::Binary } else { schema.task() };
        Trained::new(self.settings(), Shape { task, classes: 2, ..shape }, 0, &self.runtime)
    }

    fn train_checked(
        &mut self,
        source: &Source,
        options: &TrainOptions,
        lag: Option<Lag>,
        transcript: Transcript,
    ) -> Result<Summary> {
        let is_new = self.state.is_none();
        let (updates_before, clock) = (self.updates().unwrap_or(0), Progress::new(&self.runtime.control));
        let mut run = self.new_run(source, options, lag)?;
        run.can_restart = is_new && source.is_rereadable() && run.lag.is_none();
        let mut end = if options.shuffle.is_some() || options.tune || !self.settings().algorithm.is_online() {
            self.train_in_memory(source, options, &mut run)?
        } else {
            self.train_on_stream(source, options, &mut run, self.runtime.clone())?
        };
        if let End::Doubt(place) = &end {
            let mut schema = survey(source, None, None, &self.runtime.muted())?;
            schema.settle_task(&self.runtime.control);
            let task = schema.task();
            self.runtime
                .control
                .notice(&format!("{place}: the labels go beyond the first ones, so the run starts again as {task}"));
            self.state = None;
            run = self.new_run(source, options, None)?;
            end = self.train_on_stream(&source.clone().task(task), options, &mut run, self.runtime.muted())?;
        }

        self.kept.iter_mut().for_each(|kept| kept.close_with(&run));
        let State { schema, trained } = self.learned()?;
        let interrupted = end == End::Interrupted;
        if interrupted && trained.rows_given() == 0 {
            return Err(Error::new(ErrorKind::Interrupted, "interrupted before the first row, so nothing was saved"));
        }
        let counts = &run.metrics.classification;
        if !interrupted && run.metrics.rows() == run.metrics.unlabelled_rows {
            return Err(no_labels(run.metrics.rows(), run.skipped_rows).at(source.name()));
        }
        if let Some(class) = counts
            .sole_class()
            .filter(|_| !interrupted && is_new && source.options.classes.is_empty() && run.lag.is_none())
        {
            return Err(one_class(&schema.classes().names()[class]).at(source.name()));
        }
        if trained.task() == Task::Anomaly && source.options.time.iter().any(|time| source.options.id.contains(time)) {
            self.runtime.control.warn(&format!("the time is also in {ID}, so hours and seasons were not used"));
        }
        if !interrupted && trained.task() == Task::Multilabel && schema.classes().is_empty() {
            return Err(
                Error::data(format!("no row has a tag; {TARGET} chooses the columns that hold them")).at(source.name())
            );
        }
        run.review(trained);
        let updates = self.updates().map(|updates| updates - updates_before);
        let is_reordered = !interrupted && self.review_order(source, &mut run);
        if !interrupted && run.lag.is_none() {
            self.conclude()?;
        }

        let State { schema, trained } = self.learned()?;
        let pass = Pass {
            skipped_rows: run.skipped_rows,
            seconds: clock.seconds(),
            updates,
            is_reordered,
            passes: (options.pass_count() > 1 && trained.settings.algorithm.is_online()).then_some(run.passes),
            interrupted,
            tuning: run.tuning.take(),
            is_training: true,
            rows_before: run.rows_before,
            class_order: run.class_order.clone(),
            transcript,
        };
        if let Some(output) = &options.output {
            file::save(schema, trained, true, output)?;
        }
        run.finish_predictions(schema)?;
        Ok(Summary::new(trained, schema, &run.metrics, &pass))
    }

    /// Returns whether the model has learned the rows anew.
    fn review_order(&mut self, source: &Source, run: &mut Run<'_>) -> bool {
        let control = self.runtime.control.clone();
        let Some(watch) = run.order.take() else { return false };
        let sizes = (watch.portions(&self.runtime), run.options.pass_count());
        self.reorder(watch, sizes, &control, &mut |watch, number, schema, runtime| {
            watch.portion(number, source, schema, runtime)
        })
    }

    fn train_in_memory(&mut self, source: &Source, options: &TrainOptions, run: &mut Run<'_>) -> Result<End> {
        let data = Dataset::read_onto(source, self.state.as_ref().map(|state| state.schema.clone()), &self.runtime)?;
        let state = match &mut self.state {
            Some(state) => state,
            None => {
                let settings = match options.tune {
                    true => {
                        let (settings, tuning) = crate::tune(&data, self.settings(), &self.runtime)?;
                        run.tuning = Some(tuning);
                        settings
                    }
                    false => self.settings().clone(),
                };
                let shape = data.shape(settings.recipe.scale);
                let trained = match run.lag {
                    Some(_) => self.start_late(&data.schema, shape, !source.options.classes.is_empty())?,
                    None => Trained::new(&settings, shape, data.classes().len(), &self.runtime)?,
                };
                self.state.insert(State::new(data.schema.clone(), trained, &source.options, self.runtime.max_memory))
            }
        };
        state.schema = data.schema.clone();
        run.skipped_rows = data.skipped_rows;
        let place = |at: usize| format!("{}, row {}", data.name(), at + 1);
        run.admit(&mut state.trained, data.batch(), &data.schema, place)?;
        run.is_admitted = true;
        if run.lag.is_none() {
            state.trained.know_classes(data.classes().len())?;
        }
        let end =
            run.repeat(|run| run.pass_over(&mut state.trained, &mut InMemory::new(&data, options.shuffle, run.pass)));
        state.schema = run.adopt(&state.trained, data.schema)?;
        end
    }

    /// `runtime` is the one for the first reading of the data. Later ones are muted.
    fn train_on_stream(
        &mut self,
        source: &Source,
        options: &TrainOptions,
        run: &mut Run<'_>,
        mut runtime: Runtime,
    ) -> Result<End> {
        let mut source = source.clone();
        let mut ranges = None;
        // Predictions that went down a pipe cannot be taken back, so a third class must be found beforehand.
        let cannot_restart = options.predictions.as_deref().is_some_and(|path| !files::can_be_replaced(path));
        let is_minmax = self.settings().recipe.scale == Some(Scale::MinMax);
        // A table's header must name all the classes and columns.
        let has_wide_header = self.output_format(&source, options).is_some_and(|format| format != OutputFormat::Jsonl)
            && (options.answers.lists_classes() || options.answers.top.or(options.answers.explain).is_some());
        if source.is_rereadable() && (has_wide_header || self.state.is_none() && (is_minmax || cannot_restart)) {
            ranges = (is_minmax && self.state.is_none()).then(Ranges::default);
            let known = self.state.as_ref().map(|state| state.schema.clone());
            let mut schema = survey(&source, known, ranges.as_mut(), &runtime)?;
            if self.state.is_none() && run.lag.is_none() && settle_task(&mut schema, &runtime.control).is_some() {
                source.options.task = Some(schema.task());
            }
            (run.surveyed, runtime) = (Some(schema), runtime.muted());
        }
        run.repeat(|run| {
            let mut reader =
                source.open(self.state.as_ref().map(|state| state.schema.clone()), Purpose::Learn, &runtime)?;
            runtime = runtime.muted();
            let state = match &mut self.state {
                Some(state) => state,
                None => {
                    let (schema, classes) = (reader.schema().clone(), reader.schema().classes().len());
                    if classes == 0 && schema.task().has_classes() {
                        return Err(no_labels(1, 0).at(source.name()));
                    }
                    // Learning so many classes is slow, so it is worth finding out first whether there are too many.
                    if classes > MAX_CLASSES / 10 && source.is_rereadable() {
                        survey(&source, None, None, &runtime)?;
                    }
                    let shape = Shape { ranges: ranges.take(), ..schema.shape(reader.dimension_hint()) };
                    let trained = match run.lag {
                        Some(_) => self.start_late(&schema, shape, !source.options.classes.is_empty())?,
                        None => Trained::new(self.settings(), shape, classes, &self.runtime)?,
                    };
                    self.state.insert(State::new(schema, trained, &source.options, self.runtime.max_memory))
                }
            };
            let end = run.pass_over(&mut state.trained, &mut reader);
            run.skipped_rows = if run.pass == 0 { reader.skipped_rows() } else { run.skipped_rows };
            state.schema = run.adopt(&state.trained, reader.into_schema())?;
            end
        })
    }
}

/// Reads the data once before training, for its ranges and for all of its classes and columns.
fn survey(
    source: &Source,
    known: Option<Schema>,
    mut ranges: Option<&mut Ranges>,
    runtime: &Runtime,
) -> Result<Schema> {
    let is_new = known.is_none();
    let mut reader = source.open(known, Purpose::Learn, runtime)?;
    loop {
        match reader.next_batch() {
            Ok(Some(batch)) => ranges.iter_mut().for_each(|ranges| ranges.observe(batch.rows())),
            Ok(None) => return Ok(reader.into_schema()),
            Err(error) => {
                // Labels that prove to be quantities may well be too many for classes.
                let schema = reader.into_schema();
                let is_full =
                    schema.classes().len() == MAX_CLASSES && schema.task_is_in_doubt() && is_new && ranges.is_none();
                let are_quantities = is_full && !schema.clone().settle_task(&runtime.control.muted()).is_empty();
                return if are_quantities { Ok(schema) } else { Err(error) };
            }
        }
    }
}
