//! Saves the permute in front of all-to-alls when it only reorders the axes of one dimension.
//!
//! An all-to-all takes only the last axes of a dimension, which is why a route first permutes the one that is to leave
//! to the end. But a reshape, which is free, can split the dimension into one for each axis. Then every axis is last:
//!
//! ```text
//! 8 x 8            [{x, y}, {}]
//! 2 x 2 x 2 x 8    [{x}, {y}, {}, {}]       reshape
//!                  [{}, {y}, {}, {x}]       x leaves
//!                  [{y}, {}, {}, {x}]       y, which stays, moves up to the front
//! 8 x 8            [{y}, {x}]               reshape
//! ```

use smalti_ir::{Ir, Op, Result, Value};
use smalti_stablehlo::stablehlo as hlo;

use super::collectives::CollectiveTemplate;
use super::emit;
use super::route::{Collective, Step};
use crate::dialect::{AllToAllOp, CollectivePermuteOp};
use crate::edit;
use crate::model::axis::{self, Axes, Axis, piece_count};
use crate::model::{DimSharding, TensorSharding};
use crate::shardings::{decode, resolved_sharding};

pub(crate) fn optimize_collectives(ir: &mut Ir, function: Op) -> Result<()> {
    for permute in edit::all::<CollectivePermuteOp>(ir, function) {
        if let Some(chain) = Chain::starting_at(ir, permute)?
            && let Some(split) = chain.split(ir)
            && let Some(steps) = chain.steps(&split)
        {
            chain.replace(ir, split, &steps)?;
        }
    }
    Ok(())
}

/// A permute within `dim`, and the all-to-alls that then take axes from it.
struct Chain {
    permute: CollectivePermuteOp,
    all_to_alls: Vec<AllToAllOp>,
    /// The sharding before the permute.
    source: TensorSharding,
    dim: usize,
    /// The axes that `dim` has there. These and the next two are split alike.
    axes: Axes,
    /// Those that it has in the end, in their new order.
    staying: Axes,
    /// Each of the others, with its new dimension.
    leaving: Vec<(Axis, usize)>,
}

/// The tensor once the dimension is split.
struct SplitTensor {
    shape: Vec<i64>,
    dims: Vec<Axes>,
}

impl Chain {
    fn starting_at(ir: &Ir, permute: CollectivePermuteOp) -> Result<Option<Self>> {
        let permuted = decode(ir, *permute, permute.out_sharding(ir))?;
        let Some(source) = resolved_sharding(ir, *permute, permute.tensor(ir))? else { return Ok(None) };
        if source.mesh != permuted.mesh {
            return Ok(None);
        }
        let mut changed = (0..permuted.dims.len()).filter(|&dim| source.dims[dim].axes != permuted.dims[dim].axes);
        let (Some(dim), None) = (changed.next(), changed.next()) else { return Ok(None) };
        let all_to_alls = all_to_alls_from(ir, permute.result(ir), dim);
        if all_to_alls.is_empty() {
            return Ok(None);
        }

        let mut axes = source.dims[dim].axes.clone();
        let mut reordered = permuted.dims[dim].axes.clone();
        let mut boundaries: Axes = axes.iter().chain(&reordered).copied().collect();
        let mut moves = Vec::new();
        for param in all_to_alls.iter().flat_map(|op| op.params(ir).moves(ir)) {
            let moved = source.mesh.resolve(ir, param.axes(ir))?;
            boundaries.extend_from_slice(&moved);
            moves.push((moved, param.tgt_dim(ir) as usize));
        }
        axis::split_like(&mut axes, &boundaries);
        axis::split_like(&mut reordered, &boundaries);
        if axes.len() != reordered.len() || !axes.iter().all(|axis| reordered.contains(axis)) {
            return Ok(None);
        }
        let mut leaving = Vec::new();
        for (mut moved, to) in moves {
            axis::split_like(&mut moved, &boundaries);
            reordered.retain(|axis| !moved.contains(axis));
            leaving.extend(moved.into_iter().map(|axis| (axis, to)));
        }
        Ok(Some(Self { permute, all_to_alls, source, dim, axes, staying: reordered, leaving }))
    }

