//! Turns LLVM IR into steps that each do one instruction for a whole wave.
//!
//! A value is held as leaves of at most 64 bits, each a constant or a register. Instructions that only rearrange leaves,
//! such as `shufflevector`, become no step at all.

mod aggregates;
mod casts;
mod constants;
mod emit;
mod floats;
mod functions;
mod instructions;
mod integers;
pub mod memory;
mod order;
mod variables;
pub mod wave;

pub use emit::{Row, Value};
use hashbrown::HashMap;
use smalti_ir::{Result, bail};

use crate::arch::Arch;
use crate::decode::wave::{Register, Wave, special};
use crate::machine::{Image, Machine, Places};
use crate::text::{Outline, Source, Type};

pub type Run = Box<dyn Fn(&mut Wave, &mut Machine<'_>) -> Result<()> + Send + Sync>;

pub enum Action {
    Run(Run),
    Call(usize),
    /// Tells the other waves that this one has reached a barrier.
    Signal,
    /// Waits until all waves have.
    Wait,
}

pub struct Step {
    pub line: u32,
    pub action: Action,
}

/// The way to a block, with the moves that give its phis their values: each a target and its source.
pub struct Edge {
    pub target: usize,
    pub moves: Vec<(Register, Register)>,
}

pub enum Exit {
    Return,
    Unreachable,
    Branch { selector: Register, cases: Vec<(u64, Edge)>, default: Edge },
}

pub struct Block {
    pub steps: Vec<Step>,
    pub exit: Exit,
    pub exit_line: u32,
}

#[derive(Default)]
pub struct Function {
    pub blocks: Vec<Block>,
}

pub struct Program {
    pub name: String,
    pub arch: Arch,
    /// The kernel, and then what it calls. No function is recursive, so each has registers of its own.
    pub functions: Vec<Function>,
    pub parameters: Vec<(Type, Register)>,
    pub registers: Register,
    pub constants: Vec<(Register, u64)>,
    pub variables: Vec<Image>,
    pub static_lds: u32,
    pub private_bytes: u32,
}

pub struct Decoder<'a> {
    outline: &'a Outline<'a>,
    program: Program,
    constant_registers: HashMap<u64, Register>,
    /// The address of each variable.
    variables: HashMap<&'a str, u64>,
    /// The functions that are called, in the order of the program's.
    signatures: Vec<functions::Signature<'a>>,
    /// The values of the present function.
    locals: HashMap<&'a str, Value>,
    /// The steps of the present block.
    steps: Vec<Step>,
    /// The line of the IR that is being decoded.
    line: u32,
    /// Whether arithmetic on f32 flushes denormals to zero.
    flushes: bool,
}

pub fn program(source: &Source, arch: Arch) -> Result<Program> {
    let outline = Outline::of(&source.text);
    let kernels: Vec<_> =
        outline.functions.iter().filter(|body| body.header.tokens.after("amdgpu_kernel").is_some()).collect();
    let [kernel] = kernels[..] else {
        bail!("{} must define one amdgpu_kernel, but has {}", source.name, kernels.len())
    };
    let program = Program {
        name: kernel.name[kernel.name.len().min(1)..].trim_matches('"').to_owned(),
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
    outcome.map_err(|error| source.blame(error, decoder.line))?;
    Ok(decoder.program)
}

impl Decoder<'_> {
    pub fn arch(&self) -> Arch {
        self.program.arch
    }
}
