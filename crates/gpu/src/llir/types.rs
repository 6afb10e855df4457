//! The text of types.

use crate::llvm;
use hashbrown::HashMap;
use smalti_ir::{Context, FloatFormat, Name, Result, Signedness, Type, TypeKind, bail, ensure, limits};

use super::text::quoted;

/// The types of one module.
#[derive(Default)]
pub struct Types {
    texts: HashMap<Type, String>,
    /// The body of each struct that has a name.
    bodies: HashMap<Name, String>,
    /// A line for each such struct.
    pub definitions: String,
}

impl Types {
    pub fn text(&mut self, cx: &Context, ty: Type) -> Result<&str> {
        if !self.texts.contains_key(&ty) {
            let text = limits::with_stack(|| self.translate(cx, ty))?;
            self.texts.insert(ty, text);
        }
        Ok(&self.texts[&ty])
    }

    /// `a, b`
    fn list(&mut self, cx: &Context, types: impl Iterator<Item = Type>) -> Result<String> {
        let texts = types.map(|ty| self.text(cx, ty).map(str::to_owned));
        Ok(texts.collect::<Result<Vec<_>>>()?.join(", "))
    }

    fn translate(&mut self, cx: &Context, ty: Type) -> Result<String> {
        Ok(match ty.kind(cx) {
            TypeKind::Integer { width: width @ 1.., signedness: Signedness::Signless } => format!("i{width}"),
            TypeKind::Float(FloatFormat::F16) => "half".to_owned(),
            TypeKind::Float(FloatFormat::BF16) => "bfloat".to_owned(),
            TypeKind::Float(FloatFormat::F32) => "float".to_owned(),
            TypeKind::Float(FloatFormat::F64) => "double".to_owned(),
            TypeKind::Float(FloatFormat::F80) => "x86_fp80".to_owned(),
            TypeKind::Float(FloatFormat::F128) => "fp128".to_owned(),
            TypeKind::Token => "token".to_owned(),
            TypeKind::Vector { shape: &[count], scalable, element } => {
                let scale = if scalable.contains(&true) { "vscale x " } else { "" };
                format!("<{scale}{count} x {}>", self.text(cx, element)?)
            }
            _ => self.dialect_type(cx, ty)?,
        })
    }

    fn dialect_type(&mut self, cx: &Context, ty: Type) -> Result<String> {
        if let Some(pointer) = llvm::PointerType::cast(cx, ty) {
            Ok(format!("ptr addrspace({})", pointer.address_space(cx)))
        } else if let Some(array) = llvm::ArrayType::cast(cx, ty) {
            Ok(format!("[{} x {}]", array.count(cx), self.text(cx, array.element(cx))?))
        } else if let Some(parts) = llvm::StructType::cast(cx, ty) {
            self.structure(cx, parts)
        } else if let Some(function) = llvm::FunctionType::cast(cx, ty) {
            let inputs = with_ellipsis(self.list(cx, function.inputs(cx).iter())?, function.is_variadic(cx));
            Ok(format!("{} ({inputs})", self.text(cx, function.result(cx))?))
        } else if llvm::VoidType::cast(cx, ty).is_some() {
            Ok("void".to_owned())
        } else {
            bail!("the type {} cannot be written as LLVM IR", ty.brief(cx))
        }
    }

    fn structure(&mut self, cx: &Context, ty: llvm::StructType) -> Result<String> {
        let body = match ty.fields(cx) {
            Some(fields) => {
                let [open, close] = struct_brackets(cx, ty);
                format!("{open}{}{close}", self.list(cx, fields.iter())?)
            }
            None if ty.opaque(cx) => "opaque".to_owned(),
            None => bail!("the struct {} holds itself", Type::from(ty).brief(cx)),
        };
        let Some(name) = ty.name(cx) else { return Ok(body) };
        let reference = format!("%{}", quoted(name.bytes(cx)));
        match self.bodies.get(&name) {
            Some(known) => ensure!(*known == body, "two different structs have the name {reference}"),
            None => {
                self.definitions += &format!("{reference} = type {body}\n");
                self.bodies.insert(name, body);
            }
        }
        Ok(reference)
    }
}

/// What stands around the fields of a struct, and around their values.
pub fn struct_brackets(cx: &Context, ty: llvm::StructType) -> [&'static str; 2] {
    if ty.packed(cx) { ["<{", "}>"] } else { ["{", "}"] }
}

/// A list of parameters, with `...` after those of a variadic function.
pub fn with_ellipsis(parameters: String, is_variadic: bool) -> String {
    match (is_variadic, parameters.is_empty()) {
        (false, _) => parameters,
        (true, true) => "...".to_owned(),
        (true, false) => parameters + ", ...",
    }
}
