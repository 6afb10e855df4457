//! Ops that take sizes as operands become their twins that have them as attributes or in their type.

use smalti_ir::{Attr, Builder, Ir, Op, OpView, Place, Result, Type, Value};
use smalti_stablehlo::stablehlo::{self as hlo, AddOp, OpKind as Hlo};

use super::integers::known;
use super::types::set_shape;

/// Turns `op` in place into a `V` with its first `operand_count` operands, and with these attributes besides its own.
pub fn turn_into<V: OpView>(ir: &mut Ir, op: Op, operand_count: usize, attrs: &[(&str, Attr)]) -> Result<()> {
    ir.erase_operands(op, |index| index >= operand_count)?;
    ir.rename_op(op, V::def());
    for &(name, value) in attrs {
        ir.set_attr(op, name, value);
    }
    Ok(())
}

pub fn list(ir: &Ir, values: &[i64]) -> Attr {
    ir.int_array(Type::I64, values)
}

/// The attribute `padding`, from the low and the high padding of each dimension in turn.
pub fn padding(ir: &Ir, values: &[i64]) -> Attr {
    hlo::id_table(ir, values.as_chunks::<2>().0)
}

/// Leaves `op` as it is unless it is such an op and its sizes are constants.
pub fn make_static(ir: &mut Ir, op: Op) -> Result<()> {
    let Some(kind) = Hlo::of(ir, op) else { return Ok(()) };
    let operands: Vec<Option<Vec<i64>>> = op.operands(ir).iter().map(|&operand| known(ir, operand)).collect();
    match (kind, &operands[..]) {
        (Hlo::DynamicIota, [Some(shape)]) => {
            set_shape(ir, op.results(ir)[0], shape)?;
            turn_into::<hlo::IotaOp>(ir, op, 0, &[])
        }
        (Hlo::DynamicReshape, [_, Some(shape)]) => {
            set_shape(ir, op.results(ir)[0], shape)?;
            turn_into::<hlo::ReshapeOp>(ir, op, 1, &[])
        }
        (Hlo::DynamicBroadcastInDim, [_, Some(shape)]) => {
            set_shape(ir, op.results(ir)[0], shape)?;
            ir.remove_attr(op, "known_expanding_dimensions");
            ir.remove_attr(op, "known_nonexpanding_dimensions");
            turn_into::<hlo::BroadcastInDimOp>(ir, op, 1, &[])
        }
        (Hlo::DynamicGather, [_, _, Some(sizes)]) => {
            turn_into::<hlo::GatherOp>(ir, op, 2, &[("slice_sizes", list(ir, sizes))])
        }
        (Hlo::DynamicConv, [_, _, Some(sizes)]) => {
            turn_into::<hlo::ConvolutionOp>(ir, op, 2, &[("padding", padding(ir, sizes))])
        }
        (Hlo::DynamicPad, [_, _, Some(low), Some(high), Some(interior)]) => {
            let attrs = [("edge_padding_low", low), ("edge_padding_high", high), ("interior_padding", interior)];
            turn_into::<hlo::PadOp>(ir, op, 2, &attrs.map(|(name, sizes)| (name, list(ir, sizes))))
        }
        (Hlo::RealDynamicSlice, [_, Some(starts), Some(limits), Some(strides)]) => {
            let attrs = [("start_indices", starts), ("limit_indices", limits), ("strides", strides)];
            turn_into::<hlo::SliceOp>(ir, op, 1, &attrs.map(|(name, indices)| (name, list(ir, indices))))
        }
        (Hlo::RealDynamicSlice, [_, None, _, Some(strides)]) if strides.iter().all(|&stride| stride == 1) => {
            make_dynamic_slice(ir, op)
        }
        _ => Ok(()),
    }
}

/// For a slice whose start depends on data, and whose limit is that start plus constant sizes.
fn make_dynamic_slice(ir: &mut Ir, op: Op) -> Result<()> {
    let &[operand, starts, limits, _] = op.operands(ir) else { return Ok(()) };
    let Some(sum) = limits.producer::<AddOp>(ir) else { return Ok(()) };
    let sizes = match [sum.lhs(ir), sum.rhs(ir)] {
        [start, sizes] | [sizes, start] if start == starts => known(ir, sizes),
        _ => None,
    };
    let Some(sizes) = sizes else { return Ok(()) };

    let loc = op.loc(ir);
    let b = &mut Builder::at(ir, Place::Before(op)).with_loc(loc);
    let mut operands: Vec<Value> = vec![operand];
    for axis in 0..sizes.len() as i64 {
        let start = hlo::slice(b, starts, &[axis], &[axis + 1], &[1])?;
        operands.push(hlo::reshape(b, start, &[])?);
    }
    ir.set_operands(op, &operands);
    turn_into::<hlo::DynamicSliceOp>(ir, op, operands.len(), &[("slice_sizes", list(ir, &sizes))])
}
