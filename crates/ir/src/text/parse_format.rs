//! Reading an op by its format.

use smallvec::SmallVec;

use super::lexer::Tok;
use super::parse_dialect::{Slots, set_flags};
use super::parser::{Delimiter, Parser};
use super::scopes::Operand;
use crate::def::{Arg, Arity, Clause, Element, Form, Format, Group, OpDef, Relation, Source, Traits, ValueDef};
use crate::{Attr, Block, OpState, Region, Result, Type, Types, error};

/// What the text has given so far, each item with the part of the op that it belongs to.
#[derive(Default)]
struct Parts {
    operands: SmallVec<[(Group, Operand); 4]>,
    types: SmallVec<[(Group, Type); 8]>,
    regions: SmallVec<[(Option<u8>, Region); 2]>,
    successors: SmallVec<[(Option<u8>, Block); 2]>,
}

fn items_of<K: PartialEq + Copy, T: Copy>(items: &[(K, T)], key: K) -> impl Iterator<Item = T> + Clone {
    items.iter().filter(move |item| item.0 == key).map(|item| item.1)
}

/// What a `custom` hook fills in, by the position of each of its arguments.
///
/// An argument of another kind than the method expects reads as empty and ignores writes.
pub struct ParseArgs<'p> {
    args: &'static [Arg],
    parts: &'p mut Parts,
    /// The op so far, for an `attr-dict` argument.
    pub state: &'p mut OpState,
}

impl ParseArgs<'_> {
    /// The number of arguments.
    pub fn count(&self) -> usize {
        self.args.len()
    }

    /// An attribute that was read.
    pub fn attr(&self, index: usize) -> Option<Attr> {
        if let Arg::Attr(slot) = self.args[index] { self.state.properties[usize::from(slot)] } else { None }
    }

    /// Sets an attribute.
    pub fn set_attr(&mut self, index: usize, value: impl Into<Attr>) {
        if let Arg::Attr(slot) = self.args[index] {
            self.state.properties[usize::from(slot)] = Some(value.into());
        }
    }

    /// The types that were read.
    pub fn types(&self, index: usize) -> Types {
        if let Arg::Types(group) = self.args[index] {
            items_of(&self.parts.types, group).collect()
        } else {
            Types::new()
        }
    }

    /// Adds a type.
    pub fn push_type(&mut self, index: usize, ty: Type) {
        if let Arg::Types(group) = self.args[index] {
            self.parts.types.push((group, ty));
        }
    }

    /// The operands that were read.
    pub fn operands(&self, index: usize) -> SmallVec<[Operand; 4]> {
        if let Arg::Operands(group) = self.args[index] {
            items_of(&self.parts.operands, group).collect()
        } else {
            SmallVec::new()
        }
    }

    /// Adds an operand.
    pub fn push_operand(&mut self, index: usize, operand: Operand) {
        if let Arg::Operands(group) = self.args[index] {
            self.parts.operands.push((group, operand));
        }
    }

    /// Adds a region.
    pub fn push_region(&mut self, index: usize, region: Region) {
        if let Arg::Regions(which) = self.args[index] {
            self.parts.regions.push((which, region));
        }
    }

    /// Adds a successor.
    pub fn push_successor(&mut self, index: usize, block: Block) {
        if let Arg::Successors(which) = self.args[index] {
            self.parts.successors.push((which, block));
        }
    }
}

pub(super) fn value_def(def: &OpDef, group: Group) -> Option<&ValueDef> {
    match group {
        Group::Operand(index) => def.operands.get(usize::from(index)),
        Group::Result(index) => def.results.get(usize::from(index)),
        Group::Operands | Group::Results => None,
    }
}

/// Whether `{}` in the op's format stands for a block, and not for a region that has none.
pub(super) fn completes_regions(def: &OpDef) -> bool {
    def.terminator.is_some() || def.traits.contains(Traits::SINGLE_BLOCK)
}

