//! Rewriting each tensor of pointers as one scalar pointer plus a tensor of offsets.
//!
//! ```text
//! p = splat(a) + range                          k = 0
//! for … { load(p); p += splat(64) }     =>      for … { load(splat(a) + (range + splat(k))); k += 64 }
//! ```
//!
//! Steps that all elements take together go into a scalar, so most loops carry no tensor of addresses. Starting from
//! each access, every pointer on the way back to the arguments gets its [`Parts`], whose sum is that pointer. A pointer
//! that passes through control flow gets links for its parts beside its own. The old pointers are then pruned.

use hashbrown::HashMap;
use smalti_ir::{Builder, Ir, Op, Place, Result, Type, Value, limits};
use smalti_std::{arith, ub};
use smalti_triton::tt;

use super::is_small_argument;
use crate::analysis::access::Access;
use crate::analysis::alignment::has_hints;
use crate::analysis::links::{self, Link};
use crate::analysis::origins::{Origins, Step};
use crate::edit::{after, before, copy_with, resize, splat_like};
use crate::kind::Kind;
use crate::prepare::prune;
use crate::tensors::{element, is_tensor, result, uniform_constant};

pub fn canonicalize_pointers(ir: &mut Ir, root: Op) -> Result<()> {
    let mut origins = Origins::new(step_back);
    let mut accesses = Vec::new();
    for access in Access::inside(ir, root) {
        if access.offsets.is_none()
            && is_tensor(ir, access.pointer)
            && let Some(base) = Base::of(ir, &origins.of(ir, access.pointer))
        {
            accesses.push((access, base));
        }
    }

    let mut splitter = Splitter::default();
    for (access, base) in accesses {
        let parts = splitter.split(ir, access.pointer, base)?;
        let ty = access.pointer.ty(ir);
        let b = &mut before(ir, access.op);
        let bases = splat_like(b, parts.base, ty)?;
        let offsets = parts.offsets(b, ty, base)?;
        let pointers = tt::addptr(b, bases, offsets)?;
        ir.set_operand(access.op, 0, pointers);
    }
    prune(ir, root)
}

/// The origins are the pointers that are not taken apart, and the selects that choose for each element by itself.
fn step_back(ir: &Ir, pointer: Value) -> Step {
    if let Some(link) = links::behind(ir, pointer) {
        return Step::through(link.sources(ir));
    }
    let Some(op) = pointer.defining_op(ir).filter(|&op| !has_hints(ir, op)) else { return Step::ORIGIN };
    let operands = op.operands(ir);
    match Kind::of(ir, op) {
        kind if kind == Kind::AddPtr || kind.is_rearrangement() => Step::through([operands[0]]),
        Kind::Select => Step { is_origin: is_tensor(ir, operands[0]), sources: operands[1..].to_vec() },
        Kind::Poison => Step::through([]),
        _ => Step::ORIGIN,
    }
}

/// What the offsets of an access count from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    /// This argument. All offsets from it fit 32 bits, so their sums may wrap around on the way.
    Small(Value),
    /// A scalar pointer that moves. Offsets are summed in 64 bits.
    Large,
}

impl Base {
    /// `None` if pointers of these `origins` may have another base in each element.
    fn of(ir: &Ir, origins: &[Value]) -> Option<Self> {
        let (selects, ends): (Vec<Value>, Vec<Value>) =
            origins.iter().partition(|&&origin| !step_back(ir, origin).sources.is_empty());
        match ends[..] {
            [argument] if is_small_argument(ir, argument) => Some(Self::Small(argument)),
            _ if selects.is_empty() && ends.iter().all(|&end| !is_tensor(ir, end)) => Some(Self::Large),
            _ => None,
        }
    }

    fn offset_type(self) -> Type {
        if self == Self::Large { Type::I64 } else { Type::I32 }
    }

