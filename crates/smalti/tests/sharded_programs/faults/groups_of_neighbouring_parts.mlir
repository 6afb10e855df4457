module @jit_f attributes {mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
  sdy.mesh @mesh = <["a"=4, "b"=2]> {stablehlo.mesh = {axes = [{name = "a", size = 4 : i64}, {name = "b", size = 2 : i64}]}}
  func.func public @main(%arg0: tensor<4x8xi32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"a"}]>}) -> (tensor<12x2xi32> {jax.result_info = "result[0]"}) {
    %c = stablehlo.constant dense<[[0, 1, 2, 3, 4, 5, 6, 7], [8, 9, 10, 0, 1, 2, 3, 4], [5, 6, 7, 8, 9, 10, 0, 1], [2, 3, 4, 5, 6, 7, 8, 9]]> : tensor<4x8xi32>
    %0 = stablehlo.add %arg0, %c : tensor<4x8xi32>
    %1 = sdy.sharding_constraint %0 <@mesh, [{}, {"b"}]> : tensor<4x8xi32>
    %2 = stablehlo.reverse %1, dims = [1] : tensor<4x8xi32>
    %values, %indices = chlo.top_k(%2, k = 2) : tensor<4x8xi32> -> (tensor<4x2xi32>, tensor<4x2xi32>)
    %3 = stablehlo.concatenate %values, %values, %values, dim = 0 : (tensor<4x2xi32>, tensor<4x2xi32>, tensor<4x2xi32>) -> tensor<12x2xi32>
    %4 = sdy.sharding_constraint %3 <@mesh, [{}, {"b", "a"}]> : tensor<12x2xi32>
    return %4 : tensor<12x2xi32>
  }
}
