// RUN:

#access_group = #llvm.access_group<id = distinct[0]<>>
#alias_scope_domain = #llvm.alias_scope_domain<id = distinct[1]<>>
#di_basic_type = #llvm.di_basic_type<tag = DW_TAG_base_type, name = "int", sizeInBits = 32, encoding = DW_ATE_signed>
#di_file = #llvm.di_file<"a.c" in "/src">
#di_namespace = #llvm.di_namespace<name = "n", exportSymbols = true>
#di_null_type = #llvm.di_null_type
#loop_unroll = #llvm.loop_unroll<count = 4 : i64>
#loop_vectorize = #llvm.loop_vectorize<width = 4 : i32>
#tbaa_root = #llvm.tbaa_root<id = "root">
#alias_scope = #llvm.alias_scope<id = "x", domain = #alias_scope_domain>
#di_compile_unit = #llvm.di_compile_unit<id = distinct[2]<>, sourceLanguage = DW_LANG_C, file = #di_file, isOptimized = true, emissionKind = Full>
#di_composite_type = #llvm.di_composite_type<tag = DW_TAG_array_type, baseType = #di_basic_type, flags = Public, elements = #llvm.di_subrange<count = 4 : i64>>
#di_derived_type = #llvm.di_derived_type<tag = DW_TAG_pointer_type, baseType = #di_basic_type, dwarfAddressSpace = 3>
#loop_annotation = #llvm.loop_annotation<disableNonforced = false, vectorize = #loop_vectorize, unroll = #loop_unroll, parallelAccesses = #access_group>
#di_derived_type1 = #llvm.di_derived_type<tag = DW_TAG_pointer_type, baseType = #di_composite_type, sizeInBits = 64>
#di_global_variable = #llvm.di_global_variable<scope = #di_namespace, name = "g", file = #di_file, line = 3, type = #di_derived_type, isDefined = true>
#tbaa_type_desc = #llvm.tbaa_type_desc<id = "int", members = {<#tbaa_root, 0>}>
#di_global_variable_expression = #llvm.di_global_variable_expression<var = #di_global_variable, expr = <[DW_OP_constu(7)]>>
#di_imported_entity = #llvm.di_imported_entity<tag = DW_TAG_imported_module, scope = #di_file, entity = #di_global_variable>
#di_subroutine_type = #llvm.di_subroutine_type<callingConvention = DW_CC_normal, types = #di_null_type, #di_derived_type1>
#tbaa_tag = #llvm.tbaa_tag<base_type = #tbaa_type_desc, access_type = #tbaa_type_desc, offset = 0>
#di_subprogram = #llvm.di_subprogram<id = distinct[3]<>, compileUnit = #di_compile_unit, scope = #di_file, name = "debug", file = #di_file, line = 1, subprogramFlags = "Definition|Optimized", type = #di_subroutine_type>
#di_label = #llvm.di_label<scope = #di_subprogram, name = "top">
#di_lexical_block = #llvm.di_lexical_block<scope = #di_subprogram, line = 2>
#di_lexical_block_file = #llvm.di_lexical_block_file<scope = #di_subprogram, discriminator = 2>
#di_local_variable = #llvm.di_local_variable<scope = #di_lexical_block, name = "x", type = #di_derived_type1>
module {
  llvm.comdat @groups {
    llvm.comdat_selector @any any
  }
  llvm.mlir.global external @zeroed() {addr_space = 3 : i32, alignment = 1024 : i64} : !llvm.array<0 x i8>
  llvm.mlir.global private constant @text("ab") {addr_space = 0 : i32}
  llvm.mlir.global weak hidden thread_local(localdynamic) unnamed_addr constant @number(1 : i32) comdat(@groups::@any) {a.note, addr_space = 0 : i32, dso_local, section = "s"} : i32
  llvm.mlir.global internal thread_local @computed() {addr_space = 0 : i32} : i32 {
    %0 = llvm.mlir.poison : i32
    llvm.return %0 : i32
  }
  llvm.mlir.alias weak hidden @other {dso_local} : i32 {
    %0 = llvm.mlir.addressof @number : !llvm.ptr
    llvm.return %0 : !llvm.ptr
  }
  llvm.func @resolver() -> !llvm.ptr {
    %0 = llvm.dso_local_equivalent @start : !llvm.ptr
    llvm.return %0 : !llvm.ptr
  }
  llvm.mlir.ifunc weak hidden @chosen : !llvm.func<void ()>, !llvm.ptr @resolver dso_local
  llvm.func @start() {
    llvm.return
  }
  llvm.mlir.global_ctors ctors = [@start], priorities = [0 : i32], data = [#llvm.zero]
  llvm.mlir.global_dtors dtors = [@start], priorities = [0 : i32], data = [#llvm.zero]
  llvm.linker_options ["-lm"]
  llvm.module_flags [#llvm.mlir.module_flag<error, "wchar_size", 4 : i32>]
  llvm.named_metadata "notes" [#llvm.md_node<#llvm.md_string<"a">, #llvm.md_const<1 : i32>, #llvm.md_null<0>, #llvm.md_global_value<@start>>]
  llvm.func extern_weak hidden local_unnamed_addr fastcc @print(i32 {llvm.noundef}, ...) -> (i32 {llvm.noundef}) vscale_range(1, 2) comdat(@groups::@any) attributes {z.note, dso_local, frame_pointer = #llvm.framePointerKind<"non-leaf">, hot, memory_effects = #llvm.memory_effects<other = none, argMem = read, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = write>, sym_visibility = "private", target_features = #llvm.target_features<["+a", "-b"]>}
  llvm.func @types(!llvm.struct<"named", packed (i8, ptr<3>)>, !llvm.struct<()>, !llvm.array<2 x array<3 x vector<4xf32>>>, vector<4x!llvm.ptr>, !llvm.target<"image", i32, !llvm.ptr, 1, 2>, !llvm.byte<8>, !llvm.ppc_fp128, !llvm.x86_amx)
  llvm.func @calls(%arg0: !llvm.ptr, %arg1: i32, %arg2: i1, %arg3: f32) -> i32 attributes {function_entry_count = #llvm.function_entry_count<entry_count = 3, imports = 1, 2>, personality = @print} {
    %0 = llvm.call fastcc tail @print(%arg1, %arg3) vararg(!llvm.func<i32 (i32, ...)>) ["a"(%arg1 : i32), "b"()] {hot} : (i32 {llvm.noundef}, f32) -> (i32 {llvm.noundef})
    llvm.call %arg0(%arg1) : !llvm.ptr, (i32) -> ()
    %1 = llvm.call_intrinsic "llvm.sin.f32"(%arg3) {fastmathFlags = #llvm.fastmath<nnan>} : (f32) -> f32
    llvm.intr.assume %arg2 : i1
    llvm.intr.assume %arg2 ["align"(%arg0, %arg1 : !llvm.ptr, i32)] : i1
    %2 = "llvm.intr.not.defined.here"(%arg1) : (i32) -> i32
    %3 = llvm.inline_asm has_side_effects "nop;", ""  : () -> !llvm.void
    %4 = llvm.mlir.zero : !llvm.ptr
    llvm.invoke @start() to ^bb1(%arg1 : i32) unwind ^bb2 : () -> ()
  ^bb1(%5: i32):  // pred: ^bb0
    llvm.return %5 : i32
  ^bb2:  // pred: ^bb0
    %6 = llvm.landingpad cleanup (catch %4 : !llvm.ptr) : !llvm.struct<(ptr, i32)>
    llvm.resume %6 : !llvm.struct<(ptr, i32)>
  }
  llvm.func @branches(%arg0: i32, %arg1: i1) {
    %0 = llvm.blockaddress <function = @branches, tag = <id = 1>> : !llvm.ptr
    llvm.cond_br %arg1 weights([1, 2]), ^bb1(%arg0 : i32), ^bb2
  ^bb1(%1: i32):  // 3 preds: ^bb0, ^bb1, ^bb2
    llvm.switch %arg0 : i32, ^bb2 [
      -1: ^bb3,
      2: ^bb1(%1 : i32)
    ] weights([1, 2, 3])
  ^bb2:  // 3 preds: ^bb0, ^bb1, ^bb4
    llvm.indirectbr %0 : !llvm.ptr, [
    ^bb3,
    ^bb1(%arg0 : i32)
    ]
  ^bb3:  // 2 preds: ^bb1, ^bb2
    llvm.blocktag <id = 1>
    llvm.switch %arg0 : i32, ^bb4 [
    ]
  ^bb4:  // pred: ^bb3
    llvm.br ^bb2 loop_annotation = #loop_annotation
  ^bb5:  // no predecessors
    llvm.unreachable
  }
  llvm.func @memory(%arg0: !llvm.ptr, %arg1: i32, %arg2: vector<4xi32>) {
    %0 = llvm.alloca %arg1 x f32 {z.note, alignment = 8 : i64} : (i32) -> !llvm.ptr
    %1 = llvm.getelementptr inbounds|nuw %arg0[%arg1, 1] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i32, ptr)>
    %2 = llvm.getelementptr inrange <i64, -1, 4> %arg0[-2] : (!llvm.ptr) -> !llvm.ptr, i8
    llvm.intr.experimental.noalias.scope.decl #alias_scope
    %3 = llvm.load %arg0 dereferenceable<bytes = 4> <alignment = 8, alias_scopes = [#alias_scope], tbaa = [#tbaa_tag]> : !llvm.ptr -> !llvm.ptr
    %4 = llvm.add %arg1, %arg1 overflow<nsw, nuw> : i32
    %5 = llvm.trunc %arg1 overflow<nsw> : i32 to i8
    %6 = llvm.mlir.metadata_as_value #llvm.md_node<>
    %7 = llvm.mlir.constant(dense<1.000000e+00> : vector<2xf32>) : vector<2xf32>
    %8 = llvm.mlir.constant([1 : i32, 2.000000e+00 : f32]) : !llvm.struct<(i32, f32)>
    %9 = llvm.mlir.constant("ab") : !llvm.array<2 x i8>
    %10 = "llvm.intr.vector.interleave2"(%arg2, %arg2) : (vector<4xi32>, vector<4xi32>) -> vector<8xi32>
    llvm.return
  }
  llvm.mlir.global external @described() {a.more = [#di_imported_entity, #di_lexical_block_file], addr_space = 0 : i32, dbg_exprs = [#di_global_variable_expression]} : !llvm.struct<"unknown", opaque>
  llvm.func @debug(%arg0: !llvm.ptr) {
    llvm.intr.dbg.declare #di_local_variable = %arg0 : !llvm.ptr
    llvm.intr.dbg.value #di_local_variable #llvm.di_expression<[DW_OP_deref, DW_OP_LLVM_convert(8, DW_ATE_signed)]> = %arg0 : !llvm.ptr
    llvm.intr.dbg.label #di_label
    llvm.return
  }
}
