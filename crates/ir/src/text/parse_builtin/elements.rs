//! Reading dense and sparse elements, and dense arrays.

use smallvec::SmallVec;

use super::numbers::Literal;
use crate::text::lexer::Tok;
use crate::text::parser::{Delimiter, Parser};
use crate::{Attr, Context, Dense, Result, Scalar, Shape, Signedness, Type, ensure, error};

/// The most bytes that the numbers of one list may take beyond what their text would at 128 bits each.
const WIDE_INTEGER_BUDGET: usize = 64 << 20;

/// Nested lists of items, flattened.
struct Nest<T> {
    /// Empty if there are no brackets: one element stands for all, or none is given.
    shape: Shape,
    items: SmallVec<[T; 2]>,
}

impl<T> Nest<T> {
    fn new() -> Self {
        Self { shape: Shape::new(), items: SmallVec::new() }
    }

    /// Checks that the brackets fit `ty`, and that each element has `parts` items.
    fn check(&self, cx: &Context, ty: Type, parts: usize) -> Result<()> {
        let shape = &self.shape[..];
        let given = self.items.len();
        ensure!(
            shape.is_empty() || ty.shape(cx) == Some(shape),
            "these elements have the shape {shape:?}, unlike {}",
            ty.brief(cx)
        );
        let all = ty.element_count(cx).and_then(|count| usize::try_from(count).ok()?.checked_mul(parts));
        let is_splat = shape.is_empty() && given == parts;
        ensure!(is_splat || all == Some(given), "{given} values do not fill {}", ty.brief(cx));
        Ok(())
    }
}

/// The bytes of a string such as `"0x0AFF"`.
pub(super) fn decode_hex(text: &[u8]) -> Result<Vec<u8>> {
    let invalid = || error!("expected a string of 0x and pairs of hexadecimal digits");
    let digits = text.strip_prefix(b"0x").filter(|digits| digits.len().is_multiple_of(2)).ok_or_else(invalid)?;
    let mut bytes = vec![0; digits.len() / 2];
    faster_hex::hex_decode(digits, &mut bytes).map_err(|_| invalid())?;
    Ok(bytes)
}

impl<'a> Parser<'a> {
    pub(super) fn dense_elements(&mut self, ty: Option<Type>) -> Result<Attr> {
        self.expect(Tok::Less)?;
        if self.peek() == Tok::Bang || self.peek() == Tok::Word && self.at_builtin_type() {
            return self.elements_after_their_type();
        }
        let literals = if self.peek() == Tok::Greater { Nest::new() } else { self.nest(Self::element_literals)? };
        self.expect(Tok::Greater)?;
        let ty = self.type_suffix(ty)?;
        self.elements_of_type(&literals, ty)
    }

    /// Reads the rest of `dense<tensor<2xi8> : [1 : i8, 2 : i8]>`.
    fn elements_after_their_type(&mut self) -> Result<Attr> {
        let ty = self.ty()?;
        self.expect(Tok::Colon)?;
        let elements = self.nest(|parser, items| parser.attr().map(|attr| items.push(attr)))?;
        self.expect(Tok::Greater)?;
        elements.check(self.cx, ty, 1)?;
        check_budget(Dense::layout(self.cx, ty)?.scalar(), elements.items.len())?;
        self.cx.dense_from_attrs(ty, &elements.items)
    }

    pub(super) fn sparse_elements(&mut self, ty: Option<Type>) -> Result<Attr> {
        let (indices, values) = self.in_angles(|parser| {
            if parser.peek() == Tok::Greater {
                return Ok((Nest::new(), Nest::new()));
            }
            let indices = parser.nest(Self::element_literals)?;
            parser.expect(Tok::Comma)?;
            Ok((indices, parser.nest(Self::element_literals)?))
        })?;
        let cx = self.cx;
        let ty = self.type_suffix(ty)?;
        let one_index = [indices.items.len().min(1) as i64, ty.rank(cx).unwrap_or(0) as i64];
        let index_shape = if indices.shape.is_empty() { &one_index } else { &indices.shape[..] };
        let value_shape = if values.shape.is_empty() { &index_shape[..1] } else { &values.shape[..] };
        let indices = self.elements_of_type(&indices, cx.tensor(index_shape, Type::I64))?;
        cx.sparse(ty, indices, self.elements_of_type(&values, cx.tensor(value_shape, ty.element(cx)))?)
    }

