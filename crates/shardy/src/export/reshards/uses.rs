//! Brings the value at one use into the sharding that its user needs.
//!
//! A reshard only moves data within one mesh. So a conversion has up to three parts, in this order: an all-reduce along
//! the axes that stop being unreduced, the ops that make other axes unreduced, and a reshard. The way to a mesh with
//! other axes leads through the replicated value, which is the same on any mesh.

use smalti_ir::{Attr, Ir, Op, OpView, Place, Result, Traits, Use, Value};

use super::Location;
use crate::dataflow::used_value;
use crate::dialect::{
    AllReduceOp, ReduceScatterOp, ReplicatedToUnreducedOp, ReshardOp, ShardedToUnreducedOp, TensorShardingAttr,
};
use crate::edit;
use crate::model::axis::{self, Axes};
use crate::model::{DimSharding, TensorSharding};
use crate::shardings::{self, decode, is_single_device, sharding_of};

/// Builds a chain of ops between a value and one use of it. The use always has the end of the chain.
pub(super) struct UseConverter {
    source: Use,
    /// Where the next op goes.
    place: Place,
    location: Location,
}

impl UseConverter {
    /// The chain stands just before the user.
    pub fn at_user(source: Use, location: Location) -> Self {
        Self { source, place: Place::Before(source.op), location }
    }

    /// The chain stands just after the value, and so outside any loop that only uses it.
    pub fn at_definition(ir: &Ir, source: Use, location: Location) -> Self {
        Self { source, place: Place::after_value(ir, used_value(ir, source)), location }
    }

    fn value(&self, ir: &Ir) -> Value {
        used_value(ir, self.source)
    }

    fn sharding(&self, ir: &Ir) -> Option<TensorShardingAttr> {
        sharding_of(ir, self.value(ir))
    }

    fn decode(&self, ir: &Ir, attr: TensorShardingAttr) -> Result<TensorSharding> {
        decode(ir, self.source.op, attr)
    }

    fn append<V: OpView>(&mut self, ir: &mut Ir, attrs: &[(&str, Attr)]) -> Result<()> {
        let value = self.value(ir);
        let user = self.source.op;
        // A terminator has the location of its whole function or loop, which tells less than that of the value.
        let is_at_user = self.location == Location::User && !user.has(ir, Traits::TERMINATOR);
        let loc = if is_at_user { user.loc(ir) } else { value.loc(ir) };
        let op = edit::unary::<V>(ir, self.place, loc, value, attrs)?;
        ir.set_operand(user, self.source.index, op.results(ir)[0]);
        self.place = Place::After(op);
        Ok(())
    }

    pub fn reshard(&mut self, ir: &mut Ir, target: TensorShardingAttr) -> Result<()> {
        self.append::<ReshardOp>(ir, &[("sharding", target.into())])
    }

    /// Makes the unreduced axes those of `target`, and if `fully`, all other axes too. No target means replicated.
    pub fn convert(mut self, ir: &mut Ir, target: Option<TensorShardingAttr>, fully: bool) -> Result<()> {
        if fully { self.convert_fully(ir, target) } else { self.convert_unreduced_axes(ir, target) }
    }

    fn convert_unreduced_axes(&mut self, ir: &mut Ir, target: Option<TensorShardingAttr>) -> Result<()> {
        self.reduce(ir, target)?;
        if let Some(target) = target {
            self.unreduce(ir, target)?;
        }
        Ok(())
    }

    pub fn convert_fully(mut self, ir: &mut Ir, target: Option<TensorShardingAttr>) -> Result<()> {
        if let Some(target) = target
            && self.leaves_mesh(ir, target)?
        {
            // The all-reduce may leave the value replicated, and then there may be nothing more to do.
            self.reduce(ir, None)?;
            if self.leaves_mesh(ir, target)? {
                return self.change_mesh(ir, target);
            }
        }
        self.convert_unreduced_axes(ir, target)?;

        let current = self.sharding(ir);
        if shardings::equivalent(ir, self.source.op, current, target)? {
            return Ok(());
        }
        match (current, target) {
            // No op makes a value without a sharding unreduced.
            (None, Some(target)) if target.is_unreduced(ir) => Ok(()),
            (_, Some(target)) => self.reshard(ir, target),
            (Some(current), None) => self.reshard(ir, current.to_replicated(ir)),
            (None, None) => Ok(()),
        }
    }

    /// Whether `target` is on a mesh with other axes, which only a replicated value can get to.
    fn leaves_mesh(&self, ir: &Ir, target: TensorShardingAttr) -> Result<bool> {
        let Some(current) = self.sharding(ir) else { return Ok(false) };
        let user = self.source.op;
        let is_same_mesh = current.mesh_or_ref(ir) == target.mesh_or_ref(ir);
        if is_same_mesh || is_single_device(ir, user, current) || is_single_device(ir, user, target) {
            return Ok(false);
        }
        let from = self.decode(ir, current)?;
        let to = self.decode(ir, target)?;
        Ok(!from.mesh.has_axes_of(ir, to.mesh) && !TensorSharding::equivalent(Some(&from), Some(&to)))
    }

    /// Gives every device all of the value, and takes it from there to `target` on another mesh.
    fn change_mesh(&mut self, ir: &mut Ir, target: TensorShardingAttr) -> Result<()> {
        self.reduce(ir, None)?;
        if let Some(current) = self.sharding(ir)
            && !self.decode(ir, current)?.is_unsharded()
        {
            self.reshard(ir, current.to_replicated(ir))?;
        }
        self.reshard(ir, target.to_replicated(ir))?;
        let has_arrived = self.unreduce(ir, target)? || self.decode(ir, target)?.is_unsharded();
        if !has_arrived {
            self.reshard(ir, target)?;
        }
        Ok(())
    }

