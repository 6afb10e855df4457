//! The front end for LLVM IR. It turns each instruction into steps that execute it for a whole wave.
//!
//! [`text`] cuts the module into statements, a [`Decoder`] turns those into a [`Program`], and [`wave`] runs that.
//!
//! A value of any type is flattened into *leaves* of at most 64 bits. Each [`Leaf`] is a constant or a virtual
//! register, and has one number for each lane. A `<2 x i128>` has four. This is done once, while decoding, so
//! instructions that only rearrange leaves, such as `shufflevector`, become no step at all. Nor do operations on
//! constants.

mod aggregates;
mod calls;
mod casts;
mod constants;
mod control_flow;
mod emit;
mod floats;
mod instructions;
mod integers;
mod intrinsics;
mod memory;
mod order;
mod pointers;
mod program;
pub mod text;
mod variables;
pub mod wave;

use emit::{Leaf, Value};
use hashbrown::HashMap;
pub use program::Program;
use program::{Action, Step};
use smalti_ir::{Result, bail};
use text::{Outline, Source};
use wave::{Register, special};

use crate::arch::Arch;
use crate::machine::SourceMap;

/// The state of decoding. Each file of this module adds the methods for one family of instructions.
struct Decoder<'a> {
    outline: &'a Outline<'a>,
    program: Program,
    constant_registers: HashMap<u64, Register>,
    /// The address of each variable.
    variables: HashMap<&'a str, u64>,
    /// The functions that are known to be called, in the order of the program's. Those not yet decoded are a worklist.
    signatures: Vec<calls::Signature<'a>>,
    /// The values of the present function.
    locals: HashMap<&'a str, Value>,
    /// The steps of the present block.
    steps: Vec<Step>,
    /// The line of the IR that is being decoded.
    line: u32,
    /// Whether arithmetic on f32 flushes denormals to zero.
    flushes: bool,
}

/// Decodes the one kernel of `source`, and all that it calls.
pub fn decode(source: &Source, arch: Arch) -> Result<Program> {
    let outline = Outline::of(&source.text);
    let kernels: Vec<_> =
        outline.functions.iter().filter(|body| body.header.tokens.after("amdgpu_kernel").is_some()).collect();
    let [kernel] = kernels[..] else {
        bail!("{} must define one amdgpu_kernel, but has {}", source.name, kernels.len())
    };
    let program = Program {
        name: kernel.name.strip_prefix('@').unwrap_or_default().trim_matches('"').to_owned(),
        arch,
        functions: Vec::new(),
        parameters: Vec::new(),
        registers: special::COUNT,
        constants: Vec::new(),
        variables: Vec::new(),
        static_lds: 0,
        private_bytes: 0,
    };
    let mut decoder = Decoder {
        outline: &outline,
        program,
        constant_registers: HashMap::new(),
        variables: HashMap::new(),
        signatures: Vec::new(),
        locals: HashMap::new(),
        steps: Vec::new(),
        line: kernel.header.line,
        flushes: false,
    };
    let outcome = decoder.place_variables().and_then(|()| decoder.kernel(kernel));
    outcome.map_err(|error| source.locate(error, decoder.line))?;
    Ok(decoder.program)
}

impl Decoder<'_> {
    fn arch(&self) -> Arch {
        self.program.arch
    }
}
