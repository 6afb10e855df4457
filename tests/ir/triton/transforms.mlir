// RUN: --inline --canonicalize --cse --loop-invariant-code-motion --symbol-dce

tt.func private @square(%x: f32) -> f32 {
  %0 = arith.mulf %x, %x : f32
  tt.return %0 : f32
}
tt.func private @kept(%x: f32) -> f32 attributes {noinline = true} {
  tt.return %x : f32
}
tt.func @calls(%x: f32) -> f32 {
  %0 = tt.call @square(%x) : (f32) -> f32
  %1 = tt.call @kept(%0) : (f32) -> f32
  tt.return %1 : f32
}

// -----

// Only a load that nothing could have changed is merged, and only a volatile one must stay.
tt.func @effects(%p: !tt.ptr<f32>) -> (f32, f32, f32) {
  %0 = tt.load %p : !tt.ptr<f32>
  %1 = tt.load %p : !tt.ptr<f32>
  tt.store %p, %0 : !tt.ptr<f32>
  %2 = tt.load %p : !tt.ptr<f32>
  %unused = tt.extern_elementwise %0 {libname = "", libpath = "", pure = true, symbol = "f"} : (f32) -> f32
  %volatile = tt.load %p {isVolatile = true} : !tt.ptr<f32>
  tt.return %0, %1, %2 : f32, f32, f32
}

// -----

tt.func @folds(%p: !tt.ptr<i32>, %x: i32, %square: tensor<4x4xi32>) -> (tensor<2x4xi32>, tensor<4xi32>, i32, tensor<4x4xi32>) {
  %zero = arith.constant 0 : i32
  %true = arith.constant true
  %false = arith.constant false
  %0 = tt.splat %x : i32 -> tensor<4xi32>
  %1 = tt.expand_dims %0 {axis = 0 : i32} : tensor<4xi32> -> tensor<1x4xi32>
  %2 = tt.broadcast %1 : tensor<1x4xi32> -> tensor<2x4xi32>
  %3 = tt.splat %zero : i32 -> tensor<4xi32>
  %4 = tt.addptr %p, %zero : !tt.ptr<i32>, i32
  %5 = tt.load %4, %false, %x : !tt.ptr<i32>
  tt.store %4, %5, %true : !tt.ptr<i32>
  tt.store %4, %zero, %false : !tt.ptr<i32>
  %6 = tt.trans %square {order = array<i32: 1, 0>} : tensor<4x4xi32> -> tensor<4x4xi32>
  %7 = tt.trans %6 {order = array<i32: 0, 1>} : tensor<4x4xi32> -> tensor<4x4xi32>
  tt.return %2, %3, %5, %7 : tensor<2x4xi32>, tensor<4xi32>, i32, tensor<4x4xi32>
}
