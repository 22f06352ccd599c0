//! Errors of a numeric prediction.

use onlearn_core::Loss;

#[derive(Clone, Debug, Default)]
pub struct Regression {
    /// What the learner minimises, unless that is the squared error.
    pub loss: Option<Loss>,
    rows: f64,
    total_loss: f64,
    squared_error: f64,
    absolute_error: f64,
    mean: f64,
    squared_deviation: f64,
    last_target: Option<f64>,
    /// The times that the target rose, and that it fell.
    steps: [u64; 2],
}

impl Regression {
    #[inline]
    pub fn record(&mut self, prediction: f64, target: f64) {
        self.squared_error += (prediction - target).powi(2);
        self.absolute_error += (prediction - target).abs();
        if let Some(loss) = self.loss {
            self.total_loss += loss.value(prediction, target);
        }
        if let Some(last) = self.last_target.replace(target) {
            self.steps[usize::from(target < last)] += u64::from(target != last);
        }
        let surprise = target - self.mean;
        self.rows += 1.0;
        self.mean += surprise / self.rows;
        self.squared_deviation += surprise * (target - self.mean);
    }

    pub fn mse(&self) -> f64 {
        self.squared_error / self.rows
    }

    pub fn mae(&self) -> f64 {
        self.absolute_error / self.rows
    }

    pub fn mean_loss(&self) -> f64 {
        if self.loss.is_some() { self.total_loss / self.rows } else { self.mse() }
    }

    /// Whether the target has moved often, and only ever one way.
    pub fn looks_sorted(&self) -> bool {
        self.steps.contains(&0) && self.steps[0] + self.steps[1] >= 30
    }

    /// `None` for a constant target.
    pub fn r2(&self) -> Option<f64> {
        (self.squared_deviation > 0.0).then(|| 1.0 - self.squared_error / self.squared_deviation)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_look_sorted_only_if_they_never_turn() {
        let looks_sorted = |target: fn(u32) -> f64| {
            let mut errors = Regression::default();
            (0..100).for_each(|row| errors.record(0.0, target(row)));
            errors.looks_sorted()
        };
        assert!(looks_sorted(|row| (row / 2).into()) && looks_sorted(|row| -f64::from(row)));
        assert!(!looks_sorted(|row| (row % 60).into()) && !looks_sorted(|_| 1.0));
    }

    #[test]
    fn the_figures_match_a_worked_example() {
        let mut errors = Regression { loss: Some(Loss::Quantile(0.75)), ..Regression::default() };
        [(1.0, 2.0), (4.0, 4.0), (8.0, 6.0)]
            .into_iter()
            .for_each(|(prediction, target)| errors.record(prediction, target));
        assert_eq!((errors.mse(), errors.mae(), errors.r2()), (5.0 / 3.0, 1.0, Some(1.0 - 5.0 / 8.0)));
        assert_eq!(errors.mean_loss(), (0.75 + 0.5) / 3.0);
    }
}
