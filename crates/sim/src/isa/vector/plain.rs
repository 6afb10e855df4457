//! Binds the instructions that compute one value in each lane, and perhaps a carry.

use smalti_ir::Result;

use super::destination::{Rounds, Unused};
use super::source::Field;
use super::{Assignment, Destination, Operation, Source, compare, floats, integers};
use crate::isa::decoder::Decoder;
use crate::isa::hazards::Unit;
use crate::isa::types::{F32, Type, U32, split_types};

/// Drops the words that only tell the names of one generation from another's. `s_` makes a result scalar.
pub fn common_name(name: &str) -> String {
    let is_of_16_bits = name.ends_with("16");
    let is_noise = |word: &&str| matches!(*word, "nc" | "num" | "iflag" | "s") || *word == "legacy" && is_of_16_bits;
    name.split('_').filter(|word| !is_noise(word)).collect::<Vec<_>>().join("_")
}

impl Decoder<'_> {
    /// The operation of an instruction, and its name without the types.
    pub(super) fn operation<'n>(&mut self, name: &'n str) -> Result<Option<(&'n str, Operation)>> {
        if let Some(byte) = name.strip_prefix("cvt_f32_ubyte").and_then(|byte| byte.parse::<u32>().ok()) {
            let convert = move |[word]: [u64; 1]| f64::from((word >> (8 * byte)) as u8).to_bits();
            return Ok(Some(("cvt", Operation::new(F32, [U32], convert))));
        }
        let (stem, types) = split_types(name, self.arch);
        let (Some(&result), Some(&ty)) = (types.first(), types.last()) else { return Ok(None) };
        let operation = match stem.split_once('_') {
            Some(("cmp" | "cmpx", predicate)) => compare::operation(predicate, ty),
            _ if stem == "bitop3" => Some(integers::truth_table(self.take_number("bitop3")?.unwrap_or(0) as u8, ty)),
            _ if result.float().or(ty.float()).is_some() => floats::operation(stem, result, ty),
            _ => integers::operation(stem, result, ty),
        };
        Ok(operation.map(|operation| (stem, operation)))
    }

    pub(super) fn plain(&mut self, full_name: &str) -> Result<Option<Vec<Assignment>>> {
        let mut name = common_name(full_name);
        // `op_sel` has a bit for each source, and then one for the result.
        let mut high_halves = self.take_bits("op_sel").unwrap_or_default();
        let writes_high_half = high_halves.pop().unwrap_or(false);
        if name == "cvt_hi_f32_f16" {
            name = "cvt_f32_f16".to_owned();
            high_halves = vec![true];
        }
        let Some((stem, operation)) = self.operation(&name)? else { return Ok(None) };

        let is_comparison = operation.result == Type::Mask;
        let sets_exec = stem.starts_with("cmpx");
        // A scalar comparison writes only SCC, and RDNA's `v_cmpx` only EXEC. Neither names a result.
        let has_no_result = is_comparison && (self.unit == Unit::Scalar || sets_exec && self.arch.is_rdna());
        self.first_source = usize::from(!has_no_result) + usize::from(operation.carry.is_some());

        let mut sources = Vec::new();
        for (position, &ty) in operation.sources.iter().enumerate() {
            let is_high = high_halves.get(position) == Some(&true);
            sources.push(match (stem, position) {
                ("mbcnt_lo" | "mbcnt_hi", 2) => Source::lane_index(),
                ("fmac" | "mac", 2) => self.source_in(0, ty, Field::part(writes_high_half, ty.bits()))?,
                ("cndmask", 2) if self.operand_count() == 3 => self.implicit_condition(),
                _ => self.selected_source(position, ty, is_high)?,
            });
        }

        let mut destination = if is_comparison && self.unit == Unit::Scalar {
            Destination::scc()
        } else if is_comparison {
            self.mask_destination((!has_no_result).then_some(0), sets_exec)?
        } else {
            self.selected_destination(full_name, &operation, writes_high_half)?
        };
        destination.clamps = self.flag("clamp") && !is_comparison;
        destination.rounds = if stem == "cvt" { Rounds::ByMode } else { Rounds::Arithmetic };

        let mut assignments = vec![Assignment { sources: sources.clone(), compute: operation.compute, destination }];
        if let Some(compute) = operation.carry {
            assignments.push(Assignment { sources, compute, destination: self.mask_destination(Some(1), false)? });
        }
        Ok(Some(assignments))
    }

    /// The source at `position`, of which SDWA or `op_sel` may select a part.
    fn selected_source(&mut self, position: usize, ty: Type, is_high: bool) -> Result<Source> {
        let field = match self.take(&format!("src{position}_sel")) {
            Some(name) => Field::named(name),
            None if is_high => Field::part(true, 16),
            None => Field::low(ty.bits()),
        };
        self.source_in(self.first_source + position, ty, field)
    }

    fn selected_destination(&mut self, name: &str, operation: &Operation, is_high: bool) -> Result<Destination> {
        let ty = operation.result;
        if let Some(part) = self.take("dst_sel") {
            let unused = match self.take("dst_unused") {
                Some("UNUSED_PRESERVE") => Unused::Preserved,
                Some("UNUSED_SEXT") => Unused::SignExtended,
                _ => Unused::Zeroed,
            };
            return self.destination(0, ty, Field::named(part), unused);
        }
        // On CDNA, only the instructions that can choose a half keep the other one.
        let has_choice =
            operation.sources.len() == 3 && !name.contains("legacy") || matches!(name, "add_i16" | "sub_i16");
        let is_scalar = self.unit == Unit::Scalar || name.starts_with("s_");
        let unused = if !is_scalar && (self.arch.is_rdna() || has_choice) { Unused::Preserved } else { Unused::Zeroed };
        self.destination(0, ty, Field::part(is_high, ty.bits()), unused)
    }
}
