//! The layouts that are worth trying for a variable, given those of its neighbours.

use super::layouts::{Array, Layout, SWIZZLES, Space, Transforms};
use super::problem::{Problem, Var};
use super::relation::{Reduction, Relation, has_tensor_transfer};
use crate::layout::{RegisterLayout, TiledLayout, gcd};

/// What `relation` suggests for the one of its variables that is not `known`, best first. `divisors` tells what the
/// sizes of a tile of a buffer must divide, from its last dimension on.
pub fn of(
    problem: &Problem,
    relation: &Relation,
    known: [Option<&Layout>; 2],
    divisors: impl FnOnce(Var) -> [i64; 2],
) -> Option<(Var, Vec<Layout>)> {
    let [first, second] = relation.vars();
    let array = problem.array(first);
    Some(match (relation, known) {
        (Relation::OneOf(_, allowed), [None, _]) => (first, allowed.clone()),
        (Relation::Flow { .. } | Relation::Cast { .. }, [None, Some(layout)]) => (first, vec![layout.clone()]),
        (Relation::Flow { .. } | Relation::Cast { .. }, [Some(layout), None]) => (second, vec![layout.clone()]),
        (Relation::Reduced(reduction), [None, Some(small)]) => (first, before_reduction(reduction, small, array)),
        (Relation::SharedTransfer(_), [None, Some(memory)]) => (first, registers_for_shared(problem, array, memory)),
        (Relation::SharedTransfer(_), [Some(registers), None]) if !registers.tile().is_empty() => {
            (second, transforms_for(problem.array(second), divisors(second)))
        }
        (Relation::TensorTransfer { .. }, [None, Some(memory)]) => (first, registers_for_tensor(array, memory)),
        (Relation::TensorTransfer { .. }, [Some(registers), None]) => (second, tensor_for(array, registers)),
        _ => return None,
    })
}

/// The layout of a variable for which nothing is suggested.
pub fn default(problem: &Problem, var: Var) -> Option<Layout> {
    let array = problem.array(var);
    match array.space {
        Space::Registers => array.strided().map(Layout::Registers),
        Space::Shared => Some(Layout::PLAIN),
        Space::Tensor => accumulator(array, problem.variables[var.0].allocation?, 1),
    }
}

/// The layout in which `tcgen05.mma` has a matrix in tensor memory, if it takes one of this shape.
pub fn accumulator(array: &Array, is_collective: bool, packing: i64) -> Option<Layout> {
    Some(Layout::Tensor(match array.shape[..] {
        [128, _] => TiledLayout::tmem_native(packing),
        [64, columns] if columns % 16 != 0 || packing > 8 => return None,
        [64, columns] if is_collective => TiledLayout::tmem_m64_collective(columns, packing),
        [64, columns] => TiledLayout::tmem_half_lanes(columns, packing),
        _ => return None,
    }))
}

fn m64_collective(array: &Array) -> Option<TiledLayout> {
    (array.columns() % 16 == 0).then(|| TiledLayout::tcgen05_m64_collective(array.columns()))
}

fn before_reduction(reduction: &Reduction, small: &Layout, large: &Array) -> Vec<Layout> {
    let tiled = match small {
        Layout::Registers(RegisterLayout::Tiled(tiled)) => tiled,
        Layout::Registers(RegisterLayout::Strided(_, length)) => {
            return vec![Layout::Registers(RegisterLayout::Strided(large.shape.clone(), *length))];
        }
        _ => return vec![Layout::splat(&large.shape)],
    };
    let usual = [
        TiledLayout::wgmma(),
        TiledLayout::wgmma_transposed(),
        TiledLayout::tcgen05(),
        TiledLayout::tcgen05_transposed(),
        TiledLayout::tmem_native(2),
    ];
    let all = usual.into_iter().chain(m64_collective(large)).chain([tiled.clone()]);
    let of_rank = all.filter(|layout| layout.tile().len() <= large.shape.len()).map(Layout::tiled);
    of_rank.filter(|layout| reduction.image(layout, &large.shape).as_ref() == Some(small)).collect()
}

fn registers_for_shared(problem: &Problem, array: &Array, memory: &Layout) -> Vec<Layout> {
    if memory.tile().is_empty() {
        return Vec::from_iter(array.strided().map(Layout::Registers));
    }
    let mut layouts = vec![TiledLayout::wgmma(), TiledLayout::wgmma_transposed()];
    if !problem.is_hopper() {
        layouts.splice(..0, [TiledLayout::tcgen05(), TiledLayout::tcgen05_transposed()]);
    }
    layouts.into_iter().map(Layout::tiled).collect()
}

/// Swizzled tiles of 8 rows, made smaller where windows into the buffer ask for that.
pub fn transforms_for(buffer: &Array, divisors: [i64; 2]) -> Vec<Layout> {
    let [ref outer @ .., row_stride, column_stride] = buffer.strides[..] else { return Vec::new() };
    let rank = buffer.shape.len();
    let is_transposed = row_stride <= column_stride;
    let [major, minor] = if is_transposed { [rank - 1, rank - 2] } else { [rank - 2, rank - 1] };
    if outer.iter().any(|&stride| stride <= buffer.strides[major]) || buffer.shape[major] % 8 != 0 {
        return Vec::new();
    }
    let mut layouts = Vec::new();
    for swizzle in SWIZZLES {
        let widest = buffer.matrix_tile(swizzle, is_transposed).tile;
        let tile = vec![gcd(widest[0], divisors[1]), gcd(widest[1], divisors[0])];
        let swizzle = tile[minor + 2 - rank] * buffer.bits / 8;
        if buffer.shape[minor] % widest[minor + 2 - rank] == 0 && SWIZZLES.contains(&swizzle) {
            layouts.push(Layout::Shared(Transforms { tile, swizzle }));
        }
    }
    layouts
}

pub fn registers_for_tensor(array: &Array, memory: &Layout) -> Vec<Layout> {
    let Layout::Tensor(own) = memory else { return Vec::new() };
    let usual = [TiledLayout::tcgen05(), own.clone(), TiledLayout::tmem_native(2), TiledLayout::wgmma()];
    let all = usual.into_iter().chain(m64_collective(array)).map(Layout::tiled);
    all.filter(|registers| has_tensor_transfer(registers, memory, array)).collect()
}

fn tensor_for(array: &Array, registers: &Layout) -> Vec<Layout> {
    let columns = array.columns();
    let mut layouts = Vec::new();
    for packing in [(32 / array.bits).max(1), 1] {
        layouts.push(TiledLayout::tmem_native(packing));
        if columns % 16 == 0 && packing <= 8 {
            layouts.push(TiledLayout::tmem_half_lanes(columns, packing));
            layouts.push(TiledLayout::tmem_m64_collective(columns, packing));
        }
    }
    layouts.into_iter().map(Layout::Tensor).filter(|memory| has_tensor_transfer(registers, memory, array)).collect()
}
