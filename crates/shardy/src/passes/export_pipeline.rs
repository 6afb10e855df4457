//! `sdy-export-pipeline`, which ends propagation and partitions as far as its options ask.

use smalti_ir::{Result, ensure};
use smalti_passes::{NamedPipeline, PassDef, Pipeline, option_choices, pass_options};

use super::import_export::{
    CLOSE_SHARDINGS, CONSTANT_MERGER, DROP_SHARDING_RULES, INSERT_EXPLICIT_RESHARDS, InsertReshards, REMOVE_DEBUG_INFO,
    SINK_DATA_FLOW_EDGES, SinkEdges,
};
use super::partition::{
    BIND_OPAQUE_OPS, COLLECTIVES, INLINE_MESHES, LEAVE_MATMUL_COLLECTIVES, OPTIMIZE, PAD, PER_OP, PerDevice, PerOp,
    RESOLVE_PERMUTATIONS, ResolvePermutations, TO_COLLECTIVES, add_all_reshards, tidy_reshards,
};
use super::pipelines::{CLOSE, EVEN_OUT, TO_RESHARDS, add_few_reshards, tidy_collectives};

pub(super) static EXPORT_PIPELINE: PassDef =
    PassDef::pipeline::<ExportPipeline>("sdy-export-pipeline", "Ends propagation, and partitions as far as asked");

option_choices! {
    /// The passes of the partitioner, in the order in which they run.
    #[derive(PartialOrd)]
    enum LastPass {
        "unspecified" => Unspecified,
        "resolve-permutation-factors" => ResolvePermutations,
        "reshard-to-collectives" => ToCollectives,
        "optimize-collectives" => Optimize,
        "pad-for-divisibility" => Pad,
        "convert-global-to-local" => ToLocal,
    }
}

pass_options! {
    struct ExportPipeline {
        /// Keep constraints and groups, and insert nothing
        "avoid-export-for-partitioning" => avoids_partitioning: bool = false,
        /// Changes nothing; accepted as jaxlib does
        "avoid-reshards-on-calls" => avoids_call_reshards: bool = false,
        /// Must be empty: --mlir-print-ir-after-all shows the stages
        "dump-directory" => dump_directory: Option<String> = None,
        /// Carry the notes of which axes were passed on to the end
        "dump-propagation-edges" => debug_edges: bool = false,
        /// Carry the notes of where axes came from to the end
        "dump-sharding-origins" => debug_origins: bool = false,
        /// Insert every collective
        "enable-insert-explicit-collectives" => inserts_collectives: bool = false,
        /// Partition op by op
        "enable-per-instruction-partitioning" => partitions_per_op: bool = false,
        /// Write each mesh out where it is used
        "inline-meshes" => inlines_meshes: bool = true,
        /// Leave each op's rule on it
        "keep-sharding-rules" => keeps_rules: bool = false,
        /// The number of devices, if they are partitions
        "partition-count" => partitions: i64 = 1,
        /// The last pass of the partitioner to run
        "partitioner-stage" => last_pass: LastPass = LastPass::Unspecified,
        /// Which ops to partition
        "per-instruction-partitioning-filter" => per_op_filter: String = String::new(),
        /// Leave those around matrix products to XLA
        "remove-all-gather-reduce-scatter-for-cmv1" => leaves_matmul_collectives: bool = false,
        /// The number of devices, if they are replicas
        "replica-count" => replicas: i64 = 1,
        /// Let each device draw its own bits, which changes them
        "rng-bit-generator-unsafe" => splits_random: bool = true,
        /// Make arguments and results divide
        "update-non-divisible-input-output-shardings" => evens_out: bool = true,
    }
}

