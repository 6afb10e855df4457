//! The ops of math. Those that are no instruction call NVIDIA's libdevice, as in JAX, so that they round alike.

use smalti_ir::{Op, Result, Type, Value};
use smalti_std::arith::FastMath;
use smalti_std::math::OpKind::{self, *};

use super::{Lowering, unsupported};

impl Lowering<'_> {
    pub fn math(&mut self, op: Op, kind: OpKind) -> Result<Value> {
        self.check_is_computable(op)?;
        let ty = self.result_type(op)?;
        let mut operands = self.operands(op)?;
        let name = &op.def(self.ir()).name["math.".len()..];
        Ok(match kind {
            Absf => self.e.intrinsic("llvm.fabs", &operands, ty),
            Ceil | Floor | Trunc | Roundeven | Copysign | Fma | Ctpop => {
                self.e.intrinsic(&format!("llvm.{name}"), &operands, ty)
            }
            Absi | Ctlz | Cttz => {
                let is_poison_at_the_edge = self.e.bool(false);
                operands.push(is_poison_at_the_edge);
                self.e.intrinsic(&format!("llvm.{}", if kind == Absi { "abs" } else { name }), &operands, ty)
            }
            Sin | Cos | Tan | Exp | Log | Log2 | Log10 | Powf => {
                let may_approximate = self.fast_math(op).contains(FastMath::AFN);
                self.libdevice(if kind == Powf { "pow" } else { name }, &operands, may_approximate)
            }
            Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Exp2 | Expm1 | Log1p | Sqrt
            | Cbrt | Rsqrt | Erf | Erfc | Round => self.libdevice(name, &operands, false),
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
            let arguments: Vec<Value> = columns.iter().map(|it| self.e.cast("llvm.fpext", it[index], wide)).collect();
            let result = self.e.pure_call(&function, &arguments, wide);
            self.e.cast("llvm.fptrunc", result, element)
        };
        let results: Vec<Value> = (0..columns[0].len()).map(call).collect();
        if ty == element { results[0] } else { self.e.vector_of(&results, ty) }
    }
}