    /// Reads what stands inside `array<...>`.
    pub(super) fn dense_array(&mut self) -> Result<Attr> {
        let start = self.offset();
        let element = self.ty()?;
        let scalar = self.locate(start, Scalar::of_array_element(self.cx, element))?;
        let mut literals = SmallVec::<[Literal<'_>; 8]>::new();
        if self.eat(Tok::Colon) {
            literals = self.collect(Delimiter::None, Self::literal)?;
        }
        if let Some(number) = literals.iter().find(|literal| scalar.width() == 1 && literal.kind != Tok::Word) {
            return Err(self.error_at(number.offset, "an array of i1 holds 'true' and 'false'"));
        }
        // Unlike elsewhere, an unsigned type takes a negative number here.
        let scalar = match scalar {
            Scalar::Int { width, signedness: Signedness::Unsigned } => {
                Scalar::Int { width, signedness: Signedness::Signless }
            }
            _ => scalar,
        };
        self.cx.dense_array_from_bytes(element, &self.literal_bytes(&literals, scalar)?)
    }

    fn nest<T>(&mut self, leaf: fn(&mut Self, &mut SmallVec<[T; 2]>) -> Result<()>) -> Result<Nest<T>> {
        let mut items = SmallVec::new();
        let mut shape = self.nest_level(&mut |parser| leaf(parser, &mut items))?;
        shape.reverse();
        Ok(Nest { shape, items })
    }

    /// Reads a leaf or a list, and returns its shape, innermost dimension first.
    fn nest_level(&mut self, leaf: &mut impl FnMut(&mut Self) -> Result<()>) -> Result<Shape> {
        if self.peek() != Tok::LSquare {
            return leaf(self).map(|()| Shape::new());
        }
        let mut shape = Shape::new();
        let mut length = 0;
        self.nested(|parser| {
            parser.list(Delimiter::Square, |parser| {
                let start = parser.offset();
                let item_shape = parser.nest_level(leaf)?;
                if length > 0 && item_shape != shape {
                    return Err(parser.error_at(start, "this item differs in shape from the one before it"));
                }
                (shape, length) = (item_shape, length + 1);
                Ok(())
            })
        })?;
        shape.push(length);
        Ok(shape)
    }

    /// Reads a literal, or the two of a complex number.
    fn element_literals(&mut self, literals: &mut SmallVec<[Literal<'a>; 2]>) -> Result<()> {
        let is_pair = self.eat(Tok::LParen);
        literals.push(self.literal()?);
        if is_pair {
            literals.push(self.enclosed(Tok::Comma, Self::literal, Tok::RParen)?);
        }
        Ok(())
    }

    fn elements_of_type(&self, literals: &Nest<Literal<'_>>, ty: Type) -> Result<Attr> {
        let cx = self.cx;
        let element = ty.element(self.cx);
        if ty.has_static_shape(cx) && element.bit_width(cx).is_none() {
            literals.check(cx, ty, 1)?;
            let strings = literals.items.iter().map(|literal| match literal.string() {
                Some(text) => Ok(cx.intern(text)),
                None => Err(self.error_at(literal.offset, format!("an element of {} is a string", ty.brief(cx)))),
            });
            return cx.dense_strings(ty, &strings.collect::<Result<Vec<_>>>()?);
        }
        let layout = Dense::layout(cx, ty)?;
        if let ([], [only]) = (&literals.shape[..], &literals.items[..])
            && let Some(text) = only.string()
        {
            let data = decode_hex(&text)?;
            // Some revisions of MLIR pack `i1` into bits.
            return cx.dense_from_bytes(ty, &data).or_else(|error| cx.dense_from_bits(ty, &data).map_err(|_| error));
        }
        literals.check(cx, ty, if layout.is_complex() { 2 } else { 1 })?;
        cx.dense_from_bytes(ty, &self.literal_bytes(&literals.items, layout.scalar())?)
    }

    fn literal_bytes(&self, literals: &[Literal<'_>], scalar: Scalar) -> Result<Vec<u8>> {
        check_budget(scalar, literals.len())?;
        let mut data = Vec::with_capacity(literals.len() * scalar.size());
        for literal in literals {
            self.locate(literal.offset, literal.write(scalar, &mut data))?;
        }
        Ok(data)
    }
}

fn check_budget(scalar: Scalar, count: usize) -> Result<()> {
    let excess = scalar.size().saturating_sub(16).saturating_mul(count);
    ensure!(excess <= WIDE_INTEGER_BUDGET, "{count} integers of {} bits take too much memory", scalar.width());
    Ok(())
}
