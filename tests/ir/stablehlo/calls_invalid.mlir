// RUN: --verify-diagnostics
// Custom calls and composites: each case breaks one rule.

func.func @custom_call(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{backend_config must be a dictionary with api_version 4, and a string with any other}}
  %0 = stablehlo.custom_call @f(%arg0) {backend_config = {n = 3}} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @custom_call_2(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{needs both operand_layouts and result_layouts, or neither}}
  %0 = stablehlo.custom_call @f(%arg0) {operand_layouts = [dense<0> : tensor<1xindex>]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @custom_call_3(%arg0: tensor<2x3xf32>) {
  // expected-error @+1 {{operand_layouts names dimension 1, which is already in use}}
  stablehlo.custom_call @f(%arg0) {operand_layouts = [dense<1> : tensor<2xindex>], result_layouts = []} : (tensor<2x3xf32>) -> ()
  return
}

// -----

func.func @custom_call_4(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{an alias names part [] of operand 1, which does not exist}}
  %0 = stablehlo.custom_call @f(%arg0) {output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 1, operand_tuple_indices = []>]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @custom_call_5(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{an alias names part [0] of the results, which does not exist}}
  %0 = stablehlo.custom_call @f(%arg0) {output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [0], operand_index = 0, operand_tuple_indices = []>]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @custom_call_6(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{an alias joins the types tensor<4xf32> and tensor<5xf32>}}
  %0 = stablehlo.custom_call @f(%arg0) {output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]} : (tensor<4xf32>) -> tensor<5xf32>
  return
}

// -----

func.func @custom_call_7(%arg0: memref<4xf32>) {
  // expected-error @+1 {{the buffer in part [1] of the results must be an alias of an operand}}
  %0 = stablehlo.custom_call @f(%arg0) : (memref<4xf32>) -> tuple<tensor<2xf32>, memref<4xf32>>
  return
}

// -----

func.func @custom_call_8() {
  // expected-error @+1 {{@CreateBuffer must return one memref}}
  %0 = stablehlo.custom_call @CreateBuffer() : () -> tensor<4xf32>
  return
}

// -----

func.func @custom_call_9(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{@Pin cannot turn tensor<4xf32> into memref<5xf32>}}
  %0 = stablehlo.custom_call @Pin(%arg0) : (tensor<4xf32>) -> memref<5xf32>
  return
}

// -----

func.func @custom_call_10(%arg0: memref<4xf32>) {
  // expected-error @+1 {{@FanIn must take two or more memrefs}}
  %0 = stablehlo.custom_call @FanIn(%arg0) : (memref<4xf32>) -> memref<4xf32>
  return
}

// -----

func.func @composite(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{its name must look like "namespace.op", but is "identity"}}
  stablehlo.composite "identity" %arg0 {decomposition = @composite} : (tensor<4xf32>) -> ()
  return
}

// -----

func.func @composite_2(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{its decomposition @missing is not a function}}
  stablehlo.composite "demo.identity" %arg0 {decomposition = @missing} : (tensor<4xf32>) -> ()
  return
}

// -----

func.func @composite_3(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{has the type (tensor<4xf32>) -> tensor<4xf32>, but its decomposition has (tensor<4xf32>)}}
  %0 = stablehlo.composite "demo.identity" %arg0 {decomposition = @composite_3} : (tensor<4xf32>) -> tensor<4xf32>
  return
}
