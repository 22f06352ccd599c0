//! The two numbers that a Newton member's fit searches over.

use super::basis::Basis;
use serde::{Deserialize, Serialize};

/// The kernel's sharpness and the ridge, as powers of [`Setting::STEPS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub sharpness: i8,
    pub ridge: i8,
}

impl Setting {
    const STEPS: (f64, f64) = (2.5, 4.0);

    pub fn ridge(self, basis: &Basis) -> f64 {
        let start = if basis.kernel.is_some() { 0.06 } else { 8.0 };
        start * libm::pow(Self::STEPS.1, self.ridge.into())
    }

    pub fn sharpness(self) -> f64 {
        libm::pow(Self::STEPS.0, self.sharpness.into())
    }

    /// Twice the negative log of a prior, which holds the setting still while the rows are few.
    pub fn prior_cost(self) -> f64 {
        2.0 * (f64::from(self.sharpness).powi(2) + f64::from(self.ridge).powi(2))
    }

    pub fn is_valid(self) -> bool {
        (-4..=8).contains(&self.sharpness) && (-9..=5).contains(&self.ridge)
    }
}
