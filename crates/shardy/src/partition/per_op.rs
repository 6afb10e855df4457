//! Partitions chosen ops one by one, each into a manual computation, and leaves the rest to XLA.

use smalti_ir::{Builder, Function, Ir, Mapping, Op, Place, Result, Traits, Type, Value, bail};
use smalti_stablehlo::stablehlo::SliceOp;

use super::emit;
use crate::dialect::{self as sdy, ManualAxesAttr, ManualComputationOp, MeshOp, OpKind, ShardingPerValueAttr};
use crate::model::axis::{self, Axes};
use crate::model::{MeshRef, TensorSharding};
use crate::shardings::{self, ShardingList, resolved_sharding, sharding_of};
use crate::{calls, dataflow, edit};

/// Which of the sharded ops to take: `dot,add` by parts of their names, `selectLow=1,selectHigh=4` by position.
struct Filter<'a> {
    names: Vec<&'a str>,
    positions: [usize; 2],
}

impl<'a> Filter<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let mut filter = Self { names: Vec::new(), positions: [0, usize::MAX] };
        for item in text.trim_matches(['\'', '"', ' ']).split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let Some((key, number)) = item.split_once('=') else {
                filter.names.push(item);
                continue;
            };
            match (["selectLow", "selectHigh"].iter().position(|&name| name == key), number.trim().parse::<i64>()) {
                (Some(end), Ok(number)) => filter.positions[end] = number.try_into().unwrap_or(filter.positions[end]),
                _ => bail!("a filter has names of ops, selectLow=N and selectHigh=N, not {item}"),
            }
        }
        Ok(filter)
    }

    fn takes(&self, position: usize, name: &str) -> bool {
        (self.positions[0]..=self.positions[1]).contains(&position)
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
    let is_sharded = |&value: &Value| sharding_of(ir, value).is_some_and(|it| it.sharded_axes(ir).next().is_some());
    let is_candidate = |&op: &Op| {
        matches!(OpKind::of(ir, op), None | Some(OpKind::Reshard | OpKind::Constant))
            && !op.has(ir, Traits::TERMINATOR)
            && !op.is::<smalti_std::func::CallOp>(ir)
            && op.operands(ir).iter().chain(op.results(ir)).any(is_sharded)
    };
    let candidates = calls::functions(ir, module).flat_map(|function| function.children(ir)).filter(is_candidate);
    let chosen = candidates.enumerate().filter(|&(position, op)| filter.takes(position, op.name(ir)));
    for (_, op) in chosen.collect::<Vec<_>>() {
        if stands_alone(ir, op)
            && let Some(borders) = borders(ir, op)?
        {
            wrap(ir, module, op, borders, &partition)?;
        }
    }
    Ok(())
}

/// Whether the regions of `op` use no value and call no function from outside, so that it can be partitioned by itself.
fn stands_alone(ir: &Ir, op: Op) -> bool {
    let is_inside = |value: &Value| {
        value.parent_region(ir).and_then(|it| it.parent_op(ir)).is_some_and(|it| it == op || op.is_ancestor_of(ir, it))
    };
    let mut nested = op.walk(ir).filter(|&inner| inner != op);
    nested.all(|inner| !inner.is::<smalti_std::func::CallOp>(ir) && inner.operands(ir).iter().all(is_inside))
}

/// A tensor on the border of the manual computation, which must be even.
struct Border {
    sharding: TensorSharding,
    shape: Vec<i64>,
    ty: Type,
}

/// `None` if the tensors of `op` lie on different meshes, which one manual computation cannot span.
fn borders(ir: &Ir, op: Op) -> Result<Option<Vec<Border>>> {
    let values = [op.operands(ir), op.results(ir)].concat();
    let shardings = values.iter().map(|&value| resolved_sharding(ir, op, value)).collect::<Result<Vec<_>>>()?;
    let Some(mesh) = MeshRef::common(ir, shardings.iter().flatten().map(|sharding| sharding.mesh)) else {
        return Ok(None);
    };
    let mut borders = Vec::new();
    for (&value, sharding) in values.iter().zip(shardings) {
        let shape = emit::shape(ir, value);
        let sharding = sharding.map_or_else(
            || TensorSharding::fully_replicated(mesh, shape.len()),
            |sharding| TensorSharding { mesh, ..sharding },
        );
        let even: Vec<i64> =
            shape.iter().zip(&sharding.dims).map(|(&size, dim)| emit::rounded_up(size, &dim.axes)).collect();
        borders.push(Border {
            sharding,
            ty: if even == shape { value.ty(ir) } else { value.ty(ir).with_shape(ir, &even) },
            shape,
        });
    }
    Ok(Some(borders))
}

