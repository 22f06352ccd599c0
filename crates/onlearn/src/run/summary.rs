//! What a pass over data came to.

use super::task_figures;
use crate::base::json::{MOST_CLASSES_SHOWN, assignments, json_text, present_fields, task_line};
use crate::base::table::{grouped, pairs, rounded, table};
use crate::base::transcript::Transcript;
use crate::metrics::{Anomalies, Auc, Counts, LearningCurve, Metrics, RECENT_ROWS, Reliability};
use crate::model::{Decider, Trained};
use onlearn_core::text::printable;
use onlearn_core::{Build, Horizon, Task};
use onlearn_io::Schema;
use serde_json::{Map, Value, json};
use std::fmt;

/// The result of [`Model::train`](crate::Model::train) or [`Model::test`](crate::Model::test).
/// It displays as the command line's table.
#[derive(Clone, Debug)]
pub struct Summary {
    fields: Map<String, Value>,
    pub(crate) task: Task,
    pub(crate) classes: Vec<String>,
    /// By actual class, then by predicted class.
    pub(crate) confusion: Option<Vec<Vec<u64>>>,
    curve: LearningCurve,
    pub(crate) reliability: Reliability,
    pub(crate) ranking: Option<Auc>,
    pub(crate) anomalies: Anomalies,
    pub(crate) tags: Vec<Counts>,
    decision: String,
    /// The mistake rate or squared error on later rows, where it is not that of the next row.
    frozen_error: Option<f64>,
    is_reordered: bool,
}

/// What a pass knows beyond its metrics.
#[derive(Default)]
pub(crate) struct Pass {
    pub skipped_rows: u64,
    pub seconds: f64,
    /// `None` where nothing was learned.
    pub updates: Option<u64>,
    /// Where several were asked for, those that the model has made.
    pub passes: Option<usize>,
    pub interrupted: bool,
    pub tuning: Option<crate::Tuning>,
    pub is_training: bool,
    /// Whether the rows were sorted, so that the model is that of a second pass in a random order.
    pub is_reordered: bool,
    /// Those that the model had learned when the pass began.
    pub rows_before: u64,
    /// The metrics' number for each class, or empty if they are the same.
    pub class_order: Vec<usize>,
    pub transcript: Transcript,
}

impl Summary {
    pub(crate) fn new(trained: &Trained, schema: &Schema, metrics: &Metrics, pass: &Pass) -> Self {
        let (task, status) = (trained.task(), trained.learner.status());
        let classes = if task.has_probabilities() { schema.classes().names().to_vec() } else { Vec::new() };
        let scored = metrics.curve.rows() > 0;
        let confusion = metrics.classification.confusion(classes.len()).filter(|_| scored && task.has_classes());
        let order = &pass.class_order;
        let confusion = confusion.map(|counts| match order.is_empty() {
            true => counts,
            false => {
                order.iter().map(|&actual| order.iter().map(|&predicted| counts[actual][predicted]).collect()).collect()
            }
        });
        let frozen = trained.experience.errors(Horizon::Frozen);
        let has_trials = pass.is_reordered || pass.is_training && trained.experience.has_frozen_trials();
        let is_auto = pass.is_training && trained.settings.algorithm.capabilities().keeps_best_pass;
        let online_error_holds = is_auto && !status.leans_on_last_label;
        let frozen_error = if !task.has_classes() { frozen.mse() } else { frozen.mistake_rate() };
        // Trials give an entity's latest labels to a model that would not have them.
        let has_stale_history = trained.history.as_ref().is_some_and(|history| history.leans_on_labels());
        let (has_trials, online_error_holds) =
            (has_trials && !has_stale_history, online_error_holds && !has_stale_history);
        let alarms =
            status.alarms.iter().filter(|alarm| pass.is_training && !pass.is_reordered && alarm.row > pass.rows_before);
        let alarms = Vec::from_iter(alarms.map(|it| json!({"row": it.row - pass.rows_before, "cause": it.cause})));
        let mut curve = metrics.learning_curve(task);
        if let (Task::Anomaly, Decider::AlertRate(rate)) = (task, &trained.decider) {
            curve.baseline_error.fill(*rate);
        }
        let decides = !trained.settings.decision.is_default();
        let (entities, ranking) = (trained.entity_columns(schema), task_figures::ranking(task, metrics));
        let parts = [
            json!({
                "algorithm": trained.settings.algorithm.name(),
                "task": task,
                "params": trained.settings.recipe.params,
                "chosen": (!status.chosen.is_empty()).then_some(&status.chosen),
                "tuning": pass.tuning,
                "leader": status.leader,
                "target": schema.target_name(),
                "time": schema.time_column(),
                "entities": (!entities.is_empty()).then_some(entities),
                "rows": metrics.rows(),
                "skipped_rows": pass.skipped_rows,
                "unlabelled_rows": (metrics.unlabelled_rows > 0).then_some(metrics.unlabelled_rows),
                "unanswered_rows": (metrics.unanswered_rows > 0).then_some(metrics.unanswered_rows),
                "features": trained.features(schema),
                "classes": (task.has_probabilities()).then_some(&classes), }),
            trained.settings.decision.fields(),
            match task {
                _ if !scored => Value::Null,
                Task::Regression => regression_fields(trained, metrics),
                Task::Multilabel => task_figures::of_tags(&classes, metrics),
                Task::Anomaly => task_figures::of_anomalies(trained, schema.classes().names(), metrics),
                _ => classification_fields(task, metrics, ranking.as_ref()),
            },
            json!((scored && task.has_classes()).then(|| task_figures::of_decisions(
                trained,
                metrics,
                confusion.as_ref(),
                ranking.as_ref()
            ))),
            match task {
                _ if frozen.recent().is_empty() || !(online_error_holds || has_trials) => Value::Null,
                Task::Regression => json!({"frozen_mse": frozen_error}),
                _ => {
                    json!({"frozen_log_loss": frozen.log_loss(), "frozen_mistake_rate": (!decides).then_some(frozen_error)})
                }
            },
            json!(metrics.coverage.means().map(|(share, width)| json!({"coverage": share, "mean_width": width}))),
            json!({
                "confusion": confusion,
                "alarms": (!alarms.is_empty()).then_some(alarms),
                "updates": pass.updates,
                "support": status.support,
                "passes": pass.passes,
                "interrupted": pass.interrupted.then_some(true),
                "seconds": pass.seconds,
            }),
            pass.transcript.fields(),
        ];
        Self {
            fields: present_fields(parts),
            task,
            classes,
            confusion,
            curve,
            reliability: metrics.classification.reliability.clone(),
            ranking,
            anomalies: metrics.anomalies.clone(),
            tags: metrics.tags.counts.clone(),
            decision: trained.settings.decision.to_string(),
            frozen_error: (has_trials && !decides).then_some(frozen_error),
            is_reordered: pass.is_reordered,
        }
    }

