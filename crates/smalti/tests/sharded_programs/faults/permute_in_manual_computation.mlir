module attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=2, "c"=2]>
  func.func @main(%arg0: tensor<8x2xf4E2M1FN>) -> tensor<4x4xi32> {
    %0 = sdy.sharding_constraint %arg0 <@mesh, [{"c"}, {"a"}]> : tensor<8x2xf4E2M1FN>
    %1 = sdy.manual_computation(%0) in_shardings=[<@mesh, [{"b", ?}, {?}]>] out_shardings=[<@mesh, [{?}, {"b", ?}]>] manual_axes={"b"} (%arg1: tensor<4x2xf4E2M1FN>) {
      %2 = stablehlo.convert %arg1 : (tensor<4x2xf4E2M1FN>) -> tensor<4x2xi32>
      %3 = sdy.reshard %2 <@mesh, [{}, {"c", "a"}]> : tensor<4x2xi32>
      sdy.return %3 : tensor<4x2xi32>
    } : (tensor<8x2xf4E2M1FN>) -> tensor<4x4xi32>
    return %1 : tensor<4x4xi32>
  }
}
