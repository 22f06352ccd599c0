//! Going over the data: once or several times, from a stream or in memory.

use super::{Answers, End, Run, Step};
use crate::Dataset;
use crate::answers::Answer;
use crate::train::rehearsal::Rehearsal;
use crate::trained::Trained;
use onlearn_core::{Batch, ErrorKind, Result};
use onlearn_io::{Copied, Reader};
use onlearn_math::Rng;

impl Run<'_> {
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
}

/// The order in which [`TrainOptions::shuffle`](crate::TrainOptions::shuffle) takes `rows` rows in a pass, counted from 0. No release changes it.
pub fn shuffled_order(seed: u64, pass: u64, rows: usize) -> Vec<usize> {
    Rng::new(seed, pass).permutation(rows)
}
