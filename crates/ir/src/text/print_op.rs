//! Writing ops, regions and blocks.

use std::io;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::custom_form;
use super::printer::Printer;
use crate::def::{Syntax, Traits};
use crate::{Block, Dict, Ir, Loc, Op, Region, Value, limits};

/// Where text goes as it grows.
pub(super) struct Sink<'a> {
    pub writer: &'a mut dyn io::Write,
    /// The first failure, after which nothing more is written.
    pub outcome: io::Result<()>,
}

/// What of a region to write.
#[derive(Clone, Copy, Debug)]
pub struct RegionStyle {
    /// Whether the first block gets a label with its arguments, if it has any.
    pub arguments: bool,
    /// Whether the terminator is written. One that has attributes or holds ops always is, as are those of several blocks.
    pub terminators: bool,
    /// Whether a first block without ops gets a label, which tells it from no block.
    pub empty_block: bool,
}

impl RegionStyle {
    /// The first block lists its arguments.
    pub const WITH_ARGUMENTS: Self = Self { arguments: true, terminators: true, empty_block: false };
    /// The op has named the arguments of the first block already.
    pub const BODY: Self = Self { arguments: false, ..Self::WITH_ARGUMENTS };
    const GENERIC: Self = Self { empty_block: true, ..Self::WITH_ARGUMENTS };
}

/// The terminator of a region of one block, if it has nothing that a parser could not make up again.
fn plain_terminator(ir: &Ir, region: Region) -> Option<Op> {
    let last = region.single_block(ir)?.last_op(ir)?;
    let mut slots = last.def(ir).attrs.iter().zip(last.properties(ir));
    let is_plain = last.has(ir, Traits::TERMINATOR)
        && last.discardable_attrs(ir).is_empty()
        && slots.all(|(slot, &value)| slot.is_implied(ir, value))
        && last.children(ir).next().is_none();
    is_plain.then_some(last)
}

