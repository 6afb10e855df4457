//! What solving a problem gives: shardings, collectives, work and buffers, all as numbers.

use smalti_ir::{Result, ensure, error};
use smalti_shardy::pure::axis::{self, Axes, Axis, gcd};

use crate::collective::Collective;
use crate::compile::{self, Memory, Schedule, Step};
use crate::history::History;
use crate::ids::{Interner, Lists};
use crate::mesh::{AxisId, DimSpec, SizedMeshes, Spec, whole_axis};
use crate::partition::{self, DeviceProgram, InstructionId, Sharded};
use crate::problem::Problem;
use crate::program::{Kind, NodeId, PortId, Shape};
use crate::propagate::{self, Propagation};
use crate::sharding::{Sharding, ShardingId, ceil_div};

/// What a problem leaves open.
#[derive(Clone, Debug)]
pub struct Choice {
    pub(crate) sizes: Vec<i64>,
    shardings: Vec<(PortId, Spec)>,
    /// The annotations that a search gives to any values.
    pub(crate) pins: Vec<(Vec<NodeId>, Spec)>,
}

impl Choice {
    /// The mesh and the annotations that the program has.
    pub fn as_traced(problem: &Problem) -> Self {
        Self::with_sizes(problem.meshes().axes.iter().map(|axis| axis.size).collect())
    }

    pub(crate) fn with_sizes(sizes: Vec<i64>) -> Self {
        Self { sizes, shardings: Vec::new(), pins: Vec::new() }
    }

    /// Gives an axis another size, of 1 or more.
    pub fn resize(&mut self, axis: AxisId, size: i64) {
        self.sizes[axis] = size;
    }

    /// Gives an argument or result another annotation. That also goes for its counterparts in folded layers.
    pub fn shard(&mut self, port: PortId, spec: Spec) {
        self.shardings.push((port, spec));
    }

    pub(crate) fn shardings(&self) -> &[(PortId, Spec)] {
        &self.shardings
    }
}

/// What XLA makes of a problem under one choice.
pub struct Plan {
    pub(crate) sizes: Vec<i64>,
    /// The shapes in `shard_map`s that differ from those that were traced, in the order of their nodes.
    stretched: Vec<(NodeId, Shape)>,
    pub(crate) propagation: Propagation,
    pub(crate) shardings: Interner<ShardingId, Sharding>,
    pub(crate) sharding_of: Vec<ShardingId>,
    pub(crate) device: DeviceProgram,
    /// The kernels and collectives of a device in their order, with the body of each loop once.
    pub steps: Vec<Step>,
    /// For each collective that has a step, all that run as one with it.
    pub(crate) combined: Lists<InstructionId>,
    /// What a device holds during those steps.
    pub memory: Memory,
}

impl Problem {
    /// What XLA would make of the program under `choice`. The same choice always gives the same plan.
    pub fn solve(&self, choice: &Choice) -> Result<Plan> {
        ensure!(choice.sizes.iter().all(|&size| size >= 1), "an axis needs a size of 1 or more");
        for (port, spec) in &choice.shardings {
            let port = self.port(*port);
            let rank = self.shape(port.node).dims.len();
            ensure!(
                spec.dims.len() == rank,
                "{} has {rank} dimensions, but its new sharding has {}",
                port.name,
                spec.dims.len()
            );
        }
        let meshes = SizedMeshes::new(self.meshes(), &choice.sizes, self.program.specs.values())?;
        let manual_axes: Vec<Axes> =
            self.program.manuals.values().iter().map(|axes| meshes.resolve_whole(axes)).collect();
        let propagation = propagate::propagate(self, &meshes, choice, &manual_axes)?;
        let (mut shardings, sharding_of) = self.final_shardings(&propagation);

        let stretched = self.stretched_shapes(&choice.sizes);
        let mut shapes: Vec<&Shape> = self.nodes().map(|id| self.shape(id)).collect();
        for (id, shape) in &stretched {
            shapes[*id] = shape;
        }
        self.check_manual_pieces(&shapes, &shardings, &sharding_of, &manual_axes)?;
        let example = propagation.initial.first().map(|&(_, propagated, _)| &propagation.shardings[propagated]);
        let sharded = Sharded {
            problem: self,
            meshes: &meshes,
            manual_axes: &manual_axes,
            shapes: &shapes,
            sharding_of: &sharding_of,
            example,
        };
        let mut device = partition::partition(&sharded, &mut shardings)?;
        let (Schedule { steps, combined, .. }, memory) = compile::compile(self, &mut device)?;
        let sizes = choice.sizes.clone();
        Ok(Plan { sizes, stretched, propagation, shardings, sharding_of, device, steps, combined, memory })
    }

    /// Whether the axes of each annotated argument and result divide its dimensions in `plan`, as JAX demands.
    pub(crate) fn divides_ports(&self, plan: &Plan) -> bool {
        self.ports().all(|(_, port)| {
            let pieces =
                |dim: &DimSpec| dim.axes.iter().map(|it| it.part.map_or(plan.sizes[it.axis], |part| part.1)).product();
            let cuts = self.spec(port.node).into_iter().flat_map(|spec| &spec.dims).map(pieces);
            cuts.zip(self.program.dims(port.node)).all(|(pieces, size): (i64, _)| size % pieces == 0)
        })
    }

