//! Pads every tensor at its end until its axes divide it, so that all devices have pieces of one shape.
//!
//! The padding holds arbitrary values, and no real element ever depends on it. Most ops keep that by themselves: an
//! elementwise op makes padding of padding. The others are adapted by [`ops`]. An op that would read the padding, as a
//! sum along a padded dimension does, first gets it *masked* with a value that makes no difference:
//!
//! ```text
//! reduce(x: 5 elements on 2 devices, init)  becomes  reduce(select(iota < 5, x: 6 elements, init), init)
//! ```

mod ops;

use hashbrown::HashSet;
use smalti_ir::{Builder, Ir, Op, Result, Use, Value, ensure, symbols};
use smalti_stablehlo::stablehlo::{self as hlo, ComparisonDirection};
use smalti_std::func::CallOp;

use super::emit;
use super::originals::Originals;
use crate::dataflow::used_value;
use crate::shardings::{ShardingList, decode, local_type};
use crate::{calls, edit};

pub(crate) fn pad_for_divisibility(ir: &mut Ir, module: Op) -> Result<()> {
    check_signatures(ir, module)?;
    let originals = Originals::retype(ir, module, |size, axes| {
        let padded = emit::rounded_up(size, axes);
        ensure!(padded < i64::MAX, "a dimension of size {size} cannot be padded");
        Ok(padded)
    })?;
    let ops: Vec<Op> = module.walk(ir).filter(|&op| originals.is_any_changed(ir, op)).collect();
    let mut padder = Padder { originals, zero_padded: HashSet::new() };
    for op in ops {
        padder.adapt(&mut emit::before(ir, op), op).map_err(|error| op.blame(ir, error))?;
    }
    Ok(())
}

/// The callers of the program know nothing of padding.
fn check_signatures(ir: &Ir, module: Op) -> Result<()> {
    let called: HashSet<_> = edit::all::<CallOp>(ir, module).iter().map(|call| call.callee(ir)).collect();
    let is_entry = |&function: &Op| symbols::name(ir, function).is_none_or(|name| !called.contains(&name));
    for function in calls::functions(ir, module).filter(is_entry) {
        for (what, list) in ["argument", "result"].into_iter().zip(ShardingList::signature(function)) {
            for (index, (attr, ty)) in list.read(ir).into_iter().zip(list.types(ir)).enumerate() {
                let Some(attr) = attr else { continue };
                if !emit::divides(&decode(ir, function, attr)?, ty.shape(ir).unwrap_or_default()) {
                    let piece = local_type(ir, function, ty, Some(attr))?.brief(ir);
                    return Err(function.error(ir, format!("{what} {index} does not divide into pieces of {piece}")));
                }
            }
        }
    }
    Ok(())
}

struct Padder {
    originals: Originals,
    /// The values whose padding is known to be zero, so that they need no mask of zeros.
    zero_padded: HashSet<Value>,
}

impl Padder {
    /// Those of `dims` along which `value` is padded.
    fn padded_dims(&self, ir: &Ir, value: Value, dims: &[i64]) -> Vec<usize> {
        let real = self.originals.shape(ir, value);
        let padded = emit::shape(ir, value);
        (0..padded.len()).filter(|&dim| real[dim] != padded[dim] && dims.contains(&(dim as i64))).collect()
    }

    /// Whether `value` has no padding but zeros.
    fn has_clean_padding(&self, ir: &Ir, value: Value) -> bool {
        !self.originals.is_changed(ir, value) || self.zero_padded.contains(&value)
    }

    /// Lets `operand` see the scalar that `make_fill` makes in its padding along `dims`, if it has any there.
    fn mask(
        &mut self,
        b: &mut Builder<'_>,
        operand: Use,
        dims: &[i64],
        make_fill: impl FnOnce(&mut Builder<'_>) -> Result<Value>,
    ) -> Result<()> {
        let value = used_value(b, operand);
        let dims = self.padded_dims(b, value, dims);
        let Some((&first, others)) = dims.split_first() else { return Ok(()) };
        let sharding = self.originals.sharding_attr(value);
        let fill = make_fill(b)?;
        let mut is_real = self.is_real_along(b, value, first)?;
        for &dim in others {
            let along_dim = self.is_real_along(b, value, dim)?;
            is_real = hlo::and(b, is_real, along_dim)?;
            emit::annotate(b, is_real, sharding);
        }
        let fill = emit::splat(b, fill, &emit::shape(b, value))?;
        let masked = hlo::select(b, is_real, value, fill)?;
        emit::annotate_all(b, &[fill, masked], sharding);
        self.originals.inherit(value, masked);
        b.set_operand(operand.op, operand.index, masked);
        Ok(())
    }

    /// For each element of `value`, whether it lies before the padding of `dim`.
    fn is_real_along(&self, b: &mut Builder<'_>, value: Value, dim: usize) -> Result<Value> {
        let shape = emit::shape(b, value);
        let ty = emit::index_type(shape[dim]);
        let positions = hlo::iota(b, b.tensor(&shape, ty), dim as i64)?;
        let real_size = emit::scalar(b, ty, self.originals.shape(b, value)[dim])?;
        let real_sizes = emit::splat(b, real_size, &shape)?;
        let is_real = hlo::compare(b, positions, real_sizes, ComparisonDirection::Lt)?;
        emit::annotate_all(b, &[positions, real_sizes, is_real], self.originals.sharding_attr(value));
        Ok(is_real)
    }

    fn mask_with_zeros(&mut self, b: &mut Builder<'_>, operand: Use, dims: &[i64]) -> Result<()> {
        let value = used_value(b, operand);
        if self.zero_padded.contains(&value) {
            return Ok(());
        }
        self.mask(b, operand, dims, |b| emit::zero_like(b, value))
    }

    /// Gives the result of `op` the `shape` that the op makes, and cuts it back to the one that its users expect.
    fn trim_result(&mut self, b: &mut Builder<'_>, op: Op, shape: &[i64]) -> Result<Value> {
        let result = op.results(b)[0];
        let expected = emit::shape(b, result);
        let sharding = self.originals.sharding_attr(result);
        emit::set_shape(b, result, shape);
        let b = &mut emit::after(b, op);
        let trimmed = emit::continue_with(b, result, |b| emit::trim(b, result, &expected, sharding))?;
        self.originals.inherit(result, trimmed);
        Ok(trimmed)
    }
}
