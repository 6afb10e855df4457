//! Meshes and annotations as the program states them, which hold for any sizes of the axes.

use std::ops::Range;

use smallvec::SmallVec;
use smalti_ir::{Result, ensure, error};
use smalti_shardy::Reduction;
use smalti_shardy::pure::axis::{self, Axes, Axis, gcd};
use smalti_shardy::pure::{DimSharding, MeshRef, TensorSharding};

use crate::ids::{self, Id, ids};

ids! {
    /// A mesh of the program.
    MeshId;
    /// An axis. Those of all meshes are numbered together, so no two meshes share one.
    AxisId;
}

/// A device mesh.
#[derive(Clone, Debug)]
pub struct Mesh {
    /// The name of its symbol.
    pub name: String,
    pub(crate) axes: Range<usize>,
    /// Empty if the devices are in their usual order.
    pub(crate) device_ids: Vec<i64>,
    pub(crate) reference: MeshRef,
}

impl Mesh {
    /// Its axes, from major to minor.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = AxisId> + Clone + use<> {
        self.axes.clone().map(AxisId::new)
    }
}

/// An axis of a mesh.
#[derive(Clone, Debug)]
pub struct MeshAxis {
    /// Its name.
    pub name: String,
    /// The size that the program was traced for.
    pub size: i64,
    /// Its mesh.
    pub mesh: MeshId,
}

/// An axis or a part of one, as an annotation names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AxisRef {
    /// The whole axis.
    pub axis: AxisId,
    /// For a part, the size of what comes before it, and its own.
    pub part: Option<(i64, i64)>,
}

/// What an annotation says about one dimension.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DimSpec {
    /// The axes that cut it, from major to minor.
    pub axes: SmallVec<[AxisRef; 2]>,
    /// Whether propagation may add more.
    pub is_open: bool,
    /// When it takes part in propagation. Lower numbers come first.
    pub priority: Option<i64>,
}

/// An annotation: Shardy's form of JAX's `PartitionSpec`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Spec {
    /// The mesh of its axes.
    pub mesh: MeshId,
    /// One for each dimension of the tensor.
    pub dims: Vec<DimSpec>,
    /// The axes that may never cut the tensor.
    pub replicated: Vec<AxisRef>,
    /// The axes along which devices hold partial sums.
    pub unreduced: Vec<AxisRef>,
    /// For a placeholder of a search, the number of its site.
    pub site: Option<u32>,
}

impl Spec {
    /// Whether propagation can add nothing to it.
    pub fn is_closed(&self) -> bool {
        self.dims.iter().all(|dim| !dim.is_open)
    }
}

/// The meshes of a program that have axes.
#[derive(Clone, Debug, Default)]
pub struct Meshes {
    /// The meshes. Equal ones are there once.
    pub meshes: Vec<Mesh>,
    /// Their axes.
    pub axes: Vec<MeshAxis>,
}

/// The meshes, with a size for each axis.
pub(crate) struct SizedMeshes<'a> {
    meshes: &'a Meshes,
    pub sizes: &'a [i64],
    /// The mesh that stands for each mesh, and the axes of that mesh which make up each axis.
    main: Vec<MeshId>,
    parts: Vec<Axes>,
}

impl<'a> SizedMeshes<'a> {
    /// Like XLA, this reads a mesh as parts of the axes of a finer one, if both have the same devices in one order,
    /// and if that can express the parts of axes that `specs` name.
    pub fn new(meshes: &'a Meshes, sizes: &'a [i64], specs: &[Spec]) -> Result<Self> {
        let whole = |id: AxisId| if sizes[id] > 1 { smallvec::smallvec![whole_axis(id, sizes)] } else { Axes::new() };
        let parts = ids::all(sizes.len()).map(whole).collect();
        let mut sized = Self { meshes, sizes, main: ids::all(meshes.meshes.len()).collect(), parts };
        for mesh in &meshes.meshes {
            let devices = mesh.axes().try_fold(1i64, |count, axis| count.checked_mul(sizes[axis]));
            ensure!(devices.is_some(), "the mesh {} has too many devices", mesh.name);
        }
        let fineness = |&id: &MeshId| meshes.meshes[id].axes().filter(|&axis| sizes[axis] > 1).count();
        let Some(finest) = ids::all(meshes.meshes.len()).rev().max_by_key(fineness) else { return Ok(sized) };
        for other in ids::all(meshes.meshes.len()).filter(|&other| other != finest) {
            if let Some(parts) = sized.as_parts(other, finest) {
                let range = meshes.meshes[other].axes.clone();
                let own: Vec<Axes> = sized.parts.splice(range.clone(), parts).collect();
                if specs.iter().filter(|spec| spec.mesh == other).all(|spec| sized.sharding(spec).is_ok()) {
                    sized.main[other] = finest;
                } else {
                    sized.parts.splice(range, own);
                }
            }
        }
        Ok(sized)
    }

