//! What a learner is: its interface, its entry in the registry, its setup and its loss.

pub mod algorithm;
pub mod alignment;
pub mod calibration;
pub mod learner;
pub mod loss;
pub mod setup;
