//! Pads every tensor until its axes divide it. The padding holds anything, unless an op would read it.

use hashbrown::HashSet;
use smalti_ir::{Builder, Ir, Op, Result, Signedness, Type, Value, ensure};
use smalti_stablehlo::stablehlo::{self as hlo, ComparisonDirection, OpKind as Hlo};

use super::emit::{self, annotate};
use super::originals::Originals;
use crate::calls;
use crate::dialect::{ConstantOp, OpKind};
use crate::model::axis::{gcd, piece_count};
use crate::shardings::{ShardingList, local_type};

pub(crate) fn pad_for_divisibility(ir: &mut Ir, module: Op) -> Result<()> {
    check_signatures(ir, module)?;
    let originals = Originals::retype(ir, module, |size, axes| {
        let padded = emit::rounded_up(size, axes);
        ensure!(padded < i64::MAX, "a dimension of size {size} cannot be padded");
        Ok(padded)
    })?;
    let is_padded =
        |op: &Op| op.operands(ir).iter().chain(op.results(ir)).any(|&value| originals.is_changed(ir, value));
    let ops: Vec<Op> = module.walk(ir).filter(is_padded).collect();
    let mut padder = Padder { originals, zeroed: HashSet::new() };
    ops.into_iter().try_for_each(|op| padder.adapt(&mut emit::before(ir, op), op).map_err(|error| op.blame(ir, error)))
}

/// The callers of the program know nothing of padding.
fn check_signatures(ir: &Ir, module: Op) -> Result<()> {
    let called: HashSet<_> =
        crate::edit::all::<smalti_std::func::CallOp>(ir, module).iter().map(|call| call.callee(ir)).collect();
    let is_entry = |&function: &Op| smalti_ir::symbols::name(ir, function).is_none_or(|name| !called.contains(&name));
    for function in calls::functions(ir, module).filter(is_entry) {
        for (what, list) in
            [("argument", ShardingList::Arguments(function)), ("result", ShardingList::FunctionResults(function))]
        {
            for (index, (attr, ty)) in list.read(ir).into_iter().zip(list.types(ir)).enumerate() {
                let Some(attr) = attr else { continue };
                let sharding = crate::shardings::decode(ir, function, attr)?;
                let mut dims = ty.shape(ir).unwrap_or_default().iter().zip(&sharding.dims);
                if dims.any(|(&size, dim)| emit::rounded_up(size, &dim.axes) != size) {
                    let piece = local_type(ir, function, ty, Some(attr))?.brief(ir);
                    return Err(function.error(ir, format!("{what} {index} does not divide into pieces of {piece}")));
                }
            }
        }
    }
    Ok(())
}

/// Whether `value` is a constant of all zeros.
pub(crate) fn is_zero(ir: &Ir, value: Value) -> bool {
    let constant = value.defining_op(ir).filter(|op| op.is::<ConstantOp>(ir) || op.is::<hlo::ConstantOp>(ir));
    constant
        .and_then(|op| op.attr(ir, "value")?.as_dense(ir))
        .is_some_and(|it| it.bytes().iter().all(|&byte| byte == 0))
}

struct Padder {
    originals: Originals,
    /// The values whose padding is known to be zero.
    zeroed: HashSet<Value>,
}

impl Padder {
    fn adapt(&mut self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        if op.def(b).is_in("Collective") && OpKind::of(b, op).is_some() {
            return self.collective(b, op);
        }
        match Hlo::of(b, op) {
            None | Some(Hlo::Constant) if op.is::<ConstantOp>(b) || op.is::<hlo::ConstantOp>(b) => self.constant(b, op),
            Some(Hlo::Slice) => self.slice(b, op),
            Some(Hlo::DynamicSlice) => {
                let sizes = b.int_array(Type::I64, &emit::shape(b, op.results(b)[0]));
                b.set_attr(op, "slice_sizes", sizes);
                Ok(())
            }
            Some(Hlo::Pad) => op.cast(b).map_or(Ok(()), |op| self.pad(b, op)),
            Some(Hlo::Dot | Hlo::DotGeneral) => self.dot(b, op),
            Some(Hlo::Convolution) => op.cast(b).map_or(Ok(()), |op| self.convolution(b, op)),
            Some(Hlo::Reduce) => op.cast(b).map_or(Ok(()), |op| self.reduce(b, op)),
            Some(Hlo::Gather) => op.cast(b).map_or(Ok(()), |op| self.gather(b, op)),
            Some(Hlo::Scatter) => op.cast(b).map_or(Ok(()), |op| self.scatter(b, op)),
            _ => Ok(()),
        }
    }

