//! A wave that runs machine code.

use smalti_ir::{Result, error};

use super::counters::Counters;
use super::hazards::Hazards;
use super::{Code, Listing, start};
use crate::bits::mask;
use crate::float::{Format, Rounding};
use crate::machine::{Machine, Runner, STEPS_PER_TIME_SLICE, State, Status};
use crate::timing::{Recording, Trace};

/// The numbers of the scalar registers that have names.
pub mod register {
    pub const FLAT_SCRATCH: usize = 102;
    pub const VCC: usize = 106;
    pub const VCC_HI: usize = 107;
    pub const TTMP: usize = 108;
    pub const M0: usize = 124;
    pub const EXEC: usize = 126;
    pub const EXEC_HI: usize = 127;
    pub const COUNT: usize = 128;
}

/// The number of `a0` among the vector registers.
pub const ACCUMULATORS: usize = 256;

/// A vector register. A wave of 32 uses the first half.
pub type Vgpr = [u32; 64];

/// The register MODE, which says how floats are rounded.
#[derive(Clone, Copy, Default)]
pub struct Mode(pub u32);

impl Mode {
    /// The fields have two bits for f32, and then two for the other formats.
    const ROUNDING_START: u32 = 0;
    const DENORMALS_START: u32 = 4;
    const SATURATES: u32 = 1 << 23;

    pub fn new(rounding_and_denormals: u32, saturates: bool) -> Self {
        Self(rounding_and_denormals | if saturates { Self::SATURATES } else { 0 })
    }

    fn bits_for(self, format: Format, start: u32) -> u32 {
        self.0 >> (start + if format == Format::F32 { 0 } else { 2 }) & 3
    }

    pub fn rounding(self, format: Format) -> Rounding {
        [Rounding::Nearest, Rounding::Up, Rounding::Down, Rounding::TowardZero]
            [self.bits_for(format, Self::ROUNDING_START) as usize]
    }

    /// Only the formats of IEEE 754 have a mode for denormals.
    pub fn flushes_operands(self, format: Format) -> bool {
        matches!(format, Format::F16 | Format::F32 | Format::F64)
            && self.bits_for(format, Self::DENORMALS_START) & 1 == 0
    }

    pub fn flushes_results(self, format: Format) -> bool {
        matches!(format, Format::F16 | Format::F32 | Format::F64)
            && self.bits_for(format, Self::DENORMALS_START) & 2 == 0
    }

    /// The bit FP16_OVFL: whether a finite result of 16 bits or fewer stays finite.
    pub fn saturates(self) -> bool {
        self.0 & Self::SATURATES != 0
    }
}

pub struct Wave {
    pub status: Status,
    pub size: usize,
    pub scalars: [u32; register::COUNT],
    pub vectors: Vec<Vgpr>,
    pub scc: bool,
    pub mode: Mode,
    /// The index of the instruction after the one that runs.
    pub next: usize,
    pub counters: Counters,
    pub hazards: Hazards,
    /// For the cycle model, if the workgroup is in its sample.
    pub trace: Option<Trace>,
}

impl Wave {
    /// One register, or a pair.
    #[inline]
    pub fn get_scalars(&self, first: usize, count: usize) -> u64 {
        let high = if count > 1 { self.scalars[first + 1] } else { 0 };
        u64::from(high) << 32 | u64::from(self.scalars[first])
    }

    #[inline]
    pub fn set_scalars(&mut self, first: usize, count: usize, value: u64) {
        self.scalars[first] = value as u32;
        if count > 1 {
            self.scalars[first + 1] = (value >> 32) as u32;
        }
    }

    #[inline]
    pub fn get_vectors(&self, first: usize, count: usize, lane: usize) -> u64 {
        let high = if count > 1 { self.vectors[first + 1][lane] } else { 0 };
        u64::from(high) << 32 | u64::from(self.vectors[first][lane])
    }

