// RUN: --verify-diagnostics

func.func @f() {
  // expected-error @+1 {{the number of dynamic sizes must be 1, but is 0}}
  %0 = memref.alloc() : memref<?xf32>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{the number of symbols must be 1 for this layout, but is 0}}
  %0 = memref.alloc() : memref<4xf32, strided<[?]>>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{the attribute 'alignment' must be a power of two, but is 3 : i64}}
  %0 = memref.alloca() alignment = 3 : memref<4xf32>
  return
}

// -----

// expected-error @+1 {{a buffer on the stack must be in a function or an alloca_scope}}
%0 = memref.alloca() : memref<4xf32>

// -----

func.func @f(%v: memref<8xi32>) {
  // expected-error @+1 {{the number of dynamic sizes must be 1, but is 0}}
  %0 = memref.realloc %v : memref<8xi32> to memref<?xi32>
  return
}

// -----

func.func @f(%f: f32) {
  %0 = memref.alloca_scope -> (i32) {
    // expected-error @+1 {{the operands must have the types of the enclosing op's results}}
    memref.alloca_scope.return %f : f32
  }
  return
}

// -----

func.func @f(%m: memref<4x?xf32>, %i: index) {
  // expected-error @+1 {{the number of indices must be 2 for memref<4x?xf32>, but is 1}}
  %0 = memref.load %m[%i] : memref<4x?xf32>
  return
}

// -----

func.func @f(%m: memref<4x?xf32>, %i: index, %f: f32) {
  // expected-error @+1 {{'addi' needs an integer}}
  %0 = memref.atomic_rmw addi %f, %m[%i, %i] : (f32, memref<4x?xf32>) -> f32
  return
}

// -----

func.func @f(%i: index, %v: memref<8xi32>) {
  %0 = memref.generic_atomic_rmw %v[%i] : memref<8xi32> {
  ^bb0(%old: i32):
    // expected-error @+1 {{the body of an atomic update cannot have effects}}
    memref.store %old, %v[%i] : memref<8xi32>
    memref.atomic_yield %old : i32
  }
  return
}

// -----

func.func @f(%i: index, %v: memref<8xi32>) {
  // expected-error @+1 {{the attribute 'localityHint' must be an i32, at least 0, at most 3, but is 4 : i32}}
  memref.prefetch %v[%i], write, locality<4>, data : memref<8xi32>
  return
}

// -----

func.func @f(%m: memref<4x?xf32>, %i: index, %v: memref<8xi32>) {
  // expected-error @+1 {{the operands must be a source, a target, a count and a tag, each buffer with all its}}
  memref.dma_start %m[%i, %i], %m[%i, %i], %i, %v[%i], %i : memref<4x?xf32>, memref<4x?xf32>, memref<8xi32>
  return
}

// -----

func.func @f(%i: index, %v: memref<8xi32>) {
  // expected-error @+1 {{the number of indices must be 1 for memref<8xi32>, but is 0}}
  memref.dma_wait %v[], %i : memref<8xi32>
  return
}

// -----

func.func @f(%v: memref<8xi32>) {
  // expected-error @+1 {{a cast keeps the offset and strides}}
  %0 = memref.cast %v : memref<8xi32> to memref<8xi32, strided<[2]>>
  return
}

// -----

func.func @f(%v: memref<8xi32>) {
  // expected-error @+1 {{only the memory space may change}}
  %0 = memref.memory_space_cast %v : memref<8xi32> to memref<?xi32, 1>
  return
}

// -----

func.func @f(%m: memref<4x?xf32>, %n: memref<2xindex>) {
  // expected-error @+1 {{the length of the shape must be the rank of the result, or both unknown}}
  %0 = memref.reshape %m(%n) : (memref<4x?xf32>, memref<2xindex>) -> memref<*xf32>
  return
}

// -----

func.func @f(%m: memref<4x?xf32>) {
  // expected-error @+1 {{the result must be memref<?x4xf32, strided<[1, ?]>>, but is memref<?x4xf32>}}
  %0 = memref.transpose %m (i, j) -> (j, i) : memref<4x?xf32> to memref<?x4xf32>
  return
}

// -----

func.func @f(%i: index, %bytes: memref<64xi8>) {
  // expected-error @+1 {{the number of dynamic sizes must be 1, but is 0}}
  %0 = memref.view %bytes[%i][] : memref<64xi8> to memref<?xf32>
  return
}

// -----

func.func @f(%v: memref<8xi32>) {
  // expected-error @+1 {{each offset must be the same in the op and in the result type, or dynamic in both}}
  %0 = memref.reinterpret_cast %v to offset: [1], sizes: [4], strides: [1] : memref<8xi32> to memref<4xi32>
  return
}

// -----

func.func @f(%v: memref<8xi32>) {
  // expected-error @+1 {{each size must be the same in the op and in the result type, or dynamic in both}}
  %0 = memref.reinterpret_cast %v to offset: [0], sizes: [4], strides: [1] : memref<8xi32> to memref<?xi32>
  return
}

// -----

func.func @f(%v: memref<8xi32>) {
  // expected-error @+1 {{the result must be memref<4xi32, strided<[1], offset: 2>>, or that without some}}
  %0 = memref.subview %v[2] [4] [1] : memref<8xi32> to memref<4xi32>
  return
}

// -----

func.func @f(%v: memref<8xi32>) {
  // expected-error @+1 {{the view reaches outside dimension 0 of the source}}
  %0 = memref.subview %v[0] [5] [2] : memref<8xi32> to memref<5xi32, strided<[2]>>
  return
}

// -----

func.func @f(%v: memref<8xi32>) {
  // expected-error @+1 {{collapsed dimension 0 must be the product of its group, and dynamic just if one there is}}
  %0 = memref.expand_shape %v [[0, 1]] output_shape [2, 3] : memref<8xi32> into memref<2x3xi32>
  return
}

// -----

func.func @f(%v: memref<8xi32>) {
  // expected-error @+1 {{the groups must list the dimensions in order from 0}}
  %0 = memref.expand_shape %v [[1, 0]] output_shape [2, 4] : memref<8xi32> into memref<2x4xi32>
  return
}

// -----

func.func @f(%s: memref<8x1x6xf32, strided<[12, 6, 1], offset: 3>>) {
  // expected-error @+1 {{only contiguous dimensions can be merged}}
  %0 = memref.collapse_shape %s [[0, 1, 2]] : memref<8x1x6xf32, strided<[12, 6, 1], offset: 3>> into memref<48xf32, strided<[1], offset: 3>>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{there is no global @missing}}
  %0 = memref.get_global @missing : memref<2xf32>
  return
}

// -----

// expected-error @+1 {{a global must be a memref with a static shape}}
memref.global @g : memref<?xf32>
