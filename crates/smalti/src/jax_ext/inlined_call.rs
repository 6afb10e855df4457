//! Copying a function's body to the place of a call, with locations as if it had been traced there.

use smallvec::SmallVec;
use smalti_ir::{Block, Builder, Context, Ir, Loc, LocKind, Mapping, Name, Op, OpState, Result, Value, bail, ensure};
use smalti_shardy::ManualComputationOp;
use smalti_std::func::{FuncOp, ReturnOp};

/// A location as JAX nests it: `"type:"("name"(traceback))`, where either name may be missing.
#[derive(Clone, Copy)]
struct JaxLoc {
    op_type: Option<Name>,
    op_name: Option<Name>,
    traceback: Loc,
}

impl JaxLoc {
    fn of(cx: &Context, loc: Loc) -> Self {
        let mut parts = Self { op_type: None, op_name: None, traceback: loc };
        // A name directly around a place in a file is that of a frame's function.
        while let LocKind::Name { name, child } = parts.traceback.kind(cx)
            && !matches!(child.kind(cx), LocKind::File(_))
        {
            let text = name.bytes(cx);
            *if text.ends_with(b":") { &mut parts.op_type } else { &mut parts.op_name } =
                (!text.is_empty()).then_some(name);
            parts.traceback = child;
        }
        parts
    }

    /// The location of an op at `inner` in a function that is called here.
    #[inline]
    fn around(self, cx: &Context, inner: Loc) -> Loc {
        if inner == Loc::UNKNOWN && self.op_name.is_none() && self.op_type.is_none() {
            return self.traceback;
        }
        self.around_known(cx, inner)
    }

    fn around_known(self, cx: &Context, inner: Loc) -> Loc {
        let inner = Self::of(cx, inner);
        let traceback = match (inner.traceback, self.traceback) {
            (only, Loc::UNKNOWN) | (Loc::UNKNOWN, only) => only,
            (callee, caller) => cx.call_site_loc(callee, caller),
        };
        let op_name = match (self.op_name, inner.op_name) {
            (Some(outer), Some(inner)) => {
                let mut joined = SmallVec::<[u8; 256]>::from_slice(outer.bytes(cx));
                joined.push(b'/');
                joined.extend_from_slice(inner.bytes(cx));
                Some(cx.intern(joined))
            }
            (outer, inner) => outer.or(inner),
        };
        [op_name, self.op_type].into_iter().flatten().fold(traceback, |child, name| cx.name_loc(name, child))
    }
}

/// Copies the ops of `callee`, a `func.func` of one block, to the builder's place, and returns what it returns.
///
/// The builder's location stands for the call. Each copy is named `call/op`, takes the call's op type, and has the
/// call's traceback after its own. The ops inside an `sdy.manual_computation` keep their locations.
#[track_caller]
pub fn inlined_call(builder: &mut Builder<'_>, callee: impl Into<Op>, arguments: &[Value]) -> Result<Vec<Value>> {
    let callee: Op = callee.into();
    builder.check(&[callee])?;
    builder.check(arguments)?;
    let (body, end) = checked_body(builder, callee, arguments).map_err(|error| callee.blame(builder, error))?;
    let Some(place) = builder.place() else { bail!("an inlined call needs a builder that has a place") };
    let host = place.resolve(builder)?.0.parent_op(builder);
    ensure!(!host.is_some_and(|host| callee.is_ancestor_of(builder, host)), "a function cannot be inlined into itself");

    let call = JaxLoc::of(builder, builder.current_loc());
    let mut copies = Copies::default();
    body.arguments(builder).iter().zip(arguments).for_each(|(&old, &new)| copies.note(old, new));
    let mut state = OpState::of::<ReturnOp>(Loc::UNKNOWN);
    let mut next = body.first_op(builder);
    while let Some(op) = next.filter(|&op| op != end) {
        next = op.next(builder);
        let copy = if op.regions(builder).is_empty() && op.successors(builder).is_empty() {
            copy_leaf(builder, op, call, &mut copies, &mut state)?
        } else {
            let copy = builder.clone_op_with(op, copies.all());
            relocate(builder, copy, call);
            copy
        };
        builder.push(copy)?;
    }
    Ok(end.operands(builder).iter().map(|&value| copies.of(value)).collect())
}

/// What stands for the callee's values. Most callees are a few ops, for which a list beats a hash table.
#[derive(Default)]
struct Copies {
    recent: SmallVec<[(Value, Value); Self::RECENT]>,
    older: Mapping,
}

impl Copies {
    const RECENT: usize = 16;

    #[inline]
    fn note(&mut self, old: Value, new: Value) {
        if self.recent.len() == Self::RECENT {
            self.all();
        }
        self.recent.push((old, new));
    }

    #[inline]
    fn of(&self, value: Value) -> Value {
        self.recent.iter().rfind(|(old, _)| *old == value).map_or_else(|| self.older.value(value), |&(_, new)| new)
    }

    fn all(&mut self) -> &mut Mapping {
        self.recent.drain(..).for_each(|(old, new)| self.older.map(old, new));
        &mut self.older
    }
}

/// Copies an op without regions and successors, through `state`, whose memory is used again.
#[inline]
fn copy_leaf(ir: &mut Ir, op: Op, call: JaxLoc, copies: &mut Copies, state: &mut OpState) -> Result<Op> {
    fn refill<A: smallvec::Array>(list: &mut SmallVec<A>, items: impl Iterator<Item = A::Item>) {
        list.clear();
        items.for_each(|item| list.push(item));
    }
    (state.name, state.loc) = (op.op_name(ir), call.around(ir, op.loc(ir)));
    refill(&mut state.operands, op.operands(ir).iter().map(|&value| copies.of(value)));
    refill(&mut state.result_types, op.result_types(ir));
    refill(&mut state.properties, op.properties(ir).iter().copied());
    let copy = ir.create_op_from(state)?;
    if !op.discardable_attrs(ir).is_empty() {
        ir.set_discardable_attrs(copy, op.discardable_attrs(ir));
    }
    op.results(ir).iter().zip(copy.results(ir)).for_each(|(&old, &new)| copies.note(old, new));
    Ok(copy)
}

/// The block of `callee` and its return, if it can be inlined with these arguments.
fn checked_body(ir: &Ir, callee: Op, arguments: &[Value]) -> Result<(Block, Op)> {
    ensure!(callee.is::<FuncOp>(ir), "is not a 'func.func', so it cannot be called");
    let Some(body) = callee.regions(ir).first().and_then(|body| body.single_block(ir)) else {
        bail!("must have exactly one block to be inlined");
    };
    let wanted = body.arguments(ir);
    ensure!(wanted.len() == arguments.len(), "takes {} arguments, but {} are given", wanted.len(), arguments.len());
    for (index, (wanted, given)) in ir.types_of(wanted).zip(ir.types_of(arguments)).enumerate() {
        ensure!(wanted == given, "argument #{index} must be {}, but is {}", wanted.display(ir), given.display(ir));
    }
    match body.ops(ir).find(|op| op.is::<ReturnOp>(ir)) {
        Some(end) if end.next(ir).is_none() => Ok((body, end)),
        _ => bail!("must end with its only 'func.return' to be inlined"),
    }
}

fn relocate(ir: &mut Ir, root: Op, call: JaxLoc) {
    let (mut next, mut pending) = (Some(root), Vec::new());
    while let Some(op) = next {
        ir.set_loc(op, call.around(ir, op.loc(ir)));
        if !op.is::<ManualComputationOp>(ir) {
            pending.extend(op.children(ir));
        }
        next = pending.pop();
    }
}
