// RUN: --pass-pipeline=builtin.module(canonicalize)

func.func @static_shape(%t34: tensor<3x4xf32>) -> (tensor<2xindex>, index) {
  %0 = shape.shape_of %t34 : tensor<3x4xf32> -> tensor<2xindex>
  %1 = shape.num_elements %0 : tensor<2xindex> -> index
  return %0, %1 : tensor<2xindex>, index
}

// -----

func.func @rank_from_type(%td: tensor<?x?xf32>) -> (index) {
  %0 = shape.shape_of %td : tensor<?x?xf32> -> tensor<?xindex>
  %1 = shape.rank %0 : tensor<?xindex> -> index
  return %1 : index
}

// -----

func.func @divides_down() -> (!shape.size) {
  %0 = shape.const_size -7
  %1 = shape.const_size 2
  %2 = shape.div %0, %1 : !shape.size, !shape.size -> !shape.size
  return %2 : !shape.size
}

// -----

func.func @broadcasts() -> (!shape.shape) {
  %0 = shape.const_shape [3, 1] : !shape.shape
  %1 = shape.const_shape [4] : !shape.shape
  %2 = shape.broadcast %0, %1 : !shape.shape, !shape.shape -> !shape.shape
  return %2 : !shape.shape
}

// -----

func.func @broadcast_with_scalar(%s: !shape.shape) -> (!shape.shape) {
  %0 = shape.const_shape [] : !shape.shape
  %1 = shape.broadcast %0, %s : !shape.shape, !shape.shape -> !shape.shape
  return %1 : !shape.shape
}

// -----

func.func @broadcast_has_rank(%e2: tensor<2xindex>) -> (tensor<?xindex>) {
  %0 = shape.broadcast %e2, %e2 : tensor<2xindex>, tensor<2xindex> -> tensor<?xindex>
  return %0 : tensor<?xindex>
}

// -----

func.func @splits() -> (!shape.shape, !shape.shape) {
  %0 = shape.const_shape [2, 3, 4] : !shape.shape
  %1 = arith.constant -1 : index
  %2:2 = "shape.split_at"(%0, %1) : (!shape.shape, index) -> (!shape.shape, !shape.shape)
  return %2#0, %2#1 : !shape.shape, !shape.shape
}

// -----

func.func @passing_check(%f: f32, %s: !shape.shape) -> (f32) {
  %0 = shape.cstr_broadcastable %s, %s : !shape.shape, !shape.shape
  %1 = shape.assuming %0 -> f32 { shape.assuming_yield %f : f32 }
  return %1 : f32
}

// -----

func.func @open_checks(%s: !shape.shape, %r: !shape.shape, %p: !shape.witness) -> (!shape.witness) {
  %0 = shape.const_witness true
  %1 = shape.cstr_eq %s, %r : !shape.shape, !shape.shape
  %2 = shape.assuming_all %0, %1, %p
  return %2 : !shape.witness
}

// -----

func.func @size_round_trip(%x: index) -> (index) {
  %0 = shape.index_to_size %x
  %1 = shape.size_to_index %0 : !shape.size
  return %1 : index
}
