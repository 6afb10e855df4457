// RUN: --verify-diagnostics --allow-unregistered-dialect

// expected-error @+1 {{%missing is not defined}}
"test.use"(%missing) : (i32) -> ()

// -----

%a = "test.def"() : () -> i32
// expected-error @+1 {{%a is defined twice}}
%a = "test.def"() : () -> i32

// -----

%7 = "test.def"() : () -> i32
// expected-error @+1 {{%7 has the type f32 here, but i32 before}}
"test.use"(%7) : (f32) -> ()

// -----

%a:2 = "test.def"() : () -> (i32, i32)
// expected-error @+1 {{has no result number 2}}
"test.use"(%a#2) : (i32) -> ()

// -----

// expected-error @+1 {{has 1 results, but 2 are named}}
%a, %b = "test.def"() : () -> i32

// -----

func.func @f() {
  // expected-error @+1 {{the block ^missing is not defined}}
  "test.br"()[^missing] : () -> ()
}

// -----

func.func @f() {
  // expected-error @+1 {{operand #0 is not defined on every path}}
  "test.use"(%late) : (i32) -> ()
  %late = "test.def"() : () -> i32
  return
}

// -----

func.func @f() -> i32 {
  "test.br"()[^left, ^join] : () -> ()
^left:
  %a = "test.def"() : () -> i32
  "test.br"()[^join] : () -> ()
^join:
  // expected-error @+1 {{operand #0 is not defined on every path}}
  return %a : i32
}

// -----

%a = "test.def"() : () -> i32
func.func @f() -> i32 {
  // expected-error @+1 {{comes from outside 'func.func', which is isolated}}
  return %a : i32
}

// -----

func.func @f() {
  // expected-error @+1 {{must end with a terminator}}
  %0 = arith.constant 1 : i32
}

// -----

func.func @f() {
  // expected-error @+1 {{must be the last op of its block}}
  return
  return
}

// -----

// expected-error @+1 {{nothing may branch to the first block}}
"test.graph"() ({
^entry:
  "test.br"()[^entry] : () -> ()
}) : () -> ()

// -----

func.func private @f()
// expected-error @+1 {{the symbol @f is defined twice}}
func.func private @f()

// -----

// expected-error @+1 {{the alias #nowhere is not defined}}
"test.op"() : () -> () loc(#nowhere)

// -----

// expected-error @+1 {{unknown op 'func.nothing'}}
"func.nothing"() : () -> ()

// -----

// expected-error @+1 {{of a module needs a dialect's prefix}}
module attributes {plain} {}

// -----

func.func @f(%c: i1) {
  // expected-error @+1 {{do not split into the groups}}
  "cf.cond_br"(%c)[^a, ^a] <{operandSegmentSizes = array<i32: 1, 1, 0>}> : (i1) -> ()
^a:
  return
}
