//! User priorities: a dimension marked `p1` stays out of propagation until everything of priority 0 has spread.

use std::collections::BTreeSet;

use smalti_ir::Result;

use super::engine::Engine;
use super::steps::LayoutId;

pub(super) fn run_by_priority(engine: &mut Engine<'_>) -> Result<()> {
    let mut waiting: Vec<(usize, LayoutId)> = Vec::new();
    let mut priorities = BTreeSet::new();
    for (tensor, current) in engine.current.iter_mut().enumerate() {
        let Some(id) = current else { continue };
        let layout = &engine.layouts[*id];
        if layout.dims.iter().any(|dim| dim.priority.is_some()) {
            priorities.extend(layout.dims.iter().filter_map(|dim| dim.priority).filter(|&priority| priority > 0));
            waiting.push((tensor, *id));
            *id = engine.layouts.intern(layout.held_back());
        }
    }
    engine.run()?;
    for priority in priorities {
        for &(tensor, original) in &waiting {
            let Some(id) = &mut engine.current[tensor] else { continue };
            *id = engine.layouts.intern(engine.layouts[*id].released(&engine.layouts[original], priority));
        }
        engine.run()?;
    }
    Ok(())
}
