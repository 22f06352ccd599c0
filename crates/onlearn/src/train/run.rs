//! One training run: it feeds rows to the learner, and keeps the metrics, predictions and checkpoints.

use super::TrainOptions;
use super::rehearsal::Rehearsal;
use super::turns::{Parties, Turns};
use crate::answers::{Answer, Answerer, OutputFormat, Writer};
use crate::files::Output;
use crate::history::Lag;
use crate::metrics::Metrics;
use crate::progress::Progress;
use crate::table::grouped;
use crate::trained::{Round, Trained};
use crate::{Dataset, Detail, Runtime, model_file};
use onlearn_core::{Batch, Build, ErrorKind, Result, Rows, Task, text::quoted};
use onlearn_io::{Copied, Reader, Schema};
use onlearn_math::Rng;

/// Why a pass ended.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum End {
    Finished,
    Interrupted,
    /// A label at this place speaks against the task that was guessed.
    Doubt(String),
}

/// Where the answers of the first pass go.
pub(super) enum Answers {
    Dropped,
    /// They stay in [`Run::answers`], in the order of the data.
    Kept,
    /// To a file, whose header waits for the first rows.
    Pending(Output, Option<OutputFormat>),
    Written(Writer),
}

/// Rows that follow each other in a pass.
struct Step<'a> {
    rows: Rows<'a>,
    schema: &'a Schema,
    /// For each row, or empty.
    copied: &'a [Copied],
    /// The place of each row in the data, unless they are in order.
    positions: Option<&'a [usize]>,
    fraction: Option<f64>,
}

pub(super) struct Run<'a> {
    options: &'a TrainOptions,
    runtime: Runtime,
    destination: Answers,
    /// As the user gave them.
    ids: Vec<String>,
    notices_shown: usize,
    /// To the model in all passes, and from the data in this one.
    rows_fed: u64,
    rows_read: u64,
    progress: Progress,
    turns: Option<Turns>,
    /// A copy of the model from before the first row, until it becomes the rehearsal's.
    understudy: Option<Trained>,
    rehearsal: Option<Rehearsal>,
    /// Whether the model sits out this pass, which is then only rehearsed.
    is_resting: bool,
    keeps_best_pass: bool,
    /// Whether the run can start again if its task was guessed wrong.
    pub can_restart: bool,
    pub lag: Option<Lag>,
    pub answers: Vec<Answer>,
    /// The schema after the last row, where the data has been read for a header.
    pub surveyed: Option<Schema>,
    /// The reader's number for each of the model's classes, or empty if they are the same.
    pub class_order: Vec<usize>,
    /// Of the first pass.
    pub metrics: Metrics,
    pub skipped_rows: u64,
    pub tuning: Option<crate::Tuning>,
    pass: usize,
    /// Those that the model has begun.
    pub passes: usize,
}

impl<'a> Run<'a> {
    pub fn new(
        options: &'a TrainOptions,
        lag: Option<Lag>,
        ids: &[String],
        destination: Answers,
        runtime: &Runtime,
    ) -> Self {
        Self {
            options,
            runtime: runtime.clone(),
            destination,
            ids: ids.to_vec(),
            notices_shown: 0,
            rows_fed: 0,
            rows_read: 0,
            progress: Progress::new(&runtime.control),
            turns: None,
            understudy: None,
            rehearsal: None,
            is_resting: false,
            keeps_best_pass: false,
            can_restart: false,
            lag,
            answers: Vec::new(),
            surveyed: None,
            class_order: Vec::new(),
            metrics: Metrics::default(),
            skipped_rows: 0,
            tuning: None,
            pass: 0,
            passes: 1,
        }
    }

