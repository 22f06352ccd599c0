//! Panics of the libraries that parse HDF5 and Parquet, turned into errors.

use onlearn_core::text::printable;
use onlearn_core::{Error, Result};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`; a panic in it prints nothing and becomes `damaged(message)`. After an error, the caller must not
/// use what `work` was changing.
pub(crate) fn guarded<T>(damaged: fn(String) -> Error, work: impl FnOnce() -> Result<T>) -> Result<T> {
    static QUIET_HOOK: Once = Once::new();
    QUIET_HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                earlier(info);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    GUARDED.set(outer);
    outcome.unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(damaged(printable(message.unwrap_or("it cannot be decoded")).into_owned()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        let error = guarded::<()>(Error::data, || panic!("index {}\n", 3)).unwrap_err();
        assert_eq!(error.cause(), "index 3\\n");
        assert!(!GUARDED.get());
    }
}
