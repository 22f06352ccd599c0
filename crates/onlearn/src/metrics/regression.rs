//! Errors of a numeric prediction, beside those of the running mean.

#[derive(Clone, Debug, Default)]
pub struct Regression {
    rows: f64,
    squared_error: f64,
    absolute_error: f64,
    mean: f64,
    squared_deviation: f64,
    running_mean_squared_error: f64,
}

impl Regression {
    #[inline]
    pub fn record(&mut self, prediction: f64, target: f64) {
        self.squared_error += (prediction - target).powi(2);
        self.absolute_error += (prediction - target).abs();
        let surprise = target - self.mean;
        self.rows += 1.0;
        self.mean += surprise / self.rows;
        self.squared_deviation += surprise * (target - self.mean);
        self.running_mean_squared_error += surprise * surprise;
    }

    pub fn mse(&self) -> f64 {
        self.squared_error / self.rows
    }

    pub fn mae(&self) -> f64 {
        self.absolute_error / self.rows
    }

    /// `None` for a constant target.
    pub fn r2(&self) -> Option<f64> {
        (self.squared_deviation > 0.0).then(|| 1.0 - self.squared_error / self.squared_deviation)
    }

    /// Of predicting the mean of the earlier targets, and 0 for the first.
    pub fn baseline_mse(&self) -> f64 {
        self.running_mean_squared_error / self.rows
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_figures_match_a_worked_example() {
        let mut errors = super::Regression::default();
        [(1.0, 2.0), (4.0, 4.0), (8.0, 6.0)]
            .into_iter()
            .for_each(|(prediction, target)| errors.record(prediction, target));
        assert_eq!((errors.mse(), errors.mae(), errors.r2()), (5.0 / 3.0, 1.0, Some(1.0 - 5.0 / 8.0)));
        assert_eq!(errors.baseline_mse(), (4.0 + 4.0 + 9.0) / 3.0);
    }
}
