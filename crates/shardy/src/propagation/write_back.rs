//! Writes the outcome of propagation into the IR.

use hashbrown::HashMap;
use smalti_ir::{Dict, Ir, Result};

use super::KeptRules;
use super::engine::Solution;
use super::graph::{Graph, Tensor};
use super::table::TensorShardingId;
use crate::dialect::OpKind;
use crate::rules::{Rules, depends_on_neighbours};
use crate::shardings::{ShardingList, ShardingUpdates};

/// Writes the shardings that have changed.
pub(super) fn shardings(ir: &mut Ir, graph: &Graph, solution: &mut Solution) -> Result<()> {
    let mut updates = ShardingUpdates::default();
    // Nearly all tensors are the only result of an op of another dialect, whose new attributes follow from its old ones
    // and the sharding. There are few such pairs.
    let mut new_attrs: HashMap<(Dict, TensorShardingId), Dict> = HashMap::new();
    for (id, &tensor) in graph.tensors.iter().enumerate() {
        let Some(sharding) = solution.current[id] else { continue };
        let is_erased = matches!(tensor, Tensor::Value(value) if !ir.contains(value));
        if is_erased || solution.initial[id] == Some(sharding) {
            continue;
        }
        let Some((list, index)) = tensor.list(ir) else { continue };
        match list {
            ShardingList::Results(op) if op.results(ir).len() == 1 && OpKind::of(ir, op).is_none() => {
                let key = (op.discardable_attrs(ir), sharding);
                if let Some(&attrs) = new_attrs.get(&key) {
                    ir.set_discardable_attrs(op, attrs);
                } else {
                    let attr = solution.shardings.encode(ir, sharding);
                    list.write(ir, &[Some(attr)])?;
                    new_attrs.insert(key, op.discardable_attrs(ir));
                }
            }
            _ => updates.set(list, index, solution.shardings.encode(ir, sharding)),
        }
    }
    updates.apply(ir)
}

/// Puts the rules that were used on their ops.
pub(super) fn rules(ir: &mut Ir, graph: &Graph, rules: &mut Rules, kept: KeptRules) {
    for node in &graph.nodes {
        let Some(rule) = node.rule else { continue };
        if !node.class.has_own_rule() || !ir.contains(node.op) {
            continue;
        }
        if kept == KeptRules::All || depends_on_neighbours(ir, node.op) {
            rules.attach(ir, node.op, rule);
        }
    }
}
