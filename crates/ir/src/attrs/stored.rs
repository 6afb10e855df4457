//! The owned form of [`AttrKind`], which the interner keeps.

use bytes::Bytes;

use super::{Attr, AttrKind, Name, NamedAttr};
use crate::affine::{AffineMap, IntegerSet};
use crate::def::ParamDef;
use crate::shared_data::LARGE_DATA;
use crate::{Context, FileRange, Loc, LocKind, Type};

pub(crate) enum StoredAttr {
    Unit,
    Foreign,
    Integer {
        ty: Type,
        value: i64,
    },
    WideInteger {
        ty: Type,
        words: Box<[u64]>,
    },
    /// Halves, because a `u128` would align every entry to 16 bytes.
    Float {
        ty: Type,
        low: u64,
        high: u64,
    },
    Text(Box<str>),
    /// A string that is not UTF-8, and its readable stand-in.
    Bytes(Box<(Box<[u8]>, Box<str>)>),
    TypedString {
        text: Name,
        ty: Type,
    },
    Type(Type),
    Array(Box<[Attr]>),
    Dict(Box<[NamedAttr]>),
    Symbol {
        root: Name,
        nested: Box<[Name]>,
    },
    DenseArray {
        element: Type,
        values: Box<[i64]>,
    },
    Dense {
        ty: Type,
        data: Box<[u8]>,
    },
    /// Its data may be part of the input, and writers can hand it on without a copy.
    LargeDense {
        ty: Type,
        data: Box<Bytes>,
    },
    DenseStrings {
        ty: Type,
        strings: Box<[Name]>,
    },
    Sparse {
        ty: Type,
        indices: Attr,
        values: Attr,
    },
    Resource {
        ty: Type,
        name: Name,
    },
    AffineMap(Box<AffineMap>),
    IntegerSet(Box<IntegerSet>),
    Strided {
        offset: i64,
        strides: Box<[i64]>,
    },
    Distinct {
        id: u64,
        value: Attr,
    },
    UnknownLoc,
    FileLoc(FileRange),
    NameLoc {
        name: Name,
        child: Loc,
    },
    CallSiteLoc {
        callee: Loc,
        caller: Loc,
    },
    FusedLoc {
        locs: Box<[Loc]>,
        metadata: Option<Attr>,
    },
    Opaque {
        dialect: Name,
        text: Name,
        ty: Type,
    },
    Dialect {
        def: &'static ParamDef,
        params: Box<[Option<Attr>]>,
    },
}

const _: () = assert!(size_of::<StoredAttr>() <= 32);

