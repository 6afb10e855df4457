//! The kernel descriptor: 64 bytes that tell the hardware how to start a wave. LLVM's AMDGPUUsage has the layout.

use std::ops::Range;

use smalti_ir::{Result, ensure, error};

use crate::arch::Arch;
use crate::atomics::number;
use crate::float::mask;
use crate::isa::decoder::Registers;
use crate::isa::wave::{ACCUMULATORS, Mode};

/// A kernel with preloaded arguments starts with code of this size that loads them, for firmware that does not.
const PRELOAD_HEADER_BYTES: u64 = 256;

/// The stack that HIP gives a thread whose calls have no known depth.
const DYNAMIC_STACK_BYTES: u32 = 1024;
const MAX_PRIVATE_BYTES: u32 = 1 << 18;

/// What can be asked for in the first scalar registers. They come in this order.
#[derive(Clone, Copy)]
pub enum Preloaded {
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
    pub entries: [u64; 2],
    pub lds_bytes: u32,
    pub private_bytes: u32,
    pub preloaded: Vec<Preloaded>,
    /// The words of the arguments that follow them.
    pub preloaded_words: Range<usize>,
    /// How many scalar registers those two have. The ids of the workgroup follow.
    pub user_registers: usize,
    pub has_workgroup_id: [bool; 3],
    pub mode: Mode,
    /// On RDNA, whether a workgroup spans two compute units, each with a cache of its own.
    pub spans_two_caches: bool,
    /// What a wave takes of its SIMD's vector registers.
    pub allocated_registers: u32,
    vector_registers: usize,
    accumulators: usize,
}

impl Descriptor {
    pub fn read(image: &[u8], address: u64, arch: Arch) -> Result<Self> {
        let bytes = image.get(address as usize..).and_then(|rest| rest.get(..64));
        let bytes = bytes.ok_or_else(|| error!("the code object is damaged: no segment holds the descriptor"))?;
        let word = |offset: usize| number(&bytes[offset..][..4]);
        let field = |offset: usize, start: u32, bits: u32| (word(offset) >> start & mask(bits)) as usize;
        let [resources3, resources1, resources2, properties] = [44, 48, 52, 56];
        let is_set = |offset: usize, bit: u32| field(offset, bit, 1) == 1;

        let is_wave32 = arch.is_rdna() && is_set(properties, 10);
        ensure!(is_wave32 == arch.is_rdna(), "on {}, the simulator has only waves of 32 threads", arch.name());
        let stack = if is_set(properties, 11) { DYNAMIC_STACK_BYTES } else { 0 };
        let private_bytes = (word(4) as u32).saturating_add(stack);
        ensure!(
            private_bytes <= MAX_PRIVATE_BYTES,
            "a thread can have {MAX_PRIVATE_BYTES} bytes of scratch, not {private_bytes}"
        );

        let first_word = field(properties, 23, 9);
        let preloaded_words = first_word..first_word + field(properties, 16, 7);
        let header = if preloaded_words.is_empty() { 0 } else { PRELOAD_HEADER_BYTES };

        let allocated_registers = (field(resources1, 0, 6) + 1) * if arch == Arch::Gfx908 { 4 } else { 8 };
        let (vector_registers, accumulators) = match arch {
            _ if arch.is_rdna() => (allocated_registers, 0),
            // It has a file for each kind, and a wave gets equally many of both.
            Arch::Gfx908 => (allocated_registers, allocated_registers),
            // One file holds both kinds, and the descriptor says where the accumulators begin.
            _ => {
                let vector_registers = 4 * (field(resources3, 0, 6) + 1);
                (vector_registers, allocated_registers.saturating_sub(vector_registers))
            }
        };

        use Preloaded::*;
        let all = [ScratchResource, DispatchPacket, Queue, ArgumentSegment, DispatchId, FlatScratch, PrivateSize];
        Ok(Self {
            entries: [0, header].map(|skipped| address.wrapping_add(number(&bytes[16..24])).wrapping_add(skipped)),
            lds_bytes: word(0) as u32,
            private_bytes,
            preloaded: all.into_iter().filter(|&it| is_set(properties, it as u32)).collect(),
            preloaded_words,
            user_registers: field(resources2, 1, 5),
            has_workgroup_id: [7, 8, 9].map(|bit| is_set(resources2, bit)),
            mode: Mode::new(field(resources1, 12, 8) as u32, is_set(resources1, 26)),
            spans_two_caches: arch.is_rdna() && is_set(resources1, 29),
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
