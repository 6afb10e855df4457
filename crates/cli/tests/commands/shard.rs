//! `smalti shard`

use std::fs;

use serde_json::{Value, json};

use super::{FUNCTION, smalti};

/// Three iterations of a loop call a layer whose product needs a sum, and the output wants other axes than it gets.
const MODEL: &str = r#"
sdy.mesh @mesh = <["data"=2, "model"=4]>
func.func public @main(
    %x: tensor<16x32xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>} loc("x"),
    %up: tensor<32x64xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}, {"model"}]>} loc("params['up']"),
    %down: tensor<64x32xf32> loc("params['down']"))
    -> (tensor<16x32xf32> {jax.result_info = "y", sdy.sharding = #sdy.sharding<@mesh, [{}, {"data"}]>}) {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %0:2 = stablehlo.while(%i = %zero, %h = %x) : tensor<i32>, tensor<16x32xf32> cond {
    %n = stablehlo.constant dense<3> : tensor<i32>
    %go = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %out = func.call @layer(%h, %up, %down) : (tensor<16x32xf32>, tensor<32x64xf32>, tensor<64x32xf32>) -> tensor<16x32xf32> loc("model.py":11:1)
    stablehlo.return %next, %out : tensor<i32>, tensor<16x32xf32>
  } loc("model.py":10:1)
  %1 = sdy.sharding_constraint %0#1 <@mesh, [{"data"}, {}]> : tensor<16x32xf32> loc("src/model.py":12:1)
  return %1 : tensor<16x32xf32>
}
func.func private @layer(%h: tensor<16x32xf32>, %up: tensor<32x64xf32>, %down: tensor<64x32xf32>) -> tensor<16x32xf32> {
  %0 = stablehlo.dot %h, %up : (tensor<16x32xf32>, tensor<32x64xf32>) -> tensor<16x64xf32> loc("model.py":3:1)
  %1 = chlo.erf %0 : tensor<16x64xf32> -> tensor<16x64xf32> loc("model.py":4:1)
  %2 = stablehlo.dot %1, %down : (tensor<16x64xf32>, tensor<64x32xf32>) -> tensor<16x32xf32>
      loc("jit(f)/dot_general"(callsite("/env/site-packages/nn/linear.py":90:1 at "model.py":5:1)))
  return %2 : tensor<16x32xf32>
}"#;

const KERNEL: &str = r#"
sdy.mesh @mesh = <["data"=4]>
func.func @main(%x: tensor<8x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>} loc("x")) -> tensor<8x6xf32> {
  %0 = stablehlo.custom_call @norm(%x) : (tensor<8x6xf32>) -> tensor<8x6xf32> loc("model.py":2:1)
  return %0 : tensor<8x6xf32>
}"#;

const SHARD_MAP: &str = r#"
sdy.mesh @mesh = <["data"=2, "model"=2]>
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"data", "model"}]>] out_shardings=[<@mesh, [{"data"}]>]
      manual_axes={"data", "model"} (%piece: tensor<2xf32>) {
    %1 = "stablehlo.all_gather"(%piece) {all_gather_dim = 0 : i64, replica_groups = dense<[[0, 1], [2, 3]]> : tensor<2x2xi64>}
        : (tensor<2xf32>) -> tensor<4xf32> loc("ring.py":7:1)
    sdy.return %1 : tensor<4xf32>
  } : (tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}"#;

fn shard(flags: &[&str], program: &str) -> super::Run {
    smalti(&[&["shard", "-"], flags].concat(), program)
}

#[track_caller]
fn report(flags: &[&str], program: &str) -> Value {
    let run = shard(&[flags, &["--json"]].concat(), program);
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    serde_json::from_str(&run.stdout).unwrap()
}

/// The values of `keys` in each item of `list`.
fn columns(list: &Value, keys: &[&str]) -> Value {
    list.as_array().unwrap().iter().map(|item| keys.iter().map(|&key| item[key].clone()).collect::<Value>()).collect()
}

#[track_caller]
fn assert_refused(flags: &[&str], program: &str, code: i32, words: &str) {
    let run = shard(flags, program);
    assert!(run.code == Some(code) && run.stdout.is_empty() && run.stderr.contains(words), "{}", run.stderr);
}

