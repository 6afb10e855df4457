//! What a solution means for each line of a kernel.

use std::collections::BTreeMap;
use std::fmt;

use ::serde::Serialize;
use smalti_ir::{Ir, Op, Use, printable, symbols};

use super::layouts::{Array, Layout, Space, THREADS};
use super::pressure;
use super::problem::{Problem, Var};
use super::relation::{Relation, SharedTransfer};
use super::search::Solution;
use super::wording::place;
use crate::layout::{BankUse, LANES, Pattern, RegisterLayout};
use crate::{OpKind, VectorLoadOp};

/// The layouts of a kernel, and what they cost.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LayoutReport {
    /// The name of its module.
    pub name: String,
    /// The most registers of 32 bits in which a thread holds vectors at once. Scalars and addresses come on top.
    pub registers_per_thread: i64,
    /// Where that is, as `file:line`.
    pub registers_peak_at: Option<String>,
    /// The bytes of shared memory that its launch asks for, if that is a constant.
    pub shared_memory_bytes: Option<i64>,
    /// The lines that have vectors or buffers, in the order of their files.
    pub lines: Vec<Line>,
}

/// One line of the source.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Line {
    /// Its file; empty for ops that have no location.
    pub file: String,
    /// Its number.
    pub line: u32,
    /// The distinct vectors and buffers that it makes.
    pub layouts: Vec<Choice>,
    /// The changes of layout in which lanes exchange registers.
    pub relayouts: Vec<Relayout>,
    /// Its loads from shared memory and its stores.
    pub accesses: Vec<Access>,
}

/// An array and its layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// Such as `f32[64,128]`.
    pub array: String,
    /// `registers`, `shared memory` or `tensor memory`.
    pub space: &'static str,
    /// The name of its layout, or its transforms.
    pub layout: String,
    /// How many registers of each thread it takes.
    pub registers: i64,
}

/// A change of layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Relayout {
    /// Such as `f32[64,128]`.
    pub array: String,
    /// The layout before.
    pub before: String,
    /// The layout after.
    pub after: String,
}

/// A load from shared memory, or a store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Access {
    /// `load` or `store`.
    pub kind: &'static str,
    /// Such as `f32[64,128]`.
    pub array: String,
    /// The layout of the registers.
    pub layout: String,
    /// The transforms of the buffer.
    pub transforms: String,
    /// Its cycles and conflicts.
    #[serde(flatten)]
    pub banks: BankUse,
}

fn add_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

pub fn of(ir: &Ir, module: Op, problem: &Problem, solution: &Solution) -> LayoutReport {
    let mut lines = Lines { ir, by_place: BTreeMap::new() };
    // Finding the name of a layout is slow, and a kernel has few.
    let mut names: hashbrown::HashMap<&Layout, String> = hashbrown::HashMap::new();
    let mut name = |var: Var| names.entry(solution.layout(var)).or_insert_with_key(|layout| layout.to_string()).clone();

    for &op in &problem.ops {
        // A view has the transforms of its buffer.
        let is_view = op.name(ir).starts_with("memref.") || OpKind::of(ir, op) == Some(OpKind::GetClusterRef);
        if is_view {
            continue;
        }
        let results = op.results(ir).iter().filter_map(|value| problem.of_values.get(value));
        let is_store = OpKind::of(ir, op) == Some(OpKind::VectorStore);
        let stored = if is_store { problem.of_operands.get(&Use { op, index: 0 }) } else { None };
        for &var in results.chain(stored) {
            let array = problem.array(var);
            let space = match array.space {
                Space::Registers => "registers",
                Space::Shared => "shared memory",
                Space::Tensor => "tensor memory",
            };
            let registers = pressure::registers_of(array, solution.layout(var));
            add_new(&mut lines.of(op).layouts, Choice { array: array.text(ir), space, layout: name(var), registers });
        }
    }
    for constraint in &problem.constraints {
        let op = constraint.op;
        match constraint.relation {
            Relation::Cast { from, to }
                if solution.layout(from) != solution.layout(to) && !solution.layout(from).is_splat() =>
            {
                add_new(
                    &mut lines.of(op).relayouts,
                    Relayout { array: problem.array(to).text(ir), before: name(from), after: name(to) },
                );
            }
            Relation::SharedTransfer(ref transfer) => {
                let access = Access {
                    kind: if op.is::<VectorLoadOp>(ir) { "load" } else { "store" },
                    array: transfer.array.text(ir),
                    layout: name(transfer.registers),
                    transforms: name(transfer.memory),
                    banks: bank_use(problem, transfer, solution),
                };
                add_new(&mut lines.of(op).accesses, access);
            }
            _ => {}
        }
    }

    let (registers_per_thread, fullest) = pressure::peak(ir, module, problem, solution);
    let peak_place = if fullest == module { None } else { place(ir, fullest) };
    LayoutReport {
        name: symbols::name(ir, module).map_or("", |name| name.as_str(ir)).to_owned(),
        registers_per_thread,
        registers_peak_at: peak_place.map(|at| format!("{}:{}", at.file, at.line)),
        shared_memory_bytes: crate::shared_memory_bytes(ir, module),
        lines: lines.by_place.into_values().collect(),
    }
}

