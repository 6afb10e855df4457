//! Arguments that should be donated, and those whose donation does nothing.

use hashbrown::{HashMap, HashSet};

use super::{Finding, FindingKind, Review};
use crate::program::{Kind, NodeId, Operation, PortId};

impl Review<'_> {
    pub(super) fn donations(&self) -> Vec<Finding> {
        let problem = self.problem;
        let donations: HashMap<NodeId, Option<NodeId>> =
            self.plan.memory.donations.iter().map(|it| (it.argument, it.result)).collect();
        let taken: HashSet<NodeId> = donations.values().flatten().copied().collect();
        let free_results = problem.ports().filter(|(_, port)| port.is_result && !taken.contains(&port.node));
        let mut free_by_shape = HashMap::new();
        for (result, port) in free_results {
            free_by_shape.entry(problem.shape(port.node)).or_insert(result);
        }

        let mut findings = Vec::new();
        for (argument, node) in problem.standing_arguments().filter(|&(_, node)| !problem.is_on_host(node)) {
            let update =
                problem.weights.updates[argument].filter(|&result| !taken.contains(&problem.port(result).node));
            let kind = match donations.get(&node) {
                Some(Some(_)) => continue,
                Some(None) => {
                    let result = update.or_else(|| free_by_shape.get(problem.shape(node)).copied());
                    FindingKind::UnusableDonation { argument, result }
                }
                None if update.is_some_and(|result| self.is_state(argument, result)) => {
                    FindingKind::MissingDonation { argument }
                }
                None => continue,
            };
            findings.push(self.about(node, kind, self.piece_bytes(node)));
        }
        findings
    }

    /// Whether the caller likely replaces `argument` by `result`, which could take its buffer. The input of a plain
    /// elementwise function may well be needed again.
    fn is_state(&self, argument: PortId, result: PortId) -> bool {
        let program = &self.problem.program;
        let port = self.problem.port(argument);
        let result = self.problem.port(result).node;
        let overwrites = |&user: &NodeId| {
            let kind = program.kind(user);
            matches!(kind, Kind::DynamicUpdateSlice) || matches!(kind.operation(), Some(Operation::Scatter(_)))
        };
        let is_kept = self.problem.weights.is_weight[argument]
            || port.root() != port.name
            || self.problem.users[port.node].iter().any(overwrites);
        is_kept && self.piece_bytes(port.node) == self.piece_bytes(result) && !self.problem.is_on_host(result)
    }
}