    /// The padded ones among `dims` of `value`, with their real sizes.
    fn padded_dims(&self, ir: &Ir, value: Value, dims: &[i64]) -> Vec<(i64, i64)> {
        let sizes = (0..).zip(self.originals.shape(ir, value).into_iter().zip(emit::shape(ir, value)));
        sizes
            .filter(|(dim, (real, padded))| real != padded && dims.contains(dim))
            .map(|(dim, (real, _))| (dim, real))
            .collect()
    }

    /// Puts what `fill` makes into the padding of operand `index` along `dims`.
    fn fill(
        &mut self,
        b: &mut Builder<'_>,
        (op, index): (Op, usize),
        dims: &[i64],
        fill: impl FnOnce(&mut Builder<'_>) -> Result<Value>,
    ) -> Result<()> {
        let value = op.operands(b)[index];
        let (shape, sharding) = (emit::shape(b, value), self.originals.sharding_attr(value));
        let (dims, mut is_real) = (self.padded_dims(b, value, dims), None);
        if dims.is_empty() {
            return Ok(());
        }
        let fill = fill(b)?;
        for (dim, size) in dims {
            let ty = emit::index_type(shape[dim as usize]);
            let positions = hlo::iota(b, b.tensor(&shape, ty), dim)?;
            let size = emit::scalar(b, ty, size)?;
            let sizes = emit::splat(b, size, &shape)?;
            let is_inside = hlo::compare(b, positions, sizes, ComparisonDirection::Lt)?;
            let both = is_real.map_or(Ok(is_inside), |is_real| hlo::and(b, is_real, is_inside))?;
            is_real = Some([positions, sizes, is_inside, both].map(|value| annotate(b, value, sharding))[3]);
        }
        let fill = emit::splat(b, fill, &shape)?;
        let filled = is_real.map_or(Ok(value), |is_real| hlo::select(b, is_real, value, fill))?;
        [fill, filled].into_iter().for_each(|value| _ = annotate(b, value, sharding));
        self.originals.inherit(value, filled);
        b.set_operand(op, index, filled);
        Ok(())
    }

    fn zero(&mut self, b: &mut Builder<'_>, (op, index): (Op, usize), dims: &[i64]) -> Result<()> {
        let value = op.operands(b)[index];
        if self.zeroed.contains(&value) {
            Ok(())
        } else {
            self.fill(b, (op, index), dims, |b| emit::zero_like(b, value))
        }
    }

    /// Gives the result of `op` the `shape` that the op makes, and cuts it back to the one that its users expect.
    fn trim_result(&mut self, b: &mut Builder<'_>, op: Op, shape: &[i64]) -> Result<Value> {
        let result = op.results(b)[0];
        let (expected, sharding, ty) =
            (emit::shape(b, result), self.originals.sharding_attr(result), result.ty(b).with_shape(b, shape));
        b.set_type(result, ty);
        let trimmed =
            emit::continue_with(&mut emit::after(b, op), result, |b| emit::trim(b, result, &expected, sharding))?;
        self.originals.inherit(result, trimmed);
        Ok(trimmed)
    }

    /// A collective keeps its shape, which the axes of both sides must therefore divide.
    fn collective(&mut self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        let (input, result) = (op.operands(b)[0], op.results(b)[0]);
        let mut shape: Vec<i64> =
            emit::shape(b, input).into_iter().zip(emit::shape(b, result)).map(|(a, b)| a.max(b)).collect();
        if let Some((from, to)) = self.originals.sharding(b, op, input)?.zip(self.originals.sharding(b, op, result)?) {
            for (size, (from, to)) in shape.iter_mut().zip(from.dims.iter().zip(&to.dims)) {
                let (from, to) = (piece_count(&from.axes), piece_count(&to.axes));
                let both = (from / gcd(from, to)).saturating_mul(to);
                *size = emit::ceil_div(*size, both).saturating_mul(both);
            }
        }
        let extended = emit::extend(b, input, &shape, None, self.originals.sharding_attr(input))?;
        b.set_operand(op, 0, extended);
        let trimmed = self.trim_result(b, op, &shape)?;
        if !self.originals.is_changed(b, input) || self.zeroed.contains(&input) {
            self.zeroed.insert(trimmed);
        }
        Ok(())
    }

    fn constant(&mut self, ir: &mut Ir, op: Op) -> Result<()> {
        let result = op.results(ir)[0];
        let Some(dense) = op.attr(ir, "value").and_then(|value| value.as_dense(ir)) else {
            return Err(op.error(ir, "only dense constants can be padded"));
        };
        let mut bytes = dense.bytes().to_vec();
        if !dense.is_splat() {
            let mut block = dense.element_size();
            for (real, padded) in self.originals.shape(ir, result).into_iter().zip(emit::shape(ir, result)).rev() {
                let [real, padded] = [real, padded].map(|size| block.saturating_mul(size as usize));
                ensure!(
                    (bytes.len() / real).saturating_mul(padded) < 1 << 32,
                    "the padded constant would be over 4 GiB"
                );
                bytes = bytes
                    .chunks(real)
                    .flat_map(|row| row.iter().copied().chain(std::iter::repeat_n(0, padded - real)))
                    .collect();
                block = padded;
            }
        }
        if !dense.is_splat() || is_zero(ir, result) {
            self.zeroed.insert(result);
        }
        ir.set_attr(op, "value", ir.dense_from_bytes(result.ty(ir), &bytes)?);
        Ok(())
    }

    fn slice(&mut self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        let Some(slice) = op.cast::<hlo::SliceOp>(b) else { return Ok(()) };
        let (mut limits, result) = (slice.limit_indices(b).to_vec(), slice.result(b));
        let available = emit::shape(b, slice.operand(b));
        // A dimension of one element is taken whole whatever the stride, which must not skip its padding.
        let real_sizes = self.originals.shape(b, slice.operand(b));
        let stride = |dim: usize| if real_sizes[dim] == 1 && available[dim] > 1 { 1 } else { slice.strides(b)[dim] };
        let strides: Vec<i64> = (0..available.len()).map(stride).collect();
        for (dim, (real, padded)) in self.originals.shape(b, result).into_iter().zip(emit::shape(b, result)).enumerate()
        {
            if real != padded {
                limits[dim] = slice.start_indices(b)[dim].saturating_add(padded.saturating_mul(strides[dim]));
                ensure!(
                    limits[dim] <= available[dim],
                    "along dimension {dim}, devices would have to exchange elements"
                );
            }
        }
        for (name, list) in [("limit_indices", limits), ("strides", strides)] {
            let list = b.int_array(Type::I64, &list);
            b.set_attr(op, name, list);
        }
        Ok(())
    }

    /// The padding of the input takes the place of some of what the op adds at the end.
    fn pad(&mut self, b: &mut Builder<'_>, op: hlo::PadOp) -> Result<()> {
        let (input, result, fill) = (op.operand(b), op.result(b), op.padding_value(b));
        let (mut high, mut exposed) = (op.edge_padding_high(b).to_vec(), Vec::new());
        let growth =
            |value| emit::shape(b, value).into_iter().zip(self.originals.shape(b, value)).map(|(new, old)| new - old);
        for (dim, (input, result)) in growth(input).zip(growth(result)).enumerate() {
            exposed.extend((high[dim] > 0).then_some(dim as i64));
            let taken = input.saturating_mul(op.interior_padding(b)[dim].saturating_add(1));
            high[dim] = high[dim].saturating_add(result).saturating_sub(taken);
        }
        let fills_zeros = is_zero(b, fill);
        if !(fills_zeros && self.zeroed.contains(&input)) {
            self.fill(b, (*op, 0), &exposed, |_| Ok(fill))?;
        }
        let is_clean = self.zeroed.contains(&input) || !self.originals.is_changed(b, input);
        if fills_zeros && is_clean && op.edge_padding_high(b).iter().all(|&amount| amount >= 0) {
            self.zeroed.insert(result);
        }
        let high = b.int_array(Type::I64, &high);
        b.set_attr(op, "edge_padding_high", high);
        Ok(())
    }

    fn dot(&mut self, b: &mut Builder<'_>, op: Op) -> Result<()> {
        let summed = match op.cast::<hlo::DotGeneralOp>(b).map(|op| op.dot_dimension_numbers(b)) {
            Some(dims) => [dims.lhs_contracting_dimensions(b).to_vec(), dims.rhs_contracting_dimensions(b).to_vec()],
            None => [vec![emit::shape(b, op.operands(b)[0]).len() as i64 - 1], vec![0]],
        };
        summed.iter().enumerate().try_for_each(|(index, dims)| self.zero(b, (op, index), dims))
    }

    fn convolution(&mut self, b: &mut Builder<'_>, op: hlo::ConvolutionOp) -> Result<()> {
        let dims = op.dimension_numbers(b);
        let read = [
            [&[dims.input_feature_dimension(b)], dims.input_spatial_dimensions(b)].concat(),
            [&[dims.kernel_input_feature_dimension(b)], dims.kernel_spatial_dimensions(b)].concat(),
        ];
        read.iter().enumerate().try_for_each(|(index, dims)| self.zero(b, (*op, index), dims))?;
        // A longer input has more windows.
        let [input, kernel, mut shape] = [op.lhs(b), op.rhs(b), op.result(b)].map(|value| emit::shape(b, value));
        let padding: Vec<i64> = op.padding(b).and_then(|it| it.as_dense(b)?.ints()).into_iter().flatten().collect();
        for (index, &dim) in dims.output_spatial_dimensions(b).iter().enumerate() {
            let of = |list: Option<&[i64]>| i128::from(list.and_then(|list| list.get(index).copied()).unwrap_or(1));
            let extent = |size: i64, dilation| if size == 0 { 0 } else { i128::from(size - 1) * of(dilation) + 1 };
            let edges: i128 = padding.iter().skip(2 * index).take(2).map(|&amount| i128::from(amount)).sum();
            let room = extent(input[read[0][index + 1] as usize], op.lhs_dilation(b)) + edges
                - extent(kernel[read[1][index + 1] as usize], op.rhs_dilation(b));
            let windows = i64::try_from(room.div_euclid(of(op.window_strides(b))) + 1).unwrap_or(0).max(0);
            ensure!(windows >= shape[dim as usize], "along dimension {dim}, devices would have to exchange elements");
            shape[dim as usize] = windows;
        }
        self.trim_result(b, *op, &shape).map(drop)
    }

    fn reduce(&mut self, b: &mut Builder<'_>, op: hlo::ReduceOp) -> Result<()> {
        let dims = op.dimensions(b).to_vec();
        let inits = op.init_values(b).to_vec();
        inits.into_iter().enumerate().try_for_each(|(index, init)| self.fill(b, (*op, index), &dims, |_| Ok(init)))
    }

    fn gather(&mut self, b: &mut Builder<'_>, op: hlo::GatherOp) -> Result<()> {
        let (table, numbers) = (op.operand(b), op.dimension_numbers(b));
        let (real, padded) = (self.originals.shape(b, table), emit::shape(b, table));
        let mut sizes = op.slice_sizes(b).to_vec();
        let is_dropped = |dim: usize| {
            [numbers.collapsed_slice_dims(b), numbers.operand_batching_dims(b)].concat().contains(&(dim as i64))
        };
        (0..sizes.len())
            .filter(|&dim| !is_dropped(dim))
            .for_each(|dim| sizes[dim] = if sizes[dim] == real[dim] { padded[dim] } else { sizes[dim] });
        // An index that is too large must still mean the last real element.
        let indexed = numbers.start_index_map(b).to_vec();
        if indexed
            .iter()
            .any(|&dim| real[dim as usize] != padded[dim as usize] && sizes[dim as usize] < padded[dim as usize])
        {
            let limits: Vec<i64> =
                indexed.iter().map(|&dim| real[dim as usize] - op.slice_sizes(b)[dim as usize]).collect();
            let (indices, vector_dim) = (op.start_indices(b), numbers.index_vector_dim(b));
            let clamped =
                super::local::clamp_indices(b, indices, vector_dim, &limits, self.originals.sharding_attr(indices))?;
            b.set_operand(op, 1, clamped);
        }
        let sizes = b.int_array(Type::I64, &sizes);
        b.set_attr(op, "slice_sizes", sizes);
        Ok(())
    }

    /// Updates that are only padding must change nothing.
    fn scatter(&mut self, b: &mut Builder<'_>, op: hlo::ScatterOp) -> Result<()> {
        let (count, numbers) = (op.inputs(b).len(), op.scatter_dimension_numbers(b));
        let (rank, indices) = (emit::shape(b, op.scatter_indices(b)).len() as i64, op.scatter_indices(b));
        let dims: Vec<i64> = (0..rank).filter(|dim| !numbers.scatter_indices_batching_dims(b).contains(dim)).collect();
        if self.padded_dims(b, indices, &dims).is_empty() {
            return Ok(());
        }
        // In a narrow unsigned type, -1 could be an index of the table.
        if let Some((..32, Signedness::Unsigned)) = indices.ty(b).element(b).as_integer(b) {
            let wide = hlo::convert(b, indices, Type::I32)?;
            annotate(b, wide, self.originals.sharding_attr(indices));
            self.originals.inherit(indices, wide);
            b.set_operand(op, count, wide);
        }
        let element = op.scatter_indices(b).ty(b).element(b);
        self.fill(b, (*op, count), &dims, |b| emit::scalar(b, element, -1))?;
        ["indices_are_sorted", "unique_indices"].into_iter().for_each(|name| _ = b.remove_attr(op, name));
        Ok(())
    }
}
