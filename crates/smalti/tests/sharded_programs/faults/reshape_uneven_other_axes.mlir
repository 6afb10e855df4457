module attributes {mhlo.num_partitions = 12 : i32} {
  sdy.mesh @mesh = <["a"=4, "b"=3], device_ids=[10, 3, 9, 6, 1, 11, 2, 0, 4, 7, 5, 8]>
  func.func @main(%arg0: tensor<5x12xf32>) -> tensor<15x4xf32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"b"}, {"a"}]> : tensor<5x12xf32>
    %1 = stablehlo.reshape %0 : (tensor<5x12xf32>) -> tensor<15x4xf32>
    return %1 : tensor<15x4xf32>
  }
}
