// RUN: --verify-diagnostics

// expected-error @+1 {{without a body cannot be public}}
func.func @declared()

// -----

func.func @f() {
  // expected-error @+1 {{there is no function @missing}}
  call @missing() : () -> ()
  return
}

// -----

func.func private @g(i32)
func.func @f(%a: i64) {
  // expected-error @+1 {{operand #0 must be i32 for the callee, but is i64}}
  call @g(%a) : (i64) -> ()
  return
}

// -----

func.func @f(%a: i32) -> (i32, i32) {
  // expected-error @+1 {{the number of operands must be 2}}
  return %a : i32
}

// -----

// expected-error @+1 {{needs a dialect's prefix}}
func.func private @f(i32 {plain})

// -----

// expected-error @+1 {{either all arguments have names, or none}}
func.func private @f(%a: i32, i32)

// -----

func.func @f() {
  // expected-error @+1 {{result #0 must be () -> ()}}
  %0 = constant @f : () -> i32
  return
}

// -----

// expected-error @+1 {{argument #0 is i32 in its type, but i64 in its body}}
"func.func"() <{sym_name = "f", function_type = (i32) -> ()}> ({
^bb0(%a: i64):
  func.return
}) : () -> ()
