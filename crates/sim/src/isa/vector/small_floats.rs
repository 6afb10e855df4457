//! Binds the conversions to and from floats of 8 and 4 bits. `pk` converts two, and `scalef32` has a scale as well.

use smalti_ir::Result;

use super::Assignment;
use super::operation::lanewise;
use super::sink::{Rest, Rounds};
use super::source::Field;
use crate::arithmetic::scale_of;
use crate::float::{Format, Rounding};
use crate::isa::decoder::Decoder;
use crate::isa::types::{Type, split_types};

/// Where an element of a conversion is: the index of an operand, and the bits there.
type Element = (usize, Field);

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
        for ((index, source_field), result_field) in elements {
            let mut sources = vec![self.source_in(index, Type::Float(from), source_field)?];
            let mut compute = lanewise(|[value]| value);
            if stem.contains("scalef32") {
                sources.push(self.source(self.operand_count() - 1, Type::FloatBits(Format::F32))?);
                compute = lanewise(move |[value, scale]| {
                    let factor = if widens { scale_of(scale) } else { scale_of(scale).recip() };
                    (f64::from_bits(value) * factor).to_bits()
                });
            }
            let mut sink = self.sink(0, Type::Float(to), result_field, Rest::Kept)?;
            sink.rounds = Rounds::Always(Rounding::Nearest);
            assignments.push(Assignment { sources, compute, sink });
        }
        Ok(Some(assignments))
    }

    /// The `count` small floats are one part of a register, which each generation selects in its own way.
    fn widened_elements(&mut self, from: Format, to: Format, count: u32) -> Result<Vec<(Element, Field)>> {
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
            ((1, source), Field::part(first_result + index, to.bits()))
        };
        Ok((0..count).map(element).collect())
    }

    /// Two f32 are two operands, and two of 16 bits are one. The end of `op_sel` chooses the part of the result.
    fn narrowed_elements(&mut self, from: Format, to: Format) -> Vec<(Element, Field)> {
        let op_sel = self.take_bits("op_sel").unwrap_or_default();
        let selector_bits = if to.bits() == 8 { 1 } else { 2 };
        let part = op_sel.iter().rev().take(selector_bits).fold(0, |part, &bit| 2 * part + u32::from(bit));
        let element = |index: u32| {
            let source = if from.bits() == 32 {
                (1 + index as usize, Field::part(false, 32))
            } else {
                (1, Field::part(index, 16))
            };
            (source, Field::part(2 * part + index, to.bits()))
        };
        (0..2).map(element).collect()
    }
}
