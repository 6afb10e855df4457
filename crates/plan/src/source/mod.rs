//! The Python behind each op.

mod locations;

use std::fmt;

use hashbrown::HashSet;
use smalti_ir::{Context, Name};

use self::locations::Reader;
use crate::ids::{Interner, ids};
use crate::program::{Kind, NodeId, Program};

/// A line in these says less than the line that called it.
const LIBRARIES: [&str; 7] = ["jax", "flax", "optax", "equinox", "haiku", "chex", "keras"];

ids! {
    FrameId;
}

/// A line of source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// Its file.
    pub file: String,
    /// Its number, from 1.
    pub line: u32,
}

impl Frame {
    fn is_library(&self) -> bool {
        let package = self.file.split_once('/').map(|(package, _)| package);
        self.file.contains("-packages/") || package.is_some_and(|package| LIBRARIES.contains(&package))
    }

    /// Whether it is that line. `file` may leave out folders.
    pub fn is_at(&self, file: &str, line: u32) -> bool {
        let folders = self.file.strip_suffix(file);
        self.line == line && folders.is_some_and(|folders| folders.is_empty() || folders.ends_with(['/', '\\']))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// An expression in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// The line in which it begins.
    pub frame: Frame,
    /// The line in which it ends.
    pub end_line: u32,
    /// The column of its first byte, from 0, and that after its last.
    pub columns: [u32; 2],
}

/// A frame as one stack has it.
#[derive(Clone, Copy)]
struct Entry {
    frame: FrameId,
    function: Option<Name>,
    end_line: u32,
    columns: [u32; 2],
}

/// A part of a train step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Phase {
    /// The forward pass, or a program that has no other.
    #[default]
    Forward,
    /// What the backward pass computes again, under `jax.checkpoint`.
    Recomputed,
    /// The backward pass and what follows it, such as the optimizer.
    Backward,
}

/// What the locations say about one site.
#[derive(Clone, Default)]
struct Stack {
    /// From the innermost.
    frames: Vec<Entry>,
    /// The `jax.named_scope`s around it, joined by slashes.
    scope: String,
    primitive: Option<String>,
    op: &'static str,
    phase: Phase,
}

/// Where the nodes of a program come from.
pub(crate) struct Sources {
    frames: Interner<FrameId, Frame>,
    is_library: Vec<bool>,
    stacks: Vec<Stack>,
    /// For each node, the position of its stack.
    stack_of: Vec<usize>,
    /// For each node, how many of the innermost frames of its stack only wrap a constraint.
    wrappers: Vec<usize>,
    phases: Vec<Phase>,
}

/// Where a node comes from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    sources: &'a Sources,
    stack: &'a Stack,
    wrappers: usize,
    /// The part of the step that it belongs to.
    pub phase: Phase,
}

impl<'a> Source<'a> {
    /// The whole call stack, from the innermost frame.
    pub fn frames(self) -> impl Iterator<Item = &'a Frame> {
        self.stack.frames.iter().map(move |entry| &self.sources.frames[entry.frame])
    }

    /// The frames in the user's own code, or else all, from the innermost.
    pub fn own_frames(self) -> impl Iterator<Item = &'a Frame> {
        let ids = self.stack.frames[self.wrappers..].iter().map(|entry| entry.frame);
        let has_own = ids.clone().any(|id| !self.sources.is_library[id]);
        ids.filter(move |&id| !has_own || !self.sources.is_library[id]).map(move |id| &self.sources.frames[id])
    }

    /// The expressions in the user's own code that lead to it, from the innermost.
    pub(crate) fn own_calls(self) -> Vec<Call> {
        let own = self.stack.frames[self.wrappers..].iter().filter(|entry| !self.sources.is_library[entry.frame]);
        let call = |&Entry { frame, end_line, columns, .. }| Call {
            frame: self.sources.frames[frame].clone(),
            end_line,
            columns,
        };
        own.map(call).collect()
    }

    /// The innermost of [`Self::own_frames`].
    pub fn line(self) -> Option<&'a Frame> {
        self.own_frames().next()
    }

    /// The `jax.named_scope`s around it, joined by slashes.
    pub fn scope(self) -> Option<&'a str> {
        Some(&self.stack.scope[..]).filter(|scope| !scope.is_empty())
    }

    /// What JAX calls the op.
    pub fn primitive(self) -> Option<&'a str> {
        self.stack.primitive.as_deref()
    }

    /// The name of the op in the IR, without its dialect.
    pub fn op(self) -> &'a str {
        self.stack.op.split_once('.').map_or(self.stack.op, |(_, name)| name)
    }
}

