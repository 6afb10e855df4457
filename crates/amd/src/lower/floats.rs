//! Conversions between floats. On the way to 8 bits, what is too large becomes the largest finite number.

use smalti_gpu::emit::Emitter;
use smalti_gpu::llvm::{IntPredicate, OpKind as Llvm};
use smalti_ir::{FloatFormat, Result, Type, Value, bail};

use super::Lowering;
use super::scaled::widen_byte;
use crate::Arch;
use crate::matrix_cores::native_fp8;

#[derive(Clone, Copy)]
struct Fp8 {
    mantissa_bits: i64,
    bias: i64,
    largest: f64,
    /// Whether the bits of negative zero are its only NaN.
    is_fnuz: bool,
}

impl Fp8 {
    fn of(format: FloatFormat) -> Option<Self> {
        let (mantissa_bits, bias, largest, is_fnuz) = match format {
            FloatFormat::F8E4M3FN => (3, 7, 448.0, false),
            FloatFormat::F8E4M3FNUZ => (3, 8, 240.0, true),
            FloatFormat::F8E5M2 => (2, 15, 57344.0, false),
            FloatFormat::F8E5M2FNUZ => (2, 16, 57344.0, true),
            _ => return None,
        };
        Some(Self { mantissa_bits, bias, largest, is_fnuz })
    }

    /// `bytes` is one or two of them, each in the high half of an `i16`. Every number of each format is an `f16`.
    fn to_f16(self, e: &mut Emitter<'_>, bytes: Value) -> Value {
        let halves = e.ty(bytes).with_element(e.ir, Type::F16);
        let bits = match (self.mantissa_bits, self.is_fnuz) {
            (2, false) => return e.bitcast(bytes, halves),
            (2, true) => return self.e5m2_fnuz_to_f16(e, bytes, halves),
            _ => {
                // The exponent moves to the low four of f16's five bits. The product below makes up for the bias.
                let shifted = e.with(Llvm::Ashr, bytes, 1);
                e.with(Llvm::And, shifted, 0xBF80)
            }
        };
        let bits = if self.is_fnuz {
            let is_nan = e.compare(IntPredicate::Eq, bytes, i16::MIN);
            let nan = e.int(e.ty(bits), 0x7E00);
            e.select(is_nan, nan, bits)
        } else {
            // Only the bits of NaN carry into the top of the exponent, which makes an f16 NaN of them.
            let carried = e.with(Llvm::Add, bits, 0x80);
            let top = e.with(Llvm::And, carried, 0x4000);
            e.binary(Llvm::Or, bits, top)
        };
        let small = e.bitcast(bits, halves);
        let scale = e.float(halves, f64::from(1 << (15 - self.bias)));
        e.binary(Llvm::Fmul, small, scale)
    }

    /// Half of the same bits as an `f16`, whose largest exponent is not a number, though.
    fn e5m2_fnuz_to_f16(self, e: &mut Emitter<'_>, bytes: Value, halves: Type) -> Value {
        let doubled = e.bitcast(bytes, halves);
        let half = e.float(halves, 0.5);
        let small = e.binary(Llvm::Fmul, doubled, half);
        let exponent = e.with(Llvm::And, bytes, 0x7C00);
        let is_large = e.compare(IntPredicate::Eq, exponent, 0x7C00);
        let lowered = e.with(Llvm::Sub, bytes, 0x400);
        let large = e.bitcast(lowered, halves);
        let number = e.select(is_large, large, small);
        let is_nan = e.compare(IntPredicate::Eq, bytes, i16::MIN);
        let nan = e.float(halves, f64::NAN);
        e.select(is_nan, nan, number)
    }

