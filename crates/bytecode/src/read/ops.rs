//! Reading ops, blocks and regions.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use smallvec::SmallVec;
use smalti_ir::builtin::ModuleOp;
use smalti_ir::{
    Attr, Block, Dict, Ir, Loc, Op, OpParts, OpState, Region, Result, Type, Value, bail, ensure, error, limits,
};

use super::Decoder;
use super::cursor::{lookup, lookup_mut, missing};
use super::tables::{FileOp, Tables};
use super::use_order::UseOrders;
use crate::format::{has, section, since};
use crate::properties::segment_slots;

/// The most regions that one op may have.
const MOST_REGIONS: u64 = 1 << 14;

/// A little less than a file takes for an op with a result, an operand or two, and a location.
const USUAL_BYTES_OF_OP: usize = 11;

#[derive(Clone, Copy)]
enum Slot {
    Empty,
    /// Used before its definition; this stands in for it.
    Forward(Value),
    Defined(Value),
}

impl Slot {
    /// The value in this slot. If there is none yet, a new argument of `stand_ins` takes its place.
    #[inline]
    fn value_or_stand_in(&mut self, ir: &mut Ir, stand_ins: Block) -> Value {
        match *self {
            Self::Defined(value) | Self::Forward(value) => value,
            Self::Empty => {
                let stand_in = ir.add_argument(stand_ins, Type::NONE, Loc::UNKNOWN);
                *self = Self::Forward(stand_in);
                stand_in
            }
        }
    }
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

/// Where the tables of the file have all that decides the attributes of an op.
#[derive(Clone, Copy, PartialEq, Eq)]
struct AttributeNumbers {
    kind: u32,
    dictionary: u32,
    properties: u32,
}

impl Hash for AttributeNumbers {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher
            .write_u128(u128::from(self.kind) << 64 | u128::from(self.dictionary) << 32 | u128::from(self.properties));
    }
}

/// The number of a part that an op does not have.
const ABSENT: u32 = u32::MAX;

struct Attributes {
    properties: Box<[Option<Attr>]>,
    discardable: Dict,
}

struct Reader<'i> {
    ir: &'i mut Ir,
    /// The values of all open regions.
    slots: Vec<Slot>,
    /// Its arguments stand in for values that are not defined yet.
    stand_ins: Block,
    use_orders: UseOrders,
    /// Many ops share their attributes, which are sorted into properties and others only once.
    known_attributes: HashMap<AttributeNumbers, Attributes>,
    /// Those of the op that is being read.
    result_types: Vec<Type>,
    operands: Vec<Value>,
    /// How many more regions, blocks and values the file has bytes for.
    budget: u64,
}

/// Reads the IR section, and leaves nothing behind if that fails.
pub(super) fn read_module(ir: &mut Ir, tables: &Tables<'_>, range: Range<usize>) -> Result<Op> {
    let mut state = OpState::of::<ModuleOp>(Loc::UNKNOWN);
    state.fill_regions(ir);
    let body = ir.add_block(state.regions[0], &[], Loc::UNKNOWN);
    let wrapper = ir.create_op(state)?;
    let stand_ins = ir.create_block();

    // Tables that grow step by step would be copied at each.
    ir.reserve(range.len() / USUAL_BYTES_OF_OP);
    let mut reader = Reader {
        ir,
        slots: Vec::new(),
        stand_ins,
        use_orders: UseOrders::default(),
        known_attributes: HashMap::new(),
        result_types: Vec::new(),
        operands: Vec::new(),
        budget: range.len() as u64,
    };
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
        let first = self.slots.len();
        let value_count = self.spend(decoder.varint()?)?;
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
        let tables = decoder.tables;
        let kind_number = decoder.varint()?;
        let kind = lookup(&tables.ops, kind_number, "op name")?;
        let parts = decoder.byte()?;
        let loc = decoder.loc()?;
        let numbers = AttributeNumbers {
            kind: kind_number as u32,
            dictionary: number_if(decoder, parts & has::ATTRIBUTES, "attribute")?,
            properties: number_if(decoder, parts & has::PROPERTIES, "set of properties")?,
        };
        let known = match self.known_attributes.entry(numbers) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Attributes::read(tables, kind, numbers)?),
        };
        self.result_types.clear();
        for _ in 0..count_if(decoder, parts & has::RESULTS)? {
            self.result_types.push(decoder.ty()?);
        }
        self.operands.clear();
        for _ in 0..count_if(decoder, parts & has::OPERANDS)? {
            let slot = lookup_mut(&mut self.slots[scope.base..], decoder.varint()?, "value")?;
            self.operands.push(slot.value_or_stand_in(self.ir, self.stand_ins));
        }
        let new = OpParts {
            name: kind.name,
            loc,
            operands: &self.operands,
            result_types: &self.result_types,
            properties: &known.properties,
            attributes: known.discardable,
        };
        let op = self.ir.insert_new(&new, block, None);
        if parts & has::SUCCESSORS != 0 {
            let successors: Vec<Block> =
                decoder.list(|decoder| lookup(scope.blocks, decoder.varint()?, "block").copied())?;
            self.ir.set_successors(op, &successors);
        }
        for index in 0..self.result_types.len() {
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

    #[inline(always)]
    fn define(&mut self, value: Value, scope: &mut Scope<'_>) -> Result<()> {
        let Some(slot) = scope.undefined.next() else { bail!("the region has more values than it announced") };
        if let Slot::Forward(stand_in) = std::mem::replace(&mut self.slots[slot], Slot::Defined(value)) {
            self.ir.replace_all_uses(stand_in, value);
            self.use_orders.scrambled.push(value);
        }
        Ok(())
    }
}

#[inline(always)]
fn count_if(decoder: &mut Decoder<'_, '_>, part: u8) -> Result<usize> {
    if part == 0 { Ok(0) } else { decoder.count() }
}

/// Reads the number of a `noun`, if the op has that part.
#[inline(always)]
fn number_if(decoder: &mut Decoder<'_, '_>, part: u8, noun: &str) -> Result<u32> {
    if part == 0 {
        return Ok(ABSENT);
    }
    let number = decoder.varint()?;
    if number < ABSENT.into() { Ok(number as u32) } else { Err(missing(noun, number)) }
}

impl Attributes {
    #[cold]
    fn read(tables: &Tables<'_>, kind: &FileOp, numbers: AttributeNumbers) -> Result<Self> {
        let mut state = OpState::new(kind.name, Loc::UNKNOWN);
        if numbers.dictionary != ABSENT {
            read_dictionary(tables, numbers.dictionary.into(), &mut state)?;
        }
        if numbers.properties != ABSENT {
            read_properties(tables, numbers.properties.into(), kind, &mut state)?;
        }
        state.sort_attributes(tables.cx);
        Ok(Self { properties: state.properties[..].into(), discardable: tables.cx.dict(&state.attributes) })
    }
}

fn read_dictionary(tables: &Tables<'_>, number: u64, state: &mut OpState) -> Result<()> {
    let cx = tables.cx;
    let attr = tables.attr(number)?;
    let mut attributes = attr.as_dict(cx).ok_or_else(|| error!("expected a dictionary, found {}", attr.brief(cx)))?;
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
