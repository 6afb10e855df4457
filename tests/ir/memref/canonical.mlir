// RUN: --pass-pipeline=builtin.module(canonicalize)

// Constant sizes move into the type, and a buffer that is never read goes.
func.func @allocations(%i: index, %f: f32) -> (memref<?x?xf32>, index, index) {
  %c4 = arith.constant 4 : index
  %a = memref.alloc(%c4, %i) alignment = 8 : memref<?x?xf32>
  %b = memref.alloca() : memref<f32>
  memref.store %f, %b[] : memref<f32>
  %c1 = arith.constant 1 : index
  %s = memref.dim %a, %c1 : memref<?x?xf32>
  %r = memref.rank %a : memref<?x?xf32>
  return %a, %s, %r : memref<?x?xf32>, index, index
}

// -----

// Users look through casts.
func.func @casts(%m: memref<4x6xf32>, %d: memref<?x?xf32>, %i: index) -> (f32, memref<f32>, index, index, memref<?xf32>) {
  %a = memref.cast %m : memref<4x6xf32> to memref<?x6xf32>
  %b = memref.cast %a : memref<?x6xf32> to memref<?x?xf32>
  %x = memref.load %b[%i, %i] : memref<?x?xf32>
  memref.copy %b, %d : memref<?x?xf32> to memref<?x?xf32>
  memref.copy %d, %d : memref<?x?xf32> to memref<?x?xf32>
  %p:6 = memref.extract_strided_metadata %b : memref<?x?xf32> -> memref<f32>, index, index, index, index, index
  %c = memref.collapse_shape %b [[0, 1]] : memref<?x?xf32> into memref<?xf32>
  return %x, %p#0, %p#3, %p#4, %c : f32, memref<f32>, index, index, memref<?xf32>
}

// -----

func.func @subviews(%m: memref<4x6xf32>) -> (memref<?xf32, strided<[1], offset: ?>>, memref<4x6xf32, strided<[6, 1]>>) {
  %c2 = arith.constant 2 : index
  %a = memref.cast %m : memref<4x6xf32> to memref<?x?xf32>
  %b = memref.subview %a[%c2, 2] [1, %c2] [1, 1] : memref<?x?xf32> to memref<?xf32, strided<[1], offset: ?>>
  %c = memref.subview %m[0, 0] [4, 6] [1, 1] : memref<4x6xf32> to memref<4x6xf32, strided<[6, 1]>>
  return %b, %c : memref<?xf32, strided<[1], offset: ?>>, memref<4x6xf32, strided<[6, 1]>>
}

// -----

func.func @reinterpretations(%d: memref<?x?xf32>, %i: index, %bytes: memref<64xi8>) -> (memref<?x?xf32>, memref<?xf32, strided<[1], offset: ?>>, memref<?xf32>) {
  %c2 = arith.constant 2 : index
  %p:6 = memref.extract_strided_metadata %d : memref<?x?xf32> -> memref<f32>, index, index, index, index, index
  %a = memref.reinterpret_cast %p#0 to offset: [0], sizes: [%p#2, %p#3], strides: [%p#4, 1] : memref<f32> to memref<?x?xf32>
  %b = memref.reinterpret_cast %p#0 to offset: [%c2], sizes: [%c2], strides: [1] : memref<f32> to memref<?xf32, strided<[1], offset: ?>>
  %v = memref.view %bytes[%i][%c2] : memref<64xi8> to memref<?xf32>
  return %a, %b, %v : memref<?x?xf32>, memref<?xf32, strided<[1], offset: ?>>, memref<?xf32>
}

// -----

func.func @transposes(%m: memref<4x6xf32>) -> (memref<4x6xf32>) {
  %a = memref.transpose %m (i, j) -> (j, i) : memref<4x6xf32> to memref<6x4xf32, strided<[1, 6]>>
  %b = memref.transpose %a (i, j) -> (j, i) : memref<6x4xf32, strided<[1, 6]>> to memref<4x6xf32>
  return %b : memref<4x6xf32>
}

// -----

func.func @reshapes(%m: memref<4x6xf32>, %i: index, %n: memref<2xi32>, %big: memref<2x3x4x5xf32>) -> (memref<2x3x20xf32>, memref<4x2x3xf32>, memref<4x6xf32>, index) {
  %a = memref.collapse_shape %big [[0, 1], [2], [3]] : memref<2x3x4x5xf32> into memref<6x4x5xf32>
  %b = memref.collapse_shape %a [[0], [1, 2]] : memref<6x4x5xf32> into memref<6x20xf32>
  %c = memref.expand_shape %b [[0, 1], [2]] output_shape [2, 3, 20] : memref<6x20xf32> into memref<2x3x20xf32>
  %e = memref.expand_shape %m [[0, 1], [2, 3]] output_shape [2, 2, 2, 3] : memref<4x6xf32> into memref<2x2x2x3xf32>
  %g = memref.collapse_shape %e [[0, 1], [2], [3]] : memref<2x2x2x3xf32> into memref<4x2x3xf32>
  %h = memref.collapse_shape %e [[0, 1], [2, 3]] : memref<2x2x2x3xf32> into memref<4x6xf32>
  %r = memref.reshape %m(%n) : (memref<4x6xf32>, memref<2xi32>) -> memref<?x?xf32>
  %s = memref.dim %r, %i : memref<?x?xf32>
  return %c, %g, %h, %s : memref<2x3x20xf32>, memref<4x2x3xf32>, memref<4x6xf32>, index
}

// -----

func.func @scopes(%m: memref<4x6xf32>, %i: index) -> (f32, memref<4x6xf32>) {
  %a = memref.alloca_scope -> (f32) {
    %x = memref.load %m[%i, %i] : memref<4x6xf32>
    memref.alloca_scope.return %x : f32
  }
  %b = memref.assume_alignment %m, 8 : memref<4x6xf32>
  %c = memref.assume_alignment %b, 8 : memref<4x6xf32>
  %e = memref.memory_space_cast %c : memref<4x6xf32> to memref<4x6xf32, 1>
  %g = memref.memory_space_cast %e : memref<4x6xf32, 1> to memref<4x6xf32>
  return %a, %g : f32, memref<4x6xf32>
}

// -----

memref.global "private" constant @ones : memref<2xf32> = dense<1.0>
func.func @constant_global(%i: index) -> f32 {
  %0 = memref.get_global @ones : memref<2xf32>
  %1 = memref.load %0[%i] : memref<2xf32>
  return %1 : f32
}
