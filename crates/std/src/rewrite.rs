//! A short form for patterns that replace an op with one value.

use smalti_ir::{Builder, Op, Result, Value};
use smalti_passes::rewrite::{Outcome, Rewriter};

/// Replaces `op` with the value that `find` gives, which may build it just before `op`.
pub(crate) fn replace_with(
    rw: &mut Rewriter<'_>,
    op: Op,
    find: fn(&mut Builder<'_>, Op) -> Option<Value>,
) -> Result<Outcome> {
    let Some(value) = find(&mut rw.before(op), op) else { return Ok(Outcome::Unchanged) };
    rw.replace(op, &[value])?;
    Ok(Outcome::Changed)
}

/// Defines statics of canonical forms, each from functions such as [`replace_with`] takes, or ones that take a view.
macro_rules! canonical {
    ($($name:ident: $($find:ident),+;)+) => {$(
        pub(super) static $name: smalti_passes::rewrite::Canonical = smalti_passes::rewrite::Canonical(&[$(
            smalti_passes::rewrite::Pattern::new(stringify!($find), |rw, op| {
                $crate::rewrite::replace_with(rw, op, |b, op| {
                    let subject = smalti_ir::Subject::select(b, op)?;
                    $find(b, subject)
                })
            })
        ),+]);
    )+};
}
pub(crate) use canonical;
