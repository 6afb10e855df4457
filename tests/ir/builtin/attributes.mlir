// RUN: --allow-unregistered-dialect
// Each builtin attribute prints back as it is written.
module {
  // Integers
  "test.op"() {a = [true, false, 0 : i0, -1 : si1, 1 : ui1, -8 : i4, 18446744073709551615 : ui64, -5 : index, 7]} : () -> ()
  "test.op"() {a = [-170141183460469231731687303715884105728 : i128, 340282366920938463463374607431768211455 : ui128, 0 : i65]} : () -> ()

  // Floats take six digits, then all, then their bits
  "test.op"() {a = [1.500000e+00, -0.000000e+00 : f32, 6.000000e+00 : f4E2M1FN, 1.000000e+400 : f128]} : () -> ()
  "test.op"() {a = [0.333333343 : f32, 0.0012345678899999999, 1.23456789E-4, 3.40282347E+38 : f32]} : () -> ()
  "test.op"() {a = [0x4B800000 : f32, 0xFF800000 : f32, 0x7FF8000000000001 : f64, 0x80 : f8E5M2FNUZ]} : () -> ()

  // Strings and symbols
  "test.op"() {a = ["", "tab\09quote\22slash\\\FF", "typed" : i8, @f, @"two words"::@inner]} : () -> ()

  // Dictionaries
  "test.op"() {a = {"0th" = {}, flag, list = [unit]}} : () -> ()

  // Dense arrays
  "test.op"() {a = [array<i64>, array<i1: true, false>, array<ui8: 255>, array<f16: 1.000000e+00>, array<i128: -1, 2>]} : () -> ()

  // Dense elements
  "test.op"() {a = [dense<> : tensor<2x0xf32>, dense<7> : tensor<1000000000000xi8>, dense<[[1, -2], [3, 4]]> : vector<2x2xi4>]} : () -> ()
  "test.op"() {a = [dense<[[[true], [false]]]> : tensor<1x2x1xi1>, dense<[1, 36893488147419103232]> : tensor<2xi70>]} : () -> ()
  "test.op"() {a = [dense<(1.000000e+00,-2.000000e+00)> : tensor<3xcomplex<f32>>, dense<[(1,2), (3,4)]> : memref<2xcomplex<i8>>]} : () -> ()
  "test.op"() {a = [dense<"all"> : tensor<4x!test.text>, dense<["a", "b"]> : tensor<2x!test.text>]} : () -> ()

  // Sparse elements
  "test.op"() {a = [sparse<> : tensor<3xi8>, sparse<[[0, 1], [2, 0]], [5, 6]> : tensor<3x2xi8>, sparse<[0, 2], 9> : tensor<3xi8>]} : () -> ()

  // Layouts
  "test.op"() {a = [strided<[]>, strided<[-1, ?], offset: ?>]} : () -> ()
}