    /// Calls `pass` for each reading of the data: the model's passes, and the rehearsal's.
    pub fn repeat(&mut self, mut pass: impl FnMut(&mut Self) -> Result<End>) -> Result<End> {
        let asked = self.options.passes;
        let mut read = |run: &mut Self, number: usize, is_resting: bool| {
            (run.pass, run.rows_read, run.is_resting) = (number, 0, is_resting);
            run.passes = if is_resting { run.passes } else { number + 1 };
            pass(run)
        };
        let mut end = read(self, 0, false)?;
        for number in 1..=asked {
            let goes_on = |rehearsal: &Rehearsal| !(self.keeps_best_pass && rehearsal.has_stalled());
            if end != End::Finished || !self.rehearsal.as_ref().is_some_and(goes_on) {
                break;
            }
            end = read(self, number, self.keeps_best_pass || number == asked)?;
        }
        let Some(rehearsal) = self.rehearsal.take().filter(|_| end == End::Finished) else { return Ok(end) };
        let (best, control) = (rehearsal.best_passes(), self.runtime.control.clone());
        if self.keeps_best_pass {
            control
                .notice(&format!("of up to {asked} passes, {best} did best on held-out rows, so the model has {best}"));
            for number in 1..best {
                end = if end == End::Finished { read(self, number, false)? } else { end };
            }
        } else if rehearsal.shows_harm() {
            control.warn(&format!(
                "later passes hurt: held-out rows fared better after {best} than after {asked}; use --passes {best}"
            ));
        }
        Ok(end)
    }

    /// One pass over a stream.
    pub fn stream(&mut self, trained: &mut Trained, reader: &mut Reader) -> Result<End> {
        self.begin_pass(trained, reader.schema())?;
        loop {
            match reader.next_batch() {
                Ok(Some(_)) => {}
                Ok(None) => return self.end_pass(trained, reader.schema()),
                Err(error) if error.kind() == ErrorKind::Interrupted => return Ok(End::Interrupted),
                Err(error) => return Err(error),
            }
            let (schema, rows) = (reader.schema(), reader.batch().rows());
            if self.can_restart && schema.task_is_in_doubt() {
                let newest = (schema.classes().len() - 1) as f64;
                let at = rows.targets().iter().position(|&class| class == newest);
                return Ok(End::Doubt(reader.place(at.unwrap_or(0))));
            }
            self.warn_of_third_class(trained, schema, rows, |at| reader.place(at));
            if let Some(spikes) = trained.spikes.as_mut().filter(|_| self.pass == 0) {
                spikes.watch(reader.batch(), schema, |at| reader.place(at), &self.runtime.control);
            }
            trained.check_targets(rows.targets(), |at| reader.place(at))?;
            if let Some(writer) = self.writer() {
                writer.begin(reader.skipped_before());
            }
            let (mut end, mut done) = (End::Finished, 0);
            for rows in rows.chunks(self.options.answers.rows_a_step()) {
                if self.runtime.control.is_stopped() {
                    end = End::Interrupted;
                    break;
                }
                let copied = reader.copied().get(done..).unwrap_or_default();
                let learned =
                    self.step(trained, &Step { rows, schema, copied, positions: None, fraction: reader.fraction() });
                learned.map_err(|error| error.at(format_args!("near {}", reader.place(done))))?;
                done += rows.len();
            }

            if self.pass == 0 {
                self.skipped_rows = reader.skipped_rows();
            }
            self.flush(schema)?;
            if end != End::Finished {
                return Ok(end);
            }
        }
    }

    /// One pass over data in memory.
    pub fn in_memory(&mut self, trained: &mut Trained, data: &Dataset) -> Result<End> {
        let (rows, schema) = (data.batch().rows(), &data.schema);
        self.begin_pass(trained, schema)?;
        let order = match self.options.shuffle {
            Some(seed) => shuffled_order(seed, self.pass as u64, rows.len()),
            None => (0..rows.len()).collect(),
        };
        if self.wants_answers() {
            let bytes = data.batch().memory() + rows.len() * (size_of::<Answer>() + 8 * schema.classes().len());
            self.runtime.max_memory.check(bytes as f64, "holding the data and its predictions", "use fewer rows")?;
        }
        let mut gathered = Batch::default();
        for positions in order.chunks(if trained.settings.algorithm.is_online() {
            self.options.answers.rows_a_step()
        } else {
            rows.len()
        }) {
            if self.runtime.control.is_stopped() {
                return Ok(End::Interrupted);
            }
            gathered.clear();
            positions.iter().for_each(|&at| gathered.push_row(rows, at));
            let copied: Vec<Copied> = positions.iter().map_while(|&at| data.copied.get(at).cloned()).collect();
            let fraction = Some(self.rows_read as f64 / rows.len() as f64);
            self.step(
                trained,
                &Step { rows: gathered.rows(), schema, copied: &copied, positions: Some(positions), fraction },
            )?;
        }
        if self.wants_answers() {
            let mut answers: Vec<(usize, Answer)> = order.into_iter().zip(std::mem::take(&mut self.answers)).collect();
            answers.sort_unstable_by_key(|answer| answer.0);
            self.answers = answers.into_iter().map(|answer| answer.1).collect();
            if let Answers::Written(writer) = &mut self.destination {
                writer.begin(&data.skipped_before);
                self.answers.drain(..).for_each(|answer| writer.push(&answer, schema.classes().names()));
            }
            self.flush(schema)?;
        }
        self.end_pass(trained, schema)
    }

