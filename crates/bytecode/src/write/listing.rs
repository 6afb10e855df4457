//! The ops of a file as compact records, so that the IR itself is read only once.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable};
use smalti_ir::def::Traits;
use smalti_ir::{Attr, Block, Dict, Error, Ir, Loc, Op, OpName, Region, Result, SideTable, Type, Value};

use super::Numbering;

/// The region of a value that the file does not define, and the one around the outermost op.
const NO_REGION: u32 = u32::MAX;

/// All that ops have in common which differ only in their locations, operands, successors and regions.
pub(super) struct Form {
    /// The first op of this form.
    pub sample: Op,
    pub head: Head,
    result_types: Box<[Type]>,
    properties: Box<[Option<Attr>]>,
    uses: u32,
}

/// The parts of a form that have a fixed size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Head {
    name: OpName,
    attributes: Dict,
    pub operand_count: u32,
    /// Whether its ops have successors or regions.
    pub has_structure: bool,
}

impl Head {
    #[inline]
    fn of(ir: &Ir, op: Op) -> Self {
        Self {
            name: op.op_name(ir),
            attributes: op.discardable_attrs(ir),
            operand_count: op.operands(ir).len() as u32,
            has_structure: !op.regions(ir).is_empty() || !op.successors(ir).is_empty(),
        }
    }
}

impl Hash for Head {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let name = match self.name {
            OpName::Registered(def) => std::ptr::from_ref(def).addr(),
            OpName::Unregistered(name) => Attr::from(name).index(),
        };
        let attributes = Attr::from(self.attributes).index();
        hasher.write_usize(name ^ attributes.rotate_right(32) ^ (self.operand_count as usize).rotate_right(12));
    }
}

pub(super) struct OpRecord {
    pub op: Op,
    pub form: u32,
    pub loc: Loc,
}

#[derive(Clone, Default)]
pub(super) struct BlockRecord {
    /// Its place in its region.
    pub place: u32,
    pub ops: Range<usize>,
    pub first_operand: usize,
}

struct RegionRecord {
    region: Region,
    owner: Op,
    parent: u32,
    first_value: u32,
    value_count: u32,
}

#[derive(Clone, Copy)]
struct ValueRecord {
    region: u32,
    /// Its number among the values of its region.
    number: u32,
}

pub(super) struct Listing {
    pub forms: Vec<Form>,
    /// The outermost op, and then those of each block together.
    pub ops: Vec<OpRecord>,
    /// The index of each operand's value, in the order of `ops`.
    pub operands: Vec<u32>,
    pub blocks: SideTable<Block, BlockRecord>,
    /// Whether something in the op uses a value from outside, so that its values cannot count from 0.
    pub reaches_outside: SideTable<Op, bool>,
    /// The values that have several uses.
    pub shared_values: Vec<Value>,
    regions: Vec<RegionRecord>,
    region_places: SideTable<Region, u32>,
    values: Vec<ValueRecord>,
    /// By the index of the value, up to a limit.
    use_counts: Vec<u8>,
    form_places: HashTable<(u64, u32)>,
    hasher: DefaultHashBuilder,
}

impl Listing {
    /// Lists `root` and all in it, and counts what they refer to, in the order in which MLIR meets it.
    pub fn new(ir: &Ir, root: Op, numbering: &mut Numbering<'_>) -> Result<Self> {
        if !root.results(ir).is_empty() {
            return Err(root.error(ir, "the outermost op in bytecode cannot have results"));
        }
        if !root.operands(ir).is_empty() {
            return Err(uses_foreign_value(ir, root));
        }
        let mut listing = Self {
            forms: Vec::new(),
            ops: Vec::with_capacity(ir.op_count()),
            operands: Vec::with_capacity(2 * ir.op_count()),
            blocks: SideTable::default(),
            reaches_outside: SideTable::default(),
            shared_values: Vec::new(),
            regions: Vec::new(),
            region_places: SideTable::default(),
            values: vec![ValueRecord { region: NO_REGION, number: 0 }; ir.value_capacity()],
            use_counts: vec![0; ir.value_capacity()],
            form_places: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
        };
        let mut waiting = Vec::new();
        listing.list_op(ir, root, NO_REGION, numbering, &mut waiting)?;
        while let Some(record) = waiting.pop() {
            listing.list_region(ir, record, numbering, &mut waiting)?;
        }
        for place in 0..listing.regions.len() {
            let RegionRecord { owner, parent, .. } = listing.regions[place];
            if listing.reaches_outside[owner] {
                let outer = &listing.regions[parent as usize];
                listing.regions[place].first_value = outer.first_value + outer.value_count;
            }
        }
        listing.forms.iter().try_for_each(|form| numbering.count_form(ir, form.sample, form.uses - 1))?;
        Ok(listing)
    }

