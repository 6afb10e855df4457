//! Loads, stores and copies of global memory.

use super::caches::load_global;
use super::caches::store_global;
use super::threads::linear;
use super::threads::split_sum;
use smalti_ir::{Op, Result, Type, Value, ensure, error};
use smalti_triton::layout::Distributed;

use super::fences::Memory;
use super::tiles::register_groups;
use super::{Elements, Lowering, register_type};
use crate::analysis::access::{Access, Kind, WIDEST_BYTES};
use crate::schedule::direct_copy_width;
use crate::tensors::{bytes, int_attr, is_zero, result};

/// `groups` in runs that share their condition, so that each run needs one branch.
fn by_condition(groups: &[Vec<u32>], conditions: &[Value]) -> Vec<(Value, Vec<Vec<u32>>)> {
    let condition = |group: &Vec<u32>| conditions[group[0] as usize];
    groups.chunk_by(|a, b| condition(a) == condition(b)).map(|run| (condition(&run[0]), run.to_vec())).collect()
}

fn picked<'a>(elements: &'a [Value], group: &'a [u32]) -> impl Iterator<Item = Value> + 'a {
    group.iter().map(|&register| elements[register as usize])
}

impl Lowering<'_> {
    /// The registers that each instruction of `access` moves, at most `most_bytes` of them.
    pub fn access_groups(&self, access: Access, layout: &Distributed, most_bytes: u32) -> Vec<Vec<u32>> {
        let (mut axis, mut width) = access.vector(self.ir(), &self.axes, layout);
        // An earlier analysis saw the pointers before they were taken apart.
        let promised = int_attr(self.ir(), access.op, "contiguity").unwrap_or(1).clamp(1, 16) as u32;
        let mut own_axes = (0..layout.extents.sizes().len()).filter(|&axis| layout.run_length(axis) > 1);
        if let (Some(only), None, true) = (own_axes.next(), own_axes.next(), promised > width) {
            let alike = access.mask.map_or(promised, |mask| self.axes.of(self.ir(), mask).along(only).repeat);
            (axis, width) = (only, promised.min(alike).min(layout.run_length(only)));
        }
        let width = width.min(most_bytes / bytes(self.ir(), access.element(self.ir()))).max(1);
        register_groups(layout, &layout.extents.steps(axis).take(width.ilog2() as usize).collect::<Vec<_>>())
    }

    /// For each register, whether `mask` and `also` hold.
    pub fn conditions(&mut self, mask: Option<Value>, also: Value, layout: &Distributed) -> Vec<Value> {
        match mask {
            Some(mask) => self.get(mask).iter().map(|&condition| self.e.binary("llvm.and", condition, also)).collect(),
            None => vec![also; layout.register_count() as usize],
        }
    }

    fn widest_bytes(&self, access: Access, layout: &Distributed) -> u32 {
        if access.offsets.is_some() { WIDEST_BYTES } else { self.caching(access, layout).widest_bytes() }
    }

    fn others(&mut self, access: Access, layout: &Distributed, element: Type) -> Elements {
        access.other.map_or_else(
            || vec![self.e.zero(element); layout.register_count() as usize].into(),
            |other| self.values[&other].clone(),
        )
    }

    pub fn load(&mut self, access: Access) -> Result<Vec<Value>> {
        let (layout, element) =
            (self.layout(access.addresses())?, register_type(self.ir(), access.element(self.ir()))?);
        let groups = self.access_groups(access, &layout, self.widest_bytes(access, &layout));
        let others = self.others(access, &layout, element);
        // Equal neighbours are loaded once; the caller fills in the rest.
        let copies =
            if access.kind == Kind::Load { self.equal_register_bits(result(self.ir(), access.op))? } else { 0 };
        let groups: Vec<Vec<u32>> = groups.into_iter().filter(|group| group[0] & copies == 0).collect();
        let (ty, mut elements) = (self.e.packed_type(groups[0].len(), self.e.stored_type(element)), others.to_vec());
        let mut loaded = Vec::new();
        if access.offsets.is_some() {
            let (always, fills) = (self.e.bool(true), access.other.is_some_and(|other| !is_zero(self.ir(), other)));
            let (buffer, conditions) =
                (self.buffer(access, &layout, always), self.conditions(access.mask, always, &layout));
            self.fetch_again(access);
            for group in &groups {
                let mut packed =
                    self.buffer_op("load", &buffer, None, group[0], Some(ty)).ok_or_else(|| error!("gives nothing"))?;
                if fills {
                    let other = self.e.pack_stored(picked(&others, group));
                    packed = self.e.select(conditions[group[0] as usize], packed, other);
                }
                loaded.push(packed);
            }
        } else {
            let pointers = self.addresses(access.pointer, &layout, self.e.stored_type(element));
            let caching = self.caching(access, &layout);
            let always = self.e.bool(true);
            for (condition, run) in by_condition(&groups, &self.conditions(access.mask, always, &layout)) {
                let otherwise: Vec<Value> =
                    run.iter().map(|group| self.e.pack_stored(picked(&others, group))).collect();
                loaded.extend(self.e.when(condition, &otherwise, |e| {
                    run.iter().map(|group| load_global(e, pointers[group[0] as usize], ty, caching)).collect()
                }));
            }
        }
        for (group, packed) in groups.into_iter().zip(loaded) {
            group
                .into_iter()
                .zip(self.e.unpack_stored(packed, element))
                .for_each(|(register, value)| elements[register as usize] = value);
        }
        Ok(elements)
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
        for (condition, run) in by_condition(&groups, &self.conditions(access.mask, is_first, &layout)) {
            self.e.only_when(condition, |e| {
                for group in &run {
                    let packed = e.pack_stored(picked(&values, group));
                    store_global(e, pointers[group[0] as usize], packed, caching);
                }
            });
        }
        Ok(())
    }

    /// LLVM 22 counts this instruction among those of LDS, as the GPU does not. Its wait for an earlier read of LDS would
    /// then be too short, so no read may be under way here.
    fn copy_by_address(&mut self, condition: Value, arguments: &[Value]) {
        let nothing_passes = [self.e.i32(0)];
        self.e.intrinsic_effect("llvm.amdgcn.sched.barrier", &nothing_passes, None);
        self.wait_for(Memory::Lds);
        self.e.only_when(condition, |e| _ = e.intrinsic_effect("llvm.amdgcn.global.load.lds", arguments, None));
        self.e.intrinsic_effect("llvm.amdgcn.sched.barrier", &nothing_passes, None);
    }

    /// Where the layouts or the hardware allow no direct copy, the elements pass through registers at once.
    pub fn copy(&mut self, access: Access) -> Result<()> {
        let (layout, op): (_, Op) = (self.layout(access.addresses())?, access.op);
        let tile =
            self.tile_of(access.destination(self.ir()).ok_or_else(|| op.error(self.ir(), "has no buffer"))?, &layout)?;
        ensure!(
            self.e.stored_type(tile.element)
                == self.e.stored_type(register_type(self.ir(), access.element(self.ir()))?),
            "copies to a buffer of another type"
        );
        let is_direct =
            tile.twist == 0 && (access.offsets.is_none() || access.other.is_none_or(|other| is_zero(self.ir(), other)));
        let Some(width) = direct_copy_width(self.ir(), &self.axes, access, self.options.arch).filter(|_| is_direct)
        else {
            let elements = self.load(access)?;
            self.write_tile(&tile, &layout, &elements);
            return Ok(());
        };
        let size = bytes(self.ir(), access.element(self.ir()));
        let groups = register_groups(&layout, &tile.shared.vector_bases(&layout, size)[..width.ilog2() as usize]);
        let (warp, always, zero, length) = (self.warp(), self.e.bool(true), self.e.i32(0), self.e.i32(width * size));
        let warp =
            linear(&mut self.e, warp, &layout.warp.iter().map(|&basis| tile.shared.offset(basis)).collect::<Vec<_>>());
        let (conditions, others) =
            (self.conditions(access.mask, always, &layout), self.others(access, &layout, tile.element));
        let buffer = access.offsets.map(|_| self.buffer(access, &layout, always));
        let stored = self.e.stored_type(tile.element);
        let pointers = if buffer.is_none() { self.addresses(access.pointer, &layout, stored) } else { Vec::new() };
        for group in groups {
            let (first, (varying, fixed)) =
                (group[0] as usize, split_sum(&mut self.e, warp, tile.shared.offset(layout.element(group[0]))));
            let start = self.tile_address(&tile, varying, fixed);
            if let Some(buffer) = &buffer {
                let arguments = [buffer.resource, start, length, buffer.offsets[first], zero, zero, buffer.policy];
                self.e.intrinsic_effect("llvm.amdgcn.raw.ptr.buffer.load.lds", &arguments, None);
                continue;
            }
            let arguments = [pointers[first], start, length, zero, self.cache_bits(access)];
            let lane = self.lane();
            self.copy_by_address(conditions[first], &arguments);
            let (is_off, other) =
                (self.e.binary("llvm.xor", conditions[first], always), self.e.pack_stored(picked(&others, &group)));
            let own = self.e.address(start, self.e.ty(other), lane);
            self.e.only_when(is_off, |e| e.store(own, other, &[]));
        }
        Ok(())
    }
}
