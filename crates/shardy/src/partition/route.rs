//! The collectives that take a tensor from one sharding to another.
//!
//! They come in the order that keeps the tensor small for longest: a slice, a permute, all-to-alls, and a gather. With
//! axes whose sizes do not divide each other, that may take a second round.

use crate::model::axis::{self, Axes, Axis, gcd, piece_count};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    Slice(Vec<Axes>),
    Permute,
    AllToAll { axes: Axes, from: usize, to: usize },
    Gather(Vec<Axes>),
}

/// A collective, and the axes of each dimension after it.
pub(crate) type Leg = (Move, Vec<Axes>);

/// One dimension on its way. Its axes are `settled` and then `have`, and are to become `settled` and then `want`.
#[derive(Clone)]
struct Lane {
    size: i64,
    settled: Axes,
    have: Axes,
    want: Axes,
}

impl Lane {
    fn axes(&self) -> Axes {
        joined(self.settled.iter().chain(&self.have).copied())
    }

    fn pieces(&self) -> i64 {
        piece_count(&self.settled).saturating_mul(piece_count(&self.have))
    }

    fn final_pieces(&self) -> i64 {
        piece_count(&self.settled).saturating_mul(piece_count(&self.want))
    }

    fn nests(&self, first: i64, second: i64) -> bool {
        axis::pieces_nest(self.size, first, second)
    }

    /// Whether the dimension can get `factor` times as many pieces, and still go on from there.
    fn admits(&self, factor: i64) -> bool {
        let pieces = self.pieces().saturating_mul(factor);
        self.nests(self.pieces(), pieces) && self.nests(pieces, self.final_pieces())
    }

    fn is_padded(&self) -> bool {
        self.size > 0 && (self.size % self.pieces() != 0 || self.size % self.final_pieces() != 0)
    }

    fn settle(&mut self) {
        let common = self.have.iter().zip(&self.want).take_while(|(have, want)| have == want).count();
        let can_stay = |&count: &usize| {
            let pieces = piece_count(&self.settled).saturating_mul(piece_count(&self.have[..count]));
            self.nests(pieces, self.pieces()) && self.nests(pieces, self.final_pieces())
        };
        let count = (0..=common).rfind(can_stay).unwrap_or(0);
        self.want.drain(..count);
        self.settled.extend(self.have.drain(..count));
    }
}

fn joined(axes: impl IntoIterator<Item = Axis>) -> Axes {
    let mut all = Axes::new();
    axis::append(&mut all, axes);
    all
}

fn commensurable(first: i64, second: i64) -> bool {
    first % second == 0 || second % first == 0
}

/// Takes as much of `axis` as `room` has, and returns that part with the one left over.
fn fit(axis: Axis, room: &mut i64) -> Option<(Axis, Option<Axis>)> {
    let size = axis.size().min(*room);
    (*room > 1 && commensurable(axis.size(), *room)).then(|| {
        *room /= size;
        (axis.major(size), axis.minor(size))
    })
}

/// Takes axes off the front of `list` while they fit.
fn take_front(list: &mut Axes, room: &mut i64) -> Axes {
    let mut taken = Axes::new();
    while let Some((part, rest)) = list.first().and_then(|&axis| fit(axis, room)) {
        list.remove(0);
        list.insert_many(0, rest);
        taken.push(part);
    }
    taken
}

/// Takes any axes out of `pool` that fit, from the front.
fn take_any(pool: &mut Axes, room: &mut i64) -> Axes {
    let (mut taken, mut left) = (Axes::new(), Axes::new());
    for &axis in pool.iter() {
        match fit(axis, room) {
            Some((part, rest)) => {
                taken.push(part);
                left.insert_many(0, rest);
            }
            None => left.push(axis),
        }
    }
    *pool = left;
    taken
}

/// Splits the axes of `list` wherever one of `others` begins or ends inside them, so that overlapping parts are equal.
pub(super) fn split_like(list: &mut Axes, others: &[Axis]) {
    for &other in others {
        let parts = |&own: &Axis| match own.overlaps(other) && own.aligns_with(other) {
            true => [own.before(other), axis::intersection(&[own], &[other]).first().copied(), own.after(other)],
            false => [Some(own), None, None],
        };
        *list = list.iter().flat_map(parts).flatten().collect();
    }
}

