// RUN:

module {
  func.func @products_and_tensor_maps(%arg0: !llvm.ptr, %arg1: !llvm.ptr<1>, %arg2: !llvm.ptr<3>, %arg3: i32, %arg4: i16, %arg5: i64, %arg6: f32, %arg7: vector<2xf16>, %arg8: !llvm.struct<(f32, f32, f32, f32)>, %arg9: f64) attributes {a.target = [#nvvm.target, #nvvm.target<O = 3, chip = "sm_90a", flags = {fast}>]} {
    %0 = nvvm.mma.sync A[%arg3, %arg3]  B[%arg3]  C[%arg6, %arg6, %arg6, %arg6]  shape = <m = 16, n = 8, k = 4>, layout_a = row, layout_b = col, multiplicand_a_ptx_type = tf32, multiplicand_b_ptx_type = tf32 : (i32, i32, f32) -> !llvm.struct<(f32, f32, f32, f32)>
    %1 = nvvm.mma.sync A[%arg7, %arg7]  B[%arg7]  C[%arg7, %arg7]  shape = <m = 16, n = 8, k = 8>, layout_a = row, layout_b = col : (vector<2xf16>, vector<2xf16>, vector<2xf16>) -> !llvm.struct<(vector<2xf16>, vector<2xf16>)>
    %2 = nvvm.mma.sp.sync A[%arg7, %arg7] B[%arg7, %arg7] C[%arg7, %arg7] sparseMetadata[%arg3] selector[%arg3] shape = <m = 16, n = 8, k = 16> : (vector<2xf16>, vector<2xf16>, vector<2xf16>) -> !llvm.struct<(vector<2xf16>, vector<2xf16>)>
    %3 = nvvm.mma.block_scale A[%arg3, %arg3, %arg3, %arg3] B[%arg3, %arg3] C[%arg6, %arg6, %arg6, %arg6] scaleA[%arg3, %arg4, %arg4] scaleB[%arg3, %arg4, %arg4] shape = <m = 16, n = 8, k = 64>, multiplicand_a_ptx_type = e2m1, multiplicand_b_ptx_type = e2m1, scale_vec_size = x2, block_scale_format = ue8m0, kind = mxf4 : (i32, i32, f32) -> !llvm.struct<(f32, f32, f32, f32)>
    %4 = nvvm.mma.sp.block_scale A[%arg3, %arg3, %arg3, %arg3] B[%arg3, %arg3, %arg3, %arg3] C[%arg6, %arg6, %arg6, %arg6] sparseMetadata[%arg3] selector[%arg3] scaleA[%arg3, %arg4, %arg4] scaleB[%arg3, %arg4, %arg4] shape = <m = 16, n = 8, k = 128>, multiplicand_a_ptx_type = e2m1, multiplicand_b_ptx_type = e2m1, ordered_metadata, scale_vec_size = x2, block_scale_format = ue8m0, kind = mxf4 : (i32, i32, f32) -> !llvm.struct<(f32, f32, f32, f32)>
    %5 = nvvm.wmma.load %arg0, %arg3, m = 16, n = 16, k = 8, layout = <row>, element_type = <tf32>, fragment = a : (!llvm.ptr) -> !llvm.struct<(i32, i32, i32, i32)>
    %6 = nvvm.wmma.mma %arg9, %arg9, %arg9, %arg9 m = 8, n = 8, k = 4, layout_a = <row>, layout_b = <col>, element_type_a = <f64>, element_type_b = <f64> : (f64, f64, f64, f64) -> !llvm.struct<(f64, f64)>
    %7 = nvvm.wgmma.mma_async %arg5, %arg5, %arg8, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <neg>, <col>], B[<f16>, <one>, <col>] : !llvm.struct<(f32, f32, f32, f32)> -> !llvm.struct<(f32, f32, f32, f32)>
    nvvm.cp.async.bulk.tensor.global.shared.cta.override %arg0, %arg2, %arg1, box[%arg3] tensor_size[%arg4] l2_cache_hint = %arg5 : !llvm.ptr, <3>, <1>
    nvvm.cp.async.bulk.tensor.reduce.override %arg0, %arg2, %arg1, box[%arg3], reduction = add : !llvm.ptr, <3>, <1>
    nvvm.tensormap.replace field = fill_mode, new_value = #nvvm.tensormap_fill_mode<zero> in %arg1 : !llvm.ptr<1>
    nvvm.tensormap.replace field = box_dim[1], new_value = %arg3 in %arg1 : !llvm.ptr<1>, i32
    return
  }
}
