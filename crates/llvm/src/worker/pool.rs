//! The workers that wait for a job.
//!
//! A job takes a worker out, or starts one, so threads never share one. It goes back only after a job that went well,
//! and only while it is young and small. Nothing that a failure has left in LLVM meets the next job, and leaks end.
//!
//! The host may fork at any moment, also while another of its threads is in here. So no lock is ever waited for: each
//! place has its own, and a place that is locked is passed over. A fork finds its parent's workers, and forgets them.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, mem, process};

use smalti_ir::Result;

use super::{Needs, Setup, Worker};
use crate::process::TimeLimit;
use crate::sys;

const MOST_IDLE: usize = 16;
const MOST_JOBS: u32 = 1000;
const MOST_KIB: u64 = 256 << 10;

static IDLE: [Mutex<Option<Worker>>; MOST_IDLE] = [const { Mutex::new(None) }; MOST_IDLE];

/// Runs `job` with a worker of its own.
pub fn with_worker<T>(needs: Needs<'_>, job: impl FnOnce(&mut Worker) -> Result<T>) -> Result<T> {
    let time_limit = TimeLimit::new(needs.time_limit)?;
    let setup = Setup::now(needs.flags.unwrap_or_default());
    let fits = |worker: &Worker| match needs.flags {
        Some(_) => worker.setup == setup,
        None => worker.setup.library == setup.library,
    };
    let mut worker = match take(fits) {
        Some(worker) => worker,
        None => Worker::start(setup)?,
    };
    worker.time_limit = time_limit;

    let result = job(&mut worker)?;
    worker.jobs += 1;
    if worker.jobs < MOST_JOBS && heap_kib(&worker).is_none_or(|kib| kib < MOST_KIB) {
        put_back(worker);
    }
    Ok(result)
}

/// Takes out a worker that `fits`. Those that have died are reaped on the way.
fn take(fits: impl Fn(&Worker) -> bool) -> Option<Worker> {
    for place in &IDLE {
        let Ok(mut place) = place.try_lock() else { continue };
        if let Some(inherited) = place.take_if(|worker| worker.host != process::id()) {
            // Its files are not closed either: a fork may have closed them, and given their numbers to others.
            mem::forget(inherited);
        }
        drop(place.take_if(|worker| !worker.process.is_running()));
        if let Some(worker) = place.take_if(|worker| fits(worker)) {
            return Some(worker);
        }
    }
    None
}

/// The worker goes to the first place, and each that was there moves on to the next. So when all places are taken, the
/// worker that ends is the one that has waited longest.
fn put_back(worker: Worker) {
    static IS_EXIT_WATCHED: AtomicBool = AtomicBool::new(false);
    if !IS_EXIT_WATCHED.swap(true, Ordering::Relaxed) {
        sys::at_exit(stop_all);
    }

    let mut moving = worker;
    for place in &IDLE {
        let Ok(mut place) = place.try_lock() else { continue };
        match place.replace(moving) {
            None => return,
            Some(inherited) if inherited.host != process::id() => return mem::forget(inherited),
            Some(earlier) => moving = earlier,
        }
    }
}

/// Workers end by themselves after their host. But in a container there may be no process that reaps them then.
extern "C" fn stop_all() {
    while take(|_| true).is_some() {}
}

/// The memory that is the worker's alone, where the system tells.
fn heap_kib(worker: &Worker) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", worker.process.id())).ok()?;
    let amount = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    amount.trim_end_matches("kB").trim().parse().ok()
}
