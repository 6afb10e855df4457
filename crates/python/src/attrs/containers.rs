//! Arrays and dictionaries.

use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyString};
use smalti::Attr;
use smalti::ir::{self, AttrKind, NamedAttr};

use super::{Attribute, NamedAttribute, kind};
use crate::Object;
use crate::arguments::Items;
use crate::classes::{Class, ids_within, subclasses};
use crate::context::Context;
use crate::errors::{position, type_error};
use crate::scope::{MaybeContext, context_or_current};

subclasses! {
    Attribute, add_classes:
    /// `[a, b]`
    ArrayAttr(Attribute) = |cx, attr| attr.as_array(cx).is_some();
    /// `{name = value}`, sorted by name.
    DictAttr(Attribute) = |cx, attr| attr.as_dict(cx).is_some();
}

impl ArrayAttr {
    fn items<'a>(slf: &'a Bound<'_, Self>) -> &'a [Attr] {
        let own = Self::interned(slf);
        own.id.as_array(own.cx()).unwrap_or_default()
    }
}

#[pymethods]
impl ArrayAttr {
    /// The array of these attributes.
    #[staticmethod]
    #[pyo3(signature = (attributes, context=None))]
    fn get<'py>(py: Python<'py>, attributes: Items<Bound<'py, Attribute>>, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        Self::make(&context, context.get().array(&ids_within(context.get(), &attributes)?))
    }

    fn __len__(slf: &Bound<'_, Self>) -> usize {
        Self::items(slf).len()
    }

    fn __getitem__<'py>(slf: &Bound<'py, Self>, index: isize) -> Object<'py> {
        let items = Self::items(slf);
        Self::interned(slf).wrap(slf.py(), items[position(index, items.len())?])
    }

    fn __iter__<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(slf.py(), Self::interned(slf).wrap_all(slf.py(), Self::items(slf))?)?.try_iter()
    }

    fn __add__<'py>(slf: &Bound<'py, Self>, more: Items<Bound<'py, Attribute>>) -> Object<'py> {
        let context = Self::interned(slf).context.bind(slf.py());
        Self::make(context, context.get().array(&[Self::items(slf), &ids_within(context.get(), &more)?].concat()))
    }
}

/// The entries of a `dict` from names to attributes.
pub fn named_attrs(context: &Context, dict: &Bound<'_, PyDict>) -> PyResult<Vec<NamedAttr>> {
    let entry = |(name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let name = name.cast::<PyString>().map_err(|_| type_error("a str for the name of an attribute", &name))?;
        let wrong = |_| type_error(format_args!("an Attribute for '{name}'"), &value);
        Ok(context.named(name.to_str()?, value.cast::<Attribute>().map_err(wrong)?.get().0.within(context)?))
    };
    dict.iter().map(entry).collect()
}

/// The attribute of a name, or the entry at an index.
pub fn look_up<'py>(context: &Bound<'py, Context>, entries: &[NamedAttr], key: &Bound<'py, PyAny>) -> Object<'py> {
    use crate::classes::Id;
    let cx = context.get();
    let Ok(name) = key.cast::<PyString>() else {
        let entry = entries[position(key.extract()?, entries.len())?];
        return NamedAttribute::new(context, entry.name.as_str(cx).to_owned(), entry.value).into_bound_py_any(key.py());
    };
    let name = name.to_str()?;
    let found = entries.iter().find(|entry| entry.name.bytes(cx) == name.as_bytes());
    found.ok_or_else(|| PyKeyError::new_err(format!("there is no attribute '{name}'")))?.value.wrap(context)
}

impl DictAttr {
    fn entries<'a>(slf: &'a Bound<'_, Self>) -> &'a [NamedAttr] {
        let (_, AttrKind::Dict(entries)) = kind(slf) else { unreachable!("the class was checked") };
        entries
    }
}

