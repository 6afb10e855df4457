//! Writing ops, blocks and regions, with their properties and the order of their uses.

use std::cmp::Reverse;

use hashbrown::HashMap;
use smalti_ir::{Block, Ir, Loc, Op, Region, Result, Use, Value, limits};

use super::{Numbering, Output, ValueNumbers};
use crate::format::{has, section, since};
use crate::properties::Layout;

struct Writer<'w> {
    ir: &'w Ir,
    numbering: &'w Numbering<'w>,
    numbers: &'w ValueNumbers,
    version: u64,
    out: Output,
    /// Each distinct set of properties, after its length.
    properties: Output,
    property_numbers: HashMap<Box<[u8]>, u64>,
    scratch: Output,
}

/// The IR section and the properties section.
pub(super) fn write(
    ir: &Ir,
    root: Op,
    numbering: &Numbering<'_>,
    numbers: &ValueNumbers,
    version: u64,
) -> Result<(Output, Output)> {
    let [out, properties, scratch, mut section] = Default::default();
    let mut writer =
        Writer { ir, numbering, numbers, version, out, properties, property_numbers: HashMap::new(), scratch };
    // The file is one block that has one op and no arguments.
    writer.out.flagged(1, false);
    writer.op(root)?;
    section.count(writer.property_numbers.len());
    section.bytes(writer.properties.as_bytes());
    Ok((writer.out, section))
}

