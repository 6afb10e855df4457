//! Whether two modules are the same. They live in different contexts, and are compared without the printer of ops,
//! which is what is being tested.

use std::collections::{HashMap, HashSet};
use std::mem::discriminant;

use smalti::ir::def::AttrSlot;
use smalti::ir::{AttrKind, Block, TypeKind};
use smalti::{Attr, Ir, Op, Type, Value, gpu, stablehlo};

/// Whether locations count. Custom forms have no room for some, such as that of a loop's counter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Locations {
    Compared,
    Ignored,
}

/// The first op of `written` that `read` does not have as it is, and how they differ.
pub fn difference(written: (&Ir, Op), read: (&Ir, Op), locations: Locations) -> Option<String> {
    let (left, right) = (written.0, read.0);
    let mut comparison = Comparison {
        left,
        right,
        locations,
        values: values_in(left, written.1).zip(values_in(right, read.1)).collect(),
        blocks: blocks_in(left, written.1).zip(blocks_in(right, read.1)).collect(),
        equal_attrs: HashSet::new(),
        equal_types: HashSet::new(),
    };
    let pairs = || written.1.walk(left).zip(read.1.walk(right));
    // Values are paired by their position, which means something only if the structure is the same.
    let by_structure = pairs().find(|&(a, b)| structure(left, a) != structure(right, b));
    match by_structure {
        Some((op, _)) => Some(format!("'{}' changes its name, results or regions", op.name(left))),
        None => pairs().find_map(|(a, b)| Some(format!("'{}' changes {}", a.name(left), comparison.ops(a, b)?))),
    }
}

fn own_blocks(ir: &Ir, op: Op) -> impl Iterator<Item = Block> {
    op.regions(ir).iter().flat_map(|region| region.blocks(ir))
}

fn own_values(ir: &Ir, op: Op) -> impl Iterator<Item = Value> {
    op.results(ir).iter().chain(own_blocks(ir, op).flat_map(|block| block.arguments(ir))).copied()
}

fn blocks_in(ir: &Ir, root: Op) -> impl Iterator<Item = Block> {
    root.walk(ir).flat_map(|op| own_blocks(ir, op))
}

fn values_in(ir: &Ir, root: Op) -> impl Iterator<Item = Value> {
    root.walk(ir).flat_map(|op| own_values(ir, op))
}

/// The name of an op, and how many results, regions, blocks, arguments and ops it has.
fn structure(ir: &Ir, op: Op) -> (&[u8], Vec<usize>) {
    let mut counts = vec![op.results(ir).len(), op.regions(ir).len()];
    for region in op.regions(ir) {
        counts.push(region.blocks(ir).count());
        counts.extend(region.blocks(ir).flat_map(|block| [block.arguments(ir).len(), block.ops(ir).count()]));
    }
    (op.op_name(ir).bytes(ir), counts)
}

/// `None` for an attribute that says no more than its absence: its default, or an optional list with nothing in it.
fn significant(ir: &Ir, slot: Option<&AttrSlot>, value: Option<Attr>) -> Option<Attr> {
    let Some(slot) = slot else { return value };
    let is_blank = |list: &[Attr]| list.iter().all(|&item| item == Attr::EMPTY_DICT);
    let says_nothing = slot.is_implied(ir, value) || slot.optional && value?.as_array(ir).is_some_and(is_blank);
    value.filter(|_| !says_nothing)
}

/// An inherent attribute, with the two spellings of a kernel as one.
fn property(ir: &Ir, op: Op, index: usize) -> Option<Attr> {
    let slot = op.def(ir).attrs.get(index);
    if is_older_kernel(ir, op) && slot.is_some_and(|slot| slot.name == "kernel") {
        return Some(Attr::UNIT);
    }
    significant(ir, slot, *op.properties(ir).get(index)?)
}

fn is_older_kernel(ir: &Ir, op: Op) -> bool {
    op.is::<gpu::FuncOp>(ir) && op.attr(ir, "gpu.kernel") == Some(Attr::UNIT)
}

fn discardable(ir: &Ir, op: Op) -> Attr {
    let mut attrs = op.discardable_attrs(ir);
    if is_older_kernel(ir, op) {
        attrs = attrs.with(ir, "gpu.kernel", None);
    }
    // `applies` has no room for the sharding rule of the op that a reduction applies, which follows from that op.
    if op.parent_op(ir).is_some_and(|parent| parent.is::<stablehlo::ReduceOp>(ir)) {
        attrs = attrs.with(ir, "sdy.sharding_rule", None);
    }
    attrs.into()
}

