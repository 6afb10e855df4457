// RUN:

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @buffers(%arg0: tensor<32x32xf32, #blocked>, %arg1: tensor<32x32xi32, #blocked>, %arg2: tensor<32x32xi1, #blocked>, %arg3: !tt.ptr<f32>, %arg4: i32, %arg5: i1, %arg6: !ttg.memdesc<32x32xf32, #shared, #smem, mutable>) {
    %0 = amdg.buffer_load %arg3[%arg1], %arg2, %arg0 stride = %arg4 {contiguity = 2 : i32} : !tt.ptr<f32> -> tensor<32x32xf32, #blocked>
    amdg.buffer_store %0, %arg3[%arg1], %arg2 {cachePolicy = #tt.cache_policy<cache_modifier = cs, eviction_policy = evict_normal>} : !tt.ptr<f32> -> tensor<32x32xf32, #blocked>
    %1 = amdg.buffer_atomic_rmw fadd, relaxed, gpu, %arg0, %arg3[%arg1], %arg2 : !tt.ptr<f32> -> tensor<32x32xf32, #blocked>
    %2 = amdg.buffer_atomic_cas acq_rel, gpu, %arg0, %1, %arg3[%arg1] : !tt.ptr<f32> -> tensor<32x32xf32, #blocked>
    %3 = amdg.buffer_load_to_local %arg3[%arg1] mask = %arg2 other = %arg0 cachePolicy = #tt.cache_policy<cache_modifier = cg, eviction_policy = evict_last> into %arg6 : !tt.ptr<f32>[tensor<32x32xi32, #blocked>] tensor<32x32xf32, #blocked> -> <32x32xf32, #shared, #smem, mutable>
    %4 = amdg.buffer_load_to_local %arg3[%arg1] into %arg6 : !tt.ptr<f32>[tensor<32x32xi32, #blocked>]  -> <32x32xf32, #shared, #smem, mutable>
    %5 = amdg.async_wait %3, %4 {num_inst = 0 : i32}
    amdg.cond_barrier %arg5
    %6 = amdg.extract_slice %arg0 [16, 0] : tensor<32x32xf32, #blocked> to tensor<16x32xf32, #blocked>
    %7 = amdg.concat %6, %6 : tensor<16x32xf32, #blocked>, tensor<16x32xf32, #blocked> -> tensor<32x32xf32, #blocked>
    tt.return
  }
}

// -----

module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @scalars(%arg0: !llvm.ptr<1>, %arg1: i1, %arg2: f32) {
    %0 = amdg.masked_load %arg0, %arg1, %arg2 cacheModifier = cg volatile true : (!llvm.ptr<1>, i1, f32) -> f32
    amdg.masked_store %arg0, %0, %arg1 forceNoAlias true : !llvm.ptr<1>, f32, i1
    tt.return
  }
}

// -----

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [2, 2], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#linear = #ttg.linear<{register = [[1, 0], [0, 1]], lane = [[0, 2], [0, 4], [0, 8], [0, 16], [2, 0]], warp = [[4, 0], [8, 0]], block = []}>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @narrow_floats(%arg0: tensor<32x32xf8E5M2, #blocked>, %arg1: tensor<32x32xbf16, #blocked>, %arg2: tensor<32x16xi8>, %arg3: tensor<32x32xbf16>, %arg4: tensor<32x1xi8>, %arg5: tensor<16x32xf16, #blocked1>) {
    %0 = amdg.scaled_upcast_fp8 %arg0 scale %arg1 : tensor<32x32xf8E5M2, #blocked>, tensor<32x32xbf16, #blocked> -> tensor<32x32xbf16, #blocked>
    %1 = amdg.scaled_upcast_fp4 %arg2 scale %arg3 {axis = 1 : i32} : tensor<32x16xi8>, tensor<32x32xbf16> -> tensor<32x32xbf16>
    %2 = amdg.scaled_downcast_fp8 %arg3 scale %arg4 {axis = 1 : i32} : tensor<32x32xbf16>, tensor<32x1xi8> -> tensor<32x32xf8E5M2>
    %3 = amdg.scaled_downcast_fp4 %arg3 scale %arg4 {axis = 1 : i32} : tensor<32x32xbf16>, tensor<32x1xi8> -> tensor<32x16xi8>
    %4 = amdg.in_thread_transpose %arg5 : tensor<16x32xf16, #blocked1> -> tensor<16x32xf16, #linear>
    tt.return
  }
}

