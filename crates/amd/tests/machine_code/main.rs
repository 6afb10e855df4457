//! The machine code that kernels become: its waits, fences and cache bits.

mod cache_modifiers;
mod check;
mod launch_limits;
mod llvm_faults;
mod memory_model;

use smalti_amd::{Arch, Kernel, Options, Output};
use smalti_ir::{Context, Ir};

fn try_compile(source: &str, options: &Options, outputs: &[Output]) -> smalti_ir::Result<Kernel> {
    let cx = Context::new();
    smalti_amd::load_dialects(&cx)?;
    let mut ir = Ir::new(&cx);
    let module = ir.parse(source)?;
    smalti_amd::compile(&mut ir, module, options, outputs)
}

fn assembly(source: &str, options: &Options) -> String {
    try_compile(source, options, &[Output::Amdgcn]).unwrap().amdgcn.unwrap()
}

fn options(arch: Arch, buffer_ops: bool) -> Options {
    let mut options = Options::new(arch);
    options.buffer_ops = buffer_ops;
    options
}

/// A kernel that runs `body` in a loop, in which `%x` and `%y` point to 256 elements, `%flag` to one, and `%v` has 256.
fn in_a_loop(body: &str) -> String {
    let buffer = "!tt.ptr<i32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}";
    let pointers = "tensor<256x!tt.ptr<i32>>";
    format!(
        "tt.func public @kernel(%first: {buffer}, %second: {buffer}, %flag: {buffer}, %steps: i32) {{
          %zero = arith.constant 0 : i32
          %step = arith.constant 256 : i32
          %i = tt.make_range {{end = 256 : i32, start = 0 : i32}} : tensor<256xi32>
          scf.for %k = %zero to %steps step %step : i32 {{
            %ks = tt.splat %k : i32 -> tensor<256xi32>
            %v = arith.addi %ks, %i : tensor<256xi32>
            %firsts = tt.splat %first : !tt.ptr<i32> -> {pointers}
            %x = tt.addptr %firsts, %v : {pointers}, tensor<256xi32>
            %seconds = tt.splat %second : !tt.ptr<i32> -> {pointers}
            %y = tt.addptr %seconds, %v : {pointers}, tensor<256xi32>
            {body}
          }}
          tt.return
        }}"
    )
}

/// The instructions of the one loop in `assembly`, without comments.
fn loop_of(assembly: &str) -> Vec<&str> {
    let lines: Vec<&str> = assembly.lines().map(|line| line.split(';').next().unwrap().trim()).collect();
    let back_edge = |(end, line): (usize, &&str)| {
        let label = format!("{}:", line.split_once("branch")?.1.split_whitespace().last()?);
        Some((lines[..end].iter().position(|line| *line == label)?, end))
    };
    let (starts, ends): (Vec<usize>, Vec<usize>) = lines.iter().enumerate().filter_map(back_edge).unzip();
    let body = &lines[*starts.iter().min().unwrap()..*ends.iter().max().unwrap()];
    body.iter().copied().filter(|line| !line.is_empty() && !line.starts_with('.')).collect()
}

/// The words of an instruction that say how it uses the caches.
fn cache_bits(instruction: &str) -> String {
    let is_bit = |word: &&str| {
        ["glc", "slc", "dlc", "sc0", "sc1", "nt"].contains(word)
            || word.starts_with("th:")
            || word.starts_with("scope:")
    };
    instruction.split(' ').filter(is_bit).collect::<Vec<_>>().join(" ")
}