const COLLECTIVE: [&str; 6] = ["kind", "axes", "bytes", "count", "location", "manual"];

#[test]
fn the_text_leads_with_the_costs() {
    let text = "\
Mesh      data=2, model=4 (8 devices)
Traffic   4.00 KiB per device, in 4 collectives
Memory    about 7.00 KiB per device at the peak; arguments 5.00 KiB, results 1.00 KiB
Warnings  1

Traffic per device, by mesh axis
  Axes   Kinds          Total
  model  all_reduce  3.00 KiB
  data   all_to_all  1.00 KiB

Traffic per device, by weight, or else by scope or caller
  For              Kind        Axes      Total
  model.py:5       all_reduce  model  3.00 KiB
  src/model.py:12  all_to_all  data   1.00 KiB

Memory per device at the peak, at -:11
  Role                                 Bytes  Share  Most from        Largest piece there
  parameters                        4.00 KiB    57%  argument params  f32[32,16]
  optimizer state, other arguments  1.00 KiB    14%  argument x       f32[8,32]
  results                           1.00 KiB    14%  src/model.py:12  f32[16,16]
  temporaries                       1.00 KiB    14%  model.py:5       f32[8,32]

Warnings, with their cost per device
  src/model.py:12: Annotations conflict, so f32[16,32] moves from P('data') to P(None, 'data') (1.00 KiB of traffic)
      the constraint at src/model.py:12: P('data')
      the output y: P(None, 'data')
      Fix, unless the exchange is meant: use P('data') on both sides, or P(None, 'data').

Arguments
  Name            Shape       Sharding          Per device     Bytes
  x               f32[16,32]  P('data')         f32[8,32]   1.00 KiB
  params['up']    f32[32,64]  P(None, 'model')  f32[32,16]  2.00 KiB
  params['down']  f32[64,32]  P('model')        f32[16,32]  2.00 KiB

Results
  Name  Shape       Sharding         Per device     Bytes
  y     f32[16,32]  P(None, 'data')  f32[16,16]  1.00 KiB
";
    assert_eq!(shard(&[], MODEL).stdout, text);
}

#[test]
fn collectives_count_loops_and_name_the_users_line() {
    let wanted = json!([
        ["all_reduce", ["model"], 1024, 3, "model.py:5", false],
        ["all_to_all", ["data"], 1024, 1, "src/model.py:12", false],
    ]);
    assert_eq!(columns(&report(&[], MODEL)["collectives"], &COLLECTIVE), wanted);
    let open_ended = report(&[], &MODEL.replace("compare LT", "compare NE"));
    assert_eq!(columns(&open_ended["collectives"], &["count", "count_is_exact"])[0], json!([1, false]));
}

#[test]
fn collectives_in_a_shard_map_are_manual() {
    let wanted = json!([["all_gather", ["model"], 16, 1, "ring.py:7", true]]);
    assert_eq!(columns(&report(&[], SHARD_MAP)["collectives"], &COLLECTIVE), wanted);
}

#[test]
fn a_shard_map_takes_another_mesh_in_the_report_only() {
    let resized = report(&["--mesh", "data=1,model=4"], SHARD_MAP);
    assert_eq!(columns(&resized["collectives"], &["axes", "bytes"]), json!([[["model"], 32]]));
    assert!(resized["notes"][0].as_str().unwrap().starts_with("A shard_map was traced for data=2, model=2."));
    assert_refused(&["--mesh", "model=8"], SHARD_MAP, 1, "cannot cut dimension 0, of size 8, into 16 equal pieces");
    assert_refused(&["--mesh", "model=4", "-o", "-"], SHARD_MAP, 1, "a shard_map was traced for it");
}

#[test]
fn a_donated_argument_makes_room_for_the_result() {
    let program = KERNEL.replace("custom_call @norm(%x) : (tensor<8x6xf32>) ->", "tanh %x :");
    assert_eq!(report(&[], &program)["memory"]["peak"], 96);
    assert_eq!(
        report(&[], &program.replace("{sdy.sharding", "{jax.buffer_donor = true, sdy.sharding"))["memory"]["peak"],
        48
    );
}

