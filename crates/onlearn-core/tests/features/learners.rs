//! Real learners behind the stages.

use crate::table;
use onlearn_core::{
    Algorithm, Batch, Build, Learner, MemoryLimit, Recipe, Rows, Scale, Shape, StateReader, StateWriter, Task,
};
use onlearn_core::{Alignment, Shard};
use onlearn_math::Rng;

fn build(name: &str, task: Task, classes: usize) -> Box<dyn Learner> {
    let algorithm = Algorithm::named(name).unwrap().for_task(task).unwrap();
    let recipe = Recipe { scale: Some(Scale::Standard), intercept: Some(true), ..Recipe::default() };
    algorithm.build(&algorithm.setup(&recipe, Shape::new(task, classes, 4), MemoryLimit::NONE).unwrap()).unwrap()
}

fn learn(learner: &mut dyn Learner, rows: Rows<'_>) -> Vec<f64> {
    let mut scores = vec![0.0; rows.len()];
    learner.learn(rows, &mut scores).unwrap();
    scores
}

fn predict(learner: &dyn Learner, rows: Rows<'_>) -> Vec<f64> {
    let mut scores = vec![0.0; rows.len()];
    learner.predict(rows, &mut scores);
    scores
}

fn copy_into(from: &dyn Learner, to: &mut dyn Learner) {
    let mut state = StateWriter::default();
    from.save(&mut state);
    to.load(&mut StateReader::new(&state.into_bytes())).unwrap();
}

/// Features of very different scales, and a target near 1e6 whose variance is 3 and whose noise has variance 0.01.
fn linear_rows(count: usize, seed: u64) -> Batch {
    let mut rng = Rng::new(seed, 0);
    table((0..count).map(|_| {
        let [a, b, c, noise] = [(); 4].map(|()| rng.normal());
        ([1.0 + a, 1e9 + 1e3 * b, 1e-9 * c], 1e6 + a + b - c + 0.1 * noise)
    }))
}

fn squared_error(scores: &[f64], targets: &[f64]) -> f64 {
    scores.iter().zip(targets).map(|(score, target)| (score - target).powi(2)).sum::<f64>() / scores.len() as f64
}

#[test]
fn an_outlier_does_no_lasting_harm_wherever_it_comes() {
    for name in ["pa1", "rls", "auto-linear"] {
        let error = |outlier: Option<(usize, bool)>| {
            let mut data = linear_rows(2001, 1);
            match outlier {
                Some((row, true)) => data.targets[row] = 1e12,
                Some((row, false)) => data.values[3 * row] = 1e6,
                None => {}
            }
            let scores = learn(&mut *build(name, Task::Regression, 0), data.rows());
            squared_error(&scores[1001..], &data.targets[1001..])
        };
        let clean = error(None);
        assert!(clean < 0.05, "{name}: {clean}");
        for outlier in [0, 100, 1000].into_iter().flat_map(|row| [(row, false), (row, true)]) {
            let spoiled = error(Some(outlier));
            assert!(spoiled < clean + 0.03, "{name}, {outlier:?}: {spoiled} against {clean}");
        }
    }
}

#[test]
fn weights_are_in_the_units_of_the_input() {
    for name in ["pa1", "rls"] {
        let (mut learner, data) = (build(name, Task::Regression, 0), linear_rows(500, 2));
        learn(&mut *learner, data.rows());
        let model = learner.weights().unwrap();
        for (row, score) in data.rows().iter().zip(predict(&*learner, data.rows())) {
            let sum: f64 = row.entries().map(|(index, value)| model.get(0, index) * value).sum();
            assert!((model.intercepts[0] + sum - score).abs() < 1e-6, "{name}");
        }
    }
}

#[test]
fn a_run_may_be_split_and_saved_anywhere_in_the_warm_up() {
    let data = linear_rows(300, 3);
    for name in ["pa1", "rls"] {
        let whole = learn(&mut *build(name, Task::Regression, 0), data.rows());
        for split in [0, 1, 2, 100, 255, 256, 257] {
            let (mut first, mut second) = (build(name, Task::Regression, 0), build(name, Task::Regression, 0));
            let mut scores = learn(&mut *first, data.rows().slice(0..split));
            copy_into(&*first, &mut *second);
            scores.extend(learn(&mut *second, data.rows().slice(split..300)));
            assert_eq!(scores, whole, "{name} at {split}");
        }
    }
}

#[test]
fn a_file_shorter_than_the_warm_up_gives_the_real_learner() {
    let mut rng = Rng::new(4, 0);
    let rings = table((0..200).map(|_| [rng.normal(), rng.normal()]).map(|x| (x, f64::from(x[0].hypot(x[1]) > 1.2))));
    let mut learner = build("krls", Task::Binary, 2);
    learn(&mut *learner, rings.rows());
    let scores = predict(&*learner, rings.rows());
    assert!(
        scores.iter().zip(&rings.targets).filter(|&(&score, &class)| Task::Binary.decide(&[score]) != class).count()
            < 20
    );
    learner.add_class().unwrap();
    copy_into(&*learner, &mut *build("krls", Task::Multiclass, 3));
}

#[test]
fn shards_of_rls_with_scales_of_their_own_merge_into_the_single_run() {
    let (data, probe) = (linear_rows(1500, 5), linear_rows(20, 6));
    let trained = |rows| {
        let mut learner = build("rls", Task::Regression, 0);
        learn(&mut *learner, data.rows().slice(rows));
        learner
    };
    let mut merged = trained(0..600);
    for rows in [600..1400, 1400..1500] {
        merged.merge(Shard { learner: &*trained(rows), base: None, alignment: &Alignment::default() }).unwrap();
    }
    assert!(squared_error(&predict(&*merged, probe.rows()), &predict(&*trained(0..1500), probe.rows())) < 1e-16);
}

#[test]
fn large_targets_that_keep_coming_are_not_outliers() {
    let is_large = |row: usize| row > 300 && row.is_multiple_of(20);
    let data = table((0..5000).map(|row| ([f64::from(is_large(row))], 1e6 * f64::from(is_large(row)))));
    for name in ["rls", "auto-linear"] {
        let scores = learn(&mut *build(name, Task::Regression, 0), data.rows());
        assert!((scores[4980] / 1e6 - 1.0).abs() < 0.1, "{name}: {}", scores[4980]);
    }
}
