// RUN: --pass-pipeline=builtin.module(canonicalize)

// An all-reduce that is sliced along its axes is a reduce-scatter.
sdy.mesh @m = <["x"=4, "y"=2]>
func.func @main(%a: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@m, [{}, {"y"}]>}) -> tensor<8x8xf32> {
  %0 = sdy.all_reduce {"x"} %a out_sharding=<@m, [{}, {"y"}]> : tensor<8x8xf32>
  %1 = sdy.all_slice [{"x"}, {}] %0 out_sharding=<@m, [{"x"}, {"y"}]> : tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}

// -----

// An iota is made in the sharding that is wanted.
sdy.mesh @m = <["x"=4, "y"=2]>
func.func @main() -> tensor<8x8xf32> {
  %0 = stablehlo.iota dim = 0 : tensor<8x8xf32>
  %1 = sdy.all_slice [{"x"}, {}] %0 out_sharding=<@m, [{"x"}, {}]> : tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}

// -----

// Only the last of two reshards counts, and a transpose reuses an earlier one.
sdy.mesh @m = <["x"=4, "y"=2]>
func.func @main(%a: tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %0 = sdy.reshard %a <@m, [{"y"}, {}]> : tensor<8x8xf32>
  %1 = sdy.reshard %0 <@m, [{"x"}, {}]> : tensor<8x8xf32>
  %2 = stablehlo.transpose %a, dims = [1, 0] : (tensor<8x8xf32>) -> tensor<8x8xf32>
  %3 = sdy.reshard %2 <@m, [{}, {"x"}]> : tensor<8x8xf32>
  return %1, %3 : tensor<8x8xf32>, tensor<8x8xf32>
}

// -----

// A computation with no manual axes is inlined.
sdy.mesh @m = <["x"=4, "y"=2]>
func.func @main(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = sdy.manual_computation(%a, %a) in_shardings=[<@m, [{}, {}]>, <@m, [{}, {}]>] out_shardings=[<@m, [{}, {}]>] manual_axes={} (%b: tensor<8x8xf32>, %unused: tensor<8x8xf32>) {
    %1 = stablehlo.abs %b : tensor<8x8xf32>
    sdy.return %1 : tensor<8x8xf32>
  } : (tensor<8x8xf32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}
