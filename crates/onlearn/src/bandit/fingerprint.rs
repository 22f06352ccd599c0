//! A small sample of the decisions that were learned, by which a log is known again.

use onlearn_core::bandit::{Offer, combine};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const SAMPLE: usize = 1024;

/// The lowest hashes of runs of 64 decisions. Single decisions would not do, since other logs have the same ones.
/// Repeats of a decision count as one with their number, since any log of rare rewards is mostly repeats.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    last: u64,
    repeats: u64,
    run: u64,
    lowest: BTreeSet<u64>,
}

impl Fingerprint {
    pub fn add(&mut self, chosen: Offer<'_>, reward: f64) {
        let values = chosen.context.row(0).values.iter();
        let context = values.fold(0u64, |sum, value| sum.wrapping_add(combine(value.to_bits(), 0)));
        let decision = combine(combine(context, chosen.keys[0]), (reward + 0.0).to_bits());
        if std::mem::replace(&mut self.last, decision) == decision {
            self.repeats = self.repeats.wrapping_add(1);
            return;
        }
        // Each shift moves the earlier decisions one bit nearer to falling off.
        self.run = (self.run << 1).wrapping_add(combine(decision, std::mem::take(&mut self.repeats)));
        if self.run <= self.bound() && self.lowest.insert(self.run) && self.lowest.len() > SAMPLE {
            self.lowest.pop_last();
        }
    }

    /// Up to here, every hash is in the sample.
    fn bound(&self) -> u64 {
        self.lowest.last().copied().filter(|_| self.lowest.len() >= SAMPLE).unwrap_or(u64::MAX)
    }

    /// Whether a tenth or more of the runs of `log` are among these.
    pub fn overlaps(&self, log: &Self) -> bool {
        let comparable = log.lowest.range(..=self.bound());
        let shared = comparable.clone().filter(|run| self.lowest.contains(run)).count();
        shared > 2 && 10 * shared >= comparable.count()
    }
}
