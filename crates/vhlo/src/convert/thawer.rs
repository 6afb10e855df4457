//! Types and attributes, from VHLO to StableHLO.

use hashbrown::HashMap;
use smalti_bytecode::Params;
use smalti_ir::def::{Form, ParamDef};
use smalti_ir::{Attr, AttrKind, Context, NamedAttr, Result, Type, TypeKind, Types, error, limits};
use smalti_stablehlo::quant::{Storage, UniformType};
use smalti_stablehlo::stablehlo;

use crate::vhlo;

/// Converts each distinct type and attribute once. Those of other dialects stay as they are.
pub(crate) struct Thawer<'c> {
    cx: &'c Context,
    types: HashMap<Type, Type>,
    attrs: HashMap<Attr, Attr>,
}

impl<'c> Thawer<'c> {
    pub fn new(cx: &'c Context) -> Self {
        Self { cx, types: HashMap::new(), attrs: HashMap::new() }
    }

    pub fn ty(&mut self, ty: Type) -> Result<Type> {
        if let Some(&thawed) = self.types.get(&ty) {
            return Ok(thawed);
        }
        let thawed = match ty.kind(self.cx) {
            TypeKind::Dialect { def, .. } if def.dialect == &vhlo::DIALECT => {
                limits::with_stack(|| self.new_type(ty, def))?
            }
            _ => ty,
        };
        self.types.insert(ty, thawed);
        Ok(thawed)
    }

    fn types(&mut self, types: impl Iterator<Item = Type>) -> Result<Types> {
        types.map(|ty| self.ty(ty)).collect()
    }

    fn new_type(&mut self, ty: Type, def: &ParamDef) -> Result<Type> {
        let cx = self.cx;
        if let Some(tensor) = vhlo::TensorType::cast(cx, ty) {
            let element = self.ty(tensor.element(cx))?;
            let encoding = tensor.encoding(cx).map(|attr| self.attr(attr)).transpose()?;
            cx.checked_type(TypeKind::Tensor { shape: tensor.shape(cx), element, encoding })
        } else if let Some(tensor) = vhlo::UnrankedTensorType::cast(cx, ty) {
            cx.checked_type(TypeKind::UnrankedTensor { element: self.ty(tensor.element(cx))? })
        } else if let Some(buffer) = vhlo::BufferType::cast(cx, ty) {
            cx.memref(buffer.shape(cx), self.ty(buffer.element(cx))?, None, None)
        } else if let Some(complex) = vhlo::ComplexType::cast(cx, ty) {
            cx.checked_type(TypeKind::Complex(self.ty(complex.element(cx))?))
        } else if let Some(tuple) = vhlo::TupleType::cast(cx, ty) {
            Ok(cx.tuple(&self.types(tuple.types(cx).iter())?))
        } else if let Some(function) = vhlo::FunctionType::cast(cx, ty) {
            Ok(cx.function_type(&self.types(function.inputs(cx).iter())?, &self.types(function.results(cx).iter())?))
        } else if let Some(future) = vhlo::FutureType::cast(cx, ty) {
            stablehlo::FutureType::new(cx, &self.types(future.types(cx).iter())?).map(Type::from)
        } else if let Some(quant) = vhlo::QuantType::cast(cx, ty) {
            let storage = self.storage(quant.storage(cx), [quant.flags(cx), quant.min(cx), quant.max(cx)])?;
            let expressed = self.ty(quant.expressed(cx))?;
            UniformType::per_tensor(cx, storage, expressed, quant.scale(cx), quant.zero_point(cx)).map(Type::from)
        } else if let Some(quant) = vhlo::QuantPerAxisType::cast(cx, ty) {
            let storage = self.storage(quant.storage(cx), [quant.flags(cx), quant.min(cx), quant.max(cx)])?;
            let expressed = self.ty(quant.expressed(cx))?;
            let scales = Vec::from_iter(quant.scales(cx).iter());
            UniformType::per_axis(cx, storage, expressed, quant.axis(cx) as usize, &scales, quant.zero_points(cx))
                .map(Type::from)
        } else if def == vhlo::TokenType::def() {
            stablehlo::TokenType::def().make_type(cx, &mut [])
        } else {
            cx.parse_type(def.note("plain").unwrap_or_default()).map_err(|error| error!("{def}: {}", error.message()))
        }
    }

