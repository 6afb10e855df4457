//! Takes offsets apart into a scalar that all elements share, and a tensor of what is each one's own.
//!
//! ```text
//! (start + range) * 128 + column    =>    start * 128   and   range * 128 + column
//! ```
//!
//! A loop then changes only the scalar. Integers that wrap around are a ring, so the sum of both parts is exactly the
//! offset, whatever overflows.

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Place, Result, Value, limits};
use smalti_std::arith;
use smalti_triton::tt;

use crate::analysis::axes::HINTS;
use crate::analysis::ranges::Ranges;
use crate::tensors::{after, constant_int, element, result};

/// A part that is missing is 0.
#[derive(Clone, Copy)]
pub struct Terms {
    pub shared: Option<Value>,
    pub own: Option<Value>,
    /// No element of `own` lies outside these.
    pub low: i128,
    pub high: i128,
}

/// Far beyond any offset, so that products of bounds cannot overflow.
const UNBOUNDED: i128 = 1 << 40;

pub struct Separator<'a> {
    ranges: &'a Ranges,
    known: HashMap<Value, Terms>,
}

impl<'a> Separator<'a> {
    pub fn new(ranges: &'a Ranges) -> Self {
        Self { ranges, known: HashMap::new() }
    }

    /// The ops of the parts stand behind those of the whole.
    pub fn terms(&mut self, ir: &mut Ir, offsets: Value) -> Result<Terms> {
        if let Some(&known) = self.known.get(&offsets) {
            return Ok(known);
        }
        // A hint is about the whole.
        let op = offsets.defining_op(ir).filter(|op| HINTS.iter().all(|hint| op.attr(ir, hint).is_none()));
        let separated = op.map(|op| limits::with_stack(|| self.terms_of_result(ir, op))).transpose()?.flatten();
        let range = self.ranges.of(ir, offsets);
        let whole = Terms { shared: None, own: Some(offsets), low: range.low, high: range.high };
        let mut terms = separated.unwrap_or(whole);
        if terms.low < -UNBOUNDED || terms.high > UNBOUNDED {
            (terms.low, terms.high) = (-UNBOUNDED, UNBOUNDED);
        }
        self.known.insert(offsets, terms);
        Ok(terms)
    }

    /// `None` if nothing is shared.
    fn terms_of_result(&mut self, ir: &mut Ir, op: Op) -> Result<Option<Terms>> {
        let operands = op.operands(ir).to_vec();
        match op.name(ir) {
            "tt.splat" => Ok(Some(Terms { shared: Some(operands[0]), own: None, low: 0, high: 0 })),
            "tt.broadcast" | "tt.expand_dims" | "tt.trans" => {
                let terms = self.terms(ir, operands[0])?;
                if terms.shared.is_none() {
                    return Ok(None);
                }
                let own = terms.own.map(|own| repeated(ir, op, &[own])).transpose()?;
                Ok(Some(Terms { own, ..terms }))
            }
            "arith.addi" => {
                let (a, b) = (self.terms(ir, operands[0])?, self.terms(ir, operands[1])?);
                if a.shared.or(b.shared).is_none() {
                    return Ok(None);
                }
                let mut sum = |a: Option<Value>, b: Option<Value>| match (a, b) {
                    (Some(a), Some(b)) => arith::addi(&mut after(ir, op), a, b).map(Some),
                    _ => Ok(a.or(b)),
                };
                let (shared, own) = (sum(a.shared, b.shared)?, sum(a.own, b.own)?);
                Ok(Some(Terms { shared, own, low: a.low + b.low, high: a.high + b.high }))
            }
            "arith.muli" => match self.product(ir, op, operands[0], operands[1])? {
                None => self.product(ir, op, operands[1], operands[0]),
                product => Ok(product),
            },
            _ => Ok(None),
        }
    }

    /// The terms of `value` times `factor`, if that is the same in all elements.
    fn product(&mut self, ir: &mut Ir, op: Op, value: Value, factor: Value) -> Result<Option<Terms>> {
        let terms = self.terms(ir, value)?;
        let Some(shared) = terms.shared else { return Ok(None) };
        let splat = factor.producer::<tt::SplatOp>(ir).map(|splat| splat.src(ir));
        let (constant, ty, range) = (constant_int(ir, factor), element(ir, factor), self.ranges.of(ir, factor));
        let b = &mut after(ir, op);
        let scalar = match (splat, constant) {
            (Some(scalar), _) => scalar,
            (_, Some(constant)) => arith::constant_of(b, constant, ty)?,
            _ => return Ok(None),
        };
        let shared = Some(arith::muli(b, shared, scalar)?);
        let own = terms.own.map(|own| arith::muli(b, own, factor)).transpose()?;
        let corners = [terms.low * range.low, terms.low * range.high, terms.high * range.low, terms.high * range.high];
        let (low, high) =
            corners.into_iter().fold((i128::MAX, i128::MIN), |(low, high), it| (low.min(it), high.max(it)));
        Ok(Some(Terms { shared, own, low, high }))
    }
}

fn repeated(ir: &mut Ir, op: Op, operands: &[Value]) -> Result<Value> {
    let copy = ir.clone_op(op);
    ir.insert(copy, Place::After(op))?;
    ir.set_operands(copy, operands);
    Ok(result(ir, copy))
}
