//! The check of waits passes what the compiler makes, and finds a wait that is taken away.

use smalti_amd::waits::{check_assembly, check_code_object};
use smalti_amd::{Arch, Options, Output};
use smalti_llvm::{assemble_amdgcn, link_hsaco};

use crate::{assembly, in_a_loop, try_compile};

const RDNA: [Arch; 2] = [Arch::Gfx1100, Arch::Gfx1201];

/// What the check says of `assembly`, and of its code object, which must be the same.
fn finding(assembly: &str, arch: Arch) -> Option<String> {
    let object = link_hsaco(&assemble_amdgcn(assembly, arch.name(), "").unwrap()).unwrap();
    let overtaken = |error: smalti_ir::Error| error.message().split_once("can overtake ").unwrap().1.to_owned();
    let in_text = check_assembly(assembly, arch).err().map(overtaken);
    assert_eq!(check_code_object(&object, arch).err().map(overtaken), in_text, "{assembly}");
    in_text
}

/// Compiles `source`, and checks its code with and without the lines that have one of `waits`.
fn assert_needs(source: &str, options: &Options, waits: &[&str], overtaken: &str) {
    let arch = options.arch;
    let good = assembly(source, options);
    assert_eq!(finding(&good, arch), None, "{arch}");
    let kept = good.split_inclusive('\n').filter(|line| !waits.iter().any(|wait| line.contains(wait)));
    assert_eq!(finding(&kept.collect::<String>(), arch).as_deref(), Some(overtaken), "{arch}");
}

#[test]
fn a_barrier_waits_for_the_lds_write_of_the_last_iteration() {
    let source = include_str!("faults/lost_lds_wait.ttir");
    for &arch in Arch::ALL {
        assert_needs(source, &Options::new(arch), &["lgkmcnt(0)", "dscnt 0x0"], "an access to LDS");
    }
}

#[test]
fn a_debug_barrier_waits_for_stores_on_rdna() {
    for arch in RDNA {
        assert_needs(
            include_str!("faults/lost_store_wait.ttir"),
            &Options::new(arch),
            &["vscnt", "storecnt"],
            "a store",
        );
    }
}

#[test]
fn a_release_waits_for_stores() {
    let source = include_str!("faults/lost_release_wait.ttir");
    for &arch in Arch::ALL {
        for num_warps in [1, 4] {
            let mut options = Options::new(arch);
            options.num_warps = num_warps;
            let waits: &[&str] = if arch.warp_size() == 64 { &["vmcnt"] } else { &["vscnt", "storecnt"] };
            assert_needs(source, &options, waits, "a store");
        }
    }
}

#[test]
fn a_release_waits_for_its_write_back() {
    let source = include_str!("faults/unwaited_write_back.ttir");
    for arch in [Arch::Gfx942, Arch::Gfx950] {
        assert_needs(source, &Options::new(arch), &["vmcnt(0) lgkmcnt(0)"], "an access to LDS");
        let good = assembly(source, &Options::new(arch));
        let bad = good.replace("vmcnt(0) lgkmcnt(0)", "lgkmcnt(0)");
        assert_eq!(finding(&bad, arch).as_deref(), Some("a write-back of the cache"));
    }
}

