// RUN:

#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d0)>
#map3 = affine_map<(d0, d1) -> (d0, 0)>
module {
  func.func @ops(%arg0: index, %arg1: index, %arg2: f32, %arg3: f32, %arg4: vector<4xf32>, %arg5: vector<4xf32>, %arg6: vector<4x4xf32>, %arg7: vector<4xi1>, %arg8: vector<4xi32>, %arg9: vector<1xf32>, %arg10: vector<f32>, %arg11: vector<2x3x4xf32>, %arg12: vector<2xf32>, %arg13: vector<[4]xf32>, %arg14: memref<?xf32>, %arg15: memref<4x4xf32>, %arg16: tensor<?xf32>, %arg17: tensor<4x4xf32>) {
    %0 = vector.broadcast %arg2 : f32 to vector<4x4xf32>
    %1 = vector.shape_cast %arg6 : vector<4x4xf32> to vector<16xf32>
    %2 = vector.bitcast %arg4 : vector<4xf32> to vector<8xf16>
    %3 = vector.transpose %arg11, [2, 0, 1] : vector<2x3x4xf32> to vector<4x2x3xf32>
    %4 = vector.shuffle %arg4, %arg9 [4, -1, 0] : vector<4xf32>, vector<1xf32>
    %5 = vector.interleave %arg13, %arg13 : vector<[4]xf32> -> vector<[8]xf32>
    %resultEven, %resultOdd = vector.deinterleave %arg4 : vector<4xf32> -> vector<2xf32>
    %6 = vector.extract %arg6[%arg0, 1] : f32 from vector<4x4xf32>
    %7 = vector.extract %arg10[] : f32 from vector<f32>
    %8 = vector.insert %arg4, %arg6 [%arg0] : vector<4xf32> into vector<4x4xf32>
    %9 = vector.extract_strided_slice %arg6 offsets = [1], sizes = [1], strides = [1] : vector<4x4xf32> to vector<1x4xf32>
    %10 = vector.insert_strided_slice %arg12, %arg6 offsets = [1, 2], strides = [1] : vector<2xf32> into vector<4x4xf32>
    %11 = vector.scalable.extract %arg13[2] : vector<2xf32> from vector<[4]xf32>
    %12 = vector.scalable.insert %arg12, %arg13[4] : vector<2xf32> into vector<[4]xf32>
    %13 = vector.from_elements %arg2, %arg3 : vector<2xf32>
    %14:2 = vector.to_elements %arg12 : vector<2xf32>
    %15 = vector.fma %arg4, %arg5, %arg4 : vector<4xf32>
    %16 = vector.reduction <maxnumf>, %arg4, %arg2 fastmath<nnan> : vector<4xf32> into f32
    %17 = vector.reduction <xor>, %arg8 : vector<4xi32> into i32
    %18 = vector.multi_reduction <add>, %arg6, %arg4 [1] : vector<4x4xf32> to vector<4xf32>
    %result, %accumulated_value = vector.scan <mul>, %arg6, %arg4 reduction_dim = 0, inclusive = true : vector<4x4xf32>, vector<4xf32>
    %19 = vector.outerproduct %arg4, %arg5, %arg6 {kind = #vector.kind<mul>} : vector<4xf32>, vector<4xf32>
    %20 = vector.outerproduct %arg4, %arg2 : vector<4xf32>, f32
    %21 = vector.contract {indexing_maps = [#map, #map1, #map2], iterator_types = ["parallel", "reduction"], kind = #vector.kind<add>} %arg6, %arg4, %arg5 : vector<4x4xf32>, vector<4xf32> into vector<4xf32>
    %22 = vector.load %arg14[%arg0] alignment = 16 nontemporal = true : memref<?xf32>, vector<4xf32>
    vector.store %arg4, %arg15[%arg0, %arg1] : memref<4x4xf32>, vector<4xf32>
    %23 = vector.maskedload %arg14[%arg0], %arg7, %arg4 alignment = 4 : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    %24 = vector.expandload %arg14[%arg0], %arg7, %arg4 : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.maskedstore %arg14[%arg0], %arg7, %arg4 : memref<?xf32>, vector<4xi1>, vector<4xf32>
    vector.compressstore %arg14[%arg0], %arg7, %arg4 : memref<?xf32>, vector<4xi1>, vector<4xf32>
    %25 = vector.gather %arg16[%arg0] [%arg8], %arg7, %arg4 : tensor<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.scatter %arg14[%arg0] [%arg8], %arg7, %arg4 : memref<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
    %26 = vector.scatter %arg16[%arg0] [%arg8], %arg7, %arg4 : tensor<?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<?xf32>
    %27 = vector.transfer_read %arg15[%arg0, %arg1], %arg2, %arg7 {in_bounds = [false, true], permutation_map = #map3} : memref<4x4xf32>, vector<4x4xf32>
    vector.transfer_write %arg4, %arg14[%arg0], %arg7 : vector<4xf32>, memref<?xf32>
    %28 = vector.transfer_write %arg4, %arg17[%arg0, %arg1] {in_bounds = [true]} : vector<4xf32>, tensor<4x4xf32>
    %29 = vector.type_cast %arg15 : memref<4x4xf32> to memref<4xvector<4xf32>>
    %30 = vector.constant_mask [2, 3] : vector<4x4xi1>
    %31 = vector.create_mask %arg0 : vector<4xi1>
    %32 = vector.mask %arg7, %arg4 { vector.transfer_read %arg14[%arg0], %arg2 : memref<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
    %33 = vector.mask %arg7 { vector.yield %arg4 : vector<4xf32> } : vector<4xi1> -> vector<4xf32>
    %34 = vector.step : vector<4xi32>
    %vscale = vector.vscale
    vector.print %arg4 : vector<4xf32> punctuation <comma>
    vector.print str "done"
    return
  }
}
