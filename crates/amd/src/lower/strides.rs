//! Offsets that grow by the same step for all threads.
//!
//! A thread that loads eight rows of `row * stride + column` would keep eight offsets through its loop. But each is the
//! one before plus a multiple of `stride`, which is a scalar. So one vector register is enough. Integers that wrap
//! around are a ring, so the sum is exactly the offset, whatever overflows.

use smalti_ir::Value;
use smalti_triton::layout::Distributed;
use smalti_triton::tt;

use super::Lowering;
use crate::tensors::{constant_int, int_attr, shape};

/// How deep a sum of products is searched.
const MOST_DEPTH: u32 = 12;

impl Lowering<'_> {
    /// For each register, the element of `offsets` shifted left by `shift`.
    pub fn byte_offsets(&mut self, offsets: Value, layout: &Distributed, shift: u32) -> Vec<Value> {
        let steps: Vec<Option<Value>> =
            layout.register.iter().map(|&basis| self.step(offsets, layout, basis, shift)).collect();
        let mut bytes: Vec<Value> = Vec::new();
        for (register, &element) in self.get(offsets).iter().enumerate() {
            let known_step =
                (0..steps.len()).find_map(|bit| Some((bit, steps[bit].filter(|_| register >> bit & 1 == 1)?)));
            bytes.push(match known_step {
                Some((bit, step)) => self.e.binary("llvm.add", bytes[register ^ 1 << bit], step),
                None => self.e.with("llvm.shl", element, shift),
            });
        }
        bytes
    }

    /// The scalar by which `offsets << shift` differs between two registers whose indices differ by `basis`.
    fn step(&mut self, offsets: Value, layout: &Distributed, basis: u32, shift: u32) -> Option<Value> {
        // Only a bit that no other basis touches is added to the index.
        let touching = layout.levels().concat().into_iter().filter(|other| other & basis != 0).count();
        if !basis.is_power_of_two() || touching > 1 {
            return None;
        }
        let axis = (0..layout.extents.sizes().len()).find(|&axis| layout.extents.mask(axis) & basis != 0)?;
        let stride = self.stride(offsets, axis, MOST_DEPTH)?;
        Some(self.e.with("llvm.mul", stride, i64::from(layout.extents.coordinate(basis, axis)) << shift))
    }

    /// The scalar by which all neighbours along `axis` differ in the `i32` tensor `value`.
    fn stride(&mut self, value: Value, axis: usize, depth: u32) -> Option<Value> {
        if shape(self.ir(), value)[axis] == 1 || self.uniform(value).is_some() {
            return Some(self.e.i32(0));
        }
        let op = value.defining_op(self.ir())?;
        let depth = depth.checked_sub(1)?;
        let operands = op.operands(self.ir()).to_vec();
        match (op.def(self.ir()).name, &operands[..]) {
            ("tt.make_range", _) => Some(self.e.i32(1)),
            ("tt.broadcast" | "ttg.convert_layout", &[source]) => self.stride(source, axis, depth),
            ("tt.expand_dims", &[source]) => {
                let new_axis = int_attr(self.ir(), op, "axis")? as usize;
                self.stride(source, axis - usize::from(new_axis < axis), depth)
            }
            ("tt.trans", &[source]) => {
                let source_axis = op.cast::<tt::TransOp>(self.ir())?.order(self.ir())[axis];
                self.stride(source, source_axis as usize, depth)
            }
            (name @ ("arith.addi" | "arith.subi"), &[left, right]) => {
                let left = self.stride(left, axis, depth)?;
                let right = self.stride(right, axis, depth)?;
                Some(self.e.binary(if name == "arith.addi" { "llvm.add" } else { "llvm.sub" }, left, right))
            }
            ("arith.muli", &[left, right]) => {
                let (varying, factor) = match self.uniform(right) {
                    Some(factor) => (left, factor),
                    None => (right, self.uniform(left)?),
                };
                let stride = self.stride(varying, axis, depth)?;
                Some(self.e.binary("llvm.mul", stride, factor))
            }
            _ => None,
        }
    }

    /// The one value of a tensor whose elements are all the same.
    fn uniform(&self, value: Value) -> Option<Value> {
        let is_uniform = value.producer::<tt::SplatOp>(self.ir()).is_some() || constant_int(self.ir(), value).is_some();
        is_uniform.then(|| self.scalar(value))
    }
}
