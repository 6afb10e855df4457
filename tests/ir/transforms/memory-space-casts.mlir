// RUN: --pass-pipeline=builtin.module(bubble-down-memory-space-casts)

func.func @f(%n: index, %g: memref<?x8xf32, 1>, %v: vector<4xf32>, %mask: vector<4xi1>, %f: f32, %h: memref<4xf32>, %ix: vector<4xindex>) -> (memref<?xf32>, memref<?x8xf32, 1>) {
  %c = memref.memory_space_cast %g : memref<?x8xf32, 1> to memref<?x8xf32>
  %x = memref.load %c[%n, %n] : memref<?x8xf32>
  memref.store %x, %c[%n, %n] : memref<?x8xf32>
  %s = memref.subview %c[1, 0] [2, 4] [1, 1] : memref<?x8xf32> to memref<2x4xf32, strided<[8, 1], offset: 8>>
  %y = vector.load %s[%n, %n] : memref<2x4xf32, strided<[8, 1], offset: 8>>, vector<4xf32>
  vector.store %y, %c[%n, %n] : memref<?x8xf32>, vector<4xf32>
  %k = memref.collapse_shape %c [[0, 1]] : memref<?x8xf32> into memref<?xf32>
  %d = memref.dim %k, %n : memref<?xf32>
  %t = vector.transfer_read %k[%d], %f : memref<?xf32>, vector<4xf32>
  vector.transfer_write %t, %k[%d] : vector<4xf32>, memref<?xf32>
  %l = vector.maskedload %k[%n], %mask, %v : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %k[%n], %mask, %l : memref<?xf32>, vector<4xi1>, vector<4xf32>
  %e = vector.expandload %k[%n], %mask, %v : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %k[%n], %mask, %e : memref<?xf32>, vector<4xi1>, vector<4xf32>
  %ga = vector.gather %k[%n][%ix], %mask, %v : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %k[%n][%ix], %mask, %ga : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32>
  %q = memref.cast %k : memref<?xf32> to memref<4xf32>
  memref.copy %q, %h : memref<4xf32> to memref<4xf32>
  %z = memref.atomic_rmw addf %f, %q[%n] : (f32, memref<4xf32>) -> f32
  memref.prefetch %q[%n], read, locality<1>, data : memref<4xf32>
  %a = memref.assume_alignment %c, 16 : memref<?x8xf32>
  %tr = memref.transpose %a (i, j) -> (j, i) : memref<?x8xf32> to memref<8x?xf32, strided<[1, 8]>>
  memref.store %x, %tr[%n, %n] : memref<8x?xf32, strided<[1, 8]>>
  %rc = memref.reinterpret_cast %c to offset: [0], sizes: [4], strides: [1] : memref<?x8xf32> to memref<4xf32>
  %ex = memref.expand_shape %rc [[0, 1]] output_shape [2, 2] : memref<4xf32> into memref<2x2xf32>
  memref.store %x, %ex[%n, %n] : memref<2x2xf32>
  %tc = vector.type_cast %rc : memref<4xf32> to memref<vector<4xf32>>
  memref.store %v, %tc[] : memref<vector<4xf32>>
  %back = memref.memory_space_cast %c : memref<?x8xf32> to memref<?x8xf32, 1>
  %other = memref.memory_space_cast %h : memref<4xf32> to memref<4xf32, 3>
  memref.store %x, %other[%n] : memref<4xf32, 3>
  return %k, %back : memref<?xf32>, memref<?x8xf32, 1>
}
func.func @g(%b: memref<64xi8, 1>, %n: index, %sh: memref<1xindex>, %f: f32) {
  %c = memref.memory_space_cast %b : memref<64xi8, 1> to memref<64xi8>
  %v = memref.view %c[%n][] : memref<64xi8> to memref<2x2xf32>
  %r = memref.reshape %v(%sh) : (memref<2x2xf32>, memref<1xindex>) -> memref<4xf32>
  memref.store %f, %r[%n] : memref<4xf32>
  return
}
