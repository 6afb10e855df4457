//! Merges sharding groups that have a value in common, and numbers the groups from 0.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Ir, Op, Result, Value};

use crate::dialect::{ManualComputationOp, ShardingGroupOp};
use crate::edit;

pub(crate) fn merge_groups(ir: &mut Ir, module: Op) -> Result<()> {
    let ops = edit::all::<ShardingGroupOp>(ir, module);
    check(ir, &ops)?;
    // The ops of each value, in the order in which the values first appear.
    let mut ranks: HashMap<Value, usize> = HashMap::new();
    let mut by_value: Vec<Vec<ShardingGroupOp>> = Vec::new();
    for &op in &ops {
        let rank = *ranks.entry(op.input(ir)).or_insert(by_value.len());
        by_value.resize_with(ranks.len(), Vec::new);
        by_value[rank].push(op);
    }
    let mut sets = Sets::default();
    for ops in &by_value {
        let first = sets.find(ops[0].group_id(ir));
        for op in ops {
            let other = sets.find(op.group_id(ir));
            sets.parents[other] = first;
        }
    }
    let leaders = (0..sets.parents.len()).filter(|&set| sets.parents[set] == set);
    let numbers: HashMap<usize, i64> = leaders.zip(0..).collect();
    let mut seen = HashSet::new();
    for op in ops {
        if seen.insert(op.input(ir)) {
            let number = numbers[&sets.find(op.group_id(ir))];
            op.set(ir, ShardingGroupOp::GROUP_ID, number);
        } else {
            ir.erase(op)?;
        }
    }
    Ok(())
}

fn check(ir: &Ir, ops: &[ShardingGroupOp]) -> Result<()> {
    let mut firsts = HashMap::new();
    for &op in ops {
        let first = *firsts.entry(op.group_id(ir)).or_insert(op);
        let shape = |op: ShardingGroupOp| op.input(ir).ty(ir).shape(ir);
        let scope = |op: ShardingGroupOp| op.enclosing::<ManualComputationOp>(ir);
        let fault = if scope(op) != scope(first) {
            "cannot reach into or out of a manual computation"
        } else if shape(op) != shape(first) {
            "must have values of one shape"
        } else {
            continue;
        };
        let error = op.error(ir, format!("group {} {fault}", op.group_id(ir)));
        return Err(error.with_note(first.note(ir, "its first member is here")));
    }
    Ok(())
}

/// Disjoint sets of group ids, numbered as they appear.
#[derive(Default)]
struct Sets {
    numbers: HashMap<i64, usize>,
    parents: Vec<usize>,
}

impl Sets {
    fn find(&mut self, id: i64) -> usize {
        let mut set = *self.numbers.entry(id).or_insert(self.parents.len());
        if set == self.parents.len() {
            self.parents.push(set);
        }
        while self.parents[set] != set {
            self.parents[set] = self.parents[self.parents[set]];
            set = self.parents[set];
        }
        set
    }
}
