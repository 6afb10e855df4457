//! What depends on a thread's number, and moving values between the lanes of a warp.

use smalti_gpu::emit::Emitter;
use smalti_gpu::llvm::{IntPredicate, OpKind as Llvm};
use smalti_ir::{Type, Value};
use smalti_triton::layout::Distributed;

use super::Lowering;

/// Controls of DPP: which lane of its row of 16, or of an earlier row, each lane reads.
const SWAP_NEIGHBOURS: i64 = 0xB1;
const SWAP_PAIRS: i64 = 0x4E;
const MIRROR_EIGHT: i64 = 0x141;
const ROTATE_BY_EIGHT: i64 = 0x128;
pub const FROM_LAST_ROW: i64 = 0x142;
pub const FROM_FIRST_HALF: i64 = 0x143;

/// A number that depends linearly on the thread, and the bits that can be set in it.
#[derive(Clone, Copy)]
pub struct PerThread {
    pub value: Value,
    pub bits: u32,
}

/// The exclusive or of the `bases` that the bits of `number` choose.
pub fn linear(e: &mut Emitter<'_>, number: Value, bases: &[u32]) -> PerThread {
    let mut sum = PerThread { value: e.i32(0), bits: 0 };
    // Bits that move by the same distance move together.
    for distance in -(bases.len() as i32)..32 {
        let moves =
            |&(bit, &basis): &(i32, &u32)| (0..32).contains(&(bit + distance)) && basis >> (bit + distance) & 1 == 1;
        let mask: u32 = (0..).zip(bases).filter(moves).map(|(bit, _)| 1 << bit).sum();
        if mask != 0 {
            let chosen = e.with(Llvm::And, number, mask);
            let bits = if distance < 0 { mask >> -distance } else { mask << distance };
            let part = e.with(if distance < 0 { Llvm::Lshr } else { Llvm::Shl }, chosen, distance.abs());
            let value =
                if sum.bits & bits == 0 { e.merge_bits(sum.value, part) } else { e.binary(Llvm::Xor, sum.value, part) };
            sum = PerThread { value, bits: sum.bits | bits };
        }
    }
    sum
}

/// `thread ^ constant`, as a value and a constant to add to it. Many constants share one value.
pub fn split_sum(e: &mut Emitter<'_>, thread: PerThread, constant: u32) -> (Value, u32) {
    (e.with(Llvm::Xor, thread.value, constant & thread.bits), constant & !thread.bits)
}

/// `value` in the rows of `row_mask` is replaced by that of the lane that `control` names.
pub fn dpp(e: &mut Emitter<'_>, value: Value, control: i64, row_mask: i64) -> Value {
    e.per_word(value, |e, word| {
        let old = if row_mask == 0xF { e.poison(Type::I32) } else { word };
        let arguments = [old, word, e.i32(control), e.i32(row_mask), e.i32(0xF), e.bool(true)];
        e.intrinsic("llvm.amdgcn.update.dpp", &arguments, Type::I32)
    })
}

/// `value` as the lane has it whose number is `lane` in all lanes.
pub fn broadcast_lane(e: &mut Emitter<'_>, value: Value, lane: Value) -> Value {
    e.per_word(value, |e, word| e.intrinsic("llvm.amdgcn.readlane", &[word, lane], Type::I32))
}

/// `value` as the lane with this number has it.
pub fn lane_value(e: &mut Emitter<'_>, value: Value, lane: Value) -> Value {
    let byte = e.with(Llvm::Shl, lane, 2);
    e.per_word(value, |e, word| e.intrinsic("llvm.amdgcn.ds.bpermute", &[byte, word], Type::I32))
}

impl Lowering<'_> {
    pub fn per_thread(&mut self, bases: &[u32]) -> PerThread {
        linear(&mut self.e, self.thread, bases)
    }

    /// Computes the thread's number anew from the scalar `warp` of 32 lanes. Neither it nor what follows from it has to
    /// stay in a register until here.
    pub fn rematerialize_thread(&mut self, warp: Value) {
        let arguments = [self.e.i32(-1), self.e.i32(0)];
        let lane = self.e.intrinsic("llvm.amdgcn.mbcnt.lo", &arguments, Type::I32);
        let first = self.e.with(Llvm::Shl, warp, self.group.lanes.ilog2());
        self.thread = self.e.merge_bits(first, lane);
    }

    pub fn lane(&mut self) -> Value {
        self.e.with(Llvm::And, self.thread, self.group.lanes - 1)
    }

    /// The warp's number, in a scalar register.
    pub fn warp(&mut self) -> Value {
        let first = self.e.intrinsic("llvm.amdgcn.readfirstlane", &[self.thread], Type::I32);
        self.e.with(Llvm::Lshr, first, self.group.lanes.ilog2())
    }

    /// Whether none of these bits is set in the thread's number.
    pub fn lacks_bits(&mut self, bits: u32) -> Value {
        if bits == 0 {
            return self.e.bool(true);
        }
        let set = self.e.with(Llvm::And, self.thread, bits);
        self.e.compare(IntPredicate::Eq, set, 0)
    }

    /// Whether this thread is the first that holds its elements.
    pub fn is_first_holder(&mut self, layout: &Distributed) -> Value {
        self.lacks_bits(layout.replica_bits())
    }

    /// The coordinate along `axis` of each of the thread's elements.
    pub fn coordinates(&mut self, layout: &Distributed, axis: usize) -> Vec<Value> {
        let along = |index: u32| layout.extents.coordinate(index, axis);
        let thread = self.per_thread(&layout.thread().into_iter().map(along).collect::<Vec<_>>());
        let coordinate = |register: u32| {
            let (varying, fixed) = split_sum(&mut self.e, thread, along(layout.element(register)));
            let fixed = self.e.i32(fixed);
            self.e.merge_bits(varying, fixed)
        };
        (0..layout.register_count()).map(coordinate).collect()
    }

    /// `value` as the lane has it whose number differs in `bit`. Lanes that differ only in `agreeing_bits` have the
    /// same.
    pub fn across(&mut self, value: Value, bit: usize, agreeing_bits: u32) -> Value {
        match bit {
            0 => dpp(&mut self.e, value, SWAP_NEIGHBOURS, 0xF),
            1 => dpp(&mut self.e, value, SWAP_PAIRS, 0xF),
            2 if agreeing_bits & 3 == 3 => dpp(&mut self.e, value, MIRROR_EIGHT, 0xF),
            3 => dpp(&mut self.e, value, ROTATE_BY_EIGHT, 0xF),
            2 | 4 => self.e.per_word(value, |e, word| {
                let pattern = e.i32(1 << (10 + bit) | 0x1F);
                e.intrinsic("llvm.amdgcn.ds.swizzle", &[word, pattern], Type::I32)
            }),
            _ => {
                let lane = self.lane();
                let other = self.e.with(Llvm::Xor, lane, 1 << bit);
                lane_value(&mut self.e, value, other)
            }
        }
    }
}
