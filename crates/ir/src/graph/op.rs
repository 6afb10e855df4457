//! Reading an op.

use std::any::Any;
use std::ops::Range;

use super::{Block, Ir, Op, OpName, Origin, Region, Value, linked};
use crate::def::{Arity, Group, OpDef, Traits, ValueDef};
use crate::{Attr, Dict, Error, Loc, NamedAttr, Position, Type};

/// An op of one known kind, with typed accessors. `smalti-opgen` implements it.
pub trait OpView: Copy + Into<Op> {
    /// The definition of this kind.
    fn def() -> &'static OpDef;

    /// Views `op` as this kind without checking; [`Op::cast`] checks.
    fn wrap(op: Op) -> Self;
}

/// What a hook may take: any op, or the view of one kind.
pub trait Subject: Sized {
    /// `op` as this, if it is one.
    fn select(ir: &Ir, op: Op) -> Option<Self>;
}

impl<V: OpView> Subject for V {
    #[inline]
    fn select(ir: &Ir, op: Op) -> Option<Self> {
        op.cast(ir)
    }
}

impl Subject for Op {
    #[inline]
    fn select(_: &Ir, op: Op) -> Option<Self> {
        Some(op)
    }
}

impl Op {
    /// The definition. Unregistered ops share an empty one.
    #[inline]
    pub fn def(self, ir: &Ir) -> &'static OpDef {
        self.data(ir).def
    }

    /// The full name, such as `func.call`.
    #[inline]
    pub fn name(self, ir: &Ir) -> &str {
        let data = self.data(ir);
        data.unregistered_name.map_or(data.def.name, |name| name.as_str(ir))
    }

    /// The name, in the form that makes another op of this kind.
    #[inline]
    pub fn op_name(self, ir: &Ir) -> OpName {
        let data = self.data(ir);
        data.unregistered_name.map_or(OpName::Registered(data.def), OpName::Unregistered)
    }

    /// Whether this op is a `V`.
    #[inline]
    pub fn is<V: OpView>(self, ir: &Ir) -> bool {
        self.def(ir) == V::def()
    }

    /// This op as a `V`, if it is one.
    #[inline]
    pub fn cast<V: OpView>(self, ir: &Ir) -> Option<V> {
        self.is::<V>(ir).then(|| V::wrap(self))
    }

    /// Whether the op has all of these traits.
    #[inline]
    pub fn has(self, ir: &Ir, traits: Traits) -> bool {
        self.def(ir).traits.contains(traits)
    }

    /// The op's implementation of the interface `T`.
    #[inline]
    pub fn interface<T: Any>(self, ir: &Ir) -> Option<&'static T> {
        self.def(ir).interface()
    }

    /// The location.
    #[inline]
    pub fn loc(self, ir: &Ir) -> Loc {
        self.data(ir).loc
    }

    /// The operands.
    #[inline]
    pub fn operands(self, ir: &Ir) -> &[Value] {
        &ir.operands[self.data(ir).operands]
    }

    /// The results.
    #[inline]
    pub fn results(self, ir: &Ir) -> &[Value] {
        &ir.results[self.data(ir).results]
    }

    /// The types of the operands.
    #[inline]
    pub fn operand_types(self, ir: &Ir) -> impl DoubleEndedIterator<Item = Type> + ExactSizeIterator + Clone {
        ir.types_of(self.operands(ir))
    }

    /// The types of the results.
    #[inline]
    pub fn result_types(self, ir: &Ir) -> impl DoubleEndedIterator<Item = Type> + ExactSizeIterator + Clone {
        ir.types_of(self.results(ir))
    }

    /// The regions.
    #[inline]
    pub fn regions(self, ir: &Ir) -> &[Region] {
        &ir.region_lists[self.data(ir).regions]
    }

    /// The blocks that the op branches to.
    #[inline]
    pub fn successors(self, ir: &Ir) -> &[Block] {
        &ir.successors[self.data(ir).successors]
    }

    /// The inherent attributes, in the order of the definition. An unregistered op has at most one entry:
    /// the attribute in its `<...>`.
    #[inline]
    pub fn properties(self, ir: &Ir) -> &[Option<Attr>] {
        &ir.properties[self.data(ir).properties]
    }

    /// The attributes that the definition does not mention.
    #[inline]
    pub fn discardable_attrs(self, ir: &Ir) -> Dict {
        self.data(ir).attributes
    }

    /// The attribute of this name, inherent or discardable.
    #[inline]
    pub fn attr(self, ir: &Ir, name: &str) -> Option<Attr> {
        match self.def(ir).slot(name) {
            Some(slot) => self.properties(ir)[slot],
            None => self.discardable_attrs(ir).get(ir, name),
        }
    }

    /// The inherent attributes that are present, sorted by name.
    pub fn inherent_attrs(self, ir: &Ir) -> impl Iterator<Item = (&'static str, Attr)> + Clone {
        let def = self.def(ir);
        let values = self.properties(ir);
        let slots = def.attrs_by_name.iter().map(|&slot| usize::from(slot));
        slots.filter_map(move |slot| Some((def.attrs[slot].name, values[slot]?)))
    }

    /// Inherent and discardable attributes in one dictionary.
    pub fn attrs(self, ir: &Ir) -> Dict {
        let inherent = self.inherent_attrs(ir).map(|(name, value)| ir.named(name, value));
        let all: Vec<NamedAttr> = inherent.chain(self.discardable_attrs(ir).entries(ir).iter().copied()).collect();
        ir.dict(&all)
    }

    /// The values of one group of the definition; none if the op's counts do not fit it.
    #[inline]
    pub fn group(self, ir: &Ir, group: Group) -> &[Value] {
        let values = match group {
            Group::Operand(_) | Group::Operands => self.operands(ir),
            Group::Result(_) | Group::Results => self.results(ir),
        };
        self.group_range(ir, group).and_then(|range| values.get(range)).unwrap_or_default()
    }

    /// The positions of one group among the operands or results, if the op's counts fit the definition.
    #[inline]
    pub fn group_range(self, ir: &Ir, group: Group) -> Option<Range<usize>> {
        let data = self.data(ir);
        let (groups, segments, count, index) = match group {
            Group::Operands => return Some(0..data.operands.len as usize),
            Group::Results => return Some(0..data.results.len as usize),
            Group::Operand(index) => (data.def.operands, data.def.operand_segments, data.operands.len, index),
            Group::Result(index) => (data.def.results, data.def.result_segments, data.results.len, index),
        };
        let index = usize::from(index);
        if index < count as usize
            && groups.get(..=index)?.iter().all(|group| group.arity == Arity::One)
            && segments.is_none()
        {
            return Some(index..index + 1);
        }
        self.variable_group_range(ir, (groups, segments), count, index)
    }

    fn variable_group_range(
        self,
        ir: &Ir,
        (groups, segments): (&[ValueDef], Option<u8>),
        count: u32,
        index: usize,
    ) -> Option<Range<usize>> {
        let Some(slot) = segments else { return equal_share(groups, count as usize, index) };
        let sizes = self.properties(ir)[usize::from(slot)]?.as_int_array(ir, Type::I32)?;
        let start = usize::try_from(sizes.get(..index)?.iter().sum::<i64>()).ok()?;
        Some(start..start + usize::try_from(*sizes.get(index)?).ok()?)
    }

    /// The block that holds the op.
    #[inline]
    pub fn parent_block(self, ir: &Ir) -> Option<Block> {
        linked(self.data(ir).parent).map(|index| ir.block_at(index))
    }

    /// The region that holds the op.
    #[inline]
    pub fn parent_region(self, ir: &Ir) -> Option<Region> {
        self.parent_block(ir)?.parent_region(ir)
    }

    /// The op that holds the op.
    #[inline]
    pub fn parent_op(self, ir: &Ir) -> Option<Op> {
        self.parent_region(ir)?.parent_op(ir)
    }

    /// The ops around this one, from the inside out.
    pub fn ancestors(self, ir: &Ir) -> impl Iterator<Item = Op> {
        std::iter::successors(self.parent_op(ir), |op| op.parent_op(ir))
    }

    /// The nearest `V` around this op.
    pub fn enclosing<V: OpView>(self, ir: &Ir) -> Option<V> {
        self.ancestors(ir).find_map(|op| op.cast(ir))
    }

    /// Whether `other` is this op or lies inside it.
    pub fn is_ancestor_of(self, ir: &Ir, other: Op) -> bool {
        self == other || other.ancestors(ir).any(|op| op == self)
    }

    /// The next op in the block.
    #[inline]
    pub fn next(self, ir: &Ir) -> Option<Op> {
        linked(self.data(ir).next).map(|index| ir.op_at(index))
    }

    /// The previous op in the block.
    #[inline]
    pub fn previous(self, ir: &Ir) -> Option<Op> {
        linked(self.data(ir).prev).map(|index| ir.op_at(index))
    }

    /// Whether both ops are in one block, and this one comes first.
    #[inline]
    pub fn is_before(self, ir: &Ir, other: Op) -> bool {
        let own = self.data(ir);
        let other = other.data(ir);
        linked(own.parent).is_some() && own.parent == other.parent && own.order < other.order
    }

    /// Whether no result has a use.
    #[inline]
    pub fn is_unused(self, ir: &Ir) -> bool {
        self.results(ir).iter().all(|result| result.is_unused(ir))
    }

    /// The op of each use of each result.
    pub fn users(self, ir: &Ir) -> impl Iterator<Item = Op> {
        self.results(ir).iter().flat_map(|result| result.users(ir))
    }

    /// Where the op stood in the text that it was parsed from.
    pub fn text_position(self, ir: &Ir) -> Option<Position> {
        let Origin { file, line, column } = self.origin(ir)?;
        Some(Position { file: file.as_str(ir).to_owned(), line, column })
    }

    /// Its [`text_position`](Self::text_position), or else where its location points.
    pub fn position(self, ir: &Ir) -> Option<Position> {
        self.text_position(ir).or_else(|| self.loc(ir).position(ir))
    }

    /// An error about this op, with its name and place.
    #[cold]
    pub fn error(self, ir: &Ir, message: impl Into<String>) -> Error {
        self.blame(ir, Error::new(message))
    }

    /// Gives `error` this op's name and place, unless it is already about some op.
    #[cold]
    pub fn blame(self, ir: &Ir, mut error: Error) -> Error {
        if error.attribute() {
            return error;
        }
        let error = error.about(format_args!("'{}'", self.name(ir))).at(self.position(ir));
        match self.loc(ir).position(ir) {
            Some(source) if Some(&source) != error.position() => {
                error.with_note(Error::new("the op was made here").at(source))
            }
            _ => error,
        }
    }

    pub(super) fn origin(self, ir: &Ir) -> Option<Origin> {
        *ir.origins.get(self.checked(ir) as usize)?
    }

    /// A note that points at this op.
    #[cold]
    pub fn note(self, ir: &Ir, message: impl Into<String>) -> Error {
        Error::new(message).at(self.position(ir))
    }
}

/// The range of a group when the groups of variable size share what the others leave.
#[inline]
fn equal_share(groups: &[ValueDef], count: usize, index: usize) -> Option<Range<usize>> {
    let is_variable = |group: &&ValueDef| group.arity != Arity::One;
    let variable = groups.iter().filter(is_variable).count();
    let rest = count.checked_sub(groups.len() - variable)?;
    let share = rest.checked_div(variable).unwrap_or(0);
    if share * variable != rest {
        return None;
    }
    let variable_before = groups.get(..index)?.iter().filter(is_variable).count();
    let start = index - variable_before + variable_before * share;
    Some(start..start + if groups.get(index)?.arity == Arity::One { 1 } else { share })
}

impl Ir {
    /// The types of these values.
    #[inline]
    pub fn types_of(&self, values: &[Value]) -> impl DoubleEndedIterator<Item = Type> + ExactSizeIterator + Clone {
        values.iter().map(|value| value.ty(self))
    }
}
