//! One training run: it feeds rows to the learner, and keeps the metrics, predictions and checkpoints.

use super::TrainOptions;
use crate::metrics::Metrics;
use crate::predictions::PredictionWriter;
use crate::progress::Progress;
use crate::trained::{Outcome, Trained};
use crate::{Dataset, Detail, Runtime, Source, model_file};
use onlearn_core::{Batch, Control, ErrorKind, Result, Rows, Task};
use onlearn_io::{Reader, Schema};
use onlearn_math::Rng;

/// The stop flag and the progress are looked at after this many rows.
const ROWS_A_STEP: usize = 1024;

/// Why a pass ended.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum End {
    Finished,
    Interrupted,
    /// A binary task met a third class at this place.
    ThirdClass {
        place: String,
        label: String,
    },
}

pub(super) struct Run<'a> {
    options: &'a TrainOptions,
    control: Control,
    writer: Option<PredictionWriter>,
    notices_shown: usize,
    rows_fed: u64,
    pub progress: Progress,
    /// Of the first pass.
    pub metrics: Metrics,
    pub skipped_rows: u64,
    pub tuning: Option<crate::Tuning>,
    pub pass: usize,
}

impl<'a> Run<'a> {
    pub fn new(options: &'a TrainOptions, source: &Source, runtime: &Runtime) -> Result<Self> {
        let create = |path| PredictionWriter::create(path, source.is_rereadable(), Detail::Label);
        Ok(Self {
            options,
            control: runtime.control.clone(),
            writer: options.predictions.as_deref().map(create).transpose()?,
            notices_shown: 0,
            rows_fed: 0,
            progress: Progress::new(&runtime.control),
            metrics: Metrics::default(),
            skipped_rows: 0,
            tuning: None,
            pass: 0,
        })
    }

    /// One pass over a stream.
    pub fn stream(&mut self, trained: &mut Trained, reader: &mut Reader) -> Result<End> {
        let mut predictions = Vec::new();
        loop {
            match reader.next_batch() {
                Ok(Some(_)) => {}
                Ok(None) => return Ok(End::Finished),
                Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(End::Interrupted),
                Err(error) => return Err(error),
            }
            let (schema, mut rows) = (reader.schema(), reader.batch().rows());
            let third = third_class(trained, schema, rows);
            rows = rows.slice(0..third.unwrap_or(rows.len()));
            predictions.clear();
            let mut end = End::Finished;
            for step in rows.chunks(ROWS_A_STEP) {
                if self.control.is_stopped() {
                    end = End::Interrupted;
                    break;
                }
                let first = predictions.len();
                let learned = self.step(trained, schema, step, reader.fraction(), &mut predictions);
                learned.map_err(|error| error.at(format_args!("near {}", reader.place(first))))?;
            }
            if let Some(at) = third.filter(|_| end == End::Finished) {
                end = End::ThirdClass { place: reader.place(at), label: schema.classes().names()[2].clone() };
            }
            if self.pass == 0 {
                self.skipped_rows = reader.skipped_rows();
                self.write(&predictions, reader.skipped_before(), schema)?;
            }
            if end != End::Finished {
                return Ok(end);
            }
        }
    }

    /// One pass over data in memory.
    pub fn in_memory(&mut self, trained: &mut Trained, data: &Dataset) -> Result<End> {
        let rows = data.batch().rows();
        if let Some(at) = third_class(trained, &data.schema, rows) {
            let place = format!("{}, row {}", data.name(), at + 1);
            return Ok(End::ThirdClass { place, label: data.classes()[2].clone() });
        }
        trained.know_classes(data.classes().len())?;
        let order = match self.options.shuffle {
            Some(seed) => shuffled_order(seed, self.pass as u64, rows.len()),
            None => (0..rows.len()).collect(),
        };
        let (mut gathered, mut predictions) = (Batch::default(), Vec::new());
        for step in order.chunks(if trained.settings.algorithm.is_online() { ROWS_A_STEP } else { rows.len() }) {
            if self.control.is_stopped() {
                return Ok(End::Interrupted);
            }
            gathered.clear();
            step.iter().for_each(|&at| gathered.push_row(rows, at));
            let fraction = Some(predictions.len() as f64 / rows.len() as f64);
            self.step(trained, &data.schema, gathered.rows(), fraction, &mut predictions)
                .map_err(|error| error.at(data.name()))?;
        }
        if self.pass == 0 {
            let mut in_file_order = vec![0.0; rows.len()];
            order.iter().zip(predictions).for_each(|(&at, prediction)| in_file_order[at] = prediction);
            self.write(&in_file_order, &data.skipped_before, &data.schema)?;
        }
        Ok(End::Finished)
    }

    pub fn finish_predictions(&mut self) -> Result<()> {
        self.writer.take().map_or(Ok(()), PredictionWriter::finish)
    }

    fn step(
        &mut self,
        trained: &mut Trained,
        schema: &Schema,
        mut rows: Rows<'_>,
        fraction: Option<f64>,
        predictions: &mut Vec<f64>,
    ) -> Result<()> {
        let task = trained.task();
        let checkpoint_every = self.options.checkpoint_every.filter(|_| trained.settings.algorithm.is_online());
        while !rows.is_empty() {
            let until_checkpoint = checkpoint_every.map_or(u64::MAX, |every| every - self.rows_fed % every);
            let run = rows.slice(0..until_checkpoint.min(rows.len() as u64) as usize);
            let (targets, is_first_pass) = (run.targets(), self.pass == 0);
            trained.learn(
                run.with_columns(schema),
                if is_first_pass { Detail::Probabilities } else { Detail::Label },
                |at, outcome| {
                    predictions.push(outcome.prediction);
                    if is_first_pass {
                        self.metrics.record(task, outcome, targets[at]);
                    }
                },
            )?;
            self.rows_fed += run.len() as u64;
            if let Some(output) = self.options.output.as_ref().filter(|_| run.len() as u64 == until_checkpoint) {
                model_file::save(schema, trained, output)?;
            }
            rows = rows.slice(run.len()..rows.len());
        }
        let notices = trained.learner.status().notices;
        notices.iter().skip(self.notices_shown).for_each(|notice| self.control.notice(notice));
        self.notices_shown = notices.len();
        let fraction = fraction.map(|fraction| (self.pass as f64 + fraction) / self.options.passes as f64);
        self.progress.show(fraction, self.rows_fed, Some((task, &self.metrics)));
        Ok(())
    }

    fn write(&mut self, predictions: &[f64], mut skipped_before: &[usize], schema: &Schema) -> Result<()> {
        let Some(writer) = &mut self.writer else { return Ok(()) };
        for (at, &prediction) in predictions.iter().enumerate() {
            writer.push_gaps(&mut skipped_before, at);
            writer.push(&Outcome { prediction, scores: &[], probabilities: &[] }, schema.classes().names());
        }
        writer.push_gaps(&mut skipped_before, predictions.len());
        writer.flush()
    }
}

/// The order in which [`TrainOptions::shuffle`] takes `rows` rows in a pass, counted from 0. No release changes it.
pub fn shuffled_order(seed: u64, pass: u64, rows: usize) -> Vec<usize> {
    Rng::new(seed, pass).permutation(rows)
}

/// The first row that a binary model cannot learn.
fn third_class(trained: &Trained, schema: &Schema, rows: Rows<'_>) -> Option<usize> {
    let is_possible = trained.task() == Task::Binary && schema.classes().len() > 2;
    is_possible.then(|| rows.targets().iter().position(|&class| class >= 2.0))?
}
