module attributes {mhlo.num_partitions = 6 : i32} {
  sdy.mesh @mesh = <["a"=6]>
  func.func @main(%x: tensor<4x13x13xi32>) -> (tensor<4x13x13xi32>, tensor<13xi32>, tensor<4x13x13xi32>) {
    %0 = sdy.sharding_constraint %x <@mesh, [{"a":(1)2}, {}, {"a":(3)2}]> : tensor<4x13x13xi32>
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %1 = stablehlo.reduce(%0 init: %zero) applies stablehlo.add across dimensions = [0, 2]
      : (tensor<4x13x13xi32>, tensor<i32>) -> tensor<13xi32>
    %2 = sdy.sharding_constraint %x <@mesh, [{}, {"a":(3)2, "a":(1)2}, {}]> : tensor<4x13x13xi32>
    %3 = sdy.sharding_constraint %2 <@mesh, [{}, {}, {}]> : tensor<4x13x13xi32>
    return %0, %1, %3 : tensor<4x13x13xi32>, tensor<13xi32>, tensor<4x13x13xi32>
  }
}
