//! Binds the conversions to and from floats of 8 and 4 bits. `pk` converts two, and `scalef32` has a scale as well.

use smalti_ir::Result;

use super::Assignment;
use super::destination::{Rounds, Unused};
use super::operation::lanewise;
use super::source::Field;
use crate::arithmetic::conversion_scale;
use crate::float::{Format, Rounding};
use crate::isa::decoder::Decoder;
use crate::isa::types::{Type, split_types};

/// Where one element of a conversion comes from, and where it goes.
struct Element {
    /// The index of the operand that it is in.
    operand: usize,
    source: Field,
    result: Field,
}

impl Decoder<'_> {
    pub(super) fn small_float_conversion(&mut self, name: &str) -> Result<Option<Vec<Assignment>>> {
        let (stem, types) = split_types(name, self.arch);
        let [Type::Float(to), Type::Float(from)] = types[..] else { return Ok(None) };
        let widens = from.bits() <= 8;
        let count = match stem {
            _ if !widens && to.bits() > 8 => return Ok(None),
            "cvt" | "cvt_scalef32" if widens => 1,
            "cvt_pk" | "cvt_scalef32_pk" => 2,
            _ => return Ok(None),
        };
        let elements = if widens { self.widened_elements(from, to, count)? } else { self.narrowed_elements(from, to) };

        let mut assignments = Vec::new();
        for Element { operand, source, result } in elements {
            let mut sources = vec![self.source_in(operand, Type::Float(from), source)?];
            let mut compute = lanewise(|[value]| value);
            if stem.contains("scalef32") {
                sources.push(self.source(self.operand_count() - 1, Type::FloatBits(Format::F32))?);
                compute = lanewise(move |[value, scale]| {
                    let factor = if widens { conversion_scale(scale) } else { conversion_scale(scale).recip() };
                    (f64::from_bits(value) * factor).to_bits()
                });
            }
            let mut destination = self.destination(0, Type::Float(to), result, Unused::Preserved)?;
            destination.rounds = Rounds::Always(Rounding::Nearest);
            assignments.push(Assignment { sources, compute, destination });
        }
        Ok(Some(assignments))
    }

    /// The `count` small floats are one part of a register, which each generation selects in its own way.
    fn widened_elements(&mut self, from: Format, to: Format, count: u32) -> Result<Vec<Element>> {
        let op_sel = self.take_bits("op_sel").unwrap_or_default();
        let bit = |position: usize| u32::from(op_sel.get(position) == Some(&true));
        let part_bits = count * from.bits();
        let start = match (self.take("src0_sel"), self.take_number("byte_sel")?) {
            (Some(name), _) => Field::named(name).shift,
            (_, Some(byte)) => 8 * (byte as u32 % 4),
            _ if part_bits == 16 => 16 * bit(0),
            _ => 8 * (bit(0) + 2 * bit(1)),
        };
        // A single f16 goes to either half.
        let first_result = if count == 1 && to.bits() == 16 { bit(2) } else { 0 };
        let element = |index: u32| {
            let source = Field { shift: start + index * from.bits(), bits: from.bits() };
            Element { operand: 1, source, result: Field::part(first_result + index, to.bits()) }
        };
        Ok((0..count).map(element).collect())
    }

    /// Two f32 are two operands, and two of 16 bits are one. The end of `op_sel` chooses the part of the result.
    fn narrowed_elements(&mut self, from: Format, to: Format) -> Vec<Element> {
        let op_sel = self.take_bits("op_sel").unwrap_or_default();
        let selector_bits = if to.bits() == 8 { 1 } else { 2 };
        let part = op_sel.iter().rev().take(selector_bits).fold(0, |part, &bit| 2 * part + u32::from(bit));
        let element = |index: u32| {
            let result = Field::part(2 * part + index, to.bits());
            if from.bits() == 32 {
                Element { operand: 1 + index as usize, source: Field::low(32), result }
            } else {
                Element { operand: 1, source: Field::part(index, 16), result }
            }
        };
        (0..2).map(element).collect()
    }
}
