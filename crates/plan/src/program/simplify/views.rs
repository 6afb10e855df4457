//! Broadcasts, reshapes and transposes.

use super::{Simplifier, non_unit_dims, picked};
use crate::program::{Dims, Kind, NodeId, count};

impl Simplifier<'_> {
    /// A broadcast ends up with an operand that has no dimension of size 1, and one that adds only those is a reshape.
    pub(super) fn simplify_broadcast(&mut self, id: NodeId, places: &[i64]) -> Option<NodeId> {
        let operand = self.operand(id, 0);
        let from = self.dims(operand);
        let to = self.dims(id);
        let kept = non_unit_dims(&from);
        if count(&from) == count(&to) && picked(places, &kept).is_sorted() && (!from.is_empty() || to.is_empty()) {
            return Some(self.reshape(operand, &to));
        }
        if kept.len() < from.len() {
            let squeezed = self.reshape(operand, &picked(&from, &kept));
            return Some(self.broadcast(squeezed, &picked(places, &kept), &to));
        }
        if !places.is_sorted() {
            let mut order: Dims = (0..places.len() as i64).collect();
            order.sort_by_key(|&dim| places[dim as usize]);
            let sorted = self.transpose(operand, &order);
            return Some(self.broadcast(sorted, &picked(places, &order), &to));
        }
        match self.producer(operand)? {
            Kind::Broadcast(inner) => Some(self.broadcast(self.operand(operand, 0), &picked(places, inner), &to)),
            &Kind::Iota(dim) => Some(self.add(Kind::Iota(places[dim] as usize), &[], &to, self.element(id))),
            _ => None,
        }
    }

    pub(super) fn simplify_reshape(&mut self, id: NodeId) -> Option<NodeId> {
        let operand = self.operand(id, 0);
        let from = self.dims(operand);
        let to = self.dims(id);
        if from == to {
            return Some(operand);
        }
        match self.producer(operand)? {
            Kind::Reshape => Some(self.reshape(self.operand(operand, 0), &to)),
            Kind::Broadcast(places) => {
                let places = places.iter().map(|&dim| same_dim(&from, dim as usize, &to)).collect::<Option<Dims>>()?;
                Some(self.broadcast(self.operand(operand, 0), &places, &to))
            }
            &Kind::Iota(dim) => {
                let dim = same_dim(&from, dim, &to)?;
                Some(self.add(Kind::Iota(dim as usize), &[], &to, self.element(id)))
            }
            _ => None,
        }
    }

    pub(super) fn simplify_transpose(&mut self, id: NodeId, order: &[i64]) -> Option<NodeId> {
        let operand = self.operand(id, 0);
        let to = self.dims(id);
        if picked(order, &non_unit_dims(&to)).is_sorted() {
            return Some(self.reshape(operand, &to));
        }
        match self.producer(operand)?.clone() {
            Kind::Transpose(inner) => Some(self.transpose(self.operand(operand, 0), &picked(&inner, order))),
            Kind::Broadcast(places) => {
                let moved = |place: &i64| order.iter().position(|dim| dim == place).unwrap_or_default() as i64;
                let places: Dims = places.iter().map(moved).collect();
                places.is_sorted().then(|| self.broadcast(self.operand(operand, 0), &places, &to))
            }
            Kind::Dot(dot) if self.has_one_use(operand) => self.swap_dot(operand, &dot, order),
            _ => None,
        }
    }
}

/// The dimension of `to` that a reshape makes of dimension `dim` of `from`, if it leaves that alone.
fn same_dim(from: &[i64], dim: usize, to: &[i64]) -> Option<i64> {
    let before = count(&from[..dim]);
    (0..to.len()).find(|&new| to[new] == from[dim] && count(&to[..new]) == before).map(|new| new as i64)
}
