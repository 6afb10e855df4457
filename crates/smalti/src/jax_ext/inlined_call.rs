//! Copying a function's body to the place of a call, with locations as if it had been traced there.

use smalti_ir::{Builder, Context, Ir, Loc, LocKind, Mapping, Name, Op, Result, Value, bail, ensure};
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
            (Some(outer), Some(inner)) => Some(cx.intern([outer.bytes(cx), inner.bytes(cx)].join(&b'/'))),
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
    let (end, mut mapping) =
        (checked_return(builder, callee, arguments).map_err(|error| callee.blame(builder, error))?, Mapping::new());
    let Some(place) = builder.place() else { bail!("an inlined call needs a builder that has a place") };
    let host = place.resolve(builder)?.0.parent_op(builder);
    ensure!(!host.is_some_and(|host| callee.is_ancestor_of(builder, host)), "a function cannot be inlined into itself");

    let (call, body) = (JaxLoc::of(builder, builder.current_loc()), callee.regions(builder)[0]);
    mapping.map_all(body.arguments(builder), arguments);
    let mut next = body.ops(builder).next();
    while let Some(op) = next.filter(|&op| op != end) {
        next = op.next(builder);
        let copy = builder.clone_op_with(op, &mut mapping);
        relocate(builder, copy, call);
        builder.push(copy)?;
    }
    Ok(end.operands(builder).iter().map(|&value| mapping.value(value)).collect())
}

/// The return of `callee`, if it can be inlined with these arguments.
fn checked_return(ir: &Ir, callee: Op, arguments: &[Value]) -> Result<Op> {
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
        Some(end) if end.next(ir).is_none() => Ok(end),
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
