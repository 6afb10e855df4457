//! Turns the text of one instruction into a closure, and lists the registers that it uses.
//!
//! Each family of instructions adds methods to [`Decoder`] in a file of its own. They give `None` for a name that they
//! do not know. A method *takes* each modifier that it understands, and an instruction with a modifier left over is
//! refused. So nothing that the simulator lacks can be ignored by accident.

use std::ops::Range;

use smalti_ir::{Error, Result, bail, error};
use smalti_llvm::Disassembled;

use super::Listing;
use super::hazards::Unit;
use super::object::Object;
use super::registers::{Half, Registers, Span};
use super::syntax::{Operand, OperandKind, Statement, integer};
use super::types::Type;
use super::wave::Wave;
use crate::arch::Arch;
use crate::bits::mask;
use crate::bits::read_le;
use crate::bits::sign_extend;
use crate::float::Format;
use crate::machine::Machine;
use crate::timing::Work;

pub type Run = Box<dyn Fn(&mut Wave, &mut Machine<'_>, &Listing) -> Result<()> + Send + Sync>;

/// For an instruction that only touches registers, and cannot fail.
pub fn in_registers(run: impl Fn(&mut Wave) + Send + Sync + 'static) -> Run {
    Box::new(move |wave, _, _| {
        run(wave);
        Ok(())
    })
}

pub struct Instruction {
    pub run: Run,
    pub registers: Registers,
    pub unit: Unit,
    pub work: Work,
}

impl Instruction {
    /// One that fails only if a wave gets to it.
    pub fn failing(error: Error) -> Self {
        Self {
            run: Box::new(move |_, _, _| Err(error.clone())),
            registers: Registers::default(),
            unit: Unit::Scalar,
            work: Work::Scalar,
        }
    }
}

/// A value that is the same in all lanes.
#[derive(Clone, Copy)]
pub enum Uniform {
    Constant(u64),
    Scalars { first: usize, count: usize },
    Scc,
}

impl Uniform {
    #[inline]
    pub fn get(self, wave: &Wave) -> u64 {
        match self {
            Self::Constant(value) => value,
            Self::Scalars { first, count } => wave.get_scalars(first, count),
            Self::Scc => wave.scc.into(),
        }
    }

    /// Writes to registers. A result for `null` is dropped.
    #[inline]
    pub fn set(self, wave: &mut Wave, value: u64) {
        if let Self::Scalars { first, count } = self {
            wave.set_scalars(first, count, value);
        }
    }
}

pub struct Decoder<'a> {
    pub arch: Arch,
    pub object: &'a Object,
    pub listing: &'a Listing,
    /// The address of the instruction after this one.
    pub next_address: u64,
    /// The encoding, for the few fields that are simpler there than in the text.
    pub words: Vec<u32>,
    pub statement: Statement<'a>,
    /// The index of the operand that follows the results.
    pub first_source: usize,
    pub registers: Registers,
    pub unit: Unit,
    /// For the cycle model, where the unit and the name do not say enough.
    pub work: Option<Work>,
}

impl<'a> Decoder<'a> {
    pub fn decode(object: &'a Object, listing: &'a Listing, instruction: &'a Disassembled) -> Result<Instruction> {
        let Disassembled { address, size, text } = instruction;
        let bytes = &object.image[*address as usize..][..*size as usize];
        // A pair of RDNA's is two instructions in one.
        let mut parts = text.splitn(2, " :: ");
        let text = parts.next().unwrap_or_default();
        let partner = parts.next();
        let mut decoder = Self {
            arch: object.arch,
            object,
            listing,
            next_address: address + bytes.len() as u64,
            words: bytes.chunks_exact(4).map(|word| read_le(word) as u32).collect(),
            statement: Statement::parse(text),
            first_source: 1,
            registers: Registers::default(),
            unit: Unit::Scalar,
            work: None,
        };
        let name = decoder.statement.name;
        if matches!(name, ".long" | "s_code_end" | "v_illegal") {
            // Padding and tables lie among the code.
            return Ok(Instruction::failing(error!("this is no instruction")));
        }
        let (family, rest) = name.split_once('_').unwrap_or((name, ""));
        let run = match (partner, family) {
            (Some(partner), _) => decoder.dual(Statement::parse(partner)),
            (None, "s") => decoder.any_scalar(rest),
            (None, "v") if rest.starts_with("mfma_") || rest.starts_with("wmma_") => decoder.matrix(rest),
            (None, "v") => decoder.vector(rest),
            (None, _) => decoder.memory(family, rest),
        };
        let run =
            run?.ok_or_else(|| error!("the simulator does not have the instruction {}", decoder.statement.name))?;
        if let Some(word) = decoder.statement.modifiers.first() {
            bail!("the simulator does not have '{word}' for the instruction {name}");
        }
        let work = decoder.work.unwrap_or_else(|| match decoder.unit {
            Unit::Scalar => Work::Scalar,
            Unit::Idle(turns) => Work::Idle(turns),
            Unit::Lds | Unit::Memory => Work::Memory,
            _ => Work::of_vector(object.arch, name.trim_start_matches("v_")),
        });
        Ok(Instruction { run, registers: decoder.registers, unit: decoder.unit, work })
    }

    fn any_scalar(&mut self, name: &str) -> Result<Option<Run>> {
        if name.starts_with("load_") {
            return self.scalar_load(name);
        }
        match self.control(name)? {
            None => self.scalar(name),
            run => Ok(run),
        }
    }

    pub fn operand_count(&self) -> usize {
        self.statement.operands.len()
    }

