//! Checks that no barrier or release in machine code can overtake an access that it orders.
//!
//! A wave goes on while its accesses to memory are outstanding, until it waits for their counters. LLVM places those
//! waits, and may leave one out. The check follows all paths through the code, and asks at each of these points:
//!
//! | At | Nothing of this may be outstanding |
//! |---|---|
//! | Any barrier | Accesses to LDS |
//! | On RDNA, a barrier that orders global memory, and so invalidates the cache | Global loads and stores too |
//! | `s_sleep 0`, by which the compiler marks a release | Loads straight to LDS and write-backs of the cache too |
//! | A global store or atomic | Write-backs of the cache |
//!
//! On CDNA a workgroup has one vector cache, so its barriers need not wait for global memory. Loads straight to LDS are
//! meant to pass barriers. The kernel says how many it waits for, and only the simulator can tell whether that is
//! enough.

mod effects;
mod flow;
mod listing;
mod wait_states;

use smalti_ir::{Error, Result, error};

use crate::Arch;
pub(crate) use listing::Listing;
pub(crate) use wait_states::padded as with_wait_states;

/// Checks the assembly of a kernel, as LLVM writes it. The error names the first barrier or release that lacks a wait.
pub fn check_assembly(assembly: &str, arch: Arch) -> Result<()> {
    check(&Listing::of_assembly(assembly), arch).map(drop)
}

/// The same for a code object, which LLVM disassembles.
pub fn check_code_object(object: &[u8], arch: Arch) -> Result<()> {
    check(&Listing::of_object(object, arch)?, arch).map(drop)
}

/// What code that has all its waits may still lack.
#[derive(PartialEq, Eq)]
pub(crate) enum Lack {
    Nothing,
    /// [`with_wait_states`] adds them.
    WaitStates,
}

pub(crate) fn check(listing: &Listing, arch: Arch) -> Result<Lack> {
    let effects = effects::of(listing, arch);
    if let Some(finding) = flow::first_overtaking(&effects) {
        return Err(describe(listing, finding));
    }
    Ok(if wait_states::missing(listing, &effects, arch).is_empty() { Lack::Nothing } else { Lack::WaitStates })
}

fn describe(listing: &Listing, finding: flow::Overtaking) -> Error {
    let point = &listing.instructions[finding.point];
    let access = &listing.instructions[finding.access];
    let cause = error!("the machine code lacks a wait: {point} can overtake {}", finding.kind.name());
    let note = error!("that is {access}").at(listing.position(access));
    cause.at(listing.position(point)).with_note(note)
}
