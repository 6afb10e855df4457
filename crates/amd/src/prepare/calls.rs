//! Inlining every call. With one function, layouts and shared memory are chosen for the kernel as a whole.

use smalti_ir::{Function, Ir, Mapping, Op, Place, Result, symbols};
use smalti_triton::tt;

use crate::tensors::all;

/// Far above what LLVM compiles in minutes.
const MOST_OPS: usize = 1 << 20;

/// Each function must be one block.
pub fn inline_all(ir: &mut Ir, module: Op) -> Result<()> {
    let functions = all::<tt::FuncOp>(ir, module);
    let public = functions.iter().filter(|&&function| !symbols::is_private(ir, function));
    // Each call, and how many calls it has been inlined through. More than there are functions means recursion.
    let mut pending: Vec<(tt::CallOp, usize)> =
        public.flat_map(|&function| all::<tt::CallOp>(ir, *function)).map(|call| (call, 0)).collect();
    let first_count = ir.op_count();
    while let Some((call, depth)) = pending.pop() {
        let callee = symbols::lookup(ir, call, call.callee(ir)).and_then(|callee| Function::of(ir, callee));
        let body = callee.and_then(|callee| callee.body(ir).single_block(ir));
        let body = body.ok_or_else(|| call.error(ir, "calls a function that has no body"))?;
        if depth > functions.len() || body.ancestor_of(ir, *call).is_some() {
            return Err(call.error(ir, "recursion is not supported"));
        }
        if ir.op_count() > first_count + MOST_OPS {
            return Err(call.error(ir, format!("with its calls inlined, the kernel has more than {MOST_OPS} ops")));
        }
        let mut mapping = Mapping::new();
        let site = call.loc(ir);
        mapping.map_all(body.arguments(ir), call.operands(ir));
        let mut ops: Vec<Op> = body.ops(ir).collect();
        let end = ops.pop();
        for op in ops {
            let copy = ir.clone_op_with(op, &mut mapping);
            ir.insert(copy, Place::Before(*call))?;
            for inner in copy.walk(ir).collect::<Vec<_>>() {
                ir.set_loc(inner, ir.call_site_loc(inner.loc(ir), site));
                pending.extend(inner.cast::<tt::CallOp>(ir).map(|call| (call, depth + 1)));
            }
        }
        let results: Vec<_> = end.iter().flat_map(|end| end.operands(ir)).map(|&value| mapping.value(value)).collect();
        ir.replace(call, &results)?;
    }
    Ok(())
}
