// RUN: --allow-unregistered-dialect
// Spellings that print back differently.
module {
  // Numbers
  "test.op"() {a = [255 : i8, 0x10 : i16, 1 : i1, 18446744073709551615, 1. : f32, 0x3C00 : f16]} : () -> ()

  // A literal is rounded once, straight to its type
  "test.op"() {a = [1.00000005960464477539062500000001 : f32, 1.0039062500000000000000001 : bf16]} : () -> ()

  // What is too large or too small for its type
  "test.op"() {a = [1.0e30 : f4E2M1FN, 1.0e30 : f8E4M3FN, 1.0e30 : f16, -1.0e-30 : f8E4M3FNUZ, 0.0 : f8E8M0FNU]} : () -> ()

  // Types
  "test.op"() {a = [tensor<2 x ? x f32>, memref<2xf32, 0>, memref<2xf32, affine_map<(i) -> (i)>>, "plain" : none]} : () -> ()

  // Equal elements become a splat
  "test.op"() {a = [dense<[3, 3]> : tensor<2xi8>, dense<["a", "a"]> : tensor<2x!test.text>, sparse<[[1, 1]], [5]> : tensor<2x2xi8>]} : () -> ()

  // Elements as bytes, and after their type
  "test.op"() {a = [dense<"0x01000200"> : tensor<2xi16>, dense<"0x0100"> : tensor<2xi1>, dense<tensor<2xi8> : [1 : i8, 2 : i8]>]} : () -> ()

  // More than 100 elements are written as bytes
  "test.op"() {a = dense<[1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]> : tensor<101xi1>} : () -> ()

  // Distinct attributes are numbered in order of appearance
  "test.op"() {a = [distinct[7]<>, distinct[3]<unit>, distinct[7]<>]} : () -> ()
}
