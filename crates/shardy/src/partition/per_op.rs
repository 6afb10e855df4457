//! Partitions chosen ops one by one, each into a manual computation, and leaves the rest to XLA.
//!
//! Each op is copied into a module of its own. The whole partitioner runs on that, and the per-device program that
//! comes out becomes the body of the manual computation.

use smalti_ir::{Builder, Function, Ir, Op, OpState, OpView, Place, Result, Traits, Type, Value, bail};
use smalti_stablehlo::stablehlo::SliceOp;
use smalti_std::func::{self, CallOp, FuncOp};

use super::emit;
use crate::dialect::{
    ManualAxesAttr, ManualComputationOp, MeshOp, OpKind, ReturnOp, ShardingPerValueAttr, TensorShardingAttr,
};
use crate::model::axis::Axis;
use crate::model::{MeshRef, TensorSharding};
use crate::shardings::{ShardingList, resolved_shardings, sharding_of};
use crate::{calls, dataflow, edit};

/// Which of the sharded ops to take: `dot,add` by parts of their names, `selectLow=1,selectHigh=4` by position.
struct Filter<'a> {
    names: Vec<&'a str>,
    first: usize,
    last: usize,
}

impl<'a> Filter<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let mut filter = Self { names: Vec::new(), first: 0, last: usize::MAX };
        for item in text.trim_matches(['\'', '"', ' ']).split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let Some((key, number)) = item.split_once('=') else {
                filter.names.push(item);
                continue;
            };
            // A negative position stands for no limit.
            match (key, number.trim().parse::<i64>()) {
                ("selectLow", Ok(number)) => filter.first = number.try_into().unwrap_or(filter.first),
                ("selectHigh", Ok(number)) => filter.last = number.try_into().unwrap_or(filter.last),
                _ => bail!("a filter has names of ops, selectLow=N and selectHigh=N, not {item}"),
            }
        }
        Ok(filter)
    }

    fn takes(&self, position: usize, name: &str) -> bool {
        (self.first..=self.last).contains(&position)
            && (self.names.is_empty() || self.names.iter().any(|part| name.contains(part)))
    }
}

/// `partition` makes the per-device program of a module.
pub(crate) fn partition_ops(
    ir: &mut Ir,
    module: Op,
    filter: &str,
    partition: impl Fn(&mut Ir, Op) -> Result<()>,
) -> Result<()> {
    let filter = Filter::parse(filter)?;
    let all = calls::functions(ir, module).flat_map(|function| function.children(ir));
    let candidates: Vec<Op> = all.filter(|&op| is_candidate(ir, op)).collect();
    for (position, op) in candidates.into_iter().enumerate() {
        if filter.takes(position, op.name(ir))
            && stands_alone(ir, op)
            && let Some(wrapper) = Wrapper::new(ir, op)?
        {
            let scratch = ir.module(|_| Ok(()))?;
            let function = wrapper.outline(ir, module, scratch)?;
            partition(ir, scratch)?;
            wrapper.replace_op(ir, function)?;
            ir.erase(scratch)?;
        }
    }
    Ok(())
}

fn is_candidate(ir: &Ir, op: Op) -> bool {
    let is_sharded = |&value: &Value| sharding_of(ir, value).is_some_and(|it| it.sharded_axes(ir).next().is_some());
    matches!(OpKind::of(ir, op), None | Some(OpKind::Reshard | OpKind::Constant))
        && !op.has(ir, Traits::TERMINATOR)
        && !op.is::<CallOp>(ir)
        && op.operands(ir).iter().chain(op.results(ir)).any(is_sharded)
}

/// Whether the regions of `op` use no value and call no function from outside, so that it can be partitioned by itself.
fn stands_alone(ir: &Ir, op: Op) -> bool {
    let is_inside = |value: &Value| {
        let owner = value.parent_region(ir).and_then(|region| region.parent_op(ir));
        owner.is_some_and(|owner| owner == op || op.is_ancestor_of(ir, owner))
    };
    op.walk(ir).skip(1).all(|inner| !inner.is::<CallOp>(ir) && inner.operands(ir).iter().all(is_inside))
}

