//! Passes that change what describes ops, and not what they do: `strip-debuginfo`, `snapshot-op-locations` and
//! `symbol-privatize`.

use std::io::Write;

use smalti_ir::{Ir, Loc, Op, ParseOptions, PrintOptions, Result, Value, error, symbols};

use crate::{PassDef, PassOption, PassRun};

/// Makes every location unknown.
pub static STRIP_DEBUGINFO: PassDef = PassDef::new("strip-debuginfo", "Make every location unknown", |pass, root| {
    let ops: Vec<Op> = root.walk(pass).collect();
    let blocks = ops.iter().flat_map(|op| op.regions(pass)).flat_map(|region| region.blocks(pass));
    let arguments: Vec<Value> = blocks.flat_map(|block| block.arguments(pass)).copied().collect();
    ops.into_iter().for_each(|op| pass.set_loc(op, Loc::UNKNOWN));
    arguments.into_iter().for_each(|argument| pass.set_value_loc(argument, Loc::UNKNOWN));
    Ok(())
});

/// Makes the symbols directly in a table private.
pub static SYMBOL_PRIVATIZE: PassDef = PassDef::new("symbol-privatize", "Make symbols private", |pass, root| {
    let excluded = pass.options().list("exclude");
    let is_chosen = |op: &Op| op.has(pass, smalti_ir::Traits::SYMBOL) && symbols::name(pass, *op).is_some_and(|name| !excluded.contains(&name.as_str(pass)));
    let (chosen, private): (Vec<Op>, _) = (root.children(pass).filter(is_chosen).collect(), pass.string("private"));
    chosen.into_iter().for_each(|op| pass.set_attr(op, symbols::VISIBILITY, private));
    Ok(())
})
.with_options(&[PassOption::text("exclude", "", "The names of symbols to leave as they are")]);

/// Writes the IR to a file, and gives each op the location of its line there.
pub static SNAPSHOT_OP_LOCATIONS: PassDef =
    PassDef::new("snapshot-op-locations", "Write the IR to a file and point each op's location there", snapshot).with_options(&[
        PassOption::text("filename", "", "The file to write; a new temporary one by default"),
        PassOption::text("tag", "", "Keep the old locations, and add the new ones under this name"),
        PassOption::flag("print-debuginfo", false, "Write locations to the file"),
        PassOption::flag("print-op-generic", false, "Write the generic form"),
        PassOption::flag("print-local-scope", false, "Write no aliases"),
    ]);

fn write_snapshot(name: &str, text: &str) -> std::io::Result<String> {
    if !name.is_empty() {
        return std::fs::write(name, text).map(|()| name.to_owned());
    }
    let (mut file, path) = tempfile::Builder::new().prefix("snapshot-").suffix(".mlir").tempfile()?.keep()?;
    file.write_all(text.as_bytes()).map(|()| path.display().to_string())
}

fn snapshot(pass: &mut PassRun<'_>, root: Op) -> Result<()> {
    let mut options = PrintOptions::default();
    (options.locations, options.generic) = (pass.flag("print-debuginfo"), pass.flag("print-op-generic"));
    options.local_scope = pass.flag("print-local-scope");
    let text = pass.display(root).with(options).to_string();

    // Reading the text back tells where each op stands in it.
    let (mut scratch, mut parse_options) = (Ir::new(pass), ParseOptions::default());
    parse_options.verify = false;
    let module = scratch.parse_with(text.as_bytes(), &parse_options)?;
    let copies = module.walk(&scratch).skip(usize::from(module.name(&scratch) != root.name(pass)));
    let lines: Vec<(Op, u32)> = root.walk(pass).zip(copies).filter_map(|(op, copy)| Some((op, copy.text_position(&scratch)?.line))).collect();

    let name = pass.text("filename");
    let file = pass.intern(write_snapshot(name, &text).map_err(|fault| error!("cannot write the snapshot '{name}': {fault}"))?);
    let indents: Vec<usize> = text.lines().map(|line| line.len() - line.trim_start().len()).collect();
    let tag = Some(pass.text("tag")).filter(|tag| !tag.is_empty()).map(|tag| pass.intern(tag));
    for (op, line) in lines {
        let loc = pass.file_loc(file, line, indents.get(line as usize - 1).map_or(0, |&indent| indent as u32));
        let loc = tag.map_or(loc, |tag| pass.fused_loc(&[op.loc(pass), pass.name_loc(tag, loc)], None));
        pass.set_loc(op, loc);
    }
    Ok(())
}
