//! The cache bits of loads and stores.
//!
//! Those of buffer instructions are Triton 3.9.0's, but on gfx90a, where Triton drops the modifier. The others are
//! those that LLVM's AMDGPUUsage gives to nontemporal, volatile and relaxed atomic accesses.

use smalti_amd::Arch;

use crate::{assembly, cache_bits, in_a_loop, loop_of, options};

const DEVICE: &str = "scope:SCOPE_DEV";
const SYSTEM: &str = "scope:SCOPE_SYS";

/// A modifier, whether it is on a buffer instruction, and its bits on gfx90a, on gfx942 and gfx950, gfx1100 and
/// gfx1201.
type Row = (&'static str, bool, [&'static str; 4]);

const LOADS: [Row; 10] = [
    ("none", true, [""; 4]),
    ("none", false, [""; 4]),
    ("ca", true, [""; 4]),
    ("ca", false, [""; 4]),
    ("cg", true, ["glc", "sc0 nt", "glc", DEVICE]),
    ("cg", false, ["glc slc", "nt", "glc", DEVICE]),
    ("cs", true, ["glc slc", "sc0 nt", "glc slc dlc", "th:TH_LOAD_NT"]),
    ("cs", false, ["glc slc", "nt", "slc dlc", "th:TH_LOAD_NT"]),
    ("cv", true, ["glc", "sc0 sc1", "glc slc dlc", "th:TH_LOAD_BYPASS scope:SCOPE_SYS"]),
    ("cv", false, ["glc", "sc0 sc1", "glc", SYSTEM]),
];

const STORES: [Row; 10] = [
    ("none", true, [""; 4]),
    ("none", false, [""; 4]),
    ("wb", true, [""; 4]),
    ("wb", false, [""; 4]),
    ("cg", true, ["", "", "", DEVICE]),
    ("cg", false, [""; 4]),
    ("cs", true, ["glc slc", "sc0 nt", "glc slc dlc", "th:TH_STORE_NT"]),
    ("cs", false, ["glc slc", "nt", "glc slc dlc", "th:TH_STORE_NT"]),
    ("wt", true, ["", "sc0 sc1", "glc slc dlc", SYSTEM]),
    ("wt", false, ["", "sc0 sc1", "", SYSTEM]),
];

fn column(arch: Arch) -> usize {
    match arch {
        Arch::Gfx908 | Arch::Gfx90a => 0,
        Arch::Gfx942 | Arch::Gfx950 => 1,
        Arch::Gfx1200 | Arch::Gfx1201 => 3,
        _ => 2,
    }
}

fn policy(modifier: &str, eviction: &str) -> String {
    format!("{{cachePolicy = #tt.cache_policy<cache_modifier = {modifier}, eviction_policy = {eviction}>}}")
}

/// The accesses and the waits for them in a loop that loads twice and stores twice, with these attributes.
fn accesses(load: &str, store: &str, arch: Arch, buffer_ops: bool) -> Vec<String> {
    let body = format!(
        "%a = tt.load %x {load} : tensor<256x!tt.ptr<i32>>
         %b = tt.load %y {load} : tensor<256x!tt.ptr<i32>>
         %c = arith.addi %a, %b : tensor<256xi32>
         tt.store %x, %c {store} : tensor<256x!tt.ptr<i32>>
         tt.store %y, %c {store} : tensor<256x!tt.ptr<i32>>"
    );
    let assembly = assembly(&in_a_loop(&body), &options(arch, buffer_ops));
    let starts = ["global_", "buffer_", "s_waitcnt vmcnt", "s_waitcnt_vscnt", "s_wait_loadcnt"];
    let is_kept = |text: &&str| starts.iter().any(|start| text.starts_with(start));
    loop_of(&assembly).into_iter().filter(is_kept).map(String::from).collect()
}

/// Checks the two accesses whose names have `verb`: their form, their bits, and that no wait comes between them.
fn assert_pair(accesses: &[String], verb: &str, (modifier, is_buffer, bits): Row, arch: Arch) {
    let name = format!("{}_{verb}", if is_buffer { "buffer" } else { "global" });
    let first = accesses.iter().position(|text| text.starts_with(&name));
    for access in &accesses[first.unwrap()..][..2] {
        assert!(access.starts_with(&name), "{modifier} on {arch}: {accesses:?}");
        assert_eq!(cache_bits(access), bits[column(arch)], "{modifier} on {arch}: {access}");
    }
}

#[test]
fn modifiers_set_bits_and_add_no_wait() {
    for &arch in Arch::ALL {
        for (load, store) in LOADS.into_iter().zip(STORES) {
            // No GPU has bits for a policy of eviction.
            let found = accesses(&policy(load.0, "evict_first"), &policy(store.0, "evict_last"), arch, load.1);
            assert_pair(&found, "load", load, arch);
            assert_pair(&found, "store", store, arch);
        }
    }
}

#[test]
fn a_volatile_load_is_coherent_and_completes_before_the_next() {
    for &arch in Arch::ALL {
        let found = accesses("{isVolatile = true}", "", arch, true);
        for pair in found[..4].chunks(2) {
            assert_eq!(cache_bits(&pair[0]), ["glc", "sc0 sc1", "glc dlc", SYSTEM][column(arch)], "{arch}: {found:?}");
            assert!(matches!(&*pair[1], "s_waitcnt vmcnt(0)" | "s_wait_loadcnt 0x0"), "{arch}: {found:?}");
        }
    }
}

#[test]
fn a_scalar_cg_load_passes_by_the_scalar_cache() {
    let source = format!(
        "tt.func public @kernel(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>) {{
          %a = tt.load %x {} : !tt.ptr<i32>
          tt.store %y, %a : !tt.ptr<i32>
          tt.return
        }}",
        policy("cg", "evict_normal")
    );
    for &arch in Arch::ALL {
        let assembly = assembly(&source, &options(arch, true));
        let load = assembly.lines().find(|line| line.contains("global_load")).unwrap();
        assert_eq!(cache_bits(load), ["glc", "sc1", "glc", DEVICE][column(arch)], "{arch}");
    }
}

#[test]
fn a_cv_load_stays_in_a_loop_that_waits_for_it() {
    let source = format!(
        r#"tt.func public @kernel(%x: !tt.ptr<i32> {{tt.pointer_range = 32 : i32}}) {{
          %zero = arith.constant 0 : i32
          %i = tt.make_range {{end = 32 : i32, start = 0 : i32}} : tensor<32xi32>
          %xs = tt.splat %x : !tt.ptr<i32> -> tensor<32x!tt.ptr<i32>>
          %flags = tt.addptr %xs, %i : tensor<32x!tt.ptr<i32>>, tensor<32xi32>
          %last = scf.while : () -> i32 {{
            %seen = tt.load %flags {} : tensor<32x!tt.ptr<i32>>
            %all = "tt.reduce"(%seen) <{{axis = 0 : i32}}> ({{
            ^bb0(%a: i32, %b: i32):
              %c = arith.andi %a, %b : i32
              tt.reduce.return %c : i32
            }}) : (tensor<32xi32>) -> i32
            %waits = arith.cmpi eq, %all, %zero : i32
            scf.condition(%waits) %all : i32
          }} do {{
          ^bb0(%unused: i32):
            scf.yield
          }}
          tt.store %x, %last : !tt.ptr<i32>
          tt.return
        }}"#,
        policy("cv", "evict_normal")
    );
    for &arch in Arch::ALL {
        let assembly = assembly(&source, &options(arch, true));
        assert!(loop_of(&assembly).iter().any(|text| text.starts_with("buffer_load")), "{arch}");
    }
}
