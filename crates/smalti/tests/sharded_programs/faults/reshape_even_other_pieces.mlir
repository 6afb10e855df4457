module attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["a"=8]>
  func.func @main(%arg0: tensor<6x8x12xui8>) -> tensor<3x192xui8> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"a":(2)2}, {}, {"a":(1)2}]> : tensor<6x8x12xui8>
    %1 = stablehlo.reshape %0 : (tensor<6x8x12xui8>) -> tensor<3x192xui8>
    return %1 : tensor<3x192xui8>
  }
}
