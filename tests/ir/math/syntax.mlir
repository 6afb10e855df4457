// RUN:

module {
  func.func @ops(%arg0: i32, %arg1: i32, %arg2: f32, %arg3: f32, %arg4: vector<4xf32>, %arg5: vector<4xf32>, %arg6: vector<4xi32>) {
    %0 = math.absf %arg2 : f32
    %1 = math.sin %arg2 : f32
    %2 = math.cos %arg2 : f32
    %3 = math.tan %arg2 : f32
    %4 = math.asin %arg2 : f32
    %5 = math.acos %arg2 : f32
    %6 = math.atan %arg2 : f32
    %7 = math.sinh %arg2 : f32
    %8 = math.cosh %arg2 : f32
    %9 = math.tanh %arg2 : f32
    %10 = math.asinh %arg2 : f32
    %11 = math.acosh %arg2 : f32
    %12 = math.atanh %arg2 : f32
    %13 = math.exp %arg2 : f32
    %14 = math.exp2 %arg2 : f32
    %15 = math.expm1 %arg2 : f32
    %16 = math.log %arg2 : f32
    %17 = math.log2 %arg2 : f32
    %18 = math.log10 %arg2 : f32
    %19 = math.log1p %arg2 : f32
    %20 = math.sqrt %arg2 : f32
    %21 = math.cbrt %arg2 : f32
    %22 = math.rsqrt %arg2 : f32
    %23 = math.erf %arg2 : f32
    %24 = math.erfc %arg2 : f32
    %25 = math.ceil %arg2 : f32
    %26 = math.floor %arg2 : f32
    %27 = math.trunc %arg2 : f32
    %28 = math.round %arg2 : f32
    %29 = math.roundeven %arg2 : f32
    %30 = math.isfinite %arg2 : f32
    %31 = math.isinf %arg2 : f32
    %32 = math.isnan %arg2 : f32
    %33 = math.isnormal %arg2 : f32
    %34 = math.copysign %arg4, %arg5 fastmath<afn> : vector<4xf32>
    %35 = math.atan2 %arg4, %arg5 fastmath<afn> : vector<4xf32>
    %36 = math.powf %arg4, %arg5 fastmath<afn> : vector<4xf32>
    %37 = math.absi %arg0 : i32
    %38 = math.ctlz %arg0 : i32
    %39 = math.cttz %arg0 : i32
    %40 = math.ctpop %arg0 : i32
    %41 = math.ipowi %arg0, %arg1 : i32
    %42 = math.isnan %arg4 fastmath<nsz> : vector<4xf32>
    %43 = math.fpowi %arg4, %arg6 : vector<4xf32>, vector<4xi32>
    %sin, %cos = math.sincos %arg2 : f32
    %44 = math.fma %arg2, %arg3, %arg2 downward fastmath<nnan> : f32
    %45 = math.clampf %arg2 to [%arg3, %arg3] : f32
    return
  }
}
