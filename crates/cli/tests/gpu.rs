//! `smalti run`, `smalti asm` and `smalti doctor` as a user meets them.

use std::fs;
use std::path::Path;
use std::process::Command;

use smalti::npy::{Array, DType, Kind};

/// Whether it succeeds in `folder`, and all that it writes.
fn smalti(folder: &Path, line: &str, environment: &[(&str, &str)]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_smalti"));
    let run = command.current_dir(folder).args(line.split(' ')).envs(environment.iter().copied()).output().unwrap();
    (run.status.success(), String::from_utf8([run.stdout, run.stderr].concat()).unwrap())
}

fn npy(kind: Kind, values: impl Iterator<Item = i32>) -> Vec<u8> {
    let bytes: Vec<u8> = values.flat_map(i32::to_le_bytes).collect();
    smalti::npy::write(&Array { dtype: DType::new(kind, 4), shape: vec![bytes.len() / 4], bytes })
}

const KERNEL: &str = "tt.func public @count(%out: !tt.ptr<i32>, %n: i32 {tt.divisibility = 16 : i32}) {
  %i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %limit = tt.splat %n : i32 -> tensor<64xi32>
  %inside = arith.cmpi slt, %i, %limit : tensor<64xi32>
  %base = tt.splat %out : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>>
  %places = tt.addptr %base, %i : tensor<64x!tt.ptr<i32>>, tensor<64xi32>
  tt.store %places, %i, %inside : tensor<64x!tt.ptr<i32>>
  tt.return
}";

#[test]
fn run_writes_buffers_and_explains_what_is_wrong() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    write("count.ttir", KERNEL.as_bytes());
    write("out.npy", &npy(Kind::Int, [0; 32].into_iter()));
    write("floats.npy", &npy(Kind::Float, [0; 32].into_iter()));
    write("wanted.npy", &npy(Kind::Int, 0..32));
    let run = |file: &str, arguments: &str| {
        let launch =
            format!(r#"{{"grid": [1], "args": [{arguments}], "expect": [{{"arg": 0, "file": "wanted.npy"}}]}}"#);
        write("launch.json", format!("\u{FEFF}{launch}").as_bytes());
        smalti(folder.path(), &format!("run {file} --arch gfx1100 --launch launch.json --out results"), &[])
    };

    let right = r#"{"file": "out.npy"}, {"i32": 32}"#;
    assert_eq!(run("count.ttir", right), (true, "out.npy: all 32 elements are exactly as expected\n".to_owned()));
    assert_eq!(fs::read(folder.path().join("results/out.npy")).unwrap(), npy(Kind::Int, 0..32));
    assert!(smalti(folder.path(), "compile count.ttir --arch gfx1100 --emit llir -o count.ll", &[]).0);
    assert!(run("count.ll", right).0);

    for (arguments, words) in [
        (r#"{"file": "out.npy"}, {"i32": 16}"#, "16 of 32 elements are wrong; the first, at 16, is 0 and not 16"),
        (r#"{"file": "out.npy"}, {"i32": 48}"#, "count.ttir:7:3: error: out of bounds: writes 4 bytes at offset 128"),
        (r#"{"file": "out.npy"}, {"i32": 30}"#, "specialised for a multiple of 16"),
        (r#"{"file": "out.npy"}, {"f32": 32}"#, "argument 1 must be an integer"),
        (r#"{"file": "out.npy"}"#, "takes 2 arguments, but the launch has 1"),
        (r#"{"file": "floats.npy"}, {"i32": 32}"#, "floats.npy, holds f32, but the kernel takes a pointer to i32"),
    ] {
        let (is_ok, text) = run("count.ttir", arguments);
        assert!(!is_ok && text.contains(words), "{text}");
    }
}

#[test]
fn asm_writes_an_object_or_shows_the_line() {
    let folder = tempfile::tempdir().unwrap();
    let assemble = |text: &str| {
        fs::write(folder.path().join("k.s"), text).unwrap();
        smalti(folder.path(), "asm k.s --arch gfx942 --features -xnack -o k.o", &[])
    };
    assert_eq!(
        assemble("s_nop 0\n  s_stop\n"),
        (false, "k.s:2:3: error: invalid instruction\n  s_stop\n  ^\n".to_owned())
    );
    assert!(!folder.path().join("k.o").exists());
    assert!(assemble("s_endpgm\n").0 && fs::read(folder.path().join("k.o")).unwrap().starts_with(b"\x7FELF"));
}

#[test]
fn doctor_says_what_is_found_and_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ocml.bc"), "no bitcode").unwrap();
    let (is_ok, text) = smalti(folder.path(), "doctor --device-libs .", &[]);
    assert!(
        is_ok && text.contains("libLLVM") && text.contains("cannot link ./ocml.bc") && text.contains("has no ockl.bc"),
        "{text}"
    );
    let (is_ok, text) = smalti(folder.path(), "doctor", &[("SMALTI_LLVM", "./ocml.bc"), ("SMALTI_LLD", "none")]);
    assert!(!is_ok && text.contains("install Rust") && text.contains("SMALTI_LLD names none"), "{text}");
}
