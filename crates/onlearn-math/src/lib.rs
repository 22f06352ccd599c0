//! SIMD kernels, dense linear algebra and seeded randomness.
//!
//! This crate is internal and may change in any release. Depend on `onlearn`.

mod aligned;
mod dense;
mod elementary;
mod matrix;
mod random;
mod symmetric;
mod tiled;
mod vector;

pub mod simd;

pub use dense::*;
pub use elementary::{cos_sin, decay, exp_f32, has_cancelled, scale, squared_distances};
pub use matrix::{Matrix, View, ViewMut};
pub use random::Rng;
pub use symmetric::Symmetric;
pub use tiled::{Part, add_tiles, multiply_symmetric, substitute};
pub use vector::{WIDEST, axpy, combine_rows, dot, is_ascending_and_usable, sparse_dot, sparse_quadratic};
