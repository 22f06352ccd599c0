use super::*;
use onlearn::{Algorithm, Error, ErrorKind, Example, Param, Params, Settings, Task, Value, tune};

fn value(comparison: &Comparison, at: usize, name: &str) -> Value {
    comparison.results()[at].params().find(|&(other, _)| other == name).unwrap().1.clone()
}

/// Right at one setting only, so that no search along one parameter at a time is led to it. It fails where `a` is 1.
fn needle(side: &'static [f64]) -> Algorithm {
    let start = |params: &Params| {
        let (a, b) = (params.number("a"), params.number("b"));
        let sign = if (a, b) == (3.0, 2.0) { 1.0 } else { -1.0 };
        let update = move |example: &mut Example<'_>| {
            example.set_prediction(sign * example.label());
            Ok(false)
        };
        if a == 1.0 { Err(Error::new(ErrorKind::Limit, "too small")) } else { Ok(update) }
    };
    let params = ["a", "b"].map(|name| Param::positive(name, 4.0, "").with_grid(side));
    Algorithm::from_update("needle", &[Task::Binary], start).with_params(&params)
}

#[test]
fn the_whole_grid_is_searched_and_a_setting_that_fails_is_passed_over() {
    let comparison = run(&bundled("phishing.csv"), &Experiment::default().algorithm(needle(&[1.0, 2.0, 3.0, 4.0])));
    assert_eq!(mean(&comparison, 0, Measure::MistakeRate), 0.0);
    assert_eq!(comparison.results()[0].tuning().unwrap().to_string(), "a=3 b=2 (16 settings on 1,250 rows)");
}

#[test]
fn a_slow_grid_is_halved_and_the_output_says_so() {
    // A 400 × 400 covariance counts as costly, though these sparse rows seldom move it.
    let row = |row: usize| format!("{} 1:{} 400:1\n", row % 2, row % 7);
    let data = from_text("long.libsvm", &(0..10_000).map(row).collect::<String>());
    let comparison = run(&data, &named("scw1").param("covariance", "full").runs(1));
    let rounds: Vec<(usize, usize)> = comparison.results()[0].tuning().unwrap().rounds().collect();
    assert_eq!(rounds, [(81, 1000), (27, 1111), (9, 3333), (3, 10_000)]);
    assert!(comparison.to_string().contains("successive halving: 81 settings on 1,000 rows, then 27"), "{comparison}");
}

#[test]
fn a_fixed_parameter_is_not_tuned_and_one_learners_value_wins() {
    let comparison = run(&bundled("phishing.csv"), &named("pa1,SCW,pa2").param("C", 3).param("PA-II.C", 5));
    assert_eq!([0, 1, 2].map(|at| value(&comparison, at, "C")), [3, 3, 5].map(Value::from));
    let tuned =
        |at: usize| comparison.results()[at].tuning().map(|tuning| tuning.chosen().map(|(name, _)| name).collect());
    assert_eq!([tuned(0), tuned(1)], [None, Some(vec!["eta"])]);
    let multiclass = run(&bundled("digits.libsvm"), &named("pa1").param("pa1.C", 5).runs(1));
    assert_eq!(value(&multiclass, 0, "C"), 5.into());
}

#[test]
fn tune_chooses_what_compare_does() {
    let data = bundled("breast_cancer.csv");
    let (settings, tuning) = tune(&data, &Settings::named("scw2").unwrap().seed(3), &Runtime::default()).unwrap();
    assert_eq!(run(&data, &named("scw2").seed(3)).results()[0].tuning(), Some(&tuning));
    assert!(settings.params().eq(tuning.chosen()) && tuning.chosen().count() == 2);
}

#[test]
fn with_balance_a_rare_class_counts_as_much_as_a_common_one() {
    let data = from_text(
        "skewed.libsvm",
        &(0..200).map(|row| format!("{} 1:{}\n", u8::from(row % 10 == 0), row % 5 + 1)).collect::<String>(),
    );
    // The low bound misses all 20 positives. The high one catches them, for 60 false alarms.
    let start = |params: &Params| {
        let bound = params.number("bound");
        Ok(move |example: &mut Example<'_>| {
            example.set_prediction(bound - example.values()[0]);
            Ok(false)
        })
    };
    let rule = Algorithm::from_update("threshold", &[Task::Binary], start);
    let settings = Settings::from(rule.with_params(&[Param::positive("bound", 1.0, "").with_grid(&[0.5, 2.5])]));
    let chosen = |settings: Settings| tune(&data, &settings, &Runtime::default()).unwrap().1.to_string();
    assert!(chosen(settings.clone()).starts_with("bound=0.5"));
    assert!(chosen(settings.balance(true)).starts_with("bound=2.5"));
}
