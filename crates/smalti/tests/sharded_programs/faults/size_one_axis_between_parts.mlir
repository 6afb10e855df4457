module attributes {mhlo.num_partitions = 8 : i32} {
  sdy.mesh @mesh = <["a"=4, "b"=1, "c"=2]>
  func.func @main(%arg0: tensor<80xi4>) -> tensor<80xi4> {
    %0 = sdy.reshard %arg0 <@mesh, [{"a":(1)2, "b", "a":(2)2}]> : tensor<80xi4>
    return %0 : tensor<80xi4>
  }
}
