//! How often a loop runs.

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Region, Value};
use smalti_stablehlo::stablehlo::{AddOp, CompareOp, ComparisonDirection, ConvertOp, WhileOp};

/// The operands of the op that ends `region`.
pub fn yielded(ir: &Ir, region: Region) -> &[Value] {
    region.ops(ir).next_back().map_or(&[], |op| op.operands(ir))
}

/// The integers that are known before the program runs.
#[derive(Default)]
pub struct Integers {
    /// Block arguments, for the call or loop that is being followed.
    passed: HashMap<Value, i64>,
}

impl Integers {
    pub fn pass(&mut self, ir: &Ir, from: Value, to: Value) {
        match self.get(ir, from) {
            Some(number) => _ = self.passed.insert(to, number),
            None => _ = self.passed.remove(&to),
        }
    }

    fn get(&self, ir: &Ir, mut value: Value) -> Option<i64> {
        while let Some(convert) = value.producer::<ConvertOp>(ir) {
            value = convert.operand(ir);
        }
        let Some(op) = value.defining_op(ir) else { return self.passed.get(&value).copied() };
        let is_constant = super::short_name(op.name(ir)) == "constant" && value.ty(ir).rank(ir) == Some(0);
        op.attr(ir, "value").filter(|_| is_constant)?.as_dense(ir)?.ints()?.next()
    }

    /// For a loop that counts up to a bound, as `scan` and `fori_loop` do. What it leaves unchanged must be passed.
    pub fn trips(&self, ir: &Ir, op: WhileOp) -> Option<u64> {
        let (op, cond, body): (Op, _, _) = (*op, op.cond(ir), op.body(ir));
        let test = yielded(ir, cond).first()?.producer::<CompareOp>(ir)?;
        let index = cond.arguments(ir).iter().position(|&argument| argument == test.lhs(ir))?;
        let (counter, next) = (body.arguments(ir)[index], yielded(ir, body).get(index)?.producer::<AddOp>(ir)?);
        let step = if next.lhs(ir) == counter {
            next.rhs(ir)
        } else {
            Some(next.lhs(ir)).filter(|_| next.rhs(ir) == counter)?
        };
        let [start, bound, step] = [op.operands(ir)[index], test.rhs(ir), step].map(|it| self.get(ir, it));
        let end = match test.comparison_direction(ir) {
            ComparisonDirection::Lt => bound?,
            ComparisonDirection::Le => bound?.checked_add(1)?,
            _ => return None,
        };
        let (span, step) = (end.checked_sub(start?)?.max(0), step.filter(|&step| step > 0)?);
        Some(span.unsigned_abs().div_ceil(step.unsigned_abs()))
    }
}
