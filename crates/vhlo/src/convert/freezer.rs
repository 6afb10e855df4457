//! Types and attributes, from StableHLO to VHLO.

use hashbrown::HashMap;
use smalti_bytecode::Params;
use smalti_ir::def::{Form, ParamDef};
use smalti_ir::{Attr, AttrKind, Context, Error, Result, Type, TypeKind, bail, error, limits};
use smalti_stablehlo::{quant, stablehlo};

use super::map_types;
use crate::{Version, vhlo};

/// Converts each distinct type and attribute once, and refuses those that the target lacks.
pub(crate) struct Freezer<'c> {
    cx: &'c Context,
    pub target: Version,
    types: HashMap<Type, Type>,
    attrs: HashMap<Attr, Attr>,
}

impl<'c> Freezer<'c> {
    pub fn new(cx: &'c Context, target: Version) -> Self {
        Self { cx, target, types: HashMap::new(), attrs: HashMap::new() }
    }

    /// A type of another dialect stays as it is.
    pub fn ty(&mut self, ty: Type) -> Result<Type> {
        if let Some(&frozen) = self.types.get(&ty) {
            return Ok(frozen);
        }
        let frozen = limits::with_stack(|| self.new_type(ty))?;
        if let TypeKind::Dialect { def, .. } = frozen.kind(self.cx) {
            self.check_version(def, || format!("the type {}", ty.brief(self.cx)))?;
        }
        self.types.insert(ty, frozen);
        Ok(frozen)
    }

    fn check_version(&self, def: &ParamDef, feature: impl FnOnce() -> String) -> Result<()> {
        let since = Version::since(def.note("since").filter(|_| def.dialect == &vhlo::DIALECT));
        if since <= self.target { Ok(()) } else { self.target.require(since, feature()) }
    }

    fn new_type(&mut self, ty: Type) -> Result<Type> {
        let cx = self.cx;
        Ok(match ty.kind(cx) {
            TypeKind::Tensor { shape, element, encoding } => {
                let encoding = encoding.map(|encoding| self.encoding(encoding)).transpose()?;
                let shape = cx.int_array(Type::I64, shape);
                let element = cx.type_attr(self.part(element)?);
                vhlo::TensorType::def().make_type(cx, &mut [encoding, Some(shape), Some(element)])?
            }
            TypeKind::UnrankedTensor { element } => vhlo::UnrankedTensorType::new(cx, self.part(element)?)?.into(),
            TypeKind::MemRef { shape, element, .. } => vhlo::BufferType::new(cx, shape, self.part(element)?)?.into(),
            TypeKind::Complex(part) => vhlo::ComplexType::new(cx, self.part(part)?)?.into(),
            TypeKind::Tuple(types) => vhlo::TupleType::new(cx, &map_types(types, |ty| self.ty(ty))?)?.into(),
            TypeKind::Function { inputs, results } => {
                let inputs = map_types(inputs, |ty| self.ty(ty))?;
                let results = map_types(results, |ty| self.ty(ty))?;
                vhlo::FunctionType::new(cx, &inputs, &results)?.into()
            }
            _ => self.scalar_or_dialect_type(ty)?,
        })
    }

    fn scalar_or_dialect_type(&mut self, ty: Type) -> Result<Type> {
        let cx = self.cx;
        if let Some(future) = stablehlo::FutureType::cast(cx, ty) {
            let types: Vec<_> = future.types(cx).iter().collect();
            return vhlo::FutureType::new(cx, &map_types(&types, |ty| self.ty(ty))?).map(Type::from);
        }
        if let Some(uniform) = quant::UniformType::cast(cx, ty) {
            return self.quantized(uniform);
        }
        let text = ty.display(cx).to_string();
        match vhlo::DIALECT.types.iter().find(|def| def.note("plain") == Some(&text)) {
            Some(def) => def.make_type(cx, &mut []),
            None if matches!(ty.kind(cx), TypeKind::Dialect { .. }) => Ok(ty),
            None => Err(self.has_no_form(ty.brief(cx))),
        }
    }

    /// The element of a container, which must be of this dialect.
    fn part(&mut self, ty: Type) -> Result<Type> {
        let frozen = self.ty(ty)?;
        let is_vhlo = matches!(frozen.kind(self.cx), TypeKind::Dialect { def, .. } if def.dialect == &vhlo::DIALECT);
        if is_vhlo { Ok(frozen) } else { Err(self.has_no_form(ty.brief(self.cx))) }
    }

    fn has_no_form(&self, what: String) -> Error {
        error!("{what} has no portable form, in StableHLO {} or any other version", self.target)
    }

