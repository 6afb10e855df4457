//! Runs the workgroups of a launch on all cores, with the result of running them one after another.
//!
//! A batch of workgroups runs side by side on *speculation*: each sees global memory as it was before the batch, and
//! keeps its writes in a [`Journal`]. The journals are then committed in order, for as long as no workgroup has read what
//! an earlier one of the batch wrote. The first that has, or that met an atomic or a fault, runs again alone on the real
//! memory. So do ever more after it if speculation keeps failing.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smalti_ir::Result;
use smalti_ir::interrupt::{self, Interrupt};

use super::journal::{Batch, Journal};
use super::workgroup::Workgroup;
use super::{Host, Places, Regions, Runner, Status};
use crate::Launch;

/// Fewer steps than this are not worth the start of a thread.
const MIN_PARALLEL_STEPS: u64 = 20_000;

/// About how many steps each thread takes in a batch. The journals grow with that.
const STEPS_PER_BATCH: u64 = 200_000;

/// A workgroup that takes this many times the steps of the longest so far may be waiting for an earlier one.
const PATIENCE: u64 = 8;

/// A launch of a kernel.
pub struct Grid<'a> {
    pub launch: &'a Launch,
    pub wave_size: usize,
    /// The LDS of a workgroup, and the private memory of a thread.
    pub lds_bytes: u32,
    pub private_bytes: usize,
    pub places: Arc<dyn Places>,
    pub new_wave: &'a (dyn Fn(Status) -> Box<dyn Runner + 'a> + Sync),
}

/// The journal and the steps of a workgroup, unless its speculation failed.
type Speculation = Option<(Journal, u64)>;

impl<'a> Grid<'a> {
    /// Runs all workgroups, or `only` those. Appends what the kernel prints to `printed`, also if it fails.
    pub fn run(&'a self, only: Option<&[[u32; 3]]>, regions: &mut Regions<'_>, printed: &mut String) -> Result<()> {
        let mut host = Host::default();
        let outcome = match only {
            Some(groups) => self.run_some(groups, regions, &mut host),
            None => self.run_all(regions, &mut host),
        };
        printed.push_str(&host.printed);
        outcome
    }

    fn run_some(&'a self, groups: &[[u32; 3]], regions: &mut Regions<'_>, host: &mut Host) -> Result<()> {
        let mut workgroup = Workgroup::new(self);
        for &group in groups {
            workgroup.run(group, regions.exclusive(), host, self.launch.max_steps)?;
        }
        Ok(())
    }

    fn run_all(&'a self, regions: &mut Regions<'_>, host: &mut Host) -> Result<()> {
        let count = self.launch.workgroups();
        let cores = self.launch.cores.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        let mut workgroups = vec![Workgroup::new(self)];
        let mut next = 0;
        let mut longest = 1;
        // How many workgroups run alone before the next batch.
        let mut alone = 1u64;
        while next < count {
            let end = count.min(next.saturating_add(alone));
            for number in next..end {
                let (_, steps) = workgroups[0].run(
                    self.launch.workgroup_id(number),
                    regions.exclusive(),
                    host,
                    self.launch.max_steps,
                )?;
                longest = longest.max(steps);
            }
            next = end;
            if cores == 1 || count - next < 2 || (count - next).saturating_mul(longest) < MIN_PARALLEL_STEPS {
                alone = 1;
                continue;
            }
            workgroups.resize_with(workgroups.len().max(cores.min((count - next) as usize)), || Workgroup::new(self));
            let end = count.min(next + workgroups.len() as u64 * STEPS_PER_BATCH.div_ceil(longest));
            let max_steps = self.launch.max_steps.min(longest.saturating_mul(PATIENCE));
            let mut batch = Batch::default();
            for speculation in self.speculate(&mut workgroups, regions, next..end, max_steps) {
                let Some((journal, steps)) = speculation.filter(|(journal, _)| batch.admits(journal)) else { break };
                batch.commit(&journal, regions)?;
                longest = longest.max(steps);
                next += 1;
            }
            alone = if next == end { 0 } else { alone.saturating_mul(2).max(1) };
        }
        Ok(())
    }

    /// Runs the workgroups `numbers`, up to the first that fails. Gives them in order.
    fn speculate(
        &self,
        workgroups: &mut [Workgroup<'a>],
        regions: &Regions<'_>,
        numbers: std::ops::Range<u64>,
        max_steps: u64,
    ) -> Vec<Speculation> {
        let next = AtomicU64::new(numbers.start);
        let work = |workgroup: &mut Workgroup<'a>| {
            let mut done = Vec::new();
            loop {
                let number = next.fetch_add(1, Ordering::Relaxed);
                if number >= numbers.end {
                    return done;
                }
                let mut host = Host::default();
                let outcome =
                    workgroup.run(self.launch.workgroup_id(number), regions.speculative(), &mut host, max_steps);
                let speculation = outcome.ok().and_then(|(global, steps)| Some((global.into_journal()?, steps)));
                if speculation.is_none() {
                    next.store(numbers.end, Ordering::Relaxed);
                }
                done.push((number, speculation));
            }
        };
        let interrupt: Interrupt = interrupt::watched().unwrap_or_default();
        let mut done: Vec<(u64, Speculation)> = std::thread::scope(|scope| {
            let (own, others) = workgroups.split_first_mut().expect("there should be a workgroup for each core");
            // If no thread can be started, this one does all the work.
            let spawn = |workgroup| {
                std::thread::Builder::new().spawn_scoped(scope, || interrupt.watch(|| work(workgroup))).ok()
            };
            let threads: Vec<_> = others.iter_mut().filter_map(spawn).collect();
            let own = work(own);
            let theirs = threads
                .into_iter()
                .flat_map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            theirs.chain(own).collect()
        });
        done.sort_by_key(|&(number, _)| number);
        done.into_iter().map(|(_, speculation)| speculation).collect()
    }
}
