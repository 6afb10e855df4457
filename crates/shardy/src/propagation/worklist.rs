//! The order in which a sweep visits ops: from top to bottom, but an op that a change has affected comes first.
//!
//! This is the order of MLIR's greedy driver, whose worklist is a stack that starts out with all ops, the first on top.
//! The ops that have not had their first visit are always the bottom of that stack, so a cursor stands for them.

use super::graph::{Graph, NodeId};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Idle,
    /// It is on the stack of ops to visit again.
    Queued,
    Erased,
}

pub(super) struct Worklist {
    /// The first op that has not had a visit in this sweep.
    cursor: NodeId,
    /// Ops before the cursor, each at most once.
    revisits: Vec<NodeId>,
    states: Vec<State>,
}

impl Worklist {
    pub fn new(op_count: usize) -> Self {
        Self { cursor: op_count as NodeId, revisits: Vec::new(), states: vec![State::Idle; op_count] }
    }

    pub fn start_sweep(&mut self) {
        debug_assert!(self.revisits.is_empty());
        self.cursor = 0;
    }

    /// Queues an op and those around it, unless they are waiting anyway.
    pub fn push(&mut self, graph: &Graph, node: NodeId) {
        for node in std::iter::successors(Some(node), |&node| graph.node(node).parent) {
            if node < self.cursor && self.states[node as usize] == State::Idle {
                self.states[node as usize] = State::Queued;
                self.revisits.push(node);
            }
        }
    }

    #[inline]
    pub fn pop(&mut self) -> Option<NodeId> {
        while let Some(node) = self.revisits.pop() {
            if self.states[node as usize] == State::Queued {
                self.states[node as usize] = State::Idle;
                return Some(node);
            }
        }
        while let Some(&state) = self.states.get(self.cursor as usize) {
            self.cursor += 1;
            if state != State::Erased {
                return Some(self.cursor - 1);
            }
        }
        None
    }

    pub fn erase(&mut self, node: NodeId) {
        self.states[node as usize] = State::Erased;
    }
}
