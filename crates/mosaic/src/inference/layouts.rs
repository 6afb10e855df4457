//! An array, and the layouts that it can have.

use std::fmt;

use smalti_ir::float::FloatFormat;
use smalti_ir::{Attr, Context, Result, Type, TypeKind, bail, ensure};
use smalti_std::memref::Buffer;

use crate::layout::tiling::shape_text;
use crate::layout::transfer::Memory;
use crate::layout::{LANES, RegisterLayout, SharedLayout, TiledLayout, WARPS};
use crate::{
    B6x16P32Type, BarrierType, P2B6Type, SmemClusterAttr, SwizzleTransformAttr, SwizzlingMode, TileTransformAttr,
};

pub const THREADS: i64 = WARPS * LANES;
/// A block has 65,536 registers and under 256 KiB of shared memory, so no kernel that runs comes near this.
const MAX_ELEMENTS: i64 = 1 << 26;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Space {
    Registers,
    Tensor,
    Shared,
}

impl Space {
    /// `None` for what has no layout: scalars, barriers, and buffers in global memory.
    pub fn of(cx: &Context, ty: Type) -> Option<Self> {
        match ty.kind(cx) {
            TypeKind::Vector { .. } => Some(Self::Registers),
            TypeKind::MemRef { element, space: Some(space), .. } => {
                let is_shared = space == crate::smem(cx) || SmemClusterAttr::cast(cx, space).is_some();
                if space == crate::tmem(cx) {
                    Some(Self::Tensor)
                } else {
                    (is_shared && BarrierType::cast(cx, element).is_none()).then_some(Self::Shared)
                }
            }
            _ => None,
        }
    }
}

/// The type of a value that has a layout.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Array {
    pub space: Space,
    pub shape: Vec<i64>,
    /// In shared memory, the strides that it would have without transforms.
    pub strides: Vec<i64>,
    pub element: Type,
    pub bits: i64,
}

impl Array {
    pub fn of(cx: &Context, ty: Type) -> Result<Self> {
        let Some(space) = Space::of(cx, ty) else { bail!("{} has no layout", ty.display(cx)) };
        let shape = ty.shape(cx).unwrap_or_default().to_vec();
        ensure!(
            shape.iter().all(|&size| size > 0),
            "{} needs known sizes of at least 1 to have a layout",
            ty.display(cx)
        );
        let count = shape.iter().fold(1i64, |count, &size| count.saturating_mul(size));
        ensure!(count <= MAX_ELEMENTS, "{} has more than {MAX_ELEMENTS} elements", ty.display(cx));
        let element = ty.element(cx);
        let bits = match element {
            _ if element.as_float(cx) == Some(FloatFormat::TF32) => 32,
            _ if B6x16P32Type::cast(cx, element).is_some() => 128,
            _ if P2B6Type::cast(cx, element).is_some() => 8,
            _ => element.bit_width(cx).unwrap_or(0),
        };
        ensure!(bits.is_power_of_two(), "the bits of an element of {} must be a power of two", ty.display(cx));
        let strides = Buffer::of(cx, ty).strides().map_or_else(Vec::new, |strides| strides.steps.to_vec());
        ensure!(space != Space::Shared || strides.len() == shape.len(), "{} has no strides", ty.display(cx));
        Ok(Self { space, shape, strides, element, bits: bits.into() })
    }

    pub fn elements(&self) -> i64 {
        self.shape.iter().product()
    }

    pub fn columns(&self) -> i64 {
        self.shape.last().copied().unwrap_or(1)
    }

    pub fn is_transposed(&self) -> bool {
        self.strides.windows(2).any(|pair| pair[0] < pair[1])
    }

    /// The layout that deals it out to the threads in vectors of up to 8 bytes, if its size allows.
    pub fn strided(&self) -> Option<RegisterLayout> {
        if self.elements() % THREADS != 0 {
            return None;
        }
        let per_thread = self.elements() / THREADS;
        let mut length = per_thread.min(64 / self.bits);
        while length > 0 && per_thread % length != 0 {
            length /= 2;
        }
        (length > 0 && length * self.bits % 8 == 0).then(|| RegisterLayout::Strided(self.shape.clone(), length))
    }

