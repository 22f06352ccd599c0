use crate::linear::{Order, Round, Rule, Step};
use crate::{Param, Params};

pub struct Nherd {
    c: f64,
}

impl Rule for Nherd {
    const ORDER: Order = Order::Second;
    const PARAMS: &[Param] = &[super::tuned("C", "Aggressiveness: the larger, the more one row counts")];
    const SUMMARY: &str = "Normal herding: moves a Gaussian cloud of weights by one linear map";
    const PAPER: &str = "Crammer and Lee, Learning via Gaussian herding (NIPS 2010)";

    fn new(params: &Params) -> Self {
        Self { c: params.number("C") }
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        (round.loss() > 0.0).then(|| {
            let (c, qv) = (round.row_weight() * self.c, round.variance());
            Step::new(round.loss() / (qv + 1.0 / c)).with_precision(c * c * qv / round.sharers() + 2.0 * c)
        })
    }
}
