// RUN: --verify-diagnostics

func.func @f() {
  // expected-error @+1 {{must be signless}}
  %0 = arith.constant 1 : ui32
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{an integer, a float or elements}}
  %0 = arith.constant "a" : i32
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{scalable vector must be equal}}
  %0 = arith.constant dense<[1, 2]> : vector<[2]xi32>
  return
}

// -----

func.func @f(%f: f32, %g: f32) {
  // expected-error @+1 {{must be a signless integer}}
  %0 = arith.addi %f, %g : f32
  return
}

// -----

func.func @f(%i: i32, %j: i32) {
  // expected-error @+1 {{must be a float}}
  %0 = arith.addf %i, %j : i32
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @+1 {{must be wider}}
  %0 = arith.extsi %i : i32 to i32
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{must be narrower}}
  %0 = arith.truncf %f : f32 to f64
  return
}

// -----

func.func @f(%h: f16) {
  // expected-error @+1 {{the types must differ}}
  %0 = arith.convertf %h : f16 to f16
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{widths must be equal}}
  %0 = arith.bitcast %f : f32 to i64
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @+1 {{exactly one must be index}}
  %0 = arith.index_cast %i : i32 to i64
  return
}

// -----

func.func @f(%t: tensor<?xf32>) {
  // expected-error @+1 {{differ only in their element type}}
  %0 = arith.extf %t : tensor<?xf32> to tensor<4xf64>
  return
}

// -----

func.func @f(%w: vector<4x4xf32>, %k: vector<4xi1>) {
  // expected-error @+1 {{arith.select}}
  %0 = arith.select %k, %w, %w : vector<4xi1>, vector<4x4xf32>
  return
}
