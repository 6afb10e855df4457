//! The attributes of an op, as a mapping.

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyString};
use smalti::ir::NamedAttr;
use smalti::{Attr, Op};

use crate::attrs::{Attribute, check_kind, look_up};
use crate::classes::Id;
use crate::ownership::Handle;
use crate::{MaybeObject, Object, Objects};

/// The attributes of an op, inherent and discardable, by name. An index gives a `NamedAttribute`.
#[pyclass(module = "smalti.ir", frozen)]
pub struct OpAttributeMap(pub Handle<Op>);

fn missing(name: &str) -> PyErr {
    PyKeyError::new_err(format!("the op has no attribute '{name}'"))
}

impl OpAttributeMap {
    fn find(&self, py: Python<'_>, name: &str) -> PyResult<Option<Attr>> {
        self.0.read(py, |ir, op| op.attr(ir, name))
    }

    fn entries(&self, py: Python<'_>) -> PyResult<&[NamedAttr]> {
        Ok(self.0.read(py, |ir, op| op.attrs(ir))?.entries(self.0.context()))
    }
}

#[pymethods]
impl OpAttributeMap {
    fn __len__(&self, py: Python<'_>) -> PyResult<usize> {
        Ok(self.entries(py)?.len())
    }

    fn __contains__(&self, py: Python<'_>, name: &str) -> PyResult<bool> {
        Ok(self.find(py, name)?.is_some())
    }

    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> Object<'py> {
        let context = self.0.bound_context(key.py());
        let Ok(name) = key.cast::<PyString>() else { return look_up(context, self.entries(key.py())?, key) };
        let name = name.to_str()?;
        self.find(key.py(), name)?.ok_or_else(|| missing(name))?.wrap(context)
    }

    fn __setitem__(&self, py: Python<'_>, name: &str, attr: &Attribute) -> PyResult<()> {
        let attr = attr.0.within(self.0.context())?;
        self.0.change(py, |ir, op| {
            let def = op.def(ir);
            def.slot(name).map(|slot| check_kind(ir, &def.attrs[slot], attr)).transpose()?;
            ir.set_attr(op, name, attr);
            Ok(())
        })?
    }

    fn __delitem__(&self, py: Python<'_>, name: &str) -> PyResult<()> {
        self.0.change(py, |ir, op| ir.remove_attr(op, name))?.map(drop).ok_or_else(|| missing(name))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, self.keys(py)?)?.try_iter()
    }

    /// The attribute of this name, or else `default`.
    #[pyo3(signature = (key, default=None))]
    fn get<'py>(&self, py: Python<'py>, key: &str, default: Option<Bound<'py, PyAny>>) -> MaybeObject<'py> {
        Ok(self.find(py, key)?.map(|attr| attr.wrap(self.0.bound_context(py))).transpose()?.or(default))
    }

    /// The names, sorted.
    fn keys(&self, py: Python<'_>) -> PyResult<Vec<&str>> {
        Ok(self.entries(py)?.iter().map(|entry| entry.name.as_str(self.0.context())).collect())
    }

    /// The attributes, in the order of their names.
    fn values<'py>(&self, py: Python<'py>) -> Objects<'py> {
        Ok(self.items(py)?.into_iter().map(|(_, value)| value).collect())
    }

    /// Each name with its attribute.
    fn items<'py>(&self, py: Python<'py>) -> PyResult<Vec<(&str, Bound<'py, PyAny>)>> {
        let item =
            |entry: &NamedAttr| Ok((entry.name.as_str(self.0.context()), entry.value.wrap(self.0.bound_context(py))?));
        self.entries(py)?.iter().map(item).collect()
    }
}
