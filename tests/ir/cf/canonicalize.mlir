// RUN: --canonicalize

func.func private @effect(i1)

func.func @known(%a: i32, %b: i32) -> i32 {
  %true = arith.constant true
  %five = arith.constant 5 : i32
  cf.assert %true, "never fails"
  cf.cond_br %true, ^switch, ^done(%a : i32)
^switch:
  cf.switch %five : i32, [default: ^done(%a : i32), 5: ^done(%b : i32)]
^done(%r: i32):
  return %r : i32
}

func.func @select(%c: i1, %a: i32, %b: i32) -> i32 {
  cf.cond_br %c, ^forward(%a : i32), ^done(%b, %b : i32, i32)
^forward(%x: i32):
  cf.br ^done(%x, %b : i32, i32)
^done(%r: i32, %unused: i32):
  return %r : i32
}

func.func @same_condition(%c: i1) {
  cf.cond_br %c, ^again, ^done
^again:
  call @effect(%c) : (i1) -> ()
  cf.cond_br %c, ^done, ^dead
^dead:
  call @effect(%c) : (i1) -> ()
  cf.br ^done
^done:
  return
}

func.func @default_cases(%flag: i32, %c: i1) {
  cf.switch %flag : i32, [default: ^done, 1: ^done, 2: ^work]
^work:
  call @effect(%c) : (i1) -> ()
  cf.br ^done
^done:
  return
}

func.func @endless() {
  cf.br ^loop
^loop:
  cf.br ^loop
}