    /// The rows of one pass, without those that were skipped.
    pub fn rows(&self) -> u64 {
        self.count("rows").unwrap_or(0)
    }

    /// The wrong predictions, in classification.
    pub fn mistakes(&self) -> Option<u64> {
        self.count("mistakes")
    }

    /// A numeric field of [`Summary::to_json`], such as `mistake_rate`, `auc` or `mse`, if it applies.
    pub fn metric(&self, name: &str) -> Option<f64> {
        self.fields.get(name)?.as_f64()
    }

    /// The error as the rows went by.
    pub fn learning_curve(&self) -> &LearningCurve {
        &self.curve
    }

    /// Without fields that were not measured.
    pub(super) fn without(mut self, names: &[&str]) -> Self {
        self.fields.retain(|name, _| !names.contains(&name.as_str()));
        self
    }

    /// Whether the stop flag ended training before the data did.
    pub fn was_interrupted(&self) -> bool {
        self.fields.contains_key("interrupted")
    }

    /// The object that the command line prints with `--json`.
    pub fn to_json(&self) -> String {
        json_text(&Value::Object(self.fields.clone()))
    }

    /// Names beside values, for a person.
    pub(crate) fn lines(&self) -> Vec<(String, String)> {
        let text = |name: &str| Some(self.fields.get(name)?.as_str()?.to_owned());
        let count = |name: &str| self.count(name).filter(|&count| count > 0).map(grouped);
        let number = |name: &str| self.metric(name).map(rounded);
        let percent = |name: &str| self.metric(name).map(|rate| format!("{:.2}%", 100.0 * rate));
        let root = |name: &str| self.metric(name).map(|square| rounded(square.sqrt()));
        let baseline = percent("baseline_mistake_rate")
            .or(root("baseline_mse"))
            .or(percent("baseline_top_precision"))
            .zip(text("baseline"));
        let recent = percent("recent_mistake_rate").or(root("recent_mse")).filter(|_| self.rows() > RECENT_ROWS as u64);
        let algorithm = format!("{} {}", text("algorithm").unwrap_or_default(), assignments(&self.fields));
        let names = |all: &[Value]| Vec::from_iter(all.iter().filter_map(Value::as_str).map(printable)).join(", ");
        let has_costs =
            self.metric("baseline_mean_cost").is_some() || self.metric("mean_cost") != self.metric("mistake_rate");
        let loss = number("loss").filter(|_| self.metric("loss") != self.metric("mse"));
        let baseline_loss = self.curve.baseline_error.last().filter(|_| loss.is_some() && self.curve.measure != "RMSE");
        let lines = [
            ("algorithm", Some(algorithm.trim_end().to_owned())),
            ("leader", text("leader")),
            ("task", Some(task_line(self.task, &self.classes))),
            ("decides by", Some(self.decision.clone()).filter(|text| !text.is_empty())),
            ("history of", self.fields.get("entities").and_then(Value::as_array).map(|all| names(all))),
            ("rows", Some(grouped(self.rows()))),
            ("skipped rows", count("skipped_rows")),
            ("unlabelled rows", count("unlabelled_rows")),
            ("unanswered rows", count("unanswered_rows")),
            ("features", count("features")),
            (
                "mistakes",
                percent("mistake_rate").zip(self.mistakes()).map(|(rate, all)| format!("{rate} ({})", grouped(all))),
            ),
            ("RMSE", number("rmse")),
            ("top tag right", percent("top_precision")),
            (&format!("  last {} rows", grouped(RECENT_ROWS as u64)), recent),
            ("  frozen", self.frozen_error.and(percent("frozen_mistake_rate").or(root("frozen_mse")))),
            ("  baseline", baseline.map(|(error, name)| format!("{error} ({name})"))),
            ("loss", loss),
            ("  baseline", baseline_loss.map(|&loss| format!("{} ({})", rounded(loss), self.curve.baseline))),
            ("MAE", number("mae")),
            ("R²", number("r2")),
            ("scaled MSE", number("scaled_mse")),
            ("log loss", number("log_loss")),
            ("AUC", number("auc")),
            ("average precision", number("average_precision")),
            (
                "mean prediction",
                percent("mean_prediction")
                    .zip(percent("observed_rate"))
                    .map(|(mean, rate)| format!("{mean} ({rate} observed)")),
            ),
            ("balanced accuracy", number("balanced_accuracy")),
            ("F1", number("f1")),
            ("micro F1", number("micro_f1")),
            ("macro F1", number("macro_f1")),
            (
                "flagged",
                percent("flagged_share")
                    .zip(self.count("flagged"))
                    .map(|(share, all)| format!("{share} ({})", grouped(all))),
            ),
            ("precision", number("precision")),
            ("recall", number("recall")),
            ("mean cost", number("mean_cost").filter(|_| has_costs)),
            ("  of the best one class", number("baseline_mean_cost")),
            ("coverage", percent("coverage")),
            (if !self.task.has_classes() { "mean width" } else { "mean set size" }, number("mean_width")),
            ("updates", count("updates")),
            ("support vectors", count("support").filter(|_| text("leader").is_none())),
            ("passes", count("passes").map(|passes| format!("{passes} (the errors are those of the first)"))),
            ("seconds", self.metric("seconds").map(|seconds| format!("{seconds:.3}"))),
        ];
        lines.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }

