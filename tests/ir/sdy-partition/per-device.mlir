// RUN: '--pass-pipeline=builtin.module(sdy-export-pipeline{partitioner-stage=convert-global-to-local partition-count=4})'

// A sum that is wanted in pieces becomes a reduce-scatter.
sdy.mesh @line = <["chips"=4]>
func.func @main(%x: tensor<8x12xf32> {sdy.sharding = #sdy.sharding<@line, [{}, {"chips"}]>}, %w: tensor<12x6xf32> {sdy.sharding = #sdy.sharding<@line, [{"chips"}, {}]>}) -> (tensor<8x6xf32> {sdy.sharding = #sdy.sharding<@line, [{"chips"}, {}]>}) {
  %0 = stablehlo.dot %x, %w {sdy.sharding = #sdy.sharding_per_value<[<@line, [{"chips"}, {}]>]>} : (tensor<8x12xf32>, tensor<12x6xf32>) -> tensor<8x6xf32>
  return %0 : tensor<8x6xf32>
}

// -----

// A shifted slice takes the start of the next device's piece, and its padding is masked before the maximum.
sdy.mesh @line = <["chips"=4]>
func.func @main(%wave: tensor<20xf32> {sdy.sharding = #sdy.sharding<@line, [{"chips"}]>}) -> tensor<f32> {
  %0 = stablehlo.slice %wave [2:20] {sdy.sharding = #sdy.sharding_per_value<[<@line, [{"chips"}]>]>} : (tensor<20xf32>) -> tensor<18xf32>
  %low = sdy.constant dense<0xFF800000> : tensor<f32>
  %1 = stablehlo.reduce(%0 init: %low) applies stablehlo.maximum across dimensions = [0] : (tensor<18xf32>, tensor<f32>) -> tensor<f32>
  return %1 : tensor<f32>
}

// -----

// Each device counts from its own offset, and a reversal swaps the pieces.
sdy.mesh @line = <["chips"=4]>
func.func @main() -> (tensor<12xi32> {sdy.sharding = #sdy.sharding<@line, [{"chips"}]>}) {
  %0 = stablehlo.iota dim = 0 {sdy.sharding = #sdy.sharding_per_value<[<@line, [{"chips"}]>]>} : tensor<12xi32>
  %1 = stablehlo.reverse %0, dims = [0] {sdy.sharding = #sdy.sharding_per_value<[<@line, [{"chips"}]>]>} : tensor<12xi32>
  return %1 : tensor<12xi32>
}

// -----

// Each device looks up the rows that it has, and the others add zeros.
sdy.mesh @line = <["chips"=4]>
func.func @main(%words: tensor<40x3xf32> {sdy.sharding = #sdy.sharding<@line, [{"chips"}, {}]>}, %ids: tensor<5x1xi32>) -> tensor<5x3xf32> {
  %0 = "stablehlo.gather"(%words, %ids) <{dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>, slice_sizes = array<i64: 1, 3>}> : (tensor<40x3xf32>, tensor<5x1xi32>) -> tensor<5x3xf32>
  return %0 : tensor<5x3xf32>
}

// -----

// One device runs the call on the gathered tensor, and then all get its result.
sdy.mesh @line = <["chips"=4]>
sdy.mesh @host = <[], device_ids=[2]>
func.func @main(%log: tensor<8xf32> {sdy.sharding = #sdy.sharding<@line, [{"chips"}]>}) -> (tensor<8xf32> {sdy.sharding = #sdy.sharding<@line, [{"chips"}]>}) {
  %0 = stablehlo.custom_call @record(%log) {sdy.sharding = #sdy.sharding_per_value<[<@host, []>]>} : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
