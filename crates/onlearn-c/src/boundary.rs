//! What every call does where C meets Rust: it checks pointers, and turns errors and panics into a status.

use crate::api::onlearn_status;
use onlearn::{Error, ErrorKind, Result};
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

pub fn last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub fn guarded(work: impl FnOnce() -> Result<()>) -> onlearn_status {
    let (status, message) = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(())) => return onlearn_status::ONLEARN_OK,
        Ok(Err(error)) => (status_of(error.kind()), error.to_string()),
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

/// A NUL within `text` is spelled out, because C would take it for the end.
pub fn terminated(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Refuses a pointer that cannot lead to `len` elements.
pub fn check<T>(pointer: *const T, len: usize, name: &str) -> Result<()> {
    let fault = match len {
        0 => return Ok(()),
        _ if pointer.is_null() => "is a null pointer",
        _ if !pointer.is_aligned() => "is not aligned for its type",
        _ if len > isize::MAX as usize / size_of::<T>() => "would be larger than any array; is a size negative?",
        _ => return Ok(()),
    };
    Err(Error::usage(format!("{name} {fault}")))
}

/// `pointer` must be null, or valid for `len` elements during `'a`.
pub unsafe fn slice<'a, T>(pointer: *const T, len: usize, name: &str) -> Result<&'a [T]> {
    check(pointer, len, name)?;
    // SAFETY: the pointer is aligned and not null, and the size fits. The caller promises the rest.
    Ok(if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(pointer, len) } })
}

/// `pointer` must be null, or lead to a C string during `'a`.
pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    check(pointer, 1, name)?;
    // SAFETY: the pointer is not null.
    unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|_| Error::usage(format!("{name} is not UTF-8")))
}

/// As [`text`], but on Unix a file's name may be any bytes.
pub unsafe fn path<'a>(pointer: *const c_char) -> Result<&'a Path> {
    #[cfg(unix)]
    if !pointer.is_null() {
        // SAFETY: the pointer is not null.
        let bytes = unsafe { CStr::from_ptr(pointer) }.to_bytes();
        return Ok(Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes)));
    }
    // SAFETY: the caller's promise.
    unsafe { text(pointer, "file") }.map(Path::new)
}

/// The caller's room for an answer. It may be uninitialised, so it never becomes a slice.
pub struct Buffer<T> {
    pub out: *mut T,
    pub capacity: usize,
    pub count: *mut usize,
}

impl<T: Copy> Buffer<T> {
    /// Each pointer must be null or writable, `out` for `capacity` elements.
    pub unsafe fn fill(self, answer: &[T]) -> Result<()> {
        if !self.count.is_null() {
            // SAFETY: the pointer is not null.
            unsafe { self.count.write_unaligned(answer.len()) };
            if self.out.is_null() && self.capacity == 0 {
                return Ok(());
            }
        }
        check(self.out, self.capacity, "out")?;
        if answer.len() > self.capacity {
            return Err(Error::usage(format!(
                "out has room for {}, and the answer has {}",
                self.capacity,
                answer.len()
            )));
        }
        if !answer.is_empty() {
            // SAFETY: `out` was checked and has room, and `answer` is the library's own memory.
            unsafe { self.out.copy_from_nonoverlapping(answer.as_ptr(), answer.len()) };
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn message() -> String {
        // SAFETY: the message lasts until this thread's next failure.
        unsafe { text(last_error(), "message") }.unwrap().to_owned()
    }

    #[test]
    fn a_panic_becomes_a_status_and_a_message_for_its_own_thread() {
        assert_eq!(guarded(|| panic!("lost\0{}", 3)), onlearn_status::ONLEARN_ERROR_INTERNAL);
        assert_eq!(message(), "a bug in onlearn: lost\\03");
        assert_eq!(std::thread::spawn(message).join().unwrap(), "");
    }
}
