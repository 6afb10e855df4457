//! Building checked ops at a place. Dialects generate a function per op on top of this.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use crate::def::{Form, OpDef, Traits};
use crate::kinds::{Key, Kind};
use crate::verify::{Verifier, infer_results};
use crate::{Attr, Block, Context, Error, Ir, Loc, Op, OpState, OpView, Place, Result, Shape, Type, Types, Value};

/// Makes ops, one after the other, at one place. It dereferences to the [`Ir`].
///
/// Each op is checked as it is made. One that is refused leaves nothing behind.
pub struct Builder<'a> {
    ir: &'a mut Ir,
    place: Option<Place>,
    loc: Option<Loc>,
    checks: bool,
    /// Whether the op around the place is still being built, so that its terminator cannot be checked yet.
    is_in_unfinished_op: bool,
}

impl Deref for Builder<'_> {
    type Target = Ir;

    #[inline]
    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl DerefMut for Builder<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Ir {
        self.ir
    }
}

pub(crate) fn segment_sizes(cx: &Context, sizes: impl IntoIterator<Item = usize>) -> Attr {
    cx.int_array(Type::I32, &sizes.into_iter().map(|size| size as i64).collect::<Shape>())
}

impl<'a> Builder<'a> {
    /// A builder whose first op goes to `place`.
    pub fn at(ir: &'a mut Ir, place: Place) -> Self {
        Self { place: Some(place), ..Self::detached(ir) }
    }

    /// A builder whose ops go into no block.
    pub fn detached(ir: &'a mut Ir) -> Self {
        Self { ir, place: None, loc: None, checks: true, is_in_unfinished_op: false }
    }

    /// Gives ops the location `loc`, instead of the Rust line that made them.
    #[must_use]
    pub fn with_loc(self, loc: Loc) -> Self {
        Self { loc: Some(loc), ..self }
    }

    /// Does not check ops, as a pass needs whose IR is invalid on the way. Result types are still inferred.
    #[must_use]
    pub fn unchecked(self) -> Self {
        Self { checks: false, ..self }
    }

    /// Sets the location of the next ops; `None` means the Rust line that makes each.
    pub fn use_loc(&mut self, loc: Option<Loc>) {
        self.loc = loc;
    }

    /// Gives the ops that `build` makes the location `loc`.
    pub fn located<T>(&mut self, loc: Loc, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.loc.replace(loc);
        let built = build(self);
        self.loc = outer;
        built
    }

    /// Where the next op goes.
    pub fn place(&self) -> Option<Place> {
        self.place
    }

    /// The op in whose region the next op goes.
    pub fn enclosing_op(&self) -> Option<Op> {
        let (block, _) = self.place?.resolve(self).ok()?;
        block.parent_op(self)
    }

    /// Puts the next op at `place`.
    pub fn move_to(&mut self, place: Place) {
        self.place = Some(place);
    }

