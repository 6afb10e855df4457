//! The ops of vector. A lowered kernel has only the short vectors of one thread.

use smalti_gpu::llvm::OpKind as Llvm;
use smalti_ir::{DYNAMIC, Op, Result, Type, Value, ensure};
use smalti_std::vector::OpKind;

use super::{Lowering, is_vector, unsupported};

impl Lowering<'_> {
    pub fn vector_op(&mut self, op: Op, kind: OpKind) -> Result<Vec<Value>> {
        let ir = self.ir();
        let is_flat = |value: &Value| !is_vector(ir, value.ty(ir)) || value.ty(ir).rank(ir) <= Some(1);
        let all_are_flat = op.operands(ir).iter().chain(op.results(ir)).all(is_flat);
        ensure!(all_are_flat || kind == OpKind::ShapeCast, "only vectors of one dimension are supported");
        match kind {
            OpKind::Load => return Ok(vec![self.load(op)?]),
            OpKind::Store => return self.store(op).map(|()| Vec::new()),
            _ => {}
        }
        let operands = self.operands(op)?;
        if kind == OpKind::ToElements {
            return Ok(self.e.elements(operands[0]));
        }

        let ty = self.result_type(op)?;
        let count = ty.element_count(self.ir()).unwrap_or(1);
        Ok(vec![match kind {
            OpKind::ShapeCast | OpKind::Bitcast => self.e.bitcast(operands[0], ty),
            OpKind::FromElements => self.e.vector_of(&operands, ty),
            OpKind::Broadcast | OpKind::Extract | OpKind::Insert if self.e.ty(operands[0]) == ty => operands[0],
            OpKind::Broadcast => {
                let element = self.e.elements(operands[0])[0];
                self.e.vector_of(&vec![element; count as usize], ty)
            }
            OpKind::Extract => {
                let position = self.position(op, &operands[1..]);
                self.e.pure(Llvm::Extractelement, &[operands[0], position], &[], ty)
            }
            OpKind::Insert => {
                let position = self.position(op, &operands[2..]);
                self.e.pure(Llvm::Insertelement, &[operands[1], operands[0], position], &[], ty)
            }
            OpKind::Shuffle => {
                let mask = self.numbers(op, "mask");
                self.pick(&operands, mask, ty)
            }
            OpKind::Interleave => self.pick(&operands, (0..count).map(|at| at / 2 + at % 2 * (count / 2)), ty),
            OpKind::ExtractStridedSlice => {
                let start = self.numbers(op, "offsets").first().copied().unwrap_or(0);
                self.pick(&operands, start..start + count, ty)
            }
            OpKind::InsertStridedSlice => {
                let start = self.numbers(op, "offsets")[0];
                let length = self.e.ty(operands[0]).element_count(self.ir()).unwrap_or(1);
                let source = |at: i64| if (start..start + length).contains(&at) { at - start } else { length + at };
                self.pick(&operands, (0..count).map(source), ty)
            }
            _ => return Err(unsupported()),
        }])
    }

    fn numbers(&self, op: Op, name: &str) -> Vec<i64> {
        let ir = self.ir();
        let Some(list) = op.attr(ir, name) else { return Vec::new() };
        match list.as_array(ir) {
            Some(entries) => entries.iter().filter_map(|entry| entry.as_int(ir)).collect(),
            None => list.as_int_array(ir, Type::I64).unwrap_or_default().to_vec(),
        }
    }

    /// The position of an `extract` or an `insert`, which has the `dynamic` one if it states none.
    fn position(&mut self, op: Op, dynamic: &[Value]) -> Value {
        match self.numbers(op, "static_position").first() {
            Some(&DYNAMIC) => dynamic[0],
            stated => self.e.i32(stated.copied().unwrap_or(0)),
        }
    }

    /// The vector of the elements at these `indices` among those of all `vectors`. The index -1 gives poison.
    fn pick(&mut self, vectors: &[Value], indices: impl IntoIterator<Item = i64>, ty: Type) -> Value {
        let all: Vec<Value> = vectors.iter().flat_map(|&vector| self.e.elements(vector)).collect();
        let poison = self.e.poison(ty.element(self.ir()));
        let chosen: Vec<Value> =
            indices.into_iter().map(|at| usize::try_from(at).map_or(poison, |at| all[at])).collect();
        self.e.vector_of(&chosen, ty)
    }
}
