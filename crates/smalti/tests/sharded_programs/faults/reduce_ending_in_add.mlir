module attributes {mhlo.num_partitions = 4 : i32} {
  sdy.mesh @mesh = <["a"=2, "b"=2]>
  func.func @main(%x: tensor<8xi32> {sdy.sharding = #sdy.sharding<@mesh, [{"a", "b"}]>}) -> tensor<i32> {
    %zero = stablehlo.constant dense<0> : tensor<i32>
    %squares = stablehlo.multiply %x, %x : tensor<8xi32>
    %0 = stablehlo.reduce(%squares init: %zero) across dimensions = [0] : (tensor<8xi32>, tensor<i32>) -> tensor<i32>
     reducer(%a: tensor<i32>, %b: tensor<i32>) {
      %sum = stablehlo.add %a, %b : tensor<i32>
      %product = stablehlo.multiply %a, %b : tensor<i32>
      %both = stablehlo.add %sum, %product : tensor<i32>
      stablehlo.return %both : tensor<i32>
    }
    return %0 : tensor<i32>
  }
}
