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
