//! Writing ops, blocks and regions, with their properties.

use hashbrown::HashMap;
use smalti_ir::{Block, Ir, Loc, Op, Region, Result, Value, limits};

use super::listing::{Form, Listing, OpRecord};
use super::use_order::UseOrders;
use super::{Numbering, Output};
use crate::format::{has, section, since};
use crate::properties::Layout;

/// What is written alike for all ops of a form.
#[derive(Clone)]
struct Template {
    name: u64,
    parts: u8,
    /// From the location to the first operand.
    middle: Box<[u8]>,
}

struct Writer<'w> {
    ir: &'w Ir,
    numbering: &'w Numbering<'w>,
    listing: &'w Listing,
    use_orders: UseOrders,
    version: u64,
    out: Output,
    /// By form. Each is made when it is first needed, which numbers the properties in the order of the file.
    templates: Vec<Option<Template>>,
    /// Each distinct set of properties, after its length.
    properties: Output,
    property_numbers: HashMap<Vec<u8>, u64>,
}

/// The IR section and the properties section.
pub(super) fn write(ir: &Ir, listing: &Listing, numbering: &Numbering<'_>, version: u64) -> Result<(Output, Output)> {
    let mut writer = Writer {
        ir,
        numbering,
        listing,
        use_orders: if version >= since::USE_ORDERS { UseOrders::new(ir, listing) } else { UseOrders::default() },
        version,
        out: Output::with_capacity(10 * listing.ops.len() + 3 * listing.operands.len()),
        templates: vec![None; listing.forms.len()],
        properties: Output::default(),
        property_numbers: HashMap::new(),
    };
    // The file is one block that has one op and no arguments.
    writer.out.flagged(1, false);
    writer.ops(&listing.ops[..1], &[])?;
    let mut section = Output::default();
    section.count(writer.property_numbers.len());
    section.append(writer.properties);
    Ok((writer.out, section))
}

impl Writer<'_> {
    fn ops(&mut self, records: &[OpRecord], mut operands: &[u32]) -> Result<()> {
        let ir = self.ir;
        let listing = self.listing;
        for &OpRecord { op, form: place, loc } in records {
            let form = &listing.forms[place as usize];
            let template = match &self.templates[place as usize] {
                Some(template) => template,
                None => {
                    let template = self.template(form).map_err(|error| op.blame(ir, error))?;
                    self.templates[place as usize].insert(template)
                }
            };
            self.out.varint(template.name);
            let parts_offset = self.out.len();
            self.out.byte(template.parts);
            self.out.varint(self.numbering.attr(loc));
            self.out.bytes(&template.middle);
            let own;
            (own, operands) = operands.split_at(form.head.operand_count as usize);
            for &index in own {
                self.out.varint(listing.value(index));
            }
            if form.head.has_structure || self.use_orders.concern(op) {
                let parts = limits::with_stack(|| self.rare_parts(op))?;
                self.out.add_bits(parts_offset, parts);
            }
        }
        Ok(())
    }

    #[cold]
    fn template(&mut self, form: &Form) -> Result<Template> {
        let op = form.sample;
        let numbering = self.numbering;
        let (name, layout) = numbering.op_name(op.op_name(self.ir));
        let attributes = numbering.dictionary(self.ir, op);
        let mut middle = Output::default();
        let mut parts = 0;
        if !attributes.is_empty() {
            parts |= has::ATTRIBUTES;
            middle.varint(numbering.attr(attributes));
        }
        if let Some(properties) = self.properties(op, layout)? {
            parts |= has::PROPERTIES;
            middle.varint(properties);
        }
        parts |= list(&mut middle, has::RESULTS, op.result_types(self.ir).map(|ty| numbering.ty(ty)));
        if form.head.operand_count > 0 {
            parts |= has::OPERANDS;
            middle.varint(form.head.operand_count.into());
        }
        Ok(Template { name, parts, middle: middle.into_bytes().into() })
    }

    /// The number of the op's set of properties, if it has one.
    fn properties(&mut self, op: Op, layout: &Layout) -> Result<Option<u64>> {
        let values = op.properties(self.ir);
        let numbering = self.numbering;
        let mut bytes = Output::default();
        match (op.def(self.ir).is_registered(), values) {
            _ if self.version < since::PROPERTIES => return Ok(None),
            (true, [_, ..]) => layout.write(self.ir, values, |attr| numbering.attr(attr), &mut bytes)?,
            (false, &[Some(attr)]) => bytes.varint(numbering.attr(attr)),
            _ => return Ok(None),
        }
        let next = self.property_numbers.len() as u64;
        let number = self.property_numbers.entry(bytes.into_bytes()).or_insert_with_key(|bytes| {
            self.properties.blob(bytes);
            next
        });
        Ok(Some(*number))
    }

    /// Writes the successors, orders of uses and regions, and returns the bits of those that the op has.
    fn rare_parts(&mut self, op: Op) -> Result<u8> {
        let ir = self.ir;
        let listing = self.listing;
        let successors = op.successors(ir).iter().map(|&block| listing.blocks[block].place.into());
        let parts = list(&mut self.out, has::SUCCESSORS, successors);
        let parts = parts | self.use_orders.write(ir, op.results(ir), &mut self.out);
        let regions = op.regions(ir);
        let is_isolated = !listing.reaches_outside[op];
        if regions.is_empty() {
            return Ok(parts);
        }
        self.out.flagged(regions.len() as u64, is_isolated);
        let start = self.out.len();
        regions.iter().try_for_each(|&region| self.region(region))?;
        if is_isolated && self.version >= since::REGION_SECTIONS {
            self.out.wrap_in_section(section::IR, start);
        }
        Ok(parts | has::REGIONS)
    }

    fn region(&mut self, region: Region) -> Result<()> {
        self.out.count(region.blocks(self.ir).count());
        if !region.is_empty(self.ir) {
            self.out.varint(self.listing.value_count(region));
        }
        region.blocks(self.ir).try_for_each(|block| self.block(block))
    }

    fn block(&mut self, block: Block) -> Result<()> {
        let listing = self.listing;
        let arguments = block.arguments(self.ir);
        let record = &listing.blocks[block];
        self.out.flagged(record.ops.len() as u64, !arguments.is_empty());
        if !arguments.is_empty() {
            self.arguments(arguments);
        }
        self.ops(&listing.ops[record.ops.clone()], &listing.operands[record.first_operand..])
    }

    fn arguments(&mut self, arguments: &[Value]) {
        self.out.count(arguments.len());
        let may_omit_loc = self.version >= since::OPTIONAL_ARGUMENT_LOCS;
        for argument in arguments {
            let ty = self.numbering.ty(argument.ty(self.ir));
            let loc = argument.loc(self.ir);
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
            let parts = self.use_orders.write(self.ir, arguments, &mut self.out);
            self.out.add_bits(parts_offset, parts);
        }
    }
}

/// Writes a list unless it is empty, and returns `part` if it did.
fn list(out: &mut Output, part: u8, numbers: impl ExactSizeIterator<Item = u64>) -> u8 {
    if numbers.len() == 0 {
        return 0;
    }
    out.count(numbers.len());
    for number in numbers {
        out.varint(number);
    }
    part
}
