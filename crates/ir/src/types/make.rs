//! Constructors of the builtin types. Those that cannot fail leave checking to the verifier;
//! [`Context::checked_type`] checks at once.

use super::{Signedness, Type, TypeKind};
use crate::{Attr, Context, FloatFormat, Result};

impl Context {
    /// The signless integer type of this width.
    pub fn int_type(&self, width: u32) -> Type {
        self.integer_type(width, Signedness::Signless)
    }

    /// The integer type of this width and signedness.
    pub fn integer_type(&self, width: u32, signedness: Signedness) -> Type {
        self.intern_type(TypeKind::Integer { width, signedness })
    }

    /// The float type of this format.
    pub fn float_type(&self, format: FloatFormat) -> Type {
        self.intern_type(TypeKind::Float(format))
    }

    /// `complex<element>`
    pub fn complex(&self, element: Type) -> Type {
        self.intern_type(TypeKind::Complex(element))
    }

    /// `tuple<types>`
    pub fn tuple(&self, types: &[Type]) -> Type {
        self.intern_type(TypeKind::Tuple(types))
    }

    /// `(inputs) -> results`
    pub fn function_type(&self, inputs: &[Type], results: &[Type]) -> Type {
        self.intern_type(TypeKind::Function { inputs, results })
    }

    /// A ranked tensor type. A dimension may be [`DYNAMIC`](crate::DYNAMIC).
    pub fn tensor(&self, shape: &[i64], element: Type) -> Type {
        self.encoded_tensor(shape, element, None)
    }

    /// A ranked tensor type with an encoding.
    pub fn encoded_tensor(&self, shape: &[i64], element: Type, encoding: Option<Attr>) -> Type {
        self.intern_type(TypeKind::Tensor { shape, element, encoding })
    }

    /// `tensor<*xelement>`
    pub fn unranked_tensor(&self, element: Type) -> Type {
        self.intern_type(TypeKind::UnrankedTensor { element })
    }

    /// A vector type with no scalable dimension.
    pub fn vector(&self, shape: &[i64], element: Type) -> Type {
        self.intern_type(TypeKind::Vector { shape, scalable: &[], element })
    }

    /// A ranked memref type. The identity layout and memory space 0 are the same as none.
    pub fn memref(&self, shape: &[i64], element: Type, layout: Option<Attr>, space: Option<Attr>) -> Result<Type> {
        self.checked_type(TypeKind::MemRef { shape, element, layout, space })
    }
}