    #[inline]
    pub fn set_vectors(&mut self, first: usize, count: usize, lane: usize, value: u64) {
        self.vectors[first][lane] = value as u32;
        if count > 1 {
            self.vectors[first + 1][lane] = (value >> 32) as u32;
        }
    }

    /// A bit for each lane, from the registers at `first`.
    #[inline]
    pub fn lane_mask(&self, first: usize) -> u64 {
        self.get_scalars(first, self.size / 32)
    }

    /// The lanes that run vector instructions.
    #[inline]
    pub fn active(&self) -> u64 {
        self.lane_mask(register::EXEC)
    }

    pub fn all_lanes(&self) -> u64 {
        mask(self.size as u32)
    }
}

/// A wave with the code that it runs.
pub struct Interpreter<'a> {
    code: &'a Code,
    arguments: &'a [u8],
    wave: Wave,
    recording: Option<&'a Recording>,
    /// Where the workgroup stands in the sample of the recording.
    sampled: Option<usize>,
}

impl<'a> Interpreter<'a> {
    /// `arguments` is the argument segment, from which the first registers may be preloaded.
    pub fn new(code: &'a Code, status: Status, arguments: &'a [u8], recording: Option<&'a Recording>) -> Self {
        let wave = Wave {
            status,
            size: code.arch().wave_size(),
            scalars: [0; register::COUNT],
            vectors: vec![[0; 64]; code.vector_registers],
            scc: false,
            mode: Mode::default(),
            next: 0,
            counters: Counters::new(code.vector_registers),
            hazards: Hazards::new(code.arch(), code.vector_registers),
            trace: None,
        };
        Self { code, arguments, wave, recording, sampled: None }
    }
}

impl Runner for Interpreter<'_> {
    fn status(&self) -> &Status {
        &self.wave.status
    }

    fn status_mut(&mut self) -> &mut Status {
        &mut self.wave.status
    }

    fn start(&mut self, group: [u32; 3]) {
        let wave = &mut self.wave;
        self.sampled = self.recording.and_then(|recording| recording.index_of(group));
        wave.trace = self.sampled.map(|_| Trace::new(self.code.arch()));
        // Older firmware preloads no arguments, and then the kernel loads them itself. So that both ways are tested,
        // that is so for wave 1 of the first workgroup and wave 0 of the second, unless they are timed.
        let [x, y, z] = group;
        let has_old_firmware = x as usize + wave.status.index == 1 && y == 0 && z == 0;
        let preloads = !has_old_firmware || self.sampled.is_some();
        start::set_registers(wave, self.code, preloads.then_some(self.arguments), group);
        wave.counters = Counters::new(self.code.vector_registers);
        wave.hazards = Hazards::new(self.code.arch(), self.code.vector_registers);
        wave.next = if preloads { self.code.preloaded_entry } else { self.code.entry };
        wave.status.pc = wave.next as u32;
    }

    fn run_time_slice(&mut self, machine: &mut Machine<'_>) -> Result<()> {
        let wave = &mut self.wave;
        let listing: &Listing = &self.code.listing;
        let end_of_slice = wave.status.steps + STEPS_PER_TIME_SLICE;
        wave.status.state = State::Runnable;
        while wave.status.state == State::Runnable && wave.status.steps < end_of_slice {
            let instruction = self.code.instructions.get(wave.next);
            let instruction =
                instruction.ok_or_else(|| error!("wave {} runs past the end of the code", wave.status.index))?;
            wave.status.pc = wave.next as u32;
            wave.status.steps += 1;
            wave.next += 1;
            if let Some(trace) = &mut wave.trace {
                trace.step(wave.status.pc);
            }
            wave.counters.check(instruction, &wave.status, listing)?;
            wave.hazards.issue(instruction, wave.status.pc, listing)?;
            (instruction.run)(wave, machine, listing)?;
        }
        if wave.status.state == State::Ended
            && let Some(recording) = self.recording
            && let Some(workgroup) = self.sampled
            && let Some(trace) = wave.trace.take()
        {
            recording.keep(workgroup, wave.status.index, trace);
        }
        Ok(())
    }
}
