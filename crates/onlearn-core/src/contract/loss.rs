//! The losses that learners minimise and that runs are measured by.

use crate::{Error, Params, Result, Task};

/// A loss of a score `p` against a target `y`, which is ±1 in classification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    Squared,
    SquaredHinge,
    Logistic,
    Hinge,
}

impl Loss {
    const ALL: [Self; 4] = [Self::Squared, Self::SquaredHinge, Self::Logistic, Self::Hinge];

    /// The loss that the parameter `loss` names. Otherwise it is squared for numbers, and `for_classes` for classes.
    pub fn chosen(params: &Params, task: Task, for_classes: Self) -> Result<Self> {
        let word = if params.values().contains_key("loss") { params.word("loss") } else { "auto" };
        match (Self::ALL.into_iter().find(|loss| loss.name() == word), task) {
            (None | Some(Self::Squared), Task::Regression) => Ok(Self::Squared),
            (Some(_), Task::Regression) => Err(Error::usage(format!(
                "loss={word} is for classes, and the target is a number; use loss=squared, or set --task"
            ))),
            (loss, _) => Ok(loss.unwrap_or(for_classes)),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Squared => "squared",
            Self::SquaredHinge => "squared-hinge",
            Self::Logistic => "logistic",
            Self::Hinge => "hinge",
        }
    }

    pub fn value(self, p: f64, y: f64) -> f64 {
        match self {
            Self::Squared => (p - y).powi(2),
            Self::SquaredHinge => (1.0 - y * p).max(0.0).powi(2),
            Self::Logistic => (-y * p).max(0.0) + libm::log1p(libm::exp(-(y * p).abs())),
            Self::Hinge => (1.0 - y * p).max(0.0),
        }
    }

    /// The loss of a row's scores against its class index or number, summed over the classes of a multiclass task.
    pub fn of_scores(self, task: Task, scores: &[f64], target: f64) -> f64 {
        scores.iter().enumerate().map(|(output, &p)| self.value(p, signed_target(task, target, output))).sum()
    }

    #[inline]
    pub fn derivative(self, p: f64, y: f64) -> f64 {
        match self {
            Self::Squared => 2.0 * (p - y),
            Self::SquaredHinge => -2.0 * y * (1.0 - y * p).max(0.0),
            Self::Logistic => -y / (1.0 + libm::exp(y * p)),
            Self::Hinge if y * p < 1.0 => -y,
            Self::Hinge => 0.0,
        }
    }

    /// The squared loss for numbers, and for classes the log loss of scores that are log-odds.
    #[inline]
    pub fn of_likelihood(task: Task, scores: &[f64], target: f64) -> f64 {
        match task {
            Task::Regression => Self::Squared.value(scores[0], target),
            Task::Binary => {
                let margin = signed_target(task, target, 0) * scores[0];
                (-margin).max(0.0) + f64::ln(1.0 + f64::exp(-margin.abs()))
            }
            Task::Multiclass => {
                let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                top - scores[target as usize] + f64::ln(scores.iter().map(|score| f64::exp(score - top)).sum())
            }
        }
    }

    /// Half the squared loss for numbers and the log loss for classes have one gradient: the expectation that the
    /// scores stand for, less the target. This replaces `scores` by its negative, and returns the probability that
    /// they gave the true class, or 1 for a number.
    #[inline]
    pub fn residuals(task: Task, scores: &mut [f64], target: f64) -> f64 {
        match task {
            Task::Regression => {
                scores[0] = target - scores[0];
                1.0
            }
            Task::Binary => {
                scores[0] = target - sigmoid(scores[0]);
                1.0 - scores[0].abs()
            }
            Task::Multiclass => {
                let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                scores.iter_mut().for_each(|score| *score = f64::exp(*score - top));
                let share = -1.0 / scores.iter().sum::<f64>();
                scores.iter_mut().for_each(|score| *score *= share);
                scores[target as usize] += 1.0;
                1.0 - scores[target as usize]
            }
        }
    }

    /// The curvature of that loss, given what [`Self::residuals`] returned. The probability counts as at least
    /// `floor`, which keeps a confident mistake from taking an unbounded Newton step.
    #[inline]
    pub fn curvature(task: Task, probability: f64, floor: f64) -> f64 {
        if task == Task::Regression { 1.0 } else { (1.0 - probability) * probability.max(floor) }
    }
}

/// The link of the logistic loss, from log-odds to a probability.
#[inline]
pub fn sigmoid(log_odds: f64) -> f64 {
    1.0 / (1.0 + f64::exp(-log_odds))
}

/// What `output` should score on a row with that class index or number: ±1 for one class against the rest.
#[inline]
pub fn signed_target(task: Task, target: f64, output: usize) -> f64 {
    match task {
        Task::Regression => target,
        Task::Binary if output == 0 && target == 1.0 => 1.0,
        Task::Multiclass if target == output as f64 => 1.0,
        _ => -1.0,
    }
}
