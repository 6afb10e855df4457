//! Reading dialect attributes and types, and attributes in the short forms that formats use.

use smallvec::{SmallVec, smallvec};

use super::lexer::Tok;
use super::opaque::{Unbalanced, balanced_end, check_opaque};
use super::parser::{Delimiter, Parser};
use crate::def::{Arg, AttrSlot, Dialect, Element, EnumDef, Field, Form, ParamDef};
use crate::{Attr, AttrKind, Name, Result, Shape, Type, TypeKind};

/// Slots for attributes, and their definitions: an op's properties, or the parameters of an attribute or type.
pub(super) struct Slots<'s> {
    pub defs: &'static [AttrSlot],
    pub values: &'s mut [Option<Attr>],
}

type Params = SmallVec<[Option<Attr>; 8]>;

impl<'a> Parser<'a> {
    /// Whether the next token names an alias, and not a dialect's attribute or type.
    #[inline]
    fn at_alias(&self) -> bool {
        self.source.get(self.token.end) != Some(&b'<') && !self.spelling().contains(&b'.')
    }

    fn aliased<T>(&mut self, value: Option<T>) -> Result<T> {
        let value = value.ok_or_else(|| self.error(format!("the alias {} is not defined", self.text())))?;
        self.advance();
        Ok(value)
    }

    /// Reads a type that starts with `!`.
    pub(super) fn extended_type(&mut self) -> Result<Type> {
        if self.at_alias() {
            return self.aliased(self.values.type_aliases.get(&self.spelling()[1..]).copied());
        }
        let start = self.offset();
        let Some(dialect) = self.dialect_of_symbol()? else {
            let (dialect, text) = self.opaque_body()?;
            return Ok(self.cx.intern_type(TypeKind::Opaque { dialect, text }));
        };
        let (def, mut params) = self.registered_body(dialect, true)?;
        def.make_type(self.cx, &mut params).map_err(|error| error.at(self.position(start)))
    }

    /// Reads an attribute that starts with `#`.
    pub(super) fn extended_attr(&mut self, ty: Option<Type>) -> Result<Attr> {
        if self.at_alias() {
            return self.aliased(self.values.attr_aliases.get(&self.spelling()[1..]));
        }
        let start = self.offset();
        let text = self.bracketed_text();
        if let Some(text) = text
            && let Some(&attr) = self.values.attrs_by_text.get(text)
        {
            self.seek(start + text.len());
            return self.type_after_symbol(ty).map(|_| attr);
        }
        let Some(dialect) = self.dialect_of_symbol()? else {
            let (dialect, text) = self.opaque_body()?;
            let ty = self.type_after_symbol(ty)?.unwrap_or(Type::NONE);
            return Ok(self.cx.intern_attr(AttrKind::Opaque { dialect, text, ty }));
        };
        let (def, mut params) = self.registered_body(dialect, false)?;
        let text = text.filter(|text| start + text.len() == self.previous_end && def.self_type().is_none());
        if let (Some(ty), Some(slot)) = (self.type_after_symbol(ty)?, def.self_type()) {
            params[slot] = Some(self.cx.type_attr(ty));
        }
        let attr = def.make_attr(self.cx, &mut params).map_err(|error| error.at(self.position(start)))?;
        if let Some(text) = text {
            self.values.attrs_by_text.insert(text, attr);
        }
        Ok(attr)
    }

    fn type_after_symbol(&mut self, known: Option<Type>) -> Result<Option<Type>> {
        if known.is_none() && self.eat(Tok::Colon) { self.ty().map(Some) } else { Ok(known) }
    }

    /// The dialect of the next token, and what follows its dot.
    fn symbol_parts(&self) -> (&'a str, Option<&'a str>) {
        let name = &self.text()[1..];
        name.split_once('.').map_or((name, None), |(dialect, rest)| (dialect, Some(rest)))
    }

