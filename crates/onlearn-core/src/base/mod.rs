//! What everything else speaks in: errors, limits, tasks and parameters.

pub mod control;
pub mod error;
pub mod limits;
pub mod params;
pub mod task;
pub mod text;
