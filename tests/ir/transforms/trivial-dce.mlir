// RUN: --trivial-dce

func.func @f(%a: i32, %m: memref<i32>) {
  %0 = arith.addi %a, %a : i32
  %1 = arith.muli %0, %0 : i32
  %2 = memref.load %m[] : memref<i32>
  memref.store %a, %m[] : memref<i32>
  return
^unreachable:
  memref.store %1, %m[] : memref<i32>
  return
}