impl Sources {
    pub fn new(cx: &Context, program: &Program) -> Self {
        let mut reader = Reader::new(cx, program);
        let mut stack_of: Vec<usize> = Vec::with_capacity(program.nodes.len());
        let mut phases: Vec<Phase> = Vec::with_capacity(program.nodes.len());
        // Both passes share their constants, so only what is computed from an argument tells of its phase.
        let mut is_data: Vec<bool> = Vec::with_capacity(program.nodes.len());
        for id in program.ids() {
            let mut stack = reader.stack(program.nodes[id].site);
            let earlier = program.operands(id).iter().copied().filter(|&operand| operand < id);
            let is_backward_data = |operand: NodeId| is_data[operand] && phases[operand] == Phase::Backward;
            let phase = match reader.stacks[stack].phase {
                Phase::Forward if earlier.clone().any(is_backward_data) => Phase::Backward,
                phase => phase,
            };
            is_data.push(
                matches!(program.kind(id), Kind::Argument { .. }) || earlier.clone().any(|operand| is_data[operand]),
            );
            // An op without a line borrows that of an operand.
            if reader.stacks[stack].frames.is_empty() {
                let has_line = |&stack: &usize| !reader.stacks[stack].frames.is_empty();
                stack = earlier.map(|operand| stack_of[operand]).find(has_line).unwrap_or(stack);
            }
            stack_of.push(stack);
            phases.push(phase);
        }
        let Reader { frames, stacks, .. } = reader;
        let is_library = frames.values().iter().map(Frame::is_library).collect();
        let wrappers = vec![0; program.nodes.len()];
        let mut sources = Self { frames, is_library, stacks, stack_of, wrappers, phases };
        sources.skip_wrappers(program);
        sources
    }

    /// Many programs wrap `with_sharding_constraint` in functions that compute nothing. Their callers' lines say more.
    ///
    /// Only the forward pass tells which functions compute, since JAX gives the sum of two gradients the line of
    /// whatever made one of them.
    fn skip_wrappers(&mut self, program: &Program) {
        let is_constraint =
            |id: NodeId| matches!(program.kind(id), Kind::Constraint | Kind::Reshard | Kind::Result { .. });
        let function = |entry: &Entry| (&self.frames[entry.frame].file, entry.function);
        let mut is_working = vec![false; self.stacks.len()];
        for id in program.ids().filter(|&id| !is_constraint(id) && self.phases[id] != Phase::Backward) {
            let stack = self.stack_of[id];
            is_working[stack] |= self.stacks[stack].primitive.as_deref().is_none_or(|it| !it.contains("constraint"));
        }
        // The functions that compute something, each by its file and name. Frames are made unique first, since
        // hashing a file's name is slow.
        let working = self.stacks.iter().zip(is_working).filter(|&(_, is_working)| is_working);
        let working: HashSet<_> =
            working.flat_map(|(stack, _)| &stack.frames).map(|it| (it.frame, it.function)).collect();
        let working: HashSet<_> = working.into_iter().map(|(frame, name)| (&self.frames[frame].file, name)).collect();
        let count_wrappers = |stack: &Stack| stack.frames.iter().position(|frame| working.contains(&function(frame)));
        let mut counts = vec![None; self.stacks.len()];
        for id in program.ids() {
            let position = self.stack_of[id];
            let stack = &self.stacks[position];
            let is_gradient_sum = stack.primitive.as_deref() == Some("add_any");
            if is_constraint(id) || is_gradient_sum {
                self.wrappers[id] = *counts[position].get_or_insert_with(|| count_wrappers(stack).unwrap_or(0));
            }
        }
    }

    pub fn of(&self, id: NodeId) -> Source<'_> {
        let stack = &self.stacks[self.stack_of[id]];
        Source { sources: self, stack, wrappers: self.wrappers[id], phase: self.phases[id] }
    }

    pub fn phase(&self, id: NodeId) -> Phase {
        self.phases[id]
    }

    /// Whether any op has a line of Rust.
    pub fn has_rust(&self) -> bool {
        self.frames.values().iter().any(|frame| frame.file.ends_with(".rs"))
    }

    /// Whether any op has a line of Python.
    pub fn has_python(&self) -> bool {
        self.frames.values().iter().any(|frame| frame.file.ends_with(".py") || frame.file.starts_with('<'))
    }
}
