//! The two views of a sharding at the border of a manual computation: with its manual axes, and without.

use smalti_ir::{Ir, Result, Value};

use crate::dataflow;
use crate::dialect::{ManualComputationOp, TensorShardingAttr};
use crate::model::axis::Axes;
use crate::model::{Layout, MeshRef};
use crate::shardings::{decode, mesh_ref};

/// The manual axes of a computation.
pub(crate) struct ManualAxes {
    /// The mesh of its shardings, if it has any.
    pub mesh: Option<MeshRef>,
    pub axes: Axes,
}

impl ManualAxes {
    pub fn of(ir: &Ir, op: ManualComputationOp) -> Result<Self> {
        let mut mesh = None;
        for sharding in boundary_shardings(ir, op) {
            if !mesh.insert(mesh_ref(ir, *op, sharding)?).attr.is_empty(ir) {
                break;
            }
        }
        let axes = mesh.map(|mesh| mesh.resolve(ir, op.manual_axes(ir).axes(ir))).transpose();
        Ok(Self { mesh, axes: axes.map_err(|error| op.blame(ir, error))?.unwrap_or_default() })
    }

    pub fn hide(&self, outer: &Layout) -> Layout {
        outer.without(&self.axes)
    }

    pub fn restore(&self, inner: &Layout, declared: &Layout) -> Layout {
        inner.within(declared, &self.axes)
    }
}

pub(crate) fn boundary_shardings(ir: &Ir, op: ManualComputationOp) -> impl Iterator<Item = TensorShardingAttr> {
    op.in_shardings(ir).shardings(ir).iter().chain(op.out_shardings(ir).shardings(ir))
}

/// An edge into or out of a manual computation, whose sources see other axes than its target.
pub(crate) struct Crossing {
    axes: ManualAxes,
    declared: Layout,
    entering: bool,
}

impl Crossing {
    /// The crossing that ends at `owner`, if that is an argument or a result of a manual computation.
    pub fn at(ir: &Ir, owner: Value) -> Result<Option<Self>> {
        let Some(op) = dataflow::owning_op(ir, owner).and_then(|op| op.cast::<ManualComputationOp>(ir)) else {
            return Ok(None);
        };
        let entering = owner.defining_op(ir).is_none();
        let list = if entering { op.in_shardings(ir) } else { op.out_shardings(ir) };
        let Some(declared) = list.shardings(ir).get(owner.position(ir)) else { return Ok(None) };
        Ok(Some(Self { axes: ManualAxes::of(ir, op)?, declared: decode(ir, *op, declared)?, entering }))
    }

    /// The target's layout, as the sources see it.
    pub fn to_sources(&self, layout: &Layout) -> Layout {
        if self.entering { self.axes.restore(layout, &self.declared) } else { self.axes.hide(layout) }
    }

    /// Undoes [`to_sources`](Self::to_sources).
    pub fn to_target(&self, layout: &Layout) -> Layout {
        if self.entering { self.axes.hide(layout) } else { self.axes.restore(layout, &self.declared) }
    }
}
