// Two products share the gather of their weight.
// SENDS: all_gather 8x8xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<32x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"d"}, {}]>}, %y: tensor<32x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"d"}, {}]>}, %w: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"d"}, {}]>})
      -> (tensor<32x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"d"}, {}]>}, tensor<32x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"d"}, {}]>}) {
    %0 = stablehlo.dot %x, %w : (tensor<32x8xf32>, tensor<8x8xf32>) -> tensor<32x8xf32>
    %1 = stablehlo.dot %y, %w : (tensor<32x8xf32>, tensor<8x8xf32>) -> tensor<32x8xf32>
    return %0, %1 : tensor<32x8xf32>, tensor<32x8xf32>
  }
}

// -----

// A broadcast that only adds a dimension of size 1 passes the sharding of its rows on, before the weight has a say.
// SENDS: all_gather 8x8xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<32x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"d"}, {}]>}, %w: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"d"}, {}]>})
      -> (tensor<1x32x8xf32>) {
    %0 = stablehlo.broadcast_in_dim %x, dims = [1, 2] : (tensor<32x8xf32>) -> tensor<1x32x8xf32>
    %1 = stablehlo.dot_general %0, %w, contracting_dims = [2] x [0] : (tensor<1x32x8xf32>, tensor<8x8xf32>) -> tensor<1x32x8xf32>
    return %1 : tensor<1x32x8xf32>
  }
}
