//! Writing an op by its format.

use super::parse_format::{completes_regions, value_def};
use super::print_op::RegionStyle;
use super::printer::Printer;
use crate::def::{Arg, Arity, Element, Form, Format};
use crate::{Attr, Block, Ir, Op, Region, Type, Value};

/// What a `custom` hook writes, by the position of each of its arguments.
///
/// An argument of another kind than the method expects reads as empty.
pub struct PrintArgs<'p> {
    ir: &'p Ir,
    args: &'static [Arg],
    /// The op that is being written.
    pub op: Op,
}

/// The regions or successors that one entry of a definition stands for. Only the last can be variadic.
fn part<T>(all: &[T], index: Option<u8>, arity: impl FnOnce(usize) -> Arity) -> &[T] {
    let Some(index) = index.map(usize::from) else { return all };
    if arity(index) == Arity::Many { all.get(index..) } else { all.get(index..=index) }.unwrap_or_default()
}

pub(super) fn regions(ir: &Ir, op: Op, which: Option<u8>) -> &[Region] {
    part(op.regions(ir), which, |index| op.def(ir).regions[index].arity)
}

fn successors(ir: &Ir, op: Op, which: Option<u8>) -> &[Block] {
    part(op.successors(ir), which, |index| op.def(ir).successors[index].arity)
}

/// Whether the op has any of these parts. An attribute that is its default does not count.
pub(super) fn is_any_present(ir: &Ir, op: Op, parts: &[Arg]) -> bool {
    parts.iter().any(|&arg| match arg {
        Arg::Attr(slot) => !op.def(ir).attrs[usize::from(slot)].is_implied(ir, op.properties(ir)[usize::from(slot)]),
        Arg::Operands(group) | Arg::Types(group) => !op.group(ir, group).is_empty(),
        Arg::Regions(which) => regions(ir, op, which).iter().any(|region| !region.is_empty(ir)),
        Arg::Successors(which) => !successors(ir, op, which).is_empty(),
        Arg::Dict => false,
    })
}

impl<'p> PrintArgs<'p> {
    /// The number of arguments.
    pub fn count(&self) -> usize {
        self.args.len()
    }

    /// An attribute.
    pub fn attr(&self, index: usize) -> Option<Attr> {
        if let Arg::Attr(slot) = self.args[index] { self.op.properties(self.ir)[usize::from(slot)] } else { None }
    }

    /// The values of a group, whether the argument names them or their types.
    pub fn operands(&self, index: usize) -> &'p [Value] {
        if let Arg::Operands(group) | Arg::Types(group) = self.args[index] {
            self.op.group(self.ir, group)
        } else {
            &[]
        }
    }

    /// The types of a group.
    pub fn types(&self, index: usize) -> impl DoubleEndedIterator<Item = Type> + ExactSizeIterator + Clone + use<'p> {
        let ir = self.ir;
        self.operands(index).iter().map(move |value| value.ty(ir))
    }

    /// Regions.
    pub fn regions(&self, index: usize) -> &'p [Region] {
        if let Arg::Regions(which) = self.args[index] { regions(self.ir, self.op, which) } else { &[] }
    }

    /// Successors.
    pub fn successors(&self, index: usize) -> &'p [Block] {
        if let Arg::Successors(which) = self.args[index] { successors(self.ir, self.op, which) } else { &[] }
    }
}

