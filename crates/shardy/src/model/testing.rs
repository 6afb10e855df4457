//! Random meshes and shardings, for the tests of the pure algorithms.

use fastrand::Rng;
use smalti_ir::Context;

use super::axis::{self, Axes, Axis};
use super::{DimSharding, MeshRef, TensorSharding};
use crate::dialect::MeshAttr;

/// The whole axes of a mesh.
pub fn random_mesh(random: &mut Rng) -> Vec<Axis> {
    let sizes = [2, 2, 3, 4, 6, 8, 12];
    (0..random.u32(1..5)).map(|index| Axis::whole(index, sizes[random.usize(..sizes.len())])).collect()
}

/// `axes` as sub-axes of prime sizes, the smallest first within each axis.
pub fn digits(axes: &[Axis]) -> Vec<Axis> {
    let mut digits = Vec::new();
    for &axis in axes {
        let mut rest = Some(axis);
        while let Some(part) = rest {
            let prime = (2..).find(|prime| part.size() % prime == 0).unwrap();
            digits.push(part.major(prime));
            rest = part.minor(prime);
        }
    }
    digits
}

/// The axes of each of `rank` dimensions. All sub-axes are runs of [`digits`], so those of two calls align.
pub fn random_dims(random: &mut Rng, mesh: &[Axis], rank: usize) -> Vec<Axes> {
    let mut parts = Vec::new();
    for &axis in mesh {
        if random.u8(..3) == 0 { parts.extend(digits(&[axis])) } else { parts.push(axis) }
    }
    random.shuffle(&mut parts);
    let mut dims = vec![Axes::new(); rank];
    for part in parts {
        // A part that falls on no dimension stays unused.
        if let Some(dim) = dims.get_mut(random.usize(..=rank)) {
            axis::append(dim, [part]);
        }
    }
    dims
}

/// A sharding with open dimensions. Its mesh is a mere label, since the pure algorithms never look into one.
pub fn open_sharding(dims: impl IntoIterator<Item = Axes>) -> TensorSharding {
    thread_local! {
        static MESH: MeshRef = {
            let cx = Context::new();
            cx.register(&crate::DIALECT).unwrap();
            MeshRef::inline(MeshAttr::new_unchecked(&cx, &[], &[]))
        };
    }
    TensorSharding::new(MESH.with(|mesh| *mesh), dims.into_iter().map(DimSharding::open).collect())
}
