//! Products and reductions.

use super::{Simplifier, non_unit_dims, picked};
use crate::program::{Dims, Dot, Function, Kind, NodeId};

impl Simplifier<'_> {
    pub(super) fn simplify_dot(&mut self, id: NodeId, dot: &Dot) -> Option<NodeId> {
        let operands = [self.operand(id, 0), self.operand(id, 1)];
        if operands.iter().any(|&operand| self.program.dims(operand).contains(&1)) {
            return Some(self.squeeze_dot(id, dot, operands));
        }
        if !dot.contracting[0].is_empty() {
            return None;
        }
        // With nothing to sum over, it is a product of two broadcasts.
        let dims = self.dims(id);
        let mut free_places = dot.batch[0].len() as i64..;
        let factors = [0, 1].map(|side| {
            let place = |dim: i64| match dot.batch[side].iter().position(|&batch| batch == dim) {
                Some(position) => position as i64,
                None => free_places.next().unwrap_or_default(),
            };
            let places: Dims = (0..self.program.dims(operands[side]).len() as i64).map(place).collect();
            let converted = Kind::Elementwise(Function::Convert);
            let converted = self.add(converted, &[operands[side]], &self.dims(operands[side]), self.element(id));
            self.broadcast(converted, &places, &dims)
        });
        Some(self.add_view(Kind::Elementwise(Function::Multiply), &factors, &dims))
    }

    /// The same product without its dimensions of size 1.
    fn squeeze_dot(&mut self, id: NodeId, dot: &Dot, operands: [NodeId; 2]) -> NodeId {
        let kept = operands.map(|operand| non_unit_dims(self.program.dims(operand)));
        let renumbered = |lists: &[Dims; 2]| {
            [0, 1].map(|side| {
                let new_number = |old: &i64| kept[side].iter().position(|dim| dim == old).map(|new| new as i64);
                lists[side].iter().filter_map(new_number).collect()
            })
        };
        let squeezed = Dot { batch: renumbered(&dot.batch), contracting: renumbered(&dot.contracting), ..*dot };
        let operands =
            [0, 1].map(|side| self.reshape(operands[side], &picked(&self.dims(operands[side]), &kept[side])));
        let dims = self.dims(id);
        let product = self.add(Kind::Dot(squeezed), &operands, &picked(&dims, &non_unit_dims(&dims)), self.element(id));
        self.reshape(product, &dims)
    }

    /// A transpose that exchanges the rows and the columns of a product of matrices is the product in the other order.
    pub(super) fn swap_dot(&mut self, id: NodeId, dot: &Dot, order: &[i64]) -> Option<NodeId> {
        let [left, right] = [self.operand(id, 0), self.operand(id, 1)];
        let batch_end = dot.batch[0].len() as i64;
        let swapped_order = (0..batch_end).chain([batch_end + 1, batch_end]);
        if dot.free_dims(0, self.program.dims(left).len()).len() != 1 || !swapped_order.eq(order.iter().copied()) {
            return None;
        }
        let mut swapped = dot.clone();
        swapped.batch.reverse();
        swapped.contracting.reverse();
        Some(self.add(Kind::Dot(swapped), &[right, left], &picked(&self.dims(id), order), self.element(id)))
    }

    pub(super) fn simplify_reduce(&mut self, id: NodeId, reduced: &[i64]) -> Option<NodeId> {
        let &[operand, _] = self.program.operands(id) else { return None };
        let is_trivial = picked(self.program.dims(operand), reduced).iter().all(|&size| size == 1);
        (is_trivial && self.element(operand) == self.element(id)).then(|| self.reshape(operand, &self.dims(id)))
    }
}
