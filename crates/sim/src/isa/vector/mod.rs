//! Vector arithmetic.
//!
//! An instruction becomes one or two [`Assignment`]s. Each reads some [`Source`]s, applies an [`Operation`] in every
//! lane, and writes a [`Destination`]. Sources and destinations know the modifiers and the parts of registers, so an
//! operation sees only numbers: integers that are extended to 64 bits, and floats as f64. Packed instructions, pairs of
//! instructions and those with a carry have two assignments, and both are computed before either is written.

mod compare;
mod destination;
mod dots;
mod dpp;
mod floats;
mod integers;
mod lanes;
mod operation;
mod packed;
mod plain;
mod small_floats;
mod source;

pub use compare::Predicate;
use destination::Destination;
use dpp::Dpp;
pub use integers::{leading_bits, trailing_zeros};
use operation::{Compute, Operation};
use smalti_ir::Result;
use source::Source;

use super::decoder::{Decoder, Run, in_registers};
use super::hazards::Unit;
use super::syntax::Statement;

struct Assignment {
    sources: Vec<Source>,
    compute: Compute,
    destination: Destination,
}

impl Decoder<'_> {
    pub(super) fn vector(&mut self, name: &str) -> Result<Option<Run>> {
        self.unit = Unit::Vector;
        if name == "nop" {
            return Ok(Some(in_registers(|_| {})));
        }
        if let Some(run) = self.between_lanes(name)? {
            return Ok(Some(run));
        }
        let dpp = self.dpp()?;
        let mut assignments = self.assignments(name)?;
        if let Some(dpp) = &dpp {
            for source in assignments.iter_mut().flat_map(|assignment| &mut assignment.sources) {
                source.permute_if_first(dpp);
            }
        }
        Ok(runner(assignments, dpp))
    }

    /// Two instructions that RDNA issues together.
    pub(super) fn dual(&mut self, partner: Statement<'_>) -> Result<Option<Run>> {
        self.unit = Unit::Vector;
        let first = self.assignments(self.statement.name.trim_start_matches("v_dual_"))?;
        self.statement.operands = partner.operands;
        let second = self.assignments(partner.name.trim_start_matches("v_dual_"))?;
        if first.is_empty() || second.is_empty() {
            return Ok(None);
        }
        Ok(runner(first.into_iter().chain(second).collect(), None))
    }

    /// The scalar unit of gfx1201 has some of the vector instructions on floats.
    pub(super) fn scalar_float(&mut self, name: &str) -> Result<Option<Run>> {
        Ok(runner(self.assignments(name)?, None))
    }

    /// Empty if the simulator lacks the instruction.
    fn assignments(&mut self, name: &str) -> Result<Vec<Assignment>> {
        for family in [Self::small_float_conversion, Self::dot, Self::packed, Self::plain] {
            if let Some(assignments) = family(self, name)? {
                return Ok(assignments);
            }
        }
        Ok(Vec::new())
    }
}

/// What executes the `assignments`, or `None` if there are none.
fn runner(assignments: Vec<Assignment>, dpp: Option<Dpp>) -> Option<Run> {
    debug_assert!(assignments.len() <= 2);
    let mut assignments = assignments.into_iter();
    let first = assignments.next()?;
    let second = assignments.next();
    Some(Box::new(move |wave, _, _| {
        let lanes = dpp.as_ref().map_or(wave.active(), |dpp| dpp.written_lanes(wave.active()));
        let mut values = [0; 64];
        (first.compute)(&first.sources, wave, &mut values);
        if let Some(second) = &second {
            let mut values = [0; 64];
            (second.compute)(&second.sources, wave, &mut values);
            second.destination.write(wave, &mut values, lanes)?;
        }
        first.destination.write(wave, &mut values, lanes)
    }))
}
