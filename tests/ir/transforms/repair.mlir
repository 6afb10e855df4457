// RUN: --inline

// jaxlib: leaves the collectives without the shardings of their operands, and fails
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func private @collectives(%a: tensor<8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x", "y"}, {}]>})
    -> (tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) {
  %0 = sdy.all_gather [{"y"}, {}] %a out_sharding=<@mesh, [{"x"}, {}]> : tensor<8x8xf32>
  %1 = sdy.all_to_all [{"y"}: 0->1] %a out_sharding=<@mesh, [{"x"}, {"y"}]> : tensor<8x8xf32>
  %2 = sdy.collective_permute %a out_sharding=<@mesh, [{"y", "x"}, {}]> : tensor<8x8xf32>
  %3 = sdy.sharded_to_unreduced [{"y"}, {}] %a out_sharding=<@mesh, [{"x"}, {}], unreduced={"y"}> : tensor<8x8xf32>
  return %0, %1, %2, %3 : tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>
}
func.func @main(%a: tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>) {
  %0:4 = call @collectives(%a) : (tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>)
  return %0#0, %0#1, %0#2, %0#3 : tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>, tensor<8x8xf32>
}

// -----

// jaxlib: fails, as above
// The partial sums are left for the collective to add.
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func private @total(%a: tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}], unreduced={"y"}>}) -> tensor<8xf32> {
  %0 = sdy.all_reduce {"y"} %a out_sharding=<@mesh, [{"x"}]> : tensor<8xf32>
  return %0 : tensor<8xf32>
}
func.func @main(%a: tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}], unreduced={"y"}>}) -> tensor<8xf32> {
  %0 = call @total(%a) : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// jaxlib: leaves edges that follow no call and no argument, and fails
sdy.mesh @mesh = <["x"=2]>
func.func private @edges(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = sdy.func_data_flow_edge %a {sdy.sharding = #sdy.sharding_per_value<[<@mesh, [{"x"}]>]>} : tensor<8xf32>
  %1 = stablehlo.abs %0 : tensor<8xf32>
  return %1 : tensor<8xf32>
}
func.func @main(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = stablehlo.negate %a : tensor<8xf32>
  %1 = call @edges(%0) : (tensor<8xf32>) -> tensor<8xf32>
  %2 = sdy.func_data_flow_edge %1 : tensor<8xf32>
  return %2 : tensor<8xf32>
}

// -----

// jaxlib: finds that the constant is not the result's shape, and fails
func.func private @reshape(%a: tensor<?xf32>, %shape: tensor<2xi32>) -> tensor<2x4xf32> {
  %0 = stablehlo.dynamic_reshape %a, %shape : (tensor<?xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}
func.func @main(%a: tensor<?xf32>) -> (tensor<2x4xf32>, tensor<2x4xf32>) {
  %fits = stablehlo.constant dense<[2, 4]> : tensor<2xi32>
  %differs = stablehlo.constant dense<3> : tensor<2xi32>
  %0 = call @reshape(%a, %fits) : (tensor<?xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  %1 = call @reshape(%a, %differs) : (tensor<?xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  return %0, %1 : tensor<2x4xf32>, tensor<2x4xf32>
}

// -----

// jaxlib: finds that the step is zero, and fails
func.func private @fill(%step: index, %n: index, %m: memref<?xindex>) {
  %c0 = arith.constant 0 : index
  scf.parallel (%i) = (%c0) to (%n) step (%step) {
    memref.store %i, %m[%i] : memref<?xindex>
  }
  return
}
func.func @main(%n: index, %m: memref<?xindex>) {
  %c0 = arith.constant 0 : index
  call @fill(%c0, %n, %m) : (index, index, memref<?xindex>) -> ()
  return
}

// -----

// jaxlib: puts a sharding along "x" where that axis is manual, and fails
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func private @g(%a: tensor<4xf32>) -> tensor<4xf32> {
  %0 = sdy.sharding_constraint %a <@mesh, [{"x"}]> : tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @main(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = sdy.manual_computation(%a) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[<@mesh, [{"x"}]>] manual_axes={"x"} (%b: tensor<4xf32>) {
    %1 = func.call @g(%b) : (tensor<4xf32>) -> tensor<4xf32>
    sdy.return %1 : tensor<4xf32>
  } : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// jaxlib: turns an unreduced max into a sum, and fails
sdy.mesh @mesh = <["x"=2, "y"=2]>
func.func private @g(%a: tensor<4xf32>) -> tensor<4xf32> {
  %0 = sdy.reshard %a <@mesh, [{}], unreduced={"x"}> : tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @main(%a: tensor<4xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}], unreduced=max{"x"}>}) -> tensor<4xf32> {
  %1 = func.call @g(%a) : (tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}
