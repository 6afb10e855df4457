//! Mosaic GPU kernels: their layouts, their compilation, and the options for dumps.

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};
use smalti::ir::error;
use smalti::mosaic_gpu::layout::{RegisterLayout, SharedLayout};
use smalti::{mosaic_gpu, nvidia};

use crate::errors::{mlir_error, value_error};
use crate::graph::Module;

pub fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<DumpOptions>()?;
    module.add_function(wrap_pyfunction!(layout_report, module)?)?;
    module.add_function(wrap_pyfunction!(layout_holders, module)?)?;
    module.add_function(wrap_pyfunction!(layout_bank_use, module)?)?;
    module.add_function(wrap_pyfunction!(compile_for_nvidia, module)?)?;
    module.add_function(wrap_pyfunction!(get_or_set_dump_options, module)?)
}

/// The report of the kernel `module`, as JSON and as text.
#[pyfunction]
fn layout_report(py: Python<'_>, module: &Module) -> PyResult<(String, String)> {
    let report = module.0.interruptibly(py, |state, op| Ok(mosaic_gpu::layout_report(&mut state.ir, op)))?;
    let report = report.map_err(|error| mlir_error(module.0.bound_context(py), "No layouts were found", &error))?;
    Ok((report.to_json(), report.to_string()))
}

/// For each element in row-major order: its warp, lane, register, and place in that.
#[pyfunction]
fn layout_holders(layout: &str, shape: Vec<i64>) -> PyResult<Vec<(i64, i64, i64, i64)>> {
    let map = RegisterLayout::parse(&smalti::context(), layout).and_then(|layout| layout.on(&shape));
    let holders =
        map.map_err(value_error)?.holders().map(|at| (at.warp, at.lane, at.register, at.vector_index)).collect();
    Ok(holders)
}

/// What moving registers in `layout` to or from shared memory with `transforms` asks of the banks, as JSON.
#[pyfunction]
fn layout_bank_use(layout: &str, transforms: &str, shape: Vec<i64>, element_bits: u32) -> PyResult<String> {
    let cx = smalti::context();
    let bank_use = || {
        let transforms = cx.parse_attr(transforms)?.as_array(&cx).ok_or_else(|| error!("transforms must be a list"))?;
        let shared = SharedLayout::from_transforms(&cx, transforms)?.on(&shape, element_bits)?;
        mosaic_gpu::layout::bank_use(&RegisterLayout::parse(&cx, layout)?.on(&shape)?, &shared)
    };
    serde_json::to_string(&bank_use().map_err(value_error)?).map_err(|fault| value_error(error!("{fault}")))
}

/// The fields of `smalti.pallas.Kernel` for each kernel of `module`, and its warnings.
#[pyfunction]
fn compile_for_nvidia<'py>(
    py: Python<'py>,
    module: &Module,
    arch: &str,
    assembles: bool,
    line_info: bool,
) -> PyResult<Vec<(Bound<'py, PyDict>, Vec<String>)>> {
    let mut options = nvidia::Options::new(arch.parse().map_err(value_error)?);
    options.line_info = line_info;
    let outputs = if assembles { &[nvidia::Output::Cubin][..] } else { &[] };
    let kernels = module.0.interruptibly(py, move |state, op| {
        let ir = &mut state.ir;
        Ok(mosaic_gpu::kernels(ir, op).and_then(|modules| {
            let kernels: Vec<_> =
                modules.iter().map(|&module| nvidia::compile(ir, module, &options, outputs)).collect();
            ir.erase_all(&modules, &[])?;
            kernels.into_iter().collect::<smalti::Result<Vec<_>>>()
        }))
    })?;
    let kernels = kernels.map_err(|error| mlir_error(module.0.bound_context(py), "Compilation failed", &error))?;
    let fields = |kernel: nvidia::Kernel| {
        let fields = PyDict::new(py);
        fields.set_item("name", kernel.name)?;
        fields.set_item("threads", kernel.threads)?;
        fields.set_item("shared_memory_bytes", kernel.shared_memory_bytes)?;
        fields.set_item("ptx", kernel.ptx)?;
        fields.set_item("cubin", kernel.cubin.map(|cubin| PyBytes::new(py, &cubin)))?;
        fields.set_item("registers", kernel.resources.map(|used| used.registers))?;
        fields.set_item("spilled_bytes", kernel.resources.map(|used| used.spill_store_bytes))?;
        Ok((fields, kernel.warnings.iter().map(ToString::to_string).collect()))
    };
    kernels.into_iter().map(fields).collect()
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
    let dump_path = options.dump_path.to_string_lossy().into_owned();
    let module_basename = options.module_basename;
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
