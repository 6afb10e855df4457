//! Arithmetic on floats.

use std::cmp::Ordering;

use smalti_ir::{Result, bail};

use super::{Decoder, Value};
use crate::arithmetic::{maximum, maximum_or_nan, minimum, minimum_or_nan};
use crate::float::Format;
use crate::llvm_ir::text::Type;

impl Decoder<'_> {
    /// Whether arithmetic in `format` flushes denormals to zero.
    pub fn flushes(&self, format: Format) -> bool {
        self.flushes && format == Format::F32
    }

    /// `compute` on each element of floats of one type, rounded to that type.
    pub fn on_floats<const N: usize>(
        &mut self,
        values: [&Value; N],
        compute: impl Fn([f64; N]) -> f64 + Copy + Send + Sync + 'static,
    ) -> Result<Value> {
        let ty = &values[0].ty;
        let format = values[0].ty.float()?;
        for value in values {
            value.check_type(ty)?;
        }
        let flushes = self.flushes(format);
        let flush = move |bits| if flushes { format.flush(bits) } else { bits };
        self.elementwise(ty, values, move |operands| {
            flush(format.encode(compute(operands.map(|bits| format.decode(flush(bits))))))
        })
    }

    pub fn float_binary(&mut self, opcode: &str, a: &Value, b: &Value) -> Result<Value> {
        let ty = &a.ty;
        let both = [a, b];
        let is_plain = ty.float()? == Format::F32 && !self.flushes;
        let single = |bits: u64| f32::from_bits(bits as u32);
        let bits = |value: f32| u64::from(value.to_bits());
        let compute: fn([f64; 2]) -> f64 = match opcode {
            // These are most of what a kernel computes, so they get loops of their own.
            "fadd" if is_plain => return self.elementwise(ty, both, move |[a, b]| bits(single(a) + single(b))),
            "fsub" if is_plain => return self.elementwise(ty, both, move |[a, b]| bits(single(a) - single(b))),
            "fmul" if is_plain => return self.elementwise(ty, both, move |[a, b]| bits(single(a) * single(b))),
            "fadd" => |[a, b]| a + b,
            "fsub" => |[a, b]| a - b,
            "fmul" => |[a, b]| a * b,
            "fdiv" => |[a, b]| a / b,
            "frem" => |[a, b]| a % b,
            "pow" => |[a, b]| libm::pow(a, b),
            "maxnum" | "maximumnum" | "fmax" => |[a, b]| maximum(a, b),
            "minnum" | "minimumnum" | "fmin" => |[a, b]| minimum(a, b),
            "maximum" | "fmaximum" => |[a, b]| maximum_or_nan(a, b),
            "minimum" | "fminimum" => |[a, b]| minimum_or_nan(a, b),
            _ => bail!("the simulator does not have '{opcode}' on floats"),
        };
        self.on_floats(both, compute)
    }

    pub fn compare_floats(&mut self, predicate: &str, a: &Value, b: &Value) -> Result<Value> {
        // The position of a predicate has a bit each for equal, greater, less and unordered.
        const PREDICATES: [&str; 16] = [
            "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une",
            "true",
        ];
        let Some(wanted) = PREDICATES.iter().position(|&known| known == predicate) else {
            bail!("'{predicate}' is no comparison of floats")
        };
        let format = a.ty.float()?;
        let flushes = self.flushes(format);
        self.elementwise(&a.ty.with_scalar(Type::Int(1)), [a, b], move |operands| {
            let [a, b] = operands.map(|bits| format.decode(if flushes { format.flush(bits) } else { bits }));
            let found = match a.partial_cmp(&b) {
                Some(Ordering::Equal) => 1,
                Some(Ordering::Greater) => 2,
                Some(Ordering::Less) => 4,
                None => 8,
            };
            (wanted & found != 0).into()
        })
    }
}
