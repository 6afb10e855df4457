//! Reads what JAX writes into a location: `"jit(f)/scope/primitive"(callsite(innermost at ...))`.

use hashbrown::HashMap;
use smalti_ir::{Context, Loc, LocKind, Name};

use super::{Entry, Frame, FrameId, Phase, Stack};
use crate::ids::Interner;
use crate::program::{Program, SiteId};

/// What JAX's transformations and control flow add to a name stack.
const NOT_SCOPES: [&str; 14] = [
    "jvp",
    "transpose",
    "vmap",
    "while",
    "body",
    "cond",
    "checkpoint",
    "remat2",
    "rematted_computation",
    "shard_map",
    "closed_call",
    "custom_vjp_call",
    "custom_jvp_call",
    "body_pred",
];

/// Locations share their parts, so a small program can have a huge one.
const MAX_PARTS: usize = 512;

/// How many frames of a call stack are kept, from the innermost.
const MAX_FRAMES: usize = 64;

pub struct Reader<'a> {
    cx: &'a Context,
    program: &'a Program,
    pub frames: Interner<FrameId, Frame>,
    frame_ids: HashMap<(Name, u32), FrameId>,
    known: HashMap<SiteId, usize>,
    pub stacks: Vec<Stack>,
}

impl<'a> Reader<'a> {
    pub fn new(cx: &'a Context, program: &'a Program) -> Self {
        Self {
            cx,
            program,
            frames: Interner::default(),
            frame_ids: HashMap::new(),
            known: HashMap::new(),
            stacks: Vec::new(),
        }
    }

    /// The position in `stacks` of what is known about `site`.
    pub fn stack(&mut self, id: SiteId) -> usize {
        if let Some(&known) = self.known.get(&id) {
            return known;
        }
        let site = self.program.sites[id];
        let mut stack = Stack::default();
        if id != SiteId::default() {
            let outer = smalti_ir::limits::with_stack(|| self.stack(site.parent));
            stack.frames = self.frames(site.loc);
            let outer = &self.stacks[outer];
            let inner_count = stack.frames.len();
            // The ops in a loop repeat its frames, but those in a function have only their own.
            if stack.frames.last().map(|it| it.frame) != outer.frames.last().map(|it| it.frame) {
                stack.frames.extend(outer.frames.iter().take(MAX_FRAMES.saturating_sub(inner_count)));
            }
            let names = name_stack(self.cx, site.loc).unwrap_or_default();
            let (path, primitive) = names.rsplit_once('/').unwrap_or(("", names));
            let is_call = site.name.is_some_and(|name| name.as_str(self.cx) == "func.call");
            stack.primitive = (!primitive.is_empty()).then(|| primitive.to_owned());
            stack.op = site.name.map_or("", |name| name.def().name);
            stack.scope = scopes(if is_call { names } else { path });
            if !names.starts_with("jit(") && !outer.scope.is_empty() && !stack.scope.starts_with(&outer.scope) {
                stack.scope = [&outer.scope[..], &stack.scope].join("/").trim_end_matches('/').to_owned();
            }
            stack.phase = if outer.phase == Phase::Recomputed || names.contains("rematted_computation") {
                Phase::Recomputed
            } else if names.contains("transpose(") {
                Phase::Backward
            } else {
                outer.phase
            };
        }
        self.stacks.push(stack);
        self.known.insert(id, self.stacks.len() - 1);
        self.stacks.len() - 1
    }

    fn frames(&mut self, loc: Loc) -> Vec<Entry> {
        let mut frames = Vec::new();
        let mut pending = vec![(loc, None)];
        for _ in 0..MAX_PARTS {
            let Some((loc, function)) = pending.pop() else { break };
            match loc.kind(self.cx) {
                LocKind::File(range) => {
                    let new =
                        || self.frames.intern(Frame { file: range.file.as_str(self.cx).to_owned(), line: range.line });
                    let frame = *self.frame_ids.entry((range.file, range.line)).or_insert_with(new);
                    let columns = [range.column, range.end_column];
                    frames.push(Entry { frame, function, end_line: range.end_line, columns });
                }
                LocKind::Name { name, child } => pending.push((child, Some(name))),
                LocKind::CallSite { callee, caller } => pending.extend([(caller, None), (callee, None)]),
                LocKind::Fused { locs, .. } => pending.extend(locs.iter().take(MAX_FRAMES).rev().map(|&it| (it, None))),
                _ => {}
            }
        }
        frames.truncate(MAX_FRAMES);
        frames
    }
}

/// `jit(f)/scope/primitive`. Newer versions of JAX put `"primitive:"` around it.
fn name_stack(cx: &Context, loc: Loc) -> Option<&str> {
    let named = |loc: Loc| match loc.kind(cx) {
        LocKind::Name { name, child } => Some((name.as_str(cx), child)),
        _ => None,
    };
    let first = match loc.kind(cx) {
        LocKind::Fused { locs, .. } => *locs.first()?,
        _ => loc,
    };
    let (outer, child) = named(first)?;
    match named(child) {
        Some((inner, _)) if outer.ends_with(':') => Some(inner),
        _ => Some(outer),
    }
}

/// `layer/mlp` for `jit(f)/transpose(jvp(layer))/while/body/mlp`.
fn scopes(path: &str) -> String {
    let mut names = Vec::new();
    let mut is_function_name = false;
    for part in path.split_inclusive(['/', '(', ')']) {
        let name = part.trim_end_matches(['/', '(', ')']);
        let is_noise =
            name.is_empty() || NOT_SCOPES.contains(&name) || name.contains("->") || name.starts_with("branch_");
        if !is_noise && !is_function_name && !part.ends_with('(') {
            names.push(name);
        }
        is_function_name = matches!(part, "jit(" | "pjit(");
    }
    names.join("/")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_scope_is_what_the_user_named() {
        assert_eq!(super::scopes("jit(f)/transpose(jvp(layer))/while/body/checkpoint/mlp/jit(_where)"), "layer/mlp");
        assert_eq!(super::scopes("jit(f)/jvp(btd,dh->bth)/cond/branch_1_fun"), "");
    }
}
