//! Loads, stores and copies of global memory.
//!
//! A thread's registers fall into groups of aligned neighbours that share their mask, and each group is one
//! instruction. A buffer instruction takes the mask as an offset past the end. Any other stands under a branch.

use smalti_gpu::llvm::OpKind as Llvm;
use smalti_ir::{Result, Type, Value, ensure, error};
use smalti_triton::layout::Distributed;

use super::caches::{load_global, store_global};
use super::fences::Memory;
use super::threads::{linear, split_sum};
use super::tiles::{Tile, register_groups};
use super::{Elements, Lowering, register_type};
use crate::analysis::access::{Access, AccessKind, Vector, WIDEST_BYTES};
use crate::schedule::direct_copy_width;
use crate::tensors::{bytes, int_attr, is_zero, result};

/// `groups` in batches that share their condition, so that each batch needs one branch.
fn by_condition<'a>(groups: &'a [Vec<u32>], conditions: &[Value]) -> Vec<(Value, &'a [Vec<u32>])> {
    let condition = |group: &Vec<u32>| conditions[group[0] as usize];
    groups.chunk_by(|a, b| condition(a) == condition(b)).map(|batch| (condition(&batch[0]), batch)).collect()
}

fn picked<'a>(elements: &'a [Value], group: &'a [u32]) -> impl Iterator<Item = Value> + 'a {
    group.iter().map(|&register| elements[register as usize])
}

