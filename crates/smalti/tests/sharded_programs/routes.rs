//! The ways in which a program can be partitioned, and the comparison of their results with the original's.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use smalti::eval::{self, Element, Number, Parameter, Tensor};
use smalti::ir::symbols;
use smalti::passes::{PassManager, Pipeline, Verification};
use smalti::stablehlo::ReplicaGroupMeshAxesAttr;
use smalti::{Ir, Op, Result, sdy};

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
        // The evaluator would follow the order of such a mesh, and XLA does not.
        if module.walk(ir).any(|op| has_groups_on_reordered_mesh(ir, op)) {
            return Err(Fault::Wrong("groups are named by the axes of a mesh that has device ids".to_owned()));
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

fn has_groups_on_reordered_mesh(ir: &Ir, op: Op) -> bool {
    let Some(groups) = op.attr(ir, "replica_groups").and_then(|attr| ReplicaGroupMeshAxesAttr::cast(ir, attr)) else {
        return false;
    };
    let named = groups.mesh(ir).as_flat_symbol(ir).and_then(|name| symbols::lookup(ir, op, name)?.attr(ir, "mesh"));
    named.unwrap_or(groups.mesh(ir)).display(ir).to_string().contains("device_ids")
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
