//! Making ops of the llvm dialect. Equal ops are made once, and simple ones are folded, so LLVM gets less to do.
//!
//! This is value numbering with scopes. An op may be reused only where it dominates, so whoever emits the arm of a
//! branch or the body of a loop brackets it with [`Emitter::scope_start`] and [`Emitter::end_scope`].
//!
//! Ops are named by their [kind](Llvm). The names of intrinsics are LLVM's own, and stay strings.

mod aggregates;
mod calls;
mod vectors;

use crate::llvm::OpKind as Llvm;
use crate::llvm::{self, IntPredicate};
use hashbrown::HashMap;
use smallvec::SmallVec;
use smalti_ir::{Attr, Block, Ir, Loc, Op, OpState, Place, Region, Result, Type, Value, effects};

/// Marks an intrinsic without effects, until [`forget_purity`].
pub const PURE: &str = "pure";

/// What makes two ops without effects equal.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    kind: Llvm,
    operands: SmallVec<[Value; 3]>,
    attrs: SmallVec<[Attr; 2]>,
    ty: Type,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Constant {
    Number(Attr),
    Zero,
    Poison,
}

pub struct Emitter<'a> {
    pub ir: &'a mut Ir,
    pub loc: Loc,
    /// The module's body, for declarations and strings.
    pub module: Block,
    region: Region,
    /// The first block, which has the constants.
    entry: Block,
    block: Block,
    /// The ops without effects that dominate the current place, and the order in which they came.
    known: HashMap<Key, Value>,
    history: Vec<Key>,
    constants: HashMap<(Constant, Type), Value>,
    /// The elements of the vectors that were put together here.
    parts: HashMap<Value, Vec<Value>>,
}