    pub fn warn_of_third_class(
        &self,
        trained: &Trained,
        schema: &Schema,
        rows: Rows<'_>,
        place: impl Fn(usize) -> String,
    ) {
        if let Some(at) = third_class(trained, schema, rows).filter(|_| self.lag.is_none()) {
            let label = quoted(&schema.classes().names()[2]);
            self.runtime
                .control
                .warn(&format!("{}: {label} is a third class, so the model is multiclass from here on", place(at)));
        }
    }

    /// Makes the schema that the rows were read with the model's.
    pub fn adopt(&mut self, trained: &Trained, mut schema: Schema) -> Result<Schema> {
        if let Some(turns) = self.turns.as_ref().filter(|_| self.lag.is_some()) {
            self.class_order = turns.order(&schema);
            turns.translate(trained, &mut schema)?;
        }
        schema.set_task(trained.task());
        Ok(schema)
    }

    /// Says what is amiss with the run as a whole.
    pub fn review(&self, trained: &Trained) {
        let control = &self.runtime.control;
        if self.metrics.unanswered_rows > 0 {
            control.notice(&format!(
                "{} rows came before labels of two classes were due, so have no prediction; --classes gives them one",
                grouped(self.metrics.unanswered_rows)
            ));
        }
        self.metrics.warn_if_worse_than_baseline(trained, true, control);
    }

    /// `schema` is the model's.
    pub fn finish_predictions(&mut self, schema: &Schema) -> Result<()> {
        let Answers::Written(writer) = std::mem::replace(&mut self.destination, Answers::Dropped) else {
            return Ok(());
        };
        let mut classes = schema.classes().names().to_vec();
        self.class_order
            .iter()
            .zip(schema.classes().names())
            .for_each(|(&class, name)| classes[class].clone_from(name));
        writer.finish(&classes)
    }

    fn wants_answers(&self) -> bool {
        self.pass == 0 && !matches!(self.destination, Answers::Dropped)
    }

    fn begin_pass(&mut self, trained: &mut Trained, schema: &Schema) -> Result<()> {
        if self.pass > 0 {
            return Ok(());
        }
        let (options, algorithm) = (&self.options.answers, &trained.settings.algorithm);
        options.check(Some(trained.task()))?;
        self.keeps_best_pass = algorithm.capabilities().keeps_best_pass;
        if self.options.passes > 1 && algorithm.is_online() {
            self.understudy = Some(trained.duplicate(&self.runtime)?);
        }
        if !self.ids.is_empty() {
            trained.ids = self.ids.iter().map(|id| schema.column_name(id)).collect();
        }
        self.ids.clone_from(&trained.ids);
        trained.waiting.lag.clone_from(&self.lag);
        self.turns = (self.lag.is_some() || options.consults_history()).then(|| Turns::new(trained));
        self.metrics.regression.loss = trained.loss;
        self.destination = match std::mem::replace(&mut self.destination, Answers::Dropped) {
            Answers::Pending(output, format) => Answers::Written(Writer::new(
                output,
                format,
                options,
                self.surveyed.as_ref().unwrap_or(schema),
                &self.ids,
            )?),
            other => other,
        };
        Ok(())
    }

    fn end_pass(&mut self, trained: &mut Trained, schema: &Schema) -> Result<End> {
        if let Some(turns) = self.turns.as_mut().filter(|_| self.pass == 0) {
            turns.finish(&mut Parties { trained, schema, metrics: &mut self.metrics })?;
        }
        self.rehearsal.iter_mut().for_each(|rehearsal| rehearsal.end_pass(schema));
        if let Some(understudy) = self.understudy.take() {
            let is_stream = trained.history.has_frozen_trials() && self.options.shuffle.is_none();
            self.rehearsal = Some(Rehearsal::new(understudy, self.rows_read, is_stream));
        }
        Ok(End::Finished)
    }

