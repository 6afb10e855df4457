//! Mathematical functions: an instruction where there is one, and else ocml.

use smalti_gpu::emit::Emitter;
use smalti_gpu::llvm::OpKind as Llvm;
use smalti_ir::{Ir, Op, Result, Type, Value};
use smalti_std::math::OpKind as Math;
use smalti_triton::tt;

use super::{Lowering, unsupported};
use crate::kind::Kind;

/// The intrinsic that is exact for every type.
fn exact_intrinsic(ir: &Ir, op: Op) -> Option<&'static str> {
    if let Some(function) = Math::of(ir, op) {
        return exact_function(function);
    }
    Some(match Kind::of(ir, op) {
        Kind::Maxsi => "llvm.smax",
        Kind::Minsi => "llvm.smin",
        Kind::Maxui => "llvm.umax",
        Kind::Minui => "llvm.umin",
        Kind::Maxnumf => "llvm.maxnum",
        Kind::Minnumf => "llvm.minnum",
        Kind::Maximumf => "llvm.maximum",
        Kind::Minimumf => "llvm.minimum",
        Kind::PreciseSqrt => "llvm.sqrt",
        _ => return None,
    })
}

fn exact_function(function: Math) -> Option<&'static str> {
    Some(match function {
        Math::Absf => "llvm.fabs",
        Math::Copysign => "llvm.copysign",
        Math::Floor => "llvm.floor",
        Math::Ceil => "llvm.ceil",
        Math::Trunc => "llvm.trunc",
        Math::Round => "llvm.round",
        Math::Roundeven => "llvm.roundeven",
        Math::Fma => "llvm.fma",
        Math::Ctpop => "llvm.ctpop",
        _ => return None,
    })
}

/// The name of `function` in ocml, if it is there.
fn name_in_ocml(function: Math) -> Option<&'static str> {
    let (_, name) = function.def().name.split_once('.')?;
    match function {
        Math::Powf => Some("pow"),
        Math::Sin | Math::Cos | Math::Tan | Math::Asin | Math::Acos | Math::Atan | Math::Atan2 => Some(name),
        Math::Sinh | Math::Cosh | Math::Tanh | Math::Asinh | Math::Acosh | Math::Atanh => Some(name),
        Math::Exp | Math::Exp2 | Math::Expm1 | Math::Log | Math::Log2 | Math::Log10 | Math::Log1p => Some(name),
        Math::Cbrt | Math::Rsqrt | Math::Erf | Math::Erfc => Some(name),
        _ => None,
    }
}

/// 2 to the power of an `f32`. The instruction alone flushes a denormal result.
pub fn exp2(e: &mut Emitter<'_>, exponent: Value, ftz: bool) -> Value {
    e.intrinsic(if ftz { "llvm.amdgcn.exp2" } else { "llvm.exp2" }, &[exponent], Type::F32)
}

/// e to the power of an `f32`, with the error of one more product.
pub fn fast_exp(e: &mut Emitter<'_>, exponent: Value, ftz: bool) -> Value {
    let factor = e.float(Type::F32, std::f64::consts::LOG2_E);
    let scaled = e.binary(Llvm::Fmul, exponent, factor);
    exp2(e, scaled, ftz)
}

pub fn fast_divide(e: &mut Emitter<'_>, dividend: Value, divisor: Value) -> Value {
    let inverse = e.intrinsic("llvm.amdgcn.rcp", &[divisor], e.ty(divisor));
    e.binary(Llvm::Fmul, dividend, inverse)
}

