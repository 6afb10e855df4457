//! Small questions about Triton's values and ops.

use smalti_ir::def::Group;
use smalti_ir::{Attr, Context, Function, Ir, Op, OpView, Type, Value};
use smalti_passes::rewrite::constant_value;

use smalti_triton::layout::Distributed;
use smalti_triton::{tt, ttg};

/// The shape of a tensor; that of a scalar is empty.
pub fn shape(ir: &Ir, value: Value) -> &[i64] {
    value.ty(ir).shape(ir).unwrap_or_default()
}

pub fn count(ir: &Ir, value: Value) -> i64 {
    shape(ir, value).iter().fold(1, |count, &size| count.saturating_mul(size))
}

pub fn element(ir: &Ir, value: Value) -> Type {
    value.ty(ir).element(ir)
}

pub fn is_tensor(ir: &Ir, value: Value) -> bool {
    value.ty(ir).is_tensor(ir)
}

pub fn layout(ir: &Ir, value: Value) -> Option<Attr> {
    value.ty(ir).encoding(ir)
}

pub fn with_layout(cx: &Context, ty: Type, layout: Attr) -> Type {
    cx.encoded_tensor(ty.shape(cx).unwrap_or_default(), ty.element(cx), Some(layout))
}

/// The room that an element takes in memory.
pub fn bytes(cx: &Context, element: Type) -> u32 {
    element.bit_width(cx).map_or(8, |bits| bits.div_ceil(8).max(1))
}

/// The registers of 32 bits that a thread needs for `value`.
pub fn words_per_thread(ir: &Ir, value: Value) -> u32 {
    let elements = Distributed::of_type(ir, value.ty(ir)).map_or(1, |layout| layout.register_count());
    (elements * bytes(ir, element(ir, value))).div_ceil(4)
}

pub fn is_dot(ir: &Ir, op: Op) -> bool {
    op.is::<tt::DotOp>(ir) || op.is::<tt::DotScaledOp>(ir)
}

/// Whether `op` is a reshape that may give its elements in any order.
pub fn may_reorder(ir: &Ir, op: Op) -> bool {
    op.cast::<tt::ReshapeOp>(ir).is_some_and(|reshape| reshape.allow_reorder(ir))
}

/// Whether `value` has the layout of an operand of a dot.
pub fn is_dot_operand(ir: &Ir, value: Value) -> bool {
    layout(ir, value).is_some_and(|layout| ttg::DotOperandAttr::cast(ir, layout).is_some())
}

/// The bytes of all elements of `value`.
pub fn total_bytes(ir: &Ir, value: Value) -> i64 {
    count(ir, value).saturating_mul(bytes(ir, element(ir, value)).into())
}

/// The ops after `op` in its block, the nearest first.
pub fn later_ops(ir: &Ir, op: Op) -> impl Iterator<Item = Op> {
    std::iter::successors(op.next(ir), |op| op.next(ir))
}

/// The ops before `op` in its block, the nearest first.
pub fn earlier_ops(ir: &Ir, op: Op) -> impl Iterator<Item = Op> {
    std::iter::successors(op.previous(ir), |op| op.previous(ir))
}

/// The first result.
pub fn result(ir: &Ir, op: impl Into<Op>) -> Value {
    op.into().results(ir)[0]
}

/// The operand that the op's definition calls `name`, if it has one.
pub fn operand(ir: &Ir, op: Op, name: &str) -> Option<Value> {
    op.group(ir, Group::Operand(operand_group(ir, op, name)?)).first().copied()
}

pub fn operand_group(ir: &Ir, op: Op, name: &str) -> Option<u8> {
    op.def(ir).operands.iter().position(|group| group.name == name).map(|index| index as u8)
}

pub fn int_attr(ir: &Ir, op: Op, name: &str) -> Option<i64> {
    op.attr(ir, name)?.as_int(ir)
}

/// The one value of a constant scalar or of a constant tensor whose elements are all alike.
pub fn uniform_constant(ir: &Ir, value: Value) -> Option<Attr> {
    let value = value.producer::<tt::SplatOp>(ir).map_or(value, |splat| splat.src(ir));
    let constant = constant_value(ir, value)?;
    constant.as_dense(ir).map_or(Some(constant), |dense| dense.splat_value(ir))
}

pub fn constant_int(ir: &Ir, value: Value) -> Option<i64> {
    uniform_constant(ir, value)?.as_int(ir)
}

/// Whether all bits of all elements are 0.
pub fn is_zero(ir: &Ir, value: Value) -> bool {
    let bytes = uniform_constant(ir, value).and_then(|constant| constant.number_bytes(ir));
    bytes.is_some_and(|bytes| bytes.iter().all(|&byte| byte == 0))
}

/// The ops of the kind `V` in `root`, in their order.
pub fn all<V: OpView>(ir: &Ir, root: Op) -> Vec<V> {
    root.walk(ir).filter_map(|op| op.cast(ir)).collect()
}

pub fn functions(ir: &Ir, module: Op) -> Vec<Function> {
    all::<tt::FuncOp>(ir, module).into_iter().filter_map(|op| Function::of(ir, op)).collect()
}

/// Whether `value` is defined in a region of `op`, at any depth.
pub fn is_inside(ir: &Ir, value: Value, op: Op) -> bool {
    value.parent_block(ir).and_then(|block| block.parent_op(ir)).is_some_and(|owner| op.is_ancestor_of(ir, owner))
}
