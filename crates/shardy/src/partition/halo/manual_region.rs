//! The manual computation in which an exchange runs.
//!
//! Its body sees the pieces along the manual axes, and can send parts of them to other devices. Those axes must divide
//! its operands, so a tensor is padded on its way in, and its result is trimmed on the way out.

use smalti_ir::{Builder, Result, Value};

use crate::dataflow::returned_values;
use crate::dialect::{ManualAxesAttr, ManualComputationOp, ShardingPerValueAttr, TensorShardingAttr, return_};
use crate::model::axis::{self, Axes, Axis};
use crate::model::{DimSharding, TensorSharding};
use crate::partition::devices::Devices;
use crate::partition::emit;

pub(super) struct ManualRegion<'a> {
    /// That of the first operand.
    pub sharding: &'a TensorSharding,
    pub devices: Devices,
    manual_axes: Axes,
    /// The sharding of that operand inside the body.
    pub inner: TensorShardingAttr,
}

impl<'a> ManualRegion<'a> {
    pub fn new(b: &Builder<'_>, sharding: &'a TensorSharding, axes: impl IntoIterator<Item = Axis>) -> Result<Self> {
        let manual_axes = axis::canonical_set(axes);
        let devices = Devices::of(b, sharding.mesh.attr)?;
        let inner = sharding.without_manual_axes(&manual_axes).encode(b);
        Ok(Self { sharding, devices, manual_axes, inner })
    }

    /// `shape`, rounded up until the manual axes divide it.
    pub fn padded_shape(&self, sharding: &TensorSharding, shape: &[i64]) -> Vec<i64> {
        let padded = |(&size, dim): (&i64, &DimSharding)| {
            if axis::any_overlap(&dim.axes, &self.manual_axes) { emit::rounded_up(size, &dim.axes) } else { size }
        };
        shape.iter().zip(&sharding.dims).map(padded).collect()
    }

    /// The shape that the body sees of such a tensor.
    pub fn local_shape(&self, sharding: &TensorSharding, shape: &[i64]) -> Vec<i64> {
        let mut local = self.padded_shape(sharding, shape);
        for (size, dim) in local.iter_mut().zip(&sharding.dims) {
            *size /= axis::piece_count(&axis::intersection(&dim.axes, &self.manual_axes));
        }
        local
    }

    /// Makes `value`, in the body, the piece of a tensor that has `sharding` and `shape`.
    pub fn make_piece_of(&self, b: &mut Builder<'_>, value: Value, sharding: &TensorSharding, shape: &[i64]) -> Value {
        emit::set_shape(b, value, &self.local_shape(sharding, shape));
        let inner = sharding.without_manual_axes(&self.manual_axes).encode(b);
        emit::annotate(b, value, inner)
    }

    /// `value`, padded with `fill` or zeros so that it can enter.
    pub fn padded(&self, b: &mut Builder<'_>, value: Value, fill: Option<Value>) -> Result<Value> {
        let shape = self.padded_shape(self.sharding, &emit::shape(b, value));
        emit::extend(b, value, &shape, fill, Some(self.sharding.encode(b)))
    }

    /// Runs `body` on the pieces of `first` and of `others`, where no sharding means a replicated value. The result has
    /// `result_sharding`, and `result_shape` with its padding.
    pub fn run(
        &self,
        b: &mut Builder<'_>,
        first: Value,
        others: &[(Value, Option<&TensorSharding>)],
        result_sharding: &TensorSharding,
        result_shape: &[i64],
        body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<Value>,
    ) -> Result<Value> {
        let mesh = self.sharding.mesh;
        let mut operands = Vec::new();
        let mut in_shardings = Vec::new();
        let mut piece_types = Vec::new();
        for &(value, sharding) in [(first, Some(self.sharding))].iter().chain(others) {
            let shape = emit::shape(b, value);
            let sharding = sharding.cloned().unwrap_or_else(|| TensorSharding::fully_replicated(mesh, shape.len()));
            operands.push(value);
            in_shardings.push(sharding.encode(b));
            piece_types.push(value.ty(b).with_shape(b, &self.local_shape(&sharding, &shape)));
        }
        let in_shardings = ShardingPerValueAttr::new_unchecked(b, &in_shardings);
        let out_shardings = ShardingPerValueAttr::new_unchecked(b, &[result_sharding.encode(b)]);
        let manual_axes = ManualAxesAttr::new_unchecked(b, &mesh.axis_refs(b, &self.manual_axes));
        // Only the body tells the element type of the result, so that starts out with any type.
        let op = ManualComputationOp::builder(b, &operands, in_shardings, out_shardings, manual_axes)
            .result_types(&piece_types[..1])
            .region(&piece_types, |b, pieces| {
                let result = body(b, pieces)?;
                return_(b, &[result]).map(drop)
            })
            .build()?;
        let result = op.results(b)[0];
        let returned = returned_values(b, *op)[0];
        let ty = returned.ty(b).with_shape(b, &self.padded_shape(result_sharding, result_shape));
        b.set_type(result, ty);
        Ok(result)
    }
}
