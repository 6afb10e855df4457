module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=2]>
  func.func @main(%table: tensor<256xi32>, %rows: tensor<3x1xui8>, %updates: tensor<3xi32>) -> tensor<256xi32> {
    %0 = sdy.reshard %updates <@mesh, [{"a", "b"}]> : tensor<3xi32>
    %1 = stablehlo.not %0 : tensor<3xi32>
    %2 = sdy.reshard %rows <@mesh, [{"a", "b"}, {}]> : tensor<3x1xui8>
    %3 = "stablehlo.scatter"(%table, %2, %1) ({
    ^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %4 = stablehlo.add %a, %b : tensor<i32>
      stablehlo.return %4 : tensor<i32>
    }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
        : (tensor<256xi32>, tensor<3x1xui8>, tensor<3xi32>) -> tensor<256xi32>
    return %3 : tensor<256xi32>
  }
}
