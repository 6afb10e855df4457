//! The way from the SIMDs to the banks of LDS.
//!
//! Each pair of SIMDs has a short queue and a bus. The banks serve all instructions in the order of their issue.

use std::collections::VecDeque;

use super::hardware::SIMDS;

const QUEUE_ENTRIES: usize = 8;
const BUS_BYTES_PER_CYCLE: u64 = 128;

#[derive(Default)]
pub struct LdsPipe {
    banks_free_at: u64,
    pairs: [Pair; SIMDS / 2],
}

#[derive(Default)]
struct Pair {
    bus_free_at: u64,
    /// When each of the last instructions leaves the queue.
    queue: VecDeque<u64>,
}

impl LdsPipe {
    /// When `simd` can issue its next instruction.
    pub fn accepts_at(&self, simd: usize) -> u64 {
        let queue = &self.pairs[simd / 2].queue;
        if queue.len() < QUEUE_ENTRIES { 0 } else { queue[0] }
    }

    /// Takes an instruction that needs the banks for `cycles` and moves `bytes`.
    /// Gives the time at which it has been served.
    pub fn serve(&mut self, now: u64, simd: usize, cycles: u64, bytes: u64) -> u64 {
        self.occupy_banks(now, cycles);
        let pair = &mut self.pairs[simd / 2];
        pair.bus_free_at = pair.bus_free_at.max(now) + bytes.div_ceil(BUS_BYTES_PER_CYCLE);
        let served = self.banks_free_at.max(pair.bus_free_at);
        if pair.queue.len() == QUEUE_ENTRIES {
            pair.queue.pop_front();
        }
        pair.queue.push_back(served);
        served
    }

    /// A load from global memory reaches the banks past the queues.
    pub fn occupy_banks(&mut self, now: u64, cycles: u64) {
        self.banks_free_at = self.banks_free_at.max(now) + cycles;
    }
}
