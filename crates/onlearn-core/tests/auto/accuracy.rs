use crate::{BOTH, Run, dense, documents, plane, ring};
use onlearn_core::{Batch, Calibrator, MemoryLimit, Task};

#[test]
fn on_random_labels_it_does_no_better_than_chance() {
    for name in BOTH {
        for classes in [2, 5] {
            let rate = Run::new(name, classes).train(dense(2500, 1, |_, rng| rng.below(classes) as f64).rows());
            // Three standard deviations.
            assert!((rate - (1.0 - 1.0 / classes as f64)).abs() < 0.03, "{name}, {classes} classes: {rate}");
        }
        let error = Run::new(name, 0).train(dense(2500, 2, |_, rng| rng.normal()).rows());
        assert!((0.92..1.12).contains(&error), "{name}: {error}");
    }
}

#[test]
fn a_label_has_no_part_in_its_own_prediction() {
    // Rows 63 and 127 are followed by a fit.
    for last in [0, 63, 64, 127] {
        let [mut first, mut second] = [(); 2].map(|()| dense(last + 1, 3, ring));
        (first.targets[last], second.targets[last]) = (0.0, 1.0);
        for classes in [0, 2, 3] {
            assert_eq!(Run::new("auto", classes).learn(first.rows()), Run::new("auto", classes).learn(second.rows()));
        }
    }
}

#[test]
fn a_kernel_leads_on_a_curved_boundary_after_a_few_hundred_rows() {
    let mut run = Run::new("auto", 2);
    run.learn(dense(300, 4, ring).rows());
    assert!(run.test(dense(500, 5, ring).rows()) < 0.08);
    assert!(run.learner.status().leader.unwrap().contains("kernel"));
}

#[test]
fn it_fits_a_curve_far_from_zero_and_a_line_almost_exactly() {
    let loss = |name, target: fn([f64; 4]) -> f64| {
        let mut run = Run::new(name, 0);
        run.learn(dense(1500, 6, |x, _| target(x)).rows());
        run.test(dense(300, 7, |x, _| target(x)).rows())
    };
    assert!(loss("auto", |x| 1e6 + (2.0 * x[0]).sin() + x[1].abs()) < 0.02);
    BOTH.into_iter().for_each(|name| assert!(loss(name, |x| 3.0 * x[1] - x[2]) < 1e-4, "{name}"));
}

#[test]
fn scores_are_calibrated_log_odds() {
    let chance = |x: [f64; 4]| 1.0 / (1.0 + (-2.0 * x[0] + x[1] + 1.0).exp());
    let mut best = 0.0;
    let data = dense(3000, 8, |x, rng| {
        let class = rng.uniform() < chance(x);
        best -= if class { chance(x) } else { 1.0 - chance(x) }.ln();
        f64::from(class)
    });
    for name in BOTH {
        let (mut loss, mut out) = (0.0, [0.0; 2]);
        for (score, &class) in Run::new(name, 2).learn(data.rows()).into_iter().zip(&data.targets) {
            Calibrator::for_log_odds(Task::Binary, 2).probabilities(&[score], &mut out);
            loss -= out[class as usize].ln();
        }
        assert!((loss - best) / 3000.0 < 0.015, "{name}: {loss} against {best}");
    }
}

#[test]
fn text_takes_memory_by_its_words_and_no_kernel() {
    for name in BOTH {
        let mut run = Run::new(name, 4);
        run.learn(documents(1500, 9, 4).rows());
        assert!(run.test(documents(300, 10, 4).rows()) < 0.05, "{name}");
        let status = run.learner.status();
        // The indices reach 15 million, and each has a 4-byte number.
        assert!(status.support.is_none() && status.memory < 64 << 20);
    }
}

#[test]
fn a_small_memory_limit_gives_a_smaller_portfolio() {
    let (limit, data) = (1 << 20, dense(3000, 11, ring));
    let mut run = Run::within("auto", 2, MemoryLimit(limit));
    for rows in data.rows().chunks(100) {
        run.learn(rows);
        assert!(run.learner.status().memory as u64 <= limit);
    }
    assert!(run.test(dense(500, 12, ring).rows()) < 0.1);
    let refusal = Run::within("auto", 2, MemoryLimit(100)).learner.learn(data.rows(), &mut [0.0; 3000]).unwrap_err();
    assert!(refusal.to_string().contains("--max-memory"));
}

