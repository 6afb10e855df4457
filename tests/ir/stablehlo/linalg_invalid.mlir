// RUN: --verify-diagnostics
// Products, factorisations, Fourier transforms and normalisation: each case breaks one rule.

func.func @dot(%arg0: tensor<2x3xf32>, %arg1: tensor<4xf32>) {
  // expected-error @+1 {{contracting dimension 1 of tensor<2x3xf32> differs in size from dimension 0 of}}
  %0 = stablehlo.dot %arg0, %arg1 : (tensor<2x3xf32>, tensor<4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @dot_2(%arg0: tensor<2x2x3xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{multiplies vectors and matrices, not tensor<2x2x3xf32> and tensor<3xf32>}}
  %0 = stablehlo.dot %arg0, %arg1 : (tensor<2x2x3xf32>, tensor<3xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @dot_3(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{precision_config has 3 entries for two operands}}
  %0 = stablehlo.dot %arg0, %arg1, precision = [HIGH, HIGH, HIGH] : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @dot_4(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{expected DEFAULT, HIGH or HIGHEST, found 'LOW'}}
  %0 = stablehlo.dot %arg0, %arg1, precision = [LOW] : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @dot_general(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{#stablehlo.dot_algorithm: no hardware is known to offer this dot algorithm}}
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [0] x [0], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 4, allow_imprecise_accumulation = false> : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @dot_general_2(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{with an algorithm, each precision must be DEFAULT}}
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [0] x [0], precision = [HIGH, HIGH], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<3xf32>, tensor<3xf32>) -> tensor<f32>
  return
}

// -----

func.func @dot_general_3(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{lhs has 1 contracting dimensions, but rhs has 0}}
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [0] x [] : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @dot_general_4(%arg0: tensor<3xf32>, %arg1: tensor<3xf32>) {
  // expected-error @+1 {{lhs_contracting_dimensions names dimension 0, which is already in use}}
  %0 = stablehlo.dot_general %arg0, %arg1, batching_dims = [0] x [0], contracting_dims = [0] x [0] : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @dot_general_5(%arg0: tensor<2x3xf32>, %arg1: tensor<3x4xf32>) {
  // expected-error @+1 {{result type tensor<2x4xf32>, but it has tensor<4x2xf32>}}
  %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<4x2xf32>
  return
}

// -----

func.func @einsum(%arg0: tensor<2xindex>, %arg1: tensor<2xf32>) {
  // expected-error @+1 {{must be a ranked tensor of booleans, integers, floats, complex numbers or integers}}
  %0 = stablehlo.einsum %arg0, %arg1, config = "a,a->" : (tensor<2xindex>, tensor<2xf32>) -> tensor<f32>
  return
}

// -----

func.func @unary_einsum(%arg0: tensor<2xindex>) {
  // expected-error @+1 {{must be a ranked tensor of booleans, integers, floats, complex numbers or integers}}
  %0 = stablehlo.unary_einsum %arg0, config = "a->" : (tensor<2xindex>) -> tensor<f32>
  return
}

// -----

func.func @cholesky(%arg0: tensor<2x3xf32>) {
  // expected-error @+1 {{a must hold square matrices in its last two dimensions, but is tensor<2x3xf32>}}
  %0 = stablehlo.cholesky %arg0 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @triangular_solve(%arg0: tensor<3x3xf32>, %arg1: tensor<3x7xf32>) {
  // expected-error @+1 {{the matrices of tensor<3x7xf32> do not fit those of tensor<3x3xf32>}}
  %0 = "stablehlo.triangular_solve"(%arg0, %arg1) {left_side = false, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose ADJOINT>} : (tensor<3x3xf32>, tensor<3x7xf32>) -> tensor<3x7xf32>
  return
}

// -----

func.func @triangular_solve_2(%arg0: tensor<3x3xf32>, %arg1: tensor<3x7xf32>) {
  // expected-error @+1 {{transpose_a cannot be TRANSPOSE_INVALID}}
  %0 = "stablehlo.triangular_solve"(%arg0, %arg1) {left_side = true, lower = true, unit_diagonal = false, transpose_a = #stablehlo<transpose TRANSPOSE_INVALID>} : (tensor<3x3xf32>, tensor<3x7xf32>) -> tensor<3x7xf32>
  return
}

// -----

func.func @fft(%arg0: tensor<5xcomplex<f32>>) {
  // expected-error @+1 {{the last dimensions of tensor<5xcomplex<f32>> do not fit fft_length [12]}}
  %0 = stablehlo.fft %arg0, type = IRFFT, length = [12] : (tensor<5xcomplex<f32>>) -> tensor<12xf32>
  return
}

// -----

func.func @fft_2(%arg0: tensor<8xf32>) {
  // expected-error @+1 {{IFFT takes complex numbers, not tensor<8xf32>}}
  %0 = stablehlo.fft %arg0, type = IFFT, length = [8] : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @fft_3(%arg0: tensor<8xf16>) {
  // expected-error @+1 {{RFFT takes f32 or f64, not tensor<8xf16>}}
  %0 = stablehlo.fft %arg0, type = RFFT, length = [8] : (tensor<8xf16>) -> tensor<5xcomplex<f32>>
  return
}

// -----

func.func @fft_4(%arg0: tensor<8xf32>) {
  // expected-error @+1 {{fft_length must have 1 to 3 entries, but has 0}}
  %0 = stablehlo.fft %arg0, type = RFFT, length = [] : (tensor<8xf32>) -> tensor<5xcomplex<f32>>
  return
}

// -----

func.func @fft_5(%arg0: tensor<8xf32>) {
  // expected-error @+1 {{tensor<8xf32> has fewer dimensions than fft_length}}
  %0 = stablehlo.fft %arg0, type = RFFT, length = [8, 8] : (tensor<8xf32>) -> tensor<5xcomplex<f32>>
  return
}

// -----

func.func @batch_norm_inference(%arg0: tensor<8x3xf32>, %arg1: tensor<3xf32>, %arg2: tensor<3xf32>, %arg3: tensor<4xf32>, %arg4: tensor<3xf32>) {
  // expected-error @+1 {{its vectors must have one shape, but are tensor<3xf32> and tensor<4xf32>}}
  %0 = "stablehlo.batch_norm_inference"(%arg0, %arg1, %arg2, %arg3, %arg4) {epsilon = 0.5 : f32, feature_index = 1} : (tensor<8x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<4xf32>, tensor<3xf32>) -> tensor<8x3xf32>
  return
}

// -----

func.func @batch_norm_training(%arg0: tensor<8x3xf32>, %arg1: tensor<8xf32>, %arg2: tensor<8xf32>) {
  // expected-error @+1 {{tensor<8xf32> does not have an entry for each of 3 features}}
  %0:3 = "stablehlo.batch_norm_training"(%arg0, %arg1, %arg2) {epsilon = 0.5 : f32, feature_index = 1} : (tensor<8x3xf32>, tensor<8xf32>, tensor<8xf32>) -> (tensor<8x3xf32>, tensor<3xf32>, tensor<3xf32>)
  return
}

// -----

func.func @batch_norm_grad(%arg0: tensor<8x3xf32>, %arg1: tensor<3xf32>, %arg2: tensor<3xf32>, %arg3: tensor<3xf32>, %arg4: tensor<7x3xf32>) {
  // expected-error @+1 {{its batches must have one shape, but are tensor<8x3xf32> and tensor<7x3xf32>}}
  %0:3 = "stablehlo.batch_norm_grad"(%arg0, %arg1, %arg2, %arg3, %arg4) {epsilon = 0.5 : f32, feature_index = 1} : (tensor<8x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<7x3xf32>) -> (tensor<8x3xf32>, tensor<3xf32>, tensor<3xf32>)
  return
}
