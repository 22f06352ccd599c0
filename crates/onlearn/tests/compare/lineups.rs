//! One algorithm under several settings, and peers from other libraries.

use super::*;
use onlearn::{ErrorKind, Guess, Ranking, Scale, Settings, Value};

fn param(comparison: &Comparison, at: usize, name: &str) -> Value {
    comparison.results()[at].params().find(|(found, _)| *found == name).unwrap().1.clone()
}

#[test]
fn a_learner_with_options_of_its_own_equals_one_that_is_given_them_alone() {
    let data = bundled("breast_cancer.csv");
    let together = run(&data, &named("scw1:C=0.1,scw1:C=10:scale=standard,scw1,scw1").param("scw1.C", 2));
    assert_eq!(names(&together), ["scw1:C=0.1", "scw1:C=10:scale=standard", "scw1"]);
    let alone = [
        named("scw1").param("C", 0.1),
        named("scw1").param("C", 10).scale(Scale::Standard),
        named("scw1").param("C", 2),
    ];
    for (at, experiment) in alone.iter().enumerate() {
        let alone = run(&data, experiment);
        assert_eq!(together.results()[at].get(Measure::MistakeRate), alone.results()[0].get(Measure::MistakeRate));
        assert_eq!(param(&together, at, "eta"), param(&alone, 0, "eta"));
    }
}

#[test]
fn a_configured_learner_may_be_left_untuned_and_keeps_its_name_in_every_task() {
    let settings = Settings::named("pa1").unwrap();
    let experiment = named("pa1:C=0.01").configured("plain", settings, false);
    let comparisons = ["phishing.csv", "digits.libsvm"].map(|file| run(&bundled(file), &experiment));
    assert_eq!((param(&comparisons[0], 1, "C"), comparisons[0].results()[1].tuning()), (1.into(), None));
    assert_eq!(Ranking::new(comparisons.into()).ranks().len(), 2);
}

#[test]
fn one_learners_own_scale_leaves_the_errors_in_one_unit() {
    let comparison = run(&bundled("diabetes.csv"), &named("rls,pa1:scale=minmax"));
    assert_eq!(comparison.error_measure(), Measure::Mse);
    assert_eq!(comparison.best().unwrap().algorithm(), "rls");
}

#[test]
fn wrong_options_are_refused_by_name() {
    let data = bundled("phishing.csv");
    for (names, cause) in [
        ("pa1:C", "NAME=VALUE"),
        ("scw1:C=1,eta=0.8", "colons"),
        ("pa1:r=1,arow", "parameter 'r'"),
        ("pa1:C=-1", "pa1:C=-1"),
        ("pa1:C=1,pa1:C=1", "two learners"),
        ("pa1:balance=true", "--balance"),
    ] {
        let compared = Experiment::default().named(names).and_then(|all| compare(&data, &all, &Runtime::default()));
        let error = compared.unwrap_err();
        assert!(error.kind() == ErrorKind::Usage && error.to_string().contains(cause), "{names}: {error}");
    }
}

fn constant(name: &str, guess: Guess, all: Experiment) -> Experiment {
    all.peer(name, move || {
        let guess = guess.clone();
        Ok(move |rows: &[usize]| Ok(vec![guess.clone(); rows.len()]))
    })
}

#[test]
fn a_peer_is_scored_from_its_answers_and_keeps_its_place() {
    let data = from_text("a.csv", "x,label\n1,a\n2,b\n3,\n4,b\n5,b\n");
    let sure = constant("sure", Guess::Value(0.0), Experiment::default().in_order(true)).named("pa").unwrap();
    let comparison = run(&data, &constant("unsure", Guess::Probabilities(vec![0.2, 0.8]), sure));
    assert_eq!(names(&comparison), ["sure", "pa", "unsure"]);
    assert_eq!([0, 2].map(|at| mean(&comparison, at, Measure::MistakeRate)), [0.75, 0.25]);
    assert_eq!(comparison.results()[0].get(Measure::LogLoss), None);
    // The first row of each class costs what an even guess would.
    assert!((mean(&comparison, 2, Measure::LogLoss) + (0.5f64.ln() + 0.8f64.ln()) / 2.0).abs() < 1e-12);

    let wrong = constant("wrong", Guess::Probabilities(vec![f64::NAN, 1.0]), named("pa"));
    assert!(compare(&data, &wrong, &Runtime::default()).unwrap_err().to_string().contains("'wrong' must give"));
}

#[test]
fn a_peer_that_diverges_is_left_out() {
    let comparison = run(&bundled("diabetes.csv"), &constant("wild", Guess::Value(1e200), named("rls")));
    assert_eq!((names(&comparison), &*comparison.failures()[0].algorithm), (vec!["rls"], "wild"));
}
