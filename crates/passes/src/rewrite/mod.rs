//! Rewriting by patterns and folders, until nothing changes.

mod constants;
mod fold;
mod greedy;
mod region_flow;

use std::ops::{Deref, DerefMut};

pub use constants::ConstantPool;
pub use fold::{FixedConstant, Fold, FoldResult, Folded, Materialize, constant_of, constant_value, fold, materialize};
pub use greedy::{Config, greedily, greedily_with};
pub use region_flow::{erase_unused_inputs, inline_only_path, replace_repeated_inputs, replace_unchanging_inputs};
use smalti_ir::{Builder, Ir, Op, Place, Result, Subject};

/// Whether something changed the IR.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[must_use]
pub enum Outcome {
    /// It did.
    Changed,
    /// It did not.
    Unchanged,
}

impl From<bool> for Outcome {
    fn from(changed: bool) -> Self {
        if changed { Self::Changed } else { Self::Unchanged }
    }
}

/// What a pattern changes the IR through. It dereferences to the [`Ir`], whose changes the driver hears of.
pub struct Rewriter<'a> {
    ir: &'a mut Ir,
}

impl<'a> Rewriter<'a> {
    /// A rewriter for `ir`.
    pub fn new(ir: &'a mut Ir) -> Self {
        Self { ir }
    }

    /// An unchecked builder for ops directly before `op`, with its location.
    pub fn before(&mut self, op: impl Into<Op>) -> Builder<'_> {
        let op: Op = op.into();
        self.at(Place::Before(op), op)
    }

    /// An unchecked builder for ops directly after `op`, with its location.
    pub fn after(&mut self, op: impl Into<Op>) -> Builder<'_> {
        let op: Op = op.into();
        self.at(Place::After(op), op)
    }

    /// An unchecked builder for ops at `place`, with the location of `like`.
    pub fn at(&mut self, place: Place, like: impl Into<Op>) -> Builder<'_> {
        let loc = like.into().loc(self.ir);
        Builder::at(self.ir, place).with_loc(loc).unchecked()
    }
}

impl Deref for Rewriter<'_> {
    type Target = Ir;

    #[inline]
    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl DerefMut for Rewriter<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Ir {
        self.ir
    }
}

/// A local rewrite. It leaves the IR as it is unless it returns [`Outcome::Changed`].
#[derive(Clone, Copy)]
pub struct Pattern {
    label: &'static str,
    rewrite: fn(&mut Rewriter<'_>, Op) -> Result<Outcome>,
}

impl Pattern {
    /// A pattern with the label by which `canonicalize` can turn it on and off.
    pub const fn new(label: &'static str, rewrite: fn(&mut Rewriter<'_>, Op) -> Result<Outcome>) -> Self {
        Self { label, rewrite }
    }

    /// The label.
    pub fn label(&self) -> &'static str {
        self.label
    }
}

/// Implemented by an op that has canonical forms: the patterns that `canonicalize` tries on it, in order.
pub struct Canonical(pub &'static [Pattern]);

/// `op` as what a pattern's function takes, if it is that.
#[doc(hidden)]
#[inline]
pub fn select<S: Subject>(ir: &Ir, op: Op) -> Option<S> {
    S::select(ir, op)
}

/// The [`Pattern`] of a function `fn(&mut Rewriter, View) -> Result<Outcome>`, which sees only ops of its view's
/// kind. Its label is the function's name, or the string before it.
#[macro_export]
macro_rules! pattern {
    ($function:path) => {
        $crate::pattern!(stringify!($function), $function)
    };
    ($label:expr, $function:path) => {
        $crate::rewrite::Pattern::new($label, |rewriter, op| match $crate::rewrite::select(rewriter, op) {
            Some(subject) => $function(rewriter, subject),
            None => Ok($crate::rewrite::Outcome::Unchanged),
        })
    };
}
pub use crate::pattern;
