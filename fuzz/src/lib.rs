//! What is fuzzed, with which seeds, and how inputs are changed. `scripts/fuzz` runs it under libFuzzer, and
//! `tests/seeded.rs` without.

mod checks;
mod edit;
mod mutate;
mod same;
mod seeds;

use std::cell::Cell;
use std::panic;
use std::sync::Once;

use fastrand::Rng;

/// One thing to fuzz.
pub struct Target {
    /// Its name for `scripts/fuzz`.
    pub name: &'static str,
    /// Panics if smalti mishandles the input, and tells whether smalti accepted it.
    pub check: fn(&[u8]) -> bool,
    /// Inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Changes an input in a way that often keeps it well-formed.
    pub mutate: fn(&mut Rng, &[u8]) -> Vec<u8>,
}

impl Target {
    /// Like `check`, but gives a panic as its place and the first line of its message.
    pub fn try_check(&self, input: &[u8]) -> Result<bool, String> {
        thread_local!(static CAUGHT: Cell<Option<String>> = const { Cell::new(None) });
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let usual = panic::take_hook();
            panic::set_hook(Box::new(move |info| match CAUGHT.take() {
                Some(_) => CAUGHT.set(Some(info.to_string().lines().take(2).collect())),
                None => usual(info),
            }));
        });
        CAUGHT.set(Some(String::new()));
        let outcome = panic::catch_unwind(|| (self.check)(input));
        let caught = CAUGHT.take().unwrap_or_default();
        outcome.map_err(|_| caught.replacen("panicked at ", "", 1))
    }
}

/// All targets.
pub const TARGETS: [Target; 5] = [
    Target { name: "text", check: checks::module, seeds: seeds::texts, mutate: mutate::text },
    Target { name: "bytecode", check: checks::module, seeds: seeds::bytecodes, mutate: mutate::bytes },
    Target { name: "pipeline", check: checks::pipeline, seeds: seeds::pipelines, mutate: mutate::text },
    Target { name: "definitions", check: checks::definitions, seeds: seeds::definitions, mutate: mutate::text },
    Target { name: "passes", check: checks::job, seeds: seeds::jobs, mutate: mutate::job },
];

/// The target of this name.
pub fn target(name: &str) -> &'static Target {
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| panic!("there is no target '{name}'"))
}
