//! Moves the shardings of edge ops to the values that they follow, and erases the ops.

use smalti_ir::{Attr, Ir, Op, OpView, Result, Value};

use crate::dataflow::{self, Carrier};
use crate::dialect::{DataFlowEdgeOp, FuncDataFlowEdgeOp};
use crate::edit;
use crate::propagation::debug::{self, Wanted};
use crate::shardings::{Batch, List, Shardings, sharding_of};

pub(crate) fn sink_data_flow_edges(ir: &mut Ir, root: Op, debug: Wanted) -> Result<()> {
    if !Carrier::may_be_in(ir) && !ir.may_contain(DataFlowEdgeOp::def()) {
        return Ok(());
    }
    let concerned = |&op: &Op| op.is::<DataFlowEdgeOp>(ir) || Carrier::of(ir, op).is_some();
    for op in root.walk(ir).filter(concerned).collect::<Vec<_>>() {
        let Some(carrier) = Carrier::of(ir, op) else {
            edit::bypass(ir, op)?;
            continue;
        };
        let edges = |owners: &[Value]| owners.iter().map(|&owner| dataflow::edge_op(ir, owner)).collect::<Vec<_>>();
        let sides = [
            (
                List::Arguments(op),
                edges(carrier.owning_arguments(ir, op)),
                [debug::ARGUMENT_ORIGINS, debug::ARGUMENT_EDGES],
            ),
            (List::Results(op), edges(op.results(ir)), [debug::RESULT_ORIGINS, debug::RESULT_EDGES]),
        ];
        for (list, edges, [all_origins, all_edges]) in sides {
            let shardings: Shardings = edges.iter().map(|&edge| edge?.sharding(ir)).collect();
            list.write(ir, &shardings)?;
            for (wanted, from, to) in
                [(debug.origins, debug::ORIGINS, all_origins), (debug.edges, debug::EDGES, all_edges)]
            {
                if wanted {
                    let blank = (from == debug::ORIGINS).then_some(Attr::EMPTY_DICT);
                    let attrs: Vec<Attr> =
                        edges.iter().flatten().filter_map(|edge| edge.attr(ir, from).or(blank)).collect();
                    ir.set_attr(op, to, ir.array(&attrs));
                }
            }
        }
    }
    Ok(())
}

pub(crate) fn sink_function_edges(ir: &mut Ir, root: Op) -> Result<()> {
    let mut batch = Batch::default();
    for edge in edit::all::<FuncDataFlowEdgeOp>(ir, root) {
        let value = edge.operand(ir);
        let opened = || sharding_of(ir, value).map(|old| old.blank(ir, old.rank(ir), false));
        if let Some((place, sharding)) = List::holding(ir, value).zip(sharding_of(ir, edge.result(ir)).or_else(opened))
        {
            batch.set(place, sharding);
        }
        edit::bypass(ir, *edge)?;
    }
    batch.apply(ir)
}
