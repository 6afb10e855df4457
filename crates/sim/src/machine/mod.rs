//! What both kinds of kernel run on: the memories, the host, and the scheduling of workgroups and waves.
//!
//! A [`Grid`] runs workgroups. Each gets a [`Machine`], through which its waves reach all memory. Every access takes
//! effect at once and in one order. The checks then ask whether a GPU would have guaranteed that order.

mod global;
mod grid;
mod hostcall;
mod journal;
mod lds;
mod outstanding_stores;
mod printf;
mod runtime;
pub mod space;
mod workgroup;

use std::ops::Range;

pub use global::{Global, Image, Regions, address_of_region};
pub use grid::Grid;
use hostcall::Host;
use lds::Lds;
use outstanding_stores::OutstandingStores;
pub use runtime::{DISPATCH_PACKET, HOSTCALL_BUFFER, IMPLICIT_ARGUMENTS, RUNTIME_REGIONS, runtime_images};
use smalti_ir::{Error, Result, error};
pub use space::Pointer;
pub use workgroup::{Runner, STEPS_PER_TIME_SLICE, State, Status};

/// Where LDS and private memory appear among flat addresses.
pub const LDS_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// What memory holds before it is written. It is a NaN in each float format of 16 bits or more.
pub const UNINITIALIZED: u64 = 0x7FF5_7FF5_7FF5_7FF5;

/// A value for each lane. A wave of 32 uses the first half.
pub type Lanes = [u64; 64];

/// Leads from an instruction, which is known by its [`Status::pc`], to the kernel's source.
pub trait SourceMap: Send + Sync {
    /// `error` at the kernel's source, with notes that lead to the instruction.
    fn locate(&self, error: Error, pc: u32) -> Error;

    /// A note that points at the kernel's source.
    fn note(&self, message: &str, pc: u32) -> Error;
}

/// How an instruction uses memory.
#[derive(Clone, Copy)]
pub enum AccessKind<'d> {
    Read,
    /// It is going to write these bytes.
    Write(&'d [u8]),
    /// It reads or changes the bytes atomically.
    Atomic,
}

impl AccessKind<'_> {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Read => "reads",
            Self::Write(_) => "writes",
            Self::Atomic => "atomically updates",
        }
    }
}

/// What a workgroup can reach.
pub struct Machine<'a> {
    pub global: Global<'a>,
    pub lds: &'a mut Lds,
    pub host: &'a mut Host,
    pub outstanding_stores: OutstandingStores,
    /// The private memory of each thread, one after another.
    private: &'a mut [u8],
    private_bytes: usize,
    /// Numbers the instructions that write, so that the lanes of one can be told from those of another.
    store_id: u32,
}

impl Machine<'_> {
    /// Starts an instruction that writes.
    pub fn start_write(&mut self) {
        self.store_id = self.store_id.wrapping_add(1);
    }

    /// The `size` bytes at `pointer`, once the access of `lane` to them has been checked.
    #[inline]
    pub fn bytes(
        &mut self,
        wave: &Status,
        lane: usize,
        pointer: Pointer,
        size: usize,
        kind: AccessKind<'_>,
    ) -> Result<&mut [u8]> {
        let Pointer { space, address } =
            if pointer.space == space::FLAT { Pointer::from_flat(pointer.address) } else { pointer };
        let bytes = match space {
            space::LDS => self.lds.bytes(wave, address, size, kind, self.store_id),
            space::PRIVATE => {
                let own = self.private_bytes;
                let memory = &mut self.private[wave.thread(lane) * own..][..own];
                let bytes = memory.get_mut(address as usize..address as usize + size);
                bytes.ok_or_else(|| {
                    error!("out of bounds: {} {size} bytes at {address} of {own} of private memory", kind.verb())
                })
            }
            _ => self.global.bytes(address, size, kind),
        };
        bytes.map_err(|error| extend(&error, &format!(" (thread {})", wave.thread(lane))))
    }

    /// Stores `data` for one lane. The instruction must have called [`start_write`](Self::start_write).
    #[inline]
    pub fn store(&mut self, wave: &Status, lane: usize, pointer: Pointer, data: &[u8]) -> Result<()> {
        self.bytes(wave, lane, pointer, data.len(), AccessKind::Write(data))?.copy_from_slice(data);
        Ok(())
    }

    /// Why a wave that has reached a trap stops.
    pub fn trap(&mut self, wave: &Status) -> Error {
        match self.host.last_stderr.take() {
            Some(last_stderr) => error!("{}", last_stderr.trim_end()),
            None => error!("wave {} has reached a trap", wave.index),
        }
    }
}

/// `error` with more words at the end of its message.
#[cold]
fn extend(error: &Error, words: &str) -> Error {
    error.notes().iter().cloned().fold(error!("{}{words}", error.message()), Error::with_note)
}

#[inline]
fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}
