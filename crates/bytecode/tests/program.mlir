module @program attributes {test.flag} {
  "test.constants"() {
    affine = [affine_map<(d0, d1)[s0] -> (d0 floordiv 4 + s0, d1)>, affine_set<(d0) : (d0 - 1 >= 0)>],
    dense = [dense<[true, false, true]> : tensor<3xi1>, dense<1.5> : tensor<8xf8E4M3FN>, array<i32: 1, -2>],
    distinct = [distinct[0]<"a">, distinct[1]<"a">, distinct[0]<"a">],
    opaque = #test.text<"as it is"> : !test.kind,
    resources = [dense_resource<weights> : tensor<2xi32>, dense_resource<absent> : tensor<2xi32>],
    sparse = sparse<[[0], [2]], ["a", "b"]> : tensor<3x!test.kind>,
    wide = -5 : i100
  } : () -> () loc(fused<"why">["a.py":1:2 to :9, callsite("inner" at "b.py":3:4)])
  "test.function"() ({
  ^entry(%a: i32 loc("a"), %b: memref<?xf32, strided<[2]>, 1> loc(unknown)):
    "test.branch"(%a)[^second, ^second] : (i32) -> ()
  ^first:
    "test.use"(%late#1, %a, %late#1) : (i8, i32, i8) -> ()
    "test.return"() : () -> ()
  ^second:
    %late:2 = "test.loop"(%a) ({
      %inner = builtin.unrealized_conversion_cast %a, %a : i32, i32 to vector<[4]xi1>
      "test.isolated"() ({
        %own = "test.make"() : () -> index
        "test.use"(%own) : (index) -> ()
      }, {}) : () -> ()
      "test.use"(%inner, %b) : (vector<[4]xi1>, memref<?xf32, strided<[2]>, 1>) -> ()
    }) : (i32) -> (i1, i8)
    "test.branch"(%late#1)[^first] : (i8) -> ()
  }) : () -> ()
}

{-# dialect_resources: {builtin: {weights: "0x400000000100000002000000"}} #-}
