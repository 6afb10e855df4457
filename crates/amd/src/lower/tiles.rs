//! Reading and writing whole tensors in shared memory, with the widest accesses that their layouts allow.

use smalti_gpu::llvm::{Linkage, OpKind as Llvm};
use smalti_ir::{Op, Result, Type, Value, error};
use smalti_triton::layout::{Distributed, Shared, apply};

use super::threads::split_sum;
use super::{LDS, Lowering};
use crate::lds::OFFSET;
use crate::tensors::int_attr;

/// A tensor's place in shared memory.
pub struct Tile {
    pub base: Value,
    pub shared: Shared,
    /// Bits that are flipped in each offset.
    pub offset_xor: u32,
    /// The type of an element in a register.
    pub element: Type,
}

/// The registers that go to memory together, in groups of `1 << vector.len()`. `vector` has the bases of a group.
pub fn register_groups(layout: &Distributed, vector: &[u32]) -> Vec<Vec<u32>> {
    let bit = |basis: &u32| layout.register.iter().position(|own| own == basis).map_or(0, |position| 1 << position);
    let bits: Vec<u32> = vector.iter().map(bit).collect();
    let firsts = (0..layout.register_count()).filter(|first| bits.iter().all(|bit| first & bit == 0));
    firsts.map(|first| (0..1 << bits.len()).map(|index| first | apply(&bits, index)).collect()).collect()
}

impl Lowering<'_> {
    /// The address of the buffer or the scratch of `op`, and `skipped` bytes further.
    pub fn own_memory(&mut self, op: Op, skipped: u64) -> Result<Value> {
        let offset = int_attr(self.ir(), op, OFFSET).ok_or_else(|| error!("has no place in shared memory"))?;
        let attrs = [self.e.linkage(Linkage::External), ("alignment", self.ir().i64_attr(16))];
        let start = self.e.global("global_smem", LDS, 0, &attrs);
        let offset = self.e.i32(offset + skipped as i64);
        Ok(self.e.address(start, Type::I8, offset))
    }

    /// The address of the element whose offset is `varying + fixed`, which have no bit in common.
    pub fn tile_address(&mut self, tile: &Tile, varying: Value, fixed: u32) -> Value {
        let mut padded = varying;
        for &(every, gap) in &tile.shared.padding {
            let gaps = self.e.with(Llvm::Lshr, varying, every.ilog2());
            let skipped = self.e.with(Llvm::Shl, gaps, gap.ilog2());
            padded = self.e.binary(Llvm::Add, padded, skipped);
        }
        let stored = self.e.stored_type(tile.element);
        let fixed = self.e.i32(tile.shared.padded(fixed) as i64);
        let address = self.e.address(tile.base, stored, padded);
        self.e.address(address, stored, fixed)
    }

    /// The address of each of the thread's accesses, and the registers that it moves.
    fn tile_accesses(&mut self, tile: &Tile, layout: &Distributed) -> Vec<(Value, Vec<u32>)> {
        let mut vector = tile.shared.vector_bases(layout, self.e.bits_of(self.e.stored_type(tile.element)) / 8);
        // A flipped bit inside a vector would change the order of its elements.
        vector.truncate(tile.offset_xor.trailing_zeros() as usize);
        self.accesses_of_vectors(tile, layout, &vector)
    }

    /// The same, where each access moves the register bases `vector`.
    fn accesses_of_vectors(&mut self, tile: &Tile, layout: &Distributed, vector: &[u32]) -> Vec<(Value, Vec<u32>)> {
        let mut thread =
            self.per_thread(&layout.thread().into_iter().map(|basis| tile.shared.offset(basis)).collect::<Vec<_>>());
        if let Some(zero) = self.opaque_zero {
            // Each swizzled address is then computed where it is used, and takes no register for the whole loop.
            thread.value = self.e.binary(Llvm::Xor, thread.value, zero);
        }
        let access = |registers: Vec<u32>| {
            let (varying, fixed) =
                split_sum(&mut self.e, thread, tile.shared.offset(layout.element(registers[0])) ^ tile.offset_xor);
            (self.tile_address(tile, varying, fixed), registers)
        };
        register_groups(layout, vector).into_iter().map(access).collect()
    }

    pub fn write_tile(&mut self, tile: &Tile, layout: &Distributed, elements: &[Value]) {
        let always = self.e.bool(true);
        self.write_tile_if(always, tile, layout, elements);
    }

    pub fn write_tile_if(&mut self, condition: Value, tile: &Tile, layout: &Distributed, elements: &[Value]) {
        let accesses = self.tile_accesses(tile, layout);
        self.e.only_when(condition, |e| {
            for (address, registers) in accesses {
                let packed = e.pack_stored(registers.iter().map(|&register| elements[register as usize]));
                e.store(address, packed, &[]);
            }
        });
    }

    pub fn read_tile(&mut self, tile: &Tile, layout: &Distributed) -> Vec<Value> {
        let mut elements = vec![tile.base; layout.register_count() as usize];
        let stored = self.e.stored_type(tile.element);
        let transposing = tile.shared.transposing_reads(self.options.arch.banks(), layout, self.e.bits_of(stored) / 8);
        let transposing = transposing.filter(|(_, vector)| tile.offset_xor.trailing_zeros() as usize >= vector.len());
        let accesses = match &transposing {
            Some((source, vector)) => self.accesses_of_vectors(tile, source, vector),
            None => self.tile_accesses(tile, layout),
        };
        for (address, registers) in accesses {
            let packed = match transposing {
                Some(_) => self.read_transposed(address, stored),
                None => self.e.load(address, self.e.packed_type(registers.len(), stored), &[]),
            };
            for (register, value) in registers.into_iter().zip(self.e.unpack_stored(packed, tile.element)) {
                elements[register as usize] = value;
            }
        }
        elements
    }

    /// Gives two words of elements of the type `stored`.
    fn read_transposed(&mut self, address: Value, stored: Type) -> Value {
        let bits = self.e.bits_of(stored);
        let words = self.e.vector_type(2, Type::I32);
        let ty = if bits == 16 { self.e.vector_type(4, Type::I16) } else { words };
        let read = self.e.intrinsic_effect(&format!("llvm.amdgcn.ds.read.tr{bits}.b64"), &[address], Some(ty));
        self.e.bitcast(read.expect("an intrinsic that has a type has a result"), words)
    }
}
