// RUN: --verify-diagnostics

func.func @f(%sums: vector<32x16xf32>, %a: vector<32x8xf16>, %b: memref<8x16xf16>) {
  // expected-error @+1 {{its 32 rows must be a multiple of 64}}
  %0 = mosaic_gpu.wgmma accumulator(%sums : vector<32x16xf32>) a(%a : vector<32x8xf16>) b(%b : memref<8x16xf16>) -> vector<32x16xf32>
  return
}

// -----

func.func @f(%sums: vector<64x16xf32>, %a: vector<64x8xf16>, %b: vector<16x16xf16>) {
  // expected-error @+1 {{'a' has 8 columns, so 'b' must have 8 rows, but has 16}}
  %0 = mosaic_gpu.mma accumulator(%sums : vector<64x16xf32>) a(%a : vector<64x8xf16>) b(%b : vector<16x16xf16>) -> vector<64x16xf32>
  return
}

// -----

func.func @f(%address: memref<i32, #gpu.address_space<workgroup>>) {
  // expected-error @+1 {{needs 1024 columns, but tensor memory has 512}}
  %0 = mosaic_gpu.tmem_alloc smem_ptr(%address : memref<i32, #gpu.address_space<workgroup>>) -> memref<128x1024xf32, #mosaic_gpu.tmem>
  return
}

// -----

func.func @f(%whole: memref<8x8xf32>, %i: i32) {
  // expected-error @+1 {{'indices' must have 2 entries, but has 1}}
  "mosaic_gpu.async_prefetch"(%whole, %i) <{collective = [], operandSegmentSizes = array<i32: 1, 1, 0>, slice_lengths = array<i64: 8, 8>}> : (memref<8x8xf32>, i32) -> ()
  return
}

// -----

func.func @f(%row: vector<8xf32>) {
  // expected-error @+1 {{a size of 8 cannot become the 4 of dimension 1}}
  %0 = mosaic_gpu.broadcast_in_dim(%row : vector<8xf32>) <{broadcast_dimensions = array<i64: 1>}> -> vector<2x4xf32>
  return
}

// -----

func.func @f(%tile: vector<2x4xf32>) {
  // expected-error @+1 {{'broadcast_dimensions' must be increasing}}
  %0 = mosaic_gpu.broadcast_in_dim(%tile : vector<2x4xf32>) <{broadcast_dimensions = array<i64: 1, 0>}> -> vector<4x2xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{has no dimension 2}}
  %0 = "mosaic_gpu.broadcasted_iota"() <{dimension = 2 : i32}> : () -> vector<64x8xi32>
  return
}

// -----

func.func @f(%a: vector<2x4xf32>, %b: vector<2x8xf32>) {
  // expected-error @+1 {{cannot be joined to}}
  %0 = mosaic_gpu.vector_concat(%a, %b : vector<2x4xf32>, vector<2x8xf32>) <{dimension = 0 : i32}> -> vector<4x4xf32>
  return
}

// -----

func.func @f(%row: vector<8xf32>, %to: memref<8xf32, #gpu.address_space<workgroup>>) {
  // expected-error @+1 {{its destination must be in global memory}}
  "mosaic_gpu.vector_store"(%row, %to) <{multimem = true}> : (vector<8xf32>, memref<8xf32, #gpu.address_space<workgroup>>) -> ()
  return
}

// -----

func.func @f(%address: memref<i32, #gpu.address_space<workgroup>>) {
  // expected-error @+1 {{'packing' must be 1, or}}
  %0 = mosaic_gpu.tmem_alloc smem_ptr(%address : memref<i32, #gpu.address_space<workgroup>>) <{packing = 4 : i32}> -> memref<128x64xf16, #mosaic_gpu.tmem>
  return
}

// -----

func.func @f(%sums: vector<64x16xf32>, %a: vector<64x8xf16>, %b: memref<8x16xbf16>) {
  // expected-error @+1 {{'a' holds f16, but 'b' bf16}}
  %0 = mosaic_gpu.wgmma accumulator(%sums : vector<64x16xf32>) a(%a : vector<64x8xf16>) b(%b : memref<8x16xbf16>) -> vector<64x16xf32>
  return
}

// -----

func.func @f(%whole: memref<8x8xf32>, %tile: memref<8xf32, #gpu.address_space<workgroup>>, %i: i32) {
  // expected-error @+1 {{its slice has rank 2, but the memref in shared memory has rank 1}}
  "mosaic_gpu.async_store"(%tile, %whole, %i, %i) <{operandSegmentSizes = array<i32: 1, 1, 2, 0, 0>, slice_lengths = array<i64: 8, 8>}> : (memref<8xf32, #gpu.address_space<workgroup>>, memref<8x8xf32>, i32, i32) -> ()
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{has 0 buffers, but 1 entries in 'buffer_attrs'}}
  "mosaic_gpu.run_scoped"() <{buffer_attrs = [#mosaic_gpu.smem_alloc]}> ({ mosaic_gpu.return }) : () -> ()
  return
}

// -----

func.func @f(%n: i32) {
  // expected-error @+1 {{must have the result types of 'mosaic_gpu.alloca_scope'}}
  %0 = "mosaic_gpu.alloca_scope"() ({ mosaic_gpu.alloca_scope.return %n : i32 }) : () -> i64
  return
}
