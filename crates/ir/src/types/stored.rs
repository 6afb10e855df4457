//! The owned form of [`TypeKind`], which the interner keeps.

use super::{Type, TypeKind};
use crate::Attr;
use crate::def::ParamDef;

pub(crate) enum StoredType {
    /// Any kind that borrows nothing.
    Plain(TypeKind<'static>),
    Tuple(Box<[Type]>),
    Function {
        inputs: Box<[Type]>,
        results: Box<[Type]>,
    },
    Tensor {
        shape: Box<[i64]>,
        element: Type,
        encoding: Option<Attr>,
    },
    Vector {
        shape: Box<[i64]>,
        scalable: Box<[bool]>,
        element: Type,
    },
    MemRef {
        shape: Box<[i64]>,
        element: Type,
        layout: Option<Attr>,
        space: Option<Attr>,
    },
    Dialect {
        def: &'static ParamDef,
        params: Box<[Option<Attr>]>,
    },
}

impl StoredType {
    #[inline]
    pub fn view(&self) -> TypeKind<'_> {
        match *self {
            Self::Plain(kind) => kind,
            Self::Tuple(ref types) => TypeKind::Tuple(types),
            Self::Function { ref inputs, ref results } => TypeKind::Function { inputs, results },
            Self::Tensor { ref shape, element, encoding } => TypeKind::Tensor { shape, element, encoding },
            Self::Vector { ref shape, ref scalable, element } => TypeKind::Vector { shape, scalable, element },
            Self::MemRef { ref shape, element, layout, space } => TypeKind::MemRef { shape, element, layout, space },
            Self::Dialect { def, ref params } => TypeKind::Dialect { def, params },
        }
    }
}

impl From<TypeKind<'_>> for StoredType {
    fn from(kind: TypeKind<'_>) -> Self {
        use TypeKind as Kind;
        match kind {
            Kind::Integer { width, signedness } => Self::Plain(Kind::Integer { width, signedness }),
            Kind::Index => Self::Plain(Kind::Index),
            Kind::Float(format) => Self::Plain(Kind::Float(format)),
            Kind::None => Self::Plain(Kind::None),
            Kind::Foreign => Self::Plain(Kind::Foreign),
            Kind::Token => Self::Plain(Kind::Token),
            Kind::MxInt8 => Self::Plain(Kind::MxInt8),
            Kind::Complex(element) => Self::Plain(Kind::Complex(element)),
            Kind::UnrankedTensor { element } => Self::Plain(Kind::UnrankedTensor { element }),
            Kind::UnrankedMemRef { element, space } => Self::Plain(Kind::UnrankedMemRef { element, space }),
            Kind::Opaque { dialect, text } => Self::Plain(Kind::Opaque { dialect, text }),
            Kind::Tuple(types) => Self::Tuple(types.into()),
            Kind::Function { inputs, results } => Self::Function { inputs: inputs.into(), results: results.into() },
            Kind::Tensor { shape, element, encoding } => Self::Tensor { shape: shape.into(), element, encoding },
            Kind::Vector { shape, scalable, element } => {
                Self::Vector { shape: shape.into(), scalable: scalable.into(), element }
            }
            Kind::MemRef { shape, element, layout, space } => {
                Self::MemRef { shape: shape.into(), element, layout, space }
            }
            Kind::Dialect { def, params } => Self::Dialect { def, params: params.into() },
        }
    }
}
