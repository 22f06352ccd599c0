//! From a name to a running learner.

pub mod assemble;
mod catalogue;
