//! The machine code that LLVM makes of a kernel must give what the simulator gives for its IR.
//!
//! The two share what a matrix instruction or a permutation means, but not how operands and modifiers are bound.
//! `SMALTI_SEEDS=100..2000` runs other random kernels.

use smalti_ir::{Result, bail};
use smalti_sim::Kernel;

use crate::expressions::{self, INPUT_WORDS, THREAD_WORDS};
use crate::{ARCHITECTURES, compile, run_kernel};

fn compare(arch: &str, ir: &str, words: &[u32]) -> Result<()> {
    let from_ir = run_kernel(&Kernel::parse(ir, "k.ll", arch)?, 64, words)?;
    let from_code = run_kernel(&Kernel::load(&compile(arch, ir)?, "k.hsaco", None)?, 64, words)?;
    if let Some(index) = (0..words.len()).find(|&index| from_ir[index] != from_code[index]) {
        let thread = index / THREAD_WORDS;
        let word = index % THREAD_WORDS;
        let inputs = &words[thread * THREAD_WORDS..][..INPUT_WORDS];
        bail!(
            "word {word} of thread {thread} is {:#x}, and not {:#x}, for {inputs:x?}",
            from_code[index],
            from_ir[index]
        );
    }
    Ok(())
}

/// Words that are often small integers, or floats near 1, or extreme.
fn mixed_words(seed: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let word = |_| match random.u8(..6) {
        0 => random.i32(-40..40) as u32,
        1 => (random.f32() * 600.0 - 300.0).to_bits(),
        2 => random.u32(..) & 0x87FF_87FF | 0x3800_4000,
        3 => [0, 1 << 31, u32::MAX >> 1, 0x7F80_0000, 0x8000_7C00, 0x7FF0_0000][random.usize(..6)],
        _ => random.u32(..),
    };
    (0..64 * THREAD_WORDS).map(word).collect()
}

