// RUN:
// Control flow, tuples and tokens: what is valid prints back as it is.

module {
  func.func @if(%arg0: tensor<i1>, %arg1: tensor<4xf32>, %arg2: tensor<?xf32>) {
    %0 = "stablehlo.if"(%arg0) ({
      stablehlo.return %arg1 : tensor<4xf32>
    }, {
      stablehlo.return %arg2 : tensor<?xf32>
    }) : (tensor<i1>) -> tensor<?xf32>
    return
  }

  func.func @case(%arg0: tensor<i32>, %arg1: tensor<4xf32>) {
    %0 = "stablehlo.case"(%arg0) ({
      stablehlo.return %arg1 : tensor<4xf32>
    }) : (tensor<i32>) -> tensor<4xf32>
    return
  }

  func.func @while(%arg0: tensor<i1>, %arg1: tensor<4xf32>) {
    %0:2 = stablehlo.while(%iterArg = %arg0, %iterArg_0 = %arg1) : tensor<i1>, tensor<4xf32> attributes {note}
    cond {
      stablehlo.return %iterArg : tensor<i1>
    } do {
      stablehlo.return %iterArg, %iterArg_0 : tensor<i1>, tensor<4xf32>
    }
    return
  }

  func.func @while_2(%arg0: tensor<i1>) {
    stablehlo.while()
    cond {
      stablehlo.return %arg0 : tensor<i1>
    } do {
      stablehlo.return 
    }
    return
  }

  func.func @optimization_barrier(%arg0: tensor<4xf32>, %arg1: !stablehlo.token) {
    %0:2 = stablehlo.optimization_barrier %arg0, %arg1 : tensor<4xf32>, !stablehlo.token
    stablehlo.optimization_barrier()
    return
  }

  func.func @tuple(%arg0: tensor<4xf32>, %arg1: tuple<!stablehlo.token>) {
    %0 = stablehlo.tuple %arg0, %arg1 : tuple<tensor<4xf32>, tuple<!stablehlo.token>>
    return
  }

  func.func @get_tuple_element(%arg0: tuple<tensor<4xf32>, !stablehlo.token>) {
    %0 = stablehlo.get_tuple_element %arg0[1] : (tuple<tensor<4xf32>, !stablehlo.token>) -> !stablehlo.token
    return
  }

  func.func @create_token() {
    %0 = stablehlo.create_token : !stablehlo.token
    return
  }

  func.func @after_all(%arg0: !stablehlo.token, %arg1: !stablehlo.token) {
    %0 = stablehlo.after_all %arg0, %arg1 : !stablehlo.token
    return
  }
}