/// The way from the axes `from` to the axes `to` for a tensor of `shape`, or `None` if there is none. If `reorders`,
/// the two sides number their devices differently, which takes a permute.
pub(crate) fn plan(shape: &[i64], from: &[Axes], to: &[Axes], reorders: bool) -> Option<Vec<Leg>> {
    let lane = |((&size, have), want): ((&i64, &Axes), &Axes)| Lane {
        size,
        settled: Axes::new(),
        have: have.clone(),
        want: want.clone(),
    };
    let mut route = Route { lanes: shape.iter().zip(from).zip(to).map(lane).collect(), legs: Vec::new(), reorders };
    route.align();
    route.lanes.iter_mut().for_each(Lane::settle);
    let mut detour = route.clone();
    for _ in 0..ROUNDS {
        if !route.has_arrived() {
            route.slice();
            route.permute();
            route.exchange(true);
            route.exchange(false);
            route.gather(false);
        }
    }
    // If the two sides split an axis in ways that do not fit, as 2·3 and 3·2, no tensor may have parts of both. Then the
    // way leads through the gathered tensor.
    if !route.legs.iter().all(|(_, dims)| is_one_sharding(dims)) {
        if std::mem::take(&mut detour.reorders) {
            detour.record(Move::Permute);
        }
        route = detour;
    }
    if !route.has_arrived() {
        route.gather(true);
        route.slice_all();
    }
    route.has_arrived().then(|| without_idle_slice(from, route.legs))
}

fn is_one_sharding(dims: &[Axes]) -> bool {
    let axes: Axes = dims.iter().flatten().copied().collect();
    (0..axes.len()).all(|index| axis::can_coexist(&axes[..index], &axes[index..=index]))
}

/// Padding can rule out the all-to-alls that a first slice was meant for. Then the gather only takes it back.
fn without_idle_slice(from: &[Axes], mut legs: Vec<Leg>) -> Vec<Leg> {
    let [(Move::Slice(_), _), (Move::Gather(gathered), left), ..] = &mut legs[..] else { return legs };
    if from.iter().zip(&*left).all(|(before, after)| after.is_empty() || after == before) {
        *gathered = from.iter().zip(&*left).map(|(before, after)| axis::remainder(before, after)).collect();
        let is_idle = gathered.iter().all(|axes| axes.is_empty());
        legs.drain(..1 + usize::from(is_idle));
    }
    legs
}

const ROUNDS: usize = 3;

#[derive(Clone)]
struct Route {
    lanes: Vec<Lane>,
    legs: Vec<Leg>,
    reorders: bool,
}

impl Route {
    fn has_arrived(&self) -> bool {
        !self.reorders && self.lanes.iter().all(|lane| lane.have.is_empty() && lane.want.is_empty())
    }

    fn record(&mut self, step: Move) {
        self.legs.push((step, self.lanes.iter().map(Lane::axes).collect()));
    }

    fn all(&self, side: impl Fn(&Lane) -> &Axes) -> Axes {
        self.lanes.iter().flat_map(|lane| side(lane).iter().copied()).collect()
    }

    fn align(&mut self) {
        let (have, want) = (self.all(|lane| &lane.have), self.all(|lane| &lane.want));
        for lane in &mut self.lanes {
            split_like(&mut lane.have, &want);
            split_like(&mut lane.want, &have);
        }
    }

    fn is_held(&self, axis: Axis) -> bool {
        self.lanes.iter().any(|lane| lane.have.iter().any(|held| held.overlaps(axis) || !held.aligns_with(axis)))
    }

    /// The dimension that wants `axis`, and where.
    fn destination(&self, axis: Axis) -> Option<(usize, usize)> {
        self.lanes.iter().enumerate().find_map(|(dim, lane)| Some((dim, lane.want.iter().position(|&it| it == axis)?)))
    }

