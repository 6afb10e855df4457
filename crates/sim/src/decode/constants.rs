//! Operands: names, literals and constant expressions.

use smalti_ir::{Result, ensure, error};

use super::{Decoder, Row, Value};
use crate::float::{Format, mask};
use crate::machine::GARBAGE;
use crate::text::{Cursor, MAX_DEPTH, Type, unescape};

const CASTS: [&str; 5] = ["addrspacecast", "bitcast", "inttoptr", "ptrtoint", "trunc"];

/// Whether a word starts a value, and is no attribute before one.
fn starts_value(word: &str) -> bool {
    let keywords =
        ["true", "false", "null", "undef", "poison", "zeroinitializer", "splat", "getelementptr", "add", "sub", "xor"];
    keywords.contains(&word) || CASTS.contains(&word) || word.starts_with("f0x") || word.starts_with("c\"")
}

/// A float as LLVM 22 or LLVM 24 writes it.
fn float_bits(cursor: &mut Cursor<'_>, format: Format) -> Option<u64> {
    let (word, hex) = (cursor.take(), |digits| u64::from_str_radix(digits, 16).ok());
    let infinity = format.top_exponent() | if word.starts_with('-') { format.sign_bit() } else { 0 };
    let quiet = 1 << (format.fraction - 1);
    let bits = match word.trim_start_matches(['+', '-']) {
        "inf" => infinity,
        "qnan" => infinity | quiet,
        kind @ ("nan" | "snan") => {
            let [_, payload, _] = [(); 3].map(|()| cursor.take());
            infinity | hex(payload.strip_prefix("0x")?)? | if kind == "nan" { quiet } else { 0 }
        }
        _ => match (["f0x", "0xH", "0xR"].iter().find_map(|prefix| word.strip_prefix(prefix)), word.strip_prefix("0x"))
        {
            (Some(digits), _) => hex(digits)?,
            // A NaN keeps its payload, which a conversion might change.
            (_, Some(digits)) if format == Format::F32 && f64::from_bits(hex(digits)?).is_nan() => {
                hex(digits).map(|bits| (bits >> 63) << 31 | infinity | (bits & mask(52)) >> 29)?
            }
            (_, Some(digits)) => format.encode(f64::from_bits(hex(digits)?)),
            _ => format.encode(word.parse().ok()?),
        },
    };
    Some(bits & mask(format.bits()))
}

/// The words of a decimal integer, lowest first, in two's complement.
fn integer_words(literal: &str, count: usize) -> Option<Vec<u64>> {
    let (digits, is_negative) = literal.strip_prefix('-').map_or((literal, false), |digits| (digits, true));
    let mut words = vec![0u64; count];
    for digit in Some(digits).filter(|digits| !digits.is_empty())?.chars() {
        let mut carry = i128::from(digit.to_digit(10)?) * if is_negative { -1 } else { 1 };
        for word in &mut words {
            carry += i128::from(*word) * 10;
            (*word, carry) = (carry as u64, carry >> 64);
        }
    }
    Some(words)
}

impl<'a> Decoder<'a> {
    pub(super) fn ty(&self, cursor: &mut Cursor<'_>) -> Result<Type> {
        Type::parse(cursor, self.outline)
    }

    /// Reads a type and a value of it.
    pub(super) fn typed_value(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        self.typed_at(cursor, 0)
    }

    /// The same after a comma.
    pub(super) fn next_value(&mut self, cursor: &mut Cursor<'a>) -> Result<Value> {
        cursor.expect(",").and_then(|()| self.typed_value(cursor))
    }

    pub(super) fn value(&mut self, cursor: &mut Cursor<'a>, ty: &Type) -> Result<Value> {
        self.value_at(cursor, ty, 0)
    }

    pub(super) fn typed_at(&mut self, cursor: &mut Cursor<'a>, depth: usize) -> Result<Value> {
        let ty = self.ty(cursor)?;
        if ty == Type::Void { Ok(Value::VOID) } else { self.value_at(cursor, &ty, depth) }
    }

