//! The matrix instructions of each architecture.

use smalti_ir::{Context, FloatFormat, Type};

use crate::Arch::{self, Gfx90a, Gfx942, Gfx950, Gfx1100, Gfx1201};

/// The side of the result of a WMMA instruction.
pub const WMMA_SIDE: i64 = 16;

/// One instruction, which adds the product of `side` by `depth` and `depth` by `side` elements to its result.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub intrinsic: String,
    pub depth: i64,
    /// How many elements of an operand each lane gives it.
    pub per_lane: i64,
    /// The type in whose vectors it takes them.
    pub container: Type,
    pub accumulator: Type,
}

/// What the hardware calls the 8-bit float `ty`, if it computes with it.
pub fn native_fp8(cx: &Context, arch: Arch, ty: Type) -> Option<&'static str> {
    match (arch, ty.as_float(cx)?) {
        (Gfx942, FloatFormat::F8E4M3FNUZ) | (Gfx950 | Gfx1201, FloatFormat::F8E4M3FN) => Some("fp8"),
        (Gfx942, FloatFormat::F8E5M2FNUZ) | (Gfx950 | Gfx1201, FloatFormat::F8E5M2) => Some("bf8"),
        _ => None,
    }
}

/// The instructions with a result of this `side` for operands of these element types, the deepest first.
pub fn instructions(cx: &Context, arch: Arch, [a, b]: [Type; 2], side: i64, allows_tf32: bool) -> Vec<Instruction> {
    let fp8 = native_fp8(cx, arch, a).zip(native_fp8(cx, arch, b)).map(|(a, b)| format!(".{a}.{b}"));
    let (accumulator, accumulator_name) = match a {
        Type::I8 => (Type::I32, "i32"),
        Type::F64 => (Type::F64, "f64"),
        _ => (Type::F32, "f32"),
    };
    let (family, lane_groups) = match arch {
        Gfx1100 => ("wmma", 1),
        Gfx1201 => ("wmma", 2),
        _ => ("mfma", 64 / side),
    };
    let forms: &[(i64, &str, Type)] = match (arch, a, fp8.as_deref()) {
        (Gfx1100 | Gfx1201, ..) if side != WMMA_SIDE => &[],
        (Gfx1201, _, Some(types)) => &[(8, types, Type::I32)],
        (.., Some(types)) => &[(8, types, Type::I64)],
        _ if a != b => &[],
        (Gfx1100 | Gfx1201, Type::F16, _) => &[(16 / lane_groups, ".f16", Type::F16)],
        (Gfx1100 | Gfx1201, Type::BF16, _) => &[(16 / lane_groups, ".bf16", Type::I16)],
        (Gfx1100 | Gfx1201, Type::I8, _) => &[(16 / lane_groups, ".iu8", Type::I32)],
        (Gfx1100 | Gfx1201, ..) => &[],
        (Gfx950, Type::F16, _) => &[(8, ".f16", Type::F16), (4, "f16", Type::F16)],
        (Gfx950, Type::BF16, _) => &[(8, ".bf16", Type::BF16), (4, "bf16.1k", Type::I16)],
        (Gfx950, Type::I8, _) => &[(16, ".i8", Type::I32), (8, ".i8", Type::I64)],
        (Gfx942, Type::F32, _) if allows_tf32 => &[(2, ".xf32", Type::F32), (1, "f32", Type::F32)],
        (Gfx90a, Type::I8, _) => &[(4, "i8", Type::I32)],
        (_, Type::I8, _) => &[(8, ".i8", Type::I64)],
        (_, Type::F16, _) => &[(4, "f16", Type::F16)],
        (_, Type::BF16, _) => &[(4, "bf16.1k", Type::I16)],
        (_, Type::F32, _) => &[(1, "f32", Type::F32)],
        (_, Type::F64, _) if side == 16 => &[(1, "f64", Type::F64)],
        _ => &[],
    };
    let instruction = |&(per_lane, suffix, container): &(i64, &str, Type)| {
        let depth = per_lane * lane_groups;
        let intrinsic = format!("llvm.amdgcn.{family}.{accumulator_name}.{side}x{side}x{depth}{suffix}");
        Instruction { intrinsic, depth, per_lane, container, accumulator }
    };
    forms.iter().map(instruction).collect()
}
