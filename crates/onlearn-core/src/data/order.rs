//! What the order of the rows reveals: a change of concept, a new unit, labels in streaks, a sorted file.

use crate::Task;
use crate::limits::are_moderate;
use serde::{Deserialize, Serialize};

/// Page's cumulative sum test for a lasting rise in the loss.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DriftDetector {
    rows: u64,
    mean: f64,
    square: f64,
    excess: f64,
}

impl DriftDetector {
    const WINDOW: f64 = 2000.0;
    /// The rows after a start or an alarm in which the usual loss is still being learned.
    const QUIET: u64 = 400;
    /// In standard deviations of the loss: the most that a row adds, the rise that is let pass, and the threshold.
    const LARGEST: f64 = 3.0;
    const SLACK: f64 = 0.25;
    const THRESHOLD: f64 = 40.0;

    /// Whether the loss has now been too high for too long.
    #[inline]
    pub fn detects(&mut self, loss: f64) -> bool {
        self.rows = self.rows.saturating_add(1);
        if self.rows > Self::QUIET {
            let deviation = (self.square - self.mean * self.mean).max(1e-60).sqrt();
            self.excess = (self.excess + ((loss - self.mean) / deviation).min(Self::LARGEST) - Self::SLACK).max(0.0);
        }
        let rate = (2.0 / (self.rows as f64 + 1.0)).max(1.0 / Self::WINDOW);
        self.mean += rate * (loss - self.mean);
        self.square += rate * (loss * loss - self.square);
        let has_drifted = self.excess > Self::THRESHOLD;
        if has_drifted {
            *self = Self::default();
        }
        has_drifted
    }

    pub fn is_valid(&self) -> bool {
        are_moderate([&self.mean, &self.square, &self.excess])
    }
}

/// Finds a numeric target that has moved to a far larger unit. Its old values would outweigh the new ones for good.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ShrinkDetector {
    /// The targets that were neither 0 nor tiny, and the mean logarithm of their sizes.
    rows: u64,
    mean: f64,
    excess: u64,
}

impl ShrinkDetector {
    /// A target is tiny if it is this many times less than the geometric mean.
    const TINY: f64 = 20.0;

    /// Whether nearly all targets have been tiny for longer than a quiet spell would last.
    #[inline]
    pub fn detects(&mut self, target: f64) -> bool {
        if target == 0.0 {
            return false;
        }
        let size = libm::log(target.abs());
        if self.rows > 0 && size < self.mean - Self::TINY.ln() {
            self.excess = self.excess.saturating_add(1);
        } else {
            (self.rows, self.excess) = (self.rows.saturating_add(1), self.excess.saturating_sub(8));
            self.mean += (size - self.mean) / self.rows as f64;
        }
        let has_shrunk = self.excess > (self.rows / 4).clamp(500, 1 << 17);
        if has_shrunk {
            *self = Self::default();
        }
        has_shrunk
    }
}

/// The classes so far, and how each follows the last. A numeric target counts as above or below its mean.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LabelOrder {
    counts: Vec<u64>,
    rows: u64,
    last: usize,
    /// The classes seen, and the runs of one class.
    seen: u64,
    runs: u64,
    /// The recent repeats beyond what chance would give, and the variance of that number.
    surplus: f64,
    variance: f64,
    /// The row at which each class first came.
    #[serde(default)]
    firsts: Vec<u64>,
    #[serde(default)]
    streaks_since: u64,
}

impl LabelOrder {
    const KEPT: f64 = 1.0 - 1.0 / 2000.0;

    /// `mean` is that of the numeric targets before this one.
    pub fn observe_target(&mut self, task: Task, target: f64, mean: f64) {
        self.observe(if task == Task::Regression {
            usize::from(self.rows > 0 && target > mean)
        } else {
            target as usize
        });
    }

