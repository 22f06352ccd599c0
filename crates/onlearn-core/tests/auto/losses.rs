//! Regression with losses other than the square.

use crate::{Run, past_and_future, table};
use onlearn_core::{Batch, Horizon};
use onlearn_math::Rng;

const TAKERS: [&str; 4] = ["auto", "boost", "ftrl", "fm"];

/// The frozen predictions for the last quarter of the rows, each with the row's number and target.
fn predictions(name: &str, loss: &str, target: impl Fn(f64, &mut Rng) -> f64) -> Vec<[f64; 3]> {
    let data: Batch = table(16_000, 1, |_, rng| {
        let x = 0.01 + rng.uniform();
        (vec![(2, x)], target(x, rng))
    });
    let ([past, future], mut run) = (past_and_future(&data), Run::new(&format!("{name} loss={loss}"), 0));
    run.learn(past);
    let predictions = run.predict(future.at_horizon(Horizon::Frozen));
    predictions
        .into_iter()
        .zip(future.iter())
        .map(|(prediction, row)| [prediction, row.values[0], row.target])
        .collect()
}

fn mean(rows: &[[f64; 3]], of: impl Fn([f64; 3]) -> f64) -> f64 {
    rows.iter().copied().map(of).sum::<f64>() / rows.len() as f64
}

#[test]
fn a_quantile_has_its_share_of_the_targets_below_it() {
    for name in TAKERS {
        let rows = predictions(name, "quantile=0.9", |x, rng| 5.0 * x + (1.0 + x) * rng.normal());
        let share = mean(&rows, |[prediction, _, target]| f64::from(target <= prediction));
        assert!((share - 0.9).abs() < 0.03, "{name}: {share}");
    }
}

#[test]
fn robust_losses_pass_over_wild_targets() {
    for name in TAKERS {
        for loss in ["absolute", "huber=1"] {
            let rows =
                predictions(name, loss, |x, rng| 5.0 * x + if rng.below(20) == 0 { 500.0 } else { rng.normal() });
            // The mean is 25 above the line.
            let error = mean(&rows, |[prediction, x, _]| (prediction - 5.0 * x).abs());
            assert!(error < 0.5, "{name}, {loss}: {error}");
        }
    }
}

#[test]
fn losses_for_counts_give_positive_means() {
    let rate = |x: f64| (3.0 * x - 2.0).exp();
    for name in TAKERS {
        for loss in ["poisson", "tweedie"] {
            let rows =
                predictions(name, loss, |x, rng| (0..50).filter(|_| 50.0 * rng.uniform() < rate(x)).count() as f64);
            let error = mean(&rows, |[prediction, x, _]| (prediction / rate(x)).ln().abs());
            assert!(error < 0.15, "{name}, {loss}: {error}");
        }
    }
}

#[test]
fn targets_that_were_never_negative_are_not_predicted_so() {
    for name in ["auto", "boost"] {
        let rows = predictions(name, "squared", |x, rng| (20.0 * x - 10.0 + rng.normal()).max(0.0).round());
        assert!(rows.iter().all(|row| row[0] >= 0.0), "{name}");
    }
}
