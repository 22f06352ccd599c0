//! A linear model of any width, as a Kalman filter with a variance for each weight.
//!
//! Its features are the products of the context, and a constant, with the action's identity and with its features,
//! and the pair's [`Lift`].

use super::lift::Lift;
use super::offer::combine;
use super::tuning::{Belief, Member, Pair, Ranges, Sample, Steps, power};
use crate::data::recent::Recent;
use crate::limits::are_moderate;
use serde::{Deserialize, Serialize};

const MOST_WEIGHTS: usize = 1 << 19;
const BYTES_A_WEIGHT: usize = 48;
/// Each of an action's features is multiplied by so many of the context's at most.
const MOST_FACTORS: usize = 256;
/// The key and the prior variance of the weight on the lift.
const LIFT_WEIGHT: (u64, f64) = (0, 1.0);

#[derive(Clone, Serialize, Deserialize)]
pub struct Sparse {
    /// The prior variances of an action's own weights, and of those on actions' features.
    own_prior: f64,
    shared_prior: f64,
    /// The share of its prior variance that a weight regains with each row.
    drift: f64,
    /// A mean and a variance each.
    weights: Recent<(f64, f64)>,
    lift: Lift,
    /// Of the targets.
    range: [f64; 2],
    /// To explore a feature pays only if it comes again. One that so many rows have had counts half.
    recurring_rows: f64,
}

impl Sparse {
    /// A model that has learned nothing, with the prior that suits `sample`.
    pub async fn tuned(sample: Sample<'_>, steps: &mut Steps) -> Self {
        let has_features = sample.pairs.iter().any(|pair| !pair.action.sparse.is_empty());
        let ranges: Ranges = [-5..=4, if has_features { -5..=4 } else { 0..=0 }, 0..=5, 0..=0];
        sample.tune(steps, ranges, &|steps| Box::new(Self::new(steps))).await;
        Self::new(*steps)
    }

    pub fn new([own, shared, drift, _]: Steps) -> Self {
        let drift = if drift > 0 { 1e-6 * power(10.0, drift) } else { 0.0 };
        let (own_prior, shared_prior) = (power(3.0, own), power(3.0, shared));
        Self {
            own_prior,
            shared_prior,
            drift,
            weights: Recent::default(),
            lift: Lift::default(),
            range: [0.0; 2],
            recurring_rows: 100.0,
        }
    }

    /// Calls `each` with the key, the value and the prior variance of every feature, and the position of the context's
    /// feature in it.
    #[inline]
    fn features(&self, pair: Pair<'_>, frequencies: &[f64], mut each: impl FnMut(u64, f64, f64, Option<usize>)) {
        each(LIFT_WEIGHT.0, self.lift.score(pair, frequencies), LIFT_WEIGHT.1, None);
        let mut times_context = |key: u64, factor: f64, prior: f64, most: usize| {
            each(key, factor, prior, None);
            for (at, &(index, value)) in pair.context.sparse.iter().enumerate().take(most) {
                each(combine(key, index.into()), factor * value, prior, Some(at));
            }
        };
        times_context(pair.key, 1.0, self.own_prior, usize::MAX);
        for &(index, value) in &pair.action.sparse {
            times_context(combine(index.into(), u64::MAX), value, self.shared_prior, MOST_FACTORS);
        }
    }

    #[inline]
    fn weight(&self, key: u64, prior: f64, now: u64) -> (f64, f64) {
        self.weights.get(key).map_or((0.0, prior), |&(time, (mean, variance))| {
            (mean, prior.min(variance + prior * self.drift * now.saturating_sub(time) as f64))
        })
    }

    /// The belief about each pair, with only the variance that is worth exploring. All of them have one context.
    pub fn believe(&self, pairs: &[Pair<'_>], now: u64) -> Vec<Belief> {
        let frequencies = pairs.first().map_or_else(Vec::new, |pair| self.lift.frequencies(pair.context));
        // `min` makes 0 over 0 count in full.
        let worths: Vec<f64> = frequencies.iter().map(|rows| (rows / (rows + self.recurring_rows)).min(1.0)).collect();
        let believe = |&pair: &Pair<'_>| {
            let mut belief = Belief::default();
            self.features(pair, &frequencies, |key, value, prior, at| {
                let (mean, variance) = self.weight(key, prior, now);
                belief.mean += mean * value;
                belief.variance += variance * value * value * at.and_then(|at| worths.get(at)).unwrap_or(&1.0);
            });
            belief
        };
        pairs.iter().map(believe).collect()
    }

    pub fn memory(&self) -> usize {
        BYTES_A_WEIGHT * self.weights.len() + self.lift.memory()
    }

    pub fn is_valid(&self) -> bool {
        [self.own_prior, self.shared_prior, self.drift, self.recurring_rows]
            .iter()
            .all(|value| (0.0..1e9).contains(value))
            && self.weights.values().all(|(mean, variance)| are_moderate([mean, variance]) && *variance >= 0.0)
    }
}

impl Member for Sparse {
    fn learn(&mut self, pair: Pair<'_>, target: f64, now: u64) -> Belief {
        let (mut belief, mut seen) = (Belief::default(), Vec::with_capacity(2 + pair.context.sparse.len()));
        self.features(pair, &self.lift.frequencies(pair.context), |key, value, prior, _| {
            let (mean, variance) = self.weight(key, prior, now);
            belief.mean += mean * value;
            belief.variance += variance * value * value;
            seen.push((key, mean, variance, variance * value));
        });
        // To expect more than the highest reward, and to get that, is no error. The same goes for the lowest.
        self.range = [self.range[0].min(target), self.range[1].max(target)];
        if target == self.range[0] && belief.mean < target || target == self.range[1] && belief.mean > target {
            belief.mean = target;
        }
        let (step, gain) = (belief.residual(target), 1.0 / (1.0 + belief.variance));
        for (key, mean, variance, pull) in seen {
            let learned = (mean + step * pull, (variance - gain * pull * pull).max(0.0));
            *self.weights.touch(key, now, || learned) = learned;
        }
        self.lift.learn(pair, target > 0.0);
        if self.weights.len() > MOST_WEIGHTS {
            self.weights.trim(MOST_WEIGHTS * 3 / 4, |_| 1);
        }
        belief
    }

    fn cost(&self, pair: Pair<'_>) -> usize {
        50 + 20 * (1 + pair.context.sparse.len()) * (2 + pair.action.sparse.len())
    }
}