#[pymethods]
impl DictAttr {
    /// The dictionary with these entries.
    #[staticmethod]
    #[pyo3(signature = (value=None, context=None))]
    fn get<'py>(py: Python<'py>, value: Option<&Bound<'py, PyDict>>, context: MaybeContext<'py>) -> Object<'py> {
        let context = context_or_current(py, context)?;
        let entries = value.map(|value| named_attrs(context.get(), value)).transpose()?;
        Self::make(&context, context.get().dict(&entries.unwrap_or_default()).into())
    }

    fn __len__(slf: &Bound<'_, Self>) -> usize {
        Self::entries(slf).len()
    }

    fn __contains__(slf: &Bound<'_, Self>, name: &str) -> bool {
        Self::entries(slf).iter().any(|entry| entry.name.bytes(Self::interned(slf).cx()) == name.as_bytes())
    }

    fn __getitem__<'py>(slf: &Bound<'py, Self>, key: &Bound<'py, PyAny>) -> Object<'py> {
        look_up(Self::interned(slf).context.bind(slf.py()), Self::entries(slf), key)
    }
}

/// The elements of a dense array, as they are stored.
fn words<'a, C: Class<Id = Attr>>(object: &'a Bound<'_, C>) -> &'a [i64] {
    let (_, AttrKind::DenseArray { values, .. }) = kind(object) else { unreachable!("the class was checked") };
    values
}

macro_rules! dense_arrays {
    ($($(#[$doc:meta])* $name:ident: $item:ty, $element:ident, $store:expr, $load:expr;)*) => {
        subclasses! {
            Attribute, add_dense_array_classes:
            $($(#[$doc])* $name(Attribute) = |cx, attr| {
                matches!(attr.kind(cx), AttrKind::DenseArray { element: ir::Type::$element, .. })
            };)*
        }

        $(
            impl $name {
                fn joined<'py>(context: &Bound<'py, Context>, first: &[i64], rest: &[$item]) -> Object<'py> {
                    let all: ir::Shape = first.iter().copied().chain(rest.iter().copied().map($store)).collect();
                    Self::make(context, context.get().int_array(ir::Type::$element, &all))
                }
            }

            #[pymethods]
            impl $name {
                /// The array of these values, which must fit.
                #[staticmethod]
                #[pyo3(signature = (values, context=None))]
                fn get<'py>(py: Python<'py>, values: Items<$item>, context: MaybeContext<'py>) -> Object<'py> {
                    Self::joined(&context_or_current(py, context)?, &[], &values)
                }

                fn __len__(slf: &Bound<'_, Self>) -> usize {
                    words(slf).len()
                }

                fn __getitem__<'py>(slf: &Bound<'py, Self>, index: isize) -> Object<'py> {
                    let words = words(slf);
                    ($load)(words[position(index, words.len())?]).into_bound_py_any(slf.py())
                }

                fn __iter__<'py>(slf: &Bound<'py, Self>) -> PyResult<Bound<'py, PyIterator>> {
                    PyList::new(slf.py(), words(slf).iter().copied().map($load))?.try_iter()
                }

                fn __add__<'py>(slf: &Bound<'py, Self>, more: Items<$item>) -> Object<'py> {
                    Self::joined(Self::interned(slf).context.bind(slf.py()), words(slf), &more)
                }
            }
        )*

        pub fn make_dense_array<'py>(context: &Bound<'py, Context>, attr: Attr, element: ir::Type) -> Object<'py> {
            match element {
                $(ir::Type::$element => $name::make(context, attr),)*
                _ => Attribute::make(context, attr),
            }
        }
    };
}

/// Whatever Python takes for true or false.
#[derive(Clone, Copy)]
struct Truth(bool);

impl FromPyObject<'_, '_> for Truth {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        object.is_truthy().map(Self)
    }
}

dense_arrays! {
    /// `array<i1: true, false>`
    DenseBoolArrayAttr: Truth, I1, |truth: Truth| i64::from(truth.0), |word: i64| word != 0;
    /// `array<i8: 1, 2>`
    DenseI8ArrayAttr: i8, I8, i64::from, i64::from;
    /// `array<i16: 1, 2>`
    DenseI16ArrayAttr: i16, I16, i64::from, i64::from;
    /// `array<i32: 1, 2>`
    DenseI32ArrayAttr: i32, I32, i64::from, i64::from;
    /// `array<i64: 1, 2>`
    DenseI64ArrayAttr: i64, I64, i64::from, i64::from;
    /// `array<f32: 1.0, 2.0>`
    DenseF32ArrayAttr: f32, F32, |float: f32| i64::from(float.to_bits()), |word: i64| f32::from_bits(word as u32);
    /// `array<f64: 1.0, 2.0>`
    DenseF64ArrayAttr: f64, F64, |float: f64| float.to_bits() as i64, |word: i64| f64::from_bits(word as u64);
}
