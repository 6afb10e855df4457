//! Reading bytes and numbers.

use std::ops::Range;

use smalti_ir::{Error, Result, ensure, error};

use crate::format::{PADDING, section};

/// A place in some part of a file. No read goes past the end of that part.
#[derive(Clone)]
pub struct Cursor<'a> {
    /// From the start of the file to the end of the part.
    bytes: &'a [u8],
    offset: usize,
}

#[cold]
fn ends_early() -> Error {
    error!("the data ends too early")
}

#[cold]
fn too_many(count: u64, remaining: usize) -> Error {
    error!("{count} items cannot fit in the {remaining} bytes left")
}

impl<'a> Cursor<'a> {
    #[inline]
    pub(super) fn new(file: &'a [u8], range: Range<usize>) -> Self {
        Self { bytes: &file[..range.end], offset: range.start }
    }

    pub(super) fn offset(&self) -> usize {
        self.offset
    }

    #[inline]
    pub(super) fn remaining(&self) -> usize {
        self.bytes.len() - self.offset
    }

    /// Steps over `length` bytes, and returns where they lie.
    #[inline]
    pub(super) fn skip(&mut self, length: u64) -> Result<Range<usize>> {
        if length > self.remaining() as u64 {
            return Err(ends_early());
        }
        let start = self.offset;
        self.offset += length as usize;
        Ok(start..self.offset)
    }

    /// Reads `length` bytes.
    #[inline]
    pub fn take(&mut self, length: u64) -> Result<&'a [u8]> {
        Ok(&self.bytes[self.skip(length)?])
    }

    /// Reads a byte.
    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        let byte = *self.bytes.get(self.offset).ok_or_else(ends_early)?;
        self.offset += 1;
        Ok(byte)
    }

    /// Reads an unsigned number. The zeros at the low end of its first byte count the bytes that follow.
    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64> {
        if let Some(&byte) = self.bytes.get(self.offset).filter(|&byte| byte & 1 == 1) {
            self.offset += 1;
            return Ok(u64::from(byte >> 1));
        }
        if let Some(&pair) = self.bytes[self.offset..].first_chunk().filter(|pair: &&[u8; 2]| pair[0] & 3 == 2) {
            self.offset += 2;
            return Ok(u64::from(u16::from_le_bytes(pair) >> 2));
        }
        self.long_varint()
    }

    #[inline]
    fn long_varint(&mut self) -> Result<u64> {
        match self.bytes[self.offset..].first_chunk() {
            Some(&word @ [1..=255, _, _, _, _, _, _, _]) => {
                let length = word[0].trailing_zeros() + 1;
                self.offset += length as usize;
                Ok(u64::from_le_bytes(word) << (64 - 8 * length) >> (64 - 7 * length))
            }
            _ => self.varint_by_bytes(),
        }
    }

    fn varint_by_bytes(&mut self) -> Result<u64> {
        let first = self.byte()?;
        let more = first.trailing_zeros();
        let rest = self.take(more.into())?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        Ok(if first == 0 { rest } else { (rest << 8 | u64::from(first)) >> (more + 1) })
    }

    /// Reads a signed number.
    #[inline]
    pub fn signed(&mut self) -> Result<i64> {
        self.flagged().map(|(magnitude, is_negative)| if is_negative { !magnitude } else { magnitude } as i64)
    }

    /// Reads a number that has a flag in its lowest bit.
    #[inline]
    pub fn flagged(&mut self) -> Result<(u64, bool)> {
        self.varint().map(|packed| (packed >> 1, packed & 1 == 1))
    }

    /// Reads the length of a list whose items take at least a byte each.
    #[inline(always)]
    pub fn count(&mut self) -> Result<usize> {
        let count = self.varint()?;
        if count <= self.remaining() as u64 { Ok(count as usize) } else { Err(too_many(count, self.remaining())) }
    }

    /// Reads a length, and that many bytes.
    pub fn blob(&mut self) -> Result<&'a [u8]> {
        let length = self.varint()?;
        self.take(length)
    }

    pub(super) fn until_nul(&mut self) -> Result<&'a [u8]> {
        let length = self.bytes[self.offset..].iter().position(|&byte| byte == 0).ok_or_else(ends_early)?;
        Ok(&self.take(length as u64 + 1)?[..length])
    }

    pub(super) fn align(&mut self, alignment: u64) -> Result<()> {
        ensure!(alignment.is_power_of_two(), "the alignment {alignment} is not a power of two");
        let padding = self.take((self.offset as u64).wrapping_neg() & (alignment - 1))?;
        ensure!(padding.iter().all(|&byte| byte == PADDING), "this is not padding");
        Ok(())
    }

    /// Steps over a section, and returns its id and where its contents lie.
    pub(super) fn section(&mut self) -> Result<(u8, Range<usize>)> {
        let id = self.byte()?;
        let length = self.varint()?;
        if id & section::ALIGNED != 0 {
            let alignment = self.varint()?;
            self.align(alignment)?;
        }
        Ok((id & !section::ALIGNED, self.skip(length)?))
    }

    /// Steps over a section that must have this id.
    pub(super) fn section_of(&mut self, expected: u8) -> Result<Range<usize>> {
        let (id, range) = self.section()?;
        ensure!(id == expected, "expected section {expected}, found section {id}");
        Ok(range)
    }
}

/// The item of `table` that a number from the file refers to.
#[inline]
pub(super) fn lookup<'t, T>(table: &'t [T], number: u64, noun: &str) -> Result<&'t T> {
    usize::try_from(number).ok().and_then(|index| table.get(index)).ok_or_else(|| missing(noun, number))
}

/// As [`lookup`], to change the item.
#[inline]
pub(super) fn lookup_mut<'t, T>(table: &'t mut [T], number: u64, noun: &str) -> Result<&'t mut T> {
    usize::try_from(number).ok().and_then(|index| table.get_mut(index)).ok_or_else(|| missing(noun, number))
}

#[cold]
pub(super) fn missing(noun: &str, number: u64) -> Error {
    error!("there is no {noun} with the number {number}")
}
