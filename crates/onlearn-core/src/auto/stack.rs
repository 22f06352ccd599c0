//! The weights that mix the members' scores: a Kalman filter on the loss of the mixture.
//!
//! The weights are taken to drift a little at every row, so they follow recent losses. In classification the mixture is
//! log-odds, and fitting it calibrates it. In regression the weights add up to 1.

use super::{are_moderate, is_sampled, sigmoid, signed_target};
use crate::Task;
use crate::features::clipped;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The places for inputs. A row's inputs are each place's scores, one place after another.
pub const PLACES: usize = 13;
/// The mean target, or the log of each class's share.
pub const BASE: usize = 0;
/// The last target, and what the leader predicted for it.
pub const HISTORY: Range<usize> = 1..3;
pub const STREAMING: Range<usize> = 3..9;
pub const FITTED: Range<usize> = 9..PLACES;

/// The rows that a recent loss is averaged over.
const WINDOW: f64 = 1000.0;
/// The drift is added for this many rows at once.
const DRIFT_EVERY: u64 = 16;

/// A row is easy if the mixture gives its class these log-odds. One in `2^EASY_BITS` of those is learned from.
const EASY_LOG_ODDS: f64 = 3.0;
const EASY_BITS: u32 = 3;
/// How many of its usual errors an input may stray from the leader's.
const REINS: f64 = 4.0;

type Vector = [f64; PLACES];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stack {
    regression: bool,
    active: [bool; PLACES],
    weights: Vector,
    covariance: [Vector; PLACES],
    /// The recent mistake rate or squared error of each input, and of the mixture.
    losses: Vector,
    loss: f64,
    rows: u64,
}

impl Stack {
    /// Starts with the places whose `shares` are above zero, trusted in those proportions.
    pub fn new(task: Task, shares: Vector) -> Self {
        // Members aim at scores of ±1, which stand for larger log-odds.
        let total = match task {
            Task::Regression => 1.0,
            Task::Binary => 2.0,
            Task::Multiclass => 4.0,
        } / shares.iter().sum::<f64>();
        let mut stack = Self {
            regression: task == Task::Regression,
            active: shares.map(|share| share > 0.0),
            weights: shares.map(|share| share * total),
            covariance: [[0.0; PLACES]; PLACES],
            losses: [0.0; PLACES],
            loss: 1.0,
            rows: 0,
        };
        stack.active[BASE] = true;
        stack.doubt_all(1.0);
        stack
    }

    pub fn is_active(&self, place: usize) -> bool {
        self.active[place]
    }

    pub fn weight(&self, place: usize) -> f64 {
        self.weights[place]
    }

    /// The active place among `places` with the lowest recent loss. A tie goes to the heavier.
    pub fn best(&self, places: Range<usize>) -> Option<usize> {
        let key = |place: usize| (self.losses[place], -self.weights[place]);
        places
            .filter(|&place| self.active[place])
            .reduce(|best, place| if key(place) < key(best) { place } else { best })
    }

    /// The member with the lowest recent loss.
    pub fn leader(&self) -> usize {
        self.best(STREAMING.start..PLACES).unwrap_or(STREAMING.start)
    }

    /// Holds each input near the leader's, so that one that extrapolates wildly cannot spoil a row by its small weight.
    pub fn rein_in(&self, inputs: &mut [f64]) {
        let lead = inputs[self.leader()];
        for place in (STREAMING.start..PLACES).filter(|&place| self.active[place]) {
            inputs[place] = lead + clipped(inputs[place] - lead, REINS * self.losses[place].abs().sqrt());
        }
    }

    /// How surely the input helps: its weight, in standard deviations.
    pub fn evidence(&self, place: usize) -> f64 {
        self.weights[place] / self.covariance[place][place].max(1e-30).sqrt()
    }

    /// Lets an input in, at weight 0.
    pub fn admit(&mut self, place: usize) {
        if !self.active[place] {
            self.losses[place] = 1.25 * self.losses[self.leader()];
            self.doubt(place, self.leader(), self.prior_variance());
            self.active[place] = true;
        }
    }