    fn storage(&mut self, ty: Type, [flags, min, max]: [i64; 3]) -> Result<Storage> {
        Ok(Storage { ty: self.ty(ty)?, signed: flags & 1 == 1, min, max })
    }

    pub fn attr(&mut self, attr: Attr) -> Result<Attr> {
        if let Some(&thawed) = self.attrs.get(&attr) {
            return Ok(thawed);
        }
        let thawed = match attr.kind(self.cx) {
            AttrKind::Dialect { def, params } if def.dialect == &vhlo::DIALECT => {
                limits::with_stack(|| self.new_attr(def, params))?
            }
            _ => attr,
        };
        self.attrs.insert(attr, thawed);
        Ok(thawed)
    }

    fn new_attr(&mut self, def: &ParamDef, params: &[Option<Attr>]) -> Result<Attr> {
        let cx = self.cx;
        let name = def.mnemonic.trim_end_matches("_v1");
        if let Some(twin) = stablehlo::DIALECT.attr(if def == vhlo::BoundsAttr::def() { "bounds" } else { name }) {
            let thawed = twin.params.iter().zip(params).map(|(slot, &param)| {
                let form = if slot.name == "mesh" { Form::FlatSymbol } else { slot.rule.form };
                param.map(|param| self.attr(param).and_then(|param| reshape(cx, param, form))).transpose()
            });
            return twin.make_attr(cx, &mut thawed.collect::<Result<Params>>()?);
        }
        // All that remain wrap one builtin attribute.
        let inner = params[0].ok_or_else(|| error!("{def} lacks its value"))?;
        match inner.kind(cx) {
            AttrKind::Type(ty) => Ok(cx.type_attr(self.ty(ty)?)),
            AttrKind::Array(items) => {
                let items = items.iter().map(|&item| self.attr(item)).collect::<Result<Vec<_>>>()?;
                if def == vhlo::DictAttr::def() { dict(cx, &items) } else { Ok(cx.array(&items)) }
            }
            _ => Ok(inner),
        }
    }
}

fn dict(cx: &Context, keys_and_values: &[Attr]) -> Result<Attr> {
    let entries = keys_and_values.chunks_exact(2).map(|pair| {
        let name =
            pair[0].as_name(cx).ok_or_else(|| error!("{} cannot be a key in a dictionary", pair[0].brief(cx)))?;
        Ok(NamedAttr { name, value: pair[1] })
    });
    Ok(cx.dict(&entries.collect::<Result<Vec<_>>>()?).into())
}

/// A splat that stands for more dimensions than this describes no real tensor.
const LONGEST_SPLAT_LIST: u64 = 1 << 16;

/// VHLO has no symbols, dense arrays or units. This restores them where `form` asks for one.
pub(super) fn reshape(cx: &Context, attr: Attr, form: Form) -> Result<Attr> {
    Ok(match (form, attr.kind(cx)) {
        (Form::FlatSymbol, AttrKind::String(_)) => attr.as_name(cx).map_or(attr, |name| cx.symbol(name)),
        (Form::Array(&Form::FlatSymbol), AttrKind::Array(items)) => {
            cx.array(&items.iter().map(|&item| reshape(cx, item, Form::FlatSymbol)).collect::<Result<Vec<_>>>()?)
        }
        (Form::Unit, _) if attr == Attr::TRUE => Attr::UNIT,
        (Form::DenseArray(element), AttrKind::Dense { .. }) => {
            let dense = attr.as_dense(cx).filter(|dense| !dense.is_splat() || dense.len() <= LONGEST_SPLAT_LIST);
            let ints =
                dense.and_then(|dense| dense.ints()).filter(|_| attr.ty(cx).map(|ty| ty.element(cx)) == Some(element));
            let ints = ints.ok_or_else(|| error!("{} is not a list of {}", attr.brief(cx), element.brief(cx)))?;
            cx.int_array(element, &ints.collect::<smalti_ir::Shape>())
        }
        _ => attr,
    })
}
