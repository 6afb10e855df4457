// RUN:
// Convolutions: what is valid prints back as it is.

module {
  func.func @convolution(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>) {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x9x4xf32>, tensor<3x4x6xf32>) -> tensor<2x7x6xf32>
    return
  }

  func.func @convolution_2(%arg0: tensor<2x4x5x9xf32>, %arg1: tensor<6x2x3x2xf32>) {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, f, 1, 0]x[o, i, 0, 1]->[0, 1, f, b], window = {stride = [2, 1], pad = [[1, 0], [0, -1]], lhs_dilate = [1, 2], rhs_dilate = [2, 1], reverse = [true, false]} {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<2x4x5x9xf32>, tensor<6x2x3x2xf32>) -> tensor<3x7x6x2xf32>
    return
  }

  func.func @convolution_3(%arg0: tensor<8x4xf32>, %arg1: tensor<4x6xf32>) {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, f]x[i, o]->[b, f], window = {} {batch_group_count = 2 : i64, feature_group_count = 1 : i64} : (tensor<8x4xf32>, tensor<4x6xf32>) -> tensor<4x6xf32>
    return
  }

  func.func @dynamic_conv(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>, %arg2: tensor<1x2xi32>) {
    %0 = "stablehlo.dynamic_conv"(%arg0, %arg1, %arg2) <{batch_group_count = 1 : i64, dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, feature_group_count = 1 : i64}> : (tensor<2x9x4xf32>, tensor<3x4x6xf32>, tensor<1x2xi32>) -> tensor<2x?x6xf32>
    return
  }

  func.func @iota() {
    %0 = stablehlo.iota dim = 0 {unchecked = #stablehlo.conv<raw input_batch_dimension = 0, input_feature_dimension = 7, input_spatial_dimensions = [], kernel_input_feature_dimension = 0, kernel_output_feature_dimension = 0, kernel_spatial_dimensions = [], output_batch_dimension = 0, output_feature_dimension = 0, output_spatial_dimensions = []>} : tensor<2xf32>
    return
  }
}
