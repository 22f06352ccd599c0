//! What each linear learner's derivation promises.

use crate::case::{Case, assert_close};
use crate::streams::{CLASSES, concept, literal, mapped, noise, picked};
use onlearn_core::Task::{self, Binary, Multiclass, Regression};
use onlearn_core::{Batch, Row};
use onlearn_math::{Matrix, dot, inverse};

fn margin(task: Task, before: &[f64], scores: &[f64], target: f64) -> f64 {
    if task == Binary {
        return (2.0 * target - 1.0) * scores[0];
    }
    let others = (0..before.len()).filter(|&class| class != target as usize);
    let rival = others.reduce(|best, class| if before[class] > before[best] { class } else { best }).unwrap();
    scores[target as usize] - scores[rival]
}

/// `(ridge I + Σ weight x x')⁻¹ Σ weight goal x`, for dense rows with their weights and goals.
fn ridge_solution(ridge: f64, rows: &[(Row<'_>, f64, f64)]) -> Vec<f64> {
    let side = rows[0].0.values.len();
    let gram =
        |i: usize, j: usize| rows.iter().map(|(row, weight, _)| weight * row.values[i] * row.values[j]).sum::<f64>();
    let covariance =
        inverse(&Matrix::from_fn(side, side, |i, j| gram(i, j) + if i == j { ridge } else { 0.0 })).unwrap();
    let sums: Vec<f64> =
        (0..side).map(|i| rows.iter().map(|(row, weight, y)| weight * y * row.values[i]).sum()).collect();
    (0..side).map(|i| dot(covariance.row(i), &sums)).collect()
}

#[test]
fn pa_leaves_exactly_zero_loss() {
    for task in [Binary, Multiclass, Regression] {
        let mut run = Case::new("pa none no-intercept", task).start();
        for row in concept(task, 200, 6, 1.0).rows().chunks(1) {
            let (before, after, y) = (run.learn(row), run.predict(row), row.targets()[0]);
            match task {
                Regression => assert_close(&[(after[0] - y).abs()], &[(before[0] - y).abs().min(0.1)], 1e-12),
                _ => assert_close(
                    &[margin(task, &before, &after, y)],
                    &[margin(task, &before, &before, y).max(1.0)],
                    1e-12,
                ),
            }
        }
    }
}

#[test]
fn cw_meets_its_constraint_with_equality() {
    // From w = 0 and Σ = I, a row x = 1 and eta = Φ(1) must give w² = Σ. The nearest such Gaussian has Σ = 1/2.
    let batch = literal(&[(&[1.0], 1.0)]);
    assert_close(
        &Case::new("cw eta=0.8413447460685429", Binary).trained(batch.rows()).weights()[0],
        &[0.5f64.sqrt()],
        1e-12,
    );
    // After any update, a row sits on the boundary, so showing it again moves nothing; asking a little more would.
    let lines = [("cw", Binary), ("cw", Multiclass), ("scw1 C=1e9", Multiclass), ("cw covariance=shared", Multiclass)];
    for (line, task) in lines {
        let (mut case, mut stricter) =
            (Case::new(&format!("{line} eta=0.7"), task), Case::new(&format!("{line} eta=0.70001"), task));
        (case.shape.classes, stricter.shape.classes) = (2, 2);
        let (mut run, mut updates) = (case.start(), 0);
        for row in concept(Binary, 60, 6, 1.0).rows().chunks(1) {
            if run.learn(row) != run.predict(row) {
                let moved = |case: &Case| {
                    let mut again = case.load(&run.bytes()).unwrap();
                    (again.learn(row)[0] - again.predict(row)[0]).abs()
                };
                assert!(moved(&case) < 1e-12 && moved(&stricter) > 1e-9, "{line} in {task}");
                updates += 1;
            }
        }
        assert!(updates > 10);
    }
}

#[test]
fn the_perceptron_keeps_its_mistake_bound() {
    let (all, gap) = (noise(Binary, 5000, |rng, _| 2.0 * rng.uniform() - 1.0), 0.1);
    let side = |row: Row<'_>| 0.6 * row.values[0] - 0.8 * row.values[3];
    let mut batch = picked(all.rows(), (0..all.len()).filter(|&at| side(all.rows().row(at)).abs() >= gap));
    batch.targets = batch.rows().iter().map(|row| Binary.decide(&[side(row)])).collect();
    let mistakes = Case::new("perceptron", Binary).trained(batch.rows()).learner.status().updates.unwrap();
    assert!(mistakes > 0 && mistakes as f64 <= 4.0 / (gap * gap), "{mistakes} mistakes");
}

#[test]
fn the_multiclass_perceptrons_share_out_the_blame() {
    let batch = literal(&[(&[2.0], 1.0), (&[1.0], 2.0)]);
    let weights = |name: &str| Case::new(name, Multiclass).trained(batch.rows()).weights().concat();
    assert_eq!(weights("m-perceptron-max"), [-2.0, 1.0, 1.0]);
    assert_eq!(weights("m-perceptron-uniform"), [-1.5, 1.5, 0.0]);
    assert_eq!(weights("m-perceptron-prop"), [-1.0, 1.0, 0.0]);
}

#[test]
fn alma_stays_in_the_unit_ball_and_romma_gives_a_mistaken_row_margin_one() {
    let (mut alma, mut romma) = (Case::new("alma C=16", Binary).start(), Case::new("romma", Binary).start());
    for (at, row) in noise(Binary, 3000, |rng, _| rng.normal()).rows().chunks(1).enumerate() {
        alma.learn(row);
        assert!(dot(&alma.weights()[0], &alma.weights()[0]) <= 1.0 + 1e-9);
        if Binary.decide(&romma.learn(row)) != row.targets()[0] && at < 30 {
            assert_close(&[margin(Binary, &[], &romma.predict(row), row.targets()[0])], &[1.0], 1e-8);
        }
    }
}

#[test]
fn arow_and_sop_are_ridge_regression_on_the_rows_that_they_updated_on() {
    let batch = concept(Binary, 150, 70, 1.0);
    for (line, ridge) in [("arow r=3", 3.0), ("sop a=2", 2.0)] {
        let (mut run, mut used) = (Case::new(line, Binary).start(), Vec::new());
        for rows in batch.rows().chunks(1) {
            run.learn(rows);
            if run.learner.status().updates > Some(used.len() as u64) {
                used.push((rows.row(0), 1.0, 2.0 * rows.targets()[0] - 1.0));
            }
        }
        assert_close(&run.weights()[0], &ridge_solution(ridge, &used), 1e-9);
    }
}

#[test]
fn multiclass_sop_with_a_shared_matrix_predicts_with_the_whitened_sums() {
    let batch = concept(Multiclass, 100, 5, 1.0);
    let (mut run, mut used) = (Case::new("sop covariance=shared", Multiclass).start(), vec![Vec::new(); CLASSES]);
    for rows in batch.rows().chunks(1) {
        let (scores, class) = (run.learn(rows), rows.targets()[0]);
        let predicted = Multiclass.decide(&scores);
        for (output, used) in used.iter_mut().enumerate().filter(|_| predicted != class) {
            let is = |other: f64| f64::from(u8::from(output as f64 == other));
            used.push((rows.row(0), 1.0, is(class) - is(predicted)));
        }
    }
    run.weights().iter().zip(&used).for_each(|(weights, used)| assert_close(weights, &ridge_solution(1.0, used), 1e-9));
}

#[test]
fn rls_is_weighted_ridge_regression_in_every_task() {
    for task in [Binary, Multiclass, Regression] {
        let mut batch = concept(task, 80, 6, 1.0);
        batch.weights = (0..80).map(|at| 0.5 + f64::from(at % 4)).collect();
        let run = Case::new("rls ridge=2 none no-intercept", task).trained(batch.rows());
        for (output, weights) in run.weights().iter().enumerate() {
            let goal = |y: f64| match task {
                Binary => 2.0 * y - 1.0,
                Multiclass => f64::from(u8::from(y == output as f64)),
                _ => y,
            };
            let rows: Vec<_> = batch.rows().iter().map(|row| (row, row.weight, goal(row.target))).collect();
            assert_close(weights, &ridge_solution(2.0, &rows), 1e-10);
        }
    }
}

#[test]
fn forgetting_discounts_old_rows_and_survives_a_feature_that_stops() {
    let (batch, case) =
        (concept(Regression, 400, 4, 1.0), Case::new("rls forgetting=0.95 none no-intercept", Regression));
    let rows: Vec<_> =
        batch.rows().iter().zip((0..400).rev()).map(|(row, age)| (row, 0.95f64.powi(age), row.target)).collect();
    assert_close(&case.trained(batch.rows()).weights()[0], &ridge_solution(0.95f64.powi(400), &rows), 1e-9);

    let long = concept(Regression, 30_000, 4, 1.0);
    let mut paused = Batch::default();
    for (at, row) in long.rows().iter().enumerate() {
        // Feature 5 copies feature 1 throughout, and feature 6 is there only at the two ends.
        let extra = [row.values[0], if (100..29_000).contains(&at) { 0.0 } else { row.values[1].abs() }];
        (1..).zip(row.values.iter().chain(&extra)).for_each(|(index, &value)| paused.push(index, value));
        paused.end_row(row.target, 1.0);
    }
    let scores = case.start().learn(paused.rows());
    assert!(case.error(&scores[28_000..], paused.rows().slice(28_000..30_000)) < 0.1);
}

#[test]
fn a_row_weight_multiplies_the_constant() {
    let plain = concept(Binary, 100, 5, 0.8);
    let heavy = Batch { weights: vec![4.0; plain.len()], ..plain.clone() };
    let scaled = ["ogd", "pa1", "pa2", "alma", "nherd", "scw1", "scw2"].map(|name| (name, "C=0.0625", "C=0.25"));
    let ignored = ["pa", "romma", "aromma", "sop", "narow", "iellip", "cw"].map(|name| (name, "", ""));
    for (name, light, strong) in scaled.into_iter().chain(ignored).chain([("arow", "r=4", "r=1")]) {
        let weights =
            |options, batch: &Batch| Case::new(&format!("{name} {options}"), Binary).trained(batch.rows()).weights();
        assert_eq!(weights(light, &heavy), weights(strong, &plain), "{name}");
    }
    let perceptron = |batch: &Batch| Case::new("perceptron", Binary).trained(batch.rows()).weights()[0][0];
    assert_eq!(perceptron(&heavy), 4.0 * perceptron(&plain));
}

#[test]
fn a_full_covariance_keeps_learning_beside_a_feature_that_cancels_its_variance() {
    for size in [1e6, 1e9, 1e12] {
        let batch =
            mapped(concept(Binary, 3000, 5, 1.0).rows(), |_, index, x| (index, if index == 1 { size * x } else { x }));
        let case = Case::new("arow", Binary);
        let error = case.error(&case.start().learn(batch.rows()), batch.rows());
        assert!(error < 0.08, "the error is {error} at {size}");
    }
}
