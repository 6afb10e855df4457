//! The dimensions of a product of two tensors.

use smalti_ir::{Result, bail, ensure};

use crate::dim::{Dims, Roles, sizes_agree};
use crate::tensor::Tensor;

/// One operand of a product.
pub(crate) struct Factor<'a> {
    pub tensor: Tensor<'a>,
    pub batching: &'a [i64],
    pub contracting: &'a [i64],
}

/// Checks that the dimensions of the factors pair up, and returns which of each have a role.
pub(crate) fn pair_up(lhs: &Factor<'_>, rhs: &Factor<'_>) -> Result<(Roles, Roles)> {
    let lhs_roles = Roles::new(lhs.tensor.rank())
        .assign("lhs_batching_dimensions", lhs.batching)?
        .assign("lhs_contracting_dimensions", lhs.contracting)?;
    let rhs_roles = Roles::new(rhs.tensor.rank())
        .assign("rhs_batching_dimensions", rhs.batching)?
        .assign("rhs_contracting_dimensions", rhs.contracting)?;
    for (role, left, right) in
        [("batching", lhs.batching, rhs.batching), ("contracting", lhs.contracting, rhs.contracting)]
    {
        ensure!(left.len() == right.len(), "lhs has {} {role} dimensions, but rhs has {}", left.len(), right.len());
        for (&left, &right) in left.iter().zip(right) {
            ensure!(
                sizes_agree(lhs.tensor.shape[left as usize], rhs.tensor.shape[right as usize]),
                "{role} dimension {left} of {} differs in size from dimension {right} of {}",
                lhs.tensor,
                rhs.tensor
            );
        }
    }
    Ok((lhs_roles, rhs_roles))
}

/// The dimensions of the product: those of the batch, then those without a role in `lhs`, then in `rhs`.
pub(crate) fn product_dims(lhs: &Factor<'_>, rhs: &Factor<'_>, roles: &(Roles, Roles)) -> Result<Dims> {
    let mut dims = Dims::new();
    for (&left, &right) in lhs.batching.iter().zip(rhs.batching) {
        let left = lhs.tensor.dim(left as usize);
        let right = rhs.tensor.dim(right as usize);
        let Some(dim) = left.meet(right) else { bail!("a batch has size {left} in lhs, but {right} in rhs") };
        dims.push(dim);
    }
    dims.extend(roles.0.rest().map(|axis| lhs.tensor.dim(axis)));
    dims.extend(roles.1.rest().map(|axis| rhs.tensor.dim(axis)));
    Ok(dims)
}

pub(crate) fn verify_precision_count(count: Option<usize>) -> Result<()> {
    let count = count.unwrap_or(0);
    ensure!(count <= 2, "precision_config has {count} entries for two operands");
    Ok(())
}
