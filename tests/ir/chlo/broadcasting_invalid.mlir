// RUN: --verify-diagnostics
// Ops that broadcast their operands: each case breaks one rule.

func.func @broadcast_add(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_add %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_maximum(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_maximum %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_minimum(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_minimum %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_multiply(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_multiply %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_subtract(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_subtract %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_divide(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_divide %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_remainder(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_remainder %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_power(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_power %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_atan2(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_atan2 %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_next_after(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_next_after %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_polygamma(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_polygamma %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_zeta(%arg0: tensor<2x1xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<2x1xf32>}}
  %0 = chlo.broadcast_zeta %arg0, %arg1 : (tensor<2x1xf32>, tensor<3xf32>) -> tensor<2x1xf32>
  return
}

// -----

func.func @broadcast_shift_left(%arg0: tensor<4xi32>, %arg1: tensor<4xi8>) {
  // expected-error @+1 {{all operands and results must have the same element type}}
  %0 = chlo.broadcast_shift_left %arg0, %arg1 : (tensor<4xi32>, tensor<4xi8>) -> tensor<4xi32>
  return
}

// -----

func.func @broadcast_shift_right_arithmetic(%arg0: tensor<4xi32>, %arg1: tensor<4xi8>) {
  // expected-error @+1 {{all operands and results must have the same element type}}
  %0 = chlo.broadcast_shift_right_arithmetic %arg0, %arg1 : (tensor<4xi32>, tensor<4xi8>) -> tensor<4xi32>
  return
}

// -----

func.func @broadcast_shift_right_logical(%arg0: tensor<4xi32>, %arg1: tensor<4xi8>) {
  // expected-error @+1 {{all operands and results must have the same element type}}
  %0 = chlo.broadcast_shift_right_logical %arg0, %arg1 : (tensor<4xi32>, tensor<4xi8>) -> tensor<4xi32>
  return
}

// -----

func.func @broadcast_and(%arg0: tensor<4xi32>, %arg1: tensor<4xi8>) {
  // expected-error @+1 {{element types i32 and i8 are not compatible}}
  %0 = chlo.broadcast_and %arg0, %arg1 : (tensor<4xi32>, tensor<4xi8>) -> tensor<4xi32>
  return
}

// -----

func.func @broadcast_or(%arg0: tensor<4xi32>, %arg1: tensor<4xi8>) {
  // expected-error @+1 {{element types i32 and i8 are not compatible}}
  %0 = chlo.broadcast_or %arg0, %arg1 : (tensor<4xi32>, tensor<4xi8>) -> tensor<4xi32>
  return
}

// -----

func.func @broadcast_xor(%arg0: tensor<4xi32>, %arg1: tensor<4xi8>) {
  // expected-error @+1 {{element types i32 and i8 are not compatible}}
  %0 = chlo.broadcast_xor %arg0, %arg1 : (tensor<4xi32>, tensor<4xi8>) -> tensor<4xi32>
  return
}

// -----

func.func @broadcast_add_2(%arg0: tensor<2xf32>, %arg1: tensor<?x3xf32>) {
  // expected-error @+1 {{result type tensor<2x3xf32>, but it has tensor<4x3xf32>}}
  %0 = chlo.broadcast_add %arg0, %arg1 {broadcast_dimensions = array<i64: 0>} : (tensor<2xf32>, tensor<?x3xf32>) -> tensor<4x3xf32>
  return
}

// -----

func.func @broadcast_complex(%arg0: tensor<3xf32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{result type tensor<3xcomplex<f32>>, but it has tensor<3xcomplex<f64>>}}
  %0 = chlo.broadcast_complex %arg0, %arg1 : (tensor<3xf32>, tensor<f32>) -> tensor<3xcomplex<f64>>
  return
}

// -----

func.func @broadcast_compare(%arg0: tensor<3xf32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{the attribute 'comparison_direction' is missing}}
  %0 = chlo.broadcast_compare %arg0, %arg1 : (tensor<3xf32>, tensor<f32>) -> tensor<3xi1>
  return
}

// -----

func.func @broadcast_select(%arg0: tensor<2x1xi1>, %arg1: tensor<3xf32>, %arg2: tensor<f16>) {
  // expected-error @+1 {{element types f32 and f16 must be the same}}
  %0 = chlo.broadcast_select %arg0, %arg1, %arg2 : (tensor<2x1xi1>, tensor<3xf32>, tensor<f16>) -> tensor<2x3xf32>
  return
}