    /// A builder with the same settings, for another place.
    pub fn elsewhere(&mut self, place: Place) -> Builder<'_> {
        Builder { ir: self.ir, place: Some(place), loc: self.loc, checks: self.checks, is_in_unfinished_op: false }
    }

    /// The location that the next op gets.
    #[track_caller]
    pub fn current_loc(&self) -> Loc {
        match self.loc {
            Some(loc) => loc,
            None => self.caller_loc(),
        }
    }

    /// Passes on what is worked out for an op of the kind `V` before it exists. An error gets that op's name and place.
    #[track_caller]
    pub fn preparing<V: OpView, T>(&self, outcome: Result<T>) -> Result<T> {
        match outcome {
            Ok(prepared) => Ok(prepared),
            Err(error) => Err(self.refusal_of(V::def(), error)),
        }
    }

    #[track_caller]
    fn refusal_of(&self, def: &OpDef, mut error: Error) -> Error {
        if error.attribute() {
            return error;
        }
        error.about(format_args!("'{}'", def.name)).at(self.current_loc().position(self))
    }

    /// Puts an existing op at the builder's place, without checking it.
    pub fn push(&mut self, op: impl Into<Op>) -> Result<()> {
        let Some(place) = self.place else { return Ok(()) };
        let (block, next) = place.resolve(self.ir)?;
        self.ir.insert(op, place)?;
        self.place = Some(next.map_or(Place::End(block), Place::Before));
        Ok(())
    }

    /// Makes the op that `state` describes. If it has no result types and they can be inferred, they are.
    pub fn create(&mut self, mut state: OpState) -> Result<Op> {
        let infers = state.result_types.is_empty() && state.name.def().infers_results();
        state.fill_regions(self.ir);
        let op = self.start(state)?;
        self.finish(op, infers)
    }

    fn start(&mut self, state: OpState) -> Result<Op> {
        let op = self.ir.create_op(state)?;
        self.push(op).or_else(|error| self.ir.erase(op).and(Err(error)))?;
        Ok(op)
    }

    fn finish(&mut self, op: Op, infers: bool) -> Result<Op> {
        match self.complete(op, infers) {
            Ok(()) => Ok(op),
            Err(error) => {
                let error = op.blame(self.ir, error);
                self.ir.erase(op)?;
                Err(error)
            }
        }
    }

    fn complete(&mut self, op: Op, infers: bool) -> Result<()> {
        if infers {
            let types = infer_results(self.ir, op)?;
            self.ir.add_results(op, &types);
        }
        let ir = &*self.ir;
        // An op with an empty region is one that the caller will fill; only the verifier can judge it.
        let is_shell =
            op.regions(ir).iter().any(|region| region.ops(ir).next().is_none()) && !op.has(ir, Traits::FUNCTION);
        let waits_for_parent = op.has(ir, Traits::TERMINATOR) && (self.is_in_unfinished_op || self.place.is_none());
        if !self.checks || is_shell || waits_for_parent {
            return Ok(());
        }
        let verifier = Verifier::for_one_op(ir);
        verifier.enter(op)?;
        if self.place.is_some() && op.parent_region(ir).is_some() {
            verifier.check_operands_available(op)?;
        }
        for terminator in
            op.regions(ir).iter().flat_map(|region| region.blocks(ir)).filter_map(|block| block.terminator(ir))
        {
            verifier.enter(terminator).map_err(|error| terminator.blame(ir, error))?;
        }
        if op.regions(ir).iter().all(|region| region.blocks(ir).all(|block| block.terminator(ir).is_some())) {
            verifier.leave(op)?;
        }
        let def = op.def(ir);
        // A symbol may be defined later, and is then checked with its module.
        let names_unknown_symbol = def.attrs.iter().zip(op.properties(ir)).any(|(slot, value)| {
            matches!(slot.rule.form, Form::FlatSymbol | Form::Symbol)
                && value.is_some_and(|value| verifier.lookup_ref(op, value).is_none())
        });
        if def.verify_symbols.is_empty() || names_unknown_symbol || crate::symbols::nearest_table(ir, op).is_none() {
            return Ok(());
        }
        verifier.run(def.verify_symbols, op)
    }
}

/// The part of [`OpBuilder`] that is the same for all ops, and so is compiled once.
struct Unfinished<'b, 'a> {
    builder: &'b mut Builder<'a>,
    /// `None` once it is finished.
    op: Option<Result<Op>>,
    result_types: Option<Types>,
    filled_regions: usize,
}

impl<'b, 'a> Unfinished<'b, 'a> {
    #[track_caller]
    fn new(
        builder: &'b mut Builder<'a>,
        def: &'static OpDef,
        operands: &[&[Value]],
        attrs: &[(u8, Option<Attr>)],
        successors: &[&[Block]],
    ) -> Self {
        let mut state = OpState::new(def, builder.current_loc());
        for group in operands.iter() {
            state.operands.extend_from_slice(group);
        }
        for group in successors.iter() {
            state.successors.extend_from_slice(group);
        }
        let sizes = def
            .operand_segments
            .map(|slot| (slot, Some(segment_sizes(builder, operands.iter().map(|group| group.len())))));
        for &(slot, value) in attrs.iter().chain(&sizes) {
            state.properties[usize::from(slot)] = value;
        }
        let op = builder.check(&state.operands).and_then(|()| {
            state.fill_regions(builder);
            builder.start(state)
        });
        let op = match op {
            Ok(op) => Ok(op),
            Err(error) => Err(builder.refusal_of(def, error)),
        };
        Self { builder, op: Some(op), result_types: None, filled_regions: 0 }
    }

