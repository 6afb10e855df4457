//! The types of the `quant` dialect, whose stored integers stand for real numbers.

mod codec;
mod syntax;

use smalti_ir::{Context, FloatFormat, Result, Signedness, Type, bail, ensure};

include!(concat!(env!("OUT_DIR"), "/quant.rs"));

/// The numbers in which a quantized type is stored.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Storage {
    /// An integer type of up to 32 bits, `f8E5M2`, `f8E4M3FN` or `f4E2M1FN`.
    pub ty: Type,
    /// Whether `ty` is read as having a sign.
    pub signed: bool,
    /// The least number in use.
    pub min: i64,
    /// The greatest number in use.
    pub max: i64,
}

impl Storage {
    /// The whole range of `ty`.
    pub fn new(cx: &Context, ty: Type, signed: bool) -> Result<Self> {
        let (min, max) = match (ty.as_integer(cx), ty.as_float(cx)) {
            (Some((width @ 1..=32, _)), _) if signed => (-1 << (width - 1), (1 << (width - 1)) - 1),
            (Some((width @ 1..=32, _)), _) => (0, (1 << width) - 1),
            (_, Some(format @ (FloatFormat::F8E5M2 | FloatFormat::F8E4M3FN | FloatFormat::F4E2M1FN))) => {
                (-largest(format) as i64, largest(format) as i64)
            }
            _ => bail!("quantized numbers cannot be stored as {}", ty.display(cx)),
        };
        let claimed = match ty.as_integer(cx) {
            Some((_, Signedness::Signless)) => signed,
            Some((_, Signedness::Unsigned)) => false,
            _ => true,
        };
        ensure!(
            signed == claimed,
            "{} cannot be read {} a sign",
            ty.display(cx),
            if signed { "with" } else { "without" }
        );
        Ok(Self { ty, signed, min, max })
    }

    fn verify(self, cx: &Context) -> Result<()> {
        let Self { min, max, .. } = self;
        let whole = Self::new(cx, self.ty, self.signed)?;
        ensure!(
            whole.min <= min && min < max && max <= whole.max,
            "{min}:{max} is not a range within the storage type's {}:{}",
            whole.min,
            whole.max
        );
        Ok(())
    }
}

/// The largest finite value of a format.
fn largest(format: FloatFormat) -> f64 {
    let top = format.from_f64(f64::INFINITY);
    format.to_f64(if format.to_f64(top).is_finite() { top } else { top - 1 })
}

impl UniformType {
    /// One scale and zero point for a whole tensor.
    pub fn per_tensor(cx: &Context, storage: Storage, expressed: Type, scale: f64, zero_point: i64) -> Result<Self> {
        let Storage { ty, signed, min, max } = storage;
        Self::new(cx, signed, ty, min, max, expressed, &[scale], &[zero_point], &[], None, None)
    }

    /// A scale and a zero point for each index along `axis`.
    pub fn per_axis(
        cx: &Context,
        storage: Storage,
        expressed: Type,
        axis: usize,
        scales: &[f64],
        zero_points: &[i64],
    ) -> Result<Self> {
        let Storage { ty, signed, min, max } = storage;
        Self::new(cx, signed, ty, min, max, expressed, scales, zero_points, &[axis as i64], None, None)
    }

    /// Whether one scale serves the whole tensor.
    pub fn is_per_tensor(self, cx: &Context) -> bool {
        self.dimensions(cx).is_empty() && self.block_sizes(cx).is_none()
    }

    /// The axis that has a scale for each index, if it is quantized that way.
    pub fn axis(self, cx: &Context) -> Option<usize> {
        match (self.dimensions(cx), self.block_sizes(cx)) {
            (&[axis], None) => usize::try_from(axis).ok(),
            _ => None,
        }
    }

    /// The same scales, along another axis.
    pub(crate) fn along(self, cx: &Context, axis: usize) -> Result<Self> {
        let scales: Vec<f64> = self.scales(cx).iter().collect();
        Self::per_axis(cx, self.stored_as(cx), self.expressed(cx), axis, &scales, self.zero_points(cx))
    }

    fn stored_as(self, cx: &Context) -> Storage {
        Storage { ty: self.storage(cx), signed: self.signed(cx), min: self.storage_min(cx), max: self.storage_max(cx) }
    }
}

fn expressed_format(cx: &Context, expressed: Type) -> Result<FloatFormat> {
    match expressed.as_float(cx) {
        Some(format) => Ok(format),
        None => bail!("a quantized type expresses floats, not {}", expressed.display(cx)),
    }
}

fn verify_uniform(cx: &Context, uniform: UniformType) -> Result<()> {
    uniform.stored_as(cx).verify(cx)?;
    let format = expressed_format(cx, uniform.expressed(cx))?;
    let scales = uniform.scales(cx);
    let dimensions = uniform.dimensions(cx);
    for scale in scales {
        ensure!(
            (format.to_f64(1)..=largest(format)).contains(&scale),
            "the scale {scale:e} is not a positive {format}"
        );
    }
    ensure!(!scales.is_empty() && scales.len() == uniform.zero_points(cx).len(), "each scale needs one zero point");
    ensure!(
        dimensions.iter().all(|&axis| (0..=i32::MAX.into()).contains(&axis)),
        "a quantized dimension is out of range"
    );
    let count = match (dimensions, uniform.block_sizes(cx), uniform.scales_shape(cx)) {
        ([], None, None) => Some(1),
        ([_], None, None) => Some(scales.len() as i64),
        (_, Some(sizes), Some(shape @ [_, ..])) if sizes.len() == dimensions.len() => {
            ensure!(sizes.iter().all(|&size| size > 0), "the size of a block must be positive");
            shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size).filter(|_| size > 0))
        }
        _ => None,
    };
    ensure!(count == Some(scales.len() as i64), "the scales do not fit the quantized dimensions");
    Ok(())
}

fn verify_any(cx: &Context, any: AnyType) -> Result<()> {
    any.expressed(cx).map(|expressed| expressed_format(cx, expressed)).transpose()?;
    Storage { ty: any.storage(cx), signed: any.signed(cx), min: any.storage_min(cx), max: any.storage_max(cx) }
        .verify(cx)
}

fn verify_calibrated(cx: &Context, calibrated: CalibratedType) -> Result<()> {
    expressed_format(cx, calibrated.expressed(cx))?;
    ensure!(calibrated.min(cx) < calibrated.max(cx), "the minimum of a calibrated type must be below its maximum");
    Ok(())
}