    /// The first sharding is that of a scalar.
    fn final_shardings(&self, propagation: &Propagation) -> (Interner<ShardingId, Sharding>, Vec<ShardingId>) {
        let mut shardings = Interner::default();
        let mut by_rank = vec![shardings.intern(Sharding::replicated(0))];
        let mut known_ids: Vec<Option<ShardingId>> = Vec::new();
        let mut sharding_of = |id: NodeId| {
            let dims = self.program.dims(id);
            let Some(propagated) = propagation.current[self.ties.holders[id]] else {
                while by_rank.len() <= dims.len() {
                    by_rank.push(shardings.intern(Sharding::replicated(by_rank.len())));
                }
                return by_rank[dims.len()];
            };
            known_ids.resize(known_ids.len().max(propagated.index() + 1), None);
            let known = *known_ids[propagated.index()]
                .get_or_insert_with(|| shardings.intern(Sharding::of(&propagation.shardings[propagated])));
            if !matches!(self.program.kind(id), Kind::Argument { .. } | Kind::Result { .. }) {
                return known;
            }
            // A runtime holds no padding, and JAX cannot name a part of an axis that propagation has added.
            let fits = |(dim, &size): (&smalti_shardy::pure::DimSharding, &i64)| {
                let even = axis::admitted_prefix(&dim.axes, |axis, pieces| {
                    Some(gcd(axis.size(), size / pieces)).filter(|&fit| fit > 1).map(|fit| axis.major(fit))
                });
                axis::admitted_prefix(&even, |axis, _| (dim.closed || axis.is_whole()).then_some(axis))
            };
            let is_plain = shardings[known]
                .dims
                .iter()
                .zip(dims)
                .all(|(axes, size)| size % axis::piece_count(axes) == 0 && axes.iter().all(|it| it.is_whole()));
            if is_plain {
                return known;
            }
            let propagated = &propagation.shardings[propagated];
            shardings.intern(Sharding {
                dims: propagated.dims.iter().zip(dims).map(fits).collect(),
                unreduced: propagated.unreduced.clone(),
            })
        };
        let all = self.nodes().map(&mut sharding_of).collect();
        (shardings, all)
    }

    /// The shapes in `shard_map`s that change with the sizes of their axes.
    fn stretched_shapes(&self, sizes: &[i64]) -> Vec<(NodeId, Shape)> {
        let traced = |axis: AxisId| self.meshes().axes[axis].size;
        if self.meshes().axes.iter().zip(sizes).all(|(axis, &size)| axis.size == size) {
            return Vec::new();
        }
        let stretched = self.stretches.chunk_by(|a, b| a.node == b.node).map(|stretches| {
            let mut shape = self.shape(stretches[0].node).clone();
            for along_dim in stretches.chunk_by(|a, b| a.dim == b.dim) {
                let size = &mut shape.dims[along_dim[0].dim];
                let mut divisor = 1i64;
                for stretch in along_dim {
                    let mut ratio = [sizes[stretch.axis], traced(stretch.axis)];
                    ratio.rotate_left(usize::from(stretch.power < 0));
                    *size = size.saturating_mul(ratio[0].saturating_pow(stretch.power.unsigned_abs()));
                    divisor = divisor.saturating_mul(ratio[1].saturating_pow(stretch.power.unsigned_abs()));
                }
                *size = ceil_div(*size, divisor);
            }
            (stretches[0].node, shape)
        });
        stretched.collect()
    }

    /// JAX refuses a `shard_map` whose axes do not divide a dimension.
    fn check_manual_pieces(
        &self,
        shapes: &[&Shape],
        shardings: &Interner<ShardingId, Sharding>,
        sharding_of: &[ShardingId],
        manual_axes: &[Axes],
    ) -> Result<()> {
        for (entrance, position) in &self.entrances {
            let whole = self.program.operands(*entrance)[0];
            let manual = &manual_axes[self.program.nodes[*entrance].manual];
            for (dim, (size, axes)) in shapes[whole].dims.iter().zip(&shardings[sharding_of[whole]].dims).enumerate() {
                let pieces = axis::piece_count(&axis::intersection(axes, manual));
                if size % pieces != 0 {
                    let error =
                        error!("a shard_map cannot cut dimension {dim}, of size {size}, into {pieces} equal pieces");
                    return Err(error.at(position.clone()));
                }
            }
        }
        Ok(())
    }
}

impl Plan {
    /// The size of an axis.
    pub fn size(&self, axis: AxisId) -> i64 {
        self.sizes[axis]
    }

    pub(crate) fn whole_axis(&self, axis: AxisId) -> Axis {
        whole_axis(axis, &self.sizes)
    }

    /// The whole tensor; in a `shard_map`, the piece that the function sees. `problem` is the one that was solved.
    pub fn shape<'a>(&'a self, problem: &'a Problem, id: NodeId) -> &'a Shape {
        let stretched = self.stretched.binary_search_by_key(&id, |&(node, _)| node);
        stretched.map_or(problem.shape(id), |position| &self.stretched[position].1)
    }

    /// The sharding of a value.
    pub fn sharding(&self, id: NodeId) -> &Sharding {
        &self.shardings[self.sharding_of[id]]
    }

    /// One of the shardings that a collective or a buffer names.
    pub fn sharding_by_id(&self, id: ShardingId) -> &Sharding {
        &self.shardings[id]
    }

    /// The collectives that run.
    pub fn collectives(&self) -> impl Iterator<Item = &Collective> + Clone {
        self.device.collectives.iter().filter(|collective| collective.is_running())
    }

    /// The bytes of all collectives on one device, in one run of the program.
    pub fn traffic(&self) -> u64 {
        self.collectives().map(Collective::total).fold(0, u64::saturating_add)
    }

    /// Tells where each axis of each value comes from. `problem` is the one that was solved.
    pub fn history<'a>(&'a self, problem: &'a Problem) -> History<'a> {
        History::new(problem, &self.propagation)
    }
}
