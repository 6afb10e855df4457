//! Reading and writing whole tensors in shared memory, with the widest accesses that their layouts allow.

use super::threads::linear;
use super::threads::split_sum;
use smalti_gpu::llvm::Linkage;
use smalti_ir::{Op, Result, Type, Value, bail, error};
use smalti_triton::layout::{Distributed, Extents, Shared, apply};
use smalti_triton::ttg;

use super::LDS;
use super::Lowering;
use super::threads::PerThread;
use crate::lds::{OFFSET, view_layout};
use crate::tensors::{int_attr, result};

/// A tensor's place in shared memory.
pub struct Tile {
    pub base: Value,
    pub shared: Shared,
    /// Bits that are flipped in each offset.
    pub twist: u32,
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
        let (start, offset) = (self.e.global("global_smem", LDS, 0, &attrs), self.e.i32(offset + skipped as i64));
        Ok(self.e.address(start, Type::I8, offset))
    }

    /// The address of the element whose offset is `varying + fixed`, which have no bit in common.
    pub fn tile_address(&mut self, tile: &Tile, varying: Value, fixed: u32) -> Value {
        let mut padded = varying;
        for &(every, gap) in &tile.shared.padding {
            let gaps = self.e.with("llvm.lshr", varying, every.ilog2());
            let skipped = self.e.with("llvm.shl", gaps, gap.ilog2());
            padded = self.e.binary("llvm.add", padded, skipped);
        }
        let (stored, fixed) = (self.e.stored_type(tile.element), self.e.i32(tile.shared.padded(fixed) as i64));
        let address = self.e.address(tile.base, stored, padded);
        self.e.address(address, stored, fixed)
    }

    /// The address of each of the thread's accesses, and the registers that it moves.
    pub fn tile_accesses(&mut self, tile: &Tile, layout: &Distributed) -> Vec<(Value, Vec<u32>)> {
        let mut vector = tile.shared.vector_bases(layout, self.e.bits_of(self.e.stored_type(tile.element)) / 8);
        vector.truncate(tile.twist.trailing_zeros() as usize);
        self.accesses_of_vectors(tile, layout, &vector)
    }

    /// The same, where each access moves the register bases `vector`.
    fn accesses_of_vectors(&mut self, tile: &Tile, layout: &Distributed, vector: &[u32]) -> Vec<(Value, Vec<u32>)> {
        let mut thread =
            self.per_thread(&layout.thread().into_iter().map(|basis| tile.shared.offset(basis)).collect::<Vec<_>>());
        if let Some(zero) = self.changing_zero {
            // Each swizzled address is then computed where it is used, and takes no register for the whole loop.
            thread.value = self.e.binary("llvm.xor", thread.value, zero);
        }
        let access = |registers: Vec<u32>| {
            let (varying, fixed) =
                split_sum(&mut self.e, thread, tile.shared.offset(layout.element(registers[0])) ^ tile.twist);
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
        let transposing = transposing.filter(|(_, vector)| tile.twist.trailing_zeros() as usize >= vector.len());
        let accesses = match &transposing {
            Some((source, vector)) => self.accesses_of_vectors(tile, source, vector),
            None => self.tile_accesses(tile, layout),
        };
        for (address, registers) in accesses {
            let packed = match transposing {
                Some(_) => self.read_transposed(address, stored),
                None => self.e.load(address, self.e.packed_type(registers.len(), stored), &[]),
            };
            registers
                .into_iter()
                .zip(self.e.unpack_stored(packed, tile.element))
                .for_each(|(register, value)| elements[register as usize] = value);
        }
        elements
    }

    /// Gives two words of elements of the type `stored`.
    fn read_transposed(&mut self, address: Value, stored: Type) -> Value {
        let (bits, words) = (self.e.bits_of(stored), self.e.vector_type(2, Type::I32));
        let ty = if bits == 16 { self.e.vector_type(4, Type::I16) } else { words };
        let read = self.e.intrinsic_effect(&format!("llvm.amdgcn.ds.read.tr{bits}.b64"), &[address], Some(ty));
        self.e.bitcast(read.expect("an intrinsic that has a type has a result"), words)
    }

    /// The address in `buffer` of each of the thread's elements, if `indices` replace their coordinates along `axis`.
    fn indexed_addresses(&mut self, op: Op, buffer: Value, indices: Value) -> Result<Vec<Value>> {
        let axis = int_attr(self.ir(), op, "axis").unwrap_or(0) as usize;
        let layout = self.layout(indices)?;
        let shape = ttg::MemDescType::cast(self.ir(), buffer.ty(self.ir())).map_or(&[][..], |ty| ty.shape(self.ir()));
        let extents = Extents::new(shape)?;
        let tile = self.tile_of(buffer, &layout.mapped(extents.clone(), |_| 0))?;
        let along_others =
            |index: u32| tile.shared.offset(extents.index(&layout.extents.coordinates(index)) & !extents.mask(axis));
        let thread = self.per_thread(&layout.thread().into_iter().map(along_others).collect::<Vec<_>>());
        let steps: Vec<u32> = extents.steps(axis).map(|step| tile.shared.offset(step)).collect();

        let indices = self.get(indices);
        let address = |(register, &index): (u32, &Value)| {
            let index = self.e.resize(index, Type::I32);
            let along_axis = linear(&mut self.e, index, &steps);
            let value = self.e.binary("llvm.xor", thread.value, along_axis.value);
            let varying = PerThread { value, bits: thread.bits | along_axis.bits };
            let (varying, fixed) = split_sum(&mut self.e, varying, along_others(layout.element(register)) ^ tile.twist);
            self.tile_address(&tile, varying, fixed)
        };
        Ok((0..).zip(indices.iter()).map(address).collect())
    }

    pub fn local_gather(&mut self, op: Op) -> Result<Vec<Value>> {
        let (buffer, indices) = (op.operands(self.ir())[0], op.operands(self.ir())[1]);
        let element = self.buffer_element(buffer)?;
        let addresses = self.indexed_addresses(op, buffer, indices)?;
        let read = |address: Value| {
            let stored = self.e.load(address, self.e.stored_type(element), &[]);
            self.e.restore(stored, element)
        };
        Ok(addresses.into_iter().map(read).collect())
    }

    pub fn local_scatter(&mut self, op: Op) -> Result<()> {
        let (buffer, indices) = (op.operands(self.ir())[0], op.operands(self.ir())[2]);
        for (address, &value) in
            self.indexed_addresses(op, buffer, indices)?.into_iter().zip(self.operand(op, 1).iter())
        {
            let stored = self.e.storable(value);
            self.e.store(address, stored, &[]);
        }
        Ok(())
    }

    fn buffer_element(&self, buffer: Value) -> Result<Type> {
        let ty = ttg::MemDescType::cast(self.ir(), buffer.ty(self.ir())).ok_or_else(|| error!("expected a buffer"))?;
        super::register_type(self.ir(), ty.element(self.ir()))
    }

    /// The tile that `buffer` shows to a tensor with `layout`.
    pub fn tile_of(&self, buffer: Value, layout: &Distributed) -> Result<Tile> {
        let (mut shared, twist) = (view_layout(self.ir(), buffer)?, self.twists.get(&buffer).copied().unwrap_or(0));
        // Tiles in front of the layout's own axes follow each other.
        let (own_bits, size) = (shared.extents.bits(), shared.size());
        if own_bits > layout.extents.bits() || own_bits < layout.extents.bits() && !size.is_power_of_two() {
            bail!("the tensor does not have the shape of its buffer");
        }
        shared.offsets.extend((own_bits..layout.extents.bits()).map(|bit| (size as u32) << (bit - own_bits)));
        shared.extents = layout.extents.clone();
        Ok(Tile { base: self.scalar(buffer), shared, twist, element: self.buffer_element(buffer)? })
    }

    pub fn local_access(&mut self, op: Op) -> Result<Vec<Vec<Value>>> {
        let operands = op.operands(self.ir()).to_vec();
        if op.is::<ttg::LocalLoadOp>(self.ir()) {
            let layout = self.layout(result(self.ir(), op))?;
            return Ok(vec![self.read_tile(&self.tile_of(operands[0], &layout)?, &layout)]);
        }
        let buffer = operands.get(1).copied().unwrap_or_else(|| result(self.ir(), op));
        if op.is::<ttg::LocalAllocOp>(self.ir()) {
            let base = self.own_memory(op, 0)?;
            self.values.insert(buffer, [base].into());
        }
        if let Some(&tensor) = operands.first() {
            let layout = self.layout(tensor)?;
            self.write_tile(&self.tile_of(buffer, &layout)?, &layout, &self.get(tensor));
        }
        Ok(Vec::new())
    }

    /// The address of the view that `op` takes. Steps inside a tile go into its twist.
    pub fn view(&mut self, op: Op) -> Result<Value> {
        let (source, view) = (op.operands(self.ir())[0], result(self.ir(), op));
        view_layout(self.ir(), view)?;
        let (whole, stored) = (view_layout(self.ir(), source)?, self.e.stored_type(self.buffer_element(source)?));
        let shape = ttg::MemDescType::cast(self.ir(), source.ty(self.ir()))
            .map_or(Vec::new(), |ty| ty.shape(self.ir()).to_vec());
        let starts: Vec<Value> = match op.cast::<ttg::MemdescSubsliceOp>(self.ir()) {
            Some(slice) => slice.offsets(self.ir()).to_vec().into_iter().map(|start| self.e.i32(start)).collect(),
            None => op.operands(self.ir())[1..].iter().map(|&start| self.scalar(start)).collect(),
        };
        let (tile_axes, mut base) = (shape.len().saturating_sub(whole.extents.sizes().len()), self.scalar(source));
        let mut inside = vec![0; whole.extents.sizes().len()];
        for (axis, start) in starts.into_iter().enumerate() {
            if axis < tile_axes {
                let stride = shape[axis + 1..tile_axes].iter().product::<i64>() * whole.size() as i64;
                let offset = self.e.with("llvm.mul", start, stride);
                base = self.e.address(base, stored, offset);
            } else {
                inside[axis - tile_axes] =
                    self.e.known_int(start).ok_or_else(|| error!("a view inside a tile must start at a constant"))?;
            }
        }
        let twist = self.twists.get(&source).copied().unwrap_or(0) ^ whole.offset(whole.extents.index(&inside));
        self.twists.extend((twist != 0).then_some((view, twist)));
        Ok(base)
    }
}
