//! The command as a user meets it: output, messages, exit codes and files.

#[path = "commands/eval.rs"]
mod eval;
#[path = "commands/exports.rs"]
mod exports;
#[path = "commands/limits.rs"]
mod limits;
#[path = "commands/oddities.rs"]
mod oddities;
#[path = "commands/plan.rs"]
mod plan;
#[path = "commands/shard.rs"]
mod shard;
#[path = "commands/time.rs"]
mod time;

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

struct Run {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn smalti(arguments: &[&str], input: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_smalti"));
    let mut child =
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A command that refuses its flags never reads.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

const FUNCTION: &str = "func.func @f(%a: i32) -> i32 {\n  %0 = arith.muli %a, %a : i32\n  return %0 : i32\n}\n";

#[test]
fn an_error_shows_its_place_its_line_and_the_python_source() {
    let run = smalti(&["opt"], "func.func @f(%a: i32) -> i64 {\n  return %a : i32 loc(\"model.py\":7:3)\n}");
    let message = "-:2:3: error: 'func.return': operand #0 must be i64 for this function, but is i32
  return %a : i32 loc(\"model.py\":7:3)
  ^
";
    assert_eq!((run.code, run.stdout.as_str()), (Some(1), ""));
    assert!(run.stderr.starts_with(message), "{}", run.stderr);
    assert!(run.stderr.ends_with("model.py:7:3: note: the op was made here\n"), "{}", run.stderr);
}

#[test]
fn a_failed_run_leaves_the_output_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.mlir");
    fs::write(&path, "precious").unwrap();
    let half_valid = format!("{FUNCTION}// -----\nnonsense");
    assert_eq!(smalti(&["opt", "--split-input-file", "-o", path.to_str().unwrap()], &half_valid).code, Some(1));
    assert_eq!(fs::read_to_string(&path).unwrap(), "precious");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn wrong_pipelines_are_named() {
    for (flag, message) in [
        ("--pass-pipeline=builtin.module(nothing)", "unknown pass 'nothing'"),
        ("--pass-pipeline=builtin.module(cse", "a ) is missing"),
        ("--pass-pipeline=func.func(cse)", "the pipeline is for 'func.func'"),
        ("--canonicalize=depth=1", "canonicalize: there is no option 'depth'"),
        ("--canonicalize=max-iterations=many", "must be an integer, not 'many'"),
    ] {
        let run = smalti(&["opt", flag], FUNCTION);
        assert!(run.code == Some(1) && run.stderr.contains(message), "{flag}: {}", run.stderr);
    }
}

#[test]
fn passes_can_be_listed_timed_and_watched() {
    assert!(smalti(&["opt", "--list-passes"], "").stdout.contains("sdy-propagation-pipeline"));
    let log = smalti(
        &["opt", "-p", "builtin.module(func.func(cse),symbol-dce)", "-mlir-timing", "--mlir-print-ir-after-all"],
        FUNCTION,
    )
    .stderr;
    assert!(
        log.contains("IR Dump After cse ('func.func' @f)")
            && log.contains("IR Dump After symbol-dce ('builtin.module')"),
        "{log}"
    );
    let steps: Vec<&str> = log.lines().filter_map(|line| line.split_once("%  ")).map(|(_, step)| step).collect();
    assert_eq!(steps, ["read", "verify", "cse", "symbol-dce", "verify", "output", "total"]);
}

#[test]
fn unmet_expectations_fail() {
    let run = smalti(&["opt", "--verify-diagnostics"], &format!("// expected-error @+1 {{{{broken}}}}\n{FUNCTION}"));
    assert!(
        run.code == Some(1) && run.stderr.contains("the expected error \"broken\" did not occur"),
        "{}",
        run.stderr
    );
}

#[test]
fn reporting_passes_write_to_standard_error() {
    let shown = |flag| smalti(&["opt", flag], FUNCTION).stderr;
    assert!(shown("--print-op-stats").contains("    arith.muli   , 1\n"));
    assert!(shown("--print-op-stats=json").contains("  \"arith.muli\" : 1,\n"));
    assert!(shown("--print-ir=label=here").starts_with("// -----// IR Dump here //----- //\nmodule {"));
    let graph = shown("--view-op-graph");
    assert!(
        graph.starts_with("digraph G {") && graph.matches("v2 -> v3").count() == 2 && graph.contains("v3 -> v4"),
        "{graph}"
    );
}

#[test]
fn a_snapshot_points_locations_at_its_lines() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("snapshot.mlir").display().to_string();
    let flag = format!("--snapshot-op-locations=filename={path}");
    let text = smalti(&["opt", &flag, "--mlir-print-debuginfo", "--mlir-print-local-scope"], FUNCTION).stdout;
    assert!(text.contains(&format!("arith.muli %arg0, %arg0 : i32 loc(\"{path}\":3:4)")), "{text}");
    assert!(fs::read_to_string(path).unwrap().lines().nth(2).unwrap().contains("arith.muli"));
}

#[test]
fn layout_draws_a_swizzle() {
    let run = smalti(&["layout", "[#mosaic_gpu.swizzle<32 : i32>]", "--shape", "8x2", "--type", "i128", "--json"], "");
    let offsets = "[0, 16, 32, 48, 64, 80, 96, 112, 144, 128, 176, 160, 208, 192, 240, 224]";
    assert_eq!(run.stdout, format!("{{\n  \"shape\": [8, 2],\n  \"byte_offset\": {offsets}\n}}\n"));
}

#[test]
fn layout_counts_bank_conflicts() {
    let wgmma = "#mosaic_gpu.TiledLayout<[[64, 8], [16, 8], [8, 8], [2]], warp_dims = [-7], lane_dims = [-3, -2], vector_dim = -1>";
    let against = |transforms| smalti(&["layout", wgmma, "--shape", "64x64", "--against", transforms], "").stdout;
    assert!(against("[]").contains("at worst 8-way"));
    assert!(against("[#mosaic_gpu.tile<[8, 64]>, #mosaic_gpu.swizzle<128 : i32>]").contains("at worst 1-way"));

    let misfit = smalti(&["layout", wgmma, "--shape", "60x8"], "");
    assert!(misfit.code == Some(1) && misfit.stderr.contains("dimension 0"), "{}", misfit.stderr);
}

#[test]
fn mosaic_kernels_are_dumped_where_the_environment_says() {
    let dumps_of = |text: &str| {
        let folder = tempfile::tempdir().unwrap();
        let (input, dumps) = (folder.path().join("in.mlir"), folder.path().join("dumps"));
        fs::write(&input, text).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_smalti"));
        let output = command.args(["opt", "--cse"]).arg(input).env("MOSAIC_GPU_DUMP_TO", &dumps).output().unwrap();
        assert!(output.status.success());
        fs::read_dir(dumps).into_iter().flatten().map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>()
    };
    assert_eq!(dumps_of("module @add attributes {mosaic_gpu.arch_major = 9 : i32} {}"), ["add_0.000.cse.mlir"]);
    assert!(dumps_of(FUNCTION).is_empty());
}
