// RUN:
// Constants, iotas and random numbers: what is valid prints back as it is.

module {
  func.func @constant() {
    %cst = stablehlo.constant dense<[1.000000e+00, 2.500000e+00]> : tensor<2xf32>
    %c = stablehlo.constant {note} dense<7> : tensor<i32>
    %c_0 = stablehlo.constant dense<true> : tensor<3xi1>
    return
  }

  func.func @iota() {
    %0 = stablehlo.iota dim = 1 : tensor<2x3xi32>
    return
  }

  func.func @dynamic_iota(%arg0: tensor<2xi64>) {
    %0 = stablehlo.dynamic_iota %arg0, dim = 0 : (tensor<2xi64>) -> tensor<?x3xf32>
    return
  }

  func.func @rng(%arg0: tensor<f32>, %arg1: tensor<f32>) {
    %c = stablehlo.constant dense<[2, 3]> : tensor<2xi64>
    %0 = stablehlo.rng %arg0, %arg1, %c, distribution = NORMAL : (tensor<f32>, tensor<f32>, tensor<2xi64>) -> tensor<2x3xf32>
    return
  }

  func.func @rng_2(%arg0: tensor<i32>, %arg1: tensor<i32>, %arg2: tensor<1xi64>) {
    %0 = stablehlo.rng %arg0, %arg1, %arg2, distribution = UNIFORM : (tensor<i32>, tensor<i32>, tensor<1xi64>) -> tensor<?xi32>
    return
  }

  func.func @rng_bit_generator(%arg0: tensor<3xui64>) {
    %output_state, %output = stablehlo.rng_bit_generator %arg0, algorithm = PHILOX : (tensor<3xui64>) -> (tensor<3xui64>, tensor<8xui32>)
    return
  }

  func.func @replica_id() {
    %0 = stablehlo.replica_id : tensor<ui32>
    return
  }

  func.func @partition_id() {
    %0 = stablehlo.partition_id : tensor<ui32>
    return
  }
}
