// RUN: --canonicalize --mlir-print-debuginfo

// A constant keeps its location unless it leaves its block.
func.func @f(%a: i32 loc("a"), %c: i1 loc("c")) -> (i32, i32, i32) {
  %0 = arith.muli %a, %a : i32 loc("square")
  %1 = arith.constant 1 : i32 loc("kept")
  %2 = scf.if %c -> i32 {
    %3 = arith.constant 3 : i32 loc("lost")
    %4 = arith.divsi %3, %a : i32 loc("ratio")
    scf.yield %4 : i32 loc("then")
  } else {
    scf.yield %a : i32 loc("else")
  } loc("if")
  return %0, %1, %2 : i32, i32, i32 loc("end")
} loc("f")
