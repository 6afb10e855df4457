//! Turning dots of microscaled operands into plain ones: each operand is widened and multiplied by its scales.
//!
//! gfx950 keeps the dots that its matrix instruction can take, and has one instruction to widen and scale for the
//! others.

use smalti_ir::{Builder, FloatFormat, Ir, Op, Result, Type, Value, bail, ensure};
use smalti_std::arith::{self, IntPredicate};
use smalti_triton::amdg;
use smalti_triton::tt::{self, ScaledFormat};

use crate::Arch;
use crate::edit::before;
use crate::matrix_cores::{SCALE_GROUP, ScaledOperand};
use crate::tensors::{all, element, layout, result, shape};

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
    let wanted = number(b, wanted, code)?;
    let special = number(b, special, bits)?;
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
    let rank = sizes.len();
    let mut order = (0..sizes.len() as i64).collect::<Vec<_>>();
    sizes.swap(rank - 2, rank - 1);
    order.swap(rank - 2, rank - 1);
    let ty = value.ty(b).with_shape(b, &sizes);
    tt::trans(b, ty, value, &order)
}

/// The `f32` of the e2m1 number in the low four bits of each `i32`.
fn from_nibbles(b: &mut Builder<'_>, codes: Value) -> Result<Value> {
    const HALF: i64 = 0x3F00_0000;
    let size = with(b, arith::andi, codes, 7)?;
    // Two bits of exponent and one of mantissa: the codes 2 to 7 are 1, 1.5, 2, 3, 4 and 6. The codes 0 and 1 are
    // denormal.
    let shifted = with(b, arith::shli, size, 22)?;
    let bits = with(b, arith::addi, shifted, HALF)?;
    let bits = except(b, bits, size, 1, HALF)?;
    let bits = except(b, bits, size, 0, 0)?;
    let sign = with(b, arith::andi, codes, 8)?;
    let sign = with(b, arith::shli, sign, 28)?;
    let bits = arith::ori(b, bits, sign)?;
    cast(b, arith::bitcast, bits, Type::F32)
}

/// The two numbers of each byte, side by side along the last axis.
fn unpack(b: &mut Builder<'_>, bytes: Value) -> Result<Value> {
    let mut sizes = shape(b, bytes).to_vec();
    let low = cast(b, arith::extui, bytes, Type::I32)?;
    let high = with(b, arith::shrui, low, 4)?;
    let low = from_nibbles(b, low)?;
    let high = from_nibbles(b, high)?;
    let ty = low.ty(b).with_shape(b, &[&sizes[..], &[2]].concat());
    let pairs = tt::join(b, ty, low, high)?;
    if let Some(size) = sizes.last_mut() {
        *size *= 2;
    }
    reshaped(b, pairs, &sizes)
}

