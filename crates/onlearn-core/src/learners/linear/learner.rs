//! The predict-then-learn loop that every linear learner shares.

use super::form::{COVARIANCE, Form, LARGEST_SIDE, Policy};
use super::merge::{Merging, merged};
use super::model::Model;
use crate::options::{PARAM, SCALE_STANDARD};
use crate::{
    Error, Learner, Optional, Result, Row, Rows, Setup, StateReader, StateWriter, Status, Task, Weights, state::require,
};
use crate::{Shard, cannot_merge};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// What one learner does with a labelled row that has been scored.
pub trait Update: Send + Sync {
    /// The row's indices are lines of the model's table. Returns whether the round counts as an update.
    fn update(&self, model: &mut Model, task: Task, row: Row<'_>, scores: &[f64], clock: Clock) -> bool;

    fn merging(&self) -> Merging {
        Merging::Average
    }

    /// Whether its formula has no place for a row's weight, which then sets the row's chance of being learned.
    fn samples_by_weight(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Clock {
    /// The rows learned from, with the current one.
    pub rows: u64,
    pub updates: u64,
    /// Where rows are sampled: the weight that is always learned, and the rows that have been lighter.
    heaviest: f64,
    draws: u64,
}

impl Clock {
    /// Rejection sampling in proportion to the weight (Zadrozny, Langford and Abe, 2003). Equal weights all pass.
    #[inline]
    fn accepts(&mut self, weight: f64) -> bool {
        if weight >= self.heaviest {
            self.heaviest = weight;
            return true;
        }
        self.draws = self.draws.wrapping_add(1);
        // A weight that does not come again fades, as the first weights of `balance` must.
        self.heaviest *= 1.0 - 1.0 / (self.draws as f64 + 2.0);
        // Multiples of the golden ratio spread evenly, and fall in step with no cycle of the rows.
        let draw = self.draws.wrapping_mul(0x9e37_79b9_7f4a_7c15) as f64 / u64::MAX as f64;
        draw * self.heaviest < weight
    }
}

#[derive(Clone)]
pub struct Linear {
    model: Model,
    task: Task,
    clock: Clock,
    update: Arc<dyn Update>,
    lines: Vec<u32>,
}

impl Linear {
    pub fn build(setup: &Setup, policy: Policy, update: Box<dyn Update>) -> Result<Box<dyn Learner>> {
        let model = Model::new(policy, &setup.shape)?;
        Ok(Box::new(Self {
            model,
            task: setup.shape.task,
            clock: Clock::default(),
            update: update.into(),
            lines: Vec::new(),
        }))
    }
}

impl Learner for Linear {
    fn learn(&mut self, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let is_sampled = self.update.samples_by_weight();
        for (at, (row, scores)) in rows.iter().zip(scores.chunks_exact_mut(self.model.table.outputs())).enumerate() {
            self.model.table.score(row, &mut self.lines, scores);
            if at + 1 < rows.len() {
                self.model.table.prefetch(rows.row(at + 1).indices);
            }
            if row.weight > 0.0 && (!is_sampled || self.clock.accepts(row.weight)) {
                if self.model.table.lacks_lines_for(row) {
                    self.model.admit(row)?;
                }
                let row = self.model.table.locate(row, &mut self.lines);
                self.clock.rows += 1;
                let is_update = self.update.update(&mut self.model, self.task, row, scores, self.clock);
                self.clock.updates += u64::from(is_update);
            }
        }
        Ok(())
    }

    fn predict(&self, rows: Rows<'_>, scores: &mut [f64]) {
        let (table, lines) = (&self.model.table, &mut Vec::new());
        rows.iter()
            .zip(scores.chunks_exact_mut(table.outputs()))
            .for_each(|(row, scores)| table.score(row, lines, scores));
    }

    fn add_class(&mut self) -> Result<()> {
        if self.task == Task::Regression {
            return Err(Error::usage("a regression model has no classes"));
        }
        self.model.add_class(self.task == Task::Binary)?;
        self.task = Task::Multiclass;
        Ok(())
    }

    fn status(&self) -> Status {
        let Model { form, policy, strained, .. } = self.model;
        let mut status = Status { updates: Some(self.clock.updates), memory: self.model.memory(), ..Status::default() };
        status.needs_fixed_scale = self.update.merging() == Merging::Exact;
        let name = match form {
            Form::Diagonal => "diagonal",
            Form::Shared if self.task == Task::Multiclass => "shared",
            _ => "full",
        };
        if policy.narrows {
            status.chosen.insert(COVARIANCE.name().to_owned(), name.into());
        }
        if form != policy.preferred {
            status.notices.push(format!(
                "using covariance={name}, since a matrix would have over {LARGEST_SIDE} rows; {covariance_full} insists on one", covariance_full = PARAM.with("covariance=full")
            ));
        }
        if strained {
            status.notices.push(format!(
                "some updates were skipped because their numbers were too large or too small; try {SCALE_STANDARD}"
            ));
        }
        status
    }

    fn save(&self, out: &mut StateWriter) {
        out.put("clock", &self.clock);
        self.model.save(out);
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        let clock: Clock = state.take("clock")?;
        require(clock.updates <= clock.rows && clock.rows < 1 << 62, "the count of rows is out of range")?;
        require(clock.heaviest.is_finite(), "a weight is out of range")?;
        self.model.load(state)?;
        self.clock = clock;
        Ok(())
    }
}

impl Optional for Linear {
    fn weights(&self) -> Option<Weights> {
        let (table, features) = (&self.model.table, self.model.table.features());
        let of_output = |output| features.iter().map(|&index| (index as u32, table.weight(index, output))).collect();
        Some(Weights { weights: (0..table.outputs()).map(of_output).collect(), intercepts: vec![0.0; table.outputs()] })
    }

    fn merge(&mut self, shard: Shard<'_>) -> Result<()> {
        let (other, base) = shard.downcast::<Self>()?;
        let start = base.map_or_else(Clock::default, |base| base.clock);
        if [self.clock, other.clock].iter().any(|clock| clock.rows < start.rows || clock.updates < start.updates) {
            return Err(cannot_merge("the base has learned more than a model that should have started from it"));
        }
        let (our_rows, their_rows) = (self.clock.rows - start.rows, other.clock.rows - start.rows);
        let share = their_rows as f64 / (our_rows + their_rows).max(1) as f64;
        let (ours, theirs) = ((&self.model, self.task), (&other.model, other.task));
        let base = base.map(|base| (&base.model, base.task));
        self.model = merged(ours, theirs, base, shard.alignment, self.update.merging(), share)?;
        self.clock.rows += their_rows;
        self.clock.updates += other.clock.updates - start.updates;
        Ok(())
    }
}
