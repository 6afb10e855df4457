//! Mathematical functions: an instruction where there is one, and else ocml.

use smalti_ir::{Op, Result, Type, Value, bail};
use smalti_triton::tt;

use super::Lowering;
use crate::tensors::int_attr;
use smalti_gpu::emit::Emitter;

/// The intrinsic that is exact for every type.
fn exact_intrinsic(name: &str) -> Option<&'static str> {
    Some(match name {
        "arith.maxsi" => "llvm.smax",
        "arith.minsi" => "llvm.smin",
        "arith.maxui" => "llvm.umax",
        "arith.minui" => "llvm.umin",
        "arith.maxnumf" => "llvm.maxnum",
        "arith.minnumf" => "llvm.minnum",
        "arith.maximumf" => "llvm.maximum",
        "arith.minimumf" => "llvm.minimum",
        "math.absf" => "llvm.fabs",
        "math.copysign" => "llvm.copysign",
        "math.floor" => "llvm.floor",
        "math.ceil" => "llvm.ceil",
        "math.trunc" => "llvm.trunc",
        "math.round" => "llvm.round",
        "math.roundeven" => "llvm.roundeven",
        "math.fma" => "llvm.fma",
        "math.ctpop" => "llvm.ctpop",
        "tt.precise_sqrt" => "llvm.sqrt",
        _ => return None,
    })
}

const IN_OCML: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf", "erfc", "exp", "exp2",
    "expm1", "log", "log10", "log1p", "log2", "pow", "rsqrt", "sin", "sinh", "tan", "tanh",
];

/// 2 to the power of an `f32`. The instruction alone flushes a denormal result.
pub fn exp2(e: &mut Emitter<'_>, exponent: Value, ftz: bool) -> Value {
    e.intrinsic(if ftz { "llvm.amdgcn.exp2" } else { "llvm.exp2" }, &[exponent], Type::F32)
}

/// e to the power of an `f32`, with the error of one more product.
pub fn fast_exp(e: &mut Emitter<'_>, exponent: Value, ftz: bool) -> Value {
    let factor = e.float(Type::F32, std::f64::consts::LOG2_E);
    let scaled = e.binary("llvm.fmul", exponent, factor);
    exp2(e, scaled, ftz)
}

pub fn fast_divide(e: &mut Emitter<'_>, dividend: Value, divisor: Value) -> Value {
    let inverse = e.intrinsic("llvm.amdgcn.rcp", &[divisor], e.ty(divisor));
    e.binary("llvm.fmul", dividend, inverse)
}

impl Lowering<'_> {
    /// [`Emitter::fast_exp`] of each of `exponents`, with two products in one instruction.
    pub fn exponentials(&mut self, exponents: &[Value]) -> Vec<Value> {
        let scaled = self.in_pairs(&[exponents], Type::F32, |lowering, pair| {
            let factor = lowering.e.float(lowering.e.ty(pair[0]), std::f64::consts::LOG2_E);
            lowering.e.binary("llvm.fmul", pair[0], factor)
        });
        scaled.into_iter().map(|value| exp2(&mut self.e, value, false)).collect()
    }

    pub fn math(&mut self, op: Op, operands: &[Value], ty: Type) -> Result<Value> {
        let (name, ftz) = (op.def(self.ir()).name, self.options.ftz);
        if let Some(intrinsic) = exact_intrinsic(name) {
            return Ok(self.e.intrinsic(intrinsic, operands, ty));
        }
        if matches!(ty, Type::F16 | Type::BF16) && name != "tt.clampf" {
            let wide: Vec<Value> = operands.iter().map(|&value| self.e.cast("llvm.fpext", value, Type::F32)).collect();
            return self.math(op, &wide, Type::F32).map(|wide| self.e.cast("llvm.fptrunc", wide, ty));
        }
        let (keeps_nan, e) =
            (int_attr(self.ir(), op, "propagateNan") == Some(tt::PropagateNan::All.value()), &mut self.e);
        Ok(match (name, ty, operands) {
            ("math.absi" | "math.ctlz" | "math.cttz", _, &[value]) => {
                let (is_poison_at_the_edge, name) =
                    (e.bool(false), name.replace("math", "llvm").replace("absi", "abs"));
                e.intrinsic(&name, &[value, is_poison_at_the_edge], ty)
            }
            ("tt.clampf", _, &[value, low, high]) => {
                let raised = e.intrinsic("llvm.maxnum", &[value, low], ty);
                let (clamped, is_nan) = (
                    e.intrinsic("llvm.minnum", &[raised, high], ty),
                    if keeps_nan { e.is_nan(value) } else { e.bool(false) },
                );
                e.select(is_nan, value, clamped)
            }
            ("tt.approx_divf", Type::F32, &[dividend, divisor]) => fast_divide(e, dividend, divisor),
            ("tt.approx_divf", _, &[dividend, divisor]) => e.binary("llvm.fdiv", dividend, divisor),
            ("math.exp", Type::F32, &[value]) => fast_exp(e, value, false),
            ("math.exp2", Type::F32, &[value]) => exp2(e, value, ftz),
            ("math.log", Type::F32, _) => e.intrinsic("llvm.log", operands, ty),
            ("math.log2", Type::F32, _) => e.intrinsic("llvm.log2", operands, ty),
            ("math.sqrt", Type::F32, _) if ftz => e.intrinsic("llvm.amdgcn.sqrt", operands, ty),
            ("math.sqrt", ..) => e.intrinsic("llvm.sqrt", operands, ty),
            ("math.rsqrt", Type::F32, _) if ftz => e.intrinsic("llvm.amdgcn.rsq", operands, ty),
            (_, Type::F32 | Type::F64, _) => {
                match name.replace("powf", "pow").strip_prefix("math.").filter(|name| IN_OCML.contains(name)) {
                    Some(function) => e.pure_call(&format!("__ocml_{function}_f{}", e.bits_of(ty)), operands, ty),
                    None => bail!("is not supported on AMD GPUs"),
                }
            }
            _ => bail!("is not supported on AMD GPUs"),
        })
    }
}
