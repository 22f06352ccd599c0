//! SIMD kernels, dense linear algebra and seeded randomness.
//!
//! This crate is internal and may change in any release. Depend on `onlearn`.

mod random;

pub mod simd;

pub use random::Rng;
