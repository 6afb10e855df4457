// RUN: --verify-diagnostics

func.func @f(%c: i1, %a: i32) {
  // expected-error @+1 {{needs an else region}}
  %0 = scf.if %c -> i32 { scf.yield %a : i32 }
  return
}

// -----

func.func @f(%n: index, %a: i32) {
  // expected-error @+1 {{the yielded values (index) must have the types of its results (i32)}}
  %0 = scf.for %i = %n to %n step %n iter_args(%x = %a) -> i32 { scf.yield %i : index }
  return
}

// -----

func.func @f(%c: i1, %a: i32) {
  // expected-error @+1 {{the arguments of its second region}}
  %0 = scf.while : () -> i32 { scf.condition(%c) %a : i32 } do { scf.yield }
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{has two cases for 1}}
  scf.index_switch %n case 1 { scf.yield } case 1 { scf.yield } default { scf.yield }
  return
}

// -----

func.func @f(%n: index) {
  %zero = arith.constant 0 : index
  // expected-error @+1 {{its steps must be positive}}
  scf.parallel (%i) = (%n) to (%n) step (%zero) {}
  return
}

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{must have 2 entries}}
  scf.forall (%i, %j) in (4) {}
  return
}

// -----

func.func @f(%n: index, %start: i32) {
  %sum = "scf.parallel"(%n, %n, %n, %start) <{operandSegmentSizes = array<i32: 1, 1, 1, 1>}> ({
  ^bb0(%i: index):
    // expected-error @+1 {{the loop's results}}
    scf.reduce(%start : i32) {
    ^bb0(%a: i32, %b: i32):
      scf.reduce.return %a : i32
    }
  }) : (index, index, index, i32) -> i64
  return
}
