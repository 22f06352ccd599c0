//! The Newton step: from a score and its variance to a step and a curvature.

use super::context::{Context, negate};
use super::method::Account;
use super::recursion::{Recursion, Scratch};
use crate::Affine;
use crate::Loss;
use crate::state::require;
use crate::{Params, Result, Rows, StateReader, StateWriter, Task, Values};
use onlearn_math::Matrix;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The squared loss's second derivative. With `curvature=auto`, `κ` is never more: a rare large error would
/// otherwise count as so much curvature that its own step all but vanished.
const FULL_CURVATURE: f64 = 2.0;
/// With `curvature=auto`, the `κ` of a typical squared gradient, before that bound.
const TYPICAL_CURVATURE: f64 = 4.0;
/// The mean squared gradient follows about this many recent rows.
const GRADIENT_WINDOW: f64 = 256.0;

#[derive(Clone)]
pub struct Newton {
    loss: Loss,
    regression: bool,
    /// `None` follows the targets, whose scale is unknown in regression.
    clip: Option<f64>,
    curvature: Option<f64>,
    seen: Seen,
    chosen: Values,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Seen {
    lowest: f64,
    highest: f64,
    rows: f64,
    /// The recent mean of the squared error, which is a quarter of the squared gradient.
    error: f64,
}

/// One output's gradient on one row.
#[derive(Clone, Copy, Default)]
pub struct Gradient {
    /// How far the score lies beyond the clip.
    excess: f64,
    slope: f64,
    /// `κ`.
    pub curvature: f64,
}

impl Gradient {
    pub fn is_zero(self) -> bool {
        self.excess == 0.0 && self.slope == 0.0
    }

    /// The multiple of `P z` to take off the weights: the projection, then the step.
    #[inline]
    pub fn step(self, variance: f64) -> f64 {
        let step = self.excess / variance + self.slope / (1.0 + self.curvature * variance);
        if variance > 0.0 && step.is_finite() { step } else { 0.0 }
    }
}

impl Newton {
    pub fn new(context: &Context, params: &Params) -> Result<Self> {
        let (loss, regression) =
            (Loss::chosen(params, context.task, Loss::SquaredHinge)?, context.task == Task::Regression);
        let mut chosen = Values::from([("loss".to_owned(), loss.name().into())]);
        let mut setting = |name: &str, for_classes: f64| {
            let value = params.number_or_auto(name).or((!regression).then_some(for_classes));
            chosen.extend(value.map(|value| (name.to_owned(), value.into())));
            value
        };
        let (clip, curvature) = if loss == Loss::Logistic { (30.0, 0.5) } else { (10.0, 0.25) };
        let (clip, curvature) = (setting("clip", clip), setting("curvature", curvature));
        Ok(Self { loss, regression, clip, curvature, seen: Seen::default(), chosen })
    }

    /// `auto` leaves the targets' range as a margin on each side: a projection that is often active biases the fit.
    #[inline]
    fn clipped(&self, raw: f64) -> f64 {
        let Seen { lowest, highest, .. } = self.seen;
        let (low, high) = self.clip.map_or((2.0 * lowest - highest, 2.0 * highest - lowest), |clip| (-clip, clip));
        raw.clamp(low, high)
    }

    /// The score to show. A classifier's is not clipped: the sign is the same, and clipped classes would tie.
    #[inline]
    pub fn shown(&self, raw: f64) -> f64 {
        match self.clip {
            _ if !self.regression => raw,
            Some(_) => self.clipped(raw),
            None => raw.clamp(self.seen.lowest, self.seen.highest),
        }
    }

    pub fn show_all(&self, scores: &mut [f64]) {
        scores.iter_mut().for_each(|score| *score = self.shown(*score));
    }

    /// The gradient on a row, which is zero if its weight is. Take the score to show before this.
    #[inline]
    pub fn gradient(&mut self, raw: f64, target: f64, weight: f64) -> Gradient {
        if weight == 0.0 || !raw.is_finite() {
            return Gradient::default();
        }
        let clipped = self.clipped(raw);
        let slope = self.loss.derivative(clipped, target);
        let error = (0.25 * slope * slope).min(f64::MAX);
        if self.regression {
            let seen = &mut self.seen;
            (seen.lowest, seen.highest) = (seen.lowest.min(target), seen.highest.max(target));
            seen.rows = (seen.rows + 1.0).min(GRADIENT_WINDOW);
            seen.error += (error - seen.error) / seen.rows;
        }
        let curvature = match self.curvature {
            Some(curvature) => 4.0 * curvature * error,
            None => (TYPICAL_CURVATURE * (error / self.seen.error.max(f64::MIN_POSITIVE))).min(FULL_CURVATURE),
        };
        Gradient { excess: raw - clipped, slope: weight * slope, curvature: weight * curvature }
    }

