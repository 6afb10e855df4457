//! The simulator on machine code: small kernels in assembly, and what LLVM makes of IR whose results are known.

mod agreement;
mod cycles;
mod expressions;
mod instructions;
mod launches;
mod waits;

use smalti_ir::Result;
use smalti_llvm::{Options, Target};
use smalti_sim::{Argument, Kernel, Launch};

const ARCHITECTURES: [&str; 5] = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"];
const LDS_BYTES: u32 = 1024;

/// A kernel whose `body` has the address of its buffer in `s[0:1]` and four times its thread in `v0`, and computes
/// `v1`. Lines are separated by `; `.
fn assembly(arch: &str, body: &str) -> String {
    let is_rdna = !arch.starts_with("gfx9");
    let (load, store) =
        if is_rdna { ("s_load_b64", "global_store_b32") } else { ("s_load_dwordx2", "global_store_dword") };
    let wait = if arch == "gfx1201" { "s_wait_kmcnt 0" } else { "s_waitcnt lgkmcnt(0)" };
    let registers = if is_rdna { ".amdhsa_wavefront_size32 1" } else { ".amdhsa_accum_offset 64" };
    let body = body.replace("; ", "\n");
    let wave_size = if is_rdna { 32 } else { 64 };
    format!(
        r#".amdgcn_target "amdgcn-amd-amdhsa--{arch}"
.text
.globl k
.p2align 8
.type k,@function
k:
{load} s[0:1], s[0:1], 0
v_lshlrev_b32 v0, 2, v0
{wait}
{body}
{store} v0, v1, s[0:1]
s_endpgm
.Lend:
.size k, .Lend-k
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_next_free_vgpr 96
.amdhsa_next_free_sgpr 32
.amdhsa_float_denorm_mode_32 3
{registers}
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
- .name: k
  .symbol: k.kd
  .args: [{{.offset: 0, .size: 8, .value_kind: global_buffer}}]
  .kernarg_segment_size: 8
  .kernarg_segment_align: 8
  .group_segment_fixed_size: 0
  .private_segment_fixed_size: 0
  .wavefront_size: {wave_size}
  .sgpr_count: 32
  .vgpr_count: 96
  .max_flat_workgroup_size: 256
.end_amdgpu_metadata
"#
    )
}

/// Runs one workgroup of `threads` on a buffer of `words`.
fn run_kernel(kernel: &Kernel, threads: u32, words: &[u32]) -> Result<Vec<u32>> {
    let mut bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let mut launch = Launch::new([1; 3], threads, LDS_BYTES);
    launch.max_steps = 1_000_000;
    kernel.run(&launch, &mut [Argument::Buffer(&mut bytes)], &mut String::new())?;
    Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect())
}

/// Runs an [`assembly`] on a buffer in which each thread finds its index.
fn run(arch: &str, threads: u32, body: &str) -> Result<Vec<u32>> {
    run_kernel(&Kernel::assemble(&assembly(arch, body), "k.s", None)?, threads, &(0..threads).collect::<Vec<_>>())
}

#[track_caller]
fn assert_gives(arch: &str, threads: u32, body: &str, wanted: impl Fn(u32) -> u32) {
    let words = run(arch, threads, body).map_err(|error| error.to_string());
    assert_eq!(words, Ok((0..threads).map(wanted).collect()), "{body}");
}

#[track_caller]
fn assert_fails(arch: &str, threads: u32, body: &str, words: &str) {
    let error = run(arch, threads, body).expect_err(body).to_string();
    assert!(error.contains(words), "{error}");
}

/// The code object that LLVM makes of `ir`.
fn compile(arch: &str, ir: &str) -> Result<Vec<u8>> {
    let mut options = Options::default();
    options.hsaco = true;
    Ok(smalti_llvm::compile(ir, "k.ll", &Target::new(arch)?, &options)?.hsaco.unwrap())
}
