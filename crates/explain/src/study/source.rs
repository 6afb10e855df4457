//! The Python behind a location. JAX writes `"jit(f)/scope/primitive"(callsite(innermost at ...))`.

use std::fmt;

use hashbrown::HashSet;
use smalti_ir::{Context, Ir, Loc, LocKind, Name, Op, Traits};
use smalti_shardy::{ReshardOp, ShardingConstraintOp};

/// A line in these says less than the line that called it.
const LIBRARIES: [&str; 7] = ["jax", "flax", "optax", "equinox", "haiku", "chex", "keras"];

/// Locations share their parts, so a small program can have a huge one.
const MAX_PARTS: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame<'a> {
    file: &'a str,
    line: u32,
}

impl Frame<'_> {
    fn is_library(self) -> bool {
        let package = self.file.split_once('/').map(|(package, _)| package);
        self.file.contains("-packages/") || package.is_some_and(|package| LIBRARIES.contains(&package))
    }

    /// `file` may leave out folders.
    pub fn is_at(self, file: &str, line: u32) -> bool {
        let folders = self.file.strip_suffix(file).filter(|_| self.line == line);
        folders.is_some_and(|folders| folders.is_empty() || folders.ends_with(['/', '\\']))
    }
}

impl fmt::Display for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// All that `loc` is made of, from the innermost frame.
fn parts(cx: &Context, loc: Loc) -> impl Iterator<Item = LocKind<'_>> {
    let mut pending = vec![loc];
    let parts = std::iter::from_fn(move || {
        let kind = pending.pop()?.kind(cx);
        match kind {
            LocKind::Name { child, .. } => pending.push(child),
            LocKind::CallSite { callee, caller } => pending.extend([caller, callee]),
            LocKind::Fused { locs, .. } => pending.extend(locs.iter().take(MAX_PARTS).rev()),
            _ => {}
        }
        Some(kind)
    });
    parts.take(MAX_PARTS)
}

/// The call stack, from the innermost frame.
pub fn frames(cx: &Context, loc: Loc) -> impl Iterator<Item = Frame<'_>> {
    parts(cx, loc).filter_map(|kind| match kind {
        LocKind::File(range) => Some(Frame { file: range.file.as_str(cx), line: range.line }),
        _ => None,
    })
}

fn own_frames(cx: &Context, loc: Loc) -> impl Iterator<Item = Frame<'_>> {
    frames(cx, loc).filter(|frame| !frame.is_library())
}

/// The innermost line in the user's own code, or else in any, of the first of `locs` that has one.
pub fn line(cx: &Context, locs: impl Iterator<Item = Loc> + Clone) -> Option<String> {
    let own = locs.clone().find_map(|loc| own_frames(cx, loc).next());
    own.or_else(|| locs.flat_map(|loc| frames(cx, loc)).next()).map(|frame| frame.to_string())
}

pub fn line_of(cx: &Context, loc: Loc) -> Option<String> {
    line(cx, std::iter::once(loc))
}

/// `jit(f)/scope/primitive`. Newer versions put `"primitive:"` around it.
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
    Some(named(child).filter(|_| outer.ends_with(':')).map_or(outer, |(inner, _)| inner))
}

pub fn primitive(cx: &Context, loc: Loc) -> Option<&str> {
    name_stack(cx, loc)?.rsplit('/').next().filter(|name| !name.is_empty())
}

pub fn is_backward(cx: &Context, loc: Loc) -> bool {
    name_stack(cx, loc).is_some_and(|stack| stack.contains("transpose(jvp("))
}

/// The function of each frame, with its file.
fn functions(cx: &Context, loc: Loc) -> impl Iterator<Item = (Name, Name)> {
    parts(cx, loc).filter_map(|kind| match kind {
        LocKind::Name { name, child } => match child.kind(cx) {
            LocKind::File(range) => Some((name, range.file)),
            _ => None,
        },
        _ => None,
    })
}

/// Many programs wrap `with_sharding_constraint` in a function. Such constraints get the line that calls the wrapper.
pub fn skip_wrappers(ir: &mut Ir, module: Op) {
    let ops = module.walk(ir).filter(|op| !op.has(ir, Traits::TERMINATOR));
    let (constraints, others): (Vec<Op>, Vec<Op>) =
        ops.partition(|op| op.is::<ShardingConstraintOp>(ir) || op.is::<ReshardOp>(ir));
    let locs: HashSet<Loc> = others.iter().filter(|_| !constraints.is_empty()).map(|op| op.loc(ir)).collect();
    let working: HashSet<(Name, Name)> = locs.into_iter().flat_map(|loc| functions(ir, loc)).collect();
    for op in constraints {
        let Some(wrappers) = functions(ir, op.loc(ir)).position(|function| working.contains(&function)) else {
            continue;
        };
        let mut callers = parts(ir, op.loc(ir)).filter_map(|kind| match kind {
            LocKind::CallSite { caller, .. } => Some(caller),
            _ => None,
        });
        let stack = wrappers.checked_sub(1).and_then(|last| callers.nth(last));
        drop(callers);
        if let Some((name, stack)) = name_stack(ir, op.loc(ir)).map(|name| ir.intern(name)).zip(stack) {
            ir.set_loc(op, ir.name_loc(name, stack));
        }
    }
}

/// How to get lines of Python, if no op has one.
pub fn advice(ir: &Ir, module: Op) -> Option<String> {
    let is_traced = |op: Op| frames(ir, op.loc(ir)).any(|it| it.file.ends_with(".py") || it.file.starts_with('<'));
    let advice = "The program has no Python locations. For lines and the names of arguments, \
                  save jax.jit(f).lower(...).as_text(debug_info=True).";
    (!module.walk(ir).any(is_traced)).then(|| advice.to_owned())
}
