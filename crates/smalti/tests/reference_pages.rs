//! The pages in `docs/ops` say what the definitions say, and the test files use nearly every op.
//!
//! `SMALTI_BLESS=1` writes the pages.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use smalti::Ir;
use smalti::ir::def::{Dialect, OpDef, Syntax};
use smalti::ir::{ParseOptions, Traits};
use smalti::passes::rewrite::{Canonical, Fold};

const INTRODUCTION: &str = "\
# Ops

These pages are generated from the op definitions. Every op is read and written in the generic form and in
bytecode. The columns say what there is beyond that.

| Column | Values |
|---|---|
| Parsed | `custom` if the op has a custom form too, else `generic` |
| Verified | `constraints`: the counts and types of operands, results, attributes and regions, and the traits. `rules`: also checks written for the op, or inferred result types |
| Folded | `folder` if it folds, `patterns` if `canonicalize` rewrites it |

| Dialect | Ops | With a custom form | With rules | Folded or rewritten | |
|---|--:|--:|--:|--:|---|
";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn columns(op: &OpDef) -> [String; 3] {
    let has_rules =
        op.infer.is_some() || [op.verify, op.verify_regions, op.verify_symbols].iter().any(|hooks| !hooks.is_empty());
    let folds = op.interface::<Fold>().is_some()
        || op.name == "builtin.unrealized_conversion_cast"
        || [Traits::IDEMPOTENT, Traits::INVOLUTION].into_iter().any(|traits| op.traits.contains(traits));
    let folded: Vec<&str> =
        [folds.then_some("folder"), op.interface::<Canonical>().map(|_| "patterns")].into_iter().flatten().collect();
    let parsed = if matches!(op.syntax, Syntax::Generic) { "generic" } else { "custom" };
    [parsed.to_owned(), if has_rules { "rules" } else { "constraints" }.to_owned(), folded.join(", ")]
}

fn page(dialect: &Dialect) -> String {
    let cell = |text: &str| text.replace('|', "\\|");
    let mut page = format!("# {}\n\n{} The [index](README.md) explains the columns.\n", dialect.name, dialect.summary);
    if !dialect.ops.is_empty() {
        page += "\n| Op | Parsed | Verified | Folded | |\n|---|---|---|---|---|\n";
        page.extend(
            dialect
                .ops
                .iter()
                .map(|op| format!("| `{}` | {} | {} |\n", op.name, columns(op).join(" | "), cell(op.summary))),
        );
    }
    if !(dialect.types.is_empty() && dialect.attrs.is_empty()) {
        page += "\n| Type or attribute | |\n|---|---|\n";
        page.extend(
            dialect.types.iter().chain(dialect.attrs).map(|def| format!("| `{def}` | {} |\n", cell(def.summary))),
        );
    }
    page
}

fn index_row(dialect: &Dialect) -> String {
    let count = |column: usize, plain: &str| dialect.ops.iter().filter(|op| columns(op)[column] != plain).count();
    let (name, counts) =
        (dialect.name, [dialect.ops.len(), count(0, "generic"), count(1, "constraints"), count(2, "")]);
    format!("| [{name}]({name}.md) | {} | {} |\n", counts.map(|count| count.to_string()).join(" | "), dialect.summary)
}

#[test]
fn pages_are_current() {
    let mut dialects = smalti::context().dialects();
    dialects.sort_by_key(|dialect| dialect.name);
    let index =
        ("README", INTRODUCTION.to_owned() + &dialects.iter().map(|dialect| index_row(dialect)).collect::<String>());
    for (name, text) in dialects.iter().map(|dialect| (dialect.name, page(dialect))).chain([index]) {
        let path = root().join(format!("docs/ops/{name}.md"));
        if std::env::var_os("SMALTI_BLESS").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(&path).is_ok_and(|page| page == text),
            "docs/ops/{name}.md is out of date: run with SMALTI_BLESS=1"
        );
    }
}

/// Only valid cases that run no pass count: for those, jaxlib is asked to print the same and to read our bytecode.
#[test]
fn test_files_use_nearly_every_op() {
    let mut ir = Ir::new(&smalti::context());
    ir.allow_unregistered_dialects(true);
    let dialects = ir.dialects().into_iter().filter(|dialect| dialect.name != "vhlo");
    let mut unused: BTreeSet<&str> = dialects.flat_map(|dialect| dialect.ops).map(|op| op.name).collect();
    let total = unused.len();
    for file in
        fs::read_dir(root().join("tests/ir")).unwrap().flat_map(|area| fs::read_dir(area.unwrap().path()).unwrap())
    {
        let text = String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).into_owned();
        let flags = text.lines().next().and_then(|line| line.strip_prefix("// RUN:"));
        if flags.is_some_and(|flags| {
            flags
                .split_whitespace()
                .all(|flag| ["--allow-unregistered-dialect", "--mlir-print-debuginfo"].contains(&flag))
        }) {
            for case in text.split("// -----\n").filter(|case| !case.contains("// jaxlib: ")) {
                let module = ir.parse_with(case.as_bytes(), &ParseOptions::default()).unwrap();
                module.walk(&ir).for_each(|op| _ = unused.remove(op.def(&ir).name));
            }
        }
    }
    assert!(unused.len() * 20 <= total, "{} of {total} ops are in no test file: {unused:?}", unused.len());
}
