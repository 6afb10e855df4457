//! The ops that pass elements between threads through their scratch: conversions, gathers and histograms.
//!
//! All write the scratch in one layout, pass a barrier, and read it in another. A barrier against earlier users of that
//! memory has been [put before the op](crate::barriers) already.

use std::collections::BTreeMap;

use smalti_gpu::llvm::{AtomicBinOp, AtomicOrdering, IntPredicate, OpKind as Llvm};
use smalti_ir::{Op, Result, Type, Value, ensure};
use smalti_triton::layout::{Distributed, Extents, Shared, Span, apply};
use smalti_triton::tt;

use super::fences::Memory;
use super::threads::split_sum;
use super::tiles::Tile;
use super::{Elements, Lowering};
use crate::lds::{Move, Shuffle, rounds_of, scratch_sizes, stored_bytes};
use crate::tensors::result;

/// The bits of `index` that `mask` has, side by side.
pub fn extract_bits(index: u32, mask: u32) -> u32 {
    (0..u32::BITS).filter(|bit| mask >> bit & 1 == 1).zip(0..).map(|(bit, place)| (index >> bit & 1) << place).sum()
}

/// The layout of the row that has the elements of `layout` whose indices have only the bits of `kept`.
pub fn narrowed(layout: &Distributed, kept: u32) -> Result<Distributed> {
    let kept = kept & ((1 << layout.extents.bits()) - 1);
    Ok(layout.mapped(Extents::new(&[1 << kept.count_ones()])?, |index| extract_bits(index, kept)))
}

pub fn row_major(extents: &Extents) -> Result<Shared> {
    Shared::from_elements(extents.clone(), &(0..extents.bits()).map(|bit| 1 << bit).collect::<Vec<_>>())
}

