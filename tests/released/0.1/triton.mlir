#blocked = #ttg.blocked<{sizePerThread = [2, 8], threadsPerWarp = [4, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#blocked1 = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.amd_mfma<{version = 3, warpsPerCTA = [2, 2], instrShape = [32, 32, 8], isTransposed = true}>
#shared = #ttg.shared_linear<{offset = [[0, 1], [0, 2], [0, 4], [1, 0], [0, 8], [0, 16], [4, 16], [2, 8], [8, 0], [16, 0], [32, 0], [64, 0]]}, alignment = 16>
#shared1 = #ttg.shared_linear<{offset = [[1, 0], [2, 0], [4, 0], [0, 1], [0, 2], [0, 4], [0, 64], [0, 36], [0, 18], [0, 9], [8, 0], [16, 0]]}, alignment = 16>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "hip:gfx942", "ttg.threads-per-warp" = 64 : i32} {
  tt.func public @matmul(%arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg1: !tt.ptr<f16> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg2: !tt.ptr<f32> {tt.divisibility = 16 : i32, tt.pointer_range = 32 : i32}, %arg3: i32, %arg4: i32 {tt.divisibility = 16 : i32}, %arg5: i32 {tt.divisibility = 16 : i32}) attributes {noinline = false} {
    %c2147483647_i32 = arith.constant 2147483647 : i32
    %cst = arith.constant dense<0.000000e+00> : tensor<128x128xf32, #mma>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<32x128xf16, #blocked>
    %cst_1 = arith.constant dense<0.000000e+00> : tensor<128x32xf16, #blocked1>
    %c32_i32 = arith.constant 32 : i32
    %c0_i32 = arith.constant 0 : i32
    %c128_i32 = arith.constant 128 : i32
    %0 = tt.get_program_id x : i32
    %1 = arith.muli %0, %c128_i32 : i32
    %2 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #mma}>>
    %3 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>>
    %4 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>>
    %5 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #blocked1}>>
    %6 = tt.expand_dims %2 {axis = 1 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #mma}>> -> tensor<128x1xi32, #mma>
    %7 = tt.expand_dims %5 {axis = 1 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #blocked1}>> -> tensor<128x1xi32, #blocked1>
    %8 = tt.splat %1 : i32 -> tensor<128x1xi32, #mma>
    %9 = tt.splat %1 : i32 -> tensor<128x1xi32, #blocked1>
    %10 = arith.addi %8, %6 : tensor<128x1xi32, #mma>
    %11 = arith.addi %9, %7 : tensor<128x1xi32, #blocked1>
    %12 = tt.get_program_id y : i32
    %13 = arith.muli %12, %c128_i32 : i32
    %14 = tt.expand_dims %3 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #mma}>> -> tensor<1x128xi32, #mma>
    %15 = tt.expand_dims %4 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #blocked}>> -> tensor<1x128xi32, #blocked>
    %16 = tt.splat %13 : i32 -> tensor<1x128xi32, #mma>
    %17 = tt.splat %13 : i32 -> tensor<1x128xi32, #blocked>
    %18 = arith.addi %16, %14 : tensor<1x128xi32, #mma>
    %19 = arith.addi %17, %15 : tensor<1x128xi32, #blocked>
    %20 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %21 = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %22 = tt.splat %arg5 : i32 -> tensor<128x1xi32, #blocked1>
    %23 = arith.muli %11, %22 : tensor<128x1xi32, #blocked1>
    %24 = tt.broadcast %23 : tensor<128x1xi32, #blocked1> -> tensor<128x32xi32, #blocked1>
    %25 = tt.splat %arg3 : i32 -> tensor<128x1xi32, #mma>
    %26 = tt.splat %arg3 : i32 -> tensor<128x1xi32, #blocked1>
    %27 = arith.cmpi slt, %10, %25 : tensor<128x1xi32, #mma>
    %28 = arith.cmpi slt, %11, %26 : tensor<128x1xi32, #blocked1>
    %29 = tt.splat %arg5 : i32 -> tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %30 = tt.splat %arg5 : i32 -> tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %31 = tt.broadcast %28 : tensor<128x1xi1, #blocked1> -> tensor<128x32xi1, #blocked1>
    %32 = tt.splat %arg4 : i32 -> tensor<32x1xi32, #blocked>
    %33 = tt.broadcast %19 : tensor<1x128xi32, #blocked> -> tensor<32x128xi32, #blocked>
    %34 = tt.splat %arg4 : i32 -> tensor<1x128xi32, #mma>
    %35 = tt.splat %arg4 : i32 -> tensor<1x128xi32, #blocked>
    %36 = arith.cmpi slt, %18, %34 : tensor<1x128xi32, #mma>
    %37 = arith.cmpi slt, %19, %35 : tensor<1x128xi32, #blocked>
    %38 = tt.broadcast %37 : tensor<1x128xi1, #blocked> -> tensor<32x128xi1, #blocked>
    %39 = ttg.local_alloc : () -> !ttg.memdesc<1x128x32xf16, #shared, #smem, mutable>
    %40 = ttg.local_alloc : () -> !ttg.memdesc<1x32x128xf16, #shared1, #smem, mutable>
    %41 = arith.cmpi sgt, %arg5, %c0_i32 : i32
    %42 = tt.expand_dims %21 {axis = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x32xi32, #blocked1>
    %43 = tt.broadcast %42 : tensor<1x32xi32, #blocked1> -> tensor<128x32xi32, #blocked1>
    %44 = arith.addi %24, %43 : tensor<128x32xi32, #blocked1>
    %45 = arith.cmpi slt, %20, %29 : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
    %46 = arith.cmpi slt, %21, %30 : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
    %47 = tt.expand_dims %46 {axis = 0 : i32} : tensor<32xi1, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x32xi1, #blocked1>
    %48 = tt.broadcast %47 : tensor<1x32xi1, #blocked1> -> tensor<128x32xi1, #blocked1>
    %49 = arith.andi %31, %48 : tensor<128x32xi1, #blocked1>
    %50 = tt.splat %41 : i1 -> tensor<128x32xi1, #blocked1>
    %51 = arith.andi %49, %50 : tensor<128x32xi1, #blocked1>
    %52 = amdg.buffer_load %arg0[%44], %51, %cst_1 {contiguity = 8 : i32} : !tt.ptr<f16> -> tensor<128x32xf16, #blocked1>
    %53 = tt.expand_dims %20 {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<32x1xi32, #blocked>
    %54 = arith.muli %53, %32 : tensor<32x1xi32, #blocked>
    %55 = tt.broadcast %54 : tensor<32x1xi32, #blocked> -> tensor<32x128xi32, #blocked>
    %56 = arith.addi %55, %33 : tensor<32x128xi32, #blocked>
    %57 = tt.expand_dims %45 {axis = 1 : i32} : tensor<32xi1, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<32x1xi1, #blocked>
    %58 = tt.broadcast %57 : tensor<32x1xi1, #blocked> -> tensor<32x128xi1, #blocked>
    %59 = arith.andi %58, %38 : tensor<32x128xi1, #blocked>
    %60 = tt.splat %41 : i1 -> tensor<32x128xi1, #blocked>
    %61 = arith.andi %59, %60 : tensor<32x128xi1, #blocked>
    %62 = amdg.buffer_load %arg1[%56], %61, %cst_0 {contiguity = 8 : i32} : !tt.ptr<f16> -> tensor<32x128xf16, #blocked>
    %63 = ttg.memdesc_index %39[%c0_i32] : !ttg.memdesc<1x128x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<128x32xf16, #shared, #smem, mutable>
    ttg.local_store %52, %63 : tensor<128x32xf16, #blocked1> -> !ttg.memdesc<128x32xf16, #shared, #smem, mutable>
    %64 = ttg.memdesc_index %40[%c0_i32] : !ttg.memdesc<1x32x128xf16, #shared1, #smem, mutable> -> !ttg.memdesc<32x128xf16, #shared1, #smem, mutable>
    ttg.local_store %62, %64 : tensor<32x128xf16, #blocked> -> !ttg.memdesc<32x128xf16, #shared1, #smem, mutable>
    %65 = scf.for %arg6 = %c0_i32 to %arg5 step %c32_i32 iter_args(%arg7 = %cst) -> (tensor<128x128xf32, #mma>)  : i32 {
      %74 = arith.subi %arg5, %arg6 : i32
      %75 = arith.cmpi ugt, %74, %c32_i32 : i32
      %76 = arith.addi %arg6, %c32_i32 : i32
      %77 = arith.andi %76, %c2147483647_i32 : i32
      %78 = tt.splat %77 : i32 -> tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
      %79 = arith.addi %78, %21 : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
      %80 = tt.expand_dims %79 {axis = 0 : i32} : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x32xi32, #blocked1>
      %81 = tt.broadcast %80 : tensor<1x32xi32, #blocked1> -> tensor<128x32xi32, #blocked1>
      %82 = arith.addi %24, %81 : tensor<128x32xi32, #blocked1>
      %83 = arith.cmpi slt, %79, %30 : tensor<32xi32, #ttg.slice<{dim = 0, parent = #blocked1}>>
      %84 = tt.expand_dims %83 {axis = 0 : i32} : tensor<32xi1, #ttg.slice<{dim = 0, parent = #blocked1}>> -> tensor<1x32xi1, #blocked1>
      %85 = tt.broadcast %84 : tensor<1x32xi1, #blocked1> -> tensor<128x32xi1, #blocked1>
      %86 = arith.andi %31, %85 : tensor<128x32xi1, #blocked1>
      %87 = tt.splat %75 : i1 -> tensor<128x32xi1, #blocked1>
      %88 = arith.andi %86, %87 : tensor<128x32xi1, #blocked1>
      %89 = amdg.buffer_load %arg0[%82], %88, %cst_1 {contiguity = 8 : i32} : !tt.ptr<f16> -> tensor<128x32xf16, #blocked1>
      %90 = tt.splat %77 : i32 -> tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
      %91 = arith.addi %90, %20 : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
      %92 = arith.cmpi slt, %91, %29 : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>>
      %93 = tt.expand_dims %91 {axis = 1 : i32} : tensor<32xi32, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<32x1xi32, #blocked>
      %94 = arith.muli %93, %32 : tensor<32x1xi32, #blocked>
      %95 = tt.broadcast %94 : tensor<32x1xi32, #blocked> -> tensor<32x128xi32, #blocked>
      %96 = arith.addi %95, %33 : tensor<32x128xi32, #blocked>
      %97 = tt.expand_dims %92 {axis = 1 : i32} : tensor<32xi1, #ttg.slice<{dim = 1, parent = #blocked}>> -> tensor<32x1xi1, #blocked>
      %98 = tt.broadcast %97 : tensor<32x1xi1, #blocked> -> tensor<32x128xi1, #blocked>
      %99 = arith.andi %98, %38 : tensor<32x128xi1, #blocked>
      %100 = tt.splat %75 : i1 -> tensor<32x128xi1, #blocked>
      %101 = arith.andi %99, %100 : tensor<32x128xi1, #blocked>
      %102 = amdg.buffer_load %arg1[%96], %101, %cst_0 {contiguity = 8 : i32} : !tt.ptr<f16> -> tensor<32x128xf16, #blocked>
      %103 = ttg.local_load %63 : !ttg.memdesc<128x32xf16, #shared, #smem, mutable> -> tensor<128x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>>
      %104 = ttg.local_load %64 : !ttg.memdesc<32x128xf16, #shared1, #smem, mutable> -> tensor<32x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>>
      rocdl.s.setprio 1
      %105 = tt.dot %103, %104, %arg7, inputPrecision = tf32 : tensor<128x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 8}>> * tensor<32x128xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 8}>> -> tensor<128x128xf32, #mma>
      rocdl.s.setprio 0
      ttg.local_store %89, %63 : tensor<128x32xf16, #blocked1> -> !ttg.memdesc<128x32xf16, #shared, #smem, mutable>
      ttg.local_store %102, %64 : tensor<32x128xf16, #blocked> -> !ttg.memdesc<32x128xf16, #shared1, #smem, mutable>
      scf.yield %105 : tensor<128x128xf32, #mma>
    }
    ttg.local_dealloc %39 : !ttg.memdesc<1x128x32xf16, #shared, #smem, mutable>
    ttg.local_dealloc %40 : !ttg.memdesc<1x32x128xf16, #shared1, #smem, mutable>
    %66 = tt.splat %arg4 : i32 -> tensor<128x1xi32, #mma>
    %67 = arith.muli %10, %66 : tensor<128x1xi32, #mma>
    %68 = tt.broadcast %67 : tensor<128x1xi32, #mma> -> tensor<128x128xi32, #mma>
    %69 = tt.broadcast %18 : tensor<1x128xi32, #mma> -> tensor<128x128xi32, #mma>
    %70 = arith.addi %68, %69 : tensor<128x128xi32, #mma>
    %71 = tt.broadcast %27 : tensor<128x1xi1, #mma> -> tensor<128x128xi1, #mma>
    %72 = tt.broadcast %36 : tensor<1x128xi1, #mma> -> tensor<128x128xi1, #mma>
    %73 = arith.andi %71, %72 : tensor<128x128xi1, #mma>
    amdg.buffer_store %65, %arg2[%70], %73 {contiguity = 4 : i32} : !tt.ptr<f32> -> tensor<128x128xf32, #mma>
    tt.return
  }
}
