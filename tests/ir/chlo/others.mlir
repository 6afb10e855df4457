// RUN:
// Constants, top_k, ragged_dot and scan: what is valid prints back as it is.

module {
  func.func @constant() {
    %0 = chlo.constant dense<1.500000e+00> : tensor<2xf32>
    return
  }

  func.func @constant_like(%arg0: tensor<?x2xf32>) {
    %0 = "chlo.constant_like"(%arg0) <{value = 1.500000e+00 : f16}> : (tensor<?x2xf32>) -> tensor<?x2xf16>
    return
  }

  func.func @top_k(%arg0: tensor<3x8xf32>) {
    %values, %indices = chlo.top_k(%arg0, k = 2, is_stable = false) : tensor<3x8xf32> -> (tensor<3x2xf32>, tensor<3x2xi32>)
    return
  }

  func.func @ragged_dot(%arg0: tensor<9x4xf32>, %arg1: tensor<3x4x5xf32>, %arg2: tensor<3xi32>) {
    %0 = "chlo.ragged_dot"(%arg0, %arg1, %arg2) <{precision_config = [#chlo<precision HIGH>], ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0], rhs_group_dimensions = [0]>}> : (tensor<9x4xf32>, tensor<3x4x5xf32>, tensor<3xi32>) -> tensor<9x5xf32>
    return
  }

  func.func @ragged_dot_2(%arg0: tensor<9x4xf32>, %arg1: tensor<4x5xf32>, %arg2: tensor<3xi32>) {
    %0 = "chlo.ragged_dot"(%arg0, %arg1, %arg2) <{ragged_dot_dimension_numbers = #chlo.ragged_dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [0], lhs_ragged_dimensions = [1]>}> : (tensor<9x4xf32>, tensor<4x5xf32>, tensor<3xi32>) -> tensor<3x9x5xf32>
    return
  }

  func.func @scan(%arg0: tensor<3x8xf32>, %arg1: tensor<3xf32>) {
    %0:2 = chlo.scan(%arg0) inits (%arg1) dimension=1  attributes {is_reverse = true} {
    ^bb0(%input: tensor<3xf32>, %carry: tensor<3xf32>):
      stablehlo.return %carry, %input : tensor<3xf32>, tensor<3xf32>
    } : (tensor<3x8xf32>, tensor<3xf32>) -> (tensor<3x8xf32>, tensor<3xf32>)
    return
  }
}
