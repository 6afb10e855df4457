//! Files as people have them, and outputs that go wrong.

use std::fs;
use std::io::Write;
use std::process::{Command, Output, Stdio};

const SMALTI: &str = env!("CARGO_BIN_EXE_smalti");
const PROGRAM: &str = "// é\nfunc.func @f(%a: i32) -> i32 {\n  return %a : i32 loc(\"模型.py\":1:2)\n}\n";

fn opt(bytes: &[u8], flags: &[&str]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("modèle (copy 2).MLIR");
    fs::write(&path, bytes).unwrap();
    Command::new(SMALTI).arg("opt").args(flags).arg(path).output().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(unit).collect()
}

fn refusal(bytes: &[u8], flags: &[&str]) -> String {
    let output = opt(bytes, flags);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn each_form_of_a_file_gives_the_same() {
    let (clean, windows) = (opt(PROGRAM.as_bytes(), &[]).stdout, PROGRAM.replace('\n', "\r\n"));
    assert!(clean.starts_with(b"module {\n  func.func @f"));
    for (name, bytes) in [
        ("CRLF", windows.clone().into_bytes()),
        ("mark", format!("\u{FEFF}{PROGRAM}").into_bytes()),
        ("PowerShell", utf16(&windows, u16::to_le_bytes)),
        ("big-endian", utf16(PROGRAM, u16::to_be_bytes)),
        ("tabs", PROGRAM.trim_end().replace(' ', "\t").into_bytes()),
        ("dump", format!("// -----// IR Dump After CSE (cse) //----- //\n{PROGRAM}").into_bytes()),
        ("gzip", gzip(PROGRAM.as_bytes())),
        ("gzip of UTF-16", gzip(&utf16(PROGRAM, u16::to_le_bytes))),
        ("gzip of bytecode", gzip(&opt(PROGRAM.as_bytes(), &["--emit-bytecode"]).stdout)),
    ] {
        assert_eq!(opt(&bytes, &[]).stdout, clean, "{name}");
    }
}

#[test]
fn an_error_shows_its_line_in_any_encoding() {
    let broken = PROGRAM.replace("return %a", "return %b");
    assert!(refusal(&gzip(&utf16(&broken, u16::to_le_bytes)), &[]).contains("\n  return %b : i32 loc(\"模型.py\""));
}

#[test]
fn a_log_of_dumps_is_split_at_its_headers() {
    let log = format!("// -----// IR Dump After CSE (cse) //----- //\n{PROGRAM}").repeat(2);
    assert!(refusal(log.as_bytes(), &[]).contains("this file has 2 dumps"));
    let printed = String::from_utf8(opt(log.as_bytes(), &["--split-input-file"]).stdout).unwrap();
    assert_eq!((printed.matches("module {").count(), printed.matches("func.func").count()), (2, 2));
}

#[test]
fn what_is_no_mlir_is_named_with_the_way_out() {
    let elided = "func.func @main() -> tensor<4xf32> {
      %0 = stablehlo.constant dense_resource<__elided__> : tensor<4xf32>
      return %0 : tensor<4xf32>
    }";
    assert!(refusal(elided.as_bytes(), &["--serialize=1.9.0"]).contains("its values were left out"));
    for (bytes, cause, way_out) in [
        (&b"HloModule jit_f\n\nENTRY main {\n}"[..], "XLA's HLO text", "before compile()"),
        (b"\x0a\x05jit_f\x12\x04main\x1a\x02", "a protobuf", "as_text"),
        (b"{ lambda ; a:f32[]. let b:f32[] = sin a in (b,) }", "a jaxpr", "as_text"),
        (b"\"\"\"A model.\"\"\"\nimport jax\n", "Python source", "run it"),
        (b"; ModuleID = 'k'\ndefine void @k() {\n}", "LLVM IR", "smalti run"),
        (b"m\0o\0d\0u\0l\0e\0", "UTF-16 without", "UTF-8"),
        (b"PK\x03\x04\x14\0", "an archive", "unpack it"),
        (&gzip(PROGRAM.as_bytes())[..30], "gzip file is damaged", ""),
        (b"module { ttng.fence_async_shared }", "unknown dialect 'ttng'", "for an NVIDIA GPU"),
        (b"module { mhlo.return }", "unknown dialect 'mhlo'", "lower to StableHLO"),
    ] {
        let message = refusal(bytes, &[]);
        assert!(message.contains(cause) && message.contains(way_out), "{message}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_fails_or_is_interrupted_keeps_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let (input, output) = (folder.path().join("in.mlir"), folder.path().join("out.mlir"));
    fs::write(&input, (0..2000).map(|n| format!("func.func private @f{n}()\n")).collect::<String>()).unwrap();
    fs::write(&output, "old").unwrap();
    // Past the limit on a file's size, a write fails as on a full disk, or a signal ends the process.
    for (setting, code) in [("trap '' XFSZ;", Some(1)), ("", None)] {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{setting} ulimit -c 0; ulimit -f 8; exec \"$0\" opt \"$1\" -o \"$2\""), SMALTI]);
        assert_eq!(command.args([&input, &output]).output().unwrap().status.code(), code);
        assert_eq!(fs::read_to_string(&output).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }

    let mut child =
        Command::new(SMALTI).arg("opt").arg(&input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let closed = child.wait_with_output().unwrap();
    assert_eq!((closed.status.code(), closed.stderr.len()), (Some(0), 0), "a closed pipe ends the command quietly");
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        let script =
            String::from_utf8(Command::new(SMALTI).args(["completions", shell]).output().unwrap().stdout).unwrap();
        assert!(script.contains("num-warps") && script.contains("max-memory"), "{shell}");
    }
}
