//! A ring buffer in shared memory for the tiles of one load. The tile of iteration `i` lies in the slot `i mod slots`.

use smalti_ir::{Attr, Builder, Ir, Mapping, Op, Result, Type, Value};
use smalti_std::arith;
use smalti_triton::layout::Shared;
use smalti_triton::{tt, ttg};

use super::slice::Slice;
use crate::analysis::access::Access;
use crate::edit::{after, before};
use crate::layouts::Feed;
use crate::tensors::{element, result, shape};

pub struct Ring {
    /// The operands that are read from it, as they are or transposed. A tile has the shape of the first.
    pub feeds: Vec<Feed>,
    layout: Shared,
    buffer: Value,
    slot_type: Type,
}

impl Ring {
    pub fn new(b: &mut Builder<'_>, feeds: Vec<Feed>, layout: Shared, slots: i64) -> Result<Self> {
        debug_assert!(feeds.iter().all(|feed| feed.load.op == feeds[0].load.op), "a ring serves one load");
        let shape = layout.extents.sizes();
        let element = element(b, feeds[0].conversion.src(b));
        let buffer_type = memory_type(b, &[&[slots], shape].concat(), element, &layout)?;
        let slot_type = memory_type(b, shape, element, &layout)?;
        let buffer = ttg::LocalAllocOp::builder(b, None).result_types(&[buffer_type]).value()?;
        Ok(Self { feeds, layout, buffer, slot_type })
    }

    /// The load of the loop as it was.
    pub fn load(&self) -> Access {
        self.feeds[0].load
    }

    /// What the load gives in the copy of its slice that has these `values`.
    pub fn tile(&self, ir: &Ir, values: &Mapping) -> Value {
        values.value(result(ir, self.load().op))
    }

    /// The load in that copy.
    pub fn load_in(&self, ir: &Ir, values: &Mapping) -> Access {
        let copy = self.tile(ir, values).defining_op(ir).and_then(|op| Access::of(ir, op));
        copy.expect("the copy of a load is a load")
    }

    fn view(&self, b: &mut Builder<'_>, slot: Value) -> Result<Value> {
        ttg::memdesc_index(b, self.slot_type, self.buffer, slot)
    }

    /// `value`, which has the shape of the load, in the shape of a tile.
    fn transposed(&self, b: &mut Builder<'_>, mut value: Value) -> Result<Value> {
        for &trans in &self.feeds[0].transposes {
            let ty = result(b, trans).ty(b).with_element(b, element(b, value));
            let order = trans.order(b).to_vec();
            value = tt::trans(b, ty, value, &order)?;
        }
        Ok(value)
    }

    /// Writes what the load has given to `slot`.
    pub fn store(&self, b: &mut Builder<'_>, loaded: Value, slot: Value) -> Result<()> {
        let tile = self.transposed(b, loaded)?;
        let view = self.view(b, slot)?;
        ttg::local_store(b, tile, view).map(drop)
    }

    /// Starts a copy to `slot` of what `load` would give, and gives its token.
    pub fn copy(&self, b: &mut Builder<'_>, load: Access, slot: Value) -> Result<Value> {
        let mask = load.mask.map(|mask| self.transposed(b, mask)).transpose()?;
        let pointers = self.transposed(b, load.pointer)?;
        let view = self.view(b, slot)?;
        let policy = load.op.attr(b, "cachePolicy");
        let copy = ttg::AsyncCopyGlobalToLocalOp::builder(b, pointers, view, mask, None);
        copy.with_raw(ttg::AsyncCopyGlobalToLocalOp::CACHE_POLICY, policy).value()
    }

    /// The operand that `feed` gives, from the tile in `slot`.
    pub fn read(&self, b: &mut Builder<'_>, feed: &Feed, slot: Value) -> Result<Value> {
        let ty = result(b, feed.conversion).ty(b);
        let mut view = self.view(b, slot)?;
        let order = relative_order(b, &self.feeds[0], feed);
        if !order.is_sorted() {
            let layout = self.layout.transposed(&order);
            let view_type = memory_type(b, layout.extents.sizes(), ty.element(b), &layout)?;
            view = ttg::MemdescTransOp::builder(b, view, &order).result_types(&[view_type]).value()?;
        }
        ttg::LocalLoadOp::builder(b, view, None).result_types(&[ty]).value()
    }

    /// Has each operand read from `slot` where it was converted.
    pub fn read_in_place(&self, ir: &mut Ir, slot: Value) -> Result<()> {
        for feed in &self.feeds {
            let operand = self.read(&mut before(ir, feed.conversion), feed, slot)?;
            ir.replace(feed.conversion, &[operand])?;
        }
        Ok(())
    }

    pub fn free_after(&self, ir: &mut Ir, last: Op) -> Result<()> {
        ttg::local_dealloc(&mut after(ir, last), self.buffer).map(drop)
    }
}

fn memory_type(ir: &Ir, shape: &[i64], element: Type, layout: &Shared) -> Result<Type> {
    let space: Attr = ttg::SharedMemoryAttr::new(ir)?.into();
    ttg::MemDescType::new(ir, shape, element, layout.to_attr(ir), space, true, shape).map(Type::from)
}

/// The transposition that turns the operand `from` into `to`, which has the same load.
pub fn relative_order(ir: &Ir, from: &Feed, to: &Feed) -> Vec<i64> {
    let rank = shape(ir, from.load.addresses()).len();
    let in_from = |axis: usize| (0..rank).position(|own| from.loaded_axis(ir, own) == to.loaded_axis(ir, axis));
    (0..rank).map(|axis| in_from(axis).unwrap_or(axis) as i64).collect()
}

/// `feeds` in groups that come from one load and `can_share` a tile with the first.
pub fn group_by_tile(feeds: Vec<Feed>, can_share: impl Fn(&Feed, &Feed) -> bool) -> Vec<Vec<Feed>> {
    let mut groups: Vec<Vec<Feed>> = Vec::new();
    for feed in feeds {
        match groups.iter_mut().find(|group| group[0].load.op == feed.load.op && can_share(&group[0], &feed)) {
            Some(group) => group.push(feed),
            None => groups.push(vec![feed]),
        }
    }
    groups
}

pub fn constant(b: &mut Builder<'_>, number: i64) -> Result<Value> {
    arith::constant_of(b, number, Type::I32)
}

/// In the loop of `slice`, the slot of the tile that is `distance` iterations ahead.
pub fn slot_counter(ir: &mut Ir, slice: &Slice, distance: i64, slots: i64) -> Result<Value> {
    let first = constant(&mut before(ir, slice.for_op), distance % slots)?;
    if slots == 1 {
        return Ok(first);
    }
    let slot = slice.carry(ir, first);
    let end = slice.terminator(ir);
    let b = &mut before(ir, end);
    let zero = constant(b, 0)?;
    let one = constant(b, 1)?;
    let next = if slots == 2 {
        arith::xori(b, slot.current, one)?
    } else {
        let next = arith::addi(b, slot.current, one)?;
        let slots = constant(b, slots)?;
        let wraps = arith::cmpi(b, arith::IntPredicate::Eq, next, slots)?;
        arith::select(b, wraps, zero, next)?
    };
    slot.set_next(ir, next);
    Ok(slot.current)
}
