//! Reading attributes, types and strings, which are stored once and referred to by number.

use std::ops::{Deref, DerefMut};

use smallvec::SmallVec;
use smalti_ir::{Attr, Context, Loc, Name, Result, Type, error};

use super::Cursor;
use super::cursor::lookup;
use super::tables::Tables;

/// Reads the body of one attribute or type. It dereferences to a [`Cursor`], which reads plain numbers.
pub struct Decoder<'r, 'a> {
    pub(super) tables: &'r Tables<'a>,
    cursor: &'r mut Cursor<'a>,
}

impl<'a> Deref for Decoder<'_, 'a> {
    type Target = Cursor<'a>;

    #[inline]
    fn deref(&self) -> &Cursor<'a> {
        self.cursor
    }
}

impl DerefMut for Decoder<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.cursor
    }
}

impl<'r, 'a> Decoder<'r, 'a> {
    #[inline]
    pub(super) fn new(tables: &'r Tables<'a>, cursor: &'r mut Cursor<'a>) -> Self {
        Self { tables, cursor }
    }

    /// The context that receives what is read.
    #[inline]
    pub fn cx(&self) -> &'a Context {
        self.tables.cx
    }

    /// Reads a reference to an attribute.
    #[inline]
    pub fn attr(&mut self) -> Result<Attr> {
        self.tables.attr(self.varint()?)
    }

    /// Reads a reference to an attribute that may be absent.
    #[inline]
    pub fn optional_attr(&mut self) -> Result<Option<Attr>> {
        let (number, is_present) = self.flagged()?;
        is_present.then(|| self.tables.attr(number)).transpose()
    }

    /// Reads a reference to an attribute that `cast` must accept; `noun` says what that takes.
    #[inline]
    pub fn attr_as<T>(&mut self, noun: &str, cast: impl FnOnce(Attr, &'a Context) -> Option<T>) -> Result<T> {
        let cx = self.cx();
        let attr = self.attr()?;
        cast(attr, cx).ok_or_else(|| error!("expected {noun}, found {}", attr.brief(cx)))
    }

    /// Reads a reference to a location.
    #[inline(always)]
    pub fn loc(&mut self) -> Result<Loc> {
        self.tables.loc(self.varint()?)
    }

    /// Reads a reference to a string attribute.
    #[inline]
    pub fn name(&mut self) -> Result<Name> {
        self.attr_as("a string", Attr::as_name)
    }

    /// Reads a reference to a type.
    #[inline(always)]
    pub fn ty(&mut self) -> Result<Type> {
        self.tables.ty(self.varint()?)
    }

    /// Reads a reference to the table of strings.
    #[inline]
    pub fn string(&mut self) -> Result<Name> {
        self.tables.string(self.varint()?)
    }

    pub(crate) fn resource(&mut self) -> Result<Name> {
        lookup(&self.tables.resources, self.varint()?, "resource").copied()
    }

    /// Reads a length, and that many items.
    #[inline]
    pub fn list<T, C: Default + Extend<T>>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<C> {
        let mut items = C::default();
        for _ in 0..self.count()? {
            items.extend([item(self)?]);
        }
        Ok(items)
    }

    /// Reads a list of signed numbers.
    pub fn signed_list<C: Default + Extend<i64>>(&mut self) -> Result<C> {
        self.list(|decoder| decoder.signed())
    }

    /// Reads the bits of an integer or a float of type `ty`.
    pub fn number(&mut self, ty: Type) -> Result<Attr> {
        let words: SmallVec<[i64; 2]> = match ty.bit_width(self.cx()).unwrap_or(0) {
            ..=8 => [self.byte()?.into()][..].into(),
            9..=64 => [self.signed()?][..].into(),
            _ => self.signed_list()?,
        };
        let bytes: SmallVec<[u8; 16]> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.cx().number_from_bytes(ty, &bytes)
    }

    /// Reads the data of dense elements of type `ty`.
    pub fn elements(&mut self, ty: Type) -> Result<Attr> {
        let cx = self.cx();
        let data = self.blob()?;
        match ty.element(cx).bit_width(cx) {
            Some(1) => cx.dense_from_bits(ty, data).or_else(|_| cx.dense_from_bytes(ty, data)),
            _ => cx.dense_from_bytes(ty, data),
        }
    }
}
