use super::*;
use onlearn::{
    Algorithm, Control, EffectiveDimension, Error, ErrorKind, Example, Model, Ranking, Scale, Settings, Task,
};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

#[test]
fn without_names_every_linear_learner_of_the_task_runs() {
    let defaults =
        |file: &str| run(&bundled(file), &Experiment::default().runs(1).tune(false).param("covariance", "diagonal"));
    assert_eq!(defaults("phishing.csv").results().len(), 16);
    let multiclass = defaults("digits.libsvm");
    assert_eq!(names(&multiclass).iter().filter(|name| name.starts_with("m-")).count(), 18);
    let regression = run(&bundled("diabetes.csv"), &Experiment::default().runs(1).tune(false));
    assert_eq!(names(&regression), ["ogd", "pa", "pa1", "pa2", "rls"]);
}

#[test]
fn one_pass_in_order_equals_train() {
    for (file, algorithm, measure, field) in [
        ("phishing.csv", "scw1", Measure::MistakeRate, "mistake_rate"),
        ("phishing.csv", "scw1", Measure::Updates, "updates"),
        ("phishing.csv", "scw1", Measure::LogLoss, "log_loss"),
        ("digits.libsvm", "logistic", Measure::LogLoss, "log_loss"),
        ("phishing.csv", "m-arow", Measure::MistakeRate, "mistake_rate"),
        ("digits.libsvm", "pa1", Measure::MistakeRate, "mistake_rate"),
        ("diabetes.csv", "rls", Measure::ScaledMse, "scaled_mse"),
        ("diabetes.csv", "con-kons", Measure::Support, "support"),
        ("diabetes.csv", "batch", Measure::Mse, "mse"),
    ] {
        let experiment = Experiment::default().named(algorithm).unwrap().scale(Scale::MinMax).seed(5);
        let compared = mean(&run(&bundled(file), &experiment.tune(false).in_order(true)), 0, measure);
        let mut model = Model::new(Settings::named(algorithm).unwrap().scale(Scale::MinMax).seed(5)).unwrap();
        let trained = model.train(path(file)).unwrap().metric(field).unwrap();
        assert!((compared - trained).abs() <= 1e-9 * trained, "{algorithm} {field}: {compared} and {trained}");
    }
}

#[test]
fn results_depend_on_the_seed_and_not_on_threads_memory_or_company() {
    let (data, experiment) =
        (bundled("breast_cancer.csv"), named("pa1,arow,b-kons").param("budget", 20).param("width", 4));
    let with = |runtime: Runtime| timeless(&compare(&data, &experiment, &runtime).unwrap());
    let alone = with(Runtime::default().threads(1));
    assert_eq!(with(Runtime::default().threads(7)), alone);
    assert_eq!(with(Runtime::default().threads(7).max_memory(300_000)), alone);
    assert_ne!(timeless(&run(&data, &experiment.clone().seed(1)))["results"], alone["results"]);

    let kernel = run(&data, &named("b-kons").param("budget", 20).param("width", 4));
    let joined = run(&data, &named("pa1,arow")).join(Comparison::from_json(&kernel.to_json()).unwrap()).unwrap();
    assert_eq!(timeless(&joined), alone);
    assert_eq!(joined.join(run(&data, &named("pa").seed(1))).unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn the_parts_of_an_experiment_join_into_the_whole() {
    let (data, experiment) =
        (bundled("diabetes.csv"), named("kons,rls,pa1").param("limit", 9).regret(true).tune(false));
    let parts =
        experiment.learner_names(&data).unwrap().into_iter().map(|name| run(&data, &experiment.clone().only(&name)));
    let joined = parts.reduce(|joined, part| joined.join(part).unwrap()).unwrap();
    assert_eq!((timeless(&joined), joined.failures().len()), (timeless(&run(&data, &experiment)), 1));
}

#[test]
fn every_learner_sees_each_row_once_in_the_same_orders_on_the_calling_thread() {
    let data = from_text("rows.libsvm", &(1..=300).map(|row| format!("{} 1:{row}\n", row % 2)).collect::<String>());
    let caller = std::thread::current().id();
    let spy = |name: &'static str| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&seen);
        let algorithm = Algorithm::from_update(name, &[Task::Binary], move |_| {
            let log = Arc::clone(&log);
            Ok(move |example: &mut Example<'_>| {
                assert_eq!(std::thread::current().id(), caller);
                log.lock().unwrap().push(example.values()[0] as usize);
                Ok(false)
            })
        });
        (algorithm, seen)
    };
    let ((first, first_saw), (second, second_saw)) = (spy("first"), spy("second"));
    let experiment = Experiment::default().algorithm(first).algorithm(second).runs(2);
    compare(&data, &experiment, &Runtime::default().threads(1)).unwrap();
    let seen = first_saw.lock().unwrap().clone();
    assert_eq!(seen, *second_saw.lock().unwrap());
    let runs: Vec<&[usize]> = seen.rchunks(300).take(2).collect();
    assert!(runs[0] != runs[1] && runs.iter().all(|run| !run.is_sorted()));
    assert!(runs.iter().all(|run| (1..=300).all(|row| run.contains(&row))));
}

