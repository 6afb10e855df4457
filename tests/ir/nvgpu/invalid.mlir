// RUN: --verify-diagnostics

func.func @f(%g: memref<128x128xf16>, %i: index) {
  // expected-error @+1 {{memref<128x128xf16> must be in shared memory}}
  %0 = nvgpu.ldmatrix %g[%i, %i] numTiles = 4 transpose = false : memref<128x128xf16> -> vector<4x2xf16>
  return
}

// -----

func.func @f(%s: memref<64x64xf16, 3>, %i: index) {
  // expected-error @+1 {{the result must have the shape 2x2}}
  %0 = nvgpu.ldmatrix %s[%i, %i] numTiles = 2 transpose = false : memref<64x64xf16, 3> -> vector<4x2xf16>
  return
}

// -----

func.func @f(%b: vector<2x2xf16>) {
  // expected-error @+1 {{each thread's part of A must have the shape 4x2}}
  %0 = nvgpu.mma.sync(%b, %b, %b) mmaShape = [16, 8, 16] : (vector<2x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
  return
}

// -----

func.func @f(%a: vector<4x2xf16>, %b: vector<2x2xf16>) {
  // expected-error @+1 {{only f32 can be multiplied as tf32}}
  %0 = nvgpu.mma.sync(%a, %b, %b) mmaShape = [16, 8, 16] tf32Enabled : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
  return
}

// -----

func.func @f(%g: memref<128x128xf16>, %s: memref<64x64xf16, 3>, %i: index) {
  // expected-error @+1 {{a copy must move 4, 8 or 16 bytes, but this moves 6}}
  %0 = nvgpu.device_async_copy %g[%i, %i], %s[%i, %i], 3 : memref<128x128xf16> to memref<64x64xf16, 3>
  return
}

// -----

func.func @f(%g: memref<128x128xf16>, %s: memref<64x64xf16, 3>, %i: index) {
  // expected-error @+1 {{only a copy of 16 bytes can bypass the L1 cache}}
  %0 = nvgpu.device_async_copy %g[%i, %i], %s[%i, %i], 4 bypassL1 : memref<128x128xf16> to memref<64x64xf16, 3>
  return
}

// -----

func.func @f(%s: memref<64x64xf16, 3>, %i: index, %map: !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>) {
  // expected-error @+1 {{there must be a coordinate for each dimension of a tile, and at most 5}}
  nvgpu.tma.async.store %s to %map[%i] : memref<64x64xf16, 3> -> !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
  return
}

// -----

func.func @f(%out: memref<64x64xf32, 3>, %i: index, %map: !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>) {
  // expected-error @+1 {{the buffer must have the shape and element type of a tile}}
  nvgpu.tma.async.store %out to %map[%i, %i] : memref<64x64xf32, 3> -> !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
  return
}

// -----

func.func @f(%u: memref<*xf16>, %i: index) {
  // expected-error @+1 {{with this swizzle, a row of a tile must have 128 bytes}}
  %0 = nvgpu.tma.create.descriptor %u box[%i, %i] : memref<*xf16> -> <tensor = memref<64x48xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{the number of rows must be a multiple of 64}}
  %0 = nvgpu.warpgroup.mma.init.accumulator -> <fragmented = vector<32x64xf32>>
  return
}

// -----

func.func @f(%desc: !nvgpu.warpgroup.descriptor<tensor = memref<64x64xf16, 3>>, %acc: !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>) {
  // expected-error @+1 {{A can be transposed only if B is}}
  %0 = nvgpu.warpgroup.mma %desc, %desc, %acc transposeA : !nvgpu.warpgroup.descriptor<tensor = memref<64x64xf16, 3>>, !nvgpu.warpgroup.descriptor<tensor = memref<64x64xf16, 3>>, !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>> -> !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
  return
}

// -----

func.func @f(%g: memref<128x128xf16>, %acc: !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>) {
  // expected-error @+1 {{the buffer must have the shape of the accumulator}}
  nvgpu.warpgroup.mma.store %acc, %g : !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>> to memref<128x128xf16>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{only 'approx' with 'ftz' and no rounding is supported}}
  %0 = nvgpu.rcp %v : vector<4xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{f16 must be wider than f32, with 16, 32 or 64 bits}}
  %0 = nvgpu.extf %v : vector<4xf32> to vector<4xf16>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{there must be random bits just for the rounding 'rs'}}
  %0 = nvgpu.truncf %v <rnd = rs> : vector<4xf32> to vector<4xf16>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{'rn' cannot round f32 to f8E8M0FNU}}
  %0 = nvgpu.truncf %v : vector<4xf32> to vector<4xf8E8M0FNU>
  return
}