    /// Drops an input. Its weight passes to those that have been standing in for it.
    pub fn retire(&mut self, place: usize) {
        if std::mem::take(&mut self.active[place]) {
            self.doubt(place, self.leader(), 1e-6);
            let mut direction = [0.0; PLACES];
            direction[place] = 1.0;
            self.step(&direction, -self.weights[place], 1.0, 0.0);
            self.weights[place] = 0.0;
            self.covariance[place] = [0.0; PLACES];
            self.covariance.iter_mut().for_each(|row| row[place] = 0.0);
        }
    }

    /// Drops an input that has had no chance to show its worth, and shares its weight among the streaming members.
    pub fn withdraw(&mut self, place: usize) {
        let heirs: Vec<usize> = STREAMING.filter(|&heir| self.active[heir]).collect();
        let weight = std::mem::take(&mut self.weights[place]);
        heirs.iter().for_each(|&heir| self.weights[heir] += weight / heirs.len() as f64);
        self.retire(place);
    }

    /// Exchanges two places, whose members have changed seats.
    pub fn swap(&mut self, a: usize, b: usize) {
        self.active.swap(a, b);
        self.weights.swap(a, b);
        self.losses.swap(a, b);
        self.covariance.swap(a, b);
        self.covariance.iter_mut().for_each(|row| row.swap(a, b));
    }

    /// Makes every weight less certain, by that part of its uncertainty at the start.
    pub fn doubt_all(&mut self, part: f64) {
        let leader = self.leader();
        for place in 0..PLACES {
            if self.active[place] {
                // A member that errs far more than the mixture would spoil it by the smallest change of weight.
                let fitness = if self.regression { self.loss / self.losses[place].max(self.loss) } else { 1.0 };
                self.doubt(place, leader, part * fitness * self.prior_variance());
            }
        }
    }

    fn prior_variance(&self) -> f64 {
        if self.regression { 0.1 } else { 0.15 }
    }

    /// Adds variance to a weight. In regression the weight trades with that of `partner`, which keeps their sum.
    fn doubt(&mut self, place: usize, partner: usize, variance: f64) {
        self.covariance[place][place] += variance;
        if self.regression {
            self.covariance[partner][partner] += variance;
            self.covariance[place][partner] -= variance;
            self.covariance[partner][place] -= variance;
        }
    }

    #[inline]
    pub fn mix(&self, inputs: &[f64], scores: &mut [f64]) {
        if let [score] = scores {
            *score = self.weights.iter().zip(inputs).map(|(weight, input)| weight * input).sum();
            return;
        }
        scores.fill(0.0);
        for (&weight, input) in self.weights.iter().zip(inputs.chunks_exact(scores.len())) {
            if weight != 0.0 {
                onlearn_math::axpy(weight, input, scores);
            }
        }
    }

    /// Learns from a row that [`Self::mix`] gave `scores`, which are overwritten. Returns the mixture's loss.
    #[inline]
    pub fn learn(&mut self, task: Task, inputs: &[f64], scores: &mut [f64], target: f64, weight: f64) -> f64 {
        let loss_of = |scores: &[f64]| match task {
            Task::Regression => (scores[0] - target).powi(2),
            _ => f64::from(u8::from(task.decide(scores) != target)),
        };
        self.rows = self.rows.saturating_add(1);
        // Early losses are forgotten faster than their number grows, because members improve fastest then.
        let (loss, rate) = (loss_of(scores), (3.0 / (self.rows as f64 + 2.0)).max(1.0 / WINDOW));
        let follow = |recent: &mut f64, input: &[f64]| *recent += rate * (loss_of(input) - *recent);
        if task == Task::Binary {
            // With the length of an input known, this vectorises.
            self.losses.iter_mut().zip(inputs).for_each(|(recent, &input)| follow(recent, &[input]));
        } else {
            let inputs = inputs.chunks_exact(scores.len());
            self.losses.iter_mut().zip(inputs).for_each(|(recent, input)| follow(recent, input));
        }
        self.loss = (self.loss + rate * (loss - self.loss)).max(1e-18);

        let mut direction = [0.0; PLACES];
        if task == Task::Regression {
            // The weights add up to 1, so only the differences count. Taking them first keeps their digits.
            direction.iter_mut().zip(inputs).for_each(|(to, input)| *to = input - scores[0]);
            let noise = self.loss.max(loss / 9.0);
            self.step(&direction, weight * (target - scores[0]), weight, noise);
        } else if let Some(weight) = self.weight_if_taken(task, scores, target, weight) {
            let right = contrast(task, inputs, scores, target as usize, &mut direction);
            // The floor on the curvature keeps one confident mistake from throwing the weights.
            self.step(&direction, weight * (1.0 - right), weight * (1.0 - right) * right.max(0.02), 1.0);
        }
        if self.rows.is_multiple_of(DRIFT_EVERY) {
            self.doubt_all(DRIFT_EVERY as f64 * 1e-5);
        }
        loss
    }

