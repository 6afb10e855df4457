// RUN: --verify-diagnostics

func.func @f(%v2: vector<2xf32>) {
  // expected-error @+1 {{cannot broadcast}}
  %0 = vector.broadcast %v2 : vector<2xf32> to vector<4xf32>
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @+1 {{must be equal}}
  %0 = vector.broadcast %i : i32 to vector<4xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{as many elements}}
  %0 = vector.shape_cast %v : vector<4xf32> to vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{of as many bits}}
  %0 = vector.bitcast %v : vector<4xf32> to vector<4xf16>
  return
}

// -----

func.func @f(%w: vector<4x4xf32>) {
  // expected-error @+1 {{is no order of 2 dimensions}}
  %0 = vector.transpose %w, [0, 0] : vector<4x4xf32> to vector<4x4xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>, %v1: vector<1xf32>) {
  // expected-error @+1 {{out of range for 5 entries}}
  %0 = vector.shuffle %v, %v1 [5] : vector<4xf32>, vector<1xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>, %w: vector<4x4xf32>) {
  // expected-error @+1 {{differ only in their first dimension}}
  %0 = vector.shuffle %v, %w [0] : vector<4xf32>, vector<4x4xf32>
  return
}

// -----

func.func @f(%v1: vector<1xf32>) {
  // expected-error @+1 {{must be even}}
  %0:2 = vector.deinterleave %v1 : vector<1xf32> -> vector<1xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{out of range for size 4}}
  %0 = vector.extract %v[4] : f32 from vector<4xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{too many for rank 1}}
  %0 = vector.extract %v[0, 0] : f32 from vector<4xf32>
  return
}

// -----

func.func @f(%f: f32, %w: vector<4x4xf32>) {
  // expected-error @+1 {{the position holds}}
  %0 = vector.insert %f, %w [0] : f32 into vector<4x4xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{not inside a dimension of 4}}
  %0 = vector.extract_strided_slice %v offsets = [3], sizes = [2], strides = [1] : vector<4xf32> to vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>, %v2: vector<2xf32>) {
  // expected-error @+1 {{each stride must be 1}}
  %0 = vector.insert_strided_slice %v2, %v offsets = [0], strides = [2] : vector<2xf32> into vector<4xf32>
  return
}

// -----

func.func @f(%vs: vector<[4]xf32>) {
  // expected-error @+1 {{must be a multiple}}
  %0 = vector.scalable.extract %vs[1] : vector<2xf32> from vector<[4]xf32>
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{do not make a}}
  %0 = vector.from_elements %f : vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>) {
  // expected-error @+1 {{cannot combine elements of f32}}
  %0 = vector.reduction <and>, %v : vector<4xf32> into f32
  return
}

// -----

func.func @f(%v: vector<4xf32>, %w: vector<4x4xf32>) {
  // expected-error @+1 {{distinct dimensions below 2}}
  %0 = vector.multi_reduction <add>, %w, %v [2] : vector<4x4xf32> to vector<4xf32>
  return
}

// -----

func.func @f(%w: vector<4x4xf32>, %v2: vector<2xf32>) {
  // expected-error @+1 {{the initial value must have}}
  %0:2 = vector.scan <add>, %w, %v2 reduction_dim = 0, inclusive = true : vector<4x4xf32>, vector<2xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>, %vs: vector<[4]xf32>) {
  // expected-error @+1 {{must be too}}
  %0 = vector.outerproduct %vs, %v : vector<[4]xf32>, vector<4xf32>
  return
}

// -----

func.func @f(%u: vector<4xf32>, %w: vector<4x4xf32>, %v2: vector<2xf32>) {
  // expected-error @+1 {{disagree on the extent of loop 1}}
  %0 = vector.contract {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]} %w, %v2, %u : vector<4x4xf32>, vector<2xf32> into vector<4xf32>
  return
}

// -----

func.func @f(%v: vector<4xf32>, %u: vector<4xf32>, %w: vector<4x4xf32>) {
  // expected-error @+1 {{loop 1 must be a reduction}}
  %0 = vector.contract {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "parallel"]} %w, %v, %u : vector<4x4xf32>, vector<4xf32> into vector<4xf32>
  return
}

// -----

func.func @f(%x: index, %mm: memref<4x4xf32>) {
  // expected-error @+1 {{exactly one index}}
  %0 = vector.load %mm[%x] : memref<4x4xf32>, vector<4xf32>
  return
}

// -----

func.func @f(%x: index, %m: memref<?xf32>) {
  // expected-error @+1 {{does not hold elements of f32}}
  %0 = vector.load %m[%x] : memref<?xf32>, vector<4xi32>
  return
}

// -----

func.func @f(%x: index, %m: memref<?xf32>) {
  // expected-error @+1 {{power of two}}
  %0 = vector.load %m[%x] alignment = 3 : memref<?xf32>, vector<4xf32>
  return
}

// -----

func.func @f(%x: index, %k: vector<4xi1>, %v2: vector<2xf32>, %m: memref<?xf32>) {
  // expected-error @+1 {{the mask must have the shape}}
  %0 = vector.maskedload %m[%x], %k, %v2 : memref<?xf32>, vector<4xi1>, vector<2xf32> into vector<2xf32>
  return
}

// -----

func.func @f(%x: index, %v: vector<4xf32>, %k: vector<4xi1>, %vi: vector<4xi32>, %t: tensor<?xf32>) {
  // expected-error @+1 {{a tensor has no alignment}}
  %0 = vector.gather %t[%x] [%vi], %k, %v alignment = 4 : tensor<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  return
}

// -----

func.func @f(%x: index, %y: index, %f: f32, %mm: memref<4x4xf32>) {
  // expected-error @+1 {{repeats d0}}
  %0 = vector.transfer_read %mm[%x, %y], %f {permutation_map = affine_map<(i, j) -> (i, i)>} : memref<4x4xf32>, vector<4x4xf32>
  return
}

// -----

func.func @f(%x: index, %f: f32, %m: memref<?xf32>) {
  // expected-error @+1 {{must have 1 entries}}
  %0 = vector.transfer_read %m[%x], %f {in_bounds = [true, true]} : memref<?xf32>, vector<4xf32>
  return
}

// -----

func.func @f(%x: index, %v: vector<4xf32>, %m: memref<?xf32>) {
  // expected-error @+1 {{must be a dimension}}
  vector.transfer_write %v, %m[%x] {permutation_map = affine_map<(i) -> (0)>} : vector<4xf32>, memref<?xf32>
  return
}

// -----

func.func @f(%mm: memref<4x4xf32>) {
  // expected-error @+1 {{the same scalars}}
  %0 = vector.type_cast %mm : memref<4x4xf32> to memref<vector<4xf32>>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{if one bound is 0}}
  %0 = vector.constant_mask [0, 3] : vector<4x4xi1>
  return
}

// -----

func.func @f(%x: index) {
  // expected-error @+1 {{the number of bounds must be 2}}
  %0 = vector.create_mask %x : vector<4x4xi1>
  return
}

// -----

func.func @f(%v: vector<4xf32>, %kk: vector<4x4xi1>) {
  // expected-error @+1 {{the mask must be}}
  %0 = vector.mask %kk { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4x4xi1> -> f32
  return
}

// -----

func.func @f(%v: vector<4xf32>, %k: vector<4xi1>) {
  // expected-error @+1 {{cannot be masked}}
  %0 = vector.mask %k { arith.addf %v, %v : vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{a string goes with no operand}}
  vector.print %f : f32 str "a"
  return
}