impl Writer<'_> {
    fn op(&mut self, op: Op) -> Result<()> {
        let (ir, numbering, numbers) = (self.ir, self.numbering, self.numbers);
        let (name, layout, attributes) = numbering.op(op);
        self.out.varint(name);
        let (parts_offset, mut parts) = (self.out.len(), 0);
        self.out.byte(0);
        self.out.varint(numbering.attr(op.loc(ir)));
        if !attributes.is_empty() {
            parts |= has::ATTRIBUTES;
            self.out.varint(numbering.attr(attributes));
        }
        if let Some(properties) = self.properties(op, layout).map_err(|error| op.blame(ir, error))? {
            parts |= has::PROPERTIES;
            self.out.varint(properties);
        }
        parts |= self.list(has::RESULTS, op.result_types(ir).map(|ty| numbering.ty(ty)));
        parts |= self.list(has::OPERANDS, op.operands(ir).iter().map(|&value| numbers.values[value].into()));
        parts |= self.list(has::SUCCESSORS, op.successors(ir).iter().map(|&block| numbers.blocks[block].into()));
        parts |= self.use_orders(op.results(ir));
        if op.regions(ir).is_empty() {
            self.out.add_bits(parts_offset, parts);
            return Ok(());
        }
        self.out.add_bits(parts_offset, parts | has::REGIONS);
        limits::with_stack(|| self.regions(op))
    }

    /// Writes a list unless it is empty, and returns `part` if it did.
    #[inline]
    fn list(&mut self, part: u8, numbers: impl ExactSizeIterator<Item = u64>) -> u8 {
        if numbers.len() == 0 {
            return 0;
        }
        self.out.count(numbers.len());
        numbers.for_each(|number| self.out.varint(number));
        part
    }

    /// The number of the op's set of properties, if it has one.
    fn properties(&mut self, op: Op, layout: &Layout) -> Result<Option<u64>> {
        let (values, numbering) = (op.properties(self.ir), self.numbering);
        self.scratch.clear();
        match (op.def(self.ir).is_registered(), values) {
            _ if self.version < since::PROPERTIES => return Ok(None),
            (true, [_, ..]) => layout.write(self.ir, values, |attr| numbering.attr(attr), &mut self.scratch)?,
            (false, &[Some(attr)]) => self.scratch.varint(numbering.attr(attr)),
            _ => return Ok(None),
        }
        let (bytes, next) = (self.scratch.as_bytes(), self.property_numbers.len() as u64);
        let number = self.property_numbers.entry_ref(bytes).or_insert_with(|| {
            self.properties.blob(bytes);
            next
        });
        Ok(Some(*number))
    }

    fn regions(&mut self, op: Op) -> Result<()> {
        let (regions, is_isolated) = (op.regions(self.ir), self.numbers.is_isolated[op]);
        self.out.flagged(regions.len() as u64, is_isolated);
        let start = self.out.len();
        regions.iter().try_for_each(|&region| self.region(region))?;
        if is_isolated && self.version >= since::REGION_SECTIONS {
            self.out.wrap_in_section(section::IR, start);
        }
        Ok(())
    }

    fn region(&mut self, region: Region) -> Result<()> {
        self.out.count(region.blocks(self.ir).count());
        if !region.is_empty(self.ir) {
            self.out.varint(self.numbers.value_counts[region].into());
        }
        region.blocks(self.ir).try_for_each(|block| self.block(block))
    }

    fn block(&mut self, block: Block) -> Result<()> {
        let arguments = block.arguments(self.ir);
        self.out.flagged(block.ops(self.ir).count() as u64, !arguments.is_empty());
        if !arguments.is_empty() {
            self.arguments(arguments);
        }
        block.ops(self.ir).try_for_each(|op| self.op(op))
    }

    fn arguments(&mut self, arguments: &[Value]) {
        self.out.count(arguments.len());
        let may_omit_loc = self.version >= since::OPTIONAL_ARGUMENT_LOCS;
        for argument in arguments {
            let (ty, loc) = (self.numbering.ty(argument.ty(self.ir)), argument.loc(self.ir));
            if may_omit_loc {
                self.out.flagged(ty, loc != Loc::UNKNOWN)
            } else {
                self.out.varint(ty)
            }
            if !may_omit_loc || loc != Loc::UNKNOWN {
                self.out.varint(self.numbering.attr(loc));
            }
        }
        if self.version >= since::USE_ORDERS {
            let parts_offset = self.out.len();
            self.out.byte(0);
            let parts = self.use_orders(arguments);
            self.out.add_bits(parts_offset, parts);
        }
    }

    /// A reader puts uses in this order by itself.
    #[inline]
    fn default_rank(&self, used: Use) -> Reverse<(u32, usize)> {
        Reverse((self.numbers.ranks[used.op], used.index))
    }

    /// Writes the order of each value whose uses are not in the default one, and returns the part's bit if any is not.
    #[inline]
    fn use_orders(&mut self, values: &[Value]) -> u8 {
        let is_shuffled = |value: &Value| {
            value.single_use(self.ir).is_none() && !value.uses(self.ir).is_sorted_by_key(|used| self.default_rank(used))
        };
        if self.version < since::USE_ORDERS || !values.iter().any(is_shuffled) {
            return 0;
        }
        let shuffled: Vec<_> = values.iter().copied().filter(is_shuffled).collect();
        if values.len() > 1 {
            self.out.count(shuffled.len());
        }
        for value in shuffled {
            if values.len() > 1 {
                self.out.count(value.position(self.ir));
            }
            self.use_order(value);
        }
        has::USE_ORDERS
    }

    /// Writes where each use, taken in the default order, stands in the list: for all, or for the few that move.
    fn use_order(&mut self, value: Value) {
        let ranks: Vec<_> = value.uses(self.ir).map(|used| self.default_rank(used)).collect();
        let mut positions: Vec<usize> = (0..ranks.len()).collect();
        positions.sort_by_key(|&position| ranks[position]);
        let mut moves: Vec<_> = positions.iter().copied().enumerate().filter(|(from, to)| from != to).collect();
        if moves.len() < positions.len() / 2 {
            moves.sort_by_key(|&(_, to)| to);
            self.out.flagged(moves.len() as u64 * 2, true);
            moves.into_iter().flat_map(<[usize; 2]>::from).for_each(|number| self.out.count(number));
        } else {
            self.out.flagged(positions.len() as u64, false);
            positions.into_iter().for_each(|position| self.out.count(position));
        }
    }
}
