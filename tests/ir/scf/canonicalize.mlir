// RUN: --canonicalize

func.func private @make() -> i32
func.func private @use(i32)

func.func @loops(%n: index, %a: i32) -> (i32, i32, i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %never = scf.for %i = %n to %n step %c1 iter_args(%x = %a) -> i32 {
    %y = func.call @make() : () -> i32
    scf.yield %y : i32
  }
  %once = scf.for %i = %c0 to %c1 step %c1 iter_args(%x = %a) -> i32 {
    %y = arith.muli %x, %x : i32
    scf.yield %y : i32
  }
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%same = %a, %unused = %a, %sum = %a) -> (i32, i32, i32) {
    %y = func.call @make() : () -> i32
    %z = arith.addi %sum, %same : i32
    scf.yield %same, %y, %z : i32, i32, i32
  }
  return %never, %once, %r#0, %r#2 : i32, i32, i32, i32
}

func.func @selects(%c: i1, %a: i32, %b: i32) -> (i32, i1) {
  %true = arith.constant true
  %false = arith.constant false
  %r:2 = scf.if %c -> (i32, i1) {
    scf.yield %a, %true : i32, i1
  } else {
    scf.yield %b, %false : i32, i1
  }
  return %r#0, %r#1 : i32, i1
}

func.func @neighbours(%c: i1, %d: i1, %a: i32) {
  %true = arith.constant true
  %not = arith.xori %c, %true : i1
  %x = scf.if %c -> i32 {
    %y = func.call @make() : () -> i32
    scf.yield %y : i32
  } else {
    scf.yield %a : i32
  }
  scf.if %not {
    func.call @use(%x) : (i32) -> ()
  }
  func.call @use(%x) : (i32) -> ()
  scf.if %c {
    scf.if %d {
      func.call @use(%a) : (i32) -> ()
    }
  } else {
  }
  return
}

func.func @known(%a: i32) -> i32 {
  %c7 = arith.constant 7 : index
  %false = arith.constant false
  %x = scf.index_switch %c7 -> i32
  case 7 {
    %y = func.call @make() : () -> i32
    scf.yield %y : i32
  }
  default {
    scf.yield %a : i32
  }
  %w = scf.while (%v = %x) : (i32) -> i32 {
    func.call @use(%v) : (i32) -> ()
    scf.condition(%false) %v : i32
  } do {
  ^bb0(%v: i32):
    scf.yield %a : i32
  }
  return %w : i32
}

func.func @blocks(%c: i1, %a: i32) -> i32 {
  %r = scf.execute_region -> i32 {
    cf.cond_br %c, ^made, ^given
  ^made:
    %y = func.call @make() : () -> i32
    scf.yield %y : i32
  ^given:
    scf.yield %a : i32
  }
  return %r : i32
}

// The body of a loop that runs once never hands values back to itself, but they must still fit.
func.func @once_with_unused_result(%a: i32) -> i32 {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.for %i = %c2 to %c3 step %c3 iter_args(%x = %a, %unused = %a) -> (i32, i32) {
    %y = func.call @make() : () -> i32
    scf.yield %y, %x : i32, i32
  }
  return %r#0 : i32
}
