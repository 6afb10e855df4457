// RUN:

module {
  tt.func private @twice(%arg0: i32) -> i32 attributes {noinline = true} {
    %0 = arith.addi %arg0, %arg0 : i32
    tt.return %0 : i32
  }
  tt.func @program(%arg0: i1, %arg1: !tt.ptr<f32, "constant"> {tt.divisibility = 16 : i32}) {
    %0 = tt.get_program_id x : i32
    %1 = tt.get_num_programs z : i32
    %2 = tt.call @twice(%0) : (i32) -> i32
    tt.print "plain" {hex = false, isSigned = array<i32>}
    tt.print "ids: " {hex = true, isSigned = array<i32: 1, 0>} : %1, %2 : i32, i32
    tt.assert %arg0, "must hold" : i1
    tt.grid_dependency_wait
    tt.grid_dependency_launch_dependents
    tt.return
  }
}

// -----

module {
  tt.func @memory(%arg0: tensor<4x!tt.ptr<i32>>, %arg1: tensor<4xi1>, %arg2: !tt.ptr<i32>, %arg3: i32, %arg4: i64) {
    %0 = tt.load %arg0 : tensor<4x!tt.ptr<i32>>
    %1 = tt.addptr %arg0, %0 : tensor<4x!tt.ptr<i32>>, tensor<4xi32>
    %2 = tt.load %1, %arg1, %0 {cachePolicy = #tt.cache_policy<cache_modifier = cg, eviction_policy = evict_last>, isVolatile = true} : tensor<4x!tt.ptr<i32>>
    tt.store %arg0, %2, %arg1 : tensor<4x!tt.ptr<i32>>
    %3 = tt.atomic_rmw umax, acq_rel, gpu, %arg0, %2, %arg1 : (tensor<4x!tt.ptr<i32>>, tensor<4xi32>, tensor<4xi1>) -> tensor<4xi32>
    %4 = tt.atomic_cas acquire, sys, %arg2, %arg3, %arg3 : (!tt.ptr<i32>, i32, i32) -> i32
    %5 = tt.atomic_load relaxed, cta, %arg2 : (!tt.ptr<i32>) -> i32
    tt.atomic_store release, gpu, %arg2, %5 : !tt.ptr<i32>
    %6 = tt.atomic_poll acquire, gpu, %arg2, %arg3 timeout %arg4 : !tt.ptr<i32>, i32 -> i1
    %7 = tt.ptr_to_int %arg2 : !tt.ptr<i32> -> i64
    %8 = tt.int_to_ptr %7 : i64 -> !tt.ptr<f16>
    %9 = tt.bitcast %8 : !tt.ptr<f16> -> !tt.ptr<i8>
    tt.return
  }
}

// -----

module {
  tt.func @descriptors(%arg0: !tt.ptr<f32>, %arg1: i32, %arg2: i64, %arg3: tensor<8xi32>, %arg4: !tt.tensordesc<1x16xf32>) {
    %0 = tt.make_tensor_descriptor %arg0, [%arg1, %arg1], [%arg2, %arg2] {padding = 2 : i32} : <f32>, <8x16xf32>
    %1 = tt.descriptor_load %0[%arg1, %arg1] : !tt.tensordesc<8x16xf32> -> tensor<8x16xf32>
    tt.descriptor_store %0[%arg1, %arg1], %1 : !tt.tensordesc<8x16xf32>, tensor<8x16xf32>
    tt.descriptor_reduce add, %0[%arg1, %arg1], %1 : !tt.tensordesc<8x16xf32>, tensor<8x16xf32>
    %2 = tt.descriptor_gather %arg4[%arg3, %arg1] : (!tt.tensordesc<1x16xf32>, tensor<8xi32>, i32) -> tensor<8x16xf32>
    tt.descriptor_scatter %arg4[%arg3, %arg1], %2 : !tt.tensordesc<1x16xf32>, tensor<8xi32>, i32, tensor<8x16xf32>
    tt.return
  }
}

// -----

module {
  tt.func @shapes(%arg0: i32) {
    %0 = tt.make_range {end = 8 : i32, start = 4 : i32} : tensor<4xi32>
    %1 = tt.splat %arg0 : i32 -> tensor<1xi32>
    %2 = tt.unsplat %1 : tensor<1xi32>
    %3 = tt.expand_dims %0 {axis = 0 : i32} : tensor<4xi32> -> tensor<1x4xi32>
    %4 = tt.broadcast %3 : tensor<1x4xi32> -> tensor<2x4xi32>
    %5 = tt.trans %4 {order = array<i32: 1, 0>} : tensor<2x4xi32> -> tensor<4x2xi32>
    %outLHS, %outRHS = tt.split %5 : tensor<4x2xi32> -> tensor<4xi32>
    %6 = tt.join %outLHS, %outRHS : tensor<4xi32> -> tensor<4x2xi32>
    %7 = tt.reshape %6 allow_reorder efficient_layout : tensor<4x2xi32> -> tensor<8xi32>
    %8 = tt.cat %outLHS, %outRHS : tensor<4xi32> -> tensor<8xi32>
    %9 = tt.gather %8[%0] {axis = 0 : i32} : (tensor<8xi32>, tensor<4xi32>) -> tensor<4xi32>
    %10 = tt.histogram %9 : tensor<4xi32> -> tensor<16xi32>
    tt.return
  }
}

// -----

module {
  tt.func @arithmetic(%arg0: f32, %arg1: i32, %arg2: tensor<32x32xf32>, %arg3: tensor<32x16xi8>, %arg4: tensor<32x1xi8>, %arg5: tensor<32x32xbf16>) {
    %0 = tt.fp_to_fp %arg0, rounding = rtz : f32 -> f8E5M2
    %1 = tt.fp_to_fp %0 : f8E5M2 -> f32
    %2 = tt.clampf %arg0, %1, %arg0, propagateNan = all : f32
    %3 = tt.precise_sqrt %2 : f32
    %4 = tt.precise_divf %3, %arg0 : f32
    %5 = tt.approx_divf %4, %arg0 : f32
    %6 = tt.mulhiui %arg1, %arg1 : i32
    %7 = tt.extern_elementwise %arg0 {libname = "", libpath = "", pure = true, symbol = "__ocml_erf_f32"} : (f32) -> f32
    %8 = tt.elementwise_inline_asm "v_mov_b32 $0, $1" {constraints = "=v,v", packed_element = 1 : i32, pure = true} %arg1 : i32 -> i32
    %9 = tt.dot %arg2, %arg2, %arg2, inputPrecision = tf32 : tensor<32x32xf32> * tensor<32x32xf32> -> tensor<32x32xf32>
    %10 = tt.dot_scaled %arg3 scale %arg4, %arg5, %9 lhs = e2m1 rhs = bf16 {fastMath = false} : tensor<32x16xi8>, tensor<32x1xi8> * tensor<32x32xbf16> -> tensor<32x32xf32>
    %11 = "tt.reduce"(%arg2) <{axis = 1 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      tt.reduce.return %arg6 : f32
    }) : (tensor<32x32xf32>) -> tensor<32xf32>
    %12 = "tt.scan"(%11) <{axis = 0 : i32, reverse = true}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      tt.scan.return %arg7 : f32
    }) : (tensor<32xf32>) -> tensor<32xf32>
    %13 = "tt.map_elementwise"(%12) <{pack = 2 : i32}> ({
    ^bb0(%arg6: f32, %arg7: f32):
      tt.map_elementwise.return %arg7, %arg6 : f32, f32
    }) : (tensor<32xf32>) -> tensor<32xf32>
    tt.return
  }
}
