//! The layouts that the hardware asks for, under the names that Pallas gives them.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use smalti_ir::{Error, Result, bail, ensure, error};

use super::ThreadDim::{self, Dim, Replicated};
use super::tiling::shape_text;
use super::{RegisterLayout, TiledLayout};

fn layout(tiling: &[&[i64]], warp_dims: &[ThreadDim], lane_dims: &[ThreadDim], vector_dim: i64) -> TiledLayout {
    let tiling = tiling.iter().map(|tile| tile.to_vec()).collect();
    TiledLayout { tiling, warp_dims: warp_dims.to_vec(), lane_dims: lane_dims.to_vec(), vector_dim }
}

/// Each warp has a quarter of the `rows`. In 8 rows, 4 neighbouring lanes have a `vector` of columns each.
fn fragments(rows: i64, vector: i64) -> TiledLayout {
    let columns = 4 * vector;
    layout(&[&[rows, columns], &[rows / 4, columns], &[8, columns], &[vector]], &[Dim(-7)], &[Dim(-3), Dim(-2)], -1)
}

/// Those fragments with each block of 2x2 transposed, so that a register has two rows of one column.
fn transposed_fragments(rows: i64) -> TiledLayout {
    layout(&[&[rows, 8], &[rows / 4, 8], &[8, 8], &[2, 2], &[2, 1]], &[Dim(-10)], &[Dim(-6), Dim(-3), Dim(-5)], -2)
}

impl TiledLayout {
    /// The layout of the accumulator of `wgmma`.
    pub fn wgmma() -> Self {
        fragments(64, 2)
    }

    pub(crate) fn wgmma_transposed() -> Self {
        transposed_fragments(64)
    }

    pub(crate) fn wgmma_8bit() -> Self {
        fragments(64, 4)
    }

    pub(crate) fn wgmma_upcast_2x() -> Self {
        layout(&[&[64, 16], &[16, 16], &[8, 16], &[8], &[4]], &[Dim(-8)], &[Dim(-4), Dim(-2), Dim(-3)], -1)
    }

    pub(crate) fn wgmma_upcast_4x() -> Self {
        fragments(64, 8)
    }

    pub(crate) fn tcgen05() -> Self {
        fragments(128, 2)
    }

    pub(crate) fn tcgen05_transposed() -> Self {
        transposed_fragments(128)
    }

    /// The result of an MMA of 64 rows that two blocks share. The right half of the `columns` is in the last two warps.
    pub(crate) fn tcgen05_m64_collective(columns: i64) -> Self {
        layout(&[&[64, columns], &[32, columns / 2], &[8, 8], &[2]], &[Dim(-6), Dim(-7)], &[Dim(-3), Dim(-2)], -1)
    }

    /// A row for each thread, with `packing` elements in a register. Tensor memory has this layout by default.
    pub(crate) fn tmem_native(packing: i64) -> Self {
        layout(&[&[128, packing], &[32, packing]], &[Dim(-4)], &[Dim(-2)], -1)
    }

    /// Tensor memory with 64 rows: the right half of the `columns` is in the upper lanes of each warp.
    pub(crate) fn tmem_half_lanes(columns: i64, packing: i64) -> Self {
        layout(&[&[64, columns], &[16, columns / 2], &[packing]], &[Dim(-5)], &[Dim(-4), Dim(-3)], -1)
    }

    pub(crate) fn tmem_m64_collective(columns: i64, packing: i64) -> Self {
        layout(&[&[64, columns], &[32, columns / 2], &[packing]], &[Dim(-4), Dim(-5)], &[Dim(-3)], -1)
    }

    pub(crate) fn tmem_scales() -> Self {
        layout(&[&[128, 4], &[32, 1]], &[Replicated(4)], &[Dim(-2)], -3)
    }

    pub(crate) fn tmem_scales_m64_collective() -> Self {
        layout(&[&[256, 4], &[128, 4], &[32, 4]], &[Replicated(2), Dim(-6)], &[Dim(-2)], -1)
    }

    pub(crate) fn tmem_sparse_metadata() -> Self {
        layout(&[&[128, 16], &[32, 1], &[16, 1], &[8, 1]], &[Dim(-8)], &[Dim(-2), Dim(-4), Dim(-6)], -7)
    }

    /// The rows of a gather by TMA, four for each warp.
    pub(crate) fn tma_indices() -> Self {
        layout(&[&[16], &[4]], &[Dim(-2)], &[Replicated(32)], -1)
    }

    pub(crate) fn tma_indices_4() -> Self {
        layout(&[&[4]], &[Replicated(4)], &[Replicated(32)], -1)
    }

    /// The accumulator and both operands of `mma`, for elements of `bits` and with the rows cut over `row_warps`.
    pub(crate) fn mma(bits: i64, row_warps: i64) -> [Self; 3] {
        let column_warps = 4 / row_warps;
        let [rows, columns] = [16 * row_warps, 8 * column_warps];
        let vector = (32 / bits).max(1);
        let quad = 4 * vector;
        let lanes = [Dim(-3), Dim(-2)];
        [
            layout(&[&[rows, columns], &[16, 8], &[8, 8], &[2]], &[Dim(-7), Dim(-6)], &lanes, -1),
            layout(
                &[&[rows, 2 * quad], &[16, quad], &[8, quad], &[vector]],
                &[Dim(-7), Replicated(column_warps)],
                &lanes,
                -1,
            ),
            layout(
                &[&[2 * quad, columns], &[quad, 8], &[vector, 1]],
                &[Replicated(row_warps), Dim(-5)],
                &[Dim(-3), Dim(-4)],
                -2,
            ),
        ]
        .map(|layout| layout.canonical())
    }

