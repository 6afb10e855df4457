// Each replica gives one entry of a result.
module attributes {mhlo.num_replicas = 4 : i32} {
  func.func @main() -> (tensor<ui32>, tensor<ui32>, tensor<ui32>, tensor<ui32>, tensor<ui32>) {
    %id = stablehlo.replica_id : tensor<ui32>
    %root = stablehlo.constant dense<1> : tensor<1xi32>
    %0 = "stablehlo.cross-replica-sum"(%id) {replica_groups = dense<[[0, 3], [1, 2]]> : tensor<2x2xi64>} : (tensor<ui32>) -> tensor<ui32>
    %1 = "stablehlo.collective_broadcast"(%id) {replica_groups = dense<[[2, 1]]> : tensor<1x2xi64>} : (tensor<ui32>) -> tensor<ui32>
    %2 = "stablehlo.collective_broadcast"(%id, %root) {replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>, has_dynamic_root}
        : (tensor<ui32>, tensor<1xi32>) -> tensor<ui32>
    %3 = "stablehlo.collective_reduce"(%id) ({
    ^bb0(%a: tensor<ui32>, %b: tensor<ui32>):
      %sum = stablehlo.add %a, %b : tensor<ui32>
      stablehlo.return %sum : tensor<ui32>
    }) {replica_groups = dense<[[1, 0, 2, 3]]> : tensor<1x4xi64>} : (tensor<ui32>) -> tensor<ui32>

    %token = stablehlo.create_token : !stablehlo.token
    %sent = "stablehlo.send"(%id, %token) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
        source_target_pairs = dense<[[1, 0], [2, 1], [3, 2]]> : tensor<3x2xi64>} : (tensor<ui32>, !stablehlo.token) -> !stablehlo.token
    %4:2 = "stablehlo.recv"(%sent) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>,
        source_target_pairs = dense<[[1, 0], [2, 1], [3, 2]]> : tensor<3x2xi64>} : (!stablehlo.token) -> (tensor<ui32>, !stablehlo.token)
    return %0, %1, %2, %3, %4#0 : tensor<ui32>, tensor<ui32>, tensor<ui32>, tensor<ui32>, tensor<ui32>
  }
}
// = tensor<4xui32> [3, 3, 3, 3]
// = tensor<4xui32> [0, 2, 2, 0]
// = tensor<4xui32> [1, 1, 3, 3]
// = tensor<4xui32> [0, 6, 0, 0]
// = tensor<4xui32> [1, 2, 3, 0]

// -----

// Pieces go to the devices in the order of the mesh, and each device loops as often as its id says.
sdy.mesh @mesh = <["a"=2, "b"=2], device_ids=[3, 1, 2, 0]>
func.func @main() -> (tensor<4xui32>, tensor<1xui32>) {
  %x = stablehlo.constant dense<[1, 10, 100, 1000]> : tensor<4xui32>
  %0:2 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"a", "b"}]>]
      out_shardings=[<@mesh, [{"a", "b"}]>, <@mesh, [{}], unreduced={"a", "b"}>] manual_axes={"a", "b"} (%piece: tensor<1xui32>) {
    %id = stablehlo.partition_id : tensor<ui32>
    %zero = stablehlo.constant dense<0> : tensor<ui32>
    %one = stablehlo.constant dense<1> : tensor<ui32>
    %loop:2 = stablehlo.while(%count = %zero, %value = %piece) : tensor<ui32>, tensor<1xui32>
    cond {
      %goes_on = stablehlo.compare LT, %count, %id : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
      stablehlo.return %goes_on : tensor<i1>
    } do {
      %next = stablehlo.add %count, %one : tensor<ui32>
      %doubled = stablehlo.add %value, %value : tensor<1xui32>
      stablehlo.return %next, %doubled : tensor<ui32>, tensor<1xui32>
    }
    sdy.return %loop#1, %piece : tensor<1xui32>, tensor<1xui32>
  } : (tensor<4xui32>) -> (tensor<4xui32>, tensor<1xui32>)
  return %0#0, %0#1 : tensor<4xui32>, tensor<1xui32>
}
// = tensor<4xui32> [8, 20, 400, 1000]
// = tensor<1xui32> [1111]
