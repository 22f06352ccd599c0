use crate::linear::{Order, Round, Rule, Step};
use crate::{Param, Params, Task};

/// An update leaves its row exactly on the boundary. If the row comes again, rounding must not decide that it is inside.
const NEARLY_ONE: f64 = 1.0 - 1e-12;

pub const MULTICLASS: &[Param] = &[eta(0.75)];

pub const fn eta(default: f64) -> Param {
    Param::real("eta", default, 0.501, 0.999_999, "The confidence wanted in each row's label")
        .with_grid(&[0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95])
}

/// The demand that a row be classified correctly with probability `eta`.
pub struct Confidence {
    phi: f64,
    /// On noise `Σ` shrinks toward 0 and the steps explode, so rounds with `v ≤ floor n` are skipped.
    floor: f64,
}

impl Confidence {
    pub fn new(params: &Params) -> Self {
        Self { phi: normal_quantile(params.number("eta")), floor: 1e-12 * params.number("a") }
    }

    fn has_collapsed(&self, round: &mut Round<'_>) -> bool {
        round.variance() <= round.sharers() * self.floor * round.squared_norm()
    }

    /// The step that meets the demand, softened by `slack` and held to `cap`.
    #[inline]
    pub fn step(&self, round: &mut Round<'_>, slack: f64, cap: f64) -> Option<Step> {
        let (phi, m, qv) = (self.phi, round.margin(), round.variance());
        if m >= 0.0 && m * m >= NEARLY_ONE * phi * phi * qv || self.has_collapsed(round) {
            return None;
        }
        let (v, rho) = (qv / round.sharers(), qv + slack);
        // Dividing through by rho keeps its cube, which overflows on large features, out of the root.
        let share = phi * phi * v / rho;
        let root = (m * m * share * share + 4.0 * phi * phi * qv * (1.0 + share)).sqrt();
        let alpha = ((root - m * (2.0 + share)) / (2.0 * rho * (1.0 + share))).clamp(0.0, cap);
        let g = alpha * v * phi;
        Some(Step::new(alpha).with_precision(alpha * phi * (g + (g * g + 4.0 * qv).sqrt()) / (2.0 * qv)))
    }

    /// Multiclass CW bounds the margin by the variance, not by its root.
    fn variance_step(&self, round: &mut Round<'_>) -> Option<Step> {
        let (phi, m, q, qv) = (self.phi, round.margin(), round.sharers(), round.variance());
        if m >= NEARLY_ONE * phi * qv || self.has_collapsed(round) {
            return None;
        }
        let b = q + 2.0 * phi * m;
        let alpha = ((b * b - 8.0 * phi * q * (m - phi * qv)).sqrt() - b) / (4.0 * phi * qv);
        Some(Step::new(alpha).with_precision(2.0 * alpha * phi))
    }
}

pub struct Cw(Confidence);

impl Rule for Cw {
    const ORDER: Order = Order::Second;
    const PARAMS: &[Param] = &[eta(0.7)];
    const SUMMARY: &str = "Confidence-weighted: the nearest Gaussian that gets the row right with probability eta";
    const PAPER: &str = "Crammer, Dredze and Pereira, Exact convex confidence-weighted learning (NIPS 2008); Crammer, \
                         Dredze and Kulesza, Multi-class confidence weighted algorithms (EMNLP 2009)";

    fn new(params: &Params) -> Self {
        Self(Confidence::new(params))
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        if round.task() == Task::Binary { self.0.step(round, 0.0, f64::INFINITY) } else { self.0.variance_step(round) }
    }
}

/// `Φ⁻¹(p)` for `p ≥ 1/2`, by bisection, which a learner pays for once.
fn normal_quantile(p: f64) -> f64 {
    let (mut low, mut high) = (0.0, 8.0);
    for _ in 0..64 {
        let middle = 0.5 * (low + high);
        *if 0.5 * libm::erfc(middle / std::f64::consts::SQRT_2) > 1.0 - p { &mut low } else { &mut high } = middle;
    }
    high
}

#[test]
fn the_quantile_matches_the_tables() {
    assert!((normal_quantile(0.975) - 1.959_963_984_540_054).abs() < 1e-14);
    assert!((normal_quantile(0.75) - 0.674_489_750_196_081_7).abs() < 1e-14);
}
