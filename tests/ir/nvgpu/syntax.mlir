// RUN:

func.func @warp_products(%s: memref<64x64xf16, 3>, %i: index, %a: vector<4x2xf16>, %b: vector<2x2xf16>, %e: vector<2xi16>, %x: vector<2x1xf32>, %y: vector<1x1xf32>, %z: vector<2x2xf32>) {
  %0 = nvgpu.ldmatrix %s[%i, %i] numTiles = 4 transpose = false : memref<64x64xf16, 3> -> vector<4x2xf16>
  %1 = nvgpu.mma.sync(%a, %b, %b) mmaShape = [16, 8, 16] : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
  %2 = nvgpu.mma.sync(%x, %y, %z) mmaShape = [16, 8, 4] tf32Enabled : (vector<2x1xf32>, vector<1x1xf32>, vector<2x2xf32>) -> vector<2x2xf32>
  %3 = nvgpu.mma.sp.sync(%a, %a, %b) metadata(%e) mmaShape = [16, 8, 32] sparsitySelector = 1 : (vector<4x2xf16>, vector<4x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
  return
}

// -----

func.func @copies(%g: memref<128x128xf16>, %s: memref<64x64xf16, 3>, %i: index) {
  %copy = nvgpu.device_async_copy %g[%i, %i], %s[%i, %i], 8, %i bypassL1 : memref<128x128xf16> to memref<64x64xf16, 3>
  %group = nvgpu.device_async_create_group %copy
  nvgpu.device_async_wait %group numGroups = 1
  return
}

// -----

func.func @barriers(%i: index, %p: i1, %bars: !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 4>) {
  %0 = nvgpu.mbarrier.create -> !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
  %1 = nvgpu.mbarrier.get %bars[%i] : !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 4> -> i32
  nvgpu.mbarrier.init %bars[%i], %i, predicate = %p : !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 4>
  %token = nvgpu.mbarrier.arrive %bars[%i] : !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 4> -> !nvgpu.mbarrier.token
  %2 = nvgpu.mbarrier.arrive.nocomplete %bars[%i], %i : !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 4> -> !nvgpu.mbarrier.token
  nvgpu.mbarrier.arrive.expect_tx %bars[%i], %i : !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 4>
  %3 = nvgpu.mbarrier.test.wait %bars[%i], %token : !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 4>, !nvgpu.mbarrier.token
  nvgpu.mbarrier.try_wait.parity %bars[%i], %p, %i : !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 4>
  return
}

// -----

func.func @tiles(%s: memref<64x64xf16, 3>, %u: memref<*xf16>, %i: index, %p: i1, %mask: i16, %bars: !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 4>, %map: !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>) {
  %0 = nvgpu.tma.create.descriptor %u box[%i, %i] : memref<*xf16> -> !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
  nvgpu.tma.fence.descriptor %map : !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
  nvgpu.tma.prefetch.descriptor %map, predicate = %p : !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
  nvgpu.tma.async.load %map[%i, %i], %bars[%i] to %s multicast_mask = %mask, predicate = %p : !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>, !nvgpu.mbarrier.group<memorySpace = 3, num_barriers = 4> -> memref<64x64xf16, 3>
  nvgpu.tma.async.store %s to %map[%i, %i] : memref<64x64xf16, 3> -> !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
  return
}

// -----

func.func @warpgroup_products(%s: memref<64x64xf16, 3>, %out: memref<64x64xf32, 3>, %map: !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>, %desc: !nvgpu.warpgroup.descriptor<tensor = memref<64x64xf16, 3>>, %acc: !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>) {
  %0 = nvgpu.warpgroup.generate.descriptor %s, %map : memref<64x64xf16, 3>, !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none> -> !nvgpu.warpgroup.descriptor<tensor = memref<64x64xf16, 3>>
  %1 = nvgpu.warpgroup.mma.init.accumulator -> !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
  %2 = nvgpu.warpgroup.mma %desc, %desc, %acc waitGroup = 2 transposeA transposeB : !nvgpu.warpgroup.descriptor<tensor = memref<64x64xf16, 3>>, !nvgpu.warpgroup.descriptor<tensor = memref<64x64xf16, 3>>, !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>> -> !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
  nvgpu.warpgroup.mma.store %acc, %out : !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>> to memref<64x64xf32, 3>
  return
}

// -----

func.func @floats(%k: i32, %v: vector<4xf32>, %w: vector<4xf16>) {
  %0 = nvgpu.rcp %v <approx = true, ftz = true> : vector<4xf32>
  %1 = nvgpu.extf %w : vector<4xf16> to vector<4xf32>
  %2 = nvgpu.extf %w <relu = true> : vector<4xf16> to vector<4xf32>
  %3 = nvgpu.truncf %v <rnd = rz, sat = none, relu = true> : vector<4xf32> to vector<4xf16>
  %4 = nvgpu.truncf %v, %k <rnd = rs> : vector<4xf32> to vector<4xf16>
  return
}
