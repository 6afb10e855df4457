//! Which neighbours in a tensor are consecutive, aligned or equal.

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use smalti_ir::{Attr, Function, Ir, Op, Traits, Value, effects};
use smalti_std::arith::{CmpiOp, IntPredicate};
use smalti_std::ub;
use smalti_triton::tt;

use super::links;
use super::ranges::Ranges;
use crate::tensors::{self, bytes, constant_int, int_attr};

/// The divisor of 0.
const ANY: u32 = 1 << 30;

/// Three powers of two. Groups along an axis start at multiples of their length.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Along {
    /// The elements of each group of this length count up by one, or for pointers by one pointee.
    pub run: u32,
    /// It divides the first element of each such group; for pointers, in bytes.
    pub divisor: u32,
    /// The elements of each group of this length are equal.
    pub repeat: u32,
}

impl Along {
    /// The same facts about shorter groups, whose elements are `unit` apart.
    fn cut(self, run: u32, unit: u32) -> Self {
        let divisor = if run < self.run { self.divisor.min(run.saturating_mul(unit)) } else { self.divisor };
        Self { run: run.min(self.run), divisor, ..self }
    }

    /// What divides every element of a tensor of integers.
    fn factor(self) -> u32 {
        self.cut(1, 1).divisor
    }

    /// The length of the groups that no element of `bound`, which is the same throughout each, falls into.
    fn uncut_by(self, bound: Self) -> u32 {
        self.run.min(self.divisor).min(bound.factor()).min(bound.repeat)
    }

    fn either(self, other: Self, most: u32, unit: u32) -> Self {
        let run = self.run.min(other.run).min(most);
        let divisor = self.cut(run, unit).divisor.min(other.cut(run, unit).divisor);
        Self { run, divisor, repeat: self.repeat.min(other.repeat).min(most) }
    }

    fn sum(self, offset: Self, unit: u32) -> Self {
        let run = self.run.min(offset.repeat).max(self.repeat.min(offset.run));
        let divisor = self.cut(run, unit).divisor.min(offset.cut(run, 1).divisor.saturating_mul(unit));
        Self { run, divisor, repeat: self.repeat.min(offset.repeat) }
    }
}

fn scattered(divisor: u32, repeat: u32) -> Along {
    Along { run: 1, divisor: divisor.clamp(1, ANY), repeat }
}

fn divisor_of(number: i64) -> u32 {
    1 << number.trailing_zeros().min(ANY.ilog2())
}

/// The facts about one value. A scalar has one axis.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Facts {
    axes: SmallVec<[Along; 3]>,
    /// No element is negative, if nothing overflows and no divisor is negative.
    is_natural: bool,
}

impl Facts {
    pub fn along(&self, axis: usize) -> Along {
        self.axes.get(axis).copied().unwrap_or(scattered(1, 1))
    }

    /// What divides every element.
    fn factor(&self, unit: u32) -> u32 {
        self.axes.iter().map(|along| along.cut(1, unit).divisor).max().unwrap_or(1)
    }
}

fn sizes(ir: &Ir, value: Value) -> SmallVec<[u32; 3]> {
    let shape = tensors::shape(ir, value);
    if shape.is_empty() { smallvec![1] } else { shape.iter().map(|&size| divisor_of(size)).collect() }
}

/// The distance between consecutive elements.
fn unit(ir: &Ir, value: Value) -> u32 {
    tt::pointee(ir, value.ty(ir)).map_or(1, |pointee| bytes(ir, pointee))
}

fn nothing_known(ir: &Ir, value: Value) -> Facts {
    Facts { axes: sizes(ir, value).iter().map(|_| scattered(unit(ir, value), 1)).collect(), is_natural: false }
}

/// The facts about all values of a function or module.
pub struct Axes {
    known: HashMap<Value, Facts>,
    /// Whether integers are taken to be offsets, which do not overflow and are divided by positive numbers.
    expects_offsets: bool,
}

impl Axes {
    /// For addresses and masks.
    pub fn new(ir: &Ir, root: Op) -> Self {
        Self::infer_all(ir, root, true)
    }

    /// For any values. Only the index of a program's element is taken not to overflow.
    pub fn of_values(ir: &Ir, root: Op) -> Self {
        Self::infer_all(ir, root, false)
    }

