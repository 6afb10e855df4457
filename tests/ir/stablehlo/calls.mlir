// RUN:
// Custom calls and composites: what is valid prints back as it is.

module {
  func.func @custom_call(%arg0: tensor<2x3xf32>, %arg1: !stablehlo.token) {
    %0 = stablehlo.custom_call @"my kernel"(%arg0, %arg1) {api_version = 4 : i32, backend_config = {n = 3 : i64}, has_side_effect = true, operand_layouts = [dense<[0, 1]> : tensor<2xindex>, dense<> : tensor<0xindex>], result_layouts = [dense<0> : tensor<1xindex>]} : (tensor<2x3xf32>, !stablehlo.token) -> tuple<tensor<4xf32>>
    return
  }

  func.func @custom_call_2(%arg0: tuple<memref<4xf32>>) {
    %0:2 = stablehlo.custom_call @f(%arg0) {output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [1], operand_index = 0, operand_tuple_indices = [0]>]} : (tuple<memref<4xf32>>) -> (tensor<2xf32>, memref<4xf32>)
    return
  }

  func.func @custom_call_3() {
    %0 = stablehlo.custom_call @CreateBuffer() : () -> memref<4xf32>
    return
  }

  func.func @custom_call_4(%arg0: tensor<4xf32>) {
    %0 = stablehlo.custom_call @Pin(%arg0) : (tensor<4xf32>) -> memref<4xf32>
    return
  }

  func.func @custom_call_5(%arg0: memref<4xf32>) {
    %0 = stablehlo.custom_call @Unpin(%arg0) : (memref<4xf32>) -> tensor<4xf32>
    return
  }

  func.func @custom_call_6(%arg0: memref<4xf32>) {
    %0:2 = stablehlo.custom_call @FanOut(%arg0) : (memref<4xf32>) -> (memref<4xf32>, memref<4xf32>)
    return
  }

  func.func @custom_call_7(%arg0: memref<4xf32>, %arg1: memref<4xf32>) {
    %0 = stablehlo.custom_call @FanIn(%arg0, %arg1) : (memref<4xf32>, memref<4xf32>) -> memref<4xf32>
    return
  }

  func.func @composite(%arg0: tensor<4xf32>) {
    stablehlo.composite "demo.identity" %arg0 {composite_attributes = {n = 1 : i64}, decomposition = @composite, version = 2 : i32} : (tensor<4xf32>) -> ()
    return
  }
}
