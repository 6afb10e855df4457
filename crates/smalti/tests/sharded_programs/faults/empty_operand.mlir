module attributes {mhlo.num_partitions = 3 : i32} {
  sdy.mesh @mesh = <["a"=3], device_ids=[2, 1, 0]>
  func.func @main(%arg0: tensor<2x0xi1>, %arg1: tensor<2x5xi1>, %arg2: tensor<2x5xi1>) -> tensor<2x10xi1> {
    %0 = sdy.sharding_constraint %arg2 <@mesh, [{}, {"a"}]> : tensor<2x5xi1>
    %1 = stablehlo.concatenate %arg1, %0, %arg0, dim = 1 : (tensor<2x5xi1>, tensor<2x5xi1>, tensor<2x0xi1>) -> tensor<2x10xi1>
    return %1 : tensor<2x10xi1>
  }
}