#[test]
fn ten_thousand_classes_are_learned() {
    let mut data = Batch::default();
    for row in 0..150 {
        data.push(row % 30, 1.0);
        data.end_row(f64::from(row % 30 * 333), 1.0);
    }
    let mut run = Run::new("auto", 10_000);
    run.learn(data.rows());
    assert_eq!(run.test(data.rows().slice(0..30)), 0.0);
}

#[test]
fn the_weights_of_auto_linear_give_its_scores() {
    for classes in [0, 2, 3] {
        let (mut run, data) = (Run::new("auto-linear", classes), dense(700, 13, plane));
        run.learn(data.rows());
        let (model, scores) = (run.learner.weights().unwrap(), run.predict(data.rows()));
        for (row, scores) in data.rows().iter().zip(scores.chunks(run.shape.outputs())) {
            for ((weights, intercept), score) in model.weights.iter().zip(&model.intercepts).zip(scores) {
                let sum: f64 =
                    row.entries().map(|(index, value)| weights.get(&(index as u32)).unwrap_or(&0.0) * value).sum();
                assert!((intercept + sum - score).abs() < 1e-8);
            }
        }
    }
}

#[test]
fn a_column_of_identifiers_does_not_cost_a_table_its_kernel() {
    let (plain, mut data) = (dense(3000, 14, ring), Batch::default());
    for (identifier, row) in (10..).zip(plain.rows().iter()) {
        row.entries().for_each(|(index, value)| data.push(index as u32, value));
        data.push(identifier, 1.0);
        data.end_row(row.target, 1.0);
    }
    assert!(Run::new("auto", 2).train(data.rows()) < 0.06);
}

#[test]
fn a_line_is_followed_along_a_trend_and_into_a_long_tail() {
    let (noise, mut data) = (dense(6000, 15, |_, rng| 0.1 * rng.normal()), Batch::default());
    for (time, row) in (1..).map(f64::from).zip(noise.rows().iter()) {
        let long_tailed = (1.5 * row.values[0]).exp();
        data.push(1, 1.6e9 + 60.0 * time);
        data.push(2, long_tailed);
        data.end_row(0.01 * time + long_tailed + row.target, 1.0);
    }
    let mut run = Run::new("auto-linear", 0);
    run.learn(data.rows().slice(0..1000));
    let error = run.train(data.rows().slice(1000..6000));
    assert!(error < 0.03, "{error}");
}

#[test]
fn pairs_find_what_two_categories_mean_together() {
    let (mut rng, mut data) = (onlearn_math::Rng::new(16, 0), Batch::default());
    let signs: Vec<usize> = (0..40 * 40).map(|_| rng.below(2)).collect();
    for _ in 0..9000 {
        let [first, second] = [(); 2].map(|()| rng.below(40));
        data.push(first as u32, 1.0);
        data.push(40 + second as u32, 1.0);
        data.end_row(signs[40 * first + second] as f64, 1.0);
    }
    let mut run = Run::new("auto", 2);
    run.learn(data.rows().slice(0..8000));
    let error = run.test(data.rows().slice(8000..9000));
    assert!(error < 0.05, "{error}");
}

#[test]
fn auto_linear_drops_members_that_add_nothing_and_still_recovers_from_a_drift() {
    let mut run = Run::new("auto-linear", 2);
    run.learn(documents(4000, 17, 2).rows());
    let saved = |run: &Run| {
        let mut state = onlearn_core::StateWriter::default();
        run.learner.save(&mut state);
        state.into_bytes().len()
    };
    let with_all = saved(&run);
    run.learn(documents(6000, 18, 2).rows());
    assert!(saved(&run) < with_all);
    let mut reversed = documents(4000, 19, 2);
    reversed.targets.iter_mut().for_each(|class| *class = 1.0 - *class);
    run.learn(reversed.rows().slice(0..3000));
    assert!(run.test(reversed.rows().slice(3000..4000)) < 0.05);
}
