module attributes {mhlo.num_partitions = 6 : i32} {
  sdy.mesh @mesh = <["a"=6]>
  func.func @main(%arg0: tensor<8x13x13xf8E4M3FN>) -> tensor<8x13x13xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{}, {}, {"a":(3)2, "a":(1)3}]> : tensor<8x13x13xf8E4M3FN>
    %1 = stablehlo.convert %0 : (tensor<8x13x13xf8E4M3FN>) -> tensor<8x13x13xi32>
    %values, %indices = chlo.top_k(%1, k = 13) : tensor<8x13x13xi32> -> (tensor<8x13x13xi32>, tensor<8x13x13xi32>)
    %2 = sdy.sharding_constraint %values <@mesh, [{"a":(2)3}, {}, {}]> : tensor<8x13x13xi32>
    return %2 : tensor<8x13x13xi32>
  }
}