impl NamedPipeline for ExportPipeline {
    fn expand(&self, pipeline: &mut Pipeline) -> Result<()> {
        ensure!(self.dump_directory.is_none(), "dump-directory is not supported; try --mlir-print-ir-after-all");
        let Self { debug_origins, debug_edges, .. } = *self;
        let partitions = !self.avoids_partitioning;

        pipeline.add_all(&[&CONSTANT_MERGER])?;
        pipeline.add_with(&SINK_DATA_FLOW_EDGES, SinkEdges { debug_origins, debug_edges });
        if partitions {
            pipeline.add_all(TO_RESHARDS)?;
        }
        if self.evens_out {
            pipeline.add_all(EVEN_OUT)?;
        }
        if partitions {
            pipeline.add_all(CLOSE)?;
            self.add_partitioner(pipeline)?;
        } else {
            pipeline.add_all(&[&CLOSE_SHARDINGS])?;
        }
        if debug_origins || debug_edges {
            pipeline.add_all(&[&REMOVE_DEBUG_INFO])?;
        }
        if !self.keeps_rules {
            pipeline.add_all(&[&DROP_SHARDING_RULES])?;
        }
        if partitions && self.inlines_meshes {
            pipeline.add_all(&[&INLINE_MESHES])?;
        }
        Ok(())
    }
}

impl ExportPipeline {
    fn add_partitioner(&self, pipeline: &mut Pipeline) -> Result<()> {
        match self.last_pass {
            _ if self.partitions_per_op => self.add_per_op(pipeline),
            LastPass::ToLocal => self.add_per_device(pipeline),
            LastPass::Unspecified if self.inserts_collectives => self.add_collectives(pipeline),
            LastPass::Unspecified => {
                add_few_reshards(pipeline);
                Ok(())
            }
            _ => self.add_first_passes(pipeline),
        }
    }

    fn permutations(&self) -> ResolvePermutations {
        let Self { partitions, replicas, splits_random, .. } = *self;
        ResolvePermutations { partitions, replicas, splits_random, ..ResolvePermutations::default() }
    }

    fn add_per_op(&self, pipeline: &mut Pipeline) -> Result<()> {
        ensure!(
            self.last_pass == LastPass::ToLocal,
            "enable-per-instruction-partitioning needs partitioner-stage=convert-global-to-local"
        );
        let Self { partitions, replicas, splits_random, .. } = *self;
        let filter = self.per_op_filter.clone();
        pipeline.add_all(&[&BIND_OPAQUE_OPS])?;
        add_all_reshards(pipeline);
        pipeline.add_with(&PER_OP, PerOp { filter, partitions, replicas, splits_random, ..PerOp::default() });
        tidy_collectives(pipeline);
        Ok(())
    }

    fn add_per_device(&self, pipeline: &mut Pipeline) -> Result<()> {
        pipeline.add_all(&[&BIND_OPAQUE_OPS])?;
        add_all_reshards(pipeline);
        PerDevice { permutations: self.permutations(), keeps_signature: true, ..PerDevice::default() }.add_to(pipeline)
    }

    fn add_collectives(&self, pipeline: &mut Pipeline) -> Result<()> {
        pipeline.add_with(&INSERT_EXPLICIT_RESHARDS, InsertReshards { full: true, ..InsertReshards::default() });
        tidy_reshards(pipeline);
        pipeline.add_all(COLLECTIVES)?;
        tidy_collectives(pipeline);
        if self.leaves_matmul_collectives {
            pipeline.add_all(&[&LEAVE_MATMUL_COLLECTIVES])?;
        }
        Ok(())
    }

    /// Adds the partitioner up to a pass that still leaves the tensors whole.
    fn add_first_passes(&self, pipeline: &mut Pipeline) -> Result<()> {
        add_all_reshards(pipeline);
        tidy_reshards(pipeline);
        pipeline.add_with(&RESOLVE_PERMUTATIONS, self.permutations());
        if self.last_pass >= LastPass::ToCollectives {
            tidy_reshards(pipeline);
            pipeline.add_all(&[&TO_COLLECTIVES])?;
        }
        if self.last_pass >= LastPass::Optimize {
            pipeline.add_all(&[&OPTIMIZE])?;
            tidy_collectives(pipeline);
        }
        if self.last_pass >= LastPass::Pad {
            pipeline.add_all(&[&PAD])?;
        }
        tidy_collectives(pipeline);
        Ok(())
    }
}
