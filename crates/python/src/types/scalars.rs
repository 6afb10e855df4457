//! The types of numbers.

use pyo3::intern;
use pyo3::prelude::*;
use smalti::ir::{self, FloatFormat, Signedness, TypeKind};

use super::{Type, checked};
use crate::Object;
use crate::classes::{Class, ClassProperty, Imported, subclasses};
use crate::context::Context;
use crate::errors::{position, type_error};
use crate::scope::{MaybeContext, context_or_current};

subclasses! {
    Type, add_classes:
    /// `i32`, `si8`, `ui4`
    IntegerType(Type) = |cx, ty| ty.as_integer(cx).is_some();
    /// `index`
    IndexType(Type) = |_, ty| *ty == ir::Type::INDEX;
    /// `none`
    NoneType(Type) = |_, ty| *ty == ir::Type::NONE;
    /// Any floating-point type.
    FloatType(Type) = |cx, ty| ty.as_float(cx).is_some();
    /// `complex<f32>`
    ComplexType(Type) = |cx, ty| ty.as_complex(cx).is_some();
}

/// Gives `get` to classes that stand for one type each.
macro_rules! singletons {
    ($($name:ident $kind:expr;)*) => {$(
        #[pymethods]
        impl $name {
            /// The only type of this class.
            #[staticmethod]
            #[pyo3(signature = (context=None))]
            fn get<'py>(py: Python<'py>, context: MaybeContext<'py>) -> Object<'py> {
                checked::<Self>(&context_or_current(py, context)?, $kind)
            }
        }
    )*};
}

singletons! {
    IndexType TypeKind::Index;
    NoneType TypeKind::None;
}

