// RUN: --pass-pipeline=builtin.module(composite-fixed-point-pass{pipeline=canonicalize,cse})

// The difference is zero only once `cse` has merged the products, which the next round of `canonicalize` sees.
func.func @needs_two_rounds(%a: i32, %b: i32) -> i32 {
  %0 = arith.muli %a, %b : i32
  %1 = arith.muli %a, %b : i32
  %2 = arith.xori %0, %1 : i32
  return %2 : i32
}
