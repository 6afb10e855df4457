//! Recording attributes and types. What they refer to has no number yet, so they become pieces, and bytes later.

use std::borrow::Cow;

use smalti_ir::{Attr, AttrKind, Context, Name, Result, Type, bail, error};

use super::Output;

#[derive(Clone, Copy)]
pub(super) enum Piece {
    Byte(u8),
    Number(u32),
    Attr(Attr),
    /// An optional attribute that is there.
    PresentAttr(Attr),
    Type(Type),
    String(Name),
    Resource(Name),
    /// The data of a dense attribute, which is too large to copy.
    LargeData(Attr),
    /// An index into [`Encoder::runs`].
    Run(u32),
}

/// Writes the body of one attribute or type.
pub struct Encoder<'c> {
    cx: &'c Context,
    uses_recent_codes: bool,
    pub(super) pieces: Vec<Piece>,
    pub(super) runs: Vec<Cow<'c, [u8]>>,
}

impl<'c> Encoder<'c> {
    pub(super) fn new(cx: &'c Context, uses_recent_codes: bool, expected_pieces: usize) -> Self {
        Self { cx, uses_recent_codes, pieces: Vec::with_capacity(expected_pieces), runs: Vec::new() }
    }

    /// The context of what is written.
    #[inline]
    pub fn cx(&self) -> &'c Context {
        self.cx
    }

    /// Whether version 1 of the builtin dialect's forms may be used.
    pub(crate) fn uses_recent_codes(&self) -> bool {
        self.uses_recent_codes
    }

    /// Writes a byte.
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.pieces.push(Piece::Byte(byte));
    }

    /// Writes an unsigned number.
    #[inline]
    pub fn varint(&mut self, value: u64) {
        match u32::try_from(value) {
            Ok(small) => self.pieces.push(Piece::Number(small)),
            Err(_) => self.long_varint(value),
        }
    }

    fn long_varint(&mut self, value: u64) {
        let mut bytes = Output::default();
        bytes.varint(value);
        self.bytes(bytes.into_bytes());
    }

    /// Writes a signed number.
    #[inline]
    pub fn signed(&mut self, value: i64) {
        self.varint((value << 1 ^ value >> 63) as u64);
    }

    /// Writes a number with a flag in its lowest bit.
    pub fn flagged(&mut self, value: u64, flag: bool) {
        self.varint(value << 1 | u64::from(flag));
    }

    /// Writes a reference to an attribute.
    #[inline]
    pub fn attr(&mut self, attr: impl Into<Attr>) {
        self.pieces.push(Piece::Attr(attr.into()));
    }

    /// Writes a reference to an attribute that may be absent.
    pub fn optional_attr(&mut self, attr: Option<Attr>) {
        self.pieces.push(attr.map_or(Piece::Number(0), Piece::PresentAttr));
    }

    /// Writes a reference to a type.
    #[inline]
    pub fn ty(&mut self, ty: Type) {
        self.pieces.push(Piece::Type(ty));
    }

    /// Writes a reference to the table of strings.
    #[inline]
    pub fn string(&mut self, text: Name) {
        self.pieces.push(Piece::String(text));
    }

    pub(crate) fn resource(&mut self, name: Name) {
        self.pieces.push(Piece::Resource(name));
    }

    pub(super) fn bytes(&mut self, bytes: impl Into<Cow<'c, [u8]>>) {
        self.pieces.push(Piece::Run(self.runs.len() as u32));
        self.runs.push(bytes.into());
    }

    /// Writes a length, and that many bytes.
    pub fn blob(&mut self, bytes: impl Into<Cow<'c, [u8]>>) {
        let bytes = bytes.into();
        self.varint(bytes.len() as u64);
        self.bytes(bytes);
    }

    /// Writes a length, and each item.
    #[inline]
    pub fn list<I>(&mut self, items: I, mut item: impl FnMut(&mut Self, I::Item))
    where
        I: IntoIterator<IntoIter: ExactSizeIterator>,
    {
        let items = items.into_iter();
        self.varint(items.len() as u64);
        for next in items {
            item(self, next);
        }
    }

    /// Writes a list of signed numbers.
    pub fn signed_list(&mut self, values: &[i64]) {
        self.list(values.iter().copied(), Self::signed);
    }

    /// Writes a list of references to types.
    pub fn types(&mut self, types: &[Type]) {
        self.list(types.iter().copied(), Self::ty);
    }

    /// Writes the bits of an integer or a float, without its type.
    pub fn number(&mut self, number: Attr) -> Result<()> {
        let (ty, bits) = match number.kind(self.cx) {
            AttrKind::Integer { ty, value } => (ty, u128::from(value as u64)),
            AttrKind::Float { ty, bits } => (ty, bits),
            AttrKind::WideInteger { words, .. } => {
                self.words(words);
                return Ok(());
            }
            _ => bail!("{} is not a number", number.brief(self.cx)),
        };
        match ty.bit_width(self.cx).unwrap_or(0) {
            width @ ..=8 => self.byte((bits & ((1 << width) - 1)) as u8),
            width @ 9..=64 => self.signed((bits & ((1 << width) - 1)) as i64),
            _ => self.words(&[bits as u64, (bits >> 64) as u64]),
        }
        Ok(())
    }

    /// Writes a wide number, without zero words at its top, but with at least one word.
    fn words(&mut self, words: &[u64]) {
        let used = words.iter().rposition(|&word| word != 0).map_or(&[0][..], |top| &words[..=top]);
        self.list(used, |encoder, &word| encoder.signed(word as i64));
    }

    /// Writes the data of dense numbers, without their type.
    pub fn elements(&mut self, elements: Attr) -> Result<()> {
        let dense = elements.as_dense(self.cx).ok_or_else(|| error!("{} is not dense", elements.brief(self.cx)))?;
        let pack = |flags: &[u8]| flags.iter().rev().fold(0, |byte, &flag| byte << 1 | flag);
        let is_packed = dense.scalar().width() == 1 && !dense.is_complex();
        match dense.bytes() {
            data if !is_packed && elements.large_data(self.cx).is_some() => {
                self.varint(data.len() as u64);
                self.pieces.push(Piece::LargeData(elements));
            }
            data if !is_packed => self.blob(data),
            [1] => self.blob(&[0xFF]),
            flags => self.blob(flags.chunks(8).map(pack).collect::<Vec<_>>()),
        }
        Ok(())
    }
}
