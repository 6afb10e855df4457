//! Faults of LLVM 22 that the compiler works around.

use smalti_amd::Arch;

use crate::{assembly, options};

/// A product whose only use is a store that some lanes skip, all of it under one condition.
const MASKED_PRODUCT: &str = "
    tt.func public @kernel(%a: !tt.ptr<f16>, %b: !tt.ptr<f16>, %out: !tt.ptr<f32>, %rows: i32) {
      %i = tt.make_range {end = 16 : i32, start = 0 : i32} : tensor<16xi32>
      %column = tt.expand_dims %i {axis = 1 : i32} : tensor<16xi32> -> tensor<16x1xi32>
      %row = tt.broadcast %column : tensor<16x1xi32> -> tensor<16x16xi32>
      %flat = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32>
      %at = tt.reshape %flat : tensor<256xi32> -> tensor<16x16xi32>
      %as = tt.splat %a : !tt.ptr<f16> -> tensor<16x16x!tt.ptr<f16>>
      %ap = tt.addptr %as, %at : tensor<16x16x!tt.ptr<f16>>, tensor<16x16xi32>
      %x = tt.load %ap : tensor<16x16x!tt.ptr<f16>>
      %bs = tt.splat %b : !tt.ptr<f16> -> tensor<16x16x!tt.ptr<f16>>
      %bp = tt.addptr %bs, %at : tensor<16x16x!tt.ptr<f16>>, tensor<16x16xi32>
      %y = tt.load %bp : tensor<16x16x!tt.ptr<f16>>
      %zero = arith.constant dense<0.0> : tensor<16x16xf32>
      %product = tt.dot %x, %y, %zero : tensor<16x16xf16> * tensor<16x16xf16> -> tensor<16x16xf32>
      %outs = tt.splat %out : !tt.ptr<f32> -> tensor<16x16x!tt.ptr<f32>>
      %op = tt.addptr %outs, %at : tensor<16x16x!tt.ptr<f32>>, tensor<16x16xi32>
      %limit = tt.splat %rows : i32 -> tensor<16x16xi32>
      %mask = arith.cmpi slt, %row, %limit : tensor<16x16xi32>
      tt.store %op, %product, %mask : tensor<16x16x!tt.ptr<f32>>
      tt.return
    }";

#[test]
fn a_matrix_instruction_stays_before_the_branch_of_a_masked_store() {
    for arch in [Arch::Gfx1100, Arch::Gfx1201] {
        let mut options = options(arch, false);
        options.num_warps = 1;
        let text = assembly(MASKED_PRODUCT, &options);
        let product = text.rfind("v_wmma").expect("the product is a matrix instruction");
        let branch = text.find("s_cbranch_execz").expect("the store is behind a branch");
        assert!(product < branch, "{text}");
    }
}

/// The difference is the same in all lanes, but only vector instructions take `f64`.
#[test]
fn a_scalar_is_subtracted_from_zero_and_not_negated() {
    let source = "
        tt.func public @kernel(%at: !tt.ptr<f64>) {
          %zero = arith.constant 0.0 : f64
          %x = tt.load %at : !tt.ptr<f64>
          %y = arith.subf %zero, %x : f64
          tt.store %at, %y : !tt.ptr<f64>
          tt.return
        }";
    for arch in [Arch::Gfx942, Arch::Gfx1100] {
        assert!(assembly(source, &options(arch, true)).contains("v_add_f64"));
    }
}

#[test]
fn no_read_of_lds_is_under_way_at_a_copy_by_address() {
    let text = assembly(include_str!("faults/lost_lds_wait.ttir"), &options(Arch::Gfx950, false));
    let pieces: Vec<&str> = text.split("global_load_lds").collect();
    assert!(pieces.len() > 2, "{text}");
    for before_copy in &pieces[..pieces.len() - 1] {
        let (_, since_wait) = before_copy.rsplit_once("lgkmcnt(0)").expect("each copy has a wait of its own");
        assert!(!since_wait.contains("ds_read"), "{text}");
    }
}
