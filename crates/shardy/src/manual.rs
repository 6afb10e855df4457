//! The two views of a sharding at the border of a manual computation: with its manual axes, and without.

use smalti_ir::{Ir, Result, Value};

use crate::dataflow;
use crate::dialect::{ManualComputationOp, TensorShardingAttr};
use crate::model::axis::Axes;
use crate::model::{MeshRef, TensorSharding};
use crate::shardings::{decode, mesh_ref};

/// The manual axes of a computation.
pub(crate) struct ManualAxes {
    /// The mesh of its shardings, if it has any.
    pub mesh: Option<MeshRef>,
    pub axes: Axes,
}

impl ManualAxes {
    pub fn of(ir: &Ir, op: ManualComputationOp) -> Result<Self> {
        // A sharding may lie on the empty mesh, which stands for that of the others.
        let mut mesh = None;
        for sharding in boundary_shardings(ir, op) {
            let own = mesh_ref(ir, *op, sharding)?;
            mesh = Some(own);
            if !own.attr.is_empty(ir) {
                break;
            }
        }
        let axes = match mesh {
            Some(mesh) => mesh.resolve(ir, op.manual_axes(ir).axes(ir)).map_err(|error| op.blame(ir, error))?,
            None => Axes::new(),
        };
        Ok(Self { mesh, axes })
    }
}

pub(crate) fn boundary_shardings(ir: &Ir, op: ManualComputationOp) -> impl Iterator<Item = TensorShardingAttr> {
    op.in_shardings(ir).shardings(ir).iter().chain(op.out_shardings(ir).shardings(ir))
}

/// An edge into or out of a manual computation, whose sources see other axes than its target.
pub(crate) struct Crossing {
    manual_axes: Axes,
    /// The sharding that the computation states for the edge, with the manual axes.
    declared: TensorSharding,
    /// Whether the target is an argument of the body, and not a result.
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
        Ok(Some(Self { manual_axes: ManualAxes::of(ir, op)?.axes, declared: decode(ir, *op, declared)?, entering }))
    }

    /// The target's sharding, as the sources see it.
    pub fn to_sources(&self, sharding: &TensorSharding) -> TensorSharding {
        if self.entering { self.outside(sharding) } else { self.inside(sharding) }
    }

    /// Undoes [`to_sources`](Self::to_sources).
    pub fn to_target(&self, sharding: &TensorSharding) -> TensorSharding {
        if self.entering { self.inside(sharding) } else { self.outside(sharding) }
    }

    fn inside(&self, outer: &TensorSharding) -> TensorSharding {
        outer.without_manual_axes(&self.manual_axes)
    }

    fn outside(&self, inner: &TensorSharding) -> TensorSharding {
        inner.with_manual_axes_of(&self.declared, &self.manual_axes)
    }
}
