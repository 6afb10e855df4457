// RUN: --canonicalize

// jaxlib: returns %a, which is not of the result's type, and fails
func.func @fold(%a: tensor<?xi32>) -> tensor<4xi32> {
  %zero = arith.constant dense<0> : tensor<4xi32>
  %0 = "arith.addi"(%a, %zero) : (tensor<?xi32>, tensor<4xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}
