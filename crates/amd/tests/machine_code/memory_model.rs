//! Barriers and atomics against the code sequences of the memory model in LLVM's AMDGPUUsage.
//!
//! Each stands at the top of a loop that ends in a store, which is where LLVM 22 drops a fence's waits.

use smalti_amd::Arch;

use crate::{assembly, cache_bits, in_a_loop, loop_of, options};

/// What the model asks for one scope. A wait names the counters that reach 0.
struct Scope {
    name: &'static str,
    write_back: &'static [&'static str],
    wait: &'static str,
    invalidate: &'static [&'static str],
    /// The bits of a relaxed read-modify-write, load and store.
    bits: [&'static str; 3],
}

const LDS: &str = "wait lds";
const LDS_AND_VM: &str = "wait lds loads";
const ALL: &str = "wait lds loads stores";

/// The workgroup, the GPU and the system.
#[rustfmt::skip]
fn model(arch: Arch) -> [Scope; 3] {
    let row = |name, write_back, wait, invalidate, bits| Scope { name, write_back, wait, invalidate, bits };
    match arch {
        Arch::Gfx908 => [
            row("cta", &[], LDS, &[], ["", "", ""]),
            row("gpu", &[], LDS_AND_VM, &["buffer_wbinvl1_vol"], ["", "glc", ""]),
            row("sys", &[], LDS_AND_VM, &["buffer_wbinvl1_vol"], ["", "glc", ""]),
        ],
        Arch::Gfx90a => [
            row("cta", &[], LDS, &[], ["", "", ""]),
            row("gpu", &[], LDS_AND_VM, &["buffer_wbinvl1_vol"], ["", "glc", ""]),
            row("sys", &["buffer_wbl2"], LDS_AND_VM, &["buffer_invl2", "buffer_wbinvl1_vol"], ["", "glc", ""]),
        ],
        Arch::Gfx942 | Arch::Gfx950 => [
            row("cta", &[], LDS, &[], ["", "sc0", "sc0"]),
            row("gpu", &["buffer_wbl2 sc1"], LDS_AND_VM, &["buffer_inv sc1"], ["", "sc1", "sc1"]),
            row("sys", &["buffer_wbl2 sc0 sc1"], LDS_AND_VM, &["buffer_inv sc0 sc1"], ["sc1", "sc0 sc1", "sc0 sc1"]),
        ],
        Arch::Gfx1100 | Arch::Gfx1101 | Arch::Gfx1102 | Arch::Gfx1150 | Arch::Gfx1151 => [
            row("cta", &[], ALL, &["buffer_gl0_inv"], ["", "glc", ""]),
            row("gpu", &[], ALL, &["buffer_gl1_inv", "buffer_gl0_inv"], ["", "glc", ""]),
            row("sys", &[], ALL, &["buffer_gl1_inv", "buffer_gl0_inv"], ["", "glc", ""]),
        ],
        _ => [
            row("cta", &[], ALL, &["global_inv scope:SCOPE_SE"], ["scope:SCOPE_SE"; 3]),
            row("gpu", &[], ALL, &["global_inv scope:SCOPE_DEV"], ["scope:SCOPE_DEV"; 3]),
            row("sys", &["global_wb scope:SCOPE_SYS"], ALL, &["global_inv scope:SCOPE_SYS"], ["scope:SCOPE_SYS"; 3]),
        ],
    }
}

/// The counters for which `instruction` waits to reach 0.
fn counters(instruction: &str) -> Vec<&'static str> {
    let spellings: [(&str, &[&str]); 3] = [
        ("lds", &["lgkmcnt(0)", "dscnt 0x0"]),
        ("loads", &["vmcnt(0)", "loadcnt 0x0", "loadcnt_dscnt 0x0"]),
        ("stores", &["vscnt null, 0x0", "storecnt 0x0", "storecnt_dscnt 0x0"]),
    ];
    let waited = spellings.iter().filter(|(_, texts)| texts.iter().any(|text| instruction.contains(text)));
    waited.map(|(counter, _)| *counter).collect()
}