    /// Adds the wanted axes that nothing uses yet. A dimension takes only as many pieces as it is to have in the end.
    fn slice(&mut self) {
        let shortfall = |lane: &Lane| piece_count(&lane.want) / gcd(piece_count(&lane.have), piece_count(&lane.want));
        let mut room: Vec<i64> = self.lanes.iter().map(shortfall).collect();
        self.lanes.iter().zip(&mut room).filter(|(lane, room)| !lane.admits(**room)).for_each(|(_, room)| *room = 1);
        let before: Vec<Axes> = self.lanes.iter().map(Lane::axes).collect();
        let nesting: Vec<bool> = self.lanes.iter().map(|lane| lane.admits(1)).collect();
        let counts: Vec<usize> = self.lanes.iter().map(|lane| lane.have.len()).collect();
        (0..self.lanes.len()).for_each(|dim| _ = self.slice_for_exchange(dim, &mut room));

        let mut homeless = Axes::new();
        for (dim, room) in room.iter_mut().enumerate().filter(|&(dim, _)| nesting[dim]) {
            for axis in self.lanes[dim].want.clone().into_iter().filter(|&axis| !self.is_held(axis)).collect::<Axes>() {
                let (part, rest) = fit(axis, room).map_or((None, Some(axis)), |(part, rest)| (Some(part), rest));
                self.lanes[dim].have.extend(part);
                homeless.extend(rest);
            }
        }
        for (lane, room) in self.lanes.iter_mut().zip(&mut room) {
            lane.have.extend(take_any(&mut homeless, room));
        }
        for (lane, &count) in self.lanes.iter_mut().zip(&counts) {
            let old = piece_count(&lane.settled).saturating_mul(piece_count(&lane.have[..count]));
            if !lane.nests(old, lane.pieces()) || !lane.admits(1) {
                lane.have.truncate(count);
            }
        }
        self.align();
        self.lanes.iter_mut().for_each(Lane::settle);
        let added: Vec<Axes> =
            self.lanes.iter().zip(&before).map(|(lane, old)| axis::remainder(&lane.axes(), old)).collect();
        if added.iter().any(|axes| !axes.is_empty()) {
            self.record(Move::Slice(added));
        }
    }

    /// If the last axes of `dim` are bound for a dimension where free axes are to follow them, those are added here, so
    /// that one all-to-all carries them all and no permute is needed.
    fn slice_for_exchange(&mut self, dim: usize, room: &mut [i64]) -> Option<()> {
        let lane = Some(&self.lanes[dim]).filter(|lane| lane.want.is_empty())?;
        let (to, index) = self.destination(*lane.have.last()?).filter(|&(to, _)| self.lanes[to].have.is_empty())?;
        let (leading, following) = self.lanes[to].want.split_at(index + 1);
        let run = lane.have.iter().rev().zip(leading.iter().rev()).take_while(|(have, want)| have == want).count();
        let (staying, leaving) = lane.have.split_at(lane.have.len() - run);
        let free: Axes = following.iter().copied().take_while(|&axis| !self.is_held(axis)).collect();
        let divides = lane.size % piece_count(&lane.axes()).saturating_mul(piece_count(&free)) == 0;
        if !free.is_empty() && divides && !staying.iter().any(|axis| self.lanes[to].want.contains(axis)) {
            room[to] /= piece_count(leaving) * piece_count(&free);
            self.lanes[dim].have.extend(free);
        }
        Some(())
    }

    /// Whether the axes of `dim` are in an order that all-to-alls and a gather cannot take apart.
    fn is_tangled(&self, dim: usize) -> bool {
        let lane = &self.lanes[dim];
        let places: Vec<_> = lane.have.iter().map(|&axis| self.destination(axis)).collect();
        places.iter().enumerate().any(|(position, &place)| {
            let previous = position.checked_sub(1).and_then(|previous| places[previous]);
            match place {
                Some((to, index)) => {
                    let is_first = to != dim && places[..position].iter().flatten().all(|&(other, _)| other != to);
                    !is_first && previous.is_none_or(|(other, at)| (other, at + 1) != (to, index))
                }
                None => {
                    previous.is_some()
                        && lane.want.is_empty()
                        && self.leaving(dim).is_none_or(|(_, count)| position + count <= places.len())
                }
            }
        })
    }

