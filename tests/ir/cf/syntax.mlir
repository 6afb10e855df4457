// RUN:

func.func @branches(%arg0: i1, %arg1: i32) {
  cf.assert %arg0, "must hold"
  cf.cond_br %arg0 weights([1, 9]), ^bb1(%arg1 : i32), ^bb2
^bb1(%0: i32):  // 3 preds: ^bb0, ^bb1, ^bb2
  cf.switch %0 : i32, [
    default: ^bb2,
    -4: ^bb1(%arg1 : i32),
    5: ^bb3
  ]
^bb2:  // 3 preds: ^bb0, ^bb1, ^bb3
  cf.br ^bb1(%arg1 : i32)
^bb3:  // pred: ^bb1
  cf.switch %arg1 : i32, [
    default: ^bb2]
}
