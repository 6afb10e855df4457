// RUN: --verify-diagnostics
// Constants, iotas and random numbers: each case breaks one rule.

func.func @constant() {
  // expected-error @+1 {{result type tensor<i32>, but it has tensor<i64>}}
  %0 = "stablehlo.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i64>
  return
}

// -----

func.func @iota() {
  // expected-error @+1 {{iota_dimension names dimension 2, which is out of range for rank 2}}
  %0 = stablehlo.iota dim = 2 : tensor<2x3xi32>
  return
}

// -----

func.func @dynamic_iota() {
  %c0 = stablehlo.constant dense<[4, 5]> : tensor<2xi64>
  // expected-error @+1 {{the result tensor<?x3xf32> cannot have the shape [4, 5]}}
  %0 = stablehlo.dynamic_iota %c0, dim = 0 : (tensor<2xi64>) -> tensor<?x3xf32>
  return
}

// -----

func.func @rng(%arg0: tensor<i32>, %arg1: tensor<i32>, %arg2: tensor<1xi64>) {
  // expected-error @+1 {{a normal distribution needs floats}}
  %0 = stablehlo.rng %arg0, %arg1, %arg2, distribution = NORMAL : (tensor<i32>, tensor<i32>, tensor<1xi64>) -> tensor<?xi32>
  return
}

// -----

func.func @rng_2(%arg0: tensor<f32>, %arg1: tensor<f32>) {
  %c2 = stablehlo.constant dense<[-2]> : tensor<1xi64>
  // expected-error @+1 {{the shape has the negative size -2}}
  %0 = stablehlo.rng %arg0, %arg1, %c2, distribution = UNIFORM : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<2xf32>
  return
}

// -----

func.func @rng_3(%arg0: tensor<f32>, %arg1: tensor<f32>, %arg2: tensor<1000000xi64>) {
  // expected-error @+1 {{tensor<1000000xi64> does not have an entry for each dimension of a tensor}}
  %0 = stablehlo.rng %arg0, %arg1, %arg2, distribution = UNIFORM : (tensor<f32>, tensor<f32>, tensor<1000000xi64>) -> tensor<2xf32>
  return
}

// -----

func.func @rng_bit_generator(%arg0: tensor<3xui64>) {
  // expected-error @+1 {{the state cannot change its shape from tensor<3xui64> to tensor<2xui64>}}
  %0:2 = stablehlo.rng_bit_generator %arg0, algorithm = THREE_FRY : (tensor<3xui64>) -> (tensor<2xui64>, tensor<8xui32>)
  return
}

// -----

func.func @replica_id() {
  // expected-error @+1 {{result type tensor<ui32>, but it has tensor<2xui32>}}
  %0 = stablehlo.replica_id : tensor<2xui32>
  return
}

// -----

func.func @partition_id() {
  // expected-error @+1 {{result type tensor<ui32>, but it has tensor<2xui32>}}
  %0 = stablehlo.partition_id : tensor<2xui32>
  return
}
