//! The parts of generated views that are the same for all of them.

/// Defines the view of an op.
#[doc(hidden)]
#[macro_export]
macro_rules! op_view {
    ($(#[$doc:meta])* $name:ident = $def:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub struct $name($crate::Op);

        impl $crate::OpView for $name {
            #[inline]
            fn def() -> &'static $crate::def::OpDef {
                $def
            }

            #[inline]
            fn wrap(op: $crate::Op) -> Self {
                Self(op)
            }
        }

        impl ::std::ops::Deref for $name {
            type Target = $crate::Op;

            #[inline]
            fn deref(&self) -> &$crate::Op {
                &self.0
            }
        }

        impl ::std::convert::From<$name> for $crate::Op {
            #[inline]
            fn from(view: $name) -> Self {
                view.0
            }
        }
    };
}

/// Defines the view of a dialect attribute or type; `$base` is `Attr` or `Type`.
#[doc(hidden)]
#[macro_export]
macro_rules! param_view {
    ($(#[$doc:meta])* $name:ident($base:ident) = $def:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        pub struct $name($crate::$base);

        impl $name {
            /// The definition.
            #[inline]
            pub const fn def() -> &'static $crate::def::ParamDef {
                $def
            }

            /// `value` as this view, if it is of this kind.
            #[inline]
            pub fn cast(cx: &$crate::Context, value: $crate::$base) -> Option<Self> {
                value.params_of(cx, $def).map(|_| Self(value))
            }

            /// The parameters, in the order of the definition.
            #[inline]
            pub fn params(self, cx: &$crate::Context) -> &[Option<$crate::Attr>] {
                self.0.params_of(cx, $def).expect("this type or attribute belongs to another context")
            }
        }

        impl ::std::ops::Deref for $name {
            type Target = $crate::$base;

            #[inline]
            fn deref(&self) -> &$crate::$base {
                &self.0
            }
        }

        impl ::std::convert::From<$name> for $crate::$base {
            #[inline]
            fn from(view: $name) -> Self {
                view.0
            }
        }
    };
}

/// Defines an enum of keywords.
#[doc(hidden)]
#[macro_export]
macro_rules! keyword_enum {
    ($(#[$doc:meta])* $name:ident = $def:ident { $($variant:ident $keyword:literal $value:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $keyword, "`")] $variant,)*
        }

        impl $name {
            /// The number that stores this case.
            pub const fn value(self) -> i64 {
                match self {
                    $(Self::$variant => $value,)*
                }
            }

            /// The case that this number stores.
            pub fn from_value(value: i64) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|case| case.value() == value)
            }

            /// The case as text has it.
            pub const fn keyword(self) -> &'static str {
                match self {
                    $(Self::$variant => $keyword,)*
                }
            }

            /// The case that text writes so.
            pub fn from_keyword(keyword: &str) -> Option<Self> {
                Self::from_value($def.value(keyword)?)
            }
        }

        $crate::enum_kind!($name = $def);
    };
}

/// Defines a set of flags.
#[doc(hidden)]
#[macro_export]
macro_rules! flag_set {
    ($(#[$doc:meta])* $name:ident = $def:ident { $($flag:ident $keyword:literal $value:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
        pub struct $name(i64);

        impl $name {
            $(#[doc = concat!("`", $keyword, "`")] pub const $flag: Self = Self($value);)*

            /// The number that stores this set.
            pub const fn value(self) -> i64 {
                self.0
            }

            /// The set that this number stores.
            pub fn from_value(value: i64) -> Option<Self> {
                $def.holds(value).then_some(Self(value))
            }

            /// Whether every flag of `other` is set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }
        }

        impl ::std::ops::BitOr for $name {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl ::std::ops::BitAnd for $name {
            type Output = Self;

            fn bitand(self, other: Self) -> Self {
                Self(self.0 & other.0)
            }
        }

        $crate::enum_kind!($name = $def);
    };
}

/// Makes an enum or a set of flags a kind of attribute.
#[doc(hidden)]
#[macro_export]
macro_rules! enum_kind {
    ($name:ident = $def:ident) => {
        impl $name {
            /// The definition.
            pub const fn def() -> &'static $crate::def::EnumDef {
                &$def
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.write_str(&$def.text(self.value()))
            }
        }

        impl $crate::kinds::Kind for $name {
            type In<'a> = Self;
            type Out<'a> = Self;
            const FORM: $crate::def::Form = $crate::def::Form::Enum(&$def);

            #[inline]
            fn encode(cx: &$crate::Context, value: Self) -> $crate::Attr {
                cx.wrapping_int($def.storage, value.value())
            }

            #[inline]
            fn decode(cx: &$crate::Context, attr: $crate::Attr) -> Option<Self> {
                Self::from_value(attr.as_int(cx)?)
            }
        }
    };
}
