//! How an array lies in the registers of a warpgroup.

use smalti_ir::{Attr, Context, Result, bail, ensure, error};

use super::tiling::{Tiling, element_count, linear, shape_text};
use super::{LANES, WARPS};
use crate::{ReplicatedAttr, TiledLayoutAttr, WGSplatFragLayoutAttr, WGStridedFragLayoutAttr};

/// One digit of the number of a warp or a lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum ThreadDim {
    /// The index along this dimension of the tiled shape, counted from its end: -1 is the last.
    Dim(i64),
    /// This many that hold the same.
    Replicated(i64),
}

/// The parts of `#mosaic_gpu.TiledLayout`.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct TiledLayout {
    /// The tiles, each cutting the one before.
    pub tiling: Vec<Vec<i64>>,
    /// The digits of the warp, from major to minor.
    pub warp_dims: Vec<ThreadDim>,
    /// The digits of the lane, from major to minor.
    pub lane_dims: Vec<ThreadDim>,
    /// The dimension that lies within one register.
    pub vector_dim: i64,
}

/// A layout of registers.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum RegisterLayout {
    /// Every thread holds the one value of an array of this shape.
    Splat(Vec<i64>),
    /// An array of this shape is dealt to the threads, this many elements at a time.
    Strided(Vec<i64>, i64),
    /// Tiles are dealt out.
    Tiled(TiledLayout),
}

/// Where an element lies. Of the threads that hold a replicated one, this is the lowest.
#[derive(Clone, Copy, PartialEq, Eq, Default, Debug)]
#[non_exhaustive]
pub struct Holder {
    /// The warp, 0 to 3.
    pub warp: i64,
    /// The lane, 0 to 31.
    pub lane: i64,
    /// The position, in row-major order, in the thread's array of registers.
    pub register: i64,
    /// The position in that register.
    pub vector_index: i64,
}

impl TiledLayout {
    fn from_attr(cx: &Context, attr: TiledLayoutAttr) -> Option<Self> {
        let tile = |tile: &Attr| tile.as_array(cx)?.iter().map(|size| size.as_int(cx)).collect();
        let dim = |&dim: &Attr| {
            dim.as_int(cx)
                .map(ThreadDim::Dim)
                .or(ReplicatedAttr::cast(cx, dim).map(|copies| ThreadDim::Replicated(copies.times(cx))))
        };
        let dims = |dims: &[Attr]| dims.iter().map(dim).collect::<Option<Vec<_>>>();
        let tiling = attr.tiling(cx).iter().map(tile).collect::<Option<_>>()?;
        Some(Self {
            tiling,
            warp_dims: dims(attr.warp_dims(cx))?,
            lane_dims: dims(attr.lane_dims(cx))?,
            vector_dim: attr.vector_dim(cx),
        })
    }

    /// The attribute of this layout, if it is valid.
    pub fn to_attr(&self, cx: &Context) -> Result<TiledLayoutAttr> {
        let tiles: Vec<Attr> = self
            .tiling
            .iter()
            .map(|tile| cx.array(&tile.iter().map(|&size| cx.i64_attr(size)).collect::<Vec<_>>()))
            .collect();
        let dim = |dim: &ThreadDim| match *dim {
            ThreadDim::Dim(index) => Ok(cx.i64_attr(index)),
            ThreadDim::Replicated(times) => ReplicatedAttr::new(cx, times).map(Attr::from),
        };
        let dims = |dims: &[ThreadDim]| dims.iter().map(dim).collect::<Result<Vec<_>>>();
        TiledLayoutAttr::new(cx, &tiles, &dims(&self.warp_dims)?, &dims(&self.lane_dims)?, self.vector_dim)
    }

