//! Infers how each array of a kernel lies in registers, in tensor memory and in shared memory.
//!
//! Each such array is a *variable*, and each op states [relations](relation) between its own variables: [`rules`] has
//! those. The [`search`] draws all that follows from them, and then guesses. Its guesses and their order are those that
//! JAX's lowering expects, since there is often more than one solution, and it supports only some.
//!
//! A relation remembers its op. So where there is no solution, [`conflict`] can find a few ops that have none by
//! themselves, and [`wording`] can say what they disagree about.

mod attributes;
mod conflict;
mod divisibility;
mod layouts;
mod pressure;
mod problem;
mod relation;
mod report;
mod rules;
mod search;
mod suggestions;
mod wording;

use smalti_ir::{Ir, Op, Result, error};
use smalti_passes::PassDef;
use smalti_passes::transforms::{CANONICALIZE, CSE};

use self::problem::Problem;
pub use self::report::{Access, Choice, LayoutReport, Line, Relayout};
use self::search::Solution;
use crate::DumpOptions;

/// The pass of [`infer_layouts`].
pub static INFER_LAYOUTS: PassDef = PassDef::new(
    "mosaic-gpu-infer-layouts",
    "Choose the layouts of registers and tensor memory, and the transforms of shared memory",
    |pass, module| infer_layouts(pass, module),
)
.on("builtin.module");

/// Gives each op of the kernel `module` the attributes `in_layouts`, `out_transforms` and so on, as JAX's lowering
/// takes them.
///
/// If there is no solution, the error is at an op that cannot be satisfied. Its notes have the other ops of the
/// conflict, and what would resolve it. The module then stays as it is.
pub fn infer_layouts(ir: &mut Ir, module: impl Into<Op>) -> Result<()> {
    let (problem, solution) = solve(ir, module.into())?;
    attributes::write(ir, &problem, &solution)
}

/// The layouts that JAX would choose for each line of the kernel `module`, and what they cost.
/// The module stays as it is.
pub fn layout_report(ir: &mut Ir, module: impl Into<Op>) -> Result<LayoutReport> {
    let module = module.into();
    ir.verify(module)?;
    check_is_not_lowered(ir, module)?;
    let copy = ir.clone_op(module);
    // JAX cleans a kernel up before it infers, and what is unused then needs no layout.
    let report = crate::kernel::run_passes(ir, copy, &[&CANONICALIZE, &CSE])
        .and_then(|()| solve(ir, copy))
        .map(|(problem, solution)| report::of(ir, copy, &problem, &solution));
    ir.erase(copy)?;
    report
}

fn check_is_not_lowered(ir: &Ir, module: Op) -> Result<()> {
    if module.walk(ir).any(|op| *op.def(ir).dialect == crate::DIALECT) {
        return Ok(());
    }
    let advice = error!("in Python, smalti.pallas.kernels(f, *args) gives the kernels of a function before lowering");
    Err(module.error(ir, "has no op of mosaic_gpu, and so no layouts: it is lowered, or no kernel").with_note(advice))
}

fn solve(ir: &Ir, module: Op) -> Result<(Problem, Solution)> {
    ir.verify(module)?;
    let problem = rules::read(ir, module)?;
    let dumps = DumpOptions::reading(ir, module);
    if dumps.constraint_system {
        dumps.write("constraint_system.txt", wording::system(ir, &problem).as_bytes())?;
    }
    let all: Vec<_> = problem.constraints.iter().collect();
    match search::solve(&problem, &all, &search::Scope::Everything) {
        Ok(solution) => Ok((problem, solution)),
        Err(failure) => Err(wording::explain(ir, module, &problem, failure)),
    }
}
