//! Which function an op calls.

use hashbrown::HashMap;
use smalti_ir::symbols::SymbolTable;
use smalti_ir::{Function, Ir, Op, Result, limits};
use smalti_stablehlo::stablehlo::CompositeOp;
use smalti_std::func::CallOp;

/// The most ops that a program may have with a copy of a function for each call. Nested calls multiply.
const MAX_OPS: usize = 50_000_000;

pub struct Callees {
    table: SymbolTable,
    /// The ops of each function with its calls inlined; `None` while they are being counted.
    sizes: HashMap<Op, Option<usize>>,
}

impl Callees {
    /// Fails if inlining the calls of `entries` would never end, or would not fit in memory.
    pub fn new(ir: &Ir, module: Op, entries: &[Function]) -> Result<Self> {
        let mut callees = Self { table: SymbolTable::new(ir, module), sizes: HashMap::new() };
        for &entry in entries {
            callees.measure(ir, entry.into())?;
        }
        Ok(callees)
    }

    /// The function that `op` calls, if that has a body. XLA runs the decomposition of a composite.
    pub fn of(&self, ir: &Ir, op: Op) -> Option<Function> {
        let key = if op.is::<CallOp>(ir) {
            "callee"
        } else if op.is::<CompositeOp>(ir) {
            "decomposition"
        } else {
            return None;
        };
        let callee = Function::of(ir, self.table.get(op.attr(ir, key)?.as_flat_symbol(ir)?)?)?;
        (!callee.is_declaration(ir)).then_some(callee)
    }

    fn measure(&mut self, ir: &Ir, function: Op) -> Result<usize> {
        self.sizes.insert(function, None);
        let mut size = 0;
        for op in function.walk(ir) {
            size += match self.of(ir, op).map(Op::from) {
                None => 1,
                Some(callee) => match self.sizes.get(&callee) {
                    Some(&Some(known)) => known,
                    Some(None) => return Err(op.error(ir, "a recursive call cannot be sharded")),
                    None => limits::with_stack(|| self.measure(ir, callee))?,
                },
            };
            if size > MAX_OPS {
                return Err(op.error(ir, format!("with a callee for each call, there would be over {MAX_OPS} ops")));
            }
        }
        self.sizes.insert(function, Some(size));
        Ok(size)
    }
}
