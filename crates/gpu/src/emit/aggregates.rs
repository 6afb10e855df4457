//! Fields of structs and arrays. Taking one that was just put in costs nothing.

use smalti_ir::{Type, Value};

use super::Emitter;
use crate::llvm::{self, InsertvalueOp, OpKind as Llvm};

impl Emitter<'_> {
    pub fn insert_value(&mut self, whole: Value, part: Value, position: &[i64]) -> Value {
        let position = ("position", self.ir.int_array(Type::I64, position));
        self.pure(Llvm::Insertvalue, &[whole, part], &[position], self.ty(whole))
    }

    pub fn extract_value(&mut self, mut whole: Value, position: &[i64]) -> Value {
        while let Some(insert) = whole.producer::<InsertvalueOp>(self.ir) {
            let written = insert.position(self.ir);
            if written == position {
                return insert.value(self.ir);
            }
            if written.starts_with(position) || position.starts_with(written) {
                break;
            }
            whole = insert.container(self.ir);
        }
        let ty = position.iter().try_fold(self.ty(whole), |ty, &index| llvm::part_type(self.ir, ty, index));
        let position = ("position", self.ir.int_array(Type::I64, position));
        self.pure(Llvm::Extractvalue, &[whole], &[position], ty.expect("the value has this part"))
    }
}
