//! Intrinsics, calls and plain accesses to memory.

use smalti_ir::{Attr, Op, Type, Value, symbols};

use super::{Emitter, Key};
use crate::llvm::{self, AtomicOrdering, OpKind as Llvm};

impl Emitter<'_> {
    fn call_op(&mut self, kind: Llvm, (key, callee): (&str, Attr), arguments: &[Value], ty: Option<Type>) -> Op {
        let sizes = self.ir.int_array(Type::I32, &[arguments.len() as i64, 0]);
        let bundles = self.ir.int_array(Type::I32, &[]);
        self.effect(kind, arguments, &[(key, callee), ("operandSegmentSizes", sizes), ("op_bundle_sizes", bundles)], ty)
    }

    /// An intrinsic with effects. LLVM finds the suffixes of its name from its types.
    pub fn intrinsic_effect(&mut self, name: &str, arguments: &[Value], ty: Option<Type>) -> Option<Value> {
        let call = self.call_op(Llvm::CallIntrinsic, ("intrin", self.ir.string(name)), arguments, ty);
        call.results(self.ir).first().copied()
    }

    /// An intrinsic without effects.
    pub fn intrinsic(&mut self, name: &str, arguments: &[Value], ty: Type) -> Value {
        let callee = self.ir.string(name);
        let key = Key { kind: Llvm::CallIntrinsic, operands: arguments.into(), attrs: [callee][..].into(), ty };
        self.remembered(key, |emitter| {
            let call = emitter.call_op(Llvm::CallIntrinsic, ("intrin", callee), arguments, Some(ty));
            emitter.ir.set_attr(call, super::PURE, Attr::UNIT);
            call.results(emitter.ir)[0]
        })
    }

    /// The symbol of a function of a library, which is declared by its first call.
    fn callee(&mut self, name: &str, arguments: &[Value], ty: Type) -> (&'static str, Attr) {
        let symbol = self.ir.intern(name);
        if self.module.ops(self.ir).all(|op| symbols::name(self.ir, op) != Some(symbol)) {
            let inputs: Vec<Type> = self.ir.types_of(arguments).collect();
            let signature = self.ir.type_attr(llvm::FunctionType::new_unchecked(self.ir, ty, &inputs, false).into());
            self.declare(Llvm::Func, &[("sym_name", symbol.into()), ("function_type", signature)]);
        }
        ("callee", self.ir.symbol(symbol))
    }

    pub fn call(&mut self, name: &str, arguments: &[Value], ty: Type) -> Value {
        let callee = self.callee(name, arguments, ty);
        self.call_op(Llvm::Call, callee, arguments, Some(ty)).results(self.ir)[0]
    }

    /// Calls a function that has no result.
    pub fn call_procedure(&mut self, name: &str, arguments: &[Value]) {
        let callee = self.callee(name, arguments, llvm::VoidType::new_unchecked(self.ir).into());
        self.call_op(Llvm::Call, callee, arguments, None);
    }

    pub fn pure_call(&mut self, name: &str, arguments: &[Value], ty: Type) -> Value {
        let key = Key { kind: Llvm::Call, operands: arguments.into(), attrs: [self.ir.string(name)][..].into(), ty };
        self.remembered(key, |emitter| emitter.call(name, arguments, ty))
    }

    /// The address of a global, which is declared with `attrs` by its first use.
    pub fn global(&mut self, name: &str, space: u32, bytes: usize, attrs: &[(&str, Attr)]) -> Value {
        let symbol = self.ir.intern(name);
        if self.module.ops(self.ir).all(|op| symbols::name(self.ir, op) != Some(symbol)) {
            let ty = self.ir.type_attr(llvm::ArrayType::new_unchecked(self.ir, bytes as i64, Type::I8).into());
            let own = [
                ("sym_name", symbol.into()),
                ("global_type", ty),
                ("addr_space", self.ir.wrapping_int(Type::I32, space.into())),
            ];
            self.declare(Llvm::MlirGlobal, &[&own[..], attrs].concat());
        }
        self.pure(Llvm::MlirAddressof, &[], &[("global_name", self.ir.symbol(symbol))], self.pointer_type(space))
    }

    pub fn linkage(&self, linkage: llvm::Linkage) -> (&'static str, Attr) {
        ("linkage", llvm::LinkageAttr::new_unchecked(self.ir, linkage).into())
    }

    /// The attributes of an atomic op or a fence. The scope of the whole system has no name.
    pub fn ordered(&self, key: &'static str, ordering: AtomicOrdering, scope: &str) -> Vec<(&'static str, Attr)> {
        let scope = (!scope.is_empty()).then(|| ("syncscope", self.ir.string(scope)));
        std::iter::once((key, self.ir.i64_attr(ordering.value()))).chain(scope).collect()
    }

    /// The address must be aligned to the size of `ty`.
    pub fn load(&mut self, address: Value, ty: Type, attrs: &[(&str, Attr)]) -> Value {
        let alignment = ("alignment", self.ir.i64_attr((self.bits_of(ty) / 8).into()));
        self.effect_value(Llvm::Load, &[address], &[&[alignment], attrs].concat(), ty)
    }

    pub fn store(&mut self, address: Value, value: Value, attrs: &[(&str, Attr)]) {
        let alignment = ("alignment", self.ir.i64_attr((self.bits_of(self.ty(value)) / 8).into()));
        self.effect(Llvm::Store, &[value, address], &[&[alignment], attrs].concat(), None);
    }
}
