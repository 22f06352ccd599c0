use crate::linear::{Round, Rule, Step};
use crate::{Param, Params};

const PAPER: &str =
    "Crammer, Dekel, Keshet, Shalev-Shwartz and Singer, Online passive-aggressive algorithms (JMLR 2006)";
const HELP: &str = "Aggressiveness: how far one row may move the weights";
const EPSILON: Param = Param::real("epsilon", 0.1, 0.0, 1e30, "The error that costs nothing, in scaled target units")
    .with_grid(&[0.01, 0.1, 0.5]);

pub const HARD_REGRESSION: &[Param] = &[EPSILON];
/// Nearly every row of a regression has a loss, so steps must be smaller than a classifier's.
pub const REGRESSION: &[Param] =
    &[Param::positive("C", 0.01, HELP).with_grid(&[0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]), EPSILON];

pub struct Pa;

impl Rule for Pa {
    const SUMMARY: &str = "Passive-aggressive: the smallest change that leaves no loss on the row";
    const PAPER: &str = PAPER;

    fn new(_: &Params) -> Self {
        Self
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        (round.loss() > 0.0).then(|| Step::new(round.loss() / round.squared_norm()))
    }
}

pub struct Pa1 {
    c: f64,
}

impl Rule for Pa1 {
    const PARAMS: &[Param] = &[super::tuned("C", HELP)];
    const SUMMARY: &str = "Passive-aggressive, with a cap on each step";
    const PAPER: &str = PAPER;

    fn new(params: &Params) -> Self {
        Self { c: params.number("C") }
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        (round.loss() > 0.0).then(|| Step::new((round.loss() / round.squared_norm()).min(round.row_weight() * self.c)))
    }
}

pub struct Pa2 {
    c: f64,
}

impl Rule for Pa2 {
    const PARAMS: &[Param] = Pa1::PARAMS;
    const SUMMARY: &str = "Passive-aggressive, with each step damped";
    const PAPER: &str = PAPER;

    fn new(params: &Params) -> Self {
        Self { c: params.number("C") }
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        let c = round.row_weight() * self.c;
        (round.loss() > 0.0).then(|| Step::new(round.loss() / (round.squared_norm() + 0.5 / c)))
    }
}
