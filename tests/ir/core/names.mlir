// RUN: --allow-unregistered-dialect --mlir-print-debuginfo

// A graph region, sibling regions that reuse numbers, names that clash, and blocks that nothing reaches.
#shift = affine_map<(d0) -> (d0 + 1)>
"test.use"(%later#1) {map = #shift} : (i1) -> () loc(#trailing)
%later:2, %other = "test.def"() <{whole = #shift}> : () -> (i32, i1, f32)
module @outer {
  func.func @f(%a: i32 loc("a"), %b: memref<4xf32, #shift>) {
    %x = arith.constant 1 : i32
    %y = arith.constant 1 : i32
    "test.two"() ({
    ^bb0(%p: i32):
      %z = arith.constant 1 : i32
      %0 = "test.def"() : () -> i32
    }, {
      %0 = "test.def"() : () -> i32 loc(fused["one", "two"])
    }, {
    ^empty:
    }, {
    }) : () -> ()
    "test.br"(%a)[^twice, ^twice] : (i32) -> ()
  ^never:
    "test.use"(%self) : (i32) -> ()
    %self = "test.def"() : () -> i32
    "test.br"()[^twice] : () -> ()
  ^twice:
    return
  }
}
#trailing = loc(callsite("inner" at "outer.py":1:2 to 3:4))
