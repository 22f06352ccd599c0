use crate::linear::{Order, Round, Rule, Step};
use crate::{Param, Params};

const GRID: &[f64] = &[0.1, 0.3, 0.5, 0.7, 0.9];

pub struct Iellip {
    gamma: f64,
    log_b: f64,
    c: f64,
}

impl Rule for Iellip {
    const ORDER: Order = Order::Second;
    const PARAMS: &[Param] = &[
        Param::positive("gamma", 1.0, "The margin that a mistaken row is given"),
        Param::real("b", 0.3, 1e-30, 1.0, "Each row multiplies c by this").with_grid(GRID),
        Param::real("c", 0.1, 0.0, 0.999, "How much the first mistake reshapes the ellipsoid").with_grid(GRID),
    ];
    const SUMMARY: &str = "Improved ellipsoid method: reshapes an ellipsoid of weights at each mistake";
    const PAPER: &str = "Yang, Jin and Ye, Online learning by ellipsoid method (ICML 2009)";

    fn new(params: &Params) -> Self {
        Self { gamma: params.number("gamma"), log_b: libm::log(params.number("b")), c: params.number("c") }
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        round.is_mistake().then(|| {
            let (qv, c) = (round.variance(), self.c * libm::exp((round.number() - 1) as f64 * self.log_b));
            let kappa = c * round.sharers() / (qv * (1.0 - c));
            Step::new((self.gamma - round.margin()) / qv).with_precision(kappa).with_covariance_times(1.0 / (1.0 - c))
        })
    }
}
