//! The options for dumps of Mosaic GPU kernels.

use pyo3::prelude::*;
use smalti::mosaic_gpu;

use crate::graph::Module;

pub fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<DumpOptions>()?;
    module.add_function(wrap_pyfunction!(get_or_set_dump_options, module)?)
}

/// What the `MOSAIC_GPU_DUMP_*` variables ask to be written while a kernel is compiled.
#[pyclass(module = "smalti.dialects.mosaic_gpu", frozen, get_all)]
#[derive(Default)]
struct DumpOptions {
    /// The constraints of layout inference.
    constraint_system: bool,
    /// The IR after each pass.
    mlir_passes: bool,
    /// The PTX.
    ptx: bool,
    /// What ptxas reports.
    ptxas: bool,
    /// The resources that the kernel uses.
    resources: bool,
    /// The machine code.
    sass: bool,
    /// The machine code with its control bits.
    sass_ctrl: bool,
    /// The folder to write to; empty for standard output.
    dump_path: String,
    /// What the names of this module's files start with.
    module_basename: String,
}

#[pymethods]
impl DumpOptions {
    #[new]
    fn new() -> Self {
        Self::default()
    }
}

/// The options of the environment for `module`. A module that has no base name for its files yet gets one.
#[pyfunction]
fn get_or_set_dump_options(py: Python<'_>, module: &Module) -> PyResult<DumpOptions> {
    let options = module.0.change(py, mosaic_gpu::DumpOptions::for_module)?;
    let mosaic_gpu::DumpOptions { constraint_system, mlir_passes, ptx, ptxas, resources, sass, sass_ctrl, .. } =
        options;
    let (dump_path, module_basename) = (options.dump_path.to_string_lossy().into_owned(), options.module_basename);
    Ok(DumpOptions {
        constraint_system,
        mlir_passes,
        ptx,
        ptxas,
        resources,
        sass,
        sass_ctrl,
        dump_path,
        module_basename,
    })
}
