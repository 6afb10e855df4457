//! The way from a compute unit to global memory.
//!
//! Instructions wait in a short queue for the L1 cache, which looks up one line in a cycle. What it lacks comes through
//! a port of the L2 cache, at the pace of that port or of this compute unit's share of memory. No more can be in flight
//! than L1 holds, and loads come back in order.
//!
//! Each stage serves requests in the order of their issue, so its state is just the time at which it is free again.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::Direction;
use super::hardware::{CACHE_LINE, Hardware, SECTOR};

const QUEUE_ENTRIES: usize = 12;
const PORT_BYTES_PER_CYCLE: f64 = 64.0;

/// One instruction.
pub struct Request<'a> {
    pub direction: Direction,
    pub lookups: u64,
    pub sectors: &'a [u64],
    /// Workgroups that replay the same trace share no line.
    pub workgroup: usize,
    /// The share of the sectors that no cache has.
    pub share_from_memory: f64,
}

/// When a request is done, and for how many cycles it has kept the port and memory busy.
pub struct Response {
    pub done_at: u64,
    pub port_cycles: f64,
    pub memory_cycles: f64,
}

/// Bytes on their way between L1 and L2.
struct Miss {
    arrives_at: u64,
    bytes: u64,
}

pub struct MemoryPipe<'a> {
    hardware: &'a Hardware,
    memory_bytes_per_cycle: f64,
    /// When each of the last instructions leaves the queue.
    queue: VecDeque<u64>,
    cache_free_at: u64,
    port_free_at: f64,
    memory_free_at: f64,
    last_load_done_at: u64,
    in_flight: VecDeque<Miss>,
    bytes_in_flight: u64,
    /// L1, which replaces first in, first out. A line is known by its workgroup and its number, and has the number of
    /// misses that came before its own. It is still there unless more misses than L1 has lines have come since.
    lines: HashMap<(usize, u64), u64>,
    misses: u64,
}

impl<'a> MemoryPipe<'a> {
    /// `busy` compute units share the memory.
    pub fn new(hardware: &'a Hardware, busy: u64) -> Self {
        Self {
            hardware,
            memory_bytes_per_cycle: hardware.memory_bytes_per_cycle(busy),
            queue: VecDeque::new(),
            cache_free_at: 0,
            port_free_at: 0.0,
            memory_free_at: 0.0,
            last_load_done_at: 0,
            in_flight: VecDeque::new(),
            bytes_in_flight: 0,
            lines: HashMap::new(),
            misses: 0,
        }
    }

    /// When the next instruction can be issued.
    pub fn accepts_at(&self) -> u64 {
        if self.queue.len() < QUEUE_ENTRIES { 0 } else { self.queue[0] }
    }

    pub fn serve(&mut self, now: u64, request: &Request<'_>) -> Response {
        // The bytes that go through the port. L1 writes through.
        let bytes = match request.direction {
            Direction::Read => CACHE_LINE * self.count_misses(request),
            Direction::Write => SECTOR * request.sectors.len() as u64,
        };
        let start = now.max(self.cache_free_at).max(self.make_room(bytes));
        self.cache_free_at = start + request.lookups;
        if self.queue.len() == QUEUE_ENTRIES {
            self.queue.pop_front();
        }
        self.queue.push_back(start);

        let port_cycles = bytes as f64 / PORT_BYTES_PER_CYCLE;
        let memory_bytes = (SECTOR * request.sectors.len() as u64) as f64 * request.share_from_memory;
        let memory_cycles = memory_bytes / self.memory_bytes_per_cycle;
        self.memory_free_at = self.memory_free_at.max(start as f64) + memory_cycles;
        let mut done_at = self.cache_free_at + self.hardware.cycles.cache_hit;
        if bytes > 0 {
            self.port_free_at = self.port_free_at.max(start as f64) + port_cycles;
            let sent_at = self.port_free_at.max(self.memory_free_at).ceil() as u64;
            done_at = sent_at.max(self.cache_free_at) + self.hardware.cycles.cache_miss;
            self.in_flight.push_back(Miss { arrives_at: done_at, bytes });
            self.bytes_in_flight += bytes;
        }
        if request.direction == Direction::Read {
            done_at = done_at.max(self.last_load_done_at);
            self.last_load_done_at = done_at;
        }
        Response { done_at, port_cycles, memory_cycles }
    }

    /// Looks up the lines of a load, and brings in those that are missing.
    fn count_misses(&mut self, request: &Request<'_>) -> u64 {
        let capacity = self.hardware.first_level_cache_bytes / CACHE_LINE;
        let before = self.misses;
        for sector in request.sectors {
            let line = (request.workgroup, sector * SECTOR / CACHE_LINE);
            if self.lines.get(&line).is_none_or(|&earlier| self.misses - earlier > capacity) {
                self.lines.insert(line, self.misses);
                self.misses += 1;
            }
        }
        // Forget evicted lines now and then, so that the map stays small.
        if self.lines.len() as u64 > 4 * capacity {
            self.lines.retain(|_, &mut earlier| self.misses - earlier <= capacity);
        }
        self.misses - before
    }

    /// The time at which enough has arrived for `bytes` more to be on their way.
    fn make_room(&mut self, bytes: u64) -> u64 {
        let mut time = 0;
        while self.bytes_in_flight + bytes > self.hardware.first_level_cache_bytes
            && let Some(miss) = self.in_flight.pop_front()
        {
            time = miss.arrives_at;
            self.bytes_in_flight -= miss.bytes;
        }
        time
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arch::Arch;

    /// The cycles for which a load of one sector at `now` waits.
    fn latency(pipe: &mut MemoryPipe<'_>, now: u64, sector: u64) -> u64 {
        let request = Request {
            direction: Direction::Read,
            lookups: 1,
            sectors: &[sector],
            workgroup: 0,
            share_from_memory: 0.0,
        };
        pipe.serve(now, &request).done_at - now
    }

    #[test]
    fn a_line_hits_until_it_is_evicted() {
        let hardware = Hardware::of(Arch::Gfx942);
        let mut pipe = MemoryPipe::new(&hardware, 1);
        assert!(latency(&mut pipe, 0, 0) >= hardware.cycles.cache_miss);
        // This is the other half of the same line.
        assert_eq!(latency(&mut pipe, 10_000, 1), 1 + hardware.cycles.cache_hit);
        for line in 1..=hardware.first_level_cache_bytes / CACHE_LINE {
            latency(&mut pipe, 20_000, line * CACHE_LINE / SECTOR);
        }
        assert!(latency(&mut pipe, 100_000, 0) >= hardware.cycles.cache_miss);
    }

    #[test]
    fn a_hit_does_not_overtake_a_miss() {
        let hardware = Hardware::of(Arch::Gfx942);
        let mut pipe = MemoryPipe::new(&hardware, 1);
        latency(&mut pipe, 0, 0);
        let miss = latency(&mut pipe, 10_000, 100);
        assert_eq!(latency(&mut pipe, 10_000, 0), miss);
    }
}
