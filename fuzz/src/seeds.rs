//! Inputs to start from, cut out of the project's own files.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use smalti::bytecode::{self, WriteOptions};
use smalti::ir::{Mapping, Place};
use smalti::passes::{PassDef, Pipeline};
use smalti::{Ir, Op, Result, Value, portable, sdy};

use crate::checks::{COMMANDS, PASSES, read};
use crate::edit::any_value;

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

/// A module for each kind of op in `modules` that is valid with no other op around it. A change to such a module
/// is a change to that op, so rare ops get as many as common ones.
fn lone_ops(modules: &[String]) -> Vec<String> {
    let mut seen = HashSet::new();
    let mut lone = Vec::new();
    for (mut ir, module) in modules.iter().filter_map(|text| read(text.as_bytes()).ok()) {
        for op in module.walk(&ir).skip(1).collect::<Vec<_>>() {
            let has_attrs: Vec<bool> = op.properties(&ir).iter().map(Option::is_some).collect();
            let variant = (op.name(&ir).to_owned(), has_attrs);
            if !seen.contains(&variant)
                && let Ok(alone) = isolate(&mut ir, module, op)
            {
                seen.insert(variant);
                lone.push(ir.display(alone).to_string());
            }
        }
    }
    lone.retain(|text| text.len() <= MOST_BYTES);
    lone
}

/// A module with a copy of `op`, in which casts give the values that it uses.
fn isolate(ir: &mut Ir, module: Op, op: Op) -> Result<Op> {
    let alone = ir.module(|_| Ok(()))?;
    let end = Place::End(alone.regions(ir)[0].entry(ir).expect("a module has a block"));
    // Triton's layouts are checked against the module's attributes, and shardings against its meshes.
    ir.set_discardable_attrs(alone, module.discardable_attrs(ir));
    let meshes: Vec<Op> = module.children(ir).filter(|child| child.is::<sdy::MeshOp>(ir)).collect();

    let is_outside = |value: &Value| {
        let owner = value.parent_block(ir).and_then(|block| block.parent_op(ir));
        owner.is_none_or(|owner| !op.is_ancestor_of(ir, owner))
    };
    let used: Vec<Value> = op.walk(ir).flat_map(|inner| inner.operands(ir)).copied().filter(is_outside).collect();
    let mut mapping = Mapping::new();
    for value in used {
        mapping.map(value, any_value(ir, end, value.ty(ir))?);
    }
    for original in meshes.into_iter().chain([op]) {
        let copy = ir.clone_op_with(original, &mut mapping);
        ir.insert(copy, end)?;
    }
    ir.verify(alone).map(|()| alone)
}

pub fn texts() -> Vec<Vec<u8>> {
    let modules = modules();
    lone_ops(&modules).into_iter().chain(modules).map(String::into_bytes).collect()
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
        let options = pass.options().into_iter().map(|option| format!("{}={}", option.name, option.default));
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
        "translate" => module.contains("llvm.func"),
        _ => is_triton || !task.contains("triton") && !task.contains("amd"),
    };
    // The commands, canonicalize and inline reach the most code, so they come up more often.
    let favourites =
        COMMANDS.into_iter().chain(["canonicalize", "inline", "chlo-legalize-to-stablehlo"]).cycle().take(80);
    PASSES.passes().iter().map(|pass| pass.name()).chain(favourites).filter(suits).collect()
}

pub fn jobs() -> Vec<Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(0);
    let valid = modules().into_iter().filter(|module| read(module.as_bytes()).is_ok());
    valid.map(|module| format!("{}\n{module}", rng.choice(tasks_for(&module)).unwrap_or("cse")).into_bytes()).collect()
}
