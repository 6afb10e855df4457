// RUN:
// Products, factorisations, Fourier transforms and normalisation: what is valid prints back as it is.

module {
  func.func @dot(%arg0: tensor<2x3xf32>, %arg1: tensor<3xf32>) {
    %0 = stablehlo.dot %arg0, %arg1 : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2xf32>
    return
  }

  func.func @dot_2(%arg0: tensor<2x3xi8>, %arg1: tensor<3x4xi8>) {
    %0 = stablehlo.dot %arg0, %arg1, precision = [HIGH, HIGHEST] : (tensor<2x3xi8>, tensor<3x4xi8>) -> tensor<2x4xi32>
    return
  }

  func.func @dot_general(%arg0: tensor<8x2x3xf32>, %arg1: tensor<3x8x4xf32>) {
    %0 = stablehlo.dot_general %arg0, %arg1, batching_dims = [0] x [1], contracting_dims = [2] x [0], precision = [DEFAULT, DEFAULT] : (tensor<8x2x3xf32>, tensor<3x8x4xf32>) -> tensor<8x2x4xf32>
    return
  }

  func.func @dot_general_2(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) {
    %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [0] x [0], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
    return
  }

  func.func @einsum(%arg0: tensor<2x3xf32>, %arg1: tensor<3x4xf32>) {
    %0 = stablehlo.einsum %arg0, %arg1, config = "ab,bc->ac" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
    return
  }

  func.func @unary_einsum(%arg0: tensor<2x3xf32>) {
    %0 = stablehlo.unary_einsum %arg0, config = "ab->a" : (tensor<2x3xf32>) -> tensor<2xf32>
    return
  }

  func.func @cholesky(%arg0: tensor<5x3x3xf32>) {
    %0 = stablehlo.cholesky %arg0, lower = true : tensor<5x3x3xf32>
    return
  }

  func.func @triangular_solve(%arg0: tensor<3x3xf32>, %arg1: tensor<3x7xf32>) {
    %0 = "stablehlo.triangular_solve"(%arg0, %arg1) <{left_side = true, lower = true, transpose_a = #stablehlo<transpose NO_TRANSPOSE>, unit_diagonal = false}> : (tensor<3x3xf32>, tensor<3x7xf32>) -> tensor<3x7xf32>
    return
  }

  func.func @fft(%arg0: tensor<8xcomplex<f32>>) {
    %0 = stablehlo.fft %arg0, type = FFT, length = [8] : (tensor<8xcomplex<f32>>) -> tensor<8xcomplex<f32>>
    return
  }

  func.func @fft_2(%arg0: tensor<4x8xf32>) {
    %0 = stablehlo.fft %arg0, type = RFFT, length = [4, 8] : (tensor<4x8xf32>) -> tensor<4x5xcomplex<f32>>
    return
  }

  func.func @fft_3(%arg0: tensor<4x5xcomplex<f32>>) {
    %0 = stablehlo.fft %arg0, type = IRFFT, length = [9] : (tensor<4x5xcomplex<f32>>) -> tensor<4x9xf32>
    return
  }

  func.func @batch_norm_inference(%arg0: tensor<8x3xf32>, %arg1: tensor<3xf32>, %arg2: tensor<3xf32>, %arg3: tensor<3xf32>, %arg4: tensor<3xf32>) {
    %0 = "stablehlo.batch_norm_inference"(%arg0, %arg1, %arg2, %arg3, %arg4) <{epsilon = 5.000000e-01 : f32, feature_index = 1 : i64}> : (tensor<8x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<8x3xf32>
    return
  }

  func.func @batch_norm_training(%arg0: tensor<8x3xf32>, %arg1: tensor<3xf32>, %arg2: tensor<3xf32>) {
    %output, %batch_mean, %batch_var = "stablehlo.batch_norm_training"(%arg0, %arg1, %arg2) <{epsilon = 5.000000e-01 : f32, feature_index = 1 : i64}> : (tensor<8x3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<8x3xf32>, tensor<3xf32>, tensor<3xf32>)
    return
  }

  func.func @batch_norm_grad(%arg0: tensor<8x3xf32>, %arg1: tensor<3xf32>, %arg2: tensor<3xf32>, %arg3: tensor<3xf32>, %arg4: tensor<8x3xf32>) {
    %grad_operand, %grad_scale, %grad_offset = "stablehlo.batch_norm_grad"(%arg0, %arg1, %arg2, %arg3, %arg4) <{epsilon = 5.000000e-01 : f32, feature_index = 1 : i64}> : (tensor<8x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<8x3xf32>) -> (tensor<8x3xf32>, tensor<3xf32>, tensor<3xf32>)
    return
  }
}
