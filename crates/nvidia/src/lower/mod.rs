//! Turns the body of a launch into a function of the llvm dialect, in one walk.
//!
//! Each value of the kernel maps to one new value, but for a memref, which maps to the parts of its [`View`]. The
//! emitter makes equal ops once and folds constants. So the thread's index, which JAX computes anew for each use, and
//! the descriptors of views never reach LLVM.

mod arithmetic;
mod buffers;
mod control;
mod debug;
mod function;
mod math;
mod nvvm;
mod passed_on;
mod threads;
mod vectors;

use hashbrown::HashMap;
use smalti_gpu::emit::Emitter;
use smalti_gpu::{gpu, llvm};
use smalti_ir::builtin::UnrealizedConversionCastOp;
use smalti_ir::limits::with_stack;
use smalti_ir::{Block, Error, Ir, Op, Result, Type, TypeKind, Value, bail, error, interrupt};
use smalti_mosaic::BarrierType;
use smalti_std::{arith, cf, memref, scf, ub, vector};

use self::buffers::View;
pub use self::function::to_llvm;
use crate::launch::Launch;

/// LLVM's numbers for NVIDIA's address spaces.
const GENERIC: u32 = 0;
const GLOBAL: u32 = 1;
const SHARED: u32 = 3;
const LOCAL: u32 = 5;

#[derive(Clone)]
enum Lowered {
    Value(Value),
    /// A memref, or its descriptor.
    View(View),
}

struct Lowering<'a> {
    e: Emitter<'a>,
    /// The module of the kernel, which has the symbols that it uses.
    source: Op,
    launch: &'a Launch,
    lowered: HashMap<Value, Lowered>,
}

fn unsupported() -> Error {
    error!("cannot be compiled for NVIDIA's GPUs")
}

fn is_memref(ir: &Ir, ty: Type) -> bool {
    matches!(ty.kind(ir), TypeKind::MemRef { .. })
}

fn is_vector(ir: &Ir, ty: Type) -> bool {
    matches!(ty.kind(ir), TypeKind::Vector { .. })
}

impl Lowering<'_> {
    fn ir(&self) -> &Ir {
        self.e.ir
    }

    /// The type that LLVM has for `ty`. It has no floats below 16 bits, and its vectors have one dimension.
    fn ty(&self, ty: Type) -> Result<Type> {
        let ir = self.ir();
        if is_memref(ir, ty) {
            return self.descriptor_type(ty);
        }
        if is_vector(ir, ty) {
            return Ok(ir.vector(&[ty.element_count(ir).unwrap_or(1)], self.ty(ty.element(ir))?));
        }
        Ok(match ty.bit_width(ir) {
            _ if ty == Type::INDEX || BarrierType::cast(ir, ty).is_some() => Type::I64,
            Some(bits) if bits < 16 || ty.as_integer(ir).is_some() => ir.int_type(bits),
            _ if llvm::is_compatible(ir, ty) => ty,
            _ => bail!("the type {} cannot be compiled for NVIDIA's GPUs", ty.brief(ir)),
        })
    }

    fn types(&self, values: &[Value]) -> Result<Vec<Type>> {
        values.iter().map(|value| self.ty(value.ty(self.ir()))).collect()
    }

    fn result_type(&self, op: Op) -> Result<Type> {
        self.ty(op.results(self.ir())[0].ty(self.ir()))
    }

    /// The one new value for `old`. That of a memref is its descriptor.
    fn value(&mut self, old: Value) -> Result<Value> {
        match self.lowered[&old].clone() {
            Lowered::Value(value) => Ok(value),
            Lowered::View(view) => Ok(self.descriptor(&view, self.ty(old.ty(self.ir()))?)),
        }
    }

    fn values(&mut self, old: &[Value]) -> Result<Vec<Value>> {
        old.iter().map(|&value| self.value(value)).collect()
    }

    fn operands(&mut self, op: Op) -> Result<Vec<Value>> {
        let old = op.operands(self.ir()).to_vec();
        self.values(&old)
    }

    fn bind(&mut self, old: &[Value], new: impl IntoIterator<Item = Value>) {
        self.lowered.extend(old.iter().copied().zip(new.into_iter().map(Lowered::Value)));
    }

    /// Lowers the ops of `block` but for its terminator, and gives the operands of that.
    fn block(&mut self, block: Block) -> Result<Vec<Value>> {
        let ops: Vec<Op> = block.ops(self.ir()).collect();
        let (&terminator, ops) = ops.split_last().expect("a verified block ends in a terminator");
        for &op in ops {
            with_stack(|| self.op(op))?;
        }
        self.operands(terminator)
    }

    fn op(&mut self, op: Op) -> Result<()> {
        interrupt::check()?;
        self.e.loc = op.loc(self.ir());
        let results = self.results_of(op).map_err(|error| op.blame(self.ir(), error))?;
        let old = op.results(self.e.ir);
        self.lowered.extend(old.iter().copied().zip(results));
        Ok(())
    }

    fn results_of(&mut self, op: Op) -> Result<Vec<Lowered>> {
        let ir = self.ir();
        let values = if let Some(kind) = arith::OpKind::of(ir, op) {
            vec![self.arithmetic(op, kind)?]
        } else if let Some(kind) = llvm::OpKind::of(ir, op) {
            self.pass_on(op, kind)?
        } else if let Some(kind) = vector::OpKind::of(ir, op) {
            self.vector_op(op, kind)?
        } else if let Some(kind) = memref::OpKind::of(ir, op) {
            return self.memref_op(op, kind);
        } else if op.is::<UnrealizedConversionCastOp>(ir) {
            return Ok(vec![self.conversion(op)?]);
        } else if op.is::<gpu::DynamicSharedMemoryOp>(ir) {
            return Ok(vec![Lowered::View(self.shared_memory())]);
        } else if let Some(kind) = gpu::OpKind::of(ir, op) {
            self.gpu_op(op, kind)?
        } else if let Some(kind) = smalti_gpu::nvvm::OpKind::of(ir, op) {
            self.nvvm_op(op, kind)?.into_iter().collect()
        } else if let Some(kind) = smalti_std::math::OpKind::of(ir, op) {
            vec![self.math(op, kind)?]
        } else if let Some(kind) = scf::OpKind::of(ir, op) {
            self.control(op, kind)?
        } else if let Some(assertion) = op.cast::<cf::AssertOp>(ir) {
            self.assertion(assertion)?;
            Vec::new()
        } else if op.is::<ub::PoisonOp>(ir) {
            vec![self.e.poison(self.result_type(op)?)]
        } else {
            return Err(unsupported());
        };
        Ok(values.into_iter().map(Lowered::Value).collect())
    }
}
