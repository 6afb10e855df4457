//! Turning failures into Python's exceptions.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::{PyIndexError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use smalti::Error;

use crate::context::Context;

pub fn value_error(message: impl Display) -> PyErr {
    PyValueError::new_err(message.to_string())
}

pub fn runtime_error(message: impl Display) -> PyErr {
    PyRuntimeError::new_err(message.to_string())
}

/// Says that `given` is not what was `wanted`.
pub fn type_error(wanted: impl Display, given: &Bound<'_, PyAny>) -> PyErr {
    match given.get_type().name() {
        Ok(name) => PyTypeError::new_err(format!("expected {wanted}, but got an object of type '{name}'")),
        Err(error) => error,
    }
}

#[cold]
pub fn erased(noun: &str) -> PyErr {
    runtime_error(format_args!("this {noun} has been invalidated: it was erased"))
}

#[cold]
pub fn foreign(noun: &str) -> PyErr {
    value_error(format_args!("this {noun} belongs to another context"))
}

/// The place of Python's `index`, which counts from the end if it is negative.
pub fn position(index: isize, length: usize) -> PyResult<usize> {
    let found = if index < 0 { length.checked_add_signed(index) } else { Some(index.unsigned_abs()) };
    found
        .filter(|&found| found < length)
        .ok_or_else(|| PyIndexError::new_err(format!("index {index} is out of range for {length} items")))
}

/// A message with its file, line and column.
type Line<'a> = (&'a str, Option<(&'a str, u32, u32)>);

/// The error and then its notes, as `smalti._diagnostics` takes them.
pub fn lines(error: &Error) -> Vec<Line<'_>> {
    let all = std::iter::once(error).chain(error.notes());
    all.map(|line| (line.message(), line.position().map(|at| (at.file.as_str(), at.line, at.column)))).collect()
}

/// An `MLIRError` that says `what` failed. It calls Python, so the IR must not be locked.
#[cold]
pub fn mlir_error(context: &Bound<'_, Context>, what: &str, error: &Error) -> PyErr {
    let module = context.py().import("smalti._diagnostics");
    let made = module.and_then(|module| module.call_method1("make_error", (context, what, lines(error))));
    made.map_or_else(|failure| failure, PyErr::from_value)
}

/// Runs `work`. Hooks may assume IR that hand edits have broken, and their panic becomes an ordinary exception.
#[inline]
pub fn contained<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(runtime_error(format_args!("internal error: {}", text.unwrap_or("no message"))))
    })
}
