//! The order in which ops are visited: top to bottom, but an op that a change concerns comes first.

use super::graph::{Graph, NodeId};

pub(super) struct Worklist {
    /// The ops from here on have not had their first visit in this sweep, so they are waiting anyway.
    cursor: NodeId,
    urgent: Vec<NodeId>,
    is_urgent: Vec<bool>,
    erased: Vec<bool>,
}

impl Worklist {
    pub fn new(count: usize) -> Self {
        Self { cursor: count as NodeId, urgent: Vec::new(), is_urgent: vec![false; count], erased: vec![false; count] }
    }

    pub fn start_sweep(&mut self) {
        self.cursor = 0;
    }

    /// Adds an op and those around it, as MLIR's greedy driver does.
    pub fn push(&mut self, graph: &Graph, node: NodeId) {
        for node in std::iter::successors(Some(node), |&node| graph.nodes[node as usize].parent) {
            if node < self.cursor && !std::mem::replace(&mut self.is_urgent[node as usize], true) {
                self.urgent.push(node);
            }
        }
    }

    pub fn pop(&mut self) -> Option<NodeId> {
        loop {
            let node = self.urgent.pop().unwrap_or(self.cursor);
            *self.is_urgent.get_mut(node as usize)? = false;
            self.cursor = self.cursor.max(node + 1);
            if !self.erased[node as usize] {
                return Some(node);
            }
        }
    }

    pub fn erase(&mut self, node: NodeId) {
        self.erased[node as usize] = true;
    }
}