#[test]
fn a_learner_at_its_limit_costs_the_others_nothing() {
    let (data, experiment) = (bundled("breast_cancer.csv"), named("kons,pa1").param("limit", 50).tune(false));
    let comparison = run(&data, &experiment);
    assert_eq!(names(&comparison), ["pa1"]);
    let [failure] = comparison.failures() else { panic!("{comparison}") };
    assert!(failure.algorithm == "kons" && failure.reason.contains("krls"), "{failure:?}");
    assert!(comparison.to_string().contains("kons did not finish"));
    let error = compare(&data, &named("kons").param("limit", 50), &Runtime::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}

#[test]
fn the_stop_flag_or_a_learners_interruption_ends_the_work_early() {
    for by_flag in [true, false] {
        let (control, rows) = (Control::default(), Arc::new(AtomicUsize::new(0)));
        let (flag, count) = (control.stop_flag(), Arc::clone(&rows));
        let stopper = Algorithm::from_update("stopper", &[Task::Binary], move |_| {
            let (flag, count) = (Arc::clone(&flag), Arc::clone(&count));
            Ok(move |_: &mut Example<'_>| match count.fetch_add(1, Relaxed) {
                2000 if by_flag => Ok(flag.swap(true, Relaxed)),
                2000 => Err(Error::new(ErrorKind::Interrupted, "interrupted")),
                _ => Ok(false),
            })
        });
        let experiment = named("pa").algorithm(stopper).runs(20);
        let error = compare(&bundled("phishing.csv"), &experiment, &Runtime::default().threads(1).control(control));
        assert_eq!(error.unwrap_err().kind(), ErrorKind::Interrupted);
        assert!(rows.load(Relaxed) < 2500);
    }
}

