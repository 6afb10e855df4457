//! Global memory. Each region lies in the middle of a wide window of addresses of its own, so that an access which
//! misses it is still known to be meant for it.

use smalti_ir::{Error, Result, ensure, error};

use super::Use;

const WINDOW_BITS: u32 = 38;
/// A buffer resource holds 48 bits of an address.
const MAX_REGIONS: usize = (1 << (48 - WINDOW_BITS)) - 1;

/// The first contents of a region.
#[derive(Clone)]
pub struct Image {
    pub name: String,
    pub bytes: Vec<u8>,
    pub is_constant: bool,
}

pub struct Global<'a> {
    own: Vec<Image>,
    lent: Vec<(String, &'a mut [u8])>,
}

pub const fn address_of_region(index: usize) -> u64 {
    (index as u64 + 1) << WINDOW_BITS | 1 << (WINDOW_BITS - 1)
}

impl<'a> Global<'a> {
    pub fn new(images: impl Iterator<Item = Image>) -> Self {
        Self { own: images.collect(), lent: Vec::new() }
    }

    /// Adds a region, and gives its address.
    pub fn lend(&mut self, name: String, bytes: &'a mut [u8]) -> Result<u64> {
        let index = self.own.len() + self.lent.len();
        ensure!(index < MAX_REGIONS, "a kernel can have at most {MAX_REGIONS} buffers and variables");
        self.lent.push((name, bytes));
        Ok(address_of_region(index))
    }

    #[inline]
    pub fn bytes(&mut self, address: u64, size: usize, how: Use<'_>) -> Result<&mut [u8]> {
        let (index, own) = (((address >> WINDOW_BITS) as usize).wrapping_sub(1), self.own.len());
        let (name, bytes): (&str, &mut [u8]) =
            match (self.own.get_mut(index), self.lent.get_mut(index.wrapping_sub(own))) {
                (Some(image), _) => {
                    ensure!(
                        !image.is_constant || matches!(how, Use::Read),
                        "{} {}, which is constant",
                        how.verb(),
                        image.name
                    );
                    (&image.name, &mut image.bytes)
                }
                (_, Some((name, bytes))) => (name, bytes),
                _ => {
                    return Err(error!(
                        "out of bounds: {} {size} bytes at {address:#x}, which is in no buffer",
                        how.verb()
                    ));
                }
            };
        let (offset, length) = (address.wrapping_sub(address_of_region(index)) as i64, bytes.len());
        let inside = usize::try_from(offset).ok().and_then(|start| bytes.get_mut(start..start + size));
        inside.ok_or_else(|| outside(how, size, offset, name, length))
    }

    /// An integer of `size` bytes that the runtime keeps.
    pub fn read(&mut self, address: u64, size: usize) -> Result<u64> {
        Ok(self.bytes(address, size, Use::Read)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    pub fn write(&mut self, address: u64, size: usize, value: u64) -> Result<()> {
        self.bytes(address, size, Use::Update).map(|bytes| bytes.copy_from_slice(&value.to_le_bytes()[..size]))
    }
}

#[cold]
fn outside(how: Use<'_>, size: usize, offset: i64, name: &str, length: usize) -> Error {
    error!("out of bounds: {} {size} bytes at offset {offset} of {name}, which has {length} bytes", how.verb())
}
