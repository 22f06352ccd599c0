//! What `batch`, the best in hindsight, tells of the others and of the data: regret, and the effective dimension.

use super::bench::Bench;
use super::pass::{Contender, Course, Mark, Order, Pass, Trace};
use crate::table::rounded;
use crate::{Dataset, Runtime, Settings};
use onlearn_core::{Build, Error, Loss, MemoryLimit, Result, Setup, Task, Value, Values};
use serde::{Deserialize, Serialize};
use std::fmt;

const CURVED_LOSSES: [Loss; 3] = [Loss::Squared, Loss::SquaredHinge, Loss::Logistic];

/// A classifier's total under each of the curved losses.
pub type LossSums = [f64; CURVED_LOSSES.len()];

pub fn add_losses(sums: &mut LossSums, task: Task, scores: &[f64], target: f64) {
    sums.iter_mut().zip(CURVED_LOSSES).for_each(|(sum, loss)| *sum += loss.of_scores(task, scores, target));
}

/// The loss in which a learner's regret is counted.
#[derive(Clone, Copy)]
pub enum RegretLoss {
    SquaredError,
    Curved(usize),
}

impl RegretLoss {
    /// `None` for a classifier that has no curved loss.
    pub fn of(contender: &Contender, setup: &Setup) -> Option<Self> {
        match setup.shape.task {
            _ if !contender.algorithm.is_online() => None,
            Task::Regression => Some(Self::SquaredError),
            task => {
                let own = contender.algorithm.capabilities().loss_under(&setup.params, task).ok()??;
                CURVED_LOSSES.iter().position(|&loss| loss == own).map(Self::Curved)
            }
        }
    }

    pub fn total(self, mark: &Mark) -> f64 {
        match self {
            Self::SquaredError => mark.error,
            Self::Curved(at) => mark.losses[at],
        }
    }
}

/// `trace(K (K + ridge I)⁻¹)` for the kernel matrix `K` of some data: how many directions a kernel learner has to learn.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EffectiveDimension {
    /// The trace. An intercept, if `batch` has one, adds up to 1.
    pub value: f64,
    /// Whether `batch` used its whole `budget`, so that the true value is higher.
    pub is_lower_bound: bool,
    /// The kernel's width, where it has one.
    pub width: Option<f64>,
    /// The ridge.
    pub ridge: f64,
}

impl EffectiveDimension {
    /// Fits `batch` to `data`. `settings` names `batch`, and gives its `width`, `ridge`, `kernel`, `budget` and scale.
    pub fn of(data: &Dataset, settings: &Settings, runtime: &Runtime) -> Result<Self> {
        let refusal = || Error::usage("the effective dimension comes from the settings of the algorithm batch");
        let contender = Contender::alone(data, &settings.clone().intercept(settings.recipe.intercept == Some(true)))?;
        if contender.algorithm.is_online() {
            return Err(refusal());
        }
        let pass = Pass::new(&contender, Course { order: Order::Run(0), rows: data.len(), marks: 1 });
        let trace = Bench::new(data, settings.recipe.seed, runtime).run(&[pass], "fitting")?.remove(0)?;
        Self::found(&contender, &trace).ok_or_else(refusal)
    }

    pub(super) fn found(batch: &Contender, trace: &Trace) -> Option<Self> {
        let params = batch.setup(&Values::new(), MemoryLimit::NONE).ok()?.params;
        let number = |name: &str| match trace.status.chosen.get(name) {
            Some(Value::Number(number)) => Some(*number),
            _ => params.number_or_auto(name),
        };
        Some(Self {
            value: number("effective_dimension")?,
            is_lower_bound: trace.status.support? as f64 >= number("budget")?,
            width: number("width"),
            ridge: number("ridge")?,
        })
    }
}

impl fmt::Display for EffectiveDimension {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |number: f64| Value::from(rounded(number).as_str());
        let width = self.width.map_or(String::new(), |width| format!("width={} and ", short(width)));
        let (bound, reason) =
            if self.is_lower_bound { ("at least ", " (batch used its whole budget)") } else { ("", "") };
        write!(out, "{bound}{:.1} for {width}ridge={}{reason}", self.value, short(self.ridge))
    }
}
