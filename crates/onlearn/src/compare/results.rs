//! What a comparison found. Its JSON holds all of it.

use super::hindsight::{EffectiveDimension, RegretLoss};
use super::pass::{Candidate, Checkpoint, Trace, class_sizes};
use super::statistics::{SIGNIFICANCE, Spread, against_the_best, paired_t_test};
use super::{Experiment, Tuning};
use crate::Dataset;
use crate::summary::json_text;
use onlearn_core::{Error, MemoryLimit, Recipe, Result, Scale, Task, Value, Values};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Something that is measured in each run. In JSON its name is in snake case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Measure {
    /// The share of the labelled rows that a classifier got wrong.
    MistakeRate,
    /// The mean squared error, in the target's own units.
    Mse,
    /// The mean squared error with the target scaled to [0, 1]. It comes with [`Scale::MinMax`].
    ScaledMse,
    /// The total loss minus that of `batch`.
    Regret,
    /// The rounds that changed the weights.
    Updates,
    /// The size of a kernel learner's dictionary.
    Support,
    /// The time spent predicting and learning.
    Seconds,
}

/// Learners side by side on one data set. It prints as a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub(crate) data: String,
    pub(crate) checksum: String,
    pub(crate) rows: usize,
    pub(crate) features: usize,
    pub(crate) task: Task,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) classes: Vec<String>,
    pub(crate) runs: usize,
    pub(crate) in_order: bool,
    pub(crate) seed: u64,
    /// The flags for the feature stages that were given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) stages: Vec<String>,
    pub(crate) version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) command: Option<String>,
    /// The error of the best constant prediction, in the units of [`Comparison::error_measure`].
    pub(crate) baseline: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) effective_dimension: Option<EffectiveDimension>,
    pub(crate) results: Vec<Performance>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) failures: Vec<Failure>,
}

/// How one learner did over the runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Performance {
    pub(crate) algorithm: String,
    pub(crate) params: Values,
    /// The parameters that the user fixed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) fixed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tuning: Option<Tuning>,
    pub(crate) online: bool,
    #[serde(flatten)]
    pub(crate) measures: BTreeMap<Measure, Spread>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) p_value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tied_with_best: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notices: Vec<String>,
    pub(crate) curve: Curve,
}

/// The measures as the rows go by. Errors are means over the rows so far, and the others are totals.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    rows: Vec<usize>,
    #[serde(flatten)]
    mean: BTreeMap<Measure, Vec<f64>>,
    std: BTreeMap<Measure, Vec<f64>>,
}

/// A learner that did not finish.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Failure {
    /// Its name.
    pub algorithm: String,
    /// Why it stopped.
    pub reason: String,
}

impl Comparison {
    /// The learners that finished, in the order in which they were named.
    pub fn results(&self) -> &[Performance] {
        &self.results
    }

    /// The learners that did not.
    pub fn failures(&self) -> &[Failure] {
        &self.failures
    }

    /// That of the data, if `batch` was among the learners.
    pub fn effective_dimension(&self) -> Option<EffectiveDimension> {
        self.effective_dimension
    }

    /// The measure by which learners are judged: the mistake rate, or the squared error, scaled if it can be.
    pub fn error_measure(&self) -> Measure {
        match self.task {
            Task::Regression if self.has(Measure::ScaledMse) => Measure::ScaledMse,
            Task::Regression => Measure::Mse,
            _ => Measure::MistakeRate,
        }
    }

    /// The online learner with the lowest mean error.
    pub fn best(&self) -> Option<&Performance> {
        self.results.iter().filter(|result| result.online).min_by(|a, b| self.error(a).total_cmp(&self.error(b)))
    }

    /// One JSON object, which [`Comparison::from_json`] reads back.
    pub fn to_json(&self) -> String {
        json_text(&serde_json::json!(self))
    }

