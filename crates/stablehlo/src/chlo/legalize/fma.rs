//! A fused multiply-add from plain arithmetic, for readers that have no `stablehlo.fma`.
//!
//! The product of two floats of up to 32 bits is exact in f64. Rounding its sum twice, to f64 and then to the narrow type,
//! could go wrong at a tie. So the first rounding is *to odd*: an inexact sum takes the neighbour whose last bit is set,
//! which is never a tie of the narrow type. Knuth's TwoSum tells whether the sum was exact, and on which side it fell.

use smalti_ir::{Builder, Ir, Op, Place, Result, Type};

use super::terms::{Term, evaluate};
use crate::stablehlo::FmaOp;

/// Rewrites each `stablehlo.fma` on f32 in `root`, to the same bits. Those of other types stay.
pub fn expand_fma(ir: &mut Ir, root: Op) -> Result<()> {
    let is_expandable = |op: &Op| op.is::<FmaOp>(ir) && op.results(ir)[0].ty(ir).element(ir) == Type::F32;
    for op in root.walk(ir).filter(is_expandable).collect::<Vec<_>>() {
        let operands = op.operands(ir).to_vec();
        let loc = op.loc(ir);
        let b = &mut Builder::at(ir, Place::Before(op)).with_loc(loc);
        let result = evaluate(b, &operands, |terms| {
            let [a, b, c] = [0, 1, 2].map(|index| terms[index].convert(Type::F64));
            sum_to_odd(a * b, c).convert(Type::F32)
        })?;
        ir.replace(op, &[result])?;
    }
    Ok(())
}

fn sum_to_odd<'f>(x: Term<'f>, y: Term<'f>) -> Term<'f> {
    let sum = x + y;
    let y_taken = sum - x;
    let error = (x - (sum - y_taken)) + (y - y_taken);

    // The bits of a float count up with its magnitude. An infinite sum has NaN as its error, and so stays.
    let bits = sum.bitcast(Type::I64);
    let one = bits.integer(1);
    let toward_zero = (error * sum.sign()).lt(0.0).pick(bits - one, bits);
    error.abs().gt(0.0).pick(toward_zero | one, bits).bitcast(Type::F64)
}
