//! Binds the dot products within a lane, such as `v_dot2_f32_f16` and `v_dot4_i32_i8`.

use smalti_ir::Result;

use super::Assignment;
use super::destination::Unused;
use super::operation::{lanewise, on_floats};
use super::source::Field;
use crate::bits::mask;
use crate::isa::decoder::Decoder;
use crate::isa::types::{Type, U32};
use crate::matrices::Element;

impl Decoder<'_> {
    pub(super) fn dot(&mut self, name: &str) -> Result<Option<Vec<Assignment>>> {
        let words: Vec<&str> = name.split('_').collect();
        let [stem, result, first, ref second @ ..] = words[..] else { return Ok(None) };
        if !stem.starts_with("dot") {
            return Ok(None);
        }
        let Some(result) = Type::named(result, self.arch) else { return Ok(None) };
        // An instruction that names too few sources adds to its result.
        let addend = 3 % self.operand_count().max(1);
        let assignment = match Type::named(first, self.arch) {
            Some(ty @ Type::Float(format)) if format.bits() == 16 => self.dot_of_halves(result, ty, addend)?,
            _ => match [first, second.first().unwrap_or(&first)].map(|name| self.factor_type(name)) {
                [Some(a), Some(b)] => self.dot_of_words(result, [a, b], first.starts_with("iu"), addend)?,
                _ => return Ok(None),
            },
        };
        Ok(Some(vec![assignment]))
    }

    fn factor_type(&self, name: &str) -> Option<Element> {
        Some(match Type::named(&name.replace("iu", "u"), self.arch)? {
            Type::Float(format) => Element::Float(format),
            Type::Signed(bits) => Element::Signed(bits),
            other => Element::Unsigned(other.bits()),
        })
    }

    fn dot_of_halves(&mut self, result: Type, ty: Type, addend: usize) -> Result<Assignment> {
        let modifiers = self.packed_modifiers();
        // A result of 16 bits leaves `op_sel` to the addend and the result.
        let [reads_high, writes_high] = [2, 3].map(|position| result.bits() == 16 && modifiers.is_high(0, position));
        let factors =
            [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(half, position)| self.half_source(&modifiers, half, position, ty));
        let mut sources = factors.into_iter().collect::<Result<Vec<_>>>()?;
        let mut sum = self.source_in(addend, result, Field::part(reads_high, result.bits()))?;
        sum.negates ^= modifiers.negates(0, 2);
        sources.push(sum);

        let mut destination =
            self.destination(0, result, Field::part(writes_high, result.bits()), Unused::Preserved)?;
        destination.clamps = self.flag("clamp");
        Ok(Assignment { sources, compute: on_floats(|[a, b, c, d, sum]| a * b + c * d + sum), destination })
    }

    /// With `has_choice`, `neg_lo` says which factors are signed.
    fn dot_of_words(
        &mut self,
        result: Type,
        mut elements: [Element; 2],
        has_choice: bool,
        addend: usize,
    ) -> Result<Assignment> {
        if has_choice {
            for (element, is_signed) in elements.iter_mut().zip(self.take_bits("neg_lo").unwrap_or_default()) {
                if is_signed {
                    *element = Element::Signed(element.bits());
                }
            }
        }
        let [a_type, b_type] = elements;
        let bits = a_type.bits();
        let compute = lanewise(move |[a, b, sum]| {
            let product = |start: u32| a_type.decode(a >> start & mask(bits)) * b_type.decode(b >> start & mask(bits));
            let total: f64 = (0..32).step_by(bits as usize).map(product).sum();
            match result {
                Type::Float(_) => (total + f64::from_bits(sum)).to_bits(),
                _ => sum.wrapping_add_signed(total as i64),
            }
        });
        let sources = vec![self.source(1, U32)?, self.source(2, U32)?, self.source(addend, result)?];
        let mut destination = self.destination(0, result, Field::low(32), Unused::Preserved)?;
        destination.clamps = self.flag("clamp");
        Ok(Assignment { sources, compute, destination })
    }
}
