//! `smalti._native`, the compiled half of the Python package. `docs/python.md` is the manual.

#![allow(unexpected_cfgs, reason = "the macros behind multiple-pymethods name targets that some compilers lack")]

mod affine;
mod amd;
mod arguments;
mod attrs;
mod casters;
mod classes;
mod context;
mod errors;
mod eval;
mod formats;
mod graph;
mod interrupt;
mod jax_ext;
mod location;
mod mosaic;
mod ops;
mod ownership;
mod passes;
mod profile;
mod recent_constants;
mod scope;
mod shard;
mod simulate;
mod tables;
mod toolchain;
mod types;

use std::ffi::OsString;

use pyo3::prelude::*;

/// It maps memory in huge pages. With the system's allocator, page faults take half of the time of building a program.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An object whose class is known only at run time.
type Object<'py> = PyResult<Bound<'py, PyAny>>;
type MaybeObject<'py> = PyResult<Option<Bound<'py, PyAny>>>;
type Objects<'py> = PyResult<Vec<Bound<'py, PyAny>>>;

/// Runs the `smalti` command, and returns its exit status.
#[pyfunction]
fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| smalti_cli::run(arguments))
}

fn add_ir_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<context::Context>()?;
    module.add_class::<context::DialectRegistry>()?;
    module.add_class::<classes::TypeID>()?;
    module.add_class::<location::Location>()?;
    location::add_classes(module)?;
    types::add_classes(module)?;
    attrs::add_classes(module)?;
    affine::add_classes(module)?;
    graph::add_classes(module)?;
    ops::add_classes(module)
}

/// Adds a module that `import` finds, and that `fill` fills.
fn add_submodule(
    parent: &Bound<'_, PyModule>,
    name: &str,
    fill: fn(&Bound<'_, PyModule>) -> PyResult<()>,
) -> PyResult<()> {
    let full_name = format!("smalti._native.{name}");
    let module = PyModule::new(parent.py(), &full_name)?;
    fill(&module)?;
    // PyO3 lists private names there too.
    module.delattr("__all__")?;
    parent.py().import("sys")?.getattr("modules")?.set_item(full_name, &module)?;
    parent.add(name, module)
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(run_command, module)?)?;
    module.add_function(wrap_pyfunction!(shard::shard, module)?)?;
    module.add_function(wrap_pyfunction!(shard::plan, module)?)?;
    module.add_function(wrap_pyfunction!(shard::read_program, module)?)?;
    module.add_function(wrap_pyfunction!(casters::enable_casters, module)?)?;
    module.add_class::<ops::OpBuilder>()?;
    add_submodule(module, "ir", add_ir_classes)?;
    tables::add_functions(module)?;
    passes::add_functions(module)?;
    eval::add_functions(module)?;
    formats::add_functions(module)?;
    jax_ext::add_functions(module)?;
    mosaic::add_functions(module)?;
    toolchain::add_functions(module)?;
    amd::add_functions(module)?;
    module.delattr("__all__")
}
