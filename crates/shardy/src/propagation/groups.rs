//! Sharding groups: values that are given one sharding, whatever lies between them.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use smalti_ir::{Error, Ir, Op, Place, Result, Value};

use super::graph::{Graph, Tensor, TensorId};
use crate::dialect::{ShardingConstraintOp, ShardingGroupOp, TensorShardingAttr};
use crate::edit;
use crate::shardings::{List, holder, set_sharding, sharding_of};

#[derive(Default)]
pub(super) struct Groups {
    members: Vec<Vec<Value>>,
    group_of: HashMap<Value, usize>,
    /// Values that took the sharding of another member at the start, each with that member.
    pub copies: Vec<(Value, Value)>,
}

impl Groups {
    /// Collects the groups of `module`, and makes the members of each start out alike.
    pub fn align(ir: &mut Ir, module: Op, warnings: &mut Vec<Error>) -> Result<Self> {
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
            groups.align_members(ir, &ops, warnings)?;
            for op in &ops {
                if groups
                    .group_of
                    .insert(op.input(ir), groups.members.len())
                    .is_some_and(|old| old != groups.members.len())
                {
                    return Err(
                        op.error(ir, "the value is in several groups; run sdy-sharding-group-import to merge them")
                    );
                }
            }
            groups.members.push(ops.iter().map(|op| op.input(ir)).collect());
        }
        Ok(groups)
    }

    fn align_members(&mut self, ir: &mut Ir, ops: &[ShardingGroupOp], warnings: &mut Vec<Error>) -> Result<()> {
        let says_something = |sharding: &TensorShardingAttr| {
            sharding.dim_shardings(ir).iter().any(|dim| dim.is_closed(ir) || !dim.axes(ir).is_empty())
        };
        let annotated: Vec<_> =
            ops.iter().filter_map(|&op| Some((op, sharding_of(ir, op.input(ir)).filter(says_something)?))).collect();
        let Some(&(first, sharding)) = annotated.first() else { return Ok(()) };
        let rival = annotated.iter().find(|&&(_, other)| other != sharding);
        if let Some(&(rival, _)) = rival {
            let warning = rival
                .error(ir, "the members of this group have different shardings, so their uses are grouped instead");
            warnings.push(warning.with_note(first.note(ir, "this member has another sharding")));
        }
        for op in ops {
            let member = op.input(ir);
            if rival.is_some() {
                let open = [("sharding", sharding.blank(ir, sharding.rank(ir), false).into())];
                edit::interpose::<ShardingConstraintOp>(
                    ir,
                    Place::after_value(ir, member),
                    member.loc(ir),
                    member,
                    &open,
                )?;
            } else if sharding_of(ir, member) != Some(sharding) && List::holding(ir, holder(ir, member)).is_some() {
                set_sharding(ir, member, sharding)?;
                self.copies.push((member, first.input(ir)));
            }
        }
        Ok(())
    }

    /// The other members of the group of `tensor`.
    pub fn others<'a>(&'a self, graph: &'a Graph, tensor: TensorId) -> impl Iterator<Item = TensorId> + use<'a> {
        let own = match graph.tensors[tensor as usize] {
            Tensor::Value(value) if !self.members.is_empty() => self.group_of.get(&value).map(|&group| (value, group)),
            _ => None,
        };
        let members = own.map_or(&[][..], |(_, group)| &self.members[group]);
        members
            .iter()
            .filter(move |&&member| own.is_some_and(|(value, _)| value != member))
            .filter_map(|&member| graph.tensor(member))
    }
}
