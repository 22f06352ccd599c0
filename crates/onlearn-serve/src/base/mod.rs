//! Failures, limits and the log.

mod failure;
pub mod limits;
pub mod log;

pub use failure::{Failure, Result, contained};
pub use limits::Limits;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing under these locks is left half done by a panic, so one does not spoil them.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