/// What happens in a loop from its plain store, which is that of `%x`, up to the next. Neighbouring waits are one.
fn sequence(body: &str, arch: Arch, buffer_ops: bool) -> Vec<String> {
    let mut options = options(arch, buffer_ops);
    options.num_warps = 256 / arch.warp_size();
    // Only the plain store is of one byte.
    let store = "%bytes = arith.trunci %v : tensor<256xi32> to tensor<256xi8>
        %where = tt.bitcast %x : tensor<256x!tt.ptr<i32>> -> tensor<256x!tt.ptr<i8>>
        tt.store %where, %bytes : tensor<256x!tt.ptr<i8>>";
    let assembly = assembly(&in_a_loop(&format!("{body}\n{store}")), &options);
    let mut instructions = loop_of(&assembly);
    let store = instructions.iter().position(|text| text.contains("_store_byte") || text.contains("_store_b8"));
    instructions.rotate_left(store.unwrap());

    let mut steps = Vec::new();
    let mut waited = std::collections::BTreeSet::new();
    for instruction in instructions[1..].iter().chain(&["end"]) {
        waited.extend(counters(instruction));
        let step = match instruction.split(' ').next().unwrap() {
            "s_barrier" | "s_barrier_signal" => "barrier".to_owned(),
            "end" => "end".to_owned(),
            name if !name.starts_with("global_") && !name.starts_with("buffer_") => continue,
            name if name.contains("inv") || name.contains("_wb") => (*instruction).to_owned(),
            _ => format!("access {}", cache_bits(instruction)),
        };
        if !waited.is_empty() {
            steps.push(format!("wait {}", Vec::from_iter(std::mem::take(&mut waited)).join(" ")));
        }
        steps.push(step);
    }
    steps.pop();
    steps
}

/// Checks that `found` has the steps of `expected`, and besides them only waits. A wait may be for more counters.
fn assert_steps(found: &[String], expected: &[&str], case: &str) {
    let mut missing = expected.iter().peekable();
    for step in found {
        let covers = |wait: &str| wait.starts_with("wait") && wait.split(' ').all(|word| step.contains(word));
        let is_expected = missing.next_if(|next| **next == step || covers(next)).is_some();
        assert!(is_expected || step.starts_with("wait"), "{case}: {found:?} is not {expected:?}");
    }
    assert_eq!(missing.next(), None, "{case}: {found:?} is not {expected:?}");
}

/// The barrier of a workgroup whose waves have waited for their accesses.
fn meeting(workgroup: &Scope) -> Vec<&'static str> {
    [&["barrier"], workgroup.invalidate].concat()
}

fn expected_atomic<'a>(workgroup: &Scope, scope: &Scope, order: &str, access: &'a str) -> Vec<&'a str> {
    let mut steps = Vec::new();
    if matches!(order, "release" | "acq_rel") {
        steps.extend(scope.write_back);
        steps.push(scope.wait);
        steps.extend(meeting(workgroup));
    }
    steps.push(access);
    if matches!(order, "acquire" | "acq_rel") {
        if !scope.invalidate.is_empty() {
            steps.push(scope.wait);
            steps.extend(scope.invalidate);
        }
        steps.push(workgroup.wait);
        steps.extend(meeting(workgroup));
    }
    steps
}

/// Tries the op that `make` gives for an order and a scope. `column` is that of its bits.
fn check_atomics(orders: &[&str], column: usize, buffer_ops: bool, make: impl Fn(&str, &str) -> String) {
    for &arch in Arch::ALL {
        let scopes = model(arch);
        for scope in &scopes {
            for order in orders {
                let op = make(order, scope.name);
                let access = format!("access {}", scope.bits[column]);
                let expected = expected_atomic(&scopes[0], scope, order, &access);
                assert_steps(&sequence(&op, arch, buffer_ops), &expected, &format!("{op} on {arch}"));
            }
        }
    }
}

const ORDERS: [&str; 4] = ["relaxed", "acquire", "release", "acq_rel"];
const TYPES: &str = "(tensor<256x!tt.ptr<i32>>, tensor<256xi32>) -> tensor<256xi32>";

