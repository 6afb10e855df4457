// RUN: --verify-diagnostics

func.func @f(%g: !llvm.ptr<1>, %i: i32) {
  // expected-error @+1 {{must be a pointer to shared memory}}
  nvvm.stmatrix %g, %i layout = <row>, shape = <m = 8, n = 8>, element_type = <b16> : !llvm.ptr<1>, i32
  return
}

// -----

func.func @f(%s: !llvm.ptr<3>, %i: i32) {
  // expected-error @+1 {{1, 2 or 4 matrices}}
  nvvm.stmatrix %s, %i, %i, %i layout = <row>, shape = <m = 8, n = 8>, element_type = <b16> : !llvm.ptr<3>, i32, i32, i32
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @+1 {{i32}}
  %0 = nvvm.shfl.sync bfly %i, %i, %i, %i : i32 -> f32
  return
}

// -----

func.func @f(%i: i32, %b: i1) {
  // expected-error @+1 {{i32}}
  %0 = nvvm.vote.sync ballot %i, %b -> i1
  return
}

// -----

func.func @f(%i: i32) {
  // expected-error @+1 {{'fmin' needs f32}}
  %0 = nvvm.redux.sync fmin %i, %i : i32 -> i32
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{needs a 'space'}}
  nvvm.fence.proxy <async.shared>
  return
}

// -----

func.func @f(%g: !llvm.ptr<1>, %s: !llvm.ptr<3>) {
  // expected-error @+1 {{16 with 'cg'}}
  nvvm.cp.async.shared.global %s, %g, 8, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>
  return
}

// -----

func.func @f(%p: !llvm.ptr) {
  // expected-error @+1 {{1 to 5 coordinates}}
  nvvm.cp.async.bulk.tensor.prefetch %p, box[] : !llvm.ptr
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{regCount}}
  nvvm.setmaxregister increase 25
  return
}
