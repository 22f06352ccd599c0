use crate::linear::{Round, Rule, Step};
use crate::{Param, Params, Task};

const HELP: &str = "The learning rate, which is divided by the square root of the row's number";

pub const REGRESSION: &[Param] = &[Param::positive("C", 0.25, HELP).with_grid(&[0.004, 0.016, 0.0625, 0.25, 1.0, 4.0])];

pub struct Ogd {
    c: f64,
}

impl Rule for Ogd {
    const PARAMS: &[Param] = &[super::tuned("C", HELP)];
    const SUMMARY: &str = "Online gradient descent on the hinge loss, or in regression the squared loss";
    const PAPER: &str =
        "Zinkevich, Online convex programming and generalized infinitesimal gradient ascent (ICML 2003)";

    fn new(params: &Params) -> Self {
        Self { c: params.number("C") }
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        (round.loss() > 0.0).then(|| {
            let rate = round.row_weight() * self.c / (round.number() as f64).sqrt();
            match round.task() {
                // A step that never passes the target cannot diverge.
                Task::Regression => Step::new(round.loss() * rate.min(1.0 / round.squared_norm())),
                _ => Step::new(rate),
            }
        })
    }
}
