//! The ops of gpu: where a thread is in its launch, and the barrier of a block.

use smalti_gpu::gpu::{BarrierOp, BarrierScope, DimensionAttr, OpKind};
use smalti_gpu::llvm::ConstantRangeAttr;
use smalti_ir::{Op, Result, Type, Value, ensure};

use super::{Lowering, unsupported};

/// The arguments of a launch's body, each along x, y and z. The last two are there only with clusters.
const COORDINATES: [OpKind; 6] =
    [OpKind::BlockId, OpKind::ThreadId, OpKind::GridDim, OpKind::BlockDim, OpKind::ClusterId, OpKind::ClusterDimBlocks];

impl Lowering<'_> {
    pub fn gpu_op(&mut self, op: Op, kind: OpKind) -> Result<Vec<Value>> {
        let ir = self.ir();
        if let Some(barrier) = op.cast::<BarrierOp>(ir) {
            let is_plain = barrier.named_barrier(ir).is_none() && barrier.scope(ir) == BarrierScope::Workgroup;
            ensure!(is_plain, "only the barrier of a whole block is supported");
            let first = self.e.i32(0);
            self.e.intrinsic_effect("llvm.nvvm.barrier.cta.sync.aligned.all", &[first], None);
            return Ok(Vec::new());
        }
        if let Some(printf) = op.cast(ir) {
            return self.printf(printf).map(|()| Vec::new());
        }
        let axis = op.attr(ir, "dimension").and_then(|axis| DimensionAttr::cast(ir, axis)).ok_or_else(unsupported)?;
        let axis = axis.value(ir).value() as usize;
        Ok(vec![self.coordinate(kind, axis).ok_or_else(unsupported)?])
    }

    pub fn bind_coordinates(&mut self) {
        let arguments = self.launch.body.arguments(self.ir()).to_vec();
        for (old, kind) in arguments.chunks(3).zip(COORDINATES) {
            let new: Vec<Value> = (0..3).filter_map(|axis| self.coordinate(kind, axis)).collect();
            self.bind(old, new);
        }
    }

    /// What the op of this `kind` gives along `axis`. The launch's sizes are constants, and bound the positions.
    fn coordinate(&mut self, kind: OpKind, axis: usize) -> Option<Value> {
        let grid = self.launch.grid[axis];
        let block = self.launch.block[axis];
        let cluster = self.launch.cluster.and_then(|sizes| sizes[axis]);
        let (register, size, is_position) = match kind {
            OpKind::ThreadId => ("tid", block, true),
            OpKind::BlockDim => ("ntid", block, false),
            OpKind::BlockId => ("ctaid", grid, true),
            OpKind::GridDim => ("nctaid", grid, false),
            OpKind::ClusterBlockId => ("cluster.ctaid", cluster, true),
            OpKind::ClusterDimBlocks => ("cluster.nctaid", cluster, false),
            OpKind::ClusterId => ("clusterid", None, true),
            OpKind::ClusterDim => ("nclusterid", None, false),
            _ => return None,
        };
        match (size, is_position) {
            (Some(size), false) => return Some(self.e.int(Type::I64, size)),
            (Some(1), true) => return Some(self.e.int(Type::I64, 0)),
            _ => {}
        }
        let name = format!("llvm.nvvm.read.ptx.sreg.{register}.{}", ["x", "y", "z"][axis]);
        let value = self.e.intrinsic(&name, &[], Type::I32);
        if let Some(size) = size.filter(|size| (1..=i32::MAX.into()).contains(size)) {
            self.promise_below(value, size);
        }
        Some(self.e.resize(value, Type::I64))
    }

    fn promise_below(&mut self, value: Value, bound: i64) {
        let ir = &mut *self.e.ir;
        let [lower, upper] = [0, bound].map(|number| ir.wrapping_int(Type::I32, number));
        let range = ConstantRangeAttr::new_unchecked(ir, 32, lower, upper);
        let promises = ir.array(&[ir.dict(&[ir.named("llvm.range", range)]).into()]);
        ir.set_attr(value.defining_op(ir).expect("a call has made it"), "res_attrs", promises);
    }
}
