// RUN:
// Gather and scatter: what is valid prints back as it is.

module {
  func.func @gather(%arg0: tensor<100x8xf32>, %arg1: tensor<5x1xi32>) {
    %0 = "stablehlo.gather"(%arg0, %arg1) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 8>}> : (tensor<100x8xf32>, tensor<5x1xi32>) -> tensor<5x8xf32>
    return
  }

  func.func @gather_2(%arg0: tensor<4x9xf32>, %arg1: tensor<4x?xi32, #stablehlo.bounds<?, 6>>) {
    %0 = "stablehlo.gather"(%arg0, %arg1) <{dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0], start_index_map = [1], index_vector_dim = 2>, indices_are_sorted = true, slice_sizes = array<i64: 1, 1>}> : (tensor<4x9xf32>, tensor<4x?xi32, #stablehlo.bounds<?, 6>>) -> tensor<4x?xf32, #stablehlo.bounds<?, 6>>
    return
  }

  func.func @dynamic_gather(%arg0: tensor<100x8xf32>, %arg1: tensor<5x1xi32>, %arg2: tensor<2xi32>) {
    %0 = "stablehlo.dynamic_gather"(%arg0, %arg1, %arg2) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}> : (tensor<100x8xf32>, tensor<5x1xi32>, tensor<2xi32>) -> tensor<5x?xf32>
    return
  }

  func.func @scatter(%arg0: tensor<100x8xf32>, %arg1: tensor<5x1xi32>, %arg2: tensor<5x8xf32>) {
    %0 = "stablehlo.scatter"(%arg0, %arg1, %arg2) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>, unique_indices = true}> ({
    ^bb0(%arg3: tensor<f32>, %arg4: tensor<f32>):
      %1 = stablehlo.add %arg3, %arg4 : tensor<f32>
      stablehlo.return %1 : tensor<f32>
    }) : (tensor<100x8xf32>, tensor<5x1xi32>, tensor<5x8xf32>) -> tensor<100x8xf32>
    return
  }

  func.func @torch_index_select(%arg0: tensor<9x2xf32>, %arg1: tensor<3xi32>) {
    %0 = "stablehlo.torch_index_select"(%arg0, %arg1) <{batch_dims = 0 : i64, dim = 0 : i64}> : (tensor<9x2xf32>, tensor<3xi32>) -> tensor<3x2xf32>
    return
  }
}
