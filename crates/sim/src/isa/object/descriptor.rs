//! The kernel descriptor: 64 bytes that tell the hardware how to start a wave. LLVM's AMDGPUUsage has the layout.

use std::ops::Range;

use smalti_ir::{Result, ensure, error};

use crate::arch::Arch;
use crate::bits::mask;
use crate::bits::read_le;
use crate::isa::registers::Registers;
use crate::isa::wave::{ACCUMULATORS, Mode};

/// A kernel with preloaded arguments starts with code of this size that loads them, for firmware that does not.
const PRELOAD_HEADER_BYTES: u64 = 256;

/// The stack that HIP gives a thread whose calls have no known depth.
const DYNAMIC_STACK_BYTES: u32 = 1024;
const MAX_PRIVATE_BYTES: u32 = 1 << 18;

/// The words of the descriptor that hold fields of bits, by their offsets.
const COMPUTE_PGM_RSRC3: usize = 44;
const COMPUTE_PGM_RSRC1: usize = 48;
const COMPUTE_PGM_RSRC2: usize = 52;
const KERNEL_CODE_PROPERTIES: usize = 56;

/// What a kernel can ask for in its first scalar registers. They come in this order, as do the bits that ask.
#[derive(Clone, Copy)]
pub enum UserSgpr {
    ScratchResource,
    DispatchPacket,
    Queue,
    ArgumentSegment,
    DispatchId,
    FlatScratch,
    PrivateSize,
}

pub struct Descriptor {
    /// Where a wave starts without preloaded arguments, and where with them.
    pub entry: u64,
    pub preloaded_entry: u64,
    pub lds_bytes: u32,
    pub private_bytes: u32,
    pub user_sgprs: Vec<UserSgpr>,
    /// The words of the arguments that follow them.
    pub preloaded_words: Range<usize>,
    /// How many scalar registers those two have. The ids of the workgroup follow.
    pub user_registers: usize,
    pub has_workgroup_id: [bool; 3],
    pub mode: Mode,
    /// On RDNA, whether a workgroup spans two compute units, each with a cache of its own.
    pub is_wgp_mode: bool,
    /// What a wave takes of its SIMD's vector registers.
    pub allocated_registers: u32,
    vector_registers: usize,
    accumulators: usize,
}

impl Descriptor {
    pub fn read(image: &[u8], address: u64, arch: Arch) -> Result<Self> {
        let bytes = image.get(address as usize..).and_then(|rest| rest.get(..64));
        let bytes = bytes.ok_or_else(|| error!("the code object is damaged: no segment holds the descriptor"))?;
        let word = |offset: usize| read_le(&bytes[offset..][..4]);
        let field = |offset: usize, start: u32, bits: u32| (word(offset) >> start & mask(bits)) as usize;
        let is_set = |offset: usize, bit: u32| field(offset, bit, 1) == 1;

        let is_wave32 = arch.is_rdna() && is_set(KERNEL_CODE_PROPERTIES, 10);
        ensure!(is_wave32 == arch.is_rdna(), "on {}, the simulator has only waves of 32 threads", arch.name());
        let uses_dynamic_stack = is_set(KERNEL_CODE_PROPERTIES, 11);
        let stack = if uses_dynamic_stack { DYNAMIC_STACK_BYTES } else { 0 };
        let private_bytes = (word(4) as u32).saturating_add(stack);
        ensure!(
            private_bytes <= MAX_PRIVATE_BYTES,
            "a thread can have {MAX_PRIVATE_BYTES} bytes of scratch, not {private_bytes}"
        );

        let first_word = field(KERNEL_CODE_PROPERTIES, 23, 9);
        let preloaded_words = first_word..first_word + field(KERNEL_CODE_PROPERTIES, 16, 7);
        let header = if preloaded_words.is_empty() { 0 } else { PRELOAD_HEADER_BYTES };

        // The entry is given by its distance from the descriptor.
        let entry = address.wrapping_add(read_le(&bytes[16..24]));

        // Registers are counted in granules, less one.
        let allocated_registers = (field(COMPUTE_PGM_RSRC1, 0, 6) + 1) * if arch == Arch::Gfx908 { 4 } else { 8 };
        let (vector_registers, accumulators) = match arch {
            _ if arch.is_rdna() => (allocated_registers, 0),
            // It has a file for each kind, and a wave gets equally many of both.
            Arch::Gfx908 => (allocated_registers, allocated_registers),
            // One file holds both kinds, and the descriptor says where the accumulators begin.
            _ => {
                let vector_registers = 4 * (field(COMPUTE_PGM_RSRC3, 0, 6) + 1);
                (vector_registers, allocated_registers.saturating_sub(vector_registers))
            }
        };

        use UserSgpr::*;
        let all = [ScratchResource, DispatchPacket, Queue, ArgumentSegment, DispatchId, FlatScratch, PrivateSize];
        Ok(Self {
            entry,
            preloaded_entry: entry.wrapping_add(header),
            lds_bytes: word(0) as u32,
            private_bytes,
            user_sgprs: all.into_iter().filter(|&it| is_set(KERNEL_CODE_PROPERTIES, it as u32)).collect(),
            preloaded_words,
            user_registers: field(COMPUTE_PGM_RSRC2, 1, 5),
            has_workgroup_id: [7, 8, 9].map(|bit| is_set(COMPUTE_PGM_RSRC2, bit)),
            // FLOAT_ROUND_MODE with FLOAT_DENORM_MODE, and FP16_OVFL.
            mode: Mode::new(field(COMPUTE_PGM_RSRC1, 12, 8) as u32, is_set(COMPUTE_PGM_RSRC1, 26)),
            is_wgp_mode: arch.is_rdna() && is_set(COMPUTE_PGM_RSRC1, 29),
            allocated_registers: allocated_registers as u32,
            vector_registers,
            accumulators,
        })
    }

    /// Fails if an instruction uses a vector register that the wave does not get.
    pub fn check_registers(&self, registers: &Registers) -> Result<()> {
        for last in registers.all().filter_map(|span| span.vectors()).map(|range| range.end - 1) {
            let (kind, number, granted) = match last.checked_sub(ACCUMULATORS) {
                Some(number) => ('a', number, self.accumulators),
                None => ('v', last, self.vector_registers),
            };
            ensure!(number < granted, "uses {kind}{number}, but the descriptor asks for only {granted} such registers");
        }
        Ok(())
    }
}
