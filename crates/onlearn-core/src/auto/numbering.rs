//! Features numbered in the order they appear, so that members' memory follows the features seen, not their indices.

use crate::limits::MAX_FEATURE_INDEX;
use crate::state::require;
use crate::{Batch, Result, Rows};

const UNSEEN: u32 = 0;

/// Numbers count from 1, which leaves 0 for a constant.
#[derive(Default)]
pub struct Numbering {
    numbers: Vec<u32>,
    /// The index of each number, less one.
    indices: Vec<u32>,
}

impl Numbering {
    pub fn from_indices(indices: Vec<u32>) -> Result<Self> {
        let mut numbering = Self::default();
        for index in indices {
            require(index <= MAX_FEATURE_INDEX && numbering.number(index) == UNSEEN, "a feature is listed twice")?;
            numbering.add(index);
        }
        Ok(numbering)
    }

    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    pub fn memory(&self) -> usize {
        4 * (self.numbers.len() + self.indices.len())
    }

    #[inline]
    pub fn number(&self, index: u32) -> u32 {
        self.numbers.get(index as usize).copied().unwrap_or(UNSEEN)
    }

    /// How many of the features have no number yet.
    pub fn unseen(&self, indices: &[u32]) -> usize {
        indices.iter().filter(|&&index| self.number(index) == UNSEEN).count()
    }

    pub fn add(&mut self, index: u32) {
        if self.number(index) == UNSEEN {
            self.numbers.resize(self.numbers.len().max(index as usize + 1), UNSEEN);
            self.indices.push(index);
            self.numbers[index as usize] = self.indices.len() as u32;
        }
    }

    /// Makes `out` the one row `at`, without its unseen features, and with that target and weight.
    #[inline]
    pub fn renumber(&self, rows: Rows<'_>, at: usize, label: (f64, f64), order: &mut Vec<u64>, out: &mut Batch) {
        let row = rows.row(at);
        order.clear();
        order.extend((0..).zip(row.indices).map(|(place, &index)| u64::from(self.number(index)) << 32 | place));
        order.sort_unstable();
        let seen = &order[order.partition_point(|key| (key >> 32) as u32 == UNSEEN)..];
        out.clear();
        out.indices.extend(seen.iter().map(|key| (key >> 32) as u32));
        out.values.extend(seen.iter().map(|&key| row.values[key as u32 as usize]));
        out.missing.extend(rows.missing(at).map(|index| (0, self.number(index))).filter(|cell| cell.1 != UNSEEN));
        out.missing.sort_unstable();
        out.end_row(label.0, label.1);
    }
}
