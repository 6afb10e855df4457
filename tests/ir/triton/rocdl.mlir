// RUN:

module {
  tt.func @system() {
    %0 = rocdl.workitem.id.x : i32
    %1 = rocdl.workitem.id.y : i32
    %2 = rocdl.workitem.id.z : i32
    %3 = rocdl.workgroup.id.x : i32
    %4 = rocdl.workgroup.id.y : i32
    %5 = rocdl.workgroup.id.z : i32
    %6 = rocdl.wave.id range <i32, 0, 16> : i32
    %7 = rocdl.wavefrontsize : i32
    rocdl.barrier
    rocdl.s.barrier
    rocdl.wave.barrier
    rocdl.s.barrier.signal id = -1
    rocdl.s.barrier.wait id = -1
    rocdl.s.waitcnt 112
    rocdl.s.wait.dscnt 0
    rocdl.s.wait.loadcnt 1
    rocdl.s.wait.storecnt 2
    rocdl.s.sleep 1
    rocdl.s.setprio 3
    rocdl.sched.barrier none
    rocdl.sched.barrier valu|ds_read
    rocdl.sched.group.barrier mfma_wmma, 1, 0
    rocdl.iglp.opt 2
    tt.return
  }
}

// -----

module {
  tt.func @lanes(%arg0: i1, %arg1: i32, %arg2: f32) {
    %0 = rocdl.ballot %arg0 : i64
    %1 = rocdl.mbcnt.lo %arg1, %arg1 : (i32, i32) -> i32
    %2 = rocdl.mbcnt.hi %arg1, %arg1 : (i32, i32) -> i32
    %3 = rocdl.ds_bpermute %arg1, %arg1 : (i32, i32) -> i32
    %4 = rocdl.ds_swizzle %arg1, %arg1 : (i32, i32) -> i32
    %5 = rocdl.readlane %arg2, %arg1 : (f32, i32) -> f32
    %6 = rocdl.readfirstlane %arg1 : i32
    %7 = rocdl.update.dpp %arg2, %arg2 with 273, 15, 15, true : f32
    %8 = rocdl.permlanex16 %arg2, %arg2, %arg1, %arg1, true, false : f32, i32
    %9 = rocdl.permlane16.swap %arg1, %arg1, false, false : (i32, i32) -> <(i32, i32)>
    %10 = rocdl.permlane32.swap %arg1, %arg1, false, false : (i32, i32) -> <(i32, i32)>
    tt.return
  }
}

// -----

module {
  tt.func @memory(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<3>, %arg2: i16, %arg3: i64, %arg4: i32) {
    %0 = rocdl.make.buffer.rsrc %arg0, %arg2, %arg3, %arg4 : <1> to <8>
    %1 = rocdl.raw.ptr.buffer.load %0, %arg4, %arg4, 0 : vector<4xf32>
    rocdl.raw.ptr.buffer.store %arg4, %0, %arg4, %arg4, 2 : i32
    %2 = rocdl.raw.ptr.buffer.atomic.cmpswap %arg4, %arg4, %0, %arg4, %arg4, 0 : i32
    rocdl.raw.ptr.buffer.load.lds %0, %arg1, %arg4, %arg4, %arg4, %arg4, 0
    rocdl.raw.ptr.buffer.load.async.lds %0, %arg1, %arg4, %arg4, %arg4, %arg4, 0
    rocdl.global.load.lds %arg0, %arg1, 4, 0, 0
    rocdl.global.load.async.lds %arg0, %arg1, 4, 0, 0 : !llvm.ptr<1>, !llvm.ptr<3>
    rocdl.asyncmark
    rocdl.wait.asyncmark 0
    %3 = rocdl.ds.read.tr4.b64 %arg1 : <3> -> vector<2xi32>
    %4 = rocdl.ds.read.tr6.b96 %arg1 : <3> -> vector<3xi32>
    %5 = rocdl.ds.read.tr8.b64 %arg1 : <3> -> vector<2xi32>
    %6 = rocdl.ds.read.tr16.b64 %arg1 : <3> -> vector<4xf16>
    tt.return
  }
}

// -----

