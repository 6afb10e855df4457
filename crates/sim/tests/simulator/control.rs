use crate::{assert_fails, assert_gives, module, run_module};

const COUNT_ACTIVE: &str = "%lanes = call i64 @llvm.amdgcn.ballot.i64(i1 true); %wide = call i64 @llvm.ctpop.i64(i64 %lanes); %active = trunc i64 %wide to i32";

#[test]
fn lanes_leave_a_loop_one_by_one_and_meet_after_it() {
    // The exit comes first in the text, and the two phis swap.
    let body = format!(
        "br label %loop
         done:; {COUNT_ACTIVE}; %y = add i32 %a, %active; br label %end
         loop:; %i = phi i32 [ 0, %entry ], [ %next, %loop ]
         %a = phi i32 [ 100, %entry ], [ %b, %loop ]; %b = phi i32 [ 200, %entry ], [ %a, %loop ]
         %next = add i32 %i, 1; %more = icmp ult i32 %i, %t; br i1 %more, label %loop, label %done
         end:"
    );
    assert_gives("gfx942", 64, &body, |t| 164 + t % 2 * 100);
}

#[test]
fn lanes_that_continue_early_wait_for_the_next_round() {
    let body = format!(
        "br label %loop
         loop:; %i = phi i32 [ 0, %entry ], [ %next, %loop ], [ %next, %slow ]
         %sum = phi i32 [ 0, %entry ], [ %y, %loop ], [ %y, %slow ]
         {COUNT_ACTIVE}; %y = add i32 %sum, %active; %next = add i32 %i, 1; %odd = and i32 %t, 1
         %late = icmp eq i32 %i, 2; %way = select i1 %late, i32 2, i32 %odd
         switch i32 %way, label %end [; i32 0, label %loop; i32 1, label %slow; ]
         slow:; br label %loop
         end:"
    );
    assert_gives("gfx1100", 32, &body, |_| 96);
}

#[test]
fn calls_see_private_memory_and_constant_tables() {
    let rest = "@table = constant { i8, [2 x i32] } { i8 1, [2 x i32] [i32 10, i32 20] }
        define internal fastcc i32 @look_up(ptr %0) {
          %2 = load i32, ptr %0
          %3 = getelementptr { i8, [2 x i32] }, ptr @table, i64 0, i32 1, i32 %2
          %4 = load i32, ptr %3
          ret i32 %4
        }";
    let body =
        "%cell = alloca i32, addrspace(5); %flat = addrspacecast ptr addrspace(5) %cell to ptr; %odd = and i32 %t, 1
        store i32 %odd, ptr addrspace(5) %cell; %a = call fastcc i32 @look_up(ptr %flat)
        store i32 1, ptr %flat; %b = call fastcc i32 @look_up(ptr %flat); %y = add i32 %a, %b";
    assert_eq!(run_module("gfx90a", &module(body, rest), 0..3).unwrap(), [30, 40, 30]);

    let endless = "define i32 @f() {\n%r = call i32 @f()\nret i32 %r\n}";
    assert!(
        run_module("gfx90a", &module("%y = call i32 @f()", endless), 0..1).unwrap_err().message().contains("recursion")
    );
}

#[test]
fn atomics_go_lane_by_lane() {
    let body = "store i32 0, ptr addrspace(3) @lds; call void @llvm.amdgcn.s.barrier(); %y = atomicrmw add ptr addrspace(3) @lds, i32 2 monotonic";
    assert_gives("gfx1100", 64, body, |t| 2 * t);
    let body = "store i32 0, ptr addrspace(3) @lds; %p = cmpxchg ptr addrspace(3) @lds, i32 0, i32 7 monotonic monotonic; %y = extractvalue { i32, i1 } %p, 0";
    assert_gives("gfx1100", 4, body, |t| if t == 0 { 0 } else { 7 });
}

#[test]
fn a_kernel_that_never_ends_or_traps_is_an_error() {
    assert_fails(
        "gfx942",
        1,
        "%y = add i32 0, 0; br label %loop; loop:; br label %loop; never:",
        "has not ended after 100000 steps",
    );
    assert_fails("gfx942", 1, "%y = add i32 0, 0; call void @llvm.trap()", "has reached a trap");
}

/// Pushes a packet of the hostcall buffer with a whole message, as ockl does: its stream, a format, and a number.
fn printing(stream: u64) -> String {
    let format = u64::from_le_bytes(*b"n = %d\n\0");
    let body = format!(
        "%implicit = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr(); %field = getelementptr i8, ptr addrspace(4) %implicit, i32 80
         %buffer = load ptr, ptr addrspace(4) %field; %parts = load <2 x ptr>, ptr %buffer
         %headers = extractelement <2 x ptr> %parts, i32 0; %payloads = extractelement <2 x ptr> %parts, i32 1
         %header = getelementptr i8, ptr %headers, i32 24; store {{ i64, i64, i32, i32 }} {{ i64 0, i64 3, i32 2, i32 1 }}, ptr %header
         %words = getelementptr [64 x [8 x i64]], ptr %payloads, i32 1, i32 %t; %n = zext i32 %x to i64
         %piece = insertelement <4 x i64> <i64 99, i64 {stream}, i64 {format}, i64 0>, i64 %n, i32 3; store <4 x i64> %piece, ptr %words
         %ready = getelementptr i8, ptr %buffer, i32 32; store i64 1, ptr %ready; call void @llvm.amdgcn.s.sleep(i32 1); %y = add i32 0, 0"
    );
    if stream == 0 { body } else { body + "; call void @llvm.trap()" }
}

#[test]
fn the_host_prints_messages_and_reports_an_assertion() {
    let kernel = smalti_sim::Kernel::parse(&module(&printing(0), ""), "k.ll", "gfx942").unwrap();
    let mut printed = String::new();
    let arguments = &mut [smalti_sim::Argument::Buffer(&mut [7, 0, 0, 0, 255, 255, 255, 255])];
    kernel.run(&smalti_sim::Launch::new([1; 3], 2, 0), arguments, &mut printed).unwrap();
    assert_eq!(printed, "n = 7\nn = -1\n");
    assert_fails("gfx942", 2, &printing(1), "n = 1, in workgroup [0, 0, 0]");
}
