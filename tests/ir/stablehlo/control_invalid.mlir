// RUN: --verify-diagnostics
// Control flow, tuples and tokens: each case breaks one rule.

func.func @if(%arg0: tensor<i1>, %arg1: tensor<4xf32>, %arg2: tensor<5xf32>) {
  // expected-error @+1 {{one branch returns (tensor<4xf32>), but another (tensor<5xf32>)}}
  %0 = "stablehlo.if"(%arg0) ({
    stablehlo.return %arg1 : tensor<4xf32>
  }, {
    stablehlo.return %arg2 : tensor<5xf32>
  }) : (tensor<i1>) -> tensor<?xf32>
  return
}

// -----

func.func @case(%arg0: tensor<1xi32>, %arg1: tensor<4xf32>) {
  // expected-error @+1 {{its operand must have rank 0, but is tensor<1xi32>}}
  %0 = "stablehlo.case"(%arg0) ({
    stablehlo.return %arg1 : tensor<4xf32>
  }) : (tensor<1xi32>) -> tensor<4xf32>
  return
}

// -----

func.func @case_2(%arg0: tensor<i32>) {
  // expected-error @+1 {{a branch must take 0 arguments, but takes 2}}
  %0 = "stablehlo.case"(%arg0) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<i32>) -> tensor<f32>
  return
}

// -----

func.func @case_3(%arg0: tensor<i32>) {
  // expected-error @+1 {{needs at least one branch}}
  %0 = "stablehlo.case"(%arg0) : (tensor<i32>) -> tensor<f32>
  return
}

// -----

func.func @while(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{cond must return a tensor of rank 0, not tensor<4xf32>}}
  %0 = stablehlo.while(%x = %arg0) : tensor<4xf32> cond {
    stablehlo.return %x : tensor<4xf32>
  } do {
    stablehlo.return %x : tensor<4xf32>
  }
  return
}

// -----

func.func @while_2(%arg0: tensor<i1>) {
  // expected-error @+1 {{the loop carries (tensor<i1>), but the body returns ()}}
  %0 = stablehlo.while(%p = %arg0) : tensor<i1> cond {
    stablehlo.return %p : tensor<i1>
  } do {
    stablehlo.return
  }
  return
}

// -----

func.func @return(%arg0: f32) {
  // expected-error @+1 {{must be a token, or a ranked tensor or memref of StableHLO's element types, but is f32}}
  stablehlo.return %arg0 : f32
}

// -----

func.func @optimization_barrier(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{result type tensor<4xf32>, but it has tensor<?xf32>}}
  %0 = "stablehlo.optimization_barrier"(%arg0) : (tensor<4xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @tuple(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{expected a tuple type}}
  %0 = stablehlo.tuple %arg0 : tensor<4xf32>
  return
}

// -----

func.func @tuple_2(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{result type tuple<tensor<4xf32>>, but it has tuple<tensor<5xf32>>}}
  %0 = "stablehlo.tuple"(%arg0) : (tensor<4xf32>) -> tuple<tensor<5xf32>>
  return
}

// -----

func.func @get_tuple_element(%arg0: tuple<tensor<4xf32>, !stablehlo.token>) {
  // expected-error @+1 {{index 2 is out of range for a tuple of 2}}
  %0 = stablehlo.get_tuple_element %arg0[2] : (tuple<tensor<4xf32>, !stablehlo.token>) -> !stablehlo.token
  return
}

// -----

func.func @create_token() {
  // expected-error @+1 {{must be !stablehlo.token, but is tensor<4xf32>}}
  %0 = stablehlo.create_token : tensor<4xf32>
  return
}

// -----

func.func @after_all(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{must be !stablehlo.token, but is tensor<4xf32>}}
  %0 = stablehlo.after_all %arg0 : (tensor<4xf32>) -> !stablehlo.token
  return
}