    fn encoding(&self, encoding: Attr) -> Result<Attr> {
        let bounds = stablehlo::TypeExtensionsAttr::cast(self.cx, encoding);
        let bounds = bounds.ok_or_else(|| self.has_no_form(format!("the encoding {}", encoding.brief(self.cx))))?;
        vhlo::BoundsAttr::new(self.cx, bounds.bounds(self.cx)).map(Attr::from)
    }

    fn quantized(&mut self, ty: quant::UniformType) -> Result<Type> {
        let cx = self.cx;
        let flags = ty.signed(cx).into();
        let storage = self.part(ty.storage(cx))?;
        let expressed = self.part(ty.expressed(cx))?;
        let min = ty.storage_min(cx);
        let max = ty.storage_max(cx);
        let zero_points = ty.zero_points(cx);
        let scales: Vec<f64> = ty.scales(cx).iter().collect();
        Ok(match (ty.axis(cx), &scales[..], zero_points) {
            (Some(axis), ..) => {
                vhlo::QuantPerAxisType::new(cx, flags, storage, expressed, axis as i64, min, max, &scales, zero_points)?
                    .into()
            }
            (None, &[scale], &[zero_point]) if ty.is_per_tensor(cx) => {
                vhlo::QuantType::new(cx, flags, storage, expressed, scale, zero_point, min, max)?.into()
            }
            _ => return Err(self.has_no_form("quantization by blocks".to_owned())),
        })
    }

    /// An attribute of another dialect, or a builtin one that VHLO lacks, stays as it is.
    pub fn attr(&mut self, attr: Attr) -> Result<Attr> {
        if let Some(&frozen) = self.attrs.get(&attr) {
            return Ok(frozen);
        }
        let frozen = limits::with_stack(|| self.new_attr(attr))?;
        self.attrs.insert(attr, frozen);
        Ok(frozen)
    }

    fn new_attr(&mut self, attr: Attr) -> Result<Attr> {
        let cx = self.cx;
        let (def, param) = match attr.kind(cx) {
            AttrKind::Integer { ty: Type::I1, .. } => (vhlo::BoolAttr::def(), attr),
            AttrKind::Integer { ty, .. } | AttrKind::WideInteger { ty, .. } => {
                self.ty(ty).map(|_| (vhlo::IntegerAttr::def(), attr))?
            }
            AttrKind::Float { ty, .. } => self.ty(ty).map(|_| (vhlo::FloatAttr::def(), attr))?,
            AttrKind::Dense { ty, .. } => self.ty(ty).map(|_| (vhlo::TensorAttr::def(), attr))?,
            AttrKind::DenseArray { element: element @ (Type::I64 | Type::I1), values } => {
                return self.attr(cx.dense_ints(cx.tensor(&[values.len() as i64], element), values)?);
            }
            AttrKind::String(_) => (vhlo::StringAttr::def(), attr),
            AttrKind::Symbol { root, nested: [] } => (vhlo::StringAttr::def(), root.into()),
            AttrKind::TypedString { .. } => return Err(self.has_no_form(attr.brief(cx))),
            AttrKind::Type(ty) => (vhlo::TypeAttr::def(), cx.type_attr(self.ty(ty)?)),
            AttrKind::Array(items) => (vhlo::ArrayAttr::def(), self.array(items.iter().copied())?),
            AttrKind::Dict(entries) => {
                (vhlo::DictAttr::def(), self.array(entries.iter().flat_map(|entry| [entry.name.into(), entry.value]))?)
            }
            AttrKind::Dialect { def, params } if def.dialect == &stablehlo::DIALECT => return self.twin(def, params),
            _ => return Ok(attr),
        };
        def.make_attr(cx, &mut [Some(param)])
    }

    fn array(&mut self, items: impl Iterator<Item = Attr>) -> Result<Attr> {
        Ok(self.cx.array(&items.map(|item| self.attr(item)).collect::<Result<Vec<_>>>()?))
    }

    /// The attribute of VHLO that has the same name and parameters.
    fn twin(&mut self, def: &ParamDef, params: &[Option<Attr>]) -> Result<Attr> {
        let Some(twin) = vhlo::DIALECT.attr(&format!("{}_v1", def.mnemonic)) else {
            bail!(
                "{def} is portable only where its op defines it, in StableHLO {} as in any other version",
                self.target
            );
        };
        self.check_version(twin, || format!("the attribute {def}"))?;
        let frozen = twin.params.iter().zip(params).map(|(slot, &param)| match slot.rule.form {
            Form::Any => param.map(|param| self.attr(param)).transpose(),
            _ => Ok(param),
        });
        let mut frozen = frozen.collect::<Result<Params>>()?;
        twin.make_attr(self.cx, &mut frozen)
    }
}