    fn infer_all(ir: &Ir, root: Op, expects_offsets: bool) -> Self {
        let (mut axes, ranges) = (Self { known: HashMap::new(), expects_offsets }, Ranges::new(ir, root));
        let values = in_order_of_definition(ir, root);
        // What a loop carries starts with the facts of its first value, and loses them until nothing changes.
        let mut is_changing = true;
        while is_changing {
            is_changing = false;
            for &(op, value) in &values {
                let Some(mut facts) = axes.infer(ir, op, value) else { continue };
                facts.is_natural |= ranges.of(ir, value).low >= 0;
                apply_hints(ir, op, value, &mut facts);
                if let Some(old) = axes.known.get(&value).filter(|_| !op.regions(ir).is_empty()) {
                    facts = either(ir, value, old, &facts);
                }
                is_changing |= axes.known.insert(value, facts.clone()) != Some(facts);
            }
        }
        axes
    }

    pub fn of(&self, ir: &Ir, value: Value) -> Facts {
        self.known.get(&value).cloned().unwrap_or_else(|| nothing_known(ir, value))
    }

    /// `None` while nothing that `value` depends on has been seen.
    fn infer(&self, ir: &Ir, op: Op, value: Value) -> Option<Facts> {
        if op.regions(ir).is_empty() {
            let operands: SmallVec<[&Facts; 3]> =
                op.operands(ir).iter().map(|value| self.known.get(value)).collect::<Option<_>>()?;
            let mut facts = transfer(ir, op, value, &operands);
            facts.is_natural &= self.expects_offsets || keeps_sign(ir, op, &operands);
            return Some(facts);
        }
        if let Some(link) = links::behind(ir, value) {
            // Poison takes on the facts of whatever it meets.
            let mut sources =
                link.sources(ir).filter(|source| source.producer::<ub::PoisonOp>(ir).is_none()).peekable();
            if sources.peek().is_none() {
                return Some(nothing_known(ir, value));
            }
            return sources
                .filter_map(|source| self.known.get(&source).cloned())
                .reduce(|a, b| either(ir, value, &a, &b));
        }
        let ("scf.for", &[first, _, step, ..]) = (op.name(ir), op.operands(ir)) else {
            return Some(nothing_known(ir, value));
        };
        let (first, step) = (self.known.get(&first)?, self.known.get(&step)?);
        Some(Facts { axes: smallvec![scattered(first.factor(1).min(step.factor(1)), 1)], is_natural: first.is_natural })
    }
}

/// Each value with the op that defines it. The results of an op come after all that is in it.
fn in_order_of_definition(ir: &Ir, root: Op) -> Vec<(Op, Value)> {
    let (mut values, mut open) = (Vec::new(), Vec::<Op>::new());
    for op in root.walk(ir).map(Some).chain([None]) {
        while let Some(closed) = open.pop_if(|last| op.and_then(|op| op.parent_op(ir)) != Some(*last)) {
            values.extend(closed.results(ir).iter().map(|&value| (closed, value)));
        }
        let Some(op) = op else { break };
        values.extend(op.regions(ir).iter().flat_map(|region| region.arguments(ir)).map(|&value| (op, value)));
        open.push(op);
    }
    values
}

fn either(ir: &Ir, value: Value, a: &Facts, b: &Facts) -> Facts {
    let axes = a.axes.iter().zip(&b.axes).map(|(a, &b)| a.either(b, ANY, unit(ir, value))).collect();
    Facts { axes, is_natural: a.is_natural && b.is_natural }
}

/// The attributes by which `tl.multiple_of` and its like make promises about a result.
pub const HINTS: [&str; 3] = ["tt.contiguity", "tt.divisibility", "tt.constancy"];

fn apply_hints(ir: &Ir, op: Op, value: Value, facts: &mut Facts) {
    let attributes = match Function::of(ir, op) {
        Some(function) => function.argument_attrs(ir, value.position(ir)),
        None if value.defining_op(ir).is_some() => op.discardable_attrs(ir),
        None => return,
    };
    if attributes.is_empty() {
        return;
    }
    let number = |hint: Attr, axis: usize| match hint.as_dense(ir) {
        Some(list) => list.get(ir, axis as u64)?.as_int(ir),
        None => hint.as_int(ir),
    };
    for (axis, (along, size)) in facts.axes.iter_mut().zip(sizes(ir, value)).enumerate() {
        let [run, divisor, repeat] = HINTS.map(|name| number(attributes.get(ir, name)?, axis).map(divisor_of));
        if let Some(run) = run.map(|run| run.min(size)) {
            *along = Along { run, ..along.cut(run, unit(ir, value)) };
        }
        along.divisor = divisor.unwrap_or(along.divisor);
        along.repeat = repeat.map_or(along.repeat, |repeat| repeat.min(size));
    }
}

