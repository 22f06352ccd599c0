//! The losses of the kernel learners.

use crate::{Algorithm, Error, Family, Params, Result, Task};

/// A loss of a prediction `p` against a target `y`, which is ±1 in classification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    Squared,
    SquaredHinge,
    Logistic,
    Hinge,
}

impl Loss {
    const ALL: [Self; 4] = [Self::Squared, Self::SquaredHinge, Self::Logistic, Self::Hinge];

    /// The loss that a learner of the kernel family minimises; `None` for any other learner.
    pub fn of(algorithm: &Algorithm, params: &Params, task: Task) -> Option<Self> {
        (algorithm.family() == Family::Kernel).then(|| Self::chosen(params, task).ok())?
    }

    pub(super) fn chosen(params: &Params, task: Task) -> Result<Self> {
        if !params.values().contains_key("loss") {
            return Ok(Self::Squared);
        }
        let word = params.word("loss");
        match (Self::ALL.into_iter().find(|loss| loss.name() == word), task) {
            (None | Some(Self::Squared), Task::Regression) => Ok(Self::Squared),
            (Some(_), Task::Regression) => Err(Error::usage(format!(
                "loss={word} is for classes, and the target is a number; use loss=squared, or set --task"
            ))),
            (Some(loss), _) => Ok(loss),
            (None, _) if params.values().contains_key("curvature") => Ok(Self::SquaredHinge),
            (None, _) => Ok(Self::Hinge),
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

    /// Whether a Newton learner has logarithmic regret under it.
    pub fn is_curved(self) -> bool {
        self != Self::Hinge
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
        scores.iter().enumerate().map(|(output, &p)| self.value(p, goal(task, target, output))).sum()
    }

    #[inline]
    pub(super) fn derivative(self, p: f64, y: f64) -> f64 {
        match self {
            Self::Squared => 2.0 * (p - y),
            Self::SquaredHinge => -2.0 * y * (1.0 - y * p).max(0.0),
            Self::Logistic => -y / (1.0 + libm::exp(y * p)),
            Self::Hinge if y * p < 1.0 => -y,
            Self::Hinge => 0.0,
        }
    }

    /// The change in the coefficient of a row with squared length `own`, in a gradient step of size `rate`.
    ///
    /// Under a squared loss a long step lands further from the target than it began, and the weights overflow.
    /// Such a step stops on the target, and so does one that only the row's weight would carry past it.
    pub(super) fn descent(self, p: f64, y: f64, rate: f64, weight: f64, own: f64) -> f64 {
        let mut size = rate * weight;
        if matches!(self, Self::Squared | Self::SquaredHinge) {
            let exact = 0.5 / own;
            size = size.min(if rate < 2.0 * exact { rate.max(exact) } else { exact });
        }
        let step = -size * self.derivative(p, y);
        if step.is_finite() { step } else { 0.0 }
    }
}

/// What `output` should score on a row with that class index or number: one class against the rest.
#[inline]
pub fn goal(task: Task, target: f64, output: usize) -> f64 {
    match task {
        Task::Regression => target,
        Task::Binary if output == 0 && target == 1.0 => 1.0,
        Task::Multiclass if target == output as f64 => 1.0,
        _ => -1.0,
    }
}
