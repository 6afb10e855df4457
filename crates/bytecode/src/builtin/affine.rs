//! Affine maps and integer sets.

use smalti_ir::affine::{AffineConstraint, AffineExpr, AffineMap, AffineOp, IntegerSet};
use smalti_ir::{Result, ensure, error, limits};

use crate::{Decoder, Encoder};

/// A count of inputs costs memory but no bytes, so larger maps and sets travel as text.
const MOST_INPUTS: u32 = 1000;

/// The two low bits of a map's first number; the rest is its count of dimensions.
const IDENTITY: u64 = 0;
const PERMUTATION: u64 = 1;
const PROJECTION: u64 = 2;
const GENERAL: u64 = 3;

const DIM: u64 = 0;
const SYMBOL: u64 = 1;
const CONSTANT: u64 = 2;
const OPERATORS: [(u64, AffineOp); 5] =
    [(3, AffineOp::Add), (4, AffineOp::Mul), (5, AffineOp::Mod), (6, AffineOp::FloorDiv), (7, AffineOp::CeilDiv)];

pub(super) fn is_small(dims: u32, symbols: u32) -> bool {
    dims.max(symbols) <= MOST_INPUTS
}

fn small(number: u64) -> Result<u32> {
    ensure!(number <= MOST_INPUTS.into(), "an affine map or set here has at most {MOST_INPUTS} inputs of a kind");
    Ok(number as u32)
}

pub(super) fn read_map(decoder: &mut Decoder<'_, '_>) -> Result<AffineMap> {
    let header = decoder.varint()?;
    let dims = small(header >> 2)?;
    let position = |decoder: &mut Decoder<'_, '_>| small(decoder.varint()?);
    let map = match header & 3 {
        IDENTITY => Some(AffineMap::identity(dims)),
        PERMUTATION => AffineMap::selecting(dims, (0..dims).map(|_| position(decoder)).collect::<Result<Vec<_>>>()?),
        PROJECTION => AffineMap::selecting(dims, decoder.list::<_, Vec<_>>(position)?),
        _ => AffineMap::new(dims, position(decoder)?, read_exprs(decoder)?),
    };
    map.ok_or_else(|| error!("this affine map uses an input that it lacks"))
}

pub(super) fn read_set(decoder: &mut Decoder<'_, '_>) -> Result<IntegerSet> {
    let dims = small(decoder.varint()?)?;
    let symbols = small(decoder.varint()?)?;
    let exprs = read_exprs(decoder)?;
    let flags = decoder.take(exprs.len() as u64)?;
    let constraints =
        exprs.into_iter().zip(flags).map(|(expr, &flag)| AffineConstraint { expr, is_equality: flag != 0 });
    IntegerSet::new(dims, symbols, constraints).ok_or_else(|| error!("this integer set uses an input that it lacks"))
}

fn read_exprs(decoder: &mut Decoder<'_, '_>) -> Result<Vec<AffineExpr>> {
    decoder.list(|decoder| read_expr(decoder, AffineExpr::MAX_DEPTH + 1))
}

fn read_expr(decoder: &mut Decoder<'_, '_>, levels_left: u32) -> Result<AffineExpr> {
    Ok(match decoder.varint()? {
        DIM => AffineExpr::Dim(small(decoder.varint()?)?),
        SYMBOL => AffineExpr::Symbol(small(decoder.varint()?)?),
        CONSTANT => AffineExpr::Constant(decoder.signed()?),
        code => {
            let operator = OPERATORS.iter().find(|operator| operator.0 == code);
            let &(_, op) = operator.ok_or_else(|| error!("{code} is not the code of an affine operator"))?;
            ensure!(levels_left > 0, "this affine expression nests too deeply");
            let mut side = || limits::with_stack(|| read_expr(decoder, levels_left - 1));
            AffineExpr::binary(op, side()?, side()?)
        }
    })
}

pub(super) fn write_map(encoder: &mut Encoder<'_>, map: &AffineMap) {
    let kind = match map.is_projected_permutation(false) {
        true if map.is_identity() => IDENTITY,
        true if map.is_permutation() => PERMUTATION,
        true => PROJECTION,
        false => GENERAL,
    };
    encoder.varint(u64::from(map.dim_count()) << 2 | kind);
    let positions = map.dim_positions().unwrap_or_default().into_iter().map(u64::from);
    match kind {
        IDENTITY => {}
        PERMUTATION => positions.for_each(|position| encoder.varint(position)),
        PROJECTION => encoder.list(positions, Encoder::varint),
        _ => {
            encoder.varint(map.symbol_count().into());
            encoder.list(map.results(), write_expr);
        }
    }
}

pub(super) fn write_set(encoder: &mut Encoder<'_>, set: &IntegerSet) {
    encoder.varint(set.dim_count().into());
    encoder.varint(set.symbol_count().into());
    encoder.list(set.constraints().iter().map(|constraint| &constraint.expr), write_expr);
    for constraint in set.constraints().iter() {
        encoder.byte(constraint.is_equality.into());
    }
}

fn write_expr(encoder: &mut Encoder<'_>, expr: &AffineExpr) {
    match *expr {
        AffineExpr::Dim(position) => [DIM, position.into()].into_iter().for_each(|number| encoder.varint(number)),
        AffineExpr::Symbol(position) => [SYMBOL, position.into()].into_iter().for_each(|number| encoder.varint(number)),
        AffineExpr::Constant(value) => {
            encoder.varint(CONSTANT);
            encoder.signed(value);
        }
        AffineExpr::Binary(ref binary) => {
            OPERATORS.iter().filter(|operator| operator.1 == binary.op).for_each(|operator| encoder.varint(operator.0));
            write_expr(encoder, &binary.lhs);
            write_expr(encoder, &binary.rhs);
        }
    }
}
