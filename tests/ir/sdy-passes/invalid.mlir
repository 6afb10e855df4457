// RUN: --verify-diagnostics --pass-pipeline=builtin.module(sdy-propagation-pipeline)

// Partial sums cannot be used as if they were final.
sdy.mesh @m = <["x"=4, "y"=2]>
func.func @main(%a: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@m, [{}, {}], unreduced={"x"}>}) -> tensor<8x8xf32> {
  // expected-error @+1 {{cannot finish an unreduced sum}}
  %0 = stablehlo.tanh %a : tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}

// -----

// A program is imported once.
sdy.mesh @m = <["x"=4, "y"=2]>
func.func @main(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = stablehlo.optimization_barrier %a : tensor<8x8xf32>
  // expected-error @+1 {{already has edge ops}}
  %1 = sdy.data_flow_edge %0 : tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}

// -----

// Shapes must be static.
sdy.mesh @m = <["x"=4, "y"=2]>
func.func @main(%a: tensor<?xf32>) -> tensor<?xf32> {
  // expected-error @+1 {{only through static shapes}}
  %0 = stablehlo.tanh %a : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

// The members of a group have one shape.
sdy.mesh @m = <["x"=4, "y"=2]>
func.func @main(%a: tensor<8x8xf32>, %b: tensor<8xf32>) {
  sdy.sharding_group %a group_id=0 : tensor<8x8xf32>
  // expected-error @+1 {{one shape}}
  sdy.sharding_group %b group_id=0 : tensor<8xf32>
  return
}
