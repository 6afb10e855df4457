module attributes {mhlo.num_partitions = 6 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=3]>
  func.func @main(%arg0: tensor<1x1x7xf64>, %arg1: tensor<1x16x24xf64>) -> tensor<1x16x2xf64> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{}, {"a"}, {"b"}]> : tensor<1x1x7xf64>
    %1 = stablehlo.convolution(%arg1, %0) dim_numbers = [f, b, 0]x[o, i, 0]->[f, b, 0], window = {stride = [1], pad = [[-1, -3]], lhs_dilate = [1], rhs_dilate = [3], reverse = [false]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x16x24xf64>, tensor<1x1x7xf64>) -> tensor<1x16x2xf64>
    return %1 : tensor<1x16x2xf64>
  }
}
