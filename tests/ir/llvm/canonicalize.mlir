// RUN: --canonicalize

llvm.func @use(...)

llvm.func @parts(%a: i32, %b: f32, %s: !llvm.struct<(struct<(i32, f32)>, i32)>) -> !llvm.struct<(i32, f32)> {
  %undefined = llvm.mlir.undef : !llvm.struct<(i32, f32)>
  %0 = llvm.insertvalue %a, %undefined[0] : !llvm.struct<(i32, f32)>
  %1 = llvm.insertvalue %b, %0[1] : !llvm.struct<(i32, f32)>
  %first = llvm.extractvalue %1[0] : !llvm.struct<(i32, f32)>
  %unset = llvm.extractvalue %0[1] : !llvm.struct<(i32, f32)>
  %inner = llvm.extractvalue %s[0] : !llvm.struct<(struct<(i32, f32)>, i32)>
  %leaf = llvm.extractvalue %inner[1] : !llvm.struct<(i32, f32)>
  llvm.call @use(%first, %unset, %leaf) vararg(!llvm.func<void (...)>) : (i32, f32, f32) -> ()
  llvm.return %1 : !llvm.struct<(i32, f32)>
}

llvm.func @numbers_and_addresses(%p: !llvm.ptr, %i: i32) {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %three = llvm.mlir.constant(3 : i32) : i32
  %shifted = llvm.shl %three, %three : i32
  %joined = llvm.or %shifted, %three : i32
  %same = llvm.icmp "eq" %i, %i : i32
  %float = llvm.bitcast %i : i32 to f32
  %back = llvm.bitcast %float : f32 to i32
  %pair = llvm.bitcast %float : f32 to vector<2xi16>
  %base = llvm.getelementptr %p[%zero] : (!llvm.ptr, i32) -> !llvm.ptr, i8
  %part = llvm.getelementptr %p[%i, %three] : (!llvm.ptr, i32, i32) -> !llvm.ptr, !llvm.array<4 x i8>
  %unused = llvm.load %p : !llvm.ptr -> i32
  %kept = llvm.load volatile %p : !llvm.ptr -> i32
  llvm.call @use(%joined, %same, %back, %pair, %base, %part) vararg(!llvm.func<void (...)>) : (i32, i1, i32, vector<2xi16>, !llvm.ptr, !llvm.ptr) -> ()
  llvm.return
}

llvm.func @casts_there_and_back(%p: !llvm.ptr) -> !llvm.ptr {
  %there = builtin.unrealized_conversion_cast %p : !llvm.ptr to memref<f32>
  %back = builtin.unrealized_conversion_cast %there : memref<f32> to !llvm.ptr
  llvm.return %back : !llvm.ptr
}
