use crate::linear::{Order, Round, Rule, Step};
use crate::{Param, Params};

pub struct Arow {
    r: f64,
}

impl Rule for Arow {
    const ORDER: Order = Order::Second;
    const PARAMS: &[Param] = &[super::tuned("r", "Regularisation: the larger, the less one row counts")];
    const SUMMARY: &str = "Adaptive regularisation: confidence-weighted learning that stands label noise";
    const PAPER: &str = "Crammer, Kulesza and Dredze, Adaptive regularization of weight vectors (NIPS 2009)";

    fn new(params: &Params) -> Self {
        Self { r: params.number("r") }
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        (round.loss() > 0.0).then(|| {
            let r = self.r / round.row_weight();
            Step::new(round.loss() / (round.variance() + r)).with_precision(1.0 / r)
        })
    }
}