    fn sum(self, b: &mut Builder<'_>, first: Option<Value>, second: Value) -> Result<Value> {
        // One offset cannot overflow, and a narrow one may still suit a buffer instruction.
        if first.is_none() && element(b, second) == Type::I32 {
            return Ok(second);
        }
        let second = resize(b, second, self.offset_type())?;
        let Some(first) = first else { return Ok(second) };
        let first = resize(b, first, self.offset_type())?;
        arith::addi(b, first, second)
    }
}

/// The pointers `base + uniform + varying`. An offset that is missing is 0.
#[derive(Clone, Copy)]
struct Parts {
    base: Value,
    /// A scalar. Only a [`Base::Small`] has it, since a large one moves instead.
    uniform: Option<Value>,
    /// A tensor of the shape of the pointers.
    varying: Option<Value>,
}

impl Parts {
    fn only(base: Value) -> Self {
        Self { base, uniform: None, varying: None }
    }

    /// All offsets in one value of the shape of `like`.
    fn offsets(self, b: &mut Builder<'_>, like: Type, base: Base) -> Result<Value> {
        match (self.uniform, self.varying) {
            (Some(uniform), varying) => {
                let uniform = splat_like(b, uniform, like)?;
                base.sum(b, varying, uniform)
            }
            (None, Some(varying)) => Ok(varying),
            (None, None) => arith::constant_of(b, 0, like.with_element(b, Type::I32)),
        }
    }

    /// What goes through control flow in place of pointers of the type `like`: the scalar that moves, and for a tensor
    /// the varying offsets.
    fn carried(self, b: &mut Builder<'_>, like: Type, base: Base) -> Result<Vec<Value>> {
        let mut values = vec![match (base, self.uniform) {
            (Base::Small(_), Some(uniform)) => uniform,
            (Base::Small(_), None) => arith::constant_of(b, 0, Type::I32)?,
            (Base::Large, _) => self.base,
        }];
        if like.is_tensor(b) {
            let varying = Self { uniform: None, ..self }.offsets(b, like, base)?;
            values.push(resize(b, varying, base.offset_type())?);
        }
        debug_assert!(b.types_of(&values).eq(Self::carried_types(b, like, base)));
        Ok(values)
    }

    fn carried_types(ir: &Ir, like: Type, base: Base) -> Vec<Type> {
        let mut types = vec![if base == Base::Large { like.element(ir) } else { Type::I32 }];
        if like.is_tensor(ir) {
            types.push(like.with_element(ir, base.offset_type()));
        }
        types
    }

    fn from_carried(values: &[Value], base: Base) -> Self {
        let varying = values.get(1).copied();
        match base {
            Base::Small(argument) => Self { base: argument, uniform: Some(values[0]), varying },
            Base::Large => Self { base: values[0], uniform: None, varying },
        }
    }
}

#[derive(Default)]
struct Splitter {
    known: HashMap<(Value, Base), Parts>,
}

impl Splitter {
    fn split(&mut self, ir: &mut Ir, pointer: Value, base: Base) -> Result<Parts> {
        if let Some(&parts) = self.known.get(&(pointer, base)) {
            return Ok(parts);
        }
        let parts = match (links::behind(ir, pointer), pointer.defining_op(ir)) {
            _ if base == Base::Large && !is_tensor(ir, pointer) => Parts::only(pointer),
            (Some(link), _) => limits::with_stack(|| self.split_link(ir, pointer, &link, base))?,
            (None, Some(op)) => limits::with_stack(|| self.split_result(ir, op, base))?,
            (None, None) => Parts::only(pointer),
        };
        // The way round a loop may have come back to this pointer, and split it first.
        Ok(*self.known.entry((pointer, base)).or_insert(parts))
    }

