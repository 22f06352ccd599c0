//! Learners, feature stages and the registry, with no I/O.
//!
//! This crate is internal and may change in any release. Depend on `onlearn`.

mod algorithm;
mod batch;
mod control;
mod error;
mod learner;
mod params;
mod registry;
mod setup;
mod task;

pub mod auto;
pub mod calibration;
pub mod features;
pub mod kernel;
pub mod limits;
pub mod linear;
pub mod merge;
pub mod state;
pub mod text;

pub use algorithm::{Algorithm, Family};
pub use batch::{Batch, Row, Rows, is_canonical};
pub use calibration::Calibrator;
pub use control::{Control, Event};
pub use error::{Error, ErrorKind, Result};
pub use learner::{Learner, Status, Weights};
pub use limits::MemoryLimit;
pub use params::{Param, Params, Value, Values};
pub use setup::{Embedding, Ranges, Recipe, Scale, Setup, Shape};
pub use state::{StateReader, StateWriter};
pub use task::Task;
