// RUN: --pass-pipeline=builtin.module(func.func(sdy-populate-op-sharding-rules))

// Reshapes: split, merged, with a dimension of size 1, and with no common factor.
func.func @main(%a: tensor<6x4xf32>) {
  %0 = stablehlo.reshape %a : (tensor<6x4xf32>) -> tensor<2x12xf32>
  %1 = stablehlo.reshape %a : (tensor<6x4xf32>) -> tensor<1x24xf32>
  %2 = stablehlo.reshape %a : (tensor<6x4xf32>) -> tensor<4x6xf32>
  return
}

// -----

// Slices and padding.
func.func @main(%a: tensor<8x8xf32>, %u: tensor<8x2xf32>, %z: tensor<f32>, %i: tensor<i32>) {
  %0 = stablehlo.dynamic_slice %a, %i, %i, sizes = [8, 2] : (tensor<8x8xf32>, tensor<i32>, tensor<i32>) -> tensor<8x2xf32>
  %1 = stablehlo.dynamic_update_slice %a, %u, %i, %i : (tensor<8x8xf32>, tensor<8x2xf32>, tensor<i32>, tensor<i32>) -> tensor<8x8xf32>
  %2 = stablehlo.pad %a, %z, low = [0, 1], high = [0, -1], interior = [0, 0] : (tensor<8x8xf32>, tensor<f32>) -> tensor<8x8xf32>
  %3 = stablehlo.broadcast_in_dim %u, dims = [1, 2] : (tensor<8x2xf32>) -> tensor<3x8x2xf32>
  %4 = stablehlo.reduce(%a init: %z) applies stablehlo.add across dimensions = [0] : (tensor<8x8xf32>, tensor<f32>) -> tensor<8xf32>
  return
}

// -----

// An LU factorization, and a dilated window.
sdy.mesh @m = <["x"=4, "y"=2]>
func.func @main(%a: tensor<3x8x4xf32>, %z: tensor<f32>) {
  %0:3 = stablehlo.custom_call @LuDecomposition(%a) : (tensor<3x8x4xf32>) -> (tensor<3x8x4xf32>, tensor<3x4xi32>, tensor<3x8xi32>)
  %1 = "stablehlo.reduce_window"(%a, %z) <{base_dilations = array<i64: 1, 2, 1>, window_dimensions = array<i64: 1, 1, 2>}> ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    stablehlo.return %x : tensor<f32>
  }) : (tensor<3x8x4xf32>, tensor<f32>) -> tensor<3x15x3xf32>
  return
}

// -----

// An embedding lookup and its gradient.
func.func @main(%table: tensor<8x8xf32>, %ids: tensor<5x1xi32>) {
  %0 = "stablehlo.gather"(%table, %ids) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 8>}> : (tensor<8x8xf32>, tensor<5x1xi32>) -> tensor<5x8xf32>
  %1 = "stablehlo.scatter"(%table, %ids, %0) <{scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %2 = stablehlo.add %old, %new : tensor<f32>
    stablehlo.return %2 : tensor<f32>
  }) : (tensor<8x8xf32>, tensor<5x1xi32>, tensor<5x8xf32>) -> tensor<8x8xf32>
  return
}

// -----

// A grouped, strided convolution, and custom calls that are known and unknown.
func.func @main(%x: tensor<2x16x8xf32>, %k: tensor<2x4x6xf32>, %a: tensor<3x8x8xf32>) {
  %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2]} {batch_group_count = 1 : i64, feature_group_count = 2 : i64} : (tensor<2x16x8xf32>, tensor<2x4x6xf32>) -> tensor<2x8x6xf32>
  %1:2 = stablehlo.custom_call @Qr(%a) : (tensor<3x8x8xf32>) -> (tensor<3x8x8xf32>, tensor<3x8xf32>)
  %2 = stablehlo.custom_call @mine(%a) : (tensor<3x8x8xf32>) -> tensor<3x8x8xf32>
  return
}
