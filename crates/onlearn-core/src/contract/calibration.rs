//! Probabilities from any classifier's scores, calibrated as the labels arrive.
//!
//! Scores are divided by their recent typical size and multiplied by a positive slope, which Newton steps on the
//! log loss keep up to date. There is no offset, so the likeliest class is always the predicted one.

use crate::state::require;
use crate::{Capabilities, Result, Shape, StateReader, StateWriter, Task};
use serde::{Deserialize, Serialize};

/// The rows over which the scores' size and the rows' weights are averaged.
const SIZE_WINDOW: f64 = 512.0;
/// The share of the curvature that survives a row, so that the slope follows a learner that improves.
const KEPT_CURVATURE: f64 = 1.0 - 1.0 / 2048.0;
/// A step costs more than a linear learner's whole row, so a settled slope learns from only some rows.
const ROWS_ALL_TAKEN: u64 = 8192;
/// A prime, so that it does not fall in step with periodic data.
const LATER_STRIDE: u64 = 7;
/// Scaled scores approach this and never pass it, so that one wild score cannot wreck the slope.
const SCALED_LIMIT: f64 = 32.0;
const SLOPES: std::ops::RangeInclusive<f64> = 1e-3..=100.0;
/// The least log-odds keep the predicted class ahead after rounding, and the most keep probabilities off 0 and 1.
const LOG_ODDS: std::ops::RangeInclusive<f64> = 1e-12..=30.0;