fn wrap(
    ir: &mut Ir,
    module: Op,
    op: Op,
    mut borders: Vec<Border>,
    partition: &impl Fn(&mut Ir, Op) -> Result<()>,
) -> Result<()> {
    // A reshard may as well carry the padding along, if that suits both of its sides.
    let mut carries_padding = false;
    if let (Some(OpKind::Reshard), [from, to]) = (OpKind::of(ir, op), &mut borders[..]) {
        let suits = |ty: Type, sharding: &TensorSharding| {
            ty.shape(ir)
                .unwrap_or_default()
                .iter()
                .zip(&sharding.dims)
                .all(|(&size, dim)| emit::rounded_up(size, &dim.axes) == size)
        };
        if let Some(ty) = [from.ty, to.ty].into_iter().find(|&ty| suits(ty, &from.sharding) && suits(ty, &to.sharding))
        {
            (from.ty, to.ty, carries_padding) = (ty, ty, true);
        }
    }
    let (inputs, outputs) = borders.split_at(op.operands(ir).len());
    let scratch = ir.module(|_| Ok(()))?;
    let body = outline(ir, (module, scratch), op, (inputs, outputs), carries_padding).and_then(|function| {
        partition(ir, scratch)?;
        Ok(function)
    })?;

    let shardings = |ir: &Ir, side: &[Border]| {
        ShardingPerValueAttr::new_unchecked(
            ir,
            &side.iter().map(|border| border.sharding.encode(ir)).collect::<Vec<_>>(),
        )
    };
    let manual: Axes = axis::canonical_set(
        borders
            .iter()
            .flat_map(|it| it.sharding.all_axes())
            .map(|axis| axis.widened())
            .collect::<std::collections::BTreeSet<_>>(),
    );
    let manual = ManualAxesAttr::new_unchecked(ir, &borders[0].sharding.mesh.axis_refs(ir, &manual));
    let (ins, outs, types) =
        (shardings(ir, inputs), shardings(ir, outputs), outputs.iter().map(|it| it.ty).collect::<Vec<_>>());
    let b = &mut emit::before(ir, op);
    let operands = op.operands(b).to_vec().into_iter().zip(inputs).map(|(value, border)| padded(b, value, border));
    let operands = operands.collect::<Result<Vec<_>>>()?;
    let (block, locals) = (body.body(b).entry(b), body.inputs(b).to_vec());
    let exit = dataflow::body_terminator(b, *body);
    let wrapper = ManualComputationOp::builder(b, &operands, ins, outs, manual).result_types(&types).region(
        &locals,
        |b, pieces| {
            let (Some(block), Some(exit), Some(place)) = (block, exit, b.place()) else { return Ok(()) };
            b.inline_block(block, place, pieces)?;
            b.rename_op(exit, <sdy::ReturnOp as smalti_ir::OpView>::def());
            Ok(())
        },
    );
    let results = wrapper.build()?.results(b).to_vec();
    let trim = |(value, border): (Value, &Border)| emit::trim(b, value, &border.shape, Some(border.sharding.encode(b)));
    let results = results.into_iter().zip(outputs).map(trim).collect::<Result<Vec<_>>>()?;
    ir.replace(op, &results)?;
    ir.erase(scratch)
}

/// `value` with padding. If it was just cut from such a tensor, that one serves.
fn padded(b: &mut Builder<'_>, value: Value, border: &Border) -> Result<Value> {
    let attr = border.sharding.encode(b);
    let is_front = |slice: &SliceOp| {
        slice.start_indices(b).iter().all(|&it| it == 0) && slice.strides(b).iter().all(|&it| it == 1)
    };
    let source = value.producer::<SliceOp>(b).filter(is_front).map(|slice| slice.operand(b));
    match source.filter(|source| source.ty(b) == border.ty && sharding_of(b, *source) == Some(attr)) {
        Some(source) => Ok(source),
        None => emit::extend(b, value, &Vec::from(border.ty.shape(b).unwrap_or_default()), None, Some(attr)),
    }
}

/// Puts a function that only computes `op` into the module `scratch`, with the meshes of `module`.
fn outline(
    ir: &mut Ir,
    (module, scratch): (Op, Op),
    op: Op,
    (inputs, outputs): (&[Border], &[Border]),
    carries_padding: bool,
) -> Result<Function> {
    let Some(block) = scratch.regions(ir)[0].entry(ir) else { bail!("a module has a block") };
    let loc = op.loc(ir);
    let b = &mut Builder::at(ir, Place::End(block)).with_loc(loc).unchecked();
    for mesh in edit::all::<MeshOp>(b, module) {
        let copy = b.clone_op(mesh);
        b.push(copy)?;
    }
    let [input_types, output_types] = [inputs, outputs].map(|side| side.iter().map(|it| it.ty).collect::<Vec<_>>());
    let mut state = smalti_ir::OpState::of::<smalti_std::func::FuncOp>(loc);
    state.set_attr(b, "sym_name", b.intern("main"));
    state.set_attr(b, "function_type", b.type_attr(b.function_type(&input_types, &output_types)));
    let function = b.create(state)?;
    let body = function.regions(b)[0];
    let block = b.add_block(body, &input_types, loc);
    b.move_to(Place::End(block));

    let mut operands = block.arguments(b).to_vec();
    for (operand, border) in operands.iter_mut().zip(inputs).filter(|_| !carries_padding) {
        *operand = emit::trim(b, *operand, &border.shape, Some(border.sharding.encode(b)))?;
    }
    let copy = b.clone_op_with(op, &mut Mapping::new());
    b.set_operands(copy, &operands);
    b.push(copy)?;
    let mut results = copy.results(b).to_vec();
    for (result, border) in results.iter_mut().zip(outputs) {
        if carries_padding {
            b.set_type(*result, border.ty);
        }
        *result = emit::extend(
            b,
            *result,
            &Vec::from(border.ty.shape(b).unwrap_or_default()),
            None,
            Some(border.sharding.encode(b)),
        )?;
    }
    smalti_std::func::return_(b, &results)?;
    for (list, side) in
        [(ShardingList::Arguments(function), inputs), (ShardingList::FunctionResults(function), outputs)]
    {
        let all: shardings::ShardingAttrs = side.iter().map(|border| Some(border.sharding.encode(b))).collect();
        list.write(b, &all)?;
    }
    Function::of(b, function).ok_or_else(|| op.error(b, "cannot be made a function"))
}
