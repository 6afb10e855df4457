// RUN: --verify-diagnostics

func.func @f(%t4: tensor<4xf32>) {
  // expected-error @+1 {{cannot cast}}
  %0 = tensor.cast %t4 : tensor<4xf32> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%t: tensor<?xf32>) {
  // expected-error @+1 {{the width of their elements}}
  %0 = tensor.bitcast %t : tensor<?xf32> to tensor<?xi8>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{the number of dynamic sizes must be 1}}
  %0 = tensor.empty() : tensor<?xf32>
  return
}

// -----

func.func @f(%x: index) {
  // expected-error @+1 {{do not make a}}
  %0 = tensor.from_elements %x : tensor<2xindex>
  return
}

// -----

func.func @f(%x: index) {
  // expected-error @+1 {{must yield f32}}
  %0 = tensor.generate %x { ^bb0(%at: index): tensor.yield %at : index } : tensor<?xf32>
  return
}

// -----

func.func @f(%f: f32, %t4: tensor<4xf32>) {
  // expected-error @+1 {{plus the padding}}
  %0 = tensor.pad %t4 low[1] high[1] { ^bb0(%at: index): tensor.yield %f : f32 } : tensor<4xf32> to tensor<4xf32>
  return
}

// -----

func.func @f(%x: index, %tt: tensor<4x4xf32>) {
  // expected-error @+1 {{the number of indices must be 2}}
  %0 = tensor.extract %tt[%x] : tensor<4x4xf32>
  return
}

// -----

func.func @f(%tt: tensor<4x4xf32>) {
  // expected-error @+1 {{the block must be}}
  %0 = tensor.extract_slice %tt[0, 0] [2, 4] [1, 1] : tensor<4x4xf32> to tensor<4xf32>
  return
}

// -----

func.func @f(%t4: tensor<4xf32>, %tt: tensor<4x4xf32>) {
  // expected-error @+1 {{outside dimension 1}}
  %0 = tensor.insert_slice %t4 into %tt[0, 1] [1, 4] [1, 1] : tensor<4xf32> into tensor<4x4xf32>
  return
}

// -----

func.func @f(%tt: tensor<4x4xf32>, %t34: tensor<3x4xf32>) {
  // expected-error @+1 {{differ in dimension 0}}
  %0 = tensor.concat dim(1) %tt, %t34 : (tensor<4x4xf32>, tensor<3x4xf32>) -> tensor<?x?xf32>
  return
}

// -----

func.func @f(%t4: tensor<4xf32>, %e2: tensor<2xindex>) {
  // expected-error @+1 {{as many elements}}
  %0 = tensor.reshape %t4(%e2) : (tensor<4xf32>, tensor<2xindex>) -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%tt: tensor<4x4xf32>) {
  // expected-error @+1 {{the product of its group}}
  %0 = tensor.collapse_shape %tt [[0, 1]] : tensor<4x4xf32> into tensor<4xf32>
  return
}

// -----

func.func @f(%t4: tensor<4xf32>) {
  // expected-error @+1 {{must agree}}
  %0 = tensor.expand_shape %t4 [[0, 1]] output_shape [1, 4] : tensor<4xf32> into tensor<2x2xf32>
  return
}

// -----

func.func @f(%tt: tensor<4x4xf32>, %ti: tensor<3x1xindex>) {
  // expected-error @+1 {{the slices must be}}
  %0 = tensor.gather %tt[%ti] gather_dims([0]) : (tensor<4x4xf32>, tensor<3x1xindex>) -> tensor<4x4xf32>
  return
}

// -----

func.func @f(%tt: tensor<4x4xf32>, %ti: tensor<3x1xindex>, %t34: tensor<3x4xf32>) {
  // expected-error @+1 {{declared `unique`}}
  %0 = tensor.scatter %t34 into %tt[%ti] scatter_dims([0]) : (tensor<3x4xf32>, tensor<4x4xf32>, tensor<3x1xindex>) -> tensor<4x4xf32>
  return
}