    fn validate(&self) -> Result<()> {
        let Some(outermost) = self.tiling.first() else { bail!("a tiled layout needs at least one tile") };
        let sizes = Tiling::new(outermost, &self.tiling)?.tiled_shape.split_off(outermost.len());
        let mut is_taken = vec![false; sizes.len()];
        let mut take = |dim: ThreadDim| match dim {
            ThreadDim::Replicated(times) if times > 0 => Ok(times),
            ThreadDim::Replicated(times) => Err(error!("nothing can be replicated {times} times")),
            ThreadDim::Dim(index) => {
                ensure!(
                    (-(sizes.len() as i64)..0).contains(&index),
                    "the dimension {index} must be -{} to -1",
                    sizes.len()
                );
                let position = from_end(&sizes, index);
                ensure!(!std::mem::replace(&mut is_taken[position], true), "the dimension {index} is used twice");
                Ok(sizes[position])
            }
        };
        take(ThreadDim::Dim(self.vector_dim))?;
        for (name, dims, wanted) in [("warp_dims", &self.warp_dims, WARPS), ("lane_dims", &self.lane_dims, LANES)] {
            let count = dims.iter().try_fold(1i64, |count, &dim| take(dim).map(|size| count.saturating_mul(size)))?;
            ensure!(count == wanted, "the sizes of '{name}' must multiply to {wanted}, not {count}");
        }
        Ok(())
    }
}

/// The position among `dims` of a negative `index`.
pub(super) fn from_end<T>(dims: &[T], index: i64) -> usize {
    (dims.len() as i64 + index) as usize
}

impl RegisterLayout {
    /// The layout that `text` names: as an attribute, or as Pallas does, such as `WGMMA`.
    pub fn parse(cx: &Context, text: &str) -> Result<Self> {
        if text.trim_start().starts_with('#') {
            return Self::from_attr(cx, cx.parse_attr(text)?);
        }
        text.parse().map(Self::Tiled)
    }

    /// The layout that `attr` stands for. Fails for another kind of attribute, and for a layout that no array can have.
    pub fn from_attr(cx: &Context, attr: Attr) -> Result<Self> {
        let layout = if let Some(splat) = WGSplatFragLayoutAttr::cast(cx, attr) {
            Self::Splat(splat.shape(cx).to_vec())
        } else if let Some(strided) = WGStridedFragLayoutAttr::cast(cx, attr) {
            Self::Strided(strided.shape(cx).to_vec(), strided.vector_size(cx))
        } else if let Some(tiled) = TiledLayoutAttr::cast(cx, attr) {
            let advice = "its tiles must be arrays of integers, and its dimensions integers or #mosaic_gpu.Replicated";
            Self::Tiled(TiledLayout::from_attr(cx, tiled).ok_or_else(|| error!("{advice}"))?)
        } else {
            bail!("{} is no layout of registers", attr.brief(cx));
        };
        layout.validate()?;
        Ok(layout)
    }

    fn validate(&self) -> Result<()> {
        match *self {
            Self::Splat(ref shape) => element_count(shape).map(drop),
            Self::Strided(ref shape, size) => {
                let count = element_count(shape)?;
                let round = size.saturating_mul(WARPS * LANES);
                ensure!(size > 0, "the vector size must be at least 1");
                ensure!(
                    count % round == 0,
                    "the shape {} has {count} elements, but must have a multiple of {round}",
                    shape_text(shape)
                );
                Ok(())
            }
            Self::Tiled(ref tiled) => tiled.validate(),
        }
    }

    /// The attribute of this layout, if it is valid.
    pub fn to_attr(&self, cx: &Context) -> Result<Attr> {
        match self {
            Self::Splat(shape) => Ok(WGSplatFragLayoutAttr::new_unchecked(cx, shape).into()),
            Self::Strided(shape, size) => WGStridedFragLayoutAttr::new(cx, shape, *size).map(Attr::from),
            Self::Tiled(tiled) => tiled.to_attr(cx).map(Attr::from),
        }
    }

    /// The one shape that a splat or strided layout is for, or the smallest of a tiled one.
    pub fn natural_shape(&self) -> &[i64] {
        match self {
            Self::Splat(shape) | Self::Strided(shape, _) => shape,
            Self::Tiled(tiled) => tiled.tiling.first().map_or(&[], Vec::as_slice),
        }
    }

    /// This layout on an array of `shape`. If it does not fit, the error says which dimension is at fault.
    pub fn on(&self, shape: &[i64]) -> Result<RegisterMap> {
        self.validate()?;
        let Self::Tiled(tiled) = self else {
            let own = self.natural_shape();
            let wrong = (0..shape.len().max(own.len())).find(|&dimension| shape.get(dimension) != own.get(dimension));
            if let Some(dimension) = wrong {
                bail!(
                    "dimension {dimension} of the shape {} does not fit: this layout is for {} alone",
                    shape_text(shape),
                    shape_text(own)
                );
            }
            return Ok(RegisterMap { layout: self.clone(), tiling: Tiling::new(shape, &[])? });
        };
        Ok(RegisterMap { layout: self.clone(), tiling: Tiling::new(shape, &tiled.tiling)? })
    }
}

