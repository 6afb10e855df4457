//! The wait states that the hardware needs between some instructions, and does not insert itself.
//!
//! A wait state is any instruction, and `s_nop N` is N + 1 of them. A clock counts them. Each register remembers when
//! it was last written, and by which [`Unit`]. An instruction that uses it must be far enough from there:
//!
//! ```text
//! v_mov_b32 v2, v0              writes v2
//! s_nop 0                       one wait state
//! v_mov_b32_dpp v1, v2 ...      a fault, because DPP needs two after a vector instruction
//! ```
//!
//! The distances are those of the tables of "manually inserted wait states" in AMD's ISA for CDNA 1 to 4. RDNA has one
//! rule, for WMMA.

use smalti_ir::{Error, Result, error};

use super::Listing;
use super::decoder::Instruction;
use super::registers::{RegisterName, Span};
use super::wave::register;
use crate::arch::Arch;
use crate::machine::SourceMap;

/// What runs an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Unit {
    #[default]
    Scalar,
    /// `s_nop`, with the wait states that it stands for.
    Idle(u8),
    Vector,
    Dpp,
    /// gfx950's swaps of rows of lanes.
    Swap,
    Lds,
    /// Global, private and buffer memory.
    Memory,
    Matrix(Matrix),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Matrix {
    pub pipe: Pipe,
    /// How many times four cycles it takes.
    pub passes: u8,
    pub addend: Span,
    pub result: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pipe {
    /// The matrix core proper.
    Xdl,
    /// From gfx942 on, the instructions on f32.
    Sgemm,
    /// The instructions on f64.
    Dgemm,
}

/// How an instruction uses a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Operand,
    /// As the sum that a matrix instruction adds to, in these registers.
    Addend(Span),
    Result,
}

#[derive(Clone, Copy, Default)]
struct Access {
    /// The time of the wait state after it.
    time: u64,
    pc: u32,
    unit: Unit,
}

/// No rule asks for more.
const MAX_WAIT_STATES: u64 = 20;

pub struct Hazards {
    arch: Arch,
    /// The wait states so far. On RDNA, only vector instructions count.
    time: u64,
    /// For each register, the last write, and the last matrix instruction that added to it.
    writes: Vec<Access>,
    addend_reads: Vec<Access>,
}

impl Unit {
    fn is_vector(self) -> bool {
        matches!(self, Self::Vector | Self::Dpp | Self::Swap)
    }
}

impl Hazards {
    pub fn new(arch: Arch, vector_registers: usize) -> Self {
        let never = vec![Access::default(); register::COUNT + vector_registers];
        // The clock starts so late that a register that was never written is free of hazards.
        Self { arch, time: MAX_WAIT_STATES, writes: never.clone(), addend_reads: never }
    }

    /// Fails if `instruction`, which is at `line`, comes too soon after another.
    #[inline]
    pub fn issue(&mut self, instruction: &Instruction, pc: u32, listing: &Listing) -> Result<()> {
        let Instruction { unit, registers, .. } = instruction;
        if !matches!(unit, Unit::Scalar | Unit::Idle(_)) {
            self.check(instruction, listing)?;
        }
        self.time += match (*unit, self.arch.is_rdna()) {
            (Unit::Idle(wait_states), false) => wait_states.into(),
            (_, false) | (Unit::Vector | Unit::Dpp | Unit::Matrix(_), true) => 1,
            (_, true) => 0,
        };
        let access = Access { time: self.time, pc, unit: *unit };
        for span in &registers.writes {
            self.writes[span.registers()].fill(access);
        }
        if let Unit::Matrix(matrix) = unit {
            self.addend_reads[matrix.addend.registers()].fill(access);
        }
        Ok(())
    }