#[test]
fn wrong_options_are_refused_by_name() {
    let data = bundled("phishing.csv");
    let impostor = Algorithm::from_update("pa", &[Task::Binary], |_| Ok(|_: &mut Example<'_>| Ok(false)));
    for (experiment, message) in [
        (named("pa1,arow").param("c", 1), "unknown parameter 'c'; the choices are C,"),
        (named("pa1,arow").param("arow.C", 1), "unknown parameter 'C'"),
        (named("pa1,arow").param("pa2.C", 1), "unknown learner in this comparison 'pa2'"),
        (named("pa1,cw").param("eta", 7), "cw: eta must be"),
        (named("pa1").runs(0), "runs must be"),
        (named("krls").pairs(true), "linear learners"),
        (named("pa").algorithm(impostor), "two learners are named 'pa'"),
    ] {
        let error = compare(&data, &experiment, &Runtime::default()).unwrap_err();
        assert!(error.kind() == ErrorKind::Usage && error.to_string().contains(message), "{error}");
    }
}

#[test]
fn rows_without_a_label_are_not_counted() {
    let data = from_text("gaps.csv", "x,label\n1,b\n-1,a\n5,\n-2,a\n7,\n2,a\n");
    let comparison = run(&data, &named("perceptron").in_order(true));
    // The Perceptron is wrong on the second row, and then on the last.
    assert_eq!(mean(&comparison, 0, Measure::MistakeRate), 0.5);
}

#[test]
fn the_paired_test_keeps_twins_together_and_drops_a_clear_loser() {
    // With so high a cap, pa1 is pa.
    let comparison = run(&bundled("phishing.csv"), &named("pa,pa1,arow").param("C", 1e9).runs(10));
    let ties = |comparison: &Comparison| {
        comparison.results().iter().map(|result| result.is_tied_with_best()).collect::<Vec<_>>()
    };
    assert_eq!(comparison.best().unwrap().algorithm(), "arow");
    assert_eq!(ties(&comparison), [Some(false), Some(false), Some(true)]);
    assert_eq!(ties(&run(&bundled("phishing.csv"), &named("pa,pa1").param("C", 1e9))), [Some(true); 2]);
    assert_eq!(ties(&run(&bundled("phishing.csv"), &named("pa,arow").runs(1))), [None; 2]);
}

#[test]
fn regret_is_the_total_loss_above_that_of_batch() {
    let comparison = run(&bundled("diabetes.csv"), &named("rls").scale(Scale::MinMax).regret(true));
    let gap = mean(&comparison, 0, Measure::ScaledMse) - mean(&comparison, 1, Measure::ScaledMse);
    assert!(gap > 0.0 && (mean(&comparison, 0, Measure::Regret) - 442.0 * gap).abs() < 1e-9);
    assert_eq!(comparison.best().unwrap().algorithm(), "rls");

    let classifiers = run(&bundled("breast_cancer.csv"), &named("ons,fogd,arow").tune(false).runs(1).regret(true));
    let has_regret: Vec<bool> =
        classifiers.results().iter().map(|result| result.get(Measure::Regret).is_some()).collect();
    assert_eq!(has_regret, [true, false, false, false]);
}

#[test]
fn the_effective_dimension_of_far_apart_rows_is_known() {
    // The kernel matrix is the identity, so each row adds 1 / (1 + ridge).
    let data = from_text("far.libsvm", &(1..=30).map(|row| format!("{} 1:{row}00\n", row % 2)).collect::<String>());
    let settings = Settings::named("batch").unwrap().scale(Scale::None).param("width", 1).param("ridge", 0.5);
    let of = |settings: &Settings| EffectiveDimension::of(&data, settings, &Runtime::default()).unwrap();
    assert!((of(&settings).value - 20.0).abs() < 1e-9);
    assert_eq!(of(&settings).to_string(), "20.0 for width=1 and ridge=0.5");
    assert!(of(&settings.param("budget", 10)).is_lower_bound);
}

#[test]
fn ranks_span_tasks_and_a_failure_ranks_last() {
    let experiment = named("kons,perceptron,pa1").param("limit", 5).tune(false);
    let comparisons = ["digits.libsvm", "phishing.csv"].map(|file| run(&bundled(file), &experiment));
    let perceptron_leads =
        comparisons.each_ref().map(|comparison| comparison.best().unwrap().algorithm().contains("perceptron"));
    let ranking = Ranking::new(comparisons.to_vec());
    let ranks = |name: &str| ranking.ranks().iter().find(|rank| rank.algorithm == name).unwrap().ranks.clone();
    assert_eq!(ranks("perceptron"), perceptron_leads.map(|leads| if leads { 1.0 } else { 2.0 }));
    assert_eq!((ranks("kons"), ranking.ranks()[2].mean_rank), (vec![3.0, 3.0], 3.0));
}
