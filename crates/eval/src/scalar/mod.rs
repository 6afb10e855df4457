//! What the elementwise ops do to one element.

mod complex;
mod float;
mod integer;

use std::cmp::Ordering;

use smalti_ir::{Ir, Op, Result, error};
use smalti_stablehlo::stablehlo::{CompareOp, ComparisonDirection, ComparisonType, OpKind, ReducePrecisionOp};

use crate::element::{Bits, Element, Number, decode_complex, decode_float, encode_complex, encode_float};
use crate::quantized::expressed_element;

/// The function that an elementwise op applies. It takes as many of the three arguments as the op has operands.
pub(crate) type Kernel = Box<dyn Fn([Bits; 3]) -> Bits>;

/// Whether [`kernel`] knows ops of this kind.
pub(crate) fn is_elementwise(kind: OpKind) -> bool {
    use OpKind::{Clamp, Select, UniformDequantize, UniformQuantize};
    kind.def().traits.contains(smalti_ir::Traits::ELEMENTWISE)
        || matches!(kind, Clamp | Select | UniformDequantize | UniformQuantize)
}

/// The function of the elementwise `op`. If the op is quantized, it works on the expressed type.
pub(crate) fn kernel(ir: &Ir, op: Op, kind: OpKind) -> Result<Kernel> {
    let input = expressed_element(ir, op.operands(ir)[0].ty(ir))?;
    let output = expressed_element(ir, op.results(ir)[0].ty(ir))?;
    if let Some(compare) = op.cast::<CompareOp>(ir) {
        let total_order = compare.compare_type(ir) == Some(ComparisonType::TotalOrder);
        return Ok(comparison(input, compare.comparison_direction(ir), total_order));
    }
    if let (Some(reduce), Element::Float(format)) = (op.cast::<ReducePrecisionOp>(ir), input) {
        let precision = float::Precision::new(format, reduce.exponent_bits(ir), reduce.mantissa_bits(ir));
        return Ok(Box::new(move |[x, ..]| encode_float(format, precision.reduce(decode_float(format, x)))));
    }
    plain_kernel(kind, input, output).ok_or_else(|| error!("cannot be evaluated on {input}"))
}

/// The function of an op that has no attributes, and whose first operand is of type `input`.
pub(crate) fn plain_kernel(kind: OpKind, input: Element, output: Element) -> Option<Kernel> {
    match kind {
        OpKind::Convert | OpKind::UniformQuantize | OpKind::UniformDequantize if input == output => {
            Some(Box::new(|[x, ..]| x))
        }
        OpKind::Convert | OpKind::UniformQuantize | OpKind::UniformDequantize => {
            Some(Box::new(move |[x, ..]| output.encode(input.decode(x))))
        }
        OpKind::Select => Some(Box::new(|[pred, on_true, on_false]| if pred != 0 { on_true } else { on_false })),
        OpKind::Clamp => {
            let max = plain_kernel(OpKind::Max, input, output)?;
            let min = plain_kernel(OpKind::Min, input, output)?;
            Some(Box::new(move |[least, x, greatest]| min([max([x, least, 0]), greatest, 0])))
        }
        _ => match input {
            Element::Bool | Element::Int { .. } => integer::kernel(kind, input),
            Element::Float(format) => float::kernel(kind, format),
            Element::Complex(format) => {
                if let Some(part) = complex::to_real(kind) {
                    return Some(Box::new(move |[z, ..]| encode_float(format, part(decode_complex(format, z)))));
                }
                let function = complex::function(kind)?;
                Some(Box::new(move |[a, b, _]| {
                    encode_complex(format, function(decode_complex(format, a), decode_complex(format, b)))
                }))
            }
        },
    }
}

fn comparison(element: Element, direction: ComparisonDirection, total_order: bool) -> Kernel {
    use ComparisonDirection::{Eq, Ge, Gt, Le, Lt, Ne};
    Box::new(move |[a, b, _]| {
        let order = match (element.decode(a), element.decode(b)) {
            (Number::Int(a), Number::Int(b)) => Some(a.cmp(&b)),
            (Number::Float(a), Number::Float(b)) if total_order => Some(a.total_cmp(&b)),
            (a, b) => complex::order(a.to_complex(), b.to_complex()),
        };
        let holds = match order {
            Some(Ordering::Less) => matches!(direction, Lt | Le | Ne),
            Some(Ordering::Equal) => matches!(direction, Le | Eq | Ge),
            Some(Ordering::Greater) => matches!(direction, Gt | Ge | Ne),
            None => direction == Ne,
        };
        holds.into()
    })
}
