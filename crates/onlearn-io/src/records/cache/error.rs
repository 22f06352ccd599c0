//! What is said of a cache that cannot be read.

use onlearn_core::Error;

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::data(format!("the cache is damaged ({cause}); run `onlearn convert` again"))
}

pub(super) fn truncated() -> Error {
    Error::data("the cache is truncated; run `onlearn convert` again")
}
