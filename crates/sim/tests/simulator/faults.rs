use crate::{assert_fails, assert_gives, module, run_module};

const BARRIER: &str = "call void @llvm.amdgcn.s.barrier()";
const WRITE: &str = "store i32 %x, ptr addrspace(3) %slot";
/// Reads the word of the thread at the same place in the other of two waves of 32.
const READ_OTHER: &str = "%u = xor i32 %t, 32; %there = getelementptr i32, ptr addrspace(3) @lds, i32 %u; %y = load i32, ptr addrspace(3) %there";
const RESOURCE: &str = "%r = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %data, i16 0, i64 2147483646, i32 159744)";

#[test]
fn a_removed_barrier_is_a_race() {
    let fill = format!("store i32 999, ptr addrspace(3) %slot; {BARRIER}");
    assert_gives("gfx1100", 64, &format!("{fill}; {WRITE}; {BARRIER}; {READ_OTHER}"), |t| t ^ 32);
    assert_fails("gfx1100", 64, &format!("{fill}; {WRITE}; {READ_OTHER}"), "LDS race: wave");
    assert_fails("gfx1100", 64, &format!("{fill}; {READ_OTHER}; {WRITE}"), "with no barrier between");
    assert_fails("gfx1100", 64, &format!("{WRITE}; {READ_OTHER}"), "unwritten LDS: reads byte 128");
    // The lanes of one wave run in step.
    assert_gives("gfx942", 64, &format!("{WRITE}; {READ_OTHER}"), |t| t ^ 32);
}

#[test]
fn only_writes_that_differ_race() {
    let both = |value: &str| {
        format!(
            "%wave = lshr i32 %t, 5; store i32 {value}, ptr addrspace(3) @lds; %y = load i32, ptr addrspace(3) @lds"
        )
    };
    assert_gives("gfx1100", 64, &both("5"), |_| 5);
    assert_fails("gfx1100", 64, &both("%wave"), "wave 1 writes byte 0 of LDS, which wave 0 writes");
    assert_fails("gfx1100", 2, &both("%t"), "two lanes of wave 0 write different values");
    let counting = format!(
        "store i32 0, ptr addrspace(3) @lds; {BARRIER}; %o = atomicrmw add ptr addrspace(3) @lds, i32 1 monotonic; %y = load i32, ptr addrspace(3) @lds"
    );
    assert_fails("gfx1100", 64, &counting, "LDS race");
}

#[test]
fn a_split_barrier_orders_from_the_signal_to_the_wait() {
    let signal = "call void @llvm.amdgcn.s.barrier.signal(i32 -1)";
    let wait = "call void @llvm.amdgcn.s.barrier.wait(i16 -1)";
    assert_gives("gfx1201", 64, &format!("{WRITE}; {signal}; {wait}; {READ_OTHER}"), |t| t ^ 32);
    assert_fails("gfx1201", 64, &format!("{signal}; {WRITE}; {wait}; {READ_OTHER}"), "LDS race");
}

#[test]
fn a_barrier_must_be_reached_by_all() {
    let guarded = |limit: u32| {
        format!(
            "%y = add i32 %x, 0; %c = icmp ult i32 %t, {limit}; br i1 %c, label %in, label %out; in:; {BARRIER}; br label %out; out:"
        )
    };
    assert_fails("gfx942", 128, &guarded(10), "divergent barrier: only 10 of the 64 threads of wave 0");
    assert_fails("gfx942", 128, &guarded(64), "divergent barrier: wave 0 waits here, but wave 1 has ended");
    // Waves may meet at different barriers, as those of a ping-pong loop do.
    assert_gives(
        "gfx942",
        128,
        &format!("{}; br i1 %c, label %end, label %late; late:; {BARRIER}; br label %end; end:", guarded(64)),
        |t| t,
    );
}

#[test]
fn a_removed_mask_is_out_of_bounds() {
    let next = |mask: &str| {
        format!(
            "{RESOURCE}; %n = add i32 %t, 1; %in = icmp ult i32 %n, 8; %at = shl i32 %n, 2; %offset = select i1 {mask}, i32 %at, i32 -2147483648
             %y = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %r, i32 %offset, i32 0, i32 0)"
        )
    };
    assert_gives("gfx942", 8, &next("%in"), |t| (t + 1) % 8);
    assert_fails(
        "gfx942",
        8,
        &next("true"),
        "out of bounds: reads 4 bytes at offset 32 of argument 0, which has 32 bytes (thread 7)",
    );
    assert_fails("gfx1100", 8, &next("%in"), "the flags 0x27000 do not make a raw buffer on gfx1100");

    let at = |base: &str, offset: i32| {
        format!("%p = getelementptr i8, {base}, i32 {offset}; %y = load i32, {} %p, align 4", &base[..16])
    };
    assert_fails("gfx942", 8, &at("ptr addrspace(1) %data", -4), "at offset -4 of argument 0");
    assert_fails("gfx942", 8, &at("ptr addrspace(1) %data", 2), "misaligned");
    assert_fails("gfx942", 8, &at("ptr addrspace(1) null", 0), "which is in no buffer");
    assert_fails("gfx942", 8, &at("ptr addrspace(3) @lds", 1024), "at offset 1024 of LDS, which has 1024 bytes");
}

#[test]
fn a_load_to_lds_counts_only_once_it_is_waited_for() {
    let copy = |kind: &str, wait: &str| {
        format!(
            "{RESOURCE}; %at = shl i32 %t, 2; %u = xor i32 %t, 64; %there = getelementptr i32, ptr addrspace(3) @lds, i32 %u
             call void @llvm.amdgcn.raw.ptr.buffer.load.{kind}(ptr addrspace(8) %r, ptr addrspace(3) %slot, i32 4, i32 %at, i32 0, i32 0, i32 0)
             {wait}; {BARRIER}; %y = load i32, ptr addrspace(3) %there"
        )
    };
    let marked =
        |count: u32| format!("call void @llvm.amdgcn.asyncmark(); call void @llvm.amdgcn.wait.asyncmark(i16 {count})");
    let fence = r#"fence syncscope("workgroup") release"#;
    for (kind, wait) in [("lds", "call void @llvm.amdgcn.s.waitcnt(i32 0)"), ("lds", fence), ("async.lds", &marked(0))]
    {
        assert_gives("gfx950", 128, &copy(kind, wait), |t| t ^ 64);
    }
    for (kind, wait) in
        [("lds", "call void @llvm.amdgcn.s.waitcnt(i32 1)"), ("async.lds", fence), ("async.lds", &marked(1))]
    {
        assert_fails("gfx950", 128, &copy(kind, wait), "has waited for its load");
    }
}

#[test]
fn an_error_names_the_line_of_the_kernel() {
    let debug = r#"!1 = !DIFile(filename: "model.py", directory: "")
        !2 = distinct !DISubprogram(name: "k", scope: !1, file: !1, line: 3)
        !3 = !DILocation(line: 12, column: 9, scope: !2)
        !4 = !DIFile(filename: "library.py", directory: "")
        !5 = distinct !DILexicalBlockFile(scope: !2, file: !4, discriminator: 0)
        !6 = !DILocation(line: 40, column: 2, scope: !5, inlinedAt: !3)"#;
    let error =
        run_module("gfx942", &module("%y = load i32, ptr addrspace(3) %slot, !dbg !6", debug), 0..1).unwrap_err();
    let places: Vec<String> =
        [&error].into_iter().chain(error.notes()).map(|part| part.position().unwrap().to_string()).collect();
    assert_eq!(places, ["model.py:12:9", "library.py:40:2", "k.ll:8:12"]);
}
