//! What `logistic`, `ftrl` and `fm` promise.

use crate::case::{Case, assert_close};
use crate::streams::concept;
use onlearn_core::{Batch, Task};
use onlearn_math::Rng;

fn sigmoid(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

#[test]
fn ftrl_follows_the_published_formulas() {
    let (batch, [alpha, beta, l1, l2]) = (concept(Task::Binary, 400, 1, 0.7), [0.2, 0.5, 0.8, 0.3]);
    let (mut z, mut n, mut expected) =
        (vec![0.0f64; batch.rows().dimension()], vec![0.0f64; batch.rows().dimension()], vec![]);
    for row in batch.rows().iter() {
        let weight =
            |z: f64, n: f64| if z.abs() <= l1 { 0.0 } else { (z.signum() * l1 - z) / ((beta + n.sqrt()) / alpha + l2) };
        let score: f64 = row.entries().map(|(at, value)| value * weight(z[at], n[at])).sum();
        for (at, value) in row.entries() {
            let gradient = (sigmoid(score) - row.target) * value;
            let sigma = ((n[at] + gradient * gradient).sqrt() - n[at].sqrt()) / alpha;
            z[at] += gradient - sigma * weight(z[at], n[at]);
            n[at] += gradient * gradient;
        }
        expected.push(score);
    }
    let case = Case::new("ftrl none no-intercept alpha=0.2 beta=0.5 l1=0.8 l2=0.3", Task::Binary);
    assert_close(&case.start().learn(batch.rows()), &expected, 1e-9);
}

/// Rows of two identifiers, each one of `count`.
fn pairs(rows: usize, count: usize, target: impl Fn([usize; 2], &mut Rng) -> f64) -> Batch {
    let (mut rng, mut batch) = (Rng::new(2, 0), Batch::default());
    for _ in 0..rows {
        let ids = [rng.below(count), count + rng.below(count)];
        ids.iter().for_each(|&id| batch.push(1 + id as u32, 1.0));
        batch.end_row(target(ids, &mut rng), 1.0);
    }
    batch
}

#[test]
fn the_l1_penalty_keeps_only_the_features_that_matter() {
    let batch = pairs(10_000, 100, |[first, _], rng| f64::from(rng.uniform() < if first < 5 { 0.95 } else { 0.3 }));
    let weights = Case::new("ftrl none intercept l1=15", Task::Binary).trained(batch.rows()).weights().remove(0);
    assert!(weights[..5].iter().all(|&weight| weight > 0.3), "{weights:?}");
    assert!(weights[5..].iter().filter(|&&weight| weight != 0.0).count() < 5, "{weights:?}");
}

#[test]
fn logistic_scores_are_the_true_log_odds() {
    let truth = |[first, second]: [usize; 2]| first as f64 / 4.0 - second as f64 / 10.0;
    let batch = pairs(40_000, 10, |ids, rng| f64::from(rng.uniform() < sigmoid(truth(ids))));
    let rows = batch.rows().slice(0..200);
    let scores = Case::new("logistic", Task::Binary).trained(batch.rows()).predict(rows);
    let expected: Vec<f64> = rows.iter().map(|row| truth([0, 1].map(|at| row.indices[at] as usize - 1))).collect();
    assert_close(&scores, &expected, 0.2);
}

#[test]
fn fm_finds_tastes_that_no_linear_learner_can() {
    let taste = |id: usize| Rng::new(id as u64, 1).normal();
    let batch = pairs(30_000, 100, |[user, item], rng| taste(user) * taste(item) + 0.1 * rng.normal());
    let (past, future) = (batch.rows().slice(0..28_000), batch.rows().slice(28_000..30_000));
    let [fm, ftrl] = ["fm", "ftrl"].map(|name| {
        let case = Case::new(name, Task::Regression);
        case.error(&case.trained(past).predict(future), future)
    });
    assert!(fm < 0.15 && ftrl > 0.9, "{fm}, {ftrl}");
}
