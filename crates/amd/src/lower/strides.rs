//! Offsets that grow by the same step for all threads.
//!
//! A thread that loads eight rows of `row * stride + column` would keep eight offsets through its loop. But each is the
//! one before plus a multiple of `stride`, which is a scalar. So one vector register is enough. Integers that wrap
//! around are a ring, so the sum is exactly the offset, whatever overflows.

use smalti_gpu::llvm::OpKind as Llvm;
use smalti_ir::{Ir, Op, Result, Type, Value};
use smalti_triton::layout::Distributed;
use smalti_triton::tt;

use super::Lowering;
use crate::kind::Kind;
use crate::tensors::{constant_int, element, may_reorder, result, shape};

/// How deep a sum of products is searched.
const MOST_DEPTH: u32 = 12;

/// A register's value is that of the register `from`, plus a scalar.
#[derive(Clone, Copy)]
struct Step {
    from: usize,
    elements: Value,
}

impl Lowering<'_> {
    /// For each register, the element of `offsets` shifted left by `shift`.
    pub fn byte_offsets(&mut self, offsets: Value, layout: &Distributed, shift: u32) -> Vec<Value> {
        let elements = self.get(offsets);
        let mut bytes: Vec<Value> = Vec::new();
        for (register, step) in self.steps(offsets, layout).into_iter().enumerate() {
            bytes.push(match step {
                Some(Step { from, elements }) => {
                    let step = self.e.with(Llvm::Shl, elements, shift);
                    self.e.binary(Llvm::Add, bytes[from], step)
                }
                None => self.e.with(Llvm::Shl, elements[register], shift),
            });
        }
        bytes
    }

    /// For each register, the element of `pointers`, which point to values of the type `stored`.
    pub fn addresses(&mut self, pointers: Value, layout: &Distributed, stored: Type) -> Vec<Value> {
        let mut addresses = self.get(pointers).to_vec();
        for (register, step) in self.steps(pointers, layout).into_iter().enumerate() {
            if let Some(Step { from, elements }) = step {
                addresses[register] = self.e.address(addresses[from], stored, elements);
            }
        }
        addresses
    }

    /// Has `sums`, the elements of `value`, follow from each other where they differ by constants. LLVM would otherwise
    /// keep one register for each element of the range in `start + range`, all through the loop that changes `start`.
    pub fn chain_sums(&mut self, value: Value, sums: &mut [Value]) -> Result<()> {
        let layout = self.layout(value)?;
        for (register, step) in self.steps(value, &layout).into_iter().enumerate() {
            if let Some(Step { from, elements }) = step.filter(|step| self.e.known_int(step.elements).is_some()) {
                sums[register] = self.e.binary(Llvm::Add, sums[from], elements);
            }
        }
        Ok(())
    }

    /// For each register of `value`, how it follows from an earlier one, if that is known.
    fn steps(&mut self, value: Value, layout: &Distributed) -> Vec<Option<Step>> {
        let by_bit: Vec<Option<Value>> = layout.register.iter().map(|&basis| self.step(value, layout, basis)).collect();
        let step_to = |register: usize| {
            let mut set_bits = (0..by_bit.len()).filter(|bit| register >> bit & 1 == 1);
            set_bits.find_map(|bit| Some(Step { from: register ^ 1 << bit, elements: by_bit[bit]? }))
        };
        (0..layout.register_count() as usize).map(step_to).collect()
    }

    /// The scalar by which `value` differs between two registers whose indices differ by `basis`.
    fn step(&mut self, value: Value, layout: &Distributed, basis: u32) -> Option<Value> {
        // Only a bit that no other basis touches is added to the index.
        let touching = layout.levels().concat().into_iter().filter(|other| other & basis != 0).count();
        if !basis.is_power_of_two() || touching > 1 {
            return None;
        }
        let axis = (0..layout.extents.sizes().len()).find(|&axis| layout.extents.mask(axis) & basis != 0)?;
        let stride = self.stride(value, axis, MOST_DEPTH)?;
        Some(self.e.with(Llvm::Mul, stride, layout.extents.coordinate(basis, axis)))
    }

    /// The scalar by which all neighbours along `axis` differ in `value`, a tensor of integers or pointers.
    fn stride(&mut self, value: Value, axis: usize, depth: u32) -> Option<Value> {
        let own_type = element(self.ir(), value);
        let ty = if own_type.as_integer(self.ir()).is_some() { own_type } else { Type::I64 };
        if shape(self.ir(), value)[axis] == 1 || self.uniform(value).is_some() {
            return Some(self.e.int(ty, 0));
        }
        let op = value.defining_op(self.ir())?;
        let depth = depth.checked_sub(1)?;
        let operands = op.operands(self.ir()).to_vec();
        match (Kind::of(self.ir(), op), &operands[..]) {
            (Kind::MakeRange, _) => Some(self.e.i32(1)),
            // A narrow sum may have wrapped around before it is widened, but no range has.
            (Kind::Extsi, &[narrow]) => stride_of_range(self.ir(), narrow, axis).map(|stride| self.e.int(ty, stride)),
            (Kind::AddPtr, &[pointers, offsets]) => {
                let outer = self.stride(pointers, axis, depth)?;
                let inner = match element(self.ir(), offsets) {
                    Type::I64 => self.stride(offsets, axis, depth)?,
                    _ => stride_of_range(self.ir(), offsets, axis).map(|stride| self.e.int(ty, stride))?,
                };
                Some(self.e.binary(Llvm::Add, outer, inner))
            }
            (kind @ (Kind::Addi | Kind::Subi), &[left, right]) => {
                let left = self.stride(left, axis, depth)?;
                let right = self.stride(right, axis, depth)?;
                Some(self.e.binary(if kind == Kind::Addi { Llvm::Add } else { Llvm::Sub }, left, right))
            }
            (Kind::Muli, &[left, right]) => {
                let (varying, factor) = match self.uniform(right) {
                    Some(factor) => (left, factor),
                    None => (right, self.uniform(left)?),
                };
                let stride = self.stride(varying, axis, depth)?;
                Some(self.e.binary(Llvm::Mul, stride, factor))
            }
            (_, &[source]) => self.stride(source, axis_before(self.ir(), op, axis)?, depth),
            _ => None,
        }
    }

    /// The one value of a tensor whose elements are all the same.
    fn uniform(&self, value: Value) -> Option<Value> {
        let is_uniform = value.producer::<tt::SplatOp>(self.ir()).is_some() || constant_int(self.ir(), value).is_some();
        is_uniform.then(|| self.scalar(value))
    }
}