    /// From `f32`. It computes the code as if the number were normal and as if it were denormal, and then chooses.
    fn round(self, e: &mut Emitter<'_>, value: Value, truncates: bool) -> Value {
        let dropped = 23 - self.mantissa_bits;
        let least_exponent = 1 - self.bias;
        let size = e.intrinsic("llvm.fabs", &[value], Type::F32);
        let largest = e.float(Type::F32, self.largest);
        let size = e.intrinsic("llvm.minnum", &[size, largest], Type::F32);
        let bits = e.bitcast(size, Type::I32);

        // Normal: change the bias, and drop the low bits. A carry from the mantissa goes into the exponent, as it
        // should.
        let mut normal = e.with(Llvm::Sub, bits, (127 - self.bias) << 23);
        if !truncates {
            let kept = e.with(Llvm::Lshr, bits, dropped);
            let is_odd = e.with(Llvm::And, kept, 1);
            let almost_half = e.with(Llvm::Add, normal, (1 << (dropped - 1)) - 1);
            normal = e.binary(Llvm::Add, almost_half, is_odd);
        }
        let normal = e.with(Llvm::Lshr, normal, dropped);

        // Denormal: count the steps of the least number.
        let scale = e.float(Type::F32, 2f64.powi((self.mantissa_bits - least_exponent) as i32));
        let steps = e.binary(Llvm::Fmul, size, scale);
        let steps = if truncates { steps } else { e.intrinsic("llvm.roundeven", &[steps], Type::F32) };
        let denormal = e.cast(Llvm::Fptoui, steps, Type::I32);
        let is_small = e.compare(IntPredicate::Ult, bits, (127 + least_exponent) << 23);
        let code = e.select(is_small, denormal, normal);

        let signed = e.bitcast(value, Type::I32);
        let top = e.with(Llvm::Lshr, signed, 24);
        let sign = e.with(Llvm::And, top, 0x80);
        let signed = e.merge_bits(code, sign);
        let has_no_sign = if self.is_fnuz { e.compare(IntPredicate::Eq, code, 0) } else { e.bool(false) };
        let number = e.select(has_no_sign, code, signed);
        let is_nan = e.is_nan(value);
        let nan = e.i32(if self.is_fnuz { 0x80 } else { 0x7F });
        let code = e.select(is_nan, nan, number);
        e.resize(code, Type::I8)
    }
}

