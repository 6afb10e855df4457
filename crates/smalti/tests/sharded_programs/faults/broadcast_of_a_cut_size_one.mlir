module attributes {mhlo.num_partitions = 12 : i32} {
  sdy.mesh @mesh = <["a"=4, "b"=3]>
  func.func @main(%arg0: tensor<1xi32>) -> tensor<13x16xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"a", "b"}]> : tensor<1xi32>
    %1 = stablehlo.broadcast_in_dim %0, dims = [1] : (tensor<1xi32>) -> tensor<13x16xi32>
    return %1 : tensor<13x16xi32>
  }
}
