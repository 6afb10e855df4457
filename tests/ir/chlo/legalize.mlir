// RUN: --pass-pipeline=builtin.module(func.func(chlo-legalize-to-stablehlo))

func.func @bias(%rows: tensor<6x3xf32>, %bias: tensor<3xf32>) -> tensor<6x3xf32> {
  %0 = chlo.broadcast_add %rows, %bias : (tensor<6x3xf32>, tensor<3xf32>) -> tensor<6x3xf32>
  %1 = chlo.square %0 : tensor<6x3xf32> -> tensor<6x3xf32>
  return %1 : tensor<6x3xf32>
}

// -----

// Narrow floats are widened for the approximation.
func.func @gelu_part(%x: tensor<5xbf16>) -> tensor<5xbf16> {
  %0 = chlo.erf %x : tensor<5xbf16> -> tensor<5xbf16>
  return %0 : tensor<5xbf16>
}

// -----

func.func @route(%scores: tensor<4x9xf32>) -> (tensor<4x2xf32>, tensor<4x2xi32>) {
  %best, %experts = chlo.top_k(%scores, k = 2) : tensor<4x9xf32> -> (tensor<4x2xf32>, tensor<4x2xi32>)
  return %best, %experts : tensor<4x2xf32>, tensor<4x2xi32>
}