/// An operand or result of the manual computation.
struct Border {
    sharding: TensorSharding,
    /// The shape that the op has for it.
    real_shape: Vec<i64>,
    /// With padding, since the manual axes must divide it.
    ty: Type,
}

impl Border {
    fn trim(&self, b: &mut Builder<'_>, value: Value) -> Result<Value> {
        emit::trim(b, value, &self.real_shape, Some(self.sharding.encode(b)))
    }

    fn pad(&self, b: &mut Builder<'_>, value: Value) -> Result<Value> {
        let shape = self.ty.shape(b).unwrap_or_default().to_vec();
        emit::extend(b, value, &shape, None, Some(self.sharding.encode(b)))
    }

    /// Like [`Self::pad`], but if `value` was just trimmed from such a tensor, that one serves.
    fn pad_or_reuse(&self, b: &mut Builder<'_>, value: Value) -> Result<Value> {
        if let Some(slice) = value.producer::<SliceOp>(b)
            && slice.start_indices(b).iter().all(|&start| start == 0)
            && slice.strides(b).iter().all(|&stride| stride == 1)
            && slice.operand(b).ty(b) == self.ty
            && sharding_of(b, slice.operand(b)) == Some(self.sharding.encode(b))
        {
            return Ok(slice.operand(b));
        }
        self.pad(b, value)
    }
}

/// The signature of the manual computation for one op.
struct Wrapper {
    op: Op,
    mesh: MeshRef,
    inputs: Vec<Border>,
    outputs: Vec<Border>,
    /// Whether the op works on the padded tensors themselves.
    carries_padding: bool,
}

fn types(borders: &[Border]) -> Vec<Type> {
    borders.iter().map(|border| border.ty).collect()
}

fn sharding_attrs(ir: &Ir, borders: &[Border]) -> Vec<TensorShardingAttr> {
    borders.iter().map(|border| border.sharding.encode(ir)).collect()
}

impl Wrapper {
    /// `None` if the tensors of `op` lie on different meshes, which one manual computation cannot span.
    fn new(ir: &Ir, op: Op) -> Result<Option<Self>> {
        let shardings = resolved_shardings(ir, op)?;
        let Some(mesh) = MeshRef::common(ir, shardings.iter().flatten().map(|sharding| sharding.mesh)) else {
            return Ok(None);
        };
        let mut inputs = Vec::new();
        for (&value, sharding) in op.operands(ir).iter().chain(op.results(ir)).zip(shardings) {
            let real_shape = emit::shape(ir, value);
            let sharding = match sharding {
                Some(sharding) => TensorSharding { mesh, ..sharding },
                None => TensorSharding::fully_replicated(mesh, real_shape.len()),
            };
            let dims = real_shape.iter().zip(&sharding.dims);
            let padded: Vec<i64> = dims.map(|(&size, dim)| emit::rounded_up(size, &dim.axes)).collect();
            let ty = if padded == real_shape { value.ty(ir) } else { value.ty(ir).with_shape(ir, &padded) };
            inputs.push(Border { sharding, real_shape, ty });
        }
        let outputs = inputs.split_off(op.operands(ir).len());
        let mut wrapper = Self { op, mesh, inputs, outputs, carries_padding: false };
        wrapper.share_padding(ir);
        Ok(Some(wrapper))
    }

    /// A reshard may as well carry the padding along, if that of one side suits both.
    fn share_padding(&mut self, ir: &Ir) {
        let ([from], [to]) = (&mut self.inputs[..], &mut self.outputs[..]) else { return };
        let suits_both = |ty: &Type| {
            let shape = ty.shape(ir).unwrap_or_default();
            emit::divides(&from.sharding, shape) && emit::divides(&to.sharding, shape)
        };
        if OpKind::of(ir, self.op) == Some(OpKind::Reshard)
            && let Some(ty) = [from.ty, to.ty].into_iter().find(suits_both)
        {
            from.ty = ty;
            to.ty = ty;
            self.carries_padding = true;
        }
    }

