//! Streams and saved states that must not break any learner.

use crate::case::{Case, check_all};
use crate::streams::{concept, noise};
use onlearn_core::{Batch, Family, Task};
use onlearn_math::Rng;

fn assert_finite(case: &Case, stream: &str, batch: &Batch) {
    let (rows, case) = (batch.rows(), case.seeing(batch.rows()));
    let mut run = case.start();
    let mut numbers = run.learn(rows);
    numbers.extend(run.predict(rows.slice(0..20)));
    numbers.extend(
        run.learner
            .weights()
            .into_iter()
            .flat_map(|model| {
                [model.weights.iter().flat_map(|weights| weights.values().copied()).collect(), model.intercepts]
            })
            .flatten(),
    );
    assert!(numbers.iter().all(|number| number.is_finite()), "not finite on {stream}");
    case.load(&run.bytes()).unwrap_or_else(|error| panic!("after {stream}: {error}"));
}

fn any_size(rng: &mut Rng) -> f64 {
    10f64.powf(300.0 * rng.uniform() - 150.0)
}

#[test]
fn degenerate_streams_leave_every_learner_finite() {
    type Value = fn(&mut Rng, usize) -> f64;
    let streams: [(&str, Value); 8] = [
        ("huge values", |rng, _| 1e150 * rng.normal()),
        ("the largest values", |rng, _| 1.3e154f64.copysign(rng.normal())),
        ("tiny values", |rng, row| if row % 2 == 0 { 1e-155 } else { 1e-320 } * rng.normal()),
        ("values of every size", |rng, _| any_size(rng) * rng.normal()),
        ("a late jump in scale", |rng, row| if row < 270 { 1e-150 } else { 1e150 } * rng.normal()),
        ("one row repeated", |_, _| 0.7),
        ("empty rows", |_, _| 0.0),
        ("mostly empty rows", |rng, _| f64::from(u8::from(rng.below(20) == 0))),
    ];
    check_all(|case| {
        streams.iter().for_each(|&(name, value)| assert_finite(case, name, &noise(case.task(), 290, value)))
    });
}

#[test]
fn extreme_row_weights_and_targets_leave_every_learner_finite() {
    check_all(|case| {
        let (mut rng, mut batch) = (Rng::new(3, 0), noise(case.task(), 290, |rng, _| rng.normal()));
        batch.targets.fill(1.0);
        assert_finite(case, "a constant target", &batch);
        batch = noise(case.task(), 290, |rng, _| rng.normal());
        if case.task() == Task::Regression {
            batch.targets.iter_mut().for_each(|target| *target *= any_size(&mut rng));
            assert_finite(case, "targets of every size", &batch);
        }
        batch.weights.fill_with(|| any_size(&mut rng));
        assert_finite(case, "weights of every size", &batch);
    });
}

#[test]
fn long_noise_leaves_every_learner_finite() {
    check_all(|case| {
        let rows = if case.algorithm.family() == Family::Linear { 10_000 } else { 600 };
        assert_finite(case, "noise", &noise(case.task(), rows, |rng, _| rng.normal()));
    });
}

#[test]
fn damaged_state_is_refused_or_safe() {
    check_all(|case| {
        let batch = concept(case.task(), 270, 3, 0.8);
        let (case, probe, mut rng) = (case.seeing(batch.rows()), batch.rows().slice(0..3), Rng::new(4, 0));
        for rows in [5, 270] {
            let bytes = case.trained(batch.rows().slice(0..rows)).bytes();
            assert!(case.load(&bytes[..rng.below(bytes.len())]).is_err(), "a cut state was loaded");
            for trial in 0..24 {
                // Counts and sizes are mostly at the two ends.
                let near = rng.below(bytes.len().min(32));
                let at = [near, bytes.len() - 1 - near, rng.below(bytes.len())][trial % 3];
                let mut damaged = bytes.clone();
                damaged[at] = [0, 0x7f, 0xff, bytes[at] ^ 1][rng.below(4)];
                if let Ok(mut run) = case.load(&damaged) {
                    run.predict(probe);
                    // An error is as good as a result here; only a panic is not.
                    drop(run.learner.learn(probe, &mut vec![0.0; probe.len() * run.outputs]));
                    drop((run.learner.status(), run.learner.weights(), run.learner.add_class()));
                }
            }
        }
    });
}
