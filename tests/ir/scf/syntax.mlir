// RUN:

func.func @sequential(%arg0: index, %arg1: i1, %arg2: i32) {
  %0 = scf.for %arg3 = %arg0 to %arg0 step %arg0 iter_args(%arg4 = %arg2) -> (i32) {
    scf.yield %arg4 : i32
  }
  scf.for unsigned %arg3 = %arg2 to %arg2 step %arg2  : i32 {
  } {test.note}
  scf.if %arg1 {
  }
  %1 = scf.if %arg1 -> (i32) {
    scf.yield %0 : i32
  } else {
    scf.yield %arg2 : i32
  }
  %2 = scf.while (%arg3 = %arg2) : (i32) -> index {
    scf.condition(%arg1) %arg0 : index
  } do {
  ^bb0(%arg3: index):
    scf.yield %1 : i32
  } attributes {test.note}
  %3 = scf.execute_region -> i32 no_inline {
    cf.br ^bb1
  ^bb1:  // pred: ^bb0
    scf.yield %arg2 : i32
  }
  %4 = scf.index_switch %2 -> i32
  case 7 {
    scf.yield %3 : i32
  }
  default {
    scf.yield %1 : i32
  }
  return
}

// -----

func.func @parallel(%arg0: index, %arg1: f32, %arg2: tensor<8xf32>) {
  %0 = scf.parallel (%arg3, %arg4) = (%arg0, %arg0) to (%arg0, %arg0) step (%arg0, %arg0) init (%arg1) -> f32 {
    scf.reduce(%arg1 : f32) {
    ^bb0(%arg5: f32, %arg6: f32):
      scf.reduce.return %arg6 : f32
    }
  }
  scf.forall (%arg3) = (2) to (%arg0) step (4) {
  }
  %1 = scf.forall (%arg3, %arg4) in (4, %arg0) shared_outs(%arg5 = %arg2) -> (tensor<8xf32>) {
    scf.forall.in_parallel {
    }
  }
  return
}
