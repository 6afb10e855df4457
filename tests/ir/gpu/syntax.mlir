// RUN:

func.func @positions() {
  %0 = gpu.thread_id x upper_bound 4
  %1 = gpu.block_id y
  %2 = gpu.global_id z
  %3 = gpu.cluster_id x
  %4 = gpu.cluster_block_id x
  %5 = gpu.block_dim x
  %6 = gpu.grid_dim y
  %7 = gpu.cluster_dim z
  %8 = gpu.cluster_dim_blocks y
  %9 = gpu.lane_id upper_bound 4
  %10 = gpu.subgroup_id upper_bound 4 : index
  %11 = gpu.num_subgroups : index
  %12 = gpu.subgroup_size : index
  return
}

// -----

func.func @cooperation(%i: index, %f: f32, %k: i32, %p: i1, %v: vector<2xf32>) {
  gpu.barrier
  gpu.barrier memfence [#gpu.address_space<workgroup>, #gpu.address_space<global>] scope <cluster> {note}
  %n = gpu.initialize_named_barrier %k : i32 -> !gpu.named_barrier
  gpu.barrier named(%n : !gpu.named_barrier) memfence []
  %0 = gpu.all_reduce add %f uniform {} : (f32) -> f32
  %1 = gpu.all_reduce %f {
  ^bb0(%x: f32, %y: f32):
    gpu.yield %x : f32
  } : (f32) -> f32
  %2 = gpu.subgroup_reduce maxnumf %v uniform cluster(size = 4, stride = 2) : (vector<2xf32>) -> vector<2xf32>
  %3 = gpu.subgroup_reduce xor %k : (i32) -> i32
  %4:2 = gpu.shuffle xor %f, %k, %k : f32
  %5:2 = gpu.rotate %f, 1, 4 : f32
  %6 = gpu.subgroup_broadcast %f, specific_lane %k : f32
  %7 = gpu.ballot %p : i64
  %8 = gpu.warp_execute_on_lane_0(%i)[32] args(%v : vector<2xf32>) -> (vector<2xf32>) {
  ^bb0(%whole: vector<64xf32>):
    gpu.yield %whole : vector<64xf32>
  } {note}
  gpu.warp_execute_on_lane_0(%i)[32] {
  }
  gpu.printf "%d", %k : i32
  %9 = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
  return
}

// -----

func.func @matrices(%m: memref<4x?xf32>, %i: index, %f: f32, %h: memref<32x32xf16>, %a: !gpu.mma_matrix<16x16xf16, "AOp">, %b: !gpu.mma_matrix<16x16xf16, "BOp">) {
  %0 = gpu.subgroup_mma_load_matrix %h[%i, %i] leadDimension 32 transpose : memref<32x32xf16> -> !gpu.mma_matrix<16x16xf16, "AOp">
  %c = gpu.subgroup_mma_constant_matrix %f : !gpu.mma_matrix<16x16xf32, "COp">
  %1 = gpu.subgroup_mma_compute %a, %b, %c a_transpose b_transpose : !gpu.mma_matrix<16x16xf16, "AOp">, !gpu.mma_matrix<16x16xf16, "BOp"> -> !gpu.mma_matrix<16x16xf32, "COp">
  %2 = gpu.subgroup_mma_elementwise negatef %c : (!gpu.mma_matrix<16x16xf32, "COp">) -> !gpu.mma_matrix<16x16xf32, "COp">
  %3 = gpu.subgroup_mma_extract_thread_local %c[%i] : !gpu.mma_matrix<16x16xf32, "COp"> -> f32
  %4 = gpu.subgroup_mma_insert_thread_local %f, %c[%i] : f32, !gpu.mma_matrix<16x16xf32, "COp"> -> !gpu.mma_matrix<16x16xf32, "COp">
  gpu.subgroup_mma_store_matrix %c, %m[%i, %i] leadDimension 32 : !gpu.mma_matrix<16x16xf32, "COp">, memref<4x?xf32>
  return
}

// -----

func.func @host(%m: memref<4x?xf32>, %i: index, %f: f32, %k: i32, %t: !gpu.async.token, %u: memref<*xf32>) {
  gpu.set_default_device %k
  gpu.host_register %u : memref<*xf32>
  gpu.host_unregister %u : memref<*xf32>
  %0 = gpu.wait async [%t]
  gpu.wait [%t]
  gpu.wait
  %1:2 = gpu.alloc async [%t] (%i) : memref<?xf32>
  %shared = gpu.alloc host_shared () : memref<4xf32>
  gpu.dealloc %shared : memref<4xf32>
  gpu.memcpy %m, %m : memref<4x?xf32>, memref<4x?xf32>
  %2 = gpu.memset async %m, %f : memref<4x?xf32>, f32
  return
}

// -----

func.func @launches(%i: index, %f: f32, %k: i32, %t: !gpu.async.token) {
  %0 = gpu.launch async [%t] clusters(%cx, %cy, %cz) in (%c0 = %i, %c1 = %i, %c2 = %i) blocks(%bx, %by, %bz) in (%b0 = %i, %b1 = %i, %b2 = %i) threads(%tx, %ty, %tz) in (%t0 = %i, %t1 = %i, %t2 = %i) dynamic_shared_memory_size %k module(@kernels) function(@first) workgroup(%w: memref<4xf32, 3>) private(%q: memref<4xf32, 5>) {
    gpu.terminator
  } {note}
  gpu.launch <%f : f32> blocks(%bx, %by, %bz) in (%b0 = %i, %b1 = %i, %b2 = %i) threads(%tx, %ty, %tz) in (%t0 = %i, %t1 = %i, %t2 = %i) cooperative {
    gpu.terminator
  }
  return
}

// -----

func.func @sparse(%m: memref<4x?xf32>, %i: index, %t: !gpu.async.token) {
  %d = gpu.create_dn_tensor %m, %i, %i : index, index into memref<4x?xf32>
  %s, %made = gpu.create_2to4_spmat async [%t] {PRUNE_ONLY} %i, %i, %m : memref<4x?xf32>
  %0 = gpu.create_coo %i, %i, %i, %m, %m, %m : memref<4x?xf32>, memref<4x?xf32>, memref<4x?xf32>
  %1 = gpu.create_coo_aos %i, %i, %i, %m, %m : memref<4x?xf32>, memref<4x?xf32>
  %2 = gpu.create_csr %i, %i, %i, %m, %m, %m : memref<4x?xf32>, memref<4x?xf32>, memref<4x?xf32>
  %3 = gpu.create_csc %i, %i, %i, %m, %m, %m : memref<4x?xf32>, memref<4x?xf32>, memref<4x?xf32>
  %4 = gpu.create_bsr %i, %i, %i, %i, %i, %m, %m, %m : memref<4x?xf32>, memref<4x?xf32>, memref<4x?xf32>
  %5:3 = gpu.spmat_get_size %s
  gpu.set_csr_pointers %s, %m, %m, %m : memref<4x?xf32>, memref<4x?xf32>, memref<4x?xf32>
  %6 = gpu.spmv_buffer_size %s{TRANSPOSE}, %d, %d into f32
  gpu.spmv %s, %d, %d, %m : memref<4x?xf32> into f32
  %7:3 = gpu.spmm_buffer_size async %s, %d{TRANSPOSE}, %d : index, index into f32
  gpu.spmm %s, %d, %d, %m, %m : memref<4x?xf32>, memref<4x?xf32> into f32
  %8 = gpu.sddmm_buffer_size %d, %d, %s into f32
  gpu.sddmm %d{CONJUGATE_TRANSPOSE}, %d, %s, %m : memref<4x?xf32> into f32
  %e = gpu.spgemm_create_descr
  %9 = gpu.spgemm_work_estimation_or_compute {COMPUTE} %s, %s, %s, %e, %i, %m : f32 into memref<4x?xf32>
  gpu.spgemm_copy %s, %s, %s, %e : f32
  gpu.spgemm_destroy_descr %e
  gpu.destroy_sp_mat %s
  gpu.destroy_dn_tensor [%t] %d
  return
}

// -----

module attributes {gpu.container_module} {
  gpu.module "private" @kernels <#gpu.select_object<1>> attributes {note} {
    gpu.func @first(%f: f32 {a.note}) workgroup(%w: memref<4xf32, 3> {a.note}) private(%q: memref<4xf32, 5>) kernel attributes {known_block_size = array<i32: 1, 2, 3>, note} {
      gpu.return
    }
    gpu.func @helper(%f: f32) -> f32 attributes {sym_visibility = "private", known_grid_size = array<i32: 1, 2, 3>} {
      gpu.return %f : f32
    }
  }
  func.func @host(%i: i32, %f: f32, %n: index) {
    %0 = gpu.launch_func async @kernels::@first blocks in (%i, %i, %i) threads in (%i, %i, %i) : i32 args(%f : f32)
    gpu.launch_func <%f : f32> @kernels::@first clusters in (%n, %n, %n) blocks in (%n, %n, %n) threads in (%n, %n, %n) dynamic_shared_memory_size %i cooperative args(%f : f32)
    return
  }
}

// -----

module attributes {a.mappings = [#gpu.block<x>, #gpu.warpgroup<y>, #gpu.warp<z>, #gpu.thread<linear_dim_9>, #gpu.lane<linear_dim_0>, #gpu.mask<3>, #gpu.memory_space<workgroup>, #gpu.kernel_table<>, #gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0 * 2)>]} {
}

// -----

gpu.module @kernels [#nvvm.target] {
}
gpu.binary @chosen <#gpu.select_object<0>> [#gpu.object<#nvvm.target, properties = {a}, kernels = #gpu.kernel_table<[#gpu.kernel_metadata<"k", () -> (), arg_attrs = [], metadata = {b}>]>, assembly = "x">]
gpu.binary "private" @plain [#gpu.object<#nvvm.target, "\00\FF">]
