//! The ops on buffers in shared memory, and on views of them.
//!
//! In registers a buffer is only its address. Its layout is [found again](view_layout) from the ops that it comes from.
//! A view that picks a whole tile moves the address. A view inside a tile cannot, since a swizzled offset is no sum.
//! But offsets are linear over GF(2), so the offset of the view's first element is combined with each of its own by
//! exclusive or.

use smalti_gpu::llvm::OpKind as Llvm;
use smalti_ir::{Op, Result, Type, Value, bail, error};
use smalti_triton::layout::{Distributed, Extents};
use smalti_triton::ttg;

use super::Lowering;
use super::threads::{PerThread, linear, split_sum};
use super::tiles::Tile;
use crate::lds::view_layout;
use crate::tensors::{int_attr, result};

impl Lowering<'_> {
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
            let value = self.e.binary(Llvm::Xor, thread.value, along_axis.value);
            let varying = PerThread { value, bits: thread.bits | along_axis.bits };
            let (varying, fixed) =
                split_sum(&mut self.e, varying, along_others(layout.element(register)) ^ tile.offset_xor);
            self.tile_address(&tile, varying, fixed)
        };
        Ok((0..).zip(indices.iter()).map(address).collect())
    }

    pub fn local_gather(&mut self, op: Op) -> Result<Vec<Value>> {
        let buffer = op.operands(self.ir())[0];
        let indices = op.operands(self.ir())[1];
        let element = self.buffer_element(buffer)?;
        let addresses = self.indexed_addresses(op, buffer, indices)?;
        let read = |address: Value| {
            let stored = self.e.load(address, self.e.stored_type(element), &[]);
            self.e.restore(stored, element)
        };
        Ok(addresses.into_iter().map(read).collect())
    }

    pub fn local_scatter(&mut self, op: Op) -> Result<()> {
        let buffer = op.operands(self.ir())[0];
        let indices = op.operands(self.ir())[2];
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
        let mut shared = view_layout(self.ir(), buffer)?;
        let offset_xor = self.offset_xors.get(&buffer).copied().unwrap_or(0);
        // Tiles in front of the layout's own axes follow each other.
        let own_bits = shared.extents.bits();
        let size = shared.size();
        if own_bits > layout.extents.bits() || own_bits < layout.extents.bits() && !size.is_power_of_two() {
            bail!("the tensor does not have the shape of its buffer");
        }
        shared.offsets.extend((own_bits..layout.extents.bits()).map(|bit| (size as u32) << (bit - own_bits)));
        shared.extents = layout.extents.clone();
        Ok(Tile { base: self.scalar(buffer), shared, offset_xor, element: self.buffer_element(buffer)? })
    }

    pub fn local_alloc(&mut self, op: Op) -> Result<()> {
        let buffer = result(self.ir(), op);
        let address = self.own_memory(op, 0)?;
        self.values.insert(buffer, [address].into());
        match op.operands(self.ir()).first() {
            Some(&tensor) => self.write_buffer(tensor, buffer),
            None => Ok(()),
        }
    }

    pub fn local_load(&mut self, op: ttg::LocalLoadOp) -> Result<Vec<Value>> {
        let layout = self.layout(result(self.ir(), op))?;
        let tile = self.tile_of(op.src(self.ir()), &layout)?;
        Ok(self.read_tile(&tile, &layout))
    }

    pub fn write_buffer(&mut self, tensor: Value, buffer: Value) -> Result<()> {
        let layout = self.layout(tensor)?;
        let tile = self.tile_of(buffer, &layout)?;
        self.write_tile(&tile, &layout, &self.get(tensor));
        Ok(())
    }

    /// The address of the view that `op` takes. Steps inside a tile go into [`Self::offset_xors`].
    pub fn view(&mut self, op: Op) -> Result<Value> {
        let source = op.operands(self.ir())[0];
        let view = result(self.ir(), op);
        // This refuses the views that are not supported.
        view_layout(self.ir(), view)?;
        let whole = view_layout(self.ir(), source)?;
        let stored = self.e.stored_type(self.buffer_element(source)?);
        let shape = ttg::MemDescType::cast(self.ir(), source.ty(self.ir()))
            .map_or(Vec::new(), |ty| ty.shape(self.ir()).to_vec());
        let starts: Vec<Value> = match op.cast::<ttg::MemdescSubsliceOp>(self.ir()) {
            Some(slice) => slice.offsets(self.ir()).to_vec().into_iter().map(|start| self.e.i32(start)).collect(),
            None => op.operands(self.ir())[1..].iter().map(|&start| self.scalar(start)).collect(),
        };
        let tile_axes = shape.len().saturating_sub(whole.extents.sizes().len());
        let mut base = self.scalar(source);
        let mut inside = vec![0; whole.extents.sizes().len()];
        for (axis, start) in starts.into_iter().enumerate() {
            if axis < tile_axes {
                let stride = shape[axis + 1..tile_axes].iter().product::<i64>() * whole.size() as i64;
                let offset = self.e.with(Llvm::Mul, start, stride);
                base = self.e.address(base, stored, offset);
            } else {
                inside[axis - tile_axes] =
                    self.e.known_int(start).ok_or_else(|| error!("a view inside a tile must start at a constant"))?;
            }
        }
        let offset_xor =
            self.offset_xors.get(&source).copied().unwrap_or(0) ^ whole.offset(whole.extents.index(&inside));
        if offset_xor != 0 {
            self.offset_xors.insert(view, offset_xor);
        }
        Ok(base)
    }
}
