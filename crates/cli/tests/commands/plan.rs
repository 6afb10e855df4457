//! `smalti plan`

use serde_json::{Value, json};

use super::smalti;

/// A small batch through two large layers. `ANNOTATED` stands for what a program may have of its own.
const LAYERS: &str = r#"
func.func @main(%x: tensor<64x8192xbf16> ANNOTATED loc("x"), %up: tensor<8192x32768xbf16> loc("w['up']"),
                %down: tensor<32768x8192xbf16> loc("w['down']")) -> tensor<64x8192xbf16> {
  %0 = stablehlo.dot %x, %up : (tensor<64x8192xbf16>, tensor<8192x32768xbf16>) -> tensor<64x32768xbf16> loc("model.py":3:1)
  %1 = stablehlo.dot %0, %down : (tensor<64x32768xbf16>, tensor<32768x8192xbf16>) -> tensor<64x8192xbf16> loc("model.py":4:1)
  return %1 : tensor<64x8192xbf16>
}"#;

/// A kernel whose spec lets only `data` cut its rows.
const KERNEL: &str = r#"
sdy.mesh @mesh = <["data"=2, "model"=4]>
func.func @main(%x: tensor<65536x8192xf32> loc("x")) -> tensor<65536x8192xf32> {
  %0 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"data"}, {}]>] out_shardings=[<@mesh, [{"data"}, {}]>]
      manual_axes={"data", "model"} (%piece: tensor<32768x8192xf32>) {
    %1 = stablehlo.custom_call @norm(%piece) : (tensor<32768x8192xf32>) -> tensor<32768x8192xf32>
    sdy.return %1 : tensor<32768x8192xf32>
  } : (tensor<65536x8192xf32>) -> tensor<65536x8192xf32>
  return %0 : tensor<65536x8192xf32>
}"#;

fn bare() -> String {
    LAYERS.replace("ANNOTATED", "")
}

fn annotated() -> String {
    let layers = LAYERS.replace("ANNOTATED", r#"{sdy.sharding = #sdy.sharding<@mesh, [{"data"}, {}]>}"#);
    format!("sdy.mesh @mesh = <[\"data\"=2]>{layers}")
}

fn run(program: &str, devices: &str, flags: &[&str]) -> super::Run {
    smalti(&[&["plan", "-", "--chip", "h100", "--devices", devices], flags].concat(), program)
}

fn plan(program: &str, devices: &str, flags: &[&str]) -> Value {
    let run = run(program, devices, &[&["--json"], flags].concat());
    assert_eq!(run.code, Some(0), "{}", run.stderr);
    serde_json::from_str(&run.stdout).unwrap()
}

fn mesh(candidate: &Value) -> String {
    let axes = candidate["axes"].as_array().unwrap().iter().filter(|axis| axis["size"] != 1);
    axes.map(|axis| format!("{}={}", axis["name"].as_str().unwrap(), axis["size"])).collect::<Vec<_>>().join(",")
}

#[test]
fn a_program_without_a_mesh_gets_one_and_is_written_with_it() {
    let plan = plan(&bare(), "2", &[]);
    assert_eq!(mesh(&plan["candidates"][0]), "tensor=2");
    let specs: Vec<_> = plan["shardings"].as_array().unwrap().iter().map(|it| [&it["pattern"], &it["spec"]]).collect();
    assert_eq!(json!(specs), json!([["x", "P()"], ["w['up']", "P(None, 'tensor')"], ["w['down']", "P('tensor')"]]));

    let written = run(&bare(), "2", &["-o", "-"]).stdout;
    let report = smalti(&["shard", "-", "--chip", "h100", "--json"], &written).stdout;
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap(), plan["report"]);
    assert!(run(&bare(), "2", &["--html", "-"]).stdout.contains("<h2>Plan</h2>"));
}

#[test]
fn annotations_stand_beside_the_plan_or_are_kept() {
    let free = plan(&annotated(), "2", &[]);
    assert_eq!((mesh(&free["candidates"][0]), mesh(&free["as_annotated"])), ("tensor=2".into(), "data=2".into()));
    assert_eq!(free["as_annotated"]["is_tie"], false);

    let kept = plan(&annotated(), "4", &["--keep", "x", "--keep", "data"]);
    assert!(mesh(&kept["candidates"][0]).starts_with("data=2,"), "{}", kept["candidates"]);
    assert_eq!(kept["report"]["arguments"][0]["spec"], "P('data')");
    for (name, words) in [
        ("w*", "w* has no sharding to keep"),
        ("z", "no argument or result named z"),
        ("model.py:3", "no constraint at"),
    ] {
        let run = run(&annotated(), "2", &["--keep", name]);
        assert!(run.code == Some(1) && run.stderr.contains(words), "{}", run.stderr);
    }
}

#[test]
fn a_shard_map_keeps_its_specs_and_for_a_written_program_its_sizes() {
    assert_eq!(mesh(&plan(KERNEL, "8", &[])["candidates"][0]), "data=8");
    let written = run(KERNEL, "8", &["-o", "-"]);
    assert!(written.stdout.contains(r#"["data"=2, "model"=4]"#), "{}", written.stderr);
}

#[test]
fn if_nothing_fits_the_cause_and_the_remedy_are_named() {
    let run = run(&bare(), "2", &["--max-memory", "200MiB"]);
    assert_eq!(run.code, Some(1));
    assert!(run.stdout.lines().all(|line| line.starts_with('#')), "{}", run.stdout);
    for words in ["nothing fits in 200.00 MiB on 2 devices", "parameters (512.00 MiB)", "It would fit on 8 devices."] {
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
}

#[test]
fn a_name_cannot_break_out_of_the_python() {
    let program = bare().replace(r#"loc("x")"#, r#"loc("x\22\0Aimport os")"#);
    let text = run(&program, "2", &[]).stdout;
    assert!(text.contains(r#""x\"\nimport os": P(),"#), "{text}");
}
