//! Reading ops, blocks and regions.

use std::ops::Range;

use smallvec::SmallVec;
use smalti_ir::builtin::ModuleOp;
use smalti_ir::{Attr, Block, Ir, Loc, Op, OpState, Place, Region, Result, Type, Value, bail, ensure, error, limits};

use super::Decoder;
use super::cursor::lookup;
use super::tables::{FileOp, Tables};
use super::use_order::UseOrders;
use crate::format::{has, section, since};
use crate::properties::segment_slots;

/// The most regions that one op may have.
const MOST_REGIONS: u64 = 1 << 14;

#[derive(Clone, Copy)]
enum Slot {
    Empty,
    /// Used before its definition; this stands in for it.
    Forward(Value),
    Defined(Value),
}

/// The region that is being read.
struct Scope<'b> {
    blocks: &'b [Block],
    /// The slots of the values that it has yet to define.
    undefined: Range<usize>,
    /// The slot of value number 0.
    base: usize,
    depth: usize,
}

struct Reader<'i> {
    ir: &'i mut Ir,
    /// The values of all open regions.
    slots: Vec<Slot>,
    /// Its arguments stand in for values that are not defined yet.
    stand_ins: Block,
    use_orders: UseOrders,
    /// By its number: the kind of op that a set of properties was last read for, and what it gave.
    known_properties: Vec<(u64, SmallVec<[Option<Attr>; 4]>)>,
    /// How many more regions, blocks and values the file has bytes for.
    budget: u64,
}

/// Reads the IR section, and leaves nothing behind if that fails.
pub(super) fn read_module(ir: &mut Ir, tables: &Tables<'_>, range: Range<usize>) -> Result<Op> {
    let mut state = OpState::of::<ModuleOp>(Loc::UNKNOWN);
    state.fill_regions(ir);
    let body = ir.add_block(state.regions[0], &[], Loc::UNKNOWN);
    let (wrapper, stand_ins) = (ir.create_op(state)?, ir.create_block());

    let (known_properties, budget) = (Vec::new(), range.len() as u64);
    let mut reader =
        Reader { ir, slots: Vec::new(), stand_ins, use_orders: UseOrders::default(), known_properties, budget };
    let outcome = tables.decode(range, |decoder| {
        reader.block(decoder, body, &mut Scope { blocks: &[], undefined: 0..0, base: 0, depth: 0 })?;
        reader.use_orders.apply(reader.ir, wrapper)
    });
    if let Err(error) = outcome {
        return ir.erase_all(&[wrapper], &[stand_ins]).and(Err(error));
    }
    ir.erase_block(stand_ins)?;
    match body.first_op(ir).filter(|&first| first.next(ir).is_none() && first.is::<ModuleOp>(ir)) {
        Some(module) => {
            ir.detach(module);
            ir.erase(wrapper).map(|()| module)
        }
        None => Ok(wrapper),
    }
}

