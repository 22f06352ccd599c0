use crate::linear::{Order, Round, Rule, Step};
use crate::{Param, Params};

pub struct Sop;

impl Rule for Sop {
    const ORDER: Order = Order::Second;
    const PARAMS: &[Param] = &[Param::positive("a", 1.0, "The ridge: the covariance starts at I/a")];
    const SUMMARY: &str = "Second-order Perceptron: whitens by the rows that it got wrong";
    const PAPER: &str =
        "Cesa-Bianchi, Conconi and Gentile, A second-order Perceptron algorithm (SIAM J. Computing 2005)";

    fn new(_: &Params) -> Self {
        Self
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        round.is_mistake().then(|| Step::to_sum().with_precision(1.0))
    }
}
