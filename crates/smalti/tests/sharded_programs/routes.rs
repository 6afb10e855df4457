//! The ways in which a program can be partitioned, and the comparison of their results with the original's.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use smalti::eval::{self, Element, Number, Parameter, Tensor};
use smalti::ir::symbols;
use smalti::passes::{PassManager, Pipeline, Verification};
use smalti::stablehlo::{AxisRefAttr, ReplicaGroupMeshAxesAttr};
use smalti::{Attr, Ir, Op, Result, sdy};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    /// `smalti shard --per-device`.
    Localize,
    /// `sdy-export-pipeline`, with devices that are partitions.
    Export,
    /// The same with devices that are replicas. A program whose own collectives go between partitions keeps those.
    Replicas,
    /// `sdy-export-pipeline`, with each op in a manual computation of its own.
    OpByOp,
    /// The passes of that pipeline one by one, each with the options that it does not have by default.
    OtherOptions,
}

impl Route {
    pub const OTHERS: [Self; 4] = [Self::Export, Self::OpByOp, Self::Replicas, Self::OtherOptions];

    pub fn partition(self, ir: &mut Ir, module: Op) -> Result<()> {
        let devices = module.attr(ir, "mhlo.num_partitions").unwrap().as_int(ir).unwrap();
        let mut counts = format!("partition-count={devices}");
        if self == Self::Replicas && !module.walk(ir).any(|op| op.attr(ir, "channel_handle").is_some()) {
            counts = format!("replica-count={devices}");
            let count = ir.remove_attr(module, "mhlo.num_partitions").unwrap();
            ir.set_attr(module, "mhlo.num_replicas", count);
        }
        let export = format!("{counts} partitioner-stage=convert-global-to-local rng-bit-generator-unsafe=false");
        let passes = match self {
            Self::Localize => return sdy::Partitioner::new(ir, module)?.0.localize(ir),
            Self::Export | Self::Replicas => format!("sdy-export-pipeline{{{export}}}"),
            Self::OpByOp => format!("sdy-export-pipeline{{{export} enable-per-instruction-partitioning=true}}"),
            Self::OtherOptions => [
                "func.func(sdy-bind-opaque-ops,sdy-insert-explicit-reshards{enable-full-version=true})",
                &format!("sdy-resolve-permutation-factors{{{counts} enable-halo-exchange=false rng-bit-generator-unsafe=false}}"),
                "func.func(sdy-reshard-to-collectives),canonicalize{enable-patterns=sdy-collective region-simplify=disabled}",
                "sdy-pad-for-divisibility",
                &format!("sdy-convert-global-to-local{{{counts} per-dim-all-gather=true combine-multi-dimension-reduce-scatter=true}}"),
                "sdy-drop-sharding-and-mesh{keep-module-sharding-metadata=true}",
            ]
            .join(","),
        };
        for passes in ["sdy-propagation-pipeline", &passes] {
            let pipeline = Pipeline::parse(&smalti::pass_registry(), passes)?;
            PassManager::new(pipeline).verifying(Verification::Never).run(ir, module)?;
            ir.verify(module)?;
        }
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub enum Fault {
    Refused(String),
    Wrong(String),
}

impl Fault {
    /// Whether a smaller program fails in the same way, and not in a new one.
    pub fn is_like(&self, other: &Self) -> bool {
        let words = |text: &str| text.chars().filter(char::is_ascii_alphabetic).take(24).collect::<String>();
        match (self, other) {
            (Self::Refused(a), Self::Refused(b)) => words(a) == words(b),
            (Self::Wrong(_), Self::Wrong(_)) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(cause) => write!(f, "refused: {cause}"),
            Self::Wrong(cause) => write!(f, "wrong: {cause}"),
        }
    }
}

/// A program with what it computes as a whole.
pub struct Original {
    module: Op,
    arguments: Vec<Tensor>,
    results: Vec<Tensor>,
}

impl Original {
    pub fn run(ir: &mut Ir, module: Op) -> Result<Self> {
        let rng = &mut Rng::with_seed(0);
        let arguments: Vec<Tensor> = eval::parameters(ir, module)?.iter().map(|it| draw(rng, it)).collect();
        let results = eval::evaluate(ir, module, &arguments)?;
        Ok(Self { module, arguments, results })
    }

    pub fn compare(&self, ir: &mut Ir, route: Route) -> Result<(), Fault> {
        let module = ir.clone_op(self.module);
        catch_unwind(AssertUnwindSafe(|| route.partition(ir, module)))
            .map_err(|_| Fault::Refused("a panic".to_owned()))?
            .map_err(|error| Fault::Refused(error.message().to_owned()))?;
        if let Some(cause) = module.walk(ir).find_map(|op| unfit_for_xla(ir, op)) {
            return Err(Fault::Wrong(cause.to_owned()));
        }
        let results =
            eval::evaluate(ir, module, &self.arguments).map_err(|error| Fault::Wrong(error.message().to_owned()))?;
        assert_eq!(results.len(), self.results.len());
        for (index, (actual, expected)) in results.iter().zip(&self.results).enumerate() {
            if actual.type_name() != expected.type_name() || !actual.numbers().eq(expected.numbers()) {
                return Err(Fault::Wrong(
                    format!("result {index} is\n{actual}\nand not\n{expected}").replace('\n', "\n// "),
                ));
            }
        }
        Ok(())
    }
}

/// What is wrong for XLA with the groups of `op`, though the evaluator takes them.
fn unfit_for_xla(ir: &Ir, op: Op) -> Option<&'static str> {
    let groups = ReplicaGroupMeshAxesAttr::cast(ir, op.attr(ir, "replica_groups")?)?;
    let named = groups.mesh(ir).as_flat_symbol(ir).and_then(|name| symbols::lookup(ir, op, name)?.attr(ir, "mesh"));
    if named.unwrap_or(groups.mesh(ir)).display(ir).to_string().contains("device_ids") {
        return Some("groups are named by the axes of a mesh with device ids, which XLA ignores");
    }
    let part = |attr: Attr| {
        let axis = AxisRefAttr::cast(ir, attr)?;
        let part = axis.sub_axis_info(ir)?;
        Some((axis.name(ir), part.pre_size(ir), part.size(ir)))
    };
    let are_neighbours = |pair: &[Attr]| match (part(pair[0]), part(pair[1])) {
        (Some((name, pre_size, size)), Some((next, next_pre_size, _))) => {
            name == next && pre_size * size == next_pre_size
        }
        _ => false,
    };
    let is_split = groups.axes(ir).windows(2).any(are_neighbours);
    is_split.then_some("groups name neighbouring parts of an axis apart, on which XLA aborts")
}

/// Whole numbers up to 4, which every element type holds. None is zero, so that the padding of a piece stands out.
fn draw(rng: &mut Rng, parameter: &Parameter) -> Tensor {
    let shape: Vec<usize> = parameter.shape.iter().map(|size| size.unwrap()).collect();
    let mut signed = || f64::from(rng.i32(1..=4)) * if rng.bool() { 1.0 } else { -1.0 };
    let mut number = || match parameter.element {
        Element::Bool => Number::Int((signed() > 0.0).into()),
        Element::Int { signed: false, .. } => Number::Float(signed().abs()),
        Element::Complex(_) => {
            let mut number = Number::Float(signed()).to_complex();
            number.im = signed();
            Number::Complex(number)
        }
        _ => Number::Float(signed()),
    };
    Tensor::from_numbers(parameter.element, &shape, (0..shape.iter().product()).map(|_| number())).unwrap()
}
