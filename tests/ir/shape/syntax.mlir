// RUN:

module {
  func.func @ops(%arg0: i1, %arg1: index, %arg2: f32, %arg3: tensor<?xf32>, %arg4: tensor<*xf32>, %arg5: !shape.shape, %arg6: !shape.shape, %arg7: !shape.size, %arg8: tensor<?xindex>, %arg9: !shape.witness, %arg10: !shape.value_shape) {
    %0 = shape.add %arg7, %arg7 : !shape.size, !shape.size -> !shape.size
    %1 = shape.mul %arg7, %arg7 : !shape.size, !shape.size -> !shape.size
    %2 = shape.div %arg7, %arg7 : !shape.size, !shape.size -> !shape.size
    %3 = shape.max %arg7, %arg7 : !shape.size, !shape.size -> !shape.size
    %4 = shape.min %arg7, %arg7 : !shape.size, !shape.size -> !shape.size
    %5 = shape.shape_eq %arg5, %arg8 : !shape.shape, tensor<?xindex>
    %6 = shape.is_broadcastable %arg5, %arg8 : !shape.shape, tensor<?xindex>
    %7 = shape.cstr_eq %arg5, %arg8 : !shape.shape, tensor<?xindex>
    %8 = shape.cstr_broadcastable %arg5, %arg8 : !shape.shape, tensor<?xindex>
    %9 = shape.const_shape [2, 3] : tensor<2xindex>
    %c7 = shape.const_size 7
    %10 = shape.const_witness true
    %11 = shape.meet %arg5, %arg6, error = "differ" : !shape.shape, !shape.shape -> !shape.shape
    %12 = shape.rank %arg8 : tensor<?xindex> -> index
    %13 = shape.num_elements %arg5 : !shape.shape -> !shape.size
    %14 = shape.get_extent %arg8, %arg1 : tensor<?xindex>, index -> index
    %15 = shape.dim %arg3, %arg1 : tensor<?xf32>, index -> index
    %16 = shape.shape_of %arg4 : tensor<*xf32> -> tensor<?xindex>
    %17 = shape.value_as_shape %arg8 : tensor<?xindex> -> !shape.shape
    %18 = shape.with_shape %arg3, %arg5 : tensor<?xf32>, !shape.shape
    %19 = shape.value_of %arg10 : tensor<?xf32>
    %20 = shape.from_extents %arg1, %arg7 : index, !shape.size
    %21 = shape.from_extent_tensor %arg8 : tensor<?xindex>
    %22 = shape.to_extent_tensor %arg5 : !shape.shape -> tensor<?xindex>
    %23 = shape.index_to_size %arg1
    %24 = shape.size_to_index %arg7 : !shape.size
    %25 = shape.concat %arg5, %arg6 : !shape.shape, !shape.shape -> !shape.shape
    %head, %tail = "shape.split_at"(%arg5, %arg1) : (!shape.shape, index) -> (!shape.shape, !shape.shape)
    %26 = shape.broadcast %arg5, %arg8 error = "mismatch" : !shape.shape, tensor<?xindex> -> !shape.shape
    %27 = shape.any %arg5, %arg6 : !shape.shape, !shape.shape -> !shape.shape
    %28 = shape.cstr_require %arg0, "needed"
    %29 = shape.assuming_all %arg9, %arg9
    %30 = shape.assuming %arg9 -> (f32) {
      shape.assuming_yield %arg2 : f32
    }
    %31 = shape.reduce(%arg8, %arg1) : tensor<?xindex> -> index {
    ^bb0(%arg11: index, %arg12: index, %arg13: index):
      shape.yield %arg12 : index
    }
    %32 = "shape.debug_print"(%arg5) : (!shape.shape) -> !shape.shape
    return
  }
  shape.function_library @rules {
    func @same(%arg0: !shape.value_shape) -> !shape.shape {
      %0 = shape_of %arg0 : !shape.value_shape -> !shape.shape
      return %0 : !shape.shape
    }
  } mapping {demo.copy = @same}
}
