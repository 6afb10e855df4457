//! Limits the shardings at the borders of functions and manual computations to what a runtime can hold.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Ir, Op, Result};
use smalti_std::func::{CallOp, FuncOp};

use crate::calls::{self, Callees};
use crate::dialect::ManualComputationOp;
use crate::edit;
use crate::model::Dim;
use crate::model::axis::{self, gcd};
use crate::shardings::{self, List};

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

fn boundaries(ir: &Ir, module: Op) -> Vec<List> {
    let lists = module.walk(ir).flat_map(|op| match () {
        () if op.is::<FuncOp>(ir) => [Some(List::Arguments(op)), Some(List::FunctionResults(op))],
        () if op.is::<ManualComputationOp>(ir) => [Some(List::Arguments(op)), Some(List::Results(op))],
        () => [op.is::<CallOp>(ir).then_some(List::Results(op)), None],
    });
    lists.flatten().collect()
}

fn even_out(ir: &mut Ir, lists: Vec<List>) -> Result<()> {
    edit_dims(ir, lists, |dim, size| {
        if size >= 0 && size % axis::piece_count(&dim.axes) != 0 {
            dim.axes = axis::admitted_prefix(&dim.axes, |axis, pieces| {
                Some(gcd(axis.size(), size / pieces)).filter(|&fit| fit > 1).map(|fit| axis.major(fit))
            });
            dim.priority = None;
        }
    })
}

/// JAX cannot express a sub-axis, so those that propagation added to the program's arguments and results go again.
pub(crate) fn remove_boundary_sub_axes(ir: &mut Ir, module: Op) -> Result<()> {
    let entries = calls::entry_functions(ir, module);
    let lists = entries.into_iter().flat_map(|function| [List::Arguments(function), List::FunctionResults(function)]);
    edit_dims(ir, lists.collect(), |dim, _| {
        if !dim.closed {
            dim.axes = axis::admitted_prefix(&dim.axes, |axis, _| axis.is_whole().then_some(axis));
        }
    })
}

/// Runs `edit` on each dimension in `lists`, with its size.
fn edit_dims(ir: &mut Ir, lists: Vec<List>, edit: impl Fn(&mut Dim, i64)) -> Result<()> {
    let mut known = HashMap::new();
    for list in lists {
        let mut all = list.read(ir);
        for (sharding, ty) in all.iter_mut().zip(list.types(ir)) {
            let Some(sharding) = sharding else { continue };
            if !known.contains_key(&(*sharding, ty)) {
                let mut layout = shardings::decode(ir, list.op(), *sharding)?;
                let shape = ty.shape(ir).filter(|_| ty.has_static_shape(ir)).unwrap_or_default();
                let sizes = shape.iter().copied().chain(std::iter::repeat(-1));
                layout.dims.iter_mut().zip(sizes).for_each(|(dim, size)| edit(dim, size));
                known.insert((*sharding, ty), layout.encode(ir));
            }
            *sharding = known[&(*sharding, ty)];
        }
        list.write(ir, &all)?;
    }
    Ok(())
}
