//! Reads a kernel as variables and constraints.

mod buffers;
mod control;
mod matrices;
mod vectors;

use std::cmp::Reverse;

use hashbrown::HashMap;
use smalti_gpu::llvm::MlirUndefOp;
use smalti_ir::builtin::UnrealizedConversionCastOp;
use smalti_ir::{Attr, Ir, Op, Result, Use, Value, bail, ensure};
use smalti_std::{memref, scf, vector};

use super::layouts::{Array, Layout, Space};
use super::problem::{Constraint, Problem, Var, Variable};
use super::relation::Relation;
use crate::layout::RegisterLayout;
use crate::{CustomPrimitiveOp, OpKind};

const HOPPER: (i64, i64) = (9, 0);

pub fn read(ir: &Ir, module: Op) -> Result<Problem> {
    let problem = Problem { arch: crate::architecture(ir, module).unwrap_or(HOPPER), ..Problem::default() };
    let mut reader = Reader { ir, op: module, problem, aliases: HashMap::new() };
    let mut walk = module.walk(ir);
    while let Some(op) = walk.next() {
        // Its body is lowered already, and handles registers itself.
        if op.is::<CustomPrimitiveOp>(ir) {
            walk.skip_regions();
        }
        if op.operand_types(ir).chain(op.result_types(ir)).any(|ty| Space::of(ir, ty).is_some()) {
            reader.op = op;
            reader.problem.ops.push(op);
            reader.read_op().map_err(|error| op.blame(ir, error))?;
        }
    }
    reader.connect()?;
    Ok(reader.problem)
}

struct Reader<'a> {
    ir: &'a Ir,
    /// The op that is being read.
    op: Op,
    problem: Problem,
    /// Slices of memory with the same `alias_id` are one buffer.
    aliases: HashMap<(Space, i64), Var>,
}

impl<'a> Reader<'a> {
    fn read_op(&mut self) -> Result<()> {
        let ir = self.ir;
        let op = self.op;
        if let Some(kind) = OpKind::of(ir, op) {
            self.mosaic(kind)
        } else if let Some(kind) = vector::OpKind::of(ir, op) {
            self.vector(kind)
        } else if let Some(kind) = memref::OpKind::of(ir, op) {
            self.memref(kind)
        } else if let Some(kind) = scf::OpKind::of(ir, op) {
            self.control(kind)
        } else if op.is::<MlirUndefOp>(ir) || (op.is::<UnrealizedConversionCastOp>(ir) && op.operands(ir).is_empty()) {
            for index in self.with_layouts(op.results(ir)) {
                self.result(index)?;
            }
            Ok(())
        } else {
            self.arithmetic()
        }
    }

    fn mosaic(&mut self, kind: OpKind) -> Result<()> {
        use OpKind::*;
        match kind {
            VectorLoad | MultimemLoadReduce => self.load(),
            VectorStore | AsyncStoreSmem => self.store(kind == AsyncStoreSmem),
            BroadcastedIota => {
                let result = self.result(0)?;
                self.require(Relation::NotSplat(result));
                Ok(())
            }
            BroadcastInDim => self.broadcast_in_dim(),
            VectorConcat => self.concatenation(),
            LayoutCast => self.layout_cast(),
            OptimizationBarrier => self.barrier(),
            CustomPrimitive => self.custom_primitive(),
            DebugPrint | PrintLayout | TmemDealloc => self.operand(0).map(drop),

            SliceSMEM | SliceTmem => self.slice(),
            GetClusterRef => self.pass_on(0, 0).map(drop),
            WithTransforms | TmemLayoutCast => self.buffer_cast(),
            TryClusterCancel | QueryClusterCancel => {
                let buffer = self.operand(0)?;
                self.fix(buffer, Layout::PLAIN);
                Ok(())
            }
            AsyncLoad | AsyncStore | AsyncPrefetch => self.copy(kind),
            AsyncLoadIm2col => self.im2col(),
            WarpMap => self.warp_map(),

            WGMMA => self.wgmma(),
            MMA => self.mma(),
            TcGen05MMA => self.tcgen05_mma(),
            TmemAlloc => self.tmem_alloc(),
            AsyncLoadTmem => self.load_tmem(),
            AsyncStoreTmem => self.store_tmem(),
            AsyncStoreSmemToTmem | AsyncStoreScalesSmemToTmem | AsyncStoreSparseMetadataSmemToTmem => {
                self.smem_to_tmem(kind)
            }
            _ => unsupported(),
        }
    }