    /// Reads what [`Comparison::to_json`] wrote.
    pub fn from_json(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| Error::data(format!("not the JSON of a comparison: {error}")))
    }

    /// Adds the learners of `other`, which ran elsewhere on the same data and permutations.
    /// A learner that is in both is taken from `other`.
    pub fn join(mut self, other: Self) -> Result<Self> {
        let terms = |part: &Self| (part.checksum.clone(), part.runs, part.in_order, part.seed, part.stages.clone());
        if terms(&self) != terms(&other) {
            return Err(Error::usage(
                "only comparisons with the same data, runs, order, seed and features can be joined",
            ));
        }
        self.results.retain(|result| other.find(&result.algorithm).is_none());
        self.failures.retain(|failure| !other.failures.contains(failure));
        self.results.extend(other.results);
        self.failures.extend(other.failures);
        self.effective_dimension = self.effective_dimension.or(other.effective_dimension);
        self.test_against_the_best();
        Ok(self)
    }

    pub(crate) fn find(&self, algorithm: &str) -> Option<&Performance> {
        self.results.iter().find(|result| result.algorithm == algorithm)
    }

    pub(crate) fn has(&self, measure: Measure) -> bool {
        self.results.iter().any(|result| result.measures.contains_key(&measure))
    }

    pub(crate) fn error(&self, result: &Performance) -> f64 {
        result.get(self.error_measure()).map_or(f64::INFINITY, |error| error.mean)
    }

    /// With no results yet.
    pub(super) fn of(data: &Dataset, experiment: &Experiment, forced_multiclass: bool) -> Self {
        let recipe = &experiment.shared.recipe;
        let scale = (recipe.scale == Some(Scale::MinMax)).then(|| data.shape(recipe.scale));
        Self {
            data: data.name().to_owned(),
            checksum: data.checksum(),
            rows: data.len(),
            features: data.features(),
            task: if forced_multiclass { Task::Multiclass } else { data.task() },
            classes: data.classes().to_vec(),
            runs: experiment.run_count(),
            in_order: experiment.in_order,
            seed: recipe.seed,
            stages: stage_flags(recipe),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            command: experiment.command.clone(),
            baseline: constant_error(data) / scale.as_ref().and_then(squared_range).unwrap_or(1.0),
            effective_dimension: None,
            results: Vec::new(),
            failures: Vec::new(),
        }
    }

    pub(super) fn test_against_the_best(&mut self) {
        let measure = self.error_measure();
        let is_tested = |result: &Performance| result.online && result.measures.contains_key(&measure);
        let errors: Vec<&Spread> =
            self.results.iter().filter(|result| is_tested(result)).filter_map(|result| result.get(measure)).collect();
        if self.runs < 2 || errors.len() < 2 {
            return;
        }
        let means: Vec<f64> = errors.iter().map(|error| error.mean).collect();
        let p_values = against_the_best(&means, |at, best| paired_t_test(&errors[at].values, &errors[best].values));
        for (result, p_value) in self.results.iter_mut().filter(|result| is_tested(result)).zip(p_values) {
            (result.p_value, result.tied_with_best) = (Some(p_value), Some(p_value >= SIGNIFICANCE));
        }
    }
}

fn stage_flags(recipe: &Recipe) -> Vec<String> {
    let flags = [
        recipe.scale.map(|scale| format!("--scale={scale:?}")),
        recipe.intercept.map(|intercept| if intercept { "--intercept" } else { "--no-intercept" }.to_owned()),
        recipe.embed.map(|embedding| format!("--embed={embedding:?}")),
        recipe.pairs.then(|| "--pairs".to_owned()),
    ];
    flags.into_iter().flatten().map(|flag| flag.to_lowercase()).collect()
}

/// The error of always predicting the largest class, or the mean.
fn constant_error(data: &Dataset) -> f64 {
    let labels = || data.batch().targets.iter().filter(|target| !target.is_nan());
    let count = labels().count() as f64;
    if data.task() == Task::Regression {
        let mean = labels().sum::<f64>() / count;
        return labels().map(|target| (target - mean).powi(2) / count).sum();
    }
    1.0 - class_sizes(data).into_iter().max().unwrap_or(0) as f64 / count
}

/// What `minmax` divides squared errors by.
fn squared_range(shape: &onlearn_core::Shape) -> Option<f64> {
    let (low, high) = shape.ranges.as_ref().filter(|_| shape.task == Task::Regression)?.target()?;
    Some(if high > low { (high - low).powi(2) } else { 1.0 })
}

impl Performance {
    /// The learner's name.
    pub fn algorithm(&self) -> &str {
        &self.algorithm
    }

