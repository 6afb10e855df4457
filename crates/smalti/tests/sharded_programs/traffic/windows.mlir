// Pooling with windows that lie within the pieces.
// SENDS: nothing
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x32xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %fill = stablehlo.constant dense<0.0> : tensor<f32>
    %0 = "stablehlo.reduce_window"(%x, %fill) <{window_dimensions = array<i64: 1, 2>, window_strides = array<i64: 1, 2>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %sum = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %sum : tensor<f32>
    }) : (tensor<2x64xf32>, tensor<f32>) -> tensor<2x32xf32>
    return %0 : tensor<2x32xf32>
  }
}

// -----

// A moving sum.
// SENDS: collective_permute 2x1xf32, collective_permute 2x1xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %fill = stablehlo.constant dense<0.0> : tensor<f32>
    %0 = "stablehlo.reduce_window"(%x, %fill) <{window_dimensions = array<i64: 1, 3>, padding = dense<[[0, 0], [1, 1]]> : tensor<2x2xi64>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %sum = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %sum : tensor<f32>
    }) : (tensor<2x64xf32>, tensor<f32>) -> tensor<2x64xf32>
    return %0 : tensor<2x64xf32>
  }
}

// -----

// A cumulative sum reaches too far for halos.
// SENDS: all_gather 2x64xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %fill = stablehlo.constant dense<0.0> : tensor<f32>
    %0 = "stablehlo.reduce_window"(%x, %fill) <{window_dimensions = array<i64: 1, 64>, padding = dense<[[0, 0], [63, 0]]> : tensor<2x2xi64>}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %sum = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %sum : tensor<f32>
    }) : (tensor<2x64xf32>, tensor<f32>) -> tensor<2x64xf32>
    return %0 : tensor<2x64xf32>
  }
}

// -----

// A causal convolution.
// SENDS: collective_permute 2x2x3xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64x3xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}, {}]>}, %k: tensor<3x3x5xf32>)
      -> (tensor<2x64x5xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}, {}]>}) {
    %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {pad = [[2, 0]]}
        {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x64x3xf32>, tensor<3x3x5xf32>) -> tensor<2x64x5xf32>
    return %0 : tensor<2x64x5xf32>
  }
}
