//! Global memory, and its check of bounds.
//!
//! Each buffer or variable is a *region*, and lies in the middle of a window of 2^38 addresses of its own. The high
//! bits of an address thus name its region at once, and an access that misses a region cannot hit another. Only a
//! region whose address the caller has given lies elsewhere, and is found by binary search.

use std::ops::Range;

use smalti_ir::{Error, Result, bail, ensure, error};

use super::AccessKind;
use super::journal::Journal;
use crate::bits::read_le;

const WINDOW_BITS: u32 = 38;
const MAX_WINDOWS: usize = 255;
/// A host's heap lies below the windows or above them.
const FREE_ADDRESSES: [Range<u64>; 2] = [1..1 << WINDOW_BITS, (MAX_WINDOWS as u64 + 1) << WINDOW_BITS..1 << 48];

/// The first contents of a region.
#[derive(Clone)]
pub struct Image {
    pub name: String,
    pub bytes: Vec<u8>,
    pub is_constant: bool,
}

impl Image {
    /// A writable region of `size` zeros.
    pub fn zeroed(name: &str, size: usize) -> Self {
        Self { name: name.to_owned(), bytes: vec![0; size], is_constant: false }
    }

    /// Puts `value` into the field of `size` bytes at `offset`.
    pub fn set(&mut self, offset: usize, size: usize, value: u64) {
        self.bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
}

pub const fn address_of_region(index: usize) -> u64 {
    (index as u64 + 1) << WINDOW_BITS | 1 << (WINDOW_BITS - 1)
}

/// All that is known of a region but its bytes.
struct Extent {
    name: String,
    start: u64,
    size: usize,
    is_constant: bool,
}

/// Which region an address is in.
#[derive(Default)]
struct Map {
    extents: Vec<Extent>,
    /// The region in each window.
    windows: Vec<usize>,
    /// The other regions, in the order of their addresses.
    placed: Vec<usize>,
}

impl Map {
    /// The region that an access at `address` is meant for.
    #[inline]
    fn region(&self, address: u64) -> Option<usize> {
        // The first window starts at 2^38, so that small integers are no addresses.
        let window = ((address >> WINDOW_BITS) as usize).wrapping_sub(1);
        if let Some(&region) = self.windows.get(window) {
            return Some(region);
        }
        let starting_before = self.placed.partition_point(|&region| self.extents[region].start <= address);
        self.placed[..starting_before].last().copied()
    }

    /// The region of an access, and its bytes there.
    #[inline]
    fn find(&self, address: u64, size: usize, kind: AccessKind<'_>) -> Result<(usize, Range<usize>)> {
        let Some(region) = self.region(address) else {
            bail!("out of bounds: {} {size} bytes at {address:#x}, which is in no buffer", kind.verb())
        };
        let extent = &self.extents[region];
        let offset = address.wrapping_sub(extent.start);
        if offset.saturating_add(size as u64) > extent.size as u64 {
            return Err(outside(kind, size, offset as i64, extent));
        }
        ensure!(
            !extent.is_constant || matches!(kind, AccessKind::Read),
            "{} {}, which is constant",
            kind.verb(),
            extent.name
        );
        Ok((region, offset as usize..offset as usize + size))
    }
}

#[cold]
fn outside(kind: AccessKind<'_>, size: usize, offset: i64, extent: &Extent) -> Error {
    error!(
        "out of bounds: {} {size} bytes at offset {offset} of {}, which has {} bytes",
        kind.verb(),
        extent.name,
        extent.size
    )
}

/// The global memory of a launch.
#[derive(Default)]
pub struct Regions<'a> {
    map: Map,
    bytes: Vec<&'a mut [u8]>,
    /// For each region, whether the launch has written to it.
    is_written: Vec<bool>,
}

impl<'a> Regions<'a> {
    /// Adds a region in the next window, and gives its address.
    pub fn add(&mut self, name: String, bytes: &'a mut [u8], is_constant: bool) -> Result<u64> {
        ensure!(self.map.windows.len() < MAX_WINDOWS, "a kernel can have at most {MAX_WINDOWS} buffers and variables");
        let start = address_of_region(self.map.windows.len());
        self.map.windows.push(self.bytes.len());
        self.push(Extent { name, start, size: bytes.len(), is_constant }, bytes);
        Ok(start)
    }