    pub fn operand(&self, index: usize) -> Result<Operand> {
        let operand = self.statement.operands.get(index).copied();
        operand.ok_or_else(|| self.unsupported_operands())
    }

    /// For a register that the simulator lacks, which is then among the modifiers, or for a form that it does not know.
    pub fn unsupported_operands(&self) -> Error {
        error!("the simulator does not have these operands for the instruction {}", self.statement.name)
    }

    /// Takes the modifier `name`, and gives what follows the name: `16` for `offset:16`, and `0` for `vmcnt(0)`.
    pub fn take(&mut self, name: &str) -> Option<&'a str> {
        let value = |word: &'a str| {
            let rest = word.strip_prefix(name)?;
            let in_parentheses = rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
            if rest.is_empty() { Some(rest) } else { rest.strip_prefix(':').or(in_parentheses) }
        };
        let index = self.statement.modifiers.iter().position(|word| value(word).is_some())?;
        value(self.statement.modifiers.remove(index))
    }

    /// Takes a modifier that has no value, and gives whether it was there.
    pub fn flag(&mut self, name: &str) -> bool {
        self.take(name).is_some()
    }

    pub fn take_number(&mut self, name: &str) -> Result<Option<i64>> {
        let parse = |value: &str| integer(value).ok_or_else(|| error!("the simulator does not have '{name}:{value}'"));
        self.take(name).map(parse).transpose()
    }

    /// Takes a list such as `op_sel:[0,1,0]`.
    pub fn take_bits(&mut self, name: &str) -> Option<Vec<bool>> {
        let list = self.take(name)?;
        Some(list.trim_matches(['[', ']']).split(',').map(|bit| bit == "1").collect())
    }

    /// Takes all modifiers, for an instruction that reads its encoding instead, or that does nothing here.
    pub fn take_all(&mut self) {
        self.statement.modifiers.clear();
    }

    /// The low 16 bits of the encoding.
    pub fn immediate(&self) -> u32 {
        self.words[0] & 0xFFFF
    }

    /// Reads an operand that is no vector register, as a value of `ty`.
    pub fn uniform(&mut self, index: usize, ty: Type) -> Result<Uniform> {
        Ok(match self.operand(index)?.kind {
            OperandKind::Scalars { first, count } => self.read_scalars(first, count.min(2)),
            OperandKind::Vectors { .. } => return Err(self.unsupported_operands()),
            OperandKind::Scc => Uniform::Scc,
            constant => Uniform::Constant(constant_bits(constant, ty)),
        })
    }

    pub fn read_scalars(&mut self, first: usize, count: usize) -> Uniform {
        self.registers.reads.push(Span::of_scalars(first, count));
        Uniform::Scalars { first, count }
    }

    pub fn write_scalars(&mut self, first: usize, count: usize) -> Uniform {
        self.registers.writes.push(Span::of_scalars(first, count));
        Uniform::Scalars { first, count }
    }

    /// The registers of a bit for each lane.
    pub fn mask_registers(&self) -> usize {
        self.arch.wave_size() / 32
    }

    pub fn scalar_result(&mut self, index: usize) -> Result<Uniform> {
        match self.operand(index)?.kind {
            OperandKind::Scalars { first, count: count @ ..=2 } => Ok(self.write_scalars(first, count)),
            OperandKind::Nothing => Ok(Uniform::Constant(0)),
            _ => Err(self.unsupported_operands()),
        }
    }

    /// The vector registers of an operand, which must be at least `least`.
    pub fn vectors(&self, index: usize, least: usize) -> Result<Range<usize>> {
        let OperandKind::Vectors { first, count } = self.operand(index)?.kind else {
            return Err(self.unsupported_operands());
        };
        if count < least {
            return Err(self.unsupported_operands());
        }
        Ok(first..first + count)
    }

    pub fn read_vectors(&mut self, index: usize, least: usize) -> Result<Range<usize>> {
        let range = self.vectors(index, least)?;
        self.registers.reads.push(Span::of_vectors(range.start, range.len()));
        Ok(range)
    }

    pub fn write_vectors(&mut self, index: usize, least: usize) -> Result<Range<usize>> {
        let range = self.vectors(index, least)?;
        self.registers.writes.push(Span::of_vectors(range.start, range.len()));
        Ok(range)
    }

    /// The registers that `bits` bits from `shift` on lie in. Only RDNA tells the halves of a register apart.
    pub fn span_of_field(&self, first: usize, shift: u32, bits: u32) -> Span {
        if self.arch.is_rdna() && shift % 16 + bits <= 16 {
            Span::of_half(first, if shift < 16 { Half::Low } else { Half::High })
        } else {
            Span::of_vectors(first, (shift + bits).div_ceil(32) as usize)
        }
    }
}

/// The bits that a constant has as an operand of `ty`.
pub fn constant_bits(constant: OperandKind, ty: Type) -> u64 {
    match (constant, ty) {
        (OperandKind::Int(value), _) => value as u64,
        (OperandKind::Float(value), Type::Float(format) | Type::FloatBits(format)) if format.bits() >= 16 => {
            format.encode(value)
        }
        (OperandKind::Float(value), _) if ty.bits() == 64 => value.to_bits(),
        (OperandKind::Float(value), _) => Format::F32.encode(value),
        // A literal has 32 bits. They are the high half of a double.
        (OperandKind::Literal(bits), Type::Float(Format::F64) | Type::FloatBits(Format::F64)) if bits <= mask(32) => {
            bits << 32
        }
        (OperandKind::Literal(bits), Type::Signed(64)) if bits <= mask(32) => sign_extend(bits, 32) as u64,
        (OperandKind::Literal(bits), _) => bits,
        _ => 0,
    }
}
