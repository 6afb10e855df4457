//! Limits the shardings at the borders of functions and manual computations to what a runtime can hold.

use hashbrown::hash_map::Entry;
use hashbrown::{HashMap, HashSet};
use smalti_ir::{Ir, Op, Result};
use smalti_std::func::{CallOp, FuncOp};

use crate::calls::{self, Callees};
use crate::dialect::ManualComputationOp;
use crate::edit;
use crate::model::DimSharding;
use crate::model::axis::{self, gcd};
use crate::rules::static_shape;
use crate::shardings::{self, ShardingList};

/// Cuts back each sharding at a border until it divides its dimension, so that no piece there is padded.
pub(crate) fn even_out_boundaries(ir: &mut Ir, module: Op) -> Result<()> {
    even_out(ir, boundaries(ir, module))
}

/// Like [`even_out_boundaries`], but a function that only the program itself calls keeps its uneven pieces, as if it
/// were inlined.
pub(crate) fn even_out_outer_boundaries(ir: &mut Ir, module: Op) -> Result<()> {
    let entries = calls::entry_functions(ir, module);
    let callees = Callees::new(ir, module);
    let mut inner = HashSet::new();
    for call in edit::all::<CallOp>(ir, module) {
        let callee = callees.of(ir, call)?;
        if calls::has_body(ir, callee) && !entries.contains(&callee) {
            inner.extend([*call, callee]);
        }
    }
    let mut lists = boundaries(ir, module);
    lists.retain(|list| !inner.contains(&list.op()));
    even_out(ir, lists)
}

fn boundaries(ir: &Ir, module: Op) -> Vec<ShardingList> {
    let mut lists = Vec::new();
    for op in module.walk(ir) {
        if op.is::<FuncOp>(ir) {
            lists.extend(ShardingList::signature(op));
        } else if op.is::<ManualComputationOp>(ir) {
            lists.extend([ShardingList::Arguments(op), ShardingList::Results(op)]);
        } else if op.is::<CallOp>(ir) {
            lists.push(ShardingList::Results(op));
        }
    }
    lists
}

fn even_out(ir: &mut Ir, lists: Vec<ShardingList>) -> Result<()> {
    edit_dims(ir, lists, |dim, size| {
        let Some(size) = size.filter(|size| size % dim.piece_count() != 0) else { return };
        dim.axes = axis::admitted_prefix(&dim.axes, |axis, pieces| {
            let dividing = gcd(axis.size(), size / pieces);
            (dividing > 1).then(|| axis.major(dividing))
        });
        dim.priority = None;
    })
}

/// JAX cannot express a sub-axis, so those that propagation added to the program's arguments and results go again.
pub(crate) fn remove_boundary_sub_axes(ir: &mut Ir, module: Op) -> Result<()> {
    let entries = calls::entry_functions(ir, module);
    let lists = entries.into_iter().flat_map(ShardingList::signature).collect();
    edit_dims(ir, lists, |dim, _| {
        if !dim.closed {
            dim.axes = axis::admitted_prefix(&dim.axes, |axis, _| axis.is_whole().then_some(axis));
        }
    })
}

/// Runs `edit` on each dimension in `lists`, with its size if the shape is static.
fn edit_dims(ir: &mut Ir, lists: Vec<ShardingList>, edit: impl Fn(&mut DimSharding, Option<i64>)) -> Result<()> {
    let mut known = HashMap::new();
    for list in lists {
        let old = list.read(ir);
        let mut new = old.clone();
        for (attr, ty) in new.iter_mut().zip(list.types(ir)) {
            let Some(attr) = attr else { continue };
            *attr = match known.entry((*attr, ty)) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => {
                    let mut sharding = shardings::decode(ir, list.op(), *attr)?;
                    let shape = static_shape(ir, ty).unwrap_or_default();
                    for (position, dim) in sharding.dims.iter_mut().enumerate() {
                        edit(dim, shape.get(position).copied());
                    }
                    *entry.insert(sharding.encode(ir))
                }
            };
        }
        // Writing also brings the shardings of a manual computation into their normal form.
        if new != old || list.op().is::<ManualComputationOp>(ir) {
            list.write(ir, &new)?;
        }
    }
    Ok(())
}
