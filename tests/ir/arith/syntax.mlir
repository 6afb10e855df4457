// RUN:

module {
  func.func @ops(%arg0: i32, %arg1: i32, %arg2: i1, %arg3: index, %arg4: index, %arg5: f32, %arg6: f32, %arg7: f16, %arg8: f8E8M0FNU, %arg9: vector<4xf32>, %arg10: vector<4xf32>, %arg11: vector<4xi1>, %arg12: vector<4xi32>, %arg13: memref<4x4xf32>, %arg14: tensor<?xf32>) {
    %true = arith.constant true
    %c-1_i128 = arith.constant -1 : i128
    %c4 = arith.constant 4 : index
    %cst = arith.constant 1.500000e+00 : bf16
    %cst_0 = arith.constant dense<[1, 2]> : tensor<2xi8>
    %0 = arith.addi %arg0, %arg1 : i32
    %1 = arith.subi %arg0, %arg1 : i32
    %2 = arith.muli %arg0, %arg1 : i32
    %3 = arith.divui %arg0, %arg1 : i32
    %4 = arith.divsi %arg0, %arg1 : i32
    %5 = arith.ceildivui %arg0, %arg1 : i32
    %6 = arith.ceildivsi %arg0, %arg1 : i32
    %7 = arith.floordivsi %arg0, %arg1 : i32
    %8 = arith.remui %arg0, %arg1 : i32
    %9 = arith.remsi %arg0, %arg1 : i32
    %10 = arith.andi %arg0, %arg1 : i32
    %11 = arith.ori %arg0, %arg1 : i32
    %12 = arith.xori %arg0, %arg1 : i32
    %13 = arith.shli %arg0, %arg1 : i32
    %14 = arith.shrui %arg0, %arg1 : i32
    %15 = arith.shrsi %arg0, %arg1 : i32
    %16 = arith.maxsi %arg0, %arg1 : i32
    %17 = arith.maxui %arg0, %arg1 : i32
    %18 = arith.minsi %arg0, %arg1 : i32
    %19 = arith.minui %arg0, %arg1 : i32
    %20 = arith.addf %arg9, %arg10 : vector<4xf32>
    %21 = arith.subf %arg9, %arg10 : vector<4xf32>
    %22 = arith.mulf %arg9, %arg10 : vector<4xf32>
    %23 = arith.divf %arg9, %arg10 : vector<4xf32>
    %24 = arith.remf %arg9, %arg10 : vector<4xf32>
    %25 = arith.maximumf %arg9, %arg10 : vector<4xf32>
    %26 = arith.minimumf %arg9, %arg10 : vector<4xf32>
    %27 = arith.maxnumf %arg9, %arg10 : vector<4xf32>
    %28 = arith.minnumf %arg9, %arg10 : vector<4xf32>
    %29 = arith.maximumnumf %arg9, %arg10 : vector<4xf32>
    %30 = arith.minimumnumf %arg9, %arg10 : vector<4xf32>
    %31 = arith.negf %arg5 fastmath<fast> : f32
    %32 = arith.flush_denormals %arg5 fastmath<fast> : f32
    %33 = arith.addi %arg0, %arg1 overflow<nsw, nuw> : i32
    %34 = arith.divsi %arg3, %arg4 exact : index
    %35 = arith.addf %arg5, %arg6 downward fastmath<nnan,ninf> : f32
    %sum, %overflow = arith.addui_extended %arg0, %arg1 : i32, i1
    %diff, %borrow = arith.subui_extended %arg12, %arg12 : vector<4xi32>, vector<4xi1>
    %low, %high = arith.mulsi_extended %arg0, %arg1 : i32
    %low_1, %high_2 = arith.mului_extended %arg0, %arg1 : i32
    %36 = arith.cmpi ule, %arg12, %arg12 : vector<4xi32>
    %37 = arith.cmpf une, %arg5, %arg6 fastmath<nnan> : f32
    %38 = arith.select %arg2, %arg9, %arg10 : vector<4xf32>
    %39 = arith.select %arg11, %arg9, %arg10 : vector<4xi1>, vector<4xf32>
    %40 = arith.extui %arg0 nneg : i32 to i64
    %41 = arith.extsi %arg0 : i32 to i64
    %42 = arith.trunci %arg0 overflow<nuw> : i32 to i8
    %43 = arith.extf %arg5 fastmath<none> : f32 to f64
    %44 = arith.truncf %arg14 toward_zero : tensor<?xf32> to tensor<?xf16>
    %45 = arith.convertf %arg7 : f16 to bf16
    %46 = arith.scaling_extf %arg7, %arg8 : f16, f8E8M0FNU to f32
    %47 = arith.scaling_truncf %arg5, %arg8 upward : f32, f8E8M0FNU to f4E2M1FN
    %48 = arith.uitofp %arg0 nneg : i32 to f32
    %49 = arith.sitofp %arg0 : i32 to f32
    %50 = arith.fptosi %arg5 : f32 to i8
    %51 = arith.fptoui %arg5 : f32 to i8
    %52 = arith.index_cast %arg0 : i32 to index
    %53 = arith.index_castui %arg3 : index to i32
    %54 = arith.bitcast %arg13 : memref<4x4xf32> to memref<4x4xi32>
    return
  }
}
