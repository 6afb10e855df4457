//! User priorities: a dimension marked `p1` stays out of propagation until everything of priority 0 has spread.

use std::collections::BTreeSet;

use smalti_ir::Result;

use super::engine::Engine;
use super::graph::TensorId;
use super::table::TensorShardingId;

/// Runs `engine` once for priority 0, and once for each other priority that the program has.
pub(super) fn run(engine: &mut Engine<'_>) -> Result<()> {
    let mut annotated: Vec<(TensorId, TensorShardingId)> = Vec::new();
    let mut later_priorities = BTreeSet::new();
    for (tensor, &id) in (0..).zip(&engine.solution.initial) {
        let Some(id) = id else { continue };
        let priorities = || engine.solution.shardings[id].dims.iter().filter_map(|dim| dim.priority);
        if priorities().next().is_some() {
            annotated.push((tensor, id));
            later_priorities.extend(priorities().filter(|&priority| priority > 0));
        }
    }

    for &(tensor, original) in &annotated {
        let shardings = &mut engine.solution.shardings;
        let early = shardings.intern(shardings[original].without_later_priorities());
        engine.set(tensor, early);
    }
    engine.run()?;

    for priority in later_priorities {
        for &(tensor, original) in &annotated {
            let Some(current) = engine.solution.current[tensor as usize] else { continue };
            let shardings = &mut engine.solution.shardings;
            let restored = shardings.intern(shardings[current].with_priority_restored(&shardings[original], priority));
            engine.set(tensor, restored);
        }
        engine.run()?;
    }
    Ok(())
}
