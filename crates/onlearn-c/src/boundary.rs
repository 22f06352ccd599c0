//! Pointers from C, checked and turned into slices, text and paths.

use onlearn::{Error, Result};
use std::ffi::{CStr, CString, c_char};
use std::path::Path;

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
