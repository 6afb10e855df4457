//! Layouts of tensors in registers.

use smalti_ir::{Attr, Context, Result, Type, bail, ensure, error, limits};

use super::tile::{Level, Tile};
use super::{Extents, Span, apply, matrix};
use crate::ttg::{
    BlockedAttr, DotOperandAttr, GenericLinearAttr, LinearAttr, MfmaAttr, SliceAttr, WmmaAttr, layout_rank,
};

/// Which element of a tensor each register of each thread holds.
///
/// The register bases are independent: a thread that Triton gives one element twice has it once here.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Distributed {
    /// The shape of the tensor.
    #[doc(hidden)]
    pub extents: Extents,
    /// The bases of a register's number.
    #[doc(hidden)]
    pub register: Vec<u32>,
    /// The bases of a lane's number.
    #[doc(hidden)]
    pub lane: Vec<u32>,
    /// The bases of a warp's number.
    #[doc(hidden)]
    pub warp: Vec<u32>,
}

/// A register of one thread.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Holder {
    /// The warp.
    pub warp: u32,
    /// The lane in it.
    pub lane: u32,
    /// The register.
    pub register: u32,
}

/// The lists of coordinates in the parameter `name` of `layout`.
pub(super) fn listed_bases<'c>(cx: &'c Context, layout: Attr, name: &str) -> Vec<&'c [i64]> {
    let smalti_ir::AttrKind::Dialect { def, params } = layout.kind(cx) else { return Vec::new() };
    let list = def.params.iter().zip(params).find(|(slot, _)| slot.name == name).and_then(|(_, list)| list.as_ref());
    let items = list.and_then(|list| list.as_array(cx)).unwrap_or_default();
    items.iter().filter_map(|basis| basis.as_int_array(cx, Type::I64)).collect()
}

pub(super) fn check_fits(cx: &Context, layout: Attr, shape: &[i64]) -> Result<()> {
    let rank = layout_rank(cx, layout).unwrap_or(shape.len());
    ensure!(rank == shape.len(), "the layout has rank {rank}, but the shape {shape:?} has rank {}", shape.len());
    let is_one_block = ["CGALayout", "block"].iter().all(|name| listed_bases(cx, layout, name).is_empty());
    ensure!(is_one_block, "layouts over a cluster of several blocks are not supported");
    Ok(())
}

pub(super) fn listed_attr(cx: &Context, extents: &Extents, bases: &[u32]) -> Vec<Attr> {
    bases.iter().map(|&basis| cx.int_array(Type::I64, &extents.coordinates(basis))).collect()
}

impl Distributed {
    /// The layout of a tensor type.
    pub fn of_type(cx: &Context, ty: Type) -> Result<Self> {
        let layout = ty.encoding(cx).ok_or_else(|| error!("{} has no layout", ty.brief(cx)))?;
        Self::new(cx, layout, ty.shape(cx).unwrap_or_default())
    }

    /// What a blocked, slice, linear, MFMA, WMMA or dot-operand `layout` makes of `shape`.
    pub fn new(cx: &Context, layout: Attr, shape: &[i64]) -> Result<Self> {
        let extents = Extents::new(shape)?;
        check_fits(cx, layout, shape)?;
        if let Some(slice) = SliceAttr::cast(cx, layout) {
            let (before, after) = shape.split_at((slice.dim(cx) as usize).min(shape.len()));
            let parent = limits::with_stack(|| Self::new(cx, slice.parent(cx), &[before, &[1], after].concat()))?;
            return Ok(Self { extents, ..parent });
        }
        if LinearAttr::cast(cx, layout).is_some() || GenericLinearAttr::cast(cx, layout).is_some() {
            let mut tile = Tile::new(shape.len());
            for (level, name) in [(Level::Register, "register"), (Level::Lane, "lane"), (Level::Warp, "warp")] {
                for basis in listed_bases(cx, layout, name) {
                    tile.push(level, basis.to_vec());
                }
            }
            return tile.fit(extents, (0..shape.len()).rev());
        }
        let operand = DotOperandAttr::cast(cx, layout);
        let parent = operand.map_or(layout, |operand| operand.parent(cx));
        let operand = operand.map(|operand| matrix::Operand::new(cx, operand, shape.len()));
        check_fits(cx, parent, shape)?;
        match (BlockedAttr::cast(cx, parent), MfmaAttr::cast(cx, parent), WmmaAttr::cast(cx, parent)) {
            (Some(blocked), ..) => Self::blocked(cx, blocked, extents, operand.map(|operand| operand.k_axis)),
            (_, Some(mfma), _) => matrix::mfma(cx, mfma, operand, extents),
            (.., Some(wmma)) => matrix::wmma(cx, wmma, operand, extents),
            _ => bail!("{} is not a supported layout of registers", layout.brief(cx)),
        }
    }