fn transfer(ir: &Ir, op: Op, value: Value, operands: &[&Facts]) -> Facts {
    let (name, sizes, unit) = (op.name(ir), sizes(ir, value), unit(ir, value));
    let each = |along: &dyn Fn(usize, u32) -> Along| (0..).zip(&sizes).map(|(axis, &size)| along(axis, size)).collect();
    let axes = match (name, operands) {
        ("arith.constant", _) if tensors::uniform_constant(ir, value).is_some() => {
            each(&|_, size| scattered(constant_int(ir, value).map_or(1, divisor_of), size))
        }
        ("tt.make_range", _) => {
            each(&|_, size| Along { run: size, divisor: divisor_of(int_attr(ir, op, "start").unwrap_or(1)), repeat: 1 })
        }
        ("tt.splat" | "tt.unsplat", [source]) => each(&|_, size| scattered(source.factor(unit), size)),
        ("ttg.convert_layout" | "amdg.in_thread_transpose", [source]) => source.axes.clone(),
        ("tt.broadcast", [source]) => {
            let from = tensors::shape(ir, op.operands(ir)[0]);
            each(&|axis, size| {
                if from.get(axis) == Some(&1) { scattered(source.factor(unit), size) } else { source.along(axis) }
            })
        }
        ("tt.trans", [source]) => {
            let order = op.cast::<tt::TransOp>(ir).map_or(&[][..], |trans| trans.order(ir));
            order.iter().map(|&axis| source.along(axis as usize)).collect()
        }
        ("tt.expand_dims" | "tt.reshape", [source]) if op.attr(ir, "allow_reorder").is_none() => {
            let from = self::sizes(ir, op.operands(ir)[0]);
            let stride = |sizes: &[u32], axis: usize| sizes[axis + 1..].iter().map(|size| size.ilog2()).sum::<u32>();
            each(&|axis, size| {
                let is_same = |&old: &usize| size > 1 && from[old] > 1 && stride(&from, old) == stride(&sizes, axis);
                let kept = (0..from.len()).find(is_same).map(|old| source.along(old).cut(size, unit));
                kept.map_or(scattered(source.factor(unit), 1), |kept| Along { repeat: kept.repeat.min(size), ..kept })
            })
        }
        // It may treat the elements of one call in different ways.
        ("tt.elementwise_inline_asm", _) => nothing_known(ir, value).axes,
        _ if matches!(name, "tt.load" | "amdg.buffer_load")
            || name == "arith.select"
            || op.has(ir, Traits::ELEMENTWISE) && effects::is_effect_free(ir, op) =>
        {
            let is_dividend_natural = operands.first().is_some_and(|facts| facts.is_natural);
            each(&|axis, size| {
                // The condition of a select may be one scalar.
                let along = |(facts, &operand): (&&Facts, &Value)| match tensors::is_tensor(ir, operand) {
                    true => facts.along(axis),
                    false => scattered(facts.along(0).divisor, size),
                };
                let operands: SmallVec<[Along; 3]> = operands.iter().zip(op.operands(ir)).map(along).collect();
                match name {
                    // Division rounds towards zero, which shifts the groups of negative numbers.
                    "arith.divsi" | "arith.remsi" if !is_dividend_natural => {
                        elementwise(ir, op, &[operands[0].cut(1, 1), operands[1]], unit)
                    }
                    _ => elementwise(ir, op, &operands, unit),
                }
            })
        }
        _ => nothing_known(ir, value).axes,
    };
    let seldom_overflows = tensors::element(ir, value).bit_width(ir) >= Some(32);
    Facts { axes, is_natural: seldom_overflows && is_natural(name, operands) }
}

/// Whether an op that gives natural offsets gives natural numbers in any other use too.
fn keeps_sign(ir: &Ir, op: Op, operands: &[&Facts]) -> bool {
    let is_made_by =
        |name: &str| op.operands(ir).iter().any(|it| it.defining_op(ir).is_some_and(|op| op.name(ir) == name));
    match op.name(ir) {
        "arith.muli" => is_made_by("tt.get_program_id") && is_made_by("arith.constant"),
        "arith.addi" => is_made_by("tt.make_range"),
        "arith.divsi" => operands[1].is_natural,
        "arith.shli" | "arith.trunci" => false,
        _ => true,
    }
}

