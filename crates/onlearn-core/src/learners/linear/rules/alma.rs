use crate::linear::{Round, Rule, Step};
use crate::{Param, Params};

pub struct Alma {
    threshold: f64,
    c: f64,
}

impl Rule for Alma {
    const PARAMS: &[Param] = &[
        Param::real("alpha", 0.9, 1e-6, 1.0, "Aims at 1 - alpha of the largest margin")
            .with_grid(&[0.5, 0.7, 0.9, 1.0]),
        Param::positive("C", std::f64::consts::SQRT_2, "The learning rate").with_grid(super::POWERS_OF_TWO),
    ];
    const SUMMARY: &str = "Approximates the largest margin, with normalised rows and weights in the unit ball";
    const PAPER: &str = "Gentile, A new approximate maximal margin classification algorithm (JMLR 2001)";

    fn new(params: &Params) -> Self {
        let alpha = params.number("alpha");
        Self { threshold: (1.0 - alpha) / alpha, c: params.number("C") }
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        let (m, n, j) = (round.margin(), round.squared_norm(), (round.updates() + 1) as f64);
        (m <= self.threshold * (n / j).sqrt()).then(|| {
            let alpha = round.row_weight() * self.c / (j * n).sqrt();
            let norm = round.squared_weight_norm() + alpha * (2.0 * m + alpha * n);
            let factor = 1.0 / norm.sqrt().max(1.0);
            Step::new(factor * alpha).with_old_weights_times(factor)
        })
    }
}
