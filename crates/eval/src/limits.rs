//! The limits on a program's size, and the check before a run that it is within them and can be evaluated.

use hashbrown::HashMap;
use smalti_ir::limits::with_stack;
use smalti_ir::{Ir, Op, Region, Result, Type, Value, bail, ensure};
use smalti_shardy::ManualComputationOp;
use smalti_stablehlo::stablehlo::{self as hlo, OpKind};

use crate::element::Element;
use crate::machine::{Action, Functions};
use crate::ops::custom_calls::Target;

/// The most elements that a tensor may have.
pub const MAX_ELEMENTS: usize = 1 << 24;

/// The most devices that are simulated.
pub const MAX_DEVICES: usize = 1 << 12;

/// The most steps of a run, on all devices together. A step is one multiplication in a matrix product.
pub const MAX_STEPS: u64 = 1 << 36;

/// The most calls that may be under way at once.
pub(crate) const MAX_CALL_DEPTH: usize = 1000;

/// What it takes to compute or move one element, and to start one op.
pub(crate) const STEPS_PER_ELEMENT: u64 = 16;
const STEPS_PER_OP: u64 = 1024;

/// The number of elements in `shape`, if that is within the limit.
pub(crate) fn element_count(shape: &[usize]) -> Result<usize> {
    // The other dimensions of an empty tensor are still walked, so they count too.
    let extent = shape.iter().fold(1usize, |count, &size| count.saturating_mul(size.max(1)));
    ensure!(
        extent <= MAX_ELEMENTS,
        "a tensor of shape {shape:?} is too large to evaluate: the limit is {MAX_ELEMENTS} elements"
    );
    Ok(shape.iter().product())
}

/// The declared sizes of `value`, with 1 for those that are dynamic.
fn sizes(ir: &Ir, value: Value) -> Vec<usize> {
    value.ty(ir).shape(ir).unwrap_or_default().iter().map(|&size| size.try_into().unwrap_or(1)).collect()
}

fn product(sizes: impl IntoIterator<Item = usize>) -> u64 {
    sizes.into_iter().fold(1, |count, size| count.saturating_mul(size as u64))
}

/// About how many steps `op` takes on one device, without those of its blocks and callees.
pub(crate) fn steps_of(ir: &Ir, op: Op) -> u64 {
    let count = |value: Value| product(sizes(ir, value));
    let results = op.results(ir).iter().map(|&result| count(result)).fold(0, u64::saturating_add);
    let operand = |index: usize| sizes(ir, op.operands(ir)[index]);
    let window = |attr: Option<&[i64]>| product(attr.unwrap_or_default().iter().map(|&size| size as usize));
    let applications = |count: u64| count.saturating_mul(STEPS_PER_ELEMENT);
    let inner = if let Some(dot) = op.cast::<hlo::DotGeneralOp>(ir) {
        let contracted = dot.dot_dimension_numbers(ir).lhs_contracting_dimensions(ir);
        results.saturating_mul(product(contracted.iter().map(|&dim| operand(0)[dim as usize])))
    } else if let Some(reduce) = op.cast::<hlo::ReduceWindowOp>(ir) {
        applications(results.saturating_mul(window(Some(reduce.window_dimensions(ir)))))
    } else if let Some(select) = op.cast::<hlo::SelectAndScatterOp>(ir) {
        applications(product(operand(1)).saturating_mul(window(select.window_dimensions(ir))))
    } else if let Some(numbers) =
        op.attr(ir, "dimension_numbers").and_then(|it| hlo::ConvDimensionNumbersAttr::cast(ir, it))
    {
        let filters = operand(1).get(numbers.kernel_output_feature_dimension(ir) as usize).copied().unwrap_or(1);
        results.saturating_mul(product(operand(1)) / filters.max(1) as u64)
    } else {
        match OpKind::of(ir, op) {
            Some(OpKind::Dot | OpKind::Cholesky | OpKind::TriangularSolve) => {
                results.saturating_mul(operand(0).last().map_or(1, |&size| size as u64))
            }
            // The three tensors have each dimension twice, unless it is a batch dimension.
            Some(OpKind::Einsum) => {
                results.saturating_mul(product(operand(0)).saturating_mul(product(operand(1)))).isqrt()
            }
            Some(OpKind::Sort) => applications(results.saturating_mul(results.max(1).ilog2().into())),
            Some(OpKind::Reduce | OpKind::Scatter) => {
                applications(op.operands(ir).iter().map(|&operand| count(operand)).fold(0, u64::saturating_add))
            }
            _ => 0,
        }
    };
    STEPS_PER_OP.saturating_add(inner).saturating_add(applications(results))
}

