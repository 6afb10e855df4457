//! The collectives by which XLA takes a tensor from one sharding to another.
//!
//! XLA goes by the number of pieces in each dimension, and mends the order of the devices with a permute:
//!
//! | The numbers of pieces | Route |
//! |---|---|
//! | are the same | a permute |
//! | have the same product, and factors can move from one dimension to another | an all-to-all for each move |
//! | only grow | a slice |
//! | only shrink | an all-gather for each dimension, from the last |
//!
//! Otherwise it tries to go through one other sharding. If that fails too, it gathers the whole tensor and slices it,
//! which its log calls an involuntary full rematerialization. Shardy's own routes, which the per-device program takes,
//! never need that.
//!
//! With `x` and `y` both of size 2, `[{x}, {}]` becomes `[{}, {y}]` by an all-to-all to `[{}, {x}]` and a permute.

use smalti_shardy::pure::axis::{self, Axes, Axis};

use crate::collective::CollectiveKind;
use crate::sharding::{Sharding, joined, take};

/// One step of a route.
#[derive(Clone, Debug)]
pub struct ReshardStep<S = Sharding> {
    /// None for a slice, which moves nothing.
    pub kind: Option<CollectiveKind>,
    pub axes: Axes,
    pub after: S,
}

#[derive(Clone, Debug)]
pub struct Route<S = Sharding> {
    pub steps: Vec<ReshardStep<S>>,
    /// Whether the whole tensor is gathered, although neither end is whole.
    pub is_detour: bool,
}

/// `mesh` has all axes of `to` that are not manual.
pub fn route(from: &Sharding, to: &Sharding, mesh: &[Axis]) -> Route {
    let mut router = Router { mesh, now: from.clone(), steps: Vec::new() };
    router.reduce(to);
    let to = Sharding { unreduced: router.now.unreduced.clone(), ..to.clone() };
    let is_detour = !router.go(&to);
    if is_detour {
        router.go_directly(&to.keeping_whole(0..to.dims.len()));
        router.go_directly(&to);
    }
    debug_assert_eq!(router.now.pieces(), to.pieces());
    Route { steps: router.steps, is_detour }
}

#[derive(Clone)]
struct Router<'a> {
    mesh: &'a [Axis],
    now: Sharding,
    steps: Vec<ReshardStep>,
}

