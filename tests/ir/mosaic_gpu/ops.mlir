// RUN:

!barrier = memref<!mosaic_gpu.barrier, #gpu.address_space<workgroup>>
!answer = memref<16xi8, #gpu.address_space<workgroup>>
func.func @barriers(%base: !llvm.ptr<3>, %barrier: !barrier, %answer: !answer, %bytes: i32, %on: i1) {
  "mosaic_gpu.initialize_barrier"(%base) <{arrival_count = 128, num_barriers = 2 : i32, orders_tensor_core = false}> : (!llvm.ptr<3>) -> ()
  "mosaic_gpu.arrive"(%barrier, %on) <{orders_tensor_core = false}> : (!barrier, i1) -> ()
  mosaic_gpu.arrive_expect_tx barrier(%barrier : !barrier) %bytes
  "mosaic_gpu.tcgen05_commit_arrive"(%barrier) : (!barrier) -> ()
  "mosaic_gpu.try_cluster_cancel"(%answer, %barrier) : (!answer, !barrier) -> ()
  %block:4 = "mosaic_gpu.query_cluster_cancel"(%answer) : (!answer) -> (i32, i32, i32, i1)
  return
}

// -----

!barrier = memref<!mosaic_gpu.barrier, #gpu.address_space<workgroup>>
!tile = memref<64x32xbf16, #gpu.address_space<workgroup>>
!whole = memref<512x96xbf16>
func.func @copies(%whole: !whole, %image: memref<2x100x32xbf16>, %barrier: !barrier, %i: i32, %offset: i16) {
  %slice = "mosaic_gpu.slice_smem"() <{offset = 1024 : i32}> : () -> !tile
  %tile = "mosaic_gpu.with_transforms"(%slice) <{transforms = [#mosaic_gpu.tile<[8, 32]>, #mosaic_gpu.swizzle<64 : i32>]}> : (!tile) -> !tile
  %row = mosaic_gpu.assume_multiple %i, 64 : i32
  "mosaic_gpu.async_prefetch"(%whole, %row, %i) <{collective = [], operandSegmentSizes = array<i32: 1, 2, 0>, slice_lengths = array<i64: 64, 32>}> : (!whole, i32, i32) -> ()
  "mosaic_gpu.async_load"(%whole, %tile, %barrier, %row, %i) <{collective = [0 : i32], leader_tracked = #mosaic_gpu.copy_replicated, operandSegmentSizes = array<i32: 1, 1, 1, 2, 0, 0>, slice_lengths = array<i64: 64, 32>}> : (!whole, !tile, !barrier, i32, i32) -> ()
  "mosaic_gpu.async_load_im2col"(%image, %tile, %barrier, %i, %i, %i, %offset) <{operandSegmentSizes = array<i32: 1, 1, 1, 3, 1, 0>, window_lower_bounds = array<i64: -1>, window_strides = array<i64: 1>, window_upper_bounds = array<i64: -1>}> : (memref<2x100x32xbf16>, !tile, !barrier, i32, i32, i32, i16) -> ()
  "mosaic_gpu.async_store"(%tile, %whole, %row, %i) <{operandSegmentSizes = array<i32: 1, 1, 2, 0, 0>, slice_lengths = array<i64: 64, 32>}> : (!tile, !whole, i32, i32) -> ()
  %peer = "mosaic_gpu.get_cluster_ref"(%tile, %i) <{operandSegmentSizes = array<i32: 1, 1, 0, 0>}> : (!tile, i32) -> memref<64x32xbf16, #mosaic_gpu.smem_cluster>
  %values = "mosaic_gpu.vector_load"(%tile) : (!tile) -> vector<64x32xbf16>
  "mosaic_gpu.async_store_smem"(%values, %tile, %barrier, %i) <{cluster_dim = 0 : i32}> : (vector<64x32xbf16>, !tile, !barrier, i32) -> ()
  return
}

// -----

func.func @vectors(%global: memref<256xf32>, %row: vector<256xf32>) {
  %sum = "mosaic_gpu.multimem_load_reduce"(%global) <{reduction_type = 0 : i32}> : (memref<256xf32>) -> vector<256xf32>
  %strided = mosaic_gpu.layout_cast x(%sum : vector<256xf32>) <{new_layout = #mosaic_gpu.WGStridedFragLayout<[256], 2>}>
  %rows = mosaic_gpu.broadcast_in_dim(%row : vector<256xf32>) <{broadcast_dimensions = array<i64: 1>}> -> vector<64x256xf32>
  %index = "mosaic_gpu.broadcasted_iota"() <{dimension = 1 : i32}> : () -> vector<64x8xi32>
  %both = mosaic_gpu.vector_concat(%row, %sum : vector<256xf32>, vector<256xf32>) <{dimension = 0 : i32}> -> vector<512xf32>
  %totals = "mosaic_gpu.cumulative_reduction"(%row) <{dimension = 0, kind = 0 : i32}> : (vector<256xf32>) -> vector<256xf32>
  %kept = "mosaic_gpu.optimization_barrier"(%totals) : (vector<256xf32>) -> vector<256xf32>
  "mosaic_gpu.debug_print"(%kept) <{format = "total: {}"}> : (vector<256xf32>) -> ()
  "mosaic_gpu.print_layout"(%kept) <{format = "layout: {}"}> : (vector<256xf32>) -> ()
  "mosaic_gpu.vector_store"(%kept, %global) : (vector<256xf32>, memref<256xf32>) -> ()
  return
}

// -----

!right = memref<32x16xf16, #gpu.address_space<workgroup>>
func.func @products(%sums: vector<64x16xf32>, %left: vector<64x32xf16>, %right: !right, %held: vector<32x16xf16>) {
  %0 = mosaic_gpu.wgmma accumulator(%sums : vector<64x16xf32>) a(%left : vector<64x32xf16>) b(%right : !right) -> vector<64x16xf32>
  %1 = mosaic_gpu.mma accumulator(%0 : vector<64x16xf32>) a(%left : vector<64x32xf16>) b(%held : vector<32x16xf16>) -> vector<64x16xf32>
  return
}

// -----

#smem = #gpu.address_space<workgroup>
!sums = memref<128x64xf32, #mosaic_gpu.tmem>
func.func @tensor_memory(%address: memref<i32, #smem>, %a: memref<128x32xf16, #smem>, %b: memref<32x64xf16, #smem>, %start: memref<128x64xf32, #smem>, %on: i1) {
  %all = mosaic_gpu.tmem_alloc smem_ptr(%address : memref<i32, #smem>) -> memref<128x128xf32, #mosaic_gpu.tmem>
  "mosaic_gpu.tmem_relinquish_alloc_permit"() : () -> ()
  %half = "mosaic_gpu.slice_tmem"(%all) <{offset = 64 : i32}> : (memref<128x128xf32, #mosaic_gpu.tmem>) -> !sums
  %sums = "mosaic_gpu.tmem_layout_cast"(%half) <{new_layout = #mosaic_gpu.TiledLayout<[[128, 2], [32, 2]], warp_dims = [-4], lane_dims = [-2], vector_dim = -1>}> : (!sums) -> !sums
  "mosaic_gpu.async_store_smem_to_tmem"(%start, %sums) : (memref<128x64xf32, #smem>, !sums) -> ()
  "mosaic_gpu.tcgen05_mma"(%sums, %a, %b, %on) <{operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 0, 0>}> : (!sums, memref<128x32xf16, #smem>, memref<32x64xf16, #smem>, i1) -> ()
  %loaded = "mosaic_gpu.async_load_tmem"(%sums) : (!sums) -> vector<128x64xf32>
  "mosaic_gpu.async_store_tmem"(%loaded, %sums) : (vector<128x64xf32>, !sums) -> ()
  mosaic_gpu.tmem_dealloc tmem_ref(%all : memref<128x128xf32, #mosaic_gpu.tmem>)
  return
}

func.func @tiles(%scales: memref<1x2x32x16xf8E8M0FNU, #smem>, %scales_to: memref<128x8xf8E8M0FNU, #mosaic_gpu.tmem>, %mask: memref<1x2x128x64xi2, #smem>, %mask_to: memref<128x128xi2, #mosaic_gpu.tmem>) {
  "mosaic_gpu.async_store_scales_smem_to_tmem"(%scales, %scales_to) : (memref<1x2x32x16xf8E8M0FNU, #smem>, memref<128x8xf8E8M0FNU, #mosaic_gpu.tmem>) -> ()
  "mosaic_gpu.async_store_sparse_metadata_smem_to_tmem"(%mask, %mask_to) : (memref<1x2x128x64xi2, #smem>, memref<128x128xi2, #mosaic_gpu.tmem>) -> ()
  return
}

// -----

!buffer = memref<8xf32, #gpu.address_space<workgroup>>
func.func @scopes(%n: i32, %six: memref<16x!mosaic_gpu.p2b6<f6E2M3FN>>, %packed: memref<16x!mosaic_gpu.b6x16_p32<f6E3M2FN>>) {
  %0 = "mosaic_gpu.alloca_scope"() ({
    %buffer = mosaic_gpu.alloc_smem : !buffer
    mosaic_gpu.alloca_scope.return %n : i32
  }) : () -> i32
  %1 = "mosaic_gpu.run_scoped"() <{buffer_attrs = [#mosaic_gpu.smem_alloc<alignment = 128>]}> ({
  ^bb0(%buffer: !buffer):
    mosaic_gpu.return %0 : i32
  }) : () -> i32
  "mosaic_gpu.warp_map"(%1) ({
  ^bb0(%inner: i32):
    %twice = arith.addi %inner, %inner : i32
  }) : (i32) -> ()
  %2 = "mosaic_gpu.custom_primitive"(%1) <{in_layouts = [], in_transforms = [], out_layouts = []}> ({
  ^bb0(%inner: i32):
    mosaic_gpu.return %inner : i32
  }) : (i32) -> i32
  return
}
