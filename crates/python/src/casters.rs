//! The classes that dialect modules and users register, which `smalti._registry` keeps.

use std::sync::atomic::{AtomicBool, Ordering};

use pyo3::prelude::*;
use smalti::ir::def::ParamDef;

use crate::classes::Imported;

static PARAMETERIZED: Imported = Imported::new("smalti._registry", "parameterized_classes");
static VIEWS: Imported = Imported::new("smalti._registry", "view_classes");
static CAST: Imported = Imported::new("smalti._registry", "cast");

/// Few programs register a caster, and the others do not pay for the lookup.
static HAS_CASTERS: AtomicBool = AtomicBool::new(false);

#[pyfunction]
pub fn enable_casters() {
    HAS_CASTERS.store(true, Ordering::Relaxed);
}

/// A type, attribute or value, after the caster that is registered for it.
#[inline]
pub fn cast(object: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    if HAS_CASTERS.load(Ordering::Relaxed) { CAST.get(object.py())?.call1((object,)) } else { Ok(object) }
}

/// A plain `Type` or `Attribute` of a dialect, as an object of its own class.
pub fn as_parameterized<'py>(plain: Bound<'py, PyAny>, def: &ParamDef) -> PyResult<Bound<'py, PyAny>> {
    PARAMETERIZED.get(plain.py())?.get_item(def.to_string())?.call1((plain,))
}

/// The subclass of `OpView` for ops of this name.
pub fn view_class<'py>(py: Python<'py>, op_name: &str) -> PyResult<Bound<'py, PyAny>> {
    VIEWS.get(py)?.get_item(op_name)
}
