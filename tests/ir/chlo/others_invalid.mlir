// RUN: --verify-diagnostics
// Constants, top_k, ragged_dot and scan: each case breaks one rule.

func.func @constant() {
  // expected-error @+1 {{result type tensor<2xf32>, but it has tensor<3xf32>}}
  %0 = "chlo.constant"() {value = dense<1.5> : tensor<2xf32>} : () -> tensor<3xf32>
  return
}

// -----

func.func @constant_like(%arg0: tensor<2xf32>) {
  // expected-error @+1 {{result type tensor<2xf16>, but it has tensor<2xf32>}}
  %0 = "chlo.constant_like"(%arg0) {value = 1.5 : f16} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @top_k(%arg0: tensor<8xf32>) {
  // expected-error @+1 {{cannot take 9 elements from tensor<8xf32>}}
  %0:2 = "chlo.top_k"(%arg0) {k = 9} : (tensor<8xf32>) -> (tensor<9xf32>, tensor<9xi32>)
  return
}

// -----

func.func @top_k_2(%arg0: tensor<f32>) {
  // expected-error @+1 {{needs an operand of rank 1 or more}}
  %0:2 = "chlo.top_k"(%arg0) {k = 1} : (tensor<f32>) -> (tensor<1xf32>, tensor<1xi32>)
  return
}

// -----

func.func @ragged_dot(%arg0: tensor<9x4xf32>, %arg1: tensor<3x4x5xf32>, %arg2: tensor<2xi32>) {
  // expected-error @+1 {{tensor<3x4x5xf32> does not have a matrix for each of 2 groups}}
  %0 = "chlo.ragged_dot"(%arg0, %arg1, %arg2) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_contracting_dimensions = [1], rhs_group_dimensions = [0]>} : (tensor<9x4xf32>, tensor<3x4x5xf32>, tensor<2xi32>) -> tensor<9x5xf32>
  return
}

// -----

func.func @ragged_dot_2(%arg0: tensor<9x4xf32>, %arg1: tensor<4x5xf32>, %arg2: tensor<3xi32>) {
  // expected-error @+1 {{rhs must have no group dimension if the ragged one is batching or contracting, and}}
  %0 = "chlo.ragged_dot"(%arg0, %arg1, %arg2) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_contracting_dimensions = [0]>} : (tensor<9x4xf32>, tensor<4x5xf32>, tensor<3xi32>) -> tensor<9x5xf32>
  return
}

// -----

func.func @ragged_dot_3(%arg0: tensor<9x4xf32>, %arg1: tensor<4x5xf32>, %arg2: tensor<9x3xi32>) {
  // expected-error @+1 {{group_sizes must have one dimension, alone or after the sizes [], but is tensor<9x3xi32>}}
  %0 = "chlo.ragged_dot"(%arg0, %arg1, %arg2) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], lhs_ragged_dimensions = [1], rhs_contracting_dimensions = [0]>} : (tensor<9x4xf32>, tensor<4x5xf32>, tensor<9x3xi32>) -> tensor<3x9x5xf32>
  return
}

// -----

func.func @ragged_dot_4(%arg0: tensor<9x4xf32>, %arg1: tensor<4x5xf32>, %arg2: tensor<3xi32>) {
  // expected-error @+1 {{lhs must have exactly one ragged dimension}}
  %0 = "chlo.ragged_dot"(%arg0, %arg1, %arg2) {ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], lhs_ragged_dimensions = [], rhs_contracting_dimensions = [0]>} : (tensor<9x4xf32>, tensor<4x5xf32>, tensor<3xi32>) -> tensor<9x5xf32>
  return
}

// -----

func.func @scan(%arg0: tensor<3x8xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{scans 7 steps, but tensor<3x8xf32> has 8}}
  %0:2 = chlo.scan(%arg0) inits(%arg1) dimension = 1 attributes {scan_dim_size = 7} {
  ^bb0(%x: tensor<3xf32>, %carry: tensor<3xf32>):
    stablehlo.return %carry, %x : tensor<3xf32>, tensor<3xf32>
  } : (tensor<3x8xf32>, tensor<3xf32>) -> (tensor<3x7xf32>, tensor<3xf32>)
  return
}

// -----

func.func @scan_2(%arg0: tensor<3x8xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{argument 0 of the body must be tensor<8xf32>, but is tensor<3xf32>}}
  %0:2 = chlo.scan(%arg0) inits(%arg1) dimension = 0 {
  ^bb0(%x: tensor<3xf32>, %carry: tensor<3xf32>):
    stablehlo.return %carry, %x : tensor<3xf32>, tensor<3xf32>
  } : (tensor<3x8xf32>, tensor<3xf32>) -> (tensor<3x3xf32>, tensor<3xf32>)
  return
}

// -----

func.func @scan_3(%arg0: tensor<3x8xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type (tensor<3x8xf32>, tensor<3xf32>), but it has (tensor<8x3xf32>, tensor<3xf32>)}}
  %0:2 = chlo.scan(%arg0) inits(%arg1) dimension = 1 {
  ^bb0(%x: tensor<3xf32>, %carry: tensor<3xf32>):
    stablehlo.return %carry, %x : tensor<3xf32>, tensor<3xf32>
  } : (tensor<3x8xf32>, tensor<3xf32>) -> (tensor<8x3xf32>, tensor<3xf32>)
  return
}

// -----

func.func @scan_4(%arg0: tensor<3x8xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{needs a result for each initial value}}
  chlo.scan(%arg0) inits(%arg1) dimension = 1 {
  ^bb0(%x: tensor<3xf32>, %carry: tensor<3xf32>):
    stablehlo.return %carry, %x : tensor<3xf32>, tensor<3xf32>
  } : (tensor<3x8xf32>, tensor<3xf32>) -> ()
  return
}