module {
  tt.func @floats(%arg0: f32, %arg1: i32, %arg2: vector<2xi16>, %arg3: vector<2xf16>, %arg4: vector<2xbf16>) {
    %0 = rocdl.cos %arg0 f32 -> f32
    %1 = rocdl.exp %arg0 f32 -> f32
    %2 = rocdl.exp2 %arg0 f32 -> f32
    %3 = rocdl.log %arg0 f32 -> f32
    %4 = rocdl.rcp %arg0 f32 -> f32
    %5 = rocdl.rsq %arg0 f32 -> f32
    %6 = rocdl.sin %arg0 f32 -> f32
    %7 = rocdl.sqrt %arg0 f32 -> f32
    %8 = rocdl.tanh %arg0 f32 -> f32
    %9 = rocdl.fmed3 %arg0, %arg0, %arg0 : f32
    %10 = rocdl.cvt.pkrtz %arg0, %arg0 : vector<2xf16>
    %11 = rocdl.cvt.f32.fp8 %arg1[3] : f32
    %12 = rocdl.cvt.pk.f32.fp8 %arg1[true] : vector<2xf32>
    %13 = rocdl.cvt.pk.fp8.f32 %arg0, %arg0 -> %arg1[false] : i32
    %14 = rocdl.cvt.scalef32.pk.fp8.f32 %arg0, %arg0, %arg0 -> %arg2[true] : vector<2xi16>
    %15 = rocdl.cvt.scalef32.pk.fp8.f16 %arg3, %arg0 -> %arg2[true] : vector<2xi16>
    %16 = rocdl.cvt.scalef32.pk.fp8.bf16 %arg4, %arg0 -> %arg2[true] : vector<2xi16>
    %17 = rocdl.cvt.scalef32.pk.f32.fp8 %arg1[true], %arg0 : vector<2xf32>
    %18 = rocdl.cvt.scalef32.pk.f16.fp8 %arg1[true], %arg0 : vector<2xf16>
    %19 = rocdl.cvt.scalef32.pk.bf16.fp8 %arg1[true], %arg0 : vector<2xbf16>
    %20 = rocdl.cvt.f32.bf8 %arg1[3] : f32
    %21 = rocdl.cvt.pk.f32.bf8 %arg1[true] : vector<2xf32>
    %22 = rocdl.cvt.pk.bf8.f32 %arg0, %arg0 -> %arg1[false] : i32
    %23 = rocdl.cvt.scalef32.pk.bf8.f32 %arg0, %arg0, %arg0 -> %arg2[true] : vector<2xi16>
    %24 = rocdl.cvt.scalef32.pk.bf8.f16 %arg3, %arg0 -> %arg2[true] : vector<2xi16>
    %25 = rocdl.cvt.scalef32.pk.bf8.bf16 %arg4, %arg0 -> %arg2[true] : vector<2xi16>
    %26 = rocdl.cvt.scalef32.pk.f32.bf8 %arg1[true], %arg0 : vector<2xf32>
    %27 = rocdl.cvt.scalef32.pk.f16.bf8 %arg1[true], %arg0 : vector<2xf16>
    %28 = rocdl.cvt.scalef32.pk.bf16.bf8 %arg1[true], %arg0 : vector<2xbf16>
    %29 = rocdl.cvt.scalef32.pk.f32.fp4 %arg1[2], %arg0 : vector<2xf32>
    %30 = rocdl.cvt.scalef32.pk.f16.fp4 %arg1[2], %arg0 : vector<2xf16>
    %31 = rocdl.cvt.scalef32.pk.bf16.fp4 %arg1[2], %arg0 : vector<2xbf16>
    tt.return
  }
}

// -----

