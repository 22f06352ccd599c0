//! The fields of a summary that are about anomalies, tags and decisions.

use crate::metrics::{Auc, Counts, Metrics};
use crate::model::{Decider, Trained};
use onlearn_core::Task;
use serde_json::{Value, json};

/// The scores with their labels, where they rank one kind of row above another.
pub(super) fn ranking(task: Task, metrics: &Metrics) -> Option<Auc> {
    match task {
        Task::Binary => Some(metrics.classification.ranking()),
        Task::Multilabel => Some(metrics.tags.ranking.clone()),
        Task::Anomaly => metrics.anomalies.against_labels().map(|found| found.1),
        _ => None,
    }
}

pub(super) fn of_anomalies(trained: &Trained, labels: &[String], metrics: &Metrics) -> Value {
    let (now, found) = (metrics.curve.now(), metrics.anomalies.against_labels());
    json!({
        "alert_rate": if let Decider::AlertRate(rate) = trained.decider { Some(rate) } else { None },
        "flagged": metrics.anomalies.flagged,
        "flagged_share": now.error,
        "ordinary_label": found.as_ref().and_then(|found| labels.get(found.0)),
        "auc": found.as_ref().and_then(|found| found.1.value()),
        "average_precision": found.as_ref().and_then(|found| found.1.average_precision()),
        "precision": found.as_ref().map(|found| found.2.precision()),
        "recall": found.as_ref().map(|found| found.2.recall()),
    })
}

pub(super) fn of_tags(names: &[String], metrics: &Metrics) -> Value {
    let (tags, pooled, rows) = (&metrics.tags, metrics.tags.pooled(), metrics.curve.rows() as f64);
    let of_tag = |(name, counts): (&String, &Counts)| json!({"tag": name, "rows": counts.actual, "precision": counts.precision(), "recall": counts.recall(), "f1": counts.f1()});
    json!({
        "micro_f1": pooled.f1(),
        "macro_f1": Counts::macro_mean(&tags.counts, Counts::f1),
        "precision": pooled.precision(),
        "recall": pooled.recall(),
        "top_precision": 1.0 - metrics.curve.now().error,
        "baseline": "commonest tag",
        "baseline_top_precision": 1.0 - tags.baseline_totals()[0] / rows,
        "average_precision": tags.ranking.average_precision(),
        "by_tag": Vec::from_iter(names.iter().zip(&tags.counts).map(of_tag)),
    })
}

/// `confusion` is in the order of the model's classes.
pub(super) fn of_decisions(
    trained: &Trained,
    metrics: &Metrics,
    confusion: Option<&Vec<Vec<u64>>>,
    ranking: Option<&Auc>,
) -> Value {
    let (counts, rows, task) = (&metrics.classification, metrics.curve.rows() as f64, trained.task());
    let (is_binary, decides) = (task == Task::Binary, trained.decider != Decider::Likeliest);
    let positive = counts.classes.get(1).copied().unwrap_or_default();
    let measure =
        |of: fn(&Counts) -> f64| if is_binary { of(&positive) } else { Counts::macro_mean(&counts.classes, of) };
    let extra =
        |&(actual, predicted, cost): &(usize, usize, f64)| Some(*confusion?.get(actual)?.get(predicted)? as f64 * cost);
    let extra = trained.decider.extra_costs().iter().map(extra).sum::<Option<f64>>().filter(|_| decides);
    json!({
        "average_precision": ranking.and_then(Auc::average_precision),
        "mean_prediction": is_binary.then_some(counts.positive_probability / rows),
        "observed_rate": is_binary.then_some(positive.actual as f64 / rows),
        "flagged": (is_binary && decides).then_some(positive.predicted),
        "flagged_share": (is_binary && decides).then_some(positive.predicted as f64 / rows),
        "precision": decides.then(|| measure(Counts::precision)),
        "recall": decides.then(|| measure(Counts::recall)),
        "mean_cost": metrics.costs.mean().or(extra.map(|extra| (counts.mistakes() as f64 + extra) / rows)),
        "baseline_mean_cost": metrics.costs.of_best_class(),
    })
}
