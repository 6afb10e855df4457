//! The state of a launch, and the scheduling of its workgroups and waves.

mod global;
mod hostcall;
mod lds;
mod printf;
mod runtime;
mod wave;

pub use global::{Global, Image, address_of_region};
use hostcall::Host;
use lds::Lds;
pub use lds::Use;
pub use runtime::{DISPATCH_PACKET, IMPLICIT_ARGUMENTS, RUNTIME_REGIONS};
use smalti_ir::{Error, Result, ensure, error, interrupt};
use wave::Pause;
pub use wave::{Lanes, Register, Wave, special};

use crate::Launch;
use crate::decode::Program;
use crate::text::{Source, space};

/// Where LDS and private memory appear among flat addresses.
pub const LDS_APERTURE: u64 = 1 << 48;
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// What memory holds before it is written. It is a NaN in each float format of 16 bits or more.
pub const GARBAGE: u64 = 0x7FF5_7FF5_7FF5_7FF5;

pub struct Machine<'a> {
    program: &'a Program,
    source: &'a Source,
    pub global: Global<'a>,
    pub lds: Lds<'a>,
    /// The private memory of each thread, one after another.
    private: Vec<u8>,
    pub host: Host<'a>,
    /// Counts writes from 1, so that the lanes of one instruction can be told from those of another.
    serial: u32,
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, source: &'a Source, launch: &Launch, printed: &'a mut String) -> Self {
        Self {
            program,
            source,
            global: Global::new(runtime::images(launch).into_iter().chain(program.variables.iter().cloned())),
            lds: Lds::new(program.static_lds + launch.lds_bytes, source),
            private: vec![GARBAGE as u8; program.private_bytes as usize * launch.threads as usize],
            host: Host::new(printed),
            serial: 0,
        }
    }

    /// Starts an instruction that writes.
    pub fn start_write(&mut self) {
        self.serial = self.serial.checked_add(1).unwrap_or(1);
    }

    /// The `size` bytes at `address`, which `lane` uses in this way.
    #[inline]
    pub fn bytes(
        &mut self,
        wave: &Wave,
        lane: usize,
        (space, address): (u32, u64),
        size: usize,
        how: Use<'_>,
    ) -> Result<&mut [u8]> {
        let (space, address) = match (space, address & !u64::from(u32::MAX)) {
            (space::FLAT, LDS_APERTURE) => (space::LDS, address - LDS_APERTURE),
            (space::FLAT, PRIVATE_APERTURE) => (space::PRIVATE, address - PRIVATE_APERTURE),
            _ => (space, address),
        };
        let bytes = match space {
            space::LDS => self.lds.bytes(wave, address, size, how, self.serial),
            space::PRIVATE => {
                let own = self.program.private_bytes as usize;
                let memory = &mut self.private[wave.thread(lane) * own..][..own];
                let bytes = memory.get_mut(address as usize..address as usize + size);
                bytes.ok_or_else(|| {
                    error!("out of bounds: {} {size} bytes at {address} of {own} of private memory", how.verb())
                })
            }
            _ => self.global.bytes(address, size, how),
        };
        bytes.map_err(|error| extend(&error, &format!(" (thread {})", wave.thread(lane))))
    }

    pub fn run(&mut self, launch: &Launch, arguments: &[(Register, u64)]) -> Result<()> {
        let count = (launch.threads as usize).div_ceil(self.program.arch.wave_size());
        let mut waves: Vec<Wave> =
            (0..count).map(|index| Wave::new(self.program, index, launch.threads, arguments)).collect();
        let [width, height, depth] = launch.grid;
        for group in (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]))) {
            self.lds.clear();
            waves.iter_mut().for_each(|wave| wave.start(self.program, group));
            self.run_group(&mut waves, launch.max_steps).map_err(|(error, line)| {
                self.source.blame(extend(&error, &format!(", in workgroup {group:?}")), line)
            })?;
        }
        Ok(())
    }

    /// Gives each wave its turn until all have ended. An error comes with its line of the IR.
    fn run_group(&mut self, waves: &mut [Wave], max_steps: u64) -> Result<(), (Error, u32)> {
        while waves.iter().any(|wave| wave.pause != Pause::Ended) {
            for index in 0..waves.len() {
                let turn = interrupt::check()
                    .and_then(|()| may_go_on(waves, index))
                    .and_then(|may| if may { waves[index].run(self.program, self) } else { Ok(()) });
                turn.map_err(|error| (error, waves[index].line))?;
            }
            let busiest = waves.iter().filter(|wave| wave.pause != Pause::Ended).max_by_key(|wave| wave.steps);
            if let Some(wave) = busiest.filter(|_| waves.iter().map(|wave| wave.steps).sum::<u64>() > max_steps) {
                return Err((error!("the kernel has not ended after {max_steps} steps"), wave.line));
            }
        }
        Ok(())
    }
}

/// Whether a wave can run, which lets it through the barrier at which it waits.
fn may_go_on(waves: &mut [Wave], index: usize) -> Result<bool> {
    let (pause, passed) = (waves[index].pause, waves[index].barriers_passed);
    if pause != Pause::Barrier {
        return Ok(pause == Pause::Turn);
    }
    ensure!(waves[index].barriers_reached > passed, "wave {index} waits at a barrier that it has not signalled");
    let mut late = waves.iter().filter(|other| other.barriers_reached <= passed);
    if let Some(ended) = late.clone().find(|other| other.pause == Pause::Ended) {
        return Err(error!("divergent barrier: wave {index} waits here, but wave {} has ended", ended.index));
    }
    let is_open = late.next().is_none();
    waves[index].barriers_passed += u32::from(is_open);
    Ok(is_open)
}

/// `error` with more words at the end of its message.
#[cold]
fn extend(error: &Error, words: &str) -> Error {
    error.notes().iter().cloned().fold(error!("{}{words}", error.message()), Error::with_note)
}
