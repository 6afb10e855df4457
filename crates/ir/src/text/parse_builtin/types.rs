//! Reading builtin types.

use smallvec::SmallVec;

use crate::text::lexer::Tok;
use crate::text::parser::{Delimiter, Parser};
use crate::{Attr, DYNAMIC, FloatFormat, Result, Shape, Signedness, Type, TypeKind, Types};

const CONTAINERS: [&[u8]; 5] = [b"tensor", b"vector", b"memref", b"complex", b"tuple"];

/// The type that is written as this one word.
fn simple_type(word: &[u8]) -> Option<TypeKind<'static>> {
    let (signedness, digits) = match word {
        b"index" => return Some(TypeKind::Index),
        b"none" => return Some(TypeKind::None),
        b"token" => return Some(TypeKind::Token),
        b"mxi8" => return Some(TypeKind::MxInt8),
        [b'i', digits @ ..] => (Signedness::Signless, digits),
        [b's', b'i', digits @ ..] => (Signedness::Signed, digits),
        [b'u', b'i', digits @ ..] => (Signedness::Unsigned, digits),
        _ => return FloatFormat::from_name(word).map(TypeKind::Float),
    };
    let width = digits.iter().try_fold(0u32, |width, &digit| {
        Some(width.saturating_mul(10).saturating_add(char::from(digit).to_digit(10)?))
    })?;
    (!digits.is_empty()).then_some(TypeKind::Integer { width, signedness })
}

impl Parser<'_> {
    pub(in crate::text) fn at_builtin_type(&self) -> bool {
        match self.peek() {
            Tok::LParen => true,
            Tok::Word => CONTAINERS.contains(&self.spelling()) || simple_type(self.spelling()).is_some(),
            _ => false,
        }
    }

    pub(in crate::text) fn builtin_type(&mut self) -> Result<Type> {
        let start = self.offset();
        let word = self.spelling();
        let ty = match self.peek() {
            Tok::LParen => self.function_type_parts().map(|(inputs, results)| self.cx.function_type(&inputs, &results)),
            Tok::Word if CONTAINERS.contains(&word) => self.container_type(word),
            _ => {
                let kind = simple_type(word).ok_or_else(|| self.expected("a type"))?;
                self.advance();
                self.cx.checked_type(kind)
            }
        };
        self.locate(start, ty)
    }

    fn container_type(&mut self, keyword: &[u8]) -> Result<Type> {
        self.advance();
        if keyword == b"tuple" {
            let types: Types = self.collect(Delimiter::Angle, Self::ty)?;
            return Ok(self.cx.tuple(&types));
        }
        self.expect(Tok::Less)?;
        let ty = match keyword {
            b"tensor" => self.tensor_type(),
            b"vector" => self.vector_type(),
            b"memref" => self.memref_type(),
            _ => self.cx.checked_type(TypeKind::Complex(self.ty()?)),
        }?;
        self.expect(Tok::Greater)?;
        Ok(ty)
    }

    fn tensor_type(&mut self) -> Result<Type> {
        let shape = self.shape_or_unranked()?;
        let element = self.ty()?;
        let Some(shape) = &shape else {
            if self.peek() == Tok::Comma {
                return Err(self.error("an unranked tensor cannot have an encoding"));
            }
            return self.cx.checked_type(TypeKind::UnrankedTensor { element });
        };
        let encoding = if self.eat(Tok::Comma) { self.optional_attr()? } else { None };
        self.cx.checked_type(TypeKind::Tensor { shape, element, encoding })
    }

    fn vector_type(&mut self) -> Result<Type> {
        let mut shape = Shape::new();
        let mut scalable = SmallVec::<[bool; 8]>::new();
        while matches!(self.peek(), Tok::Integer | Tok::LSquare | Tok::Question) {
            let is_scalable = self.eat(Tok::LSquare);
            let (size, mut end) = self.dimension(false)?;
            if is_scalable {
                self.seek(end);
                end = self.token.end;
                self.expect(Tok::RSquare)?;
            }
            self.expect_x_after(end)?;
            shape.push(size);
            scalable.push(is_scalable);
        }
        self.cx.checked_type(TypeKind::Vector { shape: &shape, scalable: &scalable, element: self.ty()? })
    }

    fn memref_type(&mut self) -> Result<Type> {
        let shape = self.shape_or_unranked()?;
        let element = self.ty()?;
        let mut layout = None;
        let mut space = None::<Attr>;
        while self.eat(Tok::Comma) {
            if space.is_some() {
                return Err(self.error("nothing can follow the memory space of a memref"));
            }
            let start = self.offset();
            let attr = self.attr()?;
            match attr.is_memref_layout(self.cx) {
                true if shape.is_none() => return Err(self.error_at(start, "an unranked memref cannot have a layout")),
                true => layout = Some(attr),
                false => space = Some(attr),
            }
        }
        self.cx.checked_type(match &shape {
            Some(shape) => TypeKind::MemRef { shape, element, layout, space },
            None => TypeKind::UnrankedMemRef { element, space },
        })
    }

    /// Reads `2x?x`, or `*x` for `None`.
    fn shape_or_unranked(&mut self) -> Result<Option<Shape>> {
        if self.peek() == Tok::Star {
            return self.expect_x_after(self.token.end).map(|()| None);
        }
        self.dimensions(true, true).map(Some)
    }

    /// Reads `2x?x3`, which may be empty. With `trailing_x`, the last dimension is followed by an `x` too.
    pub fn dimensions(&mut self, allow_dynamic: bool, trailing_x: bool) -> Result<Shape> {
        let mut shape = Shape::new();
        while matches!(self.peek(), Tok::Integer | Tok::Question) || !trailing_x && !shape.is_empty() {
            let (size, end) = self.dimension(allow_dynamic)?;
            shape.push(size);
            if trailing_x {
                self.expect_x_after(end)?;
            } else if !self.eat_x_after(end) {
                break;
            }
        }
        Ok(shape)
    }

    /// The size that is next, and where it ends, without stepping over it.
    fn dimension(&self, allow_dynamic: bool) -> Result<(i64, usize)> {
        let size = match self.peek() {
            Tok::Question if allow_dynamic => DYNAMIC,
            // The lexer takes the start of `0xf32` for a hexadecimal number.
            Tok::Integer if self.spelling().starts_with(b"0x") => return Ok((0, self.offset() + 1)),
            Tok::Integer => self.text().parse().map_err(|_| self.error("this dimension does not fit 64 bits"))?,
            _ => return Err(self.expected(if allow_dynamic { "a size or '?'" } else { "a static size" })),
        };
        Ok((size, self.token.end))
    }

    /// Goes on at `offset`, and steps over an `x`, which the lexer would join with what follows it.
    fn eat_x_after(&mut self, mut offset: usize) -> bool {
        if self.source.get(offset) != Some(&b'x') {
            self.seek(offset);
            offset = self.offset();
        }
        let found = self.source.get(offset) == Some(&b'x');
        if found {
            self.seek(offset + 1);
        }
        found
    }

    fn expect_x_after(&mut self, offset: usize) -> Result<()> {
        if self.eat_x_after(offset) { Ok(()) } else { Err(self.expected("'x' after the dimension")) }
    }
}
