// RUN: --pass-pipeline=builtin.module(generate-runtime-verification,cse,canonicalize)

// jaxlib: links no op into this pass, so it changes nothing
func.func @buffers(%m: memref<?x4xf32>, %u: memref<*xf32>, %i: index) -> index {
  %c3 = arith.constant 3 : index
  %x = memref.load %m[%i, %c3] : memref<?x4xf32> loc("load")
  %r = memref.cast %u : memref<*xf32> to memref<2x4xf32> loc("cast")
  memref.copy %m, %r : memref<?x4xf32> to memref<2x4xf32> loc("copy")
  %d = memref.dim %m, %i : memref<?x4xf32> loc("dim")
  return %d : index
}

// -----

// Only the last slice, and the negative index, are certainly wrong.
// jaxlib: links no op into this pass, so it changes nothing
func.func @tensors(%t: tensor<8xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c8 = arith.constant 8 : index
  %minus = arith.constant -1 : index
  %0 = tensor.extract_slice %t[1] [%c4] [2] : tensor<8xf32> to tensor<?xf32> loc("fits")
  %1 = tensor.extract_slice %t[%c8] [%c0] [1] : tensor<8xf32> to tensor<?xf32> loc("empty")
  %2 = tensor.insert_slice %0 into %t[2] [%c4] [2] : tensor<?xf32> into tensor<8xf32> loc("too far")
  %3 = tensor.insert %x into %t[%minus] : tensor<8xf32> loc("negative")
  return
}
