//! What an offset is known to be a multiple of.
//!
//! JAX's lowering asks this again, so the analysis must prove no more than its own does.

use smalti_ir::{Definition, Ir, Value};
use smalti_passes::rewrite::constant_value;
use smalti_std::arith::OpKind as Arith;
use smalti_std::slices::Mixed;

use crate::layout::gcd;
use crate::{AssumeMultipleOp, WarpMapOp};

/// Through how many ops a value is followed.
const DEPTH: u32 = 11;

/// A window along one dimension. It cuts no tile whose size divides `value`.
#[derive(Clone, Copy, Debug)]
pub struct Multiple {
    pub value: i64,
    pub length: i64,
    /// `None` if it is known only at run time.
    pub offset: Option<i64>,
}

impl Multiple {
    /// All of a dimension of this size.
    pub fn whole(size: i64) -> Self {
        Self { value: size, length: size, offset: Some(0) }
    }

    /// A window at `offset`, whose length sets no condition.
    pub fn at(offset: i64) -> Self {
        Self { value: offset, length: 0, offset: Some(offset) }
    }

    pub fn window(ir: &Ir, offset: Mixed, length: i64) -> Self {
        let value = match offset.folded(ir, |_| true) {
            Mixed::Static(offset) => return Self { value: gcd(length, offset), length, offset: Some(offset) },
            Mixed::Dynamic(value) => value,
        };
        // The analysis only answers yes or no, so the prime factors of `length` are tried one by one.
        let mut proven = 1;
        let mut rest = length;
        let mut prime = 2;
        while rest > 1 {
            if prime * prime > rest {
                prime = rest;
            }
            if rest % prime != 0 {
                prime += 1;
                continue;
            }
            rest /= prime;
            if is_multiple(ir, value, proven * prime, DEPTH) {
                proven *= prime;
            }
        }
        Self { value: proven, length, offset: None }
    }
}

fn is_multiple(ir: &Ir, value: Value, divisor: i64, depth: u32) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return false };
    let op = match value.definition(ir) {
        Definition::Result(op, _) => op,
        Definition::Argument(block, index) => {
            let map = block.parent_op(ir).filter(|op| op.is::<WarpMapOp>(ir));
            return map
                .and_then(|map| map.operands(ir).get(index))
                .is_some_and(|&outer| is_multiple(ir, outer, divisor, depth));
        }
    };
    let operand = |index: usize| is_multiple(ir, op.operands(ir)[index], divisor, depth);
    if let Some(assumption) = op.cast::<AssumeMultipleOp>(ir) {
        return assumption.multiple(ir) % divisor == 0 || operand(0);
    }
    let is_power_of_two = divisor.count_ones() == 1;
    match Arith::of(ir, op) {
        Some(Arith::Constant) => {
            constant_value(ir, value).and_then(|it| it.as_int(ir)).is_some_and(|it| it % divisor == 0)
        }
        Some(Arith::IndexCast) => operand(0),
        Some(Arith::Trunci) => is_power_of_two && operand(0),
        Some(Arith::Muli) => operand(0) || operand(1),
        Some(Arith::Andi) => is_power_of_two && (operand(0) || operand(1)),
        Some(Arith::Addi | Arith::Subi | Arith::Remui | Arith::Remsi) => operand(0) && operand(1),
        Some(Arith::Maxsi | Arith::Maxui | Arith::Minsi | Arith::Minui) => operand(0) && operand(1),
        Some(Arith::Select) => operand(1) && operand(2),
        _ => false,
    }
}
