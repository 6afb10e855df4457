//! The rules of the tensor ops.

use smallvec::smallvec;
use smalti_ir::def::Group;
use smalti_ir::{Context, DYNAMIC, Ir, Op, Result, Shape, Type, Types, Value, bail, ensure};

use super::*;
use crate::slices::{check_list, check_not_negative, dynamic_count, plus};

pub fn element_type(cx: &Context, ty: Type) -> Result<Type> {
    Ok(ty.element(cx))
}

/// Whether two tensor types could be the type of one tensor.
pub fn are_compatible(cx: &Context, first: &[Type], second: &[Type]) -> bool {
    matches!((first, second), (&[a], &[b]) if a.element(cx) == b.element(cx) && a.has_compatible_shape(cx, b))
}

fn ends(ir: &Ir, op: Op) -> (Type, Type) {
    (op.operands(ir)[0].ty(ir), op.results(ir)[0].ty(ir))
}

fn check_same_element(ir: &Ir, from: Type, to: Type) -> Result<()> {
    ensure!(
        from.element(ir) == to.element(ir),
        "{} and {} must have one element type",
        from.display(ir),
        to.display(ir)
    );
    Ok(())
}

pub fn verify_cast(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = ends(ir, op);
    ensure!(are_compatible(ir, &[from], &[to]), "cannot cast {} to {}", from.display(ir), to.display(ir));
    Ok(())
}

pub fn verify_bitcast(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = ends(ir, op);
    let fits = from.element(ir).bit_width(ir) == to.element(ir).bit_width(ir) && from.has_compatible_shape(ir, to);
    ensure!(
        fits,
        "{} and {} must agree in their shape and the width of their elements",
        from.display(ir),
        to.display(ir)
    );
    Ok(())
}

/// The operands of the last group.
pub fn last_group(ir: &Ir, op: Op) -> &[Value] {
    op.group(ir, Group::Operand(op.def(ir).operands.len() as u8 - 1))
}

pub fn verify_sizes(ir: &Ir, op: Op) -> Result<()> {
    let shape = shape_of(ir, op.results(ir)[0]);
    check_list("size", shape.len(), shape, last_group(ir, op))
}

pub fn verify_indices(ir: &Ir, op: Op) -> Result<()> {
    let operands = op.operands(ir);
    let count = last_group(ir, op).len();
    let rank = shape_of(ir, operands[operands.len() - count - 1]).len();
    ensure!(count == rank, "the number of indices must be {rank}, but is {count}");
    Ok(())
}

pub fn verify_generator(ir: &Ir, op: Op) -> Result<()> {
    let body = op.regions(ir)[0];
    let result = op.results(ir)[0];
    let rank = shape_of(ir, result).len();
    let element = result.ty(ir).element(ir);
    let takes_indices = ir.types_of(body.arguments(ir)).eq(std::iter::repeat_n(Type::INDEX, rank));
    ensure!(takes_indices, "the region must take an index for each of the {rank} dimensions");
    let gives_element = body.ops(ir).next_back().is_some_and(|end| end.operand_types(ir).eq([element]));
    ensure!(gives_element, "the region must yield {}", element.display(ir));
    Ok(())
}

pub fn padded_shape(source: &[i64], low: &[i64], high: &[i64]) -> Shape {
    source.iter().zip(low).zip(high).map(|((&size, &low), &high)| plus(plus(size, low), high)).collect()
}

pub fn verify_pad(ir: &Ir, op: PadOp) -> Result<()> {
    let source = shape_of(ir, op.source(ir));
    let result = shape_of(ir, op.result(ir));
    check_list("low padding", source.len(), op.static_low(ir), op.low(ir))?;
    check_list("high padding", source.len(), op.static_high(ir), op.high(ir))?;
    let wanted = padded_shape(source, op.static_low(ir), op.static_high(ir));
    let fits = wanted.len() == result.len() && wanted.iter().zip(result).all(|(&a, &b)| a == b || a == DYNAMIC);
    ensure!(fits, "the result must have the size of the source plus the padding in each dimension");
    Ok(())
}

