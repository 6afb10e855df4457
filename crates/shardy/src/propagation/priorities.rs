//! User priorities: a dimension marked `p1` stays out of propagation until everything of priority 0 has spread.

use std::collections::BTreeSet;

use smalti_ir::Result;

use super::engine::Engine;
use super::steps::LayoutId;
use crate::model::{Dim, Layout};

pub(super) fn run_by_priority(engine: &mut Engine<'_>) -> Result<()> {
    let mut waiting: Vec<(usize, LayoutId)> = Vec::new();
    let mut priorities = BTreeSet::new();
    for (tensor, current) in engine.current.iter_mut().enumerate() {
        let Some(id) = current else { continue };
        let layout = &engine.layouts[*id];
        if layout.dims.iter().any(|dim| dim.priority.is_some()) {
            priorities.extend(layout.dims.iter().filter_map(|dim| dim.priority).filter(|&priority| priority > 0));
            waiting.push((tensor, *id));
            *id = engine.layouts.intern(held_back(layout));
        }
    }
    engine.run()?;
    for priority in priorities {
        for &(tensor, original) in &waiting {
            let Some(id) = &mut engine.current[tensor] else { continue };
            *id = engine.layouts.intern(released(&engine.layouts[*id], &engine.layouts[original], priority));
        }
        engine.run()?;
    }
    Ok(())
}

/// Closes the dimensions that must wait, and keeps their axes free by calling them replicated.
fn held_back(layout: &Layout) -> Layout {
    let mut held = layout.clone();
    for dim in &mut held.dims {
        if dim.priority.take().is_some_and(|priority| priority > 0) {
            held.replicated.extend(std::mem::replace(dim, Dim::unsharded(true)).axes);
        }
    }
    held.replicated.sort_unstable();
    held
}

fn released(current: &Layout, original: &Layout, priority: i64) -> Layout {
    let mut layout = current.clone();
    for (dim, wanted) in
        layout.dims.iter_mut().zip(&original.dims).filter(|(_, wanted)| wanted.priority == Some(priority))
    {
        *dim = Dim { priority: None, ..wanted.clone() };
        layout.replicated.retain(|axis| !wanted.axes.contains(axis));
    }
    layout
}
