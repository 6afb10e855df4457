//! Why a tensor is sharded as it is.

use std::cmp::Reverse;

use smalti_ir::{Result, ensure};
use smalti_plan::{History, NodeId, Port};

use super::Solved;
use crate::names::{self, group};
use crate::{Cause, Explanation, Link, Tensor};

/// A line can make very many tensors.
const MAX_TENSORS: usize = 4;

impl Solved<'_> {
    pub(super) fn explain(&self, queries: &[String]) -> Result<Vec<Explanation>> {
        let history = self.plan.history(self.problem);
        let ports: Vec<&Port> = self.problem.ports().map(|(_, port)| port).collect();
        let names: Vec<&str> = ports.iter().map(|port| &port.name[..]).collect();
        let mut explanations = Vec::new();
        for query in queries {
            let place = query.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)));
            match (names::matching(&names, query), place) {
                (Err(_), Some((file, line))) => {
                    let values = self.made_at(file, line);
                    ensure!(!values.is_empty(), "no op of the program comes from {query}, or XLA simplifies it away");
                    for id in values {
                        let source = self.problem.source(id);
                        let tensor = self.tensor(source.primitive().unwrap_or(source.op()), id);
                        explanations.push(self.explanation(&history, id, tensor, self.line(id)));
                    }
                }
                (positions, _) => {
                    for port in positions?.into_iter().map(|position| ports[position]) {
                        explanations.push(self.explanation(&history, port.node, self.port(port), None));
                    }
                }
            }
        }
        Ok(explanations)
    }

    /// The largest values that a line makes, with one of each shape and sharding.
    fn made_at(&self, file: &str, line: u32) -> Vec<NodeId> {
        let is_value = |id: &NodeId| !self.ports.contains_key(id) && self.problem.shape(*id).element.bits > 0;
        let is_there = |&id: &NodeId| self.problem.source(id).frames().any(|frame| frame.is_at(file, line));
        let values = self.problem.nodes().filter(is_value).filter(is_there);
        let alike = group(values.map(|id| ((self.problem.shape(id), self.plan.sharding(id)), id)));
        let mut values: Vec<NodeId> = alike.into_iter().map(|alike| alike[0]).collect();
        values.sort_by_key(|&id| Reverse(self.problem.shape(id).count()));
        values.truncate(MAX_TENSORS);
        values
    }

    fn explanation(&self, history: &History<'_>, id: NodeId, tensor: Tensor, location: Option<String>) -> Explanation {
        let mut causes = Vec::new();
        for (dim, axes) in self.plan.sharding(id).dims.iter().enumerate() {
            for &axis in axes {
                let origin = history.origin(id, axis);
                let annotation = origin.as_ref().map(|origin| self.annotation_text(origin.annotation));
                let chain =
                    origin.iter().flat_map(|origin| &origin.chain).filter_map(|&node| self.link(node)).collect();
                let annotation = annotation.unwrap_or_else(|| "an unknown annotation".to_owned());
                causes.push(Cause { axis: self.axis(axis), dim, annotation, chain });
            }
        }
        Explanation { tensor, location, causes }
    }

    /// JAX gives no lines to the ops of its own small functions, so those are left out.
    fn link(&self, node: NodeId) -> Option<Link> {
        if self.ports.contains_key(&node) {
            return Some(Link { op: "return".to_owned(), location: None });
        }
        Some(Link { op: self.problem.source(node).op().to_owned(), location: Some(self.line(node)?) })
    }
}
