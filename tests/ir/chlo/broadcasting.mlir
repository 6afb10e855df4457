// RUN:
// Ops that broadcast their operands: what is valid prints back as it is.

module {
  func.func @broadcast_add(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_add %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_maximum(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_maximum %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_minimum(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_minimum %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_multiply(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_multiply %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_subtract(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_subtract %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_divide(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_divide %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_remainder(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_remainder %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_power(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_power %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_atan2(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_atan2 %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_next_after(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_next_after %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_polygamma(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_polygamma %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_zeta(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_zeta %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_shift_left(%arg0: tensor<?xi32>, %arg1: tensor<i32>) {
    %0 = chlo.broadcast_shift_left %arg0, %arg1 : (tensor<?xi32>, tensor<i32>) -> tensor<?xi32>
    return
  }

  func.func @broadcast_shift_right_arithmetic(%arg0: tensor<?xi32>, %arg1: tensor<i32>) {
    %0 = chlo.broadcast_shift_right_arithmetic %arg0, %arg1 : (tensor<?xi32>, tensor<i32>) -> tensor<?xi32>
    return
  }

  func.func @broadcast_shift_right_logical(%arg0: tensor<?xi32>, %arg1: tensor<i32>) {
    %0 = chlo.broadcast_shift_right_logical %arg0, %arg1 : (tensor<?xi32>, tensor<i32>) -> tensor<?xi32>
    return
  }

  func.func @broadcast_and(%arg0: tensor<?xi32>, %arg1: tensor<i32>) {
    %0 = chlo.broadcast_and %arg0, %arg1 : (tensor<?xi32>, tensor<i32>) -> tensor<?xi32>
    return
  }

  func.func @broadcast_or(%arg0: tensor<?xi32>, %arg1: tensor<i32>) {
    %0 = chlo.broadcast_or %arg0, %arg1 : (tensor<?xi32>, tensor<i32>) -> tensor<?xi32>
    return
  }

  func.func @broadcast_xor(%arg0: tensor<?xi32>, %arg1: tensor<i32>) {
    %0 = chlo.broadcast_xor %arg0, %arg1 : (tensor<?xi32>, tensor<i32>) -> tensor<?xi32>
    return
  }

  func.func @broadcast_add_2(%arg0: tensor<2xf32>, %arg1: tensor<?x3xf32>) {
    %0 = chlo.broadcast_add %arg0, %arg1 {broadcast_dimensions = array<i64: 0>} : (tensor<2xf32>, tensor<?x3xf32>) -> tensor<2x3xf32>
    return
  }

  func.func @broadcast_add_3(%arg0: tensor<?xf32, #stablehlo.bounds<4>>, %arg1: tensor<2x1xf32>) {
    %0 = chlo.broadcast_add %arg0, %arg1 : (tensor<?xf32, #stablehlo.bounds<4>>, tensor<2x1xf32>) -> tensor<2x?xf32, #stablehlo.bounds<?, 4>>
    return
  }

  func.func @broadcast_add_4(%arg0: tensor<*xf32>, %arg1: tensor<3xf32>) {
    %0 = chlo.broadcast_add %arg0, %arg1 : (tensor<*xf32>, tensor<3xf32>) -> tensor<*xf32>
    return
  }

  func.func @broadcast_complex(%arg0: tensor<3xf32>, %arg1: tensor<f32>) {
    %0 = chlo.broadcast_complex %arg0, %arg1 : (tensor<3xf32>, tensor<f32>) -> tensor<3xcomplex<f32>>
    return
  }

  func.func @broadcast_compare(%arg0: tensor<3xf32>, %arg1: tensor<f32>) {
    %0 = chlo.broadcast_compare %arg0, %arg1 {compare_type = #chlo<comparison_type FLOAT>, comparison_direction = #chlo<comparison_direction GT>} : (tensor<3xf32>, tensor<f32>) -> tensor<3xi1>
    return
  }

  func.func @broadcast_select(%arg0: tensor<2x1xi1>, %arg1: tensor<3xf32>, %arg2: tensor<f32>) {
    %0 = chlo.broadcast_select %arg0, %arg1, %arg2 : (tensor<2x1xi1>, tensor<3xf32>, tensor<f32>) -> tensor<2x3xf32>
    return
  }
}
