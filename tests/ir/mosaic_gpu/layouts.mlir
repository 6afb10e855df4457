// RUN: --mosaic-gpu-infer-layouts --verify-diagnostics

// jaxlib: its inference is written in Python, and is no pass
// A cast gives its layout to all that is computed with it, and a reduction has the rest of that.
func.func @rows(%buffer: memref<64x32xf32>, %sums: memref<64xf32>) {
  %zero = arith.constant dense<0.0> : vector<64xf32>
  %loaded = "mosaic_gpu.vector_load"(%buffer) <{optimized = false}> : (memref<64x32xf32>) -> vector<64x32xf32>
  %cast = mosaic_gpu.layout_cast x(%loaded : vector<64x32xf32>) <new_layout = #mosaic_gpu.TiledLayout<[[64, 8], [16, 8], [8, 8], [2]], warp_dims = [-7], lane_dims = [-3, -2], vector_dim = -1>>
  %sum = vector.multi_reduction <add>, %cast, %zero [1] : vector<64x32xf32> to vector<64xf32>
  "mosaic_gpu.vector_store"(%sum, %sums) <{optimized = false}> : (vector<64xf32>, memref<64xf32>) -> ()
  return
}

// -----

func.func @too_few(%buffer: memref<48xf32>) {
  // expected-error @+1 {{the 48 elements of f32[48] do not spread over 128 threads}}
  %loaded = "mosaic_gpu.vector_load"(%buffer) <{optimized = false}> : (memref<48xf32>) -> vector<48xf32>
  return
}
