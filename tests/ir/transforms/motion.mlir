// RUN: --loop-invariant-code-motion --control-flow-sink

func.func @hoist(%n: index, %a: i32, %m: memref<i32>) {
  scf.for %i = %n to %n step %n {
    scf.for %j = %n to %n step %n {
      %square = arith.muli %a, %a : i32
      %outer = arith.index_cast %i : index to i32
      %both = arith.addi %square, %outer : i32
      %may_trap = arith.divsi %both, %a : i32
      %loaded = memref.load %m[] : memref<i32>
      %sum = arith.addi %may_trap, %loaded : i32
      memref.store %sum, %m[] : memref<i32>
    }
  }
  return
}

func.func @sink(%c: i1, %a: i32) -> i32 {
  %shared = arith.muli %a, %a : i32
  %first = arith.addi %shared, %a : i32
  %second = arith.subi %first, %a : i32
  %r = scf.if %c -> i32 { scf.yield %second : i32 } else { scf.yield %shared : i32 }
  return %r : i32
}