impl Reader<'_> {
    /// Accounts for `count` things that take a byte each, so that memory stays in proportion to the file.
    fn spend(&mut self, count: u64) -> Result<usize> {
        self.budget =
            self.budget.checked_sub(count).ok_or_else(|| error!("the file is too short for {count} more items"))?;
        Ok(count as usize)
    }

    fn region(&mut self, decoder: &mut Decoder<'_, '_>, region: Region, base: usize, depth: usize) -> Result<()> {
        let block_count = self.spend(decoder.varint()?)?;
        if block_count == 0 {
            return Ok(());
        }
        let (first, value_count) = (self.slots.len(), self.spend(decoder.varint()?)?);
        self.slots.resize(first + value_count, Slot::Empty);
        let blocks: SmallVec<[Block; 2]> =
            (0..block_count).map(|_| self.ir.add_block(region, &[], Loc::UNKNOWN)).collect();
        let mut scope = Scope { blocks: &blocks, undefined: first..self.slots.len(), base, depth };
        blocks.iter().try_for_each(|&block| self.block(decoder, block, &mut scope))?;
        ensure!(scope.undefined.is_empty(), "the region lacks {} of its values", scope.undefined.len());
        self.slots.truncate(first);
        Ok(())
    }

    fn block(&mut self, decoder: &mut Decoder<'_, '_>, block: Block, scope: &mut Scope<'_>) -> Result<()> {
        let (op_count, has_arguments) = decoder.flagged()?;
        if has_arguments {
            self.arguments(decoder, block, scope)?;
        }
        (0..op_count).try_for_each(|_| self.op(decoder, block, scope))
    }

    fn arguments(&mut self, decoder: &mut Decoder<'_, '_>, block: Block, scope: &mut Scope<'_>) -> Result<()> {
        let tables = decoder.tables;
        for _ in 0..decoder.count()? {
            let (ty, has_loc) = if tables.version >= since::OPTIONAL_ARGUMENT_LOCS {
                decoder.flagged()?
            } else {
                (decoder.varint()?, true)
            };
            let loc = if has_loc { decoder.loc()? } else { Loc::UNKNOWN };
            let argument = self.ir.add_argument(block, tables.ty(ty)?, loc);
            self.define(argument, scope)?;
        }
        if tables.version >= since::USE_ORDERS && decoder.byte()? != 0 {
            self.use_orders.read(decoder, block.arguments(self.ir))?;
        }
        Ok(())
    }

    fn op(&mut self, decoder: &mut Decoder<'_, '_>, block: Block, scope: &mut Scope<'_>) -> Result<()> {
        let kind_number = decoder.varint()?;
        let kind = lookup(&decoder.tables.ops, kind_number, "op name")?;
        let parts = decoder.byte()?;
        let mut state = OpState::new(kind.name, decoder.loc()?);
        if parts & has::ATTRIBUTES != 0 {
            read_attributes(decoder, &mut state)?;
        }
        if parts & has::PROPERTIES != 0 {
            let number = decoder.varint()?;
            let is_plain = kind.was_registered && parts & has::ATTRIBUTES == 0;
            match self.known_properties.get(number as usize).filter(|known| is_plain && known.0 == kind_number) {
                Some((_, known)) => state.properties.copy_from_slice(known),
                None => {
                    read_properties(decoder.tables, number, kind, &mut state)?;
                    if is_plain {
                        self.known_properties.resize(decoder.tables.properties.len(), (u64::MAX, SmallVec::new()));
                        self.known_properties[number as usize] = (kind_number, SmallVec::from_slice(&state.properties));
                    }
                }
            }
        }
        for _ in 0..count_if(decoder, parts & has::RESULTS)? {
            state.result_types.push(decoder.ty()?);
        }
        for _ in 0..count_if(decoder, parts & has::OPERANDS)? {
            state.operands.push(self.operand(decoder.varint()?, scope)?);
        }
        for _ in 0..count_if(decoder, parts & has::SUCCESSORS)? {
            state.successors.push(*lookup(scope.blocks, decoder.varint()?, "block")?);
        }
        let op = self.ir.create_op_from(&mut state)?;
        self.ir.insert(op, Place::End(block))?;
        for index in 0..op.results(self.ir).len() {
            self.define(op.results(self.ir)[index], scope)?;
        }
        if parts & has::USE_ORDERS != 0 {
            self.use_orders.read(decoder, op.results(self.ir))?;
        }
        if parts & has::REGIONS != 0 {
            limits::with_stack(|| self.regions(decoder, op, scope))?;
        }
        Ok(())
    }

    fn regions(&mut self, decoder: &mut Decoder<'_, '_>, op: Op, outer: &Scope<'_>) -> Result<()> {
        let (count, is_isolated) = decoder.flagged()?;
        ensure!(count <= MOST_REGIONS, "an op has {count} regions, which is above the limit of {MOST_REGIONS}");
        ensure!(outer.depth < limits::MAX_NESTING, "regions nest deeper than the limit of {}", limits::MAX_NESTING);
        let base = if is_isolated { self.slots.len() } else { outer.base };
        let mut read_each = |decoder: &mut Decoder<'_, '_>| {
            (0..count).try_for_each(|_| {
                let region = self.ir.add_region(op);
                self.region(decoder, region, base, outer.depth + 1)
            })
        };
        let tables = decoder.tables;
        if is_isolated && tables.version >= since::REGION_SECTIONS {
            return tables.decode(decoder.section_of(section::IR)?, read_each);
        }
        read_each(decoder)
    }

    #[inline]
    fn operand(&mut self, number: u64, scope: &Scope<'_>) -> Result<Value> {
        match *lookup(&self.slots[scope.base..], number, "value")? {
            Slot::Defined(value) | Slot::Forward(value) => Ok(value),
            Slot::Empty => {
                let stand_in = self.ir.add_argument(self.stand_ins, Type::NONE, Loc::UNKNOWN);
                self.slots[scope.base + number as usize] = Slot::Forward(stand_in);
                Ok(stand_in)
            }
        }
    }

    #[inline]
    fn define(&mut self, value: Value, scope: &mut Scope<'_>) -> Result<()> {
        let Some(slot) = scope.undefined.next() else { bail!("the region has more values than it announced") };
        if let Slot::Forward(stand_in) = std::mem::replace(&mut self.slots[slot], Slot::Defined(value)) {
            self.ir.replace_all_uses(stand_in, value);
            self.use_orders.scrambled.push(value);
        }
        Ok(())
    }
}

#[inline]
fn count_if(decoder: &mut Decoder<'_, '_>, part: u8) -> Result<usize> {
    if part == 0 { Ok(0) } else { decoder.count() }
}

fn read_attributes(decoder: &mut Decoder<'_, '_>, state: &mut OpState) -> Result<()> {
    let cx = decoder.cx();
    let mut attributes = decoder.attr_as("a dictionary", Attr::as_dict)?;
    for (slot, old_name, _) in segment_slots(state.name.def()) {
        state.properties[slot] = attributes.get(cx, old_name);
        attributes = attributes.with(cx, old_name, None);
    }
    state.attributes.extend_from_slice(attributes.entries(cx));
    Ok(())
}

fn read_properties(tables: &Tables<'_>, number: u64, kind: &FileOp, state: &mut OpState) -> Result<()> {
    let cx = tables.cx;
    let range = lookup(&tables.properties, number, "set of properties")?.clone();
    let outcome = tables.decode(range, |decoder| match (kind.was_registered, kind.name.def().is_registered()) {
        (true, true) => kind.layout.read(decoder, &mut state.properties),
        (true, false) => bail!("only its dialect can read them, and that is not registered"),
        (false, true) => {
            let entries = decoder.attr_as("a dictionary", Attr::as_dict)?.entries(cx);
            state.attributes.extend_from_slice(entries);
            Ok(())
        }
        (false, false) => decoder.attr().map(|attr| state.properties.push(Some(attr))),
    });
    outcome.map_err(|error| error.about(format_args!("the properties of '{}'", kind.name.as_str(cx))))
}
