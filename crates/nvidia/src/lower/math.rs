//! The ops of math. Those that are no instruction call NVIDIA's libdevice, as in JAX, so that they round alike.

use smalti_gpu::llvm::OpKind as Llvm;
use smalti_ir::{Op, Result, Type, Value};
use smalti_std::arith::FastMath;
use smalti_std::math::OpKind as Math;

use super::{Lowering, unsupported};

impl Lowering<'_> {
    pub fn math(&mut self, op: Op, kind: Math) -> Result<Value> {
        self.check_is_computable(op)?;
        let ty = self.result_type(op)?;
        let mut operands = self.operands(op)?;
        // LLVM and libdevice mostly have the dialect's names for these functions.
        let (_, name) = kind.def().name.split_once('.').expect("an op is named after its dialect");
        Ok(match kind {
            Math::Absf => self.e.intrinsic("llvm.fabs", &operands, ty),
            Math::Ceil | Math::Floor | Math::Trunc | Math::Roundeven | Math::Copysign | Math::Fma | Math::Ctpop => {
                self.e.intrinsic(&format!("llvm.{name}"), &operands, ty)
            }
            Math::Absi | Math::Ctlz | Math::Cttz => {
                let is_poison_at_the_edge = self.e.bool(false);
                operands.push(is_poison_at_the_edge);
                self.e.intrinsic(&format!("llvm.{}", if kind == Math::Absi { "abs" } else { name }), &operands, ty)
            }
            Math::Sin | Math::Cos | Math::Tan | Math::Exp | Math::Log | Math::Log2 | Math::Log10 | Math::Powf => {
                let may_approximate = self.fast_math(op).contains(FastMath::AFN);
                self.libdevice(if kind == Math::Powf { "pow" } else { name }, &operands, may_approximate)
            }
            Math::Asin
            | Math::Acos
            | Math::Atan
            | Math::Atan2
            | Math::Sinh
            | Math::Cosh
            | Math::Tanh
            | Math::Asinh
            | Math::Acosh
            | Math::Atanh
            | Math::Exp2
            | Math::Expm1
            | Math::Log1p
            | Math::Sqrt
            | Math::Cbrt
            | Math::Rsqrt
            | Math::Erf
            | Math::Erfc
            | Math::Round => self.libdevice(name, &operands, false),
            _ => return Err(unsupported()),
        })
    }

    /// Calls the function `name` on each element. The library has it for f32 and f64, and perhaps a fast one for f32.
    pub fn libdevice(&mut self, name: &str, operands: &[Value], is_fast: bool) -> Value {
        let ty = self.e.ty(operands[0]);
        let element = ty.element(self.ir());
        let (function, wide) = match element {
            Type::F64 => (format!("__nv_{name}"), Type::F64),
            _ if is_fast => (format!("__nv_fast_{name}f"), Type::F32),
            _ => (format!("__nv_{name}f"), Type::F32),
        };
        let columns: Vec<Vec<Value>> = operands.iter().map(|&operand| self.e.elements(operand)).collect();
        let call = |index: usize| {
            let arguments: Vec<Value> = columns.iter().map(|it| self.e.cast(Llvm::Fpext, it[index], wide)).collect();
            let result = self.e.pure_call(&function, &arguments, wide);
            self.e.cast(Llvm::Fptrunc, result, element)
        };
        let results: Vec<Value> = (0..columns[0].len()).map(call).collect();
        if ty == element { results[0] } else { self.e.vector_of(&results, ty) }
    }
}
