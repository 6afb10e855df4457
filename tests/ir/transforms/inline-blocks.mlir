// RUN: --inline

func.func private @effect()
func.func private @choose(%c: i1, %a: i32, %b: i32) -> i32 {
  cf.cond_br %c, ^first, ^second
^first:
  call @effect() : () -> ()
  return %a : i32
^second:
  return %b : i32
}
func.func @main(%c: i1, %a: i32, %b: i32) -> i32 {
  %0 = call @choose(%c, %a, %b) : (i1, i32, i32) -> i32
  // The region of scf.if has room for one block only.
  scf.if %c {
    %1 = func.call @choose(%c, %0, %a) : (i1, i32, i32) -> i32
  }
  return %0 : i32
}

// -----

func.func @forever() {
  call @forever() : () -> ()
  return
}
