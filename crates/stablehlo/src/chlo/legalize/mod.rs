//! Rewrites CHLO as StableHLO.

mod coefficients;
mod elementary;
mod fma;
mod special;
mod structural;
mod terms;

use smalti_ir::{Builder, Ir, Op, Place, Result, Type, Value, bail};
use smalti_passes::PassDef;

use self::elementary as basic;
pub use self::fma::expand_fma;
use self::terms::{Term, evaluate};
use super::OpKind;

/// The passes of this dialect.
pub static PASSES: &[&PassDef] = &[&LEGALIZE];

static LEGALIZE: PassDef =
    PassDef::new("chlo-legalize-to-stablehlo", "Rewrites CHLO as StableHLO", |pass, root| legalize(pass, root))
        .on("func.func");

/// Rewrites all CHLO ops in `root` as StableHLO, at their locations.
pub fn legalize(ir: &mut Ir, root: impl Into<Op>) -> Result<()> {
    let ops: Vec<_> = root.into().walk_post_order(ir).filter_map(|op| Some((op, OpKind::of(ir, op)?))).collect();
    for (op, kind) in ops {
        let loc = op.loc(ir);
        let results = expand(&mut Builder::at(ir, Place::Before(op)).with_loc(loc).unchecked(), op, kind);
        let mut results = results.map_err(|error| op.blame(ir, error))?;
        for (result, ty) in results.iter_mut().zip(op.result_types(ir).collect::<Vec<_>>()) {
            if result.ty(ir) != ty {
                let b = &mut Builder::at(ir, Place::Before(op)).with_loc(loc).unchecked();
                *result = crate::stablehlo::ConvertOp::builder(b, *result).result_types(&[ty]).value()?;
            }
        }
        ir.replace(op, &results)?;
    }
    Ok(())
}

fn expand(b: &mut Builder<'_>, op: Op, kind: OpKind) -> Result<Vec<Value>> {
    if let Some(op) = op.cast(b) {
        structural::top_k(b, op)
    } else if let Some(op) = op.cast(b) {
        structural::scan(b, op)
    } else if let Some(op) = op.cast(b) {
        Ok(vec![structural::ragged_dot(b, op)?])
    } else if matches!(kind, OpKind::Constant | OpKind::ConstantLike) {
        Ok(vec![structural::constant(b, op)?])
    } else {
        let is_broadcasting = op.name(b).starts_with("chlo.broadcast_");
        let operands = if is_broadcasting { structural::broadcast_operands(b, op)? } else { op.operands(b).to_vec() };
        match structural::plain_form(b, op, &operands)? {
            Some(value) => Ok(vec![value]),
            None => Ok(vec![function(b, kind, &operands)?]),
        }
    }
}

/// An elementwise function.
fn function(b: &mut Builder<'_>, kind: OpKind, operands: &[Value]) -> Result<Value> {
    let element = operands[0].ty(b).element(b);
    let cx = b.context().clone();
    if let (OpKind::Mulhi, Some((width, signedness))) = (kind, element.as_integer(b)) {
        return evaluate(b, operands, |x| basic::multiply_high(&cx, x[0], x[1], width, signedness));
    }
    let part = element.as_complex(b);
    let Some(format) = part.unwrap_or(element).as_float(b) else {
        bail!("{} has no such function", element.display(b))
    };
    let formula: for<'f> fn(&[Term<'f>], smalti_ir::FloatFormat) -> Term<'f> = match (kind, part.is_some()) {
        (OpKind::NextAfter | OpKind::BroadcastNextAfter, false) => {
            return evaluate(b, operands, |x| {
                basic::next_after(x[0], x[1], cx.int_type(format.width()), format.width())
            });
        }
        (OpKind::Tan, _) => |x, _| x[0].tan(),
        (OpKind::Square, false) => |x, _| x[0] * x[0],
        (OpKind::Conj, false) => |x, _| x[0],
        (OpKind::IsInf, false) => |x, _| x[0].abs().eq(f64::INFINITY),
        (OpKind::IsPosInf, false) => |x, _| x[0].eq(f64::INFINITY),
        (OpKind::IsNegInf, false) => |x, _| x[0].eq(f64::NEG_INFINITY),
        (OpKind::Asin, false) => |x, _| basic::asin(x[0]),
        (OpKind::Acos, false) => |x, _| basic::acos(x[0]),
        (OpKind::Atan, false) => |x, _| x[0].atan2(1.0),
        (OpKind::Asinh, false) => |x, format| basic::asinh(x[0], format),
        (OpKind::Acosh, false) => |x, format| basic::acosh(x[0], format),
        (OpKind::Atanh, false) => |x, _| basic::atanh(x[0]),
        (OpKind::Sinh, false) => |x, _| widened(x, |x| basic::sinh(x[0])),
        (OpKind::Cosh, false) => |x, _| widened(x, |x| basic::cosh(x[0])),
        (OpKind::Erf, false) => |x, _| widened(x, |x| special::erf(x[0])),
        (OpKind::Erfc, false) => |x, _| widened(x, |x| special::erfc(x[0])),
        (OpKind::ErfInv, false) => |x, _| widened(x, |x| special::erf_inv(x[0])),
        (OpKind::Lgamma, false) => |x, _| widened(x, |x| special::lgamma(x[0])),
        (OpKind::Digamma, false) => |x, _| widened(x, |x| special::digamma(x[0])),
        (OpKind::BesselI1e, false) => |x, _| widened(x, |x| special::bessel_i1e(x[0])),
        (OpKind::Zeta | OpKind::BroadcastZeta, false) => |x, _| widened(x, |x| special::zeta(x[0], x[1])),
        (OpKind::Polygamma | OpKind::BroadcastPolygamma, false) => {
            |x, _| widened(x, |x| special::polygamma(x[0], x[1]))
        }
        (OpKind::Square, true) => |z, _| basic::complex_square(z[0]),
        (OpKind::Conj, true) => |z, _| basic::conj(z[0]),
        (OpKind::Asin, true) => |z, format| basic::complex_asin(z[0], format),
        (OpKind::Acos, true) => |z, format| basic::complex_acos(z[0], format),
        (OpKind::Atan, true) => |z, _| basic::turned(z[0], basic::complex_atanh),
        (OpKind::Asinh, true) => |z, format| basic::turned(z[0], |z| basic::complex_asin(z, format)),
        (OpKind::Acosh, true) => |z, format| basic::complex_acosh(z[0], format),
        (OpKind::Atanh, true) => |z, _| basic::complex_atanh(z[0]),
        (OpKind::Sinh, true) => |z, _| basic::complex_sinh(z[0]),
        (OpKind::Cosh, true) => |z, _| basic::cosh(z[0]),
        _ => bail!("rewriting this op on {} as StableHLO is not supported", element.display(b)),
    };
    evaluate(b, operands, |terms| formula(terms, format))
}

/// Computes `formula` in f32 at least.
fn widened<'f>(operands: &[Term<'f>], formula: fn(&[Term<'f>]) -> Term<'f>) -> Term<'f> {
    let element = operands[0].element;
    let wide = if element == Type::F64 { element } else { Type::F32 };
    formula(&operands.iter().map(|operand| operand.convert(wide)).collect::<Vec<_>>()).convert(element)
}
