//! What the latest labels say about the next.

use crate::Task;
use crate::data::tallies::{MOST_CHANNELS, channel_value};
use serde::{Deserialize, Serialize};

/// The rates of the moving means.
const RATES: [f64; 2] = [0.25, 0.02];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lag {
    Last,
    BeforeLast,
    /// A moving mean, by its rate and its channel.
    Mean(u8, u8),
    /// The rows since the label last changed.
    Streak,
    /// The last target less the one before, and less the faster mean.
    Step,
    Departure,
    /// The score of the forest that knows no recent labels: itself, less its last score, and less the last target.
    Forecast,
    ForecastStep,
    ForecastGap,
    /// How far the last target was from that forest's prediction, and a moving mean of that.
    Residual,
    MeanResidual,
}

impl Lag {
    pub fn all(task: Task, channels: usize) -> Vec<Self> {
        let means = (0..channels as u8).flat_map(|channel| [Self::Mean(0, channel), Self::Mean(1, channel)]);
        let own: &[Self] = match task {
            Task::Regression => &[
                Self::Step,
                Self::Departure,
                Self::Forecast,
                Self::ForecastStep,
                Self::ForecastGap,
                Self::Residual,
                Self::MeanResidual,
            ],
            Task::Binary => &[
                Self::BeforeLast,
                Self::Streak,
                Self::Forecast,
                Self::ForecastStep,
                Self::Residual,
                Self::MeanResidual,
            ],
            _ => &[Self::BeforeLast, Self::Streak],
        };
        [Self::Last].into_iter().chain(means).chain(own.iter().copied()).collect()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recent {
    /// Latest first.
    targets: Option<[f64; 2]>,
    means: [[f64; MOST_CHANNELS]; 2],
    streak: f64,
    forecast: f64,
    residuals: [f64; 2],
}

impl Recent {
    pub fn value(&self, lag: Lag, forecast: f64) -> f64 {
        let Some([last, before_last]) = self.targets else { return f64::NAN };
        match lag {
            Lag::Last => last,
            Lag::BeforeLast => before_last,
            Lag::Mean(rate, channel) => self.means[usize::from(rate) % 2][usize::from(channel) % MOST_CHANNELS],
            Lag::Streak => self.streak,
            Lag::Step => last - before_last,
            Lag::Departure => last - self.means[0][0],
            Lag::Forecast => forecast,
            Lag::ForecastStep => forecast - self.forecast,
            Lag::ForecastGap => forecast - last,
            Lag::Residual => self.residuals[0],
            Lag::MeanResidual => self.residuals[1],
        }
    }

    pub fn observe(&mut self, task: Task, target: f64, forecast: f64) {
        for (means, rate) in self.means.iter_mut().zip(RATES) {
            let rate = if self.targets.is_some() { rate } else { 1.0 };
            means
                .iter_mut()
                .enumerate()
                .for_each(|(channel, mean)| *mean += rate * (channel_value(task, target, channel) - *mean));
        }
        let last = self.targets.map_or(target, |[last, _]| last);
        self.streak = if target == last { self.streak + 1.0 } else { 0.0 };
        let residual = target - if task == Task::Binary { crate::contract::loss::sigmoid(forecast) } else { forecast };
        self.residuals = [residual, self.residuals[1] + 0.1 * (residual - self.residuals[1])];
        (self.targets, self.forecast) = (Some([target, last]), forecast);
    }
}
