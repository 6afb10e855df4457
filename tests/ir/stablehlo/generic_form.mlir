// RUN:

// jaxlib: prints the custom form, which it cannot read
func.func @main(%a: tensor<4xf32>, %p: tensor<i1>) -> tensor<?xf32> {
  %r = "stablehlo.while"(%a) ({
  ^bb0(%x: tensor<?xf32>):
    stablehlo.return %p : tensor<i1>
  }, {
  ^bb0(%x: tensor<?xf32>):
    stablehlo.return %x : tensor<?xf32>
  }) : (tensor<4xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}
