//! Running statistics of the labels that came with each value of a column.

use crate::Task;
use serde::{Deserialize, Serialize};

/// The token of a cell that has none.
pub const NO_TOKEN: u32 = 0;
/// The classes whose shares are kept.
pub const MOST_CHANNELS: usize = 8;
/// The prior counts for so many rows.
pub const SMOOTHING: f64 = 4.0;
const RECENT_RATE: f64 = 0.3;

/// The channels of a task: the target itself, or whether it is each of the first classes.
pub fn channels(task: Task, classes: usize) -> usize {
    task.outputs(classes).min(MOST_CHANNELS)
}

#[inline]
pub fn channel_value(task: Task, target: f64, channel: usize) -> f64 {
    if task == Task::Multiclass { f64::from(u8::from(target == channel as f64)) } else { target }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub weight: f64,
    /// A moving mean of the first channel.
    pub recent: f64,
    /// The first and the last row with this value.
    pub first: u64,
    pub last: u64,
}

/// A tally for each token. Token 0 stands for all rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tallies {
    tallies: Vec<Tally>,
    /// For each channel, each token's sum.
    sums: Vec<Vec<f64>>,
}

impl Tallies {
    pub fn new(channels: usize) -> Self {
        Self { tallies: vec![Tally::default()], sums: vec![vec![0.0]; channels] }
    }

    pub fn channels(&self) -> usize {
        self.sums.len()
    }

    pub fn push(&mut self) {
        self.tallies.push(Tally::default());
        self.sums.iter_mut().for_each(|sums| sums.push(0.0));
    }

    #[inline]
    pub fn of(&self, token: u32) -> &Tally {
        &self.tallies[token as usize]
    }

    /// The token's mean, drawn toward `prior`.
    #[inline]
    pub fn mean(&self, token: u32, channel: usize, prior: f64) -> f64 {
        (self.sums[channel][token as usize] + SMOOTHING * prior) / (self.of(token).weight + SMOOTHING)
    }

    #[inline]
    pub fn overall_mean(&self, channel: usize) -> f64 {
        self.raw_mean(0, channel)
    }

    #[inline]
    pub fn raw_mean(&self, token: u32, channel: usize) -> f64 {
        self.sums[channel][token as usize] / self.of(token).weight.max(1e-30)
    }

    #[inline]
    pub fn add(&mut self, token: u32, row: u64, task: Task, target: f64, weight: f64) {
        let (tally, value) = (&mut self.tallies[token as usize], channel_value(task, target, 0));
        if tally.weight == 0.0 {
            (tally.recent, tally.first) = (value, row);
        }
        tally.recent += RECENT_RATE * (value - tally.recent);
        (tally.weight, tally.last) = (tally.weight + weight, row);
        match task {
            Task::Multiclass => {
                self.sums.get_mut(target as usize).into_iter().for_each(|sums| sums[token as usize] += weight)
            }
            _ => self.sums[0][token as usize] += weight * target,
        }
    }

    pub fn add_class(&mut self, was_binary: bool) {
        if was_binary {
            let negatives = self.tallies.iter().zip(&self.sums[0]).map(|(tally, sum)| tally.weight - sum).collect();
            self.sums.insert(0, negatives);
        }
        if self.sums.len() < MOST_CHANNELS {
            self.sums.push(vec![0.0; self.tallies.len()]);
        }
    }

    /// Adds `sign` times another's tally to one of ours. `class` gives our class for each of theirs.
    pub fn take_in(
        &mut self,
        token: u32,
        sign: f64,
        theirs: (&Self, u32),
        tasks: [Task; 2],
        class: impl Fn(usize) -> usize,
    ) {
        let (weight, token) = (theirs.0.of(theirs.1).weight, token as usize);
        let mut sums: Vec<f64> = theirs.0.sums.iter().map(|sums| sums[theirs.1 as usize]).collect();
        if tasks[0] == Task::Binary {
            sums.insert(0, weight - sums[0]);
        }
        self.tallies[token].weight = (self.tallies[token].weight + sign * weight).max(0.0);
        for (their_class, sum) in sums.into_iter().enumerate() {
            let channel = match tasks[1] {
                Task::Regression => 0,
                Task::Binary => class(their_class).wrapping_sub(1),
                _ => class(their_class),
            };
            self.sums.get_mut(channel).into_iter().for_each(|sums| sums[token] += sign * sum);
        }
    }

    pub fn memory(&self) -> usize {
        self.tallies.len() * (size_of::<Tally>() + 8 * self.sums.len())
    }

    pub fn is_valid(&self, tokens: usize, channels: usize) -> bool {
        self.tallies.len() == tokens
            && self.sums.len() == channels
            && self.sums.iter().all(|sums| sums.len() == tokens && sums.iter().all(|sum| sum.is_finite()))
            && self.tallies.iter().all(|tally| (0.0..1e60).contains(&tally.weight) && tally.recent.is_finite())
    }
}
