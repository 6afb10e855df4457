//! The two kinds of answer: the program's own annotations on a mesh of other sizes, and new annotations.

use smalti_ir::{Ir, Op, Result};

use super::classes::Classes;
use super::explore::Entry;
use super::knobs::{self, Cuts, KnobKind};
use super::rewrite::{self, Annotations, Fixed, Kept, NamedCuts, Wrapping};
use super::roles::{Parallelism, Role, Roles};
use super::sites::Site;
use super::space::{AxisOptions, Space, Storage};
use super::{AxisUse, Constraint, Goal};
use crate::CollectiveKind;
use crate::ids::{self, Id};
use crate::mesh::{AxisId, MeshAxis};
use crate::problem::Problem;
use crate::program::Operation;

/// The new axes before those of the program: one that cuts nothing, and two for the batch.
const LEADING_AXES: usize = 3;

/// The new axes after them, for all other roles.
const TRAILING_AXES: usize = 5;

/// The last new axes, which have no role.
const FREE_AXES: [&str; 2] = ["x", "y"];

/// A problem with the space of its candidates.
pub struct Family {
    pub problem: Problem,
    pub space: Space,
    /// For each axis, whether the program has it of its own.
    is_own: Vec<bool>,
    /// Those of [`free`](super::free), unless the mesh cannot grow.
    pub free_axes: Option<[AxisId; 2]>,
    /// Whether its candidates differ only in the sizes of the axes.
    pub keeps_annotations: bool,
}

impl Family {
    /// `None` if no annotation names an axis.
    pub fn resizing(problem: Problem) -> Option<Self> {
        let axes = &problem.meshes().axes;
        let mut is_named = vec![false; axes.len()];
        for dim in problem.program.specs.values().iter().flat_map(|spec| &spec.dims) {
            // JAX stacks what varies between devices along all axes, which says nothing about any of them.
            let is_stack = dim.axes.len() > 2 && dim.axes.len() == axes.len();
            if !is_stack {
                for named in &dim.axes {
                    is_named[named.axis] = true;
                }
            }
        }
        let role = Role { parallelism: Parallelism::None, classes: Vec::new() };
        let options = |&is_named: &bool| is_named.then(|| AxisOptions::new(role.clone(), &[Storage::Replicated], &[]));
        let space = Space::new(is_named.iter().map(options).collect(), Vec::new(), &Classes::new(&problem, &[]));
        let is_possible = is_named.contains(&true) && problem.meshes().meshes.len() == 1;
        is_possible.then(|| Self {
            is_own: vec![true; is_named.len()],
            problem,
            space,
            free_axes: None,
            keeps_annotations: true,
        })
    }

    /// `None` if the annotations cannot be replaced.
    pub fn fresh(ir: &mut Ir, module: Op, sites: &[Site], kept: &Kept) -> Result<Option<Self>> {
        let (own, can_grow) = match rewrite::fixed(ir, module, kept) {
            Fixed::Nothing => (Vec::new(), true),
            Fixed::Axes { mesh, can_grow } => (mesh, can_grow),
            Fixed::Everything => return Ok(None),
        };
        let [leading, trailing] = if can_grow { [LEADING_AXES, TRAILING_AXES] } else { [0; 2] };
        let own_axes = leading..leading + own.len();
        let new_axes = if can_grow { leading + trailing + FREE_AXES.len() } else { 0 };
        let mut mesh: Vec<(String, i64)> = (0..new_axes).map(|index| (format!("smalti {index}"), 1)).collect();
        mesh.splice(leading..leading, own);
        let is_own: Vec<bool> = (0..mesh.len()).map(|index| own_axes.contains(&index)).collect();

        let placeholders = sites.iter().map(|site| (site, Wrapping::Placeholder)).collect();
        let draft =
            rewrite::annotated(ir, module, &Annotations { mesh, kept, ports: Vec::new(), sites: placeholders })?;
        let problem = Problem::new(ir, draft);
        ir.erase(draft)?;
        let problem = problem?;

        let site_nodes = knobs::site_nodes(&problem, sites.len());
        let classes = Classes::new(&problem, &site_nodes);
        let knobs = knobs::find(&problem, &classes, &site_nodes);
        let roles = Roles::new(&problem, &classes);
        let any_storage = [Storage::Everything, Storage::State, Storage::Replicated];
        let options = |role: Role, storages: &[Storage]| AxisOptions::new(role, storages, &knobs);

        // The order is that of the mesh: replicas, data and FSDP, the program's own axes, the other roles, the free
        // axes.
        let mut axis_options: Vec<Option<AxisOptions>> = Vec::new();
        let mut found = if can_grow { roles.found(trailing + 1) } else { Vec::new() };
        if can_grow {
            let data = found.first().is_some_and(|role| role.parallelism == Parallelism::Data).then(|| found.remove(0));
            axis_options.push(Some(options(
                Role { parallelism: Parallelism::None, classes: Vec::new() },
                &[Storage::Replicated],
            )));
            axis_options.push(data.clone().map(|role| options(role, &[Storage::Replicated, Storage::State])));
            axis_options.push(data.map(|role| options(role, &[Storage::Everything])));
        }
        axis_options
            .extend(own_axes.map(|axis| roles.of_named(AxisId::new(axis)).map(|role| options(role, &any_storage))));
        axis_options.extend(found.into_iter().take(trailing).map(|role| Some(options(role, &any_storage))));
        axis_options.resize_with(is_own.len(), || None);
        let free_axes = can_grow.then(|| [2, 1].map(|back| AxisId::new(is_own.len() - back)));
        Ok(Some(Self {
            space: Space::new(axis_options, knobs, &classes),
            problem,
            is_own,
            free_axes,
            keeps_annotations: false,
        }))
    }