    /// Each thread holds all of `whole_axis`.
    fn blocked(cx: &Context, layout: BlockedAttr, extents: Extents, whole_axis: Option<usize>) -> Result<Self> {
        let order = layout.order(cx).iter().map(|&axis| axis as usize);
        let mut sizes = layout.size_per_thread(cx).to_vec();
        if let Some(axis) = whole_axis {
            sizes[axis] = extents.sizes()[axis];
        }
        let mut tile = Tile::new(sizes.len());
        for (level, counts) in [
            (Level::Register, &sizes[..]),
            (Level::Lane, layout.threads_per_warp(cx)),
            (Level::Warp, layout.warps_per_cta(cx)),
        ] {
            for axis in order.clone() {
                tile.grow(level, axis, counts[axis]);
            }
        }
        tile.fit(extents, order)
    }

    /// The `#ttg.linear` attribute of this layout.
    pub fn to_attr(&self, cx: &Context) -> Result<Attr> {
        let [register, lane, warp] = self.levels().map(|bases| listed_attr(cx, &self.extents, bases));
        let lists = [register, lane, warp, Vec::new()].map(|list| Some(cx.array(&list)));
        Ok(cx.intern_attr(smalti_ir::AttrKind::Dialect { def: LinearAttr::def(), params: &lists }))
    }

    /// The bases of registers, lanes and warps.
    #[doc(hidden)]
    pub fn levels(&self) -> [&[u32]; 3] {
        [&self.register, &self.lane, &self.warp]
    }

    /// The bases of a thread's number: those of its lane, and then of its warp.
    #[doc(hidden)]
    pub fn thread(&self) -> Vec<u32> {
        [&self.lane[..], &self.warp].concat()
    }

    /// How many elements a thread holds.
    pub fn register_count(&self) -> u32 {
        1 << self.register.len()
    }

    /// The index of the element in `register` of the first thread.
    pub fn element(&self, register: u32) -> u32 {
        apply(&self.register, register)
    }

    /// The first register, of the first thread, that holds the element at `index`.
    pub fn holder(&self, index: u32) -> Option<Holder> {
        let parts = Span::of(self.levels().into_iter().flatten()).solve(index)?;
        let thread = (parts >> self.register.len()) as u32;
        let lane_mask = (1 << self.lane.len()) - 1;
        let register = parts as u32 & (self.register_count() - 1);
        Some(Holder { warp: thread >> self.lane.len(), lane: thread & lane_mask, register })
    }

    /// The bits of a thread's number that are set only in threads whose elements an earlier thread holds too.
    #[doc(hidden)]
    pub fn replica_bits(&self) -> u32 {
        let mut span = Span::of(&self.register);
        (0..).zip(self.thread()).filter(|&(_, basis)| !span.insert(basis)).map(|(bit, _)| 1 << bit).sum()
    }

    /// The layout of a tensor of `extents` to which a linear function moves each index.
    #[doc(hidden)]
    pub fn mapped(&self, extents: Extents, moved: impl Fn(u32) -> u32) -> Self {
        let [mut register, lane, warp] =
            self.levels().map(|bases| bases.iter().map(|&basis| moved(basis)).collect::<Vec<_>>());
        let mut span = Span::default();
        register.retain(|&basis| span.insert(basis));
        Self { extents, register, lane, warp }
    }

    /// The layout of the tensor whose axis `i` is the axis `order[i]` of this one.
    #[doc(hidden)]
    pub fn transposed(&self, order: &[i64]) -> Self {
        self.mapped(self.extents.transposed(order), |index| self.extents.transpose_index(index, order))
    }

    /// For each register of this layout, the register of `source` with its element, if no element changes its thread.
    #[doc(hidden)]
    pub fn registers_in(&self, source: &Self) -> Option<Vec<u32>> {
        let span = Span::of(&source.register);
        let bases: Vec<u32> =
            self.register.iter().map(|&basis| Some(span.solve(basis)? as u32)).collect::<Option<_>>()?;
        let stays = self.lane == source.lane && self.warp == source.warp;
        stays.then(|| (0..self.register_count()).map(|register| apply(&bases, register)).collect())
    }

    /// How many neighbours along `axis` each thread holds, from a multiple of that number on.
    #[doc(hidden)]
    pub fn run_length(&self, axis: usize) -> u32 {
        let is_own = |&step: &u32| {
            self.register.contains(&step)
                && self.levels().iter().flat_map(|bases| *bases).filter(|&basis| basis & step != 0).count() == 1
        };
        1 << self.extents.steps(axis).take_while(is_own).count()
    }
}
