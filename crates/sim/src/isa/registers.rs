//! The lists of the registers that an instruction uses, from which the checks of waits and wait states work.
//!
//! All registers have one numbering here: the scalar ones, then the vector ones, then the accumulators. RDNA can load
//! one half of a register while the other is in use, so the unit is 16 bits.

use std::fmt;
use std::ops::Range;

use super::counters::Counter;
use super::wave::{ACCUMULATORS, register};

/// One of the two parts of 16 bits in a register.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Half {
    Low,
    High,
}

impl Half {
    /// The bit at which it starts.
    pub fn shift(self) -> u32 {
        16 * self as u32
    }
}

/// Neighbouring halves of registers.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Span {
    start: u16,
    end: u16,
}

impl Span {
    pub fn of_scalars(first: usize, count: usize) -> Self {
        Self { start: 2 * first as u16, end: 2 * (first + count) as u16 }
    }

    pub fn of_vectors(first: usize, count: usize) -> Self {
        Self::of_scalars(register::COUNT + first, count)
    }

    pub fn of_half(vector: usize, half: Half) -> Self {
        let start = Self::of_vectors(vector, 1).start + half as u16;
        Self { start, end: start + 1 }
    }

    pub fn halves(self) -> Range<usize> {
        self.start.into()..self.end.into()
    }

    /// The whole registers that it touches.
    pub fn registers(self) -> Range<usize> {
        usize::from(self.start / 2)..self.end.div_ceil(2).into()
    }

    /// The same, counted from `v0`, unless they are scalar registers.
    pub fn vectors(self) -> Option<Range<usize>> {
        let Range { start, end } = self.registers();
        Some(start.checked_sub(register::COUNT)?..end - register::COUNT)
    }
}

/// Shows a register as the assembler names it.
pub struct RegisterName(pub usize);

impl fmt::Display for RegisterName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(vector) = self.0.checked_sub(register::COUNT) else {
            return match self.0 {
                register::VCC | register::VCC_HI => f.write_str("vcc"),
                register::EXEC | register::EXEC_HI => f.write_str("exec"),
                register::M0 => f.write_str("m0"),
                scalar => write!(f, "s{scalar}"),
            };
        };
        match vector.checked_sub(ACCUMULATORS) {
            Some(accumulator) => write!(f, "a{accumulator}"),
            None => write!(f, "v{vector}"),
        }
    }
}

/// The registers that an instruction uses.
#[derive(Default)]
pub struct Registers {
    pub reads: Vec<Span>,
    pub writes: Vec<Span>,
    /// If the writes come back from memory in order, the counter that says when.
    pub returns_on: Option<Counter>,
}

impl Registers {
    pub fn all(&self) -> impl Iterator<Item = Span> {
        self.reads.iter().chain(&self.writes).copied()
    }

    /// One more than the greatest number of a vector register among them.
    pub fn end_of_vectors(&self) -> usize {
        self.all().filter_map(Span::vectors).map(|range| range.end).max().unwrap_or(0)
    }
}
