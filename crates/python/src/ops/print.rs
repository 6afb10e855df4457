//! Writing an op as text or bytecode.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString, PyTuple};
use smalti::bytecode::{self, WriteOptions};
use smalti::ir::PrintOptions;

use super::OperationBase;
use crate::Object;
use crate::errors::value_error;
use crate::graph::AsmState;

/// The parameters of `print` that may be given by position, after a state and without one.
const AFTER_STATE: &[&str] = &["state", "file", "binary"];
const PRINT_PARAMETERS: &[&str] = &[
    "large_elements_limit",
    "large_resource_limit",
    "enable_debug_info",
    "pretty_debug_info",
    "print_generic_op_form",
    "use_local_scope",
    "use_name_loc_as_prefix",
    "assume_verified",
    "file",
    "binary",
    "skip_regions",
];

impl OperationBase {
    fn text(&self, py: Python<'_>, options: PrintOptions) -> PyResult<String> {
        self.handle()?.without_gil(py, |state, op| {
            let mut text = Vec::new();
            state.ir.display(op).with(options).write_to(&mut text).map_err(value_error)?;
            Ok(String::from_utf8_lossy(&text).into_owned())
        })
    }
}

#[pymethods]
impl OperationBase {
    /// The op as text. An op that fails the verifier is written in the generic form, even with `assume_verified`.
    #[pyo3(signature = (
        binary=false, large_elements_limit=None, large_resource_limit=None, enable_debug_info=false,
        pretty_debug_info=false, print_generic_op_form=false, use_local_scope=false, use_name_loc_as_prefix=false,
        assume_verified=false, skip_regions=false,
    ))]
    #[allow(clippy::too_many_arguments, reason = "they are jaxlib's")]
    fn get_asm<'py>(
        &self,
        py: Python<'py>,
        binary: bool,
        large_elements_limit: Option<usize>,
        large_resource_limit: Option<usize>,
        enable_debug_info: bool,
        pretty_debug_info: bool,
        print_generic_op_form: bool,
        use_local_scope: bool,
        use_name_loc_as_prefix: bool,
        assume_verified: bool,
        skip_regions: bool,
    ) -> Object<'py> {
        // Custom forms rely on valid ops, so the promise is not taken.
        let _ = assume_verified;
        let mut options = PrintOptions::default();
        (options.elide_elements_above, options.elide_resources_above) = (large_elements_limit, large_resource_limit);
        (options.locations, options.pretty_locations) = (enable_debug_info, enable_debug_info && pretty_debug_info);
        (options.generic, options.local_scope) = (print_generic_op_form, use_local_scope);
        (options.names_from_locations, options.skip_regions) = (use_name_loc_as_prefix, skip_regions);
        let text = self.text(py, options)?;
        Ok(if binary { PyBytes::new(py, text.as_bytes()).into_any() } else { PyString::new(py, &text).into_any() })
    }

    /// Writes the text to `file`, by default standard output. It takes the options of `get_asm`, or an `AsmState`.
    #[pyo3(signature = (*args, **kwargs))]
    fn print<'py>(
        slf: &Bound<'py, Self>,
        args: &Bound<'py, PyTuple>,
        kwargs: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<()> {
        let options = kwargs.map_or_else(|| Ok(PyDict::new(slf.py())), |kwargs| kwargs.copy())?;
        let has_state = args.get_item(0).is_ok_and(|first| first.is_instance_of::<AsmState>());
        let names = if has_state { AFTER_STATE } else { PRINT_PARAMETERS };
        if args.len() > names.len() {
            return Err(PyTypeError::new_err(format!("print() takes at most {} arguments", names.len())));
        }
        names.iter().zip(args).try_for_each(|(name, value)| options.set_item(name, value))?;
        let take = |name| options.call_method1("pop", (name, slf.py().None()));
        if let Some(state) = take("state")?.extract::<Option<Bound<'_, AsmState>>>()? {
            options.set_item("use_local_scope", state.get().0.local_scope)?;
        }
        let file = take("file")?;
        let file = if file.is_none() { slf.py().import("sys")?.getattr("stdout")? } else { file };
        file.call_method1("write", (slf.call_method("get_asm", (), Some(&options))?,)).map(drop)
    }

    /// Writes the op to a binary file, as bytecode of the newest version unless another is desired.
    #[pyo3(signature = (file, desired_version=None))]
    fn write_bytecode(&self, file: &Bound<'_, PyAny>, desired_version: Option<u64>) -> PyResult<()> {
        let options = WriteOptions::for_version(desired_version.unwrap_or(bytecode::NEWEST_VERSION));
        let written =
            self.handle()?.without_gil(file.py(), |state, op| Ok(bytecode::write(&state.ir, op, &options)))?;
        file.call_method1("write", (PyBytes::new(file.py(), &written.map_err(value_error)?),)).map(drop)
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        self.text(py, PrintOptions::default())
    }
}
