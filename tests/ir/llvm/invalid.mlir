// RUN: --verify-diagnostics

func.func @f(%x: index) {
  // expected-error @+1 {{must be a signless integer}}
  %0 = llvm.add %x, %x : index
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{cannot be a value of}}
  %0 = llvm.mlir.constant("abc") : !llvm.array<2 x i8>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{cannot be a value of}}
  %0 = llvm.mlir.constant(1.0 : f32) : f64
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{cannot be a value of}}
  %0 = llvm.mlir.constant(dense<1> : vector<2xi32>) : vector<3xi32>
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @+1 {{must be wider}}
  %0 = llvm.zext %i : i32 to i8
  return
}

// -----

func.func @f(%p: !llvm.ptr) {
  // expected-error @+1 {{addrspacecast}}
  %0 = llvm.bitcast %p : !llvm.ptr to !llvm.ptr<1>
  return
}

// -----

func.func @f(%p: !llvm.ptr) {
  // expected-error @+1 {{only to or from another pointer}}
  %0 = llvm.bitcast %p : !llvm.ptr to i64
  return
}

// -----

func.func @f(%st: !llvm.struct<(i32)>) {
  // expected-error @+1 {{has no part at index 1}}
  %0 = llvm.extractvalue %st[1] : !llvm.struct<(i32)>
  return
}

// -----

func.func @f(%p: !llvm.ptr, %i: i32) {
  // expected-error @+1 {{so it must be a constant}}
  %0 = llvm.getelementptr %p[0, %i] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i32)>
  return
}

// -----

func.func @f(%p: !llvm.ptr) {
  // expected-error @+1 {{names no part}}
  %0 = llvm.getelementptr %p[0, 0] : (!llvm.ptr) -> !llvm.ptr, i32
  return
}

// -----

func.func @f(%p: !llvm.ptr) {
  // expected-error @+1 {{needs an 'alignment'}}
  %0 = llvm.load %p atomic monotonic : !llvm.ptr -> i32
  return
}

// -----

func.func @f(%p: !llvm.ptr, %i: i32) {
  // expected-error @+1 {{ordering 'acquire'}}
  llvm.store %i, %p atomic acquire <alignment = 4> : i32, !llvm.ptr
  return
}

// -----

func.func @f(%p: !llvm.ptr, %i: i32) {
  // expected-error @+1 {{needs floats}}
  %0 = llvm.atomicrmw fadd %p, %i monotonic : !llvm.ptr, i32
  return
}

// -----

func.func @f(%p: !llvm.ptr, %i: i32) {
  // expected-error @+1 {{cannot release}}
  %0 = llvm.cmpxchg %p, %i, %i acq_rel release : !llvm.ptr, i32
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{must acquire, release or both}}
  llvm.fence monotonic
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{there is no function @missing}}
  llvm.call @missing() : () -> ()
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{is no llvm.func}}
  llvm.call @f() : () -> ()
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{must start with 'llvm.'}}
  llvm.call_intrinsic "sin"(%f) : (f32) -> ()
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{no LLVM function or global}}
  %0 = llvm.mlir.addressof @f : !llvm.ptr
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{a struct cannot hold}}
  %0 = llvm.mlir.undef : !llvm.struct<(void)>
  return
}

// -----

// expected-error @+1 {{only a string can do without a type}}
llvm.mlir.global @g(1 : i32)

// -----

// expected-error @+1 {{this string is of the type}}
llvm.mlir.global @g("ab") : i32

// -----

// expected-error @+1 {{LLVM has no type index}}
llvm.func @f(index)

// -----

// expected-error @+1 {{must have 'external'}}
llvm.func internal @f()

// -----

llvm.func @f() -> i32 {
// expected-error @+1 {{must return i32}}
  llvm.return
}

// -----

llvm.func @f() {
// expected-error @+1 {{do not match its arguments}}
  llvm.br ^next
^next(%0: i32):
  llvm.return
}

// -----

llvm.func @f(%0: i32) {
// expected-error @+1 {{do not match the callee's}}
  llvm.call @f() : () -> ()
  llvm.return
}
