// RUN: --verify-diagnostics
// Elementwise ops: each case breaks one rule.

func.func @acos(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.acos"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @acosh(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.acosh"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @asin(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.asin"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @asinh(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.asinh"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @atan(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.atan"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @atanh(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.atanh"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @bessel_i1e(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.bessel_i1e"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @conj(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.conj"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @cosh(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.cosh"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @sinh(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.sinh"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @square(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.square"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @tan(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats or complex numbers, but is tensor<4xi32>}}
  %0 = "chlo.tan"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @digamma(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats, but is tensor<4xi32>}}
  %0 = "chlo.digamma"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @erf(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats, but is tensor<4xi32>}}
  %0 = "chlo.erf"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @erf_inv(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats, but is tensor<4xi32>}}
  %0 = "chlo.erf_inv"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @erfc(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats, but is tensor<4xi32>}}
  %0 = "chlo.erfc"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @lgamma(%arg0: tensor<4xi32>) {
  // expected-error @+1 {{must be a tensor of floats, but is tensor<4xi32>}}
  %0 = "chlo.lgamma"(%arg0) : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @is_inf(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{must be a tensor of i1, but is tensor<4xf32>}}
  %0 = "chlo.is_inf"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @is_neg_inf(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{must be a tensor of i1, but is tensor<4xf32>}}
  %0 = "chlo.is_neg_inf"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @is_pos_inf(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{must be a tensor of i1, but is tensor<4xf32>}}
  %0 = "chlo.is_pos_inf"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @next_after(%arg0: tensor<4xf32>, %arg1: tensor<5xf32>) {
  // expected-error @+1 {{its operands must have compatible types, but are tensor<4xf32> and tensor<5xf32>}}
  %0 = "chlo.next_after"(%arg0, %arg1) : (tensor<4xf32>, tensor<5xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @polygamma(%arg0: tensor<4xf32>, %arg1: tensor<5xf32>) {
  // expected-error @+1 {{its operands must have compatible types, but are tensor<4xf32> and tensor<5xf32>}}
  %0 = "chlo.polygamma"(%arg0, %arg1) : (tensor<4xf32>, tensor<5xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @zeta(%arg0: tensor<4xf32>, %arg1: tensor<5xf32>) {
  // expected-error @+1 {{its operands must have compatible types, but are tensor<4xf32> and tensor<5xf32>}}
  %0 = "chlo.zeta"(%arg0, %arg1) : (tensor<4xf32>, tensor<5xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @_asin_acos_kernel(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{must be a tensor of complex numbers, but is tensor<4xf32>}}
  %0 = "chlo._asin_acos_kernel"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @mulhi(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) {
  // expected-error @+1 {{must be a ranked tensor of integers, but is tensor<4xf32>}}
  %0 = "chlo.mulhi"(%arg0, %arg1) : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return
}
