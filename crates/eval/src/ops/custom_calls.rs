//! The custom calls whose meaning is known: checks, markers that return their operand, and a few functions.

use smalti_ir::{FloatFormat, Ir, Result, bail, ensure, error};
use smalti_stablehlo::stablehlo::CustomCallOp;

use super::reductions::sort;
use super::shapes::{iota, resize};
use crate::element::{Bits, Element, Number, decode_float};
use crate::offsets::index_at;
use crate::summary::spell;
use crate::tensor::Tensor;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    Check(Tolerance),
    /// Says where or how a tensor is stored, which does not change its value.
    Marker,
    /// JAX's check that symbolic sizes meet their constraints.
    ShapeAssertion,
    /// Memory with undefined contents.
    Uninitialized,
    Erf,
    TopK,
}

/// How far apart two floats may be. Other numbers must be equal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tolerance {
    Absolute(f64),
    UnitsInLastPlace(u128),
}

impl Target {
    pub fn of(ir: &Ir, op: CustomCallOp) -> Result<Self> {
        Ok(match op.call_target_name(ir).as_str(ir) {
            // The tolerances are those that StableHLO's test data is meant for.
            "check.expect_eq" => Self::Check(Tolerance::Absolute(0.0)),
            "check.expect_almost_eq" => Self::Check(Tolerance::Absolute(1e-3)),
            "check.eq" => Self::Check(Tolerance::Absolute(1e-4)),
            "check.expect_close" => Self::Check(Tolerance::UnitsInLastPlace(3)),
            "Sharding" | "LayoutConstraint" | "MoveToDevice" | "MoveToHost" | "annotate_device_placement" => {
                Self::Marker
            }
            "shape_assertion" => Self::ShapeAssertion,
            "AllocateBuffer" => Self::Uninitialized,
            "mhlo.erf" => Self::Erf,
            "mhlo.topk" | "TopK" => Self::TopK,
            name => bail!("the custom call @{} cannot be evaluated", name.escape_debug()),
        })
    }
}

pub(super) fn call(ir: &Ir, op: CustomCallOp, target: Target, operands: &[Tensor]) -> Result<Vec<Tensor>> {
    let result_shape = |index: usize| {
        let result = op.results(ir).get(index).ok_or_else(|| error!("has too few results"))?;
        super::static_shape(ir, result.ty(ir))
    };
    match (target, operands) {
        (Target::Check(tolerance), [actual, expected]) => {
            check(actual, expected, tolerance).map_err(|error| error.about(op.call_target_name(ir).as_str(ir)))?;
            // `check.eq` also returns its verdict.
            op.results(ir).iter().map(|_| Tensor::new(&[], &[true])).collect()
        }
        (Target::Marker, _) => Ok(operands.to_vec()),
        (Target::ShapeAssertion, [holds, details @ ..]) => {
            ensure!(holds.all_bits().all(|bits| bits != 0), "{}", assertion_message(ir, op, details));
            Ok(Vec::new())
        }
        (Target::Uninitialized, []) => {
            let shape = result_shape(0)?;
            Ok(vec![Tensor::filled(Element::of(ir, op.results(ir)[0].ty(ir))?, &shape, Element::ZERO)?])
        }
        (Target::Erf, [x]) => {
            let numbers = x.numbers().map(|number| Number::Float(libm::erf(number.to_f64())));
            Ok(vec![Tensor::from_numbers(x.element(), x.shape(), numbers)?])
        }
        (Target::TopK, [x]) if x.rank() > 0 => top_k(x, result_shape(0)?.last().copied().unwrap_or(0)),
        _ => bail!("@{} does not take these operands", op.call_target_name(ir).as_str(ir)),
    }
}

/// The op's message, in which `{0}`, `{1}` and so on stand for `details`.
fn assertion_message(ir: &Ir, op: CustomCallOp, details: &[Tensor]) -> String {
    let template = op.attr(ir, "error_message").and_then(|message| message.as_str(ir));
    let mut message = template.unwrap_or("an assertion about shapes fails").to_owned();
    for (index, detail) in details.iter().enumerate() {
        if let Some(number) = detail.numbers().next() {
            message = message.replace(&format!("{{{index}}}"), &spell(detail.element(), number));
        }
    }
    message
}

/// The `k` greatest elements along the last dimension, and their indices.
fn top_k(operand: &Tensor, k: usize) -> Result<Vec<Tensor>> {
    let last = operand.rank() - 1;
    ensure!(k <= operand.shape()[last], "{} does not have {k} elements in a row", operand.type_name());
    let number = |offset: usize| operand.element().decode(operand.bits(offset));
    let is_greater = |a: usize, b: usize| match (number(a), number(b)) {
        (Number::Int(a), Number::Int(b)) => Ok(a > b),
        (a, b) => Ok(a.to_f64().total_cmp(&b.to_f64()).is_gt()),
    };
    let sorted = sort(&[operand.clone(), iota(Element::I32, operand.shape(), last)?], last, is_greater)?;
    sorted.iter().map(|tensor| resize(tensor, last, k as i128)).collect()
}

fn check(actual: &Tensor, expected: &Tensor, tolerance: Tolerance) -> Result<()> {
    let element = actual.element();
    let is_same_type = element == expected.element() && actual.shape() == expected.shape();
    ensure!(is_same_type, "got {}, expected {}", actual.type_name(), expected.type_name());
    let agree = |a: Bits, b: Bits| match element {
        Element::Float(format) => tolerance.allows(format, a, b),
        Element::Complex(format) => {
            let part = |bits: Bits, shift: u32| bits >> shift & Element::Float(format).mask();
            [0, format.width()].iter().all(|&shift| tolerance.allows(format, part(a, shift), part(b, shift)))
        }
        _ => a == b,
    };
    let mut differing = (0..actual.len()).filter(|&offset| !agree(actual.bits(offset), expected.bits(offset)));
    let Some(first) = differing.next() else { return Ok(()) };
    let [got, wanted] = [actual, expected].map(|tensor| spell(element, element.decode(tensor.bits(first))));
    bail!(
        "got {got}, expected {wanted} at index {:?}; {} of {} elements differ",
        index_at(actual.shape(), first),
        1 + differing.count(),
        actual.len()
    )
}

impl Tolerance {
    /// A NaN agrees with any other, and an infinity only with itself.
    fn allows(self, format: FloatFormat, a: Bits, b: Bits) -> bool {
        let [x, y] = [a, b].map(|bits| decode_float(format, bits));
        if !x.is_finite() || !y.is_finite() {
            return x == y || (x.is_nan() && y.is_nan());
        }
        match self {
            Self::Absolute(limit) => (x - y).abs() <= limit,
            Self::UnitsInLastPlace(limit) => {
                // The bits of a magnitude count the floats between it and zero.
                let rank =
                    |bits: Bits| if format.is_negative(bits) { -(format.negate(bits) as i128) } else { bits as i128 };
                rank(a).abs_diff(rank(b)) <= limit
            }
        }
    }
}
