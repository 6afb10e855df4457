//! Rewriting each tensor of pointers as one scalar pointer plus a tensor of offsets.
//!
//! Steps that all elements take together go into a scalar, so most loops carry no tensor of addresses.

use hashbrown::{HashMap, HashSet};
use smalti_ir::{Builder, Ir, Op, Result, Type, Value, limits};
use smalti_std::arith;
use smalti_triton::tt;

use super::is_small_argument;
use crate::analysis::access::Access;
use crate::analysis::axes::HINTS;
use crate::analysis::links::{self, Link};
use crate::prepare::prune;
use crate::tensors::{self, after, before, element, is_tensor, resize, result, splat_like};

/// The pointers `base + shared + own`.
#[derive(Clone, Copy)]
struct Parts {
    base: Value,
    /// A scalar. Only small pointers have it; the others move `base`.
    shared: Option<Value>,
    own: Option<Value>,
}

/// The pointers that `value` is made from, or `None` if it is not taken apart.
fn sources(ir: &Ir, value: Value) -> Option<Vec<Value>> {
    if let Some(link) = links::behind(ir, value) {
        return Some(link.sources(ir).collect());
    }
    let op = value.defining_op(ir).filter(|op| HINTS.iter().all(|hint| op.attr(ir, hint).is_none()))?;
    match op.name(ir) {
        "tt.addptr" | "tt.splat" | "tt.broadcast" | "tt.expand_dims" | "tt.reshape" | "tt.trans"
        | "ttg.convert_layout" => Some(vec![op.operands(ir)[0]]),
        "arith.select" => Some(op.operands(ir)[1..].to_vec()),
        "ub.poison" => Some(Vec::new()),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reach {
    /// All offsets from this argument fit 32 bits, so their sums may wrap around on the way.
    Small(Value),
    Large,
}

impl Reach {
    /// `None` if `pointers` has no one base.
    fn of(ir: &Ir, pointers: Value) -> Option<Self> {
        let (mut pending, mut seen, mut ends, mut mixes_bases) = (vec![pointers], HashSet::new(), Vec::new(), false);
        while let Some(value) = pending.pop() {
            if seen.insert(value) {
                mixes_bases |=
                    value.producer::<arith::SelectOp>(ir).is_some_and(|select| is_tensor(ir, select.condition(ir)));
                sources(ir, value).map_or_else(|| ends.push(value), |sources| pending.extend(sources));
            }
        }
        match ends[..] {
            [argument] if is_small_argument(ir, argument) => Some(Self::Small(argument)),
            _ => (!mixes_bases && ends.iter().all(|&end| !is_tensor(ir, end))).then_some(Self::Large),
        }
    }

    fn offset_type(self) -> Type {
        if self == Self::Large { Type::I64 } else { Type::I32 }
    }
}

fn sum(b: &mut Builder<'_>, first: Option<Value>, second: Value, reach: Reach) -> Result<Value> {
    if first.is_none() && element(b, second) == Type::I32 {
        return Ok(second);
    }
    let second = resize(b, second, reach.offset_type())?;
    first.map_or(Ok(second), |first| {
        resize(b, first, reach.offset_type()).and_then(|first| arith::addi(b, first, second))
    })
}

impl Parts {
    /// All offsets in one value of the shape of `like`.
    fn offsets(self, b: &mut Builder<'_>, like: Type, reach: Reach) -> Result<Value> {
        match (self.shared, self.own) {
            (Some(shared), own) => splat_like(b, shared, like).and_then(|shared| sum(b, own, shared, reach)),
            (None, Some(own)) => Ok(own),
            (None, None) => arith::constant_of(b, 0, like.with_element(b, Type::I32)),
        }
    }

    /// The values that go through control flow in place of pointers of the type `like`.
    fn carried(self, b: &mut Builder<'_>, like: Type, reach: Reach) -> Result<Vec<Value>> {
        let mut values = vec![match reach {
            Reach::Small(_) => self.shared.map_or_else(|| arith::constant_of(b, 0, Type::I32), Ok)?,
            Reach::Large => self.base,
        }];
        if like.is_tensor(b) {
            let own = Self { shared: None, ..self }.offsets(b, like, reach)?;
            values.push(resize(b, own, reach.offset_type())?);
        }
        Ok(values)
    }

    fn carried_types(ir: &Ir, like: Type, reach: Reach) -> Vec<Type> {
        let scalar = if reach == Reach::Large { like.element(ir) } else { Type::I32 };
        std::iter::once(scalar).chain(like.is_tensor(ir).then(|| like.with_element(ir, reach.offset_type()))).collect()
    }

    fn from_carried(values: &[Value], reach: Reach) -> Self {
        let own = values.get(1).copied();
        match reach {
            Reach::Small(base) => Self { base, shared: Some(values[0]), own },
            Reach::Large => Self { base: values[0], shared: None, own },
        }
    }
}

#[derive(Default)]
struct Splitter(HashMap<(Value, Reach), Parts>);

impl Splitter {
    fn split(&mut self, ir: &mut Ir, value: Value, reach: Reach) -> Result<Parts> {
        if let Some(&parts) = self.0.get(&(value, reach)) {
            return Ok(parts);
        }
        let parts = match (links::behind(ir, value), value.defining_op(ir)) {
            _ if reach == Reach::Large && !is_tensor(ir, value) => Parts { base: value, shared: None, own: None },
            (Some(link), _) => return limits::with_stack(|| self.split_link(ir, value, &link, reach)),
            (None, Some(op)) => limits::with_stack(|| self.split_result(ir, op, reach))?,
            (None, None) => Parts { base: value, shared: None, own: None },
        };
        Ok(*self.0.entry((value, reach)).or_insert(parts))
    }

    fn split_link(&mut self, ir: &mut Ir, value: Value, link: &Link, reach: Reach) -> Result<Parts> {
        let ty = value.ty(ir);
        let added: Vec<Link> =
            Parts::carried_types(ir, ty, reach).into_iter().filter_map(|ty| links::add_beside(ir, value, ty)).collect();
        for (index, &output) in link.outputs.iter().enumerate() {
            let values: Vec<Value> = added.iter().map(|link| link.outputs[index]).collect();
            self.0.insert((output, reach), Parts::from_carried(&values, reach));
        }
        for (index, input) in link.inputs.iter().enumerate() {
            let parts = self.split(ir, input.op.operands(ir)[input.index], reach)?;
            let values = parts.carried(&mut before(ir, input.op), ty, reach)?;
            added.iter().zip(values).for_each(|(link, value)| links::set_input(ir, link.inputs[index], value));
        }
        Ok(self.0[&(value, reach)])
    }

    fn split_result(&mut self, ir: &mut Ir, op: Op, reach: Reach) -> Result<Parts> {
        let (operands, ty) = (op.operands(ir).to_vec(), result(ir, op).ty(ir));
        match op.name(ir) {
            "ub.poison" => {
                let values = Parts::carried_types(ir, ty, reach)
                    .into_iter()
                    .map(|ty| smalti_std::ub::poison(&mut after(ir, op), ty));
                Ok(Parts::from_carried(&values.collect::<Result<Vec<_>>>()?, reach))
            }
            "arith.select" => {
                let sides = [self.split(ir, operands[1], reach)?, self.split(ir, operands[2], reach)?];
                let (b, condition) = (&mut after(ir, op), operands[0]);
                if is_tensor(b, condition) {
                    let (taken, otherwise) = (sides[0].offsets(b, ty, reach)?, sides[1].offsets(b, ty, reach)?);
                    return Ok(Parts {
                        shared: None,
                        own: Some(arith::select(b, condition, taken, otherwise)?),
                        ..sides[0]
                    });
                }
                let pairs = sides[0].carried(b, ty, reach)?.into_iter().zip(sides[1].carried(b, ty, reach)?);
                let values = pairs.map(|(taken, otherwise)| arith::select(b, condition, taken, otherwise));
                Ok(Parts::from_carried(&values.collect::<Result<Vec<_>>>()?, reach))
            }
            "tt.addptr" => {
                let parts = self.split(ir, operands[0], reach)?;
                let b = &mut after(ir, op);
                Ok(match (one_value(b, operands[1])?, reach) {
                    (Some(step), Reach::Large) => Parts { base: tt::addptr(b, parts.base, step)?, ..parts },
                    (Some(step), Reach::Small(_)) => {
                        Parts { shared: Some(sum(b, parts.shared, step, reach)?), ..parts }
                    }
                    (None, _) => Parts { own: Some(sum(b, parts.own, operands[1], reach)?), ..parts },
                })
            }
            _ => {
                let parts = self.split(ir, operands[0], reach)?;
                let Some(own) = parts.own else { return Ok(parts) };
                let copy = ir.clone_op(op);
                ir.insert(copy, smalti_ir::Place::After(op))?;
                ir.set_operand(copy, 0, own);
                ir.set_type(result(ir, copy), ty.with_element(ir, element(ir, own)));
                Ok(Parts { own: Some(result(ir, copy)), ..parts })
            }
        }
    }
}

/// The scalar that all elements of `value` are.
fn one_value(b: &mut Builder<'_>, value: Value) -> Result<Option<Value>> {
    if !is_tensor(b, value) {
        return Ok(Some(value));
    }
    match value.producer::<tt::SplatOp>(b) {
        Some(splat) => Ok(Some(splat.src(b))),
        None => tensors::uniform_constant(b, value).map(|constant| arith::constant(b, constant)).transpose(),
    }
}

pub fn canonicalize_pointers(ir: &mut Ir, root: Op) -> Result<()> {
    let is_plain = |access: &Access| access.offsets.is_none() && is_tensor(ir, access.pointer);
    let accesses = Access::inside(ir, root).into_iter().filter(is_plain);
    let accesses: Vec<_> = accesses.filter_map(|access| Some((access, Reach::of(ir, access.pointer)?))).collect();
    let mut splitter = Splitter::default();
    for (access, reach) in accesses {
        let (parts, ty) = (splitter.split(ir, access.pointer, reach)?, access.pointer.ty(ir));
        let b = &mut before(ir, access.op);
        let (bases, offsets) = (splat_like(b, parts.base, ty)?, parts.offsets(b, ty, reach)?);
        let pointers = tt::addptr(b, bases, offsets)?;
        ir.set_operand(access.op, 0, pointers);
    }
    prune(ir, root)
}
