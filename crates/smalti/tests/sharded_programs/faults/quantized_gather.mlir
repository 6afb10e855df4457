module attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["a"=4, "b"=2], device_ids=[4, 2, 7, 6, 3, 0, 1, 5]>
  func.func @main(%arg0: tensor<5xi8>, %arg1: tensor<2x4x!quant.uniform<u8:f32, 2.500000e-01:128>>) -> tensor<5x2x1x!quant.uniform<u8:f32, 2.500000e-01:128>> {
    %0 = sdy.sharding_constraint %arg1 <@mesh, [{"a"}, {"b"}]> : tensor<2x4x!quant.uniform<u8:f32, 2.500000e-01:128>>
    %1 = "stablehlo.gather"(%0, %arg0) <{dimension_numbers = #stablehlo.gather<offset_dims = [1, 2], start_index_map = [1], index_vector_dim = 1>, slice_sizes = array<i64: 2, 1>}> : (tensor<2x4x!quant.uniform<u8:f32, 2.500000e-01:128>>, tensor<5xi8>) -> tensor<5x2x1x!quant.uniform<u8:f32, 2.500000e-01:128>>
    return %1 : tensor<5x2x1x!quant.uniform<u8:f32, 2.500000e-01:128>>
  }
}
