//! `generate-runtime-verification`

use smalti_ir::{Builder, DYNAMIC, Op, Place, Result, Value};
use smalti_passes::{Pass, PassDef, PassRun, pass_options};

use super::slice_of;
use crate::arith::{self, IntPredicate as Predicate};
use crate::memref::OpKind as MemRef;
use crate::slices::Mixed;
use crate::tensor::OpKind as Tensor;
use crate::{cf, memref, tensor};

/// Puts a `cf.assert` before each op of memref and tensor whose indices or sizes can be wrong when it runs.
pub static GENERATE_RUNTIME_VERIFICATION: PassDef = PassDef::of::<RuntimeVerification>(
    "generate-runtime-verification",
    "Assert that indices, slices and sizes fit at run time",
);

pass_options! {
    struct RuntimeVerification {
        /// With 0 a message has only the location, with 1 also the op
        "verbose-level" => verbosity: i64 = 1,
    }
}

impl Pass for RuntimeVerification {
    fn run(&self, pass: &mut PassRun<'_>, root: Op) -> Result<()> {
        for op in root.walk(pass).skip(1).collect::<Vec<_>>() {
            let loc = op.loc(pass);
            let b = Builder::at(pass, Place::Before(op)).with_loc(loc).unchecked();
            Checks { b, op, is_verbose: self.verbosity > 0 }.build().map_err(|error| op.blame(pass, error))?;
        }
        Ok(())
    }
}

/// Builds the checks of one op.
struct Checks<'a> {
    b: Builder<'a>,
    op: Op,
    is_verbose: bool,
}

