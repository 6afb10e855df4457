module attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["a"=4, "b"=1, "c"=2]>
  func.func @main(%arg0: tensor<1x5xi32>) -> tensor<1x5xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"c", "a"}, {}]> : tensor<1x5xi32>
    %1 = sdy.reshard %0 <@mesh, [{"c"}, {}], unreduced={"a"}> : tensor<1x5xi32>
    return %1 : tensor<1x5xi32>
  }
}
