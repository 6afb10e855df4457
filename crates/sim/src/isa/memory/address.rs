//! Where each lane's access goes.
//!
//! A buffer resource has 128 bits: a base of 48, a stride of 16, a size of 32, and 32 of flags. The hardware drops an
//! access beyond the size, word by word. One within it must still hit a buffer of the launch.

use smalti_ir::{Result, ensure};

use crate::arch::Arch;
use crate::bits::mask;
use crate::isa::decoder::{Decoder, Uniform};
use crate::isa::syntax::OperandKind;
use crate::isa::types::{U32, U64};
use crate::isa::wave::Wave;
use crate::lanes::lanes_of;
use crate::machine::space;
use crate::machine::{Lanes, Pointer};
use crate::timing::Direction;

/// The flag of a resource that gives each lane a part of its own.
const ADD_TID_ENABLE: u32 = 1 << 23;

/// The resource through which gfx90a reaches private memory.
pub const SCRATCH_RESOURCE: [u32; 4] = [0, 0, u32::MAX, ADD_TID_ENABLE];

/// The sum of a vector, a scalar and a constant.
#[derive(Clone, Copy)]
pub struct Address {
    kind: Kind,
    vector: Option<VectorPart>,
    scalar: Uniform,
    pub offset: i64,
}

/// The registers that give each lane an address, or an offset, of its own.
#[derive(Clone, Copy)]
struct VectorPart {
    first: usize,
    count: usize,
}

#[derive(Clone, Copy)]
enum Kind {
    Space(u32),
    /// The resource is in four scalar registers from `first` on.
    Buffer {
        first: usize,
        arch: Arch,
    },
}

/// The addresses of one instruction.
pub struct Addresses {
    space: u32,
    addresses: Lanes,
    /// The bytes from each address to the end of its resource.
    room: [u32; 64],
}

impl Addresses {
    /// Where `lane` goes, `offset` bytes further. A flat address is resolved to its memory.
    #[inline]
    pub fn of(&self, lane: usize, offset: u64) -> Pointer {
        let address = self.addresses[lane].wrapping_add(offset);
        match self.space {
            space::FLAT => Pointer::from_flat(address),
            space::GLOBAL => Pointer { space: space::GLOBAL, address },
            space => Pointer { space, address: address & mask(32) },
        }
    }

    /// Tells the wave's trace, if it keeps one, that each lane moves `bytes` at each of the `offsets`.
    #[inline]
    pub fn record(
        &self,
        wave: &mut Wave,
        direction: Direction,
        bytes: usize,
        offsets: impl ExactSizeIterator<Item = u64>,
    ) {
        let active = wave.active();
        let Some(trace) = &mut wave.trace else { return };
        let is_pair = offsets.len() > 1;
        for offset in offsets {
            let reaching = || lanes_of(active).filter(|&lane| self.inside(lane, bytes) > 0);
            let lanes: Vec<_> = reaching().map(|lane| (lane, self.of(lane, offset).address)).collect();
            match reaching().next().map_or(self.space, |lane| self.of(lane, offset).space) {
                space::LDS => trace.in_lds(direction, bytes, is_pair, &lanes),
                space::PRIVATE => trace.in_private(direction, bytes, wave.status.index, &lanes),
                _ => trace.in_global(direction, bytes, &lanes),
            }
        }
    }

    /// How many of a lane's `bytes` are not dropped.
    #[inline]
    pub fn inside(&self, lane: usize, bytes: usize) -> usize {
        let room = self.room[lane] as usize;
        if bytes <= room { bytes } else { room / 4 * 4 }
    }
}

impl Address {
    pub fn in_lds(register: usize, offset: i64) -> Self {
        Self {
            kind: Kind::Space(space::LDS),
            vector: Some(VectorPart { first: register, count: 1 }),
            scalar: Uniform::Constant(0),
            offset,
        }
    }

    /// The memory that the instruction is for, which a flat one only knows when it runs.
    pub fn space(&self) -> u32 {
        if let Kind::Space(space) = self.kind { space } else { space::GLOBAL }
    }

    pub fn resolve(&self, wave: &Wave) -> Result<Addresses> {
        let scalar = self.scalar.get(wave);
        let offset = |lane: usize| {
            let vector = self.vector.map_or(0, |VectorPart { first, count }| wave.get_vectors(first, count, lane));
            vector.wrapping_add_signed(self.offset)
        };
        let plain = |space: u32, scalar: u64| Addresses {
            space,
            addresses: std::array::from_fn(|lane| offset(lane).wrapping_add(scalar)),
            room: [u32::MAX; 64],
        };
        let (first, arch) = match self.kind {
            Kind::Space(space) => return Ok(plain(space, scalar)),
            Kind::Buffer { first, arch } => (first, arch),
        };

        let size = wave.scalars[first + 2];
        let flags = wave.scalars[first + 3];
        if flags == ADD_TID_ENABLE {
            // The scalar counts the bytes of all lanes.
            return Ok(plain(space::PRIVATE, scalar / wave.size as u64));
        }
        ensure!(arch.is_raw_buffer(flags), "the flags {flags:#x} do not make a raw buffer on {}", arch.name());
        let base = (wave.get_scalars(first, 2) & mask(48)) + (scalar & mask(32));
        Ok(Addresses {
            space: space::GLOBAL,
            addresses: std::array::from_fn(|lane| base + (offset(lane) & mask(32))),
            room: std::array::from_fn(|lane| size.saturating_sub(offset(lane) as u32)),
        })
    }
}

impl Decoder<'_> {
    /// Reads an address whose vector part is the operand `vector`. The scalar parts start at the operand `scalar`.
    pub(super) fn address(&mut self, family: &str, vector: usize, scalar: usize) -> Result<Address> {
        let vector = match self.operand(vector)?.kind {
            OperandKind::Nothing => None,
            _ => {
                let registers = self.read_vectors(vector, 1)?;
                Some(VectorPart { first: registers.start, count: registers.len() })
            }
        };
        let (kind, scalar) = match family {
            "global" => (Kind::Space(space::GLOBAL), self.uniform(scalar, U64)?),
            "scratch" => (Kind::Space(space::PRIVATE), self.uniform(scalar, U32)?),
            "buffer" => {
                let OperandKind::Scalars { first, count: 4 } = self.operand(scalar)?.kind else {
                    return Err(self.unsupported_operands());
                };
                self.read_scalars(first, 4);
                self.flag("offen");
                (Kind::Buffer { first, arch: self.arch }, self.uniform(scalar + 1, U32)?)
            }
            _ => (Kind::Space(space::FLAT), Uniform::Constant(0)),
        };
        Ok(Address { kind, vector, scalar, offset: self.take_number("offset")?.unwrap_or(0) })
    }
}
