//! Loops and branches. A value keeps one layout on all its ways through them.

use smalti_ir::{Block, Result, Use, bail};
use smalti_std::scf::OpKind as Scf;

use super::{Reader, unsupported};
use crate::inference::layouts::Space;
use crate::inference::problem::Var;

/// The bounds and the step of `scf.for`.
const LOOP_BOUNDS: usize = 3;

impl Reader<'_> {
    pub(super) fn control(&mut self, kind: Scf) -> Result<()> {
        let ir = self.ir;
        let op = self.op;
        match kind {
            Scf::For => {
                for index in self.with_layouts(op.results(ir)) {
                    let var = self.pass_on(LOOP_BOUNDS + index, index)?;
                    self.enter(0, 1 + index, var)?;
                    self.leave(0, index, var)?;
                }
            }
            Scf::While => {
                for index in self.with_layouts(op.operands(ir)) {
                    let var = self.operand(index).and_then(|var| self.only_vectors(var))?;
                    self.enter(0, index, var)?;
                    self.leave(1, index, var)?;
                }
                for index in self.with_layouts(op.results(ir)) {
                    let var = self.result(index).and_then(|var| self.only_vectors(var))?;
                    self.enter(1, index, var)?;
                    self.leave(0, 1 + index, var)?;
                }
            }
            Scf::If | Scf::IndexSwitch => {
                for index in self.with_layouts(op.results(ir)) {
                    let var = self.result(index).and_then(|var| self.only_vectors(var))?;
                    for region in 0..op.regions(ir).len() {
                        self.leave(region, index, var)?;
                    }
                }
            }
            // The op around them has given their operands variables.
            Scf::Yield | Scf::Condition => {}
            _ => return unsupported(),
        }
        Ok(())
    }

    pub(super) fn warp_map(&mut self) -> Result<()> {
        for index in self.with_layouts(self.op.operands(self.ir)) {
            let var = self.operand(index)?;
            self.enter(0, index, var)?;
        }
        Ok(())
    }

    fn only_vectors(&self, var: Var) -> Result<Var> {
        if self.problem.array(var).space == Space::Registers {
            Ok(var)
        } else {
            bail!("JAX cannot pass a buffer through this op")
        }
    }

    fn block(&self, region: usize) -> Result<Block> {
        self.op.regions(self.ir)[region].entry(self.ir).map_or_else(unsupported, Ok)
    }

    /// Gives `var` to an argument of a region.
    fn enter(&mut self, region: usize, argument: usize, var: Var) -> Result<()> {
        let Some(&value) = self.block(region)?.arguments(self.ir).get(argument) else { return unsupported() };
        self.define_as(value, var)
    }

    /// Gives `var` to an operand of the op that ends a region.
    fn leave(&mut self, region: usize, index: usize, var: Var) -> Result<()> {
        let Some(op) = self.block(region)?.terminator(self.ir) else { return unsupported() };
        self.problem.of_operands.insert(Use { op, index }, var);
        Ok(())
    }
}
