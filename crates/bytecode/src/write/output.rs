//! Writing bytes and numbers.

use std::io;

use smalti_ir::Bytes;

use crate::format::{PADDING, section};

/// A file, or a part of one.
#[derive(Default)]
pub(crate) struct Output {
    bytes: Vec<u8>,
    /// Large data, which is not copied: each piece goes before the byte at its offset in `bytes`.
    attached: Vec<(usize, Bytes)>,
    attached_length: usize,
    /// What its offset in the file must be a multiple of, if anything.
    alignment: usize,
}

impl Output {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { bytes: Vec::with_capacity(capacity), ..Self::default() }
    }

    /// The contents in order.
    fn pieces(&self) -> Vec<&[u8]> {
        let mut pieces = Vec::new();
        let mut start = 0;
        for (offset, data) in &self.attached {
            pieces.extend([&self.bytes[start..*offset], data]);
            start = *offset;
        }
        pieces.push(&self.bytes[start..]);
        pieces
    }

    pub fn into_bytes(self) -> Vec<u8> {
        if self.attached.is_empty() { self.bytes } else { self.pieces().concat() }
    }

    pub fn write_to(&self, writer: &mut dyn io::Write) -> io::Result<()> {
        self.pieces().into_iter().try_for_each(|piece| writer.write_all(piece))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len() + self.attached_length
    }

    /// Adds `data` without a copy.
    pub fn attach(&mut self, data: Bytes) {
        self.attached_length += data.len();
        self.attached.push((self.bytes.len(), data));
    }

    /// Adds all that `other` holds.
    pub fn append(&mut self, other: Output) {
        let start = self.bytes.len();
        self.attached.extend(other.attached.into_iter().map(|(offset, data)| (start + offset, data)));
        self.attached_length += other.attached_length;
        self.bytes(&other.bytes);
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    /// Sets more bits in a byte that was written since the last attached data.
    pub fn add_bits(&mut self, offset: usize, bits: u8) {
        self.bytes[offset - self.attached_length] |= bits;
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn nul_terminated(&mut self, text: &[u8]) {
        self.bytes(text);
        self.byte(0);
    }

    pub fn blob(&mut self, bytes: &[u8]) {
        self.count(bytes.len());
        self.bytes(bytes);
    }

    #[inline(always)]
    pub fn varint(&mut self, value: u64) {
        match value {
            ..0x80 => self.byte((value << 1 | 1) as u8),
            0x80..0x4000 => self.bytes.extend(((value << 2 | 2) as u16).to_le_bytes()),
            _ => self.long_varint(value),
        }
    }

    #[inline]
    fn long_varint(&mut self, value: u64) {
        let length = (value.ilog2() / 7 + 1) as usize;
        if length > 8 {
            self.byte(0);
            return self.bytes(&value.to_le_bytes());
        }
        let end = self.bytes.len() + length;
        self.bytes(&((value << 1 | 1) << (length - 1)).to_le_bytes());
        self.bytes.truncate(end);
    }

    #[inline]
    pub fn count(&mut self, count: usize) {
        self.varint(count as u64);
    }

    #[inline]
    pub fn flagged(&mut self, value: u64, flag: bool) {
        self.varint(value << 1 | u64::from(flag));
    }

    pub fn align(&mut self, alignment: usize) {
        self.alignment = self.alignment.max(alignment);
        self.bytes.resize(self.len().next_multiple_of(alignment) - self.attached_length, PADDING);
    }

    pub fn section(&mut self, id: u8, contents: Output) {
        let id_offset = self.len();
        let alignment = contents.alignment.max(1);
        self.byte(id);
        self.count(contents.len());
        if !self.len().is_multiple_of(alignment) {
            self.add_bits(id_offset, section::ALIGNED);
            self.count(alignment);
            self.align(alignment);
        }
        self.append(contents);
    }

    /// Makes a section of all that was written from `start` on, none of which is attached.
    pub fn wrap_in_section(&mut self, id: u8, start: usize) {
        let end = self.len();
        self.byte(id);
        self.count(end - start);
        let header_length = self.len() - end;
        self.bytes[start - self.attached_length..].rotate_right(header_length);
    }
}
