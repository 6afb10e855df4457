//! A workgroup, and its barriers.
//!
//! The waves run round-robin, each until it waits at a barrier, ends, or has used its time slice. A barrier has two
//! halves, as gfx12 spells out: a wave *reaches* it, and *passes* it once all waves have reached it. Each wave counts
//! both, and the n-th barrier of one wave meets the n-th of the others, wherever those stand in the code.
//!
//! So no wave has passed more barriers than any wave has reached. The race detection orders accesses by these counts.

use smalti_ir::{Error, Result, ensure, error, interrupt};

use super::{Global, Grid, Host, Lds, Machine, UNINITIALIZED, extend};

/// A wave that spins on memory must let the others run.
pub const STEPS_PER_TIME_SLICE: u64 = 1 << 18;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Runnable,
    AtBarrier,
    Ended,
}

/// How far a wave has come.
#[derive(Clone, Copy)]
pub struct Status {
    pub index: usize,
    /// The index of its first thread in the workgroup, and how many it has.
    pub first_thread: usize,
    pub threads: usize,
    /// The instruction that runs: a line of LLVM IR, or a position in machine code.
    pub pc: u32,
    pub barriers_reached: u32,
    pub barriers_passed: u32,
    pub state: State,
    pub steps: u64,
}

impl Status {
    pub(super) fn new(index: usize, wave_size: usize, threads: usize) -> Self {
        let first_thread = index * wave_size;
        let threads = (threads - first_thread).min(wave_size);
        Self {
            index,
            first_thread,
            threads,
            pc: 1,
            barriers_reached: 0,
            barriers_passed: 0,
            state: State::Runnable,
            steps: 0,
        }
    }

    /// The index of a lane's thread in the workgroup.
    pub fn thread(&self, lane: usize) -> usize {
        self.first_thread + lane
    }
}

/// A wave of either kind of kernel.
pub trait Runner: Send {
    fn status(&self) -> &Status;

    fn status_mut(&mut self) -> &mut Status;

    /// Goes to the start of the kernel, in that workgroup. The status is new already.
    fn start(&mut self, group: [u32; 3]);

    /// Runs until the wave ends, waits at a barrier, or has used its time slice.
    fn run_time_slice(&mut self, machine: &mut Machine<'_>) -> Result<()>;
}

/// All that a workgroup has for itself. It is allocated once, and used by one workgroup after another.
pub struct Workgroup<'a> {
    grid: &'a Grid<'a>,
    waves: Vec<Box<dyn Runner + 'a>>,
    lds: Lds,
    private: Vec<u8>,
}

impl<'a> Workgroup<'a> {
    pub fn new(grid: &'a Grid<'a>) -> Self {
        let threads = grid.launch.threads as usize;
        let wave = |index: usize| (grid.new_wave)(Status::new(index, grid.wave_size, threads));
        Self {
            grid,
            waves: (0..threads.div_ceil(grid.wave_size)).map(wave).collect(),
            lds: Lds::new(grid.lds_bytes, grid.source_map.clone()),
            private: vec![0; grid.private_bytes * threads],
        }
    }

    /// Runs the workgroup `group`. Gives the memory back, with the steps that were taken.
    pub fn run<'m>(
        &'m mut self,
        group: [u32; 3],
        global: Global<'m>,
        host: &'m mut Host,
        max_steps: u64,
    ) -> Result<(Global<'m>, u64)> {
        let grid = self.grid;
        self.lds.clear();
        self.private.fill(UNINITIALIZED as u8);
        for (index, wave) in self.waves.iter_mut().enumerate() {
            *wave.status_mut() = Status::new(index, grid.wave_size, grid.launch.threads as usize);
            wave.start(group);
        }
        let private_bytes = grid.private_bytes;
        let mut machine = Machine {
            global,
            lds: &mut self.lds,
            host,
            outstanding_stores: Default::default(),
            private: &mut self.private,
            private_bytes,
            store_id: 0,
        };
        match run_waves(&mut self.waves, &mut machine, max_steps) {
            Ok(steps) => Ok((machine.global, steps)),
            Err(Fault { error, pc }) => {
                Err(grid.source_map.locate(extend(&error, &format!(", in workgroup {group:?}")), pc))
            }
        }
    }
}

/// An error, and the instruction at which it arose.
struct Fault {
    error: Error,
    pc: u32,
}

/// Runs the waves until all have ended, and gives the sum of their steps.
fn run_waves(waves: &mut [Box<dyn Runner + '_>], machine: &mut Machine<'_>, max_steps: u64) -> Result<u64, Fault> {
    loop {
        for index in 0..waves.len() {
            advance(waves, index, machine).map_err(|error| Fault { error, pc: waves[index].status().pc })?;
        }
        let statuses = waves.iter().map(|wave| wave.status());
        let steps = statuses.clone().map(|wave| wave.steps).sum();
        let busiest = statuses.filter(|wave| wave.state != State::Ended).max_by_key(|wave| wave.steps);
        let Some(busiest) = busiest else { return Ok(steps) };
        if steps > max_steps {
            return Err(Fault { error: error!("the kernel has not ended after {max_steps} steps"), pc: busiest.pc });
        }
    }
}

/// Gives the wave `index` a time slice, if it can run.
fn advance(waves: &mut [Box<dyn Runner + '_>], index: usize, machine: &mut Machine<'_>) -> Result<()> {
    interrupt::check()?;
    match waves[index].status().state {
        State::Runnable => {}
        State::AtBarrier if is_barrier_open(waves, index)? => waves[index].status_mut().barriers_passed += 1,
        State::AtBarrier | State::Ended => return Ok(()),
    }
    debug_assert!(waves.iter().all(|other| other.status().barriers_reached >= waves[index].status().barriers_passed));
    waves[index].run_time_slice(machine)
}

/// Whether all waves have reached the barrier at which the wave `index` waits. Fails if one never will.
fn is_barrier_open(waves: &[Box<dyn Runner + '_>], index: usize) -> Result<bool> {
    let Status { barriers_passed, barriers_reached, .. } = *waves[index].status();
    ensure!(barriers_reached > barriers_passed, "wave {index} waits at a barrier that it has not signalled");
    let mut is_open = true;
    for other in waves.iter().map(|wave| wave.status()) {
        if other.barriers_reached <= barriers_passed {
            ensure!(
                other.state != State::Ended,
                "divergent barrier: wave {index} waits here, but wave {} has ended",
                other.index
            );
            is_open = false;
        }
    }
    Ok(is_open)
}
