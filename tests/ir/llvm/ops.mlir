// RUN:

module {
  func.func @instructions(%arg0: i32, %arg1: i32, %arg2: !llvm.ptr, %arg3: !llvm.ptr<7>, %arg4: vector<[2]xi32>, %arg5: i1, %arg6: !llvm.struct<(f32, f32, f32, f32, f32, f32, f32, f32)>, %arg7: f32, %arg8: f32, %arg9: vector<8xi32>, %arg10: vector<4xi16>, %arg11: vector<2xf16>, %arg12: vector<2xf16>, %arg13: vector<8xi1>) {
    %0 = llvm.add %arg0, %arg1 : i32
    %1 = llvm.addrspacecast %arg2 : !llvm.ptr to !llvm.ptr
    %2 = llvm.alloca %arg0 x i32 : (i32) -> !llvm.ptr
    %3 = llvm.alloca inalloca %arg0 x i32 {alignment = 8 : i64} : (i32) -> !llvm.ptr
    %4 = llvm.and %arg0, %arg1 : i32
    %5 = llvm.ashr %arg0, %arg1 : i32
    %6 = llvm.ashr exact %arg0, %arg1 : i32
    %7 = llvm.atomicrmw add %arg3, %arg0 seq_cst : !llvm.ptr<7>, i32
    %8 = llvm.bitcast %arg0 : i32 to i32
    %9 = llvm.cmpxchg %arg2, %arg0, %arg1 seq_cst seq_cst : !llvm.ptr, i32
    %10 = llvm.cmpxchg weak volatile %arg2, %arg0, %arg1 syncscope("s") seq_cst seq_cst <alignment = 8> : !llvm.ptr, i32
    %11 = llvm.extractelement %arg4[%arg5 : i1] : vector<[2]xi32>
    %12 = llvm.extractvalue %arg6[1] : !llvm.struct<(f32, f32, f32, f32, f32, f32, f32, f32)> 
    %13 = llvm.fadd %arg7, %arg8 : f32
    %14 = llvm.fcmp "oeq" %arg7, %arg8 : f32
    %15 = llvm.fdiv %arg7, %arg8 : f32
    llvm.fence seq_cst
    llvm.fence syncscope("s") seq_cst
    %16 = llvm.fmul %arg7, %arg8 : f32
    %17 = llvm.fneg %arg7 : f32
    %18 = llvm.fpext %arg7 : f32 to f32
    %19 = llvm.fptosi %arg7 : f32 to i32
    %20 = llvm.fptoui %arg7 : f32 to i32
    %21 = llvm.fptrunc %arg7 : f32 to f32
    %22 = llvm.freeze %arg0 : i32
    %23 = llvm.frem %arg7, %arg8 : f32
    %24 = llvm.fsub %arg7, %arg8 : f32
    %25 = llvm.icmp "ne" %arg0, %arg1 : i32
    llvm.inline_asm "s", "s" %arg0 : (i32) -> ()
    %26 = llvm.inline_asm has_side_effects is_align_stack convergent asm_dialect = intel operand_attrs = [] "s", "s" %arg0, %arg1 : (i32, i32) -> i32
    %27 = llvm.insertelement %arg0, %arg9[%arg5 : i1] : vector<8xi32>
    %28 = llvm.insertvalue %arg7, %arg6[1] : !llvm.struct<(f32, f32, f32, f32, f32, f32, f32, f32)> 
    %29 = llvm.inttoptr %arg0 : i32 to !llvm.ptr
    %30 = llvm.load %arg2 : !llvm.ptr -> i32
    %31 = llvm.load volatile %arg2 atomic syncscope("s") seq_cst invariant invariant_group noundef range<i32, 0, 7> <alignment = 8, nontemporal> : !llvm.ptr -> i32
    %32 = llvm.lshr %arg0, %arg1 : i32
    %33 = llvm.lshr exact %arg0, %arg1 : i32
    %34 = llvm.mlir.constant(7 : i32) : i32
    %35 = llvm.mlir.none : token
    %36 = llvm.mlir.poison : i32
    %37 = llvm.mlir.undef : i32
    %38 = llvm.mlir.zero : i32
    %39 = llvm.mul %arg0, %arg1 : i32
    %40 = llvm.or %arg0, %arg1 : i32
    %41 = llvm.or disjoint %arg0, %arg1 : i32
    %42 = llvm.ptrtoaddr %arg3 : !llvm.ptr<7> to i64
    %43 = llvm.ptrtoint %arg2 : !llvm.ptr to i32
    %44 = llvm.sdiv %arg0, %arg1 : i32
    %45 = llvm.sdiv exact %arg0, %arg1 : i32
    %46 = llvm.select %arg5, %arg0, %arg1 : i1, i32
    %47 = llvm.sext %arg10 : vector<4xi16> to vector<4xi32>
    %48 = llvm.shl %arg0, %arg1 : i32
    %49 = llvm.shufflevector %arg11, %arg12 [0, 1] : vector<2xf16> 
    %50 = llvm.sitofp %arg0 : i32 to f32
    %51 = llvm.srem %arg0, %arg1 : i32
    llvm.store %arg0, %arg2 : i32, !llvm.ptr
    llvm.store volatile %arg0, %arg2 atomic syncscope("s") seq_cst invariant_group <alignment = 8, nontemporal> : i32, !llvm.ptr
    %52 = llvm.sub %arg0, %arg1 : i32
    %53 = llvm.trunc %arg0 : i32 to i32
    %54 = llvm.udiv %arg0, %arg1 : i32
    %55 = llvm.udiv exact %arg0, %arg1 : i32
    %56 = llvm.uitofp %arg0 : i32 to f32
    %57 = llvm.uitofp nneg %arg0 : i32 to f32
    %58 = llvm.urem %arg0, %arg1 : i32
    %59 = llvm.va_arg %arg2 : (!llvm.ptr) -> i32
    %60 = llvm.xor %arg0, %arg1 : i32
    %61 = llvm.zext %arg13 : vector<8xi1> to vector<8xi8>
    %62 = llvm.zext %arg10 : vector<4xi16> to vector<4xi32>
    return
  }
  func.func @intrinsics(%arg0: i32, %arg1: f32, %arg2: !llvm.ptr, %arg3: !llvm.ptr, %arg4: i32, %arg5: vector<4xf32>, %arg6: bf16, %arg7: bf16, %arg8: f32, %arg9: vector<4xf16>, %arg10: vector<4xf16>, %arg11: vector<4xf16>, %arg12: vector<4xf32>, %arg13: vector<4xf32>, %arg14: i32, %arg15: i8, %arg16: !llvm.ptr) {
    %0 = "llvm.intr.abs"(%arg0) <{is_int_min_poison = false}> : (i32) -> i32
    %1 = llvm.intr.acos(%arg1) fastmath<reassoc> : (f32) -> f32
    %2 = llvm.intr.acos(%arg1) : (f32) -> f32
    %3 = "llvm.intr.annotation"(%arg0, %arg2, %arg3, %arg4) : (i32, !llvm.ptr, !llvm.ptr, i32) -> i32
    %4 = llvm.intr.arithmetic.fence(%arg5) : (vector<4xf32>) -> vector<4xf32>
    %5 = llvm.intr.asin(%arg1) fastmath<reassoc> : (f32) -> f32
    %6 = llvm.intr.asin(%arg1) : (f32) -> f32
    %7 = llvm.intr.atan(%arg1) fastmath<reassoc> : (f32) -> f32
    %8 = llvm.intr.atan(%arg1) : (f32) -> f32
    %9 = llvm.intr.atan2(%arg6, %arg7) : (bf16, bf16) -> bf16
    %10 = llvm.intr.atan2(%arg1, %arg8) fastmath<nsz> : (f32, f32) -> f32
    %11 = llvm.intr.bitreverse(%arg0) : (i32) -> i32
    %12 = llvm.intr.bswap(%arg0) : (i32) -> i32
    %13 = llvm.intr.ceil(%arg1) fastmath<reassoc> : (f32) -> f32
    %14 = llvm.intr.ceil(%arg1) : (f32) -> f32
    %15 = llvm.intr.clmul(%arg0, %arg4) : (i32, i32) -> i32
    %16 = llvm.intr.copysign(%arg6, %arg7) : (bf16, bf16) -> bf16
    %17 = llvm.intr.copysign(%arg1, %arg8) fastmath<nsz> : (f32, f32) -> f32
    %18 = llvm.intr.cos(%arg1) fastmath<reassoc> : (f32) -> f32
    %19 = llvm.intr.cos(%arg1) : (f32) -> f32
    %20 = llvm.intr.cosh(%arg1) fastmath<reassoc> : (f32) -> f32
    %21 = llvm.intr.cosh(%arg1) : (f32) -> f32
    %22 = "llvm.intr.ctlz"(%arg0) <{is_zero_poison = false}> : (i32) -> i32
    %23 = llvm.intr.ctpop(%arg0) : (i32) -> i32
    %24 = "llvm.intr.cttz"(%arg0) <{is_zero_poison = false}> : (i32) -> i32
    llvm.intr.debugtrap
    %25 = llvm.intr.eh.typeid.for %arg2 : (!llvm.ptr) -> i32
    %26 = llvm.intr.exp(%arg1) fastmath<reassoc> : (f32) -> f32
    %27 = llvm.intr.exp(%arg1) : (f32) -> f32
    %28 = llvm.intr.exp10(%arg1) fastmath<reassoc> : (f32) -> f32
    %29 = llvm.intr.exp10(%arg1) : (f32) -> f32
    %30 = llvm.intr.exp2(%arg1) fastmath<reassoc> : (f32) -> f32
    %31 = llvm.intr.exp2(%arg1) : (f32) -> f32
    %32 = llvm.intr.expect %arg0, %arg4 : i32
    %33 = llvm.intr.expect.with.probability %arg0, %arg4, 5.000000e-01 : i32
    %34 = llvm.intr.fabs(%arg1) fastmath<reassoc> : (f32) -> f32
    %35 = llvm.intr.fabs(%arg1) : (f32) -> f32
    llvm.intr.fake.use %arg0 : i32
    llvm.intr.fake.use %arg0, %arg4 : i32, i32
    %36 = llvm.intr.floor(%arg1) fastmath<reassoc> : (f32) -> f32
    %37 = llvm.intr.floor(%arg1) : (f32) -> f32
    %38 = llvm.intr.fma(%arg9, %arg10, %arg11) fastmath<nnan> : (vector<4xf16>, vector<4xf16>, vector<4xf16>) -> vector<4xf16>
    %39 = llvm.intr.fma(%arg5, %arg12, %arg13) fastmath<afn> : (vector<4xf32>, vector<4xf32>, vector<4xf32>) -> vector<4xf32>
    %40 = llvm.intr.fmuladd(%arg9, %arg10, %arg11) fastmath<nnan> : (vector<4xf16>, vector<4xf16>, vector<4xf16>) -> vector<4xf16>
    %41 = llvm.intr.fmuladd(%arg5, %arg12, %arg13) fastmath<afn> : (vector<4xf32>, vector<4xf32>, vector<4xf32>) -> vector<4xf32>
    %42 = llvm.intr.frexp(%arg1) : (f32) -> i32
    %43 = llvm.intr.fshl(%arg0, %arg4, %arg14) : (i32, i32, i32) -> i32
    %44 = llvm.intr.fshr(%arg0, %arg4, %arg14) : (i32, i32, i32) -> i32
    %45 = llvm.intr.get.active.lane.mask %arg0, %arg4 : i32, i32 to i32
    llvm.intr.invariant.end %arg2, 8, %arg3 : !llvm.ptr
    %46 = llvm.intr.invariant.start 8, %arg2 : !llvm.ptr
    %47 = "llvm.intr.is.constant"(%arg0) : (i32) -> i1
    %48 = "llvm.intr.is.fpclass"(%arg1) <{bit = 4 : i32}> : (f32) -> i32
    %49 = llvm.intr.launder.invariant.group %arg2 : !llvm.ptr
    %50 = llvm.intr.ldexp(%arg1, %arg0) : (f32, i32) -> i32
    llvm.intr.lifetime.end %arg2 : !llvm.ptr
    llvm.intr.lifetime.start %arg2 : !llvm.ptr
    %51 = llvm.intr.llrint(%arg1) : (f32) -> i32
    %52 = llvm.intr.llround(%arg1) : (f32) -> i32
    %53 = llvm.intr.log(%arg1) fastmath<reassoc> : (f32) -> f32
    %54 = llvm.intr.log(%arg1) : (f32) -> f32
    %55 = llvm.intr.log10(%arg1) fastmath<reassoc> : (f32) -> f32
    %56 = llvm.intr.log10(%arg1) : (f32) -> f32
    %57 = llvm.intr.log2(%arg1) fastmath<reassoc> : (f32) -> f32
    %58 = llvm.intr.log2(%arg1) : (f32) -> f32
    %59 = llvm.intr.lrint(%arg1) : (f32) -> i32
    %60 = llvm.intr.lround(%arg1) : (f32) -> i32
    %61 = llvm.intr.maximum(%arg6, %arg7) : (bf16, bf16) -> bf16
    %62 = llvm.intr.maximum(%arg1, %arg8) fastmath<nsz> : (f32, f32) -> f32
    %63 = llvm.intr.maximumnum(%arg6, %arg7) : (bf16, bf16) -> bf16
    %64 = llvm.intr.maximumnum(%arg1, %arg8) fastmath<nsz> : (f32, f32) -> f32
    %65 = llvm.intr.maxnum(%arg6, %arg7) : (bf16, bf16) -> bf16
    %66 = llvm.intr.maxnum(%arg1, %arg8) fastmath<nsz> : (f32, f32) -> f32
    "llvm.intr.memcpy"(%arg2, %arg3, %arg0) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
    "llvm.intr.memcpy"(%arg2, %arg3, %arg0) <{isVolatile = true}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
    "llvm.intr.memcpy.inline"(%arg2, %arg3) <{isVolatile = false, len = 7 : i32}> : (!llvm.ptr, !llvm.ptr) -> ()
    "llvm.intr.memcpy.inline"(%arg2, %arg3) <{isVolatile = true, len = 7 : i32}> : (!llvm.ptr, !llvm.ptr) -> ()
    "llvm.intr.memmove"(%arg2, %arg3, %arg0) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
    "llvm.intr.memmove"(%arg2, %arg3, %arg0) <{isVolatile = true}> : (!llvm.ptr, !llvm.ptr, i32) -> ()
    "llvm.intr.memset"(%arg2, %arg15, %arg0) <{isVolatile = false}> : (!llvm.ptr, i8, i32) -> ()
    "llvm.intr.memset"(%arg2, %arg15, %arg0) <{isVolatile = true}> : (!llvm.ptr, i8, i32) -> ()
    "llvm.intr.memset.inline"(%arg2, %arg15) <{isVolatile = false, len = 7 : i32}> : (!llvm.ptr, i8) -> ()
    "llvm.intr.memset.inline"(%arg2, %arg15) <{isVolatile = true, len = 7 : i32}> : (!llvm.ptr, i8) -> ()
    %67 = llvm.intr.minimum(%arg6, %arg7) : (bf16, bf16) -> bf16
    %68 = llvm.intr.minimum(%arg1, %arg8) fastmath<nsz> : (f32, f32) -> f32
    %69 = llvm.intr.minimumnum(%arg6, %arg7) : (bf16, bf16) -> bf16
    %70 = llvm.intr.minimumnum(%arg1, %arg8) fastmath<nsz> : (f32, f32) -> f32
    %71 = llvm.intr.minnum(%arg6, %arg7) : (bf16, bf16) -> bf16
    %72 = llvm.intr.minnum(%arg1, %arg8) fastmath<nsz> : (f32, f32) -> f32
    %73 = llvm.intr.modf(%arg1) : (f32) -> !llvm.struct<(f32, f32)>
    %74 = llvm.intr.modf(%arg1) fastmath<afn> : (f32) -> !llvm.struct<(f32, f32)>
    %75 = llvm.intr.nearbyint(%arg1) fastmath<reassoc> : (f32) -> f32
    %76 = llvm.intr.nearbyint(%arg1) : (f32) -> f32
    %77 = llvm.intr.pdep(%arg0, %arg4) : (i32, i32) -> i32
    %78 = llvm.intr.pext(%arg0, %arg4) : (i32, i32) -> i32
    %79 = llvm.intr.pow(%arg6, %arg7) : (bf16, bf16) -> bf16
    %80 = llvm.intr.pow(%arg1, %arg8) fastmath<nsz> : (f32, f32) -> f32
    %81 = llvm.intr.powi(%arg1, %arg0) : (f32, i32) -> i32
    "llvm.intr.prefetch"(%arg2) <{cache = 0 : i32, hint = 4 : i32, rw = 4 : i32}> : (!llvm.ptr) -> ()
    %82 = "llvm.intr.ptr.annotation"(%arg2, %arg3, %arg16, %arg0, %arg2) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i32, !llvm.ptr) -> !llvm.ptr
    %83 = llvm.intr.ptrmask %arg2, %arg0 : (!llvm.ptr, i32) -> !llvm.ptr
    %84 = llvm.intr.rint(%arg1) fastmath<reassoc> : (f32) -> f32
    %85 = llvm.intr.rint(%arg1) : (f32) -> f32
    %86 = llvm.intr.round(%arg1) fastmath<reassoc> : (f32) -> f32
    %87 = llvm.intr.round(%arg1) : (f32) -> f32
    %88 = llvm.intr.roundeven(%arg1) fastmath<reassoc> : (f32) -> f32
    %89 = llvm.intr.roundeven(%arg1) : (f32) -> f32
    %90 = llvm.intr.sadd.sat(%arg0, %arg4) : (i32, i32) -> i32
    %91 = "llvm.intr.sadd.with.overflow"(%arg0, %arg4) : (i32, i32) -> i32
    %92 = llvm.intr.scmp(%arg0, %arg4) : (i32, i32) -> i32
    %93 = llvm.intr.sin(%arg1) fastmath<reassoc> : (f32) -> f32
    %94 = llvm.intr.sin(%arg1) : (f32) -> f32
    %95 = llvm.intr.sincos(%arg1) fastmath<afn> : (f32) -> !llvm.struct<(f32, f32)>
    %96 = llvm.intr.sinh(%arg1) fastmath<reassoc> : (f32) -> f32
    %97 = llvm.intr.sinh(%arg1) : (f32) -> f32
    %98 = llvm.intr.smax(%arg0, %arg4) : (i32, i32) -> i32
    %99 = llvm.intr.smin(%arg0, %arg4) : (i32, i32) -> i32
    %100 = "llvm.intr.smul.with.overflow"(%arg0, %arg4) : (i32, i32) -> i32
    %101 = llvm.intr.smulh(%arg0, %arg4) : (i32, i32) -> i32
    %102 = llvm.intr.sqrt(%arg1) fastmath<reassoc> : (f32) -> f32
    %103 = llvm.intr.sqrt(%arg1) : (f32) -> f32
    %104 = llvm.intr.ssa.copy %arg0 : i32
    %105 = llvm.intr.sshl.sat(%arg0, %arg4) : (i32, i32) -> i32
    %106 = llvm.intr.ssub.sat(%arg0, %arg4) : (i32, i32) -> i32
    %107 = "llvm.intr.ssub.with.overflow"(%arg0, %arg4) : (i32, i32) -> i32
    llvm.intr.stackrestore %arg2 : !llvm.ptr
    %108 = llvm.intr.stacksave : i32
    %109 = llvm.intr.tan(%arg1) fastmath<reassoc> : (f32) -> f32
    %110 = llvm.intr.tan(%arg1) : (f32) -> f32
    %111 = llvm.intr.tanh(%arg1) fastmath<reassoc> : (f32) -> f32
    %112 = llvm.intr.tanh(%arg1) : (f32) -> f32
    %113 = "llvm.intr.threadlocal.address"(%arg2) : (!llvm.ptr) -> i32
    llvm.intr.trap
    %114 = llvm.intr.trunc(%arg1) fastmath<reassoc> : (f32) -> f32
    %115 = llvm.intr.trunc(%arg1) : (f32) -> f32
    %116 = llvm.intr.uadd.sat(%arg0, %arg4) : (i32, i32) -> i32
    %117 = "llvm.intr.uadd.with.overflow"(%arg0, %arg4) : (i32, i32) -> i32
    llvm.intr.ubsantrap failureKind = 7
    %118 = llvm.intr.ucmp(%arg0, %arg4) : (i32, i32) -> i32
    %119 = llvm.intr.umax(%arg0, %arg4) : (i32, i32) -> i32
    %120 = llvm.intr.umin(%arg0, %arg4) : (i32, i32) -> i32
    %121 = "llvm.intr.umul.with.overflow"(%arg0, %arg4) : (i32, i32) -> i32
    %122 = llvm.intr.umulh(%arg0, %arg4) : (i32, i32) -> i32
    %123 = llvm.intr.ushl.sat(%arg0, %arg4) : (i32, i32) -> i32
    %124 = llvm.intr.usub.sat(%arg0, %arg4) : (i32, i32) -> i32
    %125 = "llvm.intr.usub.with.overflow"(%arg0, %arg4) : (i32, i32) -> i32
    llvm.intr.vacopy %arg3 to %arg2 : !llvm.ptr, !llvm.ptr
    llvm.intr.vaend %arg2 : !llvm.ptr
    "llvm.intr.var.annotation"(%arg2, %arg3, %arg16, %arg0, %arg2) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, i32, !llvm.ptr) -> ()
    llvm.intr.vastart %arg2 : !llvm.ptr
    %126 = "llvm.intr.vscale"() : () -> i32
    return
  }
  func.func @coroutines(%arg0: !llvm.ptr, %arg1: !llvm.ptr, %arg2: !llvm.ptr, %arg3: i1, %arg4: i32) {
    %0 = llvm.mlir.none : token
    %1 = llvm.intr.coro.align : i32
    %2 = llvm.intr.coro.alloc %0 : (token) -> i32
    %3 = llvm.intr.coro.await.suspend.bool %arg0, %arg1, %arg2 : (!llvm.ptr, !llvm.ptr, !llvm.ptr) -> i32
    llvm.intr.coro.await.suspend.handle %arg0, %arg1, %arg2 : !llvm.ptr, !llvm.ptr, !llvm.ptr
    llvm.intr.coro.await.suspend.void %arg0, %arg1, %arg2 : !llvm.ptr, !llvm.ptr, !llvm.ptr
    %4 = llvm.intr.coro.begin %0, %arg0 : (token, !llvm.ptr) -> i32
    llvm.intr.coro.dead %arg0 : !llvm.ptr
    llvm.intr.coro.destroy %arg0 : !llvm.ptr
    %5 = llvm.intr.coro.done %arg0 : (!llvm.ptr) -> i32
    %6 = llvm.intr.coro.end %arg0, %arg3, %0 : (!llvm.ptr, i1, token) -> i32
    %7 = llvm.intr.coro.frame : !llvm.ptr
    %8 = llvm.intr.coro.free %0, %arg0 : (token, !llvm.ptr) -> i32
    %9 = llvm.intr.coro.id %arg4, %arg0, %arg1, %arg2 : (i32, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> i32
    %10 = llvm.intr.coro.is_in_ramp : i32
    %11 = llvm.intr.coro.noop : !llvm.ptr
    %12 = llvm.intr.coro.promise %arg0, %arg4, %arg3 : (!llvm.ptr, i32, i1) -> !llvm.ptr
    llvm.intr.coro.resume %arg0 : !llvm.ptr
    %13 = llvm.intr.coro.save %arg0 : (!llvm.ptr) -> i32
    %14 = llvm.intr.coro.size : i32
    %15 = llvm.intr.coro.suspend %0, %arg3 : i32
    return
  }
  func.func @strict_floats(%arg0: f32, %arg1: f32, %arg2: vector<4xi1>, %arg3: vector<4xi1>, %arg4: !llvm.array<8 x i32>, %arg5: !llvm.array<8 x i32>, %arg6: f32, %arg7: i32, %arg8: i32) {
    %0 = llvm.intr.experimental.constrained.acos %arg0 tonearest maytrap : f32
    %1 = llvm.intr.experimental.constrained.acos %arg0 tonearest maytrap fastmath<afn> : f32
    %2 = llvm.intr.experimental.constrained.asin %arg0 tonearest maytrap : f32
    %3 = llvm.intr.experimental.constrained.asin %arg0 tonearest maytrap fastmath<afn> : f32
    %4 = llvm.intr.experimental.constrained.atan %arg0 tonearest maytrap : f32
    %5 = llvm.intr.experimental.constrained.atan %arg0 tonearest maytrap fastmath<afn> : f32
    %6 = llvm.intr.experimental.constrained.atan2 %arg0, %arg1 tonearest maytrap : f32
    %7 = llvm.intr.experimental.constrained.atan2 %arg0, %arg1 tonearest maytrap fastmath<afn> : f32
    %8 = llvm.intr.experimental.constrained.ceil %arg0 maytrap : f32
    %9 = llvm.intr.experimental.constrained.cos %arg0 tonearest maytrap : f32
    %10 = llvm.intr.experimental.constrained.cos %arg0 tonearest maytrap fastmath<afn> : f32
    %11 = llvm.intr.experimental.constrained.cosh %arg0 tonearest maytrap : f32
    %12 = llvm.intr.experimental.constrained.cosh %arg0 tonearest maytrap fastmath<afn> : f32
    %13 = llvm.intr.experimental.constrained.exp %arg0 tonearest maytrap : f32
    %14 = llvm.intr.experimental.constrained.exp %arg0 tonearest maytrap fastmath<afn> : f32
    %15 = llvm.intr.experimental.constrained.exp2 %arg0 tonearest maytrap : f32
    %16 = llvm.intr.experimental.constrained.exp2 %arg0 tonearest maytrap fastmath<afn> : f32
    %17 = llvm.intr.experimental.constrained.fadd %arg0, %arg1 tonearest maytrap : f32
    %18 = llvm.intr.experimental.constrained.fadd %arg0, %arg1 tonearest maytrap fastmath<afn> : f32
    %19 = llvm.intr.experimental.constrained.fcmp oeq %arg2, %arg3 maytrap : vector<4xi1>
    %20 = llvm.intr.experimental.constrained.fcmp oeq %arg4, %arg5 maytrap fastmath<nsz> : !llvm.array<8 x i32>
    %21 = llvm.intr.experimental.constrained.fcmps oeq %arg2, %arg3 maytrap : vector<4xi1>
    %22 = llvm.intr.experimental.constrained.fcmps oeq %arg4, %arg5 maytrap fastmath<nsz> : !llvm.array<8 x i32>
    %23 = llvm.intr.experimental.constrained.fdiv %arg0, %arg1 tonearest maytrap : f32
    %24 = llvm.intr.experimental.constrained.fdiv %arg0, %arg1 tonearest maytrap fastmath<afn> : f32
    %25 = llvm.intr.experimental.constrained.floor %arg0 maytrap : f32
    %26 = llvm.intr.experimental.constrained.fma %arg0, %arg1, %arg6 tonearest maytrap : f32
    %27 = llvm.intr.experimental.constrained.fma %arg0, %arg1, %arg6 tonearest maytrap fastmath<afn> : f32
    %28 = llvm.intr.experimental.constrained.fmul %arg0, %arg1 tonearest maytrap : f32
    %29 = llvm.intr.experimental.constrained.fmul %arg0, %arg1 tonearest maytrap fastmath<afn> : f32
    %30 = llvm.intr.experimental.constrained.fmuladd %arg0, %arg1, %arg6 tonearest maytrap : f32
    %31 = llvm.intr.experimental.constrained.fmuladd %arg0, %arg1, %arg6 tonearest maytrap fastmath<afn> : f32
    %32 = llvm.intr.experimental.constrained.fpext %arg7 maytrap : i32 to i32
    %33 = llvm.intr.experimental.constrained.fptosi %arg7 maytrap : i32 to i32
    %34 = llvm.intr.experimental.constrained.fptoui %arg7 maytrap : i32 to i32
    %35 = llvm.intr.experimental.constrained.fptrunc %arg7 tonearest maytrap : i32 to i32
    %36 = llvm.intr.experimental.constrained.fptrunc %arg7 tonearest maytrap fastmath<afn> : i32 to i32
    %37 = llvm.intr.experimental.constrained.frem %arg0, %arg1 tonearest maytrap : f32
    %38 = llvm.intr.experimental.constrained.frem %arg0, %arg1 tonearest maytrap fastmath<afn> : f32
    %39 = llvm.intr.experimental.constrained.fsub %arg0, %arg1 tonearest maytrap : f32
    %40 = llvm.intr.experimental.constrained.fsub %arg0, %arg1 tonearest maytrap fastmath<afn> : f32
    %41 = llvm.intr.experimental.constrained.ldexp %arg7, %arg8 tonearest maytrap : (i32, i32) -> i32
    %42 = llvm.intr.experimental.constrained.ldexp %arg7, %arg8 tonearest maytrap fastmath<afn> : (i32, i32) -> i32
    %43 = llvm.intr.experimental.constrained.llrint %arg7 tonearest maytrap : i32 to i32
    %44 = llvm.intr.experimental.constrained.llrint %arg7 tonearest maytrap fastmath<afn> : i32 to i32
    %45 = llvm.intr.experimental.constrained.llround %arg7 maytrap : i32 to i32
    %46 = llvm.intr.experimental.constrained.log %arg0 tonearest maytrap : f32
    %47 = llvm.intr.experimental.constrained.log %arg0 tonearest maytrap fastmath<afn> : f32
    %48 = llvm.intr.experimental.constrained.log10 %arg0 tonearest maytrap : f32
    %49 = llvm.intr.experimental.constrained.log10 %arg0 tonearest maytrap fastmath<afn> : f32
    %50 = llvm.intr.experimental.constrained.log2 %arg0 tonearest maytrap : f32
    %51 = llvm.intr.experimental.constrained.log2 %arg0 tonearest maytrap fastmath<afn> : f32
    %52 = llvm.intr.experimental.constrained.lrint %arg7 tonearest maytrap : i32 to i32
    %53 = llvm.intr.experimental.constrained.lrint %arg7 tonearest maytrap fastmath<afn> : i32 to i32
    %54 = llvm.intr.experimental.constrained.lround %arg7 maytrap : i32 to i32
    %55 = llvm.intr.experimental.constrained.maximum %arg0, %arg1 maytrap : f32
    %56 = llvm.intr.experimental.constrained.maxnum %arg0, %arg1 maytrap : f32
    %57 = llvm.intr.experimental.constrained.minimum %arg0, %arg1 maytrap : f32
    %58 = llvm.intr.experimental.constrained.minnum %arg0, %arg1 maytrap : f32
    %59 = llvm.intr.experimental.constrained.nearbyint %arg0 tonearest maytrap : f32
    %60 = llvm.intr.experimental.constrained.nearbyint %arg0 tonearest maytrap fastmath<afn> : f32
    %61 = llvm.intr.experimental.constrained.pow %arg0, %arg1 tonearest maytrap : f32
    %62 = llvm.intr.experimental.constrained.pow %arg0, %arg1 tonearest maytrap fastmath<afn> : f32
    %63 = llvm.intr.experimental.constrained.powi %arg7, %arg8 tonearest maytrap : (i32, i32) -> i32
    %64 = llvm.intr.experimental.constrained.powi %arg7, %arg8 tonearest maytrap fastmath<afn> : (i32, i32) -> i32
    %65 = llvm.intr.experimental.constrained.rint %arg0 tonearest maytrap : f32
    %66 = llvm.intr.experimental.constrained.rint %arg0 tonearest maytrap fastmath<afn> : f32
    %67 = llvm.intr.experimental.constrained.round %arg0 maytrap : f32
    %68 = llvm.intr.experimental.constrained.roundeven %arg0 maytrap : f32
    %69 = llvm.intr.experimental.constrained.sin %arg0 tonearest maytrap : f32
    %70 = llvm.intr.experimental.constrained.sin %arg0 tonearest maytrap fastmath<afn> : f32
    %71 = llvm.intr.experimental.constrained.sinh %arg0 tonearest maytrap : f32
    %72 = llvm.intr.experimental.constrained.sinh %arg0 tonearest maytrap fastmath<afn> : f32
    %73 = llvm.intr.experimental.constrained.sitofp %arg7 tonearest maytrap : i32 to i32
    %74 = llvm.intr.experimental.constrained.sitofp %arg7 tonearest maytrap fastmath<afn> : i32 to i32
    %75 = llvm.intr.experimental.constrained.sqrt %arg0 tonearest maytrap : f32
    %76 = llvm.intr.experimental.constrained.sqrt %arg0 tonearest maytrap fastmath<afn> : f32
    %77 = llvm.intr.experimental.constrained.tan %arg0 tonearest maytrap : f32
    %78 = llvm.intr.experimental.constrained.tan %arg0 tonearest maytrap fastmath<afn> : f32
    %79 = llvm.intr.experimental.constrained.tanh %arg0 tonearest maytrap : f32
    %80 = llvm.intr.experimental.constrained.tanh %arg0 tonearest maytrap fastmath<afn> : f32
    %81 = llvm.intr.experimental.constrained.trunc %arg0 maytrap : f32
    %82 = llvm.intr.experimental.constrained.uitofp %arg7 tonearest maytrap : i32 to i32
    %83 = llvm.intr.experimental.constrained.uitofp %arg7 tonearest maytrap fastmath<afn> : i32 to i32
    return
  }
  func.func @vectors(%arg0: !llvm.ptr, %arg1: i32, %arg2: vector<4xi1>, %arg3: i32, %arg4: vector<2xf16>, %arg5: vector<4x!llvm.ptr>, %arg6: vector<4x!llvm.ptr>, %arg7: vector<4x!llvm.ptr>, %arg8: vector<4xi32>, %arg9: vector<2xf16>, %arg10: vector<8xi1>, %arg11: f32, %arg12: vector<2xf32>, %arg13: vector<4xf32>, %arg14: vector<2xi8>, %arg15: vector<2xi8>) {
    %0 = "llvm.intr.experimental.vp.strided.load"(%arg0, %arg1, %arg2, %arg3) : (!llvm.ptr, i32, vector<4xi1>, i32) -> i32
    "llvm.intr.experimental.vp.strided.store"(%arg4, %arg0, %arg1, %arg2, %arg3) : (vector<2xf16>, !llvm.ptr, i32, vector<4xi1>, i32) -> ()
    "llvm.intr.masked.compressstore"(%arg4, %arg0, %arg2) : (vector<2xf16>, !llvm.ptr, vector<4xi1>) -> ()
    %1 = "llvm.intr.masked.expandload"(%arg0, %arg2, %arg4) : (!llvm.ptr, vector<4xi1>, vector<2xf16>) -> i32
    %2 = llvm.intr.masked.gather(%arg5, %arg2, %arg6) : (vector<4x!llvm.ptr>, vector<4xi1>, vector<4x!llvm.ptr>) -> vector<4x!llvm.ptr>
    %3 = llvm.intr.masked.gather(%arg5, %arg2, %arg6, %arg7), alignment(8) : (vector<4x!llvm.ptr>, vector<4xi1>, vector<4x!llvm.ptr>, vector<4x!llvm.ptr>) -> vector<4x!llvm.ptr>
    %4 = llvm.intr.masked.load(%arg0, %arg2) : (!llvm.ptr, vector<4xi1>) -> vector<2xf16>
    %5 = llvm.intr.masked.load(%arg0, %arg2, %arg4), alignment(8) <nontemporal> : (!llvm.ptr, vector<4xi1>, vector<2xf16>) -> vector<2xf16>
    llvm.intr.masked.scatter(%arg5, %arg6, %arg2) : vector<4x!llvm.ptr>, vector<4xi1> into vector<4x!llvm.ptr>
    llvm.intr.masked.scatter(%arg8, %arg5, %arg2), alignment(0) : vector<4xi32>, vector<4xi1> into vector<4x!llvm.ptr>
    llvm.intr.masked.store(%arg4, %arg0, %arg2) : vector<2xf16>, vector<4xi1> into !llvm.ptr
    llvm.intr.masked.store(%arg4, %arg0, %arg2), alignment(8) <nontemporal> : vector<2xf16>, vector<4xi1> into !llvm.ptr
    %6 = llvm.intr.matrix.column.major.load %arg0, <stride = %arg1>, is_volatile = false, rows = 4, columns = 0 : vector<2xf16> from !llvm.ptr stride i32
    llvm.intr.matrix.column.major.store %arg4, %arg0, <stride = %arg1>, is_volatile = false, rows = 4, columns = 0 : vector<2xf16> to !llvm.ptr stride i32
    %7 = llvm.intr.matrix.multiply %arg4, %arg9, lhs_rows = 4, lhs_columns = 4, rhs_columns = 0 : (vector<2xf16>, vector<2xf16>) -> vector<2xf16>
    %8 = llvm.intr.matrix.transpose %arg4, rows = 4, columns = 4 : vector<2xf16> into vector<2xf16>
    %9 = llvm.intr.stepvector : vector<2xi8>
    %10 = "llvm.intr.vector.deinterleave2"(%arg4) : (vector<2xf16>) -> i32
    %11 = llvm.intr.vector.extract %arg4[8] : vector<2xf16> from vector<2xf16>
    %12 = llvm.intr.vector.insert %arg9, %arg4[8] : vector<2xf16> into vector<2xf16>
    %13 = "llvm.intr.vector.reduce.add"(%arg10) : (vector<8xi1>) -> vector<8xi1>
    %14 = "llvm.intr.vector.reduce.and"(%arg10) : (vector<8xi1>) -> vector<8xi1>
    %15 = llvm.intr.vector.reduce.fadd(%arg11, %arg12) fastmath<nsz> : (f32, vector<2xf32>) -> f32
    %16 = llvm.intr.vector.reduce.fadd(%arg11, %arg12) fastmath<reassoc> : (f32, vector<2xf32>) -> f32
    %17 = llvm.intr.vector.reduce.fmax(%arg13) : (vector<4xf32>) -> vector<4xf32>
    %18 = llvm.intr.vector.reduce.fmax(%arg4) : (vector<2xf16>) -> vector<2xf16>
    %19 = llvm.intr.vector.reduce.fmaximum(%arg13) : (vector<4xf32>) -> vector<4xf32>
    %20 = llvm.intr.vector.reduce.fmaximum(%arg4) : (vector<2xf16>) -> vector<2xf16>
    %21 = llvm.intr.vector.reduce.fmaximumnum(%arg13) : (vector<4xf32>) -> vector<4xf32>
    %22 = llvm.intr.vector.reduce.fmaximumnum(%arg4) : (vector<2xf16>) -> vector<2xf16>
    %23 = llvm.intr.vector.reduce.fmin(%arg13) : (vector<4xf32>) -> vector<4xf32>
    %24 = llvm.intr.vector.reduce.fmin(%arg4) : (vector<2xf16>) -> vector<2xf16>
    %25 = llvm.intr.vector.reduce.fminimum(%arg13) : (vector<4xf32>) -> vector<4xf32>
    %26 = llvm.intr.vector.reduce.fminimum(%arg4) : (vector<2xf16>) -> vector<2xf16>
    %27 = llvm.intr.vector.reduce.fminimumnum(%arg13) : (vector<4xf32>) -> vector<4xf32>
    %28 = llvm.intr.vector.reduce.fminimumnum(%arg4) : (vector<2xf16>) -> vector<2xf16>
    %29 = llvm.intr.vector.reduce.fmul(%arg11, %arg12) fastmath<nsz> : (f32, vector<2xf32>) -> f32
    %30 = llvm.intr.vector.reduce.fmul(%arg11, %arg12) fastmath<reassoc> : (f32, vector<2xf32>) -> f32
    %31 = "llvm.intr.vector.reduce.mul"(%arg10) : (vector<8xi1>) -> vector<8xi1>
    %32 = "llvm.intr.vector.reduce.or"(%arg10) : (vector<8xi1>) -> vector<8xi1>
    %33 = "llvm.intr.vector.reduce.smax"(%arg10) : (vector<8xi1>) -> vector<8xi1>
    %34 = "llvm.intr.vector.reduce.smin"(%arg10) : (vector<8xi1>) -> vector<8xi1>
    %35 = "llvm.intr.vector.reduce.umax"(%arg10) : (vector<8xi1>) -> vector<8xi1>
    %36 = "llvm.intr.vector.reduce.umin"(%arg10) : (vector<8xi1>) -> vector<8xi1>
    %37 = "llvm.intr.vector.reduce.xor"(%arg10) : (vector<8xi1>) -> vector<8xi1>
    %38 = llvm.intr.vector.repeat(%arg4) : (vector<2xf16>) -> i32
    %39 = "llvm.intr.vp.load"(%arg0, %arg2, %arg1) : (!llvm.ptr, vector<4xi1>, i32) -> i32
    %40 = "llvm.intr.vp.merge"(%arg2, %arg4, %arg9, %arg1) : (vector<4xi1>, vector<2xf16>, vector<2xf16>, i32) -> i32
    %41 = "llvm.intr.vp.reduce.add"(%arg1, %arg14, %arg2, %arg3) : (i32, vector<2xi8>, vector<4xi1>, i32) -> i32
    %42 = "llvm.intr.vp.reduce.and"(%arg1, %arg14, %arg2, %arg3) : (i32, vector<2xi8>, vector<4xi1>, i32) -> i32
    %43 = "llvm.intr.vp.reduce.fadd"(%arg11, %arg4, %arg2, %arg1) : (f32, vector<2xf16>, vector<4xi1>, i32) -> i32
    %44 = "llvm.intr.vp.reduce.fmax"(%arg11, %arg4, %arg2, %arg1) : (f32, vector<2xf16>, vector<4xi1>, i32) -> i32
    %45 = "llvm.intr.vp.reduce.fmaximum"(%arg11, %arg4, %arg2, %arg1) : (f32, vector<2xf16>, vector<4xi1>, i32) -> i32
    %46 = "llvm.intr.vp.reduce.fmin"(%arg11, %arg4, %arg2, %arg1) : (f32, vector<2xf16>, vector<4xi1>, i32) -> i32
    %47 = "llvm.intr.vp.reduce.fminimum"(%arg11, %arg4, %arg2, %arg1) : (f32, vector<2xf16>, vector<4xi1>, i32) -> i32
    %48 = "llvm.intr.vp.reduce.fmul"(%arg11, %arg4, %arg2, %arg1) : (f32, vector<2xf16>, vector<4xi1>, i32) -> i32
    %49 = "llvm.intr.vp.reduce.mul"(%arg1, %arg14, %arg2, %arg3) : (i32, vector<2xi8>, vector<4xi1>, i32) -> i32
    %50 = "llvm.intr.vp.reduce.or"(%arg1, %arg14, %arg2, %arg3) : (i32, vector<2xi8>, vector<4xi1>, i32) -> i32
    %51 = "llvm.intr.vp.reduce.smax"(%arg1, %arg14, %arg2, %arg3) : (i32, vector<2xi8>, vector<4xi1>, i32) -> i32
    %52 = "llvm.intr.vp.reduce.smin"(%arg1, %arg14, %arg2, %arg3) : (i32, vector<2xi8>, vector<4xi1>, i32) -> i32
    %53 = "llvm.intr.vp.reduce.umax"(%arg1, %arg14, %arg2, %arg3) : (i32, vector<2xi8>, vector<4xi1>, i32) -> i32
    %54 = "llvm.intr.vp.reduce.umin"(%arg1, %arg14, %arg2, %arg3) : (i32, vector<2xi8>, vector<4xi1>, i32) -> i32
    %55 = "llvm.intr.vp.reduce.xor"(%arg1, %arg14, %arg2, %arg3) : (i32, vector<2xi8>, vector<4xi1>, i32) -> i32
    %56 = "llvm.intr.vp.sdiv"(%arg14, %arg15, %arg2, %arg1) : (vector<2xi8>, vector<2xi8>, vector<4xi1>, i32) -> i32
    %57 = "llvm.intr.vp.srem"(%arg14, %arg15, %arg2, %arg1) : (vector<2xi8>, vector<2xi8>, vector<4xi1>, i32) -> i32
    "llvm.intr.vp.store"(%arg4, %arg0, %arg2, %arg1) : (vector<2xf16>, !llvm.ptr, vector<4xi1>, i32) -> ()
    %58 = "llvm.intr.vp.udiv"(%arg14, %arg15, %arg2, %arg1) : (vector<2xi8>, vector<2xi8>, vector<4xi1>, i32) -> i32
    %59 = "llvm.intr.vp.urem"(%arg14, %arg15, %arg2, %arg1) : (vector<2xi8>, vector<2xi8>, vector<4xi1>, i32) -> i32
    return
  }
}
