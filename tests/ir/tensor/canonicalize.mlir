// RUN: --pass-pipeline=builtin.module(canonicalize)

func.func @cast_back(%t4: tensor<4xf32>) -> (tensor<4xf32>) {
  %0 = tensor.cast %t4 : tensor<4xf32> to tensor<?xf32>
  %1 = tensor.cast %0 : tensor<?xf32> to tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

func.func @cast_that_checks(%t: tensor<?xf32>) -> (tensor<?xf32>) {
  %0 = tensor.cast %t : tensor<?xf32> to tensor<4xf32>
  %1 = tensor.cast %0 : tensor<4xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

func.func @empty_of_constant_size() -> (tensor<?xf32>) {
  %0 = arith.constant 4 : index
  %1 = tensor.empty(%0) : tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

func.func @static_dim(%td: tensor<?x?xf32>, %t34: tensor<3x4xf32>) -> (index, index) {
  %0 = arith.constant 1 : index
  %1 = tensor.dim %t34, %0 : tensor<3x4xf32>
  %2 = tensor.rank %td : tensor<?x?xf32>
  return %1, %2 : index, index
}

// -----

func.func @dim_of_empty(%x: index) -> (index) {
  %0 = arith.constant 0 : index
  %1 = tensor.empty(%x) : tensor<?xf32>
  %2 = tensor.dim %1, %0 : tensor<?xf32>
  return %2 : index
}

// -----

func.func @extract_element(%x: index, %y: index) -> (index) {
  %0 = arith.constant 1 : index
  %1 = tensor.from_elements %x, %y : tensor<2xindex>
  %2 = tensor.extract %1[%0] : tensor<2xindex>
  return %2 : index
}

// -----

func.func @extract_generated(%x: index, %y: index, %f: f32) -> (f32) {
  %0 = tensor.generate %x { ^bb0(%at: index): tensor.yield %f : f32 } : tensor<?xf32>
  %1 = tensor.extract %0[%y] : tensor<?xf32>
  return %1 : f32
}

// -----

func.func @constant_elements() -> (tensor<2xindex>) {
  %0 = arith.constant 1 : index
  %1 = tensor.from_elements %0, %0 : tensor<2xindex>
  return %1 : tensor<2xindex>
}

// -----

func.func @insert_before_cast(%x: index, %f: f32, %t4: tensor<4xf32>) -> (tensor<?xf32>) {
  %0 = tensor.cast %t4 : tensor<4xf32> to tensor<?xf32>
  %1 = tensor.insert %f into %0[%x] : tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

func.func @whole_slice(%t4: tensor<4xf32>) -> (tensor<4xf32>) {
  %0 = tensor.extract_slice %t4[0] [4] [1] : tensor<4xf32> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @slice_of_constant_size(%t4: tensor<4xf32>) -> (tensor<?xf32>) {
  %0 = arith.constant 2 : index
  %1 = tensor.extract_slice %t4[%0] [%0] [1] : tensor<4xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

func.func @insert_of_constant_size(%t: tensor<?xf32>, %t4: tensor<4xf32>) -> (tensor<4xf32>) {
  %0 = arith.constant 2 : index
  %1 = tensor.insert_slice %t into %t4[%0] [%0] [1] : tensor<?xf32> into tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

func.func @slice_put_back(%x: index, %t: tensor<?xf32>) -> (tensor<?xf32>) {
  %0 = tensor.extract_slice %t[%x] [4] [1] : tensor<?xf32> to tensor<4xf32>
  %1 = tensor.insert_slice %0 into %t[%x] [4] [1] : tensor<4xf32> into tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

func.func @no_padding(%f: f32, %t: tensor<?xf32>) -> (tensor<4xf32>) {
  %0 = tensor.pad %t low[0] high[0] { ^bb0(%at: index): tensor.yield %f : f32 } : tensor<?xf32> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @constant_padding(%f: f32, %t4: tensor<4xf32>) -> (tensor<?xf32>) {
  %0 = arith.constant 2 : index
  %1 = tensor.pad %t4 low[%0] high[0] { ^bb0(%at: index): tensor.yield %f : f32 } : tensor<4xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

func.func @concat_known_size(%t4: tensor<4xf32>) -> (tensor<?xf32>) {
  %0 = tensor.concat dim(0) %t4, %t4 : (tensor<4xf32>, tensor<4xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @regroup_back(%tt: tensor<4x4xf32>) -> (tensor<4x4xf32>) {
  %0 = tensor.collapse_shape %tt [[0, 1]] : tensor<4x4xf32> into tensor<16xf32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [4, 4] : tensor<16xf32> into tensor<4x4xf32>
  return %1 : tensor<4x4xf32>
}

// -----

func.func @regroup_twice(%tt: tensor<4x4xf32>) -> (tensor<16xf32>) {
  %0 = tensor.expand_shape %tt [[0], [1, 2]] output_shape [4, 2, 2] : tensor<4x4xf32> into tensor<4x2x2xf32>
  %1 = tensor.collapse_shape %0 [[0, 1, 2]] : tensor<4x2x2xf32> into tensor<16xf32>
  return %1 : tensor<16xf32>
}
