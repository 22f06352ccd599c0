//! The features of one row, which come in any order.

use onlearn_core::limits::is_usable;
use onlearn_core::{Batch, Error, Result};
use onlearn_math::{MOST_RANKED, rank};

#[derive(Default)]
pub(crate) struct Entries {
    indices: Vec<u32>,
    values: Vec<f64>,
    missing: Vec<u32>,
}

impl Entries {
    #[inline]
    pub fn clear(&mut self) {
        self.indices.clear();
        self.values.clear();
        self.missing.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, index: u32, value: f64) {
        self.indices.push(index);
        self.values.push(value);
    }

    #[inline]
    pub fn push_ones(&mut self, indices: impl Iterator<Item = u32>) {
        self.indices.extend(indices);
        self.values.resize(self.indices.len(), 1.0);
    }

    #[inline]
    pub fn push_missing(&mut self, index: u32) {
        self.missing.push(index);
    }

    /// Moves them to the open row of `batch`, in order. Those at one index add up, whatever order they came in.
    pub fn flush(&mut self, batch: &mut Batch) -> Result<()> {
        let ascending = 1 + self.indices.windows(2).take_while(|pair| pair[0] < pair[1]).count();
        if ascending >= self.indices.len() {
            self.indices.iter().zip(&self.values).for_each(|(&index, &value)| batch.push(index, value));
        } else if !self.flush_by_rank(ascending, batch) {
            self.flush_by_sorting(batch)?;
        }
        self.missing.sort_unstable();
        self.missing.dedup();
        self.missing.iter().for_each(|&index| batch.push_missing(index));
        self.clear();
        Ok(())
    }

    /// The first `ascending` entries are in order. Adds nothing, and returns false, if the others are too many, or if a
    /// sum is not usable or might depend on the order of its terms.
    fn flush_by_rank(&mut self, ascending: usize, batch: &mut Batch) -> bool {
        // A table's numbers come first and have the lowest indices, so they are in their places already.
        let lowest = self.indices[ascending..].iter().fold(u32::MAX, |lowest, &index| lowest.min(index));
        let (count, placed) = (self.values.len(), self.indices[..ascending].partition_point(|&index| index < lowest));
        if count - placed > MOST_RANKED {
            return false;
        }
        let start = batch.indices.len();
        batch.indices.extend_from_slice(&self.indices);
        batch.values.extend_from_slice(&self.values[..placed]);
        batch.values.resize(start + count, 0.0);
        let (indices, values) = (&mut batch.indices[start..][..count], &mut batch.values[start..][..count]);
        // For each place, how many terms it has, and 256 times how many of them are not 1.
        let mut terms = [0u16; MOST_RANKED];
        rank(&mut self.indices, &self.values[placed..], |rank, index, value| {
            indices[placed + rank] = index;
            values[placed + rank] += value;
            terms[rank] += 1 + 256 * u16::from(value != 1.0);
        });
        let is_sound =
            terms[..count - placed].iter().fold(true, |all, &terms| all & ((terms < 256) | (terms % 256 <= 2)))
                & values.iter().fold(true, |all, value| all & (value * value < f64::INFINITY));
        let mut kept = 0;
        for at in 0..if is_sound { count } else { 0 } {
            let value = values[at];
            (indices[kept], values[kept]) = (indices[at], value);
            kept += usize::from(value != 0.0);
        }
        batch.indices.truncate(start + kept);
        batch.values.truncate(start + kept);
        is_sound
    }

    fn flush_by_sorting(&self, batch: &mut Batch) -> Result<()> {
        let mut entries: Vec<(u32, f64)> = self.indices.iter().copied().zip(self.values.iter().copied()).collect();
        entries.sort_unstable_by_key(|&(index, _)| index);
        for run in entries.chunk_by_mut(|a, b| a.0 == b.0) {
            if run.len() > 2 {
                run.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
            }
            let sum: f64 = run.iter().map(|&(_, value)| value).sum();
            if !is_usable(sum) {
                return Err(Error::data("repeated features add up to a value whose square overflows"));
            }
            batch.push(run[0].0, sum);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use onlearn_math::Rng;

    #[test]
    fn ranking_gives_the_row_that_sorting_does() {
        let mut rng = Rng::new(1, 0);
        for case in 0..2000 {
            let (mut entries, mut found, mut expected) = (Entries::default(), Batch::default(), Batch::default());
            let values = &[1.0, -1.0, 0.1, 0.7, 0.0, 1e154][..1 + case % 6];
            (0..case % 7).for_each(|index| entries.push(index as u32, values[rng.below(values.len())]));
            (0..case % 211).for_each(|_| entries.push(rng.below(1 + case) as u32, values[rng.below(values.len())]));
            let is_usable = entries.flush_by_sorting(&mut expected).is_ok();
            assert_eq!(entries.flush(&mut found).is_ok(), is_usable);
            assert_eq!(found, expected);
        }
    }
}
