//! SIMD kernels, dense linear algebra and seeded randomness.
//!
//! This crate is internal and may change in any release. Depend on `onlearn`.

mod aligned;
mod random;
mod symmetric;
mod vector;

pub mod simd;

pub use random::Rng;
pub use symmetric::Symmetric;
pub use vector::{WIDEST, axpy, combine_rows, dot, sparse_dot};
