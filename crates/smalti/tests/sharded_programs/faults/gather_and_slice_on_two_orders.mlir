module attributes {mhlo.num_partitions = 12 : i32} {
  sdy.mesh @mesh = <["a"=4, "b"=3]>
  sdy.mesh @other = <["a"=4, "b"=3], device_ids=[10, 7, 11, 1, 5, 4, 9, 0, 3, 2, 6, 8]>
  func.func @main(%arg0: tensor<7x12xf32>) -> tensor<7x12x!quant.uniform<u8:f32, 2.500000e-01:128>> {
    %0 = sdy.sharding_constraint %arg0 <@other, [{"a"}, {}]> : tensor<7x12xf32>
    %1 = stablehlo.uniform_quantize %0 : (tensor<7x12xf32>) -> tensor<7x12x!quant.uniform<u8:f32, 2.500000e-01:128>>
    %2 = sdy.reshard %1 <@mesh, [{"a"}, {}]> : tensor<7x12x!quant.uniform<u8:f32, 2.500000e-01:128>>
    return %2 : tensor<7x12x!quant.uniform<u8:f32, 2.500000e-01:128>>
  }
}
