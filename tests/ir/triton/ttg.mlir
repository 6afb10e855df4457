// RUN:

#blocked = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0], CGALayout = [[0, 1]]}>
#generic_linear = #ttg.generic_linear<{register = [[1, 0]], lane = [[0, 1]], warp = [[2, 1]], block = []}>
#linear = #ttg.linear<{register = [[1]], lane = [[2], [0]], warp = [], block = []}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [32, 32, 8], isTransposed = true}>
#mma1 = #ttg.amd_mfma<{version = 4, warpsPerCTA = [1, 4], instrShape = [16, 16, 4], isTransposed = false, tilesPerWarp = [2, 1], elementBitWidth = 64}>
#mma2 = #ttg.amd_wmma<{version = 1, isTranspose = false, ctaLayout = {warp = [[0, 1]]}}>
#mma3 = #ttg.amd_wmma<{version = 3, isTranspose = true, ctaLayout = {register = [[0, 1]], warp = [[1, 0]]}, instrShape = [16, 16, 32]}>
#mma4 = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [1, 1], instrShape = [16, 8]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#shared1 = #ttg.amd_rotating_shared<{vec = 4, perPhase = 1, maxPhase = 16, order = [0, 1]}>
#shared2 = #ttg.padded_shared<[4:+4, 16:+8] {offset = [[0, 1], [2, 0], [1, 0]], block = []}>
#shared3 = #ttg.shared_linear<{offset = [[0, 1], [1, 1]]}, alignment = 16>
#shared4 = #ttg.padded_shared<[4:+4] {order = [0, 1], shape = [8, 4]}>
#shared5 = #ttg.partitioned_shared<{numPartitions = 2, numGroups = 1, partitionDim = 0, partitionLayout = #shared4}>
module attributes {test.layouts = [#blocked, #linear, #generic_linear, #ttg.slice<{dim = 1, parent = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>}>, #mma1, #mma2, #mma3, #mma4, #shared, #shared1, #shared2, #shared3, #shared5]} {
}

// -----

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#shared1 = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>
#shared2 = #ttg.shared_linear<{offset = [[1], [2], [4], [8], [16], [32], [64], [128], [256], [512]]}, alignment = 16>
#smem = #ttg.shared_memory
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @buffers(%arg0: tensor<32x32xf32, #blocked>, %arg1: tensor<32x32xi32, #blocked>, %arg2: tensor<32x32xi1, #blocked>, %arg3: tensor<32x32x!tt.ptr<f32>, #blocked>, %arg4: i32) {
    %0 = ttg.local_alloc %arg0 : (tensor<32x32xf32, #blocked>) -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable>
    %1 = ttg.local_alloc {alignment = 16 : i32} : () -> !ttg.memdesc<3x32x32xf32, #shared, #smem, mutable>
    %2 = ttg.memdesc_index %1[%arg4] : !ttg.memdesc<3x32x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable>
    %3 = ttg.memdesc_subslice %2[16, 0] : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<16x32xf32, #shared, #smem, mutable, 32x32>
    %4 = ttg.memdesc_trans %2 {order = array<i32: 1, 0>} : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<32x32xf32, #shared1, #smem, mutable>
    %5 = ttg.memdesc_reinterpret %2 : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<32x32xi32, #shared, #smem, mutable>
    %6 = ttg.memdesc_reshape %2 : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<1024xf32, #shared2, #smem, mutable>
    %7 = ttg.async_copy_global_to_local %arg3, %2 mask %arg2 other %arg0 {contiguity = 4 : i32} : tensor<32x32x!tt.ptr<f32>, #blocked> -> <32x32xf32, #shared, #smem, mutable>
    %8 = ttg.async_commit_group tokens %7
    %9 = ttg.async_commit_group
    %10 = ttg.async_wait %8, %9 {num = 0 : i32}
    ttg.barrier local|global_write
    %11 = ttg.local_load %2 token %10 : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> tensor<32x32xf32, #blocked>
    ttg.local_store %11, %0 : tensor<32x32xf32, #blocked> -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable>
    %12 = ttg.local_gather %0[%arg1] {axis = 0 : i32} : !ttg.memdesc<32x32xf32, #shared, #smem, mutable>, tensor<32x32xi32, #blocked> -> tensor<32x32xf32, #blocked>
    ttg.local_scatter %0[%arg1], %12 {axis = 1 : i32} : !ttg.memdesc<32x32xf32, #shared, #smem, mutable>, tensor<32x32xi32, #blocked>, tensor<32x32xf32, #blocked>
    %13 = ttg.local_atomic_scatter_rmw fadd, %0[%arg1], %arg0, %arg2 {axis = 0 : i32} : (!ttg.memdesc<32x32xf32, #shared, #smem, mutable>, tensor<32x32xf32, #blocked>, tensor<32x32xi32, #blocked>, tensor<32x32xi1, #blocked>) -> tensor<32x32xf32, #blocked>
    ttg.local_dealloc %0 : !ttg.memdesc<32x32xf32, #shared, #smem, mutable>
    tt.return
  }
}

// -----

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @warps(%arg0: tensor<32x32xf32, #blocked>, %arg1: tensor<32x16xi8, #blocked>, %arg2: i32) {
    %0 = ttg.convert_layout %arg0 : tensor<32x32xf32, #blocked> -> tensor<32x32xf32, #blocked1>
    %1 = ttg.fp4_to_fp %arg1 {axis = 1 : i32} : tensor<32x16xi8, #blocked> -> tensor<32x32xbf16, #blocked1>
    %2 = ttg.warp_id
    %3 = ttg.global_scratch_alloc {alignment = 8 : i32, nbytes = 64 : i32} : !tt.ptr<i8>
    %4 = ttg.inline_asm "v_mov_b32 $0, $1" {constraints = "=v,v", pure = true} %arg2 : (i32) -> i32
    %5 = ttg.predicate_stage %2, %4, %arg2 maxStage 2 stage 1 : i32 -> i1
    %6 = "ttg.mask"(%5) ({
      ttg.mask.return %arg2 : i32
    }) : (i1) -> i32
    %7 = ttg.warp_specialize(%arg2) attributes {requestedRegisters = array<i32: 40>}
    default {
      ttg.warp_yield %6 : i32
    }
    partition0(%arg3: i32) num_warps(2) {
      ttg.warp_return
    } : (i32) -> i32
    tt.return
  }
}