impl Router<'_> {
    fn add(&mut self, kind: Option<CollectiveKind>, axes: impl IntoIterator<Item = Axis>, after: Sharding) {
        self.now = after.clone();
        self.steps.push(ReshardStep { kind, axes: axis::canonical_set(axes), after });
    }

    /// Sums what is unreduced now and is not in `to`.
    fn reduce(&mut self, to: &Sharding) {
        let summed = axis::difference(&self.now.unreduced, &to.unreduced);
        if !summed.is_empty() {
            // A slice that needs no sum comes first.
            let is_finer = self.now.dims.iter().zip(&to.dims).all(|(have, want)| axis::starts_with(want, have));
            if is_finer && self.now.dims != to.dims && !axis::any_overlap(&to.axes().collect::<Axes>(), &summed) {
                self.slice(&Sharding { unreduced: self.now.unreduced.clone(), ..to.clone() });
            }
            let after = Sharding { unreduced: axis::difference(&self.now.unreduced, &summed), ..self.now.clone() };
            self.add(Some(CollectiveKind::AllReduce), summed, after);
        }
        // A piece becomes a partial sum by being padded with zeros.
        for axes in &mut self.now.dims {
            *axes = axis::difference(axes, &to.unreduced);
        }
    }

    /// Tells whether there is a way. If not, nothing has changed.
    fn go(&mut self, to: &Sharding) -> bool {
        if self.go_directly(to) {
            return true;
        }
        for intermediate in self.intermediates(to) {
            let mut attempt = self.clone();
            if attempt.go_directly(&intermediate) && attempt.go_directly(to) {
                *self = attempt;
                return true;
            }
        }
        false
    }

    /// Takes a route of the table above, and tells whether one applies.
    fn go_directly(&mut self, to: &Sharding) -> bool {
        let have = self.now.pieces();
        let want = to.pieces();
        let pairs = || have.iter().zip(&want);
        let is_on_mesh = self.now.axes().all(|own| self.mesh.iter().any(|axis| axis.index == own.index));
        if have == want {
            self.permute(to);
        } else if !is_on_mesh && !to.is_whole() {
            return false;
        } else if pairs().all(|(have, want)| want % have == 0) {
            self.slice(to);
        } else if pairs().all(|(have, want)| have % want == 0) {
            self.gather(to);
        } else if self.now.piece_count() == to.piece_count() {
            return self.exchange(to);
        } else {
            return false;
        }
        true
    }

    fn permute(&mut self, to: &Sharding) {
        if self.now.dims == to.dims {
            return;
        }
        let mut moved = Axes::new();
        for (have, want) in self.now.dims.iter().zip(&to.dims) {
            let kept = axis::common_prefix(have, want);
            for axes in [have, want] {
                moved.extend(axis::difference(&axis::remainder(axes, &kept), &moved));
            }
        }
        self.add(Some(CollectiveKind::Permute), moved, to.clone());
    }

    /// `coarse` with as many pieces as `fine`. It gets the axes that `fine` has in those places, if they are free.
    fn refined(&self, coarse: &Sharding, fine: &Sharding) -> Sharding {
        let used: Axes = coarse.axes().chain(coarse.unreduced.iter().copied()).collect();
        let mut spare = axis::difference(self.mesh, &used);
        let mut refined = coarse.clone();
        for (axes, model) in refined.dims.iter_mut().zip(&fine.dims) {
            let mut rest = model.clone();
            take(&mut rest, axis::piece_count(axes));
            if axis::difference(&rest, &spare).is_empty() {
                spare = axis::difference(&spare, &rest);
                *axes = joined(axes, &rest);
            }
        }
        for (axes, model) in refined.dims.iter_mut().zip(&fine.dims) {
            *axes = joined(axes, &take(&mut spare, axis::piece_count(model) / axis::piece_count(axes)));
        }
        refined
    }

    fn slice(&mut self, to: &Sharding) {
        let after = self.refined(&self.now, to);
        let added = axis::difference(&after.axes().collect::<Axes>(), &self.now.axes().collect::<Axes>());
        self.add(None, added, after);
        self.permute(to);
    }

    fn gather(&mut self, to: &Sharding) {
        if !self.now.dims.iter().zip(&to.dims).all(|(have, want)| axis::starts_with(have, want)) {
            self.permute(&self.refined(to, &self.now));
        }
        for (dim, want) in to.dims.iter().enumerate().rev() {
            let gathered = axis::difference(&self.now.dims[dim], want);
            if !gathered.is_empty() {
                let mut after = self.now.clone();
                after.dims[dim] = want.clone();
                self.add(Some(CollectiveKind::AllGather), gathered, after);
            }
        }
    }

    /// Takes all-to-alls, if each dimension that has too many pieces has a partner that lacks just as many, or if the
    /// numbers of pieces only change places.
    fn exchange(&mut self, to: &Sharding) -> bool {
        let want = to.pieces();
        let Some(moves) = paired_moves(&self.now.pieces(), &want).or_else(|| swaps(&self.now.pieces(), &want)) else {
            return false;
        };
        for Move { source, target, group } in moves {
            let mut after = self.now.clone();
            let mut moved = std::mem::take(&mut after.dims[source]);
            let staying = axis::piece_count(&moved) / group;
            after.dims[source] = take(&mut moved, staying);
            after.dims[target] = joined(&after.dims[target], &moved);
            self.add(Some(CollectiveKind::AllToAll), moved, after);
        }
        self.permute(to);
        true
    }

    /// The shardings through which XLA tries to go when there is no direct way.
    fn intermediates(&self, to: &Sharding) -> Vec<Sharding> {
        let have = self.now.pieces();
        let want = to.pieces();
        let devices = axis::piece_count(self.mesh);
        let copies = devices / self.now.piece_count();
        let mut intermediates = Vec::new();
        if devices > to.piece_count() {
            // One dimension is gathered first, if that leaves the copies that are wanted, or if no other must shrink.
            let leaves_copies = |&dim: &usize| have[dim] > 1 && have[dim] * copies * to.piece_count() == devices;
            let changed: Vec<usize> = (0..have.len()).filter(|&dim| have[dim] > 1 && have[dim] != want[dim]).collect();
            let alone = changed.first().filter(|&&dim| changed.len() == 1 && want[dim] == 1).copied();
            let gathered = alone.into_iter().chain((0..have.len()).filter(leaves_copies));
            intermediates.extend(gathered.map(|dim| self.now.keeping_whole([dim])));
        } else if copies > 1 {
            // All axes move one dimension to the front, and the copies cut the last.
            if have[0] == 1 && self.now.dims[1..] == to.dims[..want.len() - 1] {
                intermediates.push(to.keeping_whole([want.len() - 1]));
            }
            // The copies cut a dimension that is still whole.
            if let Some(dim) = (0..have.len()).find(|&dim| have[dim] == 1 && want[dim] % copies == 0) {
                let mut intermediate = self.now.clone();
                intermediate.dims[dim] = axis::difference(self.mesh, &self.now.axes().collect::<Axes>());
                intermediates.push(intermediate);
            }
        }
        intermediates
    }
}

