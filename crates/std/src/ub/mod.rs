//! The ub dialect: poison and unreachable code.

use smalti_ir::{Attr, Context};
use smalti_passes::rewrite::Materialize;

include!(concat!(env!("OUT_DIR"), "/ub.rs"));

/// `#ub.poison`, which is what a folder sees of a poison operand, and answers for a poison result.
pub fn poison_attr(cx: &Context) -> Attr {
    PoisonAttr::new_unchecked(cx).into()
}

/// Whether `attr` is `#ub.poison`.
#[inline]
pub fn is_poison(cx: &Context, attr: Attr) -> bool {
    PoisonAttr::cast(cx, attr).is_some()
}

static CONSTANTS: Materialize = Materialize(|b, value, ty| is_poison(b, value).then(|| poison(b, ty).ok())?);