#[test]
fn read_modify_write() {
    for buffer_ops in [false, true] {
        check_atomics(&ORDERS, 0, buffer_ops, |order, scope| {
            format!("%old = tt.atomic_rmw add, {order}, {scope}, %y, %v : {TYPES}")
        });
    }
}

#[test]
fn compare_and_swap() {
    check_atomics(&ORDERS, 0, true, |order, scope| {
        format!("%old = tt.atomic_cas {order}, {scope}, %flag, %zero, %k : (!tt.ptr<i32>, i32, i32) -> i32")
    });
}

#[test]
fn atomic_load() {
    check_atomics(&["relaxed", "acquire"], 1, true, |order, scope| {
        format!("%old = tt.atomic_load {order}, {scope}, %y : (tensor<256x!tt.ptr<i32>>) -> tensor<256xi32>")
    });
}

#[test]
fn atomic_store() {
    check_atomics(&["relaxed", "release"], 2, true, |order, scope| {
        format!("tt.atomic_store {order}, {scope}, %y, %v : tensor<256x!tt.ptr<i32>>")
    });
}

/// Only TritonGPU IR from elsewhere has these at every scope.
#[test]
fn buffer_atomics_get_the_bits_of_their_scope() {
    for &arch in Arch::ALL {
        for scope in model(arch) {
            let lanes = arch.warp_size();
            let tensor = format!(
                "tensor<64xi32, #ttg.blocked<{{sizePerThread = [1], threadsPerWarp = [{lanes}], warpsPerCTA = [1], order = [0]}}>>"
            );
            let source = format!(
                r#"module attributes {{"ttg.num-warps" = 1 : i32, "ttg.threads-per-warp" = {lanes} : i32}} {{
                  tt.func public @kernel(%x: !tt.ptr<i32>) {{
                    %i = tt.make_range {{end = 64 : i32, start = 0 : i32}} : {tensor}
                    %old = amdg.buffer_atomic_rmw add, relaxed, {}, %i, %x[%i] : {tensor}
                    tt.return
                  }}
                }}"#,
                scope.name
            );
            let assembly = assembly(&source, &options(arch, true));
            let atomic = assembly.lines().find(|line| line.contains("buffer_atomic")).unwrap();
            assert_eq!(cache_bits(atomic), scope.bits[0], "{} on {arch}", scope.name);
        }
    }
}

#[test]
fn barriers() {
    for &arch in Arch::ALL {
        let [workgroup, ..] = model(arch);
        // No access of gfx908 can be under way at a barrier.
        let (all, local) = if arch == Arch::Gfx908 { (LDS_AND_VM, LDS_AND_VM) } else { (workgroup.wait, LDS) };
        let global = [&[all][..], &meeting(&workgroup)].concat();
        for op in ["ttg.barrier all", "ttg.barrier global_write", "gpu.barrier"] {
            assert_eq!(sequence(op, arch, true), global, "{op} on {arch}");
        }
        assert_eq!(sequence("ttg.barrier local", arch, true), [local, "barrier"], "{arch}");
    }
}

/// Triton's barriers all do, so a kernel may count on it.
#[test]
fn the_barrier_of_a_reduction_orders_a_store_before_a_load() {
    let body = r#"%sum = "tt.reduce"(%v) <{axis = 0 : i32}> ({
          ^bb0(%a: i32, %b: i32):
            %c = arith.addi %a, %b : i32
            tt.reduce.return %c : i32
        }) : (tensor<256xi32>) -> i32
        %sums = tt.splat %sum : i32 -> tensor<256xi32>
        %there = tt.addptr %y, %sums : tensor<256x!tt.ptr<i32>>, tensor<256xi32>
        %loaded = tt.load %there {isVolatile = true} : tensor<256x!tt.ptr<i32>>"#;
    for arch in [Arch::Gfx1100, Arch::Gfx1201] {
        let [workgroup, ..] = model(arch);
        let steps = sequence(body, arch, true);
        let barrier = [&[ALL][..], &meeting(&workgroup)].concat();
        assert!(steps.windows(barrier.len()).any(|window| window == barrier), "{arch}: {steps:?}");
    }
}
