//! The variables and constraints of a kernel.

use hashbrown::HashMap;
use smalti_ir::{Op, Use, Value};

use super::layouts::Array;
use super::relation::Relation;

/// The layout of one or more values and operands, by its number. The numbers follow the order of the kernel.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Var(pub usize);

pub struct Variable {
    pub array: Array,
    /// The op that has made it.
    pub op: Op,
    /// For an allocation of tensor memory, whether two blocks share it.
    pub allocation: Option<bool>,
}

/// A relation, and the op that needs it.
#[derive(Clone)]
pub struct Constraint {
    pub relation: Relation,
    pub op: Op,
}

#[derive(Default)]
pub struct Problem {
    /// The compute capability, such as 9.0.
    pub arch: (i64, i64),
    pub variables: Vec<Variable>,
    /// Where they suggest layouts, the earlier ones are tried first.
    pub constraints: Vec<Constraint>,
    /// The ops that have layouts, in the order of the kernel.
    pub ops: Vec<Op>,
    pub of_values: HashMap<Value, Var>,
    /// An op may take a vector in another layout than its value has, but only if that is a splat.
    pub of_operands: HashMap<Use, Var>,
}

impl Problem {
    pub fn array(&self, var: Var) -> &Array {
        &self.variables[var.0].array
    }

    pub fn is_hopper(&self) -> bool {
        self.arch == (9, 0)
    }
}
