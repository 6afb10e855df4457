//! Reads the ops that keep their sharding rule.

use smalti_ir::{Attr, Ir, Op, Result, Type};
use smalti_shardy::pure::{RuleId, chlo_rule};
use smalti_stablehlo::chlo::OpKind as Chlo;
use smalti_stablehlo::stablehlo::{self as hlo, OpKind as Hlo};

use super::Importer;
use crate::collective::CollectiveKind;
use crate::program::{Backend, Convolution, CustomCall, Dims, Kernel, Kind, Lookup, Operands, Operation, Ruled};
use crate::program::{Element, Shape, Window};

impl Importer<'_> {
    pub(super) fn ruled(&mut self, op: Op) -> Result<Operands> {
        let ir = self.ir;
        let shapes = op.result_types(ir).map(|ty| self.shape(op, ty)).collect::<Result<Vec<_>>>()?;
        let kind = match self.reduce(op) {
            Some(reduce) => reduce,
            None => Kind::Ruled(Box::new(self.describe(op)?)),
        };
        let operands = self.operands(op);
        if let [shape] = shapes[..] {
            return Ok(smallvec::smallvec![self.add(kind, operands, shape)]);
        }
        let nothing = Shape { dims: Dims::new(), element: Element { ty: Type::I1, bits: 0, is_float: false } };
        let nothing = self.program.shapes.intern(nothing);
        let whole = self.add(kind, operands, nothing);
        Ok(shapes
            .into_iter()
            .enumerate()
            .map(|(index, shape)| self.add(Kind::Project(index), [whole], shape))
            .collect())
    }

    fn describe(&mut self, op: Op) -> Result<Ruled> {
        let ir = self.ir;
        let operation = self.operation(op).unwrap_or(Operation::Other);
        let rule = match chlo_rule(ir, op) {
            Some(rule) => Some(self.program.rules.intern(rule.completed())),
            None => self.program.rules.of(ir, op)?,
        };
        let rule = rule.filter(|&rule| self.fits(op, rule));
        let has_effects = match Hlo::of(ir, op) {
            Some(Hlo::CustomCall) => op.attr(ir, "has_side_effect").and_then(Attr::as_bool) == Some(true),
            Some(kind) => matches!(kind, Hlo::Infeed | Hlo::Outfeed | Hlo::Send | Hlo::Recv),
            None => !smalti_ir::effects::is_effect_free(ir, op),
        };
        let mut ruled =
            Ruled { op: operation, rule, name: op.op_name(ir), attributes: op.properties(ir).into(), has_effects };
        if let Operation::CustomCall(call) = &ruled.op {
            // Each call of a `custom_partitioning` has the address of a Python object of its own.
            if matches!(call.kernel, Kernel::CustomPartitioning | Kernel::CudnnAttention) {
                ruled.attributes.clear();
            }
            if call.target == "tpu_custom_call" {
                self.program.backend = Backend::Tpu;
            }
        }
        // Two ops may differ only in their bodies.
        let bodies = op.walk(ir).skip(1).take(MAX_BODY).flat_map(|inner| {
            let name = Attr::from(ir.intern(inner.name(ir)));
            std::iter::once(Some(name)).chain(inner.properties(ir).iter().copied())
        });
        ruled.attributes.extend(bodies);
        Ok(ruled)
    }

    /// Whether `rule` has the ranks of the tensors of `op`.
    fn fits(&self, op: Op, rule: RuleId) -> bool {
        let ir = self.ir;
        let ranks = op.operand_types(ir).chain(op.result_types(ir)).map(|ty| ty.rank(ir).unwrap_or(0));
        ranks.eq(self.program.rules.get(rule).tensors.iter().map(Vec::len))
    }

    fn operation(&self, op: Op) -> Option<Operation> {
        let ir = self.ir;
        match Chlo::of(ir, op) {
            Some(Chlo::RaggedDot) => return Some(Operation::RaggedDot),
            Some(Chlo::TopK) => return Some(Operation::TopK),
            _ => {}
        }
        let collective = |kind| self.collective(kind, op.attr(ir, "replica_groups"), false);
        let rank = op.operands(ir).first().and_then(|operand| operand.ty(ir).rank(ir)).unwrap_or(0);
        Some(match Hlo::of(ir, op)? {
            Hlo::AllGather => collective(CollectiveKind::AllGather),
            Hlo::AllReduce | Hlo::CrossReplicaSum | Hlo::CollectiveReduce => collective(CollectiveKind::AllReduce),
            Hlo::ReduceScatter => collective(CollectiveKind::ReduceScatter),
            Hlo::AllToAll => collective(CollectiveKind::AllToAll),
            Hlo::CollectiveBroadcast => collective(CollectiveKind::Broadcast),
            Hlo::CollectivePermute => {
                self.collective(CollectiveKind::Permute, op.attr(ir, "source_target_pairs"), false)
            }
            Hlo::Convolution => Operation::Convolution(convolution(ir, op.cast(ir)?)),
            Hlo::ReduceWindow => {
                let op = op.cast::<hlo::ReduceWindowOp>(ir)?;
                let steps = [op.window_strides(ir), op.base_dilations(ir), op.window_dilations(ir)];
                Operation::Window(windows(ir, op.window_dimensions(ir), steps, op.padding(ir)))
            }
            Hlo::SelectAndScatter => {
                let op = op.cast::<hlo::SelectAndScatterOp>(ir)?;
                let sizes = op.window_dimensions(ir).map_or_else(|| vec![1; rank], <[i64]>::to_vec);
                Operation::Window(windows(ir, &sizes, [op.window_strides(ir), None, None], op.padding(ir)))
            }
            Hlo::Gather => Operation::Gather(gather(ir, op.cast(ir)?)),
            Hlo::Scatter => Operation::Scatter(scatter(ir, op.cast(ir)?)?),
            Hlo::Sort => {
                let dim = op.cast::<hlo::SortOp>(ir)?.dimension(ir);
                Operation::Sort(usize::try_from(if dim < 0 { dim + rank as i64 } else { dim }).ok()?)
            }
            Hlo::RngBitGenerator => Operation::RandomBits,
            Hlo::CustomCall => self.custom_call(op.cast(ir)?),
            _ => return None,
        })
    }

    fn custom_call(&self, op: hlo::CustomCallOp) -> Operation {
        let ir = self.ir;
        let target = op.call_target_name(ir).as_str(ir);
        let config = op.attr(ir, "backend_config");
        let setting = |name: &str| {
            let typed = [config, op.attr(ir, "mhlo.backend_config")].into_iter().flatten();
            typed.filter_map(|config| config.as_dict(ir)).find_map(|config| config.get(ir, name))
        };
        let says = |words: &str| config.and_then(|config| config.as_str(ir)).is_some_and(|text| text.contains(words));
        let is_set = |name: &str| setting(name).is_some_and(|flag| flag.as_bool() == Some(true));
        let batch_rank = || {
            let attrs = op.attr(ir, "mhlo.frontend_attributes")?.as_dict(ir)?;
            attrs.get(ir, "num_batch_dims")?.as_str(ir)?.parse().ok()
        };
        let kernel = match target {
            "ragged_all_to_all" => return self.collective(CollectiveKind::AllToAll, setting("replica_groups"), true),
            "mhlo.topk" => return Operation::TopK,
            "AllocateBuffer" => Kernel::Allocation,
            "CustomSPMDPartitioning" if is_cudnn_attention(ir, *op) => Kernel::CudnnAttention,
            "CustomSPMDPartitioning" => Kernel::CustomPartitioning,
            _ if says(r#""has_communication": true"#) => Kernel::Communicating,
            _ if is_set("uses_xla_collective_metadata") => Kernel::Communicating,
            _ => batch_rank().map_or(Kernel::Other, Kernel::Batched),
        };
        let aliases = op.attr(ir, "output_operand_aliases").and_then(|list| list.as_array(ir)).unwrap_or_default();
        let aliases = aliases.iter().filter_map(|&alias| {
            let alias = hlo::OutputOperandAliasAttr::cast(ir, alias)?;
            let result = alias.output_tuple_indices(ir).first().copied().unwrap_or(0);
            Some((usize::try_from(result).ok()?, usize::try_from(alias.operand_index(ir)).ok()?))
        });
        let kernel_name = op.attr(ir, "kernel_name").or_else(|| setting("name")).and_then(|name| name.as_str(ir));
        Operation::CustomCall(CustomCall {
            target: target.to_owned(),
            kernel,
            kernel_name: kernel_name.map(str::to_owned),
            estimate: config.and_then(|config| cost_estimate(config.as_str(ir)?)),
            aliases: aliases.collect(),
        })
    }
}

