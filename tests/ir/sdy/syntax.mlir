// RUN:

module {
  sdy.mesh @m = <["x"=4, "y"=2]>
  sdy.mesh @reversed = <["x"=4, "y"=2], device_ids=[7, 6, 5, 4, 3, 2, 1, 0]>
  sdy.mesh @one = <[], device_ids=[3]>
  sdy.mesh @undecided = <[]>
  func.func @annotations(%arg0: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@m, [{"x":(1)2, ?}p1, {}], replicated={"y"}>}) -> (tensor<8x8xf32> {sdy.sharding = #sdy.sharding<mesh<["a"=8]>, [{?}, {"a"}]>}) {
    %0 = sdy.constant dense<1.000000e+00> : tensor<8x8xf32>
    %1 = sdy.sharding_constraint %0 <@m, [{"x", "y"}, {?}]> : tensor<8x8xf32>
    %2 = sdy.reshard %1 <@one, []> : tensor<8x8xf32>
    %3 = sdy.propagation_barrier %2 allowed_direction=BACKWARD : tensor<8x8xf32>
    sdy.sharding_group %3 group_id=4 : tensor<8x8xf32>
    %4 = stablehlo.custom_call @f(%3) {sdy.sharding_rule = #sdy.op_sharding_rule<([ij, k])->([i, l]) {i=2, j=4, k=8, l=8} reduction={j} need_replication={k} permutation={l} blocked_propagation={k}, custom>} : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %5 = sdy.data_flow_edge %4 sharding=<@m, [{}, {}], unreduced=max{"y"}> : tensor<8x8xf32>
    %6 = stablehlo.abs %arg0 {sdy.propagation_edges = #sdy.propagation_edges<[{step-2 = [{"x":(1)2 = operand-0 -> [result-0]}]}]>} : tensor<8x8xf32>
    return %5 : tensor<8x8xf32>
  }
  func.func @computations(%arg0: tensor<8x8xf32>) -> tensor<8x8xf32> {
    %0 = sdy.func_data_flow_edge %arg0 : tensor<8x8xf32>
    %1 = sdy.named_computation<"block">(%0) out_shardings=[<@m, [{}, {"y"}]>] (%arg1: tensor<8x8xf32>) {
      sdy.return %arg1 : tensor<8x8xf32>
    } : (tensor<8x8xf32>) -> tensor<8x8xf32>
    %2 = sdy.manual_computation(%1) in_shardings=[<@m, [{"x"}, {"y"}]>] out_shardings=[<@m, [{"x":(1)2}, {}]>] manual_axes={"x":(1)2} (%arg1: tensor<4x8xf32>) {
      sdy.return %arg1 : tensor<4x8xf32>
    } : (tensor<8x8xf32>) -> tensor<8x8xf32>
    return %2 : tensor<8x8xf32>
  }
  func.func @collectives(%arg0: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@m, [{"x", "y"}, {}]>}) -> tensor<8x8xf32> {
    %0 = sdy.all_to_all [{"y"}: 0->1] %arg0 out_sharding=<@m, [{"x"}, {"y"}]> : tensor<8x8xf32>
    %1 = sdy.all_gather [{"x":(2)2}, {}] %0 out_sharding=<@m, [{"x":(1)2}, {"y"}]> : tensor<8x8xf32>
    %2 = sdy.collective_permute %1 out_sharding=<@m, [{"y"}, {"x":(1)2}]> : tensor<8x8xf32>
    %3 = sdy.all_slice [{}, {"x":(2)2}] %2 out_sharding=<@m, [{"y"}, {"x"}]> : tensor<8x8xf32>
    %4 = sdy.sharded_to_unreduced [{"y"}, {}] %3 out_sharding=<@m, [{}, {"x"}], unreduced={"y"}> : tensor<8x8xf32>
    %5 = sdy.all_reduce {"y"} %4 out_sharding=<@m, [{}, {"x"}]> : tensor<8x8xf32>
    %6 = sdy.replicated_to_unreduced {"y"} %5 out_sharding=<@m, [{}, {"x"}], unreduced={"y"}> : tensor<8x8xf32>
    %7 = sdy.reduce_scatter [{"y"}, {}] %6 out_sharding=<@m, [{"y"}, {"x"}]> : tensor<8x8xf32>
    %8 = sdy.all_reduce max {"y"} %5 out_sharding=<@m, [{}, {"x"}]> : tensor<8x8xf32>
    return %7 : tensor<8x8xf32>
  }
}
