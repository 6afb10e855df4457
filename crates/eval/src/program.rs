//! A module as a function of whole tensors: which devices run it, and how arguments and results lie on them.

use smalti_ir::{Function, Ir, LocKind, Op, Result, Type, bail, ensure, error, symbols};
use smalti_shardy::{self as sdy, ShardingPerValueAttr};
use smalti_stablehlo::stablehlo::ReplicaIdOp;

use crate::devices::{Grid, Placement, Transfers, check_device_count, require_equal_copies};
use crate::element::Element;
use crate::limits::Preflight;
use crate::machine::{Datum, Functions, Machine, tensor_types};
use crate::offsets::Shape;
use crate::ops::shapes::{concatenate, split};
use crate::tensor::Tensor;
use crate::{Evaluation, Parameter};

/// The attributes in which a per-device program says how its arguments and results are sharded.
const PARAMETER_SHARDINGS: &str = "sdy.parameters_shardings";
const OUTPUT_SHARDINGS: &str = "sdy.output_shardings";

/// How arguments and results are spread over the devices.
enum Distribution {
    /// The program takes and gives whole tensors.
    Whole,
    /// Each replica has one entry along a first dimension that the program does not see, as under `jax.pmap`.
    Stacked,
    /// The program is that of each device, and sees one piece.
    Sharded { arguments: Vec<Placement>, results: Vec<Placement> },
}

pub(crate) struct Program<'a> {
    ir: &'a Ir,
    functions: Functions,
    entry: Function,
    grid: Grid,
    distribution: Distribution,
}

impl<'a> Program<'a> {
    /// `module` must be verified.
    pub fn new(ir: &'a Ir, module: Op) -> Result<Self> {
        let entry = entry_function(ir, module)?;
        let declared = |name: &str| {
            let count = module.attr(ir, name).and_then(|attr| attr.as_int(ir));
            count.and_then(|count| usize::try_from(count).ok()).unwrap_or(1).max(1)
        };
        let mut grid = Grid { replicas: declared("mhlo.num_replicas"), partitions: declared("mhlo.num_partitions") };
        let placements = |name: &str, types: &[Type]| -> Result<Option<Vec<Placement>>> {
            let Some(list) = module.attr(ir, name).and_then(|attr| ShardingPerValueAttr::cast(ir, attr)) else {
                return Ok(None);
            };
            let shardings = list.shardings(ir);
            ensure!(
                shardings.len() == types.len(),
                "{name} has {} shardings for {} values",
                shardings.len(),
                types.len()
            );
            // The tensors in a tuple all have its sharding.
            let mut placements = Vec::new();
            for (sharding, &ty) in shardings.iter().zip(types) {
                for ty in tensor_types(ir, &[ty]) {
                    placements.push(Placement::new(ir, entry.into(), ty, sharding, |_| true)?);
                }
            }
            Ok(Some(placements))
        };

        let distribution = match (
            placements(PARAMETER_SHARDINGS, entry.inputs(ir))?,
            placements(OUTPUT_SHARDINGS, entry.outputs(ir))?,
        ) {
            (Some(arguments), Some(results)) => {
                let ids = arguments.iter().chain(&results).flat_map(Placement::devices);
                let count = ids.map(|id| id.saturating_add(1)).max().unwrap_or(1).max(grid.len());
                let are_replicas = grid.replicas > 1 || uses_replicas(ir, module);
                grid = if are_replicas {
                    Grid { replicas: count, partitions: 1 }
                } else {
                    Grid { replicas: 1, partitions: count }
                };
                check_device_count(count)?;
                Distribution::Sharded { arguments, results }
            }
            _ => {
                grid.partitions = grid.partitions.max(largest_manual_mesh(ir, module));
                check_device_count(grid.replicas)?;
                if grid.replicas > 1 { Distribution::Stacked } else { Distribution::Whole }
            }
        };
        Ok(Self { ir, functions: Functions::new(ir, module), entry, grid, distribution })
    }

    /// The whole tensors that the program takes.
    pub fn parameters(&self) -> Result<Vec<Parameter>> {
        let ir = self.ir;
        let mut parameters = Vec::new();
        for (position, &argument) in self.entry.arguments(ir).iter().enumerate() {
            // An export names the arguments that it adds, such as the index of the platform.
            let added = self.entry.argument_attrs(ir, position).get(ir, "jax.global_constant");
            for ty in tensor_types(ir, &[argument.ty(ir)]) {
                let Some(local) = ty.shape(ir) else {
                    bail!("arguments of type {} cannot be evaluated", ty.display(ir))
                };
                let mut shape: Vec<Option<usize>> = local.iter().map(|&size| size.try_into().ok()).collect();
                match &self.distribution {
                    Distribution::Whole => {}
                    Distribution::Stacked => shape.insert(0, Some(self.grid.replicas)),
                    Distribution::Sharded { arguments, .. } => {
                        for (dim, size) in shape.iter_mut().enumerate() {
                            *size = size.map(|size| size.saturating_mul(arguments[parameters.len()].piece_count(dim)));
                        }
                    }
                }
                let name = match argument.loc(ir).kind(ir) {
                    LocKind::Name { name, .. } => Some(name),
                    _ => None,
                };
                let name = added.and_then(|attr| attr.as_name(ir)).or(name).map(|name| name.as_str(ir).to_owned());
                parameters.push(Parameter { index: parameters.len(), name, element: Element::of(ir, ty)?, shape });
            }
        }
        Ok(parameters)
    }

    /// The devices on which the entry function starts.
    fn device_ids(&self) -> Vec<usize> {
        match self.distribution {
            Distribution::Sharded { .. } => (0..self.grid.len()).collect(),
            _ => (0..self.grid.replicas).map(|replica| self.grid.id(replica, 0)).collect(),
        }
    }

