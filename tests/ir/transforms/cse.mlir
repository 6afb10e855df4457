// RUN: --cse --mlir-print-debuginfo

func.func @values(%a: i32, %b: i32, %c: i1) -> (i32, i32, i32, i32) {
  %0 = arith.addi %a, %b : i32 loc(unknown)
  %1 = arith.addi %b, %a : i32 loc("kept")
  %2 = arith.subi %a, %b : i32
  %dead = arith.muli %a, %a : i32
  %3 = scf.if %c -> i32 {
    %4 = arith.subi %a, %b : i32
    scf.yield %4 : i32
  } else {
    %4 = arith.subi %b, %a : i32
    scf.yield %4 : i32
  }
  %5 = scf.if %c -> i32 {
    scf.yield %2 : i32
  } else {
    %4 = arith.subi %b, %a : i32
    scf.yield %4 : i32
  }
  return %0, %1, %3, %5 : i32, i32, i32, i32
}

func.func @dominance(%a: i32, %c: i1) -> i32 {
  %0 = arith.muli %a, %a : i32
  cf.cond_br %c, ^left, ^join(%0 : i32)
^left:
  %1 = arith.muli %a, %a : i32
  %2 = arith.addi %1, %1 : i32
  cf.br ^join(%2 : i32)
^join(%x: i32):
  %3 = arith.addi %0, %0 : i32
  %4 = arith.xori %3, %x : i32
  return %4 : i32
}

func.func @memory(%m: memref<i32>) -> (i32, i32, i32) {
  %0 = memref.load %m[] : memref<i32>
  %1 = memref.load %m[] : memref<i32>
  memref.store %0, %m[] : memref<i32>
  %2 = memref.load %m[] : memref<i32>
  return %0, %1, %2 : i32, i32, i32
}
