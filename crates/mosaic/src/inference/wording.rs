//! Puts constraints and conflicts into words.

use std::fmt::Write;

use smalti_ir::{Error, Ir, Op, Position, error};

use super::conflict::{self, Conflict};
use super::divisibility::Multiple;
use super::layouts::{Array, Layout, Misfit, Space, THREADS};
use super::problem::{Constraint, Problem, Var};
use super::relation::{Relation, SharedTransfer};
use super::search::{Failure, MAX_GUESSES, Obstacle};
use super::suggestions;
use crate::layout::tiling::shape_text;

/// The line of Python of `op`, or else its place in the file.
pub fn place(ir: &Ir, op: Op) -> Option<Position> {
    op.loc(ir).position(ir).or_else(|| op.position(ir))
}

/// All variables and constraints, one to a line.
pub fn system(ir: &Ir, problem: &Problem) -> String {
    let words = Words { ir, problem };
    let origin = |op: Op| {
        format!("'{}' at {}", op.name(ir), place(ir, op).map_or("an unknown place".to_owned(), |it| it.to_string()))
    };
    let mut text = String::new();
    for (number, variable) in problem.variables.iter().enumerate() {
        _ = writeln!(text, "v{number}: {}, of {}", words.subject(Var(number)), origin(variable.op));
    }
    for Constraint { relation, op } in &problem.constraints {
        let [first, second] = relation.vars().map(|var| var.0);
        let vars = if first == second { format!("v{first}") } else { format!("v{first}, v{second}") };
        _ = writeln!(text, "{vars}: {} {}", origin(*op), words.demand(relation));
    }
    text
}

/// The error of a problem that has no solution.
pub fn explain(ir: &Ir, module: Op, problem: &Problem, failure: Failure) -> Error {
    if let Obstacle::TooManyGuesses = *failure.obstacle {
        return module.error(
            ir,
            format!("no layouts were found in {MAX_GUESSES} guesses: add layout casts to narrow the search"),
        );
    }
    let conflict = conflict::shrink(problem, failure);
    let words = Words { ir, problem };
    let Finding { op, cause, fix } = words.finding(&conflict);
    let mut error = op.error(ir, cause);

    let others = problem.ops.iter().filter(|&&other| other != op);
    for (&other, demand) in others.filter_map(|other| Some((other, words.main_demand(&conflict, *other)?))) {
        error = error.with_note(error!("'{}' {demand}", other.name(ir)).at(place(ir, other)));
    }
    if let Some(fix) = fix {
        error = error.with_note(error!("{fix}"));
    }
    if let Some((user, layout)) = conflict::saving_cast(problem, &conflict) {
        let cast = format!("plgpu.layout_cast(x, plgpu.Layout.{layout})");
        error = error.with_note(error!("there is a solution if '{}' takes {cast}", user.name(ir)).at(place(ir, user)));
    }
    error
}

struct Finding {
    op: Op,
    cause: String,
    fix: Option<String>,
}

struct Words<'a> {
    ir: &'a Ir,
    problem: &'a Problem,
}

/// What a user calls one step along `dim` of an array of this `rank`.
fn unit(dim: usize, rank: usize) -> &'static str {
    match rank - dim {
        1 if rank > 1 => "column",
        2 => "row",
        _ => "element",
    }
}

fn alternatives(layouts: &[Layout]) -> String {
    layouts.iter().map(Layout::to_string).collect::<Vec<_>>().join(", or ")
}

