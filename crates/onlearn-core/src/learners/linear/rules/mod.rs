//! The rules, one paper a file. They write `m` for the margin, `n` for `‖z‖²` and `v` for the variance.

pub mod alma;
pub mod arow;
pub mod cw;
pub mod iellip;
pub mod narow;
pub mod nherd;
pub mod ogd;
pub mod pa;
pub mod perceptron;
pub mod romma;
pub mod scw;
pub mod sop;

use crate::Param;

const POWERS_OF_TWO: &[f64] = &[0.0625, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0];

/// A positive constant that is 1 by default, and is tuned from 2⁻⁴ to 2⁴.
const fn tuned(name: &'static str, help: &'static str) -> Param {
    Param::positive(name, 1.0, help).with_grid(POWERS_OF_TWO)
}
