//! The public calls. The header is generated from this file, so the comments are written for a reader of C.
//!
//! Each call's safety rests on the caller's promise that a pointer is null, or valid for the size that goes with it.

pub mod status;

use crate::boundary::{self, Buffer, path, slice, text};
use crate::handle::Handle;
use crate::rows::Rows;
use status::{guarded, onlearn_status};
use std::ffi::c_char;
use std::ptr::null_mut;

/// A model. Any number of threads may pass it as const at once. Learning and freeing need it alone.
pub struct onlearn_model(Handle);

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn onlearn_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// The UTF-8 message of this thread's latest failure, or "". It lasts until the thread's next failure, or its end.
#[unsafe(no_mangle)]
pub extern "C" fn onlearn_last_error() -> *const c_char {
    status::last_error()
}

/// Makes a model that has learned nothing. After a failure *model is NULL.
///
/// algorithm: a name that `onlearn algorithms` lists, such as "arow" or "auto".
/// task: "binary", "multiclass" or "regression".
/// options: NULL, or NAME=VALUE pairs with spaces between, such as "r=0.5 classes=-1,1". NAME is a parameter of the
/// algorithm, or one of classes, scale, intercept, embed, pairs, seed, balance, nan and max_memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_create(
    algorithm: *const c_char,
    task: *const c_char,
    options: *const c_char,
    model: *mut *mut onlearn_model,
) -> onlearn_status {
    // SAFETY: the caller's promise.
    unsafe { hand_over(model, || Handle::new(text(algorithm, "algorithm")?, text(task, "task")?, or_empty(options)?)) }
}

/// Reads a model file, which any of onlearn's languages may have written. options: NULL, or nan and max_memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_load(
    file: *const c_char,
    options: *const c_char,
    model: *mut *mut onlearn_model,
) -> onlearn_status {
    // SAFETY: the caller's promise.
    unsafe { hand_over(model, || Handle::load(path(file)?, or_empty(options)?)) }
}

/// As onlearn_load, from the bytes of the file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_from_bytes(
    bytes: *const u8,
    size: usize,
    options: *const c_char,
    model: *mut *mut onlearn_model,
) -> onlearn_status {
    // SAFETY: the caller's promise.
    unsafe { hand_over(model, || Handle::from_bytes(slice(bytes, size, "bytes")?, or_empty(options)?)) }
}

/// Frees a model. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_free(model: *mut onlearn_model) {
    guarded(|| {
        // SAFETY: a model that is not null came from `hand_over`, and the caller gives it up.
        drop((!model.is_null()).then(|| unsafe { Box::from_raw(model) }));
        Ok(())
    });
}

/// Predicts each row and then learns from it. If any row is bad, none is learned.
///
/// values: rows * columns numbers, row after row.
/// labels: one for each row.
/// weights: NULL, or one for each row. Weight 0 means predict and do not learn.
/// predictions: NULL, or room for one for each row: what was predicted before its label.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_learn_dense(
    model: *mut onlearn_model,
    rows: usize,
    columns: usize,
    values: *const f64,
    labels: *const f64,
    weights: *const f64,
    predictions: *mut f64,
) -> onlearn_status {
    // SAFETY: the caller's promise.
    guarded(|| unsafe { learn(model, Rows::dense(rows, columns, values)?, labels, weights, predictions) })
}

/// As onlearn_learn_dense, on compressed sparse rows.
///
/// offsets: rows + 1 positions. Row i has the indices and values from offsets[i] up to offsets[i + 1].
/// indices: columns, counted from 0. Within a row they may come in any order, but none twice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_learn_sparse(
    model: *mut onlearn_model,
    rows: usize,
    columns: usize,
    offsets: *const usize,
    indices: *const u32,
    values: *const f64,
    labels: *const f64,
    weights: *const f64,
    predictions: *mut f64,
) -> onlearn_status {
    // SAFETY: the caller's promise.
    guarded(|| unsafe {
        learn(model, Rows::sparse(rows, columns, offsets, indices, values)?, labels, weights, predictions)
    })
}

/// Predicts rows, and leaves the model as it is.
///
/// what: "labels", one a row; "scores", one a row, or one for each class in a multiclass task; "probabilities",
/// one for each class; or "interval " and a level, such as "interval 0.9": the lower and the upper end in regression,
/// and else for each class 1 if it is in the set and 0 if not.
/// With "fresh " before it, such as "fresh labels", each row is taken as the very next one after
/// the model's last label, and not as one that may come much later.
/// out, capacity, count: as in every call that has them, out has room for capacity elements, and *count, unless count
/// is NULL, is set to the number that the answer has. It is an error if they do not fit, and then out is untouched.
/// Pass NULL and 0 to ask for the count alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_predict_dense(
    model: *const onlearn_model,
    rows: usize,
    columns: usize,
    values: *const f64,
    what: *const c_char,
    out: *mut f64,
    capacity: usize,
    count: *mut usize,
) -> onlearn_status {
    // SAFETY: the caller's promise.
    guarded(|| unsafe {
        let rows = Rows::dense(rows, columns, values)?;
        Buffer { out, capacity, count }.fill(&shared(model)?.predict(rows, text(what, "what")?)?)
    })
}

