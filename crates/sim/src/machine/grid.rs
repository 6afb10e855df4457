//! Runs the workgroups of a launch on all cores, with the result of running them one after another.
//!
//! This is optimistic concurrency control. A batch of workgroups runs side by side on speculation: each sees global
//! memory as it was before the batch, and keeps its reads and writes in a [`Journal`]. The journals are then committed
//! in order, for as long as no workgroup has read what an earlier one of the batch wrote. The first that has, or that
//! met an atomic or a fault, runs again alone on the real memory.
//!
//! Say that workgroups 1 to 4 form a batch, and 3 reads what 2 writes. Then 1 and 2 are committed, the work of 3 and 4
//! is dropped, and 3 runs alone. Each further failure doubles the number that run alone, so a kernel full of atomics
//! wastes little.
//!
//! Between batches, memory always holds exactly the writes of all workgroups before `next`.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smalti_ir::Result;
use smalti_ir::interrupt::{self, Interrupt};

use super::journal::{Batch, Journal};
use super::workgroup::Workgroup;
use super::{Host, Regions, Runner, SourceMap, Status};
use crate::Launch;

/// Fewer steps than this are not worth the start of a thread.
const MIN_PARALLEL_STEPS: u64 = 20_000;

/// About how many steps each thread takes in a batch. The journals grow with that.
const STEPS_PER_BATCH: u64 = 200_000;

/// A workgroup that takes this many times the steps of the longest so far may be waiting for an earlier one.
const MAX_SLOWDOWN: u64 = 8;

/// A launch of a kernel.
pub struct Grid<'a> {
    pub launch: &'a Launch,
    pub wave_size: usize,
    /// The LDS of a workgroup, and the private memory of a thread.
    pub lds_bytes: u32,
    pub private_bytes: usize,
    pub source_map: Arc<dyn SourceMap>,
    pub new_wave: &'a (dyn Fn(Status) -> Box<dyn Runner + 'a> + Sync),
}

/// A workgroup that has run to its end on speculation.
struct Speculation {
    journal: Journal,
    steps: u64,
}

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
        // The state of one workgroup for each thread.
        let mut workers = vec![Workgroup::new(self)];
        let mut next = 0;
        // The steps of the longest workgroup so far, from which those of the others are guessed.
        let mut longest = 1;
        // How many workgroups run alone before the next batch. The first one always does, to give that guess.
        let mut alone = 1u64;
        while next < count {
            for _ in 0..alone.min(count - next) {
                let group = self.launch.workgroup_id(next);
                let (_, steps) = workers[0].run(group, regions.exclusive(), host, self.launch.max_steps)?;
                longest = longest.max(steps);
                next += 1;
            }
            let left = count - next;
            if cores == 1 || left < 2 || left.saturating_mul(longest) < MIN_PARALLEL_STEPS {
                alone = 1;
                continue;
            }

            while workers.len() < cores.min(left as usize) {
                workers.push(Workgroup::new(self));
            }
            let end = count.min(next + workers.len() as u64 * STEPS_PER_BATCH.div_ceil(longest));
            let max_steps = self.launch.max_steps.min(longest.saturating_mul(MAX_SLOWDOWN));
            let mut batch = Batch::default();
            for Speculation { journal, steps } in self.speculate(&mut workers, regions, next..end, max_steps) {
                if !batch.admits(&journal) {
                    break;
                }
                batch.commit(&journal, regions)?;
                longest = longest.max(steps);
                next += 1;
            }
            alone = if next == end { 0 } else { alone.saturating_mul(2).max(1) };
        }
        Ok(())
    }

    /// Runs the workgroups `numbers` side by side. Gives them in order, up to the first that has failed.
    fn speculate(
        &self,
        workers: &mut [Workgroup<'a>],
        regions: &Regions<'_>,
        numbers: std::ops::Range<u64>,
        max_steps: u64,
    ) -> Vec<Speculation> {
        // Numbers are handed out in order, so all that come before a failed workgroup have been run too.
        let next = AtomicU64::new(numbers.start);
        let work = |worker: &mut Workgroup<'a>| {
            let mut done = Vec::new();
            loop {
                let number = next.fetch_add(1, Ordering::Relaxed);
                if number >= numbers.end {
                    return done;
                }
                let group = self.launch.workgroup_id(number);
                // An error may come from stale memory. A real one comes again when the workgroup runs alone.
                let speculation = match worker.run(group, regions.speculative(), &mut Host::default(), max_steps) {
                    Ok((global, steps)) => global.into_journal().map(|journal| Speculation { journal, steps }),
                    Err(_) => None,
                };
                if speculation.is_none() {
                    next.store(numbers.end, Ordering::Relaxed);
                }
                done.push((number, speculation));
            }
        };
        let interrupt: Interrupt = interrupt::watched().unwrap_or_default();
        let mut done = std::thread::scope(|scope| {
            let (own, others) = workers.split_first_mut().expect("there should be a worker for each core");
            // If no thread can be started, this one does all the work.
            let spawn =
                |worker| std::thread::Builder::new().spawn_scoped(scope, || interrupt.watch(|| work(worker))).ok();
            let threads: Vec<_> = others.iter_mut().filter_map(spawn).collect();
            let mut done = work(own);
            for thread in threads {
                done.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            done
        });
        done.sort_by_key(|&(number, _)| number);
        debug_assert!(done.iter().zip(numbers).all(|((number, _), wanted)| *number == wanted));
        done.into_iter().map_while(|(_, speculation)| speculation).collect()
    }
}
