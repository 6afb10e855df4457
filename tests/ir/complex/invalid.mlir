// RUN: --verify-diagnostics

func.func @f() {
  // expected-error @+1 {{the two parts of}}
  %0 = complex.constant [1.0, 2.0] : complex<f32>
  return
}

// -----

func.func @f(%z: complex<f32>) {
  // expected-error @+1 {{as many bits}}
  %0 = complex.bitcast %z : complex<f32> to i32
  return
}