    /// Fails if the program is too large, or has what cannot be evaluated.
    pub fn check(&self) -> Result<()> {
        for parameter in self.parameters()? {
            let sizes: Shape = parameter.shape.iter().map(|size| size.unwrap_or(1)).collect();
            crate::limits::element_count(&sizes).map_err(|error| error.about(parameter.label()))?;
        }
        let partitions = if self.is_partitioned() { 1 } else { self.grid.partitions };
        Preflight::check(self.ir, &self.functions, self.entry.body(self.ir), self.device_ids().len(), partitions)
    }

    fn is_partitioned(&self) -> bool {
        self.grid.partitions == 1 || matches!(self.distribution, Distribution::Sharded { .. })
    }

    pub fn run(&self, arguments: &[Tensor], infeed: &[Tensor]) -> Result<Evaluation> {
        let ir = self.ir;
        self.check()?;
        let parameters = self.parameters()?;
        crate::check_argument_count(&parameters, arguments.len())?;
        for (parameter, argument) in parameters.iter().zip(arguments) {
            parameter.check(argument)?;
        }
        for tensor in arguments.iter().chain(infeed) {
            crate::limits::element_count(tensor.shape())?;
        }

        let ids = self.device_ids();
        let mut inputs = Vec::new();
        for (index, &id) in ids.iter().enumerate() {
            let mut pieces = arguments.iter().enumerate();
            let mut next = |_| {
                let (position, whole) = pieces.next().ok_or_else(|| error!("an argument is missing"))?;
                match &self.distribution {
                    Distribution::Whole => Ok(whole.clone()),
                    Distribution::Stacked => split(whole, 0, ids.len())?[index].reshape(&whole.shape()[1..]),
                    Distribution::Sharded { arguments, .. } => arguments[position].piece(whole, id),
                }
            };
            inputs.push(
                self.entry.inputs(ir).iter().map(|&ty| Datum::assemble(ir, ty, &mut next)).collect::<Result<_>>()?,
            );
        }

        let mut transfers = Transfers::default();
        transfers.infeed.extend(infeed.iter().cloned());
        let mut machine = Machine::new(ir, &self.functions, self.grid, self.is_partitioned(), transfers);
        let mut outputs = vec![Vec::new(); ids.len()];
        for (returned, tensors) in machine.call(self.entry.body(ir), &ids, inputs)?.into_iter().zip(&mut outputs) {
            Datum::Tuple(returned).flatten_into(tensors);
        }
        let unread = machine.transfers.infeed.len();
        ensure!(
            unread == 0,
            "the program read only {} of the {} tensors of its infeed",
            infeed.len() - unread,
            infeed.len()
        );

        let result = |index: usize| {
            let pieces: Vec<&Tensor> = outputs.iter().map(|tensors| &tensors[index]).collect();
            self.join(index, &pieces).map_err(|error| error.about(format_args!("result {index}")))
        };
        let results = (0..outputs[0].len()).map(result).collect::<Result<_>>()?;
        Ok(Evaluation { results, outfeed: machine.transfers.outfeed, checks: machine.checks })
    }

    /// The whole result at `index`, from what each device has returned.
    fn join(&self, index: usize, pieces: &[&Tensor]) -> Result<Tensor> {
        match &self.distribution {
            Distribution::Whole => Ok(pieces[0].clone()),
            Distribution::Stacked => {
                let entry = |piece: &&Tensor| piece.reshape(&[&[1], piece.shape()].concat());
                concatenate(&pieces.iter().map(entry).collect::<Result<Vec<_>>>()?, 0)
            }
            Distribution::Sharded { results, .. } => {
                let placement = &results[index];
                let held: Vec<(usize, &Tensor)> = placement.devices().iter().map(|&id| (id, pieces[id])).collect();
                placement.join(&held, require_equal_copies)
            }
        }
    }
}

/// `main`, or else the only public function.
fn entry_function(ir: &Ir, module: Op) -> Result<Function> {
    let functions = module.children(ir).filter_map(|op| Function::of(ir, op));
    let defined: Vec<Function> = functions.filter(|function| !function.is_declaration(ir)).collect();
    if let Some(&main) = defined.iter().find(|function| function.name(ir).as_str(ir) == "main") {
        return Ok(main);
    }
    let public: Vec<Function> = defined.into_iter().filter(|&function| !symbols::is_private(ir, function)).collect();
    match public[..] {
        [only] => Ok(only),
        _ => bail!("the module has no function @main, and {} public functions in place of one", public.len()),
    }
}

/// Whether a per-device program was written for replicas. Their collectives have no channel.
fn uses_replicas(ir: &Ir, module: Op) -> bool {
    module.walk(ir).any(|op| {
        let is_collective = op.attr(ir, "replica_groups").or(op.attr(ir, "source_target_pairs")).is_some();
        op.is::<ReplicaIdOp>(ir) || (is_collective && op.attr(ir, "channel_handle").is_none())
    })
}

/// How many partitions the manual computations of `module` need.
fn largest_manual_mesh(ir: &Ir, module: Op) -> usize {
    let mut largest = 1;
    for op in module.walk(ir).filter_map(|op| op.cast::<sdy::ManualComputationOp>(ir)) {
        let lists = [op.in_shardings(ir), op.out_shardings(ir)];
        let shardings = lists.into_iter().flat_map(|list| list.shardings(ir));
        let meshes = shardings.filter_map(|sharding| sdy::mesh_of(ir, op, sharding));
        largest = meshes.map(|mesh| mesh.device_count(ir) as usize).fold(largest, usize::max);
    }
    largest
}
