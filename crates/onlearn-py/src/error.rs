//! onlearn's errors as Python's exceptions.

use onlearn::{Error, ErrorKind, Spelling};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::{PyErr, PyResult, import_exception};

import_exception!(onlearn._errors, UsageError);
import_exception!(onlearn._errors, DataError);
import_exception!(onlearn._errors, LimitError);
import_exception!(onlearn._errors, ModelFileError);

pub trait Raise<T> {
    fn raise(self) -> PyResult<T>;
}

impl<T> Raise<T> for onlearn::Result<T> {
    #[inline]
    fn raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}

#[cold]
pub fn exception(error: Error) -> PyErr {
    let error = Spelling::Python.error(&error);
    let arguments = (error.cause().to_owned(), error.place().map(str::to_owned));
    match error.kind() {
        ErrorKind::Usage => UsageError::new_err(arguments),
        ErrorKind::Limit => LimitError::new_err(arguments),
        ErrorKind::Model => ModelFileError::new_err(arguments),
        ErrorKind::Io(kind) => std::io::Error::new(kind, error.to_string()).into(),
        ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => DataError::new_err(arguments),
    }
}
