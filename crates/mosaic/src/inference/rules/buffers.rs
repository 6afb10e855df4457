//! Buffers in shared and tensor memory: their views, and the copies to and from global memory.

use smalti_ir::{DYNAMIC, Result, Type, Value, bail, ensure};
use smalti_std::memref::{OpKind as MemRef, Strides, SubviewOp};
use smalti_std::slices::Mixed;

use super::{Reader, unsupported};
use crate::inference::divisibility::Multiple;
use crate::inference::layouts::{Layout, NO_SWIZZLE, SWIZZLES, Space, Transforms};
use crate::inference::relation::Relation;
use crate::layout::{RegisterLayout, TiledLayout, gcd};
use crate::{AsyncLoadOp, AsyncPrefetchOp, AsyncStoreOp, OpKind};

/// A gather moves four rows at once, to an address that is a multiple of 128 bytes.
const GATHERED_ROW_BITS: i64 = 8 * 128 / 4;

impl<'a> Reader<'a> {
    pub(super) fn slice(&mut self) -> Result<()> {
        let ir = self.ir;
        let op = self.op;
        if !op.operands(ir).is_empty() {
            self.operand(0)?;
        }
        let result = op.results(ir)[0];
        let alias = Space::of(ir, result.ty(ir)).zip(op.attr(ir, "alias_id").and_then(|id| id.as_int(ir)));
        if let Some(&var) = alias.and_then(|alias| self.aliases.get(&alias)) {
            return self.define_as(result, var);
        }
        let var = self.result(0)?;
        self.aliases.extend(alias.map(|alias| (alias, var)));
        Ok(())
    }

    pub(super) fn buffer_cast(&mut self) -> Result<()> {
        let var = self.pass_on(0, 0)?;
        let layout = match self.op.attr(self.ir, "new_layout").map(|layout| self.register_layout(layout)).transpose()? {
            Some(RegisterLayout::Tiled(tiled)) => Layout::Tensor(tiled),
            _ => Layout::Shared(Transforms::from_attrs(self.ir, self.list("transforms"))?),
        };
        self.fix(var, layout);
        Ok(())
    }

    pub(super) fn memref(&mut self, kind: MemRef) -> Result<()> {
        let ir = self.ir;
        let op = self.op;
        match kind {
            MemRef::Cast => return self.pass_on(0, 0).map(drop),
            MemRef::Load => return self.scalar_access(0),
            MemRef::Store => return self.scalar_access(1),
            MemRef::Subview | MemRef::Transpose | MemRef::ExpandShape | MemRef::CollapseShape => {}
            _ => return unsupported(),
        }
        let [from, to] = [self.operand(0)?, self.result(0)?];
        let source = self.operand_array(0)?;
        let groups: Vec<usize> =
            self.list("reassociation").iter().map(|group| group.as_array(ir).map_or(0, <[_]>::len)).collect();
        let multiples = match kind {
            MemRef::Subview => self.window(&source.shape)?,
            MemRef::ExpandShape => {
                ensure!(!source.is_transposed(), "JAX cannot expand a transposed buffer");
                let unsplit = groups.iter().rev().take_while(|&&count| count == 1).count();
                source.shape[source.shape.len() - unsplit..].iter().copied().map(Multiple::whole).collect()
            }
            MemRef::CollapseShape => {
                let is_contiguous = source.strides[..] == Strides::row_major(&source.shape).steps[..];
                ensure!(
                    is_contiguous && !groups.is_empty(),
                    "JAX collapses only a contiguous buffer, and not to a scalar"
                );
                self.require(Relation::Collapsed { from, to, groups });
                return Ok(());
            }
            _ => {
                let map = op.attr(ir, "permutation").and_then(|map| map.as_affine_map(ir));
                let dims = map.into_iter().flat_map(|map| map.results()).filter_map(|result| result.as_dim());
                self.require(Relation::Transposed { from, to, permutation: dims.map(|dim| dim as usize).collect() });
                return Ok(());
            }
        };
        self.require(Relation::TileDivides(from, multiples));
        self.require(Relation::Same(from, to));
        Ok(())
    }

    /// The window that a subview takes of each dimension.
    fn window(&self, shape: &[i64]) -> Result<Vec<Multiple>> {
        let ir = self.ir;
        let Some(view) = self.op.cast::<SubviewOp>(ir) else { return unsupported() };
        ensure!(
            view.static_strides(ir).iter().all(|&stride| stride == 1),
            "JAX takes a subview only with the stride 1"
        );
        ensure!(!view.static_sizes(ir).contains(&DYNAMIC), "a subview needs known sizes to have a layout");
        let offsets = Mixed::join(view.static_offsets(ir), view.offsets(ir));
        let dims = offsets.iter().zip(view.static_sizes(ir)).zip(shape);
        Ok(dims.map(|((&offset, &length), &size)| Multiple::window(ir, offset, gcd(length, size))).collect())
    }

