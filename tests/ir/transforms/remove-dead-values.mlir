// RUN: --remove-dead-values

// jaxlib: leaves an unused ub.poison for each value that the loop no longer carries.
func.func private @pair(%used: i32 {test.kept}, %unused: i32) -> (i32, i32) {
  %0 = arith.muli %used, %used : i32
  %1 = arith.muli %unused, %unused : i32
  return %0, %1 : i32, i32
}
func.func @main(%a: i32, %n: index, %m: memref<i32>) -> i32 {
  %dead = arith.addi %a, %a : i32
  %r:2 = call @pair(%a, %dead) : (i32, i32) -> (i32, i32)
  %c1 = arith.constant 1 : index
  %s:2 = scf.for %i = %c1 to %n step %c1 iter_args(%x = %r#0, %feeds_itself = %a) -> (i32, i32) {
    %y = arith.addi %x, %a : i32
    %z = arith.addi %feeds_itself, %a : i32
    scf.yield %y, %z : i32, i32
  }
  return %s#0 : i32
}
