//! Constants: the ops that stand for one, and the attributes that give their values.

use crate::llvm::{self, OpKind};
use smalti_ir::{Attr, AttrKind, Context, Dense, FloatFormat, Op, Result, Type, bail, ensure, error, limits};

use super::Writer;
use super::attributes::Attributes;
use super::text::quoted;
use super::types::struct_brackets;

/// A few bytes of MLIR can describe an array of any length, but LLVM's text lists each element.
const MOST_PARTS: i64 = 1 << 24;

#[derive(Clone)]
pub enum Constant {
    /// Its text.
    Whole(String),
    /// `undef`, `poison` or `zeroinitializer`, which also stands for each part of an aggregate.
    Uniform(&'static str),
    /// The parts of a struct, array or vector.
    Parts(Vec<Constant>),
}

const ZERO: Constant = Constant::Uniform("zeroinitializer");

/// How many parts a struct, array or vector has.
pub fn part_count(cx: &Context, ty: Type) -> Result<usize> {
    let count = match (llvm::ArrayType::cast(cx, ty), llvm::StructType::cast(cx, ty), ty.shape(cx)) {
        (Some(array), ..) => array.count(cx),
        (_, Some(parts), _) => parts.fields(cx).map_or(0, |fields| fields.len() as i64),
        (.., Some(&[count])) => count,
        _ => bail!("{} has no parts", ty.brief(cx)),
    };
    ensure!(count <= MOST_PARTS, "a constant of {} has more than the limit of {MOST_PARTS} parts", ty.brief(cx));
    Ok(count as usize)
}

pub fn part_type(cx: &Context, ty: Type, index: usize) -> Type {
    llvm::part_type(cx, ty, index as i64).unwrap_or_else(|| ty.element(cx))
}

fn mismatch(cx: &Context, value: Attr, ty: Type) -> smalti_ir::Error {
    error!("{} cannot be written as LLVM IR for the type {}", value.brief(cx), ty.brief(cx))
}

/// LLVM writes a `float` as the `double` of the same value.
fn widened(bits: u128) -> u128 {
    const FRACTION: u128 = 0x7F_FFFF;
    const INFINITY: u128 = 0x7F80_0000;
    if bits & INFINITY != INFINITY {
        return FloatFormat::F32.convert(bits, FloatFormat::F64);
    }
    // A conversion would turn a signalling NaN into a quiet one.
    (bits >> 31) << 63 | 0x7FF << 52 | (bits & FRACTION) << 29
}

fn number_text(cx: &Context, number: Attr, ty: Type) -> Result<String> {
    let text = match number.kind(cx) {
        AttrKind::Float { ty: own, bits } if own == ty => match ty.as_float(cx) {
            Some(FloatFormat::F16) => Some(format!("0xH{bits:04X}")),
            Some(FloatFormat::BF16) => Some(format!("0xR{bits:04X}")),
            Some(FloatFormat::F32) => Some(format!("0x{:016X}", widened(bits))),
            Some(FloatFormat::F64) => Some(format!("0x{bits:016X}")),
            Some(FloatFormat::F80) => Some(format!("0xK{bits:020X}")),
            // The low half comes first.
            Some(FloatFormat::F128) => Some(format!("0xL{:032X}", bits.rotate_left(64))),
            _ => None,
        },
        // An integer stands in for a float that LLVM lacks.
        AttrKind::Float { ty: own, bits } => {
            let holds_bits = ty.as_integer(cx).is_some() && ty.bit_width(cx) == own.bit_width(cx);
            holds_bits.then(|| bits.to_string())
        }
        AttrKind::Integer { ty: Type::I1, value } if ty == Type::I1 => Some((value != 0).to_string()),
        AttrKind::Integer { ty: own, value } if own == ty => Some(value.to_string()),
        _ => number.as_big_int(cx).filter(|value| cx.int(ty, value.clone()).is_ok()).map(|value| value.to_string()),
    };
    text.ok_or_else(|| mismatch(cx, number, ty))
}

impl Writer<'_> {
    /// What stands for the result of `op` wherever it is used, if the op is a constant.
    pub fn constant_op(&mut self, op: Op) -> Result<Option<Constant>> {
        let ir = self.ir;
        let constant = match OpKind::of(ir, op) {
            Some(OpKind::MlirPoison) => Attributes::of_op(ir, op, |_| Ok(Constant::Uniform("poison"))),
            Some(OpKind::MlirUndef) => Attributes::of_op(ir, op, |_| Ok(Constant::Uniform("undef"))),
            Some(OpKind::MlirZero) => Attributes::of_op(ir, op, |_| Ok(ZERO)),
            Some(OpKind::MlirNone) => Attributes::of_op(ir, op, |_| Ok(Constant::Whole("none".to_owned()))),
            Some(OpKind::MlirAddressof | OpKind::MlirConstant) => Attributes::of_op(ir, op, |attributes| {
                let value = attributes.take("value").or_else(|| attributes.take("global_name"));
                self.constant(value.unwrap_or(Attr::UNIT), op.results(ir)[0].ty(ir))
            }),
            _ => return Ok(None),
        };
        constant.map(Some)
    }

