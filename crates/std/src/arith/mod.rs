//! The arith dialect: arithmetic on integers and floats.

pub(crate) mod canonical;
mod canonical_cast;
mod constants;
pub(crate) mod float;
pub(crate) mod fold;
mod fold_cast;
mod fold_float;
mod fold_int;
mod hooks;
pub(crate) mod int;

pub use constants::{CONSTANTS, Number, constant_index, constant_of};
use smalti_ir::{Attr, Builder, Context, Result, Type, Value};

include!(concat!(env!("OUT_DIR"), "/arith.rs"));

/// `#arith.fastmath<none>`, the default of every `fastmath` attribute.
#[doc(hidden)]
pub fn no_fastmath(cx: &Context) -> Attr {
    FastMathAttr::new_unchecked(cx, FastMath::NONE).into()
}

/// `i1`, in the shape of `ty`.
pub(crate) fn bools_like(cx: &Context, ty: Type) -> Result<Type> {
    Ok(ty.with_element(cx, Type::I1))
}

fn with_carry(b: &Builder<'_>, operand: Value) -> Result<[Type; 2]> {
    b.check(&[operand])?;
    Ok([operand.ty(b), bools_like(b, operand.ty(b))?])
}

/// Builds `arith.addui_extended`.
#[track_caller]
pub fn addui_extended(b: &mut Builder<'_>, lhs: Value, rhs: Value) -> Result<AdduiExtendedOp> {
    let types = with_carry(b, lhs)?;
    AdduiExtendedOp::builder(b, lhs, rhs).result_types(&types).build()
}

/// Builds `arith.subui_extended`.
#[track_caller]
pub fn subui_extended(b: &mut Builder<'_>, lhs: Value, rhs: Value) -> Result<SubuiExtendedOp> {
    let types = with_carry(b, lhs)?;
    SubuiExtendedOp::builder(b, lhs, rhs).result_types(&types).build()
}
