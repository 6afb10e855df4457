//! What ops ask of layouts, and what follows once some are known.

use smalti_ir::{Result, bail, ensure};

use super::divisibility::Multiple;
use super::layouts::{Array, Layout, THREADS, Transforms};
use super::problem::{Problem, Var};
use crate::layout::{BankUse, RegisterLayout, TiledLayout, transfer};

#[derive(Clone)]
pub enum Relation {
    /// It has one of these layouts, of which the first is the best.
    OneOf(Var, Vec<Layout>),
    NotSplat(Var),
    NotStrided(Var),
    Same(Var, Var),
    /// A vector reaches an operand. The layouts are the same, unless the value is a splat, which can become any.
    Flow {
        from: Var,
        to: Var,
    },
    /// Like a flow, and lanes may also exchange their registers.
    Cast {
        from: Var,
        to: Var,
    },
    Reduced(Reduction),
    /// Two vectors with the same elements in the same order.
    Reshaped(Var, Var),
    /// Dimension `i` of the buffer `to` is dimension `permutation[i]` of `from`.
    Transposed {
        from: Var,
        to: Var,
        permutation: Vec<usize>,
    },
    /// Each dimension of the buffer `to` stands for this many neighbouring ones of `from`.
    Collapsed {
        from: Var,
        to: Var,
        groups: Vec<usize>,
    },
    /// Only the last dimensions may be tiled, one for each multiple, and each by a divisor of that.
    TileDivides(Var, Vec<Multiple>),
    /// If it is tiled, the rows of a tile have a multiple of this many elements.
    TileRowsHave(Var, i64),
    SharedTransfer(SharedTransfer),
    TensorTransfer {
        registers: Var,
        memory: Var,
    },
}

/// `small` is `large` without the dimensions `dropped`, and with the size 1 in the dimensions `kept`.
#[derive(Clone)]
pub struct Reduction {
    pub large: Var,
    pub small: Var,
    pub kept: Vec<usize>,
    pub dropped: Vec<usize>,
    /// Whether the data goes from `small` to `large`.
    pub is_broadcast: bool,
}

/// A load from shared memory, or a store.
#[derive(Clone)]
pub struct SharedTransfer {
    pub registers: Var,
    pub memory: Var,
    /// The buffer as this op sees it.
    pub array: Array,
    /// Whether it must be free of bank conflicts.
    pub optimized: bool,
}

/// What is known about a relation.
pub enum Verdict {
    /// It holds, or too little is known.
    Open,
    /// It holds only if this variable has this layout.
    Needs(Var, Layout),
    Broken,
}

impl Verdict {
    fn holds_if(condition: bool) -> Self {
        if condition { Self::Open } else { Self::Broken }
    }

    fn image(var: Var, layout: Option<Layout>) -> Self {
        layout.map_or(Self::Broken, |layout| Self::Needs(var, layout))
    }
}

impl Relation {
    /// Its variables. The two are the same if it has only one.
    pub fn vars(&self) -> [Var; 2] {
        match *self {
            Self::OneOf(var, _) | Self::NotSplat(var) | Self::NotStrided(var) => [var, var],
            Self::TileDivides(var, _) | Self::TileRowsHave(var, _) => [var, var],
            Self::Same(first, second) | Self::Reshaped(first, second) => [first, second],
            Self::Flow { from, to } | Self::Cast { from, to } => [from, to],
            Self::Transposed { from, to, .. } | Self::Collapsed { from, to, .. } => [from, to],
            Self::Reduced(Reduction { large, small, .. }) => [large, small],
            Self::SharedTransfer(SharedTransfer { registers, memory, .. }) => [registers, memory],
            Self::TensorTransfer { registers, memory } => [registers, memory],
        }
    }

