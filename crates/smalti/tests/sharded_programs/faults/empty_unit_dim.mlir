// seed 61148, Localize: refused: 'stablehlo.reshape': has sharded tensors and no sharding rule; sdy-bind-opaque-ops would gather them
module attributes {mhlo.num_partitions = 12 : i32} {
  sdy.mesh @mesh = <["a"=4, "b"=3], device_ids=[3, 5, 6, 10, 0, 8, 2, 9, 7, 11, 4, 1]>
  func.func @main(%arg0: tensor<1x1x1xi32>, %arg1: tensor<1x1x1xf32>, %arg2: tensor<1x1x1xf32>, %arg3: tensor<1x1x1xcomplex<f32>>) -> (tensor<1x1x1xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"a"}, {"b"}, {}]>}, tensor<1x1x1xi32>, tensor<1x1x1xcomplex<f32>>) {
    %0 = sdy.sharding_constraint %arg2 <@mesh, [{"a":(2)2}, {"a":(1)2}, {"b"}]> : tensor<1x1x1xf32>
    %1 = stablehlo.slice %0 [0:1, 0:0, 0:1] : (tensor<1x1x1xf32>) -> tensor<1x0x1xf32>
    %2 = stablehlo.concatenate %arg1, %1, dim = 1 : (tensor<1x1x1xf32>, tensor<1x0x1xf32>) -> tensor<1x1x1xf32>
    return %2, %arg0, %arg3 : tensor<1x1x1xf32>, tensor<1x1x1xi32>, tensor<1x1x1xcomplex<f32>>
  }
}
