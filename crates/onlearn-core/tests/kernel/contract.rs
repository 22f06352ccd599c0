//! What every kernel learner promises, whatever its mathematics.

use super::*;
use onlearn_core::ErrorKind;

/// Rows with gaps, features that come late, weights, and some rows without a label.
fn ragged(task: Task) -> Batch {
    let (dense, mut rng, mut batch) = (stream(task, 330, 4, 1), Rng::new(1, 1), Batch::default());
    for (at, row) in dense.rows().iter().enumerate() {
        row.entries().filter(|&(index, _)| index < 3 || at % 3 > 0).for_each(|(index, x)| batch.push(index as u32, x));
        if at > 100 && at % 7 == 0 {
            batch.push(70_000 + at as u32 / 40, rng.uniform());
        }
        batch.end_row(if at % 11 == 5 { f64::NAN } else { row.target }, [1.0, 0.5, 2.0][rng.below(3)]);
    }
    batch
}

fn cases() -> impl Iterator<Item = (Task, String)> {
    let embedded = ["pa1 width=1 fourier budget=20", "pa1 width=1 nystrom budget=20"];
    Task::ALL
        .iter()
        .flat_map(move |&task| small(task).chain(embedded).map(move |line| (task, format!("{line} intercept"))))
}

#[test]
fn the_small_settings_cover_the_family() {
    for algorithm in family() {
        assert!(SMALL.iter().any(|line| line.split(' ').next() == Some(algorithm.name())), "{algorithm:?}");
    }
}

#[test]
fn a_row_at_a_time_equals_blocks_and_prediction_equals_the_score_before_the_label() {
    for (task, line) in cases() {
        let (batch, mut learner) = (ragged(task), build(&line, task));
        let (mut predicted, mut scores) = (Vec::new(), Vec::new());
        for row in batch.rows().chunks(1) {
            predicted.extend(predict(&*learner, row, task));
            scores.extend(learn(&mut *learner, row, task));
        }
        assert_near(&predicted, &scores, 1e-7, &format!("{line} predicting in {task}"));
        assert_near(&scores, &run(&line, batch.rows(), task), 1e-7, &format!("{line} in {task}"));
    }
}

#[test]
fn a_saved_learner_carries_on_as_it_would_have() {
    for (task, line) in cases() {
        let batch = ragged(task);
        for split in [0, 13, 200] {
            let (first, rest) = (batch.rows().slice(0..split), batch.rows().slice(split..batch.len()));
            let mut learner = trained(&line, first, task);
            let mut copy = loaded(&line, task, &saved(&*learner)).unwrap();
            assert_eq!(copy.status(), learner.status(), "{line}");
            assert_near(&learn(&mut *copy, rest, task), &learn(&mut *learner, rest, task), 1e-9, &line);
        }
    }
}

#[test]
fn rows_of_no_weight_change_nothing() {
    for (task, line) in cases() {
        let (batch, mut labelled) = (ragged(task), Batch::default());
        (0..batch.len()).filter(|&at| batch.weights[at] > 0.0).for_each(|at| labelled.push_row(batch.rows(), at));
        let scores = |batch: &Batch| predict(&*trained(&line, batch.rows(), task), labelled.rows(), task);
        assert_near(&scores(&batch), &scores(&labelled), if line.starts_with("batch") { 1e-12 } else { 1e-7 }, &line);
    }
}

#[test]
fn a_third_class_keeps_what_two_had_learned() {
    let (two, three) = (stream(Task::Binary, 150, 3, 2), stream(Task::Multiclass, 600, 3, 3));
    for line in small(Task::Binary).map(|line| format!("{line} intercept")) {
        let mut learner = trained(&line, two.rows(), Task::Binary);
        let before = predict(&*learner, two.rows(), Task::Binary);
        learner.add_class().unwrap();
        let mut copy = loaded(&line, Task::Multiclass, &saved(&*learner)).unwrap();
        let after = predict(&*copy, two.rows(), Task::Multiclass);
        let class = |class: usize, sign: f64| after.chunks(3).map(|scores| sign * scores[class]).collect::<Vec<_>>();
        assert_near(&class(0, -1.0), &before, 1e-9, &line);
        assert_near(&class(1, 1.0), &before, 1e-9, &line);
        let scores = learn(&mut *learner, three.rows(), Task::Multiclass);
        assert_near(&learn(&mut *copy, three.rows(), Task::Multiclass), &scores, 1e-7, &line);
    }
}

