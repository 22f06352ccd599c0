//! The part of a numeric target that is a straight line in one attribute. Trees could follow it only in steps, and
//! not at all beyond their rows, so they learn what is left.

use serde::{Deserialize, Serialize};

/// The shares of the rows after which a trend is tried on those that follow.
const TRIALS: [f64; 3] = [0.5, 0.65, 0.8];
/// In each trial, a trend must leave at most this share of the squared error. Half a season passes a weaker test.
const BETTER: f64 = 0.75;
/// A trend's slope has fallen to 1/e so many times its own span after its last row.
const REACH: f64 = 4.0;
const FEWEST_ROWS: usize = 24;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Offset {
    pub attribute: usize,
    slope: f64,
    /// For a trend, the first and the last time of its rows.
    span: Option<[f64; 2]>,
    /// What a missing value counts as.
    blank: f64,
}

/// The means of the values and of the targets, and the slope of least squares, over the rows that have a value.
fn line(values: &[f32], targets: &[f64]) -> ([f64; 2], f64) {
    let pairs = || values.iter().zip(targets).filter(|pair| !pair.0.is_nan()).map(|(&x, &y)| [f64::from(x), y]);
    let means = [0, 1].map(|side| pairs().map(|pair| pair[side]).sum::<f64>() / pairs().count() as f64);
    let sum = |side: usize| pairs().map(|pair| (pair[0] - means[0]) * (pair[side] - means[side])).sum::<f64>();
    (means, Some(sum(1) / sum(0)).filter(|slope| slope.is_finite()).unwrap_or(0.0))
}

impl Offset {
    #[inline]
    pub fn of(self, value: f32) -> f64 {
        let value = f64::from(value);
        match self.span {
            None if value.is_nan() => self.slope * self.blank,
            None => self.slope * value,
            Some([first, last]) => {
                let reach = REACH * (last - first);
                let beyond = -reach * libm::expm1(-(value - last).max(0.0) / reach);
                crate::data::affine::usable(self.slope * (value.min(last).max(first) - last + beyond))
            }
        }
    }

    pub fn is_trend(&self) -> bool {
        self.span.is_some()
    }

    /// The part of it that continues a trend past its rows.
    pub fn continuation(&self, value: f32) -> f64 {
        if self.span.is_some_and(|[_, last]| f64::from(value) > last) { self.of(value) } else { 0.0 }
    }

    pub fn is_valid(&self) -> bool {
        self.span.map_or(self.slope.abs() <= 1.0 && self.blank.is_finite(), |[first, last]| {
            first < last && self.slope.is_finite()
        })
    }

    /// Takes from each target what an earlier one tells of it.
    pub fn of_last_target(attribute: usize, lasts: &[f32], targets: &mut [f64]) -> Self {
        let ([mean, _], slope) = line(lasts, targets);
        let blank = if mean.is_finite() { mean } else { 0.0 };
        let offset = Self { attribute, slope: slope.clamp(-1.0, 1.0), span: None, blank };
        targets.iter_mut().zip(lasts).for_each(|(target, &last)| *target -= offset.of(last));
        offset
    }

    /// The share of the targets' variance that such an offset would take.
    pub fn share_told(lasts: &[f32], targets: &[f64]) -> f64 {
        let (mut rest, spread) = (targets.to_vec(), |all: &[f64]| {
            let mean = all.iter().sum::<f64>() / all.len() as f64;
            all.iter().map(|target| (target - mean).powi(2)).sum::<f64>()
        });
        Self::of_last_target(0, lasts, &mut rest);
        1.0 - spread(&rest) / spread(targets)
    }

    /// Takes a trend from the targets, if to continue it has done better on later rows than their mean has.
    pub fn of_trend(attribute: usize, times: &[f32], targets: &mut [f64]) -> Option<Self> {
        let fit = |rows: usize| {
            let (times, targets) = (&times[..rows], &targets[..rows]);
            let span = [f32::min, f32::max].map(|pick| times.iter().copied().fold(f32::NAN, pick).into());
            let ([time, level], slope) = line(times, targets);
            let trend = Self { attribute, slope, span: Some(span), blank: 0.0 };
            (span[0] < span[1]).then(|| (trend, level, level - trend.of(time as f32)))
        };
        let does_better = |share: f64| {
            let rows = (share * times.len() as f64) as usize;
            let Some((trend, level, intercept)) = fit(rows) else { return false };
            let error = |guess: &dyn Fn(f32) -> f64| {
                times[rows..]
                    .iter()
                    .zip(&targets[rows..])
                    .map(|(&time, target)| (guess(time) - target).powi(2))
                    .sum::<f64>()
            };
            error(&|time| intercept + trend.of(time)) < BETTER * error(&|_| level)
        };
        let (trend, ..) =
            fit(times.len()).filter(|_| times.len() >= FEWEST_ROWS && TRIALS.into_iter().all(does_better))?;
        targets.iter_mut().zip(times).for_each(|(target, &time)| *target -= trend.of(time));
        Some(trend)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_continued_ever_less_and_a_wave_is_not() {
        let times = Vec::from_iter((0..400).map(|day| day as f32));
        let mut rising = Vec::from_iter(times.iter().map(|&day| 2.0 * f64::from(day)));
        let trend = Offset::of_trend(0, &times, &mut rising).unwrap();
        assert!(rising.iter().all(|rest| (rest - 798.0).abs() < 1e-6));
        assert!((19.5..20.0).contains(&trend.of(409.0)) && trend.of(1e9) <= 2.0 * REACH * 399.0);
        let mut wave = Vec::from_iter(times.iter().map(|&day| f64::from(day / 20.0).sin()));
        assert!(Offset::of_trend(0, &times, &mut wave).is_none());
    }
}
