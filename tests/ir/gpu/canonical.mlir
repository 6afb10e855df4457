// RUN: --pass-pipeline=builtin.module(canonicalize)

func.func @launch(%i: index, %f: f32) {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%b0 = %c8, %b1 = %c1, %b2 = %i) threads(%tx, %ty, %tz) in (%t0 = %c8, %t1 = %c1, %t2 = %i) {
    %x = gpu.block_dim x
    %y = gpu.grid_dim x
    %z = gpu.block_dim z
    %id = gpu.thread_id y
    %r = gpu.all_reduce add %f {} : (f32) -> f32
    %s = gpu.subgroup_reduce add %f cluster(size = 1) : (f32) -> f32
    gpu.printf "", %by, %tx, %x, %y, %z, %id, %r, %s : index, index, index, index, index, index, f32, f32
    gpu.terminator
  }
  return
}

// -----

gpu.module @kernels {
  gpu.func @stated() kernel attributes {known_block_size = array<i32: 4, 2, 1>, known_grid_size = array<i32: 5, 1, 1>, known_cluster_size = array<i32: 7, 1, 1>} {
    %0 = gpu.block_dim y
    %1 = gpu.grid_dim x
    %2 = gpu.cluster_dim_blocks x
    gpu.printf "", %0, %1, %2 : index, index, index
    gpu.return
  }
}

// -----

func.func @barriers() {
  gpu.barrier memfence [#gpu.address_space<workgroup>]
  gpu.barrier memfence [#gpu.address_space<global>]
  gpu.barrier scope <cluster>
  gpu.printf ""
  gpu.barrier memfence []
  gpu.barrier
  return
}

// -----

func.func @waits(%t: !gpu.async.token) {
  %none = gpu.wait async
  %one = gpu.wait async [%none, %t]
  gpu.wait [%one]
  gpu.wait [%none]
  return
}

// -----

func.func @unused(%f: f32, %k: i32, %p: i1) -> (f32) {
  %0:2 = gpu.shuffle xor %f, %k, %k : f32
  %1:2 = gpu.rotate %f, 1, 4 : f32
  %2 = gpu.ballot %p : i64
  %3 = gpu.initialize_named_barrier %k : i32 -> !gpu.named_barrier
  %4 = gpu.subgroup_reduce add %f : (f32) -> f32
  %5 = gpu.alloc () : memref<4xf32>
  %x = gpu.subgroup_broadcast %f, first_active_lane : f32
  %y = gpu.subgroup_broadcast %x, specific_lane %k : f32
  return %y : f32
}
