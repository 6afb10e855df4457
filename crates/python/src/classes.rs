//! What the classes of types, attributes, locations and affine expressions share.

use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;
use pyo3::{PyClass, PyClassInitializer};
use smalti::ir;

use crate::context::Context;
use crate::errors::{foreign, value_error};

/// Something that has a meaning in one context, and lives as long as that.
pub trait Id: Clone + PartialEq {
    /// What a message calls it.
    const NOUN: &'static str;

    /// Its text, short enough for a message.
    fn describe(&self, cx: &ir::Context) -> String;

    /// It, as an object of the most exact class.
    fn wrap<'py>(self, context: &Bound<'py, Context>) -> PyResult<Bound<'py, PyAny>>;
}

pub struct Interned<T> {
    pub context: Py<Context>,
    pub id: T,
}

impl<T: Id> Interned<T> {
    #[inline]
    pub fn new(context: &Bound<'_, Context>, id: T) -> Self {
        Self { context: context.clone().unbind(), id }
    }

    #[inline]
    pub fn cx(&self) -> &ir::Context {
        self.context.get()
    }

    /// The id, if it is one of `context`.
    #[inline]
    pub fn within(&self, context: &Context) -> PyResult<T> {
        if std::ptr::eq(self.context.get(), context) { Ok(self.id.clone()) } else { Err(foreign(T::NOUN)) }
    }

    /// Something else of the same context, as an object of the most exact class.
    pub fn wrap<'py>(&self, py: Python<'py>, id: impl Id) -> PyResult<Bound<'py, PyAny>> {
        id.wrap(self.context.bind(py))
    }

    pub fn wrap_all<'py>(&self, py: Python<'py>, ids: &[impl Id]) -> PyResult<Vec<Bound<'py, PyAny>>> {
        ids.iter().map(|id| self.wrap(py, id.clone())).collect()
    }

    pub fn wrap_optional<'py>(&self, py: Python<'py>, id: Option<impl Id>) -> PyResult<Option<Bound<'py, PyAny>>> {
        id.map(|id| self.wrap(py, id)).transpose()
    }
}

impl<T: PartialEq> PartialEq for Interned<T> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && self.context.is(&other.context)
    }
}

/// A class whose objects are an [`Interned`] id, which only the root of its family stores.
pub trait Class: PyClass<Frozen = True> + Sync {
    type Id: Id;

    fn interned<'a>(object: &'a Bound<'_, Self>) -> &'a Interned<Self::Id>;

    fn initializer(interned: Interned<Self::Id>) -> PyClassInitializer<Self>;

    fn accepts(cx: &ir::Context, id: &Self::Id) -> bool;

    /// An object of this class for `id`, which the class accepts.
    #[inline]
    fn make<'py>(context: &Bound<'py, Context>, id: Self::Id) -> PyResult<Bound<'py, PyAny>> {
        Ok(Bound::new(context.py(), Self::initializer(Interned::new(context, id)))?.into_any())
    }

    /// The constructor: `source` as an object of this class, if it is one.
    fn cast(py: Python<'_>, source: &Interned<Self::Id>) -> PyResult<PyClassInitializer<Self>> {
        if !Self::accepts(source.cx(), &source.id) {
            let noun = Self::Id::NOUN;
            let text = source.id.describe(source.cx());
            return Err(value_error(format_args!("Cannot cast {noun} to {} (from {text})", <Self as PyClass>::NAME)));
        }
        Ok(Self::initializer(Interned::new(source.context.bind(py), source.id.clone())))
    }
}

/// The ids of `objects`, which must all be of `context`.
pub fn ids_within<C: Class>(context: &Context, objects: &[Bound<'_, C>]) -> PyResult<smallvec::SmallVec<[C::Id; 4]>> {
    objects.iter().map(|object| C::interned(object).within(context)).collect()
}

/// The id of `object`, if there is one, which must be of `context`.
pub fn optional_id<C: Class>(context: &Context, object: Option<&Bound<'_, C>>) -> PyResult<Option<C::Id>> {
    object.map(|object| C::interned(object).within(context)).transpose()
}

/// Gives the root class of a family, a tuple struct of one [`Interned`], what every root has.
macro_rules! root_class {
    ($name:ident($id:ty)) => {
        impl $crate::classes::Class for $name {
            type Id = $id;

            #[inline]
            fn interned<'a>(object: &'a Bound<'_, Self>) -> &'a $crate::classes::Interned<$id> {
                &object.get().0
            }

            #[inline]
            fn initializer(interned: $crate::classes::Interned<$id>) -> pyo3::PyClassInitializer<Self> {
                Self(interned).into()
            }

            fn accepts(_: &smalti::Context, _: &$id) -> bool {
                true
            }
        }

        #[pymethods]
        impl $name {
            #[new]
            #[pyo3(signature = (source, /))]
            fn from_source(py: Python<'_>, source: &Self) -> PyResult<pyo3::PyClassInitializer<Self>> {
                $crate::classes::Class::cast(py, &source.0)
            }

            /// The context that owns it.
            #[getter]
            fn context(&self, py: Python<'_>) -> Py<$crate::context::Context> {
                self.0.context.clone_ref(py)
            }

            /// The same, as an object of the most exact class.
            fn maybe_downcast<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
                self.0.wrap(py, self.0.id.to_owned())
            }

            /// Writes its text to standard error.
            fn dump(slf: &Bound<'_, Self>) -> PyResult<()> {
                $crate::arguments::dump(slf)
            }

            fn __eq__(&self, other: &Self) -> bool {
                self.0 == other.0
            }

            fn __hash__(&self) -> u64 {
                $crate::classes::hash(&self.0.id)
            }

            fn __repr__(slf: &Bound<'_, Self>) -> PyResult<String> {
                Ok(format!("{}({})", slf.get_type().name()?, slf.str()?))
            }
        }
    };
}

