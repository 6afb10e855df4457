//! Gives each use of a constant expression its own copy.
//!
//! Two ops that merely use the same constant have nothing to do with each other, and should not be sharded alike.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Ir, Mapping, Name, Op, OpView, Place, Result, SideTable, Traits, Value, effects};
use smalti_stablehlo::stablehlo::{self as hlo, OpKind};
use smalti_std::func::CallOp;

use crate::calls::{self, Callees};
use crate::dialect::{ConstantOp, ShardingGroupOp};
use crate::{edit, rules};

pub(crate) fn split_constants(ir: &mut Ir, module: Op) -> Result<()> {
    for op in edit::all::<hlo::ConstantOp>(ir, module) {
        ir.rename_op(op, ConstantOp::def());
    }
    let callees = Callees::new(ir, module);
    let functions = callees.bottom_up(ir)?;
    let mut splitter = Splitter {
        can_copy_calls: callees.check_flattening(ir, &functions).is_ok(),
        callees,
        roles: SideTable::new(Role::Other),
        varying_functions: HashSet::new(),
        groups: HashMap::new(),
        mapping: Mapping::new(),
    };
    functions.into_iter().try_for_each(|function| splitter.split_in(ir, function))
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
    varying_functions: HashSet<Option<Name>>,
    /// The sharding groups of each value that is in one, in the order of its uses.
    groups: HashMap<Value, Vec<Op>>,
    mapping: Mapping,
}

fn is_scalar(ir: &Ir, value: Value) -> bool {
    value.ty(ir).rank(ir) == Some(0)
}

impl Splitter {
    fn split_in(&mut self, ir: &mut Ir, function: Op) -> Result<()> {
        let (mut constants, mut splats) = (Vec::new(), Vec::new());
        let mut varies = false;
        for value in edit::all::<ShardingGroupOp>(ir, function).into_iter().map(|group| group.operands(ir)[0]) {
            let groups = || value.users(ir).filter(|user| user.is::<ShardingGroupOp>(ir)).collect();
            self.groups.entry(value).or_insert_with(groups);
        }
        // A group uses nothing up: it is copied along with its value.
        for op in function.walk(ir).skip(1).filter(|op| !op.is::<ShardingGroupOp>(ir)).collect::<Vec<_>>() {
            let is_source = op.is::<ConstantOp>(ir) || op.is::<hlo::IotaOp>(ir);
            let keeps_constants = is_source || self.keeps_constants(ir, op)?;
            varies |= !keeps_constants && !op.has(ir, Traits::TERMINATOR);
            if keeps_constants && op.operands(ir).iter().all(|&operand| self.role(ir, operand) == Role::Constant) {
                self.roles[op] = Role::Constant;
                constants.push(op);
            } else if op.is::<hlo::BroadcastInDimOp>(ir) && is_scalar(ir, op.operands(ir)[0]) {
                self.roles[op] = Role::Splat;
                splats.push(op);
            } else {
                self.split_operands(ir, op)?;
            }
        }
        if varies {
            self.varying_functions.insert(calls::original_name(ir, function));
        }
        for op in splats.into_iter().chain(constants.into_iter().rev()) {
            self.roles[op] = Role::Other;
            if op.users(ir).all(|user| user.is::<ShardingGroupOp>(ir)) {
                op.users(ir)
                    .chain([op])
                    .collect::<smallvec::SmallVec<[_; 2]>>()
                    .into_iter()
                    .try_for_each(|op| ir.erase(op))?;
            }
        }
        Ok(())
    }

    fn role(&self, ir: &Ir, value: Value) -> Role {
        value.defining_op(ir).map_or(Role::Other, |op| self.roles[op])
    }

    /// Whether `op` gives a constant expression when its operands are.
    fn keeps_constants(&self, ir: &Ir, op: Op) -> Result<bool> {
        if let Some(call) = op.cast::<CallOp>(ir) {
            let callee = self.callees.of(ir, call)?;
            let varies = self.varying_functions.contains(&calls::original_name(ir, callee));
            return Ok(self.can_copy_calls && calls::has_body(ir, callee) && !varies);
        }

        let rearranges = matches!(OpKind::of(ir, op), Some(OpKind::BroadcastInDim | OpKind::Reshape | OpKind::Slice));
        Ok((rearranges || rules::is_elementwise(ir, op)) && effects::is_pure(ir, op))
    }

    fn split_operands(&mut self, ir: &mut Ir, user: Op) -> Result<()> {
        for index in 0..user.operands(ir).len() {
            let value = user.operands(ir)[index];
            let Some(op) = value.defining_op(ir).filter(|&op| self.roles[op] != Role::Other) else { continue };
            // A copy of the last use would only take the place of the original.
            let is_leaf = OpKind::of(ir, op).is_some() || op.is::<ConstantOp>(ir);
            let is_own = is_leaf
                && value.single_use(ir).is_some()
                && op.operands(ir).iter().all(|&operand| is_scalar(ir, operand));
            if !is_own && !is_scalar(ir, value) {
                let copy = self.copy_expression(ir, value)?;
                ir.set_operand(user, index, copy);
            }
        }
        Ok(())
    }

    /// Copies the ops behind `root`, each to just before its original. Scalars have no sharding, and stay shared.
    fn copy_expression(&mut self, ir: &mut Ir, root: Value) -> Result<Value> {
        self.mapping.clear();
        let mut stack = vec![root];
        while let Some(&value) = stack.last() {
            let needs_copy = |&value: &Value| {
                !is_scalar(ir, value) && self.mapping.get(value).is_none() && value.defining_op(ir).is_some()
            };
            let Some(op) = value.defining_op(ir).filter(|_| needs_copy(&value)) else {
                stack.pop();
                continue;
            };
            if let Some(operand) = op.operands(ir).iter().copied().find(needs_copy) {
                stack.push(operand);
                continue;
            }
            for original in [op].into_iter().chain(self.groups.get(&value).into_iter().flatten().copied()) {
                let copy = ir.clone_op_with(original, &mut self.mapping);
                ir.insert(copy, Place::Before(op))?;
                copy.cast(ir).map_or(Ok(()), |call| self.callees.specialize(ir, call))?;
            }
        }
        Ok(self.mapping.value(root))
    }
}
