//! The tensor cores, and tensor memory.

use smalti_ir::{Result, bail, ensure};

use super::{Reader, unsupported};
use crate::inference::divisibility::Multiple;
use crate::inference::layouts::{Layout, NO_SWIZZLE, SWIZZLES, Space};
use crate::inference::problem::Var;
use crate::inference::relation::{Reduction, Relation};
use crate::inference::suggestions::accumulator;
use crate::layout::TiledLayout;
use crate::{OpKind, TcGen05MMAOp};

// The operands of every product.
const ACCUMULATOR: usize = 0;
const A: usize = 1;
const B: usize = 2;

impl Reader<'_> {
    /// An operand in shared memory that the hardware reads through a descriptor, in tiles with one of the `swizzles`.
    fn described(&mut self, index: usize, swizzles: &[i64]) -> Result<Var> {
        ensure!(self.operand_space(index) == Some(Space::Shared), "its operand #{index} must be in shared memory");
        let var = self.operand(index)?;
        let array = self.array(var);
        let mut layouts: Vec<Layout> =
            swizzles.iter().map(|&bytes| Layout::Shared(array.matrix_tile(bytes, array.is_transposed()))).collect();
        // If none fits, the smallest stays, to tell the size that would do.
        let smallest = layouts.pop();
        let fits = |layout: &Layout| layout.tile().iter().zip(&array.shape).all(|(tile, size)| size % tile == 0);
        layouts.retain(fits);
        layouts.extend(smallest);
        self.require(Relation::OneOf(var, layouts));
        Ok(var)
    }

    pub(super) fn wgmma(&mut self) -> Result<()> {
        let sums = self.pass_on(ACCUMULATOR, 0)?;
        self.fix(sums, Layout::tiled(TiledLayout::wgmma()));
        let b = self.described(B, &SWIZZLES)?;
        let a = self.operand(A)?;
        let array = self.operand_array(A)?;
        if array.space == Space::Registers {
            self.fix(a, Layout::tiled(if array.bits == 8 { TiledLayout::wgmma_8bit() } else { TiledLayout::wgmma() }));
        } else if array.is_transposed() == self.operand_array(B)?.is_transposed() {
            self.require(Relation::Same(a, b));
        } else {
            self.require(Relation::Transposed { from: b, to: a, permutation: vec![1, 0] });
        }
        Ok(())
    }

    pub(super) fn mma(&mut self) -> Result<()> {
        let vars = [self.pass_on(ACCUMULATOR, 0)?, self.operand(A)?, self.operand(B)?];
        let [rows, columns] = self.array(vars[ACCUMULATOR]).shape[..] else { return unsupported() };
        let Some(row_warps) =
            [4, 2, 1].into_iter().find(|warps| rows % (16 * warps) == 0 && columns % (32 / warps) == 0)
        else {
            bail!("its {rows}x{columns} sums do not spread over 4 warps: they need a multiple of 64x8, 32x16 or 16x32");
        };
        for (var, layout) in vars.into_iter().zip(TiledLayout::mma(self.array(vars[A]).bits, row_warps)) {
            self.fix(var, Layout::tiled(layout));
        }
        Ok(())
    }

    fn matrix_in_tmem(&mut self, index: usize, packing: i64) -> Result<()> {
        let var = self.operand(index)?;
        let array = self.array(var);
        let Some(layout) = accumulator(&array, self.flag("collective") == Some(true), packing) else {
            bail!("{} in tensor memory needs 128 rows, or 64 rows and a multiple of 16 columns", array.text(self.ir));
        };
        self.fix(var, layout);
        Ok(())
    }

    pub(super) fn tcgen05_mma(&mut self) -> Result<()> {
        let ir = self.ir;
        let Some(op) = self.op.cast::<TcGen05MMAOp>(ir) else { return unsupported() };
        self.matrix_in_tmem(ACCUMULATOR, 1)?;
        let has_64_rows = self.operand_array(ACCUMULATOR)?.shape[0] == 64;
        let is_m64_collective = has_64_rows && op.collective(ir);

        let b = self.described(B, &SWIZZLES)?;
        if has_64_rows && !is_m64_collective {
            // Each half of the columns is a product of its own, so no tile may span both.
            let array = self.operand_array(B)?;
            let is_narrow = |&bytes: &i64| 8 * bytes / array.bits <= array.columns() / 2;
            let widest =
                array.matrix_tile(SWIZZLES.into_iter().find(is_narrow).unwrap_or(NO_SWIZZLE), array.is_transposed());
            self.require(Relation::TileDivides(b, widest.tile.into_iter().map(Multiple::whole).collect()));
        }
        if self.operand_space(A) == Some(Space::Tensor) {
            self.matrix_in_tmem(A, (32 / self.operand_array(A)?.bits).max(1))?;
        } else {
            self.described(A, &SWIZZLES)?;
        }

        let (major, minor) = self.problem.arch;
        let has_full_scales = major == 10 && minor >= 7 && !is_m64_collective;
        let mut a_scales = vec![TiledLayout::tmem_scales()];
        if has_full_scales {
            a_scales.insert(0, TiledLayout::tmem_native(4));
        }
        let b_scales =
            if is_m64_collective { TiledLayout::tmem_scales_m64_collective() } else { TiledLayout::tmem_scales() };
        let optional = [
            (op.a_scale(ir), a_scales),
            (op.b_scale(ir), vec![b_scales]),
            (op.a_sparse_metadata(ir), vec![TiledLayout::tmem_sparse_metadata()]),
        ];
        // They follow the flag that says whether to accumulate.
        for (index, (_, layouts)) in (B + 2..).zip(optional.into_iter().filter(|(operand, _)| operand.is_some())) {
            let var = self.operand(index)?;
            self.require(Relation::OneOf(var, layouts.into_iter().map(Layout::Tensor).collect()));
        }
        Ok(())
    }

    pub(super) fn tmem_alloc(&mut self) -> Result<()> {
        let var = self.result(0)?;
        self.problem.variables[var.0].allocation = Some(self.flag("collective") == Some(true));
        self.take_plain(0)
    }

    pub(super) fn load_tmem(&mut self) -> Result<()> {
        let [memory, registers] = [self.operand(0)?, self.result(0)?];
        self.require(Relation::TensorTransfer { registers, memory });
        self.require_tiled(registers);
        if self.op.results(self.ir).len() > 1 {
            let small = self.result(1)?;
            let rows = Reduction { large: registers, small, kept: Vec::new(), dropped: vec![1], is_broadcast: false };
            self.require(Relation::Reduced(rows));
        }
        Ok(())
    }

    pub(super) fn store_tmem(&mut self) -> Result<()> {
        let [registers, memory] = [self.operand(0)?, self.operand(1)?];
        self.require(Relation::TensorTransfer { registers, memory });
        Ok(())
    }

    pub(super) fn smem_to_tmem(&mut self, kind: OpKind) -> Result<()> {
        let source = self.operand_array(0)?;
        let layout = match kind {
            OpKind::AsyncStoreSmemToTmem => TiledLayout::tmem_native((32 / source.bits).max(1)),
            OpKind::AsyncStoreScalesSmemToTmem if source.shape[2] == 64 => TiledLayout::tmem_scales_m64_collective(),
            OpKind::AsyncStoreScalesSmemToTmem => TiledLayout::tmem_scales(),
            _ => TiledLayout::tmem_sparse_metadata(),
        };
        if kind == OpKind::AsyncStoreSmemToTmem {
            self.described(0, &[&SWIZZLES[..], &[NO_SWIZZLE]].concat())?;
        } else {
            let shared = self.operand(0)?;
            self.fix(shared, Layout::PLAIN);
        }
        let tensor = self.operand(1)?;
        self.fix(tensor, Layout::Tensor(layout));
        Ok(())
    }
}
