// RUN: --verify-diagnostics --allow-unregistered-dialect '--pass-pipeline=builtin.module(mosaic_gpu-serde{serialize=true target-version=2})'

// jaxlib: it keeps the operand groups of today, and then cannot read the result.
func.func @kernel(%one: index, %map: !llvm.ptr, %tile: !llvm.ptr<3>, %i: i32) {
  gpu.launch blocks(%a, %b, %c) in (%d = %one, %e = %one, %f = %one) threads(%g, %h, %j) in (%k = %one, %l = %one, %m = %one) {
    nvvm.cp.async.bulk.tensor.global.shared.cta %map, %tile, box[%i] : !llvm.ptr, !llvm.ptr<3>
    gpu.terminator
  }
  return
}

// -----

// jaxlib: it writes the operand all the same.
func.func @kernel(%map: !llvm.ptr, %tile: !llvm.ptr<3>, %i: i32, %hint: i64) {
  // expected-error @+1 {{has the operand 'l2CacheHint', which needs version 3, not 2}}
  nvvm.cp.async.bulk.tensor.global.shared.cta %map, %tile, box[%i] l2_cache_hint = %hint : !llvm.ptr, !llvm.ptr<3>
  return
}

// -----

func.func @flags(%a: i32) {
  %0 = llvm.add %a, %a overflow<nsw> : i32
  return
}
