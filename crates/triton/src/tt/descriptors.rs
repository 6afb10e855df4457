//! The rules of tensor descriptors and block pointers.

use smalti_ir::{Context, Ir, Op, Result, Type, Value, ensure, error};

use super::{AdvanceOp, DescriptorGatherOp, DescriptorLoadOp, DescriptorScatterOp, MakeTensorPtrOp, TensorDescType};
use crate::types::{check_shape, count, element_of, shape};

/// The block shape of `descriptor`, whose elements must be those of `tensor` but for their sign.
fn block_shape(ir: &Ir, descriptor: Value, tensor: Value) -> Result<&[i64]> {
    let descriptor = TensorDescType::cast(ir, descriptor.ty(ir)).ok_or_else(|| error!("expected a descriptor"))?;
    let wanted = descriptor.element(ir);
    let actual = element_of(ir, tensor);
    let wanted = wanted.as_integer(ir).map_or(wanted, |(width, _)| ir.int_type(width));
    ensure!(wanted == actual, "the descriptor is of {}, but the tensor of {}", wanted.brief(ir), actual.brief(ir));
    Ok(descriptor.shape(ir))
}

fn check_block(ir: &Ir, descriptor: Value, tensor: Value) -> Result<()> {
    let block = block_shape(ir, descriptor, tensor)?;
    let sizes = shape(ir, tensor);
    ensure!(count(block)? == count(sizes)?, "a block of {block:?} does not fill a tensor of {sizes:?}");
    Ok(())
}

pub fn verify_load(ir: &Ir, load: DescriptorLoadOp) -> Result<()> {
    check_block(ir, load.desc(ir), load.result(ir))
}

pub fn verify_write(ir: &Ir, op: Op) -> Result<()> {
    check_block(ir, op.operands(ir)[0], op.operands(ir)[1])
}

fn check_rows(ir: &Ir, descriptor: Value, rows: Value, tensor: Value) -> Result<()> {
    let &[1, columns] = block_shape(ir, descriptor, tensor)? else {
        return Err(error!("the descriptor's block must be one row"));
    };
    check_shape(ir, tensor, &[shape(ir, rows)[0], columns], "the tensor of rows")
}

pub fn verify_gather(ir: &Ir, op: DescriptorGatherOp) -> Result<()> {
    check_rows(ir, op.desc(ir), op.x_offsets(ir), op.result(ir))
}

pub fn verify_scatter(ir: &Ir, op: DescriptorScatterOp) -> Result<()> {
    check_rows(ir, op.desc(ir), op.x_offsets(ir), op.src(ir))
}

fn block_of(cx: &Context, pointer: Type) -> Result<Type> {
    let block = super::pointee(cx, pointer).filter(|block| block.is_tensor(cx));
    block.ok_or_else(|| error!("{} is no pointer to a tensor", pointer.brief(cx)))
}

pub fn base_of_block(cx: &Context, pointer: Type) -> Result<Type> {
    super::pointer_to(cx, block_of(cx, pointer)?.element(cx))
}

fn check_offsets(ir: &Ir, pointer: Value, offsets: &[Value]) -> Result<()> {
    let rank = block_of(ir, pointer.ty(ir))?.rank(ir).unwrap_or(0);
    ensure!(offsets.len() == rank, "a block of rank {rank} needs {rank} offsets, not {}", offsets.len());
    Ok(())
}

pub fn verify_block_pointer(ir: &Ir, op: MakeTensorPtrOp) -> Result<()> {
    check_offsets(ir, op.result(ir), op.offsets(ir))
}

pub fn verify_advance(ir: &Ir, op: AdvanceOp) -> Result<()> {
    check_offsets(ir, op.result(ir), op.offsets(ir))
}
