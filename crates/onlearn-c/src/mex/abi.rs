//! The types that the MATLAB gateway and the library share.

use std::ffi::{c_char, c_int, c_void};

/// A named MATLAB matrix. Text is UTF-8 bytes, and a list of texts has a NUL after each.
#[repr(C)]
pub struct onlearn_mex_field {
    pub name: *const c_char,
    pub rows: usize,
    pub columns: usize,
    /// Doubles, column after column, unless is_bytes.
    pub data: *const c_void,
    pub is_bytes: c_int,
    /// NULL unless the matrix is sparse.
    pub column_starts: *const usize,
    pub row_indices: *const usize,
}

/// The way back to MATLAB. Only the calling thread uses it. No function may unwind; one that fails returns 0.
#[repr(C)]
pub struct onlearn_mex_host {
    pub context: *mut c_void,
    /// Adds a dense field to the reply.
    pub put: unsafe extern "C" fn(context: *mut c_void, field: *const onlearn_mex_field) -> c_int,
    /// Calls [state, answer] = hooks.NAME(state, numbers). The state starts as NULL, and the answer has two numbers.
    pub call: unsafe extern "C" fn(
        context: *mut c_void,
        name: *const c_char,
        state: *mut *mut c_void,
        numbers: *const f64,
        count: usize,
        answer: *mut f64,
    ) -> c_int,
    /// Frees a state.
    pub release: unsafe extern "C" fn(context: *mut c_void, state: *mut c_void),
}
