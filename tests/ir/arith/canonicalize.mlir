// RUN: --pass-pipeline=builtin.module(canonicalize)

func.func @wraps() -> (i8) {
  %0 = arith.constant 127 : i8
  %1 = arith.constant 2 : i8
  %2 = arith.addi %0, %1 : i8
  return %2 : i8
}

// -----

func.func @wide() -> (i200) {
  %0 = arith.constant 18446744073709551616 : i200
  %1 = arith.muli %0, %0 : i200
  return %1 : i200
}

// -----

func.func @rounds_quotients() -> (i32, i32, i32) {
  %0 = arith.constant -7 : i32
  %1 = arith.constant 2 : i32
  %2 = arith.floordivsi %0, %1 : i32
  %3 = arith.ceildivsi %0, %1 : i32
  %4 = arith.remsi %0, %1 : i32
  return %2, %3, %4 : i32, i32, i32
}

// -----

func.func @keeps_undefined() -> (i8, i8) {
  %0 = arith.constant -128 : i8
  %1 = arith.constant -1 : i8
  %2 = arith.divsi %0, %1 : i8
  %3 = arith.shli %1, %0 : i8
  return %2, %3 : i8, i8
}

// -----

func.func @elements() -> (vector<2xi32>) {
  %0 = arith.constant dense<[1, 2]> : vector<2xi32>
  %1 = arith.constant dense<3> : vector<2xi32>
  %2 = arith.subi %0, %1 : vector<2xi32>
  return %2 : vector<2xi32>
}

// -----

func.func @poison(%i: i32) -> (i32) {
  %0 = ub.poison : i32
  %1 = arith.addi %i, %0 : i32
  return %1 : i32
}

// -----

func.func @same_operands(%i: i32) -> (i32, i32, i32) {
  %0 = arith.divui %i, %i : i32
  %1 = arith.xori %i, %i : i32
  %2 = arith.maxsi %i, %i : i32
  return %0, %1, %2 : i32, i32, i32
}

// -----

func.func @cancels(%i: i32, %j: i32) -> (i32) {
  %0 = arith.addi %i, %j : i32
  %1 = arith.subi %0, %i : i32
  return %1 : i32
}

// -----

func.func @absorbs(%i: i32, %j: i32) -> (i32) {
  %0 = arith.ori %i, %j : i32
  %1 = arith.ori %0, %j : i32
  return %1 : i32
}

// -----

func.func @merges_terms(%b: i8) -> (i8) {
  %0 = arith.constant 7 : i8
  %1 = arith.constant -5 : i8
  %2 = arith.addi %b, %0 overflow<nsw, nuw> : i8
  %3 = arith.addi %2, %1 overflow<nsw, nuw> : i8
  return %3 : i8
}

// -----

func.func @merges_differences(%b: i8) -> (i8) {
  %0 = arith.constant 7 : i8
  %1 = arith.subi %b, %0 : i8
  %2 = arith.subi %0, %1 : i8
  return %2 : i8
}

// -----

func.func @carries() -> (i8, i1) {
  %0 = arith.constant 200 : i8
  %1:2 = arith.addui_extended %0, %0 : i8, i1
  return %1#0, %1#1 : i8, i1
}

// -----

func.func @unused_high_half(%i: i32, %j: i32) -> (i32) {
  %0:2 = arith.mulsi_extended %i, %j : i32
  return %0#0 : i32
}

// -----

func.func @rounds_once() -> (f16, f16, f16) {
  %0 = arith.constant 0.1 : f16
  %1 = arith.constant 3.0 : f16
  %2 = arith.divf %0, %1 : f16
  %3 = arith.divf %0, %1 upward : f16
  %4 = arith.mulf %0, %1 toward_zero : f16
  return %2, %3, %4 : f16, f16, f16
}

// -----

func.func @nan_wins_or_loses() -> (f32, f32) {
  %0 = arith.constant 0x7FC00000 : f32
  %1 = arith.constant 1.0 : f32
  %2 = arith.maximumf %1, %0 : f32
  %3 = arith.maxnumf %1, %0 : f32
  return %2, %3 : f32, f32
}

// -----

func.func @negations(%f: f32, %g: f32) -> (f32, f32) {
  %0 = arith.negf %f : f32
  %1 = arith.addf %g, %0 : f32
  %2 = arith.mulf %0, %0 : f32
  return %1, %2 : f32, f32
}

// -----

func.func @exact_casts_only() -> (f16, f16, i8) {
  %0 = arith.constant 0.1 : f32
  %1 = arith.constant 2.5 : f32
  %2 = arith.truncf %0 : f32 to f16
  %3 = arith.truncf %1 : f32 to f16
  %4 = arith.fptosi %1 : f32 to i8
  return %2, %3, %4 : f16, f16, i8
}

// -----

func.func @cast_chain(%b: i8) -> (i32) {
  %0 = arith.extsi %b : i8 to i64
  %1 = arith.trunci %0 : i64 to i32
  return %1 : i32
}

// -----

func.func @float_round_trip(%h: f16) -> (f16) {
  %0 = arith.extf %h : f16 to f32
  %1 = arith.truncf %0 : f32 to f16
  return %1 : f16
}

// -----

func.func @float_round_trip_of_quiet_format(%f: f32) -> (f8E4M3FN) {
  %0 = arith.truncf %f : f32 to f8E4M3FN
  %1 = arith.extf %0 : f8E4M3FN to f32
  %2 = arith.truncf %1 : f32 to f8E4M3FN
  return %2 : f8E4M3FN
}

// -----

func.func @index_round_trip(%i: i32) -> (i32) {
  %0 = arith.index_cast %i : i32 to index
  %1 = arith.index_cast %0 : index to i32
  return %1 : i32
}

// -----

func.func @constant_goes_right(%i: i32) -> (i1) {
  %0 = arith.constant 3 : i32
  %1 = arith.cmpi slt, %0, %i : i32
  return %1 : i1
}

// -----

func.func @negated_comparison(%i: i32, %j: i32) -> (i1) {
  %0 = arith.constant true
  %1 = arith.cmpi ult, %i, %j : i32
  %2 = arith.xori %1, %0 : i1
  return %2 : i1
}

// -----

func.func @compares_as_integers(%b: i8) -> (i1) {
  %0 = arith.constant 2.5 : f32
  %1 = arith.sitofp %b : i8 to f32
  %2 = arith.cmpf olt, %1, %0 : f32
  return %2 : i1
}

// -----

func.func @selects_lesser(%i: i32, %j: i32) -> (i32) {
  %0 = arith.cmpi sgt, %i, %j : i32
  %1 = arith.select %0, %j, %i : i32
  return %1 : i32
}

// -----

func.func @selects_flag(%c: i1) -> (i32) {
  %0 = arith.constant 0 : i32
  %1 = arith.constant 1 : i32
  %2 = arith.select %c, %0, %1 : i32
  return %2 : i32
}

// -----

func.func @narrow_extremum(%i: i32, %j: i32) -> (i32) {
  %0 = arith.extsi %i : i32 to i64
  %1 = arith.extsi %j : i32 to i64
  %2 = arith.maxsi %0, %1 : i64
  %3 = arith.trunci %2 : i64 to i32
  return %3 : i32
}

// -----

func.func @shifts_high_half(%l: i64) -> (i32) {
  %0 = arith.constant 32 : i64
  %1 = arith.shrsi %l, %0 : i64
  %2 = arith.trunci %1 : i64 to i32
  return %2 : i32
}
