// RUN:
// Quantized types: what is valid prints back as it is.

module {
  func.func @types(%arg0: !quant.uniform<i8:f32, 5.000000e-01>, %arg1: !quant.uniform<u4<1:14>:bf16, 0.123456789:3>, %arg2: !quant.uniform<ui8:f32, 1.000000e+00>, %arg3: !quant.uniform<f8E4M3FN:f32, 2.000000e+00>) {
    return
  }

  func.func @types_2(%arg0: !quant.uniform<i8:f32:1, {5.000000e-01:-1,2.500000e-01}>, %arg1: !quant.uniform<i4:f32:{0:1, 1:2}, {{5.000000e-01, 2.500000e-01:1}, {1.000000e+00, 2.000000e+00}}>) {
    return
  }

  func.func @types_3(%arg0: !quant.any<i8>, %arg1: !quant.any<u8<1:9>:f16>, %arg2: !quant.calibrated<f32<-1.000000e+00:2.500000e+00>>) {
    return
  }
}
