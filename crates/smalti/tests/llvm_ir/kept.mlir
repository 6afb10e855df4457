// A line `// LLVM: TEXT` says that LLVM, having read the translation, prints TEXT.

// LLVM: source_filename = "kept"
// LLVM: target triple = "amdgcn-amd-amdhsa"
module @kept attributes {llvm.target_triple = "amdgcn-amd-amdhsa", "ttg.num-warps" = 4 : i32} {
  // LLVM: @seven = internal constant i32 7
  llvm.mlir.global internal constant @seven(7 : i32) : i32
  // LLVM: @shared = external addrspace(3) global [0 x i8], align 16
  llvm.mlir.global external @shared() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<0 x i8>
  // LLVM: @text = weak_odr hidden unnamed_addr global [3 x i8] c"a\22\00", section "words"
  llvm.mlir.global weak_odr hidden unnamed_addr @text("a\22\00") {section = "words"}
  // LLVM: @table = dso_local global [2 x [2 x i16]] [[2 x i16] [i16 1, i16 2], [2 x i16] [i16 3, i16 -4]]
  llvm.mlir.global external @table(dense<[[1, 2], [3, -4]]> : tensor<2x2xi16>) {dso_local} : !llvm.array<2 x array<2 x i16>>
  // LLVM: @zeros = private thread_local(localexec) externally_initialized global [1000000000 x float] zeroinitializer
  llvm.mlir.global private thread_local(localexec) @zeros(dense<0.0> : tensor<1000000000xf32>) {externally_initialized} : !llvm.array<1000000000 x f32>
  // LLVM: @unset = internal global i8 undef
  llvm.mlir.global internal @unset() : i8
  // LLVM: @wide = global <{ fp128, x86_fp80 }> <{ fp128 0xL00000000000000003FFF000000000000, x86_fp80 0xK40008000000000000000 }>
  llvm.mlir.global external @wide([1.0 : f128, 2.0 : f80]) : !llvm.struct<packed (f128, f80)>
  // LLVM: @signalling = global float 0x7FF0000020000000
  llvm.mlir.global external @signalling(0x7F800001 : f32) : f32
  // LLVM: %pair = type { ptr, i64 }
  // LLVM: @built = global %pair { ptr getelementptr inbounds (i8, ptr @text, i32 1), i64 ptrtoint (ptr @seven to i64) }
  llvm.mlir.global external @built() : !llvm.struct<"pair", (ptr, i64)> {
    %0 = llvm.mlir.undef : !llvm.struct<"pair", (ptr, i64)>
    %1 = llvm.mlir.addressof @text : !llvm.ptr
    %2 = llvm.getelementptr inbounds %1[1] : (!llvm.ptr) -> !llvm.ptr, i8
    %3 = llvm.insertvalue %2, %0[0] : !llvm.struct<"pair", (ptr, i64)>
    %4 = llvm.mlir.addressof @seven : !llvm.ptr
    %5 = llvm.ptrtoint %4 : !llvm.ptr to i64
    %6 = llvm.insertvalue %5, %3[1] : !llvm.struct<"pair", (ptr, i64)>
    llvm.return %6 : !llvm.struct<"pair", (ptr, i64)>
  }

  // LLVM: declare i32 @say(ptr, ...)
  llvm.func @say(!llvm.ptr, ...) -> i32
  // LLVM: declare extern_weak fastcc noundef zeroext i8 @weak(ptr readonly dereferenceable(8), i32 range(i32 0, 8))
  llvm.func extern_weak fastcc @weak(!llvm.ptr {llvm.readonly, llvm.dereferenceable = 8 : i64}, i32 {llvm.range = #llvm.constant_range<i32, 0, 8>}) -> (i8 {llvm.noundef, llvm.zeroext})
  // LLVM: define void @arguments(ptr addrspace(4) byref(i32) %v0, ptr addrspace(1) noalias align 16 %v1, ptr nest %v2, ptr addrspace(5) byval(i64) %v3, i8 signext %v4)
  llvm.func @arguments(%a: !llvm.ptr<4> {llvm.byref = i32}, %b: !llvm.ptr<1> {llvm.noalias, llvm.align = 16 : i64}, %c: !llvm.ptr {llvm.nest}, %d: !llvm.ptr<5> {llvm.byval = i64}, %e: i8 {llvm.signext}) {
    llvm.return
  }
  // LLVM: define internal void @helper() #0 section "code" align 64
  // LLVM: attributes #0 = { convergent noinline norecurse memory(argmem: read) "key"="value" "target-cpu"="gfx942" "target-features"="+xnack,-sramecc" "word" }
  llvm.func internal @helper() attributes {convergent, no_inline, section = "code", alignment = 64 : i64, target_cpu = "gfx942",
      target_features = #llvm.target_features<["+xnack", "-sramecc"]>, passthrough = ["norecurse", "word", ["key", "value"]],
      memory_effects = #llvm.memory_effects<other = none, argMem = read, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none>} {
    llvm.return
  }

  // LLVM: define amdgpu_kernel void @kernel(i32 inreg %v0, i32 %v1)
  // LLVM: !reqd_work_group_size
  llvm.func amdgpu_kernelcc @kernel(%a: i32 {llvm.inreg}, %b: i32) attributes {reqd_work_group_size = array<i32: 64, 1, 1>} {
    // LLVM: call void @llvm.amdgcn.sched.group.barrier(i32 8, i32 2, i32 1)
    rocdl.sched.group.barrier mfma_wmma, 2, 1
    // LLVM: call void @llvm.amdgcn.s.barrier.wait(i16 -1)
    rocdl.s.barrier.wait id = -1
    // LLVM: fence syncscope("workgroup") release
    rocdl.barrier
    llvm.return
  }

  llvm.func @arithmetic(%i: i32, %f: f32, %v: vector<2xi8>) -> f32 {
    // LLVM: add nuw nsw i32
    %0 = llvm.add %i, %i overflow<nsw, nuw> : i32
    // LLVM: sdiv exact i32
    %1 = llvm.sdiv exact %0, %i : i32
    // LLVM: or disjoint i32
    %2 = llvm.or disjoint %1, %i : i32
    // LLVM: trunc nuw i32
    %3 = llvm.trunc %2 overflow<nuw> : i32 to i8
    // LLVM: uitofp nneg i8
    %4 = llvm.uitofp nneg %3 : i8 to f32
    // LLVM: fmul nnan afn float
    %5 = llvm.fmul %4, %f fastmath<nnan, afn> : f32
    // LLVM: fcmp ninf true float
    %6 = llvm.fcmp "_true" %5, %f fastmath<ninf> : f32
    // LLVM: select fast i1
    %7 = llvm.select %6, %5, %f fastmath<fast> : i1, f32
    %8 = llvm.mlir.constant(dense<[1, 2]> : vector<2xi8>) : vector<2xi8>
    // LLVM: <2 x i8> <i8 1, i8 2>, <3 x i32> <i32 3, i32 poison, i32 0>
    %9 = llvm.shufflevector %v, %8 [3, -1, 0] : vector<2xi8>
    // LLVM: freeze float
    %10 = llvm.freeze %7 : f32
    // LLVM: ret float %v
    llvm.return %10 : f32
  }

  llvm.func @memory(%p: !llvm.ptr, %i: i32) {
    // LLVM: alloca i64, i32 %v1, align 32, addrspace(5)
    %0 = llvm.alloca %i x i64 {alignment = 32 : i64} : (i32) -> !llvm.ptr<5>
    // LLVM: getelementptr inbounds nuw { i8, [4 x i32] }, ptr %v0, i32 2, i32 1, i32 %v1
    %1 = llvm.getelementptr inbounds|nuw %p[2, 1, %i] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i8, array<4 x i32>)>
    // Without an alignment a load has that of its type.
    // LLVM: load volatile i32, ptr %v3, align 4
    // LLVM: !noundef
    %2 = llvm.load volatile %1 noundef : !llvm.ptr -> i32
    // LLVM: store atomic i32 %v4, ptr %v0 syncscope("agent") release, align 8
    llvm.store %2, %p atomic syncscope("agent") release <alignment = 8> : i32, !llvm.ptr
    // LLVM: atomicrmw volatile and ptr %v0, i32 %v1 monotonic, align 16
    %3 = llvm.atomicrmw volatile _and %p, %i monotonic <alignment = 16> : !llvm.ptr, i32
    // LLVM: cmpxchg weak ptr %v0, i32 %v1, i32 %v5 acq_rel acquire
    %4 = llvm.cmpxchg weak %p, %i, %3 acq_rel acquire : !llvm.ptr, i32
    llvm.return
  }

  llvm.func @calls(%p: !llvm.ptr, %i: i32, %f: f32) {
    // LLVM: call i32 (ptr, ...) @say(ptr nonnull %v0, i32 %v1)
    %0 = llvm.call @say(%p, %i) vararg(!llvm.func<i32 (ptr, ...)>) : (!llvm.ptr {llvm.nonnull}, i32) -> i32
    // LLVM: tail call fastcc noundef i8 @weak(ptr %v0, i32 %v1) #
    %1 = llvm.call fastcc tail @weak(%p, %i) {cold} : (!llvm.ptr, i32) -> (i8 {llvm.noundef})
    // LLVM: call void %v0(i32 %v1)
    llvm.call %p(%i) : !llvm.ptr, (i32) -> ()
    // LLVM: call nsz float @llvm.fabs.f32(float %v2)
    %2 = llvm.call_intrinsic "llvm.fabs"(%f) {fastmathFlags = #llvm.fastmath<nsz>} : (f32) -> f32
    // LLVM: call void asm sideeffect alignstack inteldialect "nop", "r"(i32 %v1) #
    llvm.inline_asm has_side_effects is_align_stack convergent asm_dialect = intel "nop", "r" %i : (i32) -> ()
    llvm.return
  }

  llvm.func @branches(%c: i1, %a: i32, %b: i32) -> i32 {
    // LLVM: !{!"branch_weights", i32 1, i32 9}
    llvm.cond_br %c weights([1, 9]), ^join(%a : i32), ^join(%b : i32)
  // LLVM: phi i32 [ %v1, %b0 ], [ %v2, %b0.1 ]
  ^join(%x: i32):
    // LLVM: i32 -5, label %b3
    llvm.switch %x : i32, ^never [-5: ^end(%b : i32)]
  ^never:
    // LLVM: unreachable
    llvm.unreachable
  ^end(%y: i32):
    llvm.return %y : i32
  ^dead(%z: i32):
    // LLVM: ret i32 poison
    llvm.return %z : i32
  }
}
