module attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["a"=4, "b"=2]>
  func.func @main(%arg0: tensor<8x16x16xi32>) -> tensor<8x16x16xi32> {
    %0:2 = stablehlo.custom_call @mhlo.topk(%arg0) : (tensor<8x16x16xi32>) -> (tensor<8x16x16xi32>, tensor<8x16x16xi32>)
    %1 = sdy.sharding_constraint %0#1 <@mesh, [{}, {}, {"b", "a"}]> : tensor<8x16x16xi32>
    return %1 : tensor<8x16x16xi32>
  }
}