/// Whether a comma that follows the items of a variadic group goes on with the group.
fn continues(parser: &Parser<'_>, item: Option<Tok>) -> bool {
    parser.peek() == Tok::Comma && item.is_none_or(|item| parser.peek_second() == item)
}

impl Parser<'_> {
    pub(super) fn formatted_op(&mut self, format: &'static Format, state: &mut OpState) -> Result<()> {
        let mut parts = Parts::default();
        format.elements.iter().try_for_each(|element| self.op_element(element, &mut parts, state))?;
        format.plan.iter().try_for_each(|relation| self.derive_types(relation, &mut parts, state))?;
        self.finish_operands(&parts, state)?;
        if !format.infers_results {
            self.finish_results(&parts, state)?;
        }
        let def = state.name.def();
        if def.regions.is_empty() && def.successors.is_empty() {
            return Ok(());
        }
        for index in 0..def.regions.len() as u8 {
            let before = state.regions.len();
            state.regions.extend(items_of(&parts.regions, Some(index)));
            let is_missing = state.regions.len() == before && def.regions[usize::from(index)].arity == Arity::One;
            if is_missing && items_of(&parts.regions, None).next().is_none() {
                state.regions.push(self.empty_region());
            }
        }
        state.regions.extend(items_of(&parts.regions, None));
        parts.successors.sort_by_key(|successor| successor.0);
        state.successors.extend(parts.successors.iter().map(|successor| successor.1));
        Ok(())
    }

    fn op_element(&mut self, element: &'static Element, parts: &mut Parts, state: &mut OpState) -> Result<()> {
        let def = state.name.def();
        match *element {
            Element::Space => Ok(()),
            Element::Arg { arg, qualified } if !matches!(arg, Arg::Attr(_)) => {
                self.op_part(arg, qualified, parts, state)
            }
            Element::FunctionType(inputs, results) => {
                let (input_types, result_types) = self.function_type_parts()?;
                for &ty in input_types.iter() {
                    parts.types.push((inputs, ty));
                }
                for &ty in result_types.iter() {
                    parts.types.push((results, ty));
                }
                Ok(())
            }
            Element::AttrDict { keyword } => self.checked_attr_dict(keyword, state),
            Element::PropDict => self.property_list(state),
            Element::Optional { anchor, then, otherwise } => {
                let is_there = self.optional_group((then, otherwise), def.attrs, |parser, element| {
                    parser.op_element(element, parts, state)
                })?;
                set_flags(anchor, is_there, &mut Slots { defs: def.attrs, values: &mut state.properties });
                Ok(())
            }
            Element::Clauses { clauses, separator } => self.clauses(clauses, separator, parts, state),
            Element::Custom { args, parse, .. } => parse(self, &mut ParseArgs { args, parts, state }),
            _ => self.attr_element(element, &mut Slots { defs: def.attrs, values: &mut state.properties }),
        }
    }

    /// Reads inherent attributes as `<name = value, flag>` or as `<{name = value : type, flag}>`, if they are next.
    pub fn property_list(&mut self, state: &mut OpState) -> Result<()> {
        if self.peek() != Tok::Less || matches!(self.peek_second(), Tok::LBrace | Tok::Hash) {
            return self.prop_dict(state);
        }
        let def = state.name.def();
        self.list(Delimiter::Angle, |parser| {
            let start = parser.offset();
            let name = parser.keyword()?;
            let slot = def.slot(name).filter(|&slot| state.properties[slot].is_none());
            let slot = slot.ok_or_else(|| {
                parser.error_at(start, format!("'{name}' is no property of this op, or is given twice"))
            })?;
            state.properties[slot] = Some(match def.attrs[slot].rule.form {
                Form::Unit if parser.eat(Tok::Equal) => parser.attr()?,
                Form::Unit => Attr::UNIT,
                Form::SymbolName => parser.expect(Tok::Equal).and_then(|()| parser.attr())?,
                form => parser.expect(Tok::Equal).and_then(|()| parser.form(form))?,
            });
            Ok(())
        })
    }

    /// Reads the dictionary, and checks the inherent attributes in it, so that an error points there.
    #[inline]
    fn checked_attr_dict(&mut self, has_keyword: bool, state: &mut OpState) -> Result<()> {
        let start = self.offset();
        let def = state.name.def();
        if has_keyword { self.attr_dict_with_keyword(state) } else { self.attr_dict(state) }?;
        state.attributes.iter().try_for_each(|entry| match def.slot(entry.name.as_str(self.cx)) {
            Some(slot) => {
                def.attrs[slot].check(self.cx, Some(entry.value)).map_err(|error| error.at(self.position(start)))
            }
            None => Ok(()),
        })
    }

    fn clauses(
        &mut self,
        clauses: &'static [Clause],
        separator: Option<&'static Element>,
        parts: &mut Parts,
        state: &mut OpState,
    ) -> Result<()> {
        let defs = state.name.def().attrs;
        let mut seen = 0u64;
        loop {
            let start = self.offset();
            if let (Some(&Element::Punctuation(kind, _)), true) = (separator, seen != 0)
                && !self.eat(kind)
            {
                return Ok(());
            }
            let Some(index) = clauses.iter().position(|clause| self.at_elements(clause.elements, defs) == Some(true))
            else {
                if self.offset() != start {
                    self.seek(start);
                }
                return Ok(());
            };
            if seen & 1 << index != 0 {
                return Err(self.error(format!("'{}' is given twice", self.text())));
            }
            seen |= 1 << index;
            clauses[index].elements.iter().try_for_each(|element| self.op_element(element, parts, state))?;
            set_flags(clauses[index].anchor, true, &mut Slots { defs, values: &mut state.properties });
        }
    }

    /// Calls `item` as often as `arity` and the text allow. `first` is the token that starts an item, if one does.
    #[inline]
    fn repeated(
        &mut self,
        arity: Arity,
        first: Option<Tok>,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let is_there = |parser: &Self| match first {
            Some(Tok::Value) => parser.at_operand(),
            Some(first) => parser.peek() == first,
            None => parser.at_form(crate::def::Form::Type),
        };
        if arity != Arity::One && !is_there(self) {
            return Ok(());
        }
        item(self)?;
        while arity == Arity::Many && continues(self, first) {
            self.advance();
            item(self)?;
        }
        Ok(())
    }

    #[inline]
    fn op_part(&mut self, arg: Arg, qualified: bool, parts: &mut Parts, state: &OpState) -> Result<()> {
        let def = state.name.def();
        let arity_of = |group| value_def(def, group).map_or(Arity::Many, |value| value.arity);
        match arg {
            Arg::Operands(group) => self.repeated(arity_of(group), Some(Tok::Value), |parser| {
                parser.operand().map(|operand| parts.operands.push((group, operand)))
            }),
            Arg::Types(group) => {
                let stripped = value_def(def, group).filter(|value| !qualified && value.arity == Arity::One);
                if let Some(type_def) = stripped.and_then(|value| value.rule.dialect_type) {
                    return self.stripped_type(type_def).map(|ty| parts.types.push((group, ty)));
                }
                self.repeated(arity_of(group), None, |parser| parser.ty().map(|ty| parts.types.push((group, ty))))
            }
            Arg::Regions(which) => {
                let arity = which.map_or(Arity::Many, |index| def.regions[usize::from(index)].arity);
                self.repeated(arity, Some(Tok::LBrace), |parser| {
                    let region = parser.region(&[])?;
                    parts.regions.push((which, region));
                    if completes_regions(def) { parser.complete_region(state, region) } else { Ok(()) }
                })
            }
            Arg::Successors(which) => {
                let arity = which.map_or(Arity::Many, |index| def.successors[usize::from(index)].arity);
                self.repeated(arity, Some(Tok::Block), |parser| {
                    parser.successor().map(|block| parts.successors.push((which, block)))
                })
            }
            Arg::Attr(_) | Arg::Dict => Ok(()),
        }
    }

    /// Adds the types that one step of the plan gives.
    fn derive_types(&self, relation: &Relation, parts: &mut Parts, state: &OpState) -> Result<()> {
        let def = state.name.def();
        let count = match relation.target {
            Group::Result(_) | Group::Results => 1,
            group if value_def(def, group).is_some_and(|value| value.arity == Arity::One) => 1,
            group => items_of(&parts.operands, group).count(),
        };
        if count == 0 {
            return Ok(());
        }
        let source = match relation.source {
            Source::Fixed(make) => Some(make(self.cx)),
            Source::Group(group) => items_of(&parts.types, group).next(),
            Source::Attr(slot) => {
                state.attr(self.cx, def.attrs[usize::from(slot)].name).and_then(|attr| attr.ty(self.cx))
            }
        };
        let name = value_def(def, relation.target).map_or("operands", |value| value.name);
        let source = source.ok_or_else(|| error!("nothing here gives the type of '{name}'"))?;
        let ty = relation.map.map_or(Ok(source), |map| map(self.cx, source))?;
        parts.types.extend(std::iter::repeat_n((relation.target, ty), count));
        Ok(())
    }

    #[inline]
    fn finish_operands(&mut self, parts: &Parts, state: &mut OpState) -> Result<()> {
        let def = state.name.def();
        let groups = || (0..def.operands.len() as u8).map(Group::Operand).chain([Group::Operands]);
        let is_whole = parts.operands.iter().any(|item| item.0 == Group::Operands)
            || parts.types.iter().any(|item| item.0 == Group::Operands);
        if is_whole {
            let operands: SmallVec<[Operand; 4]> =
                groups().flat_map(|group| items_of(&parts.operands, group)).collect();
            let types: Types = groups().flat_map(|group| items_of(&parts.types, group)).collect();
            self.resolve_all(&operands, &types, &mut state.operands)?;
        } else {
            for (index, wanted) in def.operands.iter().enumerate() {
                let group = Group::Operand(index as u8);
                let mut operands = items_of(&parts.operands, group);
                let mut types = items_of(&parts.types, group);
                loop {
                    match (operands.next(), types.next()) {
                        (Some(operand), Some(ty)) => state.operands.push(self.resolve(operand, ty)?),
                        (None, None) => break,
                        _ => return Err(error!("'{}' must have as many types as operands", wanted.name)),
                    }
                }
            }
        }
        if let Some(slot) = def.operand_segments.filter(|_| items_of(&parts.operands, Group::Operands).next().is_none())
        {
            let sizes = groups().take(def.operands.len()).map(|group| items_of(&parts.operands, group).count());
            state.properties[usize::from(slot)] = Some(self.segment_sizes(sizes));
        }
        Ok(())
    }

    #[inline]
    fn finish_results(&self, parts: &Parts, state: &mut OpState) -> Result<()> {
        let def = state.name.def();
        let mut sizes = SmallVec::<[usize; 4]>::new();
        let whole = items_of(&parts.types, Group::Results);
        let is_whole = whole.clone().next().is_some();
        for ty in whole {
            state.result_types.push(ty);
        }
        for (index, result) in def.results.iter().enumerate().filter(|_| !is_whole) {
            let before = state.result_types.len();
            for ty in items_of(&parts.types, Group::Result(index as u8)) {
                state.result_types.push(ty);
            }
            let count = state.result_types.len() - before;
            if count > 1 && result.arity != Arity::Many {
                return Err(error!("'{}' is one result, but there are {count} types for it", result.name));
            }
            sizes.push(count);
        }
        if let Some(slot) = def.result_segments.filter(|_| !is_whole) {
            state.properties[usize::from(slot)] = Some(self.segment_sizes(sizes));
        }
        Ok(())
    }
}