impl Words<'_> {
    fn subject(&self, var: Var) -> String {
        let array = self.problem.array(var);
        match array.space {
            Space::Registers => array.text(self.ir),
            Space::Shared => format!("{} in shared memory", array.text(self.ir)),
            Space::Tensor => format!("{} in tensor memory", array.text(self.ir)),
        }
    }

    /// What an op does that has this relation.
    fn demand(&self, relation: &Relation) -> String {
        let [first, second] = relation.vars().map(|var| self.subject(var));
        match relation {
            Relation::OneOf(_, layouts) => format!("gives {first} {}", self.with_article(layouts)),
            Relation::NotSplat(_) => format!("has {first} with elements that differ, so no splat"),
            Relation::NotStrided(_) => format!("cannot take {first} in a strided layout"),
            Relation::Flow { .. } => format!("takes {first} in the layout that it has"),
            Relation::Same(..) => format!("gives {first} and {second} one layout"),
            Relation::Cast { .. } => format!("changes the layout of {first}"),
            Relation::Reduced(reduction) if reduction.is_broadcast => format!("broadcasts {second} to {first}"),
            Relation::Reduced(_) => format!("reduces {first} to {second}"),
            Relation::Reshaped(..) | Relation::Collapsed { .. } => format!("reshapes {first} to {second}"),
            Relation::Transposed { .. } => format!("gives {second} the transposed tiles of {first}"),
            Relation::TileDivides(_, multiples) if multiples.is_empty() => format!("needs {first} to have no tiles"),
            Relation::TileDivides(_, multiples) => {
                let sizes: Vec<i64> = multiples.iter().map(|multiple| multiple.value).collect();
                format!("needs the tiles of {first} to divide {}", shape_text(&sizes))
            }
            Relation::TileRowsHave(_, count) => {
                format!("needs the tiles of {first} to have a multiple of {count} columns")
            }
            Relation::SharedTransfer(_) | Relation::TensorTransfer { .. } => {
                format!("moves {second} to or from registers")
            }
        }
    }

    fn with_article(&self, layouts: &[Layout]) -> String {
        let is_named = !matches!(layouts.first(), Some(Layout::Shared(_)));
        format!("{}{}", if is_named { "the layout " } else { "" }, alternatives(layouts))
    }

    /// The demand of `op` in the conflict that says the most.
    fn main_demand(&self, conflict: &Conflict<'_>, op: Op) -> Option<String> {
        let rank = |relation: &&Relation| match relation {
            Relation::OneOf(..) => 0,
            Relation::Same(..) | Relation::NotSplat(_) | Relation::NotStrided(_) => 2,
            Relation::Flow { .. } => 3,
            _ => 1,
        };
        let own = conflict.constraints.iter().filter(|it| it.op == op).map(|it| &it.relation);
        own.min_by_key(rank).map(|relation| self.demand(relation))
    }

    fn finding(&self, conflict: &Conflict<'_>) -> Finding {
        let finding = |op, (cause, fix)| Finding { op, cause, fix };
        match &conflict.obstacle {
            Obstacle::Broken { index, layouts } => {
                let Constraint { relation, op } = conflict.constraints[*index];
                finding(*op, self.broken(relation, layouts))
            }
            Obstacle::Clash { index, var, layout, other } => {
                let cause = format!("{} would need both {other} and {layout}", self.subject(*var));
                finding(conflict.constraints[*index].op, (cause, None))
            }
            Obstacle::Misfit { var, layout, misfit } => {
                let states_it = |it: &&&Constraint| matches!(&it.relation, Relation::OneOf(own, _) if own == var);
                let op =
                    conflict.constraints.iter().find(states_it).map_or(self.problem.variables[var.0].op, |it| it.op);
                finding(op, self.misfit(*var, layout, misfit))
            }
            Obstacle::NoLayout(var) => finding(self.problem.variables[var.0].op, self.no_layout(*var)),
            Obstacle::TooManyGuesses => unreachable!("a search that gives up is no conflict"),
        }
    }

    fn misfit(&self, var: Var, layout: &Layout, misfit: &Misfit) -> (String, Option<String>) {
        let array = self.problem.array(var);
        let subject = self.subject(var);
        let named = self.with_article(std::slice::from_ref(layout));
        match *misfit {
            Misfit::Size { dim, tile } => {
                let size = array.shape[dim];
                let unit = unit(dim, array.shape.len());
                let relation = if size < tile { "do not fill" } else { "are no multiple of" };
                let mut padded = array.shape.clone();
                for (size, &tile) in padded.iter_mut().rev().zip(layout.tile().iter().rev()) {
                    *size = (*size + tile - 1) / tile * tile;
                }
                let cause =
                    format!("the {size} {unit}s of {subject} (dimension {dim}) {relation} the {tile} of {named}");
                (cause, Some(format!("the shape {} would do", shape_text(&padded))))
            }
            Misfit::Rank if layout.tile().is_empty() => {
                (format!("{subject} cannot have {named}, which is for another shape"), None)
            }
            Misfit::Rank => {
                (format!("{subject} has fewer dimensions than the {} that {named} tiles", layout.tile().len()), None)
            }
            Misfit::Strides => {
                (format!("{subject} has the strides {:?}, with which it cannot have {named}", array.strides), None)
            }
            Misfit::Swizzle { row_bytes } => {
                let cause = format!(
                    "{subject} cannot have {named}: its rows of {row_bytes} bytes are no multiple of the swizzle"
                );
                (cause, Some("use a smaller swizzle, or longer rows".to_owned()))
            }
        }
    }

    fn no_layout(&self, var: Var) -> (String, Option<String>) {
        let array = self.problem.array(var);
        let subject = self.subject(var);
        // A thread has at least a byte.
        let round = THREADS * (8 / array.bits).max(1);
        match array.space {
            Space::Registers if array.elements() % round != 0 => {
                let cause =
                    format!("the {} elements of {subject} do not spread over {THREADS} threads", array.elements());
                (
                    cause,
                    Some(format!(
                        "a multiple of {round} elements would do, as in the shape {}",
                        shape_text(&padded_to(array, round))
                    )),
                )
            }
            Space::Tensor => {
                (format!("nothing tells the layout of {subject}"), Some("give it one when it is allocated".to_owned()))
            }
            _ => (format!("nothing tells the layout of {subject}, and its default does not work"), None),
        }
    }

    fn broken(&self, relation: &Relation, layouts: &[Option<Layout>; 2]) -> (String, Option<String>) {
        let [first, second] = relation.vars();
        let subject = self.subject(first);
        let array = self.problem.array(first);
        match (relation, layouts) {
            (Relation::TileDivides(_, multiples), [Some(layout), _]) => self.cut_tile(first, layout, multiples),
            (Relation::SharedTransfer(transfer), [Some(registers), Some(memory)]) => {
                self.no_transfer(transfer, registers, memory)
            }
            (Relation::TensorTransfer { .. }, [Some(registers), Some(memory)]) => {
                let possible = suggestions::registers_for_tensor(array, memory);
                let fix =
                    (!possible.is_empty()).then(|| format!("the registers can have {}", self.with_article(&possible)));
                (format!("no instruction moves {} between {memory} and {registers}", self.subject(second)), fix)
            }
            (Relation::Cast { .. }, [Some(from), Some(to)]) => {
                let fix = "store it to shared memory, and load it in the other layout".to_owned();
                (format!("JAX cannot turn {subject} from {from} into {to}"), Some(fix))
            }
            (Relation::OneOf(_, allowed), [Some(layout), _]) => {
                (format!("{subject} has {layout}, but needs {}", alternatives(allowed)), None)
            }
            (Relation::NotSplat(_), _) if array.strided().is_none() => self.no_layout(first),
            (Relation::NotSplat(_) | Relation::NotStrided(_), [Some(layout), _]) => {
                (format!("{subject} has {layout}, which this op cannot use, and nothing gives it a tiled layout"), None)
            }
            (Relation::Reduced(reduction), [Some(layout), _]) if !reduction.kept.is_empty() && !layout.is_strided() => {
                let fix = "leave that dimension out of the operand".to_owned();
                (
                    format!("dimension {} of {subject} cannot grow from the size 1 in {layout}", reduction.kept[0]),
                    Some(fix),
                )
            }
            (_, [Some(layout), _] | [None, Some(layout)]) => {
                (format!("it {}, which JAX cannot do with {layout}", self.demand(relation)), None)
            }
            _ => (format!("it {}", self.demand(relation)), None),
        }
    }

    fn cut_tile(&self, var: Var, layout: &Layout, multiples: &[Multiple]) -> (String, Option<String>) {
        let subject = self.subject(var);
        let rank = multiples.len();
        let mut dims = layout.tile().iter().rev().zip(multiples.iter().enumerate().rev());
        let Some((&tile, (dim, multiple))) = dims.find(|(tile, (_, multiple))| multiple.value % **tile != 0) else {
            return (
                format!("it can keep tiles only in the last {rank} dimensions of {subject}, which has {layout}"),
                None,
            );
        };
        let unit = unit(dim, rank);
        let reason = format!("a multiple of {tile}, as {subject} needs with {layout}");
        match multiple.offset {
            _ if multiple.length % tile != 0 => {
                let cause = format!("its {} {unit}s (dimension {dim}) are not {reason}", multiple.length);
                (cause, Some(format!("take a multiple of {tile} {unit}s, or use smaller tiles")))
            }
            Some(offset) => {
                let below = offset.div_euclid(tile) * tile;
                let cause = format!("its {unit} offset {offset} (dimension {dim}) is not {reason}");
                (
                    cause,
                    Some(format!(
                        "the offset {below} or {} would do, and so would a buffer with no tiles",
                        below + tile
                    )),
                )
            }
            None => {
                let cause = format!("its {unit} offset (dimension {dim}) is not known to be {reason}");
                (cause, Some(format!("if it is one, say so with pl.multiple_of(offset, {tile})")))
            }
        }
    }

    fn no_transfer(&self, transfer: &SharedTransfer, registers: &Layout, memory: &Layout) -> (String, Option<String>) {
        let problem = self.problem;
        let reason =
            transfer.plan(problem, registers, memory).err().map_or_else(String::new, |error| error.to_string());
        let cause = format!(
            "{} cannot move between {registers} and shared memory with {memory}: {reason}",
            transfer.array.text(self.ir)
        );
        let mut transforms = suggestions::transforms_for(&transfer.array, [0; 2]).into_iter().chain([Layout::PLAIN]);
        let better = transforms.find(|other| transfer.plan(problem, registers, other).is_ok());
        let is_slow_possible =
            SharedTransfer { optimized: false, ..transfer.clone() }.plan(problem, registers, memory).is_ok();
        let fixes = [
            better.map(|better| format!("a buffer with {better}")),
            is_slow_possible.then(|| "optimized=False".to_owned()),
        ];
        let fixes: Vec<String> = fixes.into_iter().flatten().collect();
        (cause, (!fixes.is_empty()).then(|| format!("this access would work with {}", fixes.join(", or with "))))
    }
}

/// The shape of `array` with its last dimension padded, so that it has a multiple of `round` elements.
fn padded_to(array: &Array, round: i64) -> Vec<i64> {
    let step = round / crate::layout::gcd(round, array.elements() / array.columns());
    let outer = array.shape.split_last().map_or(&[][..], |(_, outer)| outer);
    [outer, &[(array.columns() + step - 1) / step * step]].concat()
}
