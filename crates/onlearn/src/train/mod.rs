//! Training from files: deciding how the data is read, and what a run's end means.

mod options;
mod run;

pub use options::TrainOptions;
pub use run::shuffled_order;

use crate::dataset::{no_labels, one_class};
use crate::model::{ColumnsVersion, State};
use crate::progress::Progress;
use crate::summary::Pass;
use crate::trained::Trained;
use crate::{Dataset, Model, Runtime, Source, Summary, files, model_file};
use onlearn_core::{Error, ErrorKind, Ranges, Result, Scale, Shape, Task, text::quoted};
use onlearn_io::Purpose;
use run::{End, Run};

impl Model {
    /// Makes one test-then-train pass over a file, in memory that does not grow with the rows.
    /// A model that has learned before goes on from where it was.
    pub fn train(&mut self, source: impl Into<Source>) -> Result<Summary> {
        self.train_with(source, &TrainOptions::default())
    }

    /// Trains with a shuffle, several passes, tuning, checkpoints or a file of predictions.
    ///
    /// After an error a new model has still learned nothing, and any other holds the rows before the fault.
    pub fn train_with(&mut self, source: impl Into<Source>, options: &TrainOptions) -> Result<Summary> {
        let mut source = source.into();
        options.check(&source)?;
        let is_new = self.state.is_none();
        if is_new {
            source.options.task = source.options.task.or(self.settings().forced_task());
            self.settings().add_preferences(&mut source.options);
            if self.settings().recipe.scale == Some(Scale::MinMax) && !source.is_rereadable() {
                return Err(Error::usage(
                    "--scale minmax needs the whole file's range, so not a pipe; use --scale standard",
                ));
            }
        } else if options.tune {
            return Err(Error::usage("--tune is for a new model; a resumed one keeps its parameters"));
        }
        self.columns_version = ColumnsVersion::new();
        let summary = self.train_checked(&source, options, is_new);
        if is_new && summary.is_err() {
            self.state = None;
        }
        summary
    }

    fn train_checked(&mut self, source: &Source, options: &TrainOptions, is_new: bool) -> Result<Summary> {
        let (updates_before, clock) = (self.updates().unwrap_or(0), Progress::new(&self.runtime.control));
        let mut run = Run::new(options, source, &self.runtime)?;
        let mut end = if options.shuffle.is_some() || options.tune || !self.settings().algorithm.is_online() {
            self.train_in_memory(source, options, &mut run)?
        } else {
            self.train_on_stream(source, options, &mut run, self.runtime.clone())?
        };
        if let End::ThirdClass { place, label } = &end {
            if !is_new || !source.is_rereadable() {
                let cause = format!("{} is a third class, and the task is binary", quoted(label));
                return Err(Error::data(format!("{cause}; train from the start with --task multiclass")).at(place));
            }
            self.runtime.control.notice(&format!("{place}: a third class, so the run starts again as multiclass"));
            self.state = None;
            run = Run::new(options, source, &self.runtime)?;
            end =
                self.train_on_stream(&source.clone().task(Task::Multiclass), options, &mut run, self.runtime.muted())?;
        }

        let State { schema, trained } = self.learned()?;
        let interrupted = end == End::Interrupted;
        if interrupted && trained.rows == 0 {
            return Err(Error::new(ErrorKind::Interrupted, "interrupted before the first row, so nothing was saved"));
        }
        let counts = &run.metrics.classification;
        if !interrupted && run.metrics.curve.rows() == 0 {
            return Err(no_labels(run.metrics.rows(), run.skipped_rows).at(source.name()));
        }
        if let Some(class) = counts.sole_class().filter(|_| !interrupted && is_new && source.options.classes.is_empty())
        {
            return Err(one_class(&schema.classes().names()[class]).at(source.name()));
        }
        if counts.looks_sorted() {
            self.runtime.control.warn(
                "the rows look sorted by class, which flatters the error and leaves a poor model; use --shuffle SEED",
            );
        }
        let pass = Pass {
            skipped_rows: run.skipped_rows,
            seconds: clock.seconds(),
            updates: self.updates().map(|updates| updates - updates_before),
            passes: run.pass + 1,
            interrupted,
            tuning: run.tuning.take(),
        };
        if let Some(output) = &options.output {
            trained.learner.settle();
            model_file::save(schema, trained, output)?;
        }
        run.finish_predictions()?;
        Ok(Summary::new(trained, schema, &run.metrics, &pass))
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
                let trained =
                    Trained::new(&settings, data.shape(settings.recipe.scale), data.classes().len(), &self.runtime)?;
                self.state.insert(State { schema: data.schema.clone(), trained })
            }
        };
        state.schema = data.schema.clone();
        run.skipped_rows = data.skipped_before.len() as u64;
        let passes = if state.trained.settings.algorithm.is_online() { options.passes } else { 1 };
        repeat(passes, run, |run| run.in_memory(&mut state.trained, &data))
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
        if self.state.is_none() && source.is_rereadable() && (is_minmax || cannot_restart) {
            ranges = is_minmax.then(Ranges::default);
            survey(&mut source, ranges.as_mut(), &runtime)?;
            runtime = runtime.muted();
        }
        repeat(options.passes, run, |run| {
            let mut reader =
                source.open(self.state.as_ref().map(|state| state.schema.clone()), Purpose::Learn, &runtime)?;
            runtime = runtime.muted();
            let state = match &mut self.state {
                Some(state) => state,
                None => {
                    let (schema, classes) = (reader.schema().clone(), reader.schema().classes().len());
                    if classes == 0 && schema.task() != Task::Regression {
                        return Err(no_labels(1, 0).at(source.name()));
                    }
                    let shape =
                        Shape { ranges: ranges.take(), ..Shape::new(schema.task(), classes, reader.dimension_hint()) };
                    let trained = Trained::new(self.settings(), shape, classes, &self.runtime)?;
                    self.state.insert(State { schema, trained })
                }
            };
            let end = run.stream(&mut state.trained, &mut reader);
            state.schema = reader.into_schema();
            end
        })
    }
}

fn repeat<'a>(passes: usize, run: &mut Run<'a>, mut pass: impl FnMut(&mut Run<'a>) -> Result<End>) -> Result<End> {
    loop {
        let end = pass(run)?;
        if end != End::Finished || run.pass + 1 == passes {
            return Ok(end);
        }
        run.pass += 1;
    }
}

/// Reads the data once before training, for its ranges and for a third class.
fn survey(source: &mut Source, mut ranges: Option<&mut Ranges>, runtime: &Runtime) -> Result<()> {
    let mut reader = source.open(None, Purpose::Learn, runtime)?;
    while let Some(batch) = reader.next_batch()? {
        ranges.iter_mut().for_each(|ranges| ranges.observe(batch.rows()));
    }
    let mut schema = reader.into_schema();
    if crate::dataset::settle_task(&mut schema, &runtime.control) {
        source.options.task = Some(schema.task());
    }
    Ok(())
}
