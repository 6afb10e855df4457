//! Reading number literals. A literal's type often follows it, so it is kept as text until that is known.

use std::borrow::Cow;

use num_bigint::{BigInt, BigUint};

use crate::text::lexer::Tok;
use crate::text::parser::{Parser, unescape};
use crate::{Attr, AttrKind, FloatFormat, Result, Scalar, Type, bail, ensure, error};

/// A number, `true`, `false` or a string, as it stands in the source.
#[derive(Clone, Copy)]
pub(super) struct Literal<'a> {
    pub kind: Tok,
    pub offset: usize,
    is_negative: bool,
    spelling: &'a [u8],
}

impl<'a> Literal<'a> {
    fn text(self) -> &'a str {
        str::from_utf8(self.spelling).unwrap_or_default()
    }

    /// The bytes of a string.
    pub fn string(self) -> Option<Cow<'a, [u8]>> {
        (self.kind == Tok::String).then(|| unescape(self.spelling))
    }

    fn float_bits(self, format: FloatFormat) -> Result<u128> {
        let text = self.text();
        match (self.kind, text.strip_prefix("0x")) {
            (Tok::Float, _) => {
                ensure!(!self.is_negative || format.is_signed(), "{format} has no negative values");
                let bits = format.parse_decimal(text).ok_or_else(|| error!("this is not a float"))?;
                Ok(if self.is_negative { format.negate(bits) } else { bits })
            }
            (Tok::Integer, Some(_)) if self.is_negative => bail!("the bits of a float in hexadecimal take no sign"),
            (Tok::Integer, Some(digits)) => {
                let bits = u128::from_str_radix(digits, 16).ok().filter(|&bits| format.holds(bits));
                bits.ok_or_else(|| error!("these are more bits than the {} of {format}", format.width()))
            }
            (Tok::Integer, None) => bail!("a value of {format} needs a point, as in 1.0"),
            _ => bail!("expected a value of {format}"),
        }
    }

    fn digits_and_radix(self) -> (&'a str, u32) {
        self.text().strip_prefix("0x").map_or((self.text(), 10), |digits| (digits, 16))
    }

    /// The value of an integer whose magnitude fits 64 bits, if `scalar` holds it.
    #[inline]
    fn small_integer(self, scalar: Scalar) -> Option<i128> {
        let (digits, radix) = self.digits_and_radix();
        let magnitude = u64::from_str_radix(digits, radix).ok()?;
        let bits = u64::BITS - magnitude.checked_sub(self.is_negative.into())?.leading_zeros();
        let value = if self.is_negative { -i128::from(magnitude) } else { magnitude.into() };
        scalar.holds(self.is_negative, bits.into()).then_some(value)
    }

    fn write_integer(self, scalar: Scalar, out: &mut Vec<u8>) -> Result<()> {
        if let Some(value) = self.small_integer(scalar) {
            scalar.write(&value.to_le_bytes(), value < 0, out);
            return Ok(());
        }
        let (digits, radix) = self.digits_and_radix();
        let digits = digits.trim_start_matches('0');
        ensure!(!digits.is_empty(), "an integer zero takes no sign");
        // Each digit is more than three bits, which spares converting a number that cannot fit.
        let may_fit = (digits.len() - 1) * 3 < scalar.width() as usize;
        let magnitude = may_fit.then(|| BigUint::parse_bytes(digits.as_bytes(), radix)).flatten().map(BigInt::from);
        let value = magnitude.map(|magnitude| if self.is_negative { -magnitude } else { magnitude });
        ensure!(
            value.is_some_and(|value| scalar.write_exact(&value, out)),
            "this integer is out of range for its type"
        );
        Ok(())
    }

    /// Appends the value as `scalar` stores it.
    pub fn write(self, scalar: Scalar, out: &mut Vec<u8>) -> Result<()> {
        match (scalar, self.kind) {
            (Scalar::Float(format), _) => scalar.write(&self.float_bits(format)?.to_le_bytes(), false, out),
            (_, Tok::Integer) => self.write_integer(scalar, out)?,
            (Scalar::Int { width: 1, .. }, Tok::Word) => out.push((self.spelling == b"true").into()),
            (_, Tok::Word) => bail!("'{}' is a value of i1 only", self.text()),
            _ => bail!("expected an integer, as the type says"),
        }
        Ok(())
    }
}

impl<'a> Parser<'a> {
    /// Reads a number with its sign, `true`, `false` or a string.
    pub(super) fn literal(&mut self) -> Result<Literal<'a>> {
        let offset = self.offset();
        let is_negative = self.eat(Tok::Minus);
        let kind = self.peek();
        let spelling = self.spelling();
        let takes_no_sign = kind == Tok::String || matches!(spelling, b"true" | b"false");
        if !matches!(kind, Tok::Integer | Tok::Float) && (is_negative || !takes_no_sign) {
            return Err(self.expected("a number"));
        }
        self.advance();
        Ok(Literal { kind, offset, is_negative, spelling })
    }

    /// Reads a float, in decimal or as its bits in hexadecimal, and returns its bits.
    pub fn float(&mut self, format: FloatFormat) -> Result<u128> {
        let literal = self.literal()?;
        self.locate(literal.offset, literal.float_bits(format))
    }

    /// Reads a number, and its type unless that is given or left to the default.
    pub(super) fn number_attr(&mut self, ty: Option<Type>) -> Result<Attr> {
        let literal = self.literal()?;
        let default = if literal.kind == Tok::Float { Type::F64 } else { Type::I64 };
        let ty = self.optional_type_suffix(ty)?.unwrap_or(default);
        let scalar = self.locate(literal.offset, Scalar::require(self.cx, ty))?;
        if scalar.width() <= 64
            && let Some(value) = literal.small_integer(scalar)
        {
            return Ok(self.cx.intern_attr(AttrKind::Integer { ty, value: scalar.wrap(value as i64) }));
        }
        let mut bytes = Vec::new();
        self.locate(literal.offset, literal.write(scalar, &mut bytes))?;
        Ok(self.cx.scalar_attr(ty, scalar, &bytes))
    }
}