#[test]
fn counts_and_paths() {
    const LDS: Option<&str> = Some("an access to LDS");
    const WRITE: &str = "ds_write_b32 v0, v1";
    const STORE: &str = "global_store_b32 v[0:1], v2, off";
    let far_jump = "s_getpc_b64 s[0:1]\n.Lhere:\ns_add_u32 s0, s0, (.Ltop-.Lhere)&4294967295\n\
        s_addc_u32 s1, s1, (.Ltop-.Lhere)>>32\ns_setpc_b64 s[0:1]";
    let cases: &[(Arch, &[&str], Option<&str>)] = &[
        // A wait completes what enough instructions of its counter have followed, but scalar loads have no order.
        (Arch::Gfx942, &[WRITE, "ds_swizzle_b32 v0, v0", "s_waitcnt lgkmcnt(1)", "s_barrier"], None),
        (Arch::Gfx942, &[WRITE, "ds_swizzle_b32 v0, v0", "s_waitcnt lgkmcnt(2)", "s_barrier"], LDS),
        (Arch::Gfx942, &[WRITE, "s_load_dword s0, s[0:1], 0", "s_waitcnt lgkmcnt(1)", "s_barrier"], LDS),
        (Arch::Gfx942, &[WRITE, "s_waitcnt vmcnt(0)", "s_barrier"], LDS),
        (Arch::Gfx1201, &["ds_store_b32 v0, v1", "s_wait_loadcnt_dscnt 0x100", "s_barrier_signal -1"], None),
        (Arch::Gfx1201, &["ds_store_b32 v0, v1", "s_wait_loadcnt_dscnt 0x1", "s_barrier_signal -1"], LDS),
        // Every path counts, and only those that exist.
        (Arch::Gfx942, &[WRITE, "s_cbranch_scc0 .Lend", "s_waitcnt lgkmcnt(0)", ".Lend:", "s_barrier"], LDS),
        (Arch::Gfx942, &[WRITE, "s_branch .Lend", "s_barrier", ".Lend:"], None),
        (Arch::Gfx942, &[".Ltop:", "s_barrier", WRITE, "s_cbranch_scc0 .Ltop"], LDS),
        (Arch::Gfx942, &[".Ltop:", "s_barrier", WRITE, far_jump], LDS),
        // A store may pass a barrier, unless that orders global memory.
        (Arch::Gfx942, &["global_store_dword v[0:1], v2, off", "s_barrier"], None),
        (Arch::Gfx1100, &[STORE, "s_barrier"], None),
        (Arch::Gfx1100, &[STORE, "s_barrier", "buffer_gl0_inv"], Some("a store")),
        (Arch::Gfx1100, &[STORE, "s_barrier", "s_waitcnt_vscnt null, 0", "buffer_gl0_inv"], None),
        // A release waits for loads and atomics, but not for spills.
        (Arch::Gfx1100, &["global_load_b32 v2, v[0:1], off", "s_sleep 0"], Some("a load")),
        (Arch::Gfx1100, &["global_atomic_add_u32 v[0:1], v2, off", "s_waitcnt vmcnt(0)", "s_sleep 0"], Some("a store")),
        (Arch::Gfx1100, &["global_atomic_add_u32 v2, v[0:1], v2, off glc", "s_waitcnt vmcnt(0)", "s_sleep 0"], None),
        (Arch::Gfx942, &["scratch_store_dword off, v0, off", "s_sleep 0"], None),
        (Arch::Gfx90a, &["buffer_store_dword v0, off, s[0:3], 0", "s_sleep 0"], None),
        (Arch::Gfx942, &["buffer_wbl2 sc1", "global_store_dword v[0:1], v2, off"], Some("a write-back of the cache")),
    ];
    for &(arch, lines, expected) in cases {
        let code = format!(".text\n{}\ns_endpgm\n", lines.join("\n"));
        assert_eq!(finding(&code, arch).as_deref(), expected, "{code}");
    }
}

#[test]
fn a_finding_ends_the_compile_and_names_the_source_line() {
    let source = in_a_loop(
        r#"%r = tt.elementwise_inline_asm "ds_read_b32 $0, $1\0As_barrier"
            {constraints = "=v,v", packed_element = 1 : i32, pure = false} %v : tensor<256xi32> -> tensor<256xi32>
            loc("racy.py":7:5)
        tt.store %x, %r : tensor<256x!tt.ptr<i32>>"#,
    );
    for output in [Output::Amdgcn, Output::Hsaco, Output::Resources] {
        let error = try_compile(&source, &Options::new(Arch::Gfx942), &[output]).unwrap_err().to_string();
        assert!(error.starts_with("racy.py:7:5: the machine code lacks a wait: 's_barrier'"), "{error}");
        assert!(error.contains("that is 'ds_read_b32"), "{error}");
    }
}
