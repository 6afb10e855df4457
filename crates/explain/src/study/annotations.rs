//! The shardings that the user stated, noted before propagation mixes them with the rest.

use hashbrown::HashMap;
use smalti_ir::{Ir, Loc, Op};
use smalti_shardy::{self as sdy, AxisRefAttr, ManualComputationOp, OpKind, Site};

use super::{Study, signature, source};
use crate::Tensor;

#[derive(Clone, PartialEq, Eq)]
pub struct Annotation {
    /// `argument x`, or `the constraint at model.py:7`.
    pub subject: String,
    /// As it is stated. A `shard_map` states several.
    pub tensor: Option<Tensor>,
    pub line: Option<String>,
}

impl Annotation {
    fn at(ir: &Ir, what: &str, loc: Loc, tensor: Option<Tensor>) -> Self {
        let line = source::line_of(ir, loc);
        let subject = line.as_ref().map_or_else(|| format!("a {what}"), |line| format!("the {what} at {line}"));
        Self { subject, tensor, line }
    }

    pub fn text(&self) -> String {
        self.tensor.as_ref().map_or_else(|| self.subject.clone(), |it| format!("{}: {}", self.subject, it.sharding()))
    }
}

pub struct Annotations {
    /// Those of arguments and results, by their position among the ports.
    pub ports: Vec<Option<Annotation>>,
    /// Constraints, reshards and `shard_map`s, each location and type once.
    pub ops: Vec<Annotation>,
    by_loc: HashMap<Loc, usize>,
    port_indices: HashMap<sdy::Tensor, usize>,
}

impl Annotations {
    pub fn new(ir: &Ir, module: Op) -> Self {
        let ports = signature::ports(ir, module);
        let of_port = |port: &signature::Port| {
            let subject =
                if port.is_result { format!("the output {}", port.name) } else { format!("argument {}", port.name) };
            port.sharding(ir).map(|_| Annotation { subject, tensor: port.describe(ir).ok(), line: None })
        };
        let (mut ops, mut by_loc, mut seen) = (Vec::new(), HashMap::new(), hashbrown::HashSet::new());
        for op in module.walk(ir) {
            let what = match OpKind::of(ir, op) {
                Some(OpKind::ShardingConstraint) => "constraint",
                Some(OpKind::Reshard) => "reshard",
                Some(OpKind::ManualComputation) => "shard_map",
                _ => continue,
            };
            let value = op.results(ir).first().filter(|_| !op.is::<ManualComputationOp>(ir));
            let stated = value.map(|&value| (value.ty(ir), sdy::sharding_of(ir, value)));
            if seen.insert((op.loc(ir), stated)) {
                let tensor = stated.and_then(|(ty, sharding)| signature::describe(ir, op, what, ty, sharding).ok());
                by_loc.entry(op.loc(ir)).or_insert(ops.len());
                ops.push(Annotation::at(ir, what, op.loc(ir), tensor));
            }
        }
        by_loc.remove(&Loc::UNKNOWN);
        let port_indices = ports.iter().map(|port| port.tensor(ir)).zip(0..).collect();
        Self { ports: ports.iter().map(of_port).collect(), ops, by_loc, port_indices }
    }

    pub fn at(&self, loc: Loc) -> Option<&Annotation> {
        self.by_loc.get(&loc).map(|&index| &self.ops[index])
    }

    pub fn of_port(&self, tensor: sdy::Tensor) -> Option<&Annotation> {
        self.ports[*self.port_indices.get(&tensor)?].as_ref()
    }

    pub fn of_site(&self, ir: &Ir, site: Site) -> Annotation {
        let known = self.of_port(site.tensor).or_else(|| self.at(site.loc));
        known.cloned().unwrap_or_else(|| Annotation::at(ir, "sharding", site.loc, None))
    }
}

impl Study<'_> {
    /// The annotation because of which `axis` cuts `tensor`.
    pub(super) fn cause(&self, tensor: sdy::Tensor, axis: AxisRefAttr) -> Option<Annotation> {
        match (self.propagation.origin(self.ir, tensor, axis), tensor) {
            (Some(origin), _) => Some(self.annotations.of_site(self.ir, origin.annotation)),
            (None, sdy::Tensor::Value(value)) => self.annotations.at(value.loc(self.ir)).cloned(),
            (None, _) => None,
        }
    }
}