    fn split_link(&mut self, ir: &mut Ir, pointer: Value, link: &Link, base: Base) -> Result<Parts> {
        let ty = pointer.ty(ir);
        let types = Parts::carried_types(ir, ty, base);
        let added: Vec<Link> = types.into_iter().filter_map(|ty| links::add_beside(ir, pointer, ty)).collect();
        // The outputs come first, since in a loop the inputs depend on them.
        for (index, &output) in link.outputs.iter().enumerate() {
            let values: Vec<Value> = added.iter().map(|link| link.outputs[index]).collect();
            self.known.insert((output, base), Parts::from_carried(&values, base));
        }
        for (index, input) in link.inputs.iter().enumerate() {
            let parts = self.split(ir, input.op.operands(ir)[input.index], base)?;
            let values = parts.carried(&mut before(ir, input.op), ty, base)?;
            for (link, value) in added.iter().zip(values) {
                links::set_input(ir, link.inputs[index], value);
            }
        }
        Ok(self.known[&(pointer, base)])
    }

    fn split_result(&mut self, ir: &mut Ir, op: Op, base: Base) -> Result<Parts> {
        let ty = result(ir, op).ty(ir);
        match Kind::of(ir, op) {
            Kind::Poison => {
                let types = Parts::carried_types(ir, ty, base);
                let values = types.into_iter().map(|ty| ub::poison(&mut after(ir, op), ty));
                Ok(Parts::from_carried(&values.collect::<Result<Vec<_>>>()?, base))
            }
            Kind::Select => self.split_select(ir, op, base),
            Kind::AddPtr => {
                let mut parts = self.split(ir, op.operands(ir)[0], base)?;
                let offset = op.operands(ir)[1];
                let b = &mut after(ir, op);
                match (as_scalar(b, offset)?, base) {
                    (Some(step), Base::Large) => parts.base = tt::addptr(b, parts.base, step)?,
                    (Some(step), Base::Small(_)) => parts.uniform = Some(base.sum(b, parts.uniform, step)?),
                    (None, _) => parts.varying = Some(base.sum(b, parts.varying, offset)?),
                }
                Ok(parts)
            }
            kind => {
                debug_assert!(kind.is_rearrangement(), "`step_back` passes through nothing else");
                let parts = self.split(ir, op.operands(ir)[0], base)?;
                let Some(varying) = parts.varying else { return Ok(parts) };
                let copy = copy_with(ir, op, &[varying], Place::After(op))?;
                let rearranged = result(ir, copy);
                ir.set_type(rearranged, ty.with_element(ir, element(ir, varying)));
                Ok(Parts { varying: Some(rearranged), ..parts })
            }
        }
    }

    fn split_select(&mut self, ir: &mut Ir, op: Op, base: Base) -> Result<Parts> {
        let ty = result(ir, op).ty(ir);
        let condition = op.operands(ir)[0];
        let taken = self.split(ir, op.operands(ir)[1], base)?;
        let otherwise = self.split(ir, op.operands(ir)[2], base)?;
        let b = &mut after(ir, op);
        if is_tensor(b, condition) {
            debug_assert_eq!(taken.base, otherwise.base, "a choice for each element is split only within one argument");
            let taken_offsets = taken.offsets(b, ty, base)?;
            let other_offsets = otherwise.offsets(b, ty, base)?;
            let varying = arith::select(b, condition, taken_offsets, other_offsets)?;
            return Ok(Parts { base: taken.base, uniform: None, varying: Some(varying) });
        }
        let pairs = taken.carried(b, ty, base)?.into_iter().zip(otherwise.carried(b, ty, base)?);
        let values = pairs.map(|(taken, otherwise)| arith::select(b, condition, taken, otherwise));
        Ok(Parts::from_carried(&values.collect::<Result<Vec<_>>>()?, base))
    }
}

/// The scalar that all elements of `value` are, if that is plain to see.
fn as_scalar(b: &mut Builder<'_>, value: Value) -> Result<Option<Value>> {
    if !is_tensor(b, value) {
        return Ok(Some(value));
    }
    match value.producer::<tt::SplatOp>(b) {
        Some(splat) => Ok(Some(splat.src(b))),
        None => uniform_constant(b, value).map(|constant| arith::constant(b, constant)).transpose(),
    }
}
