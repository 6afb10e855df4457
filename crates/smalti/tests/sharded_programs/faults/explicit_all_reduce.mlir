module attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["a"=4, "b"=2]>
  func.func @main(%arg0: tensor<24xi32>) -> tensor<24xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"a"}], unreduced={"b"}> : tensor<24xi32>
    return %0 : tensor<24xi32>
  }
}
