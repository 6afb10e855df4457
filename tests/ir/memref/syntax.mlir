// RUN:

func.func @allocation(%i: index, %f: f32, %v: memref<8xi32>) {
  %heap = memref.alloc(%i) alignment = 64 {note} : memref<4x?xf32>
  %0 = memref.alloca(%i)[%i] : memref<4x?xf32, strided<[?, 1]>>
  %1 = memref.realloc %v(%i) alignment = 8 : memref<8xi32> to memref<?xi32>
  memref.dealloc %heap : memref<4x?xf32>
  %2 = memref.alloca_scope -> (f32) {
    memref.alloca_scope.return %f : f32
  } {note}
  memref.alloca_scope {
  }
  return
}

// -----

func.func @elements(%m: memref<4x?xf32>, %i: index, %f: f32, %v: memref<8xi32>, %u: memref<*xf32>) {
  %0 = memref.load %m[%i, %i] nontemporal(true) alignment(4) invariant(true) : memref<4x?xf32>
  memref.store %f, %m[%i, %i] alignment(8) nontemporal(false) : memref<4x?xf32>
  %1 = memref.atomic_rmw addf %f, %m[%i, %i] : (f32, memref<4x?xf32>) -> f32
  %2 = memref.generic_atomic_rmw %v[%i] : memref<8xi32> {
  ^bb0(%old: i32):
    memref.atomic_yield %old : i32
  }
  memref.prefetch %m[%i, %i], write, locality<1>, data : memref<4x?xf32>
  memref.copy %m, %u : memref<4x?xf32> to memref<*xf32>
  memref.dma_start %m[%i, %i], %m[%i, %i], %i, %v[%i], %i, %i : memref<4x?xf32>, memref<4x?xf32>, memref<8xi32>
  memref.dma_wait %v[%i], %i : memref<8xi32>
  return
}

// -----

func.func @queries(%m: memref<4x?xf32>, %i: index, %v: memref<8xi32>, %u: memref<*xf32>) {
  %0 = memref.rank %u : memref<*xf32>
  %1 = memref.dim %u, %i : memref<*xf32>
  %2 = memref.extract_aligned_pointer_as_index %m : memref<4x?xf32> -> index
  %3:6 = memref.extract_strided_metadata %m : memref<4x?xf32> -> memref<f32>, index, index, index, index, index
  %4 = memref.assume_alignment %m, 16 : memref<4x?xf32>
  %5:2 = memref.distinct_objects %m, %v : memref<4x?xf32>, memref<8xi32>
  return
}

// -----

func.func @views(%row: memref<8xi32, strided<[1]>>, %m: memref<4x?xf32>, %s: memref<8x1x6xf32, strided<[12, 6, 1], offset: 3>>, %i: index, %v: memref<8xi32>, %n: memref<2xindex>, %bytes: memref<64xi8>, %mapped: memref<4x4xf32, affine_map<(d0, d1)[s0] -> (d0 * 8 + d1 + s0)>>) {
  %0 = memref.expand_shape %row [[0, 1]] output_shape [2, 4] : memref<8xi32, strided<[1]>> into memref<2x4xi32>
  %1 = memref.cast %m : memref<4x?xf32> to memref<?x?xf32, strided<[?, 1], offset: ?>>
  %2 = memref.memory_space_cast %m : memref<4x?xf32> to memref<4x?xf32, 1>
  %3 = memref.reshape %m(%n) : (memref<4x?xf32>, memref<2xindex>) -> memref<?x?xf32>
  %4 = memref.transpose %m (i, j) -> (j, i) : memref<4x?xf32> to memref<?x4xf32, strided<[1, ?]>>
  %5 = memref.view %bytes[%i][%i] : memref<64xi8> to memref<?xf32>
  %6 = memref.reinterpret_cast %v to offset: [0], sizes: [%i], strides: [1] : memref<8xi32> to memref<?xi32>
  %7 = memref.subview %s[1, 0, %i] [2, 1, 3] [2, 1, 1] : memref<8x1x6xf32, strided<[12, 6, 1], offset: 3>> to memref<2x3xf32, strided<[24, 1], offset: ?>>
  %8 = memref.subview %mapped[1, 0] [1, 4] [1, 1] : memref<4x4xf32, affine_map<(d0, d1)[s0] -> (d0 * 8 + d1 + s0)>> to memref<4xf32, strided<[1], offset: ?>>
  %9 = memref.expand_shape %m [[0], [1, 2]] output_shape [4, %i, 2] : memref<4x?xf32> into memref<4x?x2xf32>
  %10 = memref.expand_shape %s [[0, 1], [2], [3]] output_shape [2, 4, 1, 6] : memref<8x1x6xf32, strided<[12, 6, 1], offset: 3>> into memref<2x4x1x6xf32, strided<[48, 12, 6, 1], offset: 3>>
  %11 = memref.collapse_shape %s [[0, 1], [2]] : memref<8x1x6xf32, strided<[12, 6, 1], offset: 3>> into memref<8x6xf32, strided<[12, 1], offset: 3>>
  return
}

// -----

memref.global "private" constant @ones : memref<2xf32> = dense<1.0> alignment = 8 {note}
memref.global @scratch : memref<2xf32> = uninitialized
memref.global "public" @elsewhere : memref<2xf32>
func.func @globals() {
  %0 = memref.get_global @ones : memref<2xf32>
  return
}
