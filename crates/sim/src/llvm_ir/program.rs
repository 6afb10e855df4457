//! LLVM IR once it is decoded: a control-flow graph whose instructions are closures.

use smalti_ir::Result;

use super::text::Type;
use super::wave::{Register, Wave};
use crate::arch::Arch;
use crate::machine::{Image, Machine};

pub struct Program {
    pub name: String,
    pub arch: Arch,
    /// The kernel, and then what it calls. No function is recursive, so each has registers of its own.
    pub functions: Vec<Function>,
    /// The type of each parameter of the kernel, and the register that gets it.
    pub parameters: Vec<(Type, Register)>,
    /// How many registers a wave needs.
    pub registers: Register,
    /// The registers that hold a constant, with its value.
    pub constants: Vec<(Register, u64)>,
    /// The variables in global memory.
    pub variables: Vec<Image>,
    pub static_lds: u32,
    pub private_bytes: u32,
}

pub struct Function {
    /// In the [order](super::order) in which they run.
    pub blocks: Vec<Block>,
}

pub struct Block {
    pub steps: Vec<Step>,
    pub terminator: Terminator,
    pub terminator_line: u32,
}

pub struct Step {
    /// The line of the IR that it comes from.
    pub line: u32,
    pub action: Action,
}

pub type Run = Box<dyn Fn(&mut Wave, &mut Machine<'_>) -> Result<()> + Send + Sync>;

pub enum Action {
    Run(Run),
    /// Calls the function with this index. Steps before and after copy the arguments and the result.
    Call(usize),
    /// Tells the other waves that this one has reached a barrier.
    Signal,
    /// Waits until all waves have.
    Wait,
}

pub enum Terminator {
    Return,
    Unreachable,
    Jump(Edge),
    /// Each lane takes the edge for its value of `selector`. A conditional branch is a switch on 1.
    Switch {
        selector: Register,
        cases: Vec<(u64, Edge)>,
        default: Edge,
    },
}

/// The way to a block, with the moves that give its phis their values.
pub struct Edge {
    pub target: usize,
    pub moves: Vec<Move>,
}

#[derive(Clone, Copy)]
pub struct Move {
    pub to: Register,
    pub from: Register,
}
