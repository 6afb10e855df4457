//! The simulator on small kernels whose results follow from LLVM's language reference and AMD's ISA.

mod arithmetic;
mod bad_input;
mod cases;
mod control;
mod faults;
mod lanes;
mod matrices;

use smalti_ir::Result;
use smalti_sim::{Argument, Kernel, Launch};

const LDS_BYTES: u32 = 1024;

/// A kernel whose `body` knows its thread `%t`, its word `%x` of `%data`, and `@lds`, and computes the word `%y`.
fn module(body: &str, rest: &str) -> String {
    format!(
        "@lds = external addrspace(3) global [0 x i8], align 16
         define amdgpu_kernel void @k(ptr addrspace(1) %data) {{
         entry:
           %t = call i32 @llvm.amdgcn.workitem.id.x()
           %own = getelementptr i32, ptr addrspace(1) %data, i32 %t
           %slot = getelementptr i32, ptr addrspace(3) @lds, i32 %t
           %x = load i32, ptr addrspace(1) %own
           {}
           store i32 %y, ptr addrspace(1) %own
           ret void
         }}
         {rest}",
        body.replace("; ", "\n")
    )
}

/// Runs a module with a thread for each word.
fn run_module(arch: &str, text: &str, words: impl IntoIterator<Item = u32>) -> Result<Vec<u32>> {
    let mut bytes: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    let mut launch = Launch::new([1; 3], bytes.len() as u32 / 4, LDS_BYTES);
    launch.max_steps = 100_000;
    Kernel::parse(text, "k.ll", arch)?.run(&launch, &mut [Argument::Buffer(&mut bytes)], &mut String::new())?;
    Ok(bytes.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect())
}

fn run(arch: &str, body: &str, words: impl IntoIterator<Item = u32>) -> Result<Vec<u32>> {
    run_module(arch, &module(body, ""), words)
}

/// Checks that `threads` threads, each of which starts with its index, end with `wanted` of it.
#[track_caller]
fn assert_gives(arch: &str, threads: u32, body: &str, wanted: impl Fn(u32) -> u32) {
    assert_eq!(run(arch, body, 0..threads).unwrap(), (0..threads).map(wanted).collect::<Vec<_>>(), "{body}");
}

#[track_caller]
fn assert_fails(arch: &str, threads: u32, body: &str, words: &str) {
    let error = run(arch, body, 0..threads).expect_err(body).to_string();
    assert!(error.contains(words), "{error}");
}
