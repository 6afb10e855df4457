//! Copying a function's body to the place of a call, with locations as if it had been traced there.

use smallvec::SmallVec;
use smalti_ir::{
    Attr, Block, Builder, Context, Ir, Loc, LocKind, Mapping, Name, Op, Place, Result, Value, bail, ensure,
};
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
    fn around(self, cx: &Context, inner: Loc) -> Loc {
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
    Inliner::default().call(builder, callee, arguments)
}

/// Makes inlined calls, and remembers the locations of recent copies, which a traced program repeats.
#[derive(Default)]
pub struct Inliner {
    /// The context that the remembered locations are of.
    cx: Option<Context>,
    /// The location of a call, of an op in its callee, and of that op's copy.
    recent: Vec<[Loc; 3]>,
}

impl Inliner {
    const ENTRIES: usize = 64;

    /// As [`inlined_call`].
    #[track_caller]
    pub fn call(
        &mut self,
        builder: &mut Builder<'_>,
        callee: impl Into<Op>,
        arguments: &[Value],
    ) -> Result<Vec<Value>> {
        let callee: Op = callee.into();
        let call = builder.current_loc();
        builder.check(&[callee])?;
        builder.check(arguments)?;
        let (body, end) = checked_body(builder, callee, arguments).map_err(|error| callee.blame(builder, error))?;
        let Some(place) = builder.place() else { bail!("an inlined call needs a builder that has a place") };
        let (block, follower) = place.resolve(builder)?;
        let is_inside = block.parent_op(builder).is_some_and(|host| callee.is_ancestor_of(builder, host));
        ensure!(!is_inside, "a function cannot be inlined into itself");
        if self.cx.as_ref() != Some(builder.context()) {
            *self = Self { cx: Some(builder.context().clone()), recent: vec![[Loc::UNKNOWN; 3]; Self::ENTRIES] };
        }

        let place = follower.map_or(Place::End(block), Place::Before);
        builder.move_to(place);
        let ir: &mut Ir = builder;
        let mut copies = Copies::default();
        for (&old, &new) in body.arguments(ir).iter().zip(arguments) {
            copies.note(old, new);
        }
        let mut next = body.first_op(ir);
        while let Some(op) = next.filter(|&op| op != end) {
            next = op.next(ir);
            if op.regions(ir).is_empty() && op.successors(ir).is_empty() {
                let loc = self.location(ir, call, op.loc(ir));
                let copy = ir.insert_copy(op, loc, |value| copies.of(value), block, follower);
                for (&old, &new) in op.results(ir).iter().zip(copy.results(ir)) {
                    copies.note(old, new);
                }
            } else {
                let copy = ir.clone_op_with(op, copies.all());
                self.relocate(ir, copy, call);
                ir.insert(copy, place)?;
            }
        }
        Ok(end.operands(ir).iter().map(|&value| copies.of(value)).collect())
    }

    /// The location of the copy of an op at `inner`, for a call at `call`.
    #[inline]
    fn location(&mut self, cx: &Context, call: Loc, inner: Loc) -> Loc {
        let entry = &mut self.recent[(Attr::from(call).index() * 31 + Attr::from(inner).index()) % Self::ENTRIES];
        if (entry[0], entry[1]) != (call, inner) {
            *entry = [call, inner, JaxLoc::of(cx, call).around(cx, inner)];
        }
        entry[2]
    }

    fn relocate(&mut self, ir: &mut Ir, root: Op, call: Loc) {
        let mut pending = vec![root];
        while let Some(op) = pending.pop() {
            ir.set_loc(op, self.location(ir, call, op.loc(ir)));
            if !op.is::<ManualComputationOp>(ir) {
                pending.extend(op.children(ir));
            }
        }
    }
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
        for (old, new) in self.recent.drain(..) {
            self.older.map(old, new);
        }
        &mut self.older
    }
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
