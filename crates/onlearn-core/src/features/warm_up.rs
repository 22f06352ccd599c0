//! The start of a stream, for a learner that must see early rows before it can learn them.
//!
//! The first rows are kept. Each time their number doubles, the learner is built anew, previews them and replays them.
//! So a short file is predicted, and saved, by the learner that was asked for.

use crate::merge::{Shard, refusal};
use crate::state::require;
use crate::{Algorithm, Batch, Learner, Result, Rows, Setup, Shape, StateReader, StateWriter, Status, Task, Weights};

/// The rows that the last preview sees.
const EARLY_ROWS: usize = 256;

pub struct WarmUp {
    algorithm: Algorithm,
    setup: Setup,
    inner: Box<dyn Learner>,
    /// The rows learned so far, until there are enough.
    early: Option<Batch>,
}

impl WarmUp {
    pub fn new(algorithm: &Algorithm, setup: &Setup, inner: Box<dyn Learner>) -> Self {
        Self { algorithm: algorithm.clone(), setup: setup.clone(), inner, early: Some(Batch::default()) }
    }

    fn is_blank(&self) -> bool {
        self.early.as_ref().is_some_and(Batch::is_empty)
    }

    fn replay(&mut self) -> Result<()> {
        let Some(early) = self.early.as_ref().filter(|early| !early.is_empty()) else { return Ok(()) };
        let mut inner = super::scaled(&self.algorithm, &self.setup)?;
        inner.preview(early.rows())?;
        inner.learn(early.rows(), &mut vec![0.0; early.len() * self.setup.shape.outputs()])?;
        self.inner = inner;
        self.early.take_if(|early| early.len() >= EARLY_ROWS);
        Ok(())
    }
}

impl Learner for WarmUp {
    fn learn(&mut self, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let (outputs, mut at) = (self.setup.shape.outputs(), 0);
        while let Some(early) = self.early.as_mut().filter(|_| at < rows.len()) {
            let (row, scores) = (rows.slice(at..at + 1), &mut scores[at * outputs..][..outputs]);
            at += 1;
            match early.is_empty() {
                true => scores.fill(0.0),
                false => self.inner.learn(row, scores)?,
            }
            if row.weights()[0] > 0.0 {
                let bytes = (early.memory() + 12 * row.nonzeros()) as f64;
                self.setup.max_memory.check(bytes, "keeping the early rows", "use fewer features")?;
                early.push_row(row, 0);
                if early.len().is_power_of_two() {
                    self.replay()?;
                }
            }
        }
        if at == rows.len() {
            Ok(())
        } else {
            self.inner.learn(rows.slice(at..rows.len()), &mut scores[at * outputs..])
        }
    }

    fn predict(&self, rows: Rows<'_>, scores: &mut [f64]) {
        if self.is_blank() { scores.fill(0.0) } else { self.inner.predict(rows, scores) }
    }

    fn add_class(&mut self) -> Result<()> {
        self.inner.add_class()?;
        let shape = &mut self.setup.shape;
        *shape = Shape { task: Task::Multiclass, classes: shape.classes + 1, ranges: shape.ranges.take(), ..*shape };
        Ok(())
    }

    fn status(&self) -> Status {
        let mut status = self.inner.status();
        status.memory += self.early.as_ref().map_or(0, Batch::memory);
        status
    }

    fn save(&self, out: &mut StateWriter) {
        out.put(&self.early);
        if !self.is_blank() {
            self.inner.save(out);
        }
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        self.early = state.take()?;
        if let Some(early) = &self.early {
            early.validate()?;
            let sound =
                early.len() < EARLY_ROWS && early.rows().iter().all(|row| super::can_learn(&self.setup.shape, row));
            require(sound, "the early rows do not fit the model")?;
        }
        if self.is_blank() { Ok(()) } else { self.inner.load(state) }
    }

    fn weights(&self) -> Option<Weights> {
        self.inner.weights()
    }

    fn fit(&mut self) -> Result<()> {
        self.replay()?;
        if self.is_blank() { Ok(()) } else { self.inner.fit() }
    }

    fn merge(&mut self, shard: Shard<'_>) -> Result<()> {
        let (theirs, base) = shard.downcast::<Self>()?;
        let base = base.filter(|base| !base.is_blank());
        if let Some(early) = &theirs.early {
            // They still hold every row that they have learned, and the base's came first.
            let shared = base.and_then(|base| base.early.as_ref()).map_or(0, |rows| rows.len().min(early.len()));
            let rows =
                super::realigned(early.rows().slice(shared..early.len()), shard.alignment, self.setup.shape.task);
            return self.learn(rows.rows(), &mut vec![0.0; rows.len() * self.setup.shape.outputs()]);
        }
        if self.is_blank() || base.is_some_and(|base| base.early.is_some()) {
            return Err(refusal(&format!(
                "the first model, and any that they all went on from, must have fixed its scale on {EARLY_ROWS} rows"
            )));
        }
        self.replay()?;
        self.inner.merge(Shard { learner: &*theirs.inner, base: base.map(|base| &*base.inner), ..shard })?;
        self.early = None;
        Ok(())
    }
}
