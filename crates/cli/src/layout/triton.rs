//! Drawing Triton's layouts.

use smalti::ir::error;
use smalti::triton::layout::{Banks, Direction, Distributed, Holder, Shared};
use smalti::{Attr, Context, Result};
use smalti_explain::grid::{Cell, Grid};

use super::{Drawing, columns};

pub fn is_shared(cx: &Context, layout: Attr) -> bool {
    matches!(layout.kind(cx), smalti::ir::AttrKind::Dialect { def, .. } if def.mnemonic.contains("shared"))
}

pub fn draw_registers(layout: &Distributed) -> Result<Drawing> {
    let holders: Option<Vec<Holder>> = (0..1 << layout.extents.bits()).map(|index| layout.holder(index)).collect();
    let holders = holders.ok_or_else(|| error!("the layout leaves some elements to no thread"))?;
    let list = |field: fn(&Holder) -> u32| format!("{:?}", holders.iter().map(field).collect::<Vec<_>>());
    let json = vec![
        ("shape", format!("{:?}", layout.extents.sizes())),
        ("warp", list(|holder| holder.warp)),
        ("lane", list(|holder| holder.lane)),
        ("register", list(|holder| holder.register)),
    ];
    let mut caption = vec![
        "Each element shows warp.lane:register, in the colour of its warp.".to_owned(),
        format!("Registers per thread: {}.", layout.register_count()),
    ];
    if layout.replica_bits() != 0 {
        caption.push(format!(
            "{} threads hold each element; the lowest is shown.",
            1 << layout.replica_bits().count_ones()
        ));
    }
    let cell =
        |at: &Holder| Cell { label: format!("{}.{}:{}", at.warp, at.lane, at.register), colour: at.warp as usize };
    let cells = holders.iter().map(cell).collect();
    Ok(Drawing { grid: Grid { caption, columns: columns(layout.extents.sizes()), cells }, json })
}

pub fn byte_offsets(layout: &Shared, element_bits: u32) -> Vec<i64> {
    let byte = |index: u32| (layout.padded(layout.offset(index)) * u64::from(element_bits) / 8) as i64;
    (0..1 << layout.extents.bits()).map(byte).collect()
}

pub fn bank_use(registers: &Distributed, shared: &Shared, element_bits: u32) -> String {
    let bytes = element_bits.div_ceil(8).next_power_of_two();
    let ways = shared.conflict_ways(Banks::Plain, Direction::Read, registers, bytes);
    let access = bytes << shared.vector_bases(registers, bytes).len();
    format!("Bank conflicts: at worst {ways}-way, with {access} bytes for each access.")
}
