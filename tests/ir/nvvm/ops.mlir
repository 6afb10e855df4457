// RUN:

module {
  func.func @threads_and_arithmetic(%arg0: vector<2xf16>, %arg1: vector<2xf16>, %arg2: f64, %arg3: f64, %arg4: i32, %arg5: i128, %arg6: !llvm.ptr<3>, %arg7: !llvm.ptr<3>, %arg8: f32, %arg9: f32, %arg10: vector<2xi16>, %arg11: vector<4xi8>, %arg12: vector<4xi8>, %arg13: bf16, %arg14: bf16, %arg15: bf16, %arg16: vector<2xf16>, %arg17: i32, %arg18: i32, %arg19: i1, %arg20: !llvm.ptr) {
    %0 = nvvm.addf %arg0, %arg1 : vector<2xf16>
    %1 = nvvm.addf %arg2, %arg3 rnd = <rm> : f64
    nvvm.bar.warp.sync %arg4 : i32
    nvvm.breakpoint
    nvvm.cluster.arrive
    nvvm.cluster.arrive aligned
    nvvm.cluster.arrive.relaxed
    nvvm.cluster.arrive.relaxed aligned
    nvvm.cluster.wait
    nvvm.cluster.wait aligned
    %2 = nvvm.clusterlaunchcontrol.query.cancel query = get_first_cta_id_x, %arg5 : i32
    nvvm.clusterlaunchcontrol.try.cancel %arg6, %arg7
    nvvm.clusterlaunchcontrol.try.cancel multicast, %arg6, %arg7
    %3 = nvvm.cos %arg8 : f32
    %4 = nvvm.cos %arg8 ftz = true : f32
    %5 = nvvm.divf %arg8, %arg9 full = true : f32
    %6 = nvvm.dot.accumulate.2way %arg10 <unsigned>, %arg11 <unsigned>, %arg4, b_hi = true : vector<2xi16>, vector<4xi8>
    %7 = nvvm.dot.accumulate.4way %arg11 <unsigned>, %arg12 <unsigned>, %arg4 : vector<4xi8>, vector<4xi8>
    %8 = nvvm.elect.sync -> i1
    %9 = nvvm.elect.sync %arg4 -> i1
    %10 = nvvm.ex2 %arg8 : f32
    %11 = nvvm.ex2 %arg8 ftz = true : f32
    nvvm.exit
    %12 = nvvm.fma %arg13, %arg14, %arg15, rnd = <rn> : bf16
    %13 = nvvm.fma %arg0, %arg1, %arg16, rnd = <rn> oob = true : vector<2xf16>
    nvvm.griddepcontrol wait
    %14 = nvvm.inline_ptx "s" ro(%arg4 : i32) rw(%arg17 : i32) -> i32
    %15:2 = nvvm.inline_ptx "s" ro(%arg4, %arg17 : i32, i32) rw(%arg18, %arg4 : i32, i32) memory_clobber = true, predicate = %arg19 -> i32, i32
    %16 = nvvm.log2 %arg8 : f32
    %17 = nvvm.log2 %arg8 ftz = true : f32
    %18 = nvvm.mapa %arg20, %arg4 : !llvm.ptr -> !llvm.ptr
    %19 = nvvm.match.sync any %arg4, %arg17 : i32 -> i32
    %20 = nvvm.mulf %arg0, %arg1 : vector<2xf16>
    %21 = nvvm.mulf %arg2, %arg3 rnd = <rm> : f64
    nvvm.nanosleep %arg4
    nvvm.pmevent id = 2
    nvvm.pmevent mask = 7
    %22 = nvvm.prmt <rc8> %arg17, %arg4 : i32
    %23 = nvvm.prmt <f4e> %arg18, %arg4, %arg17 : i32
    %24 = nvvm.redux.sync or %arg4, %arg17 : i32 -> i32
    %25 = nvvm.rsqrt %arg8 : f32
    %26 = nvvm.rsqrt %arg8 ftz = true : f32
    nvvm.setmaxregister decrease 32
    %27 = nvvm.shfl.sync up %arg4, %arg17, %arg18, %arg4 : i32 -> i32
    %28 = nvvm.sin %arg8 : f32
    %29 = nvvm.sin %arg8 ftz = true : f32
    %30 = nvvm.sqrt %arg2, rnd = <rz> : f64
    %31 = nvvm.sqrt %arg8, rnd = <rp> ftz = true : f32
    %32 = nvvm.sqrt.approx %arg8 : f32
    %33 = nvvm.sqrt.approx %arg8 ftz = true : f32
    nvvm.st.bulk %arg20, size = %arg4 : !llvm.ptr, i32
    %34 = nvvm.subf %arg0, %arg1 : vector<2xf16>
    %35 = nvvm.subf %arg2, %arg3 rnd = <rm> : f64
    nvvm.tensormap.replace field = fill_mode, new_value = #nvvm.tensormap_fill_mode<zero> in %arg6 : !llvm.ptr<3>
    %36 = nvvm.vote.sync uni %arg4, %arg19 -> i1
    return
  }
  func.func @barriers(%arg0: i32, %arg1: i32, %arg2: !llvm.ptr, %arg3: !llvm.ptr<3>, %arg4: !llvm.ptr<7>, %arg5: i1) {
    nvvm.barrier
    nvvm.barrier id = %arg0 number_of_threads = %arg1 aligned = false
    nvvm.barrier.arrive number_of_threads = %arg0
    nvvm.barrier.arrive id = %arg0 number_of_threads = %arg1 aligned = false
    %0 = nvvm.barrier.reduction #nvvm.reduction<or> %arg0 -> i32
    %1 = nvvm.barrier.reduction #nvvm.reduction<or> %arg1 id = %arg0 -> i32 aligned = false
    nvvm.cp.async.mbarrier.arrive %arg2 : !llvm.ptr
    nvvm.cp.async.mbarrier.arrive %arg2 noinc = true : !llvm.ptr
    nvvm.fence.mbarrier.init
    nvvm.fence.proxy <async>
    nvvm.fence.proxy.acquire sys %arg2, %arg0
    nvvm.fence.proxy.acquire gpu %arg2, %arg0
    nvvm.fence.proxy.release sys
    nvvm.fence.proxy.sync_restrict <release>
    nvvm.fence.proxy.sync_restrict <acquire>
    nvvm.fence.sc.cluster
    nvvm.fence.sync_restrict <release>
    nvvm.mbarrier.arrive %arg2 : !llvm.ptr
    nvvm.mbarrier.arrive %arg2, %arg0 relaxed = true : !llvm.ptr
    nvvm.mbarrier.arrive.expect_tx %arg2, %arg0 : !llvm.ptr, i32
    %2 = nvvm.mbarrier.arrive.expect_tx %arg2, %arg0 scope = cluster : !llvm.ptr, i32 -> i64
    %3 = nvvm.mbarrier.arrive.nocomplete %arg2, %arg0 : !llvm.ptr, i32 -> i64
    nvvm.mbarrier.arrive_drop %arg2 : !llvm.ptr
    nvvm.mbarrier.arrive_drop %arg2, %arg0 relaxed = true : !llvm.ptr
    nvvm.mbarrier.arrive_drop.expect_tx %arg2, %arg0 : !llvm.ptr, i32
    nvvm.mbarrier.arrive_drop.expect_tx %arg2, %arg0 relaxed = true : !llvm.ptr, i32
    %4 = nvvm.mbarrier.arrive_drop.nocomplete %arg2, %arg0 : !llvm.ptr, i32 -> i64
    %5 = nvvm.mbarrier.check_layout %arg2 : !llvm.ptr -> i1
    nvvm.mbarrier.complete_tx %arg3, %arg0 : !llvm.ptr<3>, i32
    nvvm.mbarrier.complete_tx %arg4, %arg0 multicast_mask = %arg1 : !llvm.ptr<7>, i32, i32
    nvvm.mbarrier.expect_tx %arg3, %arg0 : !llvm.ptr<3>, i32
    nvvm.mbarrier.expect_tx %arg4, %arg0 multicast_mask = %arg1 : !llvm.ptr<7>, i32, i32
    nvvm.mbarrier.init %arg2, %arg0 : !llvm.ptr, i32
    nvvm.mbarrier.init %arg2, %arg0, predicate = %arg5 : !llvm.ptr, i32, i1
    nvvm.mbarrier.inval %arg2 : !llvm.ptr
    %6 = nvvm.mbarrier.test.wait %arg2, %arg0 : !llvm.ptr, i32 -> i1
    %7 = nvvm.mbarrier.try_wait %arg2, %arg0 : !llvm.ptr, i32 -> i1
    %8 = nvvm.mbarrier.try_wait %arg2, %arg0, %arg1 : !llvm.ptr, i32, i32 -> i1
    nvvm.mbarrier.try_wait.parity %arg2, %arg0, %arg1 : !llvm.ptr, i32, i32
    nvvm.memory.barrier sys
    nvvm.tcgen05.fence <before>
    nvvm.wgmma.fence.aligned
    return
  }
  func.func @conversions(%arg0: vector<2xbf16>, %arg1: i16, %arg2: vector<2xf16>, %arg3: i8, %arg4: f32, %arg5: f32, %arg6: vector<4xf32>, %arg7: i32, %arg8: vector<2xi8>) {
    %0 = nvvm.convert.bf16x2.to.f4x2 %arg0 : vector<2xbf16> -> i8(f4E2M1FN)
    %1 = nvvm.convert.bf16x2.to.f6x2 %arg0 : vector<2xbf16> -> vector<2xi8>(f6E2M3FN)
    %2 = nvvm.convert.bf16x2.to.f6x2 %arg0 : vector<2xbf16> -> i16(f6E2M3FN)
    %3 = nvvm.convert.bf16x2.to.f8x2 %arg0 rnd = <rz> sat = <satfinite> : vector<2xbf16> -> vector<2xi8>(f8E4M3FN)
    %4 = nvvm.convert.bf16x2.to.f8x2 %arg0 rnd = <rn> sat = <satfinite> relu = true pzo = true : vector<2xbf16> -> i16(f8E5M2)
    %5 = nvvm.convert.bf16x2.to.s2f6x2 %arg0 : vector<2xbf16> -> i16
    %6 = nvvm.convert.bf16x2.to.s2f6x2 %arg0 scale_factor = %arg1 relu = true : vector<2xbf16> -> i16
    %7 = nvvm.convert.f16x2.to.f4x2 %arg2 : vector<2xf16> -> i8(f4E2M1FN)
    %8 = nvvm.convert.f16x2.to.f6x2 %arg2 : vector<2xf16> -> i16(f6E2M3FN)
    %9 = nvvm.convert.f16x2.to.f8x2 %arg2 : vector<2xf16> -> i16(f8E5M2)
    %10 = nvvm.convert.f16x2.to.f8x2 %arg2, %arg3 rnd = <rz> relu = true : vector<2xf16> -> i16(f8E4M3FN)
    %11 = nvvm.convert.f32x2.to.bf16x2 %arg4, %arg5 rnd = <rz> sat = <sat> : vector<2xbf16>
    %12 = nvvm.convert.f32x2.to.bf16x2 %arg4, %arg5 rnd = <rn> sat = <satfinite> relu = true : vector<2xbf16>
    %13 = nvvm.convert.f32x2.to.f16x2 %arg4, %arg5 rnd = <rz> sat = <sat> : vector<2xf16>
    %14 = nvvm.convert.f32x2.to.f16x2 %arg4, %arg5 rnd = <rz> sat = <satfinite> : vector<2xf16>
    %15 = nvvm.convert.f32x2.to.f4x2 %arg4, %arg5 : i8(f4E2M1FN)
    %16 = nvvm.convert.f32x2.to.f4x2 %arg4, %arg5, %arg3 pzo = true : i8(f4E2M1FN)
    %17 = nvvm.convert.f32x2.to.f6x2 %arg4, %arg5 : vector<2xi8>(f6E2M3FN)
    %18 = nvvm.convert.f32x2.to.f6x2 %arg4, %arg5 : i16(f6E2M3FN)
    %19 = nvvm.convert.f32x2.to.f8x2 %arg4, %arg5 rnd = <rz> sat = <satfinite> pzo = true : vector<2xi8>(f8E5M2)
    %20 = nvvm.convert.f32x2.to.f8x2 %arg4, %arg5, %arg3 rnd = <rz> sat = <satfinite> pzo = true : vector<2xi8>(f8E5M2)
    %21 = nvvm.convert.f32x2.to.s2f6x2 %arg4, %arg5 : i16
    %22 = nvvm.convert.f32x2.to.s2f6x2 %arg4, %arg5 scale_factor = %arg1 relu = true : i16
    %23 = nvvm.convert.f32x4.to.f4x4 %arg6, %arg7 : vector<4xf32> -> i16(f4E2M1FN)
    %24 = nvvm.convert.f32x4.to.f4x4 %arg6, %arg7 relu = true : vector<4xf32> -> i16(f4E2M1FN)
    %25 = nvvm.convert.f32x4.to.f6x4 %arg6, %arg7 : vector<4xf32> -> vector<4xi8>(f6E2M3FN)
    %26 = nvvm.convert.f32x4.to.f6x4 %arg6, %arg7 relu = true : vector<4xf32> -> vector<4xi8>(f6E2M3FN)
    %27 = nvvm.convert.f32x4.to.f8x4 %arg6, %arg7 : vector<4xf32> -> vector<4xi8>(f8E5M2)
    %28 = nvvm.convert.f32x4.to.f8x4 %arg6, %arg7 relu = true : vector<4xf32> -> vector<4xi8>(f8E5M2)
    %29 = nvvm.convert.f4x2.to.bf16x2 %arg3 : i8(f4E2M1FN) -> vector<2xbf16>
    %30 = nvvm.convert.f4x2.to.f16x2 %arg3 : i8(f4E2M1FN) -> vector<2xf16>
    %31 = nvvm.convert.f6x2.to.bf16x2 %arg8 sat = <satfinite> : vector<2xi8>(f6E2M3FN) -> vector<2xbf16>
    %32 = nvvm.convert.f6x2.to.bf16x2 %arg8 : vector<2xi8>(f6E2M3FN) -> vector<2xbf16>
    %33 = nvvm.convert.f6x2.to.f16x2 %arg8 : vector<2xi8>(f6E2M3FN) -> vector<2xf16>
    %34 = nvvm.convert.f8x2.to.bf16x2 %arg8 : vector<2xi8>(f8E5M2) -> vector<2xbf16>
    %35 = nvvm.convert.f8x2.to.bf16x2 %arg8 scale_factor = %arg1 relu = true : vector<2xi8>(f8E5M2) -> vector<2xbf16>
    %36 = nvvm.convert.f8x2.to.f16x2 %arg8 : vector<2xi8>(f8E5M2) -> vector<2xf16>
    %37 = nvvm.convert.f8x2.to.f16x2 %arg8 relu = true : vector<2xi8>(f8E5M2) -> vector<2xf16>
    %38 = nvvm.convert.float.to.tf32 %arg4 rnd = <rz>
    %39 = nvvm.convert.float.to.tf32 %arg4 rnd = <rz> sat = <sat> relu = true
    %40 = nvvm.convert.s2f6x2.to.bf16x2 %arg8 : vector<2xi8> -> vector<2xbf16>
    %41 = nvvm.convert.s2f6x2.to.bf16x2 %arg8 scale_factor = %arg1 sat = <sat> relu = true : vector<2xi8> -> vector<2xbf16>
    return
  }
  func.func @copies(%arg0: !llvm.ptr<1>, %arg1: !llvm.ptr<3>, %arg2: i32, %arg3: i64, %arg4: i16, %arg5: !llvm.ptr<3>, %arg6: !llvm.ptr<7>, %arg7: !llvm.ptr, %arg8: i32, %arg9: i32, %arg10: !llvm.ptr<5>, %arg11: i1, %arg12: f32, %arg13: !llvm.ptr<7>) {
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.global.shared.cta %arg0, %arg1, %arg2 : <1>, <3>
    nvvm.cp.async.bulk.global.shared.cta %arg0, %arg1, %arg2 l2_cache_hint = %arg3 byte_mask = %arg4 : <1>, <3>
    nvvm.cp.async.bulk.prefetch %arg0, %arg2 : <1>
    nvvm.cp.async.bulk.prefetch %arg0, %arg2 l2_cache_hint = %arg3 : <1>
    nvvm.cp.async.bulk.shared.cluster.global %arg1, %arg0, %arg5, %arg2 : !llvm.ptr<3>, <1>
    nvvm.cp.async.bulk.shared.cluster.shared.cta %arg6, %arg1, %arg5, %arg2 : <7>, <3>
    nvvm.cp.async.bulk.tensor.global.shared.cta %arg7, %arg1, box[%arg2] : !llvm.ptr, <3>
    nvvm.cp.async.bulk.tensor.global.shared.cta %arg7, %arg1, box[%arg2, %arg8, %arg9] l2_cache_hint = %arg3 : !llvm.ptr, <3>
    nvvm.cp.async.bulk.tensor.prefetch %arg7, box[%arg2] : !llvm.ptr
    nvvm.cp.async.bulk.tensor.prefetch %arg7, box[%arg2] l2_cache_hint = %arg3 : !llvm.ptr
    nvvm.cp.async.bulk.tensor.reduce %arg7, %arg1, box[%arg2], reduction = or : !llvm.ptr, <3>
    nvvm.cp.async.bulk.tensor.reduce %arg10, %arg1, box[%arg2, %arg8] l2_cache_hint = %arg3, reduction = or : <5>, <3>
    nvvm.cp.async.bulk.tensor.shared.cluster.global %arg6, %arg7, %arg1, box[%arg2, %arg8] multicast_mask = %arg4 l2_cache_hint = %arg3 predicate = %arg11 group = cta_2 : !llvm.ptr<7>, !llvm.ptr
    nvvm.cp.async.bulk.wait_group 4
    nvvm.cp.async.bulk.wait_group 4 read
    nvvm.cp.async.commit.group
    nvvm.cp.async.shared.global %arg1, %arg0, 16, cache = ca : !llvm.ptr<3>, !llvm.ptr<1>
    nvvm.cp.async.shared.global %arg1, %arg0, 16, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>
    nvvm.cp.async.wait.group 16
    nvvm.prefetch tensormap, %arg7 : !llvm.ptr
    nvvm.prefetch.valid_addr level = L1, %arg0 : !llvm.ptr<1>
    %0 = nvvm.rcp.approx.ftz.f %arg12 : f32
    nvvm.store.async.global %arg0, %arg2 scope = sys : <1>, i32
    nvvm.store.async.global %arg0, %arg2 scope = sys mmio = true : <1>, i32
    nvvm.store.async.shared %arg6, %arg2, mbarrier = %arg13 : <7>, i32, <7>
    return
  }
  func.func @matrices(%arg0: !llvm.ptr<3>, %arg1: i32, %arg2: vector<16xi8>, %arg3: vector<2xi8>, %arg4: i32, %arg5: vector<2xf16>, %arg6: vector<2xf16>, %arg7: vector<2xf16>) {
    %0 = nvvm.ldmatrix %arg0, num = 1, layout = <col>, shape = <m = 8, n = 8>, element_type = <b16> : (!llvm.ptr<3>) -> i32
    %1 = nvvm.movmatrix %arg1, shape = <m = 8, n = 8>, element_type = <b16> : i32
    %metadata, %compressed_data = nvvm.sparse.compress %arg1, %arg2 idx_size = 2 : i32, vector<16xi8> -> i32, vector<8xi8>
    %2 = nvvm.sparse.decompress %arg1, %arg3 idx_size = 2 num_tgt = 2 : i32, vector<2xi8> -> vector<4xi8>
    nvvm.stmatrix %arg0, %arg1 layout = <row>, shape = <m = 8, n = 8>, element_type = <b16> : !llvm.ptr<3>, i32
    nvvm.stmatrix %arg0, %arg1, %arg4 layout = <row>, shape = <m = 8, n = 8>, element_type = <b16> : !llvm.ptr<3>, i32, i32
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 8
    nvvm.wmma.store %arg0, %arg1, %arg5, %arg6, %arg7, %arg5 m = 16, n = 16, k = 16, layout = <col>, element_type = <f16> : !llvm.ptr<3>, vector<2xf16>, vector<2xf16>, vector<2xf16>, vector<2xf16>
    return
  }
  func.func @registers() {
    %0 = nvvm.read.ptx.sreg.aggr.smem.size : i32
    %1 = nvvm.read.ptx.sreg.clock : i32
    %2 = nvvm.read.ptx.sreg.clock64 : i64
    %3 = nvvm.read.ptx.sreg.cluster.ctaid.x : i32
    %4 = nvvm.read.ptx.sreg.cluster.ctaid.x range <i32, 0, 7> : i32
    %5 = nvvm.read.ptx.sreg.cluster.ctaid.y : i32
    %6 = nvvm.read.ptx.sreg.cluster.ctaid.y range <i32, 0, 7> : i32
    %7 = nvvm.read.ptx.sreg.cluster.ctaid.z : i32
    %8 = nvvm.read.ptx.sreg.cluster.ctaid.z range <i32, 0, 7> : i32
    %9 = nvvm.read.ptx.sreg.cluster.ctarank : i32
    %10 = nvvm.read.ptx.sreg.cluster.ctarank range <i32, 0, 7> : i32
    %11 = nvvm.read.ptx.sreg.cluster.nctaid.x : i32
    %12 = nvvm.read.ptx.sreg.cluster.nctaid.x range <i32, 0, 7> : i32
    %13 = nvvm.read.ptx.sreg.cluster.nctaid.y : i32
    %14 = nvvm.read.ptx.sreg.cluster.nctaid.y range <i32, 0, 7> : i32
    %15 = nvvm.read.ptx.sreg.cluster.nctaid.z : i32
    %16 = nvvm.read.ptx.sreg.cluster.nctaid.z range <i32, 0, 7> : i32
    %17 = nvvm.read.ptx.sreg.cluster.nctarank : i32
    %18 = nvvm.read.ptx.sreg.cluster.nctarank range <i32, 0, 7> : i32
    %19 = nvvm.read.ptx.sreg.clusterid.x : i32
    %20 = nvvm.read.ptx.sreg.clusterid.x range <i32, 0, 7> : i32
    %21 = nvvm.read.ptx.sreg.clusterid.y : i32
    %22 = nvvm.read.ptx.sreg.clusterid.y range <i32, 0, 7> : i32
    %23 = nvvm.read.ptx.sreg.clusterid.z : i32
    %24 = nvvm.read.ptx.sreg.clusterid.z range <i32, 0, 7> : i32
    %25 = nvvm.read.ptx.sreg.ctaid.x : i32
    %26 = nvvm.read.ptx.sreg.ctaid.x range <i32, 0, 7> : i32
    %27 = nvvm.read.ptx.sreg.ctaid.y : i32
    %28 = nvvm.read.ptx.sreg.ctaid.y range <i32, 0, 7> : i32
    %29 = nvvm.read.ptx.sreg.ctaid.z : i32
    %30 = nvvm.read.ptx.sreg.ctaid.z range <i32, 0, 7> : i32
    %31 = nvvm.read.ptx.sreg.dynamic.smem.size : i32
    %32 = nvvm.read.ptx.sreg.envreg0 : i32
    %33 = nvvm.read.ptx.sreg.envreg1 : i32
    %34 = nvvm.read.ptx.sreg.envreg10 : i32
    %35 = nvvm.read.ptx.sreg.envreg11 : i32
    %36 = nvvm.read.ptx.sreg.envreg12 : i32
    %37 = nvvm.read.ptx.sreg.envreg13 : i32
    %38 = nvvm.read.ptx.sreg.envreg14 : i32
    %39 = nvvm.read.ptx.sreg.envreg15 : i32
    %40 = nvvm.read.ptx.sreg.envreg16 : i32
    %41 = nvvm.read.ptx.sreg.envreg17 : i32
    %42 = nvvm.read.ptx.sreg.envreg18 : i32
    %43 = nvvm.read.ptx.sreg.envreg19 : i32
    %44 = nvvm.read.ptx.sreg.envreg2 : i32
    %45 = nvvm.read.ptx.sreg.envreg20 : i32
    %46 = nvvm.read.ptx.sreg.envreg21 : i32
    %47 = nvvm.read.ptx.sreg.envreg22 : i32
    %48 = nvvm.read.ptx.sreg.envreg23 : i32
    %49 = nvvm.read.ptx.sreg.envreg24 : i32
    %50 = nvvm.read.ptx.sreg.envreg25 : i32
    %51 = nvvm.read.ptx.sreg.envreg26 : i32
    %52 = nvvm.read.ptx.sreg.envreg27 : i32
    %53 = nvvm.read.ptx.sreg.envreg28 : i32
    %54 = nvvm.read.ptx.sreg.envreg29 : i32
    %55 = nvvm.read.ptx.sreg.envreg3 : i32
    %56 = nvvm.read.ptx.sreg.envreg30 : i32
    %57 = nvvm.read.ptx.sreg.envreg31 : i32
    %58 = nvvm.read.ptx.sreg.envreg4 : i32
    %59 = nvvm.read.ptx.sreg.envreg5 : i32
    %60 = nvvm.read.ptx.sreg.envreg6 : i32
    %61 = nvvm.read.ptx.sreg.envreg7 : i32
    %62 = nvvm.read.ptx.sreg.envreg8 : i32
    %63 = nvvm.read.ptx.sreg.envreg9 : i32
    %64 = nvvm.read.ptx.sreg.globaltimer : i64
    %65 = nvvm.read.ptx.sreg.globaltimer.lo : i32
    %66 = nvvm.read.ptx.sreg.gridid : i32
    %67 = nvvm.read.ptx.sreg.gridid range <i32, 0, 7> : i32
    %68 = nvvm.read.ptx.sreg.laneid : i32
    %69 = nvvm.read.ptx.sreg.laneid range <i32, 0, 7> : i32
    %70 = nvvm.read.ptx.sreg.lanemask.eq : i32
    %71 = nvvm.read.ptx.sreg.lanemask.ge : i32
    %72 = nvvm.read.ptx.sreg.lanemask.gt : i32
    %73 = nvvm.read.ptx.sreg.lanemask.le : i32
    %74 = nvvm.read.ptx.sreg.lanemask.lt : i32
    %75 = nvvm.read.ptx.sreg.nclusterid.x : i32
    %76 = nvvm.read.ptx.sreg.nclusterid.x range <i32, 0, 7> : i32
    %77 = nvvm.read.ptx.sreg.nclusterid.y : i32
    %78 = nvvm.read.ptx.sreg.nclusterid.y range <i32, 0, 7> : i32
    %79 = nvvm.read.ptx.sreg.nclusterid.z : i32
    %80 = nvvm.read.ptx.sreg.nclusterid.z range <i32, 0, 7> : i32
    %81 = nvvm.read.ptx.sreg.nctaid.x : i32
    %82 = nvvm.read.ptx.sreg.nctaid.x range <i32, 0, 7> : i32
    %83 = nvvm.read.ptx.sreg.nctaid.y : i32
    %84 = nvvm.read.ptx.sreg.nctaid.y range <i32, 0, 7> : i32
    %85 = nvvm.read.ptx.sreg.nctaid.z : i32
    %86 = nvvm.read.ptx.sreg.nctaid.z range <i32, 0, 7> : i32
    %87 = nvvm.read.ptx.sreg.nsmid : i32
    %88 = nvvm.read.ptx.sreg.nsmid range <i32, 0, 7> : i32
    %89 = nvvm.read.ptx.sreg.ntid.x : i32
    %90 = nvvm.read.ptx.sreg.ntid.x range <i32, 0, 7> : i32
    %91 = nvvm.read.ptx.sreg.ntid.y : i32
    %92 = nvvm.read.ptx.sreg.ntid.y range <i32, 0, 7> : i32
    %93 = nvvm.read.ptx.sreg.ntid.z : i32
    %94 = nvvm.read.ptx.sreg.ntid.z range <i32, 0, 7> : i32
    %95 = nvvm.read.ptx.sreg.nwarpid : i32
    %96 = nvvm.read.ptx.sreg.nwarpid range <i32, 0, 7> : i32
    %97 = nvvm.read.ptx.sreg.smid : i32
    %98 = nvvm.read.ptx.sreg.smid range <i32, 0, 7> : i32
    %99 = nvvm.read.ptx.sreg.tid.x : i32
    %100 = nvvm.read.ptx.sreg.tid.x range <i32, 0, 7> : i32
    %101 = nvvm.read.ptx.sreg.tid.y : i32
    %102 = nvvm.read.ptx.sreg.tid.y range <i32, 0, 7> : i32
    %103 = nvvm.read.ptx.sreg.tid.z : i32
    %104 = nvvm.read.ptx.sreg.tid.z range <i32, 0, 7> : i32
    %105 = nvvm.read.ptx.sreg.total.smem.size : i32
    %106 = nvvm.read.ptx.sreg.warpid : i32
    %107 = nvvm.read.ptx.sreg.warpid range <i32, 0, 7> : i32
    %108 = nvvm.read.ptx.sreg.warpsize : i32
    %109 = nvvm.read.ptx.sreg.warpsize range <i32, 0, 7> : i32
    return
  }
  func.func @tensor_memory(%arg0: !llvm.ptr, %arg1: i32, %arg2: !llvm.ptr<6>, %arg3: i64, %arg4: i64, %arg5: i1, %arg6: !llvm.ptr<6>, %arg7: vector<4xi32>, %arg8: !llvm.ptr<6>, %arg9: i64, %arg10: i32, %arg11: i32, %arg12: i8, %arg13: i8, %arg14: vector<2xi32>) {
    nvvm.tcgen05.alloc %arg0, %arg1 : !llvm.ptr, i32
    nvvm.tcgen05.alloc %arg0, %arg1, group = <cta_2> exclusive = true : !llvm.ptr, i32
    nvvm.tcgen05.commit %arg0 : !llvm.ptr
    nvvm.tcgen05.commit %arg0, multicast_mask = %arg1 group = <cta_2> smem_a_read = true : !llvm.ptr, i32
    nvvm.tcgen05.cp %arg2, %arg3, shape = shape_4x256b
    nvvm.tcgen05.cp %arg2, %arg3, shape = shape_4x256b group = <cta_2> source_format = <b6x16_p32>
    nvvm.tcgen05.dealloc %arg2, %arg1 : !llvm.ptr<6>, i32
    nvvm.tcgen05.dealloc %arg2, %arg1, group = <cta_2> exclusive = true : !llvm.ptr<6>, i32
    %0 = nvvm.tcgen05.ld %arg2 shape = shape_16x64b : vector<2xi32>
    %1 = nvvm.tcgen05.ld %arg2, %arg3 shape = shape_16x32bx2 : vector<4xi32>
    %data, %redVal = nvvm.tcgen05.ld.red min %arg2, %arg3 shape = shape_16x64b : vector<8xi32>, i32
    %data_0, %redVal_1 = nvvm.tcgen05.ld.red max %arg2, %arg3 shape = shape_16x128b : vector<2xi32>, i32
    nvvm.tcgen05.mma %arg2, %arg3, %arg4, %arg1, %arg5, kind = tf32, cta_group = <cta_2> : (!llvm.ptr<6>, i64, i64, i32, i1)
    nvvm.tcgen05.mma %arg2, %arg6, %arg3, %arg1, %arg5 scale = %arg4 mask = %arg7, kind = tf32, cta_group = <cta_1> a_shift : (!llvm.ptr<6>, !llvm.ptr<6>, i64, i32, i1, i64, vector<4xi32>)
    nvvm.tcgen05.mma.block_scale %arg2, %arg6, %arg3, %arg1, %arg5, %arg8, %arg2, kind = mxf8f6f4, cta_group = <cta_2> collector_b = fill : (!llvm.ptr<6>, !llvm.ptr<6>, i64, i32, i1, !llvm.ptr<6>, !llvm.ptr<6>)
    nvvm.tcgen05.mma.block_scale %arg2, %arg6, %arg3, %arg1, %arg5, %arg8, %arg2, kind = mxf4, cta_group = <cta_2> block_scale = block32 collector_a = lastuse collector_b = lastuse : (!llvm.ptr<6>, !llvm.ptr<6>, i64, i32, i1, !llvm.ptr<6>, !llvm.ptr<6>)
    nvvm.tcgen05.mma.block_scale.decompress_b %arg2, %arg3, %arg4, %arg1, %arg5, %arg6, %arg8, %arg2 cta_group = <cta_2> : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>, !llvm.ptr<6>, !llvm.ptr<6>)
    nvvm.tcgen05.mma.block_scale.decompress_b %arg2, %arg3, %arg4, %arg1, %arg5, %arg6, %arg8, %arg2 cta_group = <cta_2> block_scale = block32 collector_b = lastuse : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>, !llvm.ptr<6>, !llvm.ptr<6>)
    nvvm.tcgen05.mma.decompress_b %arg2, %arg3, %arg4, %arg1, %arg5, %arg6 cta_group = <cta_2> : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>)
    nvvm.tcgen05.mma.decompress_b %arg2, %arg6, %arg3, %arg1, %arg5, %arg8, mask = %arg7 cta_group = <cta_1> collector_a = use : (!llvm.ptr<6>, !llvm.ptr<6>, i64, i32, i1, !llvm.ptr<6>, vector<4xi32>)
    nvvm.tcgen05.mma.sp %arg2, %arg3, %arg4, %arg1, %arg5, %arg6, kind = tf32, cta_group = <cta_2> : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>)
    nvvm.tcgen05.mma.sp %arg2, %arg6, %arg3, %arg1, %arg5, %arg8 scale = %arg4 mask = %arg7, kind = f8f6f4, cta_group = <cta_1> a_shift : (!llvm.ptr<6>, !llvm.ptr<6>, i64, i32, i1, !llvm.ptr<6>, i64, vector<4xi32>)
    nvvm.tcgen05.mma.sp.block_scale %arg2, %arg3, %arg4, %arg1, %arg5, %arg6, %arg8, %arg2, kind = mxf4, cta_group = <cta_1> : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>, !llvm.ptr<6>, !llvm.ptr<6>)
    nvvm.tcgen05.mma.sp.block_scale %arg2, %arg6, %arg3, %arg1, %arg5, %arg8, %arg2, %arg6, kind = mxf4, cta_group = <cta_2> block_scale = block32 collector_a = lastuse collector_b = use : (!llvm.ptr<6>, !llvm.ptr<6>, i64, i32, i1, !llvm.ptr<6>, !llvm.ptr<6>, !llvm.ptr<6>)
    nvvm.tcgen05.mma.ws %arg2, %arg3, %arg4, %arg1, %arg5 kind = tf32 : (!llvm.ptr<6>, i64, i64, i32, i1)
    nvvm.tcgen05.mma.ws %arg2, %arg3, %arg4, %arg1, %arg5, %arg9 kind = tf32 collector_b_buffer = b3 : (!llvm.ptr<6>, i64, i64, i32, i1, i64)
    nvvm.tcgen05.mma.ws.sp %arg2, %arg3, %arg4, %arg1, %arg5, %arg6 kind = tf32 : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>)
    nvvm.tcgen05.mma.ws.sp %arg2, %arg3, %arg4, %arg1, %arg5, %arg6, %arg9 kind = tf32 collector_b_buffer = b3 : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>, i64)
    %2 = nvvm.tcgen05.mma_smem_desc(%arg1, %arg10, %arg11, %arg12, %arg5, %arg13) : (i32, i32, i32, i8, i1, i8) -> i64
    nvvm.tcgen05.relinquish_alloc_permit
    nvvm.tcgen05.relinquish_alloc_permit group = <cta_2>
    nvvm.tcgen05.shift %arg2 : !llvm.ptr<6>
    nvvm.tcgen05.shift %arg2, group = <cta_2> : !llvm.ptr<6>
    nvvm.tcgen05.st %arg2, %arg14 shape = shape_16x64b : vector<2xi32>
    nvvm.tcgen05.st %arg2, %arg14, %arg3 unpack shape = shape_16x64b : vector<2xi32>
    nvvm.tcgen05.wait <store>
    return
  }
}
