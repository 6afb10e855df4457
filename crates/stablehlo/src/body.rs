//! Regions seen as functions, and what makes one fit to fold tensors with.

use smalti_ir::{Context, Ir, Op, Region, Result, Type, TypeKind, Types, bail, ensure};

use crate::dim::sizes_agree;
use crate::quantized;
use crate::tensor::{Tensor, types_of};

/// The types that a region of one block takes and returns.
pub(crate) struct Body<'a> {
    cx: &'a Context,
    name: &'static str,
    pub arguments: Types,
    pub returned: Types,
}

impl<'a> Body<'a> {
    /// `name` is what errors call the region.
    pub fn of(ir: &'a Ir, name: &'static str, region: Region) -> Result<Self> {
        let Some((block, last)) = region.entry(ir).and_then(|block| Some((block, block.last_op(ir)?))) else {
            bail!("{name} is empty");
        };
        let arguments = block.argument_types(ir).collect();
        Ok(Self { cx: ir.context(), name, arguments, returned: types_of(ir, last.operands(ir)) })
    }

    pub fn require_arguments(&self, count: usize) -> Result<()> {
        let name = self.name;
        let found = self.arguments.len();
        ensure!(found == count, "{name} must take {count} arguments, but takes {found}");
        Ok(())
    }

    pub fn require_returned(&self, count: usize) -> Result<()> {
        let name = self.name;
        let found = self.returned.len();
        ensure!(found == count, "{name} must return {count} values, but returns {found}");
        Ok(())
    }

    /// Checks that an argument is a tensor of rank 0 whose element type passes `test`, as `element` does.
    pub fn require_scalar(&self, index: usize, element: Type, test: impl Fn(Type) -> bool) -> Result<()> {
        let cx = self.cx;
        let name = self.name;
        let argument = self.arguments[index];
        ensure!(
            scalar_element(cx, argument).is_some_and(test),
            "argument {index} of {name} must be tensor<{}>, but is {}",
            element.display(cx),
            argument.display(cx)
        );
        Ok(())
    }

    /// The element type of the one scalar that it returns.
    pub fn returned_scalar(&self) -> Result<Type> {
        self.require_returned(1)?;
        match scalar_element(self.cx, self.returned[0]) {
            Some(element) => Ok(element),
            None => bail!("{} must return a tensor of rank 0, not {}", self.name, self.returned[0].display(self.cx)),
        }
    }

    pub fn require_predicate(&self) -> Result<()> {
        let is_bit = self.returned_scalar()?.as_integer(self.cx).is_some_and(|(width, _)| width == 1);
        ensure!(is_bit, "{} must return tensor<i1>, not {}", self.name, self.returned[0].display(self.cx));
        Ok(())
    }

    /// Checks that it takes `count` accumulators and as many elements, and returns the accumulators.
    pub fn require_reducer(&self, count: usize) -> Result<()> {
        self.require_arguments(2 * count)?;
        self.require_returned(count)
    }

    /// Checks accumulator `index` of a reducer, and returns its element type.
    ///
    /// It folds elements of type `input` into a start value of the shape and element type `start`. It may be a
    /// tensor of some of the sizes in `kept`.
    pub fn accumulator(&self, index: usize, input: Type, start: (&[i64], Type), kept: &[i64]) -> Result<Type> {
        let cx = self.cx;
        let name = self.name;
        let types = [self.returned[index], self.arguments[index], self.arguments[self.returned.len() + index]];
        let [Some(total), Some(previous), Some(next)] = types.map(|ty| Tensor::cast(cx, ty)) else {
            bail!("{name} must take and return ranked tensors");
        };
        ensure!(
            total.agrees_with(previous) && total.element == previous.element,
            "{name} returns {total} for an accumulator that it takes as {previous}"
        );
        ensure!(
            total.agrees_with(next) && equal_up_to_precision(cx, total.element, next.element),
            "{name} cannot fold {next} into {total}"
        );
        ensure!(
            crate::dim::shapes_agree(start.0, total.shape),
            "the initial value must have the shape of the accumulator {total}"
        );
        for (from, to) in [(start.1, total.element), (input, next.element)] {
            ensure!(promotes(cx, from, to), "{name} cannot widen {} to {}", from.display(cx), to.display(cx));
        }
        let mut kept = kept.iter();
        ensure!(
            next.shape.iter().all(|&size| kept.any(|&other| sizes_agree(size, other))),
            "{name} takes {next}, whose sizes the op does not keep"
        );
        Ok(total.element)
    }

    /// The element type in which a reducer of one scalar accumulates elements of type `input`.
    pub fn scalar_accumulator(&self, input: Type) -> Result<Type> {
        self.require_reducer(1)?;
        self.accumulator(0, input, (&[], input), &[])
    }
}

/// Blames a region that returns anything but tensors on its op, before the terminator is checked.
pub(crate) fn verify_returns_tensors(ir: &Ir, op: Op) -> Result<()> {
    let ends = op.regions(ir).iter().filter_map(|region| region.entry(ir)?.terminator(ir));
    match ends.flat_map(|end| end.operand_types(ir)).find(|ty| !ty.is_tensor(ir)) {
        Some(ty) => bail!("its regions must return tensors, not {}", ty.display(ir)),
        None => Ok(()),
    }
}

fn scalar_element(cx: &Context, ty: Type) -> Option<Type> {
    Tensor::cast(cx, ty).filter(|tensor| tensor.rank() == 0).map(|tensor| tensor.element)
}

pub(crate) fn equal_up_to_precision(cx: &Context, a: Type, b: Type) -> bool {
    a == b || (a.as_float(cx).is_some() && b.as_float(cx).is_some())
}

/// Whether `to` is a number of the same kind as `from`, and at least as wide unless both are floats.
fn promotes(cx: &Context, from: Type, to: Type) -> bool {
    let same_kind = match (from.kind(cx), to.kind(cx)) {
        (TypeKind::Float(_), TypeKind::Float(_)) => return true,
        (TypeKind::Integer { .. }, TypeKind::Integer { .. }) | (TypeKind::Complex(_), TypeKind::Complex(_)) => true,
        _ => {
            quantized::is_quantized(cx, from)
                && quantized::is_quantized(cx, to)
                && quantized::expressed(cx, from) == quantized::expressed(cx, to)
        }
    };
    same_kind && quantized::stored_width(cx, from) <= quantized::stored_width(cx, to)
}
