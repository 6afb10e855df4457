//! Reading types, attributes and locations: aliases, caches, and the choice between builtin and dialect syntax.

use hashbrown::HashMap;

use super::lexer::Tok;
use super::name_table::NameTable;
use super::parse_builtin::BuiltinState;
use super::parser::{Delimiter, Parser};
use crate::{Attr, Loc, NamedAttr, Result, Type, Types};

pub(super) struct ValueState<'a> {
    pub attr_aliases: NameTable<'a, Attr>,
    pub type_aliases: HashMap<&'a [u8], Type>,
    /// Real programs repeat a few hundred types and attributes, so their text is looked up before it is parsed.
    types_by_text: HashMap<&'a [u8], Type>,
    pub attrs_by_text: HashMap<&'a [u8], Attr>,
    pub builtin: BuiltinState,
}

impl Default for ValueState<'_> {
    fn default() -> Self {
        Self {
            attr_aliases: NameTable::new(b"loc"),
            type_aliases: HashMap::new(),
            types_by_text: HashMap::new(),
            attrs_by_text: HashMap::new(),
            builtin: BuiltinState::default(),
        }
    }
}

impl<'a> Parser<'a> {
    /// The next token and the `<...>` that follows it directly, if that is short and on one line.
    /// Only a guess at where it ends: a cache must check that parsing ends there too.
    #[inline]
    pub(super) fn bracketed_text(&self) -> Option<&'a [u8]> {
        const LONGEST: usize = 512;
        let rest = self.source[self.token.end..].strip_prefix(b"<")?;
        let mut depth = 1;
        for (index, &byte) in rest.iter().take(LONGEST).enumerate() {
            match byte {
                b'<' => depth += 1,
                b'>' if index > 0 && rest[index - 1] == b'-' => {}
                b'>' if depth == 1 => return Some(&self.source[self.token.start..self.token.end + index + 2]),
                b'>' => depth -= 1,
                b'\n' => return None,
                _ => {}
            }
        }
        None
    }

    /// Reads a type.
    pub fn ty(&mut self) -> Result<Type> {
        // Most types end at the first '>', which is quick to find.
        let ahead = &self.source[self.offset()..];
        let short = || memchr::memchr(b'>', &ahead[..ahead.len().min(64)]).map(|end| &ahead[..=end]);
        let mut text = None;
        let known = |text: &'a [u8]| Some((text.len(), *self.values.types_by_text.get(text)?));
        let is_bracketed = self.source.get(self.token.end) == Some(&b'<');
        if is_bracketed
            && let Some((length, ty)) = short().and_then(known).or_else(|| {
                text = self.bracketed_text();
                text.and_then(known)
            })
        {
            self.seek(self.offset() + length);
            return Ok(ty);
        }
        let start = self.offset();
        let ty = self
            .nested(|parser| if parser.peek() == Tok::Bang { parser.extended_type() } else { parser.builtin_type() })?;
        if let Some(text) = text.filter(|text| start + text.len() == self.previous_end) {
            self.values.types_by_text.insert(text, ty);
        }
        Ok(ty)
    }

    /// Reads a type if one is next.
    pub fn optional_type(&mut self) -> Result<Option<Type>> {
        (self.peek() == Tok::Bang || self.at_builtin_type()).then(|| self.ty()).transpose()
    }

    /// Reads `a, b`: one type or more.
    pub fn types(&mut self) -> Result<Types> {
        self.collect(Delimiter::None, Self::ty)
    }

    /// Reads `: type`.
    pub fn colon_type(&mut self) -> Result<Type> {
        self.expect(Tok::Colon)?;
        self.ty()
    }

    /// Reads what follows an arrow: `type` or `(types)`.
    pub fn result_types(&mut self) -> Result<Types> {
        match self.peek() {
            Tok::LParen => self.collect(Delimiter::Paren, Self::ty),
            _ => Ok(Types::from_slice(&[self.ty()?])),
        }
    }

    /// Reads `-> type` or `-> (types)` if an arrow is next.
    pub fn optional_arrow_types(&mut self) -> Result<Types> {
        if self.eat(Tok::Arrow) { self.result_types() } else { Ok(Types::new()) }
    }

    /// Reads `(inputs) -> results`, or an alias of such a type.
    pub fn function_type_parts(&mut self) -> Result<(Types, Types)> {
        if self.peek() != Tok::LParen {
            let start = self.offset();
            let parts = self.ty()?.as_function(self.cx).map(|(inputs, results)| (inputs.into(), results.into()));
            return parts.ok_or_else(|| self.error_at(start, "expected a function type, such as (i32) -> f32"));
        }
        let mut inputs = Types::new();
        self.list(Delimiter::Paren, |parser| parser.ty().map(|ty| inputs.push(ty)))?;
        self.expect(Tok::Arrow)?;
        Ok((inputs, self.result_types()?))
    }

    /// Reads an attribute.
    pub fn attr(&mut self) -> Result<Attr> {
        self.attr_of_type(None)
    }

    /// Reads an attribute. If `ty` is given, a number or elements have that type and no `: type` follows.
    pub fn attr_of_type(&mut self, ty: Option<Type>) -> Result<Attr> {
        self.nested(
            |parser| if parser.peek() == Tok::Hash { parser.extended_attr(ty) } else { parser.builtin_attr(ty) },
        )
    }

    /// Reads an attribute if one is next.
    pub fn optional_attr(&mut self) -> Result<Option<Attr>> {
        self.at_attr().then(|| self.attr()).transpose()
    }

    /// Whether an attribute is next.
    pub fn at_attr(&self) -> bool {
        matches!(self.peek(), Tok::Hash | Tok::Bang) || self.at_builtin_attr()
    }

    /// Reads `{name = value, flag}` and adds its entries to `entries`. A name that is there already is an error.
    pub fn dict_entries<A: smallvec::Array<Item = NamedAttr>>(
        &mut self,
        entries: &mut smallvec::SmallVec<A>,
    ) -> Result<()> {
        const FEW: usize = 16;
        let mut many = hashbrown::HashSet::new();
        self.list(Delimiter::Brace, |parser| {
            let start = parser.offset();
            let text = parser.keyword_or_string()?;
            if text.is_empty() {
                return Err(parser.error_at(start, "the name of an attribute cannot be empty"));
            }
            let name = parser.cx.intern(text);
            if entries.len() >= FEW && many.is_empty() {
                many.extend(entries.iter().map(|entry| entry.name));
            }
            if if many.is_empty() { entries.iter().any(|entry| entry.name == name) } else { !many.insert(name) } {
                return Err(
                    parser.error_at(start, format!("'{}' appears twice in this dictionary", name.as_str(parser.cx)))
                );
            }
            let value = if parser.eat(Tok::Equal) { parser.attr()? } else { Attr::UNIT };
            entries.push(NamedAttr { name, value });
            Ok(())
        })
    }

    /// Reads `{name = value, flag}`.
    pub fn dict(&mut self) -> Result<crate::Dict> {
        let mut entries = smallvec::SmallVec::<[NamedAttr; 8]>::new();
        self.dict_entries(&mut entries)?;
        Ok(self.cx.dict(&entries))
    }

    /// Reads what stands inside `loc(...)`.
    pub fn loc_body(&mut self) -> Result<Loc> {
        let start = self.offset();
        if self.peek() != Tok::Hash {
            return self.nested(Self::builtin_loc);
        }
        let attr = self.extended_attr(None)?;
        attr.as_loc(self.cx).ok_or_else(|| self.error_at(start, format!("{} is not a location", attr.brief(self.cx))))
    }
}
