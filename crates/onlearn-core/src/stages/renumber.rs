//! A row by its features' slots, counted from 1, which leaves 0 for a constant.

use crate::data::slots::Slots;
use crate::{Alignment, Batch, Learner, Result, Rows, Shard, StateReader, StateWriter, Status, Weights};

const UNSEEN: u32 = 0;
/// The longest row that is sorted by counting, and the numbers that are compared at once.
const SHORT: usize = 160;
const LANES: usize = 32;
const PADDING: u32 = i32::MAX as u32;

/// Makes `out` the one row `at`, without its unseen features, and with that target and weight.
#[inline]
pub fn renumber(slots: &Slots, rows: Rows<'_>, at: usize, label: (f64, f64), numbers: &mut Vec<u32>, out: &mut Batch) {
    let row = rows.row(at);
    numbers.clear();
    numbers.extend(row.indices.iter().map(|&index| slots.number(index)));
    out.clear();
    if numbers.len() <= SHORT && numbers.iter().fold(true, |all, &number| all & (number != UNSEEN)) {
        out.indices.resize(numbers.len(), 0);
        out.values.resize(numbers.len(), 0.0);
        sort_by_rank(numbers, row.values, &mut out.indices, &mut out.values);
    } else {
        let mut entries: Vec<_> = numbers.iter().zip(row.values).filter(|entry| *entry.0 != UNSEEN).collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        entries.into_iter().for_each(|(&number, &value)| out.push(number, value));
    }
    if rows.missing(at).next().is_some() {
        out.missing.extend(rows.missing(at).map(|index| (0, slots.number(index))).filter(|cell| cell.1 != UNSEEN));
        out.missing.sort_unstable();
    }
    out.end_row(label.0, label.1);
}

/// Sorts entries by counting the smaller numbers. That has no branches to mispredict, so it is fastest on short rows.
#[inline]
fn sort_by_rank(numbers: &mut Vec<u32>, values: &[f64], sorted_numbers: &mut [u32], sorted_values: &mut [f64]) {
    numbers.resize(values.len().next_multiple_of(LANES) + 1, PADDING);
    let (blocks, _) = numbers.as_chunks::<LANES>();
    onlearn_math::simd::vectorised(
        #[inline(always)]
        || {
            for (block, block_values) in blocks.iter().zip(values.chunks(LANES)) {
                let mut ranks = [0u32; LANES];
                // With a count for its end, this loop would be vectorised instead, with a sum across lanes for each rank.
                for &other in numbers.iter().take_while(|&&other| other != PADDING) {
                    for lane in 0..LANES {
                        ranks[lane] += u32::from((other as i32) < block[lane] as i32);
                    }
                }
                for ((&rank, &number), &value) in ranks.iter().zip(block).zip(block_values) {
                    (sorted_numbers[rank as usize], sorted_values[rank as usize]) = (number, value);
                }
            }
        },
    );
}

/// A learner that sees features by their slots.
pub struct Renumbered {
    slots: Slots,
    inner: Box<dyn Learner>,
    numbers: Vec<u32>,
    row: Batch,
}

impl Renumbered {
    pub fn new(inner: Box<dyn Learner>) -> Self {
        Self { slots: Slots::default(), inner, numbers: Vec::new(), row: Batch::default() }
    }
}

impl Learner for Renumbered {
    fn learn(&mut self, rows: Rows<'_>, scores: &mut [f64]) -> Result<()> {
        let outputs = scores.len() / rows.len().max(1);
        for (at, row) in rows.iter().enumerate() {
            if row.weight > 0.0 {
                self.slots.admit(row.indices, usize::MAX);
            }
            renumber(&self.slots, rows, at, (row.target, row.weight), &mut self.numbers, &mut self.row);
            self.inner.learn(self.row.rows(), &mut scores[at * outputs..][..outputs])?;
        }
        Ok(())
    }

    fn predict(&self, rows: Rows<'_>, scores: &mut [f64]) {
        let (outputs, mut numbers, mut row) = (scores.len() / rows.len().max(1), Vec::new(), Batch::default());
        for at in 0..rows.len() {
            renumber(&self.slots, rows, at, (f64::NAN, 0.0), &mut numbers, &mut row);
            self.inner.predict(row.rows(), &mut scores[at * outputs..][..outputs]);
        }
    }

    fn add_class(&mut self) -> Result<()> {
        self.inner.add_class()
    }

    fn status(&self) -> Status {
        let status = self.inner.status();
        Status { memory: status.memory + self.slots.memory(), ..status }
    }

    fn snapshot(&self) -> Option<Box<dyn Learner>> {
        Some(Box::new(Self { slots: self.slots.clone(), ..Self::new(self.inner.snapshot()?) }))
    }

    fn save(&self, out: &mut StateWriter) {
        self.slots.save(out);
        self.inner.save(out);
    }

    fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        self.slots = Slots::load(state, usize::MAX)?;
        self.inner.load(state)
    }

    fn weights(&self) -> Option<Weights> {
        let mut model = self.inner.weights()?;
        for weights in &mut model.weights {
            let numbered = self.slots.indices().iter().zip(1..);
            *weights = numbered.filter_map(|(&index, number)| Some((index, *weights.get(&number)?))).collect();
        }
        Some(model)
    }

    fn merge(&mut self, shard: Shard<'_>) -> Result<()> {
        let ((theirs, base), outer) = (shard.downcast::<Self>()?, shard.alignment);
        let indices: Vec<u32> =
            theirs.slots.indices().iter().map(|&index| outer.index(index as usize) as u32).collect();
        self.slots.admit(&indices, usize::MAX);
        let number = |index: u32| Some(self.slots.number(index)).filter(|&number| number != UNSEEN);
        let alignment = &Alignment {
            indices: [0].into_iter().chain(indices.iter().map(|&index| self.slots.number(index))).collect(),
            units: outer.units.iter().filter_map(|(&index, &unit)| Some((number(index)?, unit))).collect(),
            constant: outer.constant.and_then(number),
            ..outer.clone()
        };
        self.inner.merge(Shard { learner: &*theirs.inner, base: base.map(|base| &*base.inner), alignment })
    }
}
