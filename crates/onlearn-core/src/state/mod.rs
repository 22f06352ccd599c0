//! The saved state of models and caches. `docs/internals/layouts.md` describes the formats.

mod decoder;
mod legacy;
mod stream;

pub use stream::{FORMAT, StateReader, StateWriter, require};
