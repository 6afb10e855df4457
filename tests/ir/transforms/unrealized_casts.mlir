// RUN: --pass-pipeline=builtin.module(canonicalize)

func.func @casts(%a: i32, %b: f32) -> (i32, i32, f32, i16) {
  %same = builtin.unrealized_conversion_cast %a : i32 to i32
  %joined = builtin.unrealized_conversion_cast %a, %b : i32, f32 to i64
  %split:2 = builtin.unrealized_conversion_cast %joined : i64 to i32, f32
  %other = builtin.unrealized_conversion_cast %joined : i64 to i16
  return %same, %split#0, %split#1, %other : i32, i32, f32, i16
}
