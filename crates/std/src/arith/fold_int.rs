//! The folders of the integer ops.

use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use smallvec::smallvec;
use smalti_ir::{Ir, Op, Value};
use smalti_passes::rewrite::{Fold, FoldResult, Folded};

use super::fold::{Folding, made_by, parts};
use super::int::{Int, map_constants, splat};
use super::{OpKind, Overflow, OverflowAttr};

pub(super) static BINARY: Fold = Fold(|ir, op, constants| {
    let (f, Some(kind)) = (Folding { ir, op, constants }, OpKind::of(ir, op)) else { return Folded::No };
    let by_constant = f.number(1).and_then(|rhs| by_right_constant(f, kind, &rhs));
    let simplified = by_constant.or_else(|| by_shape(f, kind)).or_else(|| by_left_constant(f, kind));
    let compute = |x: &[Int]| compute(kind, &x[0], &x[1]);
    let is_shift = matches!(kind, OpKind::Shli | OpKind::Shrui | OpKind::Shrsi);
    simplified.or_else(|| if is_shift { f.map_numbers(&compute) } else { f.map(&compute) }).into()
});

pub(super) fn overflow(ir: &Ir, op: Op) -> Overflow {
    let attr = op.attr(ir, "overflowFlags").and_then(|attr| OverflowAttr::cast(ir, attr));
    attr.map_or(Overflow::NONE, |attr| attr.value(ir))
}

fn is_signed(kind: OpKind) -> bool {
    use OpKind::*;
    matches!(kind, Divsi | Ceildivsi | Floordivsi | Remsi | Shrsi | Maxsi | Minsi | MulsiExtended)
}

/// The result of an op of this kind, of which the low bits count, unless it is undefined or poison.
pub(super) fn compute(kind: OpKind, lhs: &Int, rhs: &Int) -> Option<BigInt> {
    use OpKind::*;
    let a = lhs.read(is_signed(kind));
    let b = rhs.read(is_signed(kind));
    let shift = || u32::try_from(rhs.unsigned()).ok().filter(|&shift| shift < lhs.width());
    Some(match kind {
        Addi => a + b,
        Subi => a - b,
        Muli => a * b,
        Andi => a & b,
        Ori => a | b,
        Xori => a ^ b,
        Shli => a << shift()?,
        Shrui | Shrsi => a >> shift()?,
        Maxsi | Maxui => a.max(b),
        Minsi | Minui => a.min(b),
        _ if b.is_zero() => return None,
        Remui | Remsi => a % b,
        _ if is_signed(kind) && rhs.is_all_ones() && *lhs == Int::extreme(lhs.width(), true, false) => return None,
        _ => {
            let is_inexact = !(&a % &b).is_zero();
            let is_negative = a.is_negative() != b.is_negative();
            match kind {
                Ceildivui | Ceildivsi if is_inexact && !is_negative => a / b + 1,
                Floordivsi if is_inexact && is_negative => a / b - 1,
                _ => a / b,
            }
        }
    })
}

/// Folds an op whose right operand changes nothing, or decides the result.
fn by_right_constant(f: Folding<'_>, kind: OpKind, rhs: &Int) -> Option<Folded> {
    use OpKind::*;
    let is_extreme = |is_greatest| *rhs == Int::extreme(rhs.width(), is_signed(kind), is_greatest);
    let (is_neutral, decides) = match kind {
        Addi | Subi | Xori | Shli | Shrui | Shrsi => (rhs.is_zero(), false),
        Muli => (rhs.is_one(), rhs.is_zero()),
        Divui | Divsi | Ceildivui | Ceildivsi | Floordivsi => (rhs.is_one(), false),
        Remui | Remsi if rhs.is_one() => return f.splat(0),
        Ori | Maxsi | Maxui => (is_extreme(false), is_extreme(true)),
        Andi | Minsi | Minui => (is_extreme(true), is_extreme(false)),
        _ => return None,
    };
    (is_neutral || decides).then(|| f.operand(decides.into()).into())
}

/// Dividing or shifting zero leaves it as it is, and so does shifting the sign into all ones.
fn by_left_constant(f: Folding<'_>, kind: OpKind) -> Option<Folded> {
    use OpKind::*;
    let lhs = f.number(0)?;
    let stays = match kind {
        Divui | Divsi | Ceildivui | Ceildivsi | Floordivsi | Remui | Remsi | Shli | Shrui => lhs.is_zero(),
        Shrsi => lhs.is_zero() || lhs.is_all_ones(),
        _ => false,
    };
    stays.then(|| f.operand(0).into())
}

