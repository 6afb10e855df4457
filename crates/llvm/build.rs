//! Compiles `worker/` to an executable, which the library embeds.
//!
//! Cargo cannot make a library depend on an executable, so this runs rustc itself. That is why the worker uses no
//! crate.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=worker");
    println!("cargo::rerun-if-changed=src/protocol");
    let executable = PathBuf::from(variable("OUT_DIR")).join("worker");
    if env::var_os("CARGO_CFG_UNIX").is_none() {
        // The library says so when it is asked for LLVM.
        fs::write(executable, []).expect("cannot write to OUT_DIR");
        return;
    }

    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["worker/main.rs", "--crate-name=smalti_llvm_worker", "--edition=2024", "--cap-lints=allow"]);
    rustc.args(["-Copt-level=s", "-Cpanic=abort", "-Cstrip=symbols"]);
    rustc.arg("--target").arg(variable("TARGET"));
    rustc.arg("-o").arg(executable);
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc.args(flags_for_linking(&variable("CARGO_ENCODED_RUSTFLAGS")));
    let status = rustc.status().expect("cannot run rustc");
    assert!(status.success(), "rustc cannot compile the worker that runs LLVM");
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|fault| panic!("{name}: {fault}"))
}

/// Those of the user's flags that say how to link for the target. The others may ask for a sanitizer or for coverage,
/// whose runtime the worker lacks, or for a static executable, which cannot load LLVM.
fn flags_for_linking(encoded: &str) -> Vec<String> {
    const WANTED: [&str; 6] =
        ["-Clink-arg", "-Clinker=", "-Clinker-flavor", "-Clink-self-contained", "-L", "--sysroot"];
    let mut kept = Vec::new();
    let mut words = encoded.split('\x1f');
    while let Some(word) = words.next() {
        let flag = match word {
            "-C" | "-L" => format!("{word}{}", words.next().unwrap_or_default()),
            "--sysroot" => format!("{word}={}", words.next().unwrap_or_default()),
            _ => word.to_owned(),
        };
        let links_dynamically = flag.starts_with("-Ctarget-feature") && flag.contains("-crt-static");
        if links_dynamically || WANTED.iter().any(|start| flag.starts_with(start)) {
            kept.push(flag);
        }
    }
    kept
}
