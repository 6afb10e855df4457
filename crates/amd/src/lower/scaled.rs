//! The microscaled formats of gfx950: its matrix instruction for them, and its conversions from them.
//!
//! A scale is an exponent of 8 bits. In the matrix instruction, each lane gives 32 elements of each operand and one
//! scale. The scale of a row's `n`-th group of lanes is that of the `n`-th 32 elements along K.

use smalti_gpu::emit::Emitter;
use smalti_gpu::llvm::{self, OpKind as Llvm};
use smalti_ir::{Op, Result, Type, Value, bail, ensure, error};
use smalti_triton::tt;

use super::Lowering;
use super::dot::Matrix;
use super::shapes::pick;
use crate::Arch;
use crate::matrix_cores::{SCALED_LANE_BYTES, ScaledOperand, native_fp8, scaled_intrinsic};
use crate::tensors::{constant_int, element, int_attr, result};

/// The exponent of the scale 1.
const UNIT_SCALE: i64 = 127;

/// A word that has `byte`, and its place there. Instructions that choose a byte spare us from taking it out.
fn byte_in_word(e: &mut Emitter<'_>, byte: Value) -> (Value, i64) {
    let extract = byte.producer::<llvm::ExtractelementOp>(e.ir);
    let found = extract.and_then(|it| Some((it.vector(e.ir), e.known_int(it.position(e.ir))?)));
    match found {
        Some((bytes, place)) if e.bits_of(e.ty(bytes)) <= 32 => {
            let integer = e.bitcast(bytes, e.ir.int_type(e.bits_of(e.ty(bytes))));
            (e.resize(integer, Type::I32), place)
        }
        _ => (e.resize(byte, Type::I32), 0),
    }
}

/// The 8-bit float `byte`, which the hardware calls `name`, times the power of two `scale`, as `f16` or `bf16`.
pub fn widen_byte(e: &mut Emitter<'_>, byte: Value, name: &str, scale: Value, to: Type) -> Value {
    let (word, place) = byte_in_word(e, byte);
    let is_high = e.bool(place >= 2);
    widen_pair(e, name, [word, scale, is_high], to)[place as usize % 2]
}

fn widen_pair(e: &mut Emitter<'_>, from: &str, arguments: [Value; 3], to: Type) -> Vec<Value> {
    let name = format!("llvm.amdgcn.cvt.scalef32.pk.{}.{from}", if to == Type::F16 { "f16" } else { "bf16" });
    let pair = e.intrinsic(&name, &arguments, e.vector_type(2, to));
    e.elements(pair)
}

/// An operand of a scaled dot.
struct Factor {
    format: ScaledOperand,
    elements: Matrix,
    scales: Scales,
    /// The axis that is summed over.
    axis: usize,
}

/// What a lane gives one instruction for one of its operands.
#[derive(Clone, Copy)]
struct Given {
    bytes: Value,
    format: Value,
    /// Which byte of `scales` is this operand's.
    scale_byte: Value,
    scales: Value,
}

enum Scales {
    Same(Value),
    /// By the row or column, and then along K.
    Each(Matrix),
}

