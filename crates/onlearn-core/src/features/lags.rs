//! What the latest labels say about the next.

use crate::Task;
use crate::features::tallies::{MOST_CHANNELS, channel_value};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// The rates of the moving means.
const RATES: [f64; 2] = [0.25, 0.02];
/// The mean lateness from which labels count as late.
const LATE: f64 = 2.0;
/// The earlier days whose same time is looked at.
pub const DAYS: [u8; 2] = [1, 7];
const MINUTES_A_DAY: i64 = 1440;
/// How far a time may be from the same time on another day.
const NEAR_MINUTES: i64 = 30;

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
    /// The mean target, and the mean residual, at the same time so many days before.
    SameTime(u8),
    SameTimeResidual(u8),
}

impl Lag {
    pub fn all(task: Task, channels: usize, has_clock: bool) -> Vec<Self> {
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
        let days = DAYS.into_iter().filter(|_| has_clock && channels == 1);
        let seasonal = days.flat_map(|days| [Self::SameTime(days), Self::SameTimeResidual(days)]);
        [Self::Last].into_iter().chain(means).chain(own.iter().copied()).chain(seasonal).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Latest {
    /// Latest first.
    targets: Option<[f64; 2]>,
    means: [[f64; MOST_CHANNELS]; 2],
    streak: f64,
    forecast: f64,
    residuals: [f64; 2],
}

impl Latest {
    fn value(&self, lag: Lag, forecast: f64) -> f64 {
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
            Lag::SameTime(_) | Lag::SameTimeResidual(_) => f64::NAN,
        }
    }

    fn observe(&mut self, task: Task, target: f64, forecast: f64) {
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

/// The labels of the rows whose times fell in one minute.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Minute {
    time: i64,
    count: f64,
    target: f64,
    residual: f64,
}

/// The minute of a time in days, unless it is NaN.
fn minute_of(time: f64) -> Option<i64> {
    (time.abs() < 1e9).then(|| (time * MINUTES_A_DAY as f64).round() as i64)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Lags {
    latest: Latest,
    mean_lateness: f64,
    /// Of the last week, ascending.
    minutes: VecDeque<Minute>,
}

impl Lags {
    pub fn are_late(&self) -> bool {
        self.mean_lateness >= LATE
    }

    /// The last label less what the forest that knows no recent labels expected.
    pub fn last_residual(&self) -> f64 {
        self.latest.residuals[0]
    }

    /// `time` is the row's, in days.
    pub fn value(&self, lag: Lag, forecast: f64, time: f64) -> f64 {
        let same_time = |days: u8| {
            let wanted = minute_of(time)? - i64::from(days) * MINUTES_A_DAY;
            let after = self.minutes.partition_point(|minute| minute.time < wanted);
            let neighbours = self.minutes.range(after.saturating_sub(1)..self.minutes.len().min(after + 1));
            neighbours
                .filter(|minute| minute.time.abs_diff(wanted) <= NEAR_MINUTES as u64)
                .min_by_key(|minute| minute.time.abs_diff(wanted))
        };
        match lag {
            Lag::SameTime(days) => same_time(days).map(|minute| minute.target),
            Lag::SameTimeResidual(days) => same_time(days).map(|minute| minute.residual),
            _ => Some(self.latest.value(lag, forecast)),
        }
        .unwrap_or(f64::NAN)
    }

    pub fn observe(&mut self, task: Task, target: f64, forecast: f64, time: f64, lateness: u32) {
        self.latest.observe(task, target, forecast);
        self.mean_lateness += 0.01 * (f64::from(lateness.min(1000)) - self.mean_lateness);
        if let Some(time) = minute_of(time) {
            if self.minutes.back().is_none_or(|last| last.time < time) {
                self.minutes.push_back(Minute { time, count: 0.0, target: 0.0, residual: 0.0 });
                let first = time - i64::from(DAYS[1]) * MINUTES_A_DAY - NEAR_MINUTES;
                self.minutes.drain(..self.minutes.partition_point(|minute| minute.time < first));
            }
            if let Some(minute) = self.minutes.back_mut().filter(|last| last.time == time) {
                minute.count += 1.0;
                minute.target += (target - minute.target) / minute.count;
                minute.residual += (self.latest.residuals[0] - minute.residual) / minute.count;
            }
        }
    }

    pub fn memory(&self) -> usize {
        self.minutes.len() * size_of::<Minute>()
    }
}