impl Printer<'_> {
    pub(super) fn formatted_op(&mut self, op: Op, format: &Format) {
        self.op_elements(op, format, format.elements);
    }

    fn op_elements(&mut self, op: Op, format: &Format, elements: &[Element]) {
        let ir = self.ir;
        let def = op.def(ir);
        let properties = op.properties(ir);
        let is_unshown =
            |slot: usize| format.shown_attrs >> slot & 1 == 0 && !def.attrs[slot].is_implied(ir, properties[slot]);
        for element in elements {
            match *element {
                Element::Space => self.write(" "),
                Element::Keyword(text) | Element::Punctuation(_, text) => self.write(text),
                Element::Arg { arg: Arg::Attr(slot), qualified: false }
                    if matches!(def.attrs[usize::from(slot)].rule.form, Form::Attr(_)) =>
                {
                    // The body of an attribute may start with the space that sets it off from its mnemonic.
                    let start = self.held(|printer| printer.attr_element(element, def.attrs, properties));
                    if self.out.get(start) == Some(&b' ') {
                        self.out.remove(start);
                    }
                }
                Element::Arg { arg, qualified } if !matches!(arg, Arg::Attr(_)) => self.op_part(op, arg, qualified),
                Element::FunctionType(inputs, results) => {
                    self.function_type(ir.types_of(op.group(ir, inputs)), ir.types_of(op.group(ir, results)));
                }
                Element::AttrDict { keyword } => {
                    let opening = if keyword { " attributes {" } else { " {" };
                    self.op_dict(op, (opening, "}"), |slot| !format.has_prop_dict && is_unshown(slot), |_| true);
                }
                Element::PropDict => self.property_list(op, is_unshown),
                Element::Optional { anchor, then, otherwise } => {
                    self.op_elements(op, format, if is_any_present(ir, op, anchor) { then } else { otherwise });
                }
                Element::Clauses { clauses, separator } => {
                    let mut is_first = true;
                    for clause in clauses {
                        if is_any_present(ir, op, clause.anchor) {
                            if let (Some(separator), false) = (separator, std::mem::take(&mut is_first)) {
                                self.attr_element(separator, &[], &[]);
                            }
                            self.op_elements(op, format, clause.elements);
                        }
                    }
                }
                Element::Custom { args, print, .. } => print(self, &PrintArgs { ir, args, op }),
                _ => self.attr_element(element, def.attrs, properties),
            }
        }
    }

    /// Writes ` <name = value, flag>` with the inherent attributes of `op` whose slots are `chosen`, if any are there.
    pub fn property_list(&mut self, op: Op, chosen: impl Fn(usize) -> bool) {
        let slots = op.def(self.ir).attrs.iter().zip(op.properties(self.ir)).enumerate();
        let mut shown =
            slots.filter_map(|(index, (slot, &value))| Some((slot, value.filter(|_| chosen(index))?))).peekable();
        if shown.peek().is_none() {
            return;
        }
        self.write(" <");
        self.list(shown, |printer, (slot, value)| {
            printer.write(slot.name);
            if slot.rule.form != Form::Unit {
                printer.write(" = ");
                printer.form(if slot.rule.form == Form::SymbolName { Form::Str } else { slot.rule.form }, value);
            }
        });
        self.write(">");
    }

    #[inline]
    fn op_part(&mut self, op: Op, arg: Arg, qualified: bool) {
        let ir = self.ir;
        match arg {
            Arg::Operands(group) => self.values(op.group(ir, group)),
            Arg::Types(group) => {
                let stripped = value_def(op.def(ir), group).filter(|value| !qualified && value.arity == Arity::One);
                let print = if stripped.is_some_and(|value| value.rule.dialect_type.is_some()) {
                    Self::stripped_type
                } else {
                    Self::ty
                };
                self.list(ir.types_of(op.group(ir, group)), print);
            }
            Arg::Regions(which) => self.list(regions(ir, op, which), |printer, &region| {
                let is_plain =
                    |last: Op| last.operands(ir).is_empty() && last.results(ir).is_empty() && last.attrs(ir).is_empty();
                let is_implied = op.def(ir).terminator.is_some()
                    && region.entry(ir).and_then(|block| block.terminator(ir)).is_some_and(is_plain);
                let empty_block = !completes_regions(op.def(ir));
                printer.region(region, RegionStyle { terminators: !is_implied, empty_block, arguments: true });
            }),
            Arg::Successors(which) => self.list(successors(ir, op, which), |printer, &block| printer.successor(block)),
            Arg::Attr(_) | Arg::Dict => {}
        }
    }
}
