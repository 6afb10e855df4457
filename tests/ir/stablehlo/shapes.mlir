// RUN:
// Ops that rearrange, repeat or reinterpret elements: what is valid prints back as it is.

module {
  func.func @reshape(%arg0: tensor<2x3xf32>) {
    %0 = stablehlo.reshape %arg0 : (tensor<2x3xf32>) -> tensor<6xf32>
    return
  }

  func.func @reshape_2(%arg0: tensor<?x1xf32, #stablehlo.bounds<4, ?>>) {
    %0 = stablehlo.reshape %arg0 : (tensor<?x1xf32, #stablehlo.bounds<4, ?>>) -> tensor<?xf32, #stablehlo.bounds<4>>
    return
  }

  func.func @dynamic_reshape(%arg0: tensor<?xf32>, %arg1: tensor<2xindex>) {
    %0 = stablehlo.dynamic_reshape %arg0, %arg1 : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
    return
  }

  func.func @broadcast(%arg0: tensor<3xf32>) {
    %0 = stablehlo.broadcast %arg0, sizes = [4, 1] : (tensor<3xf32>) -> tensor<4x1x3xf32>
    return
  }

  func.func @broadcast_in_dim(%arg0: tensor<3x1xf32>) {
    %0 = stablehlo.broadcast_in_dim %arg0, dims = [2, 0] : (tensor<3x1xf32>) -> tensor<5x4x3xf32>
    return
  }

  func.func @dynamic_broadcast_in_dim(%arg0: tensor<?xf32>, %arg1: tensor<2xindex>) {
    %0 = stablehlo.dynamic_broadcast_in_dim %arg0, %arg1, dims = [1] {known_nonexpanding_dimensions = array<i64: 0>} : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
    return
  }

  func.func @transpose(%arg0: tensor<2x?x4xf32, #stablehlo.bounds<?, 9, ?>>) {
    %0 = stablehlo.transpose %arg0, dims = [2, 0, 1] : (tensor<2x?x4xf32, #stablehlo.bounds<?, 9, ?>>) -> tensor<4x2x?xf32, #stablehlo.bounds<?, ?, 9>>
    return
  }

  func.func @reverse(%arg0: tensor<2x3xf32>) {
    %0 = stablehlo.reverse %arg0, dims = [1] : tensor<2x3xf32>
    return
  }

  func.func @concatenate(%arg0: tensor<2x3xf32>, %arg1: tensor<?x1xf32>) {
    %0 = stablehlo.concatenate %arg0, %arg1, dim = 1 : (tensor<2x3xf32>, tensor<?x1xf32>) -> tensor<2x4xf32>
    return
  }

  func.func @concatenate_2(%arg0: tensor<?xf32, #stablehlo.bounds<3>>, %arg1: tensor<2xf32>) {
    %0 = stablehlo.concatenate %arg0, %arg1, dim = 0 : (tensor<?xf32, #stablehlo.bounds<3>>, tensor<2xf32>) -> tensor<?xf32, #stablehlo.bounds<5>>
    return
  }

  func.func @bitcast_convert(%arg0: tensor<5xf32>) {
    %0 = stablehlo.bitcast_convert %arg0 : (tensor<5xf32>) -> tensor<5x4xi8>
    return
  }

  func.func @bitcast_convert_2(%arg0: tensor<5x2xbf16>) {
    %0 = stablehlo.bitcast_convert %arg0 : (tensor<5x2xbf16>) -> tensor<5xi32>
    return
  }

  func.func @get_dimension_size(%arg0: tensor<?xf32>) {
    %0 = stablehlo.get_dimension_size %arg0, dim = 0 : (tensor<?xf32>) -> tensor<i32>
    return
  }

  func.func @set_dimension_size(%arg0: tensor<8xf32>, %arg1: tensor<i32>) {
    %0 = stablehlo.set_dimension_size %arg0, %arg1, dim = 0 : (tensor<8xf32>, tensor<i32>) -> tensor<?xf32, #stablehlo.bounds<8>>
    return
  }

  func.func @set_dimension_size_2(%arg0: tensor<?xf32, #stablehlo.bounds<8>>) {
    %c = stablehlo.constant dense<8> : tensor<i32>
    %0 = stablehlo.set_dimension_size %arg0, %c, dim = 0 : (tensor<?xf32, #stablehlo.bounds<8>>, tensor<i32>) -> tensor<8xf32>
    return
  }
}
