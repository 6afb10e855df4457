module attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["a"=8]>
  func.func @main(%arg0: tensor<3x1x9xf32>, %arg1: tensor<3x1x2xf32>, %arg2: tensor<1x1x4xf32>) -> tensor<1x1x4xf32> {
    %0 = sdy.sharding_constraint %arg2 <@mesh, [{}, {}, {"a"}]> : tensor<1x1x4xf32>
    %1 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [f, b, 0]x[i, o, 0]->[f, b, 0], window = {stride = [3], pad = [[1, 2]], lhs_dilate = [1], rhs_dilate = [2], reverse = [false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<3x1x9xf32>, tensor<3x1x2xf32>) -> tensor<1x1x4xf32>
    %2 = stablehlo.add %1, %0 : tensor<1x1x4xf32>
    return %2 : tensor<1x1x4xf32>
  }
}
