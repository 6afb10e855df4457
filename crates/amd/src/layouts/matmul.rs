//! Giving each dot the layouts of a matrix instruction.
//!
//! The result is cut into square tiles, each of which one instruction adds to, and the warps share the tiles out. Each
//! operand gets the layout that the instruction reads, with `k_width` neighbours along K in each lane. Operands of a
//! type that has no instruction are widened first. A dot that still has none keeps the layouts for plain
//! multiplications.

use hashbrown::HashSet;
use smalti_ir::{Attr, Builder, Ir, Op, Result, Type, Value, bail, ensure};
use smalti_std::arith;
use smalti_triton::layout::Distributed;
use smalti_triton::{amdg, tt, ttg};

use super::rules::inverse;
use super::{blocked, is_matrix, last_axis_first};
use crate::Arch;
use crate::analysis::access::WIDEST_BYTES;
use crate::edit::{after, before, change_layout, convert, resize};
use crate::kind::Kind;
use crate::matrix_cores::{Instruction, SCALE_GROUP, SCALED_LANE_BYTES, ScaledOperand, WMMA_SIDE, instructions};
use crate::target::{Generation, Workgroup};
use crate::tensors::{self, all, bytes, element, result, shape};

#[derive(Clone, Copy)]
pub struct MatmulOptions {
    pub arch: Arch,
    /// The side of an MFMA instruction's result, or 0 to choose.
    pub instruction_size: i64,
    /// For how many instructions an operand is read from shared memory at once, or 0 to choose.
    pub kpack: i64,
}

/// Gives the sum of `dot` the `layout`, and its two factors those of operands for it.
fn set_layouts(ir: &mut Ir, dot: Op, layout: Attr, k_width: i64) -> Result<()> {
    for index in 0..3 {
        let wanted =
            if index < 2 { ttg::DotOperandAttr::new(ir, index as i64, layout, k_width)?.into() } else { layout };
        let value = dot.operands(ir)[index];
        if index < 2
            && let Some(upcast) = scaled_upcast_behind(ir, value)
        {
            // The narrow elements are converted, and then widened in place.
            let is_packed = upcast.is::<amdg::ScaledUpcastFp4Op>(ir);
            let narrow = ttg::DotOperandAttr::new(ir, index as i64, layout, k_width >> u8::from(is_packed))?;
            convert_operand(ir, upcast, 0, narrow.into())?;
            convert_operand(ir, upcast, 1, wanted)?;
            change_layout(ir, upcast, value, wanted)?;
        }
        convert_operand(ir, dot, index, wanted)?;
    }
    change_layout(ir, dot, result(ir, dot), layout)
}

fn convert_operand(ir: &mut Ir, op: Op, index: usize, layout: Attr) -> Result<()> {
    let value = op.operands(ir)[index];
    let converted = convert(&mut before(ir, op), value, layout)?;
    ir.set_operand(op, index, converted);
    Ok(())
}

fn scaled_upcast_behind(ir: &Ir, value: Value) -> Option<Op> {
    value.defining_op(ir).filter(|op| op.is::<amdg::ScaledUpcastFp4Op>(ir) || op.is::<amdg::ScaledUpcastFp8Op>(ir))
}