    fn gains_from_permute(&self) -> bool {
        let can_swap = |old: Option<&Axis>, new: Option<&Axis>| {
            old.zip(new).is_some_and(|(old, new)| commensurable(old.size(), new.size()))
        };
        let (have, want) = (self.all(|lane| &lane.have), self.all(|lane| &lane.want));
        self.lanes.iter().any(|lane| can_swap(lane.have.first(), lane.want.first()))
            || (0..self.lanes.len()).any(|dim| self.is_tangled(dim))
            || can_swap(have.iter().rfind(|axis| !want.contains(axis)), want.iter().rfind(|axis| !have.contains(axis)))
    }

    fn permute(&mut self) {
        let before: Vec<Axes> = self.lanes.iter().map(Lane::axes).collect();
        if self.lanes.iter().all(|lane| lane.admits(1)) && self.gains_from_permute() {
            let old = self.lanes.clone();
            self.redeal();
            // Sizes that do not divide each other can leave a dimension short.
            if !self.lanes.iter().map(Lane::pieces).eq(old.iter().map(Lane::pieces)) {
                self.lanes = old;
            }
        }
        if std::mem::take(&mut self.reorders) || !self.lanes.iter().map(Lane::axes).eq(before) {
            self.record(Move::Permute);
        }
    }

    /// Deals the axes out anew, with the same number of pieces in each dimension. Wanted axes go where they belong, or
    /// else last in another dimension, from where an all-to-all can fetch them. Those to be gathered fill up in front.
    fn redeal(&mut self) {
        let wanted = self.all(|lane| &lane.want);
        let (mut room, mut spare) = (Vec::new(), Vec::new());
        for lane in &mut self.lanes {
            let mut left = piece_count(&lane.have);
            let placed = take_front(&mut lane.want, &mut left);
            let mut unwanted: Axes = lane.have.drain(..).filter(|axis| !wanted.contains(axis)).collect();
            let displaced = take_front(&mut unwanted, &mut piece_count(&placed));
            unwanted.extend(displaced);
            lane.settled.extend(placed);
            room.push(left);
            spare.push(unwanted);
        }
        let mut misplaced = self.all(|lane| &lane.want);
        for ((lane, room), spare) in self.lanes.iter_mut().zip(&mut room).zip(&mut spare) {
            lane.have = take_any(&mut misplaced, room);
            lane.have.insert_many(0, take_any(spare, room));
        }
        let mut spare: Axes = spare.into_iter().flatten().collect();
        for (lane, room) in self.lanes.iter_mut().zip(&mut room) {
            lane.have.insert_many(0, take_any(&mut spare, room));
        }
        self.align();
    }

    /// Moves the last axes of each dimension to the one that wants them; if `exactly`, only those that it wants next.
    fn exchange(&mut self, exactly: bool) {
        for from in 0..self.lanes.len() {
            while let Some((to, count)) = self.leaving(from) {
                let start = self.lanes[from].have.len() - count;
                if exactly && !self.lanes[to].want.iter().zip(&self.lanes[from].have[start..]).all(|(a, b)| a == b) {
                    break;
                }
                let axes: Axes = self.lanes[from].have.drain(start..).collect();
                self.lanes[to].have.extend_from_slice(&axes);
                self.lanes[to].settle();
                self.record(Move::AllToAll { axes: joined(axes), from, to });
            }
        }
    }

    /// The other dimension that wants the last axes of `dim`, and how many of them.
    fn leaving(&self, dim: usize) -> Option<(usize, usize)> {
        let lane = &self.lanes[dim];
        let (last, (to, _)) =
            lane.have.iter().enumerate().rev().find_map(|(last, &axis)| Some((last, self.destination(axis)?)))?;
        let target = Some(&self.lanes[to]).filter(|_| to != dim)?;
        let start = last + 1 - lane.have[..=last].iter().rev().take_while(|axis| target.want.contains(axis)).count();
        let moved = piece_count(&lane.have[start..]);
        // Unwanted axes can come along if they will be last there too.
        let takes_rest = target.have.is_empty() && target.want[..] == lane.have[start..=last];
        let fits = lane.nests(lane.pieces(), lane.pieces() / moved) && target.admits(moved);
        (fits && (last + 1 == lane.have.len() || takes_rest)).then_some((to, lane.have.len() - start))
    }