impl Checks<'_> {
    fn build(&mut self) -> Result<()> {
        let op = self.op;
        let operand = |checks: &Self, index: usize| op.operands(&checks.b)[index];
        match (MemRef::of(&self.b, op), Tensor::of(&self.b, op)) {
            (Some(MemRef::Load | MemRef::GenericAtomicRmw), _) | (_, Some(Tensor::Extract)) => self.indices_after(0),
            (Some(MemRef::Store | MemRef::AtomicRmw), _) | (_, Some(Tensor::Insert)) => self.indices_after(1),
            (Some(MemRef::Subview), _) | (_, Some(Tensor::ExtractSlice)) => self.slice_in(operand(self, 0)),
            (_, Some(Tensor::InsertSlice)) => self.slice_in(operand(self, 1)),
            (Some(MemRef::Cast), _) | (_, Some(Tensor::Cast)) => self.cast(operand(self, 0)),
            (Some(MemRef::Copy), _) => self.same_sizes(operand(self, 0), operand(self, 1)),
            (Some(MemRef::Dim), _) | (_, Some(Tensor::Dim)) => {
                let rank = self.rank(operand(self, 0))?;
                let dim = operand(self, 1);
                let exists = arith::cmpi(&mut self.b, Predicate::Ult, dim, rank)?;
                self.assert(exists, "the dimension does not exist")
            }
            _ => Ok(()),
        }
    }

    fn assert(&mut self, holds: Value, fault: &str) -> Result<()> {
        let b = &mut self.b;
        let place = self.op.loc(b).display(b).to_string();
        let message = if self.is_verbose {
            format!("{place}: '{}': {fault}", self.op.name(b))
        } else {
            format!("{place}: {fault}")
        };
        cf::assert(b, holds, &message).map(drop)
    }

    fn index(&mut self, index: Mixed) -> Result<Value> {
        match index.value() {
            Some(value) => Ok(value),
            None => arith::constant_index(&mut self.b, index.extent()),
        }
    }

    fn shape(&self, shaped: Value) -> Option<Vec<i64>> {
        shaped.ty(&self.b).shape(&self.b).map(<[i64]>::to_vec)
    }

    fn rank(&mut self, shaped: Value) -> Result<Value> {
        match self.shape(shaped) {
            Some(shape) => arith::constant_index(&mut self.b, shape.len() as i64),
            None if shaped.ty(&self.b).is_tensor(&self.b) => tensor::rank(&mut self.b, shaped),
            None => memref::rank(&mut self.b, shaped),
        }
    }

    fn size(&mut self, shaped: Value, dim: usize) -> Result<Value> {
        let known = self.shape(shaped).map_or(DYNAMIC, |shape| shape[dim]);
        if known != DYNAMIC {
            return arith::constant_index(&mut self.b, known);
        }
        let dim = arith::constant_index(&mut self.b, dim as i64)?;
        if shaped.ty(&self.b).is_tensor(&self.b) {
            tensor::dim(&mut self.b, shaped, dim)
        } else {
            memref::dim(&mut self.b, shaped, dim)
        }
    }

    /// The operands after the one at `position` index it. An unsigned comparison also catches a negative index.
    fn indices_after(&mut self, position: usize) -> Result<()> {
        let operands = self.op.operands(&self.b).to_vec();
        for (dim, &index) in operands[position + 1..].iter().enumerate() {
            let size = self.size(operands[position], dim)?;
            let fits = arith::cmpi(&mut self.b, Predicate::Ult, index, size)?;
            self.assert(fits, &format!("index {dim} is out of bounds"))?;
        }
        Ok(())
    }

    /// Along each dimension the slice is empty, or its first and its last element lie in `whole`.
    fn slice_in(&mut self, whole: Value) -> Result<()> {
        let Some([offsets, sizes, strides]) = slice_of(&self.b, self.op) else { return Ok(()) };
        for dim in 0..offsets.len() {
            let [offset, count, stride] =
                [self.index(offsets[dim])?, self.index(sizes[dim])?, self.index(strides[dim])?];
            let size = self.size(whole, dim)?;
            let b = &mut self.b;
            let [zero, one] = [arith::constant_index(b, 0)?, arith::constant_index(b, 1)?];
            let steps = arith::subi(b, count, one)?;
            let span = arith::muli(b, steps, stride)?;
            let last = arith::addi(b, offset, span)?;
            let first_fits = arith::cmpi(b, Predicate::Ult, offset, size)?;
            let last_fits = arith::cmpi(b, Predicate::Ult, last, size)?;
            let ends_fit = arith::andi(b, first_fits, last_fits)?;
            let has_elements = arith::cmpi(b, Predicate::Sgt, count, zero)?;
            let is_empty = arith::cmpi(b, Predicate::Eq, count, zero)?;
            let fits = arith::select(b, has_elements, ends_fit, is_empty)?;
            self.assert(fits, &format!("the slice is out of bounds in dimension {dim}"))?;
        }
        Ok(())
    }

    /// The rank and the sizes that the result states, and that the type of `source` leaves open.
    fn cast(&mut self, source: Value) -> Result<()> {
        let Some(stated) = self.shape(self.op.results(&self.b)[0]) else { return Ok(()) };
        let known = self.shape(source);
        if known.is_none() {
            let rank = self.rank(source)?;
            self.equal(rank, stated.len() as i64, "the rank differs")?;
        }
        for (dim, &size) in stated.iter().enumerate() {
            if size != DYNAMIC && known.as_ref().is_none_or(|known| known[dim] == DYNAMIC) {
                let actual = self.size(source, dim)?;
                self.equal(actual, size, &format!("the size of dimension {dim} differs"))?;
            }
        }
        Ok(())
    }

    fn equal(&mut self, actual: Value, stated: i64, fault: &str) -> Result<()> {
        let stated = arith::constant_index(&mut self.b, stated)?;
        let is_equal = arith::cmpi(&mut self.b, Predicate::Eq, actual, stated)?;
        self.assert(is_equal, fault)
    }

    fn same_sizes(&mut self, source: Value, target: Value) -> Result<()> {
        let (Some(from), Some(to)) = (self.shape(source), self.shape(target)) else { return Ok(()) };
        for dim in (0..from.len()).filter(|&dim| from[dim] == DYNAMIC || to[dim] == DYNAMIC) {
            let [from, to] = [self.size(source, dim)?, self.size(target, dim)?];
            let is_equal = arith::cmpi(&mut self.b, Predicate::Eq, from, to)?;
            self.assert(is_equal, &format!("the size of dimension {dim} differs"))?;
        }
        Ok(())
    }
}
