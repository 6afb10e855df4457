// RUN:

func.func private @declared(i32 {test.flag}, f32) -> (i1 {test.name = "x"}, i1)
func.func nested @returns_function() -> ((i32) -> i32)
func.func public @identity(%arg0: i32) -> i32 attributes {test.note = 1 : i64, no_inline} {
  return %arg0 : i32
}
func.func @"needs quotes"(%arg0: i32 {test.flag}, %arg1: f32) -> f32 {
  %0:2 = call @declared(%arg0, %arg1) : (i32, f32) -> (i1, i1)
  %f = constant @identity : (i32) -> i32
  %1 = call_indirect %f(%arg0) : (i32) -> i32
  %2 = builtin.unrealized_conversion_cast %1, %0#1 : i32, i1 to f32
  return %2 : f32
}
