module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=2]>
  func.func @main(%x: tensor<7x4xi32>, %rows: tensor<5x1xi32>) -> tensor<5x4xi32> {
    %0 = sdy.reshard %x <@mesh, [{"a", "b"}, {}]> : tensor<7x4xi32>
    %1 = stablehlo.reverse %0, dims = [0] : tensor<7x4xi32>
    %2 = sdy.reshard %1 <@mesh, [{}, {}]> : tensor<7x4xi32>
    %3 = "stablehlo.gather"(%2, %rows) <{slice_sizes = array<i64: 1, 4>,
        dimension_numbers = #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}>
        : (tensor<7x4xi32>, tensor<5x1xi32>) -> tensor<5x4xi32>
    return %3 : tensor<5x4xi32>
  }
}
