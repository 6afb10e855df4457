//! The manual computation in which an exchange runs.

use smalti_ir::{Builder, Result, Value};

use crate::dialect::{ManualAxesAttr, ManualComputationOp, ShardingPerValueAttr, TensorShardingAttr, return_};
use crate::model::TensorSharding;
use crate::model::axis::{self, Axes, Axis};
use crate::partition::devices::Devices;
use crate::partition::emit;

pub(super) struct ManualRegion<'a> {
    /// That of the first operand.
    pub sharding: &'a TensorSharding,
    pub devices: Devices,
    manual: Axes,
    /// The sharding of that operand inside the body.
    pub inner: TensorShardingAttr,
}

impl<'a> ManualRegion<'a> {
    pub fn new(b: &Builder<'_>, sharding: &'a TensorSharding, manual: impl IntoIterator<Item = Axis>) -> Result<Self> {
        let manual = axis::canonical_set(manual);
        Ok(Self {
            sharding,
            devices: Devices::of(b, sharding.mesh.attr)?,
            inner: sharding.without_manual_axes(&manual).encode(b),
            manual,
        })
    }

    pub fn inside(&self, sharding: &TensorSharding) -> TensorSharding {
        sharding.without_manual_axes(&self.manual)
    }

    /// `shape`, rounded up until the manual axes divide it.
    pub fn even_shape(&self, sharding: &TensorSharding, shape: &[i64]) -> Vec<i64> {
        let even = |(&size, dim): (&i64, &crate::model::DimSharding)| match axis::any_overlap(&dim.axes, &self.manual) {
            true => emit::rounded_up(size, &dim.axes),
            false => size,
        };
        shape.iter().zip(&sharding.dims).map(even).collect()
    }

    pub fn local_shape(&self, sharding: &TensorSharding, shape: &[i64]) -> Vec<i64> {
        let pieces = sharding.dims.iter().map(|dim| axis::piece_count(&axis::intersection(&dim.axes, &self.manual)));
        self.even_shape(sharding, shape).into_iter().zip(pieces).map(|(size, pieces)| size / pieces).collect()
    }

    /// `value`, padded with `fill` or zeros so that it can enter.
    pub fn padded(&self, b: &mut Builder<'_>, value: Value, fill: Option<Value>) -> Result<Value> {
        let (shape, attr) = (self.even_shape(self.sharding, &emit::shape(b, value)), self.sharding.encode(b));
        emit::extend(b, value, &shape, fill, Some(attr))
    }

    /// Runs `body` on the pieces of `first` and of `others`, where no sharding means a replicated value. The result is
    /// to have `sharding` and, once evened, `shape`.
    pub fn run(
        &self,
        b: &mut Builder<'_>,
        first: Value,
        others: &[(Value, Option<&TensorSharding>)],
        (sharding, shape): (&TensorSharding, &[i64]),
        body: impl FnOnce(&mut Builder<'_>, &[Value]) -> Result<Value>,
    ) -> Result<Value> {
        let (mut operands, mut shardings, mut types) = (Vec::new(), Vec::new(), Vec::new());
        for &(value, sharding) in [(first, Some(self.sharding))].iter().chain(others) {
            let shape = emit::shape(b, value);
            let sharding =
                sharding.cloned().unwrap_or_else(|| TensorSharding::fully_replicated(self.sharding.mesh, shape.len()));
            operands.push(value);
            shardings.push(sharding.encode(b));
            types.push(value.ty(b).with_shape(b, &self.local_shape(&sharding, &shape)));
        }
        let [ins, outs] =
            [&shardings[..], &[sharding.encode(b)]].map(|list| ShardingPerValueAttr::new_unchecked(b, list));
        let manual = ManualAxesAttr::new_unchecked(b, &self.sharding.mesh.axis_refs(b, &self.manual));
        let even_shape = self.even_shape(sharding, shape);
        let op = ManualComputationOp::builder(b, &operands, ins, outs, manual).result_types(&types[..1]);
        let op = op.region(&types, |b, pieces| {
            let result = body(b, pieces)?;
            return_(b, &[result]).map(drop)
        });
        let op = op.build()?;
        let result = op.results(b)[0];
        let returned = crate::dataflow::body_terminator(b, *op).map_or(first, |exit| exit.operands(b)[0]);
        let ty = returned.ty(b).with_shape(b, &even_shape);
        b.set_type(result, ty);
        Ok(result)
    }
}
