//! Carries the static shapes of the arguments through the whole program.
//!
//! One walk in program order is enough, because a shape follows from what comes before it:
//!
//! ```text
//! %n = get_dimension_size %x : tensor<32xf32>        constant 32
//! %s = reshape %n : tensor<1xi32>                    constant [32]
//! %y = dynamic_iota %s : tensor<?xf32>               iota : tensor<32xf32>
//! %z = add %x, %y : tensor<?xf32>                    add : tensor<32xf32>
//! ```
//!
//! When an op is visited, its operands have their final types, and each that follows from sizes alone is a constant. A
//! function is copied for each way in which it is called.

mod custom_calls;
mod dynamic_ops;
pub mod integers;
mod manual;
mod types;

use hashbrown::{HashMap, HashSet};
use smalti_ir::symbols::SymbolTable;
use smalti_ir::{Function, Ir, Name, Op, Place, Region, Result, Traits, Type, Value, ensure, interrupt, limits};
use smalti_shardy::{ManualComputationOp, NamedComputationOp};
use smalti_stablehlo::stablehlo::{CaseOp, OpKind as Hlo};
use smalti_std::func::CallOp;
pub use types::is_dynamic;

use crate::returned;

/// Nested calls multiply, so a short text can ask for more copies than fit in memory.
const MAX_OPS: usize = 20_000_000;

/// Refines `main`, whose arguments have their final types, and all that it calls.
pub fn run(ir: &mut Ir, module: Op, main: Function) -> Result<()> {
    let table = SymbolTable::new(ir, module);
    Refiner { ir, table, copies: HashMap::new(), open: HashSet::new() }.function(main)
}

/// What is known of a value that enters a region.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Input {
    ty: Type,
    /// Dimension variables and the platform are passed as scalars.
    value: Option<i64>,
}

impl Input {
    fn of(ir: &Ir, value: Value) -> Self {
        Self { ty: value.ty(ir), value: integers::scalar(ir, value) }
    }

    fn operands(ir: &Ir, op: Op) -> Vec<Self> {
        op.operands(ir).iter().map(|&operand| Self::of(ir, operand)).collect()
    }
}

struct Refiner<'a> {
    ir: &'a mut Ir,
    table: SymbolTable,
    copies: HashMap<(Name, Vec<Input>), Function>,
    /// The functions of which a copy is being refined.
    open: HashSet<Name>,
}