    /// Puts a function `main` that only computes the op into the module `scratch`, with the meshes of `module`.
    fn outline(&self, ir: &mut Ir, module: Op, scratch: Op) -> Result<Function> {
        let Some(block) = scratch.regions(ir)[0].entry(ir) else { bail!("a module has a block") };
        let loc = self.op.loc(ir);
        let b = &mut Builder::at(ir, Place::End(block)).with_loc(loc).unchecked();
        for mesh in edit::all::<MeshOp>(b, module) {
            let copy = b.clone_op(mesh);
            b.push(copy)?;
        }
        let input_types = types(&self.inputs);
        let mut state = OpState::of::<FuncOp>(loc);
        state.set_attr(b, "sym_name", b.intern("main"));
        state.set_attr(b, "function_type", b.type_attr(b.function_type(&input_types, &types(&self.outputs))));
        let function = b.create(state)?;
        let body = function.regions(b)[0];
        let block = b.add_block(body, &input_types, loc);
        b.move_to(Place::End(block));

        let mut operands = block.arguments(b).to_vec();
        if !self.carries_padding {
            for (operand, border) in operands.iter_mut().zip(&self.inputs) {
                *operand = border.trim(b, *operand)?;
            }
        }
        let copy = emit::copy_with_operands(b, self.op, &operands)?;
        let mut results = copy.results(b).to_vec();
        for (result, border) in results.iter_mut().zip(&self.outputs) {
            if self.carries_padding {
                b.set_type(*result, border.ty);
            }
            *result = border.pad(b, *result)?;
        }
        func::return_(b, &results)?;

        for (list, borders) in ShardingList::signature(function).into_iter().zip([&self.inputs, &self.outputs]) {
            let shardings: Vec<_> = sharding_attrs(b, borders).into_iter().map(Some).collect();
            list.write(b, &shardings)?;
        }
        Function::of(b, function).ok_or_else(|| self.op.error(b, "cannot be made a function"))
    }

    /// Every axis of which any tensor names a part.
    fn manual_axes(&self, ir: &Ir) -> ManualAxesAttr {
        let named = self.inputs.iter().chain(&self.outputs).flat_map(|border| border.sharding.all_axes());
        let mut axes: Vec<Axis> = named.map(Axis::widened).collect();
        axes.sort_unstable();
        axes.dedup();
        ManualAxesAttr::new_unchecked(ir, &self.mesh.axis_refs(ir, &axes))
    }

    /// Replaces the op by a manual computation that takes over the body of `per_device`.
    fn replace_op(&self, ir: &mut Ir, per_device: Function) -> Result<()> {
        let manual_axes = self.manual_axes(ir);
        let in_shardings = ShardingPerValueAttr::new_unchecked(ir, &sharding_attrs(ir, &self.inputs));
        let out_shardings = ShardingPerValueAttr::new_unchecked(ir, &sharding_attrs(ir, &self.outputs));
        let piece_types = per_device.inputs(ir).to_vec();
        let body = per_device.body(ir).entry(ir);
        let exit = dataflow::body_terminator(ir, *per_device);

        let b = &mut emit::before(ir, self.op);
        let mut operands = self.op.operands(b).to_vec();
        for (operand, border) in operands.iter_mut().zip(&self.inputs) {
            *operand = border.pad_or_reuse(b, *operand)?;
        }
        let computation = ManualComputationOp::builder(b, &operands, in_shardings, out_shardings, manual_axes)
            .result_types(&types(&self.outputs))
            .region(&piece_types, |b, pieces| {
                let (Some(body), Some(exit), Some(place)) = (body, exit, b.place()) else { return Ok(()) };
                b.inline_block(body, place, pieces)?;
                b.rename_op(exit, ReturnOp::def());
                Ok(())
            })
            .build()?;
        let mut results = computation.results(b).to_vec();
        for (result, border) in results.iter_mut().zip(&self.outputs) {
            *result = border.trim(b, *result)?;
        }
        ir.replace(self.op, &results)
    }
}
