//! Valid programs that no frontend writes, as the fuzzer makes them.

use super::smalti;

#[test]
fn dead_results_take_their_shardings_with_them() {
    let program = r#"
        sdy.mesh @m = <["x"=2, "y"=2]>
        func.func private @both(%t: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
          return %t, %t : tensor<4xf32>, tensor<4xf32>
        }
        func.func @main(%t: tensor<4xf32>) -> tensor<4xf32> {
          %r:2 = call @both(%t) {sdy.sharding = #sdy.sharding_per_value<[<@m, [{"x"}]>, <@m, [{"y"}]>]>}
            : (tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
          return %r#1 : tensor<4xf32>
        }"#;
    let run = smalti(&["opt", "--remove-dead-values"], program);
    assert!(run.stdout.contains(r#"#sdy.sharding_per_value<[<@m, [{"y"}]>]>"#), "{}{}", run.stdout, run.stderr);
}

#[test]
fn a_switch_reads_the_wide_cases_that_it_prints() {
    for (ty, case) in [("ui64", "18446744073709551612"), ("i128", "-170141183460469231731687303715884105728")] {
        let program =
            format!("func.func @f(%k: {ty}) {{\ncf.switch %k : {ty}, [default: ^end, {case}: ^end]\n^end:\nreturn\n}}");
        let run = smalti(&["opt"], &program);
        assert!(run.stdout.contains(&format!("{case}: ^bb1")), "{}", run.stderr);
    }
}

#[test]
fn a_vector_whose_size_overflows_is_left_alone() {
    let program = "
        !huge = vector<4x9223372036854775807xf32>
        func.func @f(%x: f32, %v: !huge) -> !huge {
          %0 = vector.insert %x, %v[1, 2] : f32 into !huge
          return %0 : !huge
        }";
    let run = smalti(&["opt", "--canonicalize"], program);
    assert!(run.stdout.contains("vector.insert"), "{}", run.stderr);
}

#[test]
fn a_reduction_of_unsigned_integers_does_not_become_arith() {
    let program = "
        func.func @f(%start: ui8, %v: vector<1xui8>) -> (ui8, ui8) {
          %0 = vector.reduction <mul>, %v, %start : vector<1xui8> into ui8
          %1 = vector.multi_reduction <mul>, %v, %start [0] : vector<1xui8> to ui8
          return %0, %1 : ui8, ui8
        }";
    let run = smalti(&["opt", "--canonicalize"], program);
    assert_eq!(run.stdout.matches("reduction <mul>").count(), 2, "{}", run.stderr);
}

#[test]
fn an_unknown_attribute_that_could_not_be_written_is_refused() {
    for (attr, cause) in [("#c.d<\0>", "cannot hold a NUL byte"), ("#3<d>", "cannot be the name of a dialect")] {
        let run = smalti(&["opt", "--allow-unregistered-dialect"], &format!("module attributes {{a.b = {attr}}} {{}}"));
        assert!(run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn an_affine_map_reads_the_least_number_that_it_prints() {
    let map = "affine_map<(d0, d1) -> (d0 + -9223372036854775808, d0 + d1 * -9223372036854775808)>";
    let run = smalti(&["opt"], &format!("module attributes {{a.b = {map}}} {{}}"));
    assert!(run.stdout.contains(map), "{}{}", run.stdout, run.stderr);
}

#[test]
fn reshards_are_not_merged_through_an_unknown_shape() {
    let program = r#"
        sdy.mesh @m = <["x"=2]>
        func.func @main(%t: tensor<?x?xi8>) -> (tensor<2x6xi8>, tensor<12xi8>) {
          %rows = stablehlo.reshape %t : (tensor<?x?xi8>) -> tensor<2x6xi8>
          %0 = sdy.reshard %rows <@m, [{"x"}, {}]> : tensor<2x6xi8>
          %line = stablehlo.reshape %t : (tensor<?x?xi8>) -> tensor<12xi8>
          %1 = sdy.reshard %line <@m, [{"x"}]> : tensor<12xi8>
          return %0, %1 : tensor<2x6xi8>, tensor<12xi8>
        }"#;
    let run = smalti(&["opt", "--canonicalize"], program);
    assert_eq!(run.stdout.matches("sdy.reshard").count(), 2, "{}", run.stderr);
}

#[test]
fn an_unknown_attribute_may_end_with_a_dash() {
    let run = smalti(&["opt", "--allow-unregistered-dialect"], "module attributes {a.b = #c.d-} {}");
    assert!(run.stdout.contains("{a.b = #c.d-}"), "{}{}", run.stdout, run.stderr);
}

#[test]
fn empty_lists_in_a_convolution_mean_ones() {
    let program = |window: &str| {
        format!(
            r#"sdy.mesh @m = <["x"=2]>
            func.func @main(%x: tensor<1x9x3xf32> {{sdy.sharding = #sdy.sharding<@m, [{{}}, {{"x"}}, {{}}]>}}, %k: tensor<1x3x2xf32>)
                -> tensor<1x9x2xf32> {{
              %0 = stablehlo.convolution(%x, %k) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {{{window}}}
                {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
                : (tensor<1x9x3xf32>, tensor<1x3x2xf32>) -> tensor<1x9x2xf32>
              return %0 : tensor<1x9x2xf32>
            }}"#
        )
    };
    let run = smalti(&["shard", "--per-device", "-o", "-", "-"], &program("stride = [], rhs_dilate = []"));
    assert!(run.stdout.contains("stablehlo.convolution"), "{}", run.stderr);
}

#[test]
fn what_cannot_be_done_is_named() {
    let two_meshes = r#"
        sdy.mesh @small = <["x"=4]>
        sdy.mesh @large = <["x"=8]>
        func.func @main(%t: tensor<6xf32> {sdy.sharding = #sdy.sharding<@small, [{"x"}]>}) {
          %0 = stablehlo.reshape %t {sdy.sharding = #sdy.sharding_per_value<[<@large, [{"x":(1)2}, {"x":(2)2}]>]>}
            : (tensor<6xf32>) -> tensor<2x3xf32>
          return
        }"#;
    let unknown_size = r#"
        sdy.mesh @m = <["x"=2]>
        func.func @main(%t: tensor<?x?xi8> {sdy.sharding = #sdy.sharding<@m, [{"x"}, {}]>}, %fill: tensor<i8>) {
          %0 = stablehlo.pad %t, %fill, low = [0, 1], high = [0, 1], interior = [0, 0]
            {sdy.sharding = #sdy.sharding_per_value<[<@m, [{"x"}, {}]>]>} : (tensor<?x?xi8>, tensor<i8>) -> tensor<4x4xi8>
          return
        }"#;
    let unknown_slice = r#"
        sdy.mesh @m = <["x"=4]>
        func.func @main(%t: tensor<?xi8>) {
          %0 = sdy.all_slice [{"x"}] %t out_sharding=<@m, [{"x"}]> : tensor<?xi8>
          return
        }"#;
    let extra_index = "
        tt.func @k(%d: !tt.tensordesc<64xf32>, %i: i32) {
          %0 = tt.descriptor_load %d[%i, %i] : !tt.tensordesc<64xf32> -> tensor<64xf32>
          tt.return
        }";
    let huge_gather = r#"
        #b = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
        !all = tensor<4611686018427387904xf32, #b>
        module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 1 : i32, "ttg.threads-per-warp" = 64 : i32} {
          tt.func @k(%t: !all, %i: tensor<64xi32, #b>) -> tensor<64xf32, #b> {
            %0 = tt.gather %t[%i] {axis = 0 : i32} : (!all, tensor<64xi32, #b>) -> tensor<64xf32, #b>
            tt.return %0 : tensor<64xf32, #b>
          }
        }"#;
    for (pass, program, cause) in [
        ("--sdy-resolve-permutation-factors", two_meshes, "between meshes with other axes"),
        ("--sdy-convert-global-to-local", unknown_size, "unknown size"),
        ("--sdy-convert-global-to-local", unknown_slice, "unknown size"),
        ("--cse", "tt.func private @k(!tt.tensordesc<tensor<?xi8>>)", "size"),
        ("--triton-prepare", extra_index, "a block of rank 1 cannot take 2 indices"),
        ("--optimize-amd-lds-usage=target-arch=gfx942", huge_gather, "more than 2^24 elements"),
    ] {
        let run = smalti(&["opt", pass], program);
        assert!(run.code == Some(1) && run.stderr.contains(cause), "{pass}: {}", run.stderr);
    }
}
