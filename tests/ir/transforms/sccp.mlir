// RUN: --sccp

func.func private @increment(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %0 = arith.addi %x, %one : i32
  return %0 : i32
}
func.func @through_calls() -> i32 {
  %four = arith.constant 4 : i32
  %0 = call @increment(%four) : (i32) -> i32
  return %0 : i32
}
func.func @around_a_loop(%c: i1, %any: i32) -> (i32, i32) {
  %one = arith.constant 1 : i32
  cf.br ^head(%one, %one : i32, i32)
^head(%stays: i32, %grows: i32):
  %is_one = arith.cmpi eq, %stays, %one : i32
  %next = arith.addi %grows, %stays : i32
  cf.cond_br %is_one, ^latch, ^head(%any, %any : i32, i32)
^latch:
  cf.cond_br %c, ^head(%stays, %next : i32, i32), ^done
^done:
  return %stays, %grows : i32, i32
}
func.func @through_regions(%n: index, %any: i32) -> i32 {
  %true = arith.constant true
  %two = arith.constant 2 : i32
  %step = arith.constant 1 : index
  %r = scf.for %i = %step to %n step %step iter_args(%x = %two) -> i32 {
    %y = scf.if %true -> i32 { scf.yield %x : i32 } else { scf.yield %any : i32 }
    scf.yield %y : i32
  }
  return %r : i32
}
