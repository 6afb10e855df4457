//! Compiling Triton kernels, for `smalti.amd`.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use smalti::amd::{self, Options, Output, SchedHint};
use smalti::ir::{Error, ErrorKind, GpuResource, Shortage};
use smalti::toolchain::Resources;

use crate::arguments::Items;
use crate::context::Context;
use crate::errors::{mlir_error, runtime_error, value_error};
use crate::graph::Module;
use crate::profile::Profile;
use crate::simulate::Simulator;
use crate::toolchain::in_background;

pub fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Kernel>()?;
    module.add_class::<Simulator>()?;
    module.add_class::<Profile>()?;
    module.add_function(wrap_pyfunction!(load_dialects, module)?)?;
    module.add_function(wrap_pyfunction!(to_llvm_ir, module)?)?;
    module.add_function(wrap_pyfunction!(check_waits, module)?)?;
    module.add_function(wrap_pyfunction!(describe_gpu, module)?)?;
    module.add_function(wrap_pyfunction!(registers_of, module)?)?;
    module.add_function(wrap_pyfunction!(compile_kernel, module)?)
}

/// Registers in `context` the dialects that kernels and the passes use.
#[pyfunction]
fn load_dialects(context: &Context) -> PyResult<()> {
    amd::load_dialects(context).map_err(runtime_error)
}

/// The LLVM IR of a module in the llvm dialect.
#[pyfunction]
fn to_llvm_ir(py: Python<'_>, module: &Module) -> PyResult<String> {
    let text = module.0.without_gil(py, |state, op| Ok(amd::to_llvm_ir(&state.ir, op)))?;
    text.map_err(|error| mlir_error(module.0.bound_context(py), "Translation to LLVM IR failed", &error))
}

fn set_option(options: &mut Options, name: &str, value: &Bound<'_, PyAny>) -> PyResult<()> {
    macro_rules! set {
        ($($plain:ident)*; $($list:ident)*) => {
            match name {
                $(stringify!($plain) => options.$plain = value.extract()?,)*
                $(stringify!($list) => options.$list = value.extract::<Items<_>>()?.0.into_vec(),)*
                "schedule_hint" => {
                    let unknown = || value_error(format_args!("there is no schedule hint '{value}'"));
                    options.schedule_hint = SchedHint::from_keyword(value.extract()?).ok_or_else(unknown)?;
                }
                _ => return Err(PyTypeError::new_err(format!("compile() got an unexpected keyword argument '{name}'"))),
            }
        };
    }
    set! {
        num_warps num_stages waves_per_eu matrix_instr_nonkdim kpack global_prefetch local_prefetch buffer_ops
        async_copy pingpong fp_fusion flush_denormals line_info device_libs;
        disabled_passes extern_libs
    }
    Ok(())
}

fn output(name: &str) -> PyResult<Output> {
    Ok(match name {
        "ttgir" => Output::Ttgir,
        "llir" => Output::Llir,
        "amdgcn" => Output::Amdgcn,
        "hsaco" => Output::Hsaco,
        "resources" => Output::Resources,
        _ => return Err(value_error(format_args!("'{name}' is none of ttgir, llir, amdgcn, hsaco, resources"))),
    })
}

/// Compiles the one public function of `module`. An option that is `None` keeps its default.
#[pyfunction]
fn compile_kernel(
    module: &Module,
    arch: &str,
    outputs: Items<String>,
    options: &Bound<'_, PyDict>,
) -> PyResult<Kernel> {
    let py = options.py();
    let mut chosen = Options::new(arch.parse().map_err(value_error)?);
    for (name, value) in options.copy()?.iter().filter(|(_, value)| !value.is_none()) {
        set_option(&mut chosen, name.extract()?, &value)?;
    }
    let outputs = outputs.iter().map(|name| output(name)).collect::<PyResult<Vec<_>>>()?;
    let kernel = module.0.interruptibly(py, move |state, op| Ok(amd::compile(&mut state.ir, op, &chosen, &outputs)))?;
    kernel.map(Kernel).map_err(|failure| compile_error(module.0.bound_context(py), &failure))
}