struct Lines<'a> {
    ir: &'a Ir,
    by_place: BTreeMap<(String, u32), Line>,
}

impl Lines<'_> {
    fn of(&mut self, op: Op) -> &mut Line {
        let (file, line) = place(self.ir, op).map(|at| (at.file, at.line)).unwrap_or_default();
        self.by_place.entry((file.clone(), line)).or_insert_with(|| Line { file, line, ..Line::default() })
    }
}

fn bank_use(problem: &Problem, transfer: &SharedTransfer, solution: &Solution) -> BankUse {
    let registers = solution.layout(transfer.registers);
    if let Ok(Some(banks)) = transfer.plan(problem, registers, solution.layout(transfer.memory)) {
        return banks;
    }
    // A splat is stored as a strided vector, or else element by element.
    let array = &transfer.array;
    let strided = if let Layout::Registers(own @ RegisterLayout::Strided(..)) = registers {
        Some(own.clone())
    } else {
        array.strided()
    };
    strided_bank_use(array, if let Some(RegisterLayout::Strided(_, length)) = strided { length } else { 1 })
}

/// Neighbouring lanes take neighbouring vectors of `length` elements from a buffer without transforms.
fn strided_bank_use(array: &Array, length: i64) -> BankUse {
    let bytes = (length * array.bits / 8).max(1);
    let byte_of = |vector: i64| {
        let mut rest = vector * length;
        let mut offset = 0;
        for (size, stride) in array.shape.iter().zip(&array.strides).rev() {
            offset += rest % size * stride;
            rest /= size;
        }
        offset * array.bits / 8
    };
    let vectors = array.elements() / length;
    let lanes_at_once = (THREADS / bytes).clamp(1, LANES);
    let mut total = BankUse { bytes_per_access: bytes, ..BankUse::default() };
    for first in (0..vectors).step_by(lanes_at_once as usize) {
        let starts = (first..vectors.min(first + lanes_at_once)).map(byte_of);
        total.count_cycles(1, starts.flat_map(|byte| byte / 4..=(byte + bytes - 1) / 4));
    }
    total
}

impl LayoutReport {
    /// All fields, as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("the report is plain data") + "\n"
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, array, layout, transforms, banks } = self;
        let how = match banks.pattern {
            Pattern::Plain => "",
            Pattern::Staggered => ", staggered",
            Pattern::Transposing => ", transposing",
        };
        write!(f, "{kind} {array} in {layout}, buffer with {transforms}{how}: ")?;
        match banks.conflicts {
            0 => f.write_str("no bank conflicts"),
            cycles => {
                write!(f, "{}-way bank conflicts, {cycles} cycles on top of {}", banks.worst_ways, banks.ideal_cycles)
            }
        }
    }
}

impl fmt::Display for LayoutReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.name.is_empty() {
            writeln!(f, "Kernel         {}", printable(&self.name))?;
        }
        let at = self.registers_peak_at.as_ref().map_or_else(String::new, |place| format!(", at {}", printable(place)));
        writeln!(f, "Registers      about {} per thread hold vectors at the peak{at}", self.registers_per_thread)?;
        if let Some(bytes) = self.shared_memory_bytes {
            writeln!(f, "Shared memory  {bytes} bytes")?;
        }
        for Line { file, line, layouts, relayouts, accesses } in &self.lines {
            if file.is_empty() {
                writeln!(f, "\nWithout a line")?;
            } else {
                writeln!(f, "\n{}:{line}", printable(file))?;
            }
            for Choice { array, space, layout, registers } in layouts {
                match registers {
                    0 => writeln!(f, "  {array} in {space}: {layout}")?,
                    1 => writeln!(f, "  {array} in 1 register: {layout}")?,
                    _ => writeln!(f, "  {array} in {registers} registers: {layout}")?,
                }
            }
            for Relayout { array, before, after } in relayouts {
                writeln!(f, "  relayout of {array} from {before} to {after}")?;
            }
            for access in accesses {
                writeln!(f, "  {access}")?;
            }
        }
        Ok(())
    }
}