    /// The layouts of `plgpu.Layout`, with the usual arguments. Those that depend on the shape are for `columns`.
    pub(crate) fn named(columns: i64) -> Vec<(String, Self)> {
        let plain = [
            ("WGMMA", Self::wgmma()),
            ("WGMMA_TRANSPOSED", Self::wgmma_transposed()),
            ("WGMMA_8BIT", Self::wgmma_8bit()),
            ("WGMMA_UPCAST_2X", Self::wgmma_upcast_2x()),
            ("WGMMA_UPCAST_4X", Self::wgmma_upcast_4x()),
            ("TCGEN05", Self::tcgen05()),
            ("TCGEN05_TRANSPOSED", Self::tcgen05_transposed()),
            ("TCGEN05_TMEM_NATIVE", Self::tmem_native(2)),
            ("TMA_INDICES", Self::tma_indices()),
            ("TMA_INDICES_4", Self::tma_indices_4()),
        ];
        let mut all = Vec::from(plain.map(|(name, layout)| (name.to_owned(), layout)));
        all.extend(
            [1, 4, 8, 16, 32].map(|length| (format!("TCGEN05_TMEM_NATIVE({length})"), Self::tmem_native(length))),
        );
        if columns > 0 && columns % 16 == 0 {
            all.push((format!("TCGEN05_M64_COLLECTIVE({columns})"), Self::tcgen05_m64_collective(columns)));
            let native = |packing| {
                (
                    format!("TCGEN05_M64_COLLECTIVE_NATIVE({columns}, {packing})"),
                    Self::tmem_m64_collective(columns, packing),
                )
            };
            all.extend([1, 2, 4].map(native));
        }
        for row_warps in [4, 2, 1] {
            let split = if row_warps == 4 { String::new() } else { format!(", m_warps={row_warps}") };
            for (bits, dtype) in [(16, "bfloat16"), (8, "int8"), (4, "int4"), (32, "float32")] {
                let names = ["ACC", "LHS", "RHS"].map(|part| format!("MMA_{part}(jnp.{dtype}{split})"));
                all.extend(names.into_iter().zip(Self::mma(bits, row_warps)));
            }
        }
        all
    }

    /// What Pallas calls this layout, after `plgpu.Layout.`, if it has a name.
    pub fn name(&self) -> Option<String> {
        let all = Self::named(self.tile().last().copied().unwrap_or_default());
        if let Some((name, _)) = all.iter().find(|(_, layout)| layout == self) {
            return Some(name.clone());
        }
        let matrices = all.iter().filter(|(_, layout)| layout.tile().len() == 2);
        let mut reductions = matrices.flat_map(|(name, layout)| [1, 0].map(|axis| (name, axis, layout)));
        let (name, axis, _) = reductions.find(|(_, axis, layout)| layout.reduce(2, &[*axis]) == *self)?;
        Some(format!("{name}.reduce({axis})"))
    }
}

/// A name as Pallas has it, such as `WGMMA`, `plgpu.Layout.TCGEN05_TMEM_NATIVE(4)` or `WGMMA.reduce(1)`.
impl FromStr for TiledLayout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bare = |name: &str| name.replace(char::is_whitespace, "").replace("jnp.", "").to_uppercase();
        let written = bare(text.rsplit_once("Layout.").map_or(text, |(_, name)| name));
        let (name, reduced) =
            written.split_once(".REDUCE").map_or((&*written, None), |(name, axis)| (name, Some(axis)));
        let first_argument = name.split(['(', ',', ')']).nth(1).and_then(|number| number.parse().ok());
        let columns = first_argument.filter(|&columns| columns < 1 << 20).unwrap_or(64);
        let Some((_, layout)) = Self::named(columns).into_iter().find(|(known, _)| bare(known) == name) else {
            let all = Self::named(64);
            let names: BTreeSet<&str> = all.iter().filter_map(|(name, _)| name.split('(').next()).collect();
            bail!("no layout is called '{text}'; there are {}", Vec::from_iter(names).join(", "));
        };
        let Some(axis) = reduced else { return Ok(layout) };
        let axis: usize = axis
            .trim_matches(['(', ')', ','])
            .parse()
            .map_err(|_| error!("reduce takes the number of one dimension"))?;
        ensure!(layout.tile().len() == 2 && axis < 2, "{name} cannot be reduced along dimension {axis}");
        Ok(layout.reduce(2, &[axis]))
    }
}

/// Its name, or else its parts.
impl fmt::Display for TiledLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = self.name() {
            return f.write_str(&name);
        }
        let dims = |dims: &[ThreadDim]| {
            let text = |dim: &ThreadDim| match dim {
                Dim(index) => index.to_string(),
                Replicated(times) => format!("Replicated({times})"),
            };
            dims.iter().map(text).collect::<Vec<_>>().join(", ")
        };
        let tiles: Vec<String> = self.tiling.iter().map(|tile| shape_text(tile)).collect();
        let warps = dims(&self.warp_dims);
        let lanes = dims(&self.lane_dims);
        write!(f, "TILED({}; warps {warps}; lanes {lanes}; vector {})", tiles.join(", "), self.vector_dim)
    }
}

impl fmt::Display for RegisterLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Splat(_) => f.write_str("WG_SPLAT"),
            Self::Strided(_, size) => write!(f, "WG_STRIDED(vec_size={size})"),
            Self::Tiled(tiled) => tiled.fmt(f),
        }
    }
}