// -----

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.padded_shared<[32:+4] {order = [1, 0], shape = [32, 32]}>
#shared1 = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#shared2 = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @gfx1250(%arg0: !tt.tensordesc<32x32xf32, #shared>, %arg1: !ttg.memdesc<32x32xf32, #shared, #smem, mutable>, %arg2: !ttg.memdesc<1xi64, #shared1, #smem, mutable>, %arg3: i32, %arg4: i1, %arg5: tensor<32x32x!tt.ptr<f32>, #blocked>, %arg6: !ttg.memdesc<32x32xf32, #shared2, #smem, mutable>, %arg7: tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>) {
    amdg.init_barrier %arg2, 4 : !ttg.memdesc<1xi64, #shared1, #smem, mutable>
    %0 = amdg.arrive_barrier %arg2, 1 : !ttg.memdesc<1xi64, #shared1, #smem, mutable> -> i32
    amdg.wait_barrier %arg2, %0 : !ttg.memdesc<1xi64, #shared1, #smem, mutable>
    amdg.async_copy_mbarrier_arrive %arg2 : !ttg.memdesc<1xi64, #shared1, #smem, mutable>
    %1 = amdg.async_copy_local_to_global %arg6, %arg5 : !ttg.memdesc<32x32xf32, #shared2, #smem, mutable> -> tensor<32x32x!tt.ptr<f32>, #blocked>
    %2 = amdg.update_tensor_descriptor %arg0 add_offsets = [%arg3, %arg3] pred = %arg3 {clamp_bounds} : !tt.tensordesc<32x32xf32, #shared>
    %3 = amdg.async_tdm_copy_global_to_local %2 into %arg1, barrier = %arg2 : !tt.tensordesc<32x32xf32, #shared>, !ttg.memdesc<1xi64, #shared1, #smem, mutable> -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable>
    %4 = amdg.async_tdm_copy_local_to_global %2 from %arg1 : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> !tt.tensordesc<32x32xf32, #shared>
    %5 = amdg.async_tdm_fused_copy_global_to_local %arg0, %2 into %arg1, %arg1 {warp_used_hints = array<i32: 3, 12>} : !tt.tensordesc<32x32xf32, #shared>, !tt.tensordesc<32x32xf32, #shared> -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable>, !ttg.memdesc<32x32xf32, #shared, #smem, mutable>
    %6 = amdg.async_tdm_gather %arg0[%arg7] to %arg1 : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>, !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> !tt.tensordesc<32x32xf32, #shared>
    %7 = amdg.async_tdm_scatter %arg0[%arg7] from %arg1, barrier = %arg2 : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>, !ttg.memdesc<32x32xf32, #shared, #smem, mutable>, !ttg.memdesc<1xi64, #shared1, #smem, mutable> -> !tt.tensordesc<32x32xf32, #shared>
    %8 = amdg.async_tdm_wait  {num = 0 : i32}
    %9 = amdg.async_tdm_intrinsic_wait %3 {count = 1 : i32}
    amdg.tdm_prefetch %arg0[%arg3, %arg3], %arg4, speculative = true : !tt.tensordesc<32x32xf32, #shared>
    tt.return
  }
}

// -----

module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32} {
  tt.func @cluster() {
    amdg.cluster_barrier_arrive
    amdg.cluster_barrier_wait
    tt.return
  }
}
