// RUN: --verify-diagnostics
// Ops that rearrange, repeat or reinterpret elements: each case breaks one rule.

func.func @reshape(%arg0: tensor<2x3xf32>) {
  // expected-error @+1 {{tensor<2x3xf32> has 6 elements, but the shape [5] has 5}}
  %0 = stablehlo.reshape %arg0 : (tensor<2x3xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @reshape_2(%arg0: tensor<2x3xf32>) {
  // expected-error @+1 {{must be a tensor of StableHLO's element types whose shape is static, or has one dynamic}}
  %0 = stablehlo.reshape %arg0 : (tensor<2x3xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @reshape_3(%arg0: tensor<2x3xf32>) {
  // expected-error @+1 {{element types f32 and i32 are not compatible}}
  %0 = stablehlo.reshape %arg0 : (tensor<2x3xf32>) -> tensor<6xi32>
  return
}

// -----

func.func @dynamic_reshape(%arg0: tensor<6xf32>) {
  %c1 = stablehlo.constant dense<[2, 2]> : tensor<2xi64>
  // expected-error @+1 {{tensor<6xf32> has 6 elements, but the shape [2, 2] has 4}}
  %0 = stablehlo.dynamic_reshape %arg0, %c1 : (tensor<6xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return
}

// -----

func.func @dynamic_reshape_2(%arg0: tensor<6xf32>, %arg1: tensor<3xi64>) {
  // expected-error @+1 {{output_shape must have length 2, one for each dimension, but has length 3}}
  %0 = stablehlo.dynamic_reshape %arg0, %arg1 : (tensor<6xf32>, tensor<3xi64>) -> tensor<?x?xf32>
  return
}

// -----

func.func @broadcast(%arg0: tensor<3xf32>) {
  // expected-error @+1 {{broadcast_sizes cannot be negative, but is [-4]}}
  %0 = stablehlo.broadcast %arg0, sizes = [-4] : (tensor<3xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @broadcast_in_dim(%arg0: tensor<3x3xf32>) {
  // expected-error @+1 {{broadcast_dimensions names dimension 1, which is already in use}}
  %0 = stablehlo.broadcast_in_dim %arg0, dims = [1, 1] : (tensor<3x3xf32>) -> tensor<3x3xf32>
  return
}

// -----

func.func @broadcast_in_dim_2(%arg0: tensor<3xf32>) {
  // expected-error @+1 {{dimension 0 of tensor<3xf32> cannot be broadcast to size 4}}
  %0 = stablehlo.broadcast_in_dim %arg0, dims = [0] : (tensor<3xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @broadcast_in_dim_3(%arg0: tensor<3xf32>) {
  // expected-error @+1 {{broadcast_dimensions must have length 1, one for each dimension, but has length 0}}
  %0 = stablehlo.broadcast_in_dim %arg0, dims = [] : (tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @dynamic_broadcast_in_dim(%arg0: tensor<3xf32>) {
  %c1 = stablehlo.constant dense<[3, 4]> : tensor<2xi64>
  // expected-error @+1 {{dimension 0 of tensor<3xf32> cannot be broadcast to size 4}}
  %0 = stablehlo.dynamic_broadcast_in_dim %arg0, %c1, dims = [1] : (tensor<3xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  return
}

// -----

func.func @dynamic_broadcast_in_dim_2(%arg0: tensor<?xf32>, %arg1: tensor<2xindex>) {
  // expected-error @+1 {{known_nonexpanding_dimensions names dimension 0, which is already in use}}
  %0 = stablehlo.dynamic_broadcast_in_dim %arg0, %arg1, dims = [1] {known_expanding_dimensions = array<i64: 0>, known_nonexpanding_dimensions = array<i64: 0>} : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  return
}

// -----

func.func @transpose(%arg0: tensor<2x3xf32>) {
  // expected-error @+1 {{permutation names dimension 2, which is out of range for rank 2}}
  %0 = stablehlo.transpose %arg0, dims = [0, 2] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  return
}

// -----

func.func @transpose_2(%arg0: tensor<2x3xf32>) {
  // expected-error @+1 {{result type tensor<3x2xf32>, but it has tensor<2x3xf32>}}
  %0 = stablehlo.transpose %arg0, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @reverse(%arg0: tensor<2x3xf32>) {
  // expected-error @+1 {{dimensions names dimension -1, which is out of range for rank 2}}
  %0 = stablehlo.reverse %arg0, dims = [-1] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @concatenate(%arg0: tensor<?xf32, #stablehlo.bounds<3>>, %arg1: tensor<2xf32>) {
  // expected-error @+1 {{result type tensor<?xf32, #stablehlo.bounds<5>>, but it has tensor<6xf32>}}
  %0 = stablehlo.concatenate %arg0, %arg1, dim = 0 : (tensor<?xf32, #stablehlo.bounds<3>>, tensor<2xf32>) -> tensor<6xf32>
  return
}

// -----

func.func @concatenate_2(%arg0: tensor<2x3xf32>, %arg1: tensor<3x3xf32>) {
  // expected-error @+1 {{dimension 0 of tensor<3x3xf32> must have size 2}}
  %0 = stablehlo.concatenate %arg0, %arg1, dim = 1 : (tensor<2x3xf32>, tensor<3x3xf32>) -> tensor<2x6xf32>
  return
}

// -----

func.func @concatenate_3(%arg0: tensor<9223372036854775807xf32>, %arg1: tensor<9xf32>) {
  // expected-error @+1 {{a size overflows 64 bits}}
  %0 = stablehlo.concatenate %arg0, %arg1, dim = 0 : (tensor<9223372036854775807xf32>, tensor<9xf32>) -> tensor<1xf32>
  return
}

// -----

func.func @bitcast_convert(%arg0: tensor<5xf32>) {
  // expected-error @+1 {{the last dimension of tensor<5x2xi8> must make up one element of tensor<5xf32>}}
  %0 = stablehlo.bitcast_convert %arg0 : (tensor<5xf32>) -> tensor<5x2xi8>
  return
}

// -----

func.func @bitcast_convert_2(%arg0: tensor<5xf64>) {
  // expected-error @+1 {{cannot convert between real and complex elements}}
  %0 = stablehlo.bitcast_convert %arg0 : (tensor<5xf64>) -> tensor<5xcomplex<f32>>
  return
}

// -----

func.func @bitcast_convert_3(%arg0: tensor<5xf32>) {
  // expected-error @+1 {{the shapes of tensor<5xf32> and tensor<4xi32> do not match}}
  %0 = stablehlo.bitcast_convert %arg0 : (tensor<5xf32>) -> tensor<4xi32>
  return
}

// -----

func.func @get_dimension_size(%arg0: tensor<?xf32>) {
  // expected-error @+1 {{dimension names dimension 1, which is out of range for rank 1}}
  %0 = stablehlo.get_dimension_size %arg0, dim = 1 : (tensor<?xf32>) -> tensor<i32>
  return
}

// -----

func.func @set_dimension_size(%arg0: tensor<8xf32>, %arg1: tensor<1xi32>) {
  // expected-error @+1 {{size must have rank 0, but is tensor<1xi32>}}
  %0 = stablehlo.set_dimension_size %arg0, %arg1, dim = 0 : (tensor<8xf32>, tensor<1xi32>) -> tensor<?xf32, #stablehlo.bounds<8>>
  return
}

// -----

func.func @iota() {
  // expected-error @+1 {{dimension 0 is static, so its bound must be '?'}}
  %0 = stablehlo.iota dim = 0 : tensor<4xf32, #stablehlo.bounds<4>>
  return
}

// -----

func.func @iota_2() {
  // expected-error @+1 {{#stablehlo.bounds must have length 1, one for each dimension, but has length 2}}
  %0 = stablehlo.iota dim = 0 : tensor<?xf32, #stablehlo.bounds<4, 4>>
  return
}