    /// `known` has the layouts of [`vars`](Self::vars) so far. `may_be_splat` is about the first of them.
    pub fn judge(&self, problem: &Problem, known: [Option<&Layout>; 2], may_be_splat: bool) -> Verdict {
        let [first, second] = self.vars();
        let shape = |var: Var| &problem.array(var).shape[..];
        match (self, known) {
            (Self::OneOf(_, allowed), _) if allowed.len() == 1 => Verdict::Needs(first, allowed[0].clone()),
            (Self::OneOf(_, allowed), [Some(own), _]) => Verdict::holds_if(allowed.contains(own)),
            (Self::NotSplat(_), [Some(own), _]) => Verdict::holds_if(!own.is_splat()),
            (Self::NotStrided(_), [Some(own), _]) => Verdict::holds_if(!own.is_strided()),
            (Self::TileDivides(_, multiples), [Some(own), _]) => Verdict::holds_if(tile_divides(own.tile(), multiples)),
            (Self::TileRowsHave(_, count), [Some(own), _]) => {
                Verdict::holds_if(own.tile().last().is_none_or(|row| row % count == 0))
            }

            (Self::Same(..), [Some(own), _]) => Verdict::Needs(second, own.clone()),
            (Self::Same(..), [None, Some(other)]) => Verdict::Needs(first, other.clone()),
            (Self::Flow { .. }, [Some(own), _]) if !own.is_splat() => Verdict::Needs(second, own.clone()),
            (Self::Flow { .. }, [None, Some(other)]) if !may_be_splat => Verdict::Needs(first, other.clone()),
            (Self::Cast { .. }, [Some(own), Some(other)]) => {
                Verdict::holds_if(can_cast(own, other, problem.array(first).bits))
            }

            (Self::Reduced(reduction), [Some(large), _]) => {
                Verdict::image(second, reduction.image(large, shape(first)))
            }
            (Self::Reshaped(..), [Some(own), _]) => Verdict::image(second, reshaped(own, shape(first), shape(second))),
            (Self::Reshaped(..), [None, Some(other)]) => {
                Verdict::image(first, reshaped(other, shape(second), shape(first)))
            }
            (Self::Transposed { permutation, .. }, [Some(own), _]) => {
                Verdict::image(second, transposed(own, permutation))
            }
            (Self::Transposed { permutation, .. }, [None, Some(other)]) => {
                let inverse = (0..permutation.len()).filter_map(|dim| permutation.iter().position(|&it| it == dim));
                Verdict::image(first, transposed(other, &Vec::from_iter(inverse)))
            }
            (Self::Collapsed { groups, .. }, [Some(own), _]) => {
                Verdict::image(second, collapsed(own, shape(first), groups))
            }

            (Self::SharedTransfer(transfer), [Some(registers), Some(memory)]) => {
                Verdict::holds_if(transfer.plan(problem, registers, memory).is_ok())
            }
            (Self::TensorTransfer { .. }, [Some(registers), Some(memory)]) => {
                Verdict::holds_if(has_tensor_transfer(registers, memory, problem.array(first)))
            }
            _ => Verdict::Open,
        }
    }
}

fn tile_divides(tile: &[i64], multiples: &[Multiple]) -> bool {
    tile.len() <= multiples.len()
        && tile.iter().rev().zip(multiples.iter().rev()).all(|(size, multiple)| multiple.value % size == 0)
}

/// Whether JAX has the shuffles that turn one layout into the other.
pub fn can_cast(from: &Layout, to: &Layout, bits: i64) -> bool {
    let (Layout::Registers(RegisterLayout::Tiled(from)), Layout::Registers(RegisterLayout::Tiled(to))) = (from, to)
    else {
        return from == to || from.is_splat();
    };
    let is = |source: TiledLayout, target: TiledLayout| *from == source && *to == target;
    let is_either_way =
        |first: TiledLayout, second: TiledLayout| is(first.clone(), second.clone()) || is(second, first);
    let is_native = |layout: &TiledLayout| *layout == TiledLayout::tmem_native(layout.vector_length());
    from == to
        || is_either_way(TiledLayout::wgmma(), TiledLayout::wgmma_transposed())
        || is_either_way(TiledLayout::tcgen05(), TiledLayout::tcgen05_transposed())
        || (matches!(bits, 4 | 8 | 16) && is_either_way(TiledLayout::wgmma(), TiledLayout::wgmma_upcast_2x()))
        || (bits == 4 && is(TiledLayout::wgmma_upcast_4x(), TiledLayout::wgmma_upcast_2x()))
        || (bits == 4 && is(TiledLayout::wgmma_upcast_4x(), TiledLayout::wgmma()))
        || (is_native(from) && is_native(to))
}

impl Reduction {
    /// The layout of `small`, if `large` can have this `layout` and `shape`.
    pub fn image(&self, layout: &Layout, shape: &[i64]) -> Option<Layout> {
        let size = |dim: usize| if self.kept.contains(&dim) { 1 } else { shape[dim] };
        let small: Vec<i64> = (0..shape.len()).filter(|dim| !self.dropped.contains(dim)).map(size).collect();
        let Layout::Registers(layout) = layout else { return None };
        Some(Layout::Registers(match *layout {
            RegisterLayout::Splat(_) => RegisterLayout::Splat(small),
            RegisterLayout::Tiled(ref tiled) if self.kept.is_empty() => {
                RegisterLayout::Tiled(tiled.reduce(shape.len(), &self.dropped))
            }
            RegisterLayout::Tiled(_) => return None,
            RegisterLayout::Strided(_, length) => {
                // Each thread must meet the same elements of `small` again and again, so only leading dimensions can
                // repeat.
                let last = self.kept.iter().chain(&self.dropped).max()?;
                let inner: i64 = shape[last + 1..].iter().product();
                let drops_first = self.dropped.iter().copied().eq(0..self.dropped.len());
                let is_leading = drops_first && small.iter().product::<i64>() == inner;
                if inner % (length * THREADS) != 0 || (self.is_broadcast && !is_leading) {
                    return None;
                }
                RegisterLayout::Strided(small, length)
            }
        }))
    }
}

