//! Learners that follow the gradient of the log loss or the squared loss, with a step size for each feature.

mod diagonal;
mod fm;
mod ftrl;
mod kalman;

use crate::contract::loss::REGRESSION_LOSS;
use crate::{Algorithm, Capabilities, Family, Learner, Param, Setup, Task};
use diagonal::Gradient;

const PRIOR: Param =
    Param::real("prior", 0.5, 1e-9, 1e9, "The variance of each weight at the start").with_grid(&[0.02, 0.1, 0.5, 2.5]);
const FTRL: &[Param] = &[
    REGRESSION_LOSS,
    Param::real("alpha", 0.1, 1e-9, 1e9, "The learning rate").with_grid(&[0.03, 0.1, 0.3, 1.0]),
    Param::real("beta", 1.0, 1e-9, 1e9, "Keeps a feature's first steps short"),
    Param::real("l1", 1.0, 0.0, 1e30, "The penalty on the weights' sizes, which makes weak ones exactly 0"),
    Param::real("l2", 1.0, 0.0, 1e9, "The penalty on the squared weights"),
];
const FM: &[Param] = &[
    REGRESSION_LOSS,
    PRIOR,
    Param::whole("rank", 8, 1, 256, "The length of each feature's vector"),
    Param::real("interaction", 0.2, 1e-9, 1e3, "The variance of all of a row's products together at the start")
        .with_grid(&[0.05, 0.2, 1.0]),
];

/// Logistic or least-squares regression by a diagonal Kalman filter.
pub fn adaptive(setup: &Setup, prior: f64) -> Box<dyn Learner> {
    Gradient::boxed(setup, prior, kalman::Kalman::default())
}

pub fn algorithms() -> Vec<Algorithm> {
    let entry = |name, tasks, params, build: fn(&Setup) -> Box<dyn Learner>| {
        Algorithm::new(name, Family::Gradient, Capabilities::GRADIENT, tasks, move |setup| Ok(build(setup)))
            .with_params(params)
    };
    let logistic = |setup: &Setup| adaptive(setup, setup.params.number("prior"));
    let fm = |setup: &Setup| Gradient::boxed(setup, setup.params.number("prior"), fm::Factors::new(setup));
    let ftrl = |setup: &Setup| {
        let rule = ftrl::Ftrl::new(&setup.params);
        Gradient::boxed(setup, rule.first_rate(), rule)
    };
    vec![
        entry("logistic", &[Task::Binary, Task::Multiclass], &[PRIOR], logistic)
            .described("Logistic regression with a variance for each weight, so that it needs no learning rate", ""),
        entry("ftrl", Task::ALL, FTRL, ftrl).described(
            "FTRL-Proximal: logistic or linear regression whose L1 penalty leaves most weights at 0",
            "McMahan and others, Ad click prediction: a view from the trenches (KDD 2013)",
        ),
        entry("fm", Task::ALL, FM, fm).described(
            "Factorisation machine: a vector for each feature, whose products are the weights of pairs",
            "Rendle, Factorization machines (ICDM 2010)",
        ),
    ]
}
