//! The functions that Triton's library for HIP calls, which no device library has.

use smalti_gpu::emit::{Emitter, PURE};
use smalti_gpu::llvm::{self, OpKind as Llvm};
use smalti_ir::{Ir, Op, Place, Result, Type, Value, symbols};

use super::math::{fast_divide, fast_exp, total_intrinsic};
use crate::tensors::all;

const PREFIX: &str = "__triton_hip_";

fn expand(e: &mut Emitter<'_>, name: &str, arguments: &[Value], ty: Type, ftz: bool) -> Option<Value> {
    Some(match (name, arguments, ty) {
        ("fabs", &[_], _) => e.intrinsic("llvm.fabs", arguments, ty),
        ("rint", &[_], _) => e.intrinsic("llvm.rint", arguments, ty),
        ("iabs", &[value], _) => total_intrinsic(e, "llvm.abs", value, ty),
        ("llrint", &[value], _) => {
            let whole = e.intrinsic("llvm.rint", arguments, e.ty(value));
            e.cast(Llvm::Fptosi, whole, ty)
        }
        ("fast_fdividef", &[dividend, divisor], _) => fast_divide(e, dividend, divisor),
        ("fast_expf", &[value], Type::F32) => fast_exp(e, value, ftz),
        ("fast_tanhf", &[value], Type::F32) => {
            // 1 - 2 / (e^2|x| + 1), which stays finite where the power does not.
            let size = e.intrinsic("llvm.fabs", arguments, ty);
            let one = e.float(ty, 1.0);
            let two = e.float(ty, 2.0);
            let doubled = e.binary(Llvm::Fmul, size, two);
            let power = fast_exp(e, doubled, ftz);
            let divisor = e.binary(Llvm::Fadd, power, one);
            let rest = fast_divide(e, two, divisor);
            let size = e.binary(Llvm::Fsub, one, rest);
            e.intrinsic("llvm.copysign", &[size, value], ty)
        }
        _ => return None,
    })
}

/// Replaces the calls of `__triton_hip_*` in a module of the llvm dialect by instructions.
pub fn expand_builtins(ir: &mut Ir, module: Op, ftz: bool) -> Result<()> {
    let is_builtin =
        |function: &llvm::FuncOp| symbols::name(ir, *function).is_some_and(|name| name.as_str(ir).starts_with(PREFIX));
    let declarations: Vec<Op> =
        module.children(ir).filter_map(|op| op.cast(ir)).filter(is_builtin).map(Op::from).collect();
    if declarations.is_empty() {
        return Ok(());
    }
    for call in all::<llvm::CallOp>(ir, module) {
        let name = call.callee(ir).and_then(|callee| callee.as_str(ir).strip_prefix(PREFIX)).map(str::to_owned);
        let (Some(name), &[old], Some(body)) = (name, call.results(ir), declarations[0].parent_block(ir)) else {
            continue;
        };
        let arguments = call.operands(ir).to_vec();
        let ty = old.ty(ir);
        let loc = call.loc(ir);
        // The emitter appends to a block, so it gets one of its own, which then takes the place of the call.
        let region = ir.create_region();
        let block = ir.add_block(region, &[], loc);
        let new = expand(&mut Emitter::new(ir, body, region, block, loc), &name, &arguments, ty, ftz);
        for op in block.ops(ir).collect::<Vec<_>>() {
            ir.remove_attr(op, PURE);
        }
        ir.inline_block(block, Place::Before(*call), &[])?;
        ir.erase_region(region)?;
        let new = new
            .ok_or_else(|| call.error(ir, format!("the function '{PREFIX}{name}' is not supported for these types")))?;
        ir.replace(call, &[new])?;
    }
    ir.erase_all(&declarations, &[])
}
