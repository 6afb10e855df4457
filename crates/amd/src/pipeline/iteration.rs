//! The counter of a later iteration, and whether the loop gets that far.

use smalti_ir::{Builder, Result, Value};
use smalti_std::arith::{self, IntPredicate};
use smalti_std::scf;

use crate::tensors::constant_int;

/// Any distance times a smaller step fits 32 bits.
const SMALL_STEP: i64 = 1 << 20;

/// An iteration of a loop, which may lie past its end.
#[derive(Clone, Copy)]
pub struct Iteration {
    pub counter: Value,
    /// Whether the loop runs it; `None` if that is certain.
    pub happens: Option<Value>,
}

impl Iteration {
    pub fn first(b: &mut Builder<'_>, for_op: scf::ForOp) -> Result<Self> {
        let counter = for_op.lower_bound(b);
        let end = for_op.upper_bound(b);
        let less = if for_op.unsigned_cmp(b) { IntPredicate::Ult } else { IntPredicate::Slt };
        Ok(Self { counter, happens: Some(arith::cmpi(b, less, counter, end)?) })
    }

    /// The iteration that comes `count` later.
    pub fn later(mut self, b: &mut Builder<'_>, for_op: scf::ForOp, count: i64) -> Result<Self> {
        let step = for_op.step(b);
        let end = for_op.upper_bound(b);
        let ty = step.ty(b);
        if count > 0
            && ty.bit_width(b).is_none_or(|bits| bits >= 32)
            && let Some(size @ 1..SMALL_STEP) = constant_int(b, step)
        {
            let amount = arith::constant_of(b, size * count, ty)?;
            return self.advanced(b, amount, end);
        }
        // A multiple of this step might overflow.
        for _ in 0..count {
            self = self.advanced(b, step, end)?;
        }
        Ok(self)
    }

    fn advanced(self, b: &mut Builder<'_>, amount: Value, end: Value) -> Result<Self> {
        // `counter + amount` may overflow past the end. What is left of the loop cannot, if it is read without a sign.
        let left = arith::subi(b, end, self.counter)?;
        let mut happens = arith::cmpi(b, IntPredicate::Ugt, left, amount)?;
        if let Some(earlier) = self.happens {
            happens = arith::andi(b, earlier, happens)?;
        }
        Ok(Self { counter: arith::addi(b, self.counter, amount)?, happens: Some(happens) })
    }
}
