// RUN: --verify-diagnostics
// Collectives: each case breaks one rule.

func.func @all_gather(%arg0: tensor<2xf32>) {
  // expected-error @+1 {{#stablehlo.replica_group_mesh_axes: the mesh has no axis "y"}}
  %0 = "stablehlo.all_gather"(%arg0) {all_gather_dim = 0, replica_groups = #stablehlo.replica_group_mesh_axes<mesh = #stablehlo.mesh<axes=[<name = "x", size = 4>]>, axes = [#stablehlo.axis_ref<name = "y">]>} : (tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @all_gather_2(%arg0: tensor<2xf32>) {
  // expected-error @+1 {{the mesh @missing of its replica_groups does not exist}}
  %0 = "stablehlo.all_gather"(%arg0) {all_gather_dim = 0, replica_groups = #stablehlo.replica_group_mesh_axes<mesh = @missing, axes = []>} : (tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @all_gather_3(%arg0: tensor<2x3xf32>) {
  // expected-error @+1 {{dimension 1 of tensor<2x7xf32> does not split into parts of size 3}}
  %0 = "stablehlo.all_gather"(%arg0) {all_gather_dim = 1, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<2x3xf32>) -> tensor<2x7xf32>
  return
}

// -----

func.func @all_gather_4(%arg0: tensor<2xf32>) {
  // expected-error @+1 {{replica_groups lacks the id 1}}
  %0 = "stablehlo.all_gather"(%arg0) {all_gather_dim = 0, replica_groups = dense<[[0, 2]]> : tensor<1x2xi64>} : (tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @all_gather_5(%arg0: tensor<2xf32>) {
  // expected-error @+1 {{replica_groups has the id 0 twice}}
  %0 = "stablehlo.all_gather"(%arg0) {all_gather_dim = 0, replica_groups = dense<0> : tensor<1000000x1000000xi64>} : (tensor<2xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @all_reduce(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{with use_global_device_ids, the channel's handle must be at least 1}}
  %0 = "stablehlo.all_reduce"(%arg0) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, use_global_device_ids} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @all_reduce_2(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{replica_groups must have rank 2}}
  %0 = "stablehlo.all_reduce"(%arg0) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {replica_groups = dense<[0, 1]> : tensor<2xi64>} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @reduce_scatter(%arg0: tensor<4x3xf32>) {
  // expected-error @+1 {{tensor<4x3xf32> and tensor<2x4xf32> disagree in dimension 1}}
  %0 = "stablehlo.reduce_scatter"(%arg0) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {scatter_dimension = 0, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<4x3xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @reduce_scatter_2(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{the computation returns f32, but the result is tensor<2xf16>}}
  %0 = "stablehlo.reduce_scatter"(%arg0) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {scatter_dimension = 0, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<4xf32>) -> tensor<2xf16>
  return
}

// -----

func.func @all_to_all(%arg0: tensor<4x3xf32>) {
  // expected-error @+1 {{dimension 1 of tensor<4x3xf32> does not split into 2 parts}}
  %0 = "stablehlo.all_to_all"(%arg0) {split_dimension = 1, concat_dimension = 0, split_count = 2, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<4x3xf32>) -> tensor<8x1xf32>
  return
}

// -----

func.func @all_to_all_2(%arg0: tensor<4x3xf32>) {
  // expected-error @+1 {{each of replica_groups must have 4 ids}}
  %0 = "stablehlo.all_to_all"(%arg0) {split_dimension = 0, concat_dimension = 1, split_count = 4, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<4x3xf32>) -> tensor<1x12xf32>
  return
}

// -----

func.func @collective_broadcast(%arg0: tensor<4xf32>, %arg1: tensor<2xi32>) {
  // expected-error @+1 {{with has_dynamic_root, the last operand must be tensor<1xi32>, but is tensor<2xi32>}}
  %0 = "stablehlo.collective_broadcast"(%arg0, %arg1) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, has_dynamic_root} : (tensor<4xf32>, tensor<2xi32>) -> tensor<4xf32>
  return
}

// -----

func.func @collective_reduce() {
  // expected-error @+1 {{needs at least one operand that holds data}}
  %0 = "stablehlo.collective_reduce"() ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : () -> tensor<4xf32>
  return
}

// -----

func.func @collective_permute(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{the column of targets has the id 1 twice}}
  %0 = "stablehlo.collective_permute"(%arg0) {source_target_pairs = dense<[[0, 1], [2, 1]]> : tensor<2x2xi64>} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @collective_permute_2(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{the column of targets has the negative id -1}}
  %0 = "stablehlo.collective_permute"(%arg0) {source_target_pairs = dense<[[0, -1]]> : tensor<1x2xi64>} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @cross_replica_sum(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{result type tensor<4xf32>, but it has tensor<5xf32>}}
  %0 = "stablehlo.cross-replica-sum"(%arg0) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @async_start(%arg0: tensor<f32>, %arg1: tensor<f32>) {
  // expected-error @+1 {{the body must hold one collective or slice, and a return}}
  %0 = "stablehlo.async_start"(%arg0, %arg1) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<f32>, tensor<f32>) -> !stablehlo.future<tensor<f32>>
  return
}

// -----

func.func @async_done(%arg0: !stablehlo.future<tensor<2xf32>, tensor<2xf32>>) {
  // expected-error @+1 {{the future must hold one tensor, not 2}}
  %0 = "stablehlo.async_done"(%arg0) : (!stablehlo.future<tensor<2xf32>, tensor<2xf32>>) -> tensor<2xf32>
  return
}

// -----

// expected-error @+1 {{!stablehlo.future: a future holds ranked tensors, not f32}}
func.func @async_done_2(%arg0: !stablehlo.future<f32>) {
  %0 = "stablehlo.async_done"(%arg0) : (!stablehlo.future<f32>) -> tensor<2xf32>
  return
}