/// Gives a dot of microscaled operands the layouts of gfx950's instruction. A `side` of 0, or one for which the
/// operands are not deep enough, chooses.
pub fn use_scaled_instruction(ir: &mut Ir, dot: tt::DotScaledOp, group: Workgroup, side: i64) -> Result<()> {
    let shape = shape(ir, result(ir, dot)).to_vec();
    let formats = [dot.a_elem_type(ir), dot.b_elem_type(ir)].map(ScaledOperand::of);
    let [Some(left), Some(right)] = formats else { bail!("gfx950 has no matrix instruction for these formats") };
    let depth = tensors::shape(ir, dot.a(ir))[1] * left.elements_per_byte;
    let is_shuffled = [dot.a_scale(ir), dot.b_scale(ir)].into_iter().flatten().any(|it| is_shuffled_for(ir, it, 16));
    let prefers_small = side == 16 || side == 0 && (is_shuffled || shape[0].min(shape[1]) < 32);
    let side = if prefers_small && depth >= 128 { 16 } else { 32 };
    let warps = spread_warps(&shape, side, group.warps, false);
    // Shuffled scales lie so that a lane reads one word for two neighbouring tiles.
    let has_pairs = is_shuffled && side == 16 && shape.iter().zip(&warps).all(|(size, warps)| *size >= 32 * warps);
    let tiles_per_warp = has_pairs.then_some(&[2, 2][..]);
    let instruction = [side, side, SCALE_GROUP * 64 / side];
    let layout = ttg::MfmaAttr::new(ir, 4, &warps, &instruction, true, None, tiles_per_warp, 32)?;
    set_layouts(ir, *dot, layout.into(), SCALED_LANE_BYTES.into())?;

    let mut index = 3;
    for (format, operand, scales, depth_axis) in
        [(left, dot.a(ir), dot.a_scale(ir), 1), (right, dot.b(ir), dot.b_scale(ir), 0)]
    {
        if scales.is_some() {
            let scales = format.layout_of_scales(&Distributed::of_type(ir, operand.ty(ir))?, depth_axis, side)?;
            convert_operand(ir, *dot, index, scales.to_attr(ir)?)?;
            index += 1;
        }
    }
    Ok(())
}

/// Whether `scales` is unpacked by reshapes and transpositions from a tensor in which the scale that lies `side` rows
/// below the first is the second.
fn is_shuffled_for(ir: &Ir, mut scales: Value, side: i64) -> bool {
    let &[rows, columns] = shape(ir, scales) else { return false };
    if rows <= side {
        return false;
    }
    // The row-major index of that scale, traced back through each op. A reshape does not change it.
    let mut index = side * columns;
    while let Some(op) = scales.defining_op(ir) {
        if let Some(trans) = op.cast::<tt::TransOp>(ir) {
            let sizes = shape(ir, scales);
            let coordinate = |axis: usize| index / sizes[axis + 1..].iter().product::<i64>() % sizes[axis];
            let source_axes = inverse(trans.order(ir)).into_iter().map(|axis| axis as usize);
            index = source_axes.fold(0, |outer, axis| outer * sizes[axis] + coordinate(axis));
        } else if !matches!(Kind::of(ir, op), Kind::Reshape | Kind::ConvertLayout) {
            break;
        }
        scales = op.operands(ir)[0];
    }
    index == 1
}

/// Layouts in which each thread has whole rows and columns for a small square of the result.
pub fn use_plain_arithmetic(ir: &mut Ir, dot: tt::DotOp, group: Workgroup) -> Result<()> {
    let shape = shape(ir, result(ir, dot));
    let share = tensors::count(ir, result(ir, dot)) / group.threads();
    let side = 1 << (share.clamp(1, 16).ilog2() / 2);
    let per_thread: Vec<i64> =
        (0..shape.len()).map(|axis| if axis + 2 < shape.len() { 1 } else { shape[axis].min(side) }).collect();
    set_layouts(ir, *dot, blocked(ir, shape, &per_thread, &last_axis_first(shape.len()), group)?, 0)
}

/// `value` as a wider or narrower float, or a wider integer.
fn cast(b: &mut Builder<'_>, value: Value, wanted: Type) -> Result<Value> {
    let from = element(b, value);
    let ty = value.ty(b).with_element(b, wanted);
    match (bytes(b, from), bytes(b, wanted)) {
        _ if from == wanted => Ok(value),
        _ if from.as_float(b).is_none() => resize(b, value, wanted),
        (1, _) => tt::fp_to_fp(b, ty, value),
        (from, to) if from < to => arith::extf(b, ty, value),
        _ => arith::truncf(b, ty, value),
    }
}

