//! How much a device holds from step to step, and what it holds at the peak.

use std::cmp::Reverse;

use hashbrown::HashMap;
use smalti_ir::Value;

use super::run::{Buffer, Run};
use super::{Study, group, signature};
use crate::{Holding, Memory, Sample, bytes};

const MAX_SAMPLES: usize = 300;

/// An argument, or else a line.
type Holder<'a> = (Option<&'a str>, Option<String>);

impl Study<'_> {
    /// All but the totals of arguments and results.
    pub(super) fn memory(&self, run: &Run) -> Memory {
        let levels = levels(run);
        let highest = |steps: &[usize]| steps.iter().copied().min_by_key(|&step| Reverse(levels[step])).unwrap_or(0);
        let sample = |step: usize| Sample { bytes: levels[step], location: run.line(self.ir, run.steps[step]) };
        let steps: Vec<usize> = (0..levels.len()).collect();
        let peak = highest(&steps);
        let alive = run.buffers.iter().filter(|buffer| buffer.bytes > 0 && run.life(buffer).contains(&peak));
        Memory {
            peak: levels[peak],
            peak_location: sample(peak).location,
            alive: self.holdings(run, alive).into_iter().map(|(holding, _)| holding).collect(),
            curve: steps.chunks(steps.len().div_ceil(MAX_SAMPLES)).map(|steps| sample(highest(steps))).collect(),
            ..Memory::default()
        }
    }

    /// Groups `buffers` by their argument or line, the largest group first. Each comes with its largest buffer.
    pub(super) fn holdings<'r>(
        &self,
        run: &Run,
        buffers: impl Iterator<Item = &'r Buffer>,
    ) -> Vec<(Holding, &'r Buffer)> {
        let ir = self.ir;
        let roots: HashMap<Value, &str> =
            self.ports.iter().filter_map(|it| Some((it.argument(ir)?, it.root()))).collect();
        let keyed = buffers.map(|buffer| {
            let root = roots.get(&buffer.value).copied();
            let key = (root, if root.is_none() { run.line(ir, run.steps[buffer.first]) } else { None });
            (key.clone(), (key, buffer))
        });
        let holding = |members: Vec<(Holder<'_>, &'r Buffer)>| {
            let ((root, line), largest) = members.iter().min_by_key(|(_, buffer)| Reverse(buffer.bytes))?;
            let holding = Holding {
                location: line.clone(),
                argument: root.map(str::to_owned),
                count: members.len() as u64,
                bytes: bytes::sum(members.iter().map(|(_, buffer)| buffer.bytes)),
                largest: signature::shape_text(ir, largest.local_type),
            };
            Some((holding, *largest))
        };
        let mut holdings: Vec<_> = group(keyed).into_iter().filter_map(holding).collect();
        holdings.sort_by_key(|(holding, _)| Reverse(holding.bytes));
        holdings
    }
}

/// The bytes that are alive at each step.
fn levels(run: &Run) -> Vec<u64> {
    let mut changes = vec![0i128; run.steps.len() + 1];
    for buffer in &run.buffers {
        let life = run.life(buffer);
        changes[life.start] += i128::from(buffer.bytes);
        changes[life.end] -= i128::from(buffer.bytes);
    }
    let level = |level: &mut i128, change: &i128| {
        *level += change;
        Some(u64::try_from(*level).unwrap_or(u64::MAX))
    };
    changes[..run.steps.len()].iter().scan(0, level).collect()
}