    fn change(&mut self, change: impl FnOnce(&mut Builder<'a>, Op) -> Result<()>) {
        if let Some(Ok(op)) = self.op
            && let Err(error) = change(self.builder, op)
        {
            let error = op.blame(self.builder, error);
            self.op = Some(self.builder.erase(op).and(Err(error)));
        }
    }

    fn next_block(builder: &mut Builder<'_>, op: Op, index: usize, argument_types: &[Type]) -> Block {
        let region = op.regions(builder).get(index).copied().unwrap_or_else(|| builder.add_region(op));
        let loc = op.loc(builder);
        builder.add_block(region, argument_types, loc)
    }

    fn build(&mut self) -> Result<Op> {
        let op = self.op.take().unwrap_or_else(|| Err(crate::error!("the op was built already")))?;
        if let Some(types) = &self.result_types {
            self.builder.add_results(op, types);
        }
        self.builder.finish(op, self.result_types.is_none() && op.def(self.builder).infers_results())
    }
}

impl Drop for Unfinished<'_, '_> {
    fn drop(&mut self) {
        if let Some(Ok(op)) = self.op {
            // It has no results yet, so nothing can use it.
            let _ = self.builder.erase(op);
        }
    }
}

/// An op of the kind `V` that still takes attributes, regions and result types. A mistake on the way is returned by
/// [`build`](Self::build).
#[must_use = "the op is made only by `build`"]
pub struct OpBuilder<'b, 'a, V>(Unfinished<'b, 'a>, PhantomData<V>);

impl<'b, 'a, V: OpView> OpBuilder<'b, 'a, V> {
    /// Starts an op from its groups of operands, some attributes by their index, and its groups of successors.
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn new(
        builder: &'b mut Builder<'a>,
        operands: &[&[Value]],
        attrs: &[(u8, Option<Attr>)],
        successors: &[&[Block]],
    ) -> Self {
        Self(Unfinished::new(builder, V::def(), operands, attrs, successors), PhantomData)
    }

    /// Sets an inherent attribute.
    pub fn with<K: Kind>(self, key: Key<V, K>, value: K::In<'_>) -> Self {
        let value = K::store(self.0.builder, value);
        self.with_raw(key, value)
    }

    /// Sets an inherent attribute from an attribute, or leaves it out.
    pub fn with_raw<K>(mut self, key: Key<V, K>, value: Option<Attr>) -> Self {
        self.0.change(|builder, op| {
            builder.set_property(op, key.slot(), value);
            Ok(())
        });
        self
    }

    /// Sets an attribute by name, inherent or discardable.
    pub fn attr(mut self, name: &str, value: impl Into<Attr>) -> Self {
        self.0.change(|builder, op| {
            builder.set_attr(op, name, value);
            Ok(())
        });
        self
    }

    /// Gives the result types, instead of inferring them.
    pub fn result_types(mut self, types: &[Type]) -> Self {
        self.0.result_types = Some(types.into());
        self
    }

    /// Gives the result types of each group of the definition.
    pub fn result_groups(mut self, groups: &[&[Type]]) -> Self {
        self.0.result_types = Some(groups.iter().flat_map(|group| group.iter().copied()).collect());
        match V::def().result_segments {
            Some(slot) => {
                let sizes = segment_sizes(self.0.builder, groups.iter().map(|group| group.len()));
                self.with_raw::<()>(Key::new(slot.into()), Some(sizes))
            }
            None => self,
        }
    }

    /// Fills the next region with a block that takes these arguments. `fill` builds its ops, the terminator too.
    pub fn region(
        mut self,
        argument_types: &[Type],
        fill: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<()>,
    ) -> Self {
        let index = self.0.filled_regions;
        self.0.change(|builder, op| {
            let block = Unfinished::next_block(builder, op, index, argument_types);
            let arguments = block.arguments(builder).to_vec();
            let inside = &mut Builder { is_in_unfinished_op: true, ..builder.elsewhere(Place::End(block)) };
            fill(inside, &arguments).map_err(|mut error| {
                // The op around a mistake is not its cause. It only says where to look, if nothing else does.
                error.attribute();
                error.at(op.position(builder))
            })
        });
        self.skip_region()
    }

    /// Leaves the next region empty.
    pub fn skip_region(mut self) -> Self {
        self.0.filled_regions += 1;
        self
    }

    /// Changes the op in any other way before it is checked. It has no results yet.
    pub fn edit(mut self, edit: impl FnOnce(&mut Ir, V) -> Result<()>) -> Self {
        self.0.change(|builder, op| edit(builder, V::wrap(op)));
        self
    }

    /// Infers the result types unless they were given, and checks the op.
    #[inline]
    pub fn build(mut self) -> Result<V> {
        self.0.build().map(V::wrap)
    }

    /// Like [`build`](Self::build), and returns the op's first result.
    #[inline]
    pub fn value(mut self) -> Result<Value> {
        let op = self.0.build()?;
        op.results(self.0.builder).first().copied().ok_or_else(|| op.error(self.0.builder, "has no result"))
    }
}
