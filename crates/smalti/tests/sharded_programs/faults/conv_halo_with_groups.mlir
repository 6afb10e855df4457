module attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=2, "c"=2], device_ids=[7, 4, 3, 5, 0, 2, 6, 1]>
  func.func @main(%arg0: tensor<14x1x3xui8>, %arg1: tensor<1x7x8xui8>) -> tensor<1x14x8xui8> {
    %0 = sdy.sharding_constraint %arg1 <@mesh, [{}, {"b", "c"}, {"a"}]> : tensor<1x7x8xui8>
    %1 = stablehlo.convolution(%0, %arg0) dim_numbers = [f, b, 0]x[o, i, 0]->[b, f, 0], window = {stride = [1], pad = [[1, 1]], lhs_dilate = [1], rhs_dilate = [1], reverse = [false]} {batch_group_count = 7 : i64, feature_group_count = 1 : i64} : (tensor<1x7x8xui8>, tensor<14x1x3xui8>) -> tensor<1x14x8xui8>
    return %1 : tensor<1x14x8xui8>
  }
}