    /// Each axis of `coarse` in terms of the axes of `fine`.
    fn as_parts(&self, coarse: MeshId, fine: MeshId) -> Option<Vec<Axes>> {
        let meshes = &self.meshes.meshes;
        if self.devices(coarse) != self.devices(fine) || meshes[coarse].device_ids != meshes[fine].device_ids {
            return None;
        }
        let mut unused: Vec<Axis> = self.axes_of(fine).into_iter().rev().collect();
        meshes[coarse].axes().map(|axis| take_major(&mut unused, self.sizes[axis])).collect()
    }

    fn devices(&self, mesh: MeshId) -> i64 {
        self.meshes.meshes[mesh].axes().map(|axis| self.sizes[axis]).product()
    }

    /// The axes of `mesh` that have more than one device.
    pub fn axes_of(&self, mesh: MeshId) -> Axes {
        let axes = self.meshes.meshes.get(mesh.index()).into_iter().flat_map(Mesh::axes);
        axes.filter(|&axis| self.sizes[axis] > 1).map(|axis| whole_axis(axis, self.sizes)).collect()
    }

    pub fn mesh_of(&self, axis: Axis) -> MeshId {
        self.meshes.axes[axis.index as usize].mesh
    }

    /// Axes of size 1 are left out.
    pub fn resolve(&self, refs: impl IntoIterator<Item = AxisRef>) -> Result<Axes> {
        let mut axes = Axes::new();
        for AxisRef { axis, part } in refs {
            let Some((pre_size, size)) = part else {
                axis::append(&mut axes, self.parts[axis].iter().copied());
                continue;
            };
            let mut unused: Vec<Axis> = self.parts[axis].iter().rev().copied().collect();
            let part = take_major(&mut unused, pre_size).and_then(|_| take_major(&mut unused, size));
            let name = &self.meshes.axes[axis].name;
            let misfit = || error!("{name:?}:({pre_size}){size} is no part of an axis of size {}", self.sizes[axis]);
            axis::append(&mut axes, part.ok_or_else(misfit)?);
        }
        Ok(axes)
    }

    pub fn resolve_whole(&self, axes: &[AxisId]) -> Axes {
        axis::canonical_set(axes.iter().flat_map(|&axis| self.parts[axis].iter().copied()))
    }

    pub fn sharding(&self, spec: &Spec) -> Result<TensorSharding> {
        let dim = |dim: &DimSpec| {
            Ok(DimSharding {
                axes: self.resolve(dim.axes.iter().copied())?,
                closed: !dim.is_open,
                priority: dim.priority,
            })
        };
        Ok(TensorSharding {
            mesh: self.meshes.meshes[self.main[spec.mesh]].reference,
            dims: spec.dims.iter().map(dim).collect::<Result<_>>()?,
            replicated: axis::canonical_set(self.resolve(spec.replicated.iter().copied())?),
            unreduced: axis::canonical_set(self.resolve(spec.unreduced.iter().copied())?),
            reduction: Reduction::Sum,
        })
    }
}

/// Takes the next `devices` from `unused`, which has the most major axis last. Fails if no cut falls there.
fn take_major(unused: &mut Vec<Axis>, mut devices: i64) -> Option<Axes> {
    let mut taken = Axes::new();
    while devices > 1 {
        let next = unused.pop()?;
        let size = gcd(devices, next.size());
        if size != devices && size != next.size() {
            return None;
        }
        taken.push(next.major(size));
        unused.extend(next.minor(size));
        devices /= size;
    }
    Some(taken)
}

pub(crate) fn whole_axis(id: AxisId, sizes: &[i64]) -> Axis {
    Axis::whole(id.index() as u32, sizes[id])
}

/// The whole axis that `axis` is a part of.
pub fn axis_id(axis: Axis) -> AxisId {
    AxisId::new(axis.index as usize)
}
