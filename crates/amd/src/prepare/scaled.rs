//! Turning dots of microscaled operands into plain ones: each operand is widened and multiplied by its scales.

use smalti_ir::{Builder, FloatFormat, Ir, Op, Result, Type, Value, bail, ensure};
use smalti_std::arith::{self, IntPredicate};
use smalti_triton::tt::{self, ScaledFormat};

use crate::tensors::{all, before, element, layout, result, shape};

fn number(b: &mut Builder<'_>, value: i64, like: Value) -> Result<Value> {
    let ty = like.ty(b);
    arith::constant_of(b, value, ty)
}

/// Applies `op` to `value` and a constant.
fn with(
    b: &mut Builder<'_>,
    op: fn(&mut Builder<'_>, Value, Value) -> Result<Value>,
    value: Value,
    constant: i64,
) -> Result<Value> {
    number(b, constant, value).and_then(|constant| op(b, value, constant))
}

/// `bits`, but `special` where `code` is `wanted`.
fn except(b: &mut Builder<'_>, bits: Value, code: Value, wanted: i64, special: i64) -> Result<Value> {
    let (wanted, special) = (number(b, wanted, code)?, number(b, special, bits)?);
    let is_special = arith::cmpi(b, IntPredicate::Eq, code, wanted)?;
    arith::select(b, is_special, special, bits)
}

fn cast(
    b: &mut Builder<'_>,
    op: fn(&mut Builder<'_>, Type, Value) -> Result<Value>,
    value: Value,
    to: Type,
) -> Result<Value> {
    let ty = value.ty(b).with_element(b, to);
    if ty == value.ty(b) { Ok(value) } else { op(b, ty, value) }
}

fn reshaped(b: &mut Builder<'_>, value: Value, sizes: &[i64]) -> Result<Value> {
    let ty = value.ty(b).with_shape(b, sizes);
    tt::reshape(b, ty, value)
}

fn swap_last_axes(b: &mut Builder<'_>, value: Value) -> Result<Value> {
    let mut sizes = shape(b, value).to_vec();
    let (rank, mut order) = (sizes.len(), (0..sizes.len() as i64).collect::<Vec<_>>());
    sizes.swap(rank - 2, rank - 1);
    order.swap(rank - 2, rank - 1);
    let ty = value.ty(b).with_shape(b, &sizes);
    tt::trans(b, ty, value, &order)
}

/// The `f32` of the e2m1 number in the low four bits of each `i32`.
fn from_nibbles(b: &mut Builder<'_>, codes: Value) -> Result<Value> {
    const HALF: i64 = 0x3F00_0000;
    let size = with(b, arith::andi, codes, 7)?;
    let bits = with(b, arith::shli, size, 22).and_then(|bits| with(b, arith::addi, bits, HALF))?;
    let bits = except(b, bits, size, 1, HALF).and_then(|bits| except(b, bits, size, 0, 0))?;
    let sign = with(b, arith::andi, codes, 8).and_then(|sign| with(b, arith::shli, sign, 28))?;
    arith::ori(b, bits, sign).and_then(|bits| cast(b, arith::bitcast, bits, Type::F32))
}

/// The two numbers of each byte, side by side along the last axis.
fn unpack(b: &mut Builder<'_>, bytes: Value) -> Result<Value> {
    let (mut sizes, low) = (shape(b, bytes).to_vec(), cast(b, arith::extui, bytes, Type::I32)?);
    let high = with(b, arith::shrui, low, 4)?;
    let (low, high) = (from_nibbles(b, low)?, from_nibbles(b, high)?);
    let ty = low.ty(b).with_shape(b, &[&sizes[..], &[2]].concat());
    let pairs = tt::join(b, ty, low, high)?;
    sizes.last_mut().into_iter().for_each(|size| *size *= 2);
    reshaped(b, pairs, &sizes)
}

fn widen(b: &mut Builder<'_>, value: Value, format: ScaledFormat, packs_last_axis: bool) -> Result<Value> {
    let ty = match format {
        ScaledFormat::E2m1 if packs_last_axis => return unpack(b, value),
        ScaledFormat::E2m1 => {
            return swap_last_axes(b, value)
                .and_then(|value| unpack(b, value))
                .and_then(|value| swap_last_axes(b, value));
        }
        ScaledFormat::E4m3 => b.float_type(FloatFormat::F8E4M3FN),
        ScaledFormat::E5m2 => b.float_type(FloatFormat::F8E5M2),
        ScaledFormat::Bf16 => Type::BF16,
        ScaledFormat::Fp16 => Type::F16,
        _ => bail!("the format {} is not supported", format.keyword()),
    };
    ensure!(
        element(b, value).bit_width(b) == ty.bit_width(b),
        "an operand does not have the width of {}",
        format.keyword()
    );
    cast(b, tt::bitcast, value, ty).and_then(|value| cast(b, tt::fp_to_fp, value, Type::F32))
}

/// Each scale as an `f32`, repeated along the last axis to the length `depth`. An integer is an exponent.
fn factors(b: &mut Builder<'_>, scales: Value, depth: i64) -> Result<Value> {
    let factors = if element(b, scales).as_float(b).is_some() {
        cast(b, tt::fp_to_fp, scales, Type::F32)?
    } else {
        let exponents = cast(b, arith::extui, scales, Type::I32)?;
        let bits = with(b, arith::shli, exponents, 23).and_then(|bits| except(b, bits, exponents, 0, 0x0040_0000))?;
        except(b, bits, exponents, 0xFF, 0x7FC0_0000).and_then(|bits| cast(b, arith::bitcast, bits, Type::F32))?
    };
    let sizes = shape(b, scales).to_vec();
    let Some((&groups, outer)) = sizes.split_last().filter(|&(&groups, _)| groups > 0 && depth % groups == 0) else {
        bail!("its scales do not divide the operand evenly");
    };
    let single = reshaped(b, factors, &[&sizes[..], &[1]].concat())?;
    let ty = single.ty(b).with_shape(b, &[&sizes[..], &[depth / groups]].concat());
    tt::broadcast(b, ty, single).and_then(|repeated| reshaped(b, repeated, &[outer, &[depth]].concat()))
}

fn decompose(ir: &mut Ir, dot: tt::DotScaledOp) -> Result<()> {
    let left = (dot.a(ir), dot.a_scale(ir), dot.a_elem_type(ir), dot.lhs_k_pack(ir));
    let right = (dot.b(ir), dot.b_scale(ir), dot.b_elem_type(ir), !dot.rhs_k_pack(ir));
    let common = if [left.2, right.2].contains(&ScaledFormat::Fp16) { Type::F16 } else { Type::BF16 };
    let (b, mut operands) = (&mut before(ir, dot), Vec::new());
    for (is_right, (value, scales, format, packs_last_axis)) in [(false, left), (true, right)] {
        let mut wide = widen(b, value, format, packs_last_axis)?;
        if let Some(scales) = scales {
            let depth = shape(b, wide)[shape(b, wide).len() - 1 - usize::from(is_right)];
            let factors =
                factors(b, scales, depth).and_then(|all| if is_right { swap_last_axes(b, all) } else { Ok(all) })?;
            ensure!(factors.ty(b) == wide.ty(b), "its scales do not have the shape of their operand");
            wide = arith::mulf(b, wide, factors)?;
        }
        operands.push(cast(b, arith::truncf, wide, common)?);
    }
    let sum = dot.c(b);
    let product = tt::dot(b, operands[0], operands[1], sum)?;
    ir.replace(dot, &[product])
}

pub fn decompose_scaled_dots(ir: &mut Ir, root: Op) -> Result<()> {
    let mut dots = all::<tt::DotScaledOp>(ir, root);
    dots.retain(|&dot| layout(ir, result(ir, dot)).is_none());
    dots.into_iter().try_for_each(|dot| decompose(ir, dot).map_err(|error| dot.blame(ir, error)))
}
