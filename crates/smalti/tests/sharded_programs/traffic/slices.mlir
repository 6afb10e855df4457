// One device has all of the slice, and deals it out.
// SENDS: collective_permute 2x2xf32, collective_permute 2x2xf32, collective_permute 2x2xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %0 = stablehlo.slice %x [0:2, 0:8] : (tensor<2x64xf32>) -> tensor<2x8xf32>
    return %0 : tensor<2x8xf32>
  }
}

// -----

// The second half.
// SENDS: collective_permute 2x8xf32, collective_permute 2x8xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x32xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %0 = stablehlo.slice %x [0:2, 32:64] : (tensor<2x64xf32>) -> tensor<2x32xf32>
    return %0 : tensor<2x32xf32>
  }
}

// -----

// The slice is gathered, and the operand is not.
// SENDS: collective_permute 2x2xf32, collective_permute 2x2xf32, collective_permute 2x2xf32, all_gather 2x8xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}) {
    %0 = stablehlo.slice %x [0:2, 0:8] : (tensor<2x64xf32>) -> tensor<2x8xf32>
    return %0 : tensor<2x8xf32>
  }
}

// -----

// One column, with no gather of padding.
// SENDS: collective_permute 2x1xf32, all_reduce 2xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x1xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}) {
    %0 = stablehlo.slice %x [0:2, 50:51] : (tensor<2x64xf32>) -> tensor<2x1xf32>
    return %0 : tensor<2x1xf32>
  }
}

// -----

// A dynamic slice at a constant index.
// SENDS: collective_permute 2x1xf32, collective_permute 2x1xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x60xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %i = stablehlo.constant dense<2> : tensor<i32>
    %0 = stablehlo.dynamic_slice %x, %zero, %i, sizes = [2, 60] : (tensor<2x64xf32>, tensor<i32>, tensor<i32>) -> tensor<2x60xf32>
    return %0 : tensor<2x60xf32>
  }
}

// -----

// A shift by one, whose uneven middle goes through a call as it does for jnp.pad.
// SENDS: collective_permute 2x1xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %0 = stablehlo.slice %x [0:2, 1:64] : (tensor<2x64xf32>) -> tensor<2x63xf32>
    %1 = call @pad(%0) : (tensor<2x63xf32>) -> tensor<2x64xf32>
    return %1 : tensor<2x64xf32>
  }
  func.func private @pad(%x: tensor<2x63xf32>) -> tensor<2x64xf32> {
    %fill = stablehlo.constant dense<0.0> : tensor<f32>
    %0 = stablehlo.pad %x, %fill, low = [0, 0], high = [0, 1], interior = [0, 0] : (tensor<2x63xf32>, tensor<f32>) -> tensor<2x64xf32>
    return %0 : tensor<2x64xf32>
  }
}

// -----

// The largest of each row. The sort has whole rows, and only the winners are gathered.
// SENDS: all_to_all 1x64xf32, all_gather 4x2xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<4x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<4x2xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {}]>}) {
    %0, %1 = chlo.top_k(%x, k = 2) : tensor<4x64xf32> -> (tensor<4x2xf32>, tensor<4x2xi32>)
    return %0 : tensor<4x2xf32>
  }
}

// -----

// The largest of each row, where the rows are sharded.
// SENDS: nothing
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<4x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"d"}, {}]>})
      -> (tensor<4x2xf32>) {
    %0, %1 = chlo.top_k(%x, k = 2) : tensor<4x64xf32> -> (tensor<4x2xf32>, tensor<4x2xi32>)
    return %0 : tensor<4x2xf32>
  }
}