/// Looks through all that a function may run, before any of it does.
pub(crate) struct Preflight<'a> {
    ir: &'a Ir,
    functions: &'a Functions,
    /// How many devices a manual computation spreads over.
    partitions: u64,
    /// The steps of each function on one device, as far as they are known.
    known: HashMap<(Region, Setting), u64>,
}

/// Where a region stands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Setting {
    /// In a branch, which may never be taken. An export for several platforms has one for each.
    is_conditional: bool,
    /// Every device runs it already.
    is_partitioned: bool,
}

impl<'a> Preflight<'a> {
    /// Refuses the program whose entry is `body` if it is too large, or if it is sure to need what cannot be evaluated.
    /// It starts on `devices`. Each loop is taken to run once; the run itself counts the other iterations.
    pub fn check(ir: &'a Ir, functions: &'a Functions, body: Region, devices: usize, partitions: usize) -> Result<()> {
        let mut preflight = Self { ir, functions, partitions: partitions as u64, known: HashMap::new() };
        let setting = Setting { is_conditional: false, is_partitioned: devices >= partitions };
        let steps = preflight.function(body, setting)?.saturating_mul(devices as u64);
        ensure!(
            steps <= MAX_STEPS,
            "the program is too large to evaluate: it takes about {:.1e} steps, and the limit is {:.1e}",
            steps as f64,
            MAX_STEPS as f64
        );
        Ok(())
    }

    fn function(&mut self, body: Region, setting: Setting) -> Result<u64> {
        if let Some(&steps) = self.known.get(&(body, setting)) {
            return Ok(steps);
        }
        // A recursive call counts nothing here.
        self.known.insert((body, setting), 0);
        let steps = self.region(body, setting)?;
        self.known.insert((body, setting), steps);
        Ok(steps)
    }

    fn region(&mut self, region: Region, setting: Setting) -> Result<u64> {
        let ir = self.ir;
        let mut steps = 0u64;
        for op in region.ops(ir).filter(|op| op.next(ir).is_some()) {
            let own = with_stack(|| self.op(op, setting)).map_err(|error| op.blame(ir, error))?;
            steps = steps.saturating_add(own);
        }
        Ok(steps)
    }

    fn op(&mut self, op: Op, mut setting: Setting) -> Result<u64> {
        let ir = self.ir;
        for &result in op.results(ir) {
            element_count(&sizes(ir, result))?;
        }
        let action = match self.supported_action(op) {
            Ok(action) => action,
            Err(_) if setting.is_conditional => return Ok(0),
            Err(error) => return Err(error),
        };
        let mut copies = 1;
        if op.is::<ManualComputationOp>(ir) && !setting.is_partitioned {
            copies = self.partitions;
            setting.is_partitioned = true;
        }
        setting.is_conditional |= matches!(action, Action::Branch);
        let mut inner = match action {
            Action::Call(callee) => self.function(callee, setting)?,
            _ => 0,
        };
        for &region in op.regions(ir) {
            inner = inner.saturating_add(self.region(region, setting)?);
        }
        Ok(inner.saturating_mul(copies).saturating_add(steps_of(ir, op)))
    }

    fn supported_action(&self, op: Op) -> Result<Action> {
        let ir = self.ir;
        let action = Action::of(ir, self.functions, op)?;
        if let Some(call) = op.cast::<hlo::CustomCallOp>(ir) {
            Target::of(ir, call)?;
        }
        for ty in op.result_types(ir) {
            check_type(ir, ty)?;
        }
        Ok(action)
    }
}

fn check_type(ir: &Ir, ty: Type) -> Result<()> {
    if ty.is_tensor(ir) {
        return Element::of(ir, ty).map(drop);
    }
    if let Some(members) = ty.as_tuple(ir) {
        return members.iter().try_for_each(|&member| check_type(ir, member));
    }
    if hlo::TokenType::cast(ir, ty).is_none() && hlo::FutureType::cast(ir, ty).is_none() {
        bail!("values of type {} cannot be evaluated", ty.display(ir));
    }
    Ok(())
}
