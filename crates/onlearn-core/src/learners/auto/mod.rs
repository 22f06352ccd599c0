//! `auto` and `auto-linear`: portfolios that need no tuning. `docs/internals/auto.md` describes the design.
//!
//! Members score each row, and a [`mixer`] whose weights follow their recent losses combines the scores. The
//! [`members`] that stream suit rows of any width. Where the columns are few enough, Newton members on linear and kernel
//! features are fitted to the early rows, again and again as those grow, and learn online in between and afterwards.

pub(super) mod basis;
mod bayes;
mod budget;
mod fitted;
mod members;
mod mixer;
pub(super) mod newton;
mod portfolio;
mod refit;
mod sampling;
pub(super) mod scaler;
pub(super) mod search;
pub(super) mod setting;
mod streaming;

use crate::contract::loss::REGRESSION_LOSS;
use crate::{Algorithm, Capabilities, Family, Loss, Params, Setup, Task};
use portfolio::Portfolio;

pub fn algorithms() -> Vec<Algorithm> {
    let portfolio = |name, kernels, ngrams| {
        let build = move |setup: &Setup| match Loss::of_regression(&setup.params)? {
            Loss::Squared => Ok(Box::new(Portfolio::new(setup, kernels)?) as _),
            // The other members and the mixer minimise squares, so the trees go alone.
            _ => {
                let trees = super::boost::algorithm();
                let params = Params::resolve(trees.name(), trees.params(), setup.params.values())?;
                trees.build_bare(&Setup { params, ..setup.clone() })
            }
        };
        Algorithm::new(
            name,
            Family::Auto,
            Capabilities { ngrams, keeps_best_pass: true, ..Capabilities::SELF_TUNING },
            Task::ALL,
            build,
        )
    };
    vec![
        portfolio("auto", true, 2)
            .with_params(&[REGRESSION_LOSS])
            .described("Races trees, kernels and linear learners, and mixes the leaders", ""),
        portfolio("auto-linear", false, 1)
            .described("The same with only the linear learners, for when speed matters most", ""),
    ]
}
