//! Saving, resuming and merging.

use crate::{BOTH, Run, dense, documents, plane, ring};
use onlearn_core::{Alignment, Batch, Shard};

#[test]
fn a_run_resumes_bit_for_bit_through_fits_and_drift() {
    let mut data = dense(1100, 1, plane);
    data.append(dense(400, 2, ring).rows());
    for (name, classes) in [("auto", 2), ("auto", 0), ("auto-linear", 3)] {
        let (whole, mut run, mut scores) =
            (Run::new(name, classes).learn(data.rows()), Run::new(name, classes), vec![]);
        for rows in data.rows().chunks(127) {
            scores.extend(run.learn(rows));
            run = Run::loaded(name, classes, &run.saved());
        }
        assert!(scores == whole && run.says("drift"), "{name}, {classes} classes");
    }
}

/// The test loss of a portfolio of `ours`, before and after it takes in one of `theirs`.
fn merged(name: &str, classes: usize, [ours, theirs, test]: [&Batch; 3], alignment: &Alignment) -> (f64, f64) {
    let (mut run, mut other) = (Run::new(name, classes), Run::new(name, classes));
    run.learn(ours.rows());
    other.learn(theirs.rows());
    let before = run.test(test.rows());
    run.learner.merge(Shard { learner: &*other.learner, base: None, alignment }).unwrap();
    (before, run.test(test.rows()))
}

#[test]
fn merging_text_models_follows_the_classes_and_gains_from_both() {
    let (ours, mut theirs, test) = (documents(300, 3, 8), documents(1500, 4, 8), documents(500, 5, 8));
    theirs.targets.iter_mut().for_each(|class| *class = 7.0 - *class);
    let alignment = Alignment { classes: (0..8).rev().collect(), ..Alignment::default() };
    for name in BOTH {
        let (before, after) = merged(name, 8, [&ours, &theirs, &test], &alignment);
        assert!(after < 0.5 * before, "{name}: {before} became {after}");
    }
}

#[test]
fn merging_dense_models_takes_in_what_only_the_other_saw() {
    // Only their rows vary in the last feature.
    let target = |x: [f64; 4], _: &mut _| x[0] + 2.0 * x[3];
    let mut ours = dense(1500, 6, |x, _| x[0]);
    ours.values.iter_mut().skip(3).step_by(4).for_each(|value| *value *= 0.1);
    ours.targets.iter_mut().zip(ours.values.chunks(4)).for_each(|(target, row)| *target -= 2.0 * row[3]);
    for (name, rows) in [("auto-linear", 500), ("auto-linear", 9000), ("auto", 9000)] {
        let test = dense(300, 8, target);
        let (before, after) = merged(name, 0, [&ours, &dense(rows, 7, target), &test], &Alignment::default());
        assert!(after < 0.1 * before, "{name}, {rows} rows: {before} became {after}");
    }
}

#[test]
fn a_shard_whose_members_left_and_came_back_merges_with_its_base() {
    let [mut base, mut ours, mut theirs] = [(); 3].map(|()| Run::new("auto-linear", 2));
    for run in [&mut base, &mut ours, &mut theirs] {
        run.learn(dense(1500, 9, plane).rows());
    }
    theirs.learn(dense(9000, 10, plane).rows());
    theirs.learn(dense(300, 11, ring).rows());
    assert!(theirs.says("drift"));
    let (base, alignment) = (Some(&*base.learner), &Alignment::default());
    ours.learner.merge(Shard { learner: &*theirs.learner, base, alignment }).unwrap();
    assert!(ours.test(dense(500, 12, plane).rows()) < 0.3);
}

#[test]
fn merged_trees_know_the_rows_of_both_sides() {
    let steps = |x: [f64; 4], _: &mut _| x[0].floor() + (2.0 * x[3]).floor();
    let mut ours = dense(1500, 13, |x, _| x[0].floor());
    ours.values.iter_mut().skip(3).step_by(4).for_each(|value| *value = 0.25);
    let (before, after) =
        merged("boost", 0, [&ours, &dense(3000, 14, steps), &dense(500, 15, steps)], &Alignment::default());
    assert!(after < 0.05 * before, "{before} became {after}");
}