module {
  tt.func @matrices(%arg0: f32, %arg1: vector<4xf32>, %arg2: vector<16xf32>, %arg3: vector<2xf32>, %arg4: vector<4xf16>, %arg5: vector<4xi16>, %arg6: vector<8xf16>, %arg7: vector<8xbf16>, %arg8: i64, %arg9: i32, %arg10: vector<4xi32>, %arg11: vector<16xi32>, %arg12: f64, %arg13: vector<4xf64>, %arg14: vector<8xi32>, %arg15: vector<8xf32>, %arg16: vector<8xi16>, %arg17: vector<2xi32>) {
    %0 = rocdl.mfma.f32.4x4x1f32 %arg0, %arg0, %arg1, 0, 0, none : (f32, f32, vector<4xf32>) -> vector<4xf32>
    %1 = rocdl.mfma.f32.16x16x4f32 %arg0, %arg0, %arg1, 0, 0, none : (f32, f32, vector<4xf32>) -> vector<4xf32>
    %2 = rocdl.mfma.f32.32x32x2f32 %arg0, %arg0, %arg2, 0, 0, none : (f32, f32, vector<16xf32>) -> vector<16xf32>
    %3 = rocdl.mfma.f32.16x16x8.xf32 %arg3, %arg3, %arg1, 0, 0, none : (vector<2xf32>, vector<2xf32>, vector<4xf32>) -> vector<4xf32>
    %4 = rocdl.mfma.f32.32x32x4.xf32 %arg3, %arg3, %arg2, 0, 0, none : (vector<2xf32>, vector<2xf32>, vector<16xf32>) -> vector<16xf32>
    %5 = rocdl.mfma.f32.4x4x4f16 %arg4, %arg4, %arg1, 0, 0, none : (vector<4xf16>, vector<4xf16>, vector<4xf32>) -> vector<4xf32>
    %6 = rocdl.mfma.f32.4x4x4bf16.1k %arg5, %arg5, %arg1, 0, 0, none : (vector<4xi16>, vector<4xi16>, vector<4xf32>) -> vector<4xf32>
    %7 = rocdl.mfma.f32.16x16x16f16 %arg4, %arg4, %arg1, 0, 0, none : (vector<4xf16>, vector<4xf16>, vector<4xf32>) -> vector<4xf32>
    %8 = rocdl.mfma.f32.16x16x16bf16.1k %arg5, %arg5, %arg1, 0, 0, none : (vector<4xi16>, vector<4xi16>, vector<4xf32>) -> vector<4xf32>
    %9 = rocdl.mfma.f32.32x32x8f16 %arg4, %arg4, %arg2, 0, 0, none : (vector<4xf16>, vector<4xf16>, vector<16xf32>) -> vector<16xf32>
    %10 = rocdl.mfma.f32.32x32x8bf16.1k %arg5, %arg5, %arg2, 0, 0, none : (vector<4xi16>, vector<4xi16>, vector<16xf32>) -> vector<16xf32>
    %11 = rocdl.mfma.f32.16x16x32.f16 %arg6, %arg6, %arg1, 0, 0, none : (vector<8xf16>, vector<8xf16>, vector<4xf32>) -> vector<4xf32>
    %12 = rocdl.mfma.f32.16x16x32.bf16 %arg7, %arg7, %arg1, 0, 0, none : (vector<8xbf16>, vector<8xbf16>, vector<4xf32>) -> vector<4xf32>
    %13 = rocdl.mfma.f32.16x16x32.fp8.fp8 %arg8, %arg8, %arg1, 0, 0, none : (i64, i64, vector<4xf32>) -> vector<4xf32>
    %14 = rocdl.mfma.f32.16x16x32.fp8.bf8 %arg8, %arg8, %arg1, 0, 0, none : (i64, i64, vector<4xf32>) -> vector<4xf32>
    %15 = rocdl.mfma.f32.16x16x32.bf8.fp8 %arg8, %arg8, %arg1, 0, 0, none : (i64, i64, vector<4xf32>) -> vector<4xf32>
    %16 = rocdl.mfma.f32.16x16x32.bf8.bf8 %arg8, %arg8, %arg1, 0, 0, none : (i64, i64, vector<4xf32>) -> vector<4xf32>
    %17 = rocdl.mfma.f32.32x32x16.f16 %arg6, %arg6, %arg2, 0, 0, none : (vector<8xf16>, vector<8xf16>, vector<16xf32>) -> vector<16xf32>
    %18 = rocdl.mfma.f32.32x32x16.bf16 %arg7, %arg7, %arg2, 0, 0, none : (vector<8xbf16>, vector<8xbf16>, vector<16xf32>) -> vector<16xf32>
    %19 = rocdl.mfma.f32.32x32x16.fp8.fp8 %arg8, %arg8, %arg2, 0, 0, none : (i64, i64, vector<16xf32>) -> vector<16xf32>
    %20 = rocdl.mfma.f32.32x32x16.fp8.bf8 %arg8, %arg8, %arg2, 0, 0, none : (i64, i64, vector<16xf32>) -> vector<16xf32>
    %21 = rocdl.mfma.f32.32x32x16.bf8.fp8 %arg8, %arg8, %arg2, 0, 0, none : (i64, i64, vector<16xf32>) -> vector<16xf32>
    %22 = rocdl.mfma.f32.32x32x16.bf8.bf8 %arg8, %arg8, %arg2, 0, 0, none : (i64, i64, vector<16xf32>) -> vector<16xf32>
    %23 = rocdl.mfma.i32.4x4x4i8 %arg9, %arg9, %arg10, 0, 0, bcast_first_32 : (i32, i32, vector<4xi32>) -> vector<4xi32>
    %24 = rocdl.mfma.i32.16x16x16i8 %arg9, %arg9, %arg10, 0, 0, bcast_first_32 : (i32, i32, vector<4xi32>) -> vector<4xi32>
    %25 = rocdl.mfma.i32.32x32x8i8 %arg9, %arg9, %arg11, 0, 0, bcast_first_32 : (i32, i32, vector<16xi32>) -> vector<16xi32>
    %26 = rocdl.mfma.i32.16x16x32.i8 %arg8, %arg8, %arg10, 0, 0, bcast_first_32 : (i64, i64, vector<4xi32>) -> vector<4xi32>
    %27 = rocdl.mfma.i32.32x32x16.i8 %arg8, %arg8, %arg11, 0, 0, bcast_first_32 : (i64, i64, vector<16xi32>) -> vector<16xi32>
    %28 = rocdl.mfma.i32.16x16x64.i8 %arg10, %arg10, %arg10, 0, 0, bcast_first_32 : (vector<4xi32>, vector<4xi32>, vector<4xi32>) -> vector<4xi32>
    %29 = rocdl.mfma.i32.32x32x32.i8 %arg10, %arg10, %arg11, 0, 0, bcast_first_32 : (vector<4xi32>, vector<4xi32>, vector<16xi32>) -> vector<16xi32>
    %30 = rocdl.mfma.f64.16x16x4f64 %arg12, %arg12, %arg13, 0, 0, neg_a|neg_c : (f64, f64, vector<4xf64>) -> vector<4xf64>
    %31 = rocdl.mfma.scale.f32.16x16x128.f8f6f4 %arg14, %arg14, %arg1, fp8_e4m3, fp8_e5m2, 0, %arg9, 1, %arg9 : (vector<8xi32>, vector<8xi32>, vector<4xf32>, i32, i32) -> vector<4xf32>
    %32 = rocdl.mfma.scale.f32.32x32x64.f8f6f4 %arg14, %arg14, %arg2, fp8_e4m3, fp8_e5m2, 0, %arg9, 1, %arg9 : (vector<8xi32>, vector<8xi32>, vector<16xf32>, i32, i32) -> vector<16xf32>
    %33 = rocdl.wmma.f32.16x16x16.f16 %arg6, %arg6, %arg15 : (vector<8xf16>, vector<8xf16>, vector<8xf32>) -> vector<8xf32>
    %34 = rocdl.wmma.f32.16x16x16.bf16 %arg16, %arg16, %arg15 : (vector<8xi16>, vector<8xi16>, vector<8xf32>) -> vector<8xf32>
    %35 = rocdl.wmma.f32.16x16x16.fp8_fp8 %arg17, %arg17, %arg15 : (vector<2xi32>, vector<2xi32>, vector<8xf32>) -> vector<8xf32>
    %36 = rocdl.wmma.f32.16x16x16.fp8_bf8 %arg17, %arg17, %arg15 : (vector<2xi32>, vector<2xi32>, vector<8xf32>) -> vector<8xf32>
    %37 = rocdl.wmma.f32.16x16x16.bf8_fp8 %arg17, %arg17, %arg15 : (vector<2xi32>, vector<2xi32>, vector<8xf32>) -> vector<8xf32>
    %38 = rocdl.wmma.f32.16x16x16.bf8_bf8 %arg17, %arg17, %arg15 : (vector<2xi32>, vector<2xi32>, vector<8xf32>) -> vector<8xf32>
    %39 = rocdl.wmma.f16.16x16x16.f16 %arg6, %arg6, %arg6 {opsel = true} : (vector<8xf16>, vector<8xf16>, vector<8xf16>) -> vector<8xf16>
    %40 = rocdl.wmma.bf16.16x16x16.bf16 %arg16, %arg16, %arg16 : (vector<8xi16>, vector<8xi16>, vector<8xi16>) -> vector<8xi16>
    %41 = rocdl.wmma.i32.16x16x16.iu8 %arg17, %arg17, %arg14 {signA = true} : (vector<2xi32>, vector<2xi32>, vector<8xi32>) -> vector<8xi32>
    %42 = rocdl.wmma.i32.16x16x16.iu4 %arg17, %arg17, %arg14 {signA = true} : (vector<2xi32>, vector<2xi32>, vector<8xi32>) -> vector<8xi32>
    %43 = rocdl.wmma.i32.16x16x32.iu4 %arg17, %arg17, %arg14 {signA = true} : (vector<2xi32>, vector<2xi32>, vector<8xi32>) -> vector<8xi32>
    tt.return
  }
}
