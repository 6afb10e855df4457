// RUN: --verify-diagnostics
// Ops that apply a function of scalars across tensors: each case breaks one rule.

func.func @reduce(%arg0: tensor<4xf32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{can only apply a commutative binary op of stablehlo}}
  %0 = stablehlo.reduce(%arg0 init: %arg1) applies stablehlo.subtract across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @reduce_2(%arg0: tensor<4xf32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{dimensions names dimension 1, which is out of range for rank 1}}
  %0 = stablehlo.reduce(%arg0 init: %arg1) applies stablehlo.add across dimensions = [1] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @reduce_3(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>) {
  // expected-error @+1 {{the initial value must have the shape of the accumulator tensor<f32>}}
  %0 = stablehlo.reduce(%arg0 init: %arg1) applies stablehlo.add across dimensions = [0] : (tensor<4xf32>, tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @reduce_4(%arg0: tensor<4xi8>, %arg1: tensor<i32>) {
  // expected-error @+1 {{the body cannot widen i32 to i8}}
  %0 = stablehlo.reduce(%arg0 init: %arg1) applies stablehlo.add across dimensions = [0] : (tensor<4xi8>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @reduce_5(%arg0: tensor<4xf32>, %arg1: tensor<4xf32>, %arg2: tensor<f32>, %arg3: tensor<f32>) {
  // expected-error @+1 {{the body must take 4 arguments, but takes 2}}
  %0:2 = "stablehlo.reduce"(%arg0, %arg1, %arg2, %arg3) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<4xf32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  return
}

// -----

func.func @reduce_6(%arg0: tensor<4xf32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{the body returns tensor<i1> for an accumulator that it takes as tensor<f32>}}
  %0 = "stablehlo.reduce"(%arg0, %arg1) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<f32>) -> tensor<i1>
  return
}

// -----

func.func @reduce_7(%arg0: tensor<4xf32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{its regions must return tensors, not tuple<tensor<f32>, tensor<f32>>}}
  %0 = "stablehlo.reduce"(%arg0, %arg1) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %both = stablehlo.tuple %a, %b : tuple<tensor<f32>, tensor<f32>>
    stablehlo.return %both : tuple<tensor<f32>, tensor<f32>>
  }) {dimensions = array<i64: 0>} : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @reduce_8(%arg0: tensor<4xf32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{can only apply a commutative binary op of stablehlo}}
  %0 = stablehlo.reduce(%arg0 init: %arg1) applies other.add across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @reduce_window(%arg0: tensor<8xf32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{a window cannot have the sizes [0]}}
  %0 = "stablehlo.reduce_window"(%arg0, %arg1) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {window_dimensions = array<i64: 0>} : (tensor<8xf32>, tensor<f32>) -> tensor<9xf32>
  return
}

// -----

func.func @reduce_window_2(%arg0: tensor<8xf32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{result type tensor<13xf32>, but it has tensor<6xf32>}}
  %0 = "stablehlo.reduce_window"(%arg0, %arg1) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {window_dimensions = array<i64: 3>, base_dilations = array<i64: 2>} : (tensor<8xf32>, tensor<f32>) -> tensor<6xf32>
  return
}

// -----

func.func @select_and_scatter(%arg0: tensor<8xf32>, %arg1: tensor<4xf32>, %arg2: tensor<f32>) {
  // expected-error @+1 {{dimension 0 of the source tensor<4xf32> must have size 7}}
  %0 = "stablehlo.select_and_scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {window_dimensions = array<i64: 2>} : (tensor<8xf32>, tensor<4xf32>, tensor<f32>) -> tensor<8xf32>
  return
}

// -----

func.func @select_and_scatter_2(%arg0: tensor<8xf32>, %arg1: tensor<7xf32>, %arg2: tensor<f32>) {
  // expected-error @+1 {{select must return tensor<i1>, not tensor<f32>}}
  %0 = "stablehlo.select_and_scatter"(%arg0, %arg1, %arg2) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {window_dimensions = array<i64: 2>} : (tensor<8xf32>, tensor<7xf32>, tensor<f32>) -> tensor<8xf32>
  return
}

// -----

func.func @map(%arg0: tensor<8x2xf32>, %arg1: tensor<8x2xf32>) {
  // expected-error @+1 {{dimensions must list those of tensor<8x2xf32> in order, but is [1, 0]}}
  %0 = "stablehlo.map"(%arg0, %arg1) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {dimensions = array<i64: 1, 0>} : (tensor<8x2xf32>, tensor<8x2xf32>) -> tensor<8x2xf32>
  return
}

// -----

func.func @map_2(%arg0: tensor<8xf32>, %arg1: tensor<8xi32>) {
  // expected-error @+1 {{argument 1 of the computation must be tensor<i32>, but is tensor<f32>}}
  %0 = "stablehlo.map"(%arg0, %arg1) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {dimensions = array<i64: 0>} : (tensor<8xf32>, tensor<8xi32>) -> tensor<8xf32>
  return
}

// -----

func.func @sort(%arg0: tensor<8x2xf32>) {
  // expected-error @+1 {{dimension 2 is out of range for rank 2}}
  %0 = "stablehlo.sort"(%arg0) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) {dimension = 2} : (tensor<8x2xf32>) -> tensor<8x2xf32>
  return
}

// -----

func.func @sort_2(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) {
  // expected-error @+1 {{the comparator must take 4 arguments, but takes 2}}
  %0:2 = "stablehlo.sort"(%arg0, %arg1) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %less : tensor<i1>
  }) : (tensor<8xf32>, tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>)
  return
}
