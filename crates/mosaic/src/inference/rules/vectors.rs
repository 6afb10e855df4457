//! The ops that compute on vectors, load them and store them.

use smalti_ir::{Result, Type, ensure};
use smalti_std::arith::OpKind as Arith;
use smalti_std::math::OpKind as Math;
use smalti_std::vector::OpKind as Vector;

use super::{Reader, unsupported};
use crate::inference::divisibility::Multiple;
use crate::inference::layouts::{Layout, Space, Transforms};
use crate::inference::problem::Var;
use crate::inference::relation::{Reduction, Relation, SharedTransfer};

/// The elementwise ops that JAX lowers.
const ARITH: &[Arith] = {
    use Arith::*;
    &[
        Addf, Addi, Andi, Bitcast, Cmpf, Cmpi, Divf, Divsi, Divui, Extf, Extsi, Extui, Floordivsi, Fptosi, Fptoui,
        Maximumf, Maxsi, Maxui, Minimumf, Minsi, Minui, Mulf, Muli, Negf, Ori, Remf, Remsi, Remui, Select, Shli, Shrsi,
        Shrui, Sitofp, Subf, Subi, Truncf, Trunci, Uitofp, Xori,
    ]
};
const MATH: &[Math] = {
    use Math::*;
    &[Absf, Absi, Copysign, Cos, Ctlz, Exp, Exp2, Log, Log2, Round, Roundeven, Rsqrt, Sin, Sqrt, Tanh]
};