    /// A single element has the same address under all transforms.
    fn scalar_access(&mut self, index: usize) -> Result<()> {
        if self.operand_space(index) != Some(Space::Shared) {
            return unsupported();
        }
        let shape = self.operand_array(index)?.shape;
        ensure!(
            matches!(shape[..], [] | [1]),
            "JAX reaches a scalar in shared memory only through a view of one element"
        );
        self.take_plain(index)
    }

    /// Takes a buffer as one without transforms, whatever it has.
    pub(super) fn take_plain(&mut self, index: usize) -> Result<()> {
        let var = self.new_variable(self.op.operands(self.ir)[index])?;
        self.take_as(index, var);
        self.fix(var, Layout::PLAIN);
        Ok(())
    }

    fn copy_indices(&self) -> &'a [Value] {
        let ir = self.ir;
        let op = self.op;
        let load = op.cast::<AsyncLoadOp>(ir).map(|load| load.indices(ir));
        let store = op.cast::<AsyncStoreOp>(ir).map(|store| store.indices(ir));
        load.or(store).or(op.cast::<AsyncPrefetchOp>(ir).map(|prefetch| prefetch.indices(ir))).unwrap_or_default()
    }

    pub(super) fn copy(&mut self, kind: OpKind) -> Result<()> {
        match kind {
            OpKind::AsyncLoad => self.copied_window(1)?,
            OpKind::AsyncStore => self.copied_window(0)?,
            _ => {}
        }
        for index in self.with_layouts(self.op.operands(self.ir)) {
            if self.operand_space(index) == Some(Space::Registers) {
                let rows = self.operand(index)?;
                let layouts = [TiledLayout::tma_indices(), TiledLayout::tma_indices_4()].map(Layout::tiled);
                self.require(Relation::OneOf(rows, layouts.into()));
            }
        }
        Ok(())
    }

    /// TMA sees global memory with the tiles of the buffer, so the window must start and end at tiles.
    fn copied_window(&mut self, buffer: usize) -> Result<()> {
        let ir = self.ir;
        ensure!(self.operand_space(buffer) == Some(Space::Shared), "it must copy to or from shared memory");
        let var = self.operand(buffer)?;
        let indices = self.copy_indices();
        let lengths =
            self.op.attr(ir, "slice_lengths").and_then(|it| it.as_int_array(ir, Type::I64)).unwrap_or_default();
        let mut multiples = Vec::new();
        for (dim, (&index, &length)) in indices.iter().zip(lengths).enumerate() {
            // The buffer does not have this dimension.
            if length <= 0 {
                continue;
            }
            // A scalar index is the start of a window, and a vector of indices names the rows of a gather.
            if Space::of(ir, index.ty(ir)).is_none() {
                multiples.push(Multiple::window(ir, Mixed::Dynamic(index), length));
                continue;
            }
            ensure!(dim == 0 && indices.len() == 2, "JAX gathers only the rows of a matrix");
            let row = (GATHERED_ROW_BITS / self.operand_array(buffer)?.bits).max(1);
            ensure!(
                lengths[1] % row == 0,
                "the rows of a gather have {} elements, but need a multiple of {row}",
                lengths[1]
            );
            self.require(Relation::TileRowsHave(var, row));
            multiples.push(Multiple::whole(length));
        }
        self.require(Relation::TileDivides(var, multiples));
        Ok(())
    }

    /// Each pixel is one row, and a swizzle must span exactly its channels.
    pub(super) fn im2col(&mut self) -> Result<()> {
        let var = self.operand(1)?;
        let array = self.operand_array(1)?;
        let dense = Strides::row_major(&array.shape).steps;
        let is_contiguous =
            (0..array.shape.len()).all(|dim| array.shape[dim] == 1 || array.strides.get(dim) == dense.get(dim));
        let (pixels, channels) = match array.shape[..] {
            [.., pixels, channels] if is_contiguous => (pixels, channels),
            _ => bail!("its destination must be contiguous"),
        };
        let swizzle = SWIZZLES.into_iter().find(|&bytes| 8 * bytes == channels * array.bits);
        let mut layouts = Vec::new();
        // The best come first: tiled before untiled, and swizzled before plain.
        let tiles = if pixels % 8 == 0 { vec![vec![8, channels], Vec::new()] } else { vec![Vec::new()] };
        for tile in tiles {
            let swizzles = swizzle.into_iter().chain([NO_SWIZZLE]);
            layouts.extend(swizzles.map(|swizzle| Layout::Shared(Transforms { tile: tile.clone(), swizzle })));
        }
        self.require(Relation::OneOf(var, layouts));
        Ok(())
    }
}