/// The other member of a pair that holds `known`.
fn other([first, second]: [Value; 2], known: Value) -> Option<Value> {
    if second == known { Some(first) } else { (first == known).then_some(second) }
}

/// Folds an op by what made its operands.
fn by_shape(f: Folding<'_>, kind: OpKind) -> Option<Folded> {
    use OpKind::*;
    let ir = f.ir;
    let lhs = f.operand(0);
    let rhs = f.operand(1);
    let either_way = |find: &dyn Fn(Value, Value) -> Option<Value>| find(lhs, rhs).or_else(|| find(rhs, lhs));
    let complement = |x, y| {
        let [inverted, mask] = parts(ir, x, Xori)?;
        (inverted == y && Int::of_value(ir, mask)?.is_all_ones()).then_some(mask)
    };
    let absorbs = |x, y| other(parts(ir, x, kind)?, y).map(|_| x);
    let exact_factor = |flag| {
        made_by(ir, lhs, Muli).filter(|&product| overflow(ir, product).contains(flag))?;
        other(parts(ir, lhs, Muli)?, rhs)
    };
    let value = match kind {
        Subi | Xori | Remui | Remsi | Shrui | Shrsi if lhs == rhs => return f.splat(0),
        Divui | Divsi | Ceildivui | Ceildivsi | Floordivsi if lhs == rhs => {
            return by_left_constant(f, kind).or_else(|| f.splat(1));
        }
        Maxsi | Maxui | Minsi | Minui if lhs == rhs => lhs,
        Addi => either_way(&|x, y| parts(ir, x, Subi).and_then(|[a, b]| (b == y).then_some(a)))?,
        Subi => parts(ir, lhs, Addi)
            .and_then(|terms| other(terms, rhs))
            .or_else(|| parts(ir, rhs, Subi).and_then(|[a, b]| (a == lhs).then_some(b)))?,
        Divui => exact_factor(Overflow::NUW)?,
        Divsi => exact_factor(Overflow::NSW)?,
        Andi if either_way(&complement).is_some() => return f.splat(0),
        Andi => either_way(&absorbs)?,
        Ori => either_way(&complement).or_else(|| either_way(&absorbs))?,
        Xori => either_way(&|x, y| other(parts(ir, x, Xori)?, y))?,
        _ => return None,
    };
    Some(value.into())
}

pub(super) static EXTENDED: Fold = Fold(|ir, op, constants| extended(Folding { ir, op, constants }).into());

fn extended(f: Folding<'_>) -> Option<Folded> {
    use OpKind::*;
    let ir = f.ir;
    let kind = OpKind::of(f.ir, f.op)?;
    let high_type = f.op.results(ir)[1].ty(ir);
    let fits = |low| Some(Folded::Into(smallvec![low, FoldResult::Attr(splat(ir, high_type, 0)?)]));
    match (kind, f.number(1)) {
        (AdduiExtended | SubuiExtended, Some(rhs)) if rhs.is_zero() => return fits(FoldResult::Value(f.operand(0))),
        (_, Some(rhs)) if rhs.is_zero() => return fits(FoldResult::Attr(f.constants[1]?)),
        (MuluiExtended, Some(rhs)) if rhs.is_one() => return fits(FoldResult::Value(f.operand(0))),
        (SubuiExtended, _) if f.operand(0) == f.operand(1) => return fits(FoldResult::Attr(splat(ir, f.ty(), 0)?)),
        _ => {}
    }
    let whole = |x: &[Int]| match kind {
        AdduiExtended => x[0].unsigned() + x[1].unsigned(),
        SubuiExtended => x[0].unsigned() - x[1].unsigned(),
        _ => x[0].read(is_signed(kind)) * x[1].read(is_signed(kind)),
    };
    let low = map_constants(ir, f.ty(), f.constants, &|x| Some(whole(x)))?;
    let high = map_constants(ir, high_type, f.constants, &|x| Some(whole(x) >> x[0].width()))?;
    Some(Folded::Into(smallvec![FoldResult::Attr(low), FoldResult::Attr(high)]))
}