impl Printer<'_> {
    /// Writes `%name`.
    #[inline]
    pub fn value(&mut self, value: Value) {
        let start = self.out.len();
        self.out.extend_from_slice(self.names.of_use(value));
        if let Some(written) = &mut self.templates.written_values {
            written.push((value, start..self.out.len()));
        }
    }

    /// Writes `%a, %b`.
    #[inline]
    pub fn values(&mut self, values: &[Value]) {
        self.list(values, |printer, &value| printer.value(value));
    }

    /// Writes `^name`.
    pub fn successor(&mut self, block: Block) {
        match self.names.of_block(block) {
            Some(number) => write!(self, "^bb{number}"),
            None => self.write("^INVALID_BLOCK"),
        }
    }

    /// Writes `%name: type loc(...)` for an argument of a region.
    pub fn argument(&mut self, argument: Value) {
        self.argument_with_attrs(argument, Dict::EMPTY);
    }

    /// Writes `%name loc(...)` for an argument of a region.
    pub fn untyped_argument(&mut self, argument: Value) {
        self.value(argument);
        self.argument_loc(argument);
    }

    /// Writes `%name: type {attributes} loc(...)` for an argument of a region.
    pub fn argument_with_attrs(&mut self, argument: Value, attrs: Dict) {
        self.value(argument);
        self.write(": ");
        self.ty(argument.ty(self.ir));
        // MLIR does not look for aliases in these attributes.
        if !self.aliases.is_collecting() {
            self.optional_dict(attrs);
        }
        self.argument_loc(argument);
    }

    /// Writes ` {name = value}` unless `dict` is empty.
    pub fn optional_dict(&mut self, dict: Dict) {
        if !dict.is_empty() {
            self.write(" ");
            self.dict_entries(dict.entries(self.cx));
        }
    }

    /// An argument's location is written out, though its parts may be aliases.
    fn argument_loc(&mut self, argument: Value) {
        let loc = argument.loc(self.ir);
        match (self.options.locations, self.aliases.is_collecting()) {
            (true, true) => self.attr(loc),
            (true, false) if self.options.pretty_locations => self.trailing_loc(loc),
            (true, false) => {
                self.write(" loc(");
                self.builtin_loc(loc);
                self.write(")");
            }
            (false, _) => {}
        }
    }

    /// Writes ` loc(...)` if locations are being written.
    pub fn optional_loc(&mut self, loc: Loc) {
        match (self.options.locations, self.aliases.is_collecting()) {
            (true, true) => self.attr(loc),
            (true, false) => self.trailing_loc(loc),
            (false, _) => {}
        }
    }

    #[inline]
    fn trailing_loc(&mut self, loc: Loc) {
        if self.options.pretty_locations {
            self.write(" ");
            return self.builtin_loc(loc);
        }
        self.write(" loc(");
        self.loc_body(loc);
        self.write(")");
    }

    /// Writes ` {name = value}` with the attributes of `op`, inherent or discardable, that `elided` does not name.
    pub fn attr_dict(&mut self, op: Op, elided: &[&str]) {
        self.dict_without(op, " {", elided);
    }

    /// Like [`attr_dict`](Self::attr_dict), after the word `attributes`.
    pub fn attr_dict_with_keyword(&mut self, op: Op, elided: &[&str]) {
        self.dict_without(op, " attributes {", elided);
    }

    fn dict_without(&mut self, op: Op, opening: &str, elided: &[&str]) {
        let slots = op.def(self.ir).attrs;
        self.op_dict(op, (opening, "}"), |slot| !elided.contains(&slots[slot].name), |name| !elided.contains(&name));
    }

    /// Writes the chosen inherent and discardable attributes of `op` as one sorted dictionary, if there are any.
    #[inline]
    pub(super) fn op_dict(
        &mut self,
        op: Op,
        brackets: (&str, &str),
        inherent: impl Fn(usize) -> bool,
        discardable: impl Fn(&str) -> bool,
    ) {
        let ir = self.ir;
        let def = op.def(ir);
        let properties = op.properties(ir);
        if op.discardable_attrs(ir).is_empty()
            && !(0..def.attrs.len()).any(|slot| properties[slot].is_some() && inherent(slot))
        {
            return;
        }
        let mut entries = SmallVec::<[(&[u8], crate::Attr); 8]>::new();
        for slot in def.attrs_by_name.iter().map(|&slot| usize::from(slot)) {
            if let Some(value) = properties[slot].filter(|_| inherent(slot)) {
                entries.push((def.attrs[slot].name.as_bytes(), value));
            }
        }
        let has_inherent = !entries.is_empty();
        let others = op.discardable_attrs(ir).entries(ir).iter().filter(|entry| discardable(entry.name.as_str(ir)));
        entries.extend(others.map(|entry| (entry.name.bytes(ir), entry.value)));
        if entries.is_empty() {
            return;
        }
        if has_inherent {
            entries.sort_by_key(|entry| entry.0);
        }
        self.write(brackets.0);
        self.list(entries, |printer, (name, value)| printer.dict_entry(name, value));
        self.write(brackets.1);
    }

    /// Writes an op with its results and its location.
    #[inline]
    pub(super) fn op(&mut self, op: Op) {
        let ir = self.ir;
        if !op.results(ir).is_empty() {
            self.names.write_definitions(op.results(ir), &mut self.out);
            self.write(" = ");
        }
        self.op_from_template(op);
        if self.options.locations {
            self.trailing_loc(op.loc(ir));
        }
        self.refuse_long_loc(op);
    }

    /// The dry run of [`op`](Self::op), which meets what it would write.
    #[inline]
    pub(super) fn collect_aliases(&mut self, op: Op) {
        if self.options.locations {
            self.aliases.visit_trailing_loc(self.cx, op.loc(self.ir));
        }
        if !self.aliases.is_plain_op(self.ir, op) {
            self.collect_once(op);
        }
    }

    /// Writes an op without the names of its results and without its location.
    #[inline]
    pub fn op_without_results(&mut self, op: Op) {
        let ir = self.ir;
        let is_custom = !self.options.generic && custom_form::reads_back(ir, op);
        match op.def(ir).syntax {
            Syntax::Format(format) if is_custom => {
                self.custom_op_name(op.name(ir));
                self.formatted_op(op, format);
            }
            Syntax::Hooks { print, .. } if is_custom => {
                self.custom_op_name(op.name(ir));
                print(self, op);
            }
            _ => {
                self.string(op.op_name(ir).bytes(ir));
                self.generic_op_body(op);
            }
        }
    }

    #[inline]
    fn custom_op_name(&mut self, name: &str) {
        let short = name.strip_prefix(self.default_dialect).and_then(|rest| rest.strip_prefix('.'));
        self.write(short.filter(|short| !short.contains('.')).unwrap_or(name));
    }

    /// Writes what follows the name in the generic form.
    pub fn generic_op_body(&mut self, op: Op) {
        let ir = self.ir;
        if self.aliases.is_collecting() {
            return self.collect_generic(op);
        }
        self.write("(");
        self.values(op.operands(ir));
        self.write(")");
        if !op.successors(ir).is_empty() {
            self.write("[");
            self.list(op.successors(ir), |printer, &block| printer.successor(block));
            self.write("]");
        }
        match op.properties(ir) {
            &[Some(whole)] if !op.def(ir).is_registered() => {
                self.write(" <");
                self.attr(whole);
                self.write(">");
            }
            _ => self.op_dict(op, (" <{", "}>"), |_| true, |_| false),
        }
        if !op.regions(ir).is_empty() {
            self.write(" (");
            self.list(op.regions(ir), |printer, &region| printer.generic_region(region));
            self.write(")");
        }
        self.optional_dict(op.discardable_attrs(ir));
        self.write(" : ");
        self.function_type(op.operand_types(ir), op.result_types(ir));
    }

    /// Aliases are numbered in this order, which is not that of the text.
    fn collect_generic(&mut self, op: Op) {
        let ir = self.ir;
        for &region in op.regions(ir).iter() {
            self.generic_region(region);
        }
        for ty in op.operand_types(ir).chain(op.result_types(ir)) {
            self.ty(ty);
        }
        self.attr_dict(op, &[]);
    }

    /// Writes `{ ... }`.
    pub fn region(&mut self, region: Region, style: RegionStyle) {
        let default_dialect = region.parent_op(self.ir).map_or("", |op| op.def(self.ir).default_dialect);
        self.region_in_dialect(region, style, default_dialect);
    }

    /// Only a custom form lets the ops inside it drop the prefix of a dialect.
    fn generic_region(&mut self, region: Region) {
        self.region_in_dialect(region, RegionStyle::GENERIC, "");
    }

    fn region_in_dialect(&mut self, region: Region, style: RegionStyle, default_dialect: &'static str) {
        if self.options.skip_regions {
            return self.write("{...}");
        }
        let ir = self.ir;
        let outer_dialect = std::mem::replace(&mut self.default_dialect, default_dialect);
        let hidden = if style.terminators { None } else { plain_terminator(ir, region) };
        let mut predecessors: HashMap<Block, SmallVec<[Block; 2]>> = HashMap::new();
        for block in region.blocks(ir) {
            for &target in block.successors(ir) {
                predecessors.entry(target).or_default().push(block);
            }
        }
        self.write("{");
        for block in region.blocks(ir) {
            let is_entry = block.is_entry(ir);
            if !is_entry
                || style.empty_block && block.is_empty(ir)
                || style.arguments && !block.arguments(ir).is_empty()
            {
                self.block_label(block, predecessors.get(&block).map_or(&[], |blocks| blocks));
            }
            limits::with_stack(|| {
                self.indented(|printer| printer.lines(block.ops(ir).filter(|&op| Some(op) != hidden)))
            });
        }
        self.newline();
        self.write("}");
        self.default_dialect = outer_dialect;
    }

    /// Writes a block outside its region.
    pub(super) fn lone_block(&mut self, block: Block) {
        let ir = self.ir;
        self.block_label(block, &block.predecessors(ir).collect::<Vec<_>>());
        self.indented(|printer| printer.lines(block.ops(ir)));
        self.newline();
    }

    fn lines(&mut self, ops: impl Iterator<Item = Op>) {
        for op in ops {
            self.flush_if_full();
            if self.aliases.is_collecting() {
                self.collect_aliases(op);
            } else {
                self.newline();
                self.op(op);
            }
        }
    }

    fn block_label(&mut self, block: Block, predecessors: &[Block]) {
        let arguments = block.arguments(self.ir);
        self.newline();
        self.successor(block);
        if !arguments.is_empty() {
            self.write("(");
            self.list(arguments, |printer, &argument| printer.argument(argument));
            self.write(")");
        }
        self.write(":");
        match predecessors.len() {
            0 if block.is_entry(self.ir) => {}
            0 => self.write("  // no predecessors"),
            1 => self.write("  // pred: "),
            count => write!(self, "  // {count} preds: "),
        }
        self.list(predecessors, |printer, &block| printer.successor(block));
    }

    #[inline]
    pub(super) fn flush_if_full(&mut self) {
        const FULL: usize = 64 << 10;
        if self.out.len() >= FULL {
            self.flush();
        }
    }

    pub(super) fn flush(&mut self) {
        match &mut self.sink {
            _ if self.aliases.is_collecting() => {}
            Some(sink) if sink.outcome.is_ok() => sink.outcome = sink.writer.write_all(&self.out),
            Some(_) => {}
            None => return,
        }
        self.out.clear();
        self.flushes += 1;
    }
}