fn widen(b: &mut Builder<'_>, value: Value, format: ScaledFormat, packs_last_axis: bool) -> Result<Value> {
    let ty = match format {
        ScaledFormat::E2m1 if packs_last_axis => return unpack(b, value),
        ScaledFormat::E2m1 => {
            let swapped = swap_last_axes(b, value)?;
            let unpacked = unpack(b, swapped)?;
            return swap_last_axes(b, unpacked);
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
        let bits = with(b, arith::shli, exponents, 23)?;
        // The least exponent is 2^-127, which is denormal as an f32. The greatest is NaN.
        let bits = except(b, bits, exponents, 0, 0x0040_0000)?;
        let bits = except(b, bits, exponents, 0xFF, 0x7FC0_0000)?;
        cast(b, arith::bitcast, bits, Type::F32)?
    };
    repeated(b, factors, depth)
}

/// `factors` with each element repeated along the last axis, to the length `depth`.
fn repeated(b: &mut Builder<'_>, factors: Value, depth: i64) -> Result<Value> {
    let sizes = shape(b, factors).to_vec();
    let Some((&groups, outer)) = sizes.split_last().filter(|&(&groups, _)| groups > 0 && depth % groups == 0) else {
        bail!("its scales do not divide the operand evenly");
    };
    let single = reshaped(b, factors, &[&sizes[..], &[1]].concat())?;
    let ty = single.ty(b).with_shape(b, &[&sizes[..], &[depth / groups]].concat());
    tt::broadcast(b, ty, single).and_then(|repeated| reshaped(b, repeated, &[outer, &[depth]].concat()))
}

/// `value` times its `scales` as elements of the type `to`, by gfx950's conversions. `axis` is the one that is summed
/// over.
fn upcast(
    b: &mut Builder<'_>,
    value: Value,
    format: ScaledFormat,
    scales: Option<Value>,
    axis: usize,
    to: Type,
) -> Result<Value> {
    let mut sizes = shape(b, value).to_vec();
    sizes[axis] *= if format == ScaledFormat::E2m1 { 2 } else { 1 };
    let ty = value.ty(b).with_shape(b, &sizes).with_element(b, to);
    let scales = match scales {
        Some(scales) if axis + 1 == sizes.len() => repeated(b, scales, sizes[axis])?,
        Some(scales) => repeated(b, scales, sizes[axis]).and_then(|all| swap_last_axes(b, all))?,
        None => arith::constant_of(b, 127, ty.with_element(b, Type::I8))?,
    };
    ensure!(shape(b, scales) == sizes, "its scales do not have the shape of their operand");
    let narrow = match format {
        ScaledFormat::E2m1 => return amdg::scaled_upcast_fp4(b, ty, value, scales, axis as i64),
        ScaledFormat::E4m3 => b.float_type(FloatFormat::F8E4M3FN),
        _ => b.float_type(FloatFormat::F8E5M2),
    };
    cast(b, tt::bitcast, value, narrow).and_then(|value| amdg::scaled_upcast_fp8(b, ty, value, scales))
}

/// Whether gfx950's matrix instruction can take the whole dot.
fn has_instruction(ir: &Ir, dot: tt::DotScaledOp) -> bool {
    let (&[rows, columns], Some(format)) = (shape(ir, dot.c(ir)), ScaledOperand::of(dot.a_elem_type(ir))) else {
        return false;
    };
    let depth = shape(ir, dot.a(ir)).last().map_or(0, |bytes| bytes * format.elements_per_byte);
    // The instruction takes one scale for each group along K.
    let fits =
        |scales: Option<Value>, outer: i64| scales.is_none_or(|it| shape(ir, it) == [outer, depth / SCALE_GROUP]);
    Factor::both(ir, dot).iter().all(|factor| factor.is_native(ir))
        && fits(dot.a_scale(ir), rows)
        && fits(dot.b_scale(ir), columns)
        && element(ir, dot.c(ir)) == Type::F32
        && depth >= 2 * SCALE_GROUP
}

/// One of the two factors of a dot.
struct Factor {
    value: Value,
    scales: Option<Value>,
    format: ScaledFormat,
    is_packed_along_k: bool,
    /// K is the last axis of the left factor, and the one before that of the right.
    is_right: bool,
}

impl Factor {
    fn both(ir: &Ir, dot: tt::DotScaledOp) -> [Self; 2] {
        [
            Self {
                value: dot.a(ir),
                scales: dot.a_scale(ir),
                format: dot.a_elem_type(ir),
                is_packed_along_k: dot.lhs_k_pack(ir),
                is_right: false,
            },
            Self {
                value: dot.b(ir),
                scales: dot.b_scale(ir),
                format: dot.b_elem_type(ir),
                is_packed_along_k: dot.rhs_k_pack(ir),
                is_right: true,
            },
        ]
    }

    /// Whether gfx950's instructions can take it.
    fn is_native(&self, ir: &Ir) -> bool {
        let has_exponents = self.scales.is_none_or(|scales| element(ir, scales) == Type::I8);
        ScaledOperand::of(self.format).is_some()
            && element(ir, self.value).bit_width(ir) == Some(8)
            && has_exponents
            && self.is_packed_along_k
    }

    /// The elements times their scales, in the type `to`.
    fn scaled(&self, b: &mut Builder<'_>, to: Type, arch: Arch) -> Result<Value> {
        let k_axis = shape(b, self.value).len() - 1 - usize::from(self.is_right);
        if arch == Arch::Gfx950 && self.is_native(b) {
            return upcast(b, self.value, self.format, self.scales, k_axis, to);
        }
        if self.scales.is_none() && element(b, self.value) == to {
            return Ok(self.value);
        }
        let packs_last_axis = self.is_packed_along_k != self.is_right;
        let mut wide = widen(b, self.value, self.format, packs_last_axis)?;
        if let Some(scales) = self.scales {
            let depth = shape(b, wide)[k_axis];
            let mut factors = factors(b, scales, depth)?;
            if self.is_right {
                factors = swap_last_axes(b, factors)?;
            }
            ensure!(factors.ty(b) == wide.ty(b), "its scales do not have the shape of their operand");
            wide = arith::mulf(b, wide, factors)?;
        }
        cast(b, arith::truncf, wide, to)
    }
}

fn decompose(ir: &mut Ir, dot: tt::DotScaledOp, arch: Arch) -> Result<()> {
    let [left, right] = Factor::both(ir, dot);
    let common = if [left.format, right.format].contains(&ScaledFormat::Fp16) { Type::F16 } else { Type::BF16 };
    let sum = dot.c(ir);
    let b = &mut before(ir, dot);
    let left = left.scaled(b, common, arch)?;
    let right = right.scaled(b, common, arch)?;
    let product = tt::dot(b, left, right, sum)?;
    ir.replace(dot, &[product])
}

pub fn decompose_scaled_dots(ir: &mut Ir, root: Op, arch: Arch) -> Result<()> {
    let mut dots = all::<tt::DotScaledOp>(ir, root);
    dots.retain(|&dot| layout(ir, result(ir, dot)).is_none() && !(arch == Arch::Gfx950 && has_instruction(ir, dot)));
    for dot in dots {
        decompose(ir, dot, arch).map_err(|error| dot.blame(ir, error))?;
    }
    Ok(())
}
