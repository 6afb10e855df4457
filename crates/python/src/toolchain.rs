//! LLVM modules and the assembler, for `smalti.llvm` and `smalti.amd`. LLVM runs in a worker process, and Ctrl-C ends it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use smalti::toolchain::{self, Target};

use crate::arguments::Items;
use crate::context::lock;
use crate::errors::runtime_error;
use crate::interrupt::interruptibly;

pub fn add_functions(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("TARGET_TRIPLE", toolchain::TARGET_TRIPLE)?;
    module.add("CALLING_CONV_AMDGPU_KERNEL", toolchain::CALLING_CONV_AMDGPU_KERNEL)?;
    module.add_class::<LlvmModule>()?;
    module.add_function(wrap_pyfunction!(assemble_amdgcn, module)?)?;
    module.add_function(wrap_pyfunction!(link_hsaco, module)?)?;
    module.add_function(wrap_pyfunction!(device_library, module)?)
}

/// Runs `work` while other Python threads go on.
pub fn in_background<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> smalti::Result<T> + Send + 'static,
) -> PyResult<T> {
    interruptibly(py, || work().map_err(runtime_error))
}

/// Assembles AMDGCN text into a relocatable object. A syntax error has its line and column.
#[pyfunction]
fn assemble_amdgcn(py: Python<'_>, assembly: String, arch: String, features: String) -> PyResult<Vec<u8>> {
    in_background(py, move || toolchain::assemble_amdgcn(&assembly, &arch, &features))
}

/// Links a relocatable object into a code object that the HIP runtime loads.
#[pyfunction]
fn link_hsaco(py: Python<'_>, object: &[u8]) -> PyResult<Vec<u8>> {
    let object = object.to_vec();
    in_background(py, move || toolchain::link_hsaco(&object))
}

/// The bitcode of a device library such as `ocml`: in `folder`, or else in ROCm, a Triton installation or conda.
#[pyfunction]
#[pyo3(signature = (name, folder=None))]
fn device_library(py: Python<'_>, name: String, folder: Option<PathBuf>) -> PyResult<PathBuf> {
    in_background(py, move || toolchain::device_library(&name, folder.as_deref()))
}

fn target(arch: &str, features: &str) -> smalti::Result<Target> {
    Target::new(arch)?.with_features(features)
}

/// The name of a function, whether it is a declaration and is external, its calling convention, and its attributes.
type Function = (String, bool, bool, u32, Vec<(String, String)>);

/// A valid module of LLVM IR. A method that fails leaves it as it was.
#[pyclass(module = "smalti._native", frozen)]
pub struct LlvmModule(Arc<Mutex<toolchain::Module>>);

impl LlvmModule {
    fn with<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut toolchain::Module) -> smalti::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let module = Arc::clone(&self.0);
        in_background(py, move || work(&mut lock(&module)))
    }
}

/// Methods that only hand their arguments on.
macro_rules! forward {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $output:ty = ($($passed:expr),*);)*) => {
        #[pymethods]
        impl LlvmModule {$(
            fn $name(&self, py: Python<'_>, $($argument: $ty),*) -> PyResult<$output> {
                self.with(py, move |module| module.$name($($passed),*))
            }
        )*}
    };
}

forward! {
    set_calling_conv(function: String, convention: u32) -> () = (&function, convention);
    add_fn_attr(function: String, name: String, value: String) -> () = (&function, &name, &value);
    remove_fn_attr(function: String, name: String) -> () = (&function, &name);
    set_all_fn_arg_inreg(function: String) -> () = (&function);
    attach_target_triple() -> () = ();
    set_isa_version(arch: String) -> () = (&arch);
    set_abi_version(version: u32) -> () = (version);
    set_bool_control_constant(name: String, enable: bool) -> () = (&name, enable);
    need_extern_lib(name: String) -> bool = (&name);
    cleanup_bitcode_metadata() -> () = ();
    disable_print_inline() -> () = ();
}

#[pymethods]
impl LlvmModule {
    #[new]
    fn new(py: Python<'_>, text: String, name: String) -> PyResult<Self> {
        let module = in_background(py, move || toolchain::Module::parse(&text, &name))?;
        Ok(Self(Arc::new(Mutex::new(module))))
    }

    fn functions(&self, py: Python<'_>) -> PyResult<Vec<Function>> {
        let describe = |it: toolchain::Function| {
            (it.name, it.is_declaration, it.is_external, it.calling_convention, it.attributes)
        };
        self.with(py, move |module| Ok(module.functions().iter().cloned().map(describe).collect()))
    }

    fn attach_datalayout(&self, py: Python<'_>, arch: String, features: String) -> PyResult<()> {
        self.with(py, move |module| module.attach_datalayout(&target(&arch, &features)?))
    }

    fn link_extern_libs(&self, py: Python<'_>, paths: Items<PathBuf>) -> PyResult<()> {
        self.with(py, move |module| module.link_extern_libs(&paths))
    }

    fn optimize(&self, py: Python<'_>, arch: String, features: String, pipeline: String) -> PyResult<()> {
        self.with(py, move |module| module.optimize(&target(&arch, &features)?, &pipeline))
    }

    fn emit_assembly(&self, py: Python<'_>, arch: String, features: String) -> PyResult<String> {
        self.with(py, move |module| smalti::amd::translate_to_asm(module, &target(&arch, &features)?))
    }

    fn __str__(&self, py: Python<'_>) -> PyResult<String> {
        self.with(py, |module| Ok(module.to_string()))
    }
}
