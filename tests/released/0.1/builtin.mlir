#distinct = distinct[0]<"a">
#distinct1 = distinct[1]<"a">
#loc5 = loc("a")
#loc6 = loc(unknown)
#map = affine_map<(d0, d1)[s0] -> (d0 floordiv 4 + s0, d1)>
#set = affine_set<(d0) : (d0 - 1 >= 0)>
module @program attributes {test.flag} {
  "test.constants"() {affine = [#map, #set], dense = [dense<[true, false, true]> : tensor<3xi1>, dense<1.500000e+00> : tensor<8xf8E4M3FN>, array<i32: 1, -2>], distinct = [#distinct, #distinct1, #distinct], opaque = #test.text<"as it is"> : !test.kind, resources = [dense_resource<weights> : tensor<2xi32>, dense_resource<absent> : tensor<2xi32>], sparse = sparse<[[0], [2]], ["a", "b"]> : tensor<3x!test.kind>, wide = -5 : i100} : () -> () loc(#loc18)
  "test.function"() ({
  ^bb0(%arg0: i32 loc("a"), %arg1: memref<?xf32, strided<[2]>, 1> loc(unknown)):
    "test.branch"(%arg0)[^bb2, ^bb2] : (i32) -> () loc(#loc7)
  ^bb1:  // pred: ^bb2
    "test.use"(%0#1, %arg0, %0#1) : (i8, i32, i8) -> () loc(#loc8)
    "test.return"() : () -> () loc(#loc9)
  ^bb2:  // 2 preds: ^bb0, ^bb0
    %0:2 = "test.loop"(%arg0) ({
      %1 = builtin.unrealized_conversion_cast %arg0, %arg0 : i32, i32 to vector<[4]xi1> loc(#loc11)
      "test.isolated"() ({
        %2 = "test.make"() : () -> index loc(#loc13)
        "test.use"(%2) : (index) -> () loc(#loc14)
      }, {
      }) : () -> () loc(#loc12)
      "test.use"(%1, %arg1) : (vector<[4]xi1>, memref<?xf32, strided<[2]>, 1>) -> () loc(#loc15)
    }) : (i32) -> (i1, i8) loc(#loc10)
    "test.branch"(%0#1)[^bb1] : (i8) -> () loc(#loc16)
  }) : () -> () loc(#loc4)
} loc(#loc)
#loc = loc("builtin.mlir":1:1)
#loc1 = loc("a.py":1:2 to :9)
#loc2 = loc("inner")
#loc3 = loc("b.py":3:4)
#loc4 = loc("builtin.mlir":11:3)
#loc7 = loc("builtin.mlir":13:5)
#loc8 = loc("builtin.mlir":15:5)
#loc9 = loc("builtin.mlir":16:5)
#loc10 = loc("builtin.mlir":18:15)
#loc11 = loc("builtin.mlir":19:16)
#loc12 = loc("builtin.mlir":20:7)
#loc13 = loc("builtin.mlir":21:16)
#loc14 = loc("builtin.mlir":22:9)
#loc15 = loc("builtin.mlir":24:7)
#loc16 = loc("builtin.mlir":26:5)
#loc17 = loc(callsite(#loc2 at #loc3))
#loc18 = loc(fused<"why">[#loc1, #loc17])

{-#
  dialect_resources: {
    builtin: {
      weights: "0x400000000100000002000000"
    }
  }
#-}