    /// Widens the range of the targets to take in a shard's.
    pub fn cover(&mut self, theirs: &Self, target: Affine) {
        let ends = [theirs.seen.lowest, theirs.seen.highest].map(|end| target.apply(end));
        for end in ends.into_iter().filter(|end| end.is_finite()) {
            (self.seen.lowest, self.seen.highest) = (self.seen.lowest.min(end), self.seen.highest.max(end));
        }
    }

    pub fn account(&self) -> Account {
        Account { chosen: self.chosen.clone(), ..Account::default() }
    }

    pub fn save(&self, out: &mut StateWriter) {
        out.put("targets", &self.seen);
    }

    pub fn load(&mut self, state: &mut StateReader<'_>) -> Result<()> {
        let seen: Seen = state.take("targets")?;
        let sizes = [-seen.lowest, seen.highest, seen.rows, seen.error];
        require(sizes.iter().all(|size| (0.0..=f64::MAX).contains(size)), "the range of the targets is invalid")?;
        self.seen = seen;
        Ok(())
    }
}

/// The Newton step with a full covariance for each output, all on the same coordinates.
#[derive(Clone)]
pub struct FullNewton {
    pub newton: Newton,
    prior: f64,
    pub outputs: Vec<Recursion>,
    scratch: Scratch,
}

impl FullNewton {
    pub fn new(context: &Context, params: &Params) -> Result<Self> {
        let prior = 1.0 / params.number("alpha");
        let outputs = vec![Recursion::new(1, context.constants(), prior); context.outputs];
        Ok(Self { newton: Newton::new(context, params)?, prior, outputs, scratch: Scratch::default() })
    }

    /// The number of coordinates.
    pub fn len(&self) -> usize {
        self.outputs[0].len()
    }

    pub fn grow_to(&mut self, coordinates: usize) {
        self.outputs.iter_mut().for_each(|output| output.grow_to(coordinates));
    }

    pub fn reset(&mut self) {
        self.outputs.iter_mut().for_each(Recursion::reset);
    }

    pub fn weights(&self, output: usize) -> &[f64] {
        self.outputs[output].weights.row(0)
    }

    /// Scores and learns a part of a block.
    pub fn sweep(
        &mut self,
        context: &Context,
        rows: Rows<'_>,
        features: &Matrix,
        part: Range<usize>,
        scores: &mut [f64],
    ) {
        let (newton, targets, weights) = (&mut self.newton, rows.targets(), rows.weights());
        for (output, recursion) in self.outputs.iter_mut().enumerate() {
            recursion.sweep(features, part.clone(), &mut self.scratch, &mut |at, raw, variance, steps| {
                scores[at * context.outputs + output] = newton.shown(raw[0]);
                let gradient = newton.gradient(raw[0], context.signed_target(targets[at], output), weights[at]);
                steps[0] = gradient.step(variance);
                gradient.curvature
            });
        }
    }

    /// `other_bytes` is what the learner holds besides.
    pub fn add_class(&mut self, context: &Context, other_bytes: usize) -> Result<()> {
        context.reserve(other_bytes, context.more_outputs(), self.len())?;
        if context.task == Task::Binary {
            self.outputs.push(self.outputs[0].clone());
            negate(self.outputs[0].weights.row_mut(0));
        }
        self.outputs.push(Recursion::new(1, self.len(), self.prior));
        Ok(())
    }

    pub fn account(&self) -> Account {
        Account {
            memory: self.outputs.iter().map(Recursion::memory).sum(),
            restarted: self.outputs.iter().any(|output| output.restarted),
            ..self.newton.account()
        }
    }

    pub fn save(&self, out: &mut StateWriter) {
        self.newton.save(out);
        self.outputs.iter().for_each(|output| output.save(out));
    }

    pub fn load(&mut self, state: &mut StateReader<'_>, coordinates: usize) -> Result<()> {
        self.newton.load(state)?;
        self.outputs.iter_mut().try_for_each(|output| output.load(state, coordinates))
    }
}
