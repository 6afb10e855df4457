// RUN: --verify-diagnostics

func.func @f(%x: index, %n: !shape.size) {
  // expected-error @+1 {{an operand may be an error}}
  %0 = shape.add %n, %x : !shape.size, index -> index
  return
}

// -----

func.func @f(%tt: tensor<4x4xf32>) {
  // expected-error @+1 {{shape.shape_of}}
  %0 = shape.shape_of %tt : tensor<4x4xf32> -> tensor<3xindex>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{shape.const_shape}}
  %0 = shape.const_shape [1] : tensor<2xindex>
  return
}

// -----

func.func @f(%s: !shape.shape, %n: !shape.size) {
  // expected-error @+1 {{cannot describe the same thing}}
  %0 = shape.meet %s, %n : !shape.shape, !shape.size -> !shape.shape
  return
}

// -----

func.func @f(%s: !shape.shape) {
  // expected-error @+1 {{at least two operands}}
  %0 = shape.cstr_broadcastable %s : !shape.shape
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{at least one operand}}
  %0 = "shape.assuming_all"() : () -> !shape.witness
  return
}

// -----

func.func @f(%i: i32, %p: !shape.witness) {
  // expected-error @+1 {{the yielded values}}
  %0 = shape.assuming %p -> f32 { shape.assuming_yield %i : i32 }
  return
}

// -----

func.func @f(%x: index, %s: !shape.shape) {
  // expected-error @+1 {{the region must take}}
  %0 = shape.reduce(%s, %x) : !shape.shape -> index { ^bb0(%at: index, %size: index, %sum: index): shape.yield %size : index }
  return
}
