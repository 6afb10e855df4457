//! Questions that many kinds of type can answer.

use super::{DYNAMIC, Signedness, Type, TypeKind};
use crate::def::ParamDef;
use crate::{Attr, Context, FloatFormat};

impl Type {
    /// The dimensions of a ranked tensor, a vector or a ranked memref.
    #[inline]
    pub fn shape(self, cx: &Context) -> Option<&[i64]> {
        match self.kind(cx) {
            TypeKind::Tensor { shape, .. } | TypeKind::Vector { shape, .. } | TypeKind::MemRef { shape, .. } => {
                Some(shape)
            }
            _ => None,
        }
    }

    /// The number of dimensions, where [`shape`](Self::shape) has an answer.
    #[inline]
    pub fn rank(self, cx: &Context) -> Option<usize> {
        self.shape(cx).map(<[i64]>::len)
    }

    /// The element type of a tensor, vector or memref; any other type is its own element.
    #[inline]
    pub fn element(self, cx: &Context) -> Type {
        match self.kind(cx) {
            TypeKind::Tensor { element, .. }
            | TypeKind::UnrankedTensor { element }
            | TypeKind::Vector { element, .. }
            | TypeKind::MemRef { element, .. }
            | TypeKind::UnrankedMemRef { element, .. } => element,
            _ => self,
        }
    }

    /// The encoding of a ranked tensor.
    #[inline]
    pub fn encoding(self, cx: &Context) -> Option<Attr> {
        match self.kind(cx) {
            TypeKind::Tensor { encoding, .. } => encoding,
            _ => None,
        }
    }

    /// Whether this is a tensor, vector or memref, ranked or not.
    #[inline]
    pub fn is_shaped(self, cx: &Context) -> bool {
        self.element(cx) != self
    }

    /// Whether this is a tensor, ranked or not.
    #[inline]
    pub fn is_tensor(self, cx: &Context) -> bool {
        matches!(self.kind(cx), TypeKind::Tensor { .. } | TypeKind::UnrankedTensor { .. })
    }

    /// Whether the rank and every dimension are known.
    pub fn has_static_shape(self, cx: &Context) -> bool {
        self.shape(cx).is_some_and(|shape| !shape.contains(&DYNAMIC))
    }

    /// The number of elements, if the shape is static and the number fits.
    pub fn element_count(self, cx: &Context) -> Option<i64> {
        let shape = self.shape(cx).filter(|shape| shape.iter().all(|&size| size >= 0))?;
        if shape.contains(&0) {
            return Some(0);
        }
        shape.iter().try_fold(1i64, |count, &size| count.checked_mul(size))
    }

    /// The width and signedness of an integer type.
    #[inline]
    pub fn as_integer(self, cx: &Context) -> Option<(u32, Signedness)> {
        match self.kind(cx) {
            TypeKind::Integer { width, signedness } => Some((width, signedness)),
            _ => None,
        }
    }

    /// The format of a float type.
    #[inline]
    pub fn as_float(self, cx: &Context) -> Option<FloatFormat> {
        match self.kind(cx) {
            TypeKind::Float(format) => Some(format),
            _ => None,
        }
    }

    /// The type of each part of a complex type.
    #[inline]
    pub fn as_complex(self, cx: &Context) -> Option<Type> {
        match self.kind(cx) {
            TypeKind::Complex(part) => Some(part),
            _ => None,
        }
    }

    /// The members of a tuple type.
    pub fn as_tuple(self, cx: &Context) -> Option<&[Type]> {
        match self.kind(cx) {
            TypeKind::Tuple(types) => Some(types),
            _ => None,
        }
    }

    /// The inputs and results of a function type.
    pub fn as_function(self, cx: &Context) -> Option<(&[Type], &[Type])> {
        match self.kind(cx) {
            TypeKind::Function { inputs, results } => Some((inputs, results)),
            _ => None,
        }
    }

    /// The parameters of this type, if `def` defines it.
    #[inline]
    pub fn params_of<'a>(self, cx: &'a Context, def: &ParamDef) -> Option<&'a [Option<Attr>]> {
        match self.kind(cx) {
            TypeKind::Dialect { def: own, params } if own == def => Some(params),
            _ => None,
        }
    }

    /// The bits in an integer, float or complex number. `index` counts as 64.
    pub fn bit_width(self, cx: &Context) -> Option<u32> {
        match self.kind(cx) {
            TypeKind::Integer { width, .. } => Some(width),
            TypeKind::Index => Some(64),
            TypeKind::Float(format) => Some(format.width()),
            TypeKind::Complex(part) => part.bit_width(cx)?.checked_mul(2),
            _ => None,
        }
    }

    /// The same container with another element type; for a type that is no container, `element`.
    pub fn with_element(self, cx: &Context, element: Type) -> Type {
        cx.intern_type(match self.kind(cx) {
            TypeKind::Tensor { shape, encoding, .. } => TypeKind::Tensor { shape, element, encoding },
            TypeKind::UnrankedTensor { .. } => TypeKind::UnrankedTensor { element },
            TypeKind::Vector { shape, scalable, .. } => TypeKind::Vector { shape, scalable, element },
            TypeKind::MemRef { shape, layout, space, .. } => TypeKind::MemRef { shape, element, layout, space },
            TypeKind::UnrankedMemRef { space, .. } => TypeKind::UnrankedMemRef { element, space },
            TypeKind::Foreign => return self,
            _ => return element,
        })
    }

    /// The same container with another shape; a type that is no container stays as it is.
    pub fn with_shape(self, cx: &Context, shape: &[i64]) -> Type {
        cx.intern_type(match self.kind(cx) {
            TypeKind::Tensor { element, encoding, .. } => TypeKind::Tensor { shape, element, encoding },
            TypeKind::UnrankedTensor { element } => TypeKind::Tensor { shape, element, encoding: None },
            TypeKind::Vector { scalable, element, .. } => {
                let scalable = if scalable.len() == shape.len() { scalable } else { &[] };
                TypeKind::Vector { shape, scalable, element }
            }
            TypeKind::MemRef { element, layout, space, .. } => TypeKind::MemRef { shape, element, layout, space },
            TypeKind::UnrankedMemRef { element, space } => TypeKind::MemRef { shape, element, layout: None, space },
            _ => return self,
        })
    }

    /// Whether two types could have one shape at run time. Two types that have no shape could.
    pub fn has_compatible_shape(self, cx: &Context, other: Type) -> bool {
        match (self.shape(cx), other.shape(cx)) {
            (Some(left), Some(right)) => {
                left.len() == right.len()
                    && left.iter().zip(right).all(|(&a, &b)| a == b || a == DYNAMIC || b == DYNAMIC)
            }
            _ => self.is_shaped(cx) == other.is_shaped(cx),
        }
    }
}