/// The place of a dot in a chain, in which the left operand of each is made from the result of the one before.
#[derive(Clone, Copy)]
struct Chain {
    has_previous: bool,
    has_next: bool,
}

/// Whether the left operand of `user` is made from the result of `dot`.
fn feeds(ir: &Ir, dot: tt::DotOp, user: tt::DotOp) -> bool {
    let mut pending = vec![user.a(ir)];
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        match value.defining_op(ir).filter(|&op| seen.insert(op)) {
            Some(op) if op == *dot => return true,
            Some(op)
                if op.regions(ir).is_empty() && !matches!(Kind::of(ir, op), Kind::Dot | Kind::Load | Kind::Trans) =>
            {
                pending.extend(op.operands(ir));
            }
            _ => {}
        }
    }
    false
}

/// How many warps go along each axis of a result. In a chain of dots they take whole rows, so that one's result is the
/// next one's operand where it is.
fn spread_warps(shape: &[i64], side: i64, warps: i64, is_chained: bool) -> Vec<i64> {
    let rows = shape.len() - 2;
    let columns = shape.len() - 1;
    let mut spread = vec![1; shape.len()];
    for _ in 0..warps.ilog2() {
        let tiles = |axis: usize| shape[axis] / spread[axis] / if axis < rows { 1 } else { side };
        let axis = match (tiles(rows), tiles(columns)) {
            _ if rows > 0 && tiles(0) > 1 => 0,
            (2.., _) if is_chained => rows,
            (down, across) if across > 1 && across >= down => columns,
            _ => rows,
        };
        spread[axis] *= 2;
    }
    spread
}

fn matrix_layout(ir: &Ir, arch: Arch, warps: &[i64], side: i64, instruction: &Instruction) -> Result<Attr> {
    let shape = [side, side, instruction.depth];
    let version = match arch.generation() {
        Generation::Cdna1 | Generation::Rdna3 => 1,
        Generation::Cdna2 | Generation::Rdna4 => 2,
        Generation::Cdna3 => 3,
        Generation::Cdna4 => 4,
    };
    // Transposed, a thread has neighbours in a row, which stores and a next dot want.
    if arch.is_cdna() {
        let bits = 8 * i64::from(bytes(ir, instruction.accumulator));
        return ttg::MfmaAttr::new(ir, version, warps, &shape, true, None, None, bits).map(Attr::from);
    }
    let step =
        |axis: usize, bit: u32| (0..warps.len()).map(|other| i64::from(other == axis) << bit).collect::<Vec<_>>();
    let bases: Vec<Vec<i64>> =
        (0..warps.len()).rev().flat_map(|axis| (0..warps[axis].ilog2()).map(move |bit| step(axis, bit))).collect();
    let bases: Vec<&[i64]> = bases.iter().map(Vec::as_slice).collect();
    ttg::WmmaAttr::new(ir, version, true, &[], &bases, None, &shape, warps.len() as i64).map(Attr::from)
}

pub fn accelerate_matmul(ir: &mut Ir, root: Op, options: MatmulOptions) -> Result<()> {
    let MatmulOptions { instruction_size, kpack, .. } = options;
    ensure!(
        matches!(instruction_size, 0 | 16 | 32),
        "the size of a matrix instruction is 16, 32 or 0, not {instruction_size}"
    );
    ensure!(matches!(kpack, 0..=2), "kpack is 1, 2 or 0, not {kpack}");
    let group = Workgroup::around(ir, root)?;
    let dots = all::<tt::DotOp>(ir, root);
    group.check_suits(options.arch)?;
    if instruction_size != 0 {
        for dot in all::<tt::DotScaledOp>(ir, root) {
            use_scaled_instruction(ir, dot, group, instruction_size)?;
        }
    }
    let chain = |&dot: &tt::DotOp| Chain {
        has_previous: dots.iter().any(|&previous| feeds(ir, previous, dot)),
        has_next: dots.iter().any(|&next| feeds(ir, dot, next)),
    };
    let chains: Vec<Chain> = dots.iter().map(chain).collect();
    for (dot, chain) in dots.into_iter().zip(chains) {
        if !tensors::layout(ir, result(ir, dot)).is_some_and(|layout| is_matrix(ir, layout)) {
            accelerate(ir, dot, options, group, chain).map_err(|error| dot.blame(ir, error))?;
        }
    }
    Ok(())
}