    /// 8 rows of `swizzle` bytes, which is the tile that the tensor cores read.
    pub fn matrix_tile(&self, swizzle: i64, is_transposed: bool) -> Transforms {
        let row = (8 * swizzle / self.bits).max(1);
        Transforms { tile: if is_transposed { vec![row, 8] } else { vec![8, row] }, swizzle }
    }

    /// `transforms` must fit.
    pub fn memory(&self, transforms: &Transforms) -> Result<Memory> {
        Memory::new(&self.shape, &self.strides, &transforms.tile, transforms.swizzle, self.bits)
    }

    /// `f32[64,128]`
    pub fn text(&self, cx: &Context) -> String {
        format!("{}[{}]", self.element.display(cx), shape_text(&self.shape).replace('x', ","))
    }
}

/// How an array lies in shared memory.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Transforms {
    /// Empty for none.
    pub tile: Vec<i64>,
    /// The bytes of a swizzled row.
    pub swizzle: i64,
}

pub const NO_SWIZZLE: i64 = 16;
/// From the best to the worst.
pub const SWIZZLES: [i64; 3] = [128, 64, 32];

impl Transforms {
    pub const NONE: Self = Self { tile: Vec::new(), swizzle: NO_SWIZZLE };

    pub fn from_attrs(cx: &Context, attrs: &[Attr]) -> Result<Self> {
        let SharedLayout { mut tiling, swizzle } = SharedLayout::from_transforms(cx, attrs)?;
        ensure!(tiling.len() <= 1, "shared memory can be tiled only once");
        ensure!(
            tiling.iter().all(|tile| !tile.is_empty() && tile.iter().all(|&size| size > 0)),
            "a tile needs sizes of at least 1"
        );
        Ok(Self { tile: tiling.pop().unwrap_or_default(), swizzle: swizzle.value() })
    }

    fn to_attr(&self, cx: &Context) -> Attr {
        let tile = (!self.tile.is_empty()).then(|| TileTransformAttr::new_unchecked(cx, &self.tile).into());
        let mode = SwizzlingMode::from_value(self.swizzle).filter(|&mode| mode != SwizzlingMode::None);
        let swizzle = mode.map(|mode| SwizzleTransformAttr::new_unchecked(cx, mode).into());
        cx.array(&Vec::from_iter(tile.into_iter().chain(swizzle)))
    }
}

impl fmt::Display for Transforms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.tile[..], self.swizzle) {
            ([], NO_SWIZZLE) => f.write_str("no transforms"),
            ([], swizzle) => write!(f, "swizzle {swizzle}"),
            (tile, NO_SWIZZLE) => write!(f, "tile {}", shape_text(tile)),
            (tile, swizzle) => write!(f, "tile {} with swizzle {swizzle}", shape_text(tile)),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub enum Layout {
    Registers(RegisterLayout),
    Tensor(TiledLayout),
    Shared(Transforms),
}

/// Why an array cannot have a layout.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Misfit {
    /// The layout is for another space or shape, or tiles more dimensions than there are.
    Rank,
    /// The size of this dimension is no multiple of that of the tile.
    Size { dim: usize, tile: i64 },
    /// No dimension has the stride 1, or the tiles would mix up dimensions.
    Strides,
    /// The contiguous rows have this many bytes, which are no multiple of the swizzle.
    Swizzle { row_bytes: i64 },
}

impl Layout {
    pub const PLAIN: Self = Self::Shared(Transforms::NONE);

    pub fn tiled(layout: TiledLayout) -> Self {
        Self::Registers(RegisterLayout::Tiled(layout))
    }

    pub fn splat(shape: &[i64]) -> Self {
        Self::Registers(RegisterLayout::Splat(shape.to_vec()))
    }

    pub fn is_splat(&self) -> bool {
        matches!(self, Self::Registers(RegisterLayout::Splat(_)))
    }

    pub fn is_strided(&self) -> bool {
        matches!(self, Self::Registers(RegisterLayout::Strided(..)))
    }

