//! The rules of constants, iotas and random numbers.

use smalti_ir::{Ir, Op, Result, Type, Types, bail, ensure};

use super::{ConstantOp, DynamicIotaOp, IotaOp, RngBitGeneratorOp, RngDistribution, RngOp};
use crate::compat::require_equal_elements;
use crate::constants::{constant_ints, require_shape, shape_length};
use crate::dim::{Dim, Dims, axis};
use crate::tensor::{Tensor, one_tensor, one_type};

pub(super) fn constant_type(ir: &Ir, op: ConstantOp) -> Result<Types> {
    crate::constants::elements_type(ir, op.value(ir)).and_then(one_type)
}

pub(super) fn verify_iota(ir: &Ir, op: IotaOp) -> Result<()> {
    axis("iota_dimension", op.iota_dimension(ir), Tensor::of(ir, op.output(ir)).rank()).map(drop)
}

pub(super) fn verify_dynamic_iota(ir: &Ir, op: DynamicIotaOp) -> Result<()> {
    let result = Tensor::of(ir, op.result(ir));
    axis("iota_dimension", op.iota_dimension(ir), result.rank())?;
    require_shape(ir, op.output_shape(ir), result).map(drop)
}

pub(super) fn rng_type(ir: &Ir, op: RngOp) -> Result<Types> {
    require_equal_elements(ir, op.a(ir), op.b(ir))?;
    let element = Tensor::of(ir, op.a(ir)).element;
    ensure!(
        op.rng_distribution(ir) == RngDistribution::Uniform || element.as_float(ir).is_some(),
        "a normal distribution needs floats"
    );
    let rank = shape_length(ir, op.shape(ir))?;
    let dims: Dims = match constant_ints(ir, op.shape(ir)) {
        Some(sizes) => sizes.map(Dim::Static).collect(),
        None => Dims::from_elem(Dim::Unknown, rank),
    };
    if let Some(negative) = dims.iter().find(|dim| dim.limit().is_some_and(|size| size < 0)) {
        bail!("the shape has the negative size {negative}");
    }
    one_tensor(ir, *op, &dims, element)
}

pub(super) fn verify_rng_bit_generator(ir: &Ir, op: RngBitGeneratorOp) -> Result<()> {
    let before = Tensor::of(ir, op.initial_state(ir));
    let after = Tensor::of(ir, op.output_state(ir));
    ensure!(before.agrees_with(after), "the state cannot change its shape from {before} to {after}");
    Ok(())
}

pub(super) fn process_id_type(ir: &Ir, op: Op) -> Result<Types> {
    one_tensor(ir, op, &[], Type::UI32)
}