/// The FLOPs and the bytes that the configuration of a Pallas kernel for TPUs states.
fn cost_estimate(config: &str) -> Option<[u64; 2]> {
    // The text before it is the kernel, which is long.
    let (_, rest) = config.split_once(r#""cost_estimate":"#)?;
    let estimate: serde_json::Value = serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()?;
    Some(["flops", "bytes_accessed"].map(|key| estimate[key].as_f64().unwrap_or(0.0) as u64))
}

/// How many ops of a body tell it from another.
const MAX_BODY: usize = 32;

/// JAX does not name the kernel. It takes query, key and value, and then seven optional inputs, of which those that
/// are not given have no elements.
fn is_cudnn_attention(ir: &Ir, op: Op) -> bool {
    let shapes: Vec<&[i64]> = op.operand_types(ir).map(|ty| ty.shape(ir).unwrap_or_default()).collect();
    shapes.len() >= 10 && shapes[..3].iter().all(|shape| shape.len() == 4) && shapes[3..10].contains(&&[0][..])
}

fn windows(ir: &Ir, sizes: &[i64], steps: [Option<&[i64]>; 3], padding: Option<Attr>) -> Vec<Window> {
    let padding = padding.and_then(|padding| padding.as_dense(ir)?.ints());
    let padding: Vec<i64> = padding.into_iter().flatten().take(2 * sizes.len()).collect();
    let window = |(dim, &size): (usize, &i64)| {
        let [stride, input_dilation, dilation] =
            steps.map(|list| list.and_then(|it| it.get(dim)).copied().unwrap_or(1));
        let span = (size - 1).saturating_mul(dilation).saturating_add(1);
        Window { span, stride, padding_low: padding.get(2 * dim).copied().unwrap_or(0), input_dilation }
    };
    sizes.iter().enumerate().map(window).collect()
}

fn convolution(ir: &Ir, op: hlo::ConvolutionOp) -> Convolution {
    let dims = op.dimension_numbers(ir);
    let kernel = op.rhs(ir).ty(ir).shape(ir).unwrap_or_default();
    let places =
        [dims.input_spatial_dimensions(ir), dims.kernel_spatial_dimensions(ir), dims.output_spatial_dimensions(ir)];
    let taps: Vec<i64> = places[1].iter().map(|&dim| kernel.get(dim as usize).copied().unwrap_or(1)).collect();
    let windows = windows(ir, &taps, [op.window_strides(ir), op.lhs_dilation(ir), op.rhs_dilation(ir)], op.padding(ir));
    let spatial = windows.into_iter().enumerate().map(|(index, window)| (places.map(|it| it[index] as usize), window));
    let pair = |first: i64, second: i64| [first as usize, second as usize];
    Convolution {
        batch: pair(dims.input_batch_dimension(ir), dims.output_batch_dimension(ir)),
        input_feature: pair(dims.input_feature_dimension(ir), dims.kernel_input_feature_dimension(ir)),
        output_feature: pair(dims.kernel_output_feature_dimension(ir), dims.output_feature_dimension(ir)),
        spatial: spatial.collect(),
        feature_groups: op.feature_group_count(ir),
        batch_groups: op.batch_group_count(ir),
    }
}

/// Whether `indices` hold one index.
fn is_single(ir: &Ir, indices: smalti_ir::Value, vector_dim: i64) -> bool {
    let shape = indices.ty(ir).shape(ir).unwrap_or_default();
    shape.iter().zip(0..).all(|(&size, dim)| size == 1 || dim == vector_dim)
}

fn gather(ir: &Ir, op: hlo::GatherOp) -> Lookup {
    let dims = op.dimension_numbers(ir);
    let is_single = is_single(ir, op.start_indices(ir), dims.index_vector_dim(ir));
    let single_window = is_single.then(|| op.slice_sizes(ir).into());
    Lookup { indexed: dims.start_index_map(ir).into(), overwrites: false, single_window }
}

fn scatter(ir: &Ir, op: hlo::ScatterOp) -> Option<Lookup> {
    let dims = op.scatter_dimension_numbers(ir);
    let body = op.regions(ir).first()?;
    let overwrites = body.ops(ir).next_back()?.operands(ir).first() == body.arguments(ir).last();
    let mut single_window = None;
    if op.results(ir).len() == 1 && is_single(ir, op.scatter_indices(ir), dims.index_vector_dim(ir)) {
        let update = op.updates(ir)[0].ty(ir).shape(ir)?;
        let mut sizes = dims.update_window_dims(ir).iter().map(|&dim| update[dim as usize]);
        let is_dropped =
            |dim| dims.inserted_window_dims(ir).contains(&dim) || dims.input_batching_dims(ir).contains(&dim);
        let rank = op.results(ir)[0].ty(ir).rank(ir)? as i64;
        single_window = (0..rank).map(|dim| if is_dropped(dim) { Some(1) } else { sizes.next() }).collect();
    }
    Some(Lookup { indexed: dims.scatter_dims_to_operand_dims(ir).into(), overwrites, single_window })
}