    /// Lets the program's own axes keep their sizes where `goal` asks for that. So do those along which a `shard_map`
    /// permutes, since it lists their devices, unless the mesh cannot have them.
    pub fn fix_axes(&mut self, goal: &Goal) {
        let program = &self.problem.program;
        let mut is_traced = vec![false; self.is_own.len()];
        for kind in program.kinds.values() {
            if let Some(Operation::Collective { kind: CollectiveKind::Permute, axes, .. }) = kind.operation() {
                for it in axes.iter() {
                    is_traced[it.axis] = true;
                }
            }
        }
        for axis in ids::all::<AxisId>(is_traced.len()) {
            is_traced[axis] |= goal.keeps_shard_maps && self.problem.is_manual(axis);
        }
        let axes = self.problem.meshes().axes.iter().zip(is_traced);
        let traced: i64 =
            axes.clone().filter(|&(_, is_traced)| is_traced).fold(1, |size, (axis, _)| size.saturating_mul(axis.size));
        let stays = |(axis, is_traced): (&MeshAxis, bool)| {
            (goal.kept_axes.contains(&axis.name) || is_traced && goal.devices % traced == 0).then_some(axis.size)
        };
        self.space.fixed = axes.map(stays).collect();
        if self.space.fixed.iter().flatten().any(|&size| size > 1) {
            self.free_axes = None;
        }
    }

    /// The axes that the mesh of `entry` has. A new one is named after what it does.
    pub fn axes(&self, entry: &Entry) -> Vec<(AxisId, AxisUse)> {
        let known = &self.problem.meshes().axes;
        let mut axes: Vec<(AxisId, AxisUse)> = Vec::new();
        let is_unsharded = !self.is_own.contains(&true) && entry.strategy.iter().all(|setting| setting.size == 1);
        for axis in ids::all::<AxisId>(known.len()) {
            let setting = entry.strategy[axis];
            // A mesh needs an axis, even for one device.
            if setting.size == 1 && !self.is_own[axis] && !(is_unsharded && axes.is_empty()) {
                continue;
            }
            let options = if self.keeps_annotations { None } else { self.space.axis_options[axis].as_ref() };
            let purpose = options.map(|options| (options.role.parallelism, options.storages[setting.storage]));
            let free = self.free_axes.and_then(|free| free.iter().position(|&it| it == axis));
            let stem = match purpose {
                _ if self.is_own[axis] => &known[axis].name[..],
                Some((Parallelism::Data, Storage::Everything)) => "fsdp",
                Some((Parallelism::Data, _)) => "data",
                Some((Parallelism::Expert, _)) => "expert",
                Some((Parallelism::Sequence, _)) => "sequence",
                Some((Parallelism::Tensor, _)) => "tensor",
                Some((Parallelism::None, _)) => "replica",
                None => free.map_or("replica", |position| FREE_AXES[position]),
            };
            let is_free = |name: &String| {
                let is_taken = known.iter().any(|it| it.name == *name) || axes.iter().any(|(_, it)| it.name == *name);
                self.is_own[axis] || !is_taken
            };
            let mut names = [stem.to_owned()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
            axes.push((axis, AxisUse { name: names.find(is_free).unwrap_or_default(), size: setting.size, purpose }));
        }
        axes
    }

    /// A copy of `module` with the annotations of `entry`, and the constraints among them. The program's own axes keep
    /// the sizes that they were traced for.
    pub fn write(
        &self,
        ir: &mut Ir,
        module: Op,
        sites: &[Site],
        kept: &Kept,
        entry: &Entry,
    ) -> Result<(Op, Vec<Constraint>)> {
        if self.keeps_annotations {
            return Ok((ir.clone_op(module), Vec::new()));
        }
        let axes = self.axes(entry);
        let named = |cuts: &Cuts| -> NamedCuts {
            let name = |id: &AxisId| axes.iter().find(|(axis, _)| axis == id).map(|(_, it)| it.name.clone());
            cuts.iter().map(|dim| dim.iter().filter_map(name).collect()).collect()
        };
        let mut ports = vec![None; self.problem.ports().count()];
        let mut wrappings: Vec<(&Site, Wrapping)> = sites.iter().map(|site| (site, Wrapping::Nothing)).collect();
        let mut constraints = Vec::new();
        for (knob, cuts) in self.space.knobs.iter().zip(&entry.candidate.cuts) {
            let Some(cuts) = cuts.as_ref().map(named) else { continue };
            for &port in &knob.ports {
                ports[port] = Some(cuts.clone());
            }
            if let KnobKind::Site(site) = knob.kind {
                constraints.push(Constraint {
                    calls: sites[site].calls.clone(),
                    shape: sites[site].dims.to_vec(),
                    dims: cuts.clone(),
                });
                wrappings[site].1 = Wrapping::Constraint(cuts);
            }
        }
        let traced = |(axis, it): &(AxisId, AxisUse)| (it.name.clone(), self.problem.meshes().axes[*axis].size);
        let annotations = Annotations { mesh: axes.iter().map(traced).collect(), kept, ports, sites: wrappings };
        Ok((rewrite::annotated(ir, module, &annotations)?, constraints))
    }
}
