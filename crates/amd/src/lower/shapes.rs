//! Constants, and the ops that give a thread's elements other places without moving them.

use smalti_gpu::llvm::OpKind as Llvm;
use smalti_ir::{Attr, Op, Result, Value, bail, error};
use smalti_std::arith;
use smalti_triton::layout::{Distributed, Span, apply};
use smalti_triton::tt;

use super::Lowering;
use crate::kind::Kind;
use crate::tensors::{result, uniform_constant};

/// The elements of a tensor with the layout `to`, each taken from `source` at the index that `origin`, which is
/// linear, gives for its own, with the bits of `offset` flipped.
pub fn pick(
    source: &[Value],
    from: &Distributed,
    to: &Distributed,
    origin: impl Fn(u32) -> u32,
    offset: u32,
) -> Result<Vec<Value>> {
    let span = Span::of(&from.register);
    let register = |index: u32| span.solve(index).map(|register| register as u32);
    let bases: Option<Vec<u32>> = to.register.iter().map(|&basis| register(origin(basis))).collect();
    let stays_in_thread = to.thread().into_iter().map(&origin).eq(from.thread());
    let (true, Some(bases), Some(first)) = (stays_in_thread, bases, register(offset)) else {
        bail!("its layouts would move elements between threads")
    };
    Ok((0..to.register_count()).map(|register| source[(apply(&bases, register) ^ first) as usize]).collect())
}

impl Lowering<'_> {
    fn number(&mut self, number: Attr, like: Value) -> Result<Value> {
        let ty = self.element_type(like)?;
        if number.ty(self.ir()) == Some(ty) {
            return Ok(self.e.constant(number, ty));
        }
        let bytes =
            number.number_bytes(self.ir()).ok_or_else(|| error!("{} is not a number", number.brief(self.ir())))?;
        Ok(self.e.int(ty, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte))))
    }

    pub fn constant(&mut self, op: Op) -> Result<Vec<Value>> {
        let value = result(self.ir(), op);
        let count = self.element_count(value)?;
        let ty = self.element_type(value)?;
        let Some(literal) = op.cast::<arith::ConstantOp>(self.ir()).map(|constant| constant.value(self.ir())) else {
            return Ok(vec![self.e.poison(ty); count]);
        };
        if let Some(number) = uniform_constant(self.ir(), value) {
            return Ok(vec![self.number(number, value)?; count]);
        }

        // Each register has a tree of selects, which the bits of the thread's number walk down.
        let layout = self.layout(value)?;
        let threads = layout.thread();
        let element = |register: u32| {
            let at = |thread: u32| {
                literal.as_dense(self.e.ir)?.get(self.e.ir, (layout.element(register) ^ apply(&threads, thread)).into())
            };
            let numbers: Option<Vec<Attr>> = (0..1 << threads.len()).map(at).collect();
            let numbers = numbers.ok_or_else(|| error!("the elements of this constant cannot be read"))?;
            let mut choices =
                numbers.into_iter().map(|number| self.number(number, value)).collect::<Result<Vec<_>>>()?;
            for bit in 0..threads.len() {
                let is_low = self.lacks_bits(1 << bit);
                choices = choices.chunks(2).map(|pair| self.e.select(is_low, pair[0], pair[1])).collect();
            }
            Ok(choices[0])
        };
        (0..layout.register_count()).map(element).collect()
    }

    pub fn range(&mut self, op: tt::MakeRangeOp) -> Result<Vec<Value>> {
        let layout = self.layout(result(self.ir(), op))?;
        let start = op.start(self.ir());
        Ok(self.coordinates(&layout, 0).into_iter().map(|step| self.e.with(Llvm::Add, step, start)).collect())
    }

    pub fn rearrange(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let to = self.layout(result(self.ir(), op))?;
        let source = self.operand(op, 0);
        let from = self.layout(op.operands(self.ir())[0])?;
        Ok(match Kind::of(self.ir(), op) {
            Kind::Broadcast => {
                vec![pick(&source, &from, &to, |index| from.extents.index(&to.extents.coordinates(index)), 0)?]
            }
            Kind::Split => {
                (0..2).map(|half| pick(&source, &from, &to, |index| index << 1, half)).collect::<Result<_>>()?
            }
            Kind::Join => {
                // One after the other, both operands are a tensor whose last register bit is the new axis.
                let mut pairs = from.mapped(to.extents.clone(), |index| index << 1);
                pairs.register.push(1);
                vec![pick(&[source, self.operand(op, 1)].concat(), &pairs, &to, |index| index, 0)?]
            }
            _ => vec![vec![source[0]; to.register_count() as usize]],
        })
    }
}
