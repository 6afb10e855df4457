//! Sharding groups: values that are given one sharding, whatever lies between them.
//!
//! The members of a group start out with one sharding, and the engine copies each change of one to all others.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use smalti_ir::{Error, Ir, Op, Place, Result, Value};

use super::CopiedSharding;
use super::graph::{Graph, Tensor, TensorId};
use crate::dialect::{ShardingConstraintOp, ShardingGroupOp, TensorShardingAttr};
use crate::edit;
use crate::shardings::{can_have_sharding, set_sharding, sharding_of};

#[derive(Default)]
pub(super) struct Groups {
    members: Vec<Vec<Value>>,
    group_of: HashMap<Value, usize>,
    /// The members that took the sharding of another at the start.
    pub copies: Vec<CopiedSharding>,
    pub warnings: Vec<Error>,
}

impl Groups {
    /// Collects the groups of `module`, and makes the members of each start out alike.
    pub fn align(ir: &mut Ir, module: Op) -> Result<Self> {
        let mut by_id: BTreeMap<i64, Vec<ShardingGroupOp>> = BTreeMap::new();
        for op in edit::all::<ShardingGroupOp>(ir, module) {
            by_id.entry(op.group_id(ir)).or_default().push(op);
        }
        let mut groups = Self::default();
        for ops in by_id.into_values() {
            let shape = |op: &ShardingGroupOp| op.input(ir).ty(ir).shape(ir);
            if let Some(odd) = ops.iter().find(|op| shape(op) != shape(&ops[0])) {
                return Err(odd.error(ir, "the values of a sharding group must have one shape"));
            }
            groups.align_members(ir, &ops)?;
            groups.add(ir, &ops)?;
        }
        Ok(groups)
    }

    fn add(&mut self, ir: &Ir, ops: &[ShardingGroupOp]) -> Result<()> {
        let group = self.members.len();
        for op in ops {
            let earlier = self.group_of.insert(op.input(ir), group);
            if earlier.is_some_and(|earlier| earlier != group) {
                return Err(op.error(ir, "the value is in several groups; run sdy-sharding-group-import to merge them"));
            }
        }
        self.members.push(ops.iter().map(|op| op.input(ir)).collect());
        Ok(())
    }

    fn align_members(&mut self, ir: &mut Ir, ops: &[ShardingGroupOp]) -> Result<()> {
        let mut annotated = ops.iter().filter_map(|&op| Some((op, annotation(ir, op.input(ir))?)));
        let Some((first, sharding)) = annotated.next() else { return Ok(()) };
        let different = annotated.find(|&(_, other)| other != sharding);

        if let Some((different, _)) = different {
            let message = "the members of this group have different shardings, so their uses are grouped instead";
            let note = first.note(ir, "this member has another sharding");
            self.warnings.push(different.error(ir, message).with_note(note));
            // Each member keeps its annotation, and an open constraint after it takes its place in the group.
            let attrs = [("sharding", sharding.to_open(ir).into())];
            for op in ops {
                let member = op.input(ir);
                let place = Place::after_value(ir, member);
                edit::interpose::<ShardingConstraintOp>(ir, place, member.loc(ir), member, &attrs)?;
            }
            return Ok(());
        }
        for op in ops {
            let member = op.input(ir);
            if sharding_of(ir, member) != Some(sharding) && can_have_sharding(ir, member) {
                set_sharding(ir, member, sharding)?;
                self.copies.push(CopiedSharding { from: first.input(ir), to: member });
            }
        }
        Ok(())
    }

    /// The other members of the group of `tensor`.
    pub fn other_members(&self, graph: &Graph, tensor: TensorId) -> Vec<TensorId> {
        let Tensor::Value(value) = graph.tensors[tensor as usize] else { return Vec::new() };
        let Some(&group) = self.group_of.get(&value) else { return Vec::new() };
        let others = self.members[group].iter().filter(|&&member| member != value);
        others.filter_map(|&member| graph.tensor(member)).collect()
    }
}

/// The sharding of `value`, unless it leaves every dimension open and empty.
fn annotation(ir: &Ir, value: Value) -> Option<TensorShardingAttr> {
    let sharding = sharding_of(ir, value)?;
    let says_something = sharding.dim_shardings(ir).iter().any(|dim| dim.is_closed(ir) || !dim.axes(ir).is_empty());
    says_something.then_some(sharding)
}