/// Defines subclasses in the family of `$root`, each with the test of what it stands for, and `add_classes`.
macro_rules! subclasses {
    ($root:ident, $add:ident: $($(#[$doc:meta])* $name:ident($parent:ident) = |$cx:pat_param, $id:pat_param| $test:expr;)*) => {
        $(
            $(#[$doc])*
            #[pyclass(module = "smalti.ir", extends = $parent, frozen, sequence, subclass)]
            pub struct $name;

            impl $crate::classes::Class for $name {
                type Id = <$root as $crate::classes::Class>::Id;

                #[inline]
                fn interned<'a>(object: &'a Bound<'_, Self>) -> &'a $crate::classes::Interned<Self::Id> {
                    <$parent as $crate::classes::Class>::interned(object.as_super())
                }

                #[inline]
                fn initializer(interned: $crate::classes::Interned<Self::Id>) -> pyo3::PyClassInitializer<Self> {
                    <$parent as $crate::classes::Class>::initializer(interned).add_subclass(Self)
                }

                fn accepts($cx: &smalti::Context, $id: &Self::Id) -> bool {
                    $test
                }
            }

            #[pymethods]
            impl $name {
                #[new]
                #[pyo3(signature = (source, /))]
                fn from_source(py: Python<'_>, source: &$root) -> PyResult<pyo3::PyClassInitializer<Self>> {
                    $crate::classes::Class::cast(py, &source.0)
                }
            }
        )*

        pub fn $add(module: &Bound<'_, PyModule>) -> PyResult<()> {
            $(module.add_class::<$name>()?;)*
            Ok(())
        }
    };
}

pub(crate) use {root_class, subclasses};

pub fn hash(id: &impl std::hash::Hash) -> u64 {
    use std::hash::BuildHasher;
    foldhash::fast::FixedState::default().hash_one(id)
}

/// A value that is read from a class, such as `Context.current`.
#[pyclass(module = "smalti.ir", frozen)]
pub struct ClassProperty(pub fn(&Bound<'_, PyAny>) -> PyResult<Py<PyAny>>);

#[pymethods]
impl ClassProperty {
    fn __get__(&self, object: &Bound<'_, PyAny>, class: Option<&Bound<'_, PyAny>>) -> PyResult<Py<PyAny>> {
        self.0(class.unwrap_or(object))
    }
}

/// Stands for one kind of type, attribute or location.
#[pyclass(module = "smalti.ir", frozen)]
pub struct TypeID {
    #[pyo3(get, name = "_class")]
    class: Py<PyType>,
}

impl TypeID {
    /// The id of the most exact class of `id`.
    pub fn of(object: &Bound<'_, PyAny>) -> Self {
        Self { class: object.get_type().unbind() }
    }

    pub fn of_class() -> ClassProperty {
        ClassProperty(|class| {
            Ok(Py::new(class.py(), Self { class: class.cast::<PyType>()?.clone().unbind() })?.into_any())
        })
    }
}

#[pymethods]
impl TypeID {
    fn __eq__(&self, other: &Self) -> bool {
        self.class.is(&other.class)
    }

    fn __hash__(&self) -> u64 {
        hash(&self.class.as_ptr())
    }
}

/// Something that the Python half of the package defines, imported on first use.
pub struct Imported(&'static str, &'static str, PyOnceLock<Py<PyAny>>);

impl Imported {
    pub const fn new(module: &'static str, name: &'static str) -> Self {
        Self(module, name, PyOnceLock::new())
    }

    pub fn get<'py>(&self, py: Python<'py>) -> PyResult<&Bound<'py, PyAny>> {
        self.2.import(py, self.0, self.1)
    }
}
