//! Random arith and scf programs that have no undefined behaviour, and an interpreter for them.

mod generator;
mod interpreter;

pub use generator::Generator;
pub use interpreter::evaluate;
