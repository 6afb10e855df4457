// RUN: --canonicalize=region-simplify=aggressive

func.func private @effect(i32)
func.func @f(%c: i1, %a: i32) {
  cf.cond_br %c, ^left, ^right
^left:
  call @effect(%a) : (i32) -> ()
  return
^right:
  call @effect(%a) : (i32) -> ()
  return
}
