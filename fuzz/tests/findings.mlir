// Types that a format writes once, but that need only be compatible.
func.func @f(%a: tensor<4xf32>, %b: tensor<?xf32>) {
  %0 = "math.exp"(%a) : (tensor<4xf32>) -> tensor<?xf32>
  %1 = "arith.addf"(%a, %b) : (tensor<4xf32>, tensor<?xf32>) -> tensor<4xf32>
  return
}

// -----

// A loop that carries a more general type than it gets.
func.func @main(%a: tensor<4xf32>, %p: tensor<i1>) -> tensor<?xf32> {
  %r = "stablehlo.while"(%a) ({
  ^bb0(%x: tensor<?xf32>):
    stablehlo.return %p : tensor<i1>
  }, {
  ^bb0(%x: tensor<?xf32>):
    stablehlo.return %x : tensor<?xf32>
  }) : (tensor<4xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

// Products whose registers differ in type, or that do not name their elements.
func.func @f(%a: f64, %b: f32) {
  %0 = "nvvm.mma.sync"(%a, %a, %a, %b) <{layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, multiplicandAPtxType = #nvvm.mma_type<f64>, multiplicandBPtxType = #nvvm.mma_type<f64>, operandSegmentSizes = array<i32: 1, 1, 2>, shape = #nvvm.shape<m = 8, n = 8, k = 4>}> : (f64, f64, f64, f32) -> !llvm.struct<(f64, f64)>
  %1 = "nvvm.mma.sync"(%a, %a, %a, %a) <{layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, operandSegmentSizes = array<i32: 1, 1, 2>, shape = #nvvm.shape<m = 8, n = 8, k = 4>}> : (f64, f64, f64, f64) -> !llvm.struct<(f64, f64)>
  return
}

// -----

// Attributes on ops that a custom form leaves out.
func.func @f(%i: index, %a: tensor<4xf32>, %zero: tensor<f32>, %mask: vector<4xi1>, %v: vector<4xf32>) {
  scf.for %j = %i to %i step %i {
    scf.yield {any.note}
  }
  scf.parallel (%j) = (%i) to (%i) step (%i) {
    "scf.reduce"() {any.note} : () -> ()
  }
  %0 = stablehlo.reduce(%a init: %zero) across dimensions = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<f32>
   reducer(%x: tensor<f32>, %y: tensor<f32>) {
    %sum = stablehlo.add %x, %y {any.note} : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }
  %1 = "vector.mask"(%mask) ({
    %sum = vector.reduction <add>, %v : vector<4xf32> into f32
    vector.yield {any.note} %sum : f32
  }) : (vector<4xi1>) -> f32
  %2 = "vector.outerproduct"(%v, %v) <{kind = #vector.kind<mul>}> : (vector<4xf32>, vector<4xf32>) -> vector<4x4xf32>
  return
}

// -----

// A string with a type, and a function in the generic form around ops in their custom form.
"func.func"() <{sym_name = "f" : i32, function_type = () -> ()}> ({
  func.return
}) : () -> ()

// -----

// An op that may end without operands, before one that has a result.
func.func @f() {
  %0 = nvgpu.device_async_create_group
  %1 = nvgpu.device_async_create_group
  return
}

// -----

// Expressions that a second reading simplifies further.
module attributes {any.map = affine_map<(d0, d1, d2) -> (d0 + (d1 + 1) + 2, d2 + (d0 + d1), d0 + (d1 - d0))>} {}

// -----

// Scales that the tables of bytecode would round.
func.func private @f(!quant.uniform<i4:f32:{0:1, 1:2}, {{0.123456789012, 0.2:1}, {1.0, 2.0}}>)

// -----

// A value for masked elements without a mask.
tt.func @f(%p: !tt.ptr<f32>, %x: f32) {
  %0 = "tt.load"(%p, %x) <{operandSegmentSizes = array<i32: 1, 0, 1>}> : (!tt.ptr<f32>, f32) -> f32
  tt.return
}

// -----

// What the parsers of llvm fill in, drop or demand.
llvm.func @f(%p: !llvm.ptr, %i: i32) {
  %0 = "llvm.alloca"(%i) <{alignment = 0 : i64, elem_type = i8}> : (i32) -> !llvm.ptr
  %1 = "llvm.getelementptr"(%p) <{elem_type = i8, rawConstantIndices = array<i32>}> : (!llvm.ptr) -> !llvm.ptr
  "llvm.call"(%p, %i, %i) <{arg_attrs = [{llvm.noundef}], op_bundle_sizes = array<i32>, operandSegmentSizes = array<i32: 3, 0>}> : (!llvm.ptr, i32, i32) -> ()
  "llvm.switch"(%i)[^end, ^end] <{case_operand_segments = array<i32: 0>, case_values = dense<1> : tensor<1xi32>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i32) -> ()
  ^end:
  llvm.return
}
llvm.func @g() attributes {vscale_range = #llvm.vscale_range<minRange = 1 : i64, maxRange = 2 : i64>}

// -----

// Case values that are no vector.
func.func @f(%i: i32) {
  "cf.switch"(%i)[^end, ^end] <{case_operand_segments = array<i32: 0>, case_values = dense<1> : tensor<1xi32>, operandSegmentSizes = array<i32: 1, 0, 0>}> : (i32) -> ()
  ^end:
  return
}

// -----

// Initial values of other types than the results, and a library without functions.
func.func @f(%s: tensor<?xindex>, %i: i32) {
  %0 = "shape.reduce"(%s, %i) ({
  ^bb0(%index: index, %size: index, %carried: i32):
    shape.yield %size : index
  }) : (tensor<?xindex>, i32) -> index
  return
}
"shape.function_library"() <{sym_name = "library", mapping = {}}> ({
^bb0:
}) : () -> ()

// -----

// A declaration, whose types the custom form has only with the arguments of a body.
"vhlo.func_v1"() <{arg_attrs = #vhlo.array_v1<[]>, function_type = #vhlo.type_v1<!vhlo.func_v1<(!vhlo.bool_v1) -> ()>>,
  res_attrs = #vhlo.array_v1<[]>, sym_name = #vhlo.string_v1<"f">, sym_visibility = #vhlo.string_v1<"private">}> ({}) : () -> ()

// -----

// A binary without a handler, and a kernel whose older attribute has a value.
"gpu.binary"() <{objects = [#gpu.object<#nvvm.target, "x">], sym_name = "binary"}> : () -> ()
gpu.module @kernels {
  gpu.func @old() attributes {gpu.kernel = 1} {
    gpu.return
  }
}

// -----

// An id that is no index.
"builtin.module"() ({
  %0 = "builtin.unrealized_conversion_cast"() : () -> index
  %1 = "builtin.unrealized_conversion_cast"() : () -> index
  %2 = "builtin.unrealized_conversion_cast"() : () -> index
  %3 = "builtin.unrealized_conversion_cast"() : () -> index
  %4 = "builtin.unrealized_conversion_cast"() : () -> index
  %5 = "builtin.unrealized_conversion_cast"() : () -> index
  %6 = "builtin.unrealized_conversion_cast"() : () -> f32
  "gpu.launch"(%5, %5, %5, %5, %5, %5, %6) <{cooperative, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 1>}> ({
  ^bb0(%arg0: index, %arg1: index, %arg2: index, %arg3: index, %arg4: index, %arg5: i1, %arg6: index, %arg7: index, %arg8: index, %arg9: index, %arg10: index, %arg11: index):
    %7 = "builtin.unrealized_conversion_cast"() : () -> index
    "gpu.terminator"() : () -> ()
  }) : (index, index, index, index, index, index, f32) -> ()
}) : () -> ()

// -----

// A count of no attributions.
"builtin.module"() ({
  %0 = "builtin.unrealized_conversion_cast"() : () -> !gpu.async.token
  %1 = "builtin.unrealized_conversion_cast"() : () -> index
  %2 = "builtin.unrealized_conversion_cast"() : () -> index
  %3 = "builtin.unrealized_conversion_cast"() : () -> index
  %4 = "builtin.unrealized_conversion_cast"() : () -> index
  %5 = "builtin.unrealized_conversion_cast"() : () -> index
  %6 = "builtin.unrealized_conversion_cast"() : () -> index
  %7 = "builtin.unrealized_conversion_cast"() : () -> index
  %8 = "builtin.unrealized_conversion_cast"() : () -> index
  %9 = "builtin.unrealized_conversion_cast"() : () -> index
  %10 = "builtin.unrealized_conversion_cast"() : () -> i32
  %11 = "gpu.launch"(%9, %9, %9, %9, %9, %9, %9, %9, %9, %10) <{function = @first, module = @kernels, operandSegmentSizes = array<i32: 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0>, workgroup_attributions = 0 : i64}> ({
  ^bb0(%arg0: index, %arg1: index, %arg2: index, %arg3: index, %arg4: index, %arg5: index, %arg6: index, %arg7: index, %arg8: index, %arg9: index, %arg10: index, %arg11: index, %arg12: index, %arg13: index, %arg14: index, %arg15: index, %arg16: index, %arg17: index, %arg18: memref<4xf32, 3>, %arg19: memref<4xi1, 5>):
    %12 = "builtin.unrealized_conversion_cast"() : () -> memref<4xf32, 5>
    "gpu.terminator"() : () -> ()
  }) {note} : (index, index, index, index, index, index, index, index, index, i32) -> !gpu.async.token
}) : () -> ()

// -----

// Attributes for attributions that are not there.
"builtin.module"() ({
  "gpu.module"() <{sym_name = "kernels"}> ({
    "gpu.func"() <{function_type = () -> (), kernel, known_block_size = array<i32: 4, 2, 1>, known_cluster_size = array<i32: 7, 1, 1>, known_grid_size = array<i32: 5, 1, 1>, sym_name = "stated", workgroup_attrib_attrs = [{a.b}]}> ({
      %0 = "gpu.block_dim"() <{dimension = #gpu.dim<y>}> : () -> index
      %1 = "gpu.grid_dim"() <{dimension = #gpu.dim<x>}> : () -> index
      %2 = "gpu.cluster_dim_blocks"() <{dimension = #gpu.dim<x>}> : () -> index
      "gpu.printf"(%0, %1, %2) <{format = ""}> : (index, index, index) -> ()
      "gpu.return"() : () -> ()
    }) : () -> ()
  }) : () -> ()
}) : () -> ()

// -----

// An argument that the op does not name.
"builtin.module"() ({
  %0 = "builtin.unrealized_conversion_cast"() : () -> !shape.witness
  %1 = "builtin.unrealized_conversion_cast"() : () -> f32
  %2 = "shape.assuming"(%0) ({
  ^bb0(%arg0: index):
    "shape.assuming_yield"(%1) : (f32) -> ()
  }) : (!shape.witness) -> f32
}) : () -> ()

// -----

// The same, in the default region.
"builtin.module"() ({
  %0 = "builtin.unrealized_conversion_cast"() : () -> i32
  %1 = "builtin.unrealized_conversion_cast"() : () -> i32
  %2 = "ttg.warp_specialize"() <{partitionNumWarps = array<i32: 2>, requestedRegisters = array<i32: 2>}> ({
  ^bb0(%arg1: index):
    "ttg.warp_yield"(%0) : (i32) -> ()
  }, {
    "ttg.warp_specialize.partitions"(%1) ({
    ^bb0(%arg0: i32):
      "ttg.warp_return"() : () -> ()
    }) : (i32) -> ()
  }) : () -> i32
}) {"ttg.num-warps" = 4 : i32} : () -> ()

// -----

// An attribute on the op that holds the partitions.
"builtin.module"() ({
  %0 = "builtin.unrealized_conversion_cast"() : () -> i32
  %1 = "builtin.unrealized_conversion_cast"() : () -> i32
  %2 = "ttg.warp_specialize"() <{partitionNumWarps = array<i32: 2>, requestedRegisters = array<i32: 40>}> ({
    "ttg.warp_yield"(%0) : (i32) -> ()
  }, {
    "ttg.warp_specialize.partitions"(%1) ({
    ^bb0(%arg0: i32):
      "ttg.warp_return"() : () -> ()
    }) {fuzz.note} : (i32) -> ()
  }) : () -> i32
}) {"ttg.num-warps" = 4 : i32} : () -> ()

// -----

func.func @padding_changes_the_element_type(%x: tensor<?xi16>, %fill: f32) -> tensor<4xf32> {
  %0 = tensor.pad %x low[0] high[0] {
  ^bb0(%i: index):
    tensor.yield %fill : f32
  } : tensor<?xi16> to tensor<4xf32>
  return %0 : tensor<4xf32>
}
