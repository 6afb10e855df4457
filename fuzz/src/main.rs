//! The program for cargo-fuzz. `SMALTI_FUZZ` names the target, and `SMALTI_SEEDS` a folder that gets its seeds.
//! With `SMALTI_FINDINGS` it goes on after a panic, and keeps in that folder the shortest input for each.

#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use smalti_fuzz::Target;

static TARGET: LazyLock<&Target> = LazyLock::new(|| smalti_fuzz::target(&env::var("SMALTI_FUZZ").unwrap_or_default()));

fn write_seeds() {
    let Some(folder) = env::var_os("SMALTI_SEEDS") else { return };
    for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(Path::new(&folder).join(format!("seed-{index}")), seed).expect("the folder can be written");
    }
}

static FINDINGS: LazyLock<Option<PathBuf>> = LazyLock::new(|| env::var_os("SMALTI_FINDINGS").map(PathBuf::from));

fn check(input: &[u8]) {
    let Some(folder) = &*FINDINGS else {
        (TARGET.check)(input);
        return;
    };
    let Err(finding) = TARGET.try_check(input) else { return };
    let name: String = finding.replace(|c: char| !c.is_ascii_alphabetic(), "_").chars().take(120).collect();
    let line = finding.split(':').nth(1).unwrap_or_default();
    let path = folder.join(format!("{}-{line}-{name}", TARGET.name));
    if fs::metadata(&path).map_or(true, |known| known.len() > input.len() as u64) {
        fs::write(path, input).expect("the folder can be written");
    }
}

fuzz_target!(init: write_seeds(), |input: &[u8]| check(input));

fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    if rng.u8(..4) == 0 {
        return fuzzer_mutate(data, size, most);
    }
    let changed = (TARGET.mutate)(&mut rng, &data[..size]);
    let size = changed.len().min(most);
    data[..size].copy_from_slice(&changed[..size]);
    size
});
