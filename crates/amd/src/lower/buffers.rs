//! Buffer instructions. The hardware drops an access past the end of the buffer, and that is how masks work.

use smalti_gpu::llvm::OpKind as Llvm;
use smalti_ir::{Type, Value};
use smalti_std::arith;
use smalti_triton::layout::Distributed;
use smalti_triton::tt;

use super::Lowering;
use crate::analysis::access::Access;
use crate::tensors::bytes;

const RESOURCE_SPACE: u32 = 8;
const BYTES: i64 = i32::MAX as i64 - 1;
const PAST_THE_END: i64 = i32::MIN as i64;
/// The last word of a resource: a format that is not 0, and on RDNA the check against the number of bytes.
const CDNA_FLAGS: i64 = 0x0002_7000;
const RDNA_FLAGS: i64 = 0x3102_7000;

pub struct Buffer {
    pub resource: Value,
    /// For each register, in bytes.
    pub offsets: Vec<Value>,
    /// How the caches are used.
    pub policy: Value,
}

impl Lowering<'_> {
    /// Takes the conditions that are the same for all elements off the top of `mask`. Gives their conjunction, and
    /// what is left of the mask.
    fn split_mask(&mut self, mut mask: Option<Value>) -> (Value, Option<Value>) {
        let mut uniform = self.e.bool(true);
        while let Some(whole) = mask {
            let scalar =
                |value: Value| value.producer::<tt::SplatOp>(self.e.ir).map(|splat| self.scalar(splat.src(self.e.ir)));
            let (condition, rest) = if let Some(condition) = scalar(whole) {
                (condition, None)
            } else {
                let Some(and) = whole.producer::<arith::AndiOp>(self.ir()) else { break };
                let lhs = and.lhs(self.ir());
                let rhs = and.rhs(self.ir());
                match (scalar(lhs), scalar(rhs)) {
                    (_, Some(condition)) => (condition, Some(lhs)),
                    (Some(condition), _) => (condition, Some(rhs)),
                    _ => break,
                }
            };
            uniform = self.e.binary(Llvm::And, uniform, condition);
            mask = rest;
        }
        (uniform, mask)
    }

    /// The buffer of `access`, in which only the threads take part for which `also` holds.
    pub fn buffer(&mut self, access: Access, layout: &Distributed, also: Value) -> Buffer {
        // Where the uniform conditions fail, the buffer has no bytes, which costs no vector instruction.
        let (is_open, mask) = self.split_mask(access.mask);
        let all = self.e.int(Type::I64, BYTES);
        let none = self.e.int(Type::I64, 0);
        let flags = self.e.i32(if self.options.arch.is_cdna() { CDNA_FLAGS } else { RDNA_FLAGS });
        let arguments =
            [self.scalar(access.pointer), self.e.int(Type::I16, 0), self.e.select(is_open, all, none), flags];
        let resource =
            self.e.intrinsic("llvm.amdgcn.make.buffer.rsrc", &arguments, self.e.pointer_type(RESOURCE_SPACE));

        let shift = bytes(self.ir(), access.element(self.ir())).ilog2();
        let outside = self.e.i32(PAST_THE_END);
        let conditions = self.conditions(mask, also, layout);
        let inside = self.byte_offsets(access.addresses(), layout, shift);
        let offsets = conditions.into_iter().zip(inside).map(|(is_on, inside)| self.e.select(is_on, inside, outside));
        let offsets = offsets.collect();
        Buffer { resource, offsets, policy: self.cache_bits(access) }
    }

    pub fn buffer_op(
        &mut self,
        name: &str,
        buffer: &Buffer,
        data: Option<Value>,
        register: u32,
        ty: Option<Type>,
    ) -> Option<Value> {
        let place = [buffer.resource, buffer.offsets[register as usize], self.e.i32(0), buffer.policy];
        let arguments: Vec<Value> = data.into_iter().chain(place).collect();
        self.e.intrinsic_effect(&format!("llvm.amdgcn.raw.ptr.buffer.{name}"), &arguments, ty)
    }
}