struct Comparison<'a> {
    left: &'a Ir,
    right: &'a Ir,
    locations: Locations,
    values: HashMap<Value, Value>,
    blocks: HashMap<Block, Block>,
    equal_attrs: HashSet<(Attr, Attr)>,
    equal_types: HashSet<(Type, Type)>,
}

impl Comparison<'_> {
    /// What differs between two ops of one structure.
    fn ops(&mut self, a: Op, b: Op) -> Option<String> {
        let Self { left, right, locations, .. } = *self;
        if !a.operands(left).iter().map(|value| &self.values[value]).eq(b.operands(right)) {
            return Some("its operands".to_owned());
        }
        if !a.successors(left).iter().map(|block| &self.blocks[block]).eq(b.successors(right)) {
            return Some("its successors".to_owned());
        }
        for index in 0..a.properties(left).len().max(b.properties(right).len()) {
            if !self.optional_attrs(property(left, a, index), property(right, b, index)) {
                return Some(format!("its attribute {}", a.def(left).attrs.get(index).map_or("", |slot| slot.name)));
            }
        }
        if !self.attrs(discardable(left, a), discardable(right, b)) {
            return Some("its discardable attributes".to_owned());
        }
        let mut locs = vec![(a.loc(left), b.loc(right))];
        for (old, new) in own_values(left, a).zip(own_values(right, b)) {
            if !self.types(old.ty(left), new.ty(right)) {
                return Some("a type".to_owned());
            }
            locs.push((old.loc(left), new.loc(right)));
        }
        let moves = locations == Locations::Compared && !locs.iter().all(|&(a, b)| self.attrs(a.into(), b.into()));
        moves.then(|| "a location".to_owned())
    }

    fn optional_attrs(&mut self, a: Option<Attr>, b: Option<Attr>) -> bool {
        match (a, b) {
            (Some(a), Some(b)) => self.attrs(a, b),
            _ => a.is_none() && b.is_none(),
        }
    }

    fn params(&mut self, a: &[Option<Attr>], b: &[Option<Attr>]) -> bool {
        a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| self.optional_attrs(a, b))
    }

    /// The text of a dialect's attribute might lose something, so its parameters are compared.
    fn attrs(&mut self, a: Attr, b: Attr) -> bool {
        let Self { left, right, .. } = *self;
        if self.equal_attrs.contains(&(a, b)) {
            return true;
        }
        let is_same = smalti::ir::limits::with_stack(|| match (a.kind(left), b.kind(right)) {
            (AttrKind::Type(a), AttrKind::Type(b)) => self.types(a, b),
            (AttrKind::String(a), AttrKind::String(b)) => a == b,
            (AttrKind::AffineMap(a), AttrKind::AffineMap(b)) => a == b,
            (AttrKind::IntegerSet(a), AttrKind::IntegerSet(b)) => a == b,
            (AttrKind::Array(a), AttrKind::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| self.attrs(a, b))
            }
            (AttrKind::Dict(a), AttrKind::Dict(b)) => {
                let mut pairs = a.iter().zip(b);
                a.len() == b.len()
                    && pairs.all(|(a, b)| self.attrs(a.name.into(), b.name.into()) && self.attrs(a.value, b.value))
            }
            (AttrKind::Dialect { def, params }, AttrKind::Dialect { def: other, params: others }) => {
                def == other && self.params(params, others)
            }
            (old, new) => {
                discriminant(&old) == discriminant(&new) && a.display(left).to_string() == b.display(right).to_string()
            }
        });
        is_same && self.equal_attrs.insert((a, b))
    }

    fn types(&mut self, a: Type, b: Type) -> bool {
        let Self { left, right, .. } = *self;
        if self.equal_types.contains(&(a, b)) {
            return true;
        }
        let is_same = match (a.kind(left), b.kind(right)) {
            (TypeKind::Dialect { def, params }, TypeKind::Dialect { def: other, params: others }) => {
                def == other && self.params(params, others)
            }
            _ => {
                a.display(left).to_string() == b.display(right).to_string()
                    && self.optional_attrs(a.encoding(left), b.encoding(right))
                    && (!a.is_shaped(left) || self.types(a.element(left), b.element(right)))
            }
        };
        is_same && self.equal_types.insert((a, b))
    }
}
