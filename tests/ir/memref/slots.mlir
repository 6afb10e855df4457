// RUN: --pass-pipeline=builtin.module(func.func(sroa,mem2reg))

func.func @not_split(%f: f32) -> (f32, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloca() : memref<2xf32>
  memref.store %f, %a[%c0] : memref<2xf32>
  %x = memref.load %a[%c0] : memref<2xf32>
  %y = memref.load %a[%c1] : memref<2xf32>
  return %x, %y : f32, f32
}

// -----

func.func @scalars(%i: index, %f: f32) -> (f32, f32) {
  %a = memref.alloca() : memref<1x1xf32>
  %x = memref.load %a[%i, %i] : memref<1x1xf32>
  %b = memref.alloca() : memref<f32>
  memref.store %f, %b[] : memref<f32>
  %y = memref.load %b[] : memref<f32>
  return %x, %y : f32, f32
}

// -----

func.func @kept(%i: index) -> (f32) {
  %a = memref.alloca() : memref<2xf32>
  %x = memref.load %a[%i] : memref<2xf32>
  return %x : f32
}
