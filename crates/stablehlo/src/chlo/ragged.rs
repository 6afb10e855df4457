//! The rules of `ragged_dot`.

use smalti_ir::{Ir, Result, Shape, Types, bail, ensure};

use super::{RaggedDotDimensionNumbersAttr, RaggedDotOp};
use crate::contraction::{Factor, pair_up, product_dims, verify_precision_count};
use crate::dim::{Dim, axis, sizes_agree};
use crate::tensor::{Tensor, one_shape};

crate::fields::field_syntax!(parse_fields, print_fields, RaggedDotDimensionNumbersAttr);

pub(super) fn ragged_dot_type(ir: &Ir, op: RaggedDotOp) -> Result<Types> {
    let cx = ir.context();
    let numbers = op.ragged_dot_dimension_numbers(ir);
    verify_precision_count(op.precision_config(ir).map(|list| list.len()))?;
    let [Some(lhs), Some(rhs)] = [op.lhs(ir), op.rhs(ir)].map(|value| Tensor::cast(cx, value.ty(ir))) else {
        bail!("lhs and rhs must be ranked");
    };
    let lhs = Factor {
        tensor: lhs,
        batching: numbers.lhs_batching_dimensions(cx),
        contracting: numbers.lhs_contracting_dimensions(cx),
    };
    let rhs = Factor {
        tensor: rhs,
        batching: numbers.rhs_batching_dimensions(cx),
        contracting: numbers.rhs_contracting_dimensions(cx),
    };
    let (lhs_roles, rhs_roles) = pair_up(&lhs, &rhs)?;
    let &[ragged] = numbers.lhs_ragged_dimensions(cx) else { bail!("lhs must have exactly one ragged dimension") };
    let is_free = !lhs_roles.is_assigned(axis("lhs_ragged_dimensions", ragged, lhs.tensor.rank())?);

    // The sizes of the groups may vary along the batch and the earlier dimensions of the ragged one's kind.
    let free: Shape = lhs_roles.rest().map(|axis| axis as i64).collect();
    let outer = lhs.batching.iter().chain(if is_free { &free[..] } else { lhs.contracting });
    let outer: Shape = outer.take_while(|&&axis| axis != ragged).map(|&axis| lhs.tensor.shape[axis as usize]).collect();
    let sizes = Tensor::of(ir, op.group_sizes(ir));
    let groups = match sizes.shape.split_last() {
        Some((&groups, leading)) if leading.is_empty() || leading == &outer[..] => groups,
        _ => bail!("group_sizes must have one dimension, alone or after the sizes {outer:?}, but is {sizes}"),
    };

    let group_dims = numbers.rhs_group_dimensions(cx);
    let rhs_roles = rhs_roles.assign("rhs_group_dimensions", group_dims)?;
    ensure!(
        group_dims.len() == usize::from(is_free),
        "rhs must have no group dimension if the ragged one is batching or contracting, and otherwise one"
    );
    ensure!(
        group_dims.iter().all(|&axis| sizes_agree(rhs.tensor.shape[axis as usize], groups)),
        "{} does not have a matrix for each of {groups} groups",
        rhs.tensor
    );
    let mut dims = product_dims(&lhs, &rhs, &(lhs_roles, rhs_roles))?;
    if lhs.contracting.contains(&ragged) {
        dims.insert(0, Dim::unbounded(groups));
    }
    one_shape(ir, *op, &dims, lhs.tensor.element)
}
