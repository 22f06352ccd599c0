//! Watching the order of a run's rows, and keeping what is needed to learn them anew if they are sorted.

use super::outline::Outline;
use super::spool::Spool;
use crate::model::Saved;
use crate::{Dataset, Model, Runtime, Source};
use onlearn_core::{Batch, Error, Result, Rows, Task};
use onlearn_io::{Purpose, Schema};
use onlearn_math::Rng;

/// The bytes of a pipe's rows after which they must show that they may be sorted, and that they are. Up to the second
/// they are held in memory, and then in a temporary file.
const FIRST_LOOK: usize = 2 << 20;
const SECOND_LOOK: usize = 32 << 20;
/// Rows that do not fit in memory are read once for each portion. Past so many, a reading serves several.
const MOST_READINGS: usize = 32;
const SEED: u64 = 0x9047;

/// The model from before a run.
#[derive(Default)]
pub(super) enum Earlier {
    #[default]
    New,
    Saved(Box<Saved>),
    NotSaved(Error),
}

/// Watches the rows of a first pass.
#[derive(Default)]
pub(super) struct OrderWatch {
    pub outline: Outline,
    pub earlier: Earlier,
    /// All the rows so far, where they cannot be read again.
    held: Option<Spool>,
    /// The rows of the portions that the latest reading serves, if they are several.
    share: Option<Spool>,
    /// What the rows so far would take in memory.
    bytes: usize,
}

impl Model {
    /// `None` for a model that has taken its rows for a stream.
    pub(super) fn order_watch(&self, is_pipe: bool) -> Option<OrderWatch> {
        let earlier = match &self.state {
            None => Earlier::New,
            Some(state) if state.schema.time_column().is_some() || state.trained.task() == Task::Anomaly => {
                return None;
            }
            Some(state) if state.trained.experience.has_frozen_trials() => return None,
            Some(state) if !state.trained.settings.algorithm.is_built_in() => Earlier::NotSaved(has_own_state()),
            Some(state) => {
                Saved::new(&state.trained, &self.runtime).map_or_else(Earlier::NotSaved, |it| Earlier::Saved(it.into()))
            }
        };
        let held = is_pipe.then(|| Spool::new(SECOND_LOOK));
        Some(OrderWatch { earlier, held, ..OrderWatch::default() })
    }
}

impl OrderWatch {
    pub fn observe(&mut self, rows: Rows<'_>, schema: &Schema, runtime: &Runtime) {
        self.outline.observe(rows, schema.task());
        let before = self.bytes;
        self.bytes += 12 * rows.nonzeros() + 32 * rows.len();
        let Some(held) = &mut self.held else { return };
        let has_doubled = self.bytes >= FIRST_LOOK && self.bytes.leading_zeros() < before.leading_zeros();
        let is_held = held.push(rows).is_ok();
        let is_in_order = || match self.bytes < SECOND_LOOK {
            true => self.outline.may_be_sorted(schema),
            false => self.outline.has_one_label() || self.sorted_by(schema).is_some(),
        };
        if !is_held
            || self.bytes as u64 > (runtime.max_memory.0 / 2).max(2 * SECOND_LOOK as u64)
            || schema.time_column().is_some()
            || has_doubled && !is_in_order()
        {
            self.held = None;
        }
    }

    /// A later part of a stream often has a column that runs one way, so there only the labels count.
    pub fn sorted_by(&self, schema: &Schema) -> Option<String> {
        self.outline.sorted_by(schema, matches!(self.earlier, Earlier::New))
    }

    /// The readings, and the portions of each, that it takes for a portion to fit in memory.
    fn split(&self, runtime: &Runtime) -> (usize, usize) {
        let portions = (self.bytes as u64).div_ceil((runtime.max_memory.0 / 3).max(1)).max(1) as usize;
        let each = portions.div_ceil(MOST_READINGS);
        (portions.div_ceil(each), each)
    }

    pub fn portions(&self, runtime: &Runtime) -> usize {
        let (readings, each) = self.split(runtime);
        readings * each
    }

    /// The rows that chance puts in portion `number`. The portions are asked for in order.
    pub fn portion(
        &mut self,
        number: usize,
        source: &Source,
        mut schema: Schema,
        runtime: &Runtime,
    ) -> Result<Dataset> {
        let ((readings, each), mut batch) = (self.split(runtime), Batch::default());
        let mut keep = |row: Rows<'_>| {
            batch.append(row);
            Ok(())
        };
        if each == 1 {
            schema = self.read(source, schema, runtime, one_in(readings, number, 0, runtime, &mut keep))?;
            return Ok(Dataset::of_rows(batch, schema));
        }
        if number.is_multiple_of(each) {
            let mut share = Spool::new(0);
            schema =
                self.read(source, schema, runtime, one_in(readings, number / each, 0, runtime, |row| share.push(row)))?;
            self.share = Some(share);
        }
        let share = self.share.as_mut().expect("the first portion of a reading makes it");
        share.replay(one_in(each, number % each, 1, runtime, &mut keep))?;
        Ok(Dataset::of_rows(batch, schema))
    }

    /// Goes over all the rows again.
    fn read(
        &mut self,
        source: &Source,
        schema: Schema,
        runtime: &Runtime,
        mut each: impl FnMut(Rows<'_>) -> Result<()>,
    ) -> Result<Schema> {
        match &mut self.held {
            Some(held) => held.replay(each).map(|()| schema),
            None if source.is_rereadable() => {
                let mut reader = source.open(Some(schema), Purpose::Learn, runtime)?;
                while let Some(read) = reader.next_batch()? {
                    each(read.rows())?;
                }
                Ok(reader.into_schema())
            }
            None => Err(Error::limit("the rows are too many")),
        }
    }
}

pub(super) fn has_own_state() -> Error {
    Error::usage("the learner may keep a state of its own")
}

/// Passes on each row that chance puts in part `number` of `parts`. The same `stream` of draws splits rows alike.
fn one_in(
    parts: usize,
    number: usize,
    stream: u64,
    runtime: &Runtime,
    mut each: impl FnMut(Rows<'_>) -> Result<()>,
) -> impl FnMut(Rows<'_>) -> Result<()> {
    let mut rng = Rng::new(SEED, stream);
    move |rows| {
        rows.chunks(1).filter(|_| rng.below(parts) == number).try_for_each(&mut each)?;
        runtime.control.check()
    }
}