impl Lowering<'_> {
    /// The registers that each instruction of `access` moves, at most `most_bytes` of them.
    pub fn access_groups(&self, access: Access, layout: &Distributed, most_bytes: u32) -> Vec<Vec<u32>> {
        let Vector { mut axis, mut width } = access.vector(self.ir(), &self.alignment, layout);
        // An earlier analysis saw the pointers before they were taken apart.
        let promised = int_attr(self.ir(), access.op, "contiguity").unwrap_or(1).clamp(1, 16) as u32;
        let mut own_axes = (0..layout.extents.sizes().len()).filter(|&axis| layout.run_length(axis) > 1);
        if promised > width
            && let (Some(only), None) = (own_axes.next(), own_axes.next())
        {
            let same_mask =
                access.mask.map_or(promised, |mask| self.alignment.of(self.ir(), mask).along(only).constancy);
            axis = only;
            width = promised.min(same_mask).min(layout.run_length(only));
        }
        let width = width.min(most_bytes / bytes(self.ir(), access.element(self.ir()))).max(1);
        register_groups(layout, &layout.extents.steps(axis).take(width.ilog2() as usize).collect::<Vec<_>>())
    }

    /// For each register, whether `mask` and `also` hold.
    pub fn conditions(&mut self, mask: Option<Value>, also: Value, layout: &Distributed) -> Vec<Value> {
        match mask {
            Some(mask) => self.get(mask).iter().map(|&condition| self.e.binary(Llvm::And, condition, also)).collect(),
            None => vec![also; layout.register_count() as usize],
        }
    }

    fn widest_bytes(&self, access: Access, layout: &Distributed) -> u32 {
        if access.offsets.is_some() { WIDEST_BYTES } else { self.caching(access, layout).widest_bytes() }
    }

    /// What a load gives where its mask is off.
    fn others(&mut self, access: Access, layout: &Distributed, element: Type) -> Elements {
        access.other.map_or_else(
            || vec![self.e.zero(element); layout.register_count() as usize].into(),
            |other| self.values[&other].clone(),
        )
    }

    pub fn load(&mut self, access: Access) -> Result<Vec<Value>> {
        let layout = self.layout(access.addresses())?;
        let element = register_type(self.ir(), access.element(self.ir()))?;
        let groups = self.access_groups(access, &layout, self.widest_bytes(access, &layout));
        let others = self.others(access, &layout, element);
        // Equal neighbours are loaded once; the caller fills in the rest.
        let copies =
            if access.kind == AccessKind::Load { self.equal_register_bits(result(self.ir(), access.op))? } else { 0 };
        let groups: Vec<Vec<u32>> = groups.into_iter().filter(|group| group[0] & copies == 0).collect();
        let ty = self.e.packed_type(groups[0].len(), self.e.stored_type(element));
        let loaded = match access.offsets {
            Some(_) => self.load_from_buffer(access, &layout, &groups, &others, ty),
            None => self.load_from_pointers(access, &layout, &groups, &others, ty),
        };
        let mut elements = others.to_vec();
        for (group, packed) in groups.iter().zip(loaded) {
            for (&register, value) in group.iter().zip(self.e.unpack_stored(packed, element)) {
                elements[register as usize] = value;
            }
        }
        Ok(elements)
    }

    /// Gives one value of the type `ty` for each of `groups`.
    fn load_from_buffer(
        &mut self,
        access: Access,
        layout: &Distributed,
        groups: &[Vec<u32>],
        others: &[Value],
        ty: Type,
    ) -> Vec<Value> {
        let always = self.e.bool(true);
        // Past the end of the buffer, the hardware gives zeros.
        let needs_select = access.other.is_some_and(|other| !is_zero(self.ir(), other));
        let buffer = self.buffer(access, layout, always);
        let conditions = self.conditions(access.mask, always, layout);
        self.fetch_again(access);
        let mut loaded = Vec::new();
        for group in groups {
            let mut packed = self.buffer_op("load", &buffer, None, group[0], Some(ty)).expect("a load has a result");
            if needs_select {
                let other = self.e.pack_stored(picked(others, group));
                packed = self.e.select(conditions[group[0] as usize], packed, other);
            }
            loaded.push(packed);
        }
        loaded
    }

    /// The same without a buffer.
    fn load_from_pointers(
        &mut self,
        access: Access,
        layout: &Distributed,
        groups: &[Vec<u32>],
        others: &[Value],
        ty: Type,
    ) -> Vec<Value> {
        let pointers = self.addresses(access.pointer, layout, self.e.stored_type(self.e.ty(others[0])));
        let caching = self.caching(access, layout);
        let always = self.e.bool(true);
        let mut loaded = Vec::new();
        for (condition, batch) in by_condition(groups, &self.conditions(access.mask, always, layout)) {
            let otherwise: Vec<Value> = batch.iter().map(|group| self.e.pack_stored(picked(others, group))).collect();
            loaded.extend(self.e.when(condition, &otherwise, |e| {
                batch.iter().map(|group| load_global(e, pointers[group[0] as usize], ty, caching)).collect()
            }));
        }
        loaded
    }

    pub fn store(&mut self, access: Access) -> Result<()> {
        let layout = self.layout(access.addresses())?;
        let values = self.get(access.written(self.ir()).ok_or_else(|| error!("has nothing to store"))?);
        let groups = self.access_groups(access, &layout, self.widest_bytes(access, &layout));
        let is_first = self.is_first_holder(&layout);
        if access.offsets.is_some() {
            let buffer = self.buffer(access, &layout, is_first);
            for group in &groups {
                let packed = self.e.pack_stored(picked(&values, group));
                self.buffer_op("store", &buffer, Some(packed), group[0], None);
            }
            return Ok(());
        }
        let pointers = self.addresses(access.pointer, &layout, self.e.stored_type(self.e.ty(values[0])));
        let caching = self.caching(access, &layout);
        for (condition, batch) in by_condition(&groups, &self.conditions(access.mask, is_first, &layout)) {
            self.e.only_when(condition, |e| {
                for group in batch {
                    let packed = e.pack_stored(picked(&values, group));
                    store_global(e, pointers[group[0] as usize], packed, caching);
                }
            });
        }
        Ok(())
    }

    /// LLVM 22 counts this instruction among those of LDS, as the GPU does not. Its wait for an earlier read of LDS
    /// would then be too short, so no read may be under way here.
    fn copy_by_address(&mut self, condition: Value, arguments: &[Value]) {
        let nothing_passes = [self.e.i32(0)];
        self.e.intrinsic_effect("llvm.amdgcn.sched.barrier", &nothing_passes, None);
        self.wait_for(Memory::Lds);
        self.e.only_when(condition, |e| _ = e.intrinsic_effect("llvm.amdgcn.global.load.lds", arguments, None));
        self.e.intrinsic_effect("llvm.amdgcn.sched.barrier", &nothing_passes, None);
    }

    /// Where the layouts or the hardware allow no direct copy, the elements pass through registers at once.
    pub fn copy(&mut self, access: Access) -> Result<()> {
        let layout = self.layout(access.addresses())?;
        let op = access.op;
        let destination = access.destination(self.ir()).ok_or_else(|| op.error(self.ir(), "has no buffer"))?;
        let tile = self.tile_of(destination, &layout)?;
        let element = register_type(self.ir(), access.element(self.ir()))?;
        ensure!(self.e.stored_type(tile.element) == self.e.stored_type(element), "copies to a buffer of another type");
        let is_direct = tile.offset_xor == 0
            && (access.offsets.is_none() || access.other.is_none_or(|other| is_zero(self.ir(), other)));
        match direct_copy_width(self.ir(), &self.alignment, access, self.options.arch) {
            Some(width) if is_direct => self.copy_directly(access, &layout, &tile, width),
            _ => {
                let elements = self.load(access)?;
                self.write_tile(&tile, &layout, &elements);
            }
        }
        Ok(())
    }

    /// Each instruction gets the address in LDS for its first lane, and the hardware puts the others after it.
    fn copy_directly(&mut self, access: Access, layout: &Distributed, tile: &Tile, width: u32) {
        let size = bytes(self.ir(), access.element(self.ir()));
        let groups = register_groups(layout, &tile.shared.vector_bases(layout, size)[..width.ilog2() as usize]);
        let warp = self.warp();
        let always = self.e.bool(true);
        let zero = self.e.i32(0);
        let length = self.e.i32(width * size);
        let warp =
            linear(&mut self.e, warp, &layout.warp.iter().map(|&basis| tile.shared.offset(basis)).collect::<Vec<_>>());
        let conditions = self.conditions(access.mask, always, layout);
        let others = self.others(access, layout, tile.element);
        let buffer = access.offsets.is_some().then(|| self.buffer(access, layout, always));
        let stored = self.e.stored_type(tile.element);
        let pointers = if buffer.is_none() { self.addresses(access.pointer, layout, stored) } else { Vec::new() };
        for group in groups {
            let first = group[0] as usize;
            let (varying, fixed) = split_sum(&mut self.e, warp, tile.shared.offset(layout.element(group[0])));
            let start = self.tile_address(tile, varying, fixed);
            if let Some(buffer) = &buffer {
                let arguments = [buffer.resource, start, length, buffer.offsets[first], zero, zero, buffer.policy];
                self.e.intrinsic_effect("llvm.amdgcn.raw.ptr.buffer.load.lds", &arguments, None);
                continue;
            }
            let arguments = [pointers[first], start, length, zero, self.cache_bits(access)];
            let lane = self.lane();
            self.copy_by_address(conditions[first], &arguments);
            // A lane that is off copies nothing, and so must write its own part.
            let is_off = self.e.binary(Llvm::Xor, conditions[first], always);
            let other = self.e.pack_stored(picked(&others, &group));
            let own = self.e.address(start, self.e.ty(other), lane);
            self.e.only_when(is_off, |e| e.store(own, other, &[]));
        }
    }
}
