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

/// A function that has a body, and the calls in that.
pub(crate) struct Caller {
    pub function: Op,
    pub calls: Vec<Call>,
    op_count: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub op: CallOp,
    pub callee: Op,
}

impl Callees {
    pub fn new(ir: &Ir, module: Op) -> Self {
        Self { module, table: SymbolTable::new(ir, module) }
    }

    pub fn of(&self, ir: &Ir, call: CallOp) -> Result<Op> {
        as_callee(ir, call, self.table.get(call.callee(ir)))
    }

    fn caller(&self, ir: &Ir, function: Op) -> Result<Caller> {
        let mut caller = Caller { function, calls: Vec::new(), op_count: 0 };
        for op in function.walk(ir) {
            caller.op_count += 1;
            if let Some(op) = op.cast::<CallOp>(ir) {
                caller.calls.push(Call { op, callee: self.of(ir, op)? });
            }
        }
        Ok(caller)
    }

    /// The functions that have a body, each after those that it calls. Recursion is cut where the search meets it.
    pub fn bottom_up(&self, ir: &Ir) -> Result<Vec<Caller>> {
        enum Task {
            Enter(Op),
            Leave(Caller),
        }
        let mut order = Vec::new();
        let mut seen = HashSet::new();
        let mut tasks: Vec<Task> = functions(ir, self.module).map(Task::Enter).collect();
        tasks.reverse();
        while let Some(task) = tasks.pop() {
            match task {
                Task::Enter(function) if has_body(ir, function) && seen.insert(function) => {
                    let caller = self.caller(ir, function)?;
                    let callees: Vec<Task> = caller.calls.iter().rev().map(|call| Task::Enter(call.callee)).collect();
                    tasks.push(Task::Leave(caller));
                    tasks.extend(callees);
                }
                Task::Enter(_) => {}
                Task::Leave(caller) => order.push(caller),
            }
        }
        Ok(order)
    }

    /// Gives `call` its own copy of its callee, and so on for the calls in that copy. Inner copies are added first.
    pub fn specialize(&mut self, ir: &mut Ir, call: CallOp) -> Result<()> {
        enum Task {
            CopyCallee(CallOp),
            AddCopy { call: CallOp, copy: Op },
        }
        let mut tasks = vec![Task::CopyCallee(call)];
        while let Some(task) = tasks.pop() {
            interrupt::check()?;
            match task {
                Task::CopyCallee(call) => {
                    let callee = self.of(ir, call)?;
                    if !has_body(ir, callee) {
                        continue;
                    }
                    let Some(name) = original_name(ir, callee) else { continue };
                    let copy = ir.clone_op(callee);
                    ir.set_attr(copy, ORIGINAL_NAME, name);
                    tasks.push(Task::AddCopy { call, copy });
                    tasks.extend(edit::all(ir, copy).into_iter().rev().map(Task::CopyCallee));
                }
                Task::AddCopy { call, copy } => {
                    let name = self.table.insert(ir, copy, None)?;
                    set_callee(ir, call, name);
                }
            }
        }
        Ok(())
    }
}

/// Fails if giving every call its own callee would never end, or would not fit in memory.
pub(crate) fn check_flattening(ir: &Ir, bottom_up: &[Caller]) -> Result<()> {
    // The number of ops of each function, with those of all the copies that it would call.
    let mut sizes: HashMap<Op, usize> = HashMap::new();
    for caller in bottom_up {
        let mut size = caller.op_count;
        for call in caller.calls.iter().filter(|call| has_body(ir, call.callee)) {
            // Only on a cycle does a callee come after its caller.
            let Some(callee_size) = sizes.get(&call.callee) else {
                return Err(call.op.error(ir, "a recursive call cannot be sharded"));
            };
            size += callee_size;
            if size > MAX_OPS {
                let message = format!("with a callee for each call, there would be over {MAX_OPS} ops");
                return Err(call.op.error(ir, message));
            }
        }
        sizes.insert(caller.function, size);
    }
    Ok(())
}
