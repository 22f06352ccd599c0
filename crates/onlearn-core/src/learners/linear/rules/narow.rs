use crate::linear::{Order, Round, Rule, Step};
use crate::{Param, Params};

pub struct Narow {
    b: f64,
}

impl Rule for Narow {
    const ORDER: Order = Order::Second;
    const PARAMS: &[Param] = &[super::tuned("b", "The covariance shrinks only along rows whose variance is over 1/b")];
    const SUMMARY: &str = "Narrow AROW: keeps the covariance from shrinking without end";
    const PAPER: &str = "Orabona and Crammer, New adaptive algorithms for online classification (NIPS 2010)";

    fn new(params: &Params) -> Self {
        Self { b: params.number("b") }
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        (round.loss() > 0.0)
            .then(|| Step::to_sum().with_precision((self.b - round.sharers() / round.variance()).max(0.0)))
    }
}