    fn check(&self, instruction: &Instruction, listing: &Listing) -> Result<()> {
        let Instruction { unit, registers, .. } = instruction;
        // A matrix instruction lists its addend last.
        let addend = if let Unit::Matrix(matrix) = unit { Some(matrix.addend) } else { None };
        for (index, &span) in registers.reads.iter().enumerate() {
            let is_addend = Some(span) == addend && index + 1 == registers.reads.len();
            self.check_after_writes(span, *unit, if is_addend { Role::Addend(span) } else { Role::Operand }, listing)?;
        }
        if matches!(unit, Unit::Dpp | Unit::Matrix(_)) {
            self.check_after_writes(Span::of_scalars(register::EXEC, 1), *unit, Role::Operand, listing)?;
        }
        // Matrix instructions go through their pipe in order, so only others can overwrite a register too early.
        if addend.is_none() {
            for &span in &registers.writes {
                self.check_after_writes(span, *unit, Role::Result, listing)?;
                for register in span.registers() {
                    let read = &self.addend_reads[register];
                    self.check_distance(read, register, || self.after_addend_read(read.unit), listing)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn check_after_writes(&self, span: Span, user: Unit, role: Role, listing: &Listing) -> Result<()> {
        for register in span.registers() {
            let write = &self.writes[register];
            self.check_distance(write, register, || self.after_write(write.unit, register, user, role), listing)?;
        }
        Ok(())
    }

    /// Most accesses are long past, so the wait states that are `needed` are worked out only for the others.
    #[inline]
    fn check_distance(
        &self,
        earlier: &Access,
        register: usize,
        needed: impl Fn() -> u8,
        listing: &Listing,
    ) -> Result<()> {
        let passed = self.time - earlier.time;
        if passed >= MAX_WAIT_STATES {
            return Ok(());
        }
        let needed = needed();
        debug_assert!(u64::from(needed) <= MAX_WAIT_STATES);
        if passed < needed.into() { Err(too_soon(register, passed, needed, earlier.pc, listing)) } else { Ok(()) }
    }

    /// The wait states between a write of `register` and its use.
    fn after_write(&self, writer: Unit, register: usize, user: Unit, role: Role) -> u8 {
        let is_vector_register = register >= register::COUNT;
        match (writer, user) {
            (Unit::Matrix(_), Unit::Matrix(_)) if self.arch.is_rdna() => u8::from(role == Role::Operand),
            _ if self.arch.is_rdna() => 0,
            (Unit::Matrix(writer), _) if self.arch == Arch::Gfx908 => after_matrix_on_gfx908(writer, user, role),
            // An accumulator of gfx908 is written by `v_accvgpr_write`.
            (Unit::Vector, Unit::Matrix(_)) if self.arch == Arch::Gfx908 && matches!(role, Role::Addend(_)) => 1,
            (Unit::Matrix(writer), _) => self.after_matrix(writer, user, role),
            _ if !writer.is_vector() || role == Role::Result => 0,
            (_, Unit::Dpp | Unit::Swap | Unit::Matrix(_)) if is_vector_register => 2,
            (_, Unit::Dpp) if register == register::EXEC => 5,
            (_, Unit::Matrix(_)) if register == register::EXEC => 4,
            (_, Unit::Memory) if !is_vector_register => 5,
            _ => 0,
        }
    }

    /// The wait states between a matrix instruction and a use of its result, from gfx90a on.
    fn after_matrix(&self, writer: Matrix, user: Unit, role: Role) -> u8 {
        let Matrix { pipe, passes, result, .. } = writer;
        let is_gfx950 = self.arch == Arch::Gfx950;
        let is_gfx90a = self.arch == Arch::Gfx90a;
        let extra_on_gfx950 = u8::from(is_gfx950 && passes > 2);
        let is_chain = role == Role::Addend(result);
        match (role, user, pipe) {
            // A sum that goes on in the same registers is forwarded.
            _ if is_chain && passes == 2 && !is_gfx90a => 2,
            _ if is_chain => 0,
            (Role::Addend(_), Unit::Matrix(user), Pipe::Dgemm) if user.pipe != Pipe::Dgemm => 0,
            (Role::Addend(_), _, Pipe::Dgemm) if is_gfx950 => 17,
            (Role::Addend(_), _, Pipe::Dgemm) => 9,
            (Role::Addend(_), Unit::Matrix(user), Pipe::Sgemm) if user.pipe == Pipe::Xdl => 0,
            (Role::Addend(_), _, Pipe::Sgemm) => passes,
            (Role::Addend(_), _, Pipe::Xdl) => passes + u8::from(!is_gfx90a) + extra_on_gfx950,
            (Role::Operand, Unit::Lds | Unit::Memory, Pipe::Dgemm) => 18,
            (Role::Operand, _, Pipe::Dgemm) if is_gfx950 => 19,
            (_, _, Pipe::Dgemm) => 11,
            (_, _, Pipe::Sgemm) => passes + 2,
            (_, _, Pipe::Xdl) => passes + 3 + extra_on_gfx950,
        }
    }

    /// The wait states before a register can be overwritten that a matrix instruction adds to.
    fn after_addend_read(&self, reader: Unit) -> u8 {
        match reader {
            Unit::Matrix(Matrix { passes, .. }) if self.arch == Arch::Gfx908 => passes.saturating_sub(3),
            Unit::Matrix(Matrix { pipe: Pipe::Xdl, passes, .. }) if !self.arch.is_rdna() => passes - 1,
            _ => 0,
        }
    }
}

fn after_matrix_on_gfx908(writer: Matrix, user: Unit, role: Role) -> u8 {
    match (role, user) {
        (Role::Addend(addend), _) if addend == writer.result => 0,
        (Role::Addend(_), _) => 2,
        (Role::Operand, Unit::Matrix(_)) => 4,
        (Role::Operand, _) => writer.passes + 2,
        (Role::Result, _) => writer.passes - 1,
    }
}

#[cold]
fn too_soon(register: usize, passed: u64, needed: u8, pc: u32, listing: &Listing) -> Error {
    error!("missing wait states: {} is used after {passed} of the {needed} that it needs", RegisterName(register))
        .with_note(listing.note("they count from here", pc))
}
