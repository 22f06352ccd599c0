//! One training run: it feeds rows to the learner, and keeps the metrics, predictions and checkpoints.

use super::feed::Block;
use super::late::{Participants, Turns};
use super::order::OrderWatch;
use super::validation::Validation;
use crate::answer::{Answer, Answerer, Writer};
use crate::base::files::Output;
use crate::base::table::grouped;
use crate::metrics::{Metrics, Progress};
use crate::model::{OnSpike, Round, Trained, file};
use crate::options::{Lag, OutputFormat, Runtime, TrainOptions};
use onlearn_core::options::{CLASSES, COST};
use onlearn_core::{Batch, Build, Result, Rows, Task, text::quoted};
use onlearn_io::Schema;
use std::collections::HashSet;
use std::ops::Range;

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

pub(super) struct Run<'a> {
    pub options: &'a TrainOptions,
    pub runtime: Runtime,
    destination: Answers,
    /// As the user gave them.
    ids: Vec<String>,
    notices_shown: HashSet<String>,
    /// The rows that had been learned before the run, and at the last alarm that it has told of.
    pub rows_before: u64,
    last_alarm: u64,
    knew_classes: bool,
    /// To the model in all passes, and from the data in this one.
    rows_fed: u64,
    pub rows_read: u64,
    progress: Progress,
    turns: Option<Turns>,
    /// A copy of the model from before the first row, until it becomes the validation's.
    holdout_model: Option<Trained>,
    pub validation: Option<Validation>,
    /// Whether the model sits out this pass, which is then only validated.
    pub is_paused: bool,
    pub keeps_best_pass: bool,
    /// Whether the run can start again if its task was guessed wrong.
    pub can_restart: bool,
    /// Whether all the rows have been checked beforehand.
    pub is_admitted: bool,
    pub on_spike: OnSpike,
    pub lag: Option<Lag>,
    /// With their places in the data, where they are kept or the rows are out of order.
    pub answers: Vec<(u64, Answer)>,
    /// The schema after the last row, where the data has been read for a header.
    pub surveyed: Option<Schema>,
    /// The reader's number for each of the model's classes, or empty if they are the same.
    pub class_order: Vec<usize>,
    /// Of the first pass.
    pub metrics: Metrics,
    pub skipped_rows: u64,
    pub tuning: Option<crate::Tuning>,
    /// Where the model may learn the rows anew if they are sorted.
    pub order: Option<OrderWatch>,
    pub pass: usize,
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
            notices_shown: HashSet::new(),
            rows_before: 0,
            last_alarm: 0,
            knew_classes: true,
            rows_fed: 0,
            rows_read: 0,
            progress: Progress::new(&runtime.control),
            turns: None,
            holdout_model: None,
            validation: None,
            is_paused: false,
            keeps_best_pass: false,
            can_restart: false,
            is_admitted: false,
            on_spike: OnSpike::Warn,
            lag,
            answers: Vec::new(),
            surveyed: None,
            class_order: Vec::new(),
            metrics: Metrics::default(),
            skipped_rows: 0,
            tuning: None,
            order: None,
            pass: 0,
            passes: 1,
        }
    }

    pub fn admit(
        &self,
        trained: &mut Trained,
        batch: &Batch,
        schema: &Schema,
        place: impl Fn(usize) -> String,
    ) -> Result<()> {
        let control = &self.runtime.control;
        if let Some(at) = third_class(trained, schema, batch.rows()).filter(|_| self.lag.is_none()) {
            let label = quoted(&schema.classes().names()[2]);
            control.warn(&format!("{}: {label} is a third class, so the model is multiclass from here on", place(at)));
        }
        trained.admit_with(batch, schema, place, self.on_spike, control)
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
            let rows = grouped(self.metrics.unanswered_rows);
            control.notice(&match self.knew_classes {
                true => format!("{rows} rows came before any label was due, so their predictions are not scored"),
                false => format!("{rows} rows came before labels of two classes were due, so have no prediction; {CLASSES} gives them one"),
            });
        }
        let positives = self.metrics.classification.classes.get(1).map_or(0, |counts| counts.actual);
        if let Some(option) =
            trained.settings.decision.given().find(|&option| option != COST && 5 * positives > 4 * self.metrics.rows())
        {
            control.warn(&format!(
                "{option} flags the second class, which most rows have; to flag the other, give it last to {CLASSES}"
            ));
        }
        if self.metrics.baselines.has_several_series() {
            control
                .notice("the table is several series; to forecast each of them over a horizon, use onlearn forecast");
        }
        self.metrics.warn_if_worse_than_baseline(trained.task(), trained.aims_elsewhere(), true, control);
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

    pub fn begin_pass(&mut self, trained: &mut Trained, schema: &Schema) -> Result<()> {
        if self.pass > 0 {
            return Ok(());
        }
        let (options, algorithm) = (&self.options.answers, &trained.settings.algorithm);
        self.options.check_task(trained.task(), self.lag.as_ref())?;
        self.keeps_best_pass = algorithm.capabilities().keeps_best_pass;
        if self.options.pass_count() > 1 && algorithm.is_online() {
            self.holdout_model = Some(trained.duplicate(&self.runtime)?);
        }
        trained.settle_decision(schema.classes())?;
        if !self.ids.is_empty() {
            trained.ids = self.ids.iter().map(|id| schema.column_name(id)).collect();
        }
        self.ids.clone_from(&trained.ids);
        (self.rows_before, self.last_alarm, self.knew_classes) = (trained.rows, trained.rows, !trained.lacks_classes());
        trained.waiting.forget_expected();
        trained.waiting.lag.clone_from(&self.lag);
        self.turns = (self.lag.is_some() || options.needs_experience()).then(|| Turns::new(trained));
        self.metrics.regression.loss = trained.loss;
        self.destination = match std::mem::replace(&mut self.destination, Answers::Dropped) {
            Answers::Pending(output, format) => Answers::Written(Writer::new(
                output,
                format,
                options,
                (trained, self.surveyed.as_ref().unwrap_or(schema)),
                &self.ids,
            )?),
            other => other,
        };
        Ok(())
    }

    pub fn begin_block(&mut self, block: &Block<'_>) -> Result<()> {
        if let Some(writer) = self.writer().filter(|_| block.positions.is_none()) {
            writer.begin(block.skipped_before);
        }
        // A pipe's first few rows say too little of its steps.
        let is_telling = self.rows_fed == 0 && block.copied.len() >= if block.fraction.is_some() { 4 } else { 64 };
        let times = || Vec::from_iter(block.copied.iter().filter_map(|copied| copied.time));
        self.lag.as_ref().filter(|_| is_telling).map_or(Ok(()), |lag| lag.check_against(&times()))
    }

    pub fn end_pass(&mut self, trained: &mut Trained, last: &Block<'_>) -> Result<End> {
        let schema = last.schema;
        self.answers.sort_unstable_by_key(|answer| answer.0);
        if let Answers::Written(writer) = &mut self.destination
            && !self.answers.is_empty()
        {
            writer.push_all(
                std::mem::take(&mut self.answers),
                self.rows_read + last.skipped_rows,
                schema.classes().names(),
            );
            self.flush(schema)?;
        }
        if let Some(turns) = self.turns.as_mut().filter(|_| self.pass == 0) {
            turns.finish(&mut Participants { trained, schema, metrics: &mut self.metrics })?;
        }
        if let Some(validation) = &mut self.validation {
            validation.end_pass(schema);
        }
        if let Some(holdout_model) = self.holdout_model.take() {
            let is_stream = trained.experience.has_frozen_trials() && self.options.shuffle.is_none();
            self.validation = Some(Validation::new(holdout_model, self.rows_read, is_stream));
        }
        Ok(End::Finished)
    }

    pub fn step(&mut self, trained: &mut Trained, block: &Block<'_>, part: Range<usize>) -> Result<()> {
        let rows = block.batch.rows().slice(part.clone()).with_columns(block.schema);
        // A model that keeps history may be resumed for several passes, and a repeated row has none.
        let blanked = &mut Batch::default();
        let rows = if self.pass == 0 { rows } else { trained.completed(rows, None, blanked) };
        if let Some(validation) = &mut self.validation {
            let shuffled = block.positions.filter(|_| self.options.shuffle.is_some());
            let position =
                |at: usize| shuffled.map_or(self.rows_read + at as u64, |positions| positions[part.start + at]);
            validation.learn(rows, position, &self.runtime)?;
        }
        if let Some(order) = self.order.as_mut().filter(|_| self.pass == 0) {
            order.observe(rows, block.schema, &self.runtime);
        }
        self.rows_read += rows.len() as u64;
        let checkpoint_every = self.options.checkpoint_every.filter(|_| trained.settings.algorithm.is_online());
        let mut done = if self.is_paused { rows.len() } else { 0 };
        while done < rows.len() {
            let until_checkpoint = checkpoint_every.map_or(u64::MAX, |every| every - self.rows_fed % every);
            let run = rows.slice(done..done + until_checkpoint.min((rows.len() - done) as u64) as usize);
            // The task changes after a third class.
            let is_online = trained.settings.algorithm.is_online();
            let run =
                third_class(trained, block.schema, run).filter(|_| is_online).map_or(run, |at| run.slice(0..at + 1));
            self.learn(trained, block, run, part.start + done)?;
            self.rows_fed += run.len() as u64;
            if let Some(output) = self.options.output.as_ref().filter(|_| run.len() as u64 == until_checkpoint) {
                file::save(&self.adopt(trained, block.schema.clone())?, trained, false, output)?;
            }
            done += run.len();
        }
        let status = trained.learner.status();
        let notices = status.notices.into_iter().filter(|notice| self.notices_shown.insert(notice.clone()));
        notices.for_each(|notice| self.runtime.control.notice(&notice));
        for alarm in status.alarms.iter().filter(|alarm| alarm.row > self.last_alarm && self.pass == 0) {
            self.runtime.control.notice(&format!("row {}: {}", grouped(alarm.row - self.rows_before), alarm.cause));
        }
        self.last_alarm = status.alarms.last().map_or(0, |alarm| alarm.row).max(self.last_alarm);
        if let Some(turns) = &mut self.turns {
            turns.learner_memory = status.memory;
        }
        Answer::check_room(self.answers.len(), block.schema.classes().len(), self.runtime.max_memory)?;
        let readings = if self.options.pass_count() > 1 { self.options.pass_count() as f64 + 1.0 } else { 1.0 };
        let fraction = block.fraction.map(|fraction| (self.pass as f64 + fraction) / readings);
        self.progress.show(fraction, self.rows_fed, Some((trained.task(), &self.metrics)));
        Ok(())
    }

    /// `rows` are those of the block from `first` on.
    fn learn(&mut self, trained: &mut Trained, block: &Block<'_>, rows: Rows<'_>, first: usize) -> Result<()> {
        if self.pass > 0 {
            return trained.learn_in(Round::Repeat, rows, false, |_, _| ());
        }
        let (wants_answers, task, targets) = (self.wants_answers(), trained.task(), rows.targets());
        let answerer = Answerer { options: &self.options.answers, ids: &self.ids, references: None };
        let (schema, classes) = (block.schema, block.schema.classes().names());
        let copied = block.copied.get(first..).unwrap_or_default();
        let mut emit = |at: usize, answer: &mut Answer| match &mut self.destination {
            Answers::Written(writer) if block.positions.is_none() => writer.push(answer, classes),
            Answers::Dropped => {}
            _ => self.answers.push((block.positions.map_or(0, |all| all[first + at]), std::mem::take(answer))),
        };
        let Some(turns) = &mut self.turns else {
            let answer = &mut Answer::default();
            return trained.learn_events(rows, copied, true, |at, outcome| {
                self.metrics.record(task, outcome, (targets[at], rows.listed(at)), copied.get(at));
                if wants_answers {
                    answerer.fill(answer, task, outcome, copied.get(at));
                    emit(at, answer);
                }
            });
        };
        let participants = &mut Participants { trained, schema, metrics: &mut self.metrics };
        for (at, row) in rows.chunks(1).enumerate() {
            emit(at, &mut turns.take(participants, row, copied.get(at), &answerer, &self.runtime)?);
        }
        Ok(())
    }

    fn writer(&mut self) -> Option<&mut Writer> {
        match &mut self.destination {
            Answers::Written(writer) if self.pass == 0 => Some(writer),
            _ => None,
        }
    }

    pub fn flush(&mut self, schema: &Schema) -> Result<()> {
        let control = self.runtime.control.clone();
        self.writer().map_or(Ok(()), |writer| writer.flush(schema.classes().names(), &control))
    }
}

/// The first row that makes a binary model a multiclass one.
fn third_class(trained: &Trained, schema: &Schema, rows: Rows<'_>) -> Option<usize> {
    let is_possible = trained.task() == Task::Binary && schema.classes().len() > 2;
    is_possible.then(|| rows.targets().iter().position(|&class| class >= 2.0))?
}
