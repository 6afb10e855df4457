//! An evaluator of StableHLO, written from its specification.
//!
//! [`evaluate`] runs a module on tensors: a plain or sharded program as a whole, and a manual computation or a
//! per-device program on simulated devices. It is for checking programs and the passes that change them, so it is plain
//! and not fast, and it shares no logic with those passes.

mod constants;
mod devices;
mod element;
mod limits;
mod machine;
mod npy;
mod offsets;
mod ops;
mod program;
mod quantized;
mod scalar;
mod summary;
mod tensor;

use std::fmt;

use smalti_ir::{Ir, Op, Result, bail, ensure};
use smalti_stablehlo::chlo;

#[doc(hidden)]
pub use self::devices::Placement;
pub use self::element::{Element, Number};
pub use self::limits::{MAX_DEVICES, MAX_ELEMENTS, MAX_STEPS};
use self::program::Program;
pub use self::tensor::Tensor;

/// Runs the function `main` of `module` on `arguments`, and gives its results.
///
/// Arguments and results are whole tensors, also for a per-device program. Tuples are taken apart, and tokens left out.
/// A failed check is an error. The module stays as it is.
pub fn evaluate(ir: &mut Ir, module: impl Into<Op>, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
    let Evaluation { results, outfeed, .. } = evaluate_with_infeed(ir, module, arguments, &[])?;
    ensure!(outfeed.is_empty(), "the program also sends tensors to its host, which would be lost here");
    Ok(results)
}

/// As [`evaluate`], for a program that talks to its host. `infeed` is what it receives, in order.
pub fn evaluate_with_infeed(
    ir: &mut Ir,
    module: impl Into<Op>,
    arguments: &[Tensor],
    infeed: &[Tensor],
) -> Result<Evaluation> {
    with_program(ir, module.into(), |program| program.run(arguments, infeed))
}

/// What [`evaluate`] takes for `module`. Fails if the module is too large or cannot be evaluated.
pub fn parameters(ir: &mut Ir, module: impl Into<Op>) -> Result<Vec<Parameter>> {
    with_program(ir, module.into(), |program| {
        program.check()?;
        program.parameters()
    })
}

/// Gives `job` the program of `module`. CHLO, and the form in which JAX 0.6 exports sdy's ops, are rewritten in a copy.
fn with_program<T>(ir: &mut Ir, module: Op, job: impl FnOnce(&Program<'_>) -> Result<T>) -> Result<T> {
    ir.verify(module)?;
    let has_chlo = module.walk(ir).any(|op| chlo::OpKind::of(ir, op).is_some());
    if !has_chlo && module.attr(ir, "mhlo.frontend_attributes").is_none() {
        return job(&Program::new(ir, module)?);
    }
    let copy = ir.clone_op(module);
    let rewritten = smalti_shardy::import_from_xla(ir, copy).and_then(|()| chlo::legalize(ir, copy));
    let outcome = rewritten.and_then(|()| job(&Program::new(ir, copy)?));
    ir.erase(copy)?;
    outcome
}

/// All that a run gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evaluation {
    /// The results of the function.
    pub results: Vec<Tensor>,
    /// What the program sent to its host, in order.
    pub outfeed: Vec<Tensor>,
    /// How many checks ran. All of them held.
    pub checks: usize,
}

/// That of a run which gives only results.
impl From<Vec<Tensor>> for Evaluation {
    fn from(results: Vec<Tensor>) -> Self {
        Self { results, outfeed: Vec::new(), checks: 0 }
    }
}

/// One tensor that a program takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its place among the arguments.
    pub index: usize,
    /// The name in its location, which JAX takes from Python.
    pub name: Option<String>,
    /// The type of its elements.
    pub element: Element,
    /// The size of each dimension, or `None` where any will do.
    pub shape: Vec<Option<usize>>,
}

impl Parameter {
    #[doc(hidden)]
    pub fn new(index: usize, name: Option<String>, element: Element, shape: &[usize]) -> Self {
        Self { index, name, element, shape: shape.iter().copied().map(Some).collect() }
    }

    /// `argument 2 (weights)`, for messages.
    pub fn label(&self) -> String {
        match &self.name {
            Some(name) => format!("argument {} ({})", self.index, name.replace(char::is_control, "?")),
            None => format!("argument {}", self.index),
        }
    }

    /// Fails unless `argument` has this type.
    pub fn check(&self, argument: &Tensor) -> Result<()> {
        let sizes_fit =
            self.shape.iter().zip(argument.shape()).all(|(wanted, &size)| wanted.is_none_or(|it| it == size));
        let fits = argument.element() == self.element && argument.rank() == self.shape.len() && sizes_fit;
        ensure!(fits, "{} must be {self}, not {}", self.label(), argument.type_name());
        Ok(())
    }
}

/// The type, as MLIR writes it.
impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |size: &Option<usize>| size.map_or("?x".to_owned(), |size| format!("{size}x"));
        write!(f, "tensor<{}{}>", self.shape.iter().map(size).collect::<String>(), self.element)
    }
}

/// Fails unless there is a parameter at `index`, and `argument` has its type.
pub fn check_argument(parameters: &[Parameter], index: usize, argument: &Tensor) -> Result<()> {
    match parameters.get(index) {
        Some(parameter) => parameter.check(argument),
        None => bail!("there is no argument {index}: the program takes {}", parameters.len()),
    }
}

/// Fails unless `given` is the number of `parameters`, and names the first argument that is missing or too many.
pub fn check_argument_count(parameters: &[Parameter], given: usize) -> Result<()> {
    let count = parameters.len();
    let takes = format!("the program takes {count} argument{}, not {given}", if count == 1 { "" } else { "s" });
    if let Some(missing) = parameters.get(given) {
        bail!("{} is missing, which is a {missing}: {takes}", missing.label());
    }
    ensure!(given == count, "argument {count} is one too many: {takes}");
    Ok(())
}
