//! Gives each use of a constant expression its own copy.
//!
//! Two ops that merely use the same constant have nothing to do with each other, and should not be sharded alike. A
//! *constant expression* is a constant or an iota, or a cheap op whose operands all are constant expressions. For each
//! use of one by any other op, the whole tree is copied. The originals that are left without uses are erased.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Ir, Mapping, Name, Op, OpView, Place, Result, SideTable, Traits, Value, effects};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind};
use smalti_std::func::CallOp;

use crate::calls::{self, Callees};
use crate::dialect::{ConstantOp, ShardingGroupOp};
use crate::{edit, rules};

pub(crate) fn split_constants(ir: &mut Ir, module: Op) -> Result<()> {
    // Unlike StableHLO's, sdy's constants are not merged again by canonicalization.
    for op in edit::all::<hlo::ConstantOp>(ir, module) {
        ir.rename_op(op, ConstantOp::def());
    }
    let callees = Callees::new(ir, module);
    let callers = callees.bottom_up(ir)?;
    let mut splitter = Splitter {
        can_copy_calls: calls::check_flattening(ir, &callers).is_ok(),
        callees,
        roles: SideTable::new(Role::Other),
        non_constant_functions: HashSet::new(),
        groups: HashMap::new(),
        mapping: Mapping::new(),
    };
    for caller in callers {
        splitter.split_in(ir, caller.function)?;
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Constant,
    /// A broadcast of a scalar that is not constant. It is as cheap to repeat.
    Splat,
    Other,
}

struct Splitter {
    callees: Callees,
    can_copy_calls: bool,
    roles: SideTable<Op, Role>,
    /// The names of the functions that do more than a constant expression may.
    non_constant_functions: HashSet<Option<Name>>,
    /// The sharding groups of each value that is in one, in the order of its uses.
    groups: HashMap<Value, Vec<Op>>,
    mapping: Mapping,
}

fn is_scalar(ir: &Ir, value: Value) -> bool {
    value.ty(ir).rank(ir) == Some(0)
}

fn is_group(ir: &Ir, op: Op) -> bool {
    op.is::<ShardingGroupOp>(ir)
}

impl Splitter {
    fn split_in(&mut self, ir: &mut Ir, function: Op) -> Result<()> {
        for group in edit::all::<ShardingGroupOp>(ir, function) {
            let value = group.input(ir);
            self.groups.entry(value).or_insert_with(|| value.users(ir).filter(|&user| is_group(ir, user)).collect());
        }
        let mut constants = Vec::new();
        let mut splats = Vec::new();
        let mut is_constant_function = true;
        // A group does not count as a use: it is copied along with its value.
        for op in function.walk(ir).skip(1).filter(|&op| !is_group(ir, op)).collect::<Vec<_>>() {
            if is_constant_function && !op.has(ir, Traits::TERMINATOR) {
                is_constant_function = self.preserves_constants(ir, op)?;
            }
            let has_constant_operands = op.operands(ir).iter().all(|&operand| self.role(ir, operand) == Role::Constant);
            if has_constant_operands && self.preserves_constants(ir, op)? {
                self.roles[op] = Role::Constant;
                constants.push(op);
            } else if op.is::<hlo::BroadcastInDimOp>(ir) && is_scalar(ir, op.operands(ir)[0]) {
                self.roles[op] = Role::Splat;
                splats.push(op);
            } else {
                self.split_operands(ir, op)?;
            }
        }
        if !is_constant_function {
            self.non_constant_functions.insert(calls::original_name(ir, function));
        }
        // Users go before their operands, which may then be unused too.
        for op in splats.into_iter().chain(constants.into_iter().rev()) {
            // The slot of an erased op is used again.
            self.roles[op] = Role::Other;
            erase_if_only_grouped(ir, op)?;
        }
        Ok(())
    }

    fn role(&self, ir: &Ir, value: Value) -> Role {
        value.defining_op(ir).map_or(Role::Other, |op| self.roles[op])
    }

    /// Whether `op` gives a constant expression when its operands are.
    fn preserves_constants(&self, ir: &Ir, op: Op) -> Result<bool> {
        if let Some(call) = op.cast::<CallOp>(ir) {
            let callee = self.callees.of(ir, call)?;
            let is_constant = !self.non_constant_functions.contains(&calls::original_name(ir, callee));
            return Ok(self.can_copy_calls && calls::has_body(ir, callee) && is_constant);
        }
        Ok(match OpKind::of(ir, op) {
            Some(OpKind::Iota) => true,
            None if op.is::<ConstantOp>(ir) => true,
            Some(OpKind::BroadcastInDim | OpKind::Reshape | OpKind::Slice) => effects::is_pure(ir, op),
            _ => rules::is_elementwise(ir, op) && effects::is_pure(ir, op),
        })
    }

    fn split_operands(&mut self, ir: &mut Ir, user: Op) -> Result<()> {
        for index in 0..user.operands(ir).len() {
            let value = user.operands(ir)[index];
            if self.role(ir, value) != Role::Other && !is_own_copy(ir, value) && !is_scalar(ir, value) {
                let copy = self.copy_expression(ir, value)?;
                ir.set_operand(user, index, copy);
            }
        }
        Ok(())
    }

    /// Copies the ops behind `root`, each to just before its original. Scalars have no sharding, and stay shared.
    fn copy_expression(&mut self, ir: &mut Ir, root: Value) -> Result<Value> {
        self.mapping.clear();
        // An op stays on the stack until its operands are copied.
        let mut stack = vec![root];
        while let Some(&value) = stack.last() {
            let Some(op) = self.op_to_copy(ir, value) else {
                stack.pop();
                continue;
            };
            if let Some(&operand) = op.operands(ir).iter().find(|&&operand| self.op_to_copy(ir, operand).is_some()) {
                stack.push(operand);
                continue;
            }
            for original in [op].into_iter().chain(self.groups.get(&value).into_iter().flatten().copied()) {
                let copy = ir.clone_op_with(original, &mut self.mapping);
                ir.insert(copy, Place::Before(op))?;
                if let Some(call) = copy.cast(ir) {
                    self.callees.specialize(ir, call)?;
                }
            }
        }
        Ok(self.mapping.value(root))
    }

    /// The op that makes `value`, if that has yet to be copied for the present use.
    fn op_to_copy(&self, ir: &Ir, value: Value) -> Option<Op> {
        if is_scalar(ir, value) || self.mapping.get(value).is_some() { None } else { value.defining_op(ir) }
    }
}

/// Whether `value` is an expression of one op with one use, so that a copy would only take its place.
fn is_own_copy(ir: &Ir, value: Value) -> bool {
    let Some(op) = value.defining_op(ir) else { return false };
    (OpKind::of(ir, op).is_some() || op.is::<ConstantOp>(ir))
        && value.single_use(ir).is_some()
        && op.operands(ir).iter().all(|&operand| is_scalar(ir, operand))
}

/// Erases `op` and its groups, if nothing else uses it.
fn erase_if_only_grouped(ir: &mut Ir, op: Op) -> Result<()> {
    if !op.users(ir).all(|user| is_group(ir, user)) {
        return Ok(());
    }
    for group in op.users(ir).collect::<Vec<_>>() {
        ir.erase(group)?;
    }
    ir.erase(op)
}
