// RUN: --sroa --mem2reg

llvm.func @fields(%a: i32, %condition: i1) -> i32 {
  %one = llvm.mlir.constant(1 : i32) : i32
  %slot = llvm.alloca %one x !llvm.struct<(f32, i32)> : (i32) -> !llvm.ptr
  %field = llvm.getelementptr %slot[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(f32, i32)>
  llvm.store %one, %field : i32, !llvm.ptr
  llvm.cond_br %condition, ^write, ^read
^write:
  llvm.store %a, %field : i32, !llvm.ptr
  llvm.br ^read
^read:
  %0 = llvm.load %field : !llvm.ptr -> i32
  llvm.return %0 : i32
}