impl Lowering<'_> {
    fn fp8(&self, ty: Type) -> Result<Option<Fp8>> {
        match ty.as_float(self.ir()).and_then(Fp8::of) {
            None if !matches!(ty, Type::F16 | Type::BF16 | Type::F32 | Type::F64) => {
                bail!("converting {} is not supported", ty.brief(self.ir()))
            }
            format => Ok(format),
        }
    }

    /// Gives `f16`, or `f32` where the hardware converts and that is no detour.
    fn widen_fp8(&mut self, elements: &[Value], format: Fp8, native: Option<&str>) -> Vec<Value> {
        let mut wide = Vec::new();
        let zero = self.e.zero(Type::I8);
        for chunk in elements.chunks(4) {
            let word = self.e.pack(&[chunk, &vec![zero; 4 - chunk.len()]].concat());
            let pairs = [false, true].map(|is_high| match native {
                Some(name) => {
                    let half = self.e.bool(is_high);
                    let ty = self.e.vector_type(2, Type::F32);
                    self.e.intrinsic(&format!("llvm.amdgcn.cvt.pk.f32.{name}"), &[word, half], ty)
                }
                None => {
                    // Byte 12 of `v_perm_b32` is zero.
                    let places = self.e.i32(if is_high { 0x030C_020C } else { 0x010C_000C });
                    let spread = self.e.intrinsic("llvm.amdgcn.perm", &[word, word, places], Type::I32);
                    let bytes = self.e.bitcast(spread, self.e.vector_type(2, Type::I16));
                    format.to_f16(&mut self.e, bytes)
                }
            });
            wide.extend(pairs.into_iter().flat_map(|pair| self.e.elements(pair)).take(chunk.len()));
        }
        wide
    }

    fn narrow_natively(&mut self, elements: &[Value], format: Fp8, name: &str) -> Vec<Value> {
        let e = &mut self.e;
        let mut narrow = Vec::new();
        let limits = [-format.largest, format.largest].map(|limit| e.float(Type::F32, limit));
        for chunk in elements.chunks(4) {
            let mut word = e.zero(Type::I32);
            for (pair, is_high) in chunk.chunks(2).zip([false, true]) {
                let [first, second] = [pair[0], pair[pair.len() - 1]].map(|value| {
                    let clamped = e.intrinsic("llvm.amdgcn.fmed3", &[value, limits[0], limits[1]], Type::F32);
                    let is_nan = e.is_nan(value);
                    e.select(is_nan, value, clamped)
                });
                let half = e.bool(is_high);
                word = e.intrinsic(&format!("llvm.amdgcn.cvt.pk.{name}.f32"), &[first, second, word, half], Type::I32);
            }
            narrow.extend(e.unpack(word, Type::I8).into_iter().take(chunk.len()));
        }
        narrow
    }

    fn truncate(&mut self, value: Value, to: Type) -> Value {
        let e = &mut self.e;
        if to == Type::F16 {
            let pair = e.intrinsic("llvm.amdgcn.cvt.pkrtz", &[value, value], e.vector_type(2, to));
            return e.elements(pair)[0];
        }
        // The high bits of some NaNs are those of an infinity.
        let is_nan = e.is_nan(value);
        let nan = e.float(Type::F32, f64::NAN);
        let value = e.select(is_nan, nan, value);
        let halves = e.bitcast(value, e.vector_type(2, to));
        e.elements(halves)[1]
    }

    /// Rounds to the nearest even in four instructions, where the GPU has no instruction for it and LLVM needs five.
    fn round_to_bf16(&mut self, value: Value) -> Value {
        let e = &mut self.e;
        let bits = e.bitcast(value, Type::I32);
        let kept = e.with(Llvm::Lshr, bits, 16);
        let is_odd = e.with(Llvm::And, kept, 1);
        let almost_half = e.with(Llvm::Add, is_odd, 0x7FFF);
        let rounded = e.binary(Llvm::Add, bits, almost_half);
        let is_nan = e.is_nan(value);
        let nan = e.i32(0x7FFF_0000);
        let rounded = e.select(is_nan, nan, rounded);
        let halves = e.bitcast(rounded, e.vector_type(2, Type::BF16));
        e.elements(halves)[1]
    }

    /// `truncates` asks for rounding towards zero instead of to the nearest even.
    pub fn convert_floats(&mut self, elements: &[Value], from: Type, to: Type, truncates: bool) -> Result<Vec<Value>> {
        let arch = self.options.arch;
        let extend = |lowering: &mut Self, to: Type| -> Vec<Value> {
            elements.iter().map(|&value| lowering.e.cast(Llvm::Fpext, value, to)).collect()
        };
        // A conversion for which there is no direct way goes by way of a wider type, which is exact.
        Ok(match (self.fp8(from)?, self.fp8(to)?, from, to) {
            _ if from == to => elements.to_vec(),
            (Some(_), _, _, Type::F16 | Type::BF16)
                if arch == Arch::Gfx950 && native_fp8(self.ir(), arch, from).is_some() =>
            {
                let name = native_fp8(self.ir(), arch, from).unwrap_or_default();
                let one = self.e.float(Type::F32, 1.0);
                elements.iter().map(|&byte| widen_byte(&mut self.e, byte, name, one, to)).collect()
            }
            (Some(format), ..) => {
                let native = if to == Type::F16 { None } else { native_fp8(self.ir(), arch, from) };
                let wide = self.widen_fp8(elements, format, native);
                self.convert_floats(&wide, self.e.ty(wide[0]), to, truncates)?
            }
            (_, None, _, Type::F64) | (_, None, Type::F16 | Type::BF16, Type::F32) => extend(self, to),
            (.., Type::F16 | Type::BF16, _) => {
                let wide = extend(self, Type::F32);
                self.convert_floats(&wide, Type::F32, to, truncates)?
            }
            (_, None, Type::F32, Type::BF16) if !truncates && arch != Arch::Gfx950 => {
                elements.iter().map(|&value| self.round_to_bf16(value)).collect()
            }
            (_, None, ..) if !truncates => {
                self.in_pairs(&[elements], from, |lowering, pair| lowering.e.cast(Llvm::Fptrunc, pair[0], to))
            }
            (_, None, Type::F32, _) => elements.iter().map(|&value| self.truncate(value, to)).collect(),
            (_, Some(format), Type::F32, _) => match native_fp8(self.ir(), arch, to) {
                Some(name) if !truncates => self.narrow_natively(elements, format, name),
                _ => elements.iter().map(|&value| format.round(&mut self.e, value, truncates)).collect(),
            },
            _ => bail!("this conversion of f64 to {} is not supported", to.brief(self.ir())),
        })
    }
}