impl<'a> Emitter<'a> {
    pub fn new(ir: &'a mut Ir, module: Block, region: Region, entry: Block, loc: Loc) -> Self {
        Self {
            ir,
            loc,
            module,
            region,
            entry,
            block: entry,
            known: HashMap::new(),
            history: Vec::new(),
            constants: HashMap::new(),
            parts: HashMap::new(),
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        value.ty(self.ir)
    }

    pub fn pointer_type(&self, space: u32) -> Type {
        llvm::pointer(self.ir, space)
    }

    fn state(&self, kind: Llvm, operands: &[Value], attrs: &[(&str, Attr)], ty: Option<Type>) -> OpState {
        let mut state = OpState::new(kind.def(), self.loc);
        state.operands.extend_from_slice(operands);
        state.result_types.extend(ty);
        for &(name, value) in attrs.iter() {
            state.set_attr(self.ir, name, value);
        }
        state
    }

    fn put(&mut self, mut state: OpState, place: Place) -> Op {
        state.fill_regions(self.ir);
        let op = self.ir.create_op(state).and_then(|op| self.ir.insert(op, place).map(|()| op));
        op.expect("the emitter uses only its own values and blocks")
    }

    /// Puts an op that was made elsewhere at the current place.
    pub fn adopt(&mut self, op: Op) -> smalti_ir::Result<()> {
        self.ir.insert(op, Place::End(self.block))
    }

    /// An op that is made whether or not there is an equal one.
    pub fn effect(&mut self, kind: Llvm, operands: &[Value], attrs: &[(&str, Attr)], ty: Option<Type>) -> Op {
        self.put(self.state(kind, operands, attrs, ty), Place::End(self.block))
    }

    pub fn effect_value(&mut self, kind: Llvm, operands: &[Value], attrs: &[(&str, Attr)], ty: Type) -> Value {
        self.effect(kind, operands, attrs, Some(ty)).results(self.ir)[0]
    }

    /// An op at the start of the module.
    pub fn declare(&mut self, kind: Llvm, attrs: &[(&str, Attr)]) -> Op {
        self.put(self.state(kind, &[], attrs, None), Place::Start(self.module))
    }

    fn remembered(&mut self, key: Key, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let value = make(self);
        self.history.push(key.clone());
        self.known.insert(key, value);
        value
    }

    /// An op without effects.
    pub fn pure(&mut self, kind: Llvm, operands: &[Value], attrs: &[(&str, Attr)], ty: Type) -> Value {
        let key = Key { kind, operands: operands.into(), attrs: attrs.iter().map(|&(_, value)| value).collect(), ty };
        self.remembered(key, |emitter| emitter.effect_value(kind, operands, attrs, ty))
    }

    /// Constants stand at the start of the function, where they dominate all uses.
    fn materialize(&mut self, value: Constant, ty: Type) -> Value {
        if let Some(&known) = self.constants.get(&(value, ty)) {
            return known;
        }
        let state = match value {
            Constant::Zero => self.state(Llvm::MlirZero, &[], &[], Some(ty)),
            Constant::Number(value) => self.state(Llvm::MlirConstant, &[], &[("value", value)], Some(ty)),
            Constant::Poison => self.state(Llvm::MlirPoison, &[], &[], Some(ty)),
        };
        let constant = self.put(state, Place::Start(self.entry)).results(self.ir)[0];
        *self.constants.entry((value, ty)).or_insert(constant)
    }

    /// `number` as a scalar of `ty`, or in each element of it.
    pub fn constant(&mut self, number: Attr, ty: Type) -> Value {
        let value = if ty.is_shaped(self.ir) { self.ir.dense_from_attrs(ty, &[number]).ok() } else { Some(number) };
        self.materialize(value.map_or(Constant::Poison, Constant::Number), ty)
    }

    pub fn poison(&mut self, ty: Type) -> Value {
        self.materialize(Constant::Poison, ty)
    }

    pub fn zero(&mut self, ty: Type) -> Value {
        match ty.element(self.ir) {
            element if element.as_integer(self.ir).is_some() => self.int(ty, 0),
            element if element.as_float(self.ir).is_some() => self.float(ty, 0.0),
            _ => self.materialize(Constant::Zero, ty),
        }
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.constant(self.ir.wrapping_int(ty.element(self.ir), value), ty)
    }

    pub fn i32(&mut self, value: impl Into<i64>) -> Value {
        self.int(Type::I32, value.into())
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.constant(value.into(), Type::I1)
    }

    pub fn float(&mut self, ty: Type, value: f64) -> Value {
        self.constant(self.ir.float(ty.element(self.ir), value), ty)
    }

    /// The value of a constant scalar integer, with its sign; true is -1.
    pub fn known_int(&self, value: Value) -> Option<i64> {
        let number = value.producer::<llvm::MlirConstantOp>(self.ir)?.value(self.ir);
        number.as_bool().map(|flag| -i64::from(flag)).or_else(|| number.as_int(self.ir))
    }

    /// An op on two values of one type. Those on integers are folded where an operand is known.
    pub fn binary(&mut self, kind: Llvm, mut lhs: Value, mut rhs: Value) -> Value {
        let ty = self.ty(lhs);
        let commutes = matches!(kind, Llvm::Add | Llvm::Mul | Llvm::And | Llvm::Or | Llvm::Xor);
        if commutes && self.known_int(lhs).is_some() {
            std::mem::swap(&mut lhs, &mut rhs);
        }
        match (kind, self.known_int(lhs), self.known_int(rhs)) {
            (Llvm::Add | Llvm::Sub | Llvm::Or | Llvm::Xor | Llvm::Shl | Llvm::Lshr | Llvm::Ashr, _, Some(0))
            | (Llvm::Mul, _, Some(1))
            | (Llvm::And, _, Some(-1)) => lhs,
            (Llvm::Mul | Llvm::And, _, Some(0)) | (Llvm::Or, _, Some(-1)) => rhs,
            (Llvm::And | Llvm::Or, ..) if lhs == rhs => lhs,
            (Llvm::Add, Some(a), Some(b)) => self.int(ty, a.wrapping_add(b)),
            (Llvm::Mul, Some(a), Some(b)) => self.int(ty, a.wrapping_mul(b)),
            (Llvm::Xor, Some(a), Some(b)) => self.int(ty, a ^ b),
            _ => self.pure(kind, &[lhs, rhs], &[], ty),
        }
    }

    /// The same with a constant on the right.
    pub fn with(&mut self, kind: Llvm, lhs: Value, rhs: impl Into<i64>) -> Value {
        let rhs = self.int(self.ty(lhs), rhs.into());
        self.binary(kind, lhs, rhs)
    }

    /// The sum of two integers that have no bit in common.
    pub fn merge_bits(&mut self, lhs: Value, rhs: Value) -> Value {
        match (self.known_int(lhs), self.known_int(rhs)) {
            (Some(0), _) | (_, Some(0)) | (Some(_), Some(_)) => self.binary(Llvm::Xor, lhs, rhs),
            _ => self.pure(Llvm::Or, &[lhs, rhs], &[("isDisjoint", Attr::UNIT)], self.ty(lhs)),
        }
    }

    /// `predicate` is the number of an `IntPredicate` or a `FloatPredicate`.
    pub fn compare_by(&mut self, kind: Llvm, predicate: i64, lhs: Value, rhs: Value) -> Value {
        let ty = self.ty(lhs).with_element(self.ir, Type::I1);
        self.pure(kind, &[lhs, rhs], &[("predicate", self.ir.i64_attr(predicate))], ty)
    }

    pub fn compare(&mut self, predicate: IntPredicate, lhs: Value, rhs: impl Into<i64>) -> Value {
        let rhs = self.int(self.ty(lhs), rhs.into());
        self.compare_by(Llvm::Icmp, predicate.value(), lhs, rhs)
    }

    pub fn is_nan(&mut self, value: Value) -> Value {
        self.compare_by(Llvm::Fcmp, llvm::FloatPredicate::Uno.value(), value, value)
    }

    pub fn select(&mut self, condition: Value, taken: Value, otherwise: Value) -> Value {
        match self.known_int(condition) {
            Some(0) => otherwise,
            Some(_) => taken,
            None if taken == otherwise => taken,
            None => self.pure(Llvm::Select, &[condition, taken, otherwise], &[], self.ty(taken)),
        }
    }

    /// Converts each element of `value` to `element`.
    pub fn cast(&mut self, kind: Llvm, value: Value, element: Type) -> Value {
        let ty = self.ty(value).with_element(self.ir, element);
        if ty == self.ty(value) { value } else { self.pure(kind, &[value], &[], ty) }
    }

    /// Widens an integer without its sign, or narrows it.
    pub fn resize(&mut self, value: Value, element: Type) -> Value {
        let grows = self.ty(value).element(self.ir).bit_width(self.ir) < element.bit_width(self.ir);
        self.cast(if grows { Llvm::Zext } else { Llvm::Trunc }, value, element)
    }

    /// The address `offset` elements after `base`.
    pub fn address(&mut self, base: Value, element: Type, offset: Value) -> Value {
        if self.known_int(offset) == Some(0) {
            return base;
        }
        let dynamic = self.ir.int_array(Type::I32, &[i32::MIN.into()]);
        let attrs = [("rawConstantIndices", dynamic), ("elem_type", self.ir.type_attr(element))];
        self.pure(Llvm::Getelementptr, &[base, offset], &attrs, self.ty(base))
    }

    /// Room on the stack for `count` of `element`. It is made in the first block, where LLVM can turn it into
    /// registers.
    pub fn stack_slot(&mut self, element: Type, count: i64, alignment: Option<Attr>) -> Value {
        let count = self.int(Type::I64, count);
        let mut attrs = vec![("elem_type", self.ir.type_attr(element))];
        attrs.extend(alignment.map(|alignment| ("alignment", alignment)));
        let state = self.state(Llvm::Alloca, &[count], &attrs, Some(self.pointer_type(0)));
        let after_count = Place::After(count.defining_op(self.ir).expect("a constant is an op"));
        self.put(state, after_count).results(self.ir)[0]
    }

    pub fn new_block(&mut self, types: &[Type]) -> Block {
        self.ir.add_block(self.region, types, self.loc)
    }

    /// Goes on in `block`, which moves to the end, and returns its arguments.
    pub fn enter(&mut self, block: Block) -> Vec<Value> {
        self.ir.insert_block(block, self.region, None).expect("the block is the emitter's own");
        self.block = block;
        block.arguments(self.ir).to_vec()
    }

    /// What is made from here to `end_scope` is then forgotten, since its blocks do not dominate the later ones.
    pub fn scope_start(&self) -> usize {
        self.history.len()
    }

    pub fn end_scope(&mut self, start: usize) {
        for key in self.history.drain(start..) {
            self.known.remove(&key);
        }
    }

    pub fn jump(&mut self, target: Block, arguments: &[Value]) -> Op {
        let mut state = self.state(Llvm::Br, arguments, &[], None);
        state.successors.push(target);
        self.put(state, Place::End(self.block))
    }

    pub fn branch(&mut self, condition: Value, taken: (Block, &[Value]), otherwise: (Block, &[Value])) -> Op {
        let sizes = self.ir.int_array(Type::I32, &[1, taken.1.len() as i64, otherwise.1.len() as i64]);
        let operands = [&[condition], taken.1, otherwise.1].concat();
        let mut state = self.state(Llvm::CondBr, &operands, &[("operandSegmentSizes", sizes)], None);
        state.successors.extend([taken.0, otherwise.0]);
        self.put(state, Place::End(self.block))
    }

    /// Runs `body` in the threads for which `condition` holds. The others get `otherwise` for its results.
    pub fn when(
        &mut self,
        condition: Value,
        otherwise: &[Value],
        body: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        if let Some(known) = self.known_int(condition) {
            return if known == 0 { otherwise.to_vec() } else { body(self) };
        }
        let types: Vec<Type> = self.ir.types_of(otherwise).collect();
        let inside = self.new_block(&[]);
        let after = self.new_block(&types);
        let scope = self.scope_start();
        self.branch(condition, (inside, &[]), (after, otherwise));
        self.enter(inside);
        let results = body(self);
        self.jump(after, &results);
        self.end_scope(scope);
        self.enter(after)
    }

    pub fn only_when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        self.when(condition, &[], |emitter| {
            body(emitter);
            Vec::new()
        });
    }
}

/// Erases what `function` computes and does not use. Most addresses and masks are needed for only one element of a
/// vector.
pub fn erase_unused(ir: &mut Ir, function: Op) -> Result<()> {
    for op in function.children(ir).rev().collect::<Vec<_>>() {
        let is_pure = op.attr(ir, PURE).is_some();
        if op.is_unused(ir) && (is_pure || effects::is_trivially_dead(ir, op)) {
            ir.erase(op)?;
        }
    }
    Ok(())
}

/// Takes the mark [`PURE`], which LLVM does not know, from the ops of `function`.
pub fn forget_purity(ir: &mut Ir, function: Op) {
    for op in function.children(ir).collect::<Vec<_>>() {
        ir.remove_attr(op, PURE);
    }
}
