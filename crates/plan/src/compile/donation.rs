//! Which result takes the place of each donated argument. XLA pairs them by the size of their pieces alone.

use hashbrown::HashMap;

use crate::partition::DeviceProgram;
use crate::problem::Problem;
use crate::program::{Kind, NodeId};

/// What becomes of a donated argument.
#[derive(Clone, Copy, Debug)]
pub struct Donation {
    /// The argument.
    pub argument: NodeId,
    /// The result that takes its place.
    pub result: Option<NodeId>,
}

/// An argument gets its own update if that fits, and else any result that is left.
pub fn pair(problem: &Problem, device: &DeviceProgram) -> Vec<Donation> {
    let program = &problem.program;
    let size = |id: NodeId| (device.instructions[device.values[id]].bytes, problem.is_on_host[id], problem.copies(id));
    let mut donations = Vec::new();
    let mut is_taken = vec![false; program.nodes.len()];
    for (port, argument) in problem.standing_arguments() {
        if matches!(program.kind(argument), Kind::Argument { is_donated: true, .. }) {
            let update = problem.weights.updates[port].map(|result| problem.port(result).node);
            let result = update.filter(|&result| size(result) == size(argument));
            if let Some(result) = result {
                is_taken[result] = true;
            }
            donations.push(Donation { argument, result });
        }
    }
    let mut left: HashMap<_, Vec<NodeId>> = HashMap::new();
    for result in program.ids().rev().filter(|&id| matches!(program.kind(id), Kind::Result { .. }) && !is_taken[id]) {
        left.entry(size(result)).or_default().push(result);
    }
    for donation in donations.iter_mut().filter(|donation| donation.result.is_none()) {
        donation.result = left.get_mut(&size(donation.argument)).and_then(Vec::pop);
    }
    donations
}