    #[inline]
    pub fn observe(&mut self, class: usize) {
        if self.counts.len() <= class {
            self.counts.resize(class + 1, 0);
        }
        if self.rows > 0 {
            let chance = self.count(self.last) / self.rows as f64;
            self.surplus = Self::KEPT * self.surplus + f64::from(u8::from(class == self.last)) - chance;
            self.variance = Self::KEPT * Self::KEPT * self.variance + chance * (1.0 - chance);
        }
        self.runs += u64::from(self.rows == 0 || class != self.last);
        if self.counts[class] == 0 {
            self.seen += 1;
            self.firsts.resize(self.counts.len(), u64::MAX);
            self.firsts[class] = self.rows;
        }
        self.counts[class] += 1;
        (self.rows, self.last) = (self.rows + 1, class);
    }

    #[inline]
    pub fn count(&self, class: usize) -> f64 {
        self.counts.get(class).map_or(0.0, |&count| count as f64)
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Whether the classes have come in long runs and none has come back.
    #[inline]
    pub fn are_sorted(&self) -> bool {
        self.runs == self.seen && self.rows >= 6 * self.seen.max(1)
    }

    /// Whether a class has had hardly a row, where a usual class has had many.
    #[inline]
    pub fn is_newcomer(&self, class: usize) -> bool {
        const FEW_ROWS: f64 = 4.0;
        const RARITY: f64 = 32.0;
        let count = self.count(class);
        count < FEW_ROWS && (count + 1.0) * RARITY * (self.seen as f64) < self.rows as f64
    }

    pub fn first_row(&self, class: usize) -> u64 {
        self.firsts.get(class).copied().unwrap_or(u64::MAX)
    }

    /// The log-odds of the classes so far.
    #[inline]
    pub fn prior_scores(&self, task: Task, scores: &mut [f64]) {
        match task {
            Task::Binary => scores[0] = f64::ln((self.count(1) + 0.5) / (self.count(0) + 0.5)),
            _ => scores.iter_mut().enumerate().for_each(|(class, score)| *score = f64::ln(self.count(class) + 0.5)),
        }
    }

    /// Counts the rows that another model has learned since `base`. `class` gives our class for each of its own.
    pub fn merge(&mut self, theirs: &Self, base: Option<&Self>, class: impl Fn(usize) -> usize) {
        for (their_class, &count) in theirs.counts.iter().enumerate() {
            let rows = count.saturating_sub(base.map_or(0, |base| base.count(their_class) as u64));
            let class = class(their_class);
            self.counts.resize(self.counts.len().max(class + 1), 0);
            self.firsts.resize(self.counts.len(), u64::MAX);
            self.firsts[class] = self.firsts[class].min(self.rows);
            self.seen += u64::from(rows > 0 && self.counts[class] == 0);
            self.runs += rows;
            self.counts[class] += rows;
            self.rows += rows;
        }
    }

    /// Starts the count of [`Self::rows_in_streaks`].
    pub fn note_streaks(&mut self) {
        self.streaks_since = self.rows;
    }

    pub fn rows_in_streaks(&self) -> u64 {
        self.rows.saturating_sub(self.streaks_since)
    }

    pub fn are_all_alike(&self) -> bool {
        self.seen <= 1
    }

    /// Whether the last label says more about the next than chance can explain.
    #[inline]
    pub fn run_in_streaks(&self) -> bool {
        self.surplus * self.surplus > 30.0 * (self.variance + 4.0)
    }

    pub fn is_valid(&self) -> bool {
        let counts = self.counts.iter().chain([&self.rows, &self.seen, &self.runs]);
        counts.into_iter().all(|&count| count < 1 << 60) && are_moderate([&self.surplus, &self.variance])
    }
}

/// Only the ratios of rows' weights count, so that their unit cannot overwhelm the priors.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MeanWeight(f64);

impl MeanWeight {
    /// The weight of the row that follows `seen` others, over the mean.
    #[inline]
    pub fn relative(&mut self, weight: f64, seen: u64) -> f64 {
        if weight == self.0 {
            return 1.0;
        }
        self.0 += (weight - self.0) / (seen as f64 + 1.0).min(1e4);
        (weight / self.0).clamp(1e-9, 1e4)
    }

    pub fn is_valid(self) -> bool {
        self.0 >= 0.0 && crate::limits::is_usable(self.0)
    }
}
