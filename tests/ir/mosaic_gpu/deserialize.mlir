// RUN: --verify-diagnostics --allow-unregistered-dialect --pass-pipeline=builtin.module(mosaic_gpu-serde{serialize=false})

module attributes {stable_mosaic_gpu.version = 1} {
  "stable_mosaic_gpu.func.func"() ({
  ^bb0(%x: f32, %at: index, %barrier: !llvm.ptr<3>, %n: i32, %on: i1, %map: !llvm.ptr):
    %0 = "stable_mosaic_gpu.vector.splat"(%x) : (f32) -> vector<4xf32>
    %1 = "stable_mosaic_gpu.vector.extractelement"(%0, %at) : (vector<4xf32>, index) -> f32
    %2 = "stable_mosaic_gpu.vector.insertelement"(%1, %0, %at) : (f32, vector<4xf32>, index) -> vector<4xf32>
    "stable_mosaic_gpu.nvvm.mbarrier.init.shared"(%barrier, %n, %on) : (!llvm.ptr<3>, i32, i1) -> ()
    "stable_mosaic_gpu.nvvm.mbarrier.arrive.expect_tx.shared"(%barrier, %n, %on) : (!llvm.ptr<3>, i32, i1) -> ()
    "stable_mosaic_gpu.nvvm.mbarrier.try_wait.parity.shared"(%barrier, %n, %n) : (!llvm.ptr<3>, i32, i32) -> ()
    "stable_mosaic_gpu.nvvm.cp.async.bulk.tensor.global.shared.cta"(%map, %barrier, %n, %on) {operandSegmentSizes = array<i32: 1, 1, 1, 1>} : (!llvm.ptr, !llvm.ptr<3>, i32, i1) -> ()
    "stable_mosaic_gpu.func.return"() : () -> ()
  }) {function_type = (f32, index, !llvm.ptr<3>, i32, i1, !llvm.ptr) -> (), sym_name = "kernel"} : () -> ()
}

// -----

// expected-error @+1 {{cannot have the Mosaic GPU version 10: the versions are 1 to 9}}
module attributes {stable_mosaic_gpu.version = 10} {}

// -----

// expected-error @+1 {{lacks the integer attribute 'stable_mosaic_gpu.version'}}
module {}

// -----

module attributes {stable_mosaic_gpu.version = 9} {
  // expected-error @+1 {{is not serialized, but its module is}}
  %0 = arith.constant 1 : i32
}
