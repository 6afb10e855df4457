//! The folders of the shape ops. A constant shape is a tensor of indices, a size an index, and a witness a boolean.

use smalti_ir::{Attr, DYNAMIC, Ir, Op, Shape, Type, Value};
use smalti_passes::rewrite::{Fold, FoldResult, Folded, Materialize, constant_value};

use super::hooks::{is_shape, is_size, sizes};
use super::*;

pub static CONSTANTS: Materialize = Materialize(|b, value, ty| {
    if crate::ub::is_poison(b, value) {
        crate::arith::CONSTANTS.0(b, value, ty)
    } else if is_shape(b, ty) || ty.is_tensor(b) {
        let fits = hooks::is_extent_list(b, value) && hooks::are_compatible(b, &[value.ty(b)?], &[ty]);
        fits.then(|| ConstShapeOp::builder(b, value).result_types(&[ty]).value().ok())?
    } else if is_size(b, ty) {
        let size = value.as_int(b)?;
        const_size(b, size).ok()
    } else if WitnessType::cast(b, ty).is_some() {
        const_witness(b, value.as_bool()?).ok()
    } else {
        crate::arith::CONSTANTS.0(b, value, ty)
    }
});

/// The shape that all of `shapes` broadcast to, if they do. A size may be dynamic only where all others are 1.
pub fn broadcast_all(shapes: &[Shape]) -> Option<Shape> {
    let mut result: Shape = smallvec::smallvec![1; shapes.iter().map(Shape::len).max().unwrap_or(0)];
    for shape in shapes {
        for (joined, &size) in result.iter_mut().rev().zip(shape.iter().rev()).filter(|(_, size)| **size != 1) {
            (*joined == 1 || *joined == size && size != DYNAMIC).then(|| *joined = size)?;
        }
    }
    Some(result)
}

/// The sizes of a constant shape, or those in the type of the value that it is the shape of.
fn known_sizes(ir: &Ir, shape: Value) -> Option<Shape> {
    match shape.producer::<ShapeOfOp>(ir) {
        Some(of) => of.arg(ir).ty(ir).shape(ir).map(Shape::from),
        None => sizes(ir, constant_value(ir, shape)?),
    }
}

pub static FOLD: Fold = Fold(|ir, op, constants| {
    let Some(kind) = OpKind::of(ir, op) else { return Folded::No };
    if kind == OpKind::AssumingAll {
        return assuming_all(ir, op, constants);
    }
    to_value(ir, op, kind, constants).map(Folded::from).or_else(|| to_constant(ir, op, kind, constants)).into()
});

fn assuming_all(ir: &mut Ir, op: Op, constants: &[Option<Attr>]) -> Folded {
    let open = op.operands(ir).iter().zip(constants).filter(|(_, known)| **known != Some(Attr::TRUE));
    match &open.map(|(&witness, _)| witness).collect::<Vec<_>>()[..] {
        _ if constants.contains(&Some(Attr::FALSE)) => Attr::FALSE.into(),
        [] => Attr::TRUE.into(),
        &[only] => only.into(),
        open if open.len() == constants.len() => Folded::No,
        open => {
            ir.set_operands(op, open);
            Folded::InPlace
        }
    }
}

fn to_value(ir: &Ir, op: Op, kind: OpKind, constants: &[Option<Attr>]) -> Option<Value> {
    use OpKind::*;
    let value = match (kind, op.operands(ir)) {
        (Add, &[lhs, _]) if constants[1]?.as_int(ir) == Some(0) => lhs,
        (Max | Min, &[lhs, rhs]) if lhs == rhs => lhs,
        (Broadcast, &[only]) => only,
        (IndexToSize, &[index]) => index.producer::<SizeToIndexOp>(ir)?.arg(ir),
        (SizeToIndex, &[size]) => size.producer::<IndexToSizeOp>(ir).map_or(size, |cast| cast.arg(ir)),
        (ToExtentTensor, &[shape]) if constants[0].is_none() => shape,
        _ => return None,
    };
    Some(value).filter(|value| value.ty(ir) == op.results(ir)[0].ty(ir))
}

fn to_constant(ir: &Ir, op: Op, kind: OpKind, constants: &[Option<Attr>]) -> Option<Folded> {
    use OpKind::*;
    let size = |index: usize| constants[index]?.as_int(ir);
    let shape = |index: usize| sizes(ir, constants[index]?);
    let shapes = || (0..constants.len()).map(shape).collect::<Option<Vec<Shape>>>();
    let are_equal = || shapes().map(|shapes| shapes.windows(2).all(|pair| pair[0] == pair[1]));
    let index = |value: i64| ir.wrapping_int(Type::INDEX, value);
    let extents = |sizes: &[i64]| extents_attr(ir, sizes).ok();
    let operands = op.operands(ir);
    let constant = match kind {
        Add => index(size(0)?.wrapping_add(size(1)?)),
        Mul => index(size(0)?.wrapping_mul(size(1)?)),
        Div => {
            let lhs = size(0)?;
            let rhs = size(1)?;
            index(lhs.checked_div(rhs)? - i64::from(lhs % rhs != 0 && (lhs < 0) != (rhs < 0)))
        }
        Rank => index(shape(0)?.len() as i64),
        NumElements => index(shape(0)?.into_iter().fold(1, i64::wrapping_mul)),
        GetExtent => index(*shape(0)?.get(usize::try_from(size(1)?).ok()?)?),
        Dim => index(*operands[0].ty(ir).shape(ir)?.get(usize::try_from(size(1)?).ok()?).filter(|&&n| n != DYNAMIC)?),
        IndexToSize | SizeToIndex | CstrRequire => constants[0]?,
        FromExtents => extents(&(0..constants.len()).map(size).collect::<Option<Shape>>()?)?,
        ToExtentTensor => extents(&shape(0)?)?,
        Concat => extents(&shapes()?.concat())?,
        Broadcast => extents(&broadcast_all(&shapes().filter(|shapes| !shapes.is_empty())?)?)?,
        Any => (*constants.last()?)?,
        ShapeEq => are_equal()?.into(),
        CstrEq if operands.windows(2).all(|pair| pair[0] == pair[1]) || are_equal()? => Attr::TRUE,
        IsBroadcastable if operands.len() < 2 => Attr::TRUE,
        CstrBroadcastable => {
            let has_dims = |&index: &usize| shape(index).is_none_or(|sizes| !sizes.is_empty());
            let known: Option<Vec<Shape>> = operands.iter().map(|&shape| known_sizes(ir, shape)).collect();
            let passes = (0..operands.len()).filter(has_dims).count() < 2 || broadcast_all(&known?).is_some();
            passes.then_some(Attr::TRUE)?
        }
        SplitAt => {
            let whole = shape(0)?;
            let at = size(1)?;
            let at = usize::try_from(if at < 0 { at + whole.len() as i64 } else { at }).ok()?;
            let (head, tail) = whole.split_at_checked(at)?;
            return Some(Folded::Into([extents(head)?, extents(tail)?].map(FoldResult::Attr).into()));
        }
        _ => return None,
    };
    Some(constant.into())
}
