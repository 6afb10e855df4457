//! A wave: its registers, and how its lanes go through the blocks of a function.
//!
//! Each block has the mask of the lanes that wait to enter it, and the first block with any runs next. Blocks are in
//! an order in which lanes that went different ways meet again as early as they can.

use smalti_ir::{Result, bail, ensure};

use super::{Action, Edge, Exit, Program};
use crate::float::mask;
use crate::lanes::lanes_of;
use crate::machine::{Lanes, Machine, Pause, Runner, STEPS_PER_TURN, Status};

/// A row of the register file, which has a value for each lane.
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
    pub const CLAMPS: Register = 6;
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
pub struct Running<'a> {
    program: &'a Program,
    wave: Wave,
}

impl<'a> Running<'a> {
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

impl Runner for Running<'_> {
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
        self.wave.fill(special::CLAMPS, 0);
        self.wave.frames = vec![Frame::new(self.program, 0, self.wave.alive)];
    }

    fn take_turn(&mut self, machine: &mut Machine<'_>) -> Result<()> {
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
        self.row(register).iter().rev().fold(0, |lanes, &value| lanes << 1 | u64::from(value != 0)) & self.active
    }

    #[inline]
    pub fn row(&self, register: Register) -> &[u64] {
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
            self.active_lanes().for_each(|lane| self.set(register, lane, values[lane]));
        }
    }

    /// Copies registers in the active lanes, each pair being a target and its source.
    pub fn copy(&mut self, moves: &[(Register, Register)]) {
        for &(target, source) in moves {
            if self.active == self.alive {
                let start = source as usize * self.size;
                self.registers.copy_within(start..start + self.size, target as usize * self.size);
            } else {
                self.active_lanes().for_each(|lane| self.set(target, lane, self.get(source, lane)));
            }
        }
    }

    /// Runs until the wave ends, waits at a barrier, or has had its turn.
    fn run(&mut self, program: &Program, machine: &mut Machine<'_>) -> Result<()> {
        let end_of_turn = self.status.steps + STEPS_PER_TURN;
        self.status.pause = Pause::Turn;
        while self.status.pause == Pause::Turn && self.status.steps < end_of_turn {
            let Some(mut frame) = self.frames.pop() else {
                self.status.pause = Pause::Ended;
                break;
            };
            let callee = self.run_block(program, machine, &mut frame)?;
            if frame.active != 0 {
                self.frames.push(frame);
            }
            self.frames.extend(callee.map(|callee| Frame::new(program, callee, self.active)));
        }
        Ok(())
    }

    /// Goes on in the frame's block until it is left, a barrier is reached, or a function is to be called.
    fn run_block(&mut self, program: &Program, machine: &mut Machine<'_>, frame: &mut Frame) -> Result<Option<usize>> {
        let block = &program.functions[frame.function].blocks[frame.block];
        self.active = frame.active;
        for step in &block.steps[frame.step..] {
            (self.status.line, frame.step) = (step.line, frame.step + 1);
            match &step.action {
                Action::Run(run) => run(self, machine)?,
                Action::Call(callee) => return Ok(Some(*callee)),
                Action::Signal => {
                    let (active, alive) = (self.active.count_ones(), self.alive.count_ones());
                    ensure!(
                        active == alive,
                        "divergent barrier: only {active} of the {alive} threads of wave {} reach it",
                        self.status.index
                    );
                    self.status.barriers_reached += 1;
                }
                Action::Wait => {
                    self.status.pause = Pause::Barrier;
                    return Ok(None);
                }
            }
        }
        (self.status.line, self.status.steps) = (block.exit_line, self.status.steps + block.steps.len() as u64 + 1);
        self.leave(&block.exit, frame).map(|()| None)
    }

    fn leave(&mut self, exit: &Exit, frame: &mut Frame) -> Result<()> {
        let mut first = frame.block;
        let mut take = |wave: &mut Self, edge: &Edge, lanes: u64| {
            if lanes != 0 {
                wave.active = lanes;
                wave.copy(&edge.moves);
                frame.waiting[edge.target] |= lanes;
                first = first.min(edge.target);
            }
        };
        match exit {
            Exit::Return => {}
            Exit::Unreachable => bail!("wave {} has reached code that is marked unreachable", self.status.index),
            Exit::Branch { selector, cases, default } => {
                // The moves of one edge change only its own lanes, so the selector still holds for the others.
                let mut rest = self.active;
                for (value, edge) in cases {
                    let equal =
                        self.row(*selector).iter().rev().fold(0, |lanes, lane| lanes << 1 | u64::from(lane == value));
                    take(self, edge, rest & equal);
                    rest &= !equal;
                }
                take(self, default, rest);
            }
        }
        let next = (first..frame.waiting.len()).find(|&block| frame.waiting[block] != 0);
        (frame.block, frame.step) = (next.unwrap_or(0), 0);
        frame.active = next.map_or(0, |block| std::mem::take(&mut frame.waiting[block]));
        Ok(())
    }
}

impl Frame {
    fn new(program: &Program, function: usize, active: u64) -> Self {
        Self { function, waiting: vec![0; program.functions[function].blocks.len()], block: 0, step: 0, active }
    }
}
