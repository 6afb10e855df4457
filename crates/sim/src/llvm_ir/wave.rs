//! A wave that runs LLVM IR: its registers, and how its lanes diverge and reconverge.
//!
//! Each block has a mask of the lanes that wait to enter it. A terminator deals the active lanes to the masks of its
//! targets, and the first block with any lanes runs next. This is the policy known as *minimum PC*. Take a diamond:
//!
//! ```text
//! runs      active    then waiting
//! entry     1111      left 0011, right 1100
//! left      0011      right 1100, join 0011
//! right     1100      join 1111
//! join      1111
//! ```
//!
//! The [order of the blocks](super::order) makes lanes meet as early as they can. Within a call, each lane that has not
//! returned is in exactly one mask, and no lane waits before the block that runs.

use smalti_ir::{Result, bail, ensure};

use super::program::{Action, Edge, Move, Program, Terminator};
use crate::bits::mask;
use crate::lanes::lanes_of;
use crate::machine::{Lanes, Machine, Runner, STEPS_PER_TIME_SLICE, State, Status};

/// A virtual register, which has a value for each lane.
pub type Register = u32;

/// The registers that a wave starts with.
pub mod special {
    use super::Register;

    pub const LANE: Register = 0;
    pub const THREAD: Register = 1;
    pub const WAVE: Register = 2;
    /// x, and after it y and z.
    pub const WORKGROUP: Register = 3;
    /// Whether conversions to 8 bits clamp: the bit FP16_OVFL of the register MODE.
    pub const FP16_OVFL: Register = 6;
    pub const COUNT: Register = 7;
}

/// A call that has not returned.
struct Frame {
    function: usize,
    /// The lanes that wait to enter each block.
    waiting: Vec<u64>,
    block: usize,
    /// The next step of the block, and the lanes that are in it.
    step: usize,
    active: u64,
}

pub struct Wave {
    pub status: Status,
    pub size: usize,
    /// The lanes that have a thread.
    pub alive: u64,
    /// The lanes that run the present instruction.
    pub active: u64,
    registers: Vec<u64>,
    frames: Vec<Frame>,
}

/// A wave with the program that it runs.
pub struct Interpreter<'a> {
    program: &'a Program,
    wave: Wave,
}

impl<'a> Interpreter<'a> {
    pub fn new(program: &'a Program, status: Status, arguments: &[u64]) -> Self {
        let size = program.arch.wave_size();
        let registers = vec![0; program.registers as usize * size];
        let mut wave =
            Wave { status, size, alive: mask(status.threads as u32), active: 0, registers, frames: Vec::new() };
        let parameters = program.parameters.iter().map(|&(_, register)| register).zip(arguments.iter().copied());
        for (register, value) in program.constants.iter().copied().chain(parameters) {
            wave.fill(register, value);
        }
        wave.fill(special::WAVE, status.index as u64);
        for lane in 0..size {
            wave.set(special::LANE, lane, lane as u64);
            wave.set(special::THREAD, lane, status.thread(lane) as u64);
        }
        Self { program, wave }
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
        for (register, id) in (special::WORKGROUP..).zip(group) {
            self.wave.fill(register, id.into());
        }
        self.wave.fill(special::FP16_OVFL, 0);
        self.wave.frames = vec![Frame::new(self.program, 0, self.wave.alive)];
    }

    fn run_time_slice(&mut self, machine: &mut Machine<'_>) -> Result<()> {
        self.wave.run(self.program, machine)
    }
}

