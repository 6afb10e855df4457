// RUN: --pass-pipeline=builtin.module(inline)

// jaxlib: it keeps a call whose callee has a mosaic_gpu op.
func.func private @step(%values: vector<256xf32>, %to: memref<256xf32>, %slot: !llvm.ptr) {
  %thread = gpu.thread_id x
  %number = arith.index_cast %thread : index to i32
  %leads = nvvm.elect.sync -> i1
  %chosen = llvm.zext %leads : i1 to i32
  %sum = llvm.add %number, %chosen : i32
  llvm.store %sum, %slot : i32, !llvm.ptr
  "mosaic_gpu.vector_store"(%values, %to) : (vector<256xf32>, memref<256xf32>) -> ()
  return
}

func.func @kernel(%from: memref<256xf32>, %to: memref<256xf32>, %slot: !llvm.ptr) {
  %values = "mosaic_gpu.vector_load"(%from) : (memref<256xf32>) -> vector<256xf32>
  call @step(%values, %to, %slot) : (vector<256xf32>, memref<256xf32>, !llvm.ptr) -> ()
  return
}
