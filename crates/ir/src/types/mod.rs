//! Types: interned ids, and the view of what each one is.

mod check;
mod make;
mod query;
mod stored;

pub use check::TensorEncoding;
use smallvec::SmallVec;
pub(crate) use stored::StoredType;

use crate::def::ParamDef;
use crate::id::Id;
use crate::{Attr, Context, FloatFormat, Name};

/// The size of a dimension that is not known until run time, `?` in text.
pub const DYNAMIC: i64 = i64::MIN;

/// The most bits that an integer type may have.
pub const MAX_INTEGER_WIDTH: u32 = (1 << 24) - 1;

/// A short list of types.
pub type Types = SmallVec<[Type; 4]>;

/// A shape under construction.
pub type Shape = SmallVec<[i64; 6]>;

/// A type. Equal types of one context have equal ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Type(pub(crate) Id);

/// How an integer type reads its top bit.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Signedness {
    /// `i32`: each op decides.
    Signless,
    /// `si32`
    Signed,
    /// `ui32`
    Unsigned,
}

/// What a [`Type`] is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum TypeKind<'a> {
    /// `i32`, `si8`, `ui4`
    Integer { width: u32, signedness: Signedness },
    /// `index`
    Index,
    /// `f32`, `bf16`, `f8E5M2`
    Float(FloatFormat),
    /// `none`
    None,
    /// `token`
    Token,
    /// `mxi8`: the 8-bit integer element of a microscaling format.
    MxInt8,
    /// `complex<f32>`
    Complex(Type),
    /// `tuple<i32, f32>`
    Tuple(&'a [Type]),
    /// `(i32) -> f32`
    Function { inputs: &'a [Type], results: &'a [Type] },
    /// `tensor<2x?xf32>`
    Tensor { shape: &'a [i64], element: Type, encoding: Option<Attr> },
    /// `tensor<*xf32>`
    UnrankedTensor { element: Type },
    /// `vector<2x[4]xf32>`. `scalable` has a flag per dimension, or is empty if none is set.
    Vector { shape: &'a [i64], scalable: &'a [bool], element: Type },
    /// `memref<2x4xf32>`. The identity layout and the default memory space are `None`.
    MemRef { shape: &'a [i64], element: Type, layout: Option<Attr>, space: Option<Attr> },
    /// `memref<*xf32>`
    UnrankedMemRef { element: Type, space: Option<Attr> },
    /// A type of an unregistered dialect, kept as text.
    Opaque { dialect: Name, text: Name },
    /// A type of a registered dialect, with one entry per parameter of its definition.
    Dialect { def: &'static ParamDef, params: &'a [Option<Attr>] },
    /// A type of another context, of which nothing is known here. The verifier refuses it.
    Foreign,
}

impl Type {
    /// What this type is.
    #[inline]
    pub fn kind(self, cx: &Context) -> TypeKind<'_> {
        cx.0.types.get(self.0).map_or(TypeKind::Foreign, StoredType::view)
    }

    /// A small number that is unique in the context, for side tables. Nothing may depend on its order.
    #[inline]
    pub fn index(self) -> usize {
        self.0.index()
    }
}

impl Context {
    /// The type of this kind, which is neither checked nor brought to its normal form.
    /// [`checked_type`](Self::checked_type) does both.
    pub fn intern_type(&self, kind: TypeKind<'_>) -> Type {
        Type(self.0.types.intern(kind, |stored| stored.view() == kind, || StoredType::from(kind)))
    }
}

const fn integer(width: u32, signedness: Signedness) -> TypeKind<'static> {
    TypeKind::Integer { width, signedness }
}

macro_rules! constants {
    ($($id:literal $name:ident $text:literal $kind:expr;)*) => {
        impl Type {
            $(
                #[doc = concat!("`", $text, "`, in every context.")]
                pub const $name: Type = Type(Id::constant($id));
            )*
        }

        pub(crate) const CONSTANT_COUNT: usize = [$($id),*].len();

        pub(crate) fn intern_constants(cx: &Context) {
            $(assert_eq!(cx.intern_type($kind), Type::$name);)*
        }
    };
}

constants! {
    1 I1 "i1" integer(1, Signedness::Signless);
    2 I8 "i8" integer(8, Signedness::Signless);
    3 I16 "i16" integer(16, Signedness::Signless);
    4 I32 "i32" integer(32, Signedness::Signless);
    5 I64 "i64" integer(64, Signedness::Signless);
    6 UI8 "ui8" integer(8, Signedness::Unsigned);
    7 UI16 "ui16" integer(16, Signedness::Unsigned);
    8 UI32 "ui32" integer(32, Signedness::Unsigned);
    9 UI64 "ui64" integer(64, Signedness::Unsigned);
    10 SI32 "si32" integer(32, Signedness::Signed);
    11 SI64 "si64" integer(64, Signedness::Signed);
    12 INDEX "index" TypeKind::Index;
    13 NONE "none" TypeKind::None;
    14 F16 "f16" TypeKind::Float(FloatFormat::F16);
    15 BF16 "bf16" TypeKind::Float(FloatFormat::BF16);
    16 F32 "f32" TypeKind::Float(FloatFormat::F32);
    17 F64 "f64" TypeKind::Float(FloatFormat::F64);
}