impl Lowering<'_> {
    /// [`fast_exp`] of each of `exponents`, with two products in one instruction.
    pub fn exponentials(&mut self, exponents: &[Value]) -> Vec<Value> {
        let scaled = self.in_pairs(&[exponents], Type::F32, |lowering, pair| {
            let factor = lowering.e.float(lowering.e.ty(pair[0]), std::f64::consts::LOG2_E);
            lowering.e.binary(Llvm::Fmul, pair[0], factor)
        });
        scaled.into_iter().map(|value| exp2(&mut self.e, value, false)).collect()
    }

    pub fn math(&mut self, op: Op, operands: &[Value], ty: Type) -> Result<Value> {
        let ir = self.ir();
        if let Some(intrinsic) = exact_intrinsic(ir, op) {
            return Ok(self.e.intrinsic(intrinsic, operands, ty));
        }
        if let (Some(op), &[value, low, high]) = (op.cast::<tt::ClampfOp>(ir), operands) {
            let keeps_nan = op.propagate_nan(ir) == tt::PropagateNan::All;
            return Ok(clamp(&mut self.e, value, low, high, keeps_nan));
        }
        if matches!(ty, Type::F16 | Type::BF16) {
            let wide: Vec<Value> = operands.iter().map(|&value| self.e.cast(Llvm::Fpext, value, Type::F32)).collect();
            let result = self.math(op, &wide, Type::F32)?;
            return Ok(self.e.cast(Llvm::Fptrunc, result, ty));
        }
        if let (Kind::ApproxDivf, &[dividend, divisor]) = (Kind::of(ir, op), operands) {
            return Ok(match ty {
                Type::F32 => fast_divide(&mut self.e, dividend, divisor),
                _ => self.e.binary(Llvm::Fdiv, dividend, divisor),
            });
        }
        let function = Math::of(ir, op).ok_or_else(unsupported)?;
        apply(&mut self.e, function, operands, ty, self.options.ftz).ok_or_else(unsupported)
    }
}

fn clamp(e: &mut Emitter<'_>, value: Value, low: Value, high: Value, keeps_nan: bool) -> Value {
    let raised = e.intrinsic("llvm.maxnum", &[value, low], e.ty(value));
    let clamped = e.intrinsic("llvm.minnum", &[raised, high], e.ty(value));
    if !keeps_nan {
        return clamped;
    }
    let is_nan = e.is_nan(value);
    e.select(is_nan, value, clamped)
}

/// An intrinsic on integers that could be told to give poison for 0, or for the least number.
pub fn total_intrinsic(e: &mut Emitter<'_>, name: &str, value: Value, ty: Type) -> Value {
    let gives_poison = e.bool(false);
    e.intrinsic(name, &[value, gives_poison], ty)
}

/// A function that has no exact intrinsic, for a `ty` that is no narrow float.
fn apply(e: &mut Emitter<'_>, function: Math, operands: &[Value], ty: Type, ftz: bool) -> Option<Value> {
    Some(match (function, ty) {
        (Math::Absi, _) => total_intrinsic(e, "llvm.abs", operands[0], ty),
        (Math::Ctlz, _) => total_intrinsic(e, "llvm.ctlz", operands[0], ty),
        (Math::Cttz, _) => total_intrinsic(e, "llvm.cttz", operands[0], ty),
        (Math::Exp, Type::F32) => fast_exp(e, operands[0], false),
        (Math::Exp2, Type::F32) => exp2(e, operands[0], ftz),
        (Math::Log, Type::F32) => e.intrinsic("llvm.log", operands, ty),
        (Math::Log2, Type::F32) => e.intrinsic("llvm.log2", operands, ty),
        (Math::Sqrt, Type::F32) if ftz => e.intrinsic("llvm.amdgcn.sqrt", operands, ty),
        (Math::Sqrt, _) => e.intrinsic("llvm.sqrt", operands, ty),
        (Math::Rsqrt, Type::F32) if ftz => e.intrinsic("llvm.amdgcn.rsq", operands, ty),
        (_, Type::F32 | Type::F64) => {
            let name = format!("__ocml_{}_f{}", name_in_ocml(function)?, e.bits_of(ty));
            e.pure_call(&name, operands, ty)
        }
        _ => return None,
    })
}
