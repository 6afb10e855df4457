// RUN: --verify-diagnostics

func.func @f(%i: i32) {
  // expected-error @+1 {{must be a float}}
  %0 = math.sin %i : i32
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{must be a signless integer}}
  %0 = math.ctlz %f : f32
  return
}

// -----

func.func @f(%i: i32, %v: vector<4xf32>) {
  // expected-error @+1 {{shape}}
  %0 = math.fpowi %v, %i : vector<4xf32>, i32
  return
}
