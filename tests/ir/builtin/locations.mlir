// RUN: --allow-unregistered-dialect --mlir-print-debuginfo
"test.op"() : () -> () loc("a.py":1:2)
"test.op"() : () -> () loc("a.py":3)
"test.op"() : () -> () loc("a.py":1:2 to 1:9)
"test.op"() : () -> () loc("a.py":1:2 to 4:1)
"test.op"() : () -> () loc("name"(unknown))
"test.op"() : () -> () loc(callsite("inner"("a.py":1:2) at callsite("middle" at "outer")))

// Fusing drops what is unknown or repeated, and flattens a fusion of the same metadata.
"test.op"() : () -> () loc(fused["a", unknown, fused["b", "a"], fused<"why">["c"]])
"test.op"() : () -> () loc(fused["only", "only"])
"test.op"() : () -> () loc(fused<1>[])
