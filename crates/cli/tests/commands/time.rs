//! `smalti shard --chip` and `smalti chips`

use std::fs;

use serde_json::{Value, json};

use super::smalti;

/// A chip whose rates are round, and that reaches them with no delay.
fn ideal(changes: Value) -> Value {
    let mut chip = json!({
        "like": "h100",
        "flops": {"bf16": 1e12, "fp8": 2e12, "f32": 1e11, "tf32": 5e11},
        "memory_bandwidth": 1e18,
        "fabric": {"bandwidth": 1e9},
        "network_bandwidth": 1e8,
        "latency": {"kernel": 0, "collective": 0, "hop": 0, "network_hop": 0},
        "efficiency": {"matrix": 1, "attention": 1, "memory": 1, "links": 1, "network": 1},
    });
    chip.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    chip
}

fn report(program: &str, chip: &Value, flags: &[&str]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("chip.json");
    fs::write(&path, chip.to_string()).unwrap();
    let run = smalti(&[&["shard", "-", "--json", "--chip", path.to_str().unwrap()], flags].concat(), program);
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    serde_json::from_str(&run.stdout).unwrap()
}

#[track_caller]
fn assert_seconds(report: &Value, key: &str, expected: f64) {
    let seconds = report["time"][key].as_f64().unwrap();
    assert!((seconds - expected).abs() <= 1e-3 * expected, "{key} is {seconds}, not {expected}");
}

fn product(element: &str, [m, k, n]: [u32; 3], precision: &str) -> String {
    let [left, right, result] =
        [(m, k), (k, n), (m, n)].map(|(rows, columns)| format!("tensor<{rows}x{columns}x{element}>"));
    format!(
        "func.func @main(%x: {left}, %w: {right}) -> {result} {{
          %0 = stablehlo.dot %x, %w, precision = [{precision}, {precision}] : ({left}, {right}) -> {result}
          return %0 : {result}
        }}"
    )
}