#[test]
fn krls_learns_a_late_class_as_if_it_had_known_of_it() {
    let (two, three, line) =
        (stream(Task::Binary, 200, 3, 2), stream(Task::Multiclass, 50, 3, 3), "krls width=1 intercept");
    let (mut late, mut early) = (trained(line, two.rows(), Task::Binary), trained(line, two.rows(), Task::Multiclass));
    late.add_class().unwrap();
    let expected = learn(&mut *early, three.rows(), Task::Multiclass);
    assert_near(&learn(&mut *late, three.rows(), Task::Multiclass), &expected, 1e-10, line);
}

#[test]
fn damaged_state_is_refused_or_harmless() {
    let (batch, mut rng, task) = (stream(Task::Multiclass, 30, 2, 4), Rng::new(4, 1), Task::Multiclass);
    for (_, line) in cases().filter(|(of, _)| *of == task) {
        let bytes = saved(&*trained(&line, batch.rows(), task));
        assert!(loaded(&line, task, &bytes[..bytes.len() - 1]).is_err(), "{line}");
        for _ in 0..200 {
            let mut bytes = bytes.clone();
            let at = (rng.uniform().powi(2) * bytes.len() as f64) as usize;
            bytes[at] = [0, 1, 0x7f, 0xff, rng.below(256) as u8][rng.below(5)];
            let Ok(mut learner) = loaded(&line, task, &bytes) else { continue };
            let mut scores = predict(&*learner, batch.rows(), task);
            assert!(scores.iter().all(|score| score.is_finite()), "{line}");
            if learner.learn(batch.rows(), &mut scores).is_ok() {
                assert!(scores.iter().all(|score| score.is_finite()), "{line}");
            }
        }
    }
}

#[test]
fn a_learner_without_a_budget_stops_at_its_limit_and_names_those_with_one() {
    let (batch, task) = (stream(Task::Regression, 300, 40, 5), Task::Regression);
    for name in ["ons", "kons width=1", "sketched-kons width=1", "pros-n-kons width=1 gamma=1", "con-kons width=1"] {
        for (line, memory) in [(format!("{name} limit=20"), MemoryLimit::NONE), (name.to_owned(), MemoryLimit(100_000))]
        {
            let mut learner = try_build(&line, task, memory).unwrap();
            let error = learner.learn(batch.rows(), &mut [0.0; 300]).unwrap_err();
            assert!(error.kind() == ErrorKind::Limit && error.cause().contains("b-kons or krls"), "{line}: {error}");
            assert!(learner.status().memory as u64 <= memory.0, "{line}");
            loaded(&line, task, &saved(&*learner)).unwrap();
        }
    }
}

#[test]
fn a_budget_too_large_for_memory_is_refused() {
    let (batch, task) = (stream(Task::Regression, 600, 40, 6), Task::Regression);
    for name in ["krls", "b-kons", "nogd", "fogd", "dual-sgd", "batch", "pa1 nystrom", "pa1 fourier"] {
        let outcome =
            try_build(&format!("{name} width=1 budget=100000"), task, MemoryLimit(1 << 20)).and_then(|mut learner| {
                learner.learn(batch.rows(), &mut [0.0; 600])?;
                learner.fit()
            });
        assert!(outcome.is_err_and(|error| error.kind() == ErrorKind::Limit), "{name}");
    }
}

#[test]
fn a_loss_for_classes_is_refused_in_regression() {
    let error = try_build("kons loss=logistic", Task::Regression, MemoryLimit::NONE).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Usage);
}

#[test]
fn the_newton_learners_on_features_show_the_weights_that_they_score_with() {
    let batch = ragged(Task::Multiclass);
    for line in ["ons intercept", "sketched-ons intercept sketch=2"] {
        let learner = trained(line, batch.rows(), Task::Multiclass);
        let model = learner.weights().unwrap();
        let score = |row: Row<'_>, class: usize| {
            model.intercepts[class] + row.entries().map(|(index, x)| model.get(class, index) * x).sum::<f64>()
        };
        let expected: Vec<f64> = batch.rows().iter().flat_map(|row| [0, 1, 2].map(|class| score(row, class))).collect();
        assert_near(&predict(&*learner, batch.rows(), Task::Multiclass), &expected, 1e-12, line);
    }
}
