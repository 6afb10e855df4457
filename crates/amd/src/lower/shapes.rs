//! Constants, and the ops that give a thread's elements other places without moving them.

use smalti_ir::{Attr, Op, Result, Value, error};
use smalti_triton::layout::{Distributed, Span, apply};

use super::Lowering;
use crate::tensors::{int_attr, result, uniform_constant};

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
    let stays = to.thread().into_iter().map(&origin).eq(from.thread());
    let (bases, first) = bases
        .zip(register(offset))
        .filter(|_| stays)
        .ok_or_else(|| error!("its layouts would move elements between threads"))?;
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
        let (count, ty) = (self.element_count(value)?, self.element_type(value)?);
        let Some(literal) = op.attr(self.ir(), "value").filter(|_| op.name(self.ir()) != "ub.poison") else {
            return Ok(vec![self.e.poison(ty); count]);
        };
        if let Some(number) = uniform_constant(self.ir(), value) {
            return Ok(vec![self.number(number, value)?; count]);
        }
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

    pub fn rearrange(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let (name, to) = (op.def(self.ir()).name, self.layout(result(self.ir(), op))?);
        if name == "tt.make_range" {
            let start = int_attr(self.ir(), op, "start").unwrap_or(0);
            return Ok(vec![
                self.coordinates(&to, 0).into_iter().map(|step| self.e.with("llvm.add", step, start)).collect(),
            ]);
        }
        let (source, from) = (self.operand(op, 0), self.layout(op.operands(self.ir())[0])?);
        Ok(match name {
            "tt.broadcast" => {
                vec![pick(&source, &from, &to, |index| from.extents.index(&to.extents.coordinates(index)), 0)?]
            }
            "tt.split" => {
                (0..2).map(|half| pick(&source, &from, &to, |index| index << 1, half)).collect::<Result<_>>()?
            }
            "tt.join" => {
                let mut pairs = from.mapped(to.extents.clone(), |index| index << 1);
                pairs.register.push(1);
                vec![pick(&[source, self.operand(op, 1)].concat(), &pairs, &to, |index| index, 0)?]
            }
            _ => vec![vec![source[0]; to.register_count() as usize]],
        })
    }
}
