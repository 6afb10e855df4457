//! Types: the root class, and those that are neither numbers nor shaped.

mod scalars;
mod shaped;

use pyo3::prelude::*;
use smalti::ir::{self, TypeKind};

use self::scalars::{ComplexType, IndexType, IntegerType, NoneType};
use self::shaped::{MemRefType, RankedTensorType, UnrankedMemRefType, UnrankedTensorType, VectorType};
use crate::arguments::Items;
use crate::classes::{Class, ClassProperty, Id, Interned, TypeID, ids_within, root_class, subclasses};
use crate::context::Context;
use crate::errors::{mlir_error, position};
use crate::scope::{MaybeContext, context_or_current};
use crate::{Object, Objects, casters};

/// A type. Calling a subclass on a type casts it, as in `RankedTensorType(value.type)`.
#[pyclass(module = "smalti.ir", frozen, subclass)]
pub struct Type(pub Interned<ir::Type>);

root_class!(Type(ir::Type));

subclasses! {
    Type, add_own_classes:
    /// `tuple<i32, f32>`
    TupleType(Type) = |cx, ty| ty.as_tuple(cx).is_some();
    /// `(i32) -> f32`
    FunctionType(Type) = |cx, ty| ty.as_function(cx).is_some();
    /// A type of an unregistered dialect, kept as text.
    OpaqueType(Type) = |cx, ty| matches!(ty.kind(cx), TypeKind::Opaque { .. });
}

pub fn add_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Type>()?;
    add_own_classes(module)?;
    scalars::add_classes(module)?;
    scalars::add_float_classes(module)?;
    shaped::add_classes(module)
}

fn exact<'py>(context: &Bound<'py, Context>, ty: ir::Type) -> Object<'py> {
    match ty.kind(context.get()) {
        TypeKind::Tensor { .. } => RankedTensorType::make(context, ty),
        TypeKind::Integer { .. } => IntegerType::make(context, ty),
        TypeKind::Float(format) => scalars::make_float(context, ty, format),
        TypeKind::Index => IndexType::make(context, ty),
        TypeKind::None => NoneType::make(context, ty),
        TypeKind::Complex(_) => ComplexType::make(context, ty),
        TypeKind::Tuple(_) => TupleType::make(context, ty),
        TypeKind::Function { .. } => FunctionType::make(context, ty),
        TypeKind::UnrankedTensor { .. } => UnrankedTensorType::make(context, ty),
        TypeKind::Vector { .. } => VectorType::make(context, ty),
        TypeKind::MemRef { .. } => MemRefType::make(context, ty),
        TypeKind::UnrankedMemRef { .. } => UnrankedMemRefType::make(context, ty),
        TypeKind::Opaque { .. } => OpaqueType::make(context, ty),
        TypeKind::Dialect { def, .. } => casters::as_parameterized(Type::make(context, ty)?, def),
        _ => Type::make(context, ty),
    }
}

impl Id for ir::Type {
    const NOUN: &'static str = "type";

    fn describe(&self, cx: &ir::Context) -> String {
        self.brief(cx)
    }

    fn wrap<'py>(self, context: &Bound<'py, Context>) -> Object<'py> {
        casters::cast(exact(context, self)?)
    }
}

/// An object of the class `C` for the type of this kind, if there can be one.
fn checked<'py, C: Class<Id = ir::Type>>(context: &Bound<'py, Context>, kind: TypeKind<'_>) -> Object<'py> {
    let made = context.get().checked_type(kind);
    C::make(context, made.map_err(|error| mlir_error(context, "Invalid type", &error))?)
}

fn kind<'a, C: Class<Id = ir::Type>>(object: &'a Bound<'_, C>) -> (&'a Interned<ir::Type>, TypeKind<'a>) {
    let own = C::interned(object);
    (own, own.id.kind(own.cx()))
}

#[pymethods]
impl Type {
    /// Reads a type from its text.
    #[staticmethod]
    #[pyo3(signature = (asm, context=None))]
    fn parse<'py>(py: Python<'py>, asm: &str, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        let parsed = context.get().parse_type(asm);
        parsed.map_err(|error| mlir_error(&context, "Unable to parse type", &error))?.wrap(&context)
    }

    #[classattr]
    fn static_typeid() -> ClassProperty {
        TypeID::of_class()
    }

    /// The id of its kind.
    #[getter]
    fn typeid(&self, py: Python<'_>) -> PyResult<TypeID> {
        Ok(TypeID::of(&exact(self.0.context.bind(py), self.0.id)?))
    }

    fn __str__(&self) -> String {
        self.0.id.display(self.0.cx()).to_string()
    }
}

#[pymethods]
impl TupleType {
    /// The tuple of these types.
    #[staticmethod]
    #[pyo3(signature = (elements, context=None))]
    fn get_tuple<'py>(py: Python<'py>, elements: Items<Bound<'py, Type>>, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        Self::make(&context, context.get().tuple(&ids_within(context.get(), &elements)?))
    }

    /// The type at `pos`.
    fn get_type<'py>(slf: &Bound<'py, Self>, pos: isize) -> Object<'py> {
        let own = Self::interned(slf);
        let types = own.id.as_tuple(own.cx()).unwrap_or_default();
        own.wrap(slf.py(), types[position(pos, types.len())?])
    }

    /// The number of its types.
    #[getter]
    fn num_types(slf: &Bound<'_, Self>) -> usize {
        let own = Self::interned(slf);
        own.id.as_tuple(own.cx()).unwrap_or_default().len()
    }
}

#[pymethods]
impl FunctionType {
    /// `(inputs) -> results`
    #[staticmethod]
    #[pyo3(signature = (inputs, results, context=None))]
    fn get<'py>(
        py: Python<'py>,
        inputs: Items<Bound<'py, Type>>,
        results: Items<Bound<'py, Type>>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        let context = context_or_current(py, context)?;
        let cx = context.get();
        Self::make(&context, cx.function_type(&ids_within(cx, &inputs)?, &ids_within(cx, &results)?))
    }

    /// The types of the arguments.
    #[getter]
    fn inputs<'py>(slf: &Bound<'py, Self>) -> Objects<'py> {
        let own = Self::interned(slf);
        own.wrap_all(slf.py(), own.id.as_function(own.cx()).unwrap_or_default().0)
    }

    /// The types of the results.
    #[getter]
    fn results<'py>(slf: &Bound<'py, Self>) -> Objects<'py> {
        let own = Self::interned(slf);
        own.wrap_all(slf.py(), own.id.as_function(own.cx()).unwrap_or_default().1)
    }
}

#[pymethods]
impl OpaqueType {
    /// `!dialect_namespace<buffer>`
    #[staticmethod]
    #[pyo3(signature = (dialect_namespace, buffer, context=None))]
    fn get<'py>(py: Python<'py>, dialect_namespace: &str, buffer: &str, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        let cx = context.get();
        checked::<Self>(&context, TypeKind::Opaque { dialect: cx.intern(dialect_namespace), text: cx.intern(buffer) })
    }

    /// The name of its dialect.
    #[getter]
    fn dialect_namespace(slf: &Bound<'_, Self>) -> String {
        let (own, TypeKind::Opaque { dialect, .. }) = kind(slf) else { unreachable!("the class was checked") };
        dialect.as_str(own.cx()).to_owned()
    }

    /// Its text.
    #[getter]
    fn data(slf: &Bound<'_, Self>) -> String {
        let (own, TypeKind::Opaque { text, .. }) = kind(slf) else { unreachable!("the class was checked") };
        text.as_str(own.cx()).to_owned()
    }
}