#[test]
fn random_expressions_agree() {
    let chosen = std::env::var("SMALTI_SEEDS").unwrap_or_else(|_| "0..150".to_owned());
    let (start, end) = chosen.split_once("..").expect("SMALTI_SEEDS is START..END");
    let mut failed = Vec::new();
    for seed in start.parse::<u64>().unwrap()..end.parse().unwrap() {
        let arch = ARCHITECTURES[seed as usize % 5];
        let ir = expressions::generate(seed);
        if let Err(error) = compare(arch, &ir, &mixed_words(seed)) {
            println!("seed {seed} on {arch}: {error}\n{ir}");
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

/// A kernel that stores the result of `call`, which is of type `result`. In the call, `A:i32` is a loaded value of that
/// type, as are `B:` and `C:`, `OUT` is a pointer to the thread's result, and `LDS` one to 8 bytes of its own that hold
/// its A.
fn calling(result: &str, call: &str) -> String {
    let mut loads = String::new();
    let mut call = call.replace("OUT", "ptr addrspace(1) %out").replace("LDS", "ptr addrspace(3) %slot");
    for (index, name) in ["A:", "B:", "C:"].into_iter().enumerate() {
        let Some(start) = call.find(name) else { continue };
        let end = start + [",", ")", " syncscope"].iter().filter_map(|end| call[start..].find(end)).min().unwrap();
        let ty = call[start + 2..end].to_owned();
        // gfx1100's WMMA needs both halves of a wave alike.
        let base = if call.contains("wmma") { "%twin" } else { "%own" };
        loads += &format!("%p{index} = getelementptr i32, ptr addrspace(1) {base}, i32 {}\n", 32 + 32 * index);
        loads += &format!("%x{index} = load {ty}, ptr addrspace(1) %p{index}, align 4\n");
        call.replace_range(start..end, &format!("{ty} %x{index}"));
    }
    let expression = if call.starts_with("atomicrmw") { call } else { format!("call {result} @llvm.amdgcn.{call}") };
    format!(
        "@lds = external addrspace(3) global [0 x i8], align 16
         define amdgpu_kernel void @k(ptr addrspace(1) %data) {{
         %t = call i32 @llvm.amdgcn.workitem.id.x()
         %column = and i32 %t, 15
         %own = getelementptr [{THREAD_WORDS} x i32], ptr addrspace(1) %data, i32 %t
         %twin = getelementptr [{THREAD_WORDS} x i32], ptr addrspace(1) %data, i32 %column
         %out = getelementptr i32, ptr addrspace(1) %own, i32 140
         %slot = getelementptr i64, ptr addrspace(3) @lds, i32 %t
         %first = load i64, ptr addrspace(1) %own, align 4
         store i64 %first, ptr addrspace(3) %slot
         {loads}%result = {expression}
         store {result} %result, ptr addrspace(1) %own, align 4
         %last = load i64, ptr addrspace(3) %slot
         %kept = getelementptr i32, ptr addrspace(1) %own, i32 150
         store i64 %last, ptr addrspace(1) %kept, align 4
         ret void
         }}"
    )
}

/// Each case is a result type and a call, in which `#` counts from 0 to below the third.
#[track_caller]
fn assert_agree(architectures: &[&str], cases: &[(&str, &str, u32)]) {
    // Every byte, half and word is a modest number in each format.
    let mut random = fastrand::Rng::with_seed(0);
    let words: Vec<u32> = (0..64 * THREAD_WORDS).map(|_| random.u32(..) & 0x8787_8787 | 0x3838_3838).collect();
    let mut failures = Vec::new();
    for (arch, &(result, call, count)) in
        architectures.iter().flat_map(|arch| cases.iter().map(move |case| (arch, case)))
    {
        for call in (0..count).map(|number| call.replace('#', &number.to_string())) {
            failures.extend(
                compare(arch, &calling(result, &call), &words).err().map(|error| format!("{arch}, {call}: {error}")),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn conversions_of_small_floats_agree() {
    assert_agree(
        &["gfx942", "gfx950", "gfx1201"],
        &[
            ("float", "cvt.f32.fp8(A:i32, i32 #)", 4),
            ("<2 x float>", "cvt.pk.f32.bf8(A:i32, i1 #)", 2),
            ("i32", "cvt.pk.fp8.f32(A:float, float 3.25, C:i32, i1 #)", 2),
        ],
    );
    assert_agree(
        &["gfx950"],
        &[
            ("float", "cvt.scalef32.f32.fp8(A:i32, B:float, i32 #)", 4),
            ("<2 x float>", "cvt.scalef32.pk.f32.fp8(A:i32, float 4.0, i1 #)", 2),
            ("<2 x bfloat>", "cvt.scalef32.pk.bf16.bf8(A:i32, B:float, i1 #)", 2),
            ("<2 x half>", "cvt.scalef32.pk.f16.fp4(A:i32, float 0.5, i32 #)", 4),
            ("<2 x i16>", "cvt.scalef32.pk.fp8.f32(A:<2 x i16>, B:float, float 0.0009765625, C:float, i1 #)", 2),
            ("<2 x i16>", "cvt.scalef32.pk.bf8.f16(A:<2 x i16>, B:<2 x half>, float 2.0, i1 #)", 2),
            ("i32", "cvt.scalef32.pk.fp4.f32(A:i32, B:float, float 0.0001220703125, C:float, i32 #)", 4),
            ("i32", "cvt.scalef32.pk.fp4.f16(A:i32, B:<2 x half>, float 0.5, i32 #)", 4),
        ],
    );
}

#[test]
fn moves_between_lanes_agree() {
    assert_agree(
        &ARCHITECTURES,
        &[
            ("i32", "update.dpp.i32(A:i32, B:i32, i32 27#, i32 13, i32 7, i1 false)", 2),
            ("i32", "update.dpp.i32(A:i32, B:i32, i32 259, i32 15, i32 15, i1 #)", 2),
            ("i32", "ds.bpermute(A:i32, B:i32)", 1),
            ("i32", "ds.permute(A:i32, B:i32)", 1),
            ("i32", "ds.swizzle(A:i32, i32 16415)", 1),
            ("i32", "readlane.i32(A:i32, i32 5)", 1),
            ("i32", "writelane.i32(i32 9, i32 5, A:i32)", 1),
            ("i32", "mbcnt.lo(A:i32, B:i32)", 1),
        ],
    );
    assert_agree(
        &["gfx1100", "gfx1201"],
        &[("i32", "permlanex16.i32(A:i32, B:i32, i32 305419896, i32 -19088744, i1 #, i1 false)", 2)],
    );
    assert_agree(
        &["gfx950"],
        &[
            ("{i32, i32}", "permlane16.swap(A:i32, B:i32, i1 false, i1 false)", 1),
            ("<4 x i16>", "ds.read.tr16.b64.v4i16(LDS)", 1),
            ("<2 x i32>", "ds.read.tr8.b64.v2i32(LDS)", 1),
        ],
    );
}

#[test]
fn dot_products_agree() {
    assert_agree(
        &ARCHITECTURES,
        &[
            ("float", "fdot2(A:<2 x half>, B:<2 x half>, C:float, i1 #)", 2),
            ("i32", "sdot4(A:i32, B:i32, C:i32, i1 #)", 2),
        ],
    );
}

#[test]
fn atomics_agree() {
    let on_integers =
        ["xchg", "add", "sub", "and", "or", "xor", "nand", "min", "max", "umin", "umax", "uinc_wrap", "udec_wrap"];
    let mut cases = Vec::new();
    for pointer in ["OUT", "LDS"] {
        cases.extend(on_integers.iter().flat_map(|name| ["i32", "i64"].map(|ty| (name, pointer, ty))));
        cases.extend(["fadd", "fmax"].iter().flat_map(|name| ["float", "double"].map(|ty| (name, pointer, ty))));
    }
    let hints = "!amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}";
    let call = |(name, pointer, ty)| {
        (ty, format!(r#"atomicrmw {name} {pointer}, A:{ty} syncscope("agent") monotonic, {hints}"#))
    };
    let calls: Vec<_> = cases.into_iter().map(call).collect();
    assert_agree(&["gfx90a", "gfx1100"], &calls.iter().map(|(ty, call)| (*ty, call.as_str(), 1)).collect::<Vec<_>>());
}

#[test]
fn matrix_instructions_agree() {
    assert_agree(
        &["gfx90a", "gfx942", "gfx950"],
        &[
            ("<4 x float>", "mfma.f32.4x4x4f16(A:<4 x half>, B:<4 x half>, C:<4 x float>, i32 2, i32 #, i32 #)", 4),
            ("<16 x float>", "mfma.f32.16x16x1f32(A:float, B:float, C:<16 x float>, i32 0, i32 0, i32 #)", 2),
            (
                "<16 x float>",
                "mfma.f32.32x32x8bf16.1k(A:<4 x i16>, B:<4 x i16>, <16 x float> splat (float 1.0), i32 0, i32 0, i32 0)",
                1,
            ),
            (
                "<4 x double>",
                "mfma.f64.16x16x4f64(A:double, B:double, <4 x double> zeroinitializer, i32 0, i32 0, i32 0)",
                1,
            ),
        ],
    );
    assert_agree(
        &["gfx942"],
        &[(
            "<4 x float>",
            "mfma.f32.16x16x8.xf32(A:<2 x float>, B:<2 x float>, C:<4 x float>, i32 0, i32 0, i32 0)",
            1,
        )],
    );
    let scaled = |formats: &str, scales: &str| {
        format!(
            "mfma.scale.f32.16x16x128.f8f6f4.v8i32.v8i32(A:<8 x i32>, B:<8 x i32>, <4 x float> zeroinitializer, {formats}, {scales})"
        )
    };
    assert_agree(
        &["gfx950"],
        &[
            ("<4 x float>", &scaled("i32 #, i32 4", "i32 0, i32 0, i32 0, i32 0"), 5),
            ("<4 x float>", &scaled("i32 4, i32 1", "i32 #, C:i32, i32 1, i32 -1061043776"), 4),
            ("<4 x float>", &scaled("i32 0, i32 2", "i32 3, i32 -1061043776, i32 #, C:i32"), 4),
        ],
    );
    assert_agree(
        &["gfx1100"],
        &[
            ("<16 x half>", "wmma.f16.16x16x16.f16.tied(A:<16 x half>, B:<16 x half>, C:<16 x half>, i1 #)", 2),
            ("<8 x i32>", "wmma.i32.16x16x16.iu4(i1 #, A:<2 x i32>, i1 true, B:<2 x i32>, C:<8 x i32>, i1 #)", 2),
        ],
    );
    assert_agree(
        &["gfx1201"],
        &[
            ("<8 x half>", "wmma.f16.16x16x16.f16(A:<8 x half>, B:<8 x half>, C:<8 x half>, i1 false)", 1),
            ("<8 x float>", "wmma.f32.16x16x16.fp8.bf8(A:<2 x i32>, B:<2 x i32>, C:<8 x float>)", 1),
            ("<8 x i32>", "wmma.i32.16x16x16.iu8(i1 true, A:<2 x i32>, i1 #, B:<2 x i32>, C:<8 x i32>, i1 false)", 2),
        ],
    );
}
