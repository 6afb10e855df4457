module attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=4]>
  func.func @main(%arg0: tensor<1xi32>) -> tensor<1xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"a", "b"}]> : tensor<1xi32>
    %1 = stablehlo.slice %0 [0:1:2] : (tensor<1xi32>) -> tensor<1xi32>
    return %1 : tensor<1xi32>
  }
}