    fn list_region(
        &mut self,
        ir: &Ir,
        record: RegionRecord,
        numbering: &mut Numbering<'_>,
        waiting: &mut Vec<RegionRecord>,
    ) -> Result<()> {
        let region = record.region;
        let place = self.regions.len() as u32;
        let start = self.operands.len();
        self.region_places[region] = place;
        self.regions.push(record);
        let mut next = ValueRecord { region: place, number: 0 };
        let mut define = |values: &mut [ValueRecord], value: &Value| {
            values[value.index()] = next;
            next.number += 1;
        };
        for (block, block_place) in region.blocks(ir).zip(0..) {
            let first_op = self.ops.len();
            let first_operand = self.operands.len();
            for argument in block.arguments(ir) {
                define(&mut self.values, argument);
                numbering.count_loc(argument.loc(ir))?;
                numbering.count_type(argument.ty(ir))?;
            }
            for op in block.ops(ir) {
                for result in op.results(ir) {
                    define(&mut self.values, result);
                }
                self.list_op(ir, op, place, numbering, waiting).map_err(|error| op.blame(ir, error))?;
            }
            self.blocks[block] = BlockRecord { place: block_place, ops: first_op..self.ops.len(), first_operand };
        }
        self.regions[place as usize].value_count = next.number;
        for position in start..self.operands.len() {
            let index = self.operands[position] as usize;
            if self.values[index].region != place {
                self.reach_out(ir, place, index)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn list_op(
        &mut self,
        ir: &Ir,
        op: Op,
        region: u32,
        numbering: &mut Numbering<'_>,
        waiting: &mut Vec<RegionRecord>,
    ) -> Result<()> {
        // All is read before anything is written, so that the op is looked up once.
        let head = Head::of(ir, op);
        let operands = op.operands(ir);
        let results = op.results(ir);
        let properties = op.properties(ir);
        let loc = op.loc(ir);

        for &operand in operands {
            self.operands.push(operand.index() as u32);
            let count = &mut self.use_counts[operand.index()];
            *count = count.saturating_add(1);
            if *count == 2 {
                self.shared_values.push(operand);
            }
        }
        let hash = self.hash_of_form(ir, head, results, properties);
        let form = match self.use_form(ir, hash, head, results, properties) {
            Some(known) => known,
            None => self.add_form(ir, op, hash, numbering)?,
        };
        numbering.count_loc(loc)?;
        self.ops.push(OpRecord { op, form, loc });
        if head.has_structure {
            let home = op.parent_region(ir);
            if op.successors(ir).iter().any(|block| region == NO_REGION || block.parent_region(ir) != home) {
                return Err(op.error(ir, "branches to a block outside its region"));
            }
            let nested =
                |&inner| RegionRecord { region: inner, owner: op, parent: region, first_value: 0, value_count: 0 };
            waiting.extend(op.regions(ir).iter().map(nested));
        }
        Ok(())
    }

    #[inline(always)]
    fn hash_of_form(&self, ir: &Ir, head: Head, results: &[Value], properties: &[Option<Attr>]) -> u64 {
        let ids = ir.types_of(results).map(Type::index).chain(properties.iter().flatten().map(|attr| attr.index()));
        let folded = ids.fold(0, |folded: usize, id| folded.rotate_left(21) ^ id);
        self.hasher.hash_one((head, folded))
    }

    /// Counts a use of the form with these parts, if it is known.
    #[inline(always)]
    fn use_form(
        &mut self,
        ir: &Ir,
        hash: u64,
        head: Head,
        results: &[Value],
        properties: &[Option<Attr>],
    ) -> Option<u32> {
        for &(_, place) in self.form_places.iter_hash(hash) {
            let form = &mut self.forms[place as usize];
            if form.head == head
                && ir.types_of(results).eq(form.result_types.iter().copied())
                && properties.iter().eq(&form.properties)
            {
                form.uses += 1;
                return Some(place);
            }
        }
        None
    }

    #[cold]
    fn add_form(&mut self, ir: &Ir, op: Op, hash: u64, numbering: &mut Numbering<'_>) -> Result<u32> {
        numbering.count_form(ir, op, 1)?;
        let place = self.forms.len() as u32;
        self.forms.push(Form {
            sample: op,
            head: Head::of(ir, op),
            result_types: op.result_types(ir).collect(),
            properties: op.properties(ir).into(),
            uses: 1,
        });
        self.form_places.insert_unique(hash, (hash, place), |&(hash, _)| hash);
        Ok(place)
    }

    /// Notes that the region at `place` uses the value of this index, which it does not define.
    fn reach_out(&mut self, ir: &Ir, place: u32, index: usize) -> Result<()> {
        let home = self.values[index].region;
        let mut inner = place;
        while inner != home {
            let RegionRecord { owner, parent, .. } = self.regions[inner as usize];
            if parent == NO_REGION {
                let is_user = |op: &Op| op.operands(ir).iter().any(|operand| operand.index() == index);
                let user = self.regions[place as usize].region.ops(ir).find(is_user);
                return Err(uses_foreign_value(ir, user.unwrap_or(owner)));
            }
            if owner.has(ir, Traits::ISOLATED) {
                return Err(owner.error(ir, "uses a value from outside, but must be isolated"));
            }
            (self.reaches_outside[owner], inner) = (true, parent);
        }
        Ok(())
    }

    /// The number of the value of this index.
    #[inline]
    pub fn value(&self, index: u32) -> u64 {
        let ValueRecord { region, number } = self.values[index as usize];
        (self.regions[region as usize].first_value + number).into()
    }

    /// How many values `region` defines, nested regions aside.
    pub fn value_count(&self, region: Region) -> u64 {
        self.regions[self.region_places[region] as usize].value_count.into()
    }
}

fn uses_foreign_value(ir: &Ir, op: Op) -> Error {
    op.error(ir, "uses a value from a region that is not around it in the file")
}
