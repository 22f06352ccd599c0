use crate::Params;
use crate::linear::{Round, Rule, Step};

/// On noise the norm grows without bound. Past this the weights start again.
const LARGEST_SQUARED_NORM: f64 = 1e100;

pub struct Romma<const AGGRESSIVE: bool>;

impl<const AGGRESSIVE: bool> Rule for Romma<AGGRESSIVE> {
    const SUMMARY: &str = if AGGRESSIVE {
        "ROMMA that also updates on correct rows inside the margin"
    } else {
        "Relaxed maximum margin: the shortest weights that fit the mistaken row and a summary of the past"
    };
    const PAPER: &str = "Li and Long, The relaxed online maximum margin algorithm (Machine Learning 2002)";

    fn new(_: &Params) -> Self {
        Self
    }

    fn step(&self, round: &mut Round<'_>) -> Option<Step> {
        if !(if AGGRESSIVE { round.loss() > 0.0 } else { round.is_mistake() }) {
            return None;
        }
        let (m, n, norm) = (round.margin(), round.squared_norm(), round.squared_weight_norm());
        let restart = Step::new(1.0 / n).with_old_weights_times(0.0);
        let determinant = n * norm - m * m;
        if norm == 0.0 || norm > LARGEST_SQUARED_NORM {
            Some(restart)
        } else if determinant <= 1e-12 * n * norm {
            None
        } else if AGGRESSIVE && m >= n * norm {
            Some(restart)
        } else {
            Some(Step::new(norm * round.loss() / determinant).with_old_weights_times((n * norm - m) / determinant))
        }
    }
}