/// An `MLIRError`, which for a kernel that is too large is an `OutOfResources`.
fn compile_error(context: &Bound<'_, Context>, failure: &Error) -> PyErr {
    let py = context.py();
    let error = mlir_error(context, "Compilation failed", failure);
    let &ErrorKind::OutOfResources(Shortage { resource, needed, limit }) = failure.kind() else { return error };
    let name = if resource == GpuResource::Threads { "threads" } else { "shared memory" };
    let module = py.import("smalti.amd._kernels");
    let made = module.and_then(|module| module.call_method1("OutOfResources", (error.value(py), name, needed, limit)));
    made.map_or_else(|fault| fault, PyErr::from_value)
}

/// Raises `RuntimeError` if a barrier or a release in a code object can overtake an access that it orders.
#[pyfunction]
fn check_waits(py: Python<'_>, hsaco: &[u8], arch: &str) -> PyResult<()> {
    let arch = arch.parse().map_err(value_error)?;
    let hsaco = hsaco.to_vec();
    in_background(py, move || amd::waits::check_code_object(&hsaco, arch))
}

/// The name of the GPU that `arch` means, the threads of its warps, and the most LDS of a workgroup.
#[pyfunction]
fn describe_gpu(arch: &str) -> PyResult<(&'static str, u32, u32)> {
    let arch: amd::Arch = arch.parse().map_err(value_error)?;
    Ok((arch.name(), arch.warp_size(), arch.lds_limit()))
}

/// The vector registers of a code object's threads, and their words of scratch memory, which Triton reports as spills.
#[pyfunction]
fn registers_of(hsaco: &[u8]) -> PyResult<(u32, u32)> {
    let resources = Resources::of(hsaco).map_err(value_error)?;
    Ok((resources.vgprs, resources.scratch_bytes / 4))
}

/// A compiled kernel. What `compile` was not asked for is `None`.
#[pyclass(module = "smalti.amd", frozen)]
pub struct Kernel(pub amd::Kernel);

macro_rules! getters {
    ($($(#[$doc:meta])* $name:ident: $ty:ty = |$kernel:ident| $value:expr;)*) => {
        #[pymethods]
        impl Kernel {$(
            $(#[$doc])*
            #[getter]
            fn $name(&self) -> $ty {
                let $kernel = &self.0;
                $value
            }
        )*}
    };
}

fn resource(kernel: &amd::Kernel, read: fn(&Resources) -> u32) -> Option<u32> {
    kernel.resources.as_ref().map(read)
}

getters! {
    /// Its symbol.
    name: &str = |kernel| &kernel.name;
    /// The GPU.
    arch: &str = |kernel| kernel.arch.name();
    /// The warps of a workgroup, whose threads all lie along x.
    num_warps: u32 = |kernel| kernel.num_warps;
    /// The threads of a warp.
    warp_size: u32 = |kernel| kernel.arch.warp_size();
    /// The dynamic shared memory to launch it with.
    lds_bytes: u32 = |kernel| kernel.lds_bytes;
    /// What was done otherwise than asked, such as fewer stages.
    warnings: Vec<String> = |kernel| kernel.warnings.iter().map(ToString::to_string).collect();
    /// The TritonGPU IR.
    ttgir: Option<&str> = |kernel| kernel.ttgir.as_deref();
    /// The optimised LLVM IR.
    llir: Option<&str> = |kernel| kernel.llir.as_deref();
    /// The assembly.
    amdgcn: Option<&str> = |kernel| kernel.amdgcn.as_deref();
    /// The code object.
    hsaco: Option<&[u8]> = |kernel| kernel.hsaco.as_deref();
    /// The vector registers of a thread, with those for accumulation.
    vgprs: Option<u32> = |kernel| resource(kernel, |used| used.vgprs);
    /// How many of those are for accumulation.
    agprs: Option<u32> = |kernel| resource(kernel, |used| used.agprs);
    /// The scalar registers of a warp.
    sgprs: Option<u32> = |kernel| resource(kernel, |used| used.sgprs);
    /// The vector registers that are spilled.
    vgpr_spills: Option<u32> = |kernel| resource(kernel, |used| used.vgpr_spills);
    /// The scalar registers that are spilled.
    sgpr_spills: Option<u32> = |kernel| resource(kernel, |used| used.sgpr_spills);
    /// The bytes of private memory of a thread.
    scratch_bytes: Option<u32> = |kernel| resource(kernel, |used| used.scratch_bytes);
    /// How many warps each SIMD can hold, by registers and shared memory.
    occupancy: Option<u32> = |kernel| kernel.occupancy();
}
