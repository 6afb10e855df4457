//! Runs each `.mlir` file under `tests/ir` through `smalti opt`, with the flags of its `// RUN:` line.
//!
//! The output must equal the `.out` file beside it, which `SMALTI_BLESS=1` writes. A file without one must print back
//! as itself, unless it runs with `--verify-diagnostics`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};

fn mlir_files(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let expand = |path: PathBuf| if path.is_dir() { mlir_files(&path) } else { vec![path] };
    paths.into_iter().flat_map(expand).filter(|path| path.extension().is_some_and(|ending| ending == "mlir")).collect()
}

/// Splits at spaces outside single quotes.
fn words(line: &str) -> Vec<String> {
    let protected: String = line
        .split('\'')
        .enumerate()
        .map(|(index, part)| if index % 2 == 1 { part.replace(' ', "\0") } else { part.to_owned() })
        .collect();
    protected.split_whitespace().map(|word| word.replace('\0', " ")).collect()
}

/// The lines that are neither blank nor comments, without indentation or the module around each case.
fn code_lines(text: &str) -> Vec<&str> {
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with("//");
    let mut lines = Vec::new();
    for case in text.split("// -----") {
        let mut case: Vec<&str> = case.lines().map(str::trim).filter(is_code).collect();
        if let Some(open) =
            case.iter().position(|line| !line.starts_with(['#', '!'])).filter(|&open| case[open] == "module {")
            && let Some(close) = case.iter().rposition(|line| *line == "}")
        {
            case.remove(close);
            case.remove(open);
        }
        lines.extend(case);
    }
    lines
}

fn compare(wanted: &[&str], actual: &[&str]) -> Result<(), Failed> {
    match (0..wanted.len().max(actual.len())).find(|&index| wanted.get(index) != actual.get(index)) {
        Some(index) => Err(format!(
            "wanted: {}\nactual: {}",
            wanted.get(index).unwrap_or(&"(end)"),
            actual.get(index).unwrap_or(&"(end)")
        )
        .into()),
        None => Ok(()),
    }
}

fn check(path: &Path) -> Result<(), Failed> {
    let source = String::from_utf8_lossy(&fs::read(path)?).into_owned();
    let flags = words(
        source
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("// RUN:"))
            .ok_or("the first line must be `// RUN: FLAGS`")?,
    );
    let mut command = Command::new(env!("CARGO_BIN_EXE_smalti"));
    let run = command
        .args(["opt", "--split-input-file", "--verify-each"])
        .args(&flags)
        .stdin(fs::File::open(path)?)
        .output()?;
    if !run.status.success() {
        return Err(String::from_utf8_lossy(&run.stderr).into());
    }
    if flags.iter().any(|flag| flag == "--verify-diagnostics") {
        return Ok(());
    }
    let (actual, expectation) = (String::from_utf8(run.stdout)?, path.with_extension("out"));
    let round_trip = compare(&code_lines(&source), &code_lines(&actual));
    match fs::read_to_string(&expectation) {
        Err(_) if round_trip.is_ok() => Ok(()),
        _ if std::env::var_os("SMALTI_BLESS").is_some() => Ok(fs::write(&expectation, actual)?),
        Ok(wanted) => compare(&wanted.lines().collect::<Vec<_>>(), &actual.lines().collect::<Vec<_>>()),
        Err(_) => round_trip,
    }
}

fn main() -> std::process::ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/ir");
    let trial =
        |path: PathBuf| Trial::test(path.strip_prefix(&root).unwrap().display().to_string(), move || check(&path));
    libtest_mimic::run(&Arguments::from_args(), mlir_files(&root).into_iter().map(trial).collect()).exit_code()
}
