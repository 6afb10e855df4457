//! The life of the process in which LLVM runs, as `/proc` shows it.
//!
//! Assembly that includes a named pipe holds LLVM inside a job for as long as a test wants.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use rustix::fs::{CWD, FileType, Mode, mknodat};
use smalti_ir::Result;
use smalti_ir::interrupt::Interrupt;
use smalti_llvm::{Module, Options, Target, compile, disassemble};

const KERNEL: &str = "define amdgpu_kernel void @k(ptr addrspace(1) %p) { store i32 1, ptr addrspace(1) %p  ret void }";

/// The tests share this process's workers, so they take turns, and each starts with none.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    // A job that fails ends its worker.
    while !children().is_empty() {
        disassemble(&[], 0, "gfx999").unwrap_err();
    }
    turn
}

fn status(id: u32, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'))?;
    Some(value.split_whitespace().next()?.to_owned())
}

/// Zombies too.
fn children() -> Vec<u32> {
    let ids = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    ids.filter(|&id| status(id, "PPid") == Some(std::process::id().to_string())).collect()
}

fn the_worker() -> u32 {
    let [id] = children()[..] else { panic!("the children are {:?}", children()) };
    id
}

fn send_signal(name: &str, id: u32) {
    assert!(Command::new("sh").arg("-c").arg(format!("kill -{name} {id}")).status().unwrap().success());
}

fn build_with(text: &str, mut options: Options) -> Result<Vec<u8>> {
    options.hsaco = true;
    Ok(compile(text, "k.ll", &Target::new("gfx942")?, &options)?.hsaco.unwrap())
}

fn build(text: &str) -> Result<Vec<u8>> {
    build_with(text, Options::default())
}

/// A named pipe in `folder`, and a kernel whose compile reads it to its end.
fn stuck_kernel(folder: &Path) -> (PathBuf, String) {
    let pipe = folder.join("pipe");
    mknodat(CWD, &pipe, FileType::Fifo, Mode::RWXU, 0).unwrap();
    let text = format!("module asm \".include \\22{}\\22\"\n{KERNEL}", pipe.display());
    (pipe, text)
}

/// Compiles, and calls `meanwhile` once LLVM is inside the job, which it cannot finish.
fn failure_of_stuck_build(interrupt: &Interrupt, meanwhile: impl FnOnce()) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (pipe, text) = stuck_kernel(folder.path());
    thread::scope(|scope| {
        let job = scope.spawn(|| interrupt.watch(|| build(&text)));
        let _writer = File::create(pipe).unwrap();
        meanwhile();
        job.join().unwrap().unwrap_err().to_string()
    })
}

#[test]
fn one_worker_does_every_kind_of_job_and_outlives_the_thread_that_started_it() {
    let _turn = alone();
    let first = thread::spawn(|| build(KERNEL).unwrap()).join().unwrap();
    let worker = the_worker();
    assert_eq!(status(worker, "Name").unwrap(), "smalti-llvm");

    Module::parse(KERNEL, "k.ll").unwrap().attach_target_triple().unwrap();
    disassemble(&[0; 4], 0, "gfx1201").unwrap();
    assert_eq!(build(KERNEL).unwrap(), first);
    assert_eq!(the_worker(), worker);
    assert!(!fs::read_to_string("/proc/self/maps").unwrap().contains("libLLVM"));
}

#[test]
fn the_flags_of_one_compile_do_not_reach_the_next() {
    let _turn = alone();
    let mut padded = Options::default();
    padded.llvm_flags = vec!["-amdgpu-waitcnt-forcezero".to_owned()];
    let plain = build(KERNEL).unwrap();
    assert_ne!(build_with(KERNEL, padded).unwrap(), plain);
    assert_eq!(build(KERNEL).unwrap(), plain);
}

#[test]
fn a_crash_is_an_error_and_the_next_compile_works() {
    let _turn = alone();
    for (signal, message) in [("ABRT", "LLVM crashed with signal 6"), ("KILL", "LLVM was killed")] {
        let failure = failure_of_stuck_build(&Interrupt::default(), || send_signal(signal, the_worker()));
        assert!(failure.starts_with(message), "{failure}");
        assert_eq!(children(), []);
        build(KERNEL).unwrap();
    }
}

#[test]
fn an_exit_is_an_error() {
    let _turn = alone();
    let mut options = Options::default();
    options.llvm_flags = vec!["-version".to_owned()];
    let failure = build_with(KERNEL, options).unwrap_err().to_string();
    assert!(failure.starts_with("LLVM gave up"), "{failure}");
}

#[test]
fn an_interrupt_ends_the_compile_and_its_worker() {
    let _turn = alone();
    let interrupt = Interrupt::default();
    assert_eq!(failure_of_stuck_build(&interrupt, || interrupt.request()), "interrupted");
    assert_eq!(children(), []);
}

#[test]
fn the_time_limit_ends_the_compile_and_its_worker() {
    let _turn = alone();
    let folder = tempfile::tempdir().unwrap();
    let mut options = Options::default();
    options.time_limit = Some(Duration::from_millis(100));
    let failure = build_with(&stuck_kernel(folder.path()).1, options).unwrap_err().to_string();
    assert!(failure.starts_with("LLVM did not finish within 0.1 s"), "{failure}");
    assert_eq!(children(), []);
    build(KERNEL).unwrap();
}

#[test]
fn a_compile_does_not_wait_for_that_of_another_thread() {
    let _turn = alone();
    let interrupt = Interrupt::default();
    failure_of_stuck_build(&interrupt, || {
        build(KERNEL).unwrap();
        assert_eq!(children().len(), 2);
        interrupt.request();
    });
}

#[test]
fn a_worker_that_has_died_while_idle_is_replaced() {
    let _turn = alone();
    build(KERNEL).unwrap();
    let dead = the_worker();
    send_signal("KILL", dead);
    while status(dead, "State").unwrap() != "Z" || status(dead, "Threads").unwrap() != "1" {
        thread::yield_now();
    }
    build(KERNEL).unwrap();
    assert_ne!(the_worker(), dead);
}

#[test]
fn a_worker_does_not_hold_the_files_of_its_host() {
    let _turn = alone();
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    // Unlike those of `std`, this copy is inherited.
    let inherited = rustix::io::dup(&writer).unwrap();
    build(KERNEL).unwrap();
    writer.write_all(b"all").unwrap();
    drop((writer, inherited));

    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    assert_eq!(text, "all");
}

#[test]
fn a_worker_frees_each_module() {
    const BYTES: usize = 1 << 20;
    let _turn = alone();
    let text = format!("{KERNEL}\n@table = addrspace(4) constant [{BYTES} x i8] c\"{}\"", "x".repeat(BYTES));
    let kib_after = |compiles: usize| {
        for _ in 0..compiles {
            build(&text).unwrap();
        }
        status(the_worker(), "RssAnon").unwrap().parse::<usize>().unwrap()
    };
    let early = kib_after(10);
    let late = kib_after(40);
    assert!(late < early + 20 * 1024, "from {early} KiB to {late} KiB");
}

#[test]
fn a_worker_retires_after_many_jobs() {
    let _turn = alone();
    disassemble(&[], 0, "gfx942").unwrap();
    let first = the_worker();
    for _ in 0..1000 {
        disassemble(&[], 0, "gfx942").unwrap();
    }
    assert_ne!(the_worker(), first);
}