/// The axis of the operand that becomes this `axis` of the result, if `op` only arranges or repeats elements.
fn axis_before(ir: &Ir, op: Op, axis: usize) -> Option<usize> {
    match Kind::of(ir, op) {
        Kind::Broadcast | Kind::ConvertLayout => Some(axis),
        Kind::Trans => Some(op.cast::<tt::TransOp>(ir)?.order(ir)[axis] as usize),
        Kind::ExpandDims | Kind::Reshape if !may_reorder(ir, op) => {
            let from = shape(ir, op.operands(ir)[0]);
            let to = shape(ir, result(ir, op));
            let behind = |sizes: &[i64], axis: usize| sizes[axis + 1..].iter().product::<i64>();
            (0..from.len()).find(|&old| from[old] == to[axis] && behind(from, old) == behind(to, axis))
        }
        _ => None,
    }
}

/// 1 if `value` is a range along `axis`, and 0 if it does not change along it.
fn stride_of_range(ir: &Ir, mut value: Value, mut axis: usize) -> Option<i64> {
    while shape(ir, value)[axis] > 1 {
        let op = value.defining_op(ir)?;
        match Kind::of(ir, op) {
            Kind::MakeRange => return Some(1),
            Kind::Splat => break,
            _ => axis = axis_before(ir, op, axis)?,
        }
        value = op.operands(ir)[0];
    }
    Some(0)
}
