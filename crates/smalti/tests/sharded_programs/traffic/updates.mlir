// A write into a cache, at an index that is known only at run time.
// SENDS: nothing
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}, %u: tensor<2x1xf32>, %i: tensor<i32>)
      -> (tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_update_slice %x, %u, %zero, %i : (tensor<2x64xf32>, tensor<2x1xf32>, tensor<i32>, tensor<i32>) -> tensor<2x64xf32>
    return %0 : tensor<2x64xf32>
  }
}

// -----

// An update that lies on three devices.
// SENDS: nothing
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}, %u: tensor<2x20xf32>)
      -> (tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %i = stablehlo.constant dense<14> : tensor<i32>
    %0 = stablehlo.dynamic_update_slice %x, %u, %zero, %i : (tensor<2x64xf32>, tensor<2x20xf32>, tensor<i32>, tensor<i32>) -> tensor<2x64xf32>
    return %0 : tensor<2x64xf32>
  }
}

// -----

// A sharded update is gathered, and the operand is not.
// SENDS: all_gather 2x8xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}, %u: tensor<2x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}, %i: tensor<i32>)
      -> (tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %0 = stablehlo.dynamic_update_slice %x, %u, %zero, %i : (tensor<2x64xf32>, tensor<2x8xf32>, tensor<i32>, tensor<i32>) -> tensor<2x64xf32>
    return %0 : tensor<2x64xf32>
  }
}

// -----

// A write at another index for each row, as vmap makes it.
// SENDS: nothing
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}, %u: tensor<2x1xf32>, %i: tensor<2x1xi32>)
      -> (tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %0 = "stablehlo.scatter"(%x, %i, %u) <{scatter_dimension_numbers = #stablehlo.scatter<
        update_window_dims = [1], input_batching_dims = [0], scatter_indices_batching_dims = [0],
        scatter_dims_to_operand_dims = [1], index_vector_dim = 1>}> ({
    ^bb0(%old: tensor<f32>, %new: tensor<f32>):
      stablehlo.return %new : tensor<f32>
    }) : (tensor<2x64xf32>, tensor<2x1xi32>, tensor<2x1xf32>) -> tensor<2x64xf32>
    return %0 : tensor<2x64xf32>
  }
}
