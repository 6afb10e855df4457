//! Attributes: the root class, and its subclasses by kind.

mod containers;
mod convert;
mod dense;
mod simple;

pub use containers::{look_up, named_attrs};
pub use convert::{check_kind, from_python, to_python};
use pyo3::prelude::*;
pub use simple::number;
use smalti::Attr;
use smalti::ir::{self, AttrKind};

use self::containers::{ArrayAttr, DictAttr};
use self::dense::DenseResourceElementsAttr;
use self::simple::*;
use crate::classes::{Class, ClassProperty, Id, Interned, TypeID, root_class};
use crate::context::Context;
use crate::errors::mlir_error;
use crate::scope::{MaybeContext, context_or_current};
use crate::{Object, casters};

/// An attribute. Calling a subclass on an attribute casts it, as in `IntegerAttr(op.attributes["axis"])`.
#[pyclass(module = "smalti.ir", frozen, subclass)]
pub struct Attribute(pub Interned<Attr>);

root_class!(Attribute(Attr));

pub fn add_classes(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Attribute>()?;
    module.add_class::<NamedAttribute>()?;
    simple::add_classes(module)?;
    containers::add_classes(module)?;
    containers::add_dense_array_classes(module)?;
    dense::add_classes(module)
}

fn exact<'py>(context: &Bound<'py, Context>, attr: Attr) -> Object<'py> {
    match attr.kind(context.get()) {
        AttrKind::Unit => UnitAttr::make(context, attr),
        AttrKind::Integer { ty: ir::Type::I1, .. } => BoolAttr::make(context, attr),
        AttrKind::Integer { .. } | AttrKind::WideInteger { .. } => IntegerAttr::make(context, attr),
        AttrKind::Float { .. } => FloatAttr::make(context, attr),
        AttrKind::String(_) | AttrKind::TypedString { .. } => StringAttr::make(context, attr),
        AttrKind::Type(_) => TypeAttr::make(context, attr),
        AttrKind::Array(_) => ArrayAttr::make(context, attr),
        AttrKind::Dict(_) => DictAttr::make(context, attr),
        AttrKind::Symbol { nested: [], .. } => FlatSymbolRefAttr::make(context, attr),
        AttrKind::Symbol { .. } => SymbolRefAttr::make(context, attr),
        AttrKind::DenseArray { element, .. } => containers::make_dense_array(context, attr, element),
        AttrKind::Dense { .. } | AttrKind::DenseStrings { .. } => dense::make(context, attr),
        AttrKind::Resource { .. } => DenseResourceElementsAttr::make(context, attr),
        AttrKind::AffineMap(_) => AffineMapAttr::make(context, attr),
        AttrKind::IntegerSet(_) => IntegerSetAttr::make(context, attr),
        AttrKind::Strided { .. } => StridedLayoutAttr::make(context, attr),
        AttrKind::Opaque { .. } => OpaqueAttr::make(context, attr),
        AttrKind::Dialect { def, .. } => casters::as_parameterized(Attribute::make(context, attr)?, def),
        _ => Attribute::make(context, attr),
    }
}

impl Id for Attr {
    const NOUN: &'static str = "attribute";

    fn describe(&self, cx: &ir::Context) -> String {
        self.brief(cx)
    }

    fn wrap<'py>(self, context: &Bound<'py, Context>) -> Object<'py> {
        casters::cast(exact(context, self)?)
    }
}

fn kind<'a, C: Class<Id = Attr>>(object: &'a Bound<'_, C>) -> (&'a Interned<Attr>, AttrKind<'a>) {
    let own = C::interned(object);
    (own, own.id.kind(own.cx()))
}

#[pymethods]
impl Attribute {
    /// Reads an attribute from its text.
    #[staticmethod]
    #[pyo3(signature = (asm, context=None))]
    fn parse<'py>(py: Python<'py>, asm: &str, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        let parsed = context.get().parse_attr(asm);
        parsed.map_err(|error| mlir_error(&context, "Unable to parse attribute", &error))?.wrap(&context)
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

    /// Its type, which is `none` if it has none.
    #[getter]
    fn r#type<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.0.wrap(py, self.0.id.ty(self.0.cx()).unwrap_or(ir::Type::NONE))
    }

    /// This attribute under a name.
    fn get_named(&self, py: Python<'_>, name: String) -> NamedAttribute {
        NamedAttribute::new(self.0.context.bind(py), name, self.0.id)
    }

    fn __str__(&self) -> String {
        self.0.id.display(self.0.cx()).to_string()
    }
}

/// An entry of a dictionary of attributes.
#[pyclass(module = "smalti.ir", frozen)]
pub struct NamedAttribute {
    /// The key.
    #[pyo3(get)]
    name: String,
    value: Interned<Attr>,
}

impl NamedAttribute {
    pub fn new(context: &Bound<'_, Context>, name: String, value: Attr) -> Self {
        Self { name, value: Interned::new(context, value) }
    }
}

#[pymethods]
impl NamedAttribute {
    /// The value.
    #[getter]
    fn attr<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.value.wrap(py, self.value.id)
    }

    fn __repr__(&self) -> String {
        format!("NamedAttribute({}={})", self.name, self.value.id.display(self.value.cx()))
    }
}
