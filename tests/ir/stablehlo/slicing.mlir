// RUN:
// Slices and padding: what is valid prints back as it is.

module {
  func.func @slice(%arg0: tensor<4x8xf32>) {
    %0 = stablehlo.slice %arg0 [1:3, 0:7:3] : (tensor<4x8xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @dynamic_slice(%arg0: tensor<4x8xf32>, %arg1: tensor<i32>, %arg2: tensor<i32>) {
    %0 = stablehlo.dynamic_slice %arg0, %arg1, %arg2, sizes = [1, 8] : (tensor<4x8xf32>, tensor<i32>, tensor<i32>) -> tensor<1x8xf32>
    return
  }

  func.func @dynamic_update_slice(%arg0: tensor<4xf32>, %arg1: tensor<2xf32>, %arg2: tensor<i32>) {
    %0 = stablehlo.dynamic_update_slice %arg0, %arg1, %arg2 : (tensor<4xf32>, tensor<2xf32>, tensor<i32>) -> tensor<4xf32>
    return
  }

  func.func @real_dynamic_slice(%arg0: tensor<4xf32>, %arg1: tensor<1xi32>, %arg2: tensor<1xi32>, %arg3: tensor<1xi32>) {
    %0 = stablehlo.real_dynamic_slice %arg0, %arg1, %arg2, %arg3 : (tensor<4xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
    return
  }

  func.func @pad(%arg0: tensor<3x4xf32>, %arg1: tensor<f32>) {
    %0 = stablehlo.pad %arg0, %arg1, low = [1, -1], high = [0, 2], interior = [2, 0] : (tensor<3x4xf32>, tensor<f32>) -> tensor<8x5xf32>
    return
  }

  func.func @dynamic_pad(%arg0: tensor<3xf32>, %arg1: tensor<f32>, %arg2: tensor<1xi64>) {
    %c = stablehlo.constant dense<1> : tensor<1xi64>
    %c_0 = stablehlo.constant dense<0> : tensor<1xi64>
    %0 = stablehlo.dynamic_pad %arg0, %arg1, %c, %arg2, %c_0 : (tensor<3xf32>, tensor<f32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
    return
  }
}
