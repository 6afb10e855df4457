// RUN: --verify-diagnostics
// Convolutions: each case breaks one rule.

func.func @convolution(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>) {
  // expected-error @+1 {{result type tensor<2x7x6xf32>, but it has tensor<2x9x6xf32>}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x4xf32>, tensor<3x4x6xf32>) -> tensor<2x9x6xf32>
  return
}

// -----

func.func @convolution_2(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x2x6xf32>) {
  // expected-error @+1 {{the kernel takes 2 features, but each group of the input has 4}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x4xf32>, tensor<3x2x6xf32>) -> tensor<2x7x6xf32>
  return
}

// -----

func.func @convolution_3(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf16>) {
  // expected-error @+1 {{tensor<2x9x4xf32> and tensor<3x4x6xf16> differ in element type}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x4xf32>, tensor<3x4x6xf16>) -> tensor<2x7x6xf32>
  return
}

// -----

func.func @convolution_4(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>) {
  // expected-error @+1 {{cannot split the input features of size 4 into 3 groups}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 3} : (tensor<2x9x4xf32>, tensor<3x4x6xf32>) -> tensor<2x7x6xf32>
  return
}

// -----

func.func @convolution_5(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x2x6xf32>) {
  // expected-error @+1 {{cannot have both feature groups and batch groups}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 2, feature_group_count = 2} : (tensor<2x9x4xf32>, tensor<3x2x6xf32>) -> tensor<1x7x6xf32>
  return
}

// -----

func.func @convolution_6(%arg0: tensor<2x9x9x4xf32>, %arg1: tensor<3x3x4x6xf32>) {
  // expected-error @+1 {{the input's layout must have length 4, one for each dimension, but has length 3}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x9x4xf32>, tensor<3x3x4x6xf32>) -> tensor<2x7x7x6xf32>
  return
}

// -----

func.func @convolution_7(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>) {
  // expected-error @+1 {{strides must be positive, not [0]}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [0]} {batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x4xf32>, tensor<3x4x6xf32>) -> tensor<2x7x6xf32>
  return
}

// -----

func.func @convolution_8(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>) {
  // expected-error @+1 {{padding must have the shape [1, 2], not [2, 2]}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {pad = [[0, 0], [0, 0]]} {batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x4xf32>, tensor<3x4x6xf32>) -> tensor<2x7x6xf32>
  return
}

// -----

func.func @convolution_9(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>) {
  // expected-error @+1 {{expected a low and a high padding}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {pad = [[0]]} {batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x4xf32>, tensor<3x4x6xf32>) -> tensor<2x7x6xf32>
  return
}

// -----

func.func @convolution_10(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>) {
  // expected-error @+1 {{expected one of stride, pad, lhs_dilate, rhs_dilate, reverse, each at most once}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [1], stride = [1]} {batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x4xf32>, tensor<3x4x6xf32>) -> tensor<2x7x6xf32>
  return
}

// -----

func.func @convolution_11(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>) {
  // expected-error @+1 {{the spatial dimensions of this layout must count from 0, each number once}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 1, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x4xf32>, tensor<3x4x6xf32>) -> tensor<2x7x6xf32>
  return
}

// -----

func.func @convolution_12(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>) {
  // expected-error @+1 {{this layout lacks the dimension 'f'}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x4xf32>, tensor<3x4x6xf32>) -> tensor<2x7x6xf32>
  return
}

// -----

func.func @convolution_13(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>) {
  // expected-error @+1 {{expected a number, or one of 'b' and 'f' once}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, b]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x4xf32>, tensor<3x4x6xf32>) -> tensor<2x7x6xf32>
  return
}

// -----

func.func @dynamic_conv(%arg0: tensor<2x9x4xf32>, %arg1: tensor<3x4x6xf32>, %arg2: tensor<2x2xi32>) {
  // expected-error @+1 {{padding must have the shape [1, 2], not [2, 2]}}
  %0 = "stablehlo.dynamic_conv"(%arg0, %arg1, %arg2) {dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, batch_group_count = 1, feature_group_count = 1} : (tensor<2x9x4xf32>, tensor<3x4x6xf32>, tensor<2x2xi32>) -> tensor<2x?x6xf32>
  return
}