macro_rules! floats {
    ($($(#[$doc:meta])* $name:ident $format:ident;)*) => {
        subclasses! {
            Type, add_float_classes:
            $($(#[$doc])* $name(FloatType) = |cx, ty| ty.as_float(cx) == Some(FloatFormat::$format);)*
        }

        singletons! { $($name TypeKind::Float(FloatFormat::$format);)* }

        pub fn make_float<'py>(context: &Bound<'py, Context>, ty: ir::Type, format: FloatFormat) -> Object<'py> {
            match format {
                $(FloatFormat::$format => $name::make(context, ty),)*
                _ => FloatType::make(context, ty),
            }
        }
    };
}

floats! {
    /** `f4E2M1FN` */ Float4E2M1FNType F4E2M1FN;
    /** `f6E2M3FN` */ Float6E2M3FNType F6E2M3FN;
    /** `f6E3M2FN` */ Float6E3M2FNType F6E3M2FN;
    /** `f8E3M4` */ Float8E3M4Type F8E3M4;
    /** `f8E4M3` */ Float8E4M3Type F8E4M3;
    /** `f8E4M3FN` */ Float8E4M3FNType F8E4M3FN;
    /** `f8E4M3FNUZ` */ Float8E4M3FNUZType F8E4M3FNUZ;
    /** `f8E4M3B11FNUZ` */ Float8E4M3B11FNUZType F8E4M3B11FNUZ;
    /** `f8E5M2` */ Float8E5M2Type F8E5M2;
    /** `f8E5M2FNUZ` */ Float8E5M2FNUZType F8E5M2FNUZ;
    /** `f8E5M3FNU` */ Float8E5M3FNUType F8E5M3FNU;
    /** `f8E8M0FNU` */ Float8E8M0FNUType F8E8M0FNU;
    /** `bf16` */ BF16Type BF16;
    /** `f16` */ F16Type F16;
    /** `tf32` */ FloatTF32Type TF32;
    /** `f32` */ F32Type F32;
    /** `f64` */ F64Type F64;
}

static SIGNEDNESS: Imported = Imported::new("smalti._enums", "Signedness");

/// In the order of the values of Python's enum.
const SIGNEDNESSES: [Signedness; 3] = [Signedness::Signless, Signedness::Signed, Signedness::Unsigned];

fn signedness_member(py: Python<'_>, signedness: Signedness) -> PyResult<Py<PyAny>> {
    Ok(SIGNEDNESS.get(py)?.call1((SIGNEDNESSES.iter().position(|&known| known == signedness),))?.unbind())
}

impl IntegerType {
    fn of<'py>(py: Python<'py>, width: u32, signedness: Signedness, context: MaybeContext<'py>) -> Object<'py> {
        checked::<Self>(&context_or_current(py, context)?, TypeKind::Integer { width, signedness })
    }

    fn parts(slf: &Bound<'_, Self>) -> (u32, Signedness) {
        let own = Self::interned(slf);
        own.id.as_integer(own.cx()).expect("the class was checked")
    }
}

#[pymethods]
impl IntegerType {
    #[classattr]
    #[pyo3(name = "Signedness")]
    fn signedness_class() -> ClassProperty {
        ClassProperty(|class| Ok(SIGNEDNESS.get(class.py())?.clone().unbind()))
    }

    #[classattr]
    const SIGNLESS: ClassProperty = ClassProperty(|class| signedness_member(class.py(), Signedness::Signless));
    #[classattr]
    const SIGNED: ClassProperty = ClassProperty(|class| signedness_member(class.py(), Signedness::Signed));
    #[classattr]
    const UNSIGNED: ClassProperty = ClassProperty(|class| signedness_member(class.py(), Signedness::Unsigned));

    /// The integer type of this width, which is signless unless `signedness` says otherwise.
    #[staticmethod]
    #[pyo3(signature = (width, signedness=None, context=None))]
    fn get<'py>(
        py: Python<'py>,
        width: u32,
        signedness: Option<&Bound<'py, PyAny>>,
        context: MaybeContext<'py>,
    ) -> Object<'py> {
        let index = match signedness {
            None => 0,
            Some(given) if given.is_instance(SIGNEDNESS.get(py)?)? => given.getattr(intern!(py, "value"))?.extract()?,
            Some(given) => return Err(type_error("an IntegerType.Signedness", given)),
        };
        Self::of(py, width, SIGNEDNESSES[position(index, SIGNEDNESSES.len())?], context)
    }

    /// `i{width}`
    #[staticmethod]
    #[pyo3(signature = (width, context=None))]
    fn get_signless<'py>(py: Python<'py>, width: u32, context: MaybeContext<'py>) -> Object<'py> {
        Self::of(py, width, Signedness::Signless, context)
    }

    /// `si{width}`
    #[staticmethod]
    #[pyo3(signature = (width, context=None))]
    fn get_signed<'py>(py: Python<'py>, width: u32, context: MaybeContext<'py>) -> Object<'py> {
        Self::of(py, width, Signedness::Signed, context)
    }

    /// `ui{width}`
    #[staticmethod]
    #[pyo3(signature = (width, context=None))]
    fn get_unsigned<'py>(py: Python<'py>, width: u32, context: MaybeContext<'py>) -> Object<'py> {
        Self::of(py, width, Signedness::Unsigned, context)
    }

    /// The number of bits.
    #[getter]
    fn width(slf: &Bound<'_, Self>) -> u32 {
        Self::parts(slf).0
    }

    /// How it reads its top bit.
    #[getter]
    fn signedness(slf: &Bound<'_, Self>) -> PyResult<Py<PyAny>> {
        signedness_member(slf.py(), Self::parts(slf).1)
    }

    /// Whether it is like `i32`.
    #[getter]
    fn is_signless(slf: &Bound<'_, Self>) -> bool {
        Self::parts(slf).1 == Signedness::Signless
    }

    /// Whether it is like `si32`.
    #[getter]
    fn is_signed(slf: &Bound<'_, Self>) -> bool {
        Self::parts(slf).1 == Signedness::Signed
    }

    /// Whether it is like `ui32`.
    #[getter]
    fn is_unsigned(slf: &Bound<'_, Self>) -> bool {
        Self::parts(slf).1 == Signedness::Unsigned
    }
}

#[pymethods]
impl FloatType {
    /// The number of bits.
    #[getter]
    fn width(slf: &Bound<'_, Self>) -> Option<u32> {
        let own = Self::interned(slf);
        own.id.bit_width(own.cx())
    }
}

#[pymethods]
impl ComplexType {
    /// `complex<element_type>`
    #[staticmethod]
    fn get<'py>(py: Python<'py>, element_type: &Type) -> Object<'py> {
        checked::<Self>(element_type.0.context.bind(py), TypeKind::Complex(element_type.0.id))
    }

    /// The type of each part.
    #[getter]
    fn element_type<'py>(slf: &Bound<'py, Self>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let own = Self::interned(slf);
        own.wrap_optional(slf.py(), own.id.as_complex(own.cx()))
    }
}