    /// Adds a region at `start`, and gives that address.
    pub fn place(&mut self, name: String, bytes: &'a mut [u8], start: u64) -> Result<u64> {
        let end = start.saturating_add(bytes.len() as u64);
        let is_free = FREE_ADDRESSES.iter().any(|free| free.start <= start && end <= free.end);
        ensure!(is_free, "{name} cannot lie at {start:#x}, which the simulator uses itself");
        let Map { extents, placed, .. } = &mut self.map;
        let position = placed.partition_point(|&region| extents[region].start <= start);
        // The placed regions are disjoint and in order, so only the one before and the one after can overlap this.
        let mut neighbours = placed[position.saturating_sub(1)..].iter().take(2).map(|&region| &extents[region]);
        if let Some(other) = neighbours.find(|other| other.start < end && start < other.start + other.size as u64) {
            bail!("{name} overlaps {}", other.name);
        }
        placed.insert(position, self.bytes.len());
        self.push(Extent { name, start, size: bytes.len(), is_constant: false }, bytes);
        Ok(start)
    }

    fn push(&mut self, extent: Extent, bytes: &'a mut [u8]) {
        self.map.extents.push(extent);
        self.bytes.push(bytes);
        self.is_written.push(false);
    }

    /// For a workgroup that runs alone.
    pub fn exclusive(&mut self) -> Global<'_> {
        let bytes = self.bytes.iter_mut().map(|bytes| &mut **bytes).collect();
        Global { map: &self.map, backing: Backing::Exclusive { bytes, is_written: &mut self.is_written } }
    }

    /// For a workgroup that runs beside others.
    pub fn speculative(&self) -> Global<'_> {
        let bytes = self.bytes.iter().map(|bytes| &**bytes).collect();
        let journal = Journal::new(self.bytes.len());
        Global {
            map: &self.map,
            backing: Backing::Speculative { bytes, is_written: &self.is_written, journal, copy: Vec::new() },
        }
    }
}

/// Global memory as one workgroup has it.
pub struct Global<'a> {
    map: &'a Map,
    backing: Backing<'a>,
}

enum Backing<'a> {
    Exclusive {
        bytes: Vec<&'a mut [u8]>,
        is_written: &'a mut [bool],
    },
    Speculative {
        bytes: Vec<&'a [u8]>,
        is_written: &'a [bool],
        journal: Journal,
        /// The bytes of the latest read. Other threads share the regions, so those cannot be lent as mutable.
        copy: Vec<u8>,
    },
}

impl Global<'_> {
    #[inline]
    pub fn bytes(&mut self, address: u64, size: usize, kind: AccessKind<'_>) -> Result<&mut [u8]> {
        let (region, range) = self.map.find(address, size, kind)?;
        let addresses = address..address + size as u64;
        match (&mut self.backing, kind) {
            (Backing::Exclusive { bytes, is_written }, _) => {
                is_written[region] |= !matches!(kind, AccessKind::Read);
                Ok(&mut bytes[region][range])
            }
            (Backing::Speculative { bytes, is_written, journal, copy }, AccessKind::Read) => {
                journal.read(region, addresses, is_written[region])?;
                copy.clear();
                copy.extend_from_slice(&bytes[region][range]);
                Ok(copy)
            }
            (Backing::Speculative { journal, .. }, AccessKind::Write(_)) => journal.write(region, addresses),
            (Backing::Speculative { .. }, AccessKind::Atomic) => bail!("an atomic needs the real memory"),
        }
    }

    /// The bytes from `address` to the end of its region.
    pub fn room(&self, address: u64) -> usize {
        let extent = self.map.region(address).map(|region| &self.map.extents[region]);
        extent.map_or(0, |extent| (extent.size as u64).saturating_sub(address.wrapping_sub(extent.start)) as usize)
    }

    pub(super) fn into_journal(self) -> Option<Journal> {
        match self.backing {
            Backing::Exclusive { .. } => None,
            Backing::Speculative { journal, .. } => Some(journal),
        }
    }

    /// An integer of `size` bytes that the runtime keeps.
    pub fn read(&mut self, address: u64, size: usize) -> Result<u64> {
        Ok(read_le(self.bytes(address, size, AccessKind::Read)?))
    }

    /// The host's write. It counts as atomic, which makes a workgroup that prints run alone.
    pub fn write(&mut self, address: u64, size: usize, value: u64) -> Result<()> {
        self.bytes(address, size, AccessKind::Atomic)?.copy_from_slice(&value.to_le_bytes()[..size]);
        Ok(())
    }
}
