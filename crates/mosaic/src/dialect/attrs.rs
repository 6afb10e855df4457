//! What the constructors of attributes refuse, and the choices among attributes.

use smalti_ir::{Attr, Context, Result, ensure};

use super::{
    CopyPartitionedAttr, CopyReplicatedAttr, ReplicatedAttr, TileTransformAttr, TiledLayoutAttr,
    WGStridedFragLayoutAttr,
};
use crate::layout::RegisterLayout;

/// How a collective copy is shared among the blocks: what `copy_replicated` and `copy_partitioned` have in common.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum CopyPartition {
    /// Each gets all.
    Replicated,
    /// Each gets its part along this axis.
    Partitioned(i64),
}

impl CopyPartition {
    /// What `attr` says, if it is one of the two.
    pub fn of(cx: &Context, attr: Attr) -> Option<Self> {
        let partitioned =
            CopyPartitionedAttr::cast(cx, attr).map(|partitioned| Self::Partitioned(partitioned.axis(cx)));
        partitioned.or_else(|| CopyReplicatedAttr::cast(cx, attr).map(|_| Self::Replicated))
    }

    /// The attribute that says this.
    pub fn to_attr(self, cx: &Context) -> Result<Attr> {
        match self {
            Self::Replicated => CopyReplicatedAttr::new(cx).map(Attr::from),
            Self::Partitioned(axis) => CopyPartitionedAttr::new(cx, axis).map(Attr::from),
        }
    }
}

pub fn is_copy_partition(cx: &Context, attr: Attr) -> bool {
    CopyPartition::of(cx, attr).is_some()
}

pub fn is_a_strided_or_tiled_layout(cx: &Context, attr: Attr) -> bool {
    WGStridedFragLayoutAttr::cast(cx, attr).is_some() || TiledLayoutAttr::cast(cx, attr).is_some()
}

pub fn is_power_of_two(cx: &Context, attr: Attr) -> bool {
    attr.as_int(cx).and_then(|value| u64::try_from(value).ok()).is_some_and(u64::is_power_of_two)
}

pub fn validate_tile(cx: &Context, tile: TileTransformAttr) -> Result<()> {
    let sizes = tile.tiling(cx);
    ensure!(!sizes.is_empty() && sizes.iter().all(|&size| size > 0), "a tile needs sizes of at least 1, not {sizes:?}");
    Ok(())
}

pub fn validate_replicated(cx: &Context, replicated: ReplicatedAttr) -> Result<()> {
    ensure!(replicated.times(cx) > 0, "'times' must be at least 1");
    Ok(())
}

pub fn validate_partitioned(cx: &Context, partitioned: CopyPartitionedAttr) -> Result<()> {
    ensure!(partitioned.axis(cx) >= 0, "'axis' cannot be negative");
    Ok(())
}

pub fn validate_layout(cx: &Context, layout: Attr) -> Result<()> {
    RegisterLayout::from_attr(cx, layout).map(drop)
}
