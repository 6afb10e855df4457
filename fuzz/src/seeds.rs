//! Inputs to start from, cut out of the project's own files.

use std::fs;
use std::path::{Path, PathBuf};

use smalti::bytecode::{self, WriteOptions};
use smalti::passes::{PassDef, Pipeline};
use smalti::portable;

use crate::checks::{COMMANDS, PASSES, read};

/// Small inputs run faster, and a change to them matters more often.
const MOST_BYTES: usize = 12_000;

fn files(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    entries.sort();
    let is_wanted = |path: &PathBuf| extensions.iter().any(|&wanted| path.extension() == Some(wanted.as_ref()));
    let within = |path: PathBuf| if path.is_dir() { files(&path, extensions) } else { vec![path] };
    entries.into_iter().flat_map(within).filter(is_wanted).collect()
}

fn contents(folders: &[&str], extensions: &[&str]) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let paths = folders.iter().flat_map(|folder| files(&root.join(folder), extensions));
    paths.map(|path| fs::read_to_string(path).expect("the file is text")).collect()
}

/// The blocks of `text` that start with `is_start` and end with a brace at the margin, each after all other lines.
fn pieces(text: &str, is_start: fn(&str) -> bool) -> Vec<String> {
    let (mut common, mut blocks, mut is_inside) = (String::new(), Vec::<String>::new(), false);
    for line in text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")) {
        if !is_inside && is_start(line) && line.trim_end().ends_with('{') {
            is_inside = true;
            blocks.push(String::new());
        }
        blocks.last_mut().filter(|_| is_inside).unwrap_or(&mut common).push_str(line);
        is_inside &= !line.starts_with('}');
    }
    let whole = common.clone() + &blocks.concat();
    let alone = blocks.iter().filter(|_| blocks.len() > 1).map(|block| common.clone() + block);
    alone.chain([whole]).filter(|piece| piece.len() <= MOST_BYTES).collect()
}

fn modules() -> Vec<String> {
    let files = contents(&["tests/ir", "examples/matmul"], &["mlir", "ttir"]);
    let cases = files.iter().flat_map(|file| file.split("// -----\n"));
    cases.flat_map(|case| pieces(case, |line| line.starts_with("func.func"))).collect()
}

pub fn texts() -> Vec<Vec<u8>> {
    modules().into_iter().map(String::into_bytes).collect()
}

pub fn bytecodes() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (index, (mut ir, module)) in texts().iter().filter_map(|text| read(text).ok()).enumerate() {
        let version = index as u64 % (bytecode::NEWEST_VERSION + 1);
        seeds.extend(bytecode::write(&ir, module, &WriteOptions::for_version(version)));
        seeds.extend(portable::serialize(&mut ir, module, portable::Version::CURRENT));
    }
    seeds
}

pub fn pipelines() -> Vec<Vec<u8>> {
    let forms = |&pass: &&'static PassDef| {
        let options = pass.options().iter().map(|option| format!("{}={}", option.name(), option.default_text()));
        let spelt_out = format!("{}{{{}}}", pass.name(), options.collect::<Vec<_>>().join(" "));
        let expanded = Pipeline::parse(&PASSES, pass.name()).map(|pipeline| pipeline.to_string());
        [format!("builtin.module(cse,func.func({}))", pass.name()), spelt_out].into_iter().chain(expanded)
    };
    PASSES.passes().iter().flat_map(forms).map(String::into_bytes).collect()
}

pub fn definitions() -> Vec<Vec<u8>> {
    let files = contents(&["crates", "examples"], &["ops"]);
    let with_header = |piece: String| if piece.contains("dialect ") { piece } else { format!("dialect d\n{piece}") };
    let pieces = files.iter().flat_map(|file| pieces(file, |line| line.starts_with("op ")));
    pieces.map(with_header).map(String::into_bytes).collect()
}

/// The passes and commands that have work to do in `module`.
pub fn tasks_for(module: &str) -> Vec<&'static str> {
    let (is_triton, is_sharded) = (module.contains("tt.func"), module.contains("sdy."));
    let suits = |task: &&str| match task.split(['-', ' ']).next().unwrap_or_default() {
        "sdy" | "shard" | "per" => is_sharded,
        "chlo" => module.contains("chlo."),
        "serialize" => module.contains("stablehlo."),
        "compile" => is_triton,
        _ => is_triton || !task.contains("triton") && !task.contains("amd"),
    };
    // The commands and canonicalize reach the most code, so they come up more often.
    let favourites = COMMANDS.into_iter().chain(["canonicalize", "chlo-legalize-to-stablehlo"]).cycle().take(80);
    PASSES.passes().iter().map(|pass| pass.name()).chain(favourites).filter(suits).collect()
}

pub fn jobs() -> Vec<Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(0);
    let valid = modules().into_iter().filter(|module| read(module.as_bytes()).is_ok());
    valid.map(|module| format!("{}\n{module}", rng.choice(tasks_for(&module)).unwrap_or("cse")).into_bytes()).collect()
}
