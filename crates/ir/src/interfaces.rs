//! Interfaces for control flow and memory, through which transforms work on any dialect. An op or dialect
//! attaches a static of one of these types with `implements`.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{Attr, Builder, Context, Ir, Op, Region, Result, Type, Value};

/// Implemented by a call.
pub struct Call {
    /// The symbol that it calls, unless it calls a value.
    pub callee: fn(&Ir, Op) -> Option<Attr>,
    /// The group of operands that are the arguments, by its index in the definition.
    pub arguments: u8,
}

/// Implemented by a dialect whose ops may be moved into another function. An op may implement it to differ.
pub struct Inlinable(pub fn(&Ir, Op) -> bool);

impl Inlinable {
    /// For a dialect all of whose ops may.
    pub const ALWAYS: Self = Self(|_, _| true);
}

/// Implemented by a dialect that lets ops which it does not define pass in the generic form.
pub struct UnknownOps;

/// Implemented by a dialect that was renamed: its ops, attributes and types are read with this prefix too.
pub struct FormerName(pub &'static str);

/// Implemented by an attribute that has an entry for each result of the op that it is on: gives it without the entries
/// that are marked.
pub struct PerResult(pub fn(&Context, Attr, &[bool]) -> Attr);

/// Implemented by an op whose verifier looks at what defines its operands, so that it can fail when a transform puts an
/// equal value in an operand's place. The function gets an op that fails for this reason, and makes it valid again
/// without changing what the program computes. It may replace the op.
pub struct Repair(pub fn(&mut Ir, Op) -> Result<()>);

/// Implemented by a return that inlining can turn into a branch: builds the branch to a block, with these values.
pub struct ReturnAsBranch(pub fn(&mut Builder<'_>, crate::Block, &[Value]) -> Result<()>);

/// Implemented by a terminator that passes operands to the arguments of its successors.
pub struct Branch {
    /// The positions of the operands that go to the successor at this index.
    pub operands: fn(&Ir, Op, usize) -> Range<usize>,
    /// Replaces those operands.
    pub set_operands: fn(&mut Ir, Op, usize, &[Value]) -> Result<()>,
    /// The index of the successor that is taken, given the constants among the operands, if they decide it.
    pub choose: fn(&Ir, Op, &[Option<Attr>]) -> Option<usize>,
}

/// One way that control may go in an op with regions.
#[derive(Clone, Debug)]
pub struct Transfer {
    /// The region that is entered, or `None` to leave the op.
    pub target: Option<Region>,
    /// The positions of the operands that are handed on, in the op or the terminator that control comes from.
    pub operands: Range<usize>,
    /// The position of the argument or result that gets the first of them.
    pub first_input: usize,
}

/// The ways that control may go from one point.
pub type Transfers = SmallVec<[Transfer; 2]>;

/// Implemented by an op whose regions are plain control flow, such as a loop. The function gets the op, the op that
/// control comes from (the op itself, or a terminator in it), and the constants among that one's operands. Without
/// those it gives every way that the op's form allows, even one that can never be taken.
pub struct RegionFlow(pub fn(&Ir, Op, Op, Option<&OperandConstants>) -> Transfers);

/// For each operand of an op, its value if that is known.
pub type OperandConstants = [Option<Attr>];

/// Implemented by a loop: the regions that run again and again.
pub struct Loop(pub fn(&Ir, Op) -> &[Region]);

/// Implemented by an op whose first result points to fresh memory that ends with the enclosing function.
pub struct StackSlot {
    /// The type of the one value that it holds, if it could live in a register.
    pub scalar: fn(&Ir, Op) -> Option<Type>,
    /// Builds the value that reading it gives before anything was written.
    pub undefined: fn(&mut Builder<'_>, Type) -> Result<Value>,
    /// Builds a slot for one element of it, given a path from an [`Access`]. `None` if it has no such element.
    pub element: fn(&mut Builder<'_>, Op, &[i64]) -> Option<Value>,
}

/// What an op does with a pointer to a stack slot.
#[derive(Clone, Debug)]
pub struct Access {
    /// The value that it writes; `None` if it reads into its result, or only computes an address.
    pub stored: Option<Value>,
    /// Whether its result is the address of the element, and nothing is read or written.
    pub is_address: bool,
    /// The constant indices of the element; empty for the whole slot.
    pub path: SmallVec<[i64; 4]>,
}

/// Implemented by loads, stores and address computations.
pub struct SlotUse {
    /// What the op does with this pointer, if it is simple enough to be removed.
    pub access: fn(&Ir, Op, Value) -> Option<Access>,
    /// Makes a load or store of an element use that element's own slot instead.
    pub redirect: fn(&mut Ir, Op, Value) -> Result<()>,
}