/// A [`RegisterLayout`] on an array of one shape.
#[derive(Clone, Debug)]
pub struct RegisterMap {
    pub(super) layout: RegisterLayout,
    tiling: Tiling,
}

impl RegisterMap {
    /// The shape of the array.
    pub fn shape(&self) -> &[i64] {
        &self.tiling.shape
    }

    /// How many elements one register holds.
    pub fn vector_length(&self) -> i64 {
        let sizes = &self.tiling.tiled_shape;
        match &self.layout {
            RegisterLayout::Splat(_) => 1,
            RegisterLayout::Strided(_, size) => *size,
            RegisterLayout::Tiled(tiled) => sizes[from_end(sizes, tiled.vector_dim)],
        }
    }

    /// The shape of each thread's array of registers.
    pub fn registers_shape(&self) -> Vec<i64> {
        match &self.layout {
            RegisterLayout::Splat(_) => Vec::new(),
            RegisterLayout::Strided(_, size) => vec![self.tiling.elements / (size * WARPS * LANES)],
            RegisterLayout::Tiled(tiled) => {
                let mut shape = self.tiling.tiled_shape.clone();
                for dim in tiled.warp_dims.iter().chain(&tiled.lane_dims).chain([&ThreadDim::Dim(tiled.vector_dim)]) {
                    if let &ThreadDim::Dim(index) = dim {
                        shape[from_end(&self.tiling.tiled_shape, index)] = 1;
                    }
                }
                shape
            }
        }
    }

    /// What to add to the warp and lane of a [`Holder`] to get every thread that holds the element.
    pub fn replica_offsets(&self) -> Vec<(i64, i64)> {
        let sizes = &self.tiling.tiled_shape;
        let offsets = |dims: &[ThreadDim]| {
            dims.iter().fold(vec![0], |offsets, dim| match *dim {
                ThreadDim::Dim(index) => offsets.iter().map(|offset| offset * sizes[from_end(sizes, index)]).collect(),
                ThreadDim::Replicated(times) => {
                    offsets.iter().flat_map(|offset| offset * times..(offset + 1) * times).collect()
                }
            })
        };
        let (warps, lanes): (Vec<i64>, Vec<i64>) = match &self.layout {
            RegisterLayout::Splat(_) => ((0..WARPS).collect(), (0..LANES).collect()),
            RegisterLayout::Strided(..) => (vec![0], vec![0]),
            RegisterLayout::Tiled(tiled) => (offsets(&tiled.warp_dims), offsets(&tiled.lane_dims)),
        };
        warps.iter().flat_map(|&warp| lanes.iter().map(move |&lane| (warp, lane))).collect()
    }

    /// Where the element at `index` lies.
    pub fn holder(&self, index: &[i64]) -> Result<Holder> {
        let parts = self.tiling.apply(index)?;
        let sizes = &self.tiling.tiled_shape;
        Ok(match &self.layout {
            RegisterLayout::Splat(_) => Holder::default(),
            RegisterLayout::Strided(_, size) => {
                let position = linear(parts.iter().copied().zip(sizes.iter().copied()));
                let vector = position / size;
                Holder {
                    warp: vector / LANES % WARPS,
                    lane: vector % LANES,
                    register: vector / (WARPS * LANES),
                    vector_index: position % size,
                }
            }
            RegisterLayout::Tiled(tiled) => {
                let digit = |dim: &ThreadDim| match *dim {
                    ThreadDim::Dim(index) => (parts[from_end(sizes, index)], sizes[from_end(sizes, index)]),
                    ThreadDim::Replicated(times) => (0, times),
                };
                Holder {
                    warp: linear(tiled.warp_dims.iter().map(digit)),
                    lane: linear(tiled.lane_dims.iter().map(digit)),
                    register: linear(parts.iter().zip(self.registers_shape()).map(|(part, size)| (part % size, size))),
                    vector_index: parts[from_end(sizes, tiled.vector_dim)],
                }
            }
        })
    }

    /// Where each element lies, in row-major order.
    pub fn holders(&self) -> impl Iterator<Item = Holder> {
        self.tiling.indices().filter_map(|index| self.holder(&index).ok())
    }
}