/// As onlearn_predict_dense, on rows as onlearn_learn_sparse takes them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_predict_sparse(
    model: *const onlearn_model,
    rows: usize,
    columns: usize,
    offsets: *const usize,
    indices: *const u32,
    values: *const f64,
    what: *const c_char,
    out: *mut f64,
    capacity: usize,
    count: *mut usize,
) -> onlearn_status {
    // SAFETY: the caller's promise.
    guarded(|| unsafe {
        let rows = Rows::sparse(rows, columns, offsets, indices, values)?;
        Buffer { out, capacity, count }.fill(&shared(model)?.predict(rows, text(what, "what")?)?)
    })
}

/// Reads numbers from a model. The count is 0 for what the model does not have.
///
/// what: "rows", "features", "updates" or "support", one number each; "labels", one for each class; "weights", for
/// each score one for each feature; or "intercepts", one for each score.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_get(
    model: *const onlearn_model,
    what: *const c_char,
    out: *mut f64,
    capacity: usize,
    count: *mut usize,
) -> onlearn_status {
    // SAFETY: the caller's promise.
    guarded(|| unsafe { Buffer { out, capacity, count }.fill(&shared(model)?.numbers(text(what, "what")?)?) })
}

/// Reads UTF-8 text from a model that has learned. The count includes the final NUL.
///
/// what: "algorithm"; "task"; "class.0", "class.1" and so on, the classes' names; or "json", the object that
/// `onlearn inspect --json` prints, without weights.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_get_text(
    model: *const onlearn_model,
    what: *const c_char,
    out: *mut c_char,
    capacity: usize,
    count: *mut usize,
) -> onlearn_status {
    // SAFETY: the caller's promise.
    guarded(|| unsafe {
        let answer = boundary::terminated(&shared(model)?.text(text(what, "what")?)?);
        Buffer { out: out.cast::<u8>(), capacity, count }.fill(answer.as_bytes_with_nul())
    })
}

/// Writes the file of a model that has learned. If that fails, an earlier file of that name stays whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_save(model: *const onlearn_model, file: *const c_char) -> onlearn_status {
    // SAFETY: the caller's promise.
    guarded(|| unsafe { shared(model)?.model()?.save(path(file)?) })
}

/// The bytes that onlearn_save writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn onlearn_to_bytes(
    model: *const onlearn_model,
    out: *mut u8,
    capacity: usize,
    count: *mut usize,
) -> onlearn_status {
    // SAFETY: the caller's promise.
    guarded(|| unsafe { Buffer { out, capacity, count }.fill(&shared(model)?.model()?.to_bytes()?) })
}

unsafe fn hand_over(out: *mut *mut onlearn_model, make: impl FnOnce() -> onlearn::Result<Handle>) -> onlearn_status {
    guarded(|| {
        boundary::check(out, 1, "model")?;
        // SAFETY: `out` is not null, so the caller promises that it can be written.
        unsafe {
            out.write(null_mut());
            out.write(Box::into_raw(Box::new(onlearn_model(make()?))));
        }
        Ok(())
    })
}

unsafe fn or_empty<'a>(options: *const c_char) -> onlearn::Result<&'a str> {
    // SAFETY: the caller's promise.
    if options.is_null() { Ok("") } else { unsafe { text(options, "options") } }
}

unsafe fn shared<'a>(model: *const onlearn_model) -> onlearn::Result<&'a Handle> {
    boundary::check(model, 1, "model")?;
    // SAFETY: a model that is not null came from `hand_over`.
    Ok(unsafe { &(*model).0 })
}

unsafe fn learn(
    model: *mut onlearn_model,
    rows: Rows<'_>,
    labels: *const f64,
    weights: *const f64,
    out: *mut f64,
) -> onlearn::Result<()> {
    let count = rows.len();
    boundary::check(model, 1, "model")?;
    if !out.is_null() {
        boundary::check(out, count, "predictions")?;
    }
    // SAFETY: the caller's promise, which includes that no other thread uses the model.
    unsafe {
        let weights = (!weights.is_null()).then(|| slice(weights, count, "weights")).transpose()?;
        let predictions = (*model).0.learn(rows, slice(labels, count, "labels")?, weights)?;
        if out.is_null() { Ok(()) } else { Buffer { out, capacity: count, count: null_mut() }.fill(&predictions) }
    }
}
