// RUN: '--pass-pipeline=builtin.module(inline{default-pipeline=})' --mlir-print-debuginfo

func.func private @square(%x: i32) -> i32 {
  %0 = arith.muli %x, %x : i32
  return %0 : i32
}
func.func private @fourth(%x: i32) -> i32 {
  %0 = call @square(%x) : (i32) -> i32
  %1 = call @square(%0) : (i32) -> i32
  return %1 : i32
}
func.func private @never_called() {
  return
}
func.func private @kept(%x: i32) -> i32 attributes {no_inline} {
  return %x : i32
}
func.func @main(%x: i32) -> i32 {
  %0 = call @fourth(%x) : (i32) -> i32
  %1 = call @kept(%0) : (i32) -> i32
  return %1 : i32
}
