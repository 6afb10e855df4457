//! LLVM modules and the assembler, for `smalti.llvm` and `smalti.amd`. LLVM runs in a child process, without the GIL.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use smalti::toolchain::{self, Target};

use crate::arguments::Items;
use crate::context::lock;
use crate::errors::{contained, runtime_error};

pub fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("TARGET_TRIPLE", toolchain::TARGET_TRIPLE)?;
    module.add("CALLING_CONV_AMDGPU_KERNEL", toolchain::CALLING_CONV_AMDGPU_KERNEL)?;
    module.add_class::<LlvmModule>()?;
    module.add_function(wrap_pyfunction!(assemble_amdgcn, module)?)?;
    module.add_function(wrap_pyfunction!(link_hsaco, module)?)?;
    module.add_function(wrap_pyfunction!(device_library, module)?)
}

/// Runs `work` while other Python threads go on.
pub fn in_background<T: Send>(py: Python<'_>, work: impl FnOnce() -> smalti::Result<T> + Send) -> PyResult<T> {
    py.detach(|| contained(|| work().map_err(runtime_error)))
}

/// Assembles AMDGCN text into a relocatable object. A syntax error has its line and column.
#[pyfunction]
fn assemble_amdgcn(py: Python<'_>, assembly: &str, arch: &str, features: &str) -> PyResult<Vec<u8>> {
    in_background(py, || toolchain::assemble_amdgcn(assembly, arch, features))
}

/// Links a relocatable object into a code object that the HIP runtime loads.
#[pyfunction]
fn link_hsaco(py: Python<'_>, object: &[u8]) -> PyResult<Vec<u8>> {
    in_background(py, || toolchain::link_hsaco(object))
}

/// The bitcode of a device library such as `ocml`: in `folder`, or else in ROCm, a Triton installation or conda.
#[pyfunction]
#[pyo3(signature = (name, folder=None))]
fn device_library(py: Python<'_>, name: &str, folder: Option<PathBuf>) -> PyResult<PathBuf> {
    in_background(py, || toolchain::device_library(name, folder.as_deref()))
}

fn target(arch: &str, features: &str) -> smalti::Result<Target> {
    Target::new(arch)?.with_features(features)
}

/// The name of a function, whether it is a declaration and is external, its calling convention, and its attributes.
type Function = (String, bool, bool, u32, Vec<(String, String)>);

/// A valid module of LLVM IR. A method that fails leaves it as it was.
#[pyclass(module = "smalti._native", frozen)]
pub struct LlvmModule(Mutex<toolchain::Module>);

impl LlvmModule {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut toolchain::Module) -> smalti::Result<T> + Send,
    ) -> PyResult<T> {
        in_background(py, || work(&mut lock(&self.0)))
    }
}

/// Methods that hand their arguments on as they are.
macro_rules! forward {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $output:ty;)*) => {
        #[pymethods]
        impl LlvmModule {$(
            fn $name(&self, py: Python<'_>, $($argument: $ty),*) -> PyResult<$output> {
                self.with(py, |module| module.$name($($argument),*))
            }
        )*}
    };
}

forward! {
    set_calling_conv(function: &str, convention: u32) -> ();
    add_fn_attr(function: &str, name: &str, value: &str) -> ();
    remove_fn_attr(function: &str, name: &str) -> ();
    set_all_fn_arg_inreg(function: &str) -> ();
    attach_target_triple() -> ();
    set_isa_version(arch: &str) -> ();
    set_abi_version(version: u32) -> ();
    set_bool_control_constant(name: &str, enable: bool) -> ();
    need_extern_lib(name: &str) -> bool;
    cleanup_bitcode_metadata() -> ();
    disable_print_inline() -> ();
}

#[pymethods]
impl LlvmModule {
    #[new]
    fn new(py: Python<'_>, text: &str, name: &str) -> PyResult<Self> {
        in_background(py, || toolchain::Module::parse(text, name)).map(Mutex::new).map(Self)
    }

    fn functions(&self, py: Python<'_>) -> PyResult<Vec<Function>> {
        let describe = |it: toolchain::Function| {
            (it.name, it.is_declaration, it.is_external, it.calling_convention, it.attributes)
        };
        self.with(py, |module| Ok(module.functions().iter().cloned().map(describe).collect()))
    }

    fn attach_datalayout(&self, py: Python<'_>, arch: &str, features: &str) -> PyResult<()> {
        self.with(py, |module| module.attach_datalayout(&target(arch, features)?))
    }

    fn link_extern_libs(&self, py: Python<'_>, paths: Items<PathBuf>) -> PyResult<()> {
        self.with(py, |module| module.link_extern_libs(&paths))
    }

    fn optimize(&self, py: Python<'_>, arch: &str, features: &str, pipeline: &str) -> PyResult<()> {
        self.with(py, |module| module.optimize(&target(arch, features)?, pipeline))
    }

    fn emit_assembly(&self, py: Python<'_>, arch: &str, features: &str) -> PyResult<String> {
        self.with(py, |module| module.emit_assembly(&target(arch, features)?))
    }

    fn emit_object(&self, py: Python<'_>, arch: &str, features: &str) -> PyResult<Vec<u8>> {
        self.with(py, |module| module.emit_object(&target(arch, features)?))
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |module| Ok(module.to_string()))
    }
}
