//! Takes offsets apart into a uniform scalar, which all elements share, and a tensor of what varies between them.
//!
//! ```text
//! (start + range) * 128 + column    =>    start * 128   and   range * 128 + column
//! ```
//!
//! A loop then changes only the scalar. Integers that wrap around are a ring, so the sum of both terms is exactly the
//! offset, whatever overflows.

use hashbrown::HashMap;
use smalti_ir::{Ir, Op, Place, Result, Value, limits};
use smalti_std::arith;
use smalti_triton::tt;

use crate::analysis::alignment::has_hints;
use crate::analysis::ranges::{Range, Ranges};
use crate::edit::{after, copy_with};
use crate::kind::Kind;
use crate::tensors::{constant_int, element, result};

/// A term that is missing is 0.
#[derive(Clone, Copy)]
pub struct Terms {
    pub uniform: Option<Value>,
    pub varying: Option<Value>,
    /// Bounds on `varying`, as if it did not wrap around.
    pub range: Range,
}

/// Far beyond any offset, and yet so small that products of bounds cannot overflow.
const UNBOUNDED: Range = Range { low: -(1 << 40), high: 1 << 40 };

pub struct Separator<'a> {
    ranges: &'a Ranges,
    known: HashMap<Value, Terms>,
}

impl<'a> Separator<'a> {
    pub fn new(ranges: &'a Ranges) -> Self {
        Self { ranges, known: HashMap::new() }
    }

    /// The ops of the terms stand after those of the whole.
    pub fn terms(&mut self, ir: &mut Ir, offsets: Value) -> Result<Terms> {
        if let Some(&known) = self.known.get(&offsets) {
            return Ok(known);
        }
        let separated = match offsets.defining_op(ir) {
            // A hint is about the whole.
            Some(op) if !has_hints(ir, op) => limits::with_stack(|| self.terms_of_result(ir, op))?,
            _ => None,
        };
        let whole = Terms { uniform: None, varying: Some(offsets), range: self.ranges.of(ir, offsets) };
        let mut terms = separated.unwrap_or(whole);
        if !UNBOUNDED.contains(terms.range) {
            terms.range = UNBOUNDED;
        }
        self.known.insert(offsets, terms);
        Ok(terms)
    }

    /// `None` if nothing is uniform.
    fn terms_of_result(&mut self, ir: &mut Ir, op: Op) -> Result<Option<Terms>> {
        let operands = op.operands(ir).to_vec();
        match Kind::of(ir, op) {
            Kind::Splat => Ok(Some(Terms { uniform: Some(operands[0]), varying: None, range: Range::exactly(0) })),
            Kind::Broadcast | Kind::ExpandDims | Kind::Trans => {
                let mut terms = self.terms(ir, operands[0])?;
                if terms.uniform.is_none() {
                    return Ok(None);
                }
                if let Some(varying) = terms.varying {
                    let copy = copy_with(ir, op, &[varying], Place::After(op))?;
                    terms.varying = Some(result(ir, copy));
                }
                Ok(Some(terms))
            }
            Kind::Addi => self.sum(ir, op, operands[0], operands[1]),
            Kind::Muli => match self.product(ir, op, operands[0], operands[1])? {
                None => self.product(ir, op, operands[1], operands[0]),
                product => Ok(product),
            },
            _ => Ok(None),
        }
    }

    fn sum(&mut self, ir: &mut Ir, op: Op, lhs: Value, rhs: Value) -> Result<Option<Terms>> {
        let lhs = self.terms(ir, lhs)?;
        let rhs = self.terms(ir, rhs)?;
        if lhs.uniform.is_none() && rhs.uniform.is_none() {
            return Ok(None);
        }
        let mut add = |a: Option<Value>, b: Option<Value>| match (a, b) {
            (Some(a), Some(b)) => arith::addi(&mut after(ir, op), a, b).map(Some),
            _ => Ok(a.or(b)),
        };
        let uniform = add(lhs.uniform, rhs.uniform)?;
        let varying = add(lhs.varying, rhs.varying)?;
        Ok(Some(Terms { uniform, varying, range: lhs.range.combine(rhs.range, |a, b| a + b) }))
    }

    /// The terms of `value` times `factor`, if that is the same in all elements.
    fn product(&mut self, ir: &mut Ir, op: Op, value: Value, factor: Value) -> Result<Option<Terms>> {
        let terms = self.terms(ir, value)?;
        let Some(uniform) = terms.uniform else { return Ok(None) };
        let range = terms.range.combine(self.ranges.of(ir, factor), |a, b| a * b);
        let ty = element(ir, factor);
        let b = &mut after(ir, op);
        let scalar = match (factor.producer::<tt::SplatOp>(b), constant_int(b, factor)) {
            (Some(splat), _) => splat.src(b),
            (None, Some(constant)) => arith::constant_of(b, constant, ty)?,
            (None, None) => return Ok(None),
        };
        let uniform = arith::muli(b, uniform, scalar)?;
        let varying = terms.varying.map(|varying| arith::muli(b, varying, factor)).transpose()?;
        Ok(Some(Terms { uniform: Some(uniform), varying, range }))
    }
}