    fn value_at(&mut self, cursor: &mut Cursor<'a>, ty: &Type, depth: usize) -> Result<Value> {
        ensure!(depth < MAX_DEPTH, "this constant is nested too deeply");
        cursor.skip_words(starts_value);
        let start = *cursor;
        let from_words = |words: &dyn Fn(usize) -> u64| {
            let rows =
                ty.leaves()?.into_iter().enumerate().map(|(index, leaf)| Row::Constant(words(index) & mask(leaf.bits)));
            Ok(Value { ty: ty.clone(), rows: rows.collect() })
        };
        let value = match (cursor.take(), ty) {
            (name, _) if name.starts_with('%') => self.local(name).cloned(),
            (name, Type::Pointer(_)) if name.starts_with('@') => {
                let address = self.variables.get(name).ok_or_else(|| error!("{name} is no variable"))?;
                from_words(&|_| *address)
            }
            ("false" | "null" | "zeroinitializer", _) => from_words(&|_| 0),
            ("true", _) => from_words(&|_| 1),
            ("undef" | "poison", _) => from_words(&|_| GARBAGE),
            (opener @ ("<" | "[" | "{"), _) => self.members(cursor, ty, opener, depth + 1),
            (text, _) if text.starts_with("c\"") => Ok(Value {
                ty: ty.clone(),
                rows: unescape(text).into_iter().map(|byte| Row::Constant(byte.into())).collect(),
            }),
            (word, _) if starts_value(word) && !word.starts_with("f0x") => self.expression(cursor, word, ty, depth + 1),
            (_, &Type::Float(format)) => {
                *cursor = start;
                float_bits(cursor, format).map_or_else(|| Err(start.expected("a float")), |bits| from_words(&|_| bits))
            }
            (word, _) => match integer_words(word, ty.leaf_count() as usize).filter(|_| matches!(ty, Type::Int(_))) {
                Some(words) => from_words(&|index| words[index]),
                None => Err(start.expected("a value")),
            },
        }?;
        ensure!(
            value.ty == *ty && value.rows.len() as u64 == ty.leaf_count(),
            "'{}' does not have the type that is written before it",
            start.peek()
        );
        Ok(value)
    }

    fn members(&mut self, cursor: &mut Cursor<'a>, ty: &Type, opener: &str, depth: usize) -> Result<Value> {
        let is_packed = opener == "<" && cursor.eat("{");
        let closer = if opener == "{" || is_packed {
            "}"
        } else if opener == "[" {
            "]"
        } else {
            ">"
        };
        let members = cursor.list(closer, |cursor| self.typed_at(cursor, depth))?;
        if is_packed {
            cursor.expect(">")?;
        }
        (0..).zip(&members).try_for_each(|(index, member)| member.check_type(ty.member(index)?.0))?;
        Ok(Value { ty: ty.clone(), rows: members.into_iter().flat_map(|member| member.rows).collect() })
    }

    /// Operations on constants make no step, so an expression is decoded as the instruction is.
    fn expression(&mut self, cursor: &mut Cursor<'a>, opcode: &str, ty: &Type, depth: usize) -> Result<Value> {
        while matches!(cursor.peek(), "inbounds" | "nuw" | "nusw" | "nsw") {
            cursor.take();
        }
        cursor.expect("(")?;
        let value = if opcode == "getelementptr" {
            self.element_pointer(cursor, depth)?
        } else {
            let first = self.typed_at(cursor, depth)?;
            match (opcode, ty) {
                ("splat", Type::Vector(count, element)) => {
                    first.check_type(element).and_then(|()| ty.leaves())?;
                    Value { ty: ty.clone(), rows: first.rows.repeat(*count as usize) }
                }
                _ if cursor.eat("to") => self.cast(opcode, &first, &self.ty(cursor)?)?,
                _ => {
                    let second = cursor.expect(",").and_then(|()| self.typed_at(cursor, depth))?;
                    self.integer_binary(opcode, &first, &second)?
                }
            }
        };
        cursor.expect(")").map(|()| value)
    }
}
