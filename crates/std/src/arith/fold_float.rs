//! The folders of the float ops.

use num_bigint::BigInt;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Quad;
use smalti_ir::FloatFormat;
use smalti_passes::rewrite::{Fold, Folded};

use super::float::{is_subnormal, narrow, rounded, widen};
use super::fold::{Folding, fastmath, parts, rounding};
use super::int::Int;
use super::{FastMath, OpKind, RoundingMode};

pub(super) static UNARY: Fold = Fold(|ir, op, constants| unary(Folding { ir, op, constants }).into());

fn unary(f: Folding<'_>) -> Option<Folded> {
    let kind = OpKind::of(f.ir, f.op)?;
    let format = f.format()?;
    match (kind, parts(f.ir, f.operand(0), kind)) {
        (OpKind::Negf, Some([original])) => Some(original.into()),
        (OpKind::Negf, None) => f.map(&|x| format.is_signed().then(|| format.negate(x[0].float_bits()).into())),
        (_, Some(_)) => Some(f.operand(0).into()),
        (_, None) => f.map(&|x| match is_subnormal(format, &x[0]) {
            true => narrow(format, Quad::ZERO.copy_sign(widen(format, &x[0])), RoundingMode::ToNearestEven),
            false => Some(x[0].unsigned().clone()),
        }),
    }
}

pub(super) static BINARY: Fold = Fold(|ir, op, constants| binary(Folding { ir, op, constants }).into());

fn binary(f: Folding<'_>) -> Option<Folded> {
    use OpKind::*;
    let kind = OpKind::of(f.ir, f.op)?;
    let format = f.format()?;
    let mode = rounding(f.ir, f.op);
    let chooses = !matches!(kind, Addf | Subf | Mulf | Divf | Remf);
    if chooses && f.operand(0) == f.operand(1) {
        return Some(f.operand(0).into());
    }
    let flags = fastmath(f.ir, f.op);
    let mut gives_zero = false;
    if let Some(rhs) = f.number(1).map(|rhs| widen(format, &rhs)) {
        let is_neutral = match kind {
            Addf | Subf if flags.contains(FastMath::NSZ) => rhs.is_zero(),
            Addf => rhs.is_neg_zero(),
            Subf => rhs.is_pos_zero(),
            Mulf | Divf => rhs == Quad::from_u128(1).value,
            Maximumf => rhs == -Quad::INFINITY,
            Minimumf => rhs == Quad::INFINITY,
            _ => chooses && rhs.is_nan(),
        };
        if is_neutral {
            return Some(f.operand(0).into());
        }
        gives_zero = kind == Mulf && rhs.is_zero() && flags.contains(FastMath::NNAN | FastMath::NSZ);
    }
    f.map(&|x| if chooses { choose(kind, format, &x[0], &x[1]) } else { compute(kind, format, mode, &x[0], &x[1]) })
        .or_else(|| gives_zero.then(|| f.operand(1).into()))
}

fn compute(kind: OpKind, format: FloatFormat, mode: RoundingMode, lhs: &Int, rhs: &Int) -> Option<BigInt> {
    let a = widen(format, lhs);
    let b = widen(format, rhs);
    rounded(format, mode, &|round| match kind {
        OpKind::Addf => a.add_r(b, round),
        OpKind::Subf => a.sub_r(b, round),
        OpKind::Mulf => a.mul_r(b, round),
        OpKind::Divf => a.div_r(b, round),
        _ => a.c_fmod(b),
    })
}

fn choose(kind: OpKind, format: FloatFormat, lhs: &Int, rhs: &Int) -> Option<BigInt> {
    use OpKind::*;
    let a = widen(format, lhs);
    let b = widen(format, rhs);
    let takes_rhs = match (a.is_nan(), b.is_nan()) {
        (false, false) => {
            let is_less = if a == b { a.is_negative() && !b.is_negative() } else { a < b };
            is_less == matches!(kind, Maximumf | Maxnumf | Maximumnumf)
        }
        (lhs_is_nan, _) => lhs_is_nan != matches!(kind, Maximumf | Minimumf),
    };
    narrow(format, if takes_rhs { b } else { a }, RoundingMode::ToNearestEven)
}
