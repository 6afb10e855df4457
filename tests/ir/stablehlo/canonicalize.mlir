// RUN: --pass-pipeline=builtin.module(canonicalize)

func.func @known_branch(%x: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %0 = "stablehlo.case"(%one) ({
    stablehlo.return %x : tensor<4xf32>
  }, {
    %1 = stablehlo.tanh %x : tensor<4xf32>
    stablehlo.return %1 : tensor<4xf32>
  }) : (tensor<i32>) -> tensor<4xf32>
  // An index out of range is left alone.
  %2 = "stablehlo.case"(%one) ({
    stablehlo.return %x : tensor<4xf32>
  }) : (tensor<i32>) -> tensor<4xf32>
  return %0, %2 : tensor<4xf32>, tensor<4xf32>
}

func.func @constant_like(%x: tensor<4xf32>, %y: tensor<?xf32>) -> (tensor<4xi32>, tensor<?xi32>) {
  %0 = "chlo.constant_like"(%x) {value = 7 : i32} : (tensor<4xf32>) -> tensor<4xi32>
  %1 = "chlo.constant_like"(%y) {value = 7 : i32} : (tensor<?xf32>) -> tensor<?xi32>
  return %0, %1 : tensor<4xi32>, tensor<?xi32>
}

// Only CHLO's commutative ops move constants to the right.
func.func @operand_order(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %two = stablehlo.constant dense<2.0> : tensor<f32>
  %0 = stablehlo.add %two, %x : tensor<f32>
  %1 = chlo.broadcast_add %two, %x : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0, %1 : tensor<f32>, tensor<f32>
}

func.func @unused_results(%x: tensor<4xf32>) {
  %0 = stablehlo.custom_call @pure(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = stablehlo.custom_call @logs(%x) {has_side_effect = true} : (tensor<4xf32>) -> tensor<4xf32>
  %2 = "stablehlo.collective_permute"(%x) {source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<4xf32>) -> tensor<4xf32>
  %3 = stablehlo.sine %x : tensor<4xf32>
  return
}
