//! The matrix instructions of each architecture.

use smalti_ir::{Context, FloatFormat, Result, Type};
use smalti_triton::layout::{Distributed, Extents};
use smalti_triton::tt::ScaledFormat;

use crate::Arch;
use crate::target::Generation::{Cdna1, Cdna2, Cdna3, Cdna4, Rdna3, Rdna4};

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
    /// For gfx950's instruction on mixed formats, the number of each operand's.
    pub formats: Option<[i64; 2]>,
}

/// In gfx950's instruction on mixed formats, a lane holds runs of so many bytes along K.
pub const SCALED_LANE_BYTES: u32 = 16;
/// The elements along K that share a scale.
pub const SCALE_GROUP: i64 = 32;

pub fn scaled_intrinsic(side: i64) -> String {
    format!("llvm.amdgcn.mfma.scale.f32.{side}x{side}x{}.f8f6f4", SCALE_GROUP * 64 / side)
}

/// The format of an operand of that instruction.
#[derive(Clone, Copy)]
pub struct ScaledOperand {
    /// What the instruction calls it.
    pub number: i64,
    pub elements_per_byte: i64,
}

impl ScaledOperand {
    pub fn of(format: ScaledFormat) -> Option<Self> {
        let (number, elements_per_byte) = match format {
            ScaledFormat::E4m3 => (0, 1),
            ScaledFormat::E5m2 => (1, 1),
            ScaledFormat::E2m1 => (4, 2),
            _ => return None,
        };
        Some(Self { number, elements_per_byte })
    }

    /// What a lane gives one instruction.
    pub fn lane_bytes(self) -> usize {
        (SCALE_GROUP / self.elements_per_byte) as usize
    }

    /// The layout of the scales for the bytes `operand`, whose axis `depth_axis` is summed over. They go by the other
    /// axis, and then along K.
    pub fn layout_of_scales(self, operand: &Distributed, depth_axis: usize, side: i64) -> Result<Distributed> {
        let sizes = operand.extents.sizes();
        let groups = sizes[depth_axis] * self.elements_per_byte / SCALE_GROUP;
        let extents = Extents::new(&[sizes[1 - depth_axis], groups])?;
        let outer = |index: u32| extents.index(&[operand.extents.coordinate(index, 1 - depth_axis).into(), 0]);
        let mut scales = operand.mapped(extents.clone(), outer);
        let mut steps = extents.steps(1);
        scales.lane[side.ilog2() as usize..].fill_with(|| steps.next().unwrap_or(0));
        scales.register.splice(0..0, steps);
        Ok(scales)
    }
}

/// What the hardware calls the 8-bit float `ty`, if it computes with it.
pub fn native_fp8(cx: &Context, arch: Arch, ty: Type) -> Option<&'static str> {
    match (arch.generation(), ty.as_float(cx)?) {
        (Cdna3, FloatFormat::F8E4M3FNUZ) | (Cdna4 | Rdna4, FloatFormat::F8E4M3FN) => Some("fp8"),
        (Cdna3, FloatFormat::F8E5M2FNUZ) | (Cdna4 | Rdna4, FloatFormat::F8E5M2) => Some("bf8"),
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
    // K is shared out between so many groups of lanes.
    let (family, lane_groups) = match arch.generation() {
        Rdna3 => ("wmma", 1),
        Rdna4 => ("wmma", 2),
        _ => ("mfma", 64 / side),
    };
    // Each form is the elements that a lane gives, the end of the intrinsic's name, and the type that holds them.
    let forms: &[(i64, &str, Type)] = match (arch.generation(), a, fp8.as_deref()) {
        (Rdna3 | Rdna4, ..) if side != WMMA_SIDE => &[],
        (Rdna4, _, Some(types)) => &[(8, types, Type::I32)],
        (.., Some(types)) => &[(8, types, Type::I64)],
        _ if a != b => &[],
        (Rdna3 | Rdna4, Type::F16, _) => &[(16 / lane_groups, ".f16", Type::F16)],
        (Rdna3 | Rdna4, Type::BF16, _) => &[(16 / lane_groups, ".bf16", Type::I16)],
        (Rdna3 | Rdna4, Type::I8, _) => &[(16 / lane_groups, ".iu8", Type::I32)],
        (Rdna3 | Rdna4, ..) => &[],
        (Cdna4, Type::F16, _) => &[(8, ".f16", Type::F16), (4, "f16", Type::F16)],
        (Cdna4, Type::BF16, _) => &[(8, ".bf16", Type::BF16), (4, "bf16.1k", Type::I16)],
        (Cdna4, Type::I8, _) => &[(16, ".i8", Type::I32), (8, ".i8", Type::I64)],
        (Cdna3, Type::F32, _) if allows_tf32 => &[(2, ".xf32", Type::F32), (1, "f32", Type::F32)],
        (Cdna1 | Cdna2, Type::I8, _) => &[(4, "i8", Type::I32)],
        (Cdna1, Type::BF16, _) => &[(2, "bf16", Type::I16)],
        (Cdna1, Type::F64, _) => &[],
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
        Instruction { intrinsic, depth, per_lane, container, accumulator, formats: None }
    };
    // gfx950 multiplies 8-bit floats twice as fast with its instruction on mixed formats.
    let has_mixed = fp8.is_some() && arch == Arch::Gfx950;
    let mixed = has_mixed.then(|| Instruction {
        intrinsic: scaled_intrinsic(side),
        depth: SCALE_GROUP * lane_groups,
        per_lane: SCALE_GROUP,
        container: Type::I32,
        accumulator,
        formats: Some([a, b].map(|ty| i64::from(ty.as_float(cx) == Some(FloatFormat::F8E5M2)))),
    });
    mixed.into_iter().chain(forms.iter().map(instruction)).collect()
}
