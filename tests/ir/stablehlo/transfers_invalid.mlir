// RUN: --verify-diagnostics
// Feeds and channels: each case breaks one rule.

func.func @infeed(%arg0: !stablehlo.token) {
  // expected-error @+1 {{its results must be tensors and then one token}}
  %0:2 = "stablehlo.infeed"(%arg0) : (!stablehlo.token) -> (!stablehlo.token, tensor<4xf32>)
  return
}

// -----

func.func @infeed_2(%arg0: !stablehlo.token) {
  // expected-error @+1 {{each entry of layout must be an array of integers}}
  %0:2 = "stablehlo.infeed"(%arg0) {layout = [0]} : (!stablehlo.token) -> (tensor<4xf32>, !stablehlo.token)
  return
}

// -----

func.func @outfeed(%arg0: tensor<4xf32>) {
  // expected-error @+1 {{must be !stablehlo.token, but is tensor<4xf32>}}
  %0 = "stablehlo.outfeed"(%arg0) : (tensor<4xf32>) -> !stablehlo.token
  return
}

// -----

func.func @send(%arg0: tensor<4xf32>, %arg1: !stablehlo.token) {
  // expected-error @+1 {{with is_host_transfer = false the channel must have type 1, not 2}}
  %0 = "stablehlo.send"(%arg0, %arg1) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>} : (tensor<4xf32>, !stablehlo.token) -> !stablehlo.token
  return
}

// -----

func.func @recv(%arg0: !stablehlo.token) {
  // expected-error @+1 {{with is_host_transfer = true the channel must have type 3, not 2}}
  %0:2 = "stablehlo.recv"(%arg0) {channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>, is_host_transfer = true} : (!stablehlo.token) -> (tensor<4xf32>, !stablehlo.token)
  return
}