    /// `None` if the dimension is padded, so that no reshape can split it.
    fn split(&self, ir: &Ir) -> Option<SplitTensor> {
        let input = self.permute.tensor(ir);
        let mut shape = emit::shape(ir, input);
        let size = shape[self.dim];
        let pieces = piece_count(&self.axes);
        if size <= 0 || size % pieces != 0 || !input.ty(ir).has_static_shape(ir) {
            return None;
        }
        let mut new_sizes: Vec<i64> = self.axes.iter().map(|axis| axis.size()).collect();
        let mut new_dims: Vec<Axes> = self.axes.iter().map(|&axis| Axes::from_slice(&[axis])).collect();
        if size > pieces {
            new_sizes.push(size / pieces);
            new_dims.push(Axes::new());
        }
        let mut dims = self.source.axes_per_dim();
        shape.splice(self.dim..=self.dim, new_sizes);
        dims.splice(self.dim..=self.dim, new_dims);
        Some(SplitTensor { shape, dims })
    }

    /// Whether the first new dimensions can take the axes that stay, so that a reshape can join them again. All but the
    /// last must be filled exactly.
    fn staying_axes_fit(&self) -> bool {
        self.staying.iter().zip(&self.axes).enumerate().all(|(index, (staying, original))| {
            let is_last = index + 1 == self.staying.len();
            if is_last { original.size() % staying.size() == 0 } else { original.size() == staying.size() }
        })
    }

    /// The all-to-alls on the split tensor, each of which moves one axis.
    fn steps(&self, split: &SplitTensor) -> Option<Vec<Step>> {
        if !self.staying_axes_fit() {
            return None;
        }
        let mut steps = Vec::new();
        let mut move_axis = |dims: &mut Vec<Axes>, axis: Axis, to: usize| {
            let from = (self.dim..self.dim + self.axes.len()).find(|&dim| dims[dim][..] == [axis])?;
            dims[from].clear();
            axis::append(&mut dims[to], [axis]);
            let collective = Collective::AllToAll { axes: Axes::from_slice(&[axis]), from, to };
            steps.push(Step { collective, result: dims.clone() });
            // Where an axis pads its new dimension, the pieces need not nest from one step to the next.
            (split.shape[to] % piece_count(&dims[to]) == 0).then_some(())
        };

        let mut dims = split.dims.clone();
        let added_dims = split.dims.len() - self.source.dims.len();
        for &(axis, to) in &self.leaving {
            move_axis(&mut dims, axis, if to > self.dim { to + added_dims } else { to })?;
        }
        // An axis that stays moves once its place is free. If some wait for each other, this way does not work.
        let places = || (self.dim..).zip(self.staying.iter().copied());
        while let Some((to, axis)) = places().find(|&(to, _)| dims[to].is_empty()) {
            move_axis(&mut dims, axis, to)?;
        }
        places().all(|(to, axis)| dims[to][..] == [axis]).then_some(steps)
    }

    fn replace(&self, ir: &mut Ir, split: SplitTensor, steps: &[Step]) -> Result<()> {
        let input = self.permute.tensor(ir);
        let last = self.all_to_alls[self.all_to_alls.len() - 1];
        let dims = split.dims.into_iter().map(DimSharding::closed).collect();
        let split_sharding = TensorSharding { dims, ..self.source.clone() };

        let mut value = hlo::reshape(&mut emit::before(ir, *last), input, &split.shape)?;
        emit::annotate(ir, value, split_sharding.encode(ir));
        for step in steps {
            value = CollectiveTemplate::new(ir, step, &split_sharding).insert(ir, *last, value)?;
        }
        let shape = emit::shape(ir, input);
        let joined = hlo::reshape(&mut emit::before(ir, *last), value, &shape)?;
        emit::annotate(ir, joined, last.out_sharding(ir));

        ir.replace_all_uses(last.result(ir), joined);
        for &op in self.all_to_alls.iter().rev() {
            ir.erase(op)?;
        }
        ir.erase(self.permute)
    }
}

/// The all-to-alls that follow `value` in a row, each the only user of the one before, and take axes only from `dim`.
fn all_to_alls_from(ir: &Ir, value: Value, dim: usize) -> Vec<AllToAllOp> {
    let only_user = |value: Value| value.single_use(ir)?.op.cast::<AllToAllOp>(ir);
    let takes_from_dim = |op: &AllToAllOp| op.params(ir).moves(ir).iter().all(|it| it.src_dim(ir) == dim as i64);
    let chain = std::iter::successors(only_user(value), |op| only_user(op.result(ir)));
    // In a graph region, the chain could be a cycle.
    chain.take_while(takes_from_dim).take(ir.op_count()).collect()
}
