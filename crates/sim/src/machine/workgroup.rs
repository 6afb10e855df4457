//! A workgroup. Its waves take turns, each until it reaches a barrier.

use smalti_ir::{Error, Result, ensure, error, interrupt};

use super::{GARBAGE, Global, Grid, Host, Lds, Machine, extend};

/// A wave that spins on memory must let the others run.
pub const STEPS_PER_TURN: u64 = 1 << 18;

/// Why a wave is not running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Turn,
    Barrier,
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
    pub line: u32,
    pub barriers_reached: u32,
    pub barriers_passed: u32,
    pub pause: Pause,
    pub steps: u64,
}

impl Status {
    fn new(index: usize, wave_size: usize, threads: usize) -> Self {
        let first_thread = index * wave_size;
        let threads = (threads - first_thread).min(wave_size);
        Self {
            index,
            first_thread,
            threads,
            line: 1,
            barriers_reached: 0,
            barriers_passed: 0,
            pause: Pause::Turn,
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

    /// Runs until the wave ends, waits at a barrier, or has had its turn.
    fn take_turn(&mut self, machine: &mut Machine<'_>) -> Result<()>;
}

/// All that a workgroup has for itself. One after another uses it.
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
            lds: Lds::new(grid.lds_bytes, grid.places.clone()),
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
        self.private.fill(GARBAGE as u8);
        for (index, wave) in self.waves.iter_mut().enumerate() {
            *wave.status_mut() = Status::new(index, grid.wave_size, grid.launch.threads as usize);
            wave.start(group);
        }
        let private_bytes = grid.private_bytes;
        let mut machine = Machine {
            global,
            lds: &mut self.lds,
            host,
            late_stores: Default::default(),
            private: &mut self.private,
            private_bytes,
            serial: 0,
        };
        match take_turns(&mut self.waves, &mut machine, max_steps) {
            Ok(steps) => Ok((machine.global, steps)),
            Err((error, line)) => Err(grid.places.blame(extend(&error, &format!(", in workgroup {group:?}")), line)),
        }
    }
}

/// Gives each wave its turn until all have ended. An error comes with its line.
fn take_turns(
    waves: &mut [Box<dyn Runner + '_>],
    machine: &mut Machine<'_>,
    max_steps: u64,
) -> Result<u64, (Error, u32)> {
    loop {
        for index in 0..waves.len() {
            let mut turn = || {
                interrupt::check()?;
                if may_go_on(waves, index)? { waves[index].take_turn(machine) } else { Ok(()) }
            };
            turn().map_err(|error| (error, waves[index].status().line))?;
        }
        let statuses = waves.iter().map(|wave| wave.status());
        let steps = statuses.clone().map(|wave| wave.steps).sum();
        match statuses.filter(|wave| wave.pause != Pause::Ended).max_by_key(|wave| wave.steps) {
            None => return Ok(steps),
            Some(busiest) if steps > max_steps => {
                return Err((error!("the kernel has not ended after {max_steps} steps"), busiest.line));
            }
            Some(_) => {}
        }
    }
}

/// Whether a wave can run, which lets it through the barrier at which it waits.
fn may_go_on(waves: &mut [Box<dyn Runner + '_>], index: usize) -> Result<bool> {
    let Status { pause, barriers_passed, barriers_reached, .. } = *waves[index].status();
    if pause != Pause::Barrier {
        return Ok(pause == Pause::Turn);
    }
    ensure!(barriers_reached > barriers_passed, "wave {index} waits at a barrier that it has not signalled");
    let mut late = waves.iter().map(|wave| wave.status()).filter(|other| other.barriers_reached <= barriers_passed);
    if let Some(ended) = late.clone().find(|other| other.pause == Pause::Ended) {
        return Err(error!("divergent barrier: wave {index} waits here, but wave {} has ended", ended.index));
    }
    let is_open = late.next().is_none();
    drop(late);
    waves[index].status_mut().barriers_passed += u32::from(is_open);
    Ok(is_open)
}