    fn step(&mut self, trained: &mut Trained, step: &Step<'_>) -> Result<()> {
        let rows = step.rows.with_columns(step.schema);
        if let Some(rehearsal) = &mut self.rehearsal {
            let position =
                |at: usize| step.positions.map_or(self.rows_read + at as u64, |positions| positions[at] as u64);
            rehearsal.learn(rows, position, &self.runtime)?;
        }
        self.rows_read += rows.len() as u64;
        let checkpoint_every = self.options.checkpoint_every.filter(|_| trained.settings.algorithm.is_online());
        let mut done = if self.is_resting { rows.len() } else { 0 };
        while done < rows.len() {
            let until_checkpoint = checkpoint_every.map_or(u64::MAX, |every| every - self.rows_fed % every);
            let run = rows.slice(done..done + until_checkpoint.min((rows.len() - done) as u64) as usize);
            // The task changes after a third class.
            let is_online = trained.settings.algorithm.is_online();
            let run =
                third_class(trained, step.schema, run).filter(|_| is_online).map_or(run, |at| run.slice(0..at + 1));
            self.learn(trained, step, run, step.copied.get(done..).unwrap_or_default())?;
            self.rows_fed += run.len() as u64;
            if let Some(output) = self.options.output.as_ref().filter(|_| run.len() as u64 == until_checkpoint) {
                model_file::save(&self.adopt(trained, step.schema.clone())?, trained, output)?;
            }
            done += run.len();
        }
        let status = trained.learner.status();
        status.notices.iter().skip(self.notices_shown).for_each(|notice| self.runtime.control.notice(notice));
        self.notices_shown = status.notices.len();
        self.turns.iter_mut().for_each(|turns| turns.learner_memory = status.memory);
        let readings = if self.options.passes > 1 { self.options.passes as f64 + 1.0 } else { 1.0 };
        let fraction = step.fraction.map(|fraction| (self.pass as f64 + fraction) / readings);
        self.progress.show(fraction, self.rows_fed, Some((trained.task(), &self.metrics)));
        Ok(())
    }

    fn learn(&mut self, trained: &mut Trained, step: &Step<'_>, rows: Rows<'_>, copied: &[Copied]) -> Result<()> {
        if self.pass > 0 {
            return trained.learn_in(Round::Repeat, rows, Detail::Label, |_, _| ());
        }
        let (wants_answers, task, targets) = (self.wants_answers(), trained.task(), rows.targets());
        let answerer = Answerer { options: &self.options.answers, ids: &self.ids, references: None };
        let (schema, classes) = (step.schema, step.schema.classes().names());
        let mut emit = |answer: &mut Answer| match &mut self.destination {
            Answers::Written(writer) if step.positions.is_none() => writer.push(answer, classes),
            Answers::Dropped => {}
            _ => self.answers.push(std::mem::take(answer)),
        };
        let Some(turns) = &mut self.turns else {
            let answer = &mut Answer::default();
            return trained.learn(rows, Detail::Probabilities, |at, outcome| {
                self.metrics.record(task, outcome, targets[at], copied.get(at));
                if wants_answers {
                    answerer.fill(answer, task, outcome, copied.get(at));
                    emit(answer);
                }
            });
        };
        let parties = &mut Parties { trained, schema, metrics: &mut self.metrics };
        for (at, row) in rows.chunks(1).enumerate() {
            emit(&mut turns.take(parties, row, copied.get(at), &answerer, &self.runtime)?);
        }
        Ok(())
    }

    fn writer(&mut self) -> Option<&mut Writer> {
        match &mut self.destination {
            Answers::Written(writer) if self.pass == 0 => Some(writer),
            _ => None,
        }
    }

    fn flush(&mut self, schema: &Schema) -> Result<()> {
        let control = self.runtime.control.clone();
        self.writer().map_or(Ok(()), |writer| writer.flush(schema.classes().names(), &control))
    }
}

/// The first row that makes a binary model a multiclass one.
fn third_class(trained: &Trained, schema: &Schema, rows: Rows<'_>) -> Option<usize> {
    let is_possible = trained.task() == Task::Binary && schema.classes().len() > 2;
    is_possible.then(|| rows.targets().iter().position(|&class| class >= 2.0))?
}

/// The order in which [`TrainOptions::shuffle`] takes `rows` rows in a pass, counted from 0. No release changes it.
pub fn shuffled_order(seed: u64, pass: u64, rows: usize) -> Vec<usize> {
    Rng::new(seed, pass).permutation(rows)
}
