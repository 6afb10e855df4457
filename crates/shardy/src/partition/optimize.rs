//! Saves the permute in front of all-to-alls when it only reorders the axes of one dimension.
//!
//! Once that dimension is split into one for each axis, the all-to-alls can take any axis from it.

use smalti_ir::{Ir, Op, Result, Value};
use smalti_stablehlo::stablehlo as hlo;

use super::collectives::Collective;
use super::emit;
use super::route::{Leg, Move, split_like};
use crate::dialect::{AllToAllOp, CollectivePermuteOp};
use crate::edit;
use crate::model::axis::{self, Axes, Axis, piece_count};
use crate::model::{Dim, Layout};
use crate::shardings::{decode, layout_of};

pub(crate) fn optimize_collectives(ir: &mut Ir, function: Op) -> Result<()> {
    for permute in edit::all::<CollectivePermuteOp>(ir, function) {
        if let Some(chain) = Chain::after(ir, permute)? {
            chain.replace(ir, permute)?;
        }
    }
    Ok(())
}

/// A permute within `dim`, and the all-to-alls that then take axes from it.
struct Chain {
    from: Layout,
    dim: usize,
    /// The axes of `dim` before the permute, and those that are left in the end, in parts that both agree on.
    slots: Axes,
    staying: Axes,
    /// Each axis that leaves, with its new dimension.
    leaving: Vec<(Axis, usize)>,
    ops: Vec<AllToAllOp>,
}

impl Chain {
    fn after(ir: &Ir, permute: CollectivePermuteOp) -> Result<Option<Self>> {
        let to = decode(ir, *permute, permute.out_sharding(ir))?;
        let Some(from) = layout_of(ir, *permute, permute.tensor(ir))?.filter(|from| from.mesh == to.mesh) else {
            return Ok(None);
        };
        let changed: Vec<usize> = (0..to.dims.len()).filter(|&dim| from.dims[dim].axes != to.dims[dim].axes).collect();
        let &[dim] = &changed[..] else { return Ok(None) };
        let (mut slots, mut staying) = (from.dims[dim].axes.clone(), to.dims[dim].axes.clone());
        let next_of = |value: Value| value.single_use(ir)?.op.cast::<AllToAllOp>(ir);
        let takes_from_dim =
            |op: &AllToAllOp| op.params(ir).moves(ir).iter().all(|step| step.src_dim(ir) == dim as i64);
        let ops = std::iter::successors(next_of(permute.result(ir)), |op| next_of(op.result(ir)));
        let ops: Vec<AllToAllOp> = ops.take_while(takes_from_dim).take(ir.op_count()).collect();
        let mut moves = Vec::new();
        for step in ops.iter().flat_map(|op| op.params(ir).moves(ir)) {
            moves.push((to.mesh.resolve(ir, step.axes(ir))?, step.tgt_dim(ir) as usize));
        }
        let cuts: Axes = slots.iter().chain(&staying).chain(moves.iter().flat_map(|(axes, _)| axes)).copied().collect();
        [&mut slots, &mut staying]
            .into_iter()
            .chain(moves.iter_mut().map(|(axes, _)| axes))
            .for_each(|it| split_like(it, &cuts));
        let reorders = slots.len() == staying.len() && slots.iter().all(|axis| staying.contains(axis));
        let leaving: Vec<_> = moves.iter().flat_map(|(axes, to)| axes.iter().map(|&axis| (axis, *to))).collect();
        staying.retain(|axis| leaving.iter().all(|(other, _)| other != axis));
        Ok((reorders && !ops.is_empty()).then_some(Self { from, dim, slots, staying, leaving, ops }))
    }

    /// The all-to-alls on the split tensor, whose dimensions start with `dims` and gained `added` more. The axes that
    /// stay go to the first slots, which must fit them and be free in time.
    fn legs(&self, mut dims: Vec<Axes>, added: usize) -> Option<Vec<Leg>> {
        let mut fits = self.staying.iter().zip(&self.slots).enumerate();
        if !fits.all(|(index, (axis, slot))| match index + 1 == self.staying.len() {
            true => slot.size() % axis.size() == 0,
            false => slot.size() == axis.size(),
        }) {
            return None;
        }
        let mut legs = Vec::new();
        let mut send = |dims: &mut Vec<Axes>, axis: Axis, to: usize| {
            let from = (self.dim..self.dim + self.slots.len()).find(|&dim| dims[dim][..] == [axis])?;
            dims[from].clear();
            axis::append(&mut dims[to], [axis]);
            legs.push((Move::AllToAll { axes: [axis][..].into(), from, to }, dims.clone()));
            Some(())
        };
        for &(axis, to) in &self.leaving {
            send(&mut dims, axis, if to > self.dim { to + added } else { to })?;
        }
        let goals = || (self.dim..).zip(self.staying.iter().copied());
        while let Some((to, axis)) = goals().find(|&(to, _)| dims[to].is_empty()) {
            send(&mut dims, axis, to)?;
        }
        goals().all(|(to, axis)| dims[to][..] == [axis]).then_some(legs)
    }

    fn replace(&self, ir: &mut Ir, permute: CollectivePermuteOp) -> Result<()> {
        let (input, last) = (permute.tensor(ir), self.ops[self.ops.len() - 1]);
        let (shape, pieces, sharding) = (emit::shape(ir, input), piece_count(&self.slots), last.out_sharding(ir));
        let mut parts: Vec<(i64, Axes)> = self.slots.iter().map(|&axis| (axis.size(), [axis][..].into())).collect();
        parts.extend(Some((shape[self.dim] / pieces, Axes::new())).filter(|&(size, _)| size > 1));
        let mut dims: Vec<(i64, Axes)> = shape.iter().copied().zip(self.from.axes_per_dim()).collect();
        dims.splice(self.dim..=self.dim, parts);
        let (split_shape, dims): (Vec<i64>, Vec<Axes>) = dims.into_iter().unzip();
        if shape[self.dim] <= 0 || shape[self.dim] % pieces != 0 || !input.ty(ir).has_static_shape(ir) {
            return Ok(());
        }
        let Some(legs) = self.legs(dims.clone(), dims.len() - shape.len()) else { return Ok(()) };
        // Axes arrive one at a time here. Where that pads a dimension, its pieces need not nest from one step to the next.
        let pads_target = |(step, dims): &Leg| match *step {
            Move::AllToAll { to, .. } => split_shape[to] % piece_count(&dims[to]) != 0,
            _ => false,
        };
        if legs.iter().any(pads_target) {
            return Ok(());
        }

        let dims = dims.into_iter().map(|axes| Dim { axes, ..Dim::unsharded(true) }).collect();
        let layout = Layout { dims, ..self.from.clone() };
        let (split, split_sharding) =
            (hlo::reshape(&mut emit::before(ir, *last), input, &split_shape)?, layout.encode(ir));
        emit::mark(ir, split, split_sharding);
        let moved =
            legs.iter().try_fold(split, |value, leg| Collective::new(ir, leg, &layout).insert(ir, *last, value))?;
        let joined = hlo::reshape(&mut emit::before(ir, *last), moved, &shape)?;
        emit::mark(ir, joined, sharding);
        ir.replace_all_uses(last.result(ir), joined);
        self.ops.iter().rev().map(|op| **op).chain([*permute]).try_for_each(|op| ir.erase(op))
    }
}
