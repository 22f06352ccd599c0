use super::cw::{Confidence, eta};
use crate::linear::{Order, Round, Rule, Step};
use crate::{Param, Params};

const PAPER: &str = "Wang, Zhao and Hoi, Exact soft confidence-weighted learning (ICML 2012)";
const C: Param = super::tuned("C", "Aggressiveness: the larger, the nearer to CW");

pub struct Scw1 {
    confidence: Confidence,
    c: f64,
}

impl Rule for Scw1 {
    const ORDER: Order = Order::Second;
    const PARAMS: &[Param] = &[C, eta(0.75)];
    const SUMMARY: &str = "Soft confidence-weighted, with a cap on each step";
    const PAPER: &str = PAPER;

    fn new(params: &Params) -> Self {
        Self { confidence: Confidence::new(params), c: params.number("C") }
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        self.confidence.step(round, 0.0, round.row_weight() * self.c)
    }
}

pub struct Scw2(Scw1);

impl Rule for Scw2 {
    const ORDER: Order = Order::Second;
    const PARAMS: &[Param] = &[C, eta(0.9)];
    const SUMMARY: &str = "Soft confidence-weighted, with each step damped";
    const PAPER: &str = PAPER;

    fn new(params: &Params) -> Self {
        Self(Scw1::new(params))
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        self.0.confidence.step(round, 0.5 / (round.row_weight() * self.0.c), f64::INFINITY)
    }
}
