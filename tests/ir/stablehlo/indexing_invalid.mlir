// RUN: --verify-diagnostics
// Gather and scatter: each case breaks one rule.

func.func @gather(%arg0: tensor<4x9xf32>, %arg1: tensor<3x6xi32>) {
  // expected-error @+1 {{batching dimension 0 of tensor<4x9xf32> differs in size from dimension 0 of}}
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 2>, slice_sizes = array<i64: 1, 1>} : (tensor<4x9xf32>, tensor<3x6xi32>) -> tensor<3x6xf32>
  return
}

// -----

func.func @gather_2(%arg0: tensor<100x8xf32>, %arg1: tensor<5x1xi32>) {
  // expected-error @+1 {{a slice can have at most size 1 in collapsed_slice_dims, but slice_sizes is [2, 8]}}
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 2, 8>} : (tensor<100x8xf32>, tensor<5x1xi32>) -> tensor<5x8xf32>
  return
}

// -----

func.func @gather_3(%arg0: tensor<100x8xf32>, %arg1: tensor<5x2xi32>) {
  // expected-error @+1 {{start_index_map has 1 entries for index vectors of length 2}}
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 8>} : (tensor<100x8xf32>, tensor<5x2xi32>) -> tensor<5x8xf32>
  return
}

// -----

func.func @gather_4(%arg0: tensor<100x8x1xf32>, %arg1: tensor<5x1xi32>) {
  // expected-error @+1 {{offset_dims, collapsed_slice_dims and operand_batching_dims must together have one entry}}
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 8, 1>} : (tensor<100x8x1xf32>, tensor<5x1xi32>) -> tensor<5x8xf32>
  return
}

// -----

func.func @gather_5(%arg0: tensor<100x8xf32>, %arg1: tensor<1xi32>) {
  // expected-error @+1 {{offset_dims must be in ascending order, but is [1, 0]}}
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<offset_dims = [1, 0], start_index_map = [0]>, slice_sizes = array<i64: 1, 8>} : (tensor<100x8xf32>, tensor<1xi32>) -> tensor<1x8xf32>
  return
}

// -----

func.func @gather_6(%arg0: tensor<f32>, %arg1: tensor<1xi32>) {
  // expected-error @+1 {{index_vector_dim must be from 0 to the rank of tensor<1xi32>, but is 3}}
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<index_vector_dim = 3>, slice_sizes = array<i64>} : (tensor<f32>, tensor<1xi32>) -> tensor<f32>
  return
}

// -----

func.func @gather_7(%arg0: tensor<f32>, %arg1: tensor<1xi32>) {
  // expected-error @+1 {{index_vector_dim is given twice}}
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<index_vector_dim = 1, index_vector_dim = 1>, slice_sizes = array<i64>} : (tensor<f32>, tensor<1xi32>) -> tensor<f32>
  return
}

// -----

func.func @gather_8(%arg0: tensor<f32>, %arg1: tensor<1xi32>) {
  // expected-error @+1 {{expected one of offset_dims, collapsed_slice_dims, operand_batching_dims,}}
  %0 = "stablehlo.gather"(%arg0, %arg1) {dimension_numbers = #stablehlo.gather<offsets = [1]>, slice_sizes = array<i64>} : (tensor<f32>, tensor<1xi32>) -> tensor<f32>
  return
}

// -----

func.func @dynamic_gather(%arg0: tensor<100x8xf32>, %arg1: tensor<5x1xi32>) {
  %c2 = stablehlo.constant dense<[1, 9]> : tensor<2xi32>
  // expected-error @+1 {{a slice of size 9 does not fit dimension 1 of tensor<100x8xf32>}}
  %0 = "stablehlo.dynamic_gather"(%arg0, %arg1, %c2) {dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>} : (tensor<100x8xf32>, tensor<5x1xi32>, tensor<2xi32>) -> tensor<5x?xf32>
  return
}

// -----

func.func @scatter(%arg0: tensor<100x8xf32>, %arg1: tensor<5x1xi32>, %arg2: tensor<5x9xf32>) {
  // expected-error @+1 {{dimension 1 of the updates tensor<5x9xf32> does not fit dimension 1 of tensor<100x8xf32>}}
  %0 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<100x8xf32>, tensor<5x1xi32>, tensor<5x9xf32>) -> tensor<100x8xf32>
  return
}

// -----

func.func @scatter_2(%arg0: tensor<100x8xf32>, %arg1: tensor<5x1xi32>, %arg2: tensor<4x8xf32>) {
  // expected-error @+1 {{dimension 0 of the updates tensor<4x8xf32> must have size 5, as the indices do}}
  %0 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<100x8xf32>, tensor<5x1xi32>, tensor<4x8xf32>) -> tensor<100x8xf32>
  return
}

// -----

func.func @scatter_3(%arg0: tensor<100x8xf32>, %arg1: tensor<5x1xi32>, %arg2: tensor<5x8x1xf32>) {
  // expected-error @+1 {{the updates must have rank 2, but are tensor<5x8x1xf32>}}
  %0 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<100x8xf32>, tensor<5x1xi32>, tensor<5x8x1xf32>) -> tensor<100x8xf32>
  return
}

// -----

func.func @scatter_4(%arg0: tensor<100x8xi32>, %arg1: tensor<5x1xi32>, %arg2: tensor<5x8xi32>) {
  // expected-error @+1 {{update_computation cannot widen i32 to f32}}
  %0 = "stablehlo.scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>} : (tensor<100x8xi32>, tensor<5x1xi32>, tensor<5x8xi32>) -> tensor<100x8xf32>
  return
}

// -----

func.func @torch_index_select(%arg0: tensor<9x2xf32>, %arg1: tensor<3xi32>) {
  // expected-error @+1 {{the attribute 'batch_dims' is missing}}
  %0 = "stablehlo.torch_index_select"(%arg0, %arg1) {dim = 0} : (tensor<9x2xf32>, tensor<3xi32>) -> tensor<3x2xf32>
  return
}
