//! Operands: names, literals and constant expressions.

use smalti_ir::{Result, ensure, error};

use super::{Decoder, Leaf, Value};
use crate::bits::mask;
use crate::float::Format;
use crate::llvm_ir::text::{Cursor, MAX_DEPTH, Type, unescape};
use crate::machine::UNINITIALIZED;

const CASTS: [&str; 5] = ["addrspacecast", "bitcast", "inttoptr", "ptrtoint", "trunc"];

/// Whether a word starts a value, and is no attribute before one.
fn starts_value(word: &str) -> bool {
    let keywords =
        ["true", "false", "null", "undef", "poison", "zeroinitializer", "splat", "getelementptr", "add", "sub", "xor"];
    keywords.contains(&word) || CASTS.contains(&word) || word.starts_with("f0x") || word.starts_with("c\"")
}

/// Reads a float as LLVM 22 or LLVM 24 writes it.
fn float_bits(cursor: &mut Cursor<'_>, format: Format) -> Option<u64> {
    let word = cursor.take();
    let sign = if word.starts_with('-') { format.sign_bit() } else { 0 };
    let infinity = sign | format.top_exponent();
    let quiet = 1 << (format.fraction - 1);
    let bits = match word.trim_start_matches(['+', '-']) {
        "inf" => infinity,
        "qnan" => infinity | quiet,
        "nan" => infinity | quiet | nan_payload(cursor)?,
        "snan" => infinity | nan_payload(cursor)?,
        _ => numeral_bits(word, format)?,
    };
    Some(bits & mask(format.bits()))
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// Reads the `(0x1)` of `nan(0x1)`.
fn nan_payload(cursor: &mut Cursor<'_>) -> Option<u64> {
    cursor.expect("(").ok()?;
    let payload = hex(cursor.take().strip_prefix("0x")?);
    cursor.expect(")").ok()?;
    payload
}

fn numeral_bits(word: &str, format: Format) -> Option<u64> {
    // These prefixes are followed by the bits of the format itself.
    if let Some(digits) = ["f0x", "0xH", "0xR"].iter().find_map(|prefix| word.strip_prefix(prefix)) {
        return hex(digits);
    }
    let Some(digits) = word.strip_prefix("0x") else { return Some(format.encode(word.parse().ok()?)) };
    // A plain `0x` is followed by the bits of a double, whatever the type.
    let double = hex(digits)?;
    if format == Format::F32 && f64::from_bits(double).is_nan() {
        // A NaN keeps its payload, which a conversion might change.
        return Some((double >> 63) << 31 | format.top_exponent() | (double & mask(52)) >> 29);
    }
    Some(format.encode(f64::from_bits(double)))
}

/// The words of a decimal integer, lowest first, in two's complement.
fn integer_words(literal: &str, count: usize) -> Option<Vec<u64>> {
    let digits = literal.strip_prefix('-').unwrap_or(literal);
    let sign = if literal.starts_with('-') { -1 } else { 1 };
    if digits.is_empty() {
        return None;
    }
    let mut words = vec![0u64; count];
    for digit in digits.chars() {
        // Horner's rule: multiply all words by ten, and add the digit. A negative carry is a borrow.
        let mut carry = sign * i128::from(digit.to_digit(10)?);
        for word in &mut words {
            carry += i128::from(*word) * 10;
            *word = carry as u64;
            carry >>= 64;
        }
    }
    Some(words)
}

/// The constant of `ty` whose leaves are the `word`s for their indices.
fn constant(ty: &Type, word: impl Fn(usize) -> u64) -> Result<Value> {
    let layouts = ty.leaf_layouts()?;
    let leaves = layouts.iter().enumerate().map(|(index, layout)| Leaf::Constant(word(index) & mask(layout.bits)));
    Ok(Value { ty: ty.clone(), leaves: leaves.collect() })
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
        cursor.expect(",")?;
        self.typed_value(cursor)
    }

    pub(super) fn value(&mut self, cursor: &mut Cursor<'a>, ty: &Type) -> Result<Value> {
        self.value_at(cursor, ty, 0)
    }

    /// Like [`typed_value`](Self::typed_value), for a value that is nested `depth` deep in a constant.
    pub(super) fn typed_at(&mut self, cursor: &mut Cursor<'a>, depth: usize) -> Result<Value> {
        let ty = self.ty(cursor)?;
        if ty == Type::Void { Ok(Value::VOID) } else { self.value_at(cursor, &ty, depth) }
    }

    fn value_at(&mut self, cursor: &mut Cursor<'a>, ty: &Type, depth: usize) -> Result<Value> {
        ensure!(depth < MAX_DEPTH, "this constant is nested too deeply");
        cursor.skip_words(starts_value);
        let start = *cursor;
        let value = match (cursor.take(), ty) {
            (name, _) if name.starts_with('%') => self.local(name),
            (name, Type::Pointer(_)) if name.starts_with('@') => {
                let address = self.variables.get(name).ok_or_else(|| error!("{name} is no variable"))?;
                constant(ty, |_| *address)
            }
            ("false" | "null" | "zeroinitializer", _) => constant(ty, |_| 0),
            ("true", _) => constant(ty, |_| 1),
            ("undef" | "poison", _) => constant(ty, |_| UNINITIALIZED),
            (opener @ ("<" | "[" | "{"), _) => self.members(cursor, ty, opener, depth + 1),
            (text, _) if text.starts_with("c\"") => Ok(Value {
                ty: ty.clone(),
                leaves: unescape(text).into_iter().map(|byte| Leaf::Constant(byte.into())).collect(),
            }),
            (word, _) if starts_value(word) && !word.starts_with("f0x") => self.expression(cursor, word, ty, depth + 1),
            (_, &Type::Float(format)) => {
                *cursor = start;
                let bits = float_bits(cursor, format).ok_or_else(|| start.expected("a float"))?;
                constant(ty, |_| bits)
            }
            (word, Type::Int(_)) => {
                let words = integer_words(word, ty.leaf_count() as usize).ok_or_else(|| start.expected("a value"))?;
                constant(ty, |index| words[index])
            }
            _ => Err(start.expected("a value")),
        }?;
        ensure!(
            value.ty == *ty && value.leaves.len() as u64 == ty.leaf_count(),
            "'{}' does not have the type that is written before it",
            start.peek()
        );
        Ok(value)
    }

    fn members(&mut self, cursor: &mut Cursor<'a>, ty: &Type, opener: &str, depth: usize) -> Result<Value> {
        let is_packed = opener == "<" && cursor.eat("{");
        let closer = match opener {
            "[" => "]",
            "<" if !is_packed => ">",
            _ => "}",
        };
        let members = cursor.list(closer, |cursor| self.typed_at(cursor, depth))?;
        if is_packed {
            cursor.expect(">")?;
        }
        for (index, member) in (0..).zip(&members) {
            let (member_type, _) = ty.member(index)?;
            member.check_type(member_type)?;
        }
        Ok(Value { ty: ty.clone(), leaves: members.into_iter().flat_map(|member| member.leaves).collect() })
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
                    first.check_type(element)?;
                    ty.check_leaf_count()?;
                    Value { ty: ty.clone(), leaves: first.leaves.repeat(*count as usize) }
                }
                _ if cursor.eat("to") => self.cast(opcode, &first, &self.ty(cursor)?)?,
                _ => {
                    cursor.expect(",")?;
                    let second = self.typed_at(cursor, depth)?;
                    self.integer_binary(opcode, &first, &second)?
                }
            }
        };
        cursor.expect(")")?;
        Ok(value)
    }
}
