//! How good predictions were, in memory that does not grow with the rows. Every labelled row counts once.

mod anomalies;
mod auc;
mod bands;
mod baselines;
mod classification;
mod costs;
mod curve;
pub(crate) mod errors;
mod learning_curve;
mod progress;
mod recent_scores;
mod regression;
mod series;
mod tags;

pub use auc::Auc;
pub use baselines::Baselines;
pub use classification::log_loss;
pub use learning_curve::LearningCurve;

pub(crate) use anomalies::{Anomalies, Scored};
pub(crate) use bands::{Bands, Pair, quantile};
pub(crate) use classification::{Classification, Reliability, changes_if_shuffled};
pub(crate) use costs::{Costs, cost_of};
pub(crate) use curve::{Curve, RECENT_ROWS};
pub(crate) use errors::Errors;
pub(crate) use progress::Progress;
pub(crate) use recent_scores::RecentScores;
pub(crate) use regression::Regression;
pub(crate) use tags::{Counts, Tags};

use crate::base::table::rounded;
pub(crate) use baselines::Moment;
use baselines::{BaselineErrors, ByBaseline};
use learning_curve::LossCurve;
use onlearn_core::Listed;
use onlearn_core::{Control, Loss, Target, Task};
use onlearn_io::Copied;

/// What was predicted for one row.
pub(crate) struct Outcome<'a> {
    /// A class index, a number, how many tags there are, or 1 for an anomaly.
    pub prediction: f64,
    pub scores: &'a [f64],
    /// Empty in regression, and unless they were asked for. An anomaly task has the p-value here.
    pub probabilities: &'a [f64],
}

impl Outcome<'_> {
    /// The predicted tags, the likeliest first.
    pub fn tags(&self) -> Vec<usize> {
        let (mut all, count) = (Vec::from_iter(0..self.probabilities.len()), self.prediction as usize);
        let likelier = |&a: &usize, &b: &usize| self.scores[b].total_cmp(&self.scores[a]).then(a.cmp(&b));
        if count < all.len() {
            all.select_nth_unstable_by(count, likelier);
            all.truncate(count);
        }
        all.sort_unstable_by(likelier);
        all
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Metrics {
    pub unlabelled_rows: u64,
    /// Labelled rows that came before the model knew any class.
    pub unanswered_rows: u64,
    /// Of mistakes, squared errors, wrong top tags or flagged rows.
    pub curve: Curve,
    /// Where a regression minimises another loss.
    loss_curve: Option<Box<LossCurve>>,
    pub classification: Classification,
    pub regression: Regression,
    pub baselines: BaselineErrors,
    pub coverage: Coverage,
    pub tags: Tags,
    pub costs: Costs,
    pub anomalies: Anomalies,
}

fn baseline_totals(task: Task, baselines: &BaselineErrors, classification: &Classification) -> ByBaseline {
    let mut totals = baselines.totals();
    if task.has_classes() {
        totals[0] = classification.majority_mistakes() as f64;
    }
    totals
}

/// The errors that a model keeps for its summary.
#[derive(Default)]
pub(crate) struct KeptMetrics {
    pub metrics: Metrics,
    /// Those that the model had learned when they began.
    pub rows_before: u64,
    /// The metrics' number for each class, or empty if they are the same.
    pub class_order: Vec<usize>,
    /// Whether they are of a whole run, to which later rows are not added.
    pub is_closed: bool,
    /// Whether the model has since learned the rows anew, in a random order.
    pub is_reordered: bool,
}

/// Of intervals, or of sets of classes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Coverage {
    rows: f64,
    covered: f64,
    width: f64,
}

/// Whether an interval or a set holds `target`, and its width or size.
pub(crate) fn coverage(interval: Option<[f64; 2]>, set: &[usize], target: f64) -> Option<(bool, f64)> {
    match interval {
        _ if target.is_nan() => None,
        Some([lower, upper]) => Some(((lower..=upper).contains(&target), upper - lower)),
        None => (!set.is_empty()).then(|| (set.contains(&(target as usize)), set.len() as f64)),
    }
}

impl Coverage {
    pub fn record(&mut self, row: Option<(bool, f64)>) {
        if let Some((is_covered, width)) = row {
            self.rows += 1.0;
            self.covered += f64::from(u8::from(is_covered));
            self.width += width;
        }
    }

    /// The share of the labels that were covered, and the mean width.
    pub fn means(&self) -> Option<(f64, f64)> {
        (self.rows > 0.0).then(|| (self.covered / self.rows, self.width / self.rows))
    }
}

impl Metrics {
    /// For a row whose label is known before the next row comes.
    #[inline(always)]
    pub fn record(
        &mut self,
        task: Task,
        outcome: &Outcome<'_>,
        label @ (target, _): (f64, &[Listed]),
        copied: Option<&Copied>,
    ) {
        let moment = self.baselines.moment(copied);
        self.score(task, Some(outcome), label, moment);
        if !target.is_nan() {
            self.baselines.reveal(task, target, moment);
        }
    }

