//! A choice, and the same once its reward is known.

use super::actions::{Action, Record};
use onlearn_core::limits::is_usable;
use onlearn_core::{Error, Result, Value};

/// An action with its probability.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// The action's name.
    pub action: String,
    /// Its place in the offer, from 0.
    pub position: usize,
    /// The exact probability that it is chosen with. Log it, for [`Bandit::evaluate`](super::Bandit::evaluate).
    pub probability: f64,
}

/// An action that was chosen in a context, and the reward that it brought.
#[derive(Clone, Copy, Debug)]
pub struct Decision<'a> {
    pub(super) context: Record<'a>,
    pub(super) action: &'a str,
    pub(super) reward: f64,
    pub(super) probability: Option<f64>,
    pub(super) actions: Option<&'a [Action<'a>]>,
}

impl<'a> Decision<'a> {
    /// Rewards are maximised, and may have any scale.
    pub fn new(context: Record<'a>, action: &'a str, reward: f64) -> Self {
        Self { context, action, reward, probability: None, actions: None }
    }

    /// The probability that the action was chosen with. It is checked, but learning does not need it.
    #[must_use]
    pub fn probability(self, probability: f64) -> Self {
        Self { probability: Some(probability), ..self }
    }

    /// The actions that were on offer, of which only the chosen one's features are learned from.
    ///
    /// Without them, the action has the features that [`Bandit::choose`](super::Bandit::choose) last saw, or else
    /// those of the standing action.
    #[must_use]
    pub fn actions(self, actions: &'a [Action<'a>]) -> Self {
        Self { actions: Some(actions), ..self }
    }
}

pub(super) fn check_outcome(reward: f64, probability: Option<f64>) -> Result<()> {
    if !is_usable(reward) {
        let fault = if reward.is_finite() { "is too large: its square overflows" } else { "is not a finite number" };
        return Err(Error::data(format!("the reward {} {fault}", Value::from(reward))));
    }
    match probability.filter(|&probability| !(probability > 0.0 && probability <= 1.0)) {
        Some(wrong) => Err(Error::data(format!("the probability {} is not above 0 and at most 1", Value::from(wrong)))),
        None => Ok(()),
    }
}