fn accelerate(ir: &mut Ir, dot: tt::DotOp, options: MatmulOptions, group: Workgroup, chain: Chain) -> Result<()> {
    let arch = options.arch;
    let shape = shape(ir, result(ir, dot)).to_vec();
    let rows = shape[shape.len() - 2];
    let columns = shape[shape.len() - 1];
    let depth = tensors::shape(ir, dot.a(ir))[shape.len() - 1];
    let mut types = [dot.a(ir), dot.b(ir)].map(|value| element(ir, value));
    let side = match options.instruction_size {
        _ if !arch.is_cdna() || types[0] == Type::F64 => WMMA_SIDE,
        0 if rows.min(columns) >= 32 => 32,
        0 => 16,
        size => size,
    };
    let allows_tf32 = dot.input_precision(ir) == tt::InputPrecision::Tf32;
    if instructions(ir, arch, types, side, allows_tf32).is_empty() {
        // Every 8-bit float fits the other operand's wider type, or f16.
        let wide = types.into_iter().find(|&ty| bytes(ir, ty) > 1).unwrap_or(Type::F16);
        types = types.map(|ty| if bytes(ir, ty) == 1 && ty.as_float(ir).is_some() { wide } else { ty });
    }
    let choices = instructions(ir, arch, types, side, allows_tf32);
    // The deepest instruction that the operands fill, or else the shallowest, which is padded with zeros.
    let Some(instruction) = choices.iter().find(|choice| choice.depth <= depth).or(choices.last()) else {
        return Ok(());
    };

    let product = result(ir, dot);
    let wanted = element(ir, result(ir, dot));
    if wanted.as_float(ir).is_some() != instruction.accumulator.as_float(ir).is_some()
        || bytes(ir, wanted) > bytes(ir, instruction.accumulator)
    {
        return Ok(());
    }
    for (index, ty) in [types[0], types[1], instruction.accumulator].into_iter().enumerate() {
        let value = dot.operands(ir)[index];
        let value = cast(&mut before(ir, dot), value, ty)?;
        ir.set_operand(dot, index, value);
    }
    if wanted != instruction.accumulator {
        ir.set_type(product, product.ty(ir).with_element(ir, instruction.accumulator));
        let narrow = cast(&mut after(ir, dot), product, wanted)?;
        ir.replace_uses_if(product, narrow, |ir, used| narrow.defining_op(ir) != Some(used.op));
    }

    let warps = spread_warps(&shape, side, group.warps, chain.has_previous || chain.has_next);
    let layout = matrix_layout(ir, arch, &warps, side, instruction)?;
    let is_widened = [dot.a(ir), dot.b(ir)].iter().any(|&operand| scaled_upcast_behind(ir, operand).is_some());
    let k_width = match instruction.per_lane {
        per_lane if !arch.is_cdna() => per_lane,
        // The result of the dot before has four neighbours in each lane, which can then stay where they are.
        _ if chain.has_previous && instruction.accumulator != Type::F64 => 4,
        // A lane then reads whole words of the narrow elements, and needs one scale for them.
        per_lane if is_widened => (depth * side / 64).clamp(per_lane, SCALE_GROUP),
        per_lane => {
            let kpack = if options.kpack == 0 { 2 } else { options.kpack };
            let widest = i64::from(WIDEST_BYTES / bytes(ir, types[0]));
            (per_lane * kpack.min((depth / instruction.depth).max(1))).min(widest)
        }
    };
    set_layouts(ir, *dot, layout, k_width)
}
