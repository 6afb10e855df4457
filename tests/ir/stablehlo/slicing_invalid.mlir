// RUN: --verify-diagnostics
// Slices and padding: each case breaks one rule.

func.func @slice(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{1:5 is not a range within dimension 0 of tensor<4xf32>}}
  %0 = stablehlo.slice %arg0 [1:5] : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @slice_2(%arg0: tensor<?xf32, #stablehlo.bounds<3>>) {
  // expected-error @+1 {{0:4 is not a range within dimension 0 of tensor<?xf32, #stablehlo.bounds<3>>}}
  %0 = stablehlo.slice %arg0 [0:4] : (tensor<?xf32, #stablehlo.bounds<3>>) -> tensor<4xf32>
  return
}

// -----

func.func @slice_3(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{the stride of dimension 0 must be positive, but is 0}}
  %0 = stablehlo.slice %arg0 [0:4:0] : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @slice_4(%arg0: tensor<4x4xf32>) {
  // expected-error @+1 {{start_indices must have length 2, one for each dimension, but has length 1}}
  %0 = stablehlo.slice %arg0 [0:4] : (tensor<4x4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @dynamic_slice(%arg0: tensor<4xf32>, %arg1: tensor<i32>) {
  // expected-error @+1 {{a slice of size 5 does not fit dimension 0 of tensor<4xf32>}}
  %0 = stablehlo.dynamic_slice %arg0, %arg1, sizes = [5] : (tensor<4xf32>, tensor<i32>) -> tensor<5xf32>
  return
}

// -----

func.func @dynamic_slice_2(%arg0: tensor<4x8xf32>, %arg1: tensor<i32>, %arg2: tensor<i64>) {
  // expected-error @+1 {{element types i32 and i64 must be the same}}
  %0 = stablehlo.dynamic_slice %arg0, %arg1, %arg2, sizes = [1, 8] : (tensor<4x8xf32>, tensor<i32>, tensor<i64>) -> tensor<1x8xf32>
  return
}

// -----

func.func @dynamic_update_slice(%arg0: tensor<4xf32>, %arg1: tensor<5xf32>, %arg2: tensor<i32>) {
  // expected-error @+1 {{the update tensor<5xf32> does not fit into tensor<4xf32>}}
  %0 = stablehlo.dynamic_update_slice %arg0, %arg1, %arg2 : (tensor<4xf32>, tensor<5xf32>, tensor<i32>) -> tensor<4xf32>
  return
}

// -----

func.func @real_dynamic_slice(%arg0: tensor<4xf32>, %arg1: tensor<2xi32>, %arg2: tensor<2xi32>, %arg3: tensor<2xi32>) {
  // expected-error @+1 {{start_indices must have length 1, one for each dimension, but has length 2}}
  %0 = stablehlo.real_dynamic_slice %arg0, %arg1, %arg2, %arg3 : (tensor<4xf32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<?xf32>
  return
}

// -----

func.func @pad(%arg0: tensor<4xf32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{padding leaves a dimension of size 4 with size -1}}
  %0 = stablehlo.pad %arg0, %arg1, low = [-5], high = [0], interior = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<0xf32>
  return
}

// -----

func.func @pad_2(%arg0: tensor<4xf32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{interior padding cannot be negative, but is -1}}
  %0 = stablehlo.pad %arg0, %arg1, low = [0], high = [0], interior = [-1] : (tensor<4xf32>, tensor<f32>) -> tensor<1xf32>
  return
}

// -----

func.func @dynamic_pad(%arg0: tensor<3xf32>, %arg1: tensor<f32>, %arg2: tensor<1xi64>, %arg3: tensor<1xi64>) {
  %c4 = stablehlo.constant dense<-1> : tensor<1xi64>
  // expected-error @+1 {{interior padding cannot be negative, but is -1}}
  %0 = stablehlo.dynamic_pad %arg0, %arg1, %arg2, %arg3, %c4 : (tensor<3xf32>, tensor<f32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
  return
}

// -----

func.func @dynamic_pad_2(%arg0: tensor<3xf32>, %arg1: tensor<f32>) {
  %c2 = stablehlo.constant dense<1> : tensor<1xi64>
  %c3 = stablehlo.constant dense<1> : tensor<1xi64>
  %c4 = stablehlo.constant dense<0> : tensor<1xi64>
  // expected-error @+1 {{dimension 0 of tensor<9xf32> must have size 5}}
  %0 = stablehlo.dynamic_pad %arg0, %arg1, %c2, %c3, %c4 : (tensor<3xf32>, tensor<f32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<9xf32>
  return
}