impl Lowering<'_> {
    /// `amdg.scaled_upcast_fp4` and `amdg.scaled_upcast_fp8`.
    pub fn scaled_upcast(&mut self, op: Op) -> Result<Vec<Value>> {
        ensure!(self.options.arch == Arch::Gfx950, "needs gfx950");
        let input = op.operands(self.ir())[0];
        let scale = op.operands(self.ir())[1];
        let output = result(self.ir(), op);
        let to = element(self.ir(), output);
        ensure!(matches!(to, Type::F16 | Type::BF16), "gives only f16 and bf16");
        let layout = self.layout(output)?;
        ensure!(self.layout(scale)? == layout, "its scales must have the shape and the layout of its result");
        let scales = self.get(scale).iter().map(|&scale| self.scale_as_f32(scale)).collect::<Result<Vec<_>>>()?;

        // Only the op for 4 bits has an axis, along which two elements share a byte.
        let Some(axis) = int_attr(self.ir(), op, "axis").map(|axis| axis as usize) else {
            let name = native_fp8(self.ir(), Arch::Gfx950, element(self.ir(), input));
            let name = name.ok_or_else(|| error!("takes only f8E4M3FN and f8E5M2"))?;
            let bytes = pick(&self.get(input), &*self.layout(input)?, &layout, |index| index, 0)?;
            return Ok(bytes
                .into_iter()
                .zip(scales)
                .map(|(byte, scale)| widen_byte(&mut self.e, byte, name, scale, to))
                .collect());
        };
        ensure!(layout.run_length(axis) >= 2, "both halves of a byte must stay in one thread");
        let from = self.layout(input)?;
        let index_of_byte = |index: u32| {
            let mut coordinates = layout.extents.coordinates(index);
            coordinates[axis] /= 2;
            from.extents.index(&coordinates)
        };
        let bytes = pick(&self.get(input), &from, &layout, index_of_byte, 0)?;
        let widen = |(register, (byte, scale)): (u32, (Value, Value))| {
            let (word, place) = byte_in_word(&mut self.e, byte);
            let place = self.e.i32(place);
            let half = layout.extents.coordinate(layout.element(register), axis) % 2;
            widen_pair(&mut self.e, "fp4", [word, scale, place], to)[half as usize]
        };
        Ok((0..).zip(bytes.into_iter().zip(scales)).map(widen).collect())
    }

    /// The conversions read only the exponent of this.
    fn scale_as_f32(&mut self, scale: Value) -> Result<Value> {
        match self.e.ty(scale) {
            Type::I8 => {
                let exponent = self.e.resize(scale, Type::I32);
                let bits = self.e.with(Llvm::Shl, exponent, 23);
                Ok(self.e.bitcast(bits, Type::F32))
            }
            Type::BF16 => Ok(self.e.cast(Llvm::Fpext, scale, Type::F32)),
            _ => bail!("takes scales only as i8 or bf16"),
        }
    }

    pub fn scaled_dot(&mut self, dot: tt::DotScaledOp) -> Result<Vec<Value>> {
        let ir = self.ir();
        ensure!(self.options.arch == Arch::Gfx950, "with layouts, it needs gfx950");
        ensure!(dot.lhs_k_pack(ir) && dot.rhs_k_pack(ir), "with layouts, its operands must be packed along K");
        let sum = dot.c(ir);
        self.check_operand_layouts([dot.a(ir), dot.b(ir), sum])?;
        let is_f32_matrix = element(ir, sum) == Type::F32 && sum.ty(ir).rank(ir) == Some(2);
        let (true, Some(shape)) = (is_f32_matrix, self.result_shape(sum)) else {
            bail!("with layouts, it needs a matrix of f32 in an MFMA layout")
        };
        let left = (dot.a(ir), dot.a_elem_type(ir), dot.a_scale(ir));
        let right = (dot.b(ir), dot.b_elem_type(ir), dot.b_scale(ir));
        let factors = [self.factor(left, 1, shape.side)?, self.factor(right, 0, shape.side)?];

        let sums = self.matrix(sum)?;
        let mut tiles = self.sum_tiles(&sums, &shape)?;
        let lane_groups = 64 / shape.side;
        let depths = factors.each_ref().map(|factor| factor.elements.own_depths(factor.axis));
        let [left, right] = [0, 1].map(|which| depths[which].chunks(factors[which].format.lane_bytes()));
        let is_whole = |which: usize| depths[which].len() % factors[which].format.lane_bytes() == 0;
        ensure!(is_whole(0) && is_whole(1), "with this layout, K must be a multiple of {}", 32 * lane_groups);
        for (step, (left, right)) in (0..).zip(left.zip(right)) {
            for tile in &mut tiles {
                let mut given = Vec::new();
                for (factor, depths) in factors.iter().zip([left, right]) {
                    let bytes = self.e.pack(&factor.elements.line(&tile.origin, factor.axis, depths)?);
                    let (scale, place) = match &factor.scales {
                        Scales::Same(scale) => (*scale, 0),
                        Scales::Each(scales) => {
                            let own = scales.line(&[tile.origin[1 - factor.axis], 0], 1, &[step * lane_groups])?;
                            byte_in_word(&mut self.e, own[0])
                        }
                    };
                    let format = self.e.i32(factor.format.number);
                    given.push(Given { bytes, format, scale_byte: self.e.i32(place), scales: scale });
                }
                if shape.is_transposed {
                    given.reverse();
                }
                let a = given[0];
                let b = given[1];
                let arguments =
                    [a.bytes, b.bytes, tile.sum, a.format, b.format, a.scale_byte, a.scales, b.scale_byte, b.scales];
                tile.sum = self.e.intrinsic(&scaled_intrinsic(shape.side), &arguments, self.e.ty(tile.sum));
            }
        }
        Ok(self.elements_of_tiles(&sums, tiles))
    }

    fn factor(
        &mut self,
        (value, format, scales): (Value, tt::ScaledFormat, Option<Value>),
        axis: usize,
        side: i64,
    ) -> Result<Factor> {
        let known = ScaledOperand::of(format);
        let format = known.ok_or_else(|| error!("with layouts, it cannot take the format {}", format.keyword()))?;
        let elements = self.matrix(value)?;
        let outer_lanes = side.ilog2() as usize;
        let depths =
            elements.layout.lane[outer_lanes..].iter().map(|&basis| elements.layout.extents.coordinate(basis, axis));
        let is_native = depths.zip(0..).all(|(depth, bit)| depth == SCALED_LANE_BYTES << bit);
        ensure!(
            is_native,
            "its operands need a 'kWidth' of {SCALED_LANE_BYTES}, and K must be at least {}",
            32 * 64 / side
        );

        let Some(scales) = scales else {
            return Ok(Factor { format, elements, scales: Scales::Same(self.e.i32(UNIT_SCALE)), axis });
        };
        ensure!(element(self.ir(), scales) == Type::I8, "with layouts, its scales must be exponents of 8 bits");
        if let Some(exponent) = constant_int(self.ir(), scales) {
            return Ok(Factor { format, elements, scales: Scales::Same(self.e.i32(exponent & 0xFF)), axis });
        }
        let scales = self.matrix(scales)?;
        let wanted = format.layout_of_scales(&elements.layout, axis, side)?;
        let fits = scales.layout.extents == wanted.extents && scales.layout.thread() == wanted.thread();
        ensure!(fits, "its scales need one exponent for each 32 elements, in the layout of 'get_mfma_scale_layout'");
        Ok(Factor { format, elements, scales: Scales::Each(scales), axis })
    }
}