#[test]
fn why_follows_an_axis_from_its_annotation() {
    let text = "\
params['down']: f32[64,32] P('model')
  'model' on dimension 0 comes from argument params['up']: P(None, 'model')
    model.py:3  dot
    model.py:4  erf
    model.py:5  dot
";
    assert_eq!(shard(&["--why", "params['down']"], MODEL).stdout, text);
    let answer = report(&["--why", "model.py:3"], MODEL);
    assert_eq!(columns(&answer["why"][0]["causes"], &["axis", "dim"]), json!([["data", 0], ["model", 1]]));
    assert_refused(&["--why", "odel.py:3"], MODEL, 1, "no op of the program comes from odel.py:3");
    assert_refused(&["--why", "params"], MODEL, 1, "its names include params['up'], params['down']");
}

#[test]
fn another_mesh_needs_no_new_trace() {
    let wide = report(&["--mesh", "data=16,model=8"], MODEL);
    assert_eq!((&wide["meshes"][0]["devices"], &wide["collectives"][0]["bytes"]), (&json!(128), &json!(128)));
    let too_wide = report(&["--mesh", "data=512,model=8"], MODEL);
    assert!(
        columns(&too_wide["warnings"], &["kind", "locations"])
            .to_string()
            .contains(r#"["uneven",["src/model.py:12"]]"#)
    );
    assert_refused(&["--mesh", "date=2"], MODEL, 1, r#"no axis "date"; it has data, model"#);
    assert_refused(&["--mesh", "data=0"], MODEL, 1, "needs a size of 1 or more");
    assert_refused(&["--mesh", "data=9223372036854775807"], MODEL, 1, "devices");
    assert_refused(&["--mesh", "data"], MODEL, 2, "as in data=512");
}

#[test]
fn another_sharding_needs_no_new_trace() {
    let local = report(&["--set", "params*=[{},{}]", "--set", r#"y=[{"data"},{}]"#], MODEL);
    assert_eq!((&local["traffic"], columns(&local["warnings"], &["kind"])), (&json!(0), json!([["unused_axis"]])));
    let added = report(&["--mesh", "seq=2", "--set", r#"x=[{"data"},{"seq"}]"#], MODEL);
    assert_eq!(added["arguments"][0]["local_shape"], json!([8, 16]));
    assert_refused(&["--set", "x=[{}]"], MODEL, 1, "x has 2 dimensions, but its new sharding has 1");
    assert_refused(&["--set", r#"x=[{"seq"},{}]"#], MODEL, 1, r#"no axis "seq""#);
    assert_refused(&["--set", "x=[data]"], MODEL, 1, "cannot read the sharding");
    assert_refused(&["--set", "x"], MODEL, 2, "expected a name and its sharding");
}

#[test]
fn a_sharding_may_be_written_as_in_jax() {
    let in_sdy = report(&["--mesh", "seq=2", "--set", r#"x=[{"data","seq"},{}]"#], MODEL);
    assert_eq!(in_sdy["arguments"][0]["spec"], "P(('data', 'seq'))");
    for spec in ["P(('data', 'seq'))", r#"PartitionSpec(("data","seq"), None)"#, "P((data,seq))"] {
        assert_eq!(report(&["--mesh", "seq=2", "--set", &format!("x={spec}")], MODEL), in_sdy);
    }
    let part = report(&["--mesh", "data=8", "--set", "x=P('data':(1)4)"], MODEL);
    assert_eq!(part["arguments"][0]["dims"], json!([["data:(1)4"], []]));
    assert_refused(&["--set", "x=P(None, None, 'data')"], MODEL, 1, "x has 2 dimensions, but its new sharding has 3");
    assert_refused(&["--set", "x=P('data'"], MODEL, 1, "expected ) at its end");
}

#[test]
fn a_diff_shows_what_another_choice_changes() {
    let text = "\
Mesh      data=2, model=4 (8 devices) -> data=2, model=2 (4 devices)
Traffic   4.00 KiB -> 3.00 KiB, -1.00 KiB (-25.0%)
Memory    7.00 KiB -> 11.00 KiB, +4.00 KiB (+57.1%)
Warnings  0: 0 new, 1 gone

Traffic that changed, by mesh axis
  Axes    Before  After               Change
  data  1.00 KiB    0 B  -1.00 KiB (-100.0%)

Traffic that changed, by weight, or else by scope or caller
  For                Before  After               Change
  src/model.py:12  1.00 KiB    0 B  -1.00 KiB (-100.0%)

Memory that changed, by role
  Role           Before     After               Change
  parameters   4.00 KiB  8.00 KiB  +4.00 KiB (+100.0%)
  temporaries  1.00 KiB  1.00 KiB         -1 B (-0.1%)

Warnings that changed
  Now   Line             Warning
  gone  src/model.py:12  Annotations conflict, so f32[16,32] moves from P('data') to P(None, 'data')

Arguments and results that changed
  Name  Before                      After
  y     f32[16,32] P(None, 'data')  f32[16,32] P('data')
";
    assert_eq!(shard(&["--set", "y=P('data')", "--mesh", "model=2", "--diff", "-"], MODEL).stdout, text);
    let same = report(&["--diff", "-"], MODEL);
    assert_eq!(same["diff"]["traffic"], json!({"name": "traffic", "before": 4096, "after": 4096}));
    for list in ["axes", "groups", "roles", "tensors", "new_warnings", "gone_warnings"] {
        assert_eq!(same["diff"][list], json!([]), "{list}");
    }
}

#[test]
fn a_diff_is_with_a_program_or_a_saved_report() {
    let folder = tempfile::tempdir().unwrap();
    let diff_with = |contents: &str| {
        let path = folder.path().join("before");
        fs::write(&path, contents).unwrap();
        shard(&["--json", "--diff", path.to_str().unwrap()], &MODEL.replace("dense<3>", "dense<5>"))
    };
    let of_programs = diff_with(MODEL).stdout;
    let diff = &serde_json::from_str::<Value>(&of_programs).unwrap()["diff"];
    assert_eq!(diff["groups"], json!([{"name": "model.py:5", "before": 3072, "after": 5120}]));
    assert_eq!(diff_with(&format!("\u{feff}{}", shard(&["--json"], MODEL).stdout)).stdout, of_programs);

    let released = diff_with(include_str!("../../../../tests/released/0.1/report.json")).stdout;
    let released = &serde_json::from_str::<Value>(&released).unwrap()["diff"];
    assert_eq!([&released["groups"], &released["tensors"]], [&diff["groups"], &json!([])]);

    assert!(diff_with(r#"{"name": 1}"#).stderr.contains("before: this is not the JSON of a sharding report"));
    assert!(diff_with("func.func").stderr.contains("before:1:"));
    assert_refused(&["--diff", "missing.mlir"], MODEL, 1, "cannot read missing.mlir");
}

#[test]
fn a_large_model_fits_a_screen_unless_all_is_asked_for() {
    let tensor = "tensor<1024x1024xf32>";
    let sharded = r#"{sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>}"#;
    let name =
        |index: usize| format!("{}/{}", "a_long_name".repeat(20), char::from_u32(0x4e00 + index as u32).unwrap());
    let arguments: Vec<String> =
        (0..200).map(|index| format!("%w{index}: {tensor} {sharded} loc({:?})", name(index))).collect();
    let call = |index: usize| {
        let target = format!("@kernel{index}(%w{index}) {{has_side_effect = true}}");
        format!("%{index} = stablehlo.custom_call {target} : ({tensor}) -> {tensor} loc(\"{}.py\":1:1)\n", name(index))
    };
    let calls: String = (0..200).map(call).collect();
    let program =
        format!("sdy.mesh @mesh = <[\"data\"=4]>\nfunc.func @main({}) {{\n{calls}return\n}}", arguments.join(", "));
    let text = shard(&[], &program).stdout;
    assert!(
        (60..=70).contains(&text.lines().count()) && text.lines().all(|line| line.chars().count() <= 120),
        "{text}"
    );
    assert_eq!(shard(&["--all"], &program).stdout.matches("has no sharding rule").count(), 200);
}

#[test]
fn a_large_replicated_tensor_is_a_warning() {
    let large = report(&["--set", "params*=[{},{}]"], &MODEL.replace("64", "8192"));
    assert_eq!(columns(&large["warnings"], &["kind", "bytes", "cost"])[0], json!(["replicated", 2 << 20, "memory"]));
}

#[test]
fn a_custom_call_is_gathered_unless_it_has_a_rule() {
    let wanted = json!([["missing_rule", ["model.py:2"], 192]]);
    assert_eq!(columns(&report(&[], KERNEL)["warnings"], &["kind", "locations", "bytes"]), wanted);
    assert!(shard(&["--per-device", "-o", "-"], KERNEL).stdout.contains("stablehlo.all_gather"));

    let by_rows = ["--rule", "norm=rows _ -> rows _"];
    let ruled = report(&by_rows, KERNEL);
    assert_eq!((&ruled["warnings"], &ruled["results"][0]["dims"]), (&json!([]), &json!([["data"], []])));
    let local = shard(&[&by_rows[..], &["--per-device", "-o", "-"]].concat(), KERNEL).stdout;
    assert!(local.contains("@norm(%arg0) : (tensor<2x6xf32>) -> tensor<2x6xf32>"), "{local}");
    assert_eq!(report(&["--rule", "norm=_ _ -> _ _"], KERNEL)["collectives"][0]["kind"], "all_gather");
    assert_refused(&["--rule", "norm=a b -> b a"], KERNEL, 1, "b has the sizes 6 and 8");
    assert_refused(&["--rule", "mean=a -> a"], KERNEL, 1, r#"no custom call to "mean""#);
}

#[test]
fn a_limit_fails_after_the_report() {
    assert_eq!(shard(&["--max-traffic", "4KiB", "--max-memory", "1MB"], MODEL).code, Some(0));
    for (flag, limit) in [("--max-traffic", "4095"), ("--max-memory", "1kB")] {
        let run = shard(&[flag, limit], MODEL);
        assert!(run.code == Some(1) && run.stdout.starts_with("Mesh") && run.stderr.contains(flag), "{}", run.stderr);
    }
    assert_refused(&["--max-memory", "plenty"], MODEL, 2, "expected a size");
}

#[test]
fn the_program_is_written_with_its_shardings() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.mlir");
    assert!(shard(&["-o", path.to_str().unwrap()], MODEL).stdout.starts_with("Mesh"));
    let written = fs::read_to_string(path).unwrap();
    assert!(written.contains("stablehlo.dot %arg0, %arg1 {sdy.sharding = ") && written.contains(r#"loc("x")"#));
    assert_eq!(shard(&["-o", "-"], MODEL).stdout, written);
    assert_refused(&["--per-device"], MODEL, 2, "--output");
    assert_refused(&["--json", "-o", "-"], MODEL, 1, "standard output");
}

#[test]
fn a_wrong_input_is_told_how_to_become_right() {
    assert_refused(&[], FUNCTION, 1, "NamedSharding");
    let older = FUNCTION.replace("%a: i32", r#"%a: i32 {mhlo.sharding = "{replicated}"}"#);
    assert_refused(&[], &older, 1, "jax_use_shardy_partitioner");
    assert!(shard(&[], &KERNEL.replace(r#" loc("model.py":2:1)"#, "")).stdout.contains("debug_info=True"));
}

#[test]
fn names_stay_text() {
    let odd = MODEL.replace(r#"loc("x")"#, r#"loc("</script><b>\1B[2J")"#);
    assert!(!shard(&[], &odd).stdout.contains('\x1b'));
    assert!(shard(&["--html", "-"], &odd).stdout.contains("<td>&lt;&#x2f;script&gt;&lt;b&gt;"));
}

#[test]
fn a_program_without_tensors_has_an_empty_report() {
    let empty = report(&[], "sdy.mesh @mesh = <[\"data\"=4]>\nfunc.func @main() { return }");
    assert_eq!([&empty["traffic"], &empty["memory"]["peak"], &empty["warnings"]], [&json!(0), &json!(0), &json!([])]);
}
