//! The features of one row, which come in any order.

use onlearn_core::limits::is_usable;
use onlearn_core::{Batch, Error, Result};
use onlearn_math::{MOST_RANKED, rank};

#[derive(Default)]
pub(crate) struct Entries {
    indices: Vec<u32>,
    values: Vec<f64>,
    missing: Vec<u32>,
    totals: Vec<Total>,
}

/// The entries at one index.
#[derive(Clone, Copy, Default)]
struct Total {
    sum: f64,
    index: u32,
    count: u16,
    ones: u16,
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
    pub fn push_missing(&mut self, index: u32) {
        self.missing.push(index);
    }

    /// Moves them to the open row of `batch`, in order. Those at one index add up, whatever order they came in.
    pub fn flush(&mut self, batch: &mut Batch) -> Result<()> {
        if self.indices.is_sorted_by(|a, b| a < b) {
            self.indices.iter().zip(&self.values).for_each(|(&index, &value)| batch.push(index, value));
        } else if self.values.len() > MOST_RANKED || !self.flush_by_rank(batch) {
            self.flush_by_sorting(batch)?;
        }
        self.missing.sort_unstable();
        self.missing.dedup();
        self.missing.iter().for_each(|&index| batch.push_missing(index));
        self.clear();
        Ok(())
    }

    /// Adds nothing, and returns false, if a sum is not usable or might depend on the order of its terms.
    fn flush_by_rank(&mut self, batch: &mut Batch) -> bool {
        self.totals.clear();
        self.totals.resize(self.values.len(), Total::default());
        let (totals, start) = (&mut self.totals[..], batch.indices.len());
        rank(&mut self.indices, &self.values, |rank, index, value| {
            let Total { sum, count, ones, .. } = totals[rank];
            totals[rank] = Total { sum: sum + value, index, count: count + 1, ones: ones + u16::from(value == 1.0) };
        });
        batch.indices.resize(start + totals.len(), 0);
        batch.values.resize(start + totals.len(), 0.0);
        let (indices, values, mut kept, mut is_sound) =
            (&mut batch.indices[start..], &mut batch.values[start..], 0, true);
        for total in totals {
            (indices[kept], values[kept]) = (total.index, total.sum);
            kept += usize::from(total.sum != 0.0);
            is_sound &= is_usable(total.sum) & ((total.count <= 2) | (total.count == total.ones));
        }
        let end = if is_sound { start + kept } else { start };
        batch.indices.truncate(end);
        batch.values.truncate(end);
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
            (0..case % 211).for_each(|_| entries.push(rng.below(1 + case) as u32, values[rng.below(values.len())]));
            let is_usable = entries.flush_by_sorting(&mut expected).is_ok();
            assert_eq!(entries.flush(&mut found).is_ok(), is_usable);
            assert_eq!(found, expected);
        }
    }
}