    /// The outermost tile, which is empty if there is none.
    pub fn tile(&self) -> &[i64] {
        match self {
            Self::Registers(RegisterLayout::Tiled(tiled)) | Self::Tensor(tiled) => tiled.tile(),
            Self::Registers(_) => &[],
            Self::Shared(transforms) => &transforms.tile,
        }
    }

    pub fn check_fits(&self, array: &Array) -> Result<(), Misfit> {
        let is_for_it = match (self, array.space) {
            (Self::Registers(RegisterLayout::Tiled(_)), Space::Registers) => true,
            (Self::Registers(layout), Space::Registers) => layout.natural_shape() == array.shape,
            (Self::Tensor(_), Space::Tensor) | (Self::Shared(_), Space::Shared) => true,
            _ => false,
        };
        if !is_for_it {
            return Err(Misfit::Rank);
        }
        let untiled = array.shape.len().checked_sub(self.tile().len()).ok_or(Misfit::Rank)?;
        for (dim, &tile) in (untiled..).zip(self.tile()) {
            if array.shape[dim] % tile != 0 {
                return Err(Misfit::Size { dim, tile });
            }
        }
        match self {
            Self::Shared(transforms) => check_transforms_fit(transforms, array),
            _ => Ok(()),
        }
    }

    pub fn to_attr(&self, cx: &Context) -> Result<Attr> {
        match self {
            Self::Registers(layout) => layout.to_attr(cx),
            Self::Tensor(layout) => layout.to_attr(cx).map(Attr::from),
            Self::Shared(transforms) => Ok(transforms.to_attr(cx)),
        }
    }
}

fn check_transforms_fit(transforms: &Transforms, array: &Array) -> Result<(), Misfit> {
    if array.shape.is_empty() {
        return if *transforms == Transforms::NONE { Ok(()) } else { Err(Misfit::Rank) };
    }
    let contiguous: Vec<usize> = (0..array.shape.len()).filter(|&dim| array.strides[dim] == 1).collect();
    let is_ambiguous = contiguous.len() > 1;
    if contiguous.is_empty() || array.strides.iter().any(|&stride| stride < 1) {
        return Err(Misfit::Strides);
    }
    if !is_ambiguous && array.memory(transforms).is_err() {
        return Err(Misfit::Strides);
    }
    if transforms.swizzle == NO_SWIZZLE {
        return Ok(());
    }
    let untiled = array.shape.len() - transforms.tile.len();
    let row = contiguous[0].checked_sub(untiled).map_or(array.shape[contiguous[0]], |dim| transforms.tile[dim]);
    let row_bits = row * array.bits;
    if is_ambiguous || row_bits % (8 * transforms.swizzle) != 0 {
        return Err(Misfit::Swizzle { row_bytes: row_bits / 8 });
    }
    Ok(())
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registers(layout) => layout.fmt(f),
            Self::Shared(transforms) => transforms.fmt(f),
            Self::Tensor(layout) => {
                let packing = layout.vector_length();
                let columns = layout.tile().last().copied().unwrap_or_default();
                let known = [
                    (TiledLayout::tmem_scales(), "SCALES_LAYOUT".to_owned()),
                    (TiledLayout::tmem_scales_m64_collective(), "SCALES_M64_COLLECTIVE_LAYOUT".to_owned()),
                    (TiledLayout::tmem_sparse_metadata(), "SPARSE_METADATA_LAYOUT".to_owned()),
                    (
                        TiledLayout::tmem_m64_collective(columns, packing),
                        format!("M64_COLLECTIVE_LAYOUT({columns}, {packing})"),
                    ),
                    (TiledLayout::tmem_half_lanes(columns, packing), format!("half lanes with packing {packing}")),
                    (TiledLayout::tmem_native(packing), format!("a row in each lane with packing {packing}")),
                ];
                match known.into_iter().find(|(other, _)| other == layout) {
                    Some((_, name)) => f.write_str(&name),
                    None => layout.fmt(f),
                }
            }
        }
    }
}