    /// Unreduced axes can be compared only on one mesh.
    fn check_same_mesh(&self, ir: &Ir, from: &TensorSharding, to: &TensorSharding) -> Result<()> {
        if from.mesh.attr == to.mesh.attr {
            return Ok(());
        }
        let Use { op, index } = self.source;
        Err(op.error(ir, format!("operand {index} would change its mesh while it is unreduced")))
    }

    /// Finishes the reductions that `target` does not leave pending.
    fn reduce(&mut self, ir: &mut Ir, target: Option<TensorShardingAttr>) -> Result<()> {
        let Some(current) = self.sharding(ir).filter(|current| current.is_unreduced(ir)) else { return Ok(()) };
        let mut sharding = self.decode(ir, current)?;
        let mut pending = Axes::new();
        if let Some(target) = target.filter(|target| target.is_unreduced(ir)) {
            let target = self.decode(ir, target)?;
            self.check_same_mesh(ir, &sharding, &target)?;
            pending = target.unreduced;
        }
        let finished = axis::difference(&sharding.unreduced, &pending);
        if finished.is_empty() {
            return Ok(());
        }
        sharding.unreduced = axis::difference(&sharding.unreduced, &finished);
        self.append::<AllReduceOp>(ir, &edit::all_reduce_attrs(ir, &finished, &sharding))
    }

    /// If `target` has unreduced axes that the value lacks, takes the value all the way there, and says so.
    ///
    /// Such an axis becomes unreduced without any traffic. If the value is replicated along it, all devices but one
    /// drop their copy. If it is sharded along it, each device pads its piece with zeros.
    fn unreduce(&mut self, ir: &mut Ir, target: TensorShardingAttr) -> Result<bool> {
        if !target.is_unreduced(ir) {
            return Ok(false);
        }
        let Some(current) = self.sharding(ir) else { return Ok(false) };
        let from = self.decode(ir, current)?;
        let to = self.decode(ir, target)?;
        self.check_same_mesh(ir, &from, &to)?;
        let gained = axis::difference(&to.unreduced, &from.unreduced);
        if gained.is_empty() {
            return Ok(false);
        }
        if !axis::difference(&from.unreduced, &to.unreduced).is_empty() {
            let message = "one reshard cannot both finish a reduction and leave another pending";
            return Err(self.source.op.error(ir, message));
        }

        // A dimension whose surplus axes all become unreduced keeps them until the last op. Others are resharded first.
        let mut staged_dims = to.dims.clone();
        let mut from_sharded = vec![Axes::new(); to.dims.len()];
        let shape = self.value(ir).ty(ir).shape(ir).unwrap_or_default();
        for (dim, ((old, new), &size)) in from.dims.iter().zip(&to.dims).zip(shape).enumerate() {
            if let Some(surplus) = surplus_axes(old, new, size)
                && axis::difference(&surplus, &gained).is_empty()
            {
                staged_dims[dim] = old.clone();
                from_sharded[dim] = surplus;
            }
        }
        let staged = TensorSharding { dims: staged_dims, ..from.clone() };
        if staged.axes_per_dim() != from.axes_per_dim() {
            self.reshard(ir, staged.encode(ir))?;
        }

        let all_from_sharded: Axes = from_sharded.iter().flatten().copied().collect();
        let from_replicated = axis::difference(&gained, &all_from_sharded);
        if !from_replicated.is_empty() {
            let unreduced = axis::canonical_set(from.unreduced.iter().chain(&from_replicated).copied());
            let result = TensorSharding { mesh: from.mesh, dims: staged.dims, unreduced, ..to.clone() };
            let axes = to.mesh.list_attr(ir, &from_replicated);
            let attrs = [("axes", axes.into()), ("out_sharding", result.encode(ir).into())];
            self.append::<ReplicatedToUnreducedOp>(ir, &attrs)?;
        }
        if !all_from_sharded.is_empty() {
            let attrs = [("axes", to.mesh.lists_attr(ir, &from_sharded).into()), ("out_sharding", target.into())];
            self.append::<ShardedToUnreducedOp>(ir, &attrs)?;
        }
        Ok(true)
    }
}

/// The axes that `old` has after those of `new`, if each piece of `new` is made of whole pieces of `old`.
fn surplus_axes(old: &DimSharding, new: &DimSharding, size: i64) -> Option<Axes> {
    let refines = axis::extends(&old.axes, &new.axes) && axis::pieces_nest(size, old.piece_count(), new.piece_count());
    refines.then(|| axis::remainder(&old.axes, &new.axes))
}

/// If a reshard changes the mesh or makes axes unreduced, replaces it by the ops that do that, and says so.
pub(super) fn expand_reshard(ir: &mut Ir, reshard: ReshardOp, location: Location) -> Result<bool> {
    let target = reshard.sharding(ir);
    let mut converter = UseConverter::at_user(Use { op: *reshard, index: 0 }, location);
    if converter.leaves_mesh(ir, target)? {
        converter.change_mesh(ir, target)?;
    } else if !converter.unreduce(ir, target)? {
        return Ok(false);
    }
    edit::bypass(ir, *reshard)?;
    Ok(true)
}

/// Finishes the reductions of operands that the results of `op` do not carry on.
pub(super) fn reduce_operands(ir: &mut Ir, op: Op, location: Location) -> Result<()> {
    // These finish a reduction themselves. With an all-reduce in front, they would add up copies of the total.
    if op.is::<AllReduceOp>(ir) || op.is::<ReduceScatterOp>(ir) {
        return Ok(());
    }
    let target = op.results(ir).first().and_then(|&result| sharding_of(ir, result));
    for index in 0..op.operands(ir).len() {
        UseConverter::at_user(Use { op, index }, location).reduce(ir, target)?;
    }
    Ok(())
}
