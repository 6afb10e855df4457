//! Which layouts can exist, and which tensors they fit.

use smalti_ir::def::Form;
use smalti_ir::{Attr, AttrKind, Context, Result, TensorEncoding, Type, ensure, error};

use super::fields::{MAX_RANK, bases_of};
use super::{
    BlockedAttr, DotOperandAttr, MfmaAttr, PaddedSharedAttr, RotatingSharedAttr, SliceAttr, SwizzledSharedAttr,
    WmmaAttr,
};
use crate::types::is_permutation;

/// The lists of bases among the parameters of `layout`.
fn bases(cx: &Context, layout: Attr) -> Vec<Vec<&[i64]>> {
    let AttrKind::Dialect { def, params } = layout.kind(cx) else { return Vec::new() };
    let lists = def.params.iter().zip(params).filter(|(slot, _)| matches!(slot.rule.form, Form::List(_)));
    lists.map(|(_, &list)| bases_of(cx, list)).collect()
}

/// The number of axes of a layout of this dialect. `None` for other attributes, and for a layout that has no basis
/// to tell by.
#[doc(hidden)]
pub fn layout_rank(cx: &Context, layout: Attr) -> Option<usize> {
    let mut layout = layout;
    let mut sliced = 0;
    loop {
        let AttrKind::Dialect { def, params } = layout.kind(cx) else { return None };
        let param = |name: &str| params[def.params.iter().position(|slot| slot.name == name)?];
        if *def.dialect != super::DIALECT {
            return None;
        }
        sliced += usize::from(def == SliceAttr::def());
        if let Some(inner) = param("parent").or_else(|| param("partitionLayout")) {
            layout = inner;
            continue;
        }
        let by_list = param("order").or_else(|| param("warpsPerCTA")).and_then(|list| list.as_int_array(cx, Type::I64));
        let by_bases = || bases(cx, layout).concat().first().map(|basis| basis.len());
        let by_number = || usize::try_from(param("rank")?.as_int(cx)?).ok();
        return by_list.map(<[i64]>::len).or_else(by_bases).or_else(by_number)?.checked_sub(sliced);
    }
}

pub static ENCODING: TensorEncoding = TensorEncoding {
    verify: |cx, layout, shape, _| {
        let rank = layout_rank(cx, layout).unwrap_or(shape.len());
        ensure!(rank == shape.len(), "the layout has rank {rank}, but the tensor has rank {}", shape.len());
        Ok(())
    },
};

fn check_powers(name: &str, values: &[i64]) -> Result<()> {
    match values.iter().find(|&&value| !(1..=1 << 30).contains(&value) || value.count_ones() != 1) {
        Some(value) => Err(error!("'{name}' must hold powers of two, not {value}")),
        None => Ok(()),
    }
}

fn check_order(order: &[i64]) -> Result<()> {
    ensure!(is_permutation(order), "'order' must name each axis once, but is {order:?}");
    Ok(())
}

pub fn verify_bases(cx: &Context, layout: Attr) -> Result<()> {
    let rank = layout_rank(cx, layout).unwrap_or(0);
    ensure!(rank <= MAX_RANK as usize, "a layout has at most {MAX_RANK} axes");
    for list in bases(cx, layout) {
        ensure!(list.len() <= 30, "an index has at most 30 bases, not {}", list.len());
        for basis in list {
            ensure!(basis.len() == rank, "the basis {basis:?} must have {rank} coordinates");
            ensure!(basis.iter().all(|step| (0..1 << 30).contains(step)), "the basis {basis:?} is out of range");
        }
    }
    Ok(())
}

pub fn verify_blocked(cx: &Context, layout: BlockedAttr) -> Result<()> {
    let rank = layout.order(cx).len();
    check_order(layout.order(cx))?;
    for (name, counts) in [
        ("sizePerThread", layout.size_per_thread(cx)),
        ("threadsPerWarp", layout.threads_per_warp(cx)),
        ("warpsPerCTA", layout.warps_per_cta(cx)),
    ] {
        ensure!(counts.len() == rank, "'{name}' must have {rank} entries, as 'order' has");
        check_powers(name, counts)?;
    }
    verify_bases(cx, *layout)
}

