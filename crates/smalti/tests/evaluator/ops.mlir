// Products and lookups that have more general successors.
func.func @main() -> (tensor<2xi32>, tensor<2x2xi32>, tensor<3xi32>, tensor<2x2xi32>, tensor<2x2xi32>, tensor<2x3xi32>) {
  %m = stablehlo.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %v = stablehlo.constant dense<[1, 0, -1]> : tensor<3xi32>
  %i = stablehlo.constant dense<[[2, 0], [1, 1]]> : tensor<2x2xi32>
  %columns = stablehlo.constant dense<[2, 9]> : tensor<2xi32>
  %0 = stablehlo.dot %m, %v : (tensor<2x3xi32>, tensor<3xi32>) -> tensor<2xi32>
  %1 = "stablehlo.einsum"(%m, %m) {einsum_config = "ak,bk->ab"} : (tensor<2x3xi32>, tensor<2x3xi32>) -> tensor<2x2xi32>
  %2 = "stablehlo.unary_einsum"(%m) {einsum_config = "ab->b"} : (tensor<2x3xi32>) -> tensor<3xi32>
  %3 = "stablehlo.torch_index_select"(%m, %i) {dim = 1, batch_dims = 1} : (tensor<2x3xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  %4 = "stablehlo.torch_index_select"(%m, %columns) {dim = 1, batch_dims = 0} : (tensor<2x3xi32>, tensor<2xi32>) -> tensor<2x2xi32>
  %5 = stablehlo.broadcast %v, sizes = [2] : (tensor<3xi32>) -> tensor<2x3xi32>
  return %0, %1, %2, %3, %4, %5 : tensor<2xi32>, tensor<2x2xi32>, tensor<3xi32>, tensor<2x2xi32>, tensor<2x2xi32>, tensor<2x3xi32>
}
// = tensor<2xi32> [-2, -2]
// = tensor<2x2xi32> [14, 32, 32, 77]
// = tensor<3xi32> [5, 7, 9]
// = tensor<2x2xi32> [3, 1, 5, 5]
// = tensor<2x2xi32> [3, 3, 6, 6]
// = tensor<2x3xi32> [1, 0, -1, 1, 0, -1]

// -----

// Sizes that are operands.
func.func @main() -> (tensor<?x?xi32>, tensor<?xi32>, tensor<?xi32>, tensor<?x?xi32>, tensor<?xi32>, tensor<i32>) {
  %one = stablehlo.constant dense<1> : tensor<1xi32>
  %two = stablehlo.constant dense<2> : tensor<1xi32>
  %four = stablehlo.constant dense<4> : tensor<1xi32>
  %nine = stablehlo.constant dense<9> : tensor<i32>
  %square = stablehlo.constant dense<2> : tensor<2xi32>
  %rows = stablehlo.constant dense<[[3], [1]]> : tensor<2x1xi32>
  %x = stablehlo.dynamic_iota %four, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
  %0 = stablehlo.dynamic_reshape %x, %square : (tensor<?xi32>, tensor<2xi32>) -> tensor<?x?xi32>
  %1 = stablehlo.real_dynamic_slice %x, %one, %four, %two : (tensor<?xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>
  %2 = stablehlo.dynamic_pad %1, %nine, %one, %two, %one : (tensor<?xi32>, tensor<i32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>
  %3 = stablehlo.dynamic_broadcast_in_dim %1, %square, dims = [0] : (tensor<?xi32>, tensor<2xi32>) -> tensor<?x?xi32>
  %4 = "stablehlo.dynamic_gather"(%x, %rows, %one) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}
      : (tensor<?xi32>, tensor<2x1xi32>, tensor<1xi32>) -> tensor<?xi32>
  %5 = stablehlo.get_dimension_size %2, dim = 0 : (tensor<?xi32>) -> tensor<i32>
  return %0, %1, %2, %3, %4, %5 : tensor<?x?xi32>, tensor<?xi32>, tensor<?xi32>, tensor<?x?xi32>, tensor<?xi32>, tensor<i32>
}
// = tensor<2x2xi32> [0, 1, 2, 3]
// = tensor<2xi32> [1, 3]
// = tensor<6xi32> [9, 1, 9, 3, 9, 9]
// = tensor<2x2xi32> [1, 1, 3, 3]
// = tensor<2xi32> [3, 1]
// = tensor<i32> 6

// -----

// A bounded size hides the elements beyond it, and a convolution may take its padding as an operand.
func.func @main() -> (tensor<i32>, tensor<1x1x4xi32>) {
  %x = stablehlo.constant dense<[1, 2, 4, 8]> : tensor<4xi32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %front = stablehlo.set_dimension_size %x, %three, dim = 0 : (tensor<4xi32>, tensor<i32>) -> tensor<?xi32, #stablehlo.bounds<4>>
  %0 = stablehlo.reduce(%front init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<?xi32, #stablehlo.bounds<4>>, tensor<i32>) -> tensor<i32>
  %signal = stablehlo.reshape %x : (tensor<4xi32>) -> tensor<1x1x4xi32>
  %kernel = stablehlo.constant dense<[[[1, 10]]]> : tensor<1x1x2xi32>
  %padding = stablehlo.constant dense<[[1, 0]]> : tensor<1x2xi32>
  %1 = "stablehlo.dynamic_conv"(%signal, %kernel, %padding) {dimension_numbers = #stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>,
      window_reversal = array<i1: true>, feature_group_count = 1, batch_group_count = 1}
      : (tensor<1x1x4xi32>, tensor<1x1x2xi32>, tensor<1x2xi32>) -> tensor<1x1x4xi32>
  return %0, %1 : tensor<i32>, tensor<1x1x4xi32>
}
// = tensor<i32> 7
// = tensor<1x1x4xi32> [1, 12, 24, 48]

// -----

// The mean is 2 and the variance 1, so with an epsilon of 3 the deviation is 2.
func.func @main() -> (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<2x1xf32>, tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>) {
  %x = stablehlo.constant dense<[[1.0], [3.0]]> : tensor<2x1xf32>
  %scale = stablehlo.constant dense<4.0> : tensor<1xf32>
  %offset = stablehlo.constant dense<10.0> : tensor<1xf32>
  %gradient = stablehlo.constant dense<[[0.0], [8.0]]> : tensor<2x1xf32>
  %y, %mean, %variance = "stablehlo.batch_norm_training"(%x, %scale, %offset) {epsilon = 3.0 : f32, feature_index = 1}
      : (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>) -> (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>)
  %again = "stablehlo.batch_norm_inference"(%x, %scale, %offset, %mean, %variance) {epsilon = 3.0 : f32, feature_index = 1}
      : (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2x1xf32>
  %d:3 = "stablehlo.batch_norm_grad"(%x, %scale, %mean, %variance, %gradient) {epsilon = 3.0 : f32, feature_index = 1}
      : (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<2x1xf32>) -> (tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>)
  return %y, %mean, %variance, %again, %d#0, %d#1, %d#2
      : tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<2x1xf32>, tensor<2x1xf32>, tensor<1xf32>, tensor<1xf32>
}
// = tensor<2x1xf32> [8.0, 12.0]
// = tensor<1xf32> [2.0]
// = tensor<1xf32> [1.0]
// = tensor<2x1xf32> [8.0, 12.0]
// = tensor<2x1xf32> [-6.0, 6.0]
// = tensor<1xf32> [4.0]
// = tensor<1xf32> [8.0]

// -----

// A factor reads only its own triangle. A fused product is rounded once: 4097² is 2²⁴ + 8193, which f32 lacks.
func.func @main() -> (tensor<2x2xf32>, tensor<2x2xf32>, tensor<f32>) {
  %a = stablehlo.constant dense<[[4.0, 6.0], [2.0, 10.0]]> : tensor<2x2xf32>
  %0 = stablehlo.cholesky %a, lower = true : tensor<2x2xf32>
  %1 = stablehlo.cholesky %a : tensor<2x2xf32>
  %factor = stablehlo.constant dense<4097.0> : tensor<f32>
  %term = stablehlo.constant dense<-16777216.0> : tensor<f32>
  %2 = "stablehlo.fma"(%factor, %factor, %term) : (tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<f32>
  return %0, %1, %2 : tensor<2x2xf32>, tensor<2x2xf32>, tensor<f32>
}
// = tensor<2x2xf32> [2.0, 0.0, 1.0, 3.0]
// = tensor<2x2xf32> [2.0, 3.0, 0.0, 1.0]
// = tensor<f32> 8193.0

// -----

// Tuples are taken apart and tokens left out. A region may call a function and use a value from outside.
func.func @main() -> (tuple<tensor<2xi32>, !stablehlo.token>, tensor<2xi32>, tensor<1xi32>) {
  %x = stablehlo.constant sparse<[[1]], [5]> : tensor<2xi32>
  %ten = stablehlo.constant dense<10> : tensor<i32>
  %created = stablehlo.create_token : !stablehlo.token
  %token = stablehlo.after_all %created : !stablehlo.token
  %pair = stablehlo.tuple %x, %token : tuple<tensor<2xi32>, !stablehlo.token>
  %first = stablehlo.get_tuple_element %pair[0] : (tuple<tensor<2xi32>, !stablehlo.token>) -> tensor<2xi32>
  %mapped = "stablehlo.map"(%first) ({
  ^bb0(%element: tensor<i32>):
    %0 = stablehlo.composite "demo.minus" %ten, %element {decomposition = @minus} : (tensor<i32>, tensor<i32>) -> tensor<i32>
    stablehlo.return %0 : tensor<i32>
  }) {dimensions = array<i64: 0>} : (tensor<2xi32>) -> tensor<2xi32>
  %future = "stablehlo.async_start"(%mapped) ({
  ^bb0(%all: tensor<2xi32>):
    %0 = stablehlo.slice %all [1:2] : (tensor<2xi32>) -> tensor<1xi32>
    stablehlo.return %0 : tensor<1xi32>
  }) : (tensor<2xi32>) -> !stablehlo.future<tensor<1xi32>>
  %done = "stablehlo.async_done"(%future) : (!stablehlo.future<tensor<1xi32>>) -> tensor<1xi32>
  return %pair, %mapped, %done : tuple<tensor<2xi32>, !stablehlo.token>, tensor<2xi32>, tensor<1xi32>
}
func.func private @minus(%a: tensor<i32>, %b: tensor<i32>) -> tensor<i32> {
  %0 = stablehlo.subtract %a, %b : tensor<i32>
  return %0 : tensor<i32>
}
// = tensor<2xi32> [0, 5]
// = tensor<2xi32> [10, 5]
// = tensor<1xi32> [5]

// -----

// Quantized results are the stored numbers. Ties go to even, and what is too large is clamped.
!half = !quant.uniform<i8:f32, 0.5:1>
!rows = !quant.uniform<i8:f32:0, {1.0, 0.25}>
func.func @main() -> (tensor<2x2x!half>, tensor<2x2xf32>, tensor<2x2x!rows>, tensor<2x2xf32>) {
  %x = stablehlo.constant dense<[[0.25, 1.0], [-2.0, 100.0]]> : tensor<2x2xf32>
  %q = stablehlo.uniform_quantize %x : (tensor<2x2xf32>) -> tensor<2x2x!half>
  %twice = stablehlo.add %q, %q : tensor<2x2x!half>
  %real = stablehlo.uniform_dequantize %twice : (tensor<2x2x!half>) -> tensor<2x2xf32>
  %by_row = stablehlo.uniform_quantize %x : (tensor<2x2xf32>) -> tensor<2x2x!rows>
  %back = stablehlo.uniform_dequantize %by_row : (tensor<2x2x!rows>) -> tensor<2x2xf32>
  return %q, %real, %by_row, %back : tensor<2x2x!half>, tensor<2x2xf32>, tensor<2x2x!rows>, tensor<2x2xf32>
}
// = tensor<2x2xi8> [2, 3, -3, 127]
// = tensor<2x2xf32> [1.0, 2.0, -4.0, 63.0]
// = tensor<2x2xi8> [0, 1, -8, 127]
// = tensor<2x2xf32> [0.0, 1.0, -2.0, 31.75]

// -----

// Whatever is drawn lies in the range. A sum may be wider than its terms.
func.func @main() -> (tensor<i32>, tensor<i32>, tensor<i32>) {
  %low = stablehlo.constant dense<3> : tensor<i32>
  %high = stablehlo.constant dense<6> : tensor<i32>
  %shape = stablehlo.constant dense<200> : tensor<1xi64>
  %x = stablehlo.rng %low, %high, %shape, distribution = UNIFORM : (tensor<i32>, tensor<i32>, tensor<1xi64>) -> tensor<200xi32>
  %0 = stablehlo.reduce(%x init: %high) applies stablehlo.minimum across dimensions = [0] : (tensor<200xi32>, tensor<i32>) -> tensor<i32>
  %1 = stablehlo.reduce(%x init: %low) applies stablehlo.maximum across dimensions = [0] : (tensor<200xi32>, tensor<i32>) -> tensor<i32>
  %narrow = stablehlo.constant dense<100> : tensor<300xi8>
  %zero = stablehlo.constant dense<0> : tensor<i8>
  %2 = stablehlo.reduce(%narrow init: %zero) across dimensions = [0] : (tensor<300xi8>, tensor<i8>) -> tensor<i32>
   reducer(%a: tensor<i32>, %b: tensor<i32>) {
    %sum = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %sum : tensor<i32>
  }
  return %0, %1, %2 : tensor<i32>, tensor<i32>, tensor<i32>
}
// = tensor<i32> 3
// = tensor<i32> 5
// = tensor<i32> 30000
