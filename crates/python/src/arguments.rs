//! Arguments that many functions take.

use std::ops::Deref;

use pyo3::conversion::FromPyObjectOwned;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};
use smallvec::SmallVec;

use crate::errors::{type_error, value_error};

/// Calls `visit` with each item of an iterable that is no string.
#[inline]
pub fn for_each<'py>(
    items: &Bound<'py, PyAny>,
    mut visit: impl FnMut(&Bound<'py, PyAny>) -> PyResult<()>,
) -> PyResult<()> {
    if let Ok(list) = items.cast_exact::<PyList>() {
        return list.iter().try_for_each(|item| visit(&item));
    }
    if let Ok(tuple) = items.cast_exact::<PyTuple>() {
        return tuple.iter_borrowed().try_for_each(|item| visit(&item));
    }
    if items.is_instance_of::<PyString>() {
        return Err(type_error("a sequence", items));
    }
    // Python's own list refuses an absurd length with a MemoryError, where a Vec would abort.
    let list = items.py().get_type::<PyList>().call1((items,))?.cast_into::<PyList>()?;
    list.iter().try_for_each(|item| visit(&item))
}

/// The items of any iterable.
pub struct Items<T>(pub SmallVec<[T; 6]>);

impl<T> Default for Items<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T> Deref for Items<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'py, T: FromPyObjectOwned<'py>> FromPyObject<'_, 'py> for Items<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut items = SmallVec::new();
        for_each(&object, |item| {
            items.push(item.extract::<T>().map_err(Into::into)?);
            Ok(())
        })?;
        Ok(Self(items))
    }
}

/// The bytes of a `str` or of `bytes`.
pub fn text_bytes<'a>(text: &'a Bound<'_, PyAny>) -> PyResult<&'a [u8]> {
    match (text.cast::<PyString>(), text.cast::<PyBytes>()) {
        (Ok(string), _) => Ok(string.to_str()?.as_bytes()),
        (_, Ok(bytes)) => Ok(bytes.as_bytes()),
        _ => Err(type_error("a str or bytes", text)),
    }
}

/// Refuses a number of things to allocate that no program needs.
pub fn modest(count: usize, things: &str) -> PyResult<usize> {
    const LIMIT: usize = 1 << 16;
    if count > LIMIT {
        return Err(value_error(format_args!("{count} {things} are more than the limit of {LIMIT}")));
    }
    Ok(count)
}

/// Writes a line to Python's standard error.
pub fn dump(object: &Bound<'_, PyAny>) -> PyResult<()> {
    let stream = object.py().import("sys")?.getattr("stderr")?;
    stream.call_method1("write", (format!("{}\n", object.str()?),)).map(drop)
}
