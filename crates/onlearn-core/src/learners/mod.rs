//! The learners. `auto` is built from the others.

pub mod auto;
pub mod boost;
pub mod gradient;
pub mod kernel;
pub mod linear;