    fn slice_all(&mut self) {
        let added: Vec<Axes> = self.lanes.iter().map(|lane| joined(lane.want.iter().copied())).collect();
        self.lanes.iter_mut().for_each(|lane| lane.settled.append(&mut lane.want));
        if added.iter().any(|axes| !axes.is_empty()) {
            self.record(Move::Slice(added));
        }
    }

    /// Gathers the axes at the end of each dimension that are of no further use, or else `all` that are not settled.
    fn gather(&mut self, all: bool) {
        let kept: Vec<usize> = (0..self.lanes.len()).map(|dim| if all { 0 } else { self.useful(dim) }).collect();
        let gathered: Vec<Axes> =
            self.lanes.iter_mut().zip(kept).map(|(lane, kept)| joined(lane.have.drain(kept..))).collect();
        if gathered.iter().any(|axes| !axes.is_empty()) {
            self.record(Move::Gather(gathered));
        }
    }

    /// How many axes of `dim` a later round can still use. Padding rules out many of those that are wanted.
    fn useful(&self, dim: usize) -> usize {
        let lane = &self.lanes[dim];
        let is_padded = self.lanes.iter().any(Lane::is_padded);
        let can_arrive = |to: usize, axis: Axis| self.lanes[to].have.is_empty() && self.lanes[to].admits(axis.size());
        let is_useful = |&axis: &Axis| {
            self.destination(axis).is_some_and(|(to, _)| !is_padded || to == dim || can_arrive(to, axis))
        };
        let count = lane.have.iter().rposition(is_useful).map_or(0, |last| last + 1);
        let left = piece_count(&lane.settled).saturating_mul(piece_count(&lane.have[..count]));
        if lane.nests(left, lane.pieces()) && lane.nests(left, lane.final_pieces()) { count } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_dims(random: &mut fastrand::Rng, sizes: &[i64], rank: usize) -> Vec<Axes> {
        let mut axes: Vec<Axis> = sizes.iter().zip(0..).map(|(&size, index)| Axis::whole(index, size)).collect();
        random.shuffle(&mut axes);
        let mut dims = vec![Axes::new(); rank + 1];
        axes.into_iter().for_each(|axis| dims[random.usize(..=rank)].push(axis));
        dims[..rank].to_vec()
    }

    /// What the move does by its definition.
    fn apply(step: &Move, dims: &mut [Axes], result: &[Axes]) {
        match step {
            Move::Slice(lists) => {
                dims.iter_mut().zip(lists).for_each(|(dim, list)| axis::append(dim, list.iter().copied()))
            }
            Move::Gather(lists) => {
                dims.iter_mut().zip(lists).for_each(|(dim, list)| *dim = axis::strip_suffix(dim, list).unwrap());
            }
            Move::AllToAll { axes, from, to } => {
                dims[*from] = axis::strip_suffix(&dims[*from], axes).unwrap();
                axis::append(&mut dims[*to], axes.iter().copied());
            }
            Move::Permute => {
                assert!(dims.iter().zip(result).all(|(old, new)| piece_count(old) == piece_count(new)));
                dims.clone_from_slice(result);
            }
        }
    }

    #[test]
    fn every_route_is_made_of_legal_moves_and_arrives() {
        let random = &mut fastrand::Rng::with_seed(8);
        for _ in 0..5000 {
            let sizes: Vec<i64> = (0..random.usize(1..5)).map(|_| [2, 2, 3, 4, 6, 8][random.usize(..6)]).collect();
            let shape: Vec<i64> =
                (0..random.usize(1..4)).map(|_| [1, 5, 10, 12, 48, 36864][random.usize(..6)]).collect();
            let [from, to] = [(); 2].map(|()| random_dims(random, &sizes, shape.len()));
            let mut dims = from.clone();
            for (step, result) in plan(&shape, &from, &to, false).unwrap() {
                apply(&step, &mut dims, &result);
                let used: Axes = dims.iter().flatten().copied().collect();
                let is_distinct =
                    used.iter().enumerate().all(|(index, axis)| !axis::any_overlap(&used[..index], &[*axis]));
                assert!(dims == result && is_distinct, "{shape:?} from {from:?} to {to:?}: {step:?}");
            }
            assert_eq!(dims, to);
        }
    }
}
