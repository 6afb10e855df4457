//! Writing bytes and numbers.

use crate::format::{PADDING, section};

/// A file, or a part of one.
#[derive(Default)]
pub(crate) struct Output {
    bytes: Vec<u8>,
    /// What its offset in the file must be a multiple of, if anything.
    alignment: usize,
}

impl Output {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { bytes: Vec::with_capacity(capacity), alignment: 0 }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    /// Sets more bits in a byte that was written before.
    pub fn add_bits(&mut self, offset: usize, bits: u8) {
        self.bytes[offset] |= bits;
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
        if value < 1 << 7 { self.byte((value << 1 | 1) as u8) } else { self.long_varint(value) }
    }

    #[inline]
    fn long_varint(&mut self, value: u64) {
        let length = (value.ilog2() / 7 + 1) as usize;
        if length > 8 {
            self.byte(0);
            return self.bytes(&value.to_le_bytes());
        }
        let end = self.len() + length;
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
        self.bytes.resize(self.len().next_multiple_of(alignment), PADDING);
    }

    pub fn section(&mut self, id: u8, contents: &Output) {
        let (id_offset, alignment) = (self.len(), contents.alignment.max(1));
        self.byte(id);
        self.count(contents.len());
        if !self.len().is_multiple_of(alignment) {
            self.add_bits(id_offset, section::ALIGNED);
            self.count(alignment);
            self.align(alignment);
        }
        self.bytes(&contents.bytes);
    }

    /// Makes a section of all that was written from `start` on.
    pub fn wrap_in_section(&mut self, id: u8, start: usize) {
        let end = self.len();
        self.byte(id);
        self.count(end - start);
        let header_length = self.len() - end;
        self.bytes[start..].rotate_right(header_length);
    }
}
