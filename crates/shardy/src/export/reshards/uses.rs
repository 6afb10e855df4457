//! Brings the value at one use into the sharding that its user needs.

use smalti_ir::{Attr, Ir, Op, OpView, Place, Result, Use};

use crate::dataflow::used_value;
use crate::dialect::{
    AllReduceOp, ReduceScatterOp, ReplicatedToUnreducedOp, ReshardOp, ShardedToUnreducedOp, TensorShardingAttr,
};
use crate::edit;
use crate::model::Layout;
use crate::model::axis::{self, Axes};
use crate::shardings::{self, decode, is_single_device, sharding_of};

/// Builds a chain of ops between a value and one use of it.
pub(super) struct Converter {
    source: Use,
    place: Place,
    at_user: bool,
}

impl Converter {
    pub fn new(source: Use, place: Place) -> Self {
        Self { source, place, at_user: false }
    }

    /// See [`ReshardOptions::at_user`](super::ReshardOptions::at_user).
    pub fn located(self, at_user: bool) -> Self {
        Self { at_user, ..self }
    }

    pub fn at_definition(ir: &Ir, source: Use) -> Self {
        Self::new(source, Place::after_value(ir, used_value(ir, source)))
    }

    fn sharding(&self, ir: &Ir) -> Option<TensorShardingAttr> {
        sharding_of(ir, used_value(ir, self.source))
    }

    fn append<V: OpView>(&mut self, ir: &mut Ir, attrs: &[(&str, Attr)]) -> Result<()> {
        let value = used_value(ir, self.source);
        let is_user = self.at_user && !self.source.op.has(ir, smalti_ir::Traits::TERMINATOR);
        let loc = if is_user { self.source.op.loc(ir) } else { value.loc(ir) };
        let op = edit::unary::<V>(ir, self.place, loc, value, attrs)?;
        ir.set_operand(self.source.op, self.source.index, op.results(ir)[0]);
        self.place = Place::After(op);
        Ok(())
    }

    pub fn reshard(&mut self, ir: &mut Ir, target: TensorShardingAttr) -> Result<()> {
        self.append::<ReshardOp>(ir, &[("sharding", target.into())])
    }

    /// Makes the unreduced axes those of `target`, and if `fully`, all other axes too. No target means replicated.
    pub fn convert(mut self, ir: &mut Ir, target: Option<TensorShardingAttr>, fully: bool) -> Result<()> {
        if fully && self.leaves_mesh(ir, target)? {
            self.reduce(ir, None)?;
        }
        if fully
            && self.leaves_mesh(ir, target)?
            && let Some(target) = target
        {
            return self.change_mesh(ir, target);
        }
        self.reduce(ir, target)?;
        self.unreduce(ir, target)?;
        let current = self.sharding(ir);
        let cannot_unreduce = current.is_none() && target.is_some_and(|target| !target.unreduced_axes(ir).is_empty());
        if !fully || cannot_unreduce || shardings::equivalent(ir, self.source.op, current, target)? {
            return Ok(());
        }
        let target = target.or_else(|| current.map(|current| current.blank(ir, current.rank(ir), true)));
        target.map_or(Ok(()), |target| self.reshard(ir, target))
    }

    /// Whether `target` is on a mesh with other axes, which only a replicated value can get to.
    fn leaves_mesh(&self, ir: &Ir, target: Option<TensorShardingAttr>) -> Result<bool> {
        let Some((current, target)) = self.sharding(ir).zip(target) else { return Ok(false) };
        let op = self.source.op;
        if current.mesh_or_ref(ir) == target.mesh_or_ref(ir)
            || [current, target].iter().any(|&it| is_single_device(ir, op, it))
        {
            return Ok(false);
        }
        let (from, to) = (decode(ir, op, current)?, decode(ir, op, target)?);
        Ok(!from.mesh.has_axes_of(ir, to.mesh) && !Layout::equivalent(Some(&from), Some(&to)))
    }

    /// Gives every device all of the value, and takes it from there to `target` on another mesh.
    fn change_mesh(&mut self, ir: &mut Ir, target: TensorShardingAttr) -> Result<()> {
        self.reduce(ir, None)?;
        if let Some(current) = self.sharding(ir)
            && !decode(ir, self.source.op, current)?.is_unsharded()
        {
            self.reshard(ir, current.blank(ir, current.rank(ir), true))?;
        }
        self.reshard(ir, target.blank(ir, target.rank(ir), true))?;
        if !self.unreduce(ir, Some(target))? && !decode(ir, self.source.op, target)?.is_unsharded() {
            self.reshard(ir, target)?;
        }
        Ok(())
    }

    /// The layouts of the value and of `target`, which must be comparable.
    fn layouts(&self, ir: &Ir, current: TensorShardingAttr, target: TensorShardingAttr) -> Result<(Layout, Layout)> {
        let op = self.source.op;
        let (from, to) = (decode(ir, op, current)?, decode(ir, op, target)?);
        if from.mesh.attr != to.mesh.attr {
            return Err(
                op.error(ir, format!("operand {} would change its mesh while it is unreduced", self.source.index))
            );
        }
        Ok((from, to))
    }

