// RUN: --verify-diagnostics
// Quantized types: each case breaks one rule.

// expected-error @+1 {{quantized numbers cannot be stored as i64}}
func.func @types(%arg0: !quant.uniform<i64:f32,0.5>) {
  return
}

// -----

// expected-error @+1 {{!quant.uniform: -200:5 is not a range within the storage type's -128:127}}
func.func @types_2(%arg0: !quant.uniform<i8<-200:5>:f32,0.5>) {
  return
}

// -----

// expected-error @+1 {{!quant.uniform: a quantized type expresses floats, not i32}}
func.func @types_3(%arg0: !quant.uniform<i8:i32,0.5>) {
  return
}

// -----

// expected-error @+1 {{!quant.uniform: the scale 1e9 is not a positive f16}}
func.func @types_4(%arg0: !quant.uniform<i8:f16,1.0e9>) {
  return
}

// -----

// expected-error @+1 {{!quant.uniform: the scale 0e0 is not a positive f32}}
func.func @types_5(%arg0: !quant.uniform<i8:f32,0.0>) {
  return
}

// -----

// expected-error @+1 {{!quant.uniform: a quantized dimension is out of range}}
func.func @types_6(%arg0: !quant.uniform<i8:f32:-1,{0.5}>) {
  return
}

// -----

// expected-error @+1 {{!quant.uniform: the size of a block must be positive}}
func.func @types_7(%arg0: !quant.uniform<i8:f32:{0:0},{0.5}>) {
  return
}

// -----

// expected-error @+1 {{these scales differ in shape from those before}}
func.func @types_8(%arg0: !quant.uniform<i8:f32:{0:1},{{0.5},{0.5,0.5}}>) {
  return
}

// -----

// expected-error @+1 {{!quant.any: 3:3 is not a range within the storage type's -128:127}}
func.func @types_9(%arg0: !quant.any<i8<3:3>>) {
  return
}

// -----

// expected-error @+1 {{!quant.calibrated: the minimum of a calibrated type must be below its maximum}}
func.func @types_10(%arg0: !quant.calibrated<f32<1.0:1.0>>) {
  return
}
