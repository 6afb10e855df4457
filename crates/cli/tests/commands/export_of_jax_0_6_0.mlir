// What JAX 0.6.0 exports for a constraint, two shard_maps, a shard_alike and out_shardings.
module @jit_sm attributes {jax.uses_shape_polymorphism = false, mhlo.frontend_attributes = {xla.sdy.meshes = "{mesh = #sdy.mesh<[\22data\22=4, \22model\22=2]>}"}, mhlo.num_partitions = 8 : i32, mhlo.num_replicas = 1 : i32} {
  func.func public @main(%arg0: tensor<32x64xf32> {mhlo.frontend_attributes = {xla.sdy.sharding = "#sdy.sharding<@mesh, [{\22data\22}, {\22model\22}]>"}, mhlo.sharding = "{devices=[4,2]<=[8]}"}, %arg1: tensor<64x64xf32> {mhlo.frontend_attributes = {xla.sdy.sharding = "#sdy.sharding<@mesh, [{\22model\22}, {}]>"}, mhlo.sharding = "{devices=[2,1,4]<=[4,2]T(1,0) last_tile_dim_replicate}"}) -> (tensor<32x64xf32> {jax.result_info = "result[0]", mhlo.sharding = "{devices=[4,1,2]<=[8] last_tile_dim_replicate}"}, tensor<32x64xf32> {jax.result_info = "result[1]"}, tensor<32x64xf32> {jax.result_info = "result[2]", mhlo.sharding = "{devices=[1,2,4]<=[4,2]T(1,0) last_tile_dim_replicate}"}, tensor<4xi32> {jax.result_info = "result[3]"}) {
    %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<32x64xf32>, tensor<64x64xf32>) -> tensor<32x64xf32>
    %1 = stablehlo.custom_call @Sharding(%0) {mhlo.frontend_attributes = {xla.sdy.sharding = "#sdy.sharding_per_value<[<@mesh, [{\22data\22}, {}]>]>"}, mhlo.sharding = "{devices=[4,1,2]<=[8] last_tile_dim_replicate}"} : (tensor<32x64xf32>) -> tensor<32x64xf32>
    %2:2 = stablehlo.custom_call @xla.sdy.GlobalToLocalShape(%1, %arg1) {has_side_effect = true} : (tensor<32x64xf32>, tensor<64x64xf32>) -> (tensor<8x32xf32>, tensor<32x64xf32>)
    %3:2 = call @xla.sdy.manual_computation_body(%2#0, %2#1) {mhlo.frontend_attributes = {xla.sdy.in_shardings = "#sdy.sharding_per_value<[<@mesh, [{\22data\22}, {\22model\22}]>, <@mesh, [{\22model\22}, {}]>]>", xla.sdy.manual_axes = "#sdy<manual_axes{\22data\22, \22model\22}>", xla.sdy.out_shardings = "#sdy.sharding_per_value<[<@mesh, [{\22data\22}, {}]>, <@mesh, [{}, {\22model\22}]>]>"}} : (tensor<8x32xf32>, tensor<32x64xf32>) -> (tensor<8x64xf32>, tensor<32x32xf32>)
    %4:2 = stablehlo.custom_call @xla.sdy.LocalToGlobalShape(%3#0, %3#1) {has_side_effect = true} : (tensor<8x64xf32>, tensor<32x32xf32>) -> (tensor<32x64xf32>, tensor<32x64xf32>)
    %5 = stablehlo.sine %arg0 : tensor<32x64xf32>
    stablehlo.custom_call @xla.sdy.ShardingGroup(%4#0) {has_side_effect = true, mhlo.frontend_attributes = {xla.sdy.sharding_group_id = "0 : i64"}} : (tensor<32x64xf32>) -> ()
    stablehlo.custom_call @xla.sdy.ShardingGroup(%5) {has_side_effect = true, mhlo.frontend_attributes = {xla.sdy.sharding_group_id = "0 : i64"}} : (tensor<32x64xf32>) -> ()
    %6 = call @xla.sdy.manual_computation_body_0() {mhlo.frontend_attributes = {xla.sdy.in_shardings = "#sdy.sharding_per_value<[]>", xla.sdy.manual_axes = "#sdy<manual_axes{\22data\22, \22model\22}>", xla.sdy.out_shardings = "#sdy.sharding_per_value<[<@mesh, [{\22data\22}]>]>"}} : () -> tensor<1xi32>
    %7 = stablehlo.custom_call @xla.sdy.LocalToGlobalShape(%6) {has_side_effect = true} : (tensor<1xi32>) -> tensor<4xi32>
    %8 = stablehlo.custom_call @xla.sdy.FuncResultSharding(%4#0) {has_side_effect = true, mhlo.frontend_attributes = {xla.sdy.sharding = "#sdy.sharding_per_value<[<@mesh, [{\22data\22}, {}]>]>"}} : (tensor<32x64xf32>) -> tensor<32x64xf32>
    %9 = stablehlo.custom_call @xla.sdy.FuncResultSharding(%5) {has_side_effect = true, mhlo.frontend_attributes = {xla.sdy.sharding = "#sdy.sharding_per_value<[<@mesh, [{}, {\22model\22}]>]>"}} : (tensor<32x64xf32>) -> tensor<32x64xf32>
    return %8, %4#1, %9, %7 : tensor<32x64xf32>, tensor<32x64xf32>, tensor<32x64xf32>, tensor<4xi32>
  }
  func.func @xla.sdy.manual_computation_body(%arg0: tensor<8x32xf32>, %arg1: tensor<32x64xf32>) -> (tensor<8x64xf32>, tensor<32x32xf32>) {
    %0 = stablehlo.dot_general %arg0, %arg1, contracting_dims = [1] x [0] : (tensor<8x32xf32>, tensor<32x64xf32>) -> tensor<8x64xf32>
    %1 = "stablehlo.all_reduce"(%0) <{channel_handle = #stablehlo.channel_handle<handle = 1, type = 0>, replica_groups = dense<[[0, 1], [2, 3], [4, 5], [6, 7]]> : tensor<4x2xi64>, use_global_device_ids}> ({
    ^bb0(%arg2: tensor<f32>, %arg3: tensor<f32>):
      %3 = stablehlo.add %arg2, %arg3 : tensor<f32>
      stablehlo.return %3 : tensor<f32>
    }) : (tensor<8x64xf32>) -> tensor<8x64xf32>
    %2 = "stablehlo.all_gather"(%arg0) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 2, type = 0>, replica_groups = dense<[[0, 2, 4, 6], [1, 3, 5, 7]]> : tensor<2x4xi64>, use_global_device_ids}> : (tensor<8x32xf32>) -> tensor<32x32xf32>
    return %1, %2 : tensor<8x64xf32>, tensor<32x32xf32>
  }
  func.func @xla.sdy.manual_computation_body_0() -> tensor<1xi32> {
    %c = stablehlo.constant dense<2> : tensor<ui32>
    %c_0 = stablehlo.constant dense<4> : tensor<ui32>
    %0 = stablehlo.partition_id : tensor<ui32>
    %1 = stablehlo.divide %0, %c : tensor<ui32>
    %2 = stablehlo.remainder %1, %c_0 : tensor<ui32>
    %3 = stablehlo.convert %2 : (tensor<ui32>) -> tensor<i32>
    %4 = stablehlo.broadcast_in_dim %3, dims = [] : (tensor<i32>) -> tensor<1xi32>
    return %4 : tensor<1xi32>
  }
}