pub fn verify_slice(cx: &Context, slice: SliceAttr) -> Result<()> {
    let dim = slice.dim(cx);
    let parent = slice.parent(cx);
    let rank = layout_rank(cx, parent).ok_or_else(|| error!("{} is no layout", parent.brief(cx)))?;
    ensure!((0..rank as i64).contains(&dim), "there is no axis {dim} in a parent of rank {rank}");
    Ok(())
}

pub fn verify_mfma(cx: &Context, layout: MfmaAttr) -> Result<()> {
    let version = layout.version(cx);
    let warps = layout.warps_per_cta(cx);
    let shape = layout.instr_shape(cx);
    ensure!((0..=4).contains(&version), "there is no version {version} of MFMA");
    ensure!(matches!(warps.len(), 2 | 3), "'warpsPerCTA' must have 2 or 3 entries");
    check_powers("warpsPerCTA", warps)?;
    ensure!(
        shape.len() <= 3 && matches!(shape, [32, 32, ..] | [16, 16, ..] | [64, 4, ..] | [4, 64, ..] | [4, 4, ..]),
        "no MFMA instruction has the shape {shape:?}"
    );
    let tiles = layout.tiles_per_warp(cx).unwrap_or(warps);
    ensure!(tiles.len() == warps.len(), "'tilesPerWarp' must have as many entries as 'warpsPerCTA'");
    check_powers("tilesPerWarp", tiles)?;
    ensure!(matches!(layout.element_bit_width(cx), 32 | 64), "'elementBitWidth' must be 32 or 64");
    verify_bases(cx, *layout)
}

pub fn verify_wmma(cx: &Context, layout: WmmaAttr) -> Result<()> {
    let version = layout.version(cx);
    let shape = layout.instr_shape(cx);
    ensure!((1..=3).contains(&version), "there is no version {version} of WMMA");
    ensure!(matches!(layout.rank(cx), 2 | 3), "this layout must have rank 2 or 3");
    ensure!(shape.len() == 3, "'instrShape' must give M, N and K");
    check_powers("instrShape", shape)?;
    verify_bases(cx, *layout)
}

pub fn verify_dot_operand(cx: &Context, layout: DotOperandAttr) -> Result<()> {
    let parent = layout.parent(cx);
    let width = layout.k_width(cx);
    ensure!(matches!(layout.op_idx(cx), 0 | 1), "'opIdx' must be 0 or 1");
    ensure!(layout_rank(cx, parent).is_some_and(|rank| rank >= 2), "{} is no layout of matrices", parent.brief(cx));
    if MfmaAttr::cast(cx, parent).is_some() || WmmaAttr::cast(cx, parent).is_some() {
        return check_powers("kWidth", &[width]);
    }
    ensure!(width == 0 || BlockedAttr::cast(cx, parent).is_none(), "a blocked parent takes no 'kWidth'");
    Ok(())
}

fn check_swizzle(vec: i64, per_phase: i64, max_phase: i64, order: &[i64]) -> Result<()> {
    check_powers("vec", &[vec])?;
    check_powers("perPhase", &[per_phase])?;
    check_powers("maxPhase", &[max_phase])?;
    check_order(order)
}

pub fn verify_swizzled(cx: &Context, layout: SwizzledSharedAttr) -> Result<()> {
    check_swizzle(layout.vec(cx), layout.per_phase(cx), layout.max_phase(cx), layout.order(cx))?;
    verify_bases(cx, *layout)
}

pub fn verify_rotating(cx: &Context, layout: RotatingSharedAttr) -> Result<()> {
    check_swizzle(layout.vec(cx), layout.per_phase(cx), layout.max_phase(cx), layout.order(cx))?;
    verify_bases(cx, *layout)
}

pub fn verify_padded(cx: &Context, layout: PaddedSharedAttr) -> Result<()> {
    let intervals = layout.intervals(cx);
    let paddings = layout.paddings(cx);
    ensure!(!intervals.is_empty() && intervals.len() == paddings.len(), "needs an interval, and a padding for each");
    ensure!((0..=MAX_RANK).contains(&layout.rank(cx)), "a layout has at most {MAX_RANK} axes");
    check_powers("intervals", intervals)?;
    ensure!(
        (1..intervals.len()).all(|index| !intervals[..index].contains(&intervals[index])),
        "an interval is given twice"
    );
    check_powers("paddings", paddings)?;
    verify_bases(cx, *layout)
}
