//! Reading builtin attributes.

use smallvec::SmallVec;

use crate::text::lexer::Tok;
use crate::text::parser::{Delimiter, Parser};
use crate::{Attr, AttrKind, DYNAMIC, Name, Result, Shape, Type};

/// Reads what follows a keyword, given the attribute's type if that is known.
type KeywordReader = fn(&mut Parser<'_>, Option<Type>) -> Result<Attr>;

fn keyword_reader(word: &[u8]) -> Option<KeywordReader> {
    Some(match word {
        b"true" => |_, _| Ok(Attr::TRUE),
        b"false" => |_, _| Ok(Attr::FALSE),
        b"unit" => |_, _| Ok(Attr::UNIT),
        b"loc" => |parser, _| parser.enclosed(Tok::LParen, Parser::loc_body, Tok::RParen).map(Attr::from),
        b"dense" => |parser, ty| parser.dense_elements(ty),
        b"sparse" => |parser, ty| parser.sparse_elements(ty),
        b"dense_resource" => |parser, ty| parser.resource_elements(ty),
        b"array" => |parser, _| parser.in_angles(Parser::dense_array),
        b"affine_map" => |parser, _| Ok(parser.cx.affine_map(&parser.in_angles(Parser::affine_map)?)),
        b"affine_set" => |parser, _| Ok(parser.cx.integer_set(&parser.in_angles(Parser::integer_set)?)),
        b"strided" => |parser, _| parser.in_angles(Parser::strided_layout),
        b"distinct" => |parser, _| parser.distinct_attr(),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(in crate::text) fn at_builtin_attr(&self) -> bool {
        match self.peek() {
            Tok::Integer | Tok::Float | Tok::Minus | Tok::String | Tok::Symbol | Tok::LSquare | Tok::LBrace => true,
            _ => keyword_reader(self.spelling()).is_some() || self.at_builtin_type(),
        }
    }

    pub(in crate::text) fn builtin_attr(&mut self, ty: Option<Type>) -> Result<Attr> {
        match self.peek() {
            Tok::Integer | Tok::Float | Tok::Minus => self.number_attr(ty),
            Tok::String => {
                let text = self.name()?;
                Ok(self.cx.typed_string(text, self.optional_type_suffix(ty)?.unwrap_or(Type::NONE)))
            }
            Tok::Symbol => self.symbol_attr(),
            Tok::LSquare => {
                let items: SmallVec<[Attr; 8]> = self.collect(Delimiter::Square, Self::attr)?;
                Ok(self.cx.array(&items))
            }
            Tok::LBrace => self.dict().map(Attr::from),
            _ => {
                let start = self.offset();
                let Some(read) = keyword_reader(self.spelling()) else {
                    let ty = self.optional_type()?.ok_or_else(|| self.expected("an attribute"))?;
                    return Ok(self.cx.type_attr(ty));
                };
                self.advance();
                let attr = read(self, ty);
                self.locate(start, attr)
            }
        }
    }

    #[inline]
    pub(super) fn enclosed<T>(
        &mut self,
        open: Tok,
        read: impl FnOnce(&mut Self) -> Result<T>,
        close: Tok,
    ) -> Result<T> {
        self.expect(open)?;
        let inside = read(self)?;
        self.expect(close)?;
        Ok(inside)
    }

    pub(super) fn in_angles<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.enclosed(Tok::Less, read, Tok::Greater)
    }

    /// `known`, or else the type after a colon if one is next.
    pub(super) fn optional_type_suffix(&mut self, known: Option<Type>) -> Result<Option<Type>> {
        if known.is_none() && self.eat(Tok::Colon) { self.ty().map(Some) } else { Ok(known) }
    }

    /// `known`, or else the type after a colon.
    pub(super) fn type_suffix(&mut self, known: Option<Type>) -> Result<Type> {
        known.map_or_else(|| self.colon_type(), Ok)
    }

    fn symbol_attr(&mut self) -> Result<Attr> {
        let root = self.symbol_name()?;
        let mut nested = SmallVec::<[Name; 2]>::new();
        while self.peek() == Tok::Colon && self.peek_second() == Tok::Colon {
            self.advance();
            self.advance();
            nested.push(self.symbol_name()?);
        }
        Ok(self.cx.intern_attr(AttrKind::Symbol { root, nested: &nested }))
    }

    fn strided_layout(&mut self) -> Result<Attr> {
        let integer_or_dynamic =
            |parser: &mut Self| if parser.eat(Tok::Question) { Ok(DYNAMIC) } else { parser.integer() };
        let strides: Shape = self.collect(Delimiter::Square, integer_or_dynamic)?;
        let mut offset = 0;
        if self.eat(Tok::Comma) {
            self.expect_keyword("offset")?;
            self.expect(Tok::Colon)?;
            offset = integer_or_dynamic(self)?;
        }
        Ok(self.cx.strided(offset, &strides))
    }

    fn distinct_attr(&mut self) -> Result<Attr> {
        let number = self.enclosed(Tok::LSquare, Self::integer, Tok::RSquare)?;
        let value = self.in_angles(Self::optional_attr)?.unwrap_or(Attr::UNIT);
        let attr = *self.values.builtin.distinct.entry(number).or_insert_with(|| self.cx.distinct(value));
        let is_same = matches!(attr.kind(self.cx), AttrKind::Distinct { value: earlier, .. } if earlier == value);
        crate::ensure!(is_same, "distinct[{number}] held another attribute before");
        Ok(attr)
    }
}
