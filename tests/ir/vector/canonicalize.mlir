// RUN: --pass-pipeline=builtin.module(canonicalize)

func.func @broadcast_constant() -> (vector<4xf32>) {
  %0 = arith.constant 1.0 : f32
  %1 = vector.broadcast %0 : f32 to vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

func.func @broadcast_twice(%f: f32) -> (vector<4x4xf32>) {
  %0 = vector.broadcast %f : f32 to vector<4xf32>
  %1 = vector.broadcast %0 : vector<4xf32> to vector<4x4xf32>
  return %1 : vector<4x4xf32>
}

// -----

func.func @broadcast_only_reshapes(%v: vector<4xf32>) -> (vector<1x4xf32>) {
  %0 = vector.broadcast %v : vector<4xf32> to vector<1x4xf32>
  return %0 : vector<1x4xf32>
}

// -----

func.func @reshape_twice(%v: vector<4xf32>) -> (vector<2x2xf32>) {
  %0 = vector.shape_cast %v : vector<4xf32> to vector<1x4xf32>
  %1 = vector.shape_cast %0 : vector<1x4xf32> to vector<2x2xf32>
  return %1 : vector<2x2xf32>
}

// -----

func.func @reshape_broadcast(%f: f32) -> (vector<16xf32>) {
  %0 = vector.broadcast %f : f32 to vector<4x4xf32>
  %1 = vector.shape_cast %0 : vector<4x4xf32> to vector<16xf32>
  return %1 : vector<16xf32>
}

// -----

func.func @bitcast_back(%v: vector<4xf32>) -> (vector<4xf32>) {
  %0 = vector.bitcast %v : vector<4xf32> to vector<4xi32>
  %1 = vector.bitcast %0 : vector<4xi32> to vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

func.func @bitcast_splat() -> (vector<1xi32>) {
  %0 = arith.constant dense<1> : vector<4xi8>
  %1 = vector.bitcast %0 : vector<4xi8> to vector<1xi32>
  return %1 : vector<1xi32>
}

// -----

func.func @bitcast_float_splat() -> (vector<4xi32>) {
  %0 = arith.constant dense<1.0> : vector<4xf32>
  %1 = vector.bitcast %0 : vector<4xf32> to vector<4xi32>
  return %1 : vector<4xi32>
}

// -----

func.func @transpose_back(%w: vector<4x4xf32>) -> (vector<4x4xf32>) {
  %0 = vector.transpose %w, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
  %1 = vector.transpose %0, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
  return %1 : vector<4x4xf32>
}

// -----

func.func @transpose_unit_dim(%v14: vector<1x4xf32>) -> (vector<4x1xf32>) {
  %0 = vector.transpose %v14, [1, 0] : vector<1x4xf32> to vector<4x1xf32>
  return %0 : vector<4x1xf32>
}

// -----

func.func @transpose_reshaped(%v: vector<4xf32>) -> (vector<4x1xf32>) {
  %0 = vector.shape_cast %v : vector<4xf32> to vector<1x4xf32>
  %1 = vector.transpose %0, [1, 0] : vector<1x4xf32> to vector<4x1xf32>
  return %1 : vector<4x1xf32>
}

// -----

func.func @shuffle_picks_poison(%v: vector<4xf32>) -> (vector<2xf32>) {
  %0 = ub.poison : vector<4xf32>
  %1 = vector.shuffle %v, %0 [5, 0] : vector<4xf32>, vector<4xf32>
  return %1 : vector<2xf32>
}

// -----

func.func @shuffle_takes_one(%v: vector<4xf32>, %v2: vector<2xf32>) -> (vector<2xf32>) {
  %0 = vector.shuffle %v, %v2 [4, 5] : vector<4xf32>, vector<2xf32>
  return %0 : vector<2xf32>
}

// -----

func.func @shuffle_ignores_one(%v: vector<4xf32>, %u: vector<4xf32>) -> (vector<2xf32>) {
  %0 = vector.shuffle %v, %u [1, 0] : vector<4xf32>, vector<4xf32>
  return %0 : vector<2xf32>
}

// -----

func.func @shuffle_constants() -> (vector<2xf32>) {
  %0 = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>
  %1 = vector.shuffle %0, %0 [7, -1] : vector<4xf32>, vector<4xf32>
  return %1 : vector<2xf32>
}

// -----

func.func @shuffle_interleaves(%v2: vector<2xf32>) -> (vector<4xf32>) {
  %0 = vector.shuffle %v2, %v2 [0, 2, 1, 3] : vector<2xf32>, vector<2xf32>
  return %0 : vector<4xf32>
}

// -----

func.func @extract_constant() -> (f32) {
  %0 = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>
  %1 = arith.constant 2 : index
  %2 = vector.extract %0[%1] : f32 from vector<4xf32>
  return %2 : f32
}

// -----

func.func @extract_twice(%w: vector<4x4xf32>) -> (f32) {
  %0 = vector.extract %w[1] : vector<4xf32> from vector<4x4xf32>
  %1 = vector.extract %0[2] : f32 from vector<4xf32>
  return %1 : f32
}

// -----

func.func @extract_inserted(%f: f32, %g: f32, %v: vector<4xf32>) -> (f32, f32) {
  %0 = vector.insert %f, %v [0] : f32 into vector<4xf32>
  %1 = vector.insert %g, %0 [1] : f32 into vector<4xf32>
  %2 = vector.extract %1[0] : f32 from vector<4xf32>
  %3 = vector.extract %1[2] : f32 from vector<4xf32>
  return %2, %3 : f32, f32
}

// -----

func.func @extract_broadcast(%x: index, %v: vector<4xf32>) -> (f32) {
  %0 = vector.broadcast %v : vector<4xf32> to vector<4x4xf32>
  %1 = vector.extract %0[%x, 1] : f32 from vector<4x4xf32>
  return %1 : f32
}

// -----

func.func @extract_shuffled(%v: vector<4xf32>, %u: vector<4xf32>) -> (f32) {
  %0 = vector.shuffle %v, %u [5, 0] : vector<4xf32>, vector<4xf32>
  %1 = vector.extract %0[0] : f32 from vector<2xf32>
  return %1 : f32
}

// -----

func.func @extract_reshaped(%v: vector<4xf32>) -> (f32) {
  %0 = vector.shape_cast %v : vector<4xf32> to vector<2x2xf32>
  %1 = vector.extract %0[1, 0] : f32 from vector<2x2xf32>
  return %1 : f32
}

// -----

func.func @extract_from_slice(%v: vector<4xf32>) -> (f32) {
  %0 = vector.extract_strided_slice %v offsets = [2], sizes = [2], strides = [1] : vector<4xf32> to vector<2xf32>
  %1 = vector.extract %0[1] : f32 from vector<2xf32>
  return %1 : f32
}

// -----

func.func @extract_only_row(%v14: vector<1x4xf32>) -> (vector<4xf32>) {
  %0 = vector.extract %v14[0] : vector<4xf32> from vector<1x4xf32>
  return %0 : vector<4xf32>
}

// -----

func.func @extract_poison(%v: vector<4xf32>) -> (f32) {
  %0 = vector.extract %v[-1] : f32 from vector<4xf32>
  return %0 : f32
}

// -----

func.func @insert_constant() -> (vector<4xf32>) {
  %0 = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>
  %1 = arith.constant 9.0 : f32
  %2 = vector.insert %1, %0 [2] : f32 into vector<4xf32>
  return %2 : vector<4xf32>
}

// -----

func.func @insert_everything(%f: f32, %g: f32, %v2: vector<2xf32>) -> (vector<2xf32>) {
  %0 = vector.insert %f, %v2 [0] : f32 into vector<2xf32>
  %1 = vector.insert %g, %0 [1] : f32 into vector<2xf32>
  return %1 : vector<2xf32>
}

// -----

func.func @insert_only_element(%f: f32, %v1: vector<1xf32>) -> (vector<1xf32>) {
  %0 = vector.insert %f, %v1 [0] : f32 into vector<1xf32>
  return %0 : vector<1xf32>
}

// -----

func.func @insert_again(%f: f32, %g: f32, %v: vector<4xf32>) -> (vector<4xf32>) {
  %0 = vector.insert %f, %v [0] : f32 into vector<4xf32>
  %1 = vector.insert %g, %0 [0] : f32 into vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

func.func @slice_constant() -> (vector<2xf32>) {
  %0 = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : vector<4xf32>
  %1 = vector.extract_strided_slice %0 offsets = [1], sizes = [2], strides = [1] : vector<4xf32> to vector<2xf32>
  return %1 : vector<2xf32>
}

// -----

func.func @slice_twice(%v: vector<4xf32>) -> (vector<1xf32>) {
  %0 = vector.extract_strided_slice %v offsets = [1], sizes = [2], strides = [1] : vector<4xf32> to vector<2xf32>
  %1 = vector.extract_strided_slice %0 offsets = [1], sizes = [1], strides = [1] : vector<2xf32> to vector<1xf32>
  return %1 : vector<1xf32>
}

// -----

func.func @slice_row(%w: vector<4x4xf32>) -> (vector<1x4xf32>) {
  %0 = vector.extract_strided_slice %w offsets = [1], sizes = [1], strides = [1] : vector<4x4xf32> to vector<1x4xf32>
  return %0 : vector<1x4xf32>
}

// -----

func.func @slice_whole_row(%w: vector<4x4xf32>) -> (vector<1x4xf32>) {
  %0 = vector.extract_strided_slice %w offsets = [1, 0], sizes = [1, 4], strides = [1, 1] : vector<4x4xf32> to vector<1x4xf32>
  return %0 : vector<1x4xf32>
}

// -----

func.func @slice_splat(%f: f32) -> (vector<2xf32>) {
  %0 = vector.broadcast %f : f32 to vector<4xf32>
  %1 = vector.extract_strided_slice %0 offsets = [1], sizes = [2], strides = [1] : vector<4xf32> to vector<2xf32>
  return %1 : vector<2xf32>
}

// -----

func.func @slice_inserted(%v: vector<4xf32>, %v2: vector<2xf32>) -> (vector<1xf32>) {
  %0 = vector.insert_strided_slice %v2, %v offsets = [2], strides = [1] : vector<2xf32> into vector<4xf32>
  %1 = vector.extract_strided_slice %0 offsets = [3], sizes = [1], strides = [1] : vector<4xf32> to vector<1xf32>
  return %1 : vector<1xf32>
}

// -----

func.func @slice_elements(%f: f32, %g: f32) -> (vector<2xf32>) {
  %0 = vector.from_elements %f, %g, %g, %f : vector<4xf32>
  %1 = vector.extract_strided_slice %0 offsets = [0], sizes = [2], strides = [1] : vector<4xf32> to vector<2xf32>
  return %1 : vector<2xf32>
}

// -----

func.func @elements_in_order(%v2: vector<2xf32>) -> (vector<2xf32>) {
  %0 = vector.extract %v2[0] : f32 from vector<2xf32>
  %1 = vector.extract %v2[1] : f32 from vector<2xf32>
  %2 = vector.from_elements %0, %1 : vector<2xf32>
  return %2 : vector<2xf32>
}

// -----

func.func @elements_back(%f: f32, %g: f32) -> (f32) {
  %0 = vector.from_elements %f, %g : vector<2xf32>
  %1:2 = vector.to_elements %0 : vector<2xf32>
  return %1#1 : f32
}

// -----

func.func @reduce_one(%f: f32, %v1: vector<1xf32>) -> (f32) {
  %0 = vector.reduction <add>, %v1, %f : vector<1xf32> into f32
  return %0 : f32
}

// -----

func.func @reduce_unit_dim(%v: vector<4xf32>, %v14: vector<1x4xf32>) -> (vector<4xf32>) {
  %0 = vector.multi_reduction <mul>, %v14, %v [0] : vector<1x4xf32> to vector<4xf32>
  return %0 : vector<4xf32>
}

// -----

func.func @constant_bounds() -> (vector<4xi1>) {
  %0 = arith.constant 2 : index
  %1 = vector.create_mask %0 : vector<4xi1>
  return %1 : vector<4xi1>
}

// -----

func.func @full_mask(%x: index, %v: vector<4xf32>, %m: memref<?xf32>) -> (vector<4xf32>) {
  %0 = vector.constant_mask [4] : vector<4xi1>
  %1 = vector.maskedload %m[%x], %0, %v : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

func.func @empty_mask(%x: index, %v: vector<4xf32>, %m: memref<?xf32>) {
  %0 = vector.constant_mask [0] : vector<4xi1>
  vector.maskedstore %m[%x], %0, %v : memref<?xf32>, vector<4xi1>, vector<4xf32>
  return
}

// -----

func.func @unmask(%v: vector<4xf32>) -> (f32) {
  %0 = vector.constant_mask [4] : vector<4xi1>
  %1 = vector.mask %0 { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  return %1 : f32
}

// -----

func.func @in_bounds(%x: index, %f: f32, %mm: memref<4x4xf32>) -> (vector<4xf32>) {
  %0 = arith.constant 0 : index
  %1 = vector.transfer_read %mm[%x, %0], %f : memref<4x4xf32>, vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

func.func @read_written(%x: index, %f: f32, %v: vector<4xf32>, %t: tensor<?xf32>) -> (vector<4xf32>) {
  %0 = vector.transfer_write %v, %t[%x] {in_bounds = [true]} : vector<4xf32>, tensor<?xf32>
  %1 = vector.transfer_read %0[%x], %f {in_bounds = [true]} : tensor<?xf32>, vector<4xf32>
  return %1 : vector<4xf32>
}
