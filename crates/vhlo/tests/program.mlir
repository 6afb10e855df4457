sdy.mesh @mesh = <["x"=2, "y"=4]>
func.func @main(%x: tensor<4x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {"y":(1)2, ?}p1]>}, %i: tensor<3x1xi32>) -> tensor<4x4xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %flags = stablehlo.constant dense<[true, false, true]> : tensor<3xi1>
  %0 = stablehlo.exponential %x : tensor<4x8xf32>
  %1 = sdy.sharding_constraint %0 <@mesh, [{"x"}, {}], unreduced={"y"}> : tensor<4x8xf32>
  %2 = stablehlo.dot_general %1, %1, contracting_dims = [1] x [1], precision = [HIGH, DEFAULT] : (tensor<4x8xf32>, tensor<4x8xf32>) -> tensor<4x4xf32>
  %3 = "stablehlo.gather"(%x, %i) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 8>}> : (tensor<4x8xf32>, tensor<3x1xi32>) -> tensor<3x8xf32>
  %4 = "stablehlo.reduce_window"(%3, %zero) <{window_dimensions = array<i64: 1, 2>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %larger = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %max = stablehlo.select %larger, %a, %b : tensor<i1>, tensor<f32>
    stablehlo.return %max : tensor<f32>
  }) : (tensor<3x8xf32>, tensor<f32>) -> tensor<3x7xf32>
  %5 = sdy.manual_computation(%2) in_shardings=[<@mesh, [{"x"}, {}]>] out_shardings=[<@mesh, [{"x"}, {}]>] manual_axes={"x"} (%piece: tensor<2x4xf32>) {
    %6 = "stablehlo.collective_permute"(%piece) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}> : (tensor<2x4xf32>) -> tensor<2x4xf32>
    sdy.return %6 : tensor<2x4xf32>
  } : (tensor<4x4xf32>) -> tensor<4x4xf32>
  stablehlo.custom_call @log(%4) {called_computations = [@quantize], has_side_effect = true} : (tensor<3x7xf32>) -> ()
  return %5 : tensor<4x4xf32>
}
func.func private @quantize(%x: tensor<?xf32, #stablehlo.bounds<8>>, %y: tensor<2xf32>) -> tensor<2x!quant.uniform<i8:f32, 0.5:3>> {
  %0 = stablehlo.uniform_quantize %y : (tensor<2xf32>) -> tensor<2x!quant.uniform<i8:f32, 0.5:3>>
  %1 = call @quantize(%x, %y) : (tensor<?xf32, #stablehlo.bounds<8>>, tensor<2xf32>) -> tensor<2x!quant.uniform<i8:f32, 0.5:3>>
  return %0 : tensor<2x!quant.uniform<i8:f32, 0.5:3>>
}
