// RUN:
// The spellings of Triton 3.4.0 to 3.8.0. Triton 3.9.0 reads none of these cases.

tt.func @memory(%p: !tt.ptr<f32, 1>, %c: !tt.ptr<i8, 4>, %d: !tt.tensordesc<tensor<8x16xsi8>>, %i: i32) {
  %0 = tt.load %p evictionPolicy = evict_last cacheModifier = ca : !tt.ptr<f32>
  tt.store %p, %0 cacheModifier = wt : !tt.ptr<f32>
  %1 = tt.descriptor_load %d[%i, %i] cacheModifier = cg : !tt.tensordesc<tensor<8x16xsi8>> -> tensor<8x16xi8>
  tt.return
}

// -----

tt.func @block_pointers(%p: !tt.ptr<f16>, %n: i64, %i: i32) {
  %0 = tt.make_tensor_ptr %p, [%n], [%n], [%i] {order = array<i32: 0>} : <tensor<16xf16>>
  %1 = tt.advance %0, [%i] : <tensor<16xf16>>
  %2 = tt.load %1 {boundaryCheck = array<i32: 0>, padding = 2 : i32} : !tt.ptr<tensor<16xf16>>
  tt.store %0, %2 {boundaryCheck = array<i32: 0>} : !tt.ptr<tensor<16xf16>>
  tt.return
}

// -----

module attributes {test.layouts = [
  #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 8], warpsPerCTA = [4, 1], order = [1, 0], CTAsPerCGA = [2, 2], CTASplitNum = [2, 1], CTAOrder = [1, 0]}>,
  #ttg.amd_mfma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [32, 32], isTransposed = true}>,
  #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [16, 16], isTransposed = false, elementType = f64}>,
  #ttg.amd_wmma<{version = 2, isTranspose = true, warpsPerCTA = [2, 4], tilesPerWarp = [1, 2]}>
]} {}

// -----

#blocked = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!buffer = !ttg.memdesc<64xf32, #shared, #ttg.shared_memory, mutable>
!buffers = !ttg.memdesc<2x64xf32, #shared, #ttg.shared_memory, mutable>
tt.func @amdgpu(%p: !tt.ptr<f32>, %offsets: tensor<64xi32, #blocked>, %both: !buffers, %i: i32) {
  %0 = amdgpu.buffer_load %p[%offsets] cacheModifier = cs stride = %i {OpIdx = #amdgpu.OpIdx<1>} : tensor<64xf32, #blocked>
  amdgpu.buffer_store %0, %p[%offsets] : tensor<64xf32, #blocked>
  %1 = ttg.memdesc_subview %both[%i, %i] : !buffers -> !buffer
  %2 = amdgpu.buffer_load_to_local %p[%offsets] cacheModifier = ca into %1 : <f32>[tensor<64xi32, #blocked>] -> !buffer
  %3 = ttg.async_commit_group %2
  %4 = ttg.async_commit_group
  %5 = ttg.async_wait %3, %4 {num = 0 : i32}
  ttg.local_barrier
  amdgpu.instruction_sched_hint {variant = #amdgpu.SchedHintVariant<attention>}
  rocdl.sched.barrier 6
  %6 = rocdl.grid.dim.x : i32
  tt.return
}
