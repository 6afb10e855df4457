//! Machine code: a code object is loaded as a runtime would load it, and each instruction becomes a closure.
//!
//! LLVM's disassembler gives the text of an instruction, [`syntax`] takes it apart, and a [`Decoder`] binds its
//! operands. Binding also lists the registers that the instruction reads and writes. From those lists, [`counters`]
//! checks that a wave has waited for its loads, and [`hazards`] that enough wait states separate two instructions.
//!
//! A memory instruction takes effect at once. Only the checks know that it is still under way.

mod control;
mod counters;
mod decoder;
mod hazards;
mod matrix;
mod memory;
mod object;
mod registers;
mod scalar;
mod start;
mod syntax;
mod types;
mod vector;
mod wave;

use std::sync::Arc;

pub use counters::Counter;
use decoder::{Decoder, Instruction};
use object::{Lines, Object};
use smalti_ir::{Error, Position, Result, ensure, error};
use smalti_llvm::Disassembled;
pub use start::write_arguments;
pub use wave::Interpreter;

use crate::arch::Arch;
use crate::machine::{Image, RUNTIME_REGIONS, SourceMap, address_of_region};

/// The regions of global memory that follow the runtime's.
const IMAGE: u64 = address_of_region(RUNTIME_REGIONS);
const ARGUMENT_SEGMENT: u64 = address_of_region(RUNTIME_REGIONS + 1);

/// The kernel of a code object, with all that it may call.
pub struct Code {
    pub object: Object,
    pub listing: Arc<Listing>,
    pub instructions: Vec<Instruction>,
    /// The index of the instruction at which a wave starts.
    entry: usize,
    /// The same for a wave whose arguments are preloaded into registers.
    preloaded_entry: usize,
    /// One more than the greatest number of a vector register that an instruction names.
    pub vector_registers: usize,
}

/// The instructions as text. A [pc](crate::machine::Status::pc) is an index here.
pub struct Listing {
    name: String,
    pub instructions: Vec<Disassembled>,
    lines: Lines,
}

impl Code {
    /// `kernel` chooses one if the object has several. Errors name the file `name`.
    pub fn load(file: &[u8], name: &str, kernel: Option<&str>) -> Result<Self> {
        let object = Object::load(file, kernel).map_err(|error| error.about(name))?;
        let instructions = smalti_llvm::disassemble(object.text(), object.text_range.start, object.arch.name())?;
        let listing = Listing { name: name.to_owned(), instructions, lines: Lines::new(file) };
        let index_of = |address: u64| listing.index_of(address).map_err(|error| error.about(name));
        let entry = index_of(object.descriptor.entry)?;
        let preloaded_entry = index_of(object.descriptor.preloaded_entry)?;

        let mut instructions = Vec::with_capacity(listing.instructions.len());
        for (index, text) in listing.instructions.iter().enumerate() {
            let instruction = match Decoder::decode(&object, &listing, text) {
                // Only another kernel can get there.
                Err(error) if object.is_in_other_kernel(text.address) => Ok(Instruction::failing(error)),
                Ok(instruction) if object.kernel_range.contains(&text.address) => {
                    object.descriptor.check_registers(&instruction.registers).map(|()| instruction)
                }
                outcome => outcome,
            };
            instructions.push(instruction.map_err(|error| listing.locate(error, index as u32))?);
        }
        let vector_registers = instructions.iter().map(|it| it.registers.end_of_vectors()).fold(1, usize::max);
        Ok(Self { object, listing: Arc::new(listing), instructions, entry, preloaded_entry, vector_registers })
    }

    pub fn arch(&self) -> Arch {
        self.object.arch
    }

    /// The regions at [`IMAGE`] and [`ARGUMENT_SEGMENT`].
    pub fn images(&self) -> [Image; 2] {
        let code = Image { name: "the code object".to_owned(), bytes: self.object.image.clone(), is_constant: false };
        [code, Image::zeroed("the arguments", self.argument_bytes())]
    }

    /// The segment is padded to the widest scalar load, as LLVM assumes.
    fn argument_bytes(&self) -> usize {
        let preloaded = 4 * self.object.descriptor.preloaded_words.end;
        self.object.info.argument_bytes.max(preloaded).next_multiple_of(64)
    }
}

impl Listing {
    /// The place in the kernel's source of each instruction.
    pub fn positions(&self) -> Vec<Option<Position>> {
        self.lines.outermost(self.instructions.iter().map(|instruction| instruction.address))
    }

    /// The instruction that starts at `address` of the object.
    fn index_of(&self, address: u64) -> Result<usize> {
        let index = self.instructions.partition_point(|instruction| instruction.address < address);
        let is_there = self.instructions.get(index).is_some_and(|instruction| instruction.address == address);
        ensure!(is_there, "no instruction starts at {address:#x}");
        Ok(index)
    }

    fn describe(&self, pc: u32) -> String {
        let Disassembled { address, text, .. } = &self.instructions[pc as usize];
        format!("`{text}` at {address:#x} of {}", self.name)
    }
}

impl SourceMap for Listing {
    fn locate(&self, error: Error, pc: u32) -> Error {
        let mut positions = self.lines.positions(self.instructions[pc as usize].address).into_iter();
        let mut error = error.at(positions.next());
        for position in positions {
            error = error.with_note(error!("in this inlined code").at(position));
        }
        error.with_note(error!("in {}", self.describe(pc)))
    }

    fn note(&self, message: &str, pc: u32) -> Error {
        let positions = self.lines.positions(self.instructions[pc as usize].address);
        error!("{message}, in {}", self.describe(pc)).at(positions.into_iter().next())
    }
}
