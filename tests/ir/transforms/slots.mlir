// RUN: --sroa --mem2reg

func.func @across_blocks(%c: i1, %a: i32, %b: i32) -> i32 {
  %slot = memref.alloca() : memref<i32>
  memref.store %a, %slot[] : memref<i32>
  cf.br ^head
^head:
  %x = memref.load %slot[] : memref<i32>
  cf.cond_br %c, ^body, ^done
^body:
  %y = arith.addi %x, %b : i32
  memref.store %y, %slot[] : memref<i32>
  cf.br ^head
^done:
  return %x : i32
}

func.func @elements(%a: f32, %b: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pair = memref.alloca() : memref<2xf32>
  memref.store %a, %pair[%c0] : memref<2xf32>
  memref.store %b, %pair[%c1] : memref<2xf32>
  %0 = memref.load %pair[%c0] : memref<2xf32>
  return %0 : f32
}

func.func @unknown_index(%a: f32, %i: index) -> f32 {
  %pair = memref.alloca() : memref<2xf32>
  memref.store %a, %pair[%i] : memref<2xf32>
  %0 = memref.load %pair[%i] : memref<2xf32>
  return %0 : f32
}