    /// The dialect that the next token names, or `None` for an unknown one that may pass.
    fn dialect_of_symbol(&self) -> Result<Option<&'static Dialect>> {
        let (name, mnemonic) = self.symbol_parts();
        let defines = |dialect: &&Dialect| mnemonic.and_then(|it| dialect.attr(it).or(dialect.ty(it))).is_some();
        match self.cx.dialect(name).or_else(|| self.cx.renamed_dialect(name).filter(defines)) {
            None if !self.cx.allows_unregistered_dialects() => {
                let advice = crate::Error::new("--allow-unregistered-dialect lets it pass");
                let error = self.error(format!("unknown dialect '{name}' in {}", self.text()));
                Err(error.of_kind(crate::ErrorKind::UnknownDialect(name.to_owned())).with_note(advice))
            }
            dialect => Ok(dialect),
        }
    }

    fn registered_body(&mut self, dialect: &'static Dialect, is_type: bool) -> Result<(&'static ParamDef, Params)> {
        let start = self.offset();
        let after_dot = self.symbol_parts().1;
        self.advance();
        let mnemonic = match after_dot {
            Some(mnemonic) => mnemonic,
            None => self.expect(Tok::Less).and_then(|()| self.keyword())?,
        };
        let (def, noun) = if is_type { (dialect.ty(mnemonic), "type") } else { (dialect.attr(mnemonic), "attribute") };
        let def = def
            .ok_or_else(|| self.error_at(start, format!("the {} dialect has no {noun} '{mnemonic}'", dialect.name)))?;
        let params = self.params(def)?;
        if after_dot.is_none() {
            self.expect(Tok::Greater)?;
        }
        Ok((def, params))
    }

    /// The dialect and the text of an attribute or type that no registered dialect reads.
    fn opaque_body(&mut self) -> Result<(Name, Name)> {
        let (dialect, after_dot) = self.symbol_parts();
        let name_end = self.token.end;
        let end = if self.source.get(name_end) == Some(&b'<') { self.balanced_end(name_end)? } else { name_end };
        let text = match after_dot {
            Some(rest) => &self.source[name_end - rest.len()..end],
            None => &self.source[name_end + 1..end - 1],
        };
        check_opaque(dialect, text).map_err(|error| error.at(self.position(self.offset())))?;
        self.seek(end);
        Ok((self.cx.intern(dialect), self.cx.intern(text)))
    }

    /// Where the bracket that opens at `start` has closed.
    fn balanced_end(&self, start: usize) -> Result<usize> {
        balanced_end(self.source, start).map_err(|fault| match fault {
            Unbalanced::NeverClosed => self.error_at(start, "this '<' is never closed"),
            Unbalanced::StrayCloser(at) => {
                self.error_at(at, format!("this '{}' closes nothing", char::from(self.source[at])))
            }
        })
    }

    fn params(&mut self, def: &'static ParamDef) -> Result<Params> {
        let (start, mut params): (usize, Params) = (self.offset(), smallvec![None; def.params.len()]);
        let mut slots = Slots { defs: def.params, values: &mut params };
        let outcome =
            self.nested(|parser| def.syntax.iter().try_for_each(|element| parser.attr_element(element, &mut slots)));
        outcome.map_err(|error| error.at(self.position(start)))?;
        Ok(params)
    }

    /// Reads an attribute of `def`: without its prefix, or in full.
    pub fn stripped(&mut self, def: &'static ParamDef) -> Result<Attr> {
        let start = self.offset();
        if self.peek() != Tok::Hash {
            let mut params = self.params(def)?;
            return def.make_attr(self.cx, &mut params).map_err(|error| error.at(self.position(start)));
        }
        // Knowing a type keeps a following `: type` for the op.
        let attr = self.attr_of_type(def.self_type().is_none().then_some(Type::NONE))?;
        match attr.params_of(self.cx, def) {
            Some(_) => Ok(attr),
            None => Err(self.error_at(start, format!("expected {def}, found {}", attr.brief(self.cx)))),
        }
    }

    /// Reads a type of `def`: without its prefix, or in full.
    pub fn stripped_type(&mut self, def: &'static ParamDef) -> Result<Type> {
        if self.peek() == Tok::Bang || def.syntax.is_empty() { self.ty() } else { self.type_body(def) }
    }

    /// Reads what follows the mnemonic in a type of `def`.
    pub fn type_body(&mut self, def: &'static ParamDef) -> Result<Type> {
        let start = self.offset();
        let mut params = self.params(def)?;
        def.make_type(self.cx, &mut params).map_err(|error| error.at(self.position(start)))
    }

    /// Reads a keyword of an enum, or several of a set of flags.
    pub fn enum_value(&mut self, def: &'static EnumDef) -> Result<i64> {
        let separator = def.separator.map(|text| if text.contains('|') { Tok::Bar } else { Tok::Comma });
        let mut value = 0;
        if separator == Some(Tok::Bar) && self.peek() == Tok::String {
            let mut keywords = self.text().trim_matches('"').split('|');
            if let Some(value) = keywords.try_fold(0, |value, keyword| Some(value | def.value(keyword.trim())?)) {
                self.advance();
                return Ok(value);
            }
        }
        loop {
            let Some(case) = self.peek_enum(def) else {
                let keywords: Vec<&str> = def.cases.iter().map(|case| case.0).collect();
                return Err(self.expected(format_args!("one of {}", keywords.join(", "))));
            };
            value |= case;
            self.advance();
            let before_separator = self.offset();
            if !separator.is_some_and(|separator| self.eat(separator)) {
                return Ok(value);
            }
            if self.peek_enum(def).is_none() {
                self.seek(before_separator);
                return Ok(value);
            }
        }
    }

    /// Reads an attribute of this form; one that wraps an enum may be its bare keyword.
    pub fn bare_enum(&mut self, form: Form) -> Result<Attr> {
        match form.wrapped_enum().filter(|_| !matches!(self.peek(), Tok::Less | Tok::Hash)) {
            Some((def, values)) => {
                def.make_attr(self.cx, &mut [Some(self.cx.wrapping_int(values.storage, self.enum_value(values)?))])
            }
            None => self.form(form),
        }
    }

    fn peek_enum(&self, def: &EnumDef) -> Option<i64> {
        matches!(self.peek(), Tok::Word | Tok::String).then(|| def.value(self.text().trim_matches('"')))?
    }

    /// Reads an attribute as a format writes one of this form.
    pub fn form(&mut self, form: Form) -> Result<Attr> {
        let cx = self.cx;
        let start = self.offset();
        let attr = match form {
            Form::Unit => Attr::UNIT,
            Form::Attr(def) => return self.stripped(def),
            Form::Enum(def) => cx.wrapping_int(def.storage, self.enum_value(def)?),
            Form::SymbolName => self.symbol_name()?.into(),
            Form::Keyword => cx.string(self.keyword_or_string()?),
            Form::Type => cx.type_attr(self.ty()?),
            Form::Int(ty) | Form::Float(ty) => self.attr_of_type(Some(ty))?,
            Form::Str => self.attr_of_type(Some(Type::NONE))?,
            Form::DenseArray(element) if self.peek() == Tok::LSquare => {
                let values: Shape = self.collect(Delimiter::Square, |parser| parser.array_item(element))?;
                cx.int_array(element, &values)
            }
            Form::Ints if !self.at_form(Form::Int(Type::I64)) => cx.int_array(Type::I64, &[]),
            Form::Ints => cx.int_array(Type::I64, &self.collect::<_, Shape>(Delimiter::None, Self::integer)?),
            Form::List(&item) if !self.at_form(item) => Attr::EMPTY_ARRAY,
            Form::List(&item) => {
                cx.array(&self.collect::<_, SmallVec<[Attr; 8]>>(Delimiter::None, |parser| parser.form(item))?)
            }
            _ => self.attr()?,
        };
        // Which attribute is wrong, and how, is the verifier's to say, except where the text cannot mean it.
        if matches!(form, Form::Int(_) | Form::Float(_) | Form::Str | Form::DenseArray(_)) && !form.accepts(cx, attr) {
            return Err(self.error_at(start, format!("{} is the wrong kind of attribute here", attr.brief(cx))));
        }
        Ok(attr)
    }

    fn array_item(&mut self, element: Type) -> Result<i64> {
        if element == Type::I64 {
            return self.integer();
        }
        let start = self.offset();
        self.attr_of_type(Some(element))?.as_int(self.cx).ok_or_else(|| self.error_at(start, "expected an integer"))
    }

    /// Whether an attribute of this form may be next.
    pub(super) fn at_form(&self, form: Form) -> bool {
        let next = self.peek();
        match form {
            Form::Unit => true,
            Form::Int(Type::I1) => self.at_keyword("true") || self.at_keyword("false"),
            Form::Int(_) | Form::Ints => matches!(next, Tok::Integer | Tok::Minus),
            Form::Float(_) => matches!(next, Tok::Float | Tok::Integer | Tok::Minus),
            Form::Str => next == Tok::String,
            Form::Keyword => matches!(next, Tok::Word | Tok::String),
            Form::SymbolName | Form::FlatSymbol | Form::Symbol => next == Tok::Symbol,
            Form::Array(_) | Form::DenseArray(_) => next == Tok::LSquare,
            Form::Dict => next == Tok::LBrace,
            Form::Type => next == Tok::Bang || self.at_builtin_type(),
            Form::Enum(def) => self.peek_enum(def).is_some(),
            Form::List(&item) => self.at_form(item),
            Form::Attr(def) => {
                next == Tok::Hash || self.at_elements(def.syntax, def.params).unwrap_or_else(|| !self.at_closer())
            }
            _ => self.at_attr(),
        }
    }

    fn at_closer(&self) -> bool {
        matches!(
            self.peek(),
            Tok::RParen | Tok::RSquare | Tok::RBrace | Tok::Greater | Tok::Colon | Tok::Comma | Tok::End
        )
    }

    /// Whether what `elements` describe is next; `None` if only their hook can tell.
    pub(super) fn at_elements(&self, elements: &[Element], slots: &[AttrSlot]) -> Option<bool> {
        Some(match *elements.iter().find(|element| !matches!(element, Element::Space | Element::Newline))? {
            Element::Keyword(keyword) => self.at_keyword(keyword),
            Element::Punctuation(kind, _) => self.peek() == kind,
            Element::Arg { arg: Arg::Attr(_), qualified: true } => self.at_attr(),
            Element::Arg { arg: Arg::Attr(slot), .. } => self.at_form(slots[usize::from(slot)].rule.form),
            Element::Enum(slot) => self.peek_enum(slots[usize::from(slot)].rule.form.wrapped_enum()?.1).is_some(),
            Element::Arg { arg: Arg::Operands(_), .. } => self.at_operand(),
            Element::Arg { arg: Arg::Types(_), .. } => self.at_form(Form::Type),
            Element::Arg { arg: Arg::Regions(_), .. } => self.peek() == Tok::LBrace,
            Element::Arg { arg: Arg::Successors(_), .. } => self.peek() == Tok::Block,
            Element::Struct(_) => self.peek() == Tok::Word,
            _ => return None,
        })
    }

    /// Reads an optional group with `read`, and tells whether its first branch was there.
    pub(super) fn optional_group(
        &mut self,
        (then, otherwise): (&'static [Element], &'static [Element]),
        slots: &[AttrSlot],
        mut read: impl FnMut(&mut Self, &'static Element) -> Result<()>,
    ) -> Result<bool> {
        let (is_there, rest) = match self.at_elements(then, slots) {
            Some(is_there) => (is_there, then),
            None => {
                // A leading hook is there if it reads anything.
                let start = self.offset();
                let hook =
                    then.iter().position(|element| !matches!(element, Element::Space | Element::Newline)).unwrap_or(0);
                then.get(hook).map_or(Ok(()), |element| read(self, element))?;
                (self.offset() != start, then.get(hook + 1..).unwrap_or_default())
            }
        };
        if is_there { rest } else { otherwise }.iter().try_for_each(|element| read(self, element))?;
        Ok(is_there)
    }

    /// Reads an element that involves nothing but attributes.
    #[inline]
    pub(super) fn attr_element(&mut self, element: &'static Element, slots: &mut Slots<'_>) -> Result<()> {
        match *element {
            Element::Keyword(keyword) => self.expect_keyword(keyword)?,
            Element::Punctuation(kind, _) => self.expect(kind)?,
            Element::Arg { arg: Arg::Attr(slot), qualified } => {
                let form = slots.defs[usize::from(slot)].rule.form;
                let value = match form {
                    Form::Attr(def) if qualified && self.peek() != Tok::Hash => Err(self.expected(def)),
                    Form::Attr(_) => self.form(form),
                    _ if qualified => self.attr(),
                    _ => self.form(form),
                };
                slots.values[usize::from(slot)] = Some(value?);
            }
            Element::Optional { anchor, then, otherwise } => {
                let is_there = self.optional_group((then, otherwise), slots.defs, |parser, element| {
                    parser.attr_element(element, slots)
                })?;
                set_flags(anchor, is_there, slots);
            }
            Element::Enum(slot) => {
                slots.values[usize::from(slot)] = Some(self.bare_enum(slots.defs[usize::from(slot)].rule.form)?);
            }
            Element::Struct(fields) => self.struct_fields(fields, slots)?,
            Element::CustomAttrs { slots: indices, parse, .. } => {
                let mut values: Params = indices.iter().map(|&index| slots.values[usize::from(index)]).collect();
                parse(self, &mut values)?;
                for (&index, value) in indices.iter().zip(values) {
                    slots.values[usize::from(index)] = value;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn struct_fields(&mut self, fields: &'static [Field], slots: &mut Slots<'_>) -> Result<()> {
        if self.peek() != Tok::Word {
            return Ok(());
        }
        let defs = slots.defs;
        let name = |field: &Field| defs[usize::from(field.slot)].name;
        let mut seen = 0u64;
        loop {
            let Some(index) = fields.iter().position(|field| self.at_keyword(name(field))) else {
                return Err(
                    self.expected(format_args!("one of {}", fields.iter().map(name).collect::<Vec<_>>().join(", ")))
                );
            };
            if seen & 1 << index != 0 {
                return Err(self.error(format!("'{}' is given twice", name(&fields[index]))));
            }
            seen |= 1 << index;
            self.advance();
            self.expect(Tok::Equal)?;
            self.attr_element(&fields[index].element, slots)?;
            if seen.count_ones() as usize == fields.len() || !self.eat(Tok::Comma) {
                return Ok(());
            }
        }
    }
}

/// Sets the unit attributes that anchor a group, if the group was there.
pub(super) fn set_flags(anchor: &[Arg], is_there: bool, slots: &mut Slots<'_>) {
    for arg in anchor {
        if let (true, &Arg::Attr(slot)) = (is_there, arg)
            && slots.defs[usize::from(slot)].rule.form == Form::Unit
        {
            slots.values[usize::from(slot)] = Some(Attr::UNIT);
        }
    }
}
