//! What both kinds of kernel run on: the memories, the host, and the scheduling of workgroups and waves.

mod global;
mod grid;
mod hostcall;
mod journal;
mod late_stores;
mod lds;
mod printf;
mod runtime;
mod workgroup;

pub use global::{Global, Image, Regions, address_of_region};
pub use grid::Grid;
use hostcall::Host;
use late_stores::LateStores;
use lds::Lds;
pub use lds::Use;
pub use runtime::{DISPATCH_PACKET, HOSTCALL_BUFFER, IMPLICIT_ARGUMENTS, RUNTIME_REGIONS, runtime_images};
use smalti_ir::{Error, Result, error};
pub use workgroup::{Pause, Runner, STEPS_PER_TURN, Status};

use crate::text::space;

/// Where LDS and private memory appear among flat addresses.
pub const LDS_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// What memory holds before it is written. It is a NaN in each float format of 16 bits or more.
pub const GARBAGE: u64 = 0x7FF5_7FF5_7FF5_7FF5;

/// A value for each lane. A wave of 32 uses the first half.
pub type Lanes = [u64; 64];

/// Where the instructions of a kernel come from. Each is known by a number, [`Status::line`].
pub trait Places: Send + Sync {
    /// `error` at the kernel's source, with notes that lead to the instruction.
    fn blame(&self, error: Error, line: u32) -> Error;

    /// A note that points at the kernel's source.
    fn note(&self, message: &str, line: u32) -> Error;
}

/// What a workgroup can reach.
pub struct Machine<'a> {
    pub global: Global<'a>,
    pub lds: &'a mut Lds,
    pub host: &'a mut Host,
    pub late_stores: LateStores,
    /// The private memory of each thread, one after another.
    private: &'a mut [u8],
    private_bytes: usize,
    /// Counts writes from 1, so that the lanes of one instruction can be told from those of another.
    serial: u32,
}

/// The memory that a flat address is in, and the address there.
#[inline]
pub fn resolve_flat(address: u64) -> (u32, u64) {
    match address & !u64::from(u32::MAX) {
        LDS_APERTURE => (space::LDS, address - LDS_APERTURE),
        PRIVATE_APERTURE => (space::PRIVATE, address - PRIVATE_APERTURE),
        _ => (space::GLOBAL, address),
    }
}

impl Machine<'_> {
    /// Starts an instruction that writes.
    pub fn start_write(&mut self) {
        self.serial = self.serial.checked_add(1).unwrap_or(1);
    }

    /// The `size` bytes at `address`, which `lane` uses in this way.
    #[inline]
    pub fn bytes(
        &mut self,
        wave: &Status,
        lane: usize,
        (space, address): (u32, u64),
        size: usize,
        how: Use<'_>,
    ) -> Result<&mut [u8]> {
        let (space, address) = if space == space::FLAT { resolve_flat(address) } else { (space, address) };
        let bytes = match space {
            space::LDS => self.lds.bytes(wave, address, size, how, self.serial),
            space::PRIVATE => {
                let own = self.private_bytes;
                let memory = &mut self.private[wave.thread(lane) * own..][..own];
                let bytes = memory.get_mut(address as usize..address as usize + size);
                bytes.ok_or_else(|| {
                    error!("out of bounds: {} {size} bytes at {address} of {own} of private memory", how.verb())
                })
            }
            _ => self.global.bytes(address, size, how),
        };
        bytes.map_err(|error| extend(&error, &format!(" (thread {})", wave.thread(lane))))
    }

    /// Why a wave that has reached a trap stops.
    pub fn trap(&mut self, wave: &Status) -> Error {
        match self.host.complaint.take() {
            Some(complaint) => error!("{}", complaint.trim_end()),
            None => error!("wave {} has reached a trap", wave.index),
        }
    }
}

/// `error` with more words at the end of its message.
#[cold]
fn extend(error: &Error, words: &str) -> Error {
    error.notes().iter().cloned().fold(error!("{}{words}", error.message()), Error::with_note)
}