impl Lowering<'_> {
    /// Passes each of `lists` from the layout `from` to `to`, through one array each of the scratch of `op`.
    /// Only the threads for which `is_writer` holds write their elements.
    pub fn exchange(
        &mut self,
        op: Op,
        lists: &[Elements],
        is_writer: Value,
        from: &Distributed,
        to: &Distributed,
    ) -> Result<Vec<Vec<Value>>> {
        let mut tiles = Vec::new();
        let mut skipped = 0;
        for (elements, size) in lists.iter().zip(scratch_sizes(self.ir(), op)?) {
            let element = self.e.ty(elements[0]);
            let shared =
                Shared::between(self.options.arch.banks(), from, to, self.e.bits_of(self.e.stored_type(element)) / 8)?;
            tiles.push(Tile { base: self.own_memory(op, skipped)?, shared, offset_xor: 0, element });
            self.write_tile_if(is_writer, &tiles[tiles.len() - 1], from, elements);
            skipped += size;
        }
        self.barrier(Memory::Lds);
        Ok(tiles.iter().map(|tile| self.read_tile(tile, to)).collect())
    }

    /// Takes the cheapest way that there is: within each thread, within each warp, or through shared memory.
    pub fn move_elements(&mut self, op: Op, moved: &Move) -> Result<Vec<Value>> {
        let source = self.operand(op, 0);
        let value = result(self.ir(), op);
        // This checks that the layout suits the workgroup.
        self.layout(value)?;
        if let Some(registers) = moved.to.registers_in(&moved.from) {
            return Ok(registers.into_iter().map(|register| source[register as usize]).collect());
        }
        if let Some(shuffle) = Shuffle::of(moved, stored_bytes(self.ir(), value)) {
            return self.shuffle(&source, moved, &shuffle);
        }

        // Some bits of an index choose the round. The other bits give the element's place in the scratch.
        let rounds = rounds_of(self.ir(), op);
        let mut round_bits = moved.round_bits();
        ensure!(
            rounds.count_ones() == 1 && rounds.ilog2() as usize <= round_bits.len(),
            "cannot work in {rounds} rounds"
        );
        round_bits.truncate(rounds.ilog2() as usize);
        let round_mask: u32 = round_bits.iter().sum();
        let from = narrowed(&moved.from, !round_mask)?;
        let to = narrowed(&moved.to, !round_mask)?;
        let shared = Shared::between(self.options.arch.banks(), &from, &to, stored_bytes(self.ir(), value))?;
        let tile = Tile { base: self.own_memory(op, 0)?, shared, offset_xor: 0, element: self.element_type(value)? };
        let mut elements = vec![source[0]; moved.to.register_count() as usize];
        for round in (0..rounds as u32).map(|round| apply(&round_bits, round)) {
            if round != 0 {
                self.barrier(Memory::Lds);
            }
            self.write_round(&tile, &moved.from, &source, round_mask, round)?;
            self.barrier(Memory::Lds);
            let read = self.read_tile(&tile, &to);
            let registers =
                (0..moved.to.register_count()).filter(|&register| moved.to.element(register) & round_mask == round);
            for (register, value) in registers.zip(read) {
                elements[register as usize] = value;
            }
        }
        Ok(elements)
    }

    /// Writes the elements whose indices have the bits `round` under `mask`.
    fn write_round(
        &mut self,
        tile: &Tile,
        whole: &Distributed,
        elements: &[Value],
        mask: u32,
        round: u32,
    ) -> Result<()> {
        let tested: Vec<u32> = whole.thread().iter().map(|basis| basis & mask).collect();
        let is_split_cleanly = whole.register.iter().all(|basis| basis & mask == 0 || basis & !mask == 0);
        ensure!(is_split_cleanly, "a swizzled layout cannot be converted in rounds");
        let part = narrowed(whole, !mask)?;
        let thread = self.per_thread(&tested);
        let reachable = Span::of(&tested);
        // The registers, by the bits that the thread must bring for their elements to be of this round.
        let mut groups = BTreeMap::<u32, Vec<Value>>::new();
        for (register, &value) in (0..).zip(elements) {
            groups.entry(whole.element(register) & mask ^ round).or_default().push(value);
        }
        for (wanted, values) in groups.into_iter().filter(|group| reachable.contains(group.0)) {
            let takes_part = if thread.bits == 0 {
                self.e.bool(true)
            } else {
                self.e.compare(IntPredicate::Eq, thread.value, wanted)
            };
            self.write_tile_if(takes_part, tile, &part, &values);
        }
        Ok(())
    }

    pub fn gather(&mut self, gather: tt::GatherOp) -> Result<Vec<Value>> {
        let op = *gather;
        let source = gather.src(self.ir());
        let axis = gather.axis(self.ir()) as usize;
        let from = self.layout(source)?;
        let to = self.layout(result(self.ir(), op))?;
        let tile = Tile {
            base: self.own_memory(op, 0)?,
            shared: row_major(&from.extents)?,
            offset_xor: 0,
            element: self.element_type(source)?,
        };
        self.write_tile(&tile, &from, &self.get(source));
        self.barrier(Memory::Lds);
        let other_axes = |index: u32| from.extents.index(&to.extents.coordinates(index)) & !from.extents.mask(axis);
        let thread = self.per_thread(&to.thread().into_iter().map(other_axes).collect::<Vec<_>>());
        let positions = self.operand(op, 1);
        let picked = |(register, &position): (u32, &Value)| {
            let (varying, fixed) = split_sum(&mut self.e, thread, other_axes(to.element(register)));
            let position = self.e.resize(position, Type::I32);
            let step = self.e.with(Llvm::Shl, position, from.extents.shift(axis));
            let offset = self.e.binary(Llvm::Add, varying, step);
            let address = self.tile_address(&tile, offset, fixed);
            let stored = self.e.load(address, self.e.stored_type(tile.element), &[]);
            self.e.restore(stored, tile.element)
        };
        Ok((0..).zip(positions.iter()).map(picked).collect())
    }

    pub fn histogram(&mut self, op: Op) -> Result<Vec<Value>> {
        let operands = self.operands(op);
        let value = result(self.ir(), op);
        let from = self.layout(op.operands(self.ir())[0])?;
        let to = self.layout(value)?;
        let tile =
            Tile { base: self.own_memory(op, 0)?, shared: row_major(&to.extents)?, offset_xor: 0, element: Type::I32 };
        let zero = self.e.i32(0);
        let one = self.e.i32(1);
        let is_first = self.is_first_holder(&from);
        self.write_tile(&tile, &to, &vec![zero; to.register_count() as usize]);
        self.barrier(Memory::Lds);

        // Each sample is counted by the first thread that holds it, if it has a bin and its mask is on.
        let mut attrs = self.e.ordered("ordering", AtomicOrdering::Monotonic, "workgroup");
        attrs.push(("bin_op", self.ir().i64_attr(AtomicBinOp::Add.value())));
        for (register, &sample) in operands[0].iter().enumerate() {
            let sample = if self.e.bits_of(self.e.ty(sample)) < 32 { self.e.resize(sample, Type::I32) } else { sample };
            let has_bin = self.e.compare(IntPredicate::Ult, sample, to.extents.sizes()[0]);
            let conditions = operands.get(1).map(|mask| mask[register]).into_iter().chain([is_first]);
            let counts = conditions.fold(has_bin, |all, condition| self.e.binary(Llvm::And, all, condition));
            let bin = self.e.resize(sample, Type::I32);
            let address = self.tile_address(&tile, bin, 0);
            self.e.only_when(counts, |e| _ = e.effect(Llvm::Atomicrmw, &[address, one], &attrs, Some(Type::I32)));
        }
        self.barrier(Memory::Lds);
        let ty = self.element_type(value)?;
        Ok(self.read_tile(&tile, &to).into_iter().map(|count| self.e.resize(count, ty)).collect())
    }
}