fn is_natural(name: &str, operands: &[&Facts]) -> bool {
    match name {
        "arith.addi" | "arith.muli" | "arith.minsi" => operands.iter().all(|facts| facts.is_natural),
        "arith.select" => operands[1].is_natural && operands[2].is_natural,
        "arith.maxsi" | "arith.andi" => operands.iter().any(|facts| facts.is_natural),
        "arith.divsi" | "arith.remsi" | "arith.extsi" | "arith.trunci" | "arith.shli" | "arith.shrsi" | "tt.splat"
        | "tt.broadcast" | "tt.expand_dims" | "tt.reshape" | "tt.trans" | "ttg.convert_layout" => {
            operands[0].is_natural
        }
        _ => false,
    }
}

fn elementwise(ir: &Ir, op: Op, operands: &[Along], unit: u32) -> Along {
    let repeat = operands.iter().map(|along| along.repeat).min().unwrap_or(1);
    let constant = |index: usize| constant_int(ir, op.operands(ir)[index]);
    let shift = || constant(1).filter(|bits| (0..30).contains(bits)).map(|bits| 1u32 << bits);
    let quotient = |a: Along, by: u32, alike: u32| scattered(a.factor() / by, repeat.max(alike));
    let remainder =
        |a: Along, b: Along, run: u32| Along { run, divisor: a.cut(run, 1).divisor.min(b.factor()), repeat };
    match (op.name(ir), operands) {
        ("arith.addi" | "tt.addptr", &[a, b]) => a.sum(b, unit),
        ("arith.subi", &[a, b]) => {
            let run = a.run.min(b.repeat);
            Along { run, divisor: a.cut(run, 1).divisor.min(b.factor()), repeat: repeat.max(a.run.min(b.run)) }
        }
        ("arith.muli", &[a, _]) if constant(1) == Some(1) => a,
        ("arith.muli", &[a, b]) => scattered(a.factor().saturating_mul(b.factor()), repeat),
        ("arith.shli", &[a, _]) => scattered(a.factor().saturating_mul(shift().unwrap_or(1)), repeat),
        ("arith.shrui" | "arith.shrsi", &[a, _]) => {
            shift().map_or(scattered(1, repeat), |by| quotient(a, by, a.run.min(a.divisor).min(by)))
        }
        ("arith.divui" | "arith.divsi", &[a, b]) => {
            let by = constant(1).and_then(|by| u32::try_from(by).ok()).filter(|by| by.is_power_of_two());
            quotient(a, by.unwrap_or(u32::MAX), a.uncut_by(b))
        }
        ("arith.remui" | "arith.remsi", &[a, b]) => remainder(a, b, a.uncut_by(b)),
        ("arith.andi", &[a, b]) => {
            match constant(1).map(|mask| divisor_of(!mask)).filter(|&low| low > 1 && a.run > 1) {
                Some(low) => a.cut(a.divisor.min(low), 1),
                None => scattered(a.factor().max(b.factor()), repeat),
            }
        }
        ("arith.ori" | "arith.xori" | "arith.minsi" | "arith.maxsi" | "arith.minui" | "arith.maxui", &[a, b]) => {
            scattered(a.factor().min(b.factor()), repeat)
        }
        ("arith.cmpi", &[a, b]) => {
            use IntPredicate::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
            let alike = match op.cast::<CmpiOp>(ir).map(|compare| compare.predicate(ir)) {
                Some(Slt | Sge | Ult | Uge) => a.uncut_by(b),
                Some(Sgt | Sle | Ugt | Ule) => b.uncut_by(a),
                _ => 1,
            };
            scattered(1, repeat.max(alike))
        }
        ("arith.select", &[condition, a, b]) => a.either(b, condition.repeat, unit),
        ("arith.extsi" | "arith.extui" | "arith.trunci", &[a]) => {
            let narrower =
                op.operand_types(ir).chain(op.result_types(ir)).filter_map(|ty| ty.element(ir).bit_width(ir)).min();
            // An aligned group cannot lie across the point where a narrow type wraps around.
            match narrower.unwrap_or(1) {
                32.. if op.name(ir) != "arith.extui" => a,
                bits => a.cut(a.divisor.min(1 << (bits - 1).min(30)), 1),
            }
        }
        ("tt.bitcast" | "tt.int_to_ptr" | "tt.ptr_to_int", &[a]) => match self::unit(ir, op.operands(ir)[0]) {
            from if from == unit => a,
            from => a.cut(1, from),
        },
        _ => scattered(unit, repeat),
    }
}