impl Refiner<'_> {
    fn function(&mut self, function: Function) -> Result<()> {
        if function.body(self.ir).single_block(self.ir).is_none() {
            return Err(function.error(self.ir, "must have one block to get static shapes"));
        }
        self.region(function.body(self.ir))?;
        crate::update_signature(self.ir, function);
        Ok(())
    }

    fn region(&mut self, region: Region) -> Result<()> {
        let ops: Vec<Op> = region.ops(self.ir).collect();
        self.ops(&ops)
    }

    fn ops(&mut self, ops: &[Op]) -> Result<()> {
        for &op in ops {
            interrupt::check()?;
            // Taken first, because the op may be gone afterwards.
            let loc = op.loc(self.ir);
            limits::with_stack(|| self.op(op)).map_err(|error| error.at(loc.position(self.ir)))?;
        }
        Ok(())
    }

    /// Refines `region`, whose arguments are `inputs`.
    fn enter(&mut self, region: Region, inputs: &[Input]) -> Result<()> {
        bind(self.ir, region, inputs)?;
        self.region(region)
    }

    fn op(&mut self, op: Op) -> Result<()> {
        if op.is::<CallOp>(self.ir) {
            return self.call(op, "callee");
        }
        if let Some(computation) = op.cast::<ManualComputationOp>(self.ir) {
            self.enter(op.regions(self.ir)[0], &manual::local_inputs(self.ir, computation)?)?;
            return manual::refine_results(self.ir, computation);
        }
        if op.is::<NamedComputationOp>(self.ir) {
            let body = op.regions(self.ir)[0];
            self.enter(body, &Input::operands(self.ir, op))?;
            take_types(self.ir, op, body);
            return Ok(());
        }
        if op.is::<CaseOp>(self.ir)
            && let Some(index) = integers::scalar(self.ir, op.operands(self.ir)[0])
        {
            return self.take_branch(op, index);
        }
        match Hlo::of(self.ir, op) {
            Some(Hlo::Composite) => return self.call(op, "decomposition"),
            Some(Hlo::CustomCall) => return custom_calls::refine(self.ir, &self.table, op),
            Some(Hlo::While) => {
                // Only the types stay the same from one iteration to the next.
                let carried: Vec<Input> = op.operand_types(self.ir).map(|ty| Input { ty, value: None }).collect();
                for region in op.regions(self.ir).to_vec() {
                    self.enter(region, &carried)?;
                }
            }
            _ => {
                for region in op.regions(self.ir).to_vec() {
                    self.region(region)?;
                }
            }
        }
        dynamic_ops::make_static(self.ir, op)?;
        types::refine_results(self.ir, op)?;
        integers::fold(self.ir, op)
    }

    /// Replaces `case` by the ops of one branch.
    fn take_branch(&mut self, case: Op, index: i64) -> Result<()> {
        let branches = case.regions(self.ir);
        // An index that is out of range chooses the last.
        let branch = usize::try_from(index).ok().and_then(|index| branches.get(index)).or(branches.last());
        let block = branch.and_then(|branch| branch.entry(self.ir)).expect("a verified case should have a branch");
        let mut ops: Vec<Op> = block.ops(self.ir).collect();
        let end = ops.pop().expect("a verified branch should end in a return");

        let results = end.operands(self.ir).to_vec();
        self.ir.erase(end)?;
        self.ir.inline_block(block, Place::Before(case), &[])?;
        self.ir.replace(case, &results)?;
        self.ops(&ops)
    }

    /// Refines an op that calls the function in its attribute `key`.
    fn call(&mut self, op: Op, key: &str) -> Result<()> {
        let name = op.attr(self.ir, key).and_then(|callee| callee.as_flat_symbol(self.ir));
        let callee = name.and_then(|name| Function::of(self.ir, self.table.get(name)?));
        let Some(callee) = callee.filter(|callee| !callee.is_declaration(self.ir)) else {
            return types::refine_results(self.ir, op);
        };
        let inputs = Input::operands(self.ir, op);
        let mut pairs = inputs.iter().zip(callee.inputs(self.ir));
        if pairs.all(|(input, &declared)| input.ty == declared && input.value.is_none()) {
            return types::refine_results(self.ir, op);
        }

        let copy = self.copy(callee, inputs).map_err(|error| op.blame(self.ir, error))?;
        self.ir.set_attr(op, key, self.ir.symbol(copy.name(self.ir)));
        let body = copy.body(self.ir);
        take_types(self.ir, op, body);

        for (result, value) in op.results(self.ir).to_vec().into_iter().zip(returned(self.ir, body).to_vec()) {
            if let Some(known) = integers::known(self.ir, value) {
                integers::substitute(self.ir, Place::Before(op), result, &known)?;
            }
        }
        let is_folded = body.ops(self.ir).rev().skip(1).all(|inner| inner.has(self.ir, Traits::CONSTANT_LIKE));
        if is_folded && op.is_unused(self.ir) {
            self.ir.erase(op)?;
        }
        Ok(())
    }

    /// The refined copy of `original` for these inputs.
    fn copy(&mut self, original: Function, inputs: Vec<Input>) -> Result<Function> {
        let name = original.name(self.ir);
        let key = (name, inputs);
        if let Some(&copy) = self.copies.get(&key) {
            return Ok(copy);
        }
        ensure!(self.open.insert(name), "a recursive call cannot get static shapes");
        ensure!(self.ir.op_count() <= MAX_OPS, "with static shapes, there would be over {MAX_OPS} ops");

        let copy = self.ir.clone_op(original);
        self.ir.set_attr(copy, "sym_visibility", self.ir.string("private"));
        self.table.insert(self.ir, copy, None)?;
        let copy = Function::of(self.ir, copy).expect("the copy of a function should be a function");
        bind(self.ir, copy.body(self.ir), &key.1)?;
        self.function(copy)?;

        self.open.remove(&name);
        self.copies.insert(key, copy);
        Ok(copy)
    }
}

/// Gives the arguments of `region` the types of `inputs`, and puts a constant in the place of each that is known.
fn bind(ir: &mut Ir, region: Region, inputs: &[Input]) -> Result<()> {
    let Some(entry) = region.entry(ir) else { return Ok(()) };
    for (argument, input) in entry.arguments(ir).to_vec().into_iter().zip(inputs) {
        ir.set_type(argument, input.ty);
        if let Some(value) = input.value {
            integers::substitute(ir, Place::Start(entry), argument, &[value])?;
        }
    }
    Ok(())
}

/// Gives the results of `op` the types that `region` returns.
fn take_types(ir: &mut Ir, op: Op, region: Region) {
    for (result, value) in op.results(ir).to_vec().into_iter().zip(returned(ir, region).to_vec()) {
        ir.set_type(result, value.ty(ir));
    }
}
