//! Writing dialect attributes and types, and attributes in the short forms that formats use.

use smallvec::SmallVec;

use super::printer::Printer;
use crate::def::{Arg, AttrSlot, Element, EnumDef, Form, ParamDef};
use crate::{Attr, AttrKind, Name, Type, TypeKind};

/// Whether `#dialect.text` would lex as one piece; otherwise it is written `#dialect<text>`.
fn fits_after_dot(text: &[u8]) -> bool {
    let name_length =
        text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_')).count();
    let body = &text[name_length..];
    text.first().is_some_and(u8::is_ascii_alphabetic)
        && (body.is_empty() || body.starts_with(b"<") && body.ends_with(b">"))
}

impl Printer<'_> {
    fn prefixed(&mut self, sigil: &str, dialect: &str, body: impl FnOnce(&mut Self)) {
        self.write(sigil);
        self.write(dialect);
        self.write(".");
        let start = self.held(body);
        // A closing bracket after a dash would read as an arrow.
        if !fits_after_dot(&self.out[start..]) && !self.out.ends_with(b"-") {
            self.out[start - 1] = b'<';
            self.write(">");
        }
    }

    pub(super) fn dialect_symbol(&mut self, def: &'static ParamDef, params: &[Option<Attr>]) {
        self.prefixed(if def.is_type { "!" } else { "#" }, def.dialect.name, |printer| {
            printer.write(def.mnemonic);
            printer.attr_elements(def.syntax, def.params, params);
        });
    }

    pub(super) fn opaque_symbol(&mut self, sigil: &str, dialect: Name, text: Name) {
        self.prefixed(sigil, dialect.as_str(self.cx), |printer| printer.write(text.as_str(printer.cx)));
    }

    /// Writes a dialect's attribute without its prefix, unless it has an alias or nothing else to show.
    pub fn stripped(&mut self, attr: impl Into<Attr>) {
        let attr = attr.into();
        match attr.kind(self.cx) {
            AttrKind::Dialect { def, params } if !self.aliases.is_collecting() && !self.aliases.has_attr(attr) => {
                if !self.bare_params(def, params) {
                    self.attr(attr);
                }
            }
            _ => self.attr(attr),
        }
    }

    /// Writes a dialect's type without its prefix, unless it has an alias or nothing else to show.
    pub fn stripped_type(&mut self, ty: Type) {
        match ty.kind(self.cx) {
            TypeKind::Dialect { def, params } if !self.aliases.is_collecting() && !self.aliases.has_type(ty) => {
                if !self.bare_params(def, params) {
                    self.ty(ty);
                }
            }
            _ => self.ty(ty),
        }
    }

    /// Writes what follows a mnemonic, and tells whether that is anything.
    pub fn bare_params(&mut self, def: &'static ParamDef, params: &[Option<Attr>]) -> bool {
        let start =
            crate::limits::with_stack(|| self.held(|printer| printer.attr_elements(def.syntax, def.params, params)));
        self.out.len() > start
    }

    /// Writes the keyword of an enum's value.
    pub fn enum_value(&mut self, def: &EnumDef, value: i64) {
        let text = def.text(value);
        if def.separator.is_some() { self.write(&text) } else { self.keyword_or_string(&*text) }
    }

    /// Writes an attribute that wraps an enum as its bare keyword, and any other in full.
    pub fn bare_enum(&mut self, attr: Attr) {
        match attr.kind(self.cx) {
            AttrKind::Dialect { def, params: &[Some(value)] } => self.form(def.params[0].rule.form, value),
            _ => self.attr(attr),
        }
    }

    /// Writes an attribute as a format writes one of this form.
    pub fn form(&mut self, form: Form, attr: Attr) {
        match (form, attr.kind(self.cx)) {
            (Form::Unit, _) => {}
            (Form::Attr(_), _) => self.stripped(attr),
            (Form::Enum(def), AttrKind::Integer { value, .. }) => self.enum_value(def, value),
            (Form::SymbolName, _) if attr.as_name(self.cx).is_some() => {
                attr.as_name(self.cx).into_iter().for_each(|name| self.symbol_name(name));
            }
            (Form::Keyword, AttrKind::String(_)) => self.keyword_or_string(Name(attr).bytes(self.cx)),
            (Form::Int(_) | Form::Float(_) | Form::Str, _) => self.attr_without_type(attr),
            (Form::DenseArray(Type::I1), AttrKind::DenseArray { values, .. }) => {
                self.write("[");
                self.list(values, |printer, &value| printer.boolean(value != 0));
                self.write("]");
            }
            (Form::DenseArray(_), AttrKind::DenseArray { values, .. }) => self.ints(values),
            (Form::Ints, AttrKind::DenseArray { values, .. }) => {
                self.list(values, |printer, &value| printer.int(value))
            }
            (Form::List(&form), AttrKind::Array(items)) => self.list(items, |printer, &item| printer.form(form, item)),
            _ => self.attr(attr),
        }
    }

    fn attr_elements(&mut self, elements: &[Element], defs: &[AttrSlot], values: &[Option<Attr>]) {
        for element in elements {
            self.attr_element(element, defs, values);
        }
    }

    /// Writes an element that involves nothing but attributes.
    #[inline]
    pub(super) fn attr_element(&mut self, element: &Element, defs: &[AttrSlot], values: &[Option<Attr>]) {
        let cx = self.cx;
        let is_shown = |slot: u8| !defs[usize::from(slot)].is_implied(cx, values[usize::from(slot)]);
        match *element {
            Element::Space => self.write(" "),
            Element::Newline => self.newline(),
            Element::Keyword(text) | Element::Punctuation(_, text) => self.write(text),
            Element::Arg { arg: Arg::Attr(slot), qualified } => {
                let def = &defs[usize::from(slot)];
                if let Some(value) = values[usize::from(slot)].or_else(|| def.default.map(|default| default(cx))) {
                    if qualified { self.attr(value) } else { self.form(def.rule.form, value) }
                }
            }
            Element::Enum(slot) => {
                let def = &defs[usize::from(slot)];
                if let Some(value) = values[usize::from(slot)].or_else(|| def.default.map(|default| default(cx))) {
                    self.bare_enum(value);
                }
            }
            Element::Optional { anchor, then, otherwise } => {
                let is_there = anchor.iter().any(|arg| matches!(*arg, Arg::Attr(slot) if is_shown(slot)));
                self.attr_elements(if is_there { then } else { otherwise }, defs, values);
            }
            Element::Struct(fields) => {
                self.list(fields.iter().filter(|field| is_shown(field.slot)), |printer, field| {
                    printer.write(defs[usize::from(field.slot)].name);
                    printer.write(" = ");
                    let start = printer.held(|printer| printer.attr_element(&field.element, defs, values));
                    // Here MLIR quotes several flags as one string.
                    if matches!(defs[usize::from(field.slot)].rule.form, Form::Enum(_))
                        && printer.out[start..].contains(&b'|')
                    {
                        printer.out.insert(start, b'"');
                        printer.write("\"");
                    }
                })
            }
            Element::CustomAttrs { slots, print, .. } => {
                let chosen: SmallVec<[Option<Attr>; 8]> = slots.iter().map(|&slot| values[usize::from(slot)]).collect();
                print(self, &chosen);
            }
            _ => {}
        }
    }
}
