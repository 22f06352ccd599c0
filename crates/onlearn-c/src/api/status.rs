//! Errors and panics as a status and a message.

use crate::boundary::terminated;
use onlearn::{ErrorKind, Result, Spelling};
use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a call came to. Later releases may add failures, so compare with ONLEARN_OK.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum onlearn_status {
    /// Success.
    ONLEARN_OK = 0,
    /// A null pointer, a buffer that is too small, or a wrong name, option or size.
    ONLEARN_ERROR_USAGE = 1,
    /// Rows, labels or weights that are malformed or not finite.
    ONLEARN_ERROR_DATA = 2,
    /// A size past a limit, such as that on memory.
    ONLEARN_ERROR_LIMIT = 3,
    /// A model file that is damaged, or from a newer format.
    ONLEARN_ERROR_MODEL = 4,
    /// A failure of the operating system, such as a missing file.
    ONLEARN_ERROR_IO = 5,
    /// A bug in onlearn. If the call was learning, the model can now only be freed.
    ONLEARN_ERROR_INTERNAL = 6,
}

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

pub fn last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub fn guarded(work: impl FnOnce() -> Result<()>) -> onlearn_status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return onlearn_status::ONLEARN_OK,
        Ok(Err(error)) => (status_of(error.kind()), Spelling::Quoted.error(&error).to_string()),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            (onlearn_status::ONLEARN_ERROR_INTERNAL, format!("a bug in onlearn: {}", cause.unwrap_or("no cause given")))
        }
    };
    // A thread that is ending has nowhere to keep the message.
    let _ = LAST_ERROR.try_with(|last| last.replace(terminated(&message)));
    status
}

fn status_of(kind: ErrorKind) -> onlearn_status {
    match kind {
        ErrorKind::Usage => onlearn_status::ONLEARN_ERROR_USAGE,
        ErrorKind::Data => onlearn_status::ONLEARN_ERROR_DATA,
        ErrorKind::Limit => onlearn_status::ONLEARN_ERROR_LIMIT,
        ErrorKind::Model => onlearn_status::ONLEARN_ERROR_MODEL,
        ErrorKind::Io(_) => onlearn_status::ONLEARN_ERROR_IO,
        _ => onlearn_status::ONLEARN_ERROR_INTERNAL,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message() -> String {
        // SAFETY: the message lasts until this thread's next failure.
        unsafe { crate::boundary::text(last_error(), "message") }.unwrap().to_owned()
    }

    #[test]
    fn a_panic_becomes_a_status_and_a_message_for_its_own_thread() {
        assert_eq!(guarded(|| panic!("lost\0{}", 3)), onlearn_status::ONLEARN_ERROR_INTERNAL);
        assert_eq!(message(), "a bug in onlearn: lost\\03");
        assert_eq!(std::thread::spawn(message).join().unwrap(), "");
    }
}