    /// Says which error applies to what, where the two differ much.
    pub(crate) fn horizon_note(&self) -> Option<&'static str> {
        if self.is_reordered {
            return Some(
                "The first error is that of the sorted rows.\nThe frozen one is the model's own: expect it from predict and test.",
            );
        }
        let online = self.metric("mistake_rate").or(self.metric("mse"))?;
        (self.frozen_error? > 1.25 * online).then_some(
            "The first error holds while labels keep coming, as they did in training.\n\
             The frozen one is for later rows without new labels: expect it from predict and test.",
        )
    }

    fn count(&self, name: &str) -> Option<u64> {
        self.fields.get(name)?.as_u64()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&pairs(self.lines()))?;
        self.horizon_note().into_iter().try_for_each(|note| writeln!(out, "\n{note}"))?;
        let Some(confusion) = self.confusion.as_ref().filter(|rows| rows.len() <= MOST_CLASSES_SHOWN) else {
            return Ok(());
        };
        let headers: Vec<&str> =
            ["actual \\ predicted"].into_iter().chain(self.classes.iter().map(String::as_str)).collect();
        let rows = self.classes.iter().zip(confusion);
        let rows = rows.map(|(class, row)| [class.clone()].into_iter().chain(row.iter().map(u64::to_string)));
        write!(out, "\n{}", table(&headers, rows))
    }
}

fn classification_fields(task: Task, metrics: &Metrics, ranking: Option<&Auc>) -> Value {
    let (counts, now) = (&metrics.classification, metrics.curve.now());
    let (baseline, baseline_rate) = metrics.baseline(task);
    json!({
        "mistakes": counts.mistakes(),
        "mistake_rate": now.error,
        "recent_mistake_rate": now.recent_error,
        "baseline": baseline,
        "baseline_mistake_rate": baseline_rate,
        "log_loss": counts.log_loss(),
        "auc": ranking.and_then(Auc::value),
        "balanced_accuracy": counts.balanced_accuracy(),
        "f1": counts.f1(task),
    })
}

fn regression_fields(trained: &Trained, metrics: &Metrics) -> Value {
    let (errors, (baseline, baseline_mse)) = (&metrics.regression, metrics.baseline(Task::Regression));
    let range = trained.shape.ranges.as_ref().and_then(|ranges| ranges.target()).map(|(low, high)| high - low);
    json!({
        "mse": errors.mse(),
        "rmse": errors.mse().sqrt(),
        "mae": errors.mae(),
        "loss": errors.mean_loss(),
        "r2": errors.r2(),
        "scaled_mse": range.map(|range| if range > 0.0 { errors.mse() / (range * range) } else { errors.mse() }),
        "recent_mse": metrics.curve.now().recent_error,
        "baseline": baseline,
        "baseline_mse": baseline_mse,
    })
}
