//! Folding: finding that an op's results are constants, or values that exist already.

use smallvec::{SmallVec, smallvec};
use smalti_ir::builtin::UnrealizedConversionCastOp;
use smalti_ir::def::Dialect;
use smalti_ir::{Attr, Builder, Ir, Op, Traits, Type, Value};

/// What one result folds to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FoldResult {
    /// A value that exists.
    Value(Value),
    /// A constant.
    Attr(Attr),
}

/// What folding an op came to.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub enum Folded {
    /// Nothing.
    #[default]
    No,
    /// The op's operands or attributes were changed.
    InPlace,
    /// The op can go: these stand for its results.
    Into(SmallVec<[FoldResult; 2]>),
}

impl From<Value> for Folded {
    fn from(value: Value) -> Self {
        Self::Into(smallvec![FoldResult::Value(value)])
    }
}

impl From<Attr> for Folded {
    fn from(attr: Attr) -> Self {
        Self::Into(smallvec![FoldResult::Attr(attr)])
    }
}

impl<T: Into<Folded>> From<Option<T>> for Folded {
    fn from(folded: Option<T>) -> Self {
        folded.map_or(Self::No, T::into)
    }
}

/// Implemented by an op that folds. The function gets the value of each operand that is a constant. It may change
/// the op itself, but makes and erases none.
pub struct Fold(pub fn(&mut Ir, Op, &[Option<Attr>]) -> Folded);

/// Implemented by a dialect whose ops fold to constants: builds the op for a constant of this type, if it has one.
pub struct Materialize(pub fn(&mut Builder<'_>, Attr, Type) -> Option<Value>);

/// Implemented by a constant op that has no attribute, since its name says it all: the constant that it yields.
pub struct FixedConstant(pub fn(&smalti_ir::Context) -> Attr);

/// The constant that `op` yields: the first inherent attribute of an op with the `ConstantLike` trait.
#[inline]
pub fn constant_of(ir: &Ir, op: Op) -> Option<Attr> {
    let fixed = || op.interface::<FixedConstant>(ir).map(|constant| constant.0(ir));
    op.has(ir, Traits::CONSTANT_LIKE).then(|| op.properties(ir).iter().flatten().next().copied().or_else(fixed))?
}

/// The constant that `value` is, if an op with the `ConstantLike` trait defines it.
#[inline]
pub fn constant_value(ir: &Ir, value: Value) -> Option<Attr> {
    constant_of(ir, value.defining_op(ir)?)
}

/// Builds the constant `attr` of type `ty` as `dialect` does.
pub fn materialize(builder: &mut Builder<'_>, dialect: &Dialect, attr: Attr, ty: Type) -> Option<Value> {
    dialect.interface::<Materialize>()?.0(builder, attr, ty)
}

/// The builtin dialect is defined below this crate, so it cannot name its own folder.
#[inline]
fn folder(ir: &Ir, op: Op) -> Option<&'static Fold> {
    op.interface(ir).or_else(|| op.is::<UnrealizedConversionCastOp>(ir).then_some(&UNREALIZED_CAST))
}

/// A cast that changes nothing, or that undoes the one before it.
static UNREALIZED_CAST: Fold = Fold(|ir, op, _| {
    let operands = op.operands(ir);
    let earlier = operands.first().and_then(|first| first.producer::<UnrealizedConversionCastOp>(ir));
    let undone = earlier.map(Op::from).filter(|cast| cast.results(ir) == operands).map(|cast| cast.operands(ir));
    let mut candidates = std::iter::once(operands).chain(undone);
    let same = candidates.find(|values| !values.is_empty() && ir.types_of(values).eq(op.result_types(ir)));
    same.map_or(Folded::No, |values| Folded::Into(values.iter().copied().map(FoldResult::Value).collect()))
});

/// Folds `op` by its folder, and then by its traits, given the constants among its operands.
pub fn fold(ir: &mut Ir, op: Op, operands: &[Option<Attr>]) -> Folded {
    let by_hook = folder(ir, op).map_or(Folded::No, |hook| hook.0(ir, op, operands));
    match by_hook {
        Folded::Into(results) if results.iter().copied().eq(op.results(ir).iter().copied().map(FoldResult::Value)) => {
            Folded::InPlace
        }
        Folded::No => fold_by_traits(ir, op, operands),
        folded => folded,
    }
}

/// Whether [`fold`] has anything to try on `op`.
#[inline]
pub(super) fn may_fold(ir: &Ir, op: Op) -> bool {
    let has_trait =
        [Traits::COMMUTATIVE, Traits::IDEMPOTENT, Traits::INVOLUTION].into_iter().any(|traits| op.has(ir, traits));
    !op.has(ir, Traits::CONSTANT_LIKE) && (has_trait || folder(ir, op).is_some())
}

fn fold_by_traits(ir: &mut Ir, op: Op, constants: &[Option<Attr>]) -> Folded {
    let inner = |operand: Value| operand.defining_op(ir).filter(|inner| inner.def(ir) == op.def(ir));
    match *op.operands(ir) {
        [only] if op.has(ir, Traits::IDEMPOTENT) && inner(only).is_some() => return only.into(),
        [left, right] if op.has(ir, Traits::IDEMPOTENT) && left == right => return left.into(),
        [only] if op.has(ir, Traits::INVOLUTION) => return inner(only).map(|inner| inner.operands(ir)[0]).into(),
        _ => {}
    }
    if !op.has(ir, Traits::COMMUTATIVE) || constants.is_sorted_by_key(Option::is_some) {
        return Folded::No;
    }
    let mut operands: SmallVec<[_; 4]> = op.operands(ir).iter().copied().zip(constants).collect();
    operands.sort_by_key(|(_, constant)| constant.is_some());
    ir.set_operands(op, &operands.iter().map(|(operand, _)| *operand).collect::<SmallVec<[_; 4]>>());
    Folded::InPlace
}
