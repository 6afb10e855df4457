// RUN: --verify-diagnostics

func.func @f(%f: f32) {
  // expected-error @+1 {{there must be either a reduction by name or a body}}
  %0 = gpu.all_reduce %f {} : (f32) -> f32
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{'xor' cannot combine values of type f32}}
  %0 = gpu.all_reduce xor %f {} : (f32) -> f32
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{the body must yield one f32}}
  %0 = gpu.all_reduce %f {
  ^bb0(%x: f32, %y: f32):
    gpu.yield
  } : (f32) -> f32
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{the attribute 'cluster_size' must be an i32, power of two, but is 3 : i32}}
  %0 = gpu.subgroup_reduce add %f cluster(size = 3) : (f32) -> f32
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{the offset must be less than the width}}
  %0:2 = gpu.rotate %f, 4, 4 : f32
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{a lane must be given just for 'specific_lane'}}
  %0 = gpu.subgroup_broadcast %f, specific_lane : f32
  return
}

// -----

func.func @f(%k: i32) {
  %n = gpu.initialize_named_barrier %k : i32 -> !gpu.named_barrier
  // expected-error @+1 {{a named barrier must have the scope of a workgroup}}
  gpu.barrier named(%n : !gpu.named_barrier) scope <cluster>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{the result must be memref<?xi8, #gpu.address_space<workgroup>>}}
  %0 = gpu.dynamic_shared_memory : memref<4xi8, #gpu.address_space<workgroup>>
  return
}

// -----

func.func @f() {
  // expected-error @+1 {{the number of dynamic sizes must be 1, but is 0}}
  %0 = gpu.alloc () : memref<?xf32>
  return
}

// -----

func.func @f(%m: memref<4x?xf32>, %h: memref<32x32xf16>) {
  // expected-error @+1 {{both buffers must have one element type}}
  gpu.memcpy %m, %h : memref<4x?xf32>, memref<32x32xf16>
  return
}

// -----

func.func @f(%m: memref<4x?xf32>, %k: i32) {
  // expected-error @+1 {{the value must have the buffer's element type}}
  gpu.memset %m, %k : memref<4x?xf32>, i32
  return
}

// -----

func.func @f(%i: index, %v: vector<2xf32>) {
  // expected-error @+1 {{each operand must be a value of the body, or one lane's piece of it}}
  gpu.warp_execute_on_lane_0(%i)[32] args(%v : vector<2xf32>) {
  ^bb0(%whole: vector<32xf32>):
  }
  return
}

// -----

func.func @f(%i: index, %h: memref<32x32xf16>, %a: !gpu.mma_matrix<16x16xf16, "AOp">) {
  // expected-error @+1 {{!gpu.mma_matrix<16x16xf16, "AOp"> must have the role "COp"}}
  gpu.subgroup_mma_store_matrix %a, %h[%i, %i] leadDimension 32 : !gpu.mma_matrix<16x16xf16, "AOp">, memref<32x32xf16>
  return
}

// -----

func.func @f(%f: f32) {
  // expected-error @+1 {{!gpu.mma_matrix: a matrix must have two dimensions}}
  %0 = gpu.subgroup_mma_constant_matrix %f : !gpu.mma_matrix<16xf32, "COp">
  return
}

// -----

func.func @f(%i: index) {
  gpu.launch blocks(%bx, %by, %bz) in (%b0 = %i, %b1 = %i, %b2 = %i) threads(%tx, %ty, %tz) in (%t0 = %i, %t1 = %i, %t2 = %i) {
    // expected-error @+1 {{a block of a launch must end with a branch or gpu.terminator}}
    gpu.yield
  }
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @+1 {{each private buffer must be a memref in that address space}}
  gpu.launch blocks(%bx, %by, %bz) in (%b0 = %i, %b1 = %i, %b2 = %i) threads(%tx, %ty, %tz) in (%t0 = %i, %t1 = %i, %t2 = %i) private(%q: memref<4xf32, #gpu.address_space<global>>) {
    gpu.terminator
  }
  return
}

// -----

func.func @f(%i: index) {
  // expected-error @+1 {{the enclosing module must have the attribute 'gpu.container_module'}}
  gpu.launch_func @kernels::@first blocks in (%i, %i, %i) threads in (%i, %i, %i)
  return
}

// -----

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @first(%f: f32) kernel {
      gpu.return
    }
  }
  func.func @host(%i: index) {
    // expected-error @+1 {{the arguments must have the types that the kernel takes}}
    gpu.launch_func @kernels::@first blocks in (%i, %i, %i) threads in (%i, %i, %i)
    return
  }
}

// -----

gpu.module @kernels {
  // expected-error @+1 {{a kernel cannot have results}}
  gpu.func @first(%f: f32) -> f32 kernel {
    gpu.return %f : f32
  }
}

// -----

// expected-error @+1 {{'gpu.known_block_size' must be an array<i32> of three extents}}
func.func private @f() attributes {gpu.known_block_size = array<i32: 1>}