impl Wave {
    pub fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        lanes_of(self.active)
    }

    pub fn is_active(&self, lane: usize) -> bool {
        self.active >> lane & 1 == 1
    }

    /// The value in the first active lane, which is what a scalar operand gets.
    pub fn uniform(&self, register: Register) -> u64 {
        self.get(register, self.active.trailing_zeros() as usize)
    }

    /// The active lanes in which a register is not zero.
    pub fn ballot(&self, register: Register) -> u64 {
        self.lanes_where(register, |value| value != 0) & self.active
    }

    /// The lanes, active or not, whose value in `register` passes `test`.
    #[inline]
    fn lanes_where(&self, register: Register, test: impl Fn(u64) -> bool) -> u64 {
        self.lanes(register).iter().rev().fold(0, |lanes, &value| lanes << 1 | u64::from(test(value)))
    }

    #[inline]
    pub fn lanes(&self, register: Register) -> &[u64] {
        &self.registers[register as usize * self.size..][..self.size]
    }

    #[inline]
    pub fn get(&self, register: Register, lane: usize) -> u64 {
        self.registers[register as usize * self.size + lane]
    }

    #[inline]
    pub fn set(&mut self, register: Register, lane: usize, value: u64) {
        self.registers[register as usize * self.size + lane] = value;
    }

    /// Sets every lane, active or not.
    pub fn fill(&mut self, register: Register, value: u64) {
        self.registers[register as usize * self.size..][..self.size].fill(value);
    }

    /// Sets the active lanes.
    pub fn write(&mut self, register: Register, values: &Lanes) {
        if self.active == mask(self.size as u32) {
            self.registers[register as usize * self.size..][..self.size].copy_from_slice(&values[..self.size]);
        } else {
            for lane in self.active_lanes() {
                self.set(register, lane, values[lane]);
            }
        }
    }

    /// Makes the moves in the active lanes, one after another.
    pub fn copy(&mut self, moves: &[Move]) {
        for &Move { to, from } in moves {
            if self.active == self.alive {
                let start = from as usize * self.size;
                self.registers.copy_within(start..start + self.size, to as usize * self.size);
            } else {
                for lane in self.active_lanes() {
                    self.set(to, lane, self.get(from, lane));
                }
            }
        }
    }

    /// Runs until the wave ends, waits at a barrier, or has used its time slice.
    fn run(&mut self, program: &Program, machine: &mut Machine<'_>) -> Result<()> {
        let end_of_slice = self.status.steps + STEPS_PER_TIME_SLICE;
        self.status.state = State::Runnable;
        while self.status.state == State::Runnable && self.status.steps < end_of_slice {
            let Some(mut frame) = self.frames.pop() else {
                self.status.state = State::Ended;
                break;
            };
            let callee = self.run_block(program, machine, &mut frame)?;
            // A frame without lanes has returned.
            if frame.active != 0 {
                self.frames.push(frame);
            }
            if let Some(callee) = callee {
                self.frames.push(Frame::new(program, callee, self.active));
            }
        }
        Ok(())
    }

    /// Goes on in the frame's block until its end, a barrier or a call. For a call, it gives the callee.
    fn run_block(&mut self, program: &Program, machine: &mut Machine<'_>, frame: &mut Frame) -> Result<Option<usize>> {
        let block = &program.functions[frame.function].blocks[frame.block];
        self.active = frame.active;
        for step in &block.steps[frame.step..] {
            self.status.pc = step.line;
            frame.step += 1;
            match &step.action {
                Action::Run(run) => run(self, machine)?,
                Action::Call(callee) => return Ok(Some(*callee)),
                Action::Signal => {
                    let active = self.active.count_ones();
                    let alive = self.alive.count_ones();
                    ensure!(
                        active == alive,
                        "divergent barrier: only {active} of the {alive} threads of wave {} reach it",
                        self.status.index
                    );
                    self.status.barriers_reached += 1;
                }
                Action::Wait => {
                    self.status.state = State::AtBarrier;
                    return Ok(None);
                }
            }
        }
        self.status.pc = block.terminator_line;
        self.status.steps += block.steps.len() as u64 + 1;
        self.leave(&block.terminator, frame)?;
        Ok(None)
    }

    /// Deals the active lanes to their targets, and moves the frame to the first block for which any lane waits.
    fn leave(&mut self, terminator: &Terminator, frame: &mut Frame) -> Result<()> {
        let mut lanes = self.active;
        match terminator {
            Terminator::Return => {}
            Terminator::Unreachable => bail!("wave {} has reached code that is marked unreachable", self.status.index),
            Terminator::Jump(edge) => self.take_edge(edge, lanes, frame),
            Terminator::Switch { selector, cases, default } => {
                // The moves of one edge change only its own lanes, so the selector still holds for the others.
                for (case, edge) in cases {
                    let matching = self.lanes_where(*selector, |value| value == *case);
                    self.take_edge(edge, lanes & matching, frame);
                    lanes &= !matching;
                }
                self.take_edge(default, lanes, frame);
            }
        }
        frame.step = 0;
        frame.active = 0;
        if let Some(next) = (frame.block..frame.waiting.len()).find(|&block| frame.waiting[block] != 0) {
            frame.block = next;
            frame.active = std::mem::take(&mut frame.waiting[next]);
        }
        Ok(())
    }

    fn take_edge(&mut self, edge: &Edge, lanes: u64, frame: &mut Frame) {
        if lanes == 0 {
            return;
        }
        debug_assert_eq!(frame.waiting[edge.target] & lanes, 0, "a lane is in two blocks at once");
        self.active = lanes;
        self.copy(&edge.moves);
        frame.waiting[edge.target] |= lanes;
        // The search for the next block starts here, which a back edge moves back.
        frame.block = frame.block.min(edge.target);
    }
}

impl Frame {
    fn new(program: &Program, function: usize, active: u64) -> Self {
        Self { function, waiting: vec![0; program.functions[function].blocks.len()], block: 0, step: 0, active }
    }
}