pub fn infer_concat(ir: &Ir, op: ConcatOp) -> Result<Types> {
    let Some((&first, rest)) = op.inputs(ir).split_first() else { bail!("it needs at least one input") };
    let mut shape = Shape::from(shape_of(ir, first));
    let dim = op.dim(ir);
    ensure!((0..shape.len() as i64).contains(&dim), "the dimension {dim} is out of range for rank {}", shape.len());
    for &input in rest {
        check_same_element(ir, first.ty(ir), input.ty(ir))?;
        ensure!(shape_of(ir, input).len() == shape.len(), "all inputs must have one rank");
        for ((at, size), &other) in (0..).zip(&mut shape).zip(shape_of(ir, input)) {
            ensure!(at == dim || *size == other || other.min(*size) == DYNAMIC, "the inputs differ in dimension {at}");
            *size = if at == dim { plus(*size, other) } else { other.max(*size) };
        }
    }
    Ok(smallvec![ir.tensor(&shape, first.ty(ir).element(ir))])
}

pub fn verify_reshape(ir: &Ir, op: ReshapeOp) -> Result<()> {
    let (from, to) = ends(ir, *op);
    check_same_element(ir, from, to)?;
    let keeps_count = from.element_count(ir).zip(to.element_count(ir)).is_none_or(|(from, to)| from == to);
    ensure!(keeps_count, "{} and {} must have as many elements", from.display(ir), to.display(ir));
    let fits = to.rank(ir).is_none_or(|rank| shape_of(ir, op.shape(ir)) == [rank as i64]);
    ensure!(fits, "`shape` must have an element for each dimension of the result");
    Ok(())
}

pub fn grouping(ir: &Ir, op: Op) -> Result<Grouping> {
    Grouping::new(ir, op.attr(ir, "reassociation").unwrap_or(smalti_ir::Attr::EMPTY_ARRAY))
}

pub fn verify_regrouping(ir: &Ir, op: Op) -> Result<()> {
    let (from, to) = ends(ir, op);
    check_same_element(ir, from, to)?;
    let [from, to] = [from, to].map(|ty| ty.shape(ir).unwrap_or_default());
    if op.is::<CollapseShapeOp>(ir) { grouping(ir, op)?.check(to, from) } else { grouping(ir, op)?.check(from, to) }
}

pub fn verify_output_shape(ir: &Ir, op: ExpandShapeOp) -> Result<()> {
    let sizes = op.static_output_shape(ir);
    let result = shape_of(ir, op.result(ir));
    check_list("size", result.len(), sizes, op.output_shape(ir))?;
    check_not_negative("size", sizes)?;
    let agrees = dynamic_count(sizes) <= dynamic_count(result)
        && sizes.iter().zip(result).all(|(&size, &claimed)| size == claimed || claimed == DYNAMIC);
    ensure!(agrees, "`output_shape` must agree with the result's type");
    Ok(())
}

/// Checks that `slices` holds, for each row of `indices`, a slice of `whole` with or without the indexed dimensions.
fn check_slices(ir: &Ir, whole: Value, indices: Value, dims: &[i64], slices: Value) -> Result<()> {
    let shape = shape_of(ir, whole);
    let is_valid = dims.is_sorted_by(|a, b| a < b) && dims.iter().all(|dim| (0..shape.len() as i64).contains(dim));
    ensure!(is_valid && !dims.is_empty(), "{dims:?} must be one or more rising dimensions below {}", shape.len());
    let Some(rows) = shape_of(ir, indices).strip_suffix(&[dims.len() as i64]) else {
        bail!("the last dimension of the indices must have size {}", dims.len());
    };
    let [full, reduced] = [Some(1), None].map(|indexed| {
        let slice = (0..).zip(shape).filter_map(|(dim, &size)| if dims.contains(&dim) { indexed } else { Some(size) });
        whole.ty(ir).with_shape(ir, &rows.iter().copied().chain(slice).collect::<Shape>())
    });
    let fits = [full, reduced].contains(&slices.ty(ir));
    ensure!(fits, "the slices must be {} or {}", full.display(ir), reduced.display(ir));
    Ok(())
}

pub fn verify_gather(ir: &Ir, op: GatherOp) -> Result<()> {
    check_slices(ir, op.source(ir), op.indices(ir), op.gather_dims(ir), op.result(ir))
}

pub fn verify_scatter(ir: &Ir, op: ScatterOp) -> Result<()> {
    ensure!(op.unique(ir), "the indices must be declared `unique`");
    check_slices(ir, op.dest(ir), op.indices(ir), op.scatter_dims(ir), op.source(ir))
}
