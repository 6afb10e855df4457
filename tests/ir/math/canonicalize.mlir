// RUN: --pass-pipeline=builtin.module(canonicalize)

func.func @bits() -> (i16, i16, i16, i16) {
  %0 = arith.constant 40 : i16
  %1 = math.ctlz %0 : i16
  %2 = math.cttz %0 : i16
  %3 = math.ctpop %0 : i16
  %4 = math.ipowi %0, %3 : i16
  return %1, %2, %3, %4 : i16, i16, i16, i16
}

// -----

func.func @rounding() -> (vector<2xf32>, vector<2xf32>, vector<2xf32>) {
  %0 = arith.constant dense<[2.5, -0.5]> : vector<2xf32>
  %1 = math.round %0 : vector<2xf32>
  %2 = math.roundeven %0 : vector<2xf32>
  %3 = math.floor %0 : vector<2xf32>
  return %1, %2, %3 : vector<2xf32>, vector<2xf32>, vector<2xf32>
}

// -----

func.func @functions() -> (f64, f64, f64) {
  %0 = arith.constant 4.0 : f64
  %1 = math.sqrt %0 : f64
  %2 = math.log2 %0 : f64
  %3 = math.powf %0, %0 : f64
  return %1, %2, %3 : f64, f64, f64
}

// -----

func.func @sine_and_cosine() -> (f32, f32) {
  %0 = arith.constant 0.0 : f32
  %1:2 = math.sincos %0 : f32
  return %1#0, %1#1 : f32, f32
}

// -----

func.func @outside_the_domain() -> (f32) {
  %0 = arith.constant -1.0 : f32
  %1 = math.log %0 : f32
  return %1 : f32
}

// -----

func.func @narrow_floats_stay() -> (f16) {
  %0 = arith.constant 1.0 : f16
  %1 = math.exp %0 : f16
  return %1 : f16
}

// -----

func.func @classifies() -> (i1, i1) {
  %0 = arith.constant 0x00000001 : f32
  %1 = math.isnormal %0 : f32
  %2 = math.isfinite %0 : f32
  return %1, %2 : i1, i1
}
