//! The forms of the covariance, and the choice among them.

use crate::{MemoryLimit, Param, Setup};
use serde::{Deserialize, Serialize};

/// The largest matrix that `covariance=auto` keeps.
pub const LARGEST_SIDE: usize = 2048;

pub const COVARIANCE: Param = Param::choice(
    "covariance",
    &["auto", "full", "shared", "diagonal"],
    "One matrix over all weights, one that the classes share, or a variance for each weight; auto goes by size",
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Form {
    /// No covariance: a first-order learner.
    Identity,
    Full,
    /// With one output this is the same as `Full`.
    Shared,
    Diagonal,
}

impl Form {
    pub fn has_matrix(self) -> bool {
        matches!(self, Self::Full | Self::Shared)
    }

    /// The coordinates that a feature has in the matrix.
    pub fn blocks(self, outputs: usize) -> usize {
        match self {
            Self::Identity | Self::Diagonal => 0,
            Self::Shared => 1,
            Self::Full => outputs,
        }
    }
}

/// What the setup says of the covariance.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub preferred: Form,
    /// Whether a smaller form stands in when the matrix would be too large.
    pub narrows: bool,
    /// The variance of a weight that nothing is known of.
    pub prior: f64,
    pub max_memory: MemoryLimit,
}

impl Policy {
    pub fn first_order(setup: &Setup) -> Self {
        Self { preferred: Form::Identity, narrows: false, prior: 1.0, max_memory: setup.max_memory }
    }

    /// `automatic` is the form that `covariance=auto` prefers.
    pub fn second_order(setup: &Setup, prior: f64, automatic: Form) -> Self {
        let (preferred, narrows) = match setup.params.word(COVARIANCE.name()) {
            "full" => (Form::Full, false),
            "shared" => (Form::Shared, false),
            "diagonal" => (Form::Diagonal, false),
            _ => (automatic, true),
        };
        Self { preferred, narrows, prior, max_memory: setup.max_memory }
    }

    /// The form that follows `form` at this size. Index 0 is seldom used, and is not counted.
    pub fn form_at(&self, form: Form, dimension: usize, outputs: usize) -> Form {
        let fits = |form: Form| dimension.saturating_sub(1).saturating_mul(form.blocks(outputs)) <= LARGEST_SIDE;
        if !self.narrows || fits(form) {
            form
        } else if fits(Form::Shared) {
            Form::Shared
        } else {
            Form::Diagonal
        }
    }
}
