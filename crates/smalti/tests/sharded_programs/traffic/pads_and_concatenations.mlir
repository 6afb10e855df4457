// Padding to twice the size.
// SENDS: collective_permute 2x16xf32, collective_permute 2x16xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x128xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %fill = stablehlo.constant dense<0.0> : tensor<f32>
    %0 = stablehlo.pad %x, %fill, low = [0, 0], high = [0, 64], interior = [0, 0] : (tensor<2x64xf32>, tensor<f32>) -> tensor<2x128xf32>
    return %0 : tensor<2x128xf32>
  }
}

// -----

// Padding between the elements.
// SENDS: nothing
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x128xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %fill = stablehlo.constant dense<0.0> : tensor<f32>
    %0 = stablehlo.pad %x, %fill, low = [0, 0], high = [0, 1], interior = [0, 1] : (tensor<2x64xf32>, tensor<f32>) -> tensor<2x128xf32>
    return %0 : tensor<2x128xf32>
  }
}

// -----

// Periodic padding.
// SENDS: collective_permute 2x1xf32, collective_permute 2x2xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x68xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %0 = stablehlo.slice %x [0:2, 62:64] : (tensor<2x64xf32>) -> tensor<2x2xf32>
    %1 = stablehlo.slice %x [0:2, 0:2] : (tensor<2x64xf32>) -> tensor<2x2xf32>
    %2 = stablehlo.concatenate %0, %x, %1, dim = 1 : (tensor<2x2xf32>, tensor<2x64xf32>, tensor<2x2xf32>) -> tensor<2x68xf32>
    return %2 : tensor<2x68xf32>
  }
}

// -----

// A roll.
// SENDS: collective_permute 2x1xf32
module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["d"=4]>
  func.func @main(%x: tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>})
      -> (tensor<2x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"d"}]>}) {
    %0 = stablehlo.slice %x [0:2, 63:64] : (tensor<2x64xf32>) -> tensor<2x1xf32>
    %1 = stablehlo.slice %x [0:2, 0:63] : (tensor<2x64xf32>) -> tensor<2x63xf32>
    %2 = stablehlo.concatenate %0, %1, dim = 1 : (tensor<2x1xf32>, tensor<2x63xf32>) -> tensor<2x64xf32>
    return %2 : tensor<2x64xf32>
  }
}
