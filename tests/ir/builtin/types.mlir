// RUN: --allow-unregistered-dialect
// Each builtin type prints back as it is written.
module {
  // Integers of any width
  "test.op"() {a = [i0, i1, si7, ui128, i16777215, index]} : () -> ()

  // Floats
  "test.op"() {a = [f4E2M1FN, f6E2M3FN, f6E3M2FN, f8E3M4, f8E4M3, f8E4M3FN, f8E4M3FNUZ, f8E4M3B11FNUZ]} : () -> ()
  "test.op"() {a = [f8E5M2, f8E5M2FNUZ, f8E5M3FNU, f8E8M0FNU, bf16, f16, tf32, f32, f64, f80, f128]} : () -> ()

  // Others that are one word
  "test.op"() {a = [none, token, mxi8]} : () -> ()

  // Containers
  "test.op"() {a = [complex<f16>, complex<i8>, tuple<>, tuple<i1, tuple<f32>>]} : () -> ()
  "test.op"() {a = [tensor<f32>, tensor<0x0xf32>, tensor<2x?x3xindex>, tensor<*xcomplex<f32>>, tensor<4xvector<2xi8>, "tiled">]} : () -> ()
  "test.op"() {a = [vector<f32>, vector<2x[4]x[8]xbf16>]} : () -> ()
  "test.op"() {a = [memref<f32>, memref<?x8xf32, 3>, memref<2xi8, strided<[?], offset: 4>, "shared">, memref<*xmemref<1xi1>, 1 : i32>]} : () -> ()

  // Functions
  "test.op"() {a = [() -> (), (i1) -> i2, (i1, i2) -> (i3, i4), (() -> ()) -> (() -> i1)]} : () -> ()
}