    /// Rows that the mixture was sure of, and rightly, teach it little, so one of them stands for several.
    #[inline]
    fn weight_if_taken(&self, task: Task, scores: &[f64], class: f64, weight: f64) -> Option<f64> {
        let is_easy = task == Task::Binary
            && self.rows > WINDOW as u64
            && signed_target(task, class, 0) * scores[0] > EASY_LOG_ODDS;
        if is_easy {
            is_sampled(self.rows, EASY_BITS).then_some(weight * f64::from(1 << EASY_BITS))
        } else {
            Some(weight)
        }
    }

    #[inline]
    fn step(&mut self, direction: &Vector, pull: f64, curvature: f64, noise: f64) {
        onlearn_math::simd::vectorised(
            #[inline(always)]
            || self.step_vectorised(direction, pull, curvature, noise),
        );
    }

    #[inline(always)]
    fn step_vectorised(&mut self, direction: &Vector, pull: f64, curvature: f64, noise: f64) {
        let mut moved = [0.0; PLACES];
        for (row, &along) in self.covariance.iter().zip(direction) {
            moved.iter_mut().zip(row).for_each(|(moved, cell)| *moved += along * cell);
        }
        let variance: f64 = moved.iter().zip(direction).map(|(moved, along)| moved * along).sum();
        let gain = 1.0 / (noise + curvature * variance);
        if variance > 0.0 && moved.iter().all(|moved| (gain * pull * moved).abs() < 1e6) {
            let root = (gain * curvature).sqrt();
            let scaled = moved.map(|moved| root * moved);
            for (place, row) in self.covariance.iter_mut().enumerate() {
                self.weights[place] += gain * pull * moved[place];
                row.iter_mut().zip(&scaled).for_each(|(cell, other)| *cell -= scaled[place] * other);
            }
        }
    }

    pub fn is_sound(&self, task: Task) -> bool {
        let numbers = self.weights.iter().chain(self.covariance.as_flattened()).chain(&self.losses);
        self.regression == (task == Task::Regression) && are_moderate(numbers.chain([&self.loss])) && self.loss > 0.0
    }
}

/// Writes how far each input favours the true class over the others, as the mixture weighs those.
/// Returns the probability that the mixture gave the true class.
#[inline]
fn contrast(task: Task, inputs: &[f64], scores: &mut [f64], class: usize, direction: &mut Vector) -> f64 {
    if task == Task::Binary {
        let sign = if class == 1 { 1.0 } else { -1.0 };
        direction.iter_mut().zip(inputs).for_each(|(to, input)| *to = sign * input);
        return sigmoid(sign * scores[0]);
    }
    if scores.len() == 1 {
        return 1.0;
    }
    let own = std::mem::replace(&mut scores[class], f64::NEG_INFINITY);
    let rival = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    scores.iter_mut().for_each(|score| *score = f64::exp(*score - rival));
    let total: f64 = scores.iter().sum();
    for (to, input) in direction.iter_mut().zip(inputs.chunks_exact(scores.len())) {
        *to = input[class] - onlearn_math::dot(input, scores) / total;
    }
    sigmoid(own - rival - f64::ln(total))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_is_held_to_its_usual_errors_from_the_leader() {
        let (leader, other) = (FITTED.start, FITTED.start + 1);
        let mut stack = Stack::new(Task::Regression, std::array::from_fn(|place| f64::from(place >= leader)));
        stack.losses = std::array::from_fn(|place| if place == leader { 0.01 } else { 0.25 });
        let mut inputs = [7.0; PLACES];
        (inputs[other], inputs[other + 1]) = (-500.0, 8.0);
        stack.rein_in(&mut inputs);
        assert_eq!(inputs[leader..][..3], [7.0, 5.0, 8.0]);
    }
}
