// RUN: --verify-diagnostics

func.func @f(%a: i32) {
  // expected-error @+1 {{must have the types of that block's arguments (f32)}}
  cf.br ^next(%a : i32)
^next(%b: f32):
  return
}

// -----

func.func @f(%a: i32) {
  // expected-error @+1 {{as many case values as}}
  "cf.switch"(%a)[^a, ^a] <{case_operand_segments = array<i32: 0>, case_values = dense<1> : vector<2xi32>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i32) -> ()
^a:
  return
}