    /// The constant of the type `ty` that `value` describes.
    pub fn constant(&mut self, value: Attr, ty: Type) -> Result<Constant> {
        let ir = self.ir;
        if let Some(dense) = value.as_dense(ir) {
            return self.elements(value, dense, ty);
        }
        Ok(match value.kind(ir) {
            AttrKind::Integer { .. } | AttrKind::WideInteger { .. } | AttrKind::Float { .. } => {
                Constant::Whole(number_text(ir, value, ty)?)
            }
            AttrKind::String(bytes) => Constant::Whole(format!("c{}", quoted(bytes))),
            AttrKind::Symbol { root, nested: [] } => Constant::Whole(format!("@{}", quoted(root.bytes(ir)))),
            AttrKind::Array(items) if items.len() == part_count(ir, ty)? => {
                let part = |(index, &item)| limits::with_stack(|| self.constant(item, part_type(ir, ty, index)));
                Constant::Parts(items.iter().enumerate().map(part).collect::<Result<_>>()?)
            }
            _ if llvm::ZeroAttr::cast(ir, value).is_some() => ZERO,
            _ if llvm::UndefAttr::cast(ir, value).is_some() => Constant::Uniform("undef"),
            _ if llvm::PoisonAttr::cast(ir, value).is_some() => Constant::Uniform("poison"),
            _ => return Err(mismatch(ir, value, ty)),
        })
    }

    /// Dense numbers fill nested arrays and vectors in order, whatever their own shape.
    fn elements(&mut self, value: Attr, dense: Dense<'_>, ty: Type) -> Result<Constant> {
        let ir = self.ir;
        let mut innermost = ty;
        let mut count = Some(1i64);
        while let Some(array) = llvm::ArrayType::cast(ir, innermost) {
            count = count.and_then(|count| count.checked_mul(array.count(ir)));
            innermost = array.element(ir);
        }
        let count = count.and_then(|count| count.checked_mul(innermost.element_count(ir).unwrap_or(1)));
        let element = innermost.element(ir);
        if element == ty || dense.is_complex() || count != Some(dense.len() as i64) {
            return Err(mismatch(ir, value, ty));
        }
        if let Some(only) = dense.splat_value(ir) {
            let number = number_text(ir, only, element)?;
            if ty.is_shaped(ir) {
                return Ok(Constant::Whole(format!("splat ({} {number})", self.type_text(element)?)));
            }
            if dense.bytes().iter().all(|&byte| byte == 0) {
                return Ok(ZERO);
            }
        }
        ensure!(dense.len() <= MOST_PARTS as u64, "a constant has more than the limit of {MOST_PARTS} parts");
        if dense.is_empty() {
            return Ok(ZERO);
        }
        fill(ir, ty, element, &mut (0..).map_while(|index| dense.get(ir, index)))
    }

    /// The text of `constant`, without its type.
    pub fn constant_text(&mut self, constant: Constant, ty: Type) -> Result<String> {
        let ir = self.ir;
        let parts = match constant {
            Constant::Whole(text) => return Ok(text),
            Constant::Uniform(keyword) => return Ok(keyword.to_owned()),
            Constant::Parts(parts) => parts,
        };
        let [open, close] = match llvm::StructType::cast(ir, ty) {
            Some(fields) => struct_brackets(ir, fields),
            None if ty.is_shaped(ir) => ["<", ">"],
            None => ["[", "]"],
        };
        let typed = |(index, part)| limits::with_stack(|| self.typed_constant(part, part_type(ir, ty, index)));
        let texts = parts.into_iter().enumerate().map(typed).collect::<Result<Vec<_>>>()?;
        Ok(format!("{open}{}{close}", texts.join(", ")))
    }

    pub fn typed_constant(&mut self, constant: Constant, ty: Type) -> Result<String> {
        Ok(format!("{} {}", self.type_text(ty)?, self.constant_text(constant, ty)?))
    }
}

/// The constant of the type `ty` that holds the next of `numbers`, each as an `element`.
fn fill(cx: &Context, ty: Type, element: Type, numbers: &mut dyn Iterator<Item = Attr>) -> Result<Constant> {
    if ty == element {
        return number_text(cx, numbers.next().unwrap_or(Attr::UNIT), element).map(Constant::Whole);
    }
    let part = |index| limits::with_stack(|| fill(cx, part_type(cx, ty, index), element, numbers));
    (0..part_count(cx, ty)?).map(part).collect::<Result<_>>().map(Constant::Parts)
}
