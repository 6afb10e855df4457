// RUN: --verify-diagnostics
// StableHLO ops on quantized tensors: each case breaks one rule.

func.func @uniform_quantize(%arg0: tensor<4xf16>) {
  // expected-error @+1 {{the result must express f16, not f32}}
  %0 = stablehlo.uniform_quantize %arg0 : (tensor<4xf16>) -> tensor<4x!quant.uniform<i8:f32,0.5>>
  return
}

// -----

func.func @uniform_quantize_2(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{must be a ranked tensor of quantized integers whose zero points can be stored and whose}}
  %0 = stablehlo.uniform_quantize %arg0 : (tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32:0,{0.5,0.25}>>
  return
}

// -----

func.func @uniform_quantize_3(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{must be a ranked tensor of quantized integers whose zero points can be stored and whose}}
  %0 = stablehlo.uniform_quantize %arg0 : (tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32,0.5:300>>
  return
}

// -----

func.func @uniform_dequantize(%arg0: tensor<4x!quant.uniform<i8:f32,0.5>>) {
  // expected-error @+1 {{result type tensor<4xf32>, but it has tensor<4xf16>}}
  %0 = stablehlo.uniform_dequantize %arg0 : (tensor<4x!quant.uniform<i8:f32,0.5>>) -> tensor<4xf16>
  return
}

// -----

func.func @constant() {
  // expected-error @+1 {{result type tensor<2xi32>, but it has tensor<2x!quant.uniform<i8:f32, 5.000000e-01>>}}
  %0 = "stablehlo.constant"() {value = dense<[1, 2]> : tensor<2xi32>} : () -> tensor<2x!quant.uniform<i8:f32,0.5>>
  return
}

// -----

func.func @add(%arg0: tensor<4x!quant.uniform<i8:f32,0.5>>, %arg1: tensor<4xf32>) {
  // expected-error @+1 {{its operands and result must all be quantized, or none of them}}
  %0 = stablehlo.add %arg0, %arg1 : (tensor<4x!quant.uniform<i8:f32,0.5>>, tensor<4xf32>) -> tensor<4x!quant.uniform<i8:f32,0.5>>
  return
}

// -----

func.func @add_2(%arg0: tensor<2x2x!quant.uniform<i8:f32:0,{0.5,0.25}>>, %arg1: tensor<2x2x!quant.uniform<i8:f32:1,{0.5,0.25}>>) {
  // expected-error @+1 {{the result must be quantized along the same axis as its operands}}
  %0 = stablehlo.add %arg0, %arg1 : (tensor<2x2x!quant.uniform<i8:f32:0,{0.5,0.25}>>, tensor<2x2x!quant.uniform<i8:f32:1,{0.5,0.25}>>) -> tensor<2x2x!quant.uniform<i8:f32:0,{0.5,0.25}>>
  return
}

// -----

func.func @transpose(%arg0: tensor<2x2x!quant.uniform<i8:f32:0,{0.5,0.25}>>) {
  // expected-error @+1 {{the quantized dimension 0 does not move to 0}}
  %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<2x2x!quant.uniform<i8:f32:0,{0.5,0.25}>>) -> tensor<2x2x!quant.uniform<i8:f32:0,{0.5,0.25}>>
  return
}

// -----

func.func @reshape(%arg0: tensor<6x2x!quant.uniform<i8:f32:1,{0.5,0.25}>>) {
  // expected-error @+1 {{the dimensions before the quantized one must keep their number of elements}}
  %0 = stablehlo.reshape %arg0 : (tensor<6x2x!quant.uniform<i8:f32:1,{0.5,0.25}>>) -> tensor<2x6x!quant.uniform<i8:f32:0,{0.5,0.25}>>
  return
}

// -----

func.func @reshape_2(%arg0: tensor<4x!quant.uniform<i8:f32,0.5>>) {
  // expected-error @+1 {{the operand and the result must have the same scales and zero points}}
  %0 = stablehlo.reshape %arg0 : (tensor<4x!quant.uniform<i8:f32,0.5>>) -> tensor<2x2x!quant.uniform<i8:f32,0.25:1>>
  return
}

// -----

func.func @broadcast_in_dim(%arg0: tensor<2x!quant.uniform<i8:f32:0,{0.5,0.25}>>) {
  // expected-error @+1 {{the result must be quantized along dimension 1}}
  %0 = stablehlo.broadcast_in_dim %arg0, dims = [1] : (tensor<2x!quant.uniform<i8:f32:0,{0.5,0.25}>>) -> tensor<2x2x!quant.uniform<i8:f32:0,{0.5,0.25}>>
  return
}

// -----

func.func @dot_general(%arg0: tensor<4x2xf32>, %arg1: tensor<2x2x!quant.uniform<i8:f32:0,{0.5,0.25}>>) {
  // expected-error @+1 {{rhs cannot be quantized along a contracting dimension}}
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<4x2xf32>, tensor<2x2x!quant.uniform<i8:f32:0,{0.5,0.25}>>) -> tensor<4x2xf32>
  return
}

// -----

func.func @dot_general_2(%arg0: tensor<4x!quant.uniform<i8:f32,0.5>>, %arg1: tensor<4x!quant.uniform<i8:f32,0.25:1>>) {
  // expected-error @+1 {{the zero points of rhs must be 0}}
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [0] x [0] : (tensor<4x!quant.uniform<i8:f32,0.5>>, tensor<4x!quant.uniform<i8:f32,0.25:1>>) -> tensor<!quant.uniform<i8:f32,0.5>>
  return
}

// -----

func.func @dot_general_3(%arg0: tensor<4x!quant.uniform<i8:f32,0.5>>, %arg1: tensor<4xf32>) {
  // expected-error @+1 {{either rhs alone is quantized, or lhs, rhs and the result all are}}
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [0] x [0] : (tensor<4x!quant.uniform<i8:f32,0.5>>, tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @convolution(%arg0: tensor<1x9x2x!quant.uniform<i8:f32,0.5>>, %arg1: tensor<3x2x2x!quant.uniform<i8:f32:1,{0.5,0.25}>>) {
  // expected-error @+1 {{rhs may be quantized only along its output features, dimension 2}}
  %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {} {batch_group_count = 1, feature_group_count = 1} : (tensor<1x9x2x!quant.uniform<i8:f32,0.5>>, tensor<3x2x2x!quant.uniform<i8:f32:1,{0.5,0.25}>>) -> tensor<1x7x2x!quant.uniform<i8:f32,0.5>>
  return
}
