//! Printing and assertions, through the functions that NVIDIA's driver provides.

use smalti_gpu::gpu::PrintfOp;
use smalti_gpu::llir::source_line;
use smalti_gpu::llvm::{self, Linkage, OpKind as Llvm};
use smalti_ir::{Attr, Result, Type, Value};
use smalti_std::cf::AssertOp;

use super::{GENERIC, GLOBAL, Lowering};

impl Lowering<'_> {
    /// The address of `text`, as a string of C.
    fn string(&mut self, text: &[u8]) -> Value {
        let terminated = [text, &[0]].concat();
        let name = format!("text_{}", self.e.module.ops(self.ir()).count());
        let value = self.ir().intern(&terminated).into();
        let attributes = [self.e.linkage(Linkage::Internal), ("constant", Attr::UNIT), ("value", value)];
        let address = self.e.global(&name, GLOBAL, terminated.len(), &attributes);
        self.e.pure(Llvm::Addrspacecast, &[address], &[], self.e.pointer_type(GENERIC))
    }

    /// `vprintf` takes its arguments in a struct, each promoted as C does.
    pub fn printf(&mut self, op: PrintfOp) -> Result<()> {
        self.check_is_computable(*op)?;
        let format = op.format(self.ir()).to_owned();
        let format = self.string(format.as_bytes());
        let operands = self.operands(*op)?;
        let promote = |argument: Value| match self.e.ty(argument) {
            ty if ty.as_float(self.ir()).is_some() => self.e.cast(Llvm::Fpext, argument, Type::F64),
            Type::I1 => self.e.cast(Llvm::Zext, argument, Type::I32),
            ty if self.e.bits_of(ty) < 32 => self.e.cast(Llvm::Sext, argument, Type::I32),
            _ => argument,
        };
        let arguments: Vec<Value> = operands.into_iter().map(promote).collect();

        let types: Vec<Type> = self.ir().types_of(&arguments).collect();
        let ty = llvm::struct_of(self.ir(), &types)?;
        let mut packed = self.e.poison(ty);
        for (position, argument) in (0..).zip(arguments) {
            packed = self.e.insert_value(packed, argument, &[position]);
        }
        let slot = self.e.stack_slot(ty, 1, None);
        self.e.effect(Llvm::Store, &[packed, slot], &[], None);
        self.e.call("vprintf", &[format, slot], Type::I32);
        Ok(())
    }

    pub fn assertion(&mut self, op: AssertOp) -> Result<()> {
        let ir = self.ir();
        let place = source_line(ir, op.loc(ir));
        let file = place.map_or(&b"unknown"[..], |place| place.file.bytes(ir));
        let texts = [op.msg(ir).as_bytes(), file, self.launch.name.as_bytes()].map(<[u8]>::to_vec);
        let [message, file, function] = texts.map(|text| self.string(&text));
        let line = self.e.i32(place.map_or(0, |place| place.line));
        let bytes_per_character = self.e.int(Type::I64, 1);

        let holds = self.value(op.arg(self.ir()))?;
        let fails = self.e.with(Llvm::Xor, holds, -1);
        let arguments = [message, file, line, function, bytes_per_character];
        self.e.only_when(fails, |e| e.call_procedure("__assertfail", &arguments));
        Ok(())
    }
}