/// An all-to-all that takes a factor of `group` from the pieces of one dimension to those of another.
struct Move {
    source: usize,
    target: usize,
    group: i64,
}

/// One move from each dimension that has too many pieces, to one that lacks just that factor.
fn paired_moves(have: &[i64], want: &[i64]) -> Option<Vec<Move>> {
    let mut targets: Vec<usize> = (0..have.len()).filter(|&dim| have[dim] < want[dim]).collect();
    let pair = |source: usize| {
        let group = have[source] / want[source];
        let fits = |&target: &usize| have[target] * group == want[target] && want[source] * group == have[source];
        Some(Move { source, target: targets.remove(targets.iter().position(fits)?), group })
    };
    (0..have.len()).filter(|&dim| have[dim] > want[dim]).map(pair).collect()
}

/// The moves that reorder `have` into `want`, if it has the same numbers.
fn swaps(have: &[i64], want: &[i64]) -> Option<Vec<Move>> {
    let mut have = have.to_vec();
    let mut moves = Vec::new();
    // The dimension with the most pieces out of place goes to its place.
    while let Some(source) = (0..have.len()).filter(|&dim| have[dim] != want[dim]).max_by_key(|&dim| have[dim]) {
        let target = (0..have.len()).find(|&dim| want[dim] == have[source] && have[dim] != want[dim])?;
        if have[source] % have[target] != 0 {
            return None;
        }
        moves.push(Move { source, target, group: have[source] / have[target] });
        have.swap(source, target);
    }
    Some(moves)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn triples(moves: Option<Vec<Move>>) -> Option<Vec<(usize, usize, i64)>> {
        Some(moves?.into_iter().map(|Move { source, target, group }| (source, target, group)).collect())
    }

    #[test]
    fn a_factor_moves_to_the_dimension_that_lacks_it() {
        assert_eq!(triples(paired_moves(&[4, 3, 1, 1], &[2, 1, 3, 2])), Some(vec![(0, 3, 2), (1, 2, 3)]));
        // One all-to-all cannot serve two dimensions.
        assert_eq!(triples(paired_moves(&[4, 1, 1], &[1, 2, 2])), None);
    }

    #[test]
    fn counts_that_only_change_places_are_swapped_from_the_largest() {
        assert_eq!(triples(swaps(&[8, 2, 1], &[1, 8, 2])), Some(vec![(0, 1, 4), (0, 2, 2)]));
        assert_eq!(triples(swaps(&[3, 2], &[2, 3])), None);
    }
}
