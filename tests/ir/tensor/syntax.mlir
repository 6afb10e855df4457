// RUN:

module {
  func.func @ops(%arg0: index, %arg1: index, %arg2: f32, %arg3: tensor<?xf32>, %arg4: tensor<4xf32>, %arg5: tensor<4x4xf32>, %arg6: tensor<*xf32>, %arg7: tensor<3x1xindex>, %arg8: tensor<3x4xf32>, %arg9: tensor<2xindex>) {
    %cast = tensor.cast %arg4 : tensor<4xf32> to tensor<*xf32>
    %0 = tensor.bitcast %arg3 : tensor<?xf32> to tensor<?xui32>
    %1 = tensor.empty(%arg0) : tensor<?xf32>
    %splat = tensor.splat %arg2[%arg0] : tensor<?xf32>
    %from_elements = tensor.from_elements %arg0, %arg1 : tensor<2xindex>
    %generated = tensor.generate %arg0 {
    ^bb0(%arg10: index):
      tensor.yield %arg2 : f32
    } : tensor<?xf32>
    %padded = tensor.pad %arg4 nofold low[1] high[%arg0] {
    ^bb0(%arg10: index):
      tensor.yield %arg2 : f32
    } : tensor<4xf32> to tensor<?xf32>
    %rank = tensor.rank %arg6 : tensor<*xf32>
    %dim = tensor.dim %arg6, %arg0 : tensor<*xf32>
    %extracted = tensor.extract %arg5[%arg0, %arg1] : tensor<4x4xf32>
    %inserted = tensor.insert %arg2 into %arg3[%arg0] : tensor<?xf32>
    %extracted_slice = tensor.extract_slice %arg5[%arg0, 0] [1, 4] [1, 1] : tensor<4x4xf32> to tensor<4xf32>
    %inserted_slice = tensor.insert_slice %arg3 into %arg5[0, 0] [%arg0, 1] [%arg1, 1] : tensor<?xf32> into tensor<4x4xf32>
    %2 = scf.forall (%arg10) in (4) shared_outs(%arg11 = %arg5) -> (tensor<4x4xf32>) {
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %arg4 into %arg11[%arg10, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<4x4xf32>
      }
    }
    %concat = tensor.concat dim(0) %arg5, %arg8 : (tensor<4x4xf32>, tensor<3x4xf32>) -> tensor<7x4xf32>
    %reshape = tensor.reshape %arg3(%arg9) : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
    %collapsed = tensor.collapse_shape %arg5 [[0, 1]] : tensor<4x4xf32> into tensor<16xf32>
    %expanded = tensor.expand_shape %arg3 [[0, 1]] output_shape [%arg0, 2] : tensor<?xf32> into tensor<?x2xf32>
    %gather = tensor.gather %arg5[%arg7] gather_dims([0]) : (tensor<4x4xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>
    %scatter = tensor.scatter %arg8 into %arg5[%arg7] scatter_dims([0]) unique : (tensor<3x4xf32>, tensor<4x4xf32>, tensor<3x1xindex>) -> tensor<4x4xf32>
    return
  }
}
