//! Changes of unit.

use serde::{Deserialize, Serialize};

/// The largest size of a mapped value. Its square is finite.
const LARGEST: f64 = 1e154;

/// Brings a value that is not NaN within what a learner accepts.
#[inline]
pub fn usable(value: f64) -> f64 {
    value.clamp(-LARGEST, LARGEST)
}

/// As `value.clamp(-bound, bound)`, without its check of the bounds.
#[inline(always)]
pub fn clipped(value: f64, bound: f64) -> f64 {
    let value = if value > bound { bound } else { value };
    if value < -bound { -bound } else { value }
}

/// The map `x -> (x - offset) * factor`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Affine {
    pub offset: f64,
    pub factor: f64,
}

impl Default for Affine {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl Affine {
    pub const IDENTITY: Self = Self { offset: 0.0, factor: 1.0 };

    /// The map that takes `offset` to 0 and `offset + unit` to 1.
    pub fn new(offset: f64, unit: f64) -> Self {
        Self { offset, factor: 1.0 / unit.clamp(1e-300, 1e300) }
    }

    /// The map from one scale of a raw value to another.
    pub fn between(from: Self, to: Self) -> Self {
        Self { offset: from.apply(to.offset), factor: to.factor / from.factor }
    }

    #[inline]
    pub fn apply(self, value: f64) -> f64 {
        (value - self.offset) * self.factor
    }

    #[inline]
    pub fn undo(self, value: f64) -> f64 {
        // Classifiers undo the identity several times a row, and the test is quicker than the division.
        usable(if self == Self::IDENTITY { value } else { self.offset + value / self.factor })
    }

    /// What 0 becomes.
    pub fn shift(self) -> f64 {
        self.apply(0.0)
    }

    pub fn is_valid(self) -> bool {
        self.offset.is_finite() && self.factor.is_normal() && self.factor > 0.0
    }
}
