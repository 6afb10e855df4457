module attributes {mhlo.num_partitions = 6 : i32} {
  sdy.mesh @mesh = <["a"=6]>
  sdy.mesh @other = <["a"=2, "b"=3]>
  func.func @main(%arg0: tensor<3x3x4xf32>, %arg1: tensor<4x1x6x1xf32>, %arg2: tensor<4x24xui32>) -> tensor<4x1x30x1xf32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"a"}, {}, {}]> : tensor<3x3x4xf32>
    %1 = "stablehlo.gather"(%0, %arg2) <{dimension_numbers = #stablehlo.gather<offset_dims = [1, 3], operand_batching_dims = [2], start_indices_batching_dims = [0], start_index_map = [0], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1, 1>}> : (tensor<3x3x4xf32>, tensor<4x24xui32>) -> tensor<4x1x24x1xf32>
    %2 = sdy.sharding_constraint %arg1 <@mesh, [{}, {}, {"a":(3)2}, {"a":(1)3}]> : tensor<4x1x6x1xf32>
    %3 = stablehlo.concatenate %1, %2, dim = 2 : (tensor<4x1x24x1xf32>, tensor<4x1x6x1xf32>) -> tensor<4x1x30x1xf32>
    %4 = sdy.sharding_constraint %3 <@other, [{"b"}, {}, {}, {"a"}]> : tensor<4x1x30x1xf32>
    return %4 : tensor<4x1x30x1xf32>
  }
}