impl StoredAttr {
    #[inline]
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            Self::Bytes(forms) => &forms.1,
            _ => "",
        }
    }

    /// The bytes of a string.
    #[inline]
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Text(text) => Some(text.as_bytes()),
            Self::Bytes(forms) => Some(&forms.0),
            _ => None,
        }
    }

    #[inline]
    pub fn loc(&self) -> Option<LocKind<'_>> {
        Some(match *self {
            Self::UnknownLoc => LocKind::Unknown,
            Self::FileLoc(range) => LocKind::File(range),
            Self::NameLoc { name, child } => LocKind::Name { name, child },
            Self::CallSiteLoc { callee, caller } => LocKind::CallSite { callee, caller },
            Self::FusedLoc { ref locs, metadata } => LocKind::Fused { locs, metadata },
            _ => return None,
        })
    }

    #[inline(always)]
    pub fn view(&self) -> AttrKind<'_> {
        use AttrKind as Kind;
        match *self {
            Self::Unit => Kind::Unit,
            Self::Foreign => Kind::Foreign,
            Self::Integer { ty, value } => Kind::Integer { ty, value },
            Self::WideInteger { ty, ref words } => Kind::WideInteger { ty, words },
            Self::Float { ty, low, high } => Kind::Float { ty, bits: u128::from(high) << 64 | u128::from(low) },
            Self::Text(ref text) => Kind::String(text.as_bytes()),
            Self::Bytes(ref forms) => Kind::String(&forms.0),
            Self::TypedString { text, ty } => Kind::TypedString { text, ty },
            Self::Type(ty) => Kind::Type(ty),
            Self::Array(ref items) => Kind::Array(items),
            Self::Dict(ref entries) => Kind::Dict(entries),
            Self::Symbol { root, ref nested } => Kind::Symbol { root, nested },
            Self::DenseArray { element, ref values } => Kind::DenseArray { element, values },
            Self::Dense { ty, ref data } => Kind::Dense { ty, data },
            Self::LargeDense { ty, ref data } => Kind::Dense { ty, data },
            Self::DenseStrings { ty, ref strings } => Kind::DenseStrings { ty, strings },
            Self::Sparse { ty, indices, values } => Kind::Sparse { ty, indices, values },
            Self::Resource { ty, name } => Kind::Resource { ty, name },
            Self::AffineMap(ref map) => Kind::AffineMap(map),
            Self::IntegerSet(ref set) => Kind::IntegerSet(set),
            Self::Strided { offset, ref strides } => Kind::Strided { offset, strides },
            Self::Distinct { id, value } => Kind::Distinct { id, value },
            Self::UnknownLoc => Kind::Loc(LocKind::Unknown),
            Self::FileLoc(range) => Kind::Loc(LocKind::File(range)),
            Self::NameLoc { name, child } => Kind::Loc(LocKind::Name { name, child }),
            Self::CallSiteLoc { callee, caller } => Kind::Loc(LocKind::CallSite { callee, caller }),
            Self::FusedLoc { ref locs, metadata } => Kind::Loc(LocKind::Fused { locs, metadata }),
            Self::Opaque { dialect, text, ty } => Kind::Opaque { dialect, text, ty },
            Self::Dialect { def, ref params } => Kind::Dialect { def, params },
        }
    }

    pub fn string(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Self::Text(text.into()),
            Err(_) => Self::Bytes(Box::new((bytes.into(), String::from_utf8_lossy(bytes).into()))),
        }
    }

    #[inline]
    pub fn from_loc(kind: LocKind<'_>) -> Self {
        match kind {
            LocKind::Unknown => Self::UnknownLoc,
            LocKind::File(range) => Self::FileLoc(range),
            LocKind::Name { name, child } => Self::NameLoc { name, child },
            LocKind::CallSite { callee, caller } => Self::CallSiteLoc { callee, caller },
            LocKind::Fused { locs, metadata } => Self::FusedLoc { locs: locs.into(), metadata },
        }
    }

    pub fn new(cx: &Context, kind: AttrKind<'_>) -> Self {
        use AttrKind as Kind;
        match kind {
            Kind::Unit => Self::Unit,
            Kind::Foreign => Self::Foreign,
            Kind::Integer { ty, value } => Self::Integer { ty, value },
            Kind::WideInteger { ty, words } => Self::WideInteger { ty, words: words.into() },
            Kind::Float { ty, bits } => Self::Float { ty, low: bits as u64, high: (bits >> 64) as u64 },
            Kind::String(bytes) => Self::string(bytes),
            Kind::TypedString { text, ty } => Self::TypedString { text, ty },
            Kind::Type(ty) => Self::Type(ty),
            Kind::Array(items) => Self::Array(items.into()),
            Kind::Dict(entries) => Self::Dict(entries.into()),
            Kind::Symbol { root, nested } => Self::Symbol { root, nested: nested.into() },
            Kind::DenseArray { element, values } => Self::DenseArray { element, values: values.into() },
            Kind::Dense { ty, data } if data.len() >= LARGE_DATA => {
                Self::LargeDense { ty, data: Box::new(cx.shared_or_copied(data)) }
            }
            Kind::Dense { ty, data } => Self::Dense { ty, data: data.into() },
            Kind::DenseStrings { ty, strings } => Self::DenseStrings { ty, strings: strings.into() },
            Kind::Sparse { ty, indices, values } => Self::Sparse { ty, indices, values },
            Kind::Resource { ty, name } => Self::Resource { ty, name },
            Kind::AffineMap(map) => Self::AffineMap(Box::new(map.clone())),
            Kind::IntegerSet(set) => Self::IntegerSet(Box::new(set.clone())),
            Kind::Strided { offset, strides } => Self::Strided { offset, strides: strides.into() },
            Kind::Distinct { id, value } => Self::Distinct { id, value },
            Kind::Loc(kind) => Self::from_loc(kind),
            Kind::Opaque { dialect, text, ty } => Self::Opaque { dialect, text, ty },
            Kind::Dialect { def, params } => Self::Dialect { def, params: params.into() },
        }
    }
}
