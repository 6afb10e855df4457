//! Which function calls which, and copying functions for single calls.

use hashbrown::{HashMap, HashSet};
use smalti_ir::symbols::{self, SymbolTable};
use smalti_ir::{Ir, Name, Op, Result, interrupt};
use smalti_std::func::{CallOp, FuncOp};

use crate::edit;

/// The attribute in which a copy of a function remembers the name of the original.
pub(crate) const ORIGINAL_NAME: &str = "sdy.original_func_name";

/// The most ops that copying functions may grow a program to. Nested calls multiply, so a short text can ask for more.
const MAX_OPS: usize = 50_000_000;

pub(crate) fn functions(ir: &Ir, module: Op) -> impl Iterator<Item = Op> {
    module.children(ir).filter(|op| op.is::<FuncOp>(ir))
}

pub(crate) fn has_body(ir: &Ir, function: Op) -> bool {
    function.regions(ir).iter().any(|body| !body.is_empty(ir))
}

/// The functions whose arguments and results are those of the program: the only one, or else `main`, or else all that
/// are public.
#[doc(hidden)]
pub fn entry_functions(ir: &Ir, module: impl Into<Op>) -> Vec<Op> {
    let mut all: Vec<Op> = functions(ir, module.into()).collect();
    let is_main = |&function: &Op| symbols::name(ir, function).is_some_and(|name| name.as_str(ir) == "main");
    if all.iter().any(is_main) {
        all.retain(is_main);
    } else if all.len() > 1 {
        all.retain(|&function| !symbols::is_private(ir, function));
    }
    all
}

pub(crate) fn original_name(ir: &Ir, function: Op) -> Option<Name> {
    function.attr(ir, ORIGINAL_NAME).and_then(|name| name.as_name(ir)).or_else(|| symbols::name(ir, function))
}

pub(crate) fn set_callee(ir: &mut Ir, call: CallOp, callee: Name) {
    ir.set_attr(call, "callee", ir.symbol(callee));
}

/// The function in `module` that `call` calls.
pub(crate) fn callee(ir: &Ir, module: Op, call: CallOp) -> Result<Op> {
    as_callee(ir, call, symbols::lookup_in(ir, module, call.callee(ir)))
}

fn as_callee(ir: &Ir, call: CallOp, symbol: Option<Op>) -> Result<Op> {
    let missing = || format!("the module being sharded has no function @{}", call.callee(ir).as_str(ir));
    symbol.filter(|function| function.is::<FuncOp>(ir)).ok_or_else(|| call.error(ir, missing()))
}

/// The functions of a module by name.
pub(crate) struct Callees {
    module: Op,
    table: SymbolTable,
}

impl Callees {
    pub fn new(ir: &Ir, module: Op) -> Self {
        Self { module, table: SymbolTable::new(ir, module) }
    }

    pub fn of(&self, ir: &Ir, call: CallOp) -> Result<Op> {
        as_callee(ir, call, self.table.get(call.callee(ir)))
    }

    /// The functions that have a body, each after those that it calls. Recursion is cut where the search meets it.
    pub fn bottom_up(&self, ir: &Ir) -> Result<Vec<Op>> {
        let (mut order, mut seen) = (Vec::new(), HashSet::new());
        let mut stack = vec![(None, functions(ir, self.module).collect::<Vec<_>>().into_iter())];
        while let Some((function, pending)) = stack.last_mut() {
            match pending.next() {
                Some(next) if has_body(ir, next) && seen.insert(next) => {
                    let callees = edit::all::<CallOp>(ir, next).into_iter().map(|call| self.of(ir, call));
                    stack.push((Some(next), callees.collect::<Result<Vec<_>>>()?.into_iter()));
                }
                Some(_) => {}
                None => {
                    order.extend(*function);
                    stack.pop();
                }
            }
        }
        Ok(order)
    }

    /// Fails if giving every call its own callee would never end, or would not fit in memory.
    pub fn check_flattening(&self, ir: &Ir, bottom_up: &[Op]) -> Result<()> {
        let mut sizes: HashMap<Op, usize> = HashMap::new();
        for &function in bottom_up {
            let mut size = 0usize;
            for op in function.walk(ir) {
                let callee = op.cast::<CallOp>(ir).map(|call| self.of(ir, call)).transpose()?;
                let inside =
                    callee.filter(|&callee| has_body(ir, callee)).map_or(Some(&0), |callee| sizes.get(&callee));
                size += 1 + inside.ok_or_else(|| op.error(ir, "a recursive call cannot be sharded"))?;
                if size > MAX_OPS {
                    return Err(op.error(ir, format!("with a callee for each call, there would be over {MAX_OPS} ops")));
                }
            }
            sizes.insert(function, size);
        }
        Ok(())
    }

    /// Gives `call` its own copy of its callee, and so on for the calls in that copy. Inner copies are added first.
    pub fn specialize(&mut self, ir: &mut Ir, call: CallOp) -> Result<()> {
        enum Task {
            Copy(CallOp),
            Add(CallOp, Op),
        }
        let mut tasks = vec![Task::Copy(call)];
        while let Some(task) = tasks.pop() {
            interrupt::check()?;
            match task {
                Task::Copy(call) => {
                    let callee = self.of(ir, call)?;
                    let Some(name) = original_name(ir, callee).filter(|_| has_body(ir, callee)) else { continue };
                    let copy = ir.clone_op(callee);
                    ir.set_attr(copy, ORIGINAL_NAME, name);
                    tasks.push(Task::Add(call, copy));
                    tasks.extend(edit::all(ir, copy).into_iter().rev().map(Task::Copy));
                }
                Task::Add(call, copy) => {
                    let name = self.table.insert(ir, copy, None)?;
                    set_callee(ir, call, name);
                }
            }
        }
        Ok(())
    }
}