/// 1,024,000 bytes, which are gathered along `a`.
fn gather(mesh: &str) -> String {
    format!(
        r#"sdy.mesh @mesh = <[{mesh}]>
        func.func @main(%x: tensor<256000xf32> {{sdy.sharding = #sdy.sharding<@mesh, [{{"a"}}]>}})
            -> (tensor<256000xf32> {{sdy.sharding = #sdy.sharding<@mesh, [{{}}]>}}) {{
          return %x : tensor<256000xf32>
        }}"#
    )
}

#[test]
fn a_product_takes_the_time_of_its_type_and_its_padded_shape() {
    let chip = ideal(json!({}));
    let flops = 2.0 * 1024f64.powi(3);
    for (element, precision, rate) in
        [("bf16", "DEFAULT", 1e12), ("f8E4M3FN", "DEFAULT", 2e12), ("f32", "DEFAULT", 5e11), ("f32", "HIGHEST", 1e11)]
    {
        assert_seconds(&report(&product(element, [1024; 3], precision), &chip, &[]), "step", flops / rate);
    }
    let thin = report(&product("bf16", [1024, 16, 1024], "DEFAULT"), &chip, &[]);
    assert_seconds(&thin, "step", flops / 16.0 / 1e12);
    assert_seconds(&thin, "utilisation", 0.25);
}

#[test]
fn a_slice_and_an_update_move_only_their_part() {
    let program = "func.func @main(%all: tensor<100x1000xf32> {jax.buffer_donor = true}, %i: tensor<i32>) -> tensor<100x1000xf32> {
      %0 = stablehlo.dynamic_slice %all, %i, %i, sizes = [1, 1000] : (tensor<100x1000xf32>, tensor<i32>, tensor<i32>) -> tensor<1x1000xf32>
      %1 = stablehlo.negate %0 : tensor<1x1000xf32>
      %2 = stablehlo.dynamic_update_slice %all, %1, %i, %i : (tensor<100x1000xf32>, tensor<1x1000xf32>, tensor<i32>, tensor<i32>) -> tensor<100x1000xf32>
      return %2 : tensor<100x1000xf32>
    }";
    let time = &report(program, &ideal(json!({"memory_bandwidth": 1e3})), &[])["time"];
    assert!(time["step"].as_f64().unwrap() < 20.0 && time["bound"] == "memory", "{time}");
}

#[test]
fn a_gather_takes_the_time_of_the_links_that_it_crosses() {
    let bytes = 1.024e6;
    let switched = ideal(json!({}));
    assert_seconds(&report(&gather(r#""b"=2, "a"=8"#), &switched, &[]), "exposed", bytes * 7.0 / 8.0 / 1e9);
    // The most major axis crosses the nodes.
    assert_seconds(&report(&gather(r#""a"=2, "b"=8"#), &switched, &[]), "exposed", bytes / 2.0 / 1e8);

    // A side that closes to a ring sends both ways, and two sides work at once.
    let torus = ideal(json!({"fabric": {"kind": "torus", "link_bandwidth": 1e9, "pod": [16, 16], "wraps_from": 16}}));
    for (size, topology, rate) in [(8.0, "8x1", 1e9), (16.0, "16x1", 2e9), (16.0, "4x4", 2e9), (256.0, "16x16", 4e9)] {
        let report = report(&gather(&format!(r#""a"={size}"#)), &torus, &["--topology", topology]);
        assert_seconds(&report, "communication", bytes * (1.0 - 1.0 / size) / rate);
        assert_eq!(report["time"]["axes"][0]["seconds"], report["time"]["communication"]);
    }
}

#[test]
fn the_gathers_of_weights_hide_behind_compute() {
    let run = smalti(&["shard", "../../examples/gpt_train.mlir", "--chip", "H100", "--json"], "");
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    let seconds = |key: &str| report["time"][key].as_f64().unwrap();
    assert!(0.0 < seconds("exposed") && seconds("exposed") < seconds("communication"));
    assert_seconds(&report, "step", seconds("compute") + seconds("exposed"));
    for rows in ["axes", "groups", "collectives"] {
        let times = report["time"][rows].as_array().unwrap();
        assert_eq!(times.len(), report[rows].as_array().unwrap().len());
        assert_seconds(&report, "communication", times.iter().map(|row| row["seconds"].as_f64().unwrap()).sum());
    }

    let text = smalti(&["shard", "../../examples/gpt_train.mlir", "--chip", "v5e", "--slices", "2"], "").stdout;
    assert!(text.contains("8 tpu-v5e, in 2 slices of 2x2; the peak fits"), "{text}");
    assert!(text.lines().count() <= 70 && text.lines().all(|line| line.len() <= 120), "{text}");
}

#[test]
fn a_kernel_has_its_estimate_its_cost_or_a_note() {
    let call = |attributes: &str| {
        format!(
            "func.func @main(%x: tensor<8x8xbf16>) -> tensor<8x8xbf16> {{
              %0 = stablehlo.custom_call @scan(%x) {{{attributes}}} : (tensor<8x8xbf16>) -> tensor<8x8xbf16>
              return %0 : tensor<8x8xbf16>
            }}"
        )
    };
    let chip = ideal(json!({}));
    let has_note = |report: &Value| report["notes"].to_string().contains("--cost scan=");
    assert!(has_note(&report(&call(""), &chip, &[])));

    let costed = report(&call(""), &chip, &["--cost", "scan=3TFLOP"]);
    assert_seconds(&costed, "step", 3.0);
    assert_seconds(&report(&call(""), &chip, &["--cost", "scan=2ms"]), "step", 0.002);
    let estimated = report(&call(r#"backend_config = "{\"cost_estimate\": {\"flops\": 5000000000000}}""#), &chip, &[]);
    assert_seconds(&estimated, "step", 5.0);
    assert!(!has_note(&costed) && !has_note(&estimated));
}

#[test]
fn attention_has_two_products_over_half_of_its_scores() {
    let heads = "tensor<2x4x1024x128xbf16>";
    let program = format!(
        r#"func.func @main(%q: {heads}, %k: {heads}, %v: {heads}) -> {heads} {{
          %0 = stablehlo.custom_call @tpu_custom_call(%q, %k, %v) {{kernel_name = "splash_mha_fwd"}} : ({heads}, {heads}, {heads}) -> {heads}
          return %0 : {heads}
        }}"#
    );
    let report = report(&program, &ideal(json!({})), &[]);
    assert_seconds(&report, "step", 2.0 * 2.0 * 8.0 * 1024.0 * 1024.0 * 128.0 / 2.0 / 1e12);
    assert!(report["notes"].to_string().contains("taken to be causal"));
}

#[test]
fn every_chip_is_listed_and_reads_back() {
    assert_eq!(smalti(&["chips"], "").stdout.lines().count(), 15);
    let all: Vec<Value> = serde_json::from_str(&smalti(&["chips", "--json"], "").stdout).unwrap();
    let own: Value = serde_json::from_str(&smalti(&["chips", "v5p"], "").stdout).unwrap();
    assert!(all.contains(&own));
    assert_eq!(report(&gather(r#""a"=8"#), &own, &[])["time"]["machine"]["topology"], json!([2, 2, 2]));
}

#[test]
fn a_machine_that_makes_no_sense_is_named() {
    for (flags, words) in [
        (&["--chip", "h1000"][..], "there is no chip \"h1000\""),
        (&["--chip", "missing.json"], "cannot read missing.json"),
        (&["--chip", "h100", "--slices", "3"], "8 devices do not fill 3 equal nodes"),
        (&["--chip", "h100", "--cost", "other=1ms"], "no kernel named \"other\""),
        (&["--slices", "2"], "--chip"),
    ] {
        let run = smalti(&[&["shard", "-"], flags].concat(), &gather(r#""a"=8"#));
        assert!(run.code != Some(0) && run.stderr.contains(words), "{flags:?}: {}", run.stderr);
    }
}
