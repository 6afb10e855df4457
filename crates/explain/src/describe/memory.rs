//! The buffers of a plan, by role and by the line that makes them.

use std::cmp::Reverse;

use smalti_plan::{self as plan, Buffer};

use super::Solved;
use crate::bytes::sum;
use crate::names::group;
use crate::{Holding, Memory, Role, Sample, Share};

const MAX_SAMPLES: usize = 240;

impl Solved<'_> {
    pub(super) fn memory(&self) -> Memory {
        let memory = &self.plan.memory;
        let alive = self.holdings();
        let share =
            |role: Role| Share { role, bytes: sum(alive.iter().filter(|it| it.role == role).map(|it| it.bytes)) };
        Memory {
            arguments: self.bytes_of_ports(false),
            results: self.bytes_of_ports(true),
            peak: memory.peak,
            host: memory.host_peak,
            peak_location: self.step_line(memory.peak_step as usize),
            roles: Role::ALL.map(share).into(),
            alive,
            curve: self.curve(),
        }
    }

    /// The results, or else the arguments, that are on the device.
    fn bytes_of_ports(&self, is_result: bool) -> u64 {
        let ports =
            self.problem.ports().filter(|(_, port)| port.is_result == is_result && !self.problem.is_on_host(port.node));
        sum(ports.map(|(_, port)| self.plan.sharding(port.node).local_bytes(self.problem.shape(port.node))))
    }

    fn holdings(&self) -> Vec<Holding> {
        let memory = &self.plan.memory;
        let alive =
            memory.buffers.iter().filter(|buffer| !buffer.is_on_host && buffer.life.contains(&memory.peak_step));
        let argument = |buffer: &Buffer| match buffer.role {
            plan::Role::Parameter | plan::Role::OtherArgument => self.ports.get(&buffer.node).map(|port| port.root()),
            _ => None,
        };
        let keyed =
            alive.map(|buffer| ((buffer.role, argument(buffer), self.problem.source(buffer.node).line()), buffer));
        let holding = |mut buffers: Vec<&Buffer>| {
            buffers.sort_by_key(|buffer| Reverse(buffer.bytes));
            let largest = buffers[0];
            let sizes = self
                .plan
                .sharding_by_id(largest.sharding)
                .local_dims(&self.plan.shape(self.problem, largest.tensor).dims);
            Holding {
                role: role(largest.role),
                location: self.line(largest.node),
                argument: argument(largest).map(str::to_owned),
                count: sum(buffers.iter().map(|buffer| buffer.copies)),
                bytes: sum(buffers.iter().map(|buffer| buffer.total())),
                largest: self.piece_text(largest.tensor, &sizes),
            }
        };
        let mut holdings: Vec<Holding> = group(keyed).into_iter().map(holding).collect();
        holdings.sort_by_key(|holding| Reverse(holding.bytes));
        holdings
    }

    /// Each sample is the highest of the steps that it stands for.
    fn curve(&self) -> Vec<Sample> {
        let levels: Vec<(usize, u64)> = self.plan.memory.levels.iter().copied().enumerate().collect();
        let highest = levels
            .chunks(levels.len().div_ceil(MAX_SAMPLES).max(1))
            .filter_map(|steps| steps.iter().min_by_key(|it| Reverse(it.1)));
        highest.map(|&(step, bytes)| Sample { bytes, location: self.step_line(step) }).collect()
    }

    /// The line of a step, or of the next that has one.
    fn step_line(&self, step: usize) -> Option<String> {
        self.plan.steps.iter().skip(step).take(8).find_map(|step| self.line(step.node?))
    }
}

fn role(role: plan::Role) -> Role {
    match role {
        plan::Role::Parameter => Role::Parameters,
        plan::Role::OtherArgument => Role::OtherArguments,
        plan::Role::Result => Role::Results,
        plan::Role::Saved => Role::SavedActivations,
        plan::Role::GatheredWeight => Role::GatheredWeights,
        plan::Role::Temporary => Role::Temporaries,
    }
}