    /// The positions of those of `values` that have layouts.
    fn with_layouts(&self, values: &'a [Value]) -> impl Iterator<Item = usize> + use<'a> {
        let ir = self.ir;
        (0..values.len()).filter(move |&index| Space::of(ir, values[index].ty(ir)).is_some())
    }

    fn operand_space(&self, index: usize) -> Option<Space> {
        Space::of(self.ir, self.op.operands(self.ir)[index].ty(self.ir))
    }

    /// The type of an operand.
    fn operand_array(&self, index: usize) -> Result<Array> {
        Array::of(self.ir, self.op.operands(self.ir)[index].ty(self.ir))
    }

    fn array(&self, var: Var) -> Array {
        self.problem.array(var).clone()
    }

    fn new_variable(&mut self, like: Value) -> Result<Var> {
        let array = Array::of(self.ir, like.ty(self.ir))?;
        self.problem.variables.push(Variable { array, op: self.op, allocation: None });
        Ok(Var(self.problem.variables.len() - 1))
    }

    fn of_value(&self, value: Value) -> Result<Var> {
        match self.problem.of_values.get(&value) {
            Some(&var) => Ok(var),
            None => bail!("takes a {} that no op of the kernel gives a layout", value.ty(self.ir).display(self.ir)),
        }
    }

    /// The variable of an operand: a new one for a vector, and for a buffer the one that it has.
    fn operand(&mut self, index: usize) -> Result<Var> {
        let value = self.op.operands(self.ir)[index];
        let is_vector = self.operand_space(index) == Some(Space::Registers);
        let var = if is_vector { self.new_variable(value)? } else { self.of_value(value)? };
        self.take_as(index, var);
        Ok(var)
    }

    fn take_as(&mut self, index: usize, var: Var) {
        self.problem.of_operands.insert(Use { op: self.op, index }, var);
    }

    /// A new variable for a result.
    fn result(&mut self, index: usize) -> Result<Var> {
        let value = self.op.results(self.ir)[index];
        let var = self.new_variable(value)?;
        self.problem.of_values.insert(value, var);
        Ok(var)
    }

    /// Has `value` share the variable of something that has the same shape.
    fn define_as(&mut self, value: Value, var: Var) -> Result<()> {
        let own = Array::of(self.ir, value.ty(self.ir))?;
        let other = self.problem.array(var);
        let is_alike = own.shape == other.shape && own.space == other.space;
        ensure!(is_alike, "{} cannot share its layout with {}", own.text(self.ir), other.text(self.ir));
        self.problem.of_values.insert(value, var);
        Ok(())
    }

    /// Gives an operand and a result one variable.
    fn pass_on(&mut self, operand: usize, result: usize) -> Result<Var> {
        let var = self.operand(operand)?;
        self.define_as(self.op.results(self.ir)[result], var)?;
        Ok(var)
    }

    fn require(&mut self, relation: Relation) {
        self.problem.constraints.push(Constraint { relation, op: self.op });
    }

    fn fix(&mut self, var: Var, layout: Layout) {
        self.require(Relation::OneOf(var, vec![layout]));
    }

    fn require_tiled(&mut self, var: Var) {
        self.require(Relation::NotSplat(var));
        self.require(Relation::NotStrided(var));
    }

    /// An attribute that is a boolean.
    fn flag(&self, name: &str) -> Option<bool> {
        self.op.attr(self.ir, name).and_then(Attr::as_bool)
    }

    /// The entries of an attribute that is an array.
    fn list(&self, name: &str) -> &'a [Attr] {
        self.op.attr(self.ir, name).and_then(|list| list.as_array(self.ir)).unwrap_or_default()
    }

    fn register_layout(&self, attr: Attr) -> Result<RegisterLayout> {
        let layout = RegisterLayout::from_attr(self.ir, attr)?;
        if let RegisterLayout::Tiled(tiled) = &layout {
            let canonical = tiled.canonical();
            ensure!(
                *tiled == canonical,
                "JAX takes this layout only as {}",
                canonical.to_attr(self.ir)?.display(self.ir)
            );
        }
        Ok(layout)
    }

    /// Adds the flow of each vector to its users. A loop yields values that come after it, so this is done last.
    fn connect(&mut self) -> Result<()> {
        let mut flows = Vec::new();
        for op in self.problem.ops.clone() {
            self.op = op;
            for index in self.with_layouts(op.operands(self.ir)) {
                let Some(&to) = self.problem.of_operands.get(&Use { op, index }) else {
                    return Err(op.error(self.ir, format!("JAX has no layout for its operand #{index}")));
                };
                let from = self.of_value(op.operands(self.ir)[index]).map_err(|error| op.blame(self.ir, error))?;
                match self.operand_space(index) {
                    _ if from == to => {}
                    Some(Space::Registers) => flows.push(Constraint { relation: Relation::Flow { from, to }, op }),
                    _ if op.is::<scf::YieldOp>(self.ir) => self.require(Relation::Same(from, to)),
                    _ => {}
                }
            }
        }
        // Of the users of one value, the last has the first say.
        flows.sort_by_key(|flow| {
            let [first, second] = flow.relation.vars();
            (first.min(second), Reverse(first.max(second)))
        });
        self.problem.constraints.extend(flows);
        Ok(())
    }
}

fn unsupported<T>() -> Result<T> {
    bail!("JAX cannot lower this op on vectors, shared memory or tensor memory, so it has no layouts")
}
