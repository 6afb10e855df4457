// RUN: --verify-diagnostics

tt.func @f(%p: !tt.ptr<f32>) {
  // expected-error @+1 {{must be f32}}
  %0 = "tt.load"(%p) <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (!tt.ptr<f32>) -> i32
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{the shape [6]}}
  %0 = tt.make_range {end = 8 : i32, start = 2 : i32} : tensor<8xi32>
  tt.return
}

// -----

tt.func @f(%t: tensor<4x8xf32>) {
  // expected-error @+1 {{only axes of size 1 grow}}
  %0 = tt.broadcast %t : tensor<4x8xf32> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @f(%t: tensor<4x8xf32>) {
  // expected-error @+1 {{as many elements}}
  %0 = tt.reshape %t : tensor<4x8xf32> -> tensor<16xf32>
  tt.return
}

// -----

tt.func @f(%t: tensor<4x8xf32>) {
  // expected-error @+1 {{each of 2 axes once}}
  %0 = tt.trans %t {order = array<i32: 1, 1>} : tensor<4x8xf32> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @f(%t: tensor<4x8xf32>) {
  // expected-error @+1 {{the shape [4, 2]}}
  %0:2 = tt.split %t : tensor<4x8xf32> -> tensor<4xf32>
  tt.return
}

// -----

tt.func @f(%t: tensor<4x8xf32>, %i: tensor<2x2xi32>) {
  // expected-error @+1 {{the shape [2, 8]}}
  %0 = tt.gather %t[%i] {axis = 0 : i32} : (tensor<4x8xf32>, tensor<2x2xi32>) -> tensor<2x2xf32>
  tt.return
}

// -----

tt.func @f(%t: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot be multiplied}}
  %0 = tt.dot %t, %t, %t : tensor<4x8xf32> * tensor<4x8xf32> -> tensor<4x8xf32>
  tt.return
}

// -----

tt.func @f(%f: f32) {
  // expected-error @+1 {{needs a 'rounding'}}
  %0 = tt.fp_to_fp %f : f32 -> f8E5M2
  tt.return
}

// -----

tt.func @f(%f: f32) {
  // expected-error @+1 {{one width}}
  %0 = tt.bitcast %f : f32 -> i16
  tt.return
}

// -----

tt.func @f(%t: tensor<4x8xf32>) {
  // expected-error @+1 {{no axis 2}}
  %0 = "tt.reduce"(%t) <{axis = 2 : i32}> ({ ^bb0(%a: f32, %b: f32): tt.reduce.return %a : f32 }) : (tensor<4x8xf32>) -> tensor<4xf32>
  tt.return
}

// -----

tt.func @f(%t: tensor<4x8xf32>) {
  // expected-error @+1 {{must be (f32, f32)}}
  %0 = "tt.reduce"(%t) <{axis = 1 : i32}> ({ ^bb0(%a: f32): tt.reduce.return %a : f32 }) : (tensor<4x8xf32>) -> tensor<4xf32>
  tt.return
}

// -----

tt.func @f(%i: i32) {
  // expected-error @+1 {{must be (i32)}}
  tt.call @f() : () -> ()
  tt.return
}

// -----

tt.func @f(%d: !tt.tensordesc<8x8xf32>, %i: i32) {
  // expected-error @+1 {{does not fill}}
  %0 = tt.descriptor_load %d[%i, %i] : !tt.tensordesc<8x8xf32> -> tensor<4x8xf32>
  tt.return
}

// -----

#b = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 4], warpsPerCTA = [2, 1], order = [1, 0]}>
module attributes {"ttg.num-warps" = 2 : i32} {
tt.func @f(%t: tensor<16x4xf32, #b>) {
  // expected-error @+1 {{move elements between threads}}
  %0 = tt.trans %t {order = array<i32: 1, 0>} : tensor<16x4xf32, #b> -> tensor<4x16xf32, #b>
  tt.return
}
}

// -----

#b = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 4], warpsPerCTA = [2, 1], order = [1, 0]}>
module attributes {"ttg.num-warps" = 4 : i32} {
tt.func @f(%f: f32) {
  // expected-error @+1 {{is for 2 warps of 32, but there are 4}}
  %0 = tt.splat %f : f32 -> tensor<16x4xf32, #b>
  tt.return
}
}

// -----

#b = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 4], warpsPerCTA = [2, 1], order = [1, 0]}>
module attributes {"ttg.num-warps" = 2 : i32} {
tt.func @f(%f: f32) {
  // expected-error @+1 {{the layout has rank 2}}
  %0 = tt.splat %f : f32 -> tensor<16xf32, #b>
  tt.return
}
}

// -----

#s = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!buffer = !ttg.memdesc<8x8xf32, #s, #ttg.shared_memory>
tt.func @f(%b: !buffer, %t: tensor<8x8xf32>) {
  // expected-error @+1 {{must be mutable}}
  ttg.local_store %t, %b : tensor<8x8xf32> -> !buffer
  tt.return
}

// -----

#s = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!buffer = !ttg.memdesc<8x8xf32, #s, #ttg.shared_memory>
tt.func @f(%b: !buffer) {
  // expected-error @+1 {{does not lie inside}}
  %0 = ttg.memdesc_subslice %b[8, 0] : !buffer -> !buffer
  tt.return
}

// -----

tt.func @f(%p: !tt.ptr<f16>, %i: tensor<4xi32>) {
  // expected-error @+1 {{must point to f32}}
  %0 = amdg.buffer_load %p[%i] : !tt.ptr<f16> -> tensor<4xf32>
  tt.return
}

// -----

// expected-error @+1 {{powers of two, not 3}}
module attributes {test.layout = #ttg.blocked<{sizePerThread = [3], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>} {}

// -----

// expected-error @+1 {{no field 'size'}}
module attributes {test.layout = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0], size = 4}>} {}

// -----

// expected-error @+1 {{no MFMA instruction}}
module attributes {test.layout = #ttg.amd_mfma<{version = 3, warpsPerCTA = [1, 1], instrShape = [8, 8, 8]}>} {}

// -----

// expected-error @+1 {{must have 1 coordinates}}
module attributes {test.layout = #ttg.linear<{register = [[1], [0, 1]], lane = [], warp = [], block = []}>} {}

// -----

// expected-error @+1 {{given twice}}
module attributes {test.layout = #ttg.padded_shared<[4:+1, 4:+2] {order = [0], shape = [8]}>} {}
