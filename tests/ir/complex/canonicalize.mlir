// RUN: --pass-pipeline=builtin.module(canonicalize)

func.func @parts(%f: f32, %g: f32) -> (f32) {
  %0 = complex.create %f, %g : complex<f32>
  %1 = complex.im %0 : complex<f32>
  return %1 : f32
}

// -----

func.func @constant_part() -> (f64) {
  %0 = complex.constant [1.0, 2.0] : complex<f64>
  %1 = complex.re %0 : complex<f64>
  return %1 : f64
}

// -----

func.func @twice(%z: complex<f32>) -> (complex<f32>) {
  %0 = complex.conj %z : complex<f32>
  %1 = complex.conj %0 : complex<f32>
  return %1 : complex<f32>
}