    /// Leaves it to the caller to reveal the label to the baselines.
    #[inline(always)]
    pub fn score(
        &mut self,
        task: Task,
        outcome: Option<&Outcome<'_>>,
        (target, listed): (f64, &[Listed]),
        moment: Option<Moment>,
    ) {
        let error = match (task.target(target), outcome) {
            (None, _) => return self.unlabelled_rows += 1,
            (_, None) => return self.unanswered_rows += 1,
            (_, Some(outcome)) if task == Task::Multilabel => {
                let is_wrong = !self.tags.record(outcome, listed);
                return self.curve.record(is_wrong.into(), || self.tags.baseline_totals());
            }
            (_, Some(outcome)) if task == Task::Anomaly => {
                self.anomalies.record(outcome, target, moment.map(Moment::time));
                return self.curve.record(outcome.prediction, Default::default);
            }
            (Some(Target::Number(value)), Some(outcome)) => {
                self.regression.record(outcome.prediction, value);
                if let Some(loss) = self.regression.loss {
                    let guesses = self.baselines.guesses(moment);
                    self.loss_curve.get_or_insert_default().record(loss, outcome.prediction, guesses, value);
                }
                (outcome.prediction - value).powi(2)
            }
            (Some(Target::Class(class)), Some(outcome)) => {
                self.classification.record(task, outcome, class);
                if !listed.is_empty() {
                    self.costs.record(outcome.prediction, listed);
                }
                f64::from(u8::from(outcome.prediction != target))
            }
        };
        self.baselines.score(task, target, moment);
        self.curve.record(error, || baseline_totals(task, &self.baselines, &self.classification));
    }

    pub fn learning_curve(&self, task: Task) -> LearningCurve {
        if !task.has_one_label() {
            let points = self.curve.points(self.tags.baseline_totals());
            return match task {
                Task::Anomaly => LearningCurve::of("share flagged", &points, &["alert rate"], |share| share),
                _ => LearningCurve::of("share of wrong top tags", &points, &["commonest tag"], |share| share),
            };
        }
        if let Some((loss, curve)) = self.regression.loss.zip(self.loss_curve.as_ref()) {
            return curve.finished(loss);
        }
        let points = self.curve.points(baseline_totals(task, &self.baselines, &self.classification));
        match task.has_classes() {
            true => LearningCurve::of("mistake rate", &points, &["majority class", "last label"], |rate| rate),
            false => LearningCurve::of("RMSE", &points, &baselines::NAMES, f64::sqrt),
        }
    }

    pub fn rows(&self) -> u64 {
        self.curve.rows() + self.unlabelled_rows + self.unanswered_rows
    }

    /// The name of the best trivial predictor, and its mistake rate or mean squared error.
    pub fn baseline(&self, task: Task) -> (&'static str, f64) {
        let (name, total) = match (self.baselines.last_label_mistakes(), self.classification.majority_mistakes()) {
            _ if !task.has_classes() => self.baselines.best(),
            (last, majority) if last < majority => ("last label", last as f64),
            (_, majority) => ("majority class", majority as f64),
        };
        (name, total / self.curve.rows() as f64)
    }

    pub fn warn_if_worse_than_baseline(&self, task: Task, aims_elsewhere: bool, is_training: bool, control: &Control) {
        // These aim at something else than the error that the baseline is measured by.
        let aims_elsewhere =
            aims_elsewhere || self.regression.loss.is_some_and(|loss| matches!(loss, Loss::Quantile(_)));
        let rows = self.curve.rows() as f64;
        if aims_elsewhere
            || !task.has_one_label()
            || self.costs.mean().is_some()
            || rows < 100.0
            || self.classification.looks_sorted()
        {
            return;
        }
        let (error, (name, baseline)) = (self.curve.now().error, self.baseline(task));
        // Three standard deviations, roughly, of what chance would do.
        let noise =
            3.0 * if !task.has_classes() { baseline * (2.0 / rows).sqrt() } else { ((error + baseline) / rows).sqrt() };
        if error > 1.2 * baseline && error > baseline + noise {
            let figures = match task {
                Task::Regression => {
                    format!("an RMSE of {} against {}", rounded(error.sqrt()), rounded(baseline.sqrt()))
                }
                _ => format!("{:.2}% mistakes against {:.2}%", 100.0 * error, 100.0 * baseline),
            };
            let has_edge = !is_training && !matches!(name, "majority class" | "running mean");
            let edge = if has_edge { "; the baseline uses each label as it comes, and a test does not" } else { "" };
            control.warn(&format!("the model did worse than the baseline ({name}): {figures}{edge}"));
        }
    }
}