impl Reader<'_> {
    pub(super) fn arithmetic(&mut self) -> Result<()> {
        let ir = self.ir;
        let op = self.op;
        let arith = Arith::of(ir, op);
        let is_elementwise = arith.is_some_and(|kind| ARITH.contains(&kind))
            || Math::of(ir, op).is_some_and(|kind| MATH.contains(&kind));
        if arith == Some(Arith::Constant) {
            return self.constant();
        }
        if !is_elementwise || Space::of(ir, op.results(ir)[0].ty(ir)) != Some(Space::Registers) {
            return unsupported();
        }
        let var = self.result(0)?;
        for index in self.with_layouts(op.operands(ir)) {
            self.take_as(index, var);
        }
        Ok(())
    }

    fn constant(&mut self) -> Result<()> {
        let var = self.result(0)?;
        let elements = self.op.attr(self.ir, "value").and_then(|value| value.as_dense(self.ir));
        if elements.is_some_and(|elements| elements.is_splat()) {
            self.fix_as_splat(var);
        } else {
            self.require(Relation::NotSplat(var));
        }
        Ok(())
    }

    fn fix_as_splat(&mut self, var: Var) {
        self.fix(var, Layout::splat(&self.array(var).shape));
    }

    pub(super) fn vector(&mut self, kind: Vector) -> Result<()> {
        let gives_vector = self.with_layouts(self.op.results(self.ir)).next().is_some();
        match kind {
            Vector::Broadcast => {
                ensure!(self.operand_space(0).is_none(), "JAX broadcasts only a scalar with this op");
                let result = self.result(0)?;
                self.fix_as_splat(result);
                Ok(())
            }
            Vector::Reduction => self.operand(0).map(drop),
            Vector::MultiReduction if gives_vector => self.multi_reduction(),
            Vector::ShapeCast => {
                let relation = Relation::Reshaped(self.operand(0)?, self.result(0)?);
                self.require(relation);
                Ok(())
            }
            Vector::Extract if gives_vector => self.extract(),
            // Each thread needs the scalar, and only a splat is in all of them.
            Vector::Extract => {
                let operand = self.operand(0)?;
                self.fix_as_splat(operand);
                Ok(())
            }
            Vector::ExtractStridedSlice => {
                let [whole, part] = [self.operand(0)?, self.result(0)?];
                self.slice_of(whole, part)
            }
            Vector::InsertStridedSlice => {
                let [part, whole] = [self.operand(0)?, self.pass_on(1, 0)?];
                self.slice_of(whole, part)
            }
            _ => unsupported(),
        }
    }

    fn dims(&self, name: &str) -> Vec<usize> {
        let dims = self.op.attr(self.ir, name).and_then(|dims| dims.as_int_array(self.ir, Type::I64));
        dims.unwrap_or_default().iter().map(|&dim| dim as usize).collect()
    }

    fn multi_reduction(&mut self) -> Result<()> {
        let [large, small] = [self.operand(0)?, self.pass_on(1, 0)?];
        let dropped = self.dims("reduction_dims");
        self.require(Relation::NotStrided(large));
        self.require(Relation::Reduced(Reduction { large, small, kept: Vec::new(), dropped, is_broadcast: false }));
        Ok(())
    }

    pub(super) fn broadcast_in_dim(&mut self) -> Result<()> {
        let [small, large] = [self.operand(0)?, self.result(0)?];
        let [from, to] = [small, large].map(|var| self.array(var).shape);
        let places = self.dims("broadcast_dimensions");
        let kept = places.iter().zip(from).filter(|&(&dim, size)| size != to[dim]).map(|(&dim, _)| dim).collect();
        let dropped = (0..to.len()).filter(|dim| !places.contains(dim)).collect();
        self.require(Relation::Reduced(Reduction { large, small, kept, dropped, is_broadcast: true }));
        Ok(())
    }

    /// A part has whole tiles of the whole, so that no register changes its thread.
    fn slice_of(&mut self, whole: Var, part: Var) -> Result<()> {
        let numbers = |name| self.list(name).iter().filter_map(|number| number.as_int(self.ir));
        ensure!(numbers("strides").all(|stride| stride == 1), "JAX slices a vector only with the stride 1");
        let offsets = numbers("offsets").map(Multiple::at).collect();
        self.require(Relation::TileDivides(whole, offsets));
        self.require(Relation::Same(whole, part));
        self.require_tiled(part);
        Ok(())
    }

    fn extract(&mut self) -> Result<()> {
        ensure!(self.op.operands(self.ir).len() == 1, "JAX extracts a vector only at a constant position");
        let [whole, part] = [self.operand(0)?, self.result(0)?];
        self.require(Relation::Same(whole, part));
        self.require_tiled(part);
        Ok(())
    }

    pub(super) fn concatenation(&mut self) -> Result<()> {
        let whole = self.result(0)?;
        self.require_tiled(whole);
        for index in 0..self.op.operands(self.ir).len() {
            let part = self.operand(index)?;
            self.require(Relation::Same(part, whole));
        }
        Ok(())
    }

    pub(super) fn layout_cast(&mut self) -> Result<()> {
        let [from, to] = [self.operand(0)?, self.result(0)?];
        let Some(layout) = self.op.attr(self.ir, "new_layout") else { return unsupported() };
        self.fix(to, Layout::Registers(self.register_layout(layout)?));
        self.require(if self.flag("strict") == Some(true) {
            Relation::Flow { from, to }
        } else {
            Relation::Cast { from, to }
        });
        Ok(())
    }

    pub(super) fn barrier(&mut self) -> Result<()> {
        for index in self.with_layouts(self.op.operands(self.ir)) {
            self.pass_on(index, index)?;
        }
        Ok(())
    }

    pub(super) fn load(&mut self) -> Result<()> {
        let registers = self.result(0)?;
        self.require(Relation::NotSplat(registers));
        self.transfer(registers, 0)
    }

    pub(super) fn store(&mut self, needs_tiles: bool) -> Result<()> {
        let registers = self.operand(0)?;
        if needs_tiles {
            self.require_tiled(registers);
        }
        self.transfer(registers, 1)
    }

    /// Any layout can reach global memory.
    fn transfer(&mut self, registers: Var, buffer: usize) -> Result<()> {
        if self.operand_space(buffer) == Some(Space::Shared) {
            let memory = self.operand(buffer)?;
            let optimized = self.flag("optimized") != Some(false);
            let array = self.operand_array(buffer)?;
            self.require(Relation::SharedTransfer(SharedTransfer { registers, memory, array, optimized }));
        }
        Ok(())
    }

    pub(super) fn custom_primitive(&mut self) -> Result<()> {
        let ir = self.ir;
        let op = self.op;
        let mut in_layouts = self.list("in_layouts").iter();
        let mut in_transforms = self.list("in_transforms").iter();
        for (index, operand) in op.operands(ir).iter().enumerate() {
            let is_shared = crate::dialect::is_smem(ir, operand.ty(ir));
            let stated = if is_shared { in_transforms.next() } else { None };
            let layout = match (self.operand_space(index), stated) {
                (Some(Space::Registers), _) => match in_layouts.next() {
                    Some(&layout) => Layout::Registers(self.register_layout(layout)?),
                    None => return unsupported(),
                },
                (Some(Space::Shared), Some(list)) => {
                    Layout::Shared(Transforms::from_attrs(ir, list.as_array(ir).unwrap_or_default())?)
                }
                _ => continue,
            };
            let var = self.operand(index)?;
            self.fix(var, layout);
        }
        for (index, &layout) in self.with_layouts(op.results(ir)).zip(self.list("out_layouts")) {
            let var = self.result(index)?;
            self.fix(var, Layout::Registers(self.register_layout(layout)?));
        }
        Ok(())
    }
}
