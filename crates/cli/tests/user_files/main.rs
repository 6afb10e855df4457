//! The command among a user's files: what it reads, what it writes, and what it must not destroy.

#![cfg(unix)]

mod flags;
mod folders;
mod launches;
mod outputs;

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

/// `y[i] = x[i] * s` for each `i < n`, with the parameters `x, y, n, s`.
const SCALE: &str = include_str!("scale.ttir");
const PROGRAM: &str = "sdy.mesh @mesh = <[\"a\"=2]>\nfunc.func @main() {\n  return\n}\n";

/// A temporary folder that has `k.ttir` and `m.mlir`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("k.ttir", SCALE);
        folder.write("m.mlir", PROGRAM);
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// Runs a line of the shell, which must end with `status`. Gives its standard output and then its standard error.
    #[track_caller]
    fn run(&self, line: &str, status: i32) -> String {
        let binaries = Path::new(env!("CARGO_BIN_EXE_smalti")).parent().unwrap();
        let search_path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
        let output =
            Command::new("sh").args(["-c", line]).env("PATH", search_path).current_dir(&self.0).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}\n{text}");
        text
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> String {
        self.run(line, 0)
    }

    #[track_caller]
    fn refuses(&self, line: &str, words: &str) {
        let text = self.run(line, 1);
        assert!(text.contains(words), "{line}\n{text}");
    }
}
