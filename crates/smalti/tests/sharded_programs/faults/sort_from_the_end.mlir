module attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["a"=8]>
  func.func @main(%arg0: tensor<1x3xi8>, %arg1: tensor<i1>, %arg2: tensor<1x3xi32>) -> tensor<1x3xi8> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{}, {"a", ?}]> : tensor<1x3xi8>
    %1:2 = "stablehlo.sort"(%0, %arg2) <{dimension = -1 : i64, is_stable = true}> ({
    ^bb0(%arg3: tensor<i8>, %arg4: tensor<i8>, %arg5: tensor<i32>, %arg6: tensor<i32>):
      stablehlo.return %arg1 : tensor<i1>
    }) : (tensor<1x3xi8>, tensor<1x3xi32>) -> (tensor<1x3xi8>, tensor<1x3xi32>)
    return %1#0 : tensor<1x3xi8>
  }
}