    /// Finishes the reductions that `target` does not leave pending.
    fn reduce(&mut self, ir: &mut Ir, target: Option<TensorShardingAttr>) -> Result<()> {
        let Some(current) = self.sharding(ir).filter(|current| !current.unreduced_axes(ir).is_empty()) else {
            return Ok(());
        };
        let pending = target.filter(|target| !target.unreduced_axes(ir).is_empty());
        let (mut layout, to) = self.layouts(ir, current, pending.unwrap_or_else(|| current.blank(ir, 0, true)))?;
        let axes = axis::difference(&layout.unreduced, &to.unreduced);
        if axes.is_empty() {
            return Ok(());
        }
        layout.unreduced = axis::difference(&layout.unreduced, &axes);
        self.append::<AllReduceOp>(ir, &edit::all_reduce_attrs(ir, &axes, &layout))
    }

    /// Makes the axes unreduced that are so in `target` only, and tells whether there were any.
    fn unreduce(&mut self, ir: &mut Ir, target: Option<TensorShardingAttr>) -> Result<bool> {
        let Some((current, target)) =
            self.sharding(ir).zip(target.filter(|target| !target.unreduced_axes(ir).is_empty()))
        else {
            return Ok(false);
        };
        let (from, to) = self.layouts(ir, current, target)?;
        let gained = axis::difference(&to.unreduced, &from.unreduced);
        if gained.is_empty() {
            return Ok(false);
        }
        if !axis::difference(&from.unreduced, &to.unreduced).is_empty() {
            return Err(self
                .source
                .op
                .error(ir, "one reshard cannot both finish a reduction and leave another pending"));
        }
        // A dimension whose surplus axes all become unreduced keeps them until the last op. Others are resharded first.
        let mut staging = to.dims.clone();
        let mut from_sharded = vec![Axes::new(); to.dims.len()];
        let shape = used_value(ir, self.source).ty(ir).shape(ir).unwrap_or_default();
        for (((old, staged), moved), &size) in from.dims.iter().zip(&mut staging).zip(&mut from_sharded).zip(shape) {
            let nests = axis::pieces_nest(size, axis::piece_count(&old.axes), axis::piece_count(&staged.axes));
            let can_keep = nests && axis::extends(&old.axes, &staged.axes);
            let surplus = can_keep.then(|| axis::remainder(&old.axes, &staged.axes));
            if let Some(surplus) = surplus.filter(|surplus| axis::difference(surplus, &gained).is_empty()) {
                (*staged, *moved) = (old.clone(), surplus);
            }
        }
        if !from.dims.iter().map(|dim| &dim.axes).eq(staging.iter().map(|dim| &dim.axes)) {
            self.reshard(ir, Layout { dims: staging.clone(), ..from.clone() }.encode(ir))?;
        }
        let from_replicated = axis::difference(&gained, &from_sharded.iter().flatten().copied().collect::<Axes>());
        if !from_replicated.is_empty() {
            let unreduced = axis::canonical_set(from.unreduced.iter().chain(&from_replicated).copied());
            let layout = Layout { mesh: from.mesh, dims: staging, unreduced, ..to.clone() };
            let attrs =
                [("axes", to.mesh.list_attr(ir, &from_replicated).into()), ("out_sharding", layout.encode(ir).into())];
            self.append::<ReplicatedToUnreducedOp>(ir, &attrs)?;
        }
        if from_sharded.iter().any(|axes| !axes.is_empty()) {
            let attrs = [("axes", to.mesh.lists_attr(ir, &from_sharded).into()), ("out_sharding", target.into())];
            self.append::<ShardedToUnreducedOp>(ir, &attrs)?;
        }
        Ok(true)
    }
}

/// Replaces a reshard that changes the mesh or makes axes unreduced by the steps that do so, and tells whether it was one.
pub(super) fn expand_reshard(ir: &mut Ir, reshard: ReshardOp, at_user: bool) -> Result<bool> {
    let (op, target) = (*reshard, reshard.sharding(ir));
    let mut converter = Converter::new(Use { op, index: 0 }, Place::Before(op)).located(at_user);
    let leaves_mesh = converter.leaves_mesh(ir, Some(target))?;
    if leaves_mesh {
        converter.change_mesh(ir, target)?;
    }
    let replaced = leaves_mesh || converter.unreduce(ir, Some(target))?;
    if replaced {
        edit::bypass(ir, op)?;
    }
    Ok(replaced)
}

/// Finishes the reductions of operands that the results of `op` do not carry on.
pub(super) fn reduce_operands(ir: &mut Ir, op: Op, at_user: bool) -> Result<()> {
    // These finish a reduction themselves. With an all-reduce in front, they would add up copies of the total.
    if op.is::<AllReduceOp>(ir) || op.is::<ReduceScatterOp>(ir) {
        return Ok(());
    }
    let target = op.results(ir).first().and_then(|&result| sharding_of(ir, result));
    (0..op.operands(ir).len())
        .try_for_each(|index| Converter::new(Use { op, index }, Place::Before(op)).located(at_user).reduce(ir, target))
}
