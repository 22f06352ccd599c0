//! Learners that are written outside the crate.

use crate::case::{Case, assert_close};
use crate::streams::concept;
use onlearn_core::Task::{Binary, Multiclass};
use onlearn_core::linear::{Example, Order, Round, Rule, Step};
use onlearn_core::{Algorithm, Error, ErrorKind, Param, Params, Result};

struct MyArow(f64);

impl Rule for MyArow {
    const ORDER: Order = Order::Second;
    const PARAMS: &[Param] = &[Param::positive("r", 1.0, "Regularisation").with_grid(&[1.0, 4.0])];

    fn new(params: &Params) -> Self {
        Self(params.number("r"))
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        (round.loss() > 0.0).then(|| Step::new(round.loss() / (round.variance() + self.0)).with_precision(1.0 / self.0))
    }
}

struct Broken;

impl Rule for Broken {
    fn new(_: &Params) -> Self {
        Self
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        let steps =
            [Step::new(f64::NAN), Step::new(1.0).with_precision(-1.0), Step::new(1.0).with_old_weights_times(f64::NAN)];
        Some(steps[round.number() as usize % 3])
    }
}

#[test]
fn an_outside_rule_equals_the_built_in_one_in_every_task_and_form() {
    for task in [Binary, Multiclass] {
        let batch = concept(task, 100, 5, 0.7);
        for options in ["r=4", "covariance=shared a=2", "covariance=diagonal"] {
            let outside = Case::of(&Algorithm::from_rule::<MyArow>("mine"), options, task).start().learn(batch.rows());
            assert_eq!(outside, Case::new(&format!("arow {options}"), task).start().learn(batch.rows()));
        }
    }
}

#[test]
fn unsound_steps_are_dropped_with_a_notice() {
    let run =
        Case::of(&Algorithm::from_rule::<Broken>("broken"), "", Binary).trained(concept(Binary, 9, 2, 1.0).rows());
    let status = run.learner.status();
    assert_eq!((run.weights(), status.updates, status.notices.len()), (vec![vec![]], Some(0), 1));
}

#[test]
fn a_callback_that_moves_the_weights_equals_the_perceptron() {
    let algorithm = Algorithm::from_update("mine", &[Multiclass], |params| {
        let rate = params.number("rate");
        Ok(move |example: &mut Example<'_>| {
            let (class, predicted) = (example.label() as usize, Multiclass.decide(example.scores()) as usize);
            let dimension = example.dimension();
            for (&index, value) in example.indices().iter().zip(example.values()).filter(|_| class != predicted) {
                example.weights_mut()[class * dimension + index as usize] += rate * value;
                example.weights_mut()[predicted * dimension + index as usize] -= rate * value;
            }
            Ok(class != predicted)
        })
    });
    let algorithm = algorithm.with_params(&[Param::positive("rate", 2.0, "The step")]);
    let batch = concept(Multiclass, 100, 9, 0.4);
    let (mut mine, mut built_in) =
        (Case::of(&algorithm, "rate=1", Multiclass).start(), Case::new("perceptron", Multiclass).start());
    assert_close(&mine.learn(batch.rows()), &built_in.learn(batch.rows()), 1e-12);
    assert_eq!(mine.learner.status().updates, built_in.learner.status().updates);
}

#[test]
fn a_callback_with_its_own_state_starts_afresh_in_each_run() {
    let algorithm = Algorithm::from_update("last-label", &[Binary], |_| {
        let mut last = -1.0;
        Ok(move |example: &mut Example<'_>| {
            example.set_prediction(std::mem::replace(&mut last, example.label()));
            Ok(true)
        })
    });
    let batch = concept(Binary, 20, 2, 1.0);
    let expected: Vec<f64> = [0.0].iter().chain(&batch.targets[..19]).map(|class| 2.0 * class - 1.0).collect();
    for _ in 0..2 {
        assert_eq!(Case::of(&algorithm, "", Binary).start().learn(batch.rows()), expected);
    }
}

#[test]
fn a_callback_that_fails_ends_the_run() {
    let error = |update: fn(&mut Example<'_>) -> Result<bool>| {
        let algorithm = Algorithm::from_update("mine", &[Multiclass], move |_| Ok(update));
        let mut run = Case::of(&algorithm, "", Multiclass).start();
        run.learner.learn(concept(Multiclass, 2, 2, 1.0).rows(), &mut [0.0; 6]).unwrap_err()
    };
    assert_eq!(error(|_| Err(Error::new(ErrorKind::Interrupted, "stop"))).kind(), ErrorKind::Interrupted);
    let wrong_class = error(|example| {
        example.set_prediction(3.0);
        Ok(false)
    });
    assert!(wrong_class.cause().contains("predicted 3"), "{wrong_class}");
    let spoiled = error(|example| {
        example.weights_mut().fill(f64::NAN);
        Ok(true)
    });
    assert!(spoiled.cause().contains("no finite score"), "{spoiled}");
}