    /// Every parameter with the value that the runs used.
    pub fn params(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.params.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// What was tuned, if anything was.
    pub fn tuning(&self) -> Option<&Tuning> {
        self.tuning.as_ref()
    }

    /// A measure at the end of the runs, if the learner has it.
    pub fn get(&self, measure: Measure) -> Option<&Spread> {
        self.measures.get(&measure)
    }

    /// The measures as the rows go by.
    pub fn curve(&self) -> &Curve {
        &self.curve
    }

    /// Whether a paired test over the runs cannot tell it from the best. `None` where there was no test.
    pub fn is_tied_with_best(&self) -> Option<bool> {
        self.tied_with_best
    }

    /// Sums up `runs`, of which there is at least one. `hindsight` has `batch`'s runs over the same permutations.
    pub(super) fn of(
        candidate: &Candidate,
        tuning: Tuning,
        runs: &[Trace],
        hindsight: Option<&[Trace]>,
    ) -> Result<Self> {
        let setup = candidate.setup(&Values::new(), MemoryLimit::NONE)?;
        let range = squared_range(&setup.shape).filter(|_| setup.scale == Scale::MinMax);
        let regret = hindsight.zip(RegretLoss::of(candidate, &setup));
        let is_regression = setup.shape.task == Task::Regression;
        let value = |measure: Measure, run: usize, point: usize| {
            let checkpoint: &Checkpoint = &runs[run].checkpoints[point];
            let error = checkpoint.error / checkpoint.labelled.max(1) as f64;
            match measure {
                Measure::MistakeRate => (!is_regression).then_some(error),
                Measure::Mse => is_regression.then_some(error),
                Measure::ScaledMse => range.map(|range| error / range),
                Measure::Regret => regret.map(|(best, loss)| {
                    (loss.total(checkpoint) - loss.total(&best[run].checkpoints[point])) / range.unwrap_or(1.0)
                }),
                Measure::Updates => runs[run].status.updates.map(|_| checkpoint.updates.unwrap_or(0) as f64),
                Measure::Support => runs[run].status.support.map(|_| checkpoint.support.unwrap_or(0) as f64),
                Measure::Seconds => Some(checkpoint.seconds),
            }
        };
        let mut curve =
            Curve { rows: runs[0].checkpoints.iter().map(|checkpoint| checkpoint.rows).collect(), ..Curve::default() };
        let mut measures = BTreeMap::new();
        for measure in Measure::ALL {
            let spread = |point: usize| {
                let values = (0..runs.len()).map(|run| value(measure, run, point).filter(|value| value.is_finite()));
                values.collect::<Option<_>>().map(Spread::of)
            };
            if let Some(mut spreads) = (0..curve.rows.len()).map(spread).collect::<Option<Vec<_>>>() {
                curve.mean.insert(measure, spreads.iter().map(|spread| spread.mean).collect());
                curve.std.insert(measure, spreads.iter().map(|spread| spread.std).collect());
                measures.extend(spreads.pop().map(|last| (measure, last)));
            }
        }
        let is_tuned = |name: &String| tuning.chosen().any(|(tuned, _)| tuned == name);
        Ok(Self {
            algorithm: candidate.algorithm.name().to_owned(),
            params: setup.params.values().clone(),
            fixed: candidate.recipe.params.keys().filter(|name| !is_tuned(name)).cloned().collect(),
            tuning: (tuning != Tuning::default()).then_some(tuning),
            online: candidate.algorithm.is_online(),
            measures,
            p_value: None,
            tied_with_best: None,
            notices: runs[0].status.notices.clone(),
            curve,
        })
    }
}

impl Measure {
    pub(crate) const ALL: [Self; 7] =
        [Self::MistakeRate, Self::Mse, Self::ScaledMse, Self::Regret, Self::Updates, Self::Support, Self::Seconds];
}

impl Curve {
    /// The rows seen at each point.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The mean over the runs at each point, if the learner has the measure.
    pub fn mean(&self, measure: Measure) -> Option<&[f64]> {
        self.mean.get(&measure).map(Vec::as_slice)
    }

    /// The standard deviation over the runs at each point.
    pub fn std(&self, measure: Measure) -> Option<&[f64]> {
        self.std.get(&measure).map(Vec::as_slice)
    }
}