fn reshaped(layout: &Layout, from: &[i64], to: &[i64]) -> Option<Layout> {
    let Layout::Registers(registers) = layout else { return None };
    match registers {
        RegisterLayout::Splat(_) => Some(Layout::splat(to)),
        RegisterLayout::Strided(_, length) => Some(Layout::Registers(RegisterLayout::Strided(to.to_vec(), *length))),
        // Whole tiles can be stacked in another way. JAX does not do that with the tiles of one dimension.
        RegisterLayout::Tiled(tiled) => {
            let unchanged = if tiled.tile().len() == 1 { from } else { &from[from.len() + 1 - tiled.tile().len()..] };
            let keeps_tiles = to.ends_with(unchanged) && (tiled.tile().len() > 1 || from == to);
            keeps_tiles.then(|| layout.clone())
        }
    }
}

fn transposed(layout: &Layout, permutation: &[usize]) -> Option<Layout> {
    let Layout::Shared(Transforms { tile, swizzle }) = layout else { return None };
    let untiled = permutation.len().checked_sub(tile.len())?;
    let tile = permutation[untiled..].iter().map(|dim| Some(tile[dim.checked_sub(untiled)?])).collect::<Option<_>>()?;
    Some(Layout::Shared(Transforms { tile, swizzle: *swizzle }))
}

fn collapsed(layout: &Layout, shape: &[i64], groups: &[usize]) -> Option<Layout> {
    let Layout::Shared(Transforms { tile, swizzle }) = layout else { return None };
    let mut dims = tile.iter().rev().zip(shape.iter().rev()).peekable();
    let mut merged = Vec::new();
    for &count in groups.iter().rev() {
        if dims.peek().is_none() {
            break;
        }
        // From the minor end, a tile of the group has whole dimensions, then a part of one, and then single indices.
        let group: Vec<_> = dims.by_ref().take(count).collect();
        let is_contiguous = group.iter().skip_while(|(part, size)| part == size).skip(1).all(|(part, _)| **part == 1);
        if group.len() < count || !is_contiguous {
            return None;
        }
        merged.insert(0, group.iter().map(|(part, _)| **part).product());
    }
    Some(Layout::Shared(Transforms { tile: merged, swizzle: *swizzle }))
}

impl SharedTransfer {
    /// What it costs if the registers are tiled. The error says why there is no such transfer.
    pub fn plan(&self, problem: &Problem, registers: &Layout, memory: &Layout) -> Result<Option<BankUse>> {
        let Layout::Shared(transforms) = memory else { bail!("the buffer is not in shared memory") };
        let Layout::Registers(RegisterLayout::Tiled(tiled)) = registers else {
            ensure!(
                *transforms == Transforms::NONE,
                "only a tiled layout of registers can reach a buffer that has transforms"
            );
            return Ok(None);
        };
        ensure!(memory.check_fits(&self.array).is_ok(), "the transforms do not fit the buffer");
        let has_8bit_transposes = problem.arch.0 >= 10;
        transfer::plan(tiled, &self.array.memory(transforms)?, self.optimized, has_8bit_transposes).map(Some)
    }
}

/// Whether a shape of `tcgen05.ld` and `tcgen05.st` moves `array` between these layouts.
pub fn has_tensor_transfer(registers: &Layout, memory: &Layout, array: &Array) -> bool {
    let (Layout::Registers(RegisterLayout::Tiled(registers)), Layout::Tensor(memory)) = (registers, memory) else {
        return false;
    };
    let packing = memory.vector_length();
    let columns = array.columns();
    if registers == memory && packing * array.bits == 32 {
        return true;
    }
    let is_wide = matches!(array.bits, 16 | 32);
    if *memory == TiledLayout::tmem_native(packing) {
        let takes_pairs = array.bits == 32 || packing == 1;
        return is_wide
            && (*registers == TiledLayout::tcgen05() || (takes_pairs && *registers == TiledLayout::tmem_native(2)));
    }
    let halves = [
        (TiledLayout::wgmma(), TiledLayout::tmem_half_lanes(columns, packing)),
        (TiledLayout::tcgen05_m64_collective(columns), TiledLayout::tmem_m64_collective(columns, packing)),
    ];
    is_wide && columns % 16 == 0 && packing <= 8 && halves.iter().any(|pair| pair.0 == *registers && pair.1 == *memory)
}
