//! Checks routes against the definitions of the collectives, which the search does not use.

use fastrand::Rng;

use super::{Collective, DeviceOrder, Step, find};
use crate::model::axis::{self, Axes, Axis, piece_count};
use crate::model::testing::{random_dims, random_mesh};

/// The axes after `step`. It panics if the collective cannot be applied to `before`.
fn apply(step: &Step, before: &[Axes]) -> Vec<Axes> {
    let mut dims = before.to_vec();
    match &step.collective {
        Collective::AllSlice(lists) => {
            for (dim, added) in dims.iter_mut().zip(lists) {
                axis::append(dim, added.iter().copied());
            }
        }
        Collective::AllGather(lists) => {
            for (dim, removed) in dims.iter_mut().zip(lists) {
                *dim = axis::strip_suffix(dim, removed).unwrap();
            }
        }
        Collective::AllToAll { axes, from, to } => {
            dims[*from] = axis::strip_suffix(&dims[*from], axes).unwrap();
            axis::append(&mut dims[*to], axes.iter().copied());
        }
        Collective::Permute => {
            assert!(dims.iter().zip(&step.result).all(|(old, new)| piece_count(old) == piece_count(new)));
            dims.clone_from(&step.result);
        }
    }
    dims
}

/// Finds a route, and checks that it is legal and arrives.
fn checked_route(shape: &[i64], source: &[Axes], target: &[Axes], order: DeviceOrder) -> Vec<Step> {
    let steps = find(shape, source, target, order);
    let case = || format!("{shape:?} from {source:?} to {target:?}: {steps:#?}");
    let mut dims = source.to_vec();
    for step in &steps {
        assert_eq!(apply(step, &dims), step.result, "{}", case());
        for ((&size, old), new) in shape.iter().zip(&dims).zip(&step.result) {
            assert!(axis::pieces_nest(size, piece_count(old), piece_count(new)), "{}", case());
        }
        let used: Axes = step.result.iter().flatten().copied().collect();
        assert!((0..used.len()).all(|index| axis::can_coexist(&used[..index], &[used[index]])), "{}", case());
        dims.clone_from(&step.result);
    }
    assert_eq!(dims, target, "{}", case());
    let has_permute = steps.iter().any(|step| step.collective == Collective::Permute);
    assert!(has_permute || order == DeviceOrder::Same, "{}", case());
    steps
}

fn total_pieces(dims: &[Axes]) -> i64 {
    dims.iter().map(|axes| piece_count(axes)).product()
}

/// The names of the collectives between two shardings of a tensor that all axes divide.
fn names(source: &[&[Axis]], target: &[&[Axis]]) -> Vec<&'static str> {
    let lists = |dims: &[&[Axis]]| dims.iter().map(|&axes| Axes::from(axes)).collect::<Vec<_>>();
    let steps = checked_route(&vec![48; source.len()], &lists(source), &lists(target), DeviceOrder::Same);
    steps.iter().map(|step| ["slice", "permute", "all-to-all", "gather"][place_in_round(step)]).collect()
}

fn place_in_round(step: &Step) -> usize {
    match step.collective {
        Collective::AllSlice(_) => 0,
        Collective::Permute => 1,
        Collective::AllToAll { .. } => 2,
        Collective::AllGather(_) => 3,
    }
}

#[test]
fn simple_reshards_take_the_obvious_collectives() {
    let [x, y, z] = [0, 1, 2].map(|index| Axis::whole(index, 2));
    assert!(names(&[&[x]], &[&[x]]).is_empty());
    assert_eq!(names(&[&[x, y]], &[&[y, x]]), ["permute"]);
    assert_eq!(names(&[&[x], &[]], &[&[], &[x, y]]), ["slice", "all-to-all"]);
    assert_eq!(names(&[&[x, y], &[], &[]], &[&[], &[y], &[z]]), ["slice", "all-to-all", "gather"]);
}

#[test]
fn misaligned_sub_axes_never_meet() {
    let x = Axis::whole(0, 6);
    assert_eq!(names(&[&[x.major(2)]], &[&[x.major(3)]]), ["gather", "slice"]);
}

#[test]
fn every_route_is_legal_and_arrives() {
    let random = &mut Rng::with_seed(8);
    for _ in 0..5000 {
        let mesh = random_mesh(random);
        let shape: Vec<i64> = (0..random.usize(1..4)).map(|_| [1, 5, 10, 12, 48, 36864][random.usize(..6)]).collect();
        let source = random_dims(random, &mesh, shape.len());
        let target = random_dims(random, &mesh, shape.len());
        let order = if random.u8(..4) == 0 { DeviceOrder::Different } else { DeviceOrder::Same };
        checked_route(&shape, &source, &target, order);
    }
}

#[test]
fn with_powers_of_two_one_round_is_enough_and_pieces_stay_small() {
    let random = &mut Rng::with_seed(9);
    for _ in 0..5000 {
        let mesh: Vec<Axis> = (0..random.u32(1..5)).map(|index| Axis::whole(index, 2 << random.u8(..3))).collect();
        let shape = vec![1 << 12; random.usize(1..4)];
        let source = random_dims(random, &mesh, shape.len());
        let target = random_dims(random, &mesh, shape.len());
        let fewest = total_pieces(&source).min(total_pieces(&target));
        let steps = checked_route(&shape, &source, &target, DeviceOrder::Same);
        assert!(steps.is_sorted_by_key(place_in_round), "from {source:?} to {target:?}: {steps:#?}");
        for step in steps {
            assert!(total_pieces(&step.result) >= fewest, "from {source:?} to {target:?}: {step:?}");
        }
    }
}