/// Turns scores into probabilities.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibrator {
    binary: bool,
    classes: usize,
    /// `None` where the scores are log-odds already.
    fit: Option<Fit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Fit {
    /// The mean bit pattern of the scores' sizes, which is close to the pattern of their geometric mean.
    size: Mean,
    weight: Mean,
    /// For negative and for positive binary scores. Multiclass scores use the first.
    slopes: [Slope; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Mean {
    rows: f64,
    value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Slope {
    rows: u64,
    value: f64,
    curvature: f64,
}

impl Calibrator {
    /// The one that suits a learner's scores.
    pub fn of(learner: Capabilities, shape: &Shape) -> Self {
        let make = if learner.gives_log_odds { Self::for_log_odds } else { Self::new };
        make(shape.task, shape.classes)
    }

    /// For scores of any scale.
    pub fn new(task: Task, classes: usize) -> Self {
        Self { fit: Some(Fit::NEW), ..Self::for_log_odds(task, classes) }
    }

    /// For scores that are calibrated log-odds already, as those of [`Family::Auto`](crate::Family::Auto) are.
    pub fn for_log_odds(task: Task, classes: usize) -> Self {
        let binary = task == Task::Binary;
        Self { binary, classes: if binary { 2 } else { classes }, fit: None }
    }

    /// Writes a probability for each class.
    #[inline]
    pub fn probabilities(&self, scores: &[f64], out: &mut [f64]) {
        let out = &mut out[..self.classes];
        // The odds of a class that trails the predicted one by `gap`.
        let odds = |gap: f64, side: usize| {
            let log_odds = self.fit.as_ref().map_or(gap, |fit| fit.slopes[side].value * fit.scaled(gap));
            (-log_odds.clamp(*LOG_ODDS.start(), *LOG_ODDS.end())).exp()
        };
        if self.binary {
            let side = usize::from(scores[0] >= 0.0);
            let against = odds(scores[0].abs(), side);
            out[side] = 1.0 / (1.0 + against);
            out[1 - side] = against * out[side];
        } else {
            let top = scores[Task::Multiclass.decide(scores) as usize];
            for (out, &score) in out.iter_mut().zip(scores) {
                *out = if score == top { 1.0 } else { odds(top - score, 0) };
            }
            let share = 1.0 / out.iter().sum::<f64>();
            out.iter_mut().for_each(|out| *out *= share);
        }
    }

    /// Writes what [`Self::probabilities`] would, and then learns that the row was of `class`.
    #[inline]
    pub fn observe(&mut self, scores: &[f64], class: usize, weight: f64, out: &mut [f64]) {
        self.probabilities(scores, out);
        if self.takes(scores, class, weight) {
            self.step(scores, class, weight, &out[..self.classes]);
        }
    }

    /// Learns as [`Self::observe`] does, and works out probabilities, in `scratch`, only where that needs them.
    #[inline]
    pub fn learn(&mut self, scores: &[f64], class: usize, weight: f64, scratch: &mut [f64]) {
        if self.takes(scores, class, weight) {
            self.probabilities(scores, scratch);
            self.step(scores, class, weight, &scratch[..self.classes]);
        }
    }

    #[inline]
    fn takes(&mut self, scores: &[f64], class: usize, weight: f64) -> bool {
        let fit = self.fit.as_mut().filter(|_| weight > 0.0 && class < self.classes);
        fit.is_some_and(|fit| fit.slopes[usize::from(self.binary && scores[0] >= 0.0)].takes_next_row())
    }

    fn step(&mut self, scores: &[f64], class: usize, weight: f64, out: &[f64]) {
        let Some(fit) = &mut self.fit else { return };
        let (side, size, gradient, curvature) = if self.binary {
            let (side, size) = (usize::from(scores[0] >= 0.0), scores[0].abs());
            let (lead, doubt) = (fit.scaled(size), out[1 - side]);
            (side, size, (f64::from(u8::from(class != side)) - doubt) * lead, doubt * out[side] * lead * lead)
        } else {
            let top = scores[Task::Multiclass.decide(scores) as usize];
            let (mut size, mut mean, mut square) = (0.0, 0.0, 0.0);
            for (&score, &probability) in scores.iter().zip(out.iter()) {
                let gap = fit.scaled(top - score);
                size += (top - score) / scores.len() as f64;
                mean += probability * gap;
                square += probability * gap * gap;
            }
            (0, size, fit.scaled(top - scores[class]) - mean, (square - mean * mean).max(0.0))
        };
        if size.is_normal() {
            fit.weight.add(weight);
            let share = (weight / fit.weight.value).min(SIZE_WINDOW);
            fit.slopes[side].step(share * gradient, share * curvature);
            fit.size.add(size.to_bits() as i64 as f64);
        }
    }

    /// A binary calibrator starts afresh as one for three classes.
    pub fn add_class(&mut self) {
        if std::mem::take(&mut self.binary) {
            self.fit = self.fit.as_ref().map(|_| Fit::NEW);
        }
        self.classes += 1;
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.put("calibrator", &self.fit);
    }

    /// Reads what `save` wrote into a calibrator made for the same task and classes.
    pub fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        let fit: Option<Fit> = state.take("calibrator")?;
        require(fit.as_ref().is_none_or(Fit::is_valid), "the calibration is out of range")?;
        self.fit = fit;
        Ok(())
    }
}

impl Fit {
    const NEW: Self = Self {
        size: Mean { rows: 0.0, value: 0.0 },
        weight: Mean { rows: 0.0, value: 0.0 },
        slopes: [Slope { rows: 0, value: 0.5, curvature: 0.0 }; 2],
    };

    /// A gap between scores, in units of the typical one. Before any has been seen, the unit is 1.
    #[inline]
    fn scaled(&self, gap: f64) -> f64 {
        let unit = if self.size.rows == 0.0 { 1.0 } else { f64::from_bits(self.size.value as i64 as u64) };
        let gap = gap.min(f64::MAX);
        if gap > 0.0 { gap / (unit + gap / SCALED_LIMIT) } else { 0.0 }
    }

    fn is_valid(&self) -> bool {
        let mean =
            |mean: Mean, most: f64| (0.0..=SIZE_WINDOW).contains(&mean.rows) && (0.0..=most).contains(&mean.value);
        let slope = |slope: &Slope| SLOPES.contains(&slope.value) && (0.0..1e30).contains(&slope.curvature);
        mean(self.size, f64::INFINITY.to_bits() as f64) && mean(self.weight, f64::MAX) && self.slopes.iter().all(slope)
    }
}

impl Mean {
    #[inline]
    fn add(&mut self, value: f64) {
        self.rows = (self.rows + 1.0).min(SIZE_WINDOW);
        self.value += (value - self.value) * (1.0 / self.rows);
    }
}

impl Slope {
    #[inline]
    fn takes_next_row(&mut self) -> bool {
        self.rows = self.rows.wrapping_add(1);
        self.rows < ROWS_ALL_TAKEN || self.rows.is_multiple_of(LATER_STRIDE)
    }

    #[inline]
    fn step(&mut self, gradient: f64, curvature: f64) {
        self.curvature = KEPT_CURVATURE * self.curvature + curvature;
        // Far from the optimum the curvature says little, so a step is kept short.
        let reach = 0.1 * (1.0 + self.value);
        let step = (gradient / (self.curvature + 1.0 / (1.0 + self.value))).clamp(-reach, reach);
        self.value = (self.value - step).clamp(*SLOPES.start(), *SLOPES.end());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use onlearn_math::Rng;

    /// The log loss beyond that of the true probabilities, when the scores are the true log-odds times `scale(row)`.
    fn excess_loss(task: Task, classes: usize, scale: impl Fn(f64) -> f64) -> f64 {
        let (mut calibrator, exact) = (Calibrator::new(task, classes), Calibrator::for_log_odds(task, classes));
        let (mut rng, mut truth, mut out, mut excess) = (Rng::new(1, 0), vec![0.0; classes], vec![0.0; classes], 0.0);
        for row in 0..10_000 {
            let mut scores: Vec<f64> = (0..task.outputs(classes)).map(|_| 3.0 * rng.normal()).collect();
            exact.probabilities(&scores, &mut truth);
            let mut left = rng.uniform();
            let class = truth
                .iter()
                .position(|share| {
                    left -= share;
                    left < 0.0
                })
                .unwrap_or(0);
            scores.iter_mut().for_each(|score| *score *= scale(f64::from(row)));
            calibrator.observe(&scores, class, 1.0, &mut out);
            excess += (truth[class] / out[class]).ln();
        }
        excess / 10_000.0
    }

    #[test]
    fn scores_of_any_scale_come_close_to_the_true_probabilities() {
        for (task, classes) in [(Task::Binary, 2), (Task::Multiclass, 7)] {
            for scale in [1e-100, 1.0, 1e100] {
                let excess = excess_loss(task, classes, |_| scale);
                assert!(excess < 0.012, "{task} at {scale}: {excess}");
            }
            let drifting = excess_loss(task, classes, |row| 1.0 + row);
            assert!(drifting < 0.025, "{task}: {drifting}");
        }
    }

    #[test]
    fn the_likeliest_class_is_the_predicted_one_whatever_the_scores() {
        let extremes = [0.0, 5e-324, -1e-300, 1e-17, 1.0, -3.0, 1e300, f64::MAX, f64::MIN];
        let mut rng = Rng::new(2, 0);
        for (task, classes) in [(Task::Binary, 2), (Task::Multiclass, 3)] {
            let (mut calibrator, mut before, mut out) = (Calibrator::new(task, classes), [0.0; 3], [0.0; 3]);
            for _ in 0..5000 {
                let scores: Vec<f64> = (0..task.outputs(classes)).map(|_| extremes[rng.below(9)]).collect();
                calibrator.probabilities(&scores, &mut before);
                let (class, weight) = (rng.below(classes), [5e-324, 1.0, 1e150][rng.below(3)]);
                let mut quicker = calibrator.clone();
                quicker.learn(&scores, class, weight, &mut out);
                calibrator.observe(&scores, class, weight, &mut out);
                assert_eq!(quicker, calibrator);
                assert_eq!(before, out);
                assert_eq!(Task::Multiclass.decide(&out), task.decide(&scores));
                assert!(out[..classes].iter().all(|&share| 0.0 < share && share < 1.0), "{out:?}");
                assert!((out.iter().sum::<f64>() - 1.0).abs() < 1e-12);
            }
            assert!(calibrator.fit.is_some_and(|fit| fit.is_valid()));
        }
    }

    #[test]
    fn a_promoted_calibrator_loads_as_a_multiclass_one() {
        let mut calibrator = Calibrator::new(Task::Binary, 2);
        calibrator.add_class();
        calibrator.observe(&[0.5, 2.0, -1.0], 2, 1.0, &mut [0.0; 3]);
        let (mut state, mut loaded) = (StateWriter::default(), Calibrator::new(Task::Multiclass, 3));
        calibrator.save(&mut state);
        loaded.load(&mut StateReader::new(&state.into_bytes())).unwrap();
        assert_eq!(loaded, calibrator);
    }
}
