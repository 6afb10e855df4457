//! Makes the report: propagates, inserts collectives, and follows the program as it would run.

mod annotations;
mod collectives;
mod memory;
mod run;
pub mod signature;
mod source;
mod trips;
mod warnings;
mod why;

use smalti_ir::{Ir, Op, Result, ensure, symbols};
use smalti_shardy::{Partitioner, Propagation};

use self::annotations::Annotations;
use self::run::Run;
use self::signature::Port;
use crate::{Memory, ShardOptions, ShardReport, Tensor, bytes};

/// Reports on how `module` is sharded. The module stays as it is.
pub fn shard(ir: &mut Ir, module: impl Into<Op>) -> Result<ShardReport> {
    shard_with(ir, module, &ShardOptions::default())
}

/// Reports on how `module` would be sharded with the changes in `options`. The module stays as it is.
pub fn shard_with(ir: &mut Ir, module: impl Into<Op>, options: &ShardOptions) -> Result<ShardReport> {
    let copy = ir.clone_op(module);
    let report = report_on(ir, copy, options);
    ir.erase(copy).and(report)
}

/// What is known once shardings are propagated.
struct Study<'a> {
    ir: &'a Ir,
    ports: &'a [Port],
    annotations: &'a Annotations,
    propagation: &'a Propagation,
}

fn report_on(ir: &mut Ir, module: Op, options: &ShardOptions) -> Result<ShardReport> {
    let mut notes = Vec::from_iter(options.specialize(ir, module)?);
    signature::expect_mesh(ir, module)?;
    options.change(ir, module)?;
    notes.extend(source::advice(ir, module));
    source::skip_wrappers(ir, module);
    let annotations = Annotations::new(ir, module);
    let (partitioner, propagation) = Partitioner::new(ir, module)?;
    notes.extend(propagation.warnings().iter().map(|warning| warning.message().to_owned()));
    let ports = signature::ports(ir, module);
    let study = Study { ir, ports: &ports, annotations: &annotations, propagation: &propagation };
    let explanations = options.why.iter().map(|query| study.explain(module, query)).collect::<Result<Vec<_>>>()?;

    partitioner.insert_collectives(ir)?;
    let study = Study { ir, ports: &ports, annotations: &annotations, propagation: &propagation };
    let entries = signature::entries(ir, module);
    ensure!(!entries.is_empty(), "the program has no public function to report on");
    let run = Run::of(ir, &entries)?;
    let tensors = |is_result| {
        ports
            .iter()
            .filter(|port| port.is_result == is_result)
            .map(|port| port.describe(ir))
            .collect::<Result<Vec<_>>>()
    };
    let (arguments, results) = (tensors(false)?, tensors(true)?);
    if run.has_unknown_sizes {
        notes.push("Tensors whose size is not known count as 0 bytes.".to_owned());
    }
    let total = |tensors: &[Tensor]| bytes::sum(tensors.iter().filter_map(|tensor| tensor.bytes_per_device));
    let meshes = signature::meshes(ir, module);
    let memory = Memory { arguments: total(&arguments), results: total(&results), ..study.memory(&run) };
    ensure!(memory.peak < u64::MAX, "the memory that this program needs overflows");
    let collectives = collectives::list(ir, &run);
    if bytes::sum(collectives.iter().map(|collective| collective.total())) == u64::MAX {
        notes.push("The traffic overflows 64 bits, and is given as the largest number that they hold.".to_owned());
    }
    Ok(ShardReport {
        name: symbols::name(ir, module).map_or("module", |name| name.as_str(ir)).to_owned(),
        collectives,
        warnings: study.warnings(&run, memory.peak, meshes.iter().any(|mesh| mesh.devices > 1)),
        explanations: explanations.concat(),
        meshes,
        memory,
        arguments,
        results,
        notes,
    })
}

/// Sorts `items` into groups by their keys, in the order in which the keys first come.
pub fn group<K: Eq + std::hash::Hash, T>(items: impl IntoIterator<Item = (K, T)>) -> Vec<Vec<T>> {
    let (mut indices, mut groups) = (hashbrown::HashMap::new(), Vec::<Vec<T>>::new());
    for (key, item) in items {
        let index = *indices.entry(key).or_insert(groups.len());
        groups.resize_with(indices.len(), Vec::new);
        groups[index].push(item);
    }
    groups
}

/// `all_gather` for `sdy.all_gather`.
fn short_name(name: &str) -> &str {
    name.split_once('.').map_or(name, |(_, short)| short)
}
